//! Tables about the nodes of one graph.

use std::io::Write;

use backedge_graph::{Split, Targets};
use flate2::write::GzEncoder;

use super::{Files, column_names, ids, labels, some, values};
use crate::{assert_noted, assert_refused};

fn path() -> Files {
    Files::new("1,2\n2,10\n")
}

#[test]
fn a_table_reads_alike_however_it_was_saved() {
    let utf16 = "\u{feff}id\tsize\tlabel\r\n1\t1.5\ta\r\n2\t2\tb\r\n10\t-3\r\n".encode_utf16();
    let texts = [
        "id,size,label\n1,1.5,a\n2,2,b\n10,-3,\n",
        "label,size,id\nNA,-3,10.0\nb,2,2.0\na,1.5,1.0",
        "\u{feff}sep=;\r\nID;size;Label\r\n1;1,5;a\r\n2;2;b\r\n;;\r\n10;-3;\r\n",
        "Pages, as of May\n\nid, size, label,\n1, 1.5, a,\n# a note\n2, 2, \"b\",\n10, -3,,\n",
        ",node,size,class\n0,2,2,b\n1,1,1.5,a\n2,10,-3,\n",
        ",size,y\r1,\"1,5\",a\r2,2,b\r10,-3,\r",
        "page_id size target\n1 1.5 a\n2 2 b\n10 -3 NA\n",
        "# id,size,label\n1,1.5,a\n2,2,b\n10,-3,nan\n",
    ];
    let texts =
        texts.map(Vec::from).into_iter().chain([utf16.flat_map(u16::to_le_bytes).collect()]);
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(b"id|size|y\n1|1.5|a\n2|2|b\n10|-3|\n").unwrap();
    let gzip =
        path().with(|it| it.tables.features = Some(it.write("a.gz", gzip.finish().unwrap())));
    for (case, files) in texts.map(|text| path().features(text)).chain([gzip]).enumerate() {
        let problem = files.read().unwrap_or_else(|error| panic!("{case}: {error}"));
        assert_eq!(column_names(&problem.features), ["size"], "{case}");
        assert_eq!(values(&problem.features), [1.5, 2.0, -3.0], "{case}");
        assert_eq!((labels(&problem), problem.notes), ("a b -".into(), vec![]), "{case}");
    }
}

#[test]
fn labels_need_no_header() {
    assert_eq!(labels(&path().labels("10,x\n1,y\n2,x\n").read().unwrap()), "y x x");
    let named = || Files::new("ann,bob\nbob,cy\n");
    assert_eq!(labels(&named().labels("bob\t1\nann\t0\n").read().unwrap()), "0 1 -");
    assert_eq!(labels(&named().labels("y,bob\nx,ann\ny,cy\n").read().unwrap()), "x y y");
    assert_eq!(labels(&named().labels("0,id\ny,bob\nx,ann\n").read().unwrap()), "x y -");
    let doubtful = named().labels("zed,7\nbob,1\nann,0\n").read().unwrap();
    assert_noted(&doubtful.notes, "`zed` is taken for a header");
    assert_eq!(labels(&named().labels("who,team\nbob,x\nann,y\n").read().unwrap()), "y x -");
}

#[test]
fn the_number_of_a_column_counts_in_the_features() {
    let read = |header: &str, labels: &str| {
        let files = path().features(format!("{header}5.5,1,0.5\n6.5,2,1.5\n7.5,10,2.5\n"));
        let given = (some("2"), vec!["1".into()]);
        files
            .labels(labels)
            .with(|it| (it.tables.id_column, it.tables.ignore_columns) = given)
            .read()
    };
    for (header, table, expected) in [
        ("age,key,size\n", "key,team\n1,2\n2,10\n10,1\n", "2 10 1"),
        ("age,key,size\n", "team,key\n2,1\n10,2\n1,10\n", "2 10 1"),
        ("age,key,size\n", "team,who\na,1\nb,2\na,10\n", "a b a"),
        ("label,key,size\n", "key,label,weight\n1,a,1\n2,b,2\n10,a,3\n", "a b a"),
        ("", "c,1\nb,2\nb,10\n", "c b b"),
        ("", "1,a\n2,b\n10,a\n", "a b a"),
        ("", "2,1\n10,2\n1,10\n", "2 10 1"),
    ] {
        let problem = read(header, table).unwrap();
        assert_eq!(labels(&problem), expected, "{table:?}");
        assert_eq!(values(&problem.features), [0.5, 1.5, 2.5]);
    }
}

#[test]
fn columns_with_a_role_are_never_features() {
    let table = "id,size,kind,part,day,note\n1,5,a,TRAIN,2024-01-02,x\n2,6,b,Dev,1970-01-02,y\n\
                 10,7,a,test,,x\n11,8,,train,,y\n";
    let files = path().features(table).with(|it| {
        (it.tables.label_column, it.tables.split_column) = (some("kind"), some("part"));
        (it.tables.time_column, it.tables.ignore_columns) = (some("5"), vec!["note".into()]);
    });
    let problem = files.read().unwrap();
    assert_eq!(column_names(&problem.features), ["size"]);
    assert_eq!(problem.split, Some(Split::from([vec![0], vec![1], vec![2]])));
    assert_eq!(problem.times.unwrap()[..2], [1_704_153_600.0, 86_400.0]);
    assert_noted(&problem.notes, "left out of the split, as they have no label: 1");

    let copied = path().features("id,size,kind,split\n1,5,a,train\n2,6,b,test\n10,7,a,\n");
    let problem = copied.labels("id,kind\n1,a\n2,b\n").read().unwrap();
    assert_eq!(column_names(&problem.features), ["size"]);
    assert_eq!(problem.split, Some(Split::from([vec![0], vec![], vec![1]])));
}

#[test]
fn a_table_of_nothing_but_captions_has_no_features() {
    let table = "Id,Label,class\n1,Ann,0\n2,Bob,1\n10,Cy,0\n11,Di,1\n12,Ed,1\n";
    let problem = path().features(table).read().unwrap();
    assert_eq!((labels(&problem), problem.features.rows()), ("0 1 0 1 1".into(), None));
    assert_noted(&problem.notes, "free text: Label");
}

#[test]
fn cells_that_may_not_be_read_as_meant_are_noted() {
    let table = "id,price,day,room,y\n1,$5,31/01/2024,A1,Cat\n2,$7,01/02/2024,B2,cat\n10,,,C3,01\n";
    let problem = path().features(table).read().unwrap();
    let merged = path().labels("1,01\n2,1\n10,2\n").read().unwrap();
    assert_noted(&merged.notes, "`01` and `1` are taken as one class");
    assert_eq!((labels(&problem), problem.notes.len()), ("Cat cat 01".into(), 3));
    for note in ["`Cat` and `cat` are two", "if `$5` is a number", "`day` is read as text"] {
        assert_noted(&problem.notes, note);
    }
}

#[test]
fn predicting_needs_no_labels() {
    let files =
        path().features("id,size,price\n1,5,\"1,234\"\n2,6,7\n").labels("nonsense").with(|it| {
            (it.tables.is_unlabelled, it.tables.split_column) = (true, some("part"));
        });
    let problem = files.read().unwrap();
    assert!(problem.targets.is_none() && problem.split.is_none());
    assert_eq!(column_names(&problem.features), ["size"]);
}

#[test]
fn rows_and_nodes_that_do_not_match_are_noted() {
    let files = Files::new("a,b,weight\n1,2,0.5\n2,10,3\n")
        .features("id,size\n30,4\n2,2\n4,3\n1,1\n2,2.0\n")
        .labels("id,label\n1,a\n4,b\n99,a\n");
    let problem = files.read().unwrap();
    assert_eq!((ids(&problem), labels(&problem)), ("1 2 10 4 30".into(), "a - - b -".into()));
    assert_eq!(values(&problem.features), [1.0, 0.0, 2.0, 0.0, 2.5, 1.0, 3.0, 0.0, 4.0, 0.0]);
    let graph = &problem.network.graph;
    assert_eq!(graph.to_edges(), [(0, 1), (1, 2)]);
    assert_eq!(graph.weights().unwrap().to_vec::<f64>(), [0.5, 3.0]);
    for note in ["earlier one (1): 2", "isolated nodes (2): 4, 30", "row (1): 10", "node (1): 99"] {
        assert_noted(&problem.notes, note);
    }
    let shifted = Files::new("0,1\n1,2\n").labels("id,y\n1,a\n2,b\n3,a\n").read().unwrap();
    assert_noted(&shifted.notes, "count from 0 and the other from 1");
}

#[test]
fn the_label_column_is_the_only_one_that_could_be() {
    let edges = String::from_iter((0..29).map(|node| format!("{node},{}\n", node + 1)));
    let row =
        |node: usize| format!("{node},{},page {node},{},{}\n", 900 + node, node % 3, node % 2);
    let files = |header: &str| {
        Files::new(&edges)
            .labels(&format!("id,site_id,{header}\n{}", String::from_iter((0..30).map(row))))
    };
    assert_refused(files("name,kind,colour").read(), "could be any of kind, colour");
    let ignoring =
        files("name,kind,colour").with(|it| it.tables.ignore_columns = vec!["colour".into()]);
    for files in [ignoring, files("Label,class,colour")] {
        assert_eq!(files.read().unwrap().targets.unwrap().names(), ["0", "1", "2"]);
    }
}

#[test]
fn labels_may_be_quantities_or_several_flags() {
    assert_eq!(labels(&path().labels("id;y\n1;0,5\n2;\n10;2\n").read().unwrap()), "0.5 NaN 2.0");
    let visits = path().labels("id,visits\n1,171\n2,8089\n10,12\n").read().unwrap();
    assert_noted(&visits.notes, "taken as quantities");
    let flags = path().labels("id,a,b\n1,1,no\n2,,yes\n");
    let flags = flags.with(|it| it.tables.label_column = some("a,b")).read().unwrap();
    assert_eq!(labels(&flags), "1.0 0.0 NaN 1.0 NaN NaN");
    assert!(matches!(flags.targets, Some(Targets::Flags { .. })));

    let signed = |last| Files::new("1,2\n3,4\n").labels(&format!("1,-1\n2,0\n3,1\n4,{last}\n"));
    assert_eq!(labels(&signed(1).read().unwrap()), "-1 0 1 1");
    assert_eq!(labels(&signed(2).read().unwrap()), "- 0 1 2");
}

#[test]
fn a_column_that_gives_the_label_away_is_noted() {
    let edges = String::from_iter((0..29).map(|node| format!("{node},{}\n", node + 1)));
    let row = |node: u32| {
        let (class, name) = (node % 2, ["no way", "sure"][node as usize % 2]);
        format!(
            "{node},{name},{},{},{class},{}\n",
            class * 100 + node,
            node % 7,
            2 * (node % 7) + 1
        )
    };
    let table = format!("id,answer,score,day,class,pay\n{}", String::from_iter((0..30).map(row)));
    for (label, expected) in [("class", &["answer", "score"][..]), ("pay", &["day"])] {
        let files = Files::new(&edges).features(&table).with(|it| {
            (it.tables.label_column, it.tables.regression) = (some(label), Some(label == "pay"));
        });
        let notes = files.read().unwrap().notes;
        assert_eq!(Vec::from_iter(notes.iter().map(|it| it.split('`').nth(1).unwrap())), expected);
    }
}

#[test]
fn labels_from_another_file_are_not_features_too() {
    let edges = String::from_iter((0..29).map(|node| format!("{node},{}\n", node + 1)));
    let row = |id: usize| format!("{id},{},{},{}\n", id % 7, ["no", "yes"][id % 2], id % 2);
    let files = Files::new(&edges)
        .features(format!("id,y,label,copy\n{}", String::from_iter((0..30).map(row))))
        .labels(&String::from_iter((0..30).map(|id| format!("{id},{}\n", id % 2))));
    assert_eq!(column_names(&files.read().unwrap().features), ["y"]);
    let named = |id: usize| format!("{id},person {id},{}\n", id % 2);
    let files = files.features(format!("id,name,copy\n{}", String::from_iter((0..30).map(named))));
    assert_eq!(files.read().unwrap().features.rows(), None);
}

#[test]
fn faults_are_named_with_their_lines() {
    for (table, words) in [
        ("id,y\n1,a\n2,b\n\n1,c\n", "features.csv: line 5: the id 1 is also on line 2"),
        (
            "id,y\nn1,a\nn2,b\n",
            "none of its ids name a node: it has n1, n2, but the nodes are 1, 2",
        ),
        ("id,y\n1,a\n7,b\n8,b\n", "only 1 of its ids"),
        ("id,y\n1,a\n,b\n", "line 3: the id is missing"),
        ("id,x,y\n1,2,a\n2,b\n", "line 3: this has 2 fields, but the table has 3"),
        ("id,y\n1,a\n2,b,c\n", "line 3: this has 3 fields"),
        ("id,y\n1,a\nid,y\n2,b\n", "line 3: the header is repeated"),
        ("id,y\n1,\"a\n2,b\n", "line 2: a quote opens"),
        ("id;x;y\n1;2;a\n2;1,234.5;b\n", "leave out thousands separators"),
        ("id,y,y\n1,a,b\n", "two columns are called `y`"),
        ("id,y\n", "no rows"),
        ("", "no rows"),
        ("id,y\n1,\n2,\n", "label column among y"),
        ("id,a,b\n1,2,3\n", "give a file of labels, or the label column among a, b"),
        ("id;x;y\n1;2;a\n2;1,234;b\n", "line 3: in the column `x`, the value 1,234 could have a"),
        ("id,x,y\n1,1.5,a\n2,2,b\n10,3,a\n4,4,b\n5,five,a\n", "line 6: the column `x` has numbers"),
        ("id,y\n1,1.5\n2,2\n10,3\n4,4\n5,five\n", "line 6: the label `five`"),
        ("id;y\n1;1,5\n2;2\n10;3\n4;4\n5;five\n", "line 6: the label `five`"),
        ("id;x;y\n1;1,5;a\n2;2;b\n10;3;a\n4;4;b\n5;five;a\n", "line 6: the column `x` has numbers"),
        ("song,id,y\nHey,1,a\n#1 hit,2,b\n", "line 3: this could be a comment or a row"),
        ("id,y,split\n1,a,train\n2,b,tset\n", "line 3: the split \"tset\" is not"),
        (",page,y\n1,2,a\n2,10,b\n10,1,a\n", "could be in the first column or in `page`"),
    ] {
        assert_refused(path().features(table).read(), words);
    }
    assert_refused(path().features(b"id,y\n1,caf\xe9\n").read(), "is not UTF-8");
    assert_refused(path().read(), "no labels for the nodes");
    let dated = || path().labels("id,y,t,u\n1,a,2020,1\n2,b,2020-05-01,01/02/2024\n");
    type Choice = fn(&mut Files);
    let cases: [(Choice, &str); 6] = [
        (|it| it.tables.time_column = some("t"), "line 3: the time \"2020-05-01\" mixes"),
        (|it| it.tables.time_column = some("u"), "or a date such as"),
        (|it| it.tables.label_column = some("z"), "no column `z`: the columns are id, y, t, u"),
        (|it| it.tables.label_column = some("id"), "another role"),
        (|it| it.tables.id_column = some("z"), "no column `z`"),
        (|it| it.tables.ignore_columns = vec!["z".into()], "no column `z`"),
    ];
    for (choice, words) in cases {
        assert_refused(dated().with(choice).read(), words);
    }
}

#[test]
fn a_class_that_occurs_once_is_noted() {
    let label = |id: usize| if id == 7 { "Cafe\u{301}" } else { ["Café", "Bar"][id % 2] };
    let rows = String::from_iter((0..40).map(|id| format!("{id},{},{}\n", id % 3, label(id))));
    let problem = path().features(format!("id,size,label\n{rows}")).read().unwrap();
    assert_noted(&problem.notes, "may be misspelt: `Cafe\u{301}`");
}
