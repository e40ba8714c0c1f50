//! The layouts of `.npz` archives that `fixtures/data_files.py` writes.

use backedge_autograd::Tensor;
use backedge_autograd::interop::numpy::save_npz;
use backedge_graph::{NodeData, ReadOptions};

use super::{assert_refused, edges, read};

fn layout(name: &str) -> String {
    format!("tests/fixtures/layouts/{name}.npz")
}

#[test]
fn sparse_matrices_keep_their_direction() {
    for name in ["scipy_csr", "scipy_csc", "scipy_coo", "underscores", "dots"] {
        assert_eq!(edges(&read(layout(name)).network), "0>1:2 1>2:3 2>2:5 3>0:1 5>3:4", "{name}");
    }
    assert!(read(layout("scipy_csc")).unread.is_empty());
    assert_eq!(read(layout("dots")).unread, ["metadata"]);
    assert_refused(layout("scipy_dia"), &ReadOptions::default(), "stored as `dia`");
}

#[test]
fn every_layout_gives_node_data() {
    for name in ["underscores", "dots", "heterophilous"] {
        let data = NodeData::read(layout(name)).unwrap();
        assert_eq!(data.x.to_vec::<i64>(), Vec::from_iter(1..=12), "{name}");
        assert_eq!(data.y.to_vec::<i64>(), [0, 1, 0, 1, -1, 1], "{name}");
    }
    assert_eq!(NodeData::read(layout("scipy_coo")).unwrap().x.shape(), [6, 0]);
}

#[test]
fn heterophilous_edges_lead_both_ways_and_the_first_split_trains() {
    let data = read(layout("heterophilous"));
    assert_eq!(edges(&data.network), "0>1 0>3 1>0 1>2 2>1 2>2 3>0 3>5 5>3");
    assert_eq!(data.nodes.masks[0].as_ref().unwrap().shape(), [6, 2]);
    let data = NodeData::try_from(data).unwrap();
    let split = [&data.train, &data.val, &data.test].map(|part| part.to_vec::<i64>());
    assert_eq!(split, [vec![0, 1], vec![2], vec![3, 5]]);
}

#[test]
fn arrays_that_disagree_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npz");
    for (key, array, words) in [
        ("undirected", Tensor::from([1i64]), "not every edge has its reverse"),
        ("num_nodes", Tensor::from([2i64]), "names node 2"),
        ("num_nodes", Tensor::from([4_000_000_000i64]), "it implies 4000000000 nodes"),
        ("n_id", Tensor::from([7i64, 8]), "2 ids for 3 nodes"),
        ("n_id", Tensor::from([7i64, 8, 7]), "both have the id 7"),
        ("n_id_json", Tensor::from(&b"[1"[..]), "not a list of strings"),
        ("batch", Tensor::from([0i64]), "`batch` has 1 values for 3 nodes"),
        ("batch", Tensor::from([4_000_000_000i64; 3]), "it implies 4000000001 graphs"),
        ("edge_attr", Tensor::from([0.5]), "1 rows of features for 2 edges"),
    ] {
        save_npz(&path, [("edge_index", Tensor::from([[0i64, 1], [1, 2]])), (key, array)]).unwrap();
        assert_refused(&path, &ReadOptions::default(), words);
    }
}
