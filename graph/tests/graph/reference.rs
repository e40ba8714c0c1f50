//! Layers against PyG's results; see `reference/pyg_layers.py`.

use backedge_autograd::{DType, Rng, Tensor, grad};
use backedge_graph::{GatConv, GcnConv, Graph, Inputs, Nodes, SageConv};
use backedge_nn::{Mode, Module, Named, Weights};

use crate::{assert_close, files};

const TOLERANCE: f64 = 1e-10;

/// Gives the layer the file's parameters, and appends them to `leaves`.
fn loaded<M: Module>(layer: M, file: &Weights, leaves: &mut Named<Tensor>) -> M {
    let (mut layer, mut weights) = (layer.to_dtype(DType::F64), Weights::default());
    for (key, value) in &file.tensors {
        weights.tensors.extend(key.strip_prefix("param.").map(|key| (key.into(), value.clone())));
    }
    layer.set_weights(&weights).unwrap();
    leaves
        .extend(layer.parameters().iter().map(|&(ref key, x)| (format!("param.{key}"), x.clone())));
    layer
}

fn forward(file: &Weights, x: Inputs, graph: &Graph, leaves: &mut Named<Tensor>) -> Tensor {
    let (options, rng) = (&file.metadata, &mut Rng::new(0));
    let size = |key: &str| options[key].parse::<usize>().unwrap();
    let flag = |key: &str| options[key].parse::<bool>().unwrap();
    let (inputs, outputs) = (size("in"), size("out"));
    let widths = options.contains_key("in_dst").then(|| (inputs, size("in_dst")));
    match options["layer"].as_str() {
        "gcn" => {
            let layer = GcnConv::new(inputs, outputs, rng)
                .normalize(flag("normalize"))
                .add_self_loops(flag("add_self_loops"));
            let layer = if flag("bias") { layer } else { layer.without_bias() };
            loaded(layer, file, leaves).forward(x, graph)
        }
        "sage" => {
            let layer = SageConv::bipartite(widths.unwrap_or((inputs, inputs)), outputs, rng)
                .aggregation(options["aggr"].parse().unwrap())
                .normalize(flag("normalize"));
            let layer = if flag("root_weight") { layer } else { layer.without_root_weight() };
            loaded(layer, file, leaves).forward(x, graph)
        }
        "gat" => {
            let layer = match widths {
                Some(widths) => GatConv::bipartite(widths, outputs, size("heads"), rng),
                None => GatConv::new(inputs, outputs, size("heads"), rng),
            };
            let layer = if flag("concat") { layer } else { layer.average_heads() }
                .negative_slope(options["negative_slope"].parse().unwrap())
                .add_self_loops(flag("add_self_loops"));
            let (out, attention) =
                loaded(layer, file, leaves).forward_with_attention(x, graph, &mut Mode::eval());
            for (key, found) in [
                ("attention.edge_index", attention.edge_index),
                ("attention.weights", attention.weights),
            ] {
                assert_close(&format!("{key} {options:?}"), &found, &file.tensors[key], TOLERANCE);
            }
            out
        }
        other => panic!("no test for the layer {other}"),
    }
}

#[test]
fn outputs_and_gradients_match_pyg() {
    for path in files("tests/reference", ".safetensors") {
        let file = Weights::load(&path).unwrap();
        let tensors = &file.tensors;
        for store in [Tensor::clone, Tensor::to_sparse] {
            let [x, x_dst, weights] = ["x", "x_dst", "edge_weight"]
                .map(|key| Some((key.to_owned(), tensors.get(key)?.clone().requires_grad())));
            let mut leaves: Named<_> =
                [&x, &x_dst, &weights].into_iter().flatten().cloned().collect();
            let (x, x_dst) = (store(&x.unwrap().1), x_dst.map(|(_, x)| store(&x)));
            let (nodes, inputs): (Nodes, Inputs) = match &x_dst {
                Some(x_dst) => ((x.size(0), x_dst.size(0)).into(), (&x, x_dst).into()),
                None => (x.size(0).into(), (&x).into()),
            };
            let mut graph = Graph::from_edge_index(nodes, &tensors["edge_index"]).unwrap();
            if let Some((_, weights)) = weights {
                graph = graph.with_weights(weights).unwrap();
            }
            let out = forward(&file, inputs, &graph, &mut leaves);
            let check = |key: &str, found: &Tensor| {
                let what = format!("{key} of {path:?}, sparse: {}", x.is_sparse());
                assert_close(&what, found, &tensors[key], TOLERANCE);
            };
            check("out", &out);
            let loss = (out * &tensors["upstream"]).sum(..);
            assert_eq!(leaves.len(), tensors.keys().filter(|key| key.starts_with("grad.")).count());
            for (key, leaf) in &leaves {
                check(&format!("grad.{key}"), &grad(&loss, [leaf])[0]);
            }
            let gradients = loss.backward();
            for (key, leaf) in &leaves {
                check(&format!("grad.{key}"), &gradients.get(leaf).unwrap());
            }
        }
    }
}
