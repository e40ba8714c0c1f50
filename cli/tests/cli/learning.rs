//! `train` and `predict` on a user's own files.

use std::fmt::Write;
use std::fs;
use std::process::Stdio;

use backedge::prelude::Tensor;

use crate::Folder;

/// Two towns of 30 people. Each knows the next three in town, and `age` hints at the town.
fn towns() -> Folder {
    let folder = Folder::new();
    let (mut edges, mut people) =
        (String::from("from,to\n"), String::from("name,age,job,town,income\n"));
    for person in (0..60).rev() {
        let (town, place) = (person / 30, person % 30);
        (1..4).for_each(|step| {
            writeln!(edges, "p{person},p{}", town * 30 + (place + step) % 30).unwrap()
        });
        let age = if person % 11 == 0 {
            String::new()
        } else {
            (20 + 30 * town + person * 7 % 20).to_string()
        };
        let name = if person % 13 == 0 { "" } else { ["=Ayr", "<b>Bath"][town] };
        let (job, income) =
            (["cook", "smith"][person % 2], 1000.5 + 500.0 * town as f64 + place as f64);
        writeln!(people, "p{person},{age},{job},{name},{income}").unwrap();
    }
    folder.write("edges.csv", &edges);
    folder.write("people.csv", &people);
    folder
}

const TOWNS: &str = "train edges.csv --undirected --features people.csv";

#[test]
fn from_tables_to_predictions_for_unseen_nodes() {
    let folder = towns();
    let json = folder.noisy_json(&format!(
        "{TOWNS} --label-column town --ignore-column income --save model --report page.html"
    ));
    assert!(json["nodes"] == 60 && json["edges"] == 360 && json["test_accuracy"] == 1.0, "{json}");
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    assert!(page.contains("&lt;b&gt;Bath") && !page.contains("<b>") && page.contains("<svg"));

    // The model knows that edges lead both ways, and finds its columns by name.
    folder.write("new.csv", "from,to\nann,bob\ncy,di\n");
    folder
        .write("newcomers.csv", "job,name,age\ncook,di,61\npilot,cy,\nsmith,bob,25\ncook,ann,22\n");
    let csv = folder.run("predict model new.csv --features newcomers.csv");
    let rows = Vec::from_iter(
        csv.lines().map(|line| line.splitn(3, ',').take(2).collect::<Vec<_>>().join(" ")),
    );
    assert_eq!(csv.lines().next(), Some("node,prediction,p_<b>Bath,p_=Ayr"));
    assert_eq!(rows[1..], ["ann '=Ayr", "bob '=Ayr", "cy <b>Bath", "di <b>Bath"]);
}

#[test]
fn regression() {
    let folder = towns();
    let json = folder
        .noisy_json(&format!("{TOWNS} --label-column income --save model --report page.html"));
    assert!(json["test_rmse"].as_f64().unwrap() < 40.0, "{json}");
    let table = folder.json("predict model edges.csv --features people.csv");
    assert_eq!((&table["columns"][1], &table["rows"][0][0]), (&"prediction".into(), &"p59".into()));
    assert!((table["rows"][0][1].as_f64().unwrap() - 1529.5).abs() < 100.0, "{table}");
}

#[test]
fn links() {
    let folder = towns();
    let json =
        folder.json("train edges.csv --undirected --task link --save model --report page.html");
    assert!(json["test_auc"].as_f64().unwrap() > 0.85, "{json}");
    let best = folder.json("predict model edges.csv --top-k 2 --source p10");
    let targets =
        [0, 1].map(|row| best["rows"][row][1].as_str().unwrap()[1..].parse::<u32>().unwrap());
    assert!(targets.iter().all(|target| (4..10).contains(&target.abs_diff(10))), "{best}");
    assert_eq!(folder.run("predict model edges.csv --top-k 3").lines().count(), 181);

    folder.write("pairs.csv", "source,target\np50,p10\np10,p11\np50,p10\n");
    let scored = &folder.json("predict model edges.csv --pairs pairs.csv")["rows"];
    assert!(scored[0] == scored[2] && scored[0][0] == "p50", "{scored}");
    assert!(scored[1][2].as_f64() > scored[0][2].as_f64(), "{scored}");
}

/// The areas under the ROC curves in `page.html`.
fn areas(folder: &Folder) -> Vec<f64> {
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    page.split("under the curve is ").skip(1).map(|rest| rest[..6].parse().unwrap()).collect()
}

#[test]
fn the_page_judges_each_flag_alone() {
    let folder = Folder::new();
    // Pooled, a common flag and a rare one would be told apart by any model.
    let flags = Tensor::from_fn(&[34, 2], |at| [at[0] % 4 > 0, at[0] % 3 == 0][at[1]]);
    flags.save_npy(folder.0.path().join("flags.npy")).unwrap();
    let json = folder.noisy_json("train karate --labels flags.npy --epochs 5 --report page.html");
    let [common, rare] = areas(&folder)[..] else { panic!("two flags have two curves") };
    assert!((common.midpoint(rare) - json["test_auc"].as_f64().unwrap()).abs() < 1e-4, "{json}");
    assert!(String::from_utf8(folder.read("page.html")).unwrap().contains("(column 2 of 2)"));
}

#[test]
fn the_page_ranks_links_whose_probabilities_round_to_ties() {
    let folder = towns();
    let json = folder.noisy_json(&format!(
        "{TOWNS} --raw-features --task link --model sage --epochs 1 --report page.html"
    ));
    assert!((areas(&folder)[0] - json["test_auc"].as_f64().unwrap()).abs() < 1e-4, "{json}");
}

#[test]
fn the_heads_share_the_default_width() {
    for (flags, width) in [("--heads 1", 64), ("--heads 16", 64), ("--heads 2 --hidden 3", 6)] {
        let summary = Folder::new().run(&format!("train karate --model gat --epochs 1 {flags}"));
        assert!(summary.contains(&format!("2 layers of width {width}\n")), "{summary}");
    }
}

#[test]
fn a_model_of_ids_says_what_it_cannot_use() {
    let folder = towns();
    folder.run("train edges.csv --task link --epochs 1 --save model");
    folder.write("new.csv", "from,to\nann,p1\nbob,p1\n");
    folder.write("ages.csv", "id,age\nann,20\nbob,30\np1,40\n");
    let mut predict = folder.command("predict model new.csv --features ages.csv --embeddings");
    let notes = String::from_utf8(predict.output().unwrap().stderr).unwrap();
    assert!(notes.contains("features are not used") && notes.contains("2 of these 3"), "{notes}");
}

#[test]
fn the_loss_selects_if_the_validation_lacks_a_class() {
    let folder = towns();
    let rows = "p0,a,train\np30,b,train\np1,a,val\np2,a,test\np31,b,test\n";
    folder.write("labels.csv", &format!("id,label,split\n{rows}"));
    let mut train = folder.command("train edges.csv --labels labels.csv --metric auc --epochs 2");
    let summary = String::from_utf8(train.output().unwrap().stdout).unwrap();
    assert!(summary.contains("by validation loss"), "{summary}");
}

#[test]
fn whole_graphs() {
    let folder = Folder::new();
    let [mut edges, mut atoms, mut labels] =
        ["source,target\n", "id,graph,element\n", "graph,label\n"].map(String::from);
    for (graph, atom) in (0..40).flat_map(|graph| (0..4).map(move |atom| (graph, atom))) {
        writeln!(edges, "m{graph}.{atom},m{graph}.{}", (atom + 1) % 4).unwrap();
        writeln!(
            atoms,
            "m{graph}.{atom},m{graph},{}",
            if atom == 0 && graph % 2 == 0 { "N" } else { "C" }
        )
        .unwrap();
    }
    (0..40)
        .for_each(|graph| writeln!(labels, "m{graph},{}", ["toxic", "safe"][graph % 2]).unwrap());
    [("bonds.csv", edges), ("atoms.csv", atoms), ("labels.csv", labels)]
        .iter()
        .for_each(|(name, text)| folder.write(name, text));
    let data = "bonds.csv --undirected --features atoms.csv --graph-column graph";
    let json = folder.json(&format!(
        "train {data} --labels labels.csv --folds 4 --epochs 20 --save model --report page.html"
    ));
    assert!(
        json["graphs"] == 40 && json["test_accuracy"] == 1.0 && json["runs"][3]["fold"] == 3,
        "{json}"
    );
    let csv = folder.run(&format!("predict model {data}"));
    assert!(
        csv.starts_with("graph,prediction,p_safe,p_toxic\nm0,toxic,") && csv.lines().count() == 41,
        "{csv}"
    );
}

#[test]
fn a_run_that_is_killed_again_and_again_ends_the_same() {
    let folder = Folder::new();
    let train = "train karate --model gat --epochs 60 --patience 0 --runs 2";
    folder.run(&format!("{train} --save whole"));
    // An earlier model, which stays until the new one is finished.
    folder.run("train karate --epochs 1 --save model");
    let (earlier, waiting) = (folder.read("model"), folder.0.path().join("model.unfinished"));
    let mut arguments = format!("{train} --save-every 0 --save model");
    for _ in 0..5 {
        let last = fs::read(&waiting).ok();
        let mut child = folder.command(&arguments).stdout(Stdio::null()).spawn().unwrap();
        while fs::read(&waiting).ok() == last && child.try_wait().unwrap().is_none() {}
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!([earlier.clone(), folder.read("whole")].contains(&folder.read("model")));
        arguments = "train karate --save-every 0 --save model --resume model".into();
    }
    folder.run("train karate --save model --resume model");
    assert!(folder.read("model") == folder.read("whole") && !waiting.exists());
}

/// A limit on the size of files stands in for a full disk.
#[cfg(unix)]
#[test]
fn a_failed_save_leaves_the_last_good_file() {
    let folder = Folder::with_model();
    let before = folder.read("model");
    let script = r#"trap "" XFSZ; ulimit -f 2; exec "$0" train karate --epochs 60 --resume model --save model"#;
    let mut shell = std::process::Command::new("sh");
    let output = shell
        .args(["-c", script, env!("CARGO_BIN_EXE_backedge")])
        .current_dir(&folder.0)
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(1) && message.starts_with("error: cannot write model"),
        "{message}"
    );
    assert!(folder.read("model") == before && fs::read_dir(&folder.0).unwrap().count() == 1);
}

#[test]
fn samples_and_clusters_train_on_any_number_of_threads_and_resume() {
    let folder = towns();
    let train = format!("{TOWNS} --label-column town --ignore-column income");
    for batches in ["--fanout 3,all,2 --batch-size 8", "--clusters 4 --batch-size 1"] {
        let json = folder.noisy_json(&format!("{train} {batches} --epochs 9 --threads 3 --save a"));
        assert!(json["test_accuracy"] == 1.0, "{json}");
        folder.noisy_json(&format!("{train} {batches} --epochs 4 --threads 1 --save b"));
        folder.noisy_json(&format!("{train} --epochs 9 --resume b --save b --report page.html"));
        assert!(folder.read("a") == folder.read("b"), "{batches}");
    }
    assert!(folder.run("train karate --fanout -1,3 --epochs 1").contains("fan-out all,3"));
}
