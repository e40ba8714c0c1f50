//! The real Cora, from the folder `$BACKEDGE_TEST_DATA/planetoid`.

use serde_json::{Value, json};

use crate::{Folder, quiet_success};

fn on_cora(arguments: &str) -> Value {
    let data = std::env::var_os("BACKEDGE_TEST_DATA").expect("BACKEDGE_TEST_DATA is not set");
    let cora = std::path::absolute(data).unwrap().join("planetoid");
    serde_json::from_str(&quiet_success(Folder::new().command(arguments).arg("--json").arg(cora)))
        .unwrap()
}

#[track_caller]
fn assert_reaches(model: &str, least: f64) {
    let report = on_cora(&format!("train --model {model} --runs 10"));
    let accuracy = report["test_accuracy"].as_f64().unwrap();
    assert!(accuracy >= least, "{model} reached {accuracy}, not {least}");
}

#[test]
#[ignore = "needs BACKEDGE_TEST_DATA"]
fn counts() {
    let info = on_cora("info");
    assert_eq!(
        ["nodes", "edges", "features", "classes"].map(|key| &info[key]),
        [2708, 10556, 1433, 7]
    );
    assert_eq!(info["split"], json!([140, 500, 1000]));
}

#[test]
#[ignore = "needs BACKEDGE_TEST_DATA"]
fn gcn_accuracy() {
    assert_reaches("gcn", 0.810);
}

#[test]
#[ignore = "needs BACKEDGE_TEST_DATA"]
fn gat_accuracy() {
    assert_reaches("gat", 0.820);
}

#[test]
#[ignore = "needs BACKEDGE_TEST_DATA"]
fn sage_accuracy() {
    assert_reaches("sage", 0.800);
}
