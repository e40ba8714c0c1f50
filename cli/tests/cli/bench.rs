//! `backedge bench`.

use crate::Folder;

const QUICK: &str = "--seconds 0 --flush-mb 1";

/// A field of each record.
fn column(run: &serde_json::Value, key: &str) -> serde_json::Value {
    run["records"].as_array().unwrap().iter().map(|record| record[key].clone()).collect()
}

#[test]
fn each_kernel_sweeps_its_flags() {
    let folder = Folder::new();
    for (arguments, key, expected) in [
        ("gemm 4x5x6 --transpose none,left,both", "kernel", r#"["gemm","gemm-tn","gemm-tt"]"#),
        ("pointwise exp --size 9 --threads 1,2", "threads", "[1,2]"),
        ("spmm star:9 grid:9 rmat:8,2 --width 3", "entries", "[16,24,16]"),
        ("sddmm uniform:50,4 power-law:50 --width 4 --heads 1,2", "heads", "[1,2,1,2]"),
        ("attention karate --width 8", "kernel", r#"["attention","attention-backward"]"#),
    ] {
        let run = folder.json(&format!("bench {arguments} {QUICK}"));
        assert_eq!(column(&run, key).to_string(), expected);
    }
}

#[test]
fn a_folder_is_swept_stored_drawn_and_compared() {
    let folder = Folder::new();
    let banner = "%%MatrixMarket matrix coordinate pattern general";
    folder.write("=all/deep/\u{ffff}<b>.mtx", &format!("{banner}\n2 3 2\n1 1\n2 3\n"));
    folder.write("=all/cut.mtx", &format!("{banner}\n2 3 2\n"));
    folder.write("=all/edges_A.txt", "0 1\n1 2\n");
    folder.write("=all/README.txt", "two words\n");
    folder.write("=all/set/S_A.txt", "1, 2\n");
    folder.write("=all/set/S_graph_indicator.txt", "1\n1\n2\n2\n");
    let run = folder.noisy_json(&format!("bench spmm =all --width 4 --save run.json {QUICK}"));
    assert_eq!(column(&run, "rows").to_string(), "[2,3,4]");

    let table = folder.run("bench show run.json --csv run.csv --roofline run.svg");
    assert!(table.contains("=all/edges_A.txt") && table.contains("memory roof"), "{table}");
    let [csv, svg] =
        ["run.csv", "run.svg"].map(|name| String::from_utf8(folder.read(name)).unwrap());
    assert!(csv.starts_with("kernel,input,") && csv.contains("\nspmm,'=all/edges_A.txt,3,3,2,4,"));
    assert!(
        svg.starts_with("<svg") && svg.contains("&lt;b&gt;.mtx") && svg.contains("Roof for f32")
    );
    assert!(!svg.contains('\u{ffff}'));

    assert_eq!(folder.json("bench compare run.json run.json --check")["geometric_mean"], 1.0);
    let mut slower = run;
    for key in ["lower_quartile_seconds", "median_seconds", "upper_quartile_seconds"] {
        slower["records"][0][key] = 1000.0.into();
    }
    folder.write("slower.json", &format!("\u{feff}{slower}"));
    let output = folder.command("bench compare run.json slower.json --check").output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8(output.stdout).unwrap().contains("0 faster, 2 the same, 1 slower"));
    let (_, closed) = std::io::pipe().unwrap();
    let mut unread = folder.command("bench compare run.json slower.json --check");
    assert!(!unread.stdout(closed).output().unwrap().status.success());
}
