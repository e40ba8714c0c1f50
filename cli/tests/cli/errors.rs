//! An error is a line or two on stderr, and changes no file.

use std::fs;

use crate::Folder;

#[test]
fn errors_are_short_and_leave_no_output() {
    let folder = Folder::with_model();
    let model = folder.read("model");
    fs::write(folder.0.path().join("cut"), &model[..model.len() / 2]).unwrap();
    for (from, to) in [("good/stored.npz", "six.npz"), ("bad/nan_feature.npz", "nan.npz")] {
        fs::copy(format!("../graph/tests/fixtures/{from}"), folder.0.path().join(to)).unwrap();
    }
    for (arguments, words) in [
        ("info absent", "absent: there is no such file"),
        ("info karate --weight-column 3", "no columns to choose"),
        ("convert karate out.gml", "end the name in .npz"),
        ("convert cut out.csv", "cut: "),
        ("train absent", "absent: there is no such file, folder or data set"),
        ("train cut", "cut: this is not text"),
        ("info .", "no Planetoid files"),
        ("train nan.npz --save out", "nan.npz: feature 1 of node 2 is NaN"),
        ("train karate --lr 1e6 --save out", "diverged"),
        ("train karate --lr 1e6 --save model", "diverged"),
        ("train karate --lr -1", "learning rate"),
        ("train karate --hidden 99999999999", "limit"),
        ("train karate --model gat --heads 9999 --hidden 1", "1 to 128 heads"),
        ("train karate --threads 9999", "1..=1024"),
        ("train karate --heads 2", "--model gat"),
        ("train karate --device tpu", "cuda:N"),
        ("train karate --save absent/out", "folder does not exist"),
        ("train six.npz --save six.npz", "is an input"),
        ("train karate --model gnc", "choose gcn, sage"),
        ("train karate --split 60,40", "three numbers"),
        ("train karate --threads 0", "--threads"),
        ("train karate --dtype f8", "f32, f64"),
        ("train karate --epoch 3", "--epochs"),
        ("train", "<DATA>"),
        ("predict absent karate --output out", "cannot read absent"),
        ("predict cut karate --output out", "cut is not a safetensors file"),
        ("predict model six.npz --output out", "an array of 34 columns"),
        ("predict model karate --output model", "is an input"),
        ("info karate --threads 1,2", "only bench"),
        ("bench gemm 4x4", "three sizes"),
        ("bench gemm 4x4x4 99999x99999x9 --save out", "memory limit"),
        ("bench gemm --save out --csv ./out", "two outputs"),
        ("bench spmm rmat:999999999,16", "memory limit"),
        ("bench spmm six.npz --csv six.npz", "is an input"),
        ("bench spmm karate --library model", "cannot load model"),
        ("bench attention karate --width 10", "4 heads"),
        ("bench attention . --width 10", "4 heads"),
        ("bench show absent", "cannot read absent"),
    ] {
        let output = folder.command(arguments).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        let is_clear = message.starts_with("error: ") && message.contains(words);
        assert!(is_clear && message.lines().count() <= 2, "{arguments}: {message}");
        assert!(
            matches!(output.status.code(), Some(1 | 2)) && output.stdout.is_empty(),
            "{arguments}"
        );
        assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 4, "{arguments}");
        assert!(folder.read("model") == model, "{arguments}");
    }
}

#[test]
fn a_file_of_planetoid_is_not_replaced() {
    let folder = Folder::new();
    for (name, is_replaced) in [("ind.cora.x", false), ("ind.csv", true)] {
        folder.write(name, "old");
        folder.command(&format!("algo wcc karate --output {name}")).output().unwrap();
        assert_eq!(folder.read(name) != b"old", is_replaced, "{name}");
    }
}
