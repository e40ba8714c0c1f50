//! Edge lists.

mod exports;
mod faults;
mod large;
mod published;
mod writing;

use std::fs;
use std::io::Write;

use backedge_graph::{Network, NodeIds, ReadOptions, Result};
use flate2::write::GzEncoder;

fn read_as(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Network> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    Network::read(folder.path().join(name), options)
}

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Network> {
    read_as("edges.csv", bytes, options)
}

#[track_caller]
fn read(text: &str) -> Network {
    read_with(text, &ReadOptions::default()).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

fn read_with_nodes(edges: &str, nodes: &str) -> Result<Network> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("nodes.csv");
    fs::write(&path, nodes).unwrap();
    read_with(edges, &ReadOptions { nodes: Some(path), ..ReadOptions::default() })
}

/// An empty choice is left to the reader.
fn columns(choices: [&str; 3]) -> ReadOptions {
    let [source_column, target_column, weight_column] =
        choices.map(|choice| (!choice.is_empty()).then(|| choice.to_owned()));
    ReadOptions { source_column, target_column, weight_column, ..ReadOptions::default() }
}

fn undirected() -> ReadOptions {
    ReadOptions { undirected: true, ..ReadOptions::default() }
}

/// Each edge as `source>target` or `source>target:weight`, sorted.
fn edges(Network { graph, ids, .. }: &Network) -> Vec<String> {
    let weights = graph.weights().map(|weights| weights.to_vec::<f64>());
    let show = |(edge, (source, target))| {
        let weight = weights.as_ref().map(|weights: &Vec<f64>| format!(":{}", weights[edge]));
        format!("{}>{}{}", ids.name(source), ids.name(target), weight.unwrap_or_default())
    };
    let mut edges: Vec<_> = graph.to_edges().into_iter().enumerate().map(show).collect();
    edges.sort();
    edges
}

fn ids(network: &Network) -> Vec<String> {
    (0..network.ids.len() as u32).map(|node| network.ids.name(node).to_string()).collect()
}

#[track_caller]
fn assert_all_give(texts: &[&str], expected: &[&str]) {
    for text in texts {
        assert_eq!(edges(&read(text)), expected, "{text:?}");
    }
}

const WEIGHTED: [&str; 25] = [
    "Ends,Ends,Measures\nsource,target,weight\n1,2,0.5\n2,3,4\n",
    "1 2 0.5\n2 3 4\n",
    "1,2,.5\n2,3,4e0",
    "1\t2\t0.5\r\n2\t3\t4\r\n",
    "1;2;0,5\r2;3;4\r",
    "1|2|0.5\n2|3|+4\n",
    "  1   2\t0.5 \n\n \n2 3 4.0 # heavy\n",
    "1, 2, 0.5\n2 , 3 , 4\n",
    "1 2 0,5\n2 3 4\n",
    "# a \"comment\n% another\n1 2 0.5\n#3 4 5\n2 3 4\n",
    "\u{feff}Source,Target,Weight\n1,2,0.5\n,,\n2,3,4\n",
    "\"from\",\"to\",\"cost\"\n\"1\",\"2\",\"0,5\"\n\"2\",\"3\",\"4\"\n",
    "\"src\", \"dst\", \"w\"\n\"1\", \"2\", 0.5\n\"2\", \"3\", 4\n",
    "sep=;\nsource;target;weight\n1;2;0,5\n2;3;4\n",
    "Roads of the town\n\nsource,target,weight\n1,2,0.5\n2,3,4\n",
    "Roads of the town\nsource target weight\n1 2 0.5\n2 3 4\n",
    "Roads,,\nu,v,weight\n1,2,0.5\n2,3,4\n",
    "Some roads\n1 2 0.5\n2 3 4\n",
    "weight,note,target,source\n0.5,\"one,\n# two\",2,1\n4,,3,2\n",
    "id_1,id_2,time,weight\n1,2,9,0.5\n2,3,9,4\n",
    ",u,v,weight\n0,1,2,0.5\n1,2,3,4\n",
    "# weights last\n# FromNodeId\tToNodeId\tTime\tWeight\n1\t2\t7\t0.5\n2\t3\t7\t4\n",
    "1,2,0.5,\n2,3,4,\n",
    "source, target, weight (km)\n1, 2, 0.5\n2, 3, 4\n",
    "1 2 {'weight': 0.5}\n2 3 {'weight': 4}\n",
];

#[test]
fn ordinary_ways_to_save_a_file_give_the_same_graph() {
    assert_all_give(&WEIGHTED, &["1>2:0.5", "2>3:4"]);
}

#[test]
fn utf_16_and_gzip_are_decoded() {
    let text = "\u{feff}from\tto\r\nZoë\t李\r\n";
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut zipped = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(text.as_bytes()).unwrap();
    for (name, bytes) in [("edges.tsv", wide), ("edges.tsv.gz", zipped.finish().unwrap())] {
        assert_eq!(edges(&read_as(name, bytes, &ReadOptions::default()).unwrap()), ["Zoë>李"]);
    }
}

#[test]
fn a_first_line_is_an_edge_unless_it_shows_itself_a_header() {
    let headerless = [
        "0 1\n1 2\n2 0\n",
        "ann,bob\ncy,di\ned,flo\n",
        "node1,node2\nnode3,node4\nnode5,node6\n",
        "source,a\na,b\nb,target\n",
        "a,b\nb,c\nsource,target\n",
        "source,target,5\nsource,a,1\na,target,2\n",
        "a,1\nb,2\nc,3\n",
        "#rust,#graphs\n#graphs,#maths\n#maths,#rust\n",
    ];
    for text in headerless {
        assert_eq!(read(text).graph.edges(), 3, "{text:?}");
    }
    assert_all_give(&["this,that\n1,2\n", "x y z\n1 2 3\n", "1 2 3 4\n", "1,2,road\n"], &["1>2"]);
    let named = ["SOURCE,TARGET\nNew York,Rome\n", "node_1;node_2\nNew York;Rome\n"];
    assert_all_give(&named, &["New York>Rome"]);
    let headed = [
        "%my graph\nOslo Rome\n",
        "from_city,to_city\nOslo,Rome\n",
        "Flights\nCity Target,City Source\nRome,Oslo\n",
    ];
    assert_all_give(&headed, &["Oslo>Rome"]);
    assert_all_give(
        &["cost,src_ip,dst_ip\n5,1,2\n", "a,b,from_day,to_day,cost\n1,2,3,4,5\n"],
        &["1>2:5"],
    );
    assert_all_give(&["city,other,year\nNew York,Rome,1999\n"], &["New York>Rome"]);
    assert_eq!(read("source,target\n").graph.nodes(), 0);
}

#[test]
fn columns_are_chosen_by_name_or_number() {
    let text = "when,Payer,Payee,sum\n9,ann,bob,2.5\n";
    for choices in [["payer", "PAYEE", "sum"], ["2", "3", "4"]] {
        assert_eq!(edges(&read_with(text, &columns(choices)).unwrap()), ["ann>bob:2.5"]);
    }
    assert_eq!(edges(&read_with("1 2 3 4\n", &columns(["2", "", "4"])).unwrap()), ["2>1:4"]);
    assert_eq!(edges(&read_with("1 2 3\n", &columns(["", "3", ""])).unwrap()), ["1>3"]);
    let unclear = "cityA,cityB\nRome,Oslo\n";
    assert_eq!(read_with(unclear, &columns(["cityA", "cityB", ""])).unwrap().graph.edges(), 1);
    assert_eq!(read_with(unclear, &columns(["1", "2", ""])).unwrap().graph.edges(), 2);
}

#[test]
fn integer_ids_rise_and_text_ids_come_as_they_appear() {
    assert_eq!(ids(&read("4000000000 7\n")), ["7", "4000000000"]);
    assert_eq!(ids(&read("18446744073709551615 0\n")), ["0", "18446744073709551615"]);
    assert_eq!(ids(&read("18446744073709551616 1\n")), ["1", "18446744073709551616"]);
    assert_eq!(ids(&read("10 007\n7 -3\n")), ["-3", "007", "7", "10"]);
    assert_eq!(ids(&read("pear apple\n3 pear\n")), ["pear", "apple", "3"]);
}

#[test]
fn ids_are_found_as_they_are_written() {
    let numbers = NodeIds::from_numbers([9, 7]).unwrap();
    for ids in [&numbers, &NodeIds::from_texts(["9", "7"]).unwrap(), &NodeIds::counting(6, 2)] {
        assert_eq!(["7", "007", "+7", "8"].map(|id| ids.find(id)), [Some(1), None, None, None]);
    }
    assert_eq!(numbers, NodeIds::from_texts(["9", "7"]).unwrap());
    assert_ne!(numbers, NodeIds::counting(6, 2));
    let error = NodeIds::from_texts(["a", "b", "a"]).unwrap_err();
    assert_eq!(error.to_string(), "nodes 0 and 2 both have the id a");
}

#[test]
fn a_file_or_an_option_makes_edges_lead_both_ways() {
    let networks = [
        read("# Undirected graph: roads\n1 2 5\n2 2 6\n"),
        read("% sym weighted\n1 2 5\n2 2 6\n"),
        read("Source,Target,Type,weight\n1,2,Undirected,5\n2,2,undirected,6\n"),
        read_with("1 2 5\n2 2 6\n", &undirected()).unwrap(),
    ];
    for network in networks {
        assert!(network.is_undirected && network.graph.incoming().is_symmetric());
        assert_eq!(edges(&network), ["1>2:5", "2>1:5", "2>2:6"]);
    }
    let directed = [
        "# Directed graph\n1 2\n",
        "# Undirected: false, weighted: true\n1 2\n",
        "from,to,type\n1,2,Directed\n",
        "from,to,type\n1,2,rail\n",
    ];
    assert_all_give(&directed, &["1>2"]);
}

#[test]
fn users_and_films_are_kept_apart() {
    let ratings = read("userId,movieId,rating,timestamp\n1,1,4.5,99\n");
    assert_eq!(edges(&ratings), ["user:1>movie:1:4.5"]);
    assert_all_give(&["follower_id,followee_id\n1,1\n"], &["1>1"]);
}

#[test]
fn a_list_of_nodes_numbers_them() {
    for nodes in [
        "5\n9\n2\n",
        "key\n5\n9\n2",
        "Label;Id\nx;5\ny;9\nz;2\n",
        "# all\n5 a\n9 b\n2 c\n",
        "My nodes\nid\n5\n9\n2\n",
        "Stations,\nid,name\n5,a\n9,b\n2,c\n",
    ] {
        let network = read_with_nodes("2 5\n", nodes).unwrap();
        assert_eq!(ids(&network), ["5", "9", "2"], "{nodes:?}");
        assert_eq!(network.graph.to_edges(), [(2, 0)]);
    }
    let kinds = read_with_nodes("ann,bob\n", "ann,host\nbob,node\ncy,host\n").unwrap();
    assert_eq!(ids(&kinds), ["ann", "bob", "cy"]);
    let cities = read_with_nodes("Rome,New York\n", "name\nNew York\nLa Paz\nRome\n").unwrap();
    assert_eq!(ids(&cities), ["New York", "La Paz", "Rome"]);
    assert_eq!(read_with_nodes("", "1\n2\n").unwrap().graph.nodes(), 2);
}
