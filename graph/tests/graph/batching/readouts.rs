//! Readouts against PyG's results (see `reference/pyg_readouts.py`), and at the extremes.

use backedge_autograd::{DType, Rng, Tensor};
use backedge_graph::{AttentionReadout, Membership, Readout};
use backedge_nn::{Linear, Module, Weights};

use crate::{assert_close, assert_refused, files};

#[test]
fn outputs_and_gradients_match_pyg() {
    for path in files("tests/reference/readouts", ".safetensors") {
        let (tensors, rng) = (Weights::load(&path).unwrap().tensors, &mut Rng::new(0));
        let sizes = tensors["sizes"].to_vec::<i64>();
        let members = Membership::from_sizes(sizes.iter().map(|&size| size as usize));
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut attention = match name {
            "attention" => Some(AttentionReadout::new(4, rng)),
            "attention_by_feature" => {
                let [gate_nn, nn] = [(); 2].map(|()| Linear::new(4, 3, rng));
                Some(AttentionReadout { gate_nn, nn: Some(nn) })
            }
            _ => None,
        }
        .to_dtype(DType::F64);
        let mut weights = Weights::default();
        for (key, value) in &tensors {
            weights
                .tensors
                .extend(key.strip_prefix("param.").map(|key| (key.into(), value.clone())));
        }
        attention.set_weights(&weights).unwrap();

        for store in [Tensor::clone, Tensor::to_sparse] {
            let x = tensors["x"].clone().requires_grad();
            let out = match &attention {
                Some(attention) => attention.forward(&store(&x), &members),
                None => name.parse::<Readout>().unwrap().forward(&store(&x), &members),
            };
            let check = |key: &str, found: &Tensor| {
                assert_close(&format!("{key} of {name}"), found, &tensors[key], 1e-10);
            };
            check("out", &out);
            let gradients = out.backward_with(&tensors["upstream"]);
            check("grad.x", &gradients.get(&x).unwrap());
            for (key, parameter) in attention.parameters() {
                check(&format!("grad.param.{key}"), &gradients.get(parameter).unwrap());
            }
        }
    }
}

/// The sum, mean, max and attention readouts.
fn all_of(x: &Tensor, members: &Membership) -> [Tensor; 4] {
    let attention = AttentionReadout::new(x.size(1), &mut Rng::new(0)).to_dtype(x.dtype());
    let [sum, mean, max] =
        [Readout::Sum, Readout::Mean, Readout::Max].map(|readout| readout.forward(x, members));
    [sum, mean, max, attention.forward(x, members)]
}

#[test]
fn graphs_without_nodes_get_zeros_and_a_gradient() {
    for count in [0, 3] {
        let x = Tensor::zeros(&[0, 9], DType::F32).requires_grad();
        for out in all_of(&x, &Membership::from_sizes(vec![0; count])) {
            assert_close("out", &out, &Tensor::zeros(&[count, 9], DType::F32), 0.0);
            assert_eq!(out.sum(..).backward().get(&x).unwrap().shape(), [0, 9]);
        }
    }
}

#[test]
fn a_large_graph_does_not_stall_or_overflow_in_half_precision() {
    const NODES: usize = 1 << 13;
    for (dtype, width) in [(DType::F16, 1), (DType::F16, 8), (DType::BF16, 1), (DType::BF16, 8)] {
        let members = Membership::from_sizes([NODES]);
        let found = all_of(&Tensor::ones(&[NODES, width], dtype), &members);
        for (found, expected) in found.iter().zip([NODES as f64, 1.0, 1.0, 1.0]) {
            assert_close("out", found, &Tensor::full(&[1, width], expected, dtype), 0.0);
        }
        let mean = Readout::Mean.forward(&Tensor::full(&[NODES, width], 64.0, dtype), &members);
        assert_eq!((mean.dtype(), mean.to_vec::<f64>()), (dtype, vec![64.0; width]));
    }
}

#[test]
fn nodes_that_tie_share_the_gradient() {
    let x = Tensor::from([[3.0], [3.0], [1.0], [-2.0]]).requires_grad();
    let max = Readout::Max.forward(&x, &Membership::from_sizes([3, 1]));
    assert_eq!(max.to_vec::<f64>(), [3.0, -2.0]);
    assert_eq!(max.sum(..).backward().get(&x).unwrap().to_vec::<f64>(), [0.5, 0.5, 0.0, 1.0]);
}

#[test]
fn names_are_the_same_in_flags_and_files() {
    for name in ["sum", "mean", "max"] {
        assert_eq!(serde_json::to_value(name.parse::<Readout>().unwrap()).unwrap(), name);
    }
    assert_eq!("Mean".parse::<Readout>().unwrap(), Readout::Mean);
    assert_refused("add".parse::<Readout>(), "choose sum, mean or max");
}

#[test]
#[should_panic(expected = "Readout: 3 nodes need a row of floats each, not f32[2, 4]")]
fn features_of_another_batch_are_a_bug() {
    Readout::Sum.forward(&Tensor::ones(&[2, 4], DType::F32), &Membership::from_sizes([1, 2]));
}
