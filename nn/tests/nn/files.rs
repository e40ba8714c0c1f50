//! Weight files, and atomic writes.

use std::{fs, io};

use backedge_autograd::DType::{BF16, Bool, F16, F32, F64, I32, I64, U8, U32};
use backedge_autograd::{Rng, Tensor};
use backedge_nn::{Linear, Module, Weights, WeightsError, write_atomically};
use tempfile::tempdir;

use crate::assert_close;

fn layer(seed: u64) -> Linear {
    Linear::new(3, 2, &mut Rng::new(seed))
}

#[test]
fn every_dtype_and_layout_round_trips() {
    let (folder, mut weights) = (tempdir().unwrap(), Weights::default());
    for dtype in [Bool, U8, I32, U32, I64, F16, BF16, F32, F64] {
        let x = Tensor::arange(6).reshape(&[2, 3]).cast(dtype);
        let views = [x.t(), x.narrow(1, 1, 2), x.narrow(0, 0, 0), Tensor::ones(&[], dtype), x];
        weights.tensors.extend((0..).zip(views).map(|(i, x)| (format!("{dtype}.{i}"), x)));
    }
    weights.metadata.insert("note".into(), "ü".into());
    let path = folder.path().join("weights");
    weights.save(&path).unwrap();
    let loaded = Weights::load(&path).unwrap();
    assert_eq!((&loaded.metadata, loaded.tensors.len()), (&weights.metadata, 45));
    for (key, expected) in &weights.tensors {
        assert_eq!(loaded.tensors[key].dtype(), expected.dtype());
        assert_close(&loaded.tensors[key], expected, 0.0);
    }
}

#[test]
fn a_module_loads_whole_files_only() {
    let folder = tempdir().unwrap();
    let (path, mut loaded) = (folder.path().join("weights"), layer(1).to_dtype(F64));
    assert!(matches!(loaded.load(&path), Err(WeightsError::Read { .. })));
    layer(0).save(&path).unwrap();
    loaded.load(&path).unwrap();
    assert_close(&loaded.weight, &layer(0).weight, 0.0);
    assert_eq!(loaded.weight.dtype(), F64);
    let bytes = fs::read(&path).unwrap();
    for len in 0..bytes.len() {
        fs::write(&path, &bytes[..len]).unwrap();
        assert!(matches!(loaded.load(&path), Err(WeightsError::Damaged { .. })), "{len}");
    }
}

#[test]
fn weights_that_do_not_fit_change_nothing() {
    let cases = [
        ("bias", None, "have no `bias`"),
        ("extra", Some(Tensor::ones(&[2], F32)), "have `extra`"),
        ("bias", Some(Tensor::ones(&[1, 2], F32)), "[1, 2]"),
        ("bias", Some(Tensor::ones(&[2], I64)), "i64"),
    ];
    for (key, replacement, words) in cases {
        let (mut target, mut weights) = (layer(0), layer(1).weights());
        weights.tensors.remove(key);
        weights.tensors.extend(replacement.map(|x| (key.to_owned(), x)));
        let message = target.set_weights(&weights).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
        assert_close(&target.weight, &layer(0).weight, 0.0);
    }
}

#[test]
fn every_key_that_does_not_fit_is_named() {
    let mut weights = [layer(0), Linear::new(2, 1, &mut Rng::new(0))].weights();
    weights.tensors.insert("scale".into(), Tensor::ones(&[], F32));
    let message = [0, 1, 2].map(layer).set_weights(&weights).unwrap_err().to_string();
    for key in ["1.weight", "1.bias", "2.weight", "2.bias", "scale"] {
        assert!(message.contains(&format!("`{key}`")), "{message}");
    }
    assert!(!message.contains("`0."), "{message}");
}

#[test]
fn a_failed_write_leaves_no_trace() {
    let folder = tempdir().unwrap();
    let [old, new] = ["old", "new"].map(|name| folder.path().join(name));
    write_atomically(&old, |file| file.write_all(b"kept")).unwrap();
    for path in [&old, &new] {
        let failing = |file: &mut dyn io::Write| {
            file.write_all(&[0; 100_000]).and(Err(io::Error::other("full")))
        };
        assert_eq!(write_atomically(path, failing).unwrap_err().to_string(), "full");
    }
    for path in [folder.path(), &new.join("below")] {
        assert!(write_atomically(path, |_| Ok(())).is_err());
    }
    assert_eq!(fs::read(&old).unwrap(), b"kept");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
#[cfg(unix)]
fn a_write_follows_links_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempdir().unwrap();
    let [target, link] = ["target", "link"].map(|name| folder.path().join(name));
    fs::write(&target, "old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    write_atomically(&link, |file| file.write_all(b"new")).unwrap();
    let dangling = link.with_file_name("dangling");
    symlink("later", &dangling).unwrap();
    write_atomically(&dangling, |file| file.write_all(b"first")).unwrap();
    assert_eq!(fs::read(link.with_file_name("later")).unwrap(), b"first");
    assert!(link.is_symlink());
    assert_eq!(fs::read(&target).unwrap(), b"new");
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_key_that_would_spoil_the_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("reserved.safetensors");
    let error = Weights::from_iter([("__metadata__", Tensor::arange(2))]).save(&path).unwrap_err();
    assert!(error.to_string().contains("reserves") && !path.exists());
}

#[test]
fn tied_weights_load_if_they_agree_even_in_nan() {
    let shared = Tensor::from([1.0f32, f32::NAN]).requires_grad();
    let mut model = (shared.clone(), shared);
    let mut weights = model.weights();
    model.set_weights(&weights).unwrap();

    weights.tensors.insert("1".into(), Tensor::from([1.0f32, 2.0]));
    let message = model.set_weights(&weights).unwrap_err().to_string();
    assert!(message.contains("`0` and `1` differ in the weights"), "{message}");
}
