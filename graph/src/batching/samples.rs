//! The readouts' samples for the [harness](backedge_autograd::check).

use backedge_autograd::check::Samples;
use backedge_nn::check::add_layer;

use super::{AttentionReadout, Membership, Readout};

pub(crate) fn samples(samples: &mut Samples) {
    let (x, members) = (samples.values(&[5, 3]), || Membership::from_sizes([3, 0, 2]));
    for readout in [Readout::Sum, Readout::Mean, Readout::Max] {
        let name = format!("Readout/{readout:?}");
        add_layer(samples, name, readout, vec![x.clone()], move |readout, x, _| {
            readout.forward(&x[0], &members())
        });
    }
    let attention = AttentionReadout::new(3, samples.rng());
    add_layer(samples, "AttentionReadout", attention, vec![x], move |readout, x, _| {
        readout.forward(&x[0], &members())
    });
}
