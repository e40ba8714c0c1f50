//! Random walks, and the samplers that stand on them.

use backedge_autograd::Rng;
use backedge_graph::sampling::{Parent, PinSageSampler, SaintSampler};
use backedge_graph::{Graph, NodeData};

use super::{edges_of, remote};
use crate::assert_refused;

#[test]
fn walks_go_against_the_edges_and_stay_at_a_dead_end() {
    let graph = Graph::from_edges(4, [(1, 0), (2, 0), (3, 1)]).unwrap();
    let (parent, rng) = (remote(&graph.with_weights([1.0, 3.0, 1.0]).unwrap()), &mut Rng::new(0));
    for (weighted, expected) in [(false, 2000), (true, 1000)] {
        let walks = parent.random_walks(&[0; 4000], 3, weighted, rng).unwrap();
        assert_eq!(walks.shape(), [4000, 4]);
        let walks = walks.to_vec::<u32>();
        let count = |path: [u32; 4]| walks.chunks(4).filter(|walk| *walk == path).count();
        assert_eq!(count([0, 1, 3, 3]) + count([0, 2, 2, 2]), 4000);
        assert!(count([0, 1, 3, 3]).abs_diff(expected) < 120);
    }
    assert_refused(Parent::from(&graph).random_walks(&[4], 1, false, rng), "no node 4");
}

#[test]
fn pin_sage_keeps_the_items_that_are_visited_most() {
    // Item 0 shares three users with item 1, and one with items 2 and 3 together.
    let likes = [(4, 0), (4, 1), (5, 0), (5, 1), (6, 0), (6, 1), (7, 0), (7, 2), (7, 3)];
    let (graph, rng) = (Graph::undirected(9, likes).unwrap(), &mut Rng::new(0));
    let sampler = PinSageSampler::new(&graph, &[2, 1]).unwrap().walks(4000, 1).stride(2);
    let sample = sampler.sample(&[0, 8], rng).unwrap();
    let edges = edges_of(&sample, 1);
    assert!(matches!(edges[..], [(1, 0), (2 | 3, 0)]), "{edges:?}");
    // The chances are 3/8 and 1/12.
    let weights = sample.blocks[1].weights().unwrap().to_vec::<f64>();
    assert!(
        (weights[0] - 9.0 / 11.0).abs() < 0.03 && (weights[0] + weights[1] - 1.0).abs() < 1e-12
    );
    assert_eq!(sample.blocks[0].in_degrees(), [1, 0, 1, 1]);
    assert_refused(sampler.clone().loader([9], 1), "no node 9");
    assert_refused(sampler.stride(0).sample(&[0], rng), "one step");
}

#[test]
fn saint_takes_all_edges_among_the_visited_and_weighs_each_node_alike() {
    let (graph, rng) = (NodeData::karate().graph, &mut Rng::new(0));
    let sampler = SaintSampler::new(&graph, 2);
    let weights = sampler.loss_weights(0..34, 4, 300, rng).unwrap();
    assert!(weights[33] < weights[11] / 2.0);
    assert_refused(sampler.clone().loader([34], 1), "no node 34");
    let (loader, mut totals) = (sampler.loader(0..34, 4).unwrap(), [0.0; 34]);
    for sample in (0..300).flat_map(|_| loader.epoch(rng)).map(Result::unwrap) {
        assert_eq!(sample.blocks[0].to_edges(), graph.subgraph(&sample.nodes).unwrap().to_edges());
        sample
            .nodes
            .iter()
            .for_each(|&node| totals[node as usize] += weights[node as usize] / 300.0);
    }
    assert!(totals.iter().all(|total| (total - 1.0).abs() < 0.15), "{totals:?}");
}
