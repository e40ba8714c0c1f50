//! The prelude is all that a model needs.

use backedge::prelude::*;

#[derive(Module)]
struct Net {
    conv: GcnConv,
    head: Linear,
}

#[test]
fn a_derived_module_trains() {
    let (club, rng) = (NodeData::karate(), &mut Rng::new(0));
    let mut net = Net { conv: GcnConv::new(34, 8, rng), head: Linear::new(8, 2, rng) };
    let keys: Vec<_> = net.parameters().into_iter().map(|(key, _)| key).collect();
    assert_eq!(keys, ["conv.lin.weight", "conv.bias", "head.weight", "head.bias"]);

    let loss = |net: &Net| {
        cross_entropy(&net.head.forward(&net.conv.forward(&club.x, &club.graph).relu()), &club.y)
    };
    let mut adam = Adam::new(0.05);
    for _ in 0..100 {
        let gradients = loss(&net).backward();
        adam.step(&mut net, &gradients);
    }
    assert!(loss(&net).item() < 0.05);
}
