//! TU and OGB folders.

use std::fs;

use backedge_graph::{Network, NodeData, ReadOptions};

use super::{Samples, assert_refused, edges, read, sample, values};

#[test]
fn a_tu_set_is_the_union_of_its_graphs() {
    let data = sample("TOY");
    assert_eq!(edges(&data.network), "1>2 2>1 4>5 5>4");
    assert!(data.network.is_undirected && data.unread.is_empty());
    assert_eq!(values(&data.nodes.features)[..3], [0.5, 1.0, 2.0]);
    assert_eq!(values(&data.nodes.labels), [0.0, 2.0, 0.0, 1.0, 1.0]);
    assert_eq!(values(&data.edges.labels), [3.0, 3.0, 4.0, 4.0]);
    assert_eq!(data.summary().graphs.unwrap().class_sizes, [(-1, 1), (1, 1)]);
    let graphs = data.graphs.unwrap();
    assert_eq!((graphs.count, graphs.of_node), (2, vec![0, 0, 0, 1, 1]));
    let error = NodeData::read("tests/fixtures/text/TOY").unwrap_err().to_string();
    assert!(error.contains("a set of 2 graphs"), "{error}");
}

#[test]
fn an_ogb_set_gets_its_reverse_edges() {
    let data = sample("ogb");
    assert_eq!(data.network.graph.to_edges(), [(0, 1), (1, 2), (4, 3), (1, 0), (2, 1), (3, 4)]);
    assert_eq!(values(&data.edges.features), [7.0, 8.0, 9.0, 7.0, 8.0, 9.0]);
    assert_eq!(data.summary().graphs.unwrap().targets, Some(2));
    let graphs = data.graphs.unwrap();
    assert_eq!(graphs.of_node, [0, 0, 0, 1, 1, 2]);
    let labels = format!("{:?}", values(&graphs.attributes.labels));
    assert_eq!(labels, "[0.25, 1.0, NaN, 0.0, 3.0, NaN]");
    let masks = graphs.attributes.masks.each_ref().map(values);
    assert_eq!(masks, [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
}

#[test]
fn a_single_ogb_graph_is_directed_and_splits_its_nodes() {
    let samples = Samples::new();
    samples.write("ogb/raw/num-node-list.csv", "6");
    samples.write("ogb/raw/num-edge-list.csv", "3");
    samples.write("ogb/raw/node-label.csv", "4\n5\n4\n\"\"\n5\n5");
    let data = NodeData::read(samples.path("ogb")).unwrap();
    assert_eq!(data.graph.to_edges(), [(0, 1), (1, 2), (1, 0)]);
    assert_eq!(data.y.to_vec::<i64>(), [0, 1, 0, -1, 1, 1]);
    assert_eq!([&data.train, &data.val, &data.test].map(|part| part.item()), [2.0, 0.0, 1.0]);
    assert_eq!(read(samples.path("ogb")).unread, ["graph-label.csv"]);

    let undirected = ReadOptions { undirected: true, ..ReadOptions::default() };
    let data = backedge_graph::DataSet::read(samples.path("ogb"), &undirected).unwrap();
    assert_eq!(data.network.graph.to_edges(), [(0, 1), (1, 2), (1, 0), (2, 1)]);
    assert_eq!(values(&data.edges.features), [7.0, 8.0, 9.0, 8.0]);
}

#[test]
fn files_that_disagree_are_refused() {
    let options = &ReadOptions::default();
    for (file, text, words) in [
        ("TOY/TOY_A.txt", "1, 2\r\n\r\n\n1, 6", "TOY_A.txt: line 4: a node is 6, but there are 5"),
        ("TOY/TOY_A.txt", "1, 4\n", "line 1: the edge leads from graph 1 to graph 2"),
        ("TOY/TOY_A.txt", "1 2\n", "line 1: it has 1 values between commas, not 2"),
        ("TOY/TOY_graph_indicator.txt", "1\n0\n", "line 2: the graph is 0"),
        ("TOY/TOY_graph_indicator.txt", "1\n1\n1\n2\n4000000000\n", "4000000000 graphs"),
        ("TOY/TOY_graph_labels.txt", "1\n", "it has 1 rows, but the other files imply 2"),
        ("TOY/TOY_node_attributes.txt", "1, 2\n3\n", "attributes.txt: line 2: it has 1 values"),
        ("TOY/TOY_node_labels.txt", "1\nC\n", "line 2: a value is `C`"),
        ("TOY/OTHER_A.txt", "", "give each its own folder"),
        ("ogb/raw/edge.csv", "0,1\n1,2\n0,2\n", "edge.csv: line 3: a node of this graph is 2"),
        ("ogb/raw/num-edge-list.csv", "2\n1\n99999999999\n", "edge.csv: it has 3 rows"),
        ("ogb/raw/num-edge-list.csv", "2\n1\n", "num-edge-list.csv: it has 2 rows"),
        ("ogb/raw/num-node-list.csv", "3\n2\n4000000000\n", "it implies 4000000005 nodes"),
        ("ogb/split/random/test.csv", "3\n", "test.csv: line 1: the member is 3"),
    ] {
        let samples = Samples::new();
        samples.write(file, text);
        assert_refused(samples.path(&file[..3]), options, words);
    }
    let samples = Samples::new();
    samples.write("TOY/TOY_node_labels.txt", "not needed for the graph alone");
    assert_eq!(Network::read(samples.path("TOY"), options).unwrap().graph.edges(), 4);
    fs::remove_file(samples.path("ogb/split/random/valid.csv")).unwrap();
    assert_refused(samples.path("ogb"), options, "valid.csv is missing");
    fs::remove_file(samples.path("ogb/raw/edge.csv")).unwrap();
    assert_refused(samples.path("ogb"), options, "edge.csv is missing");
    assert_refused(samples.path(""), options, "name a graph file in it");
}
