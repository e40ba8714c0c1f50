//! Forward mode, as a sweep over the record in the order of the computation. Tangents are ordinary
//! tensors, so the two modes nest in any order.

use std::collections::{BTreeMap, BTreeSet};

use backedge_kernels::broadcasts_to;

use crate::dag::{NodeRef, ops_between};
use crate::inspect::Pass;
use crate::inspect::observer::{Running, is_observed};
use crate::rules::{Kept, sum_of};
use crate::sparse::Pattern;
use crate::{Tensor, TensorId};

/// The Jacobian-vector product: the derivative of `output` as each input moves along its tangent.
///
/// As with [`grad`](crate::grad), the record is kept and the result is tracked. The tangent of a
/// sparse input must have the same entries; the result is always dense.
///
/// ```
/// use backedge_autograd::{Pointwise, Tensor, jvp};
///
/// let x = Tensor::from([1.0, 3.0]).requires_grad();
/// let slope = jvp(&(&x).square(), &[(&x, &Tensor::from([1.0, 0.5]))]);
/// assert_eq!(slope.to_vec::<f64>(), [2.0, 3.0]);
/// ```
#[track_caller]
pub fn jvp(output: &Tensor, inputs_and_tangents: &[(&Tensor, &Tensor)]) -> Tensor {
    let mut tangents = BTreeMap::new();
    for (input, tangent) in inputs_and_tangents {
        let [own, other] = [input, tangent].map(|x| x.pattern().map(Pattern::csr));
        assert!(
            own.is_none() || own == other,
            "jvp: the tangent of {} must have the same entries",
            input.summary()
        );
        let tangent = if input.is_sparse() { tangent.values() } else { tangent.to_dense() };
        tangent.require_like("jvp", "tangent", &input.values());
        add(&mut tangents, input.require_tracked("jvp"), tangent);
    }
    let root = output.recorded_dense().link;
    match root.and_then(|root| push_forward(&root, tangents, TensorId::FIRST)) {
        Some(tangent) => tangent.unchanged(),
        None => output.zeros_like(),
    }
}

/// The tangent of `root`, through the ops newer than `after`; `None` if no tangent reaches it.
#[track_caller]
pub(crate) fn push_forward(
    root: &NodeRef,
    mut tangents: BTreeMap<TensorId, Tensor>,
    after: TensorId,
) -> Option<Tensor> {
    let ops = ops_between(&tangents.keys().copied().collect::<BTreeSet<_>>(), root, after);
    let mut last_use = BTreeMap::new();
    for (node, record) in &ops {
        let inputs = record.inputs.iter().filter_map(|input| input.node.as_ref());
        last_use.extend(inputs.map(|input| (input.id, node.id)));
    }
    for (node, record) in &ops {
        let ids = record.inputs.iter().map(|input| input.node.as_ref().map(|node| node.id));
        let inputs: Vec<_> = ids.clone().map(|id| tangents.get(&id?).cloned()).collect();
        for id in ids.flatten().filter(|id| last_use[id] == node.id) {
            tangents.remove(&id);
        }
        let running = node.site().filter(|_| is_observed()).map(|site| {
            Running::new(site, Pass::Tangent, None)
                .begin(&Vec::from_iter(inputs.iter().flatten().cloned()))
        });
        let tangent = record.op.jvp(&Kept { node, record }, inputs);
        let fits = broadcasts_to(tangent.shape(), &node.shape) && tangent.dtype() == node.dtype;
        assert!(fits, "{} gave the misshapen tangent {}", node.origin(), tangent.summary());
        let tangent = tangent.expand(&node.shape).into_dense();
        let tangent = match running {
            Some(running) => running.finish(tangent),
            None => tangent,
        };
        add(&mut tangents, node.id, tangent);
    }
    tangents.remove(&root.id)
}

fn add(tangents: &mut BTreeMap<TensorId, Tensor>, id: TensorId, tangent: Tensor) {
    let sum = sum_of([tangents.remove(&id), Some(tangent)]);
    tangents.insert(id, sum);
}
