//! No split leaks, whatever the graph.

use std::collections::BTreeSet;

use backedge_graph::links::{LinkSpace, LinkSplit, Pairs};
use backedge_graph::{Graph, NodeData};

use crate::{assert_refused, random_edges};

const SHARES: [f64; 3] = [70.0, 10.0, 20.0];

fn list(pairs: &Pairs) -> Vec<(u32, u32)> {
    pairs.iter().collect()
}

fn sizes(split: &LinkSplit) -> [usize; 3] {
    [&split.train, &split.val, &split.test].map(Pairs::len)
}

fn path(edges: u32) -> Graph {
    Graph::from_edges(edges as usize + 1, (0..edges).map(|node| (node, node + 1))).unwrap()
}

#[track_caller]
fn assert_sound(space: LinkSpace, split: &LinkSplit) {
    let (whole, is_bipartite) = (space.graph.to_edges(), space.graph.is_bipartite());
    let unordered = |(a, b): (u32, u32)| if is_bipartite || a < b { (a, b) } else { (b, a) };
    let set = |pairs: Vec<_>| pairs.into_iter().map(unordered).collect::<BTreeSet<_>>();
    let can_link = |(a, b): (u32, u32)| match space.kinds {
        Some(kinds) => (kinds[a as usize], kinds[b as usize]) == (0, 1),
        None => is_bipartite || a != b,
    };

    let kept: Vec<_> = split.edges.iter().map(|&edge| whole[edge as usize]).collect();
    assert_eq!(split.graph.to_edges(), kept);
    assert_eq!(
        (split.graph.nodes(), split.graph.is_bipartite()),
        (space.graph.nodes(), is_bipartite)
    );

    let lists =
        [&split.train, &split.val, &split.test, &split.val_negatives, &split.test_negatives];
    for pairs in lists {
        assert!(pairs.iter().all(can_link) && pairs.iter().is_sorted_by(|a, b| a < b), "{pairs:?}");
    }
    let sets = lists.map(|pairs| set(list(pairs)));
    assert!((0..5).all(|i| (0..i).all(|j| sets[i].is_disjoint(&sets[j]))));
    let ([train, val, test, val_negatives, test_negatives], kept) = (sets, set(kept));
    assert!(train.is_subset(&kept) && val.is_disjoint(&kept) && test.is_disjoint(&kept));
    assert_eq!([val_negatives.len(), test_negatives.len()], [split.val.len(), split.test.len()]);
    assert!((&val_negatives | &test_negatives).is_disjoint(&set(whole.clone())));
    let links =
        whole.into_iter().filter(|&(a, b)| can_link((a, b)) || (!is_bipartite && can_link((b, a))));
    assert_eq!(&(&train | &val) | &test, set(links.collect()));
}

#[test]
fn no_split_of_any_kind_of_graph_leaks() {
    let kinds: Vec<u8> = (0..20).map(|node| [1, 0, 1, 0, 2][node % 5]).collect();
    for seed in 0..30 {
        let edges = random_edges([20, 20], 90, seed);
        let directed = Graph::from_edges(20, edges.clone()).unwrap();
        let undirected = Graph::undirected(20, edges).unwrap();
        let bipartite = Graph::from_edges((9, 14), random_edges([9, 14], 60, seed)).unwrap();
        for space in [
            LinkSpace::directed(&directed),
            LinkSpace::undirected(&undirected),
            LinkSpace::undirected(&directed),
            LinkSpace::directed(&bipartite),
            LinkSpace::undirected(&bipartite),
            LinkSpace::between_kinds(&directed, &kinds),
            LinkSpace::between_kinds(&undirected, &kinds),
        ] {
            let random = LinkSplit::random(space, SHARES, seed).unwrap();
            assert_sound(space, &random);
            let edges = 0..space.graph.edges() as u32;
            let times: Vec<_> = edges.clone().map(|edge| f64::from(edge * 7 % 23)).collect();
            assert_sound(space, &LinkSplit::chronological(space, &times, SHARES, seed).unwrap());
            let part = |part| edges.clone().filter(|edge| (edge % 9).min(2) == part).collect();
            let [test, val, train]: [Vec<_>; 3] = [0, 1, 2].map(part);
            assert_sound(space, &LinkSplit::given(space, [&train, &val, &test], seed).unwrap());
        }
    }
}

#[test]
fn a_random_split_follows_its_shares_and_its_seed() {
    let club = NodeData::karate().graph;
    let split =
        |shares, seed| LinkSplit::random(LinkSpace::undirected(&club), shares, seed).unwrap();
    let [first, again, other] = [0, 0, 1].map(|seed| split([85.0, 5.0, 10.0], seed));
    assert_eq!((sizes(&first), first.graph.edges()), ([66, 4, 8], 132));
    assert_eq!((&first.test, &first.test_negatives), (&again.test, &again.test_negatives));
    assert!(first.test != other.test && first.test_negatives != other.test_negatives);
    assert_eq!(sizes(&split([1.0, 0.0, 1.0], 0)), [39, 0, 39]);
    assert_eq!(sizes(&split([1.0, 0.0, 0.0], 0)), [78, 0, 0]);
    assert_eq!(sizes(&split([1e9, 1.0, 1.0], 0)), [76, 1, 1]);
}

#[test]
fn weights_loops_and_edges_of_other_kinds_stay_in_the_graph() {
    let edges = [(0, 3), (4, 1), (2, 5), (0, 0), (3, 6), (0, 1)];
    let weights = [0.5, 1.5, 2.5, 3.5, 4.5, 5.5];
    let graph = Graph::from_edges(7, edges).unwrap().with_weights(weights).unwrap();
    let space = LinkSpace::between_kinds(&graph, &[0, 0, 0, 1, 1, 1, 2]);
    let split = LinkSplit::random(space, [1.0; 3], 0).unwrap();
    assert_eq!((sizes(&split), &split.edges[1..]), ([1; 3], &[3, 4, 5][..]));
    let kept: Vec<_> = split.edges.iter().map(|&edge| weights[edge as usize]).collect();
    assert_eq!(split.graph.weights().unwrap().to_vec::<f64>(), kept);
}

#[test]
fn both_directions_of_a_directed_pair_are_scored_in_one_part() {
    let graph = Graph::undirected(11, path(10).to_edges()).unwrap();
    let split = LinkSplit::random(LinkSpace::directed(&graph), SHARES, 0).unwrap();
    assert_eq!(sizes(&split), [14, 2, 4]);
    assert_sound(LinkSpace::directed(&graph), &split);
}

#[test]
fn a_chronological_split_trains_on_nothing_from_the_future() {
    // The last three are a late repeat, a late reverse and a late loop.
    let edges = [(4, 5), (0, 1), (3, 4), (1, 2), (2, 3), (2, 2), (0, 1), (2, 1), (5, 5)];
    let times = [50.0, 10.0, 40.0, 20.0, 30.0, 15.0, 45.0, 60.0, 40.0];
    let graph = Graph::from_edges(6, edges).unwrap();
    let split = LinkSplit::chronological(LinkSpace::directed(&graph), &times, [3.0, 1.0, 1.0], 0);
    let split = split.unwrap();
    assert_eq!(split.edges, [1, 3, 4, 5]);
    assert_eq!(list(&split.train), [(0, 1), (1, 2), (2, 3)]);
    assert_eq!([list(&split.val), list(&split.test)], [[(3, 4)], [(4, 5)]]);
}

#[test]
fn links_of_one_time_stay_together() {
    let graph = path(10);
    let split =
        |times: &[f64]| LinkSplit::chronological(LinkSpace::directed(&graph), times, SHARES, 0);
    let years = [1.0, 1.0, 2.0, 2.0, 2.0, 3.0, 3.0, 3.0, 3.0, 3.0];
    assert_eq!(sizes(&split(&years).unwrap()), [2, 3, 5]);
    assert_refused(split(&[7.0; 10]), "3 parts needs as many distinct times, not 1");
    assert_refused(split(&[7.0; 9]), "10 edges need as many times, not 9");
    assert_refused(split(&[f64::NAN; 10]), "10 edges have no time");
}

#[test]
fn a_given_split_holds_out_a_link_that_is_also_listed_for_training() {
    let graph = Graph::undirected(6, [(0, 1), (2, 1), (2, 3), (3, 4), (3, 2), (4, 5)]).unwrap();
    let space = LinkSpace::undirected(&graph);
    let split = LinkSplit::given(space, [&[0, 2], &[1], &[4, 3]], 0).unwrap();
    assert_eq!(split.graph.to_edges(), [(0, 1), (1, 0)]);
    assert_eq!((list(&split.val), list(&split.test)), (vec![(1, 2)], vec![(2, 3), (3, 4)]));
    assert_refused(LinkSplit::given(space, [&[0], &[], &[12]], 0), "the test edge 12 is not in");
    assert_refused(LinkSplit::given(space, [&[2], &[], &[4]], 0), "no link for training");
}

#[test]
fn a_dense_graph_gives_its_last_non_edges_and_then_an_error() {
    let all = (0..40).flat_map(|b| (0..b).map(move |a| (a, b)));
    let graph = Graph::undirected(40, all.skip(3)).unwrap();
    let space = LinkSpace::undirected(&graph);
    let split = LinkSplit::random(space, [774.0, 1.0, 2.0], 0).unwrap();
    let negatives: BTreeSet<_> = split.val_negatives.chain(&split.test_negatives).iter().collect();
    assert_eq!(negatives, BTreeSet::from([(0, 1), (0, 2), (1, 2)]));
    assert_refused(LinkSplit::random(space, [773.0, 2.0, 2.0], 0), "only 3 pairs of nodes");
}

#[test]
fn what_cannot_be_split_is_refused() {
    let (short, long) = (path(2), path(9));
    assert_refused(LinkSplit::random(LinkSpace::directed(&short), SHARES, 0), "links, not 2");
    assert_refused(LinkSplit::random(LinkSpace::directed(&path(0)), SHARES, 0), "links, not 0");
    for shares in [[0.0, 1.0, 1.0], [1.0, -1.0, 1.0], [1.0, f64::NAN, 1.0]] {
        assert_refused(LinkSplit::random(LinkSpace::directed(&long), shares, 0), "share");
    }
    let space = LinkSpace::between_kinds(&long, &[0, 1]);
    assert_refused(LinkSplit::random(space, SHARES, 0), "10 nodes need as many kinds, not 2");
}
