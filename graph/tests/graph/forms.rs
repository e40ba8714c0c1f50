//! Graphs from and to every form.

use backedge_autograd::sparse::Csr;
use backedge_autograd::{DType, Tensor};
use backedge_graph::{Graph, Nodes};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::assert_refused;

/// Each edge with its weight, in any order.
fn contents(graph: &Graph) -> Vec<((u32, u32), i64)> {
    let weights = graph.weights().unwrap().to_vec::<i64>();
    let mut edges: Vec<_> = graph.to_edges().into_iter().zip(weights).collect();
    edges.sort_unstable();
    edges
}

/// The `(row, column)` of each entry.
fn entries(csr: &Csr) -> Vec<(u32, u32)> {
    csr.entry_rows().to_vec::<u32>().into_iter().zip(csr.indices().iter().copied()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_form_round_trips(
        sizes in (1..7u32, proptest::option::of(1..7u32)),
        pairs in proptest::collection::vec(any::<(u32, u32)>(), 0..30),
    ) {
        round_trip(sizes, &pairs);
    }
}

fn round_trip((sources, other_type): (u32, Option<u32>), pairs: &[(u32, u32)]) {
    let destinations = other_type.unwrap_or(sources);
    let nodes = other_type
        .map_or(Nodes::OneType(sources as usize), |n| (sources as usize, n as usize).into());
    let edges: Vec<_> = pairs.iter().map(|(a, b)| (a % sources, b % destinations)).collect();
    let weights = Tensor::arange(edges.len()).cast(DType::F64) + 1.0;
    let graph = Graph::from_edges(nodes, edges.clone()).unwrap().with_weights(&weights).unwrap();
    let mut dense = vec![0.0; (sources * destinations) as usize];
    for (weight, (a, b)) in (1..).zip(&edges) {
        dense[(a * destinations + b) as usize] += f64::from(weight);
    }

    let (from, to) = graph.to_coo();
    let ((csr, csr_weights), (csc, csc_weights)) = (graph.to_csr(), graph.to_csc());
    let csc_edges = entries(&csc).into_iter().map(|(to, from)| (from, to)).collect();
    let lists = graph.to_adjacency_lists();
    let adjacency = graph.adjacency(DType::F64);
    let forms = [
        (Graph::from_coo(nodes, &from, &to), weights.clone(), edges.clone()),
        (Graph::from_edge_index(nodes, &graph.to_edge_index()), weights, edges),
        (
            Graph::from_csr(nodes, csr.offsets(), csr.indices()),
            csr_weights.clone().unwrap(),
            entries(&csr),
        ),
        (Graph::from_csc(nodes, csc.offsets(), csc.indices()), csc_weights.unwrap(), csc_edges),
        (Graph::from_adjacency_lists(nodes, &lists), csr_weights.unwrap(), entries(&csr)),
        (
            Graph::from_adjacency(nodes, &adjacency),
            adjacency.values(),
            entries(adjacency.pattern().unwrap().csr()),
        ),
    ];
    for (copy, weights, order) in forms {
        let copy = copy.unwrap().with_weights(weights).unwrap();
        assert_eq!(copy.to_edges(), order);
        assert_eq!(contents(&copy), contents(&graph));
        assert_eq!(copy.adjacency(DType::F64).to_vec::<f64>(), dense);
        assert_eq!(copy.out_degrees(), Vec::from_iter(lists.iter().map(Vec::len)));
        assert_eq!(copy.is_bipartite(), other_type.is_some());
    }
    let merged = Graph::from_adjacency(nodes, &adjacency.to_dense()).unwrap();
    assert_eq!(merged.adjacency(DType::F64).to_vec::<f64>(), dense);
}

#[test]
fn unsorted_rows_keep_their_order_and_weights() {
    let graph = Graph::from_adjacency_lists(3, &[vec![2, 0, 1], vec![], vec![1, 0]]).unwrap();
    assert_eq!(graph.to_edges(), [(0, 2), (0, 0), (0, 1), (2, 1), (2, 0)]);
    let graph = graph.with_weights([1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
    assert_eq!(graph.adjacency(DType::F64).to_vec::<i64>(), [2, 3, 1, 0, 0, 0, 5, 4, 0]);
    let (csr, weights) = graph.to_csr();
    let copy = Graph::from_csr(3, csr.offsets(), csr.indices()).unwrap();
    assert_eq!(contents(&copy.with_weights(weights.unwrap()).unwrap()), contents(&graph));
}

#[test]
fn undirected_edges_lead_both_ways() {
    let graph = Graph::undirected(3, [(2, 0), (1, 1)]).unwrap();
    assert_eq!(graph.to_edges(), [(2, 0), (1, 1), (0, 2)]);
}

#[test]
fn faulty_structures_are_refused() {
    let from_index = |ids: Tensor| Graph::from_edge_index(3, &ids);
    let graph = Graph::from_edges(3, [(0, 1), (1, 2)]).unwrap();
    assert_refused(Graph::from_edges(3, [(0, 1), (3, 0)]), "edge 1 names node 3");
    assert_refused(Graph::from_edges((3, 2), [(2, 2)]), "only 2 nodes");
    assert_refused(Graph::from_edges(usize::MAX, []), "limit");
    assert_refused(Graph::from_coo(3, &[0, 1], &[0]), "coordinate lists");
    assert_refused(from_index([[0i64], [-1]].into()), "node -1");
    assert_refused(from_index([[1i64 << 32], [0]].into()), "node 4294967296");
    assert_refused(from_index([[0.0], [1.0]].into()), "integers");
    assert_refused(from_index([0, 1].into()), "two rows");
    assert_refused(Graph::from_csr(2, [0, 2, 1], [0]), "offsets must rise");
    assert_refused(Graph::from_csc(2, [0, 1], [0]), "offset");
    assert_refused(Graph::from_adjacency_lists(1, &[[1]]), "node 1");
    assert_refused(Graph::from_adjacency(2, &[[1.0, 0.0]].into()), "[2, 2]");
    assert_refused(graph.with_weights([1.0]), "2 edges");
    assert_refused(graph.with_weights([1.0, f64::NAN]), "edge 1 has the weight NaN");
    assert_refused(graph.block(&[3]), "no node 3");
    assert_refused(graph.block(&[1, 1]), "twice");
}
