//! Retrieval against sorting the whole matrix of scores.

use backedge_autograd::{DType, Pointwise, Rng, Tensor};
use backedge_graph::links::{Pairs, top_k, top_k_among};

use crate::{assert_refused, on_threads, random_edges};

fn by_sorting(scores: &[f32], allowed: impl Fn(u32) -> bool, k: usize) -> Vec<(u32, f32)> {
    let mut all: Vec<_> = (0..).zip(scores.iter().copied()).filter(|x| allowed(x.0)).collect();
    all.sort_by(|a, b| b.1.partial_cmp(&a.1).unwrap());
    all.truncate(k);
    all
}

#[test]
fn the_best_unknown_items_come_first_and_ties_go_to_the_lower() {
    // Small whole numbers give exact scores and many ties. The sizes lie either side of a tile's.
    for (queries, items, k) in [(1, 1, 1), (5, 17, 30), (100, 1030, 20), (3, 2500, 1100)] {
        let rng = &mut Rng::new(0);
        let [x, y] =
            [queries, items].map(|rows| (Tensor::randn(&[rows, 4], DType::F32, rng) * 2.0).round());
        let scores = x.matmul(&y.t()).to_vec::<f32>();
        let seen = random_edges([queries as u32, items as u32], queries * items / 20, 0);
        let seen = Pairs::from_iter(seen).by_source(queries);
        let candidates: Vec<_> =
            (0..items as u32).rev().filter(|item| item % 3 != 1).chain([0]).collect();

        let all = top_k(&x, &y, k, |query| &seen[query]).unwrap();
        let some = top_k_among(&x, &y, &candidates, k, |query| &seen[query]).unwrap();
        assert_eq!([all.len(), some.len()], [queries; 2]);
        for (query, scores) in scores.chunks(items).enumerate() {
            let is_new = |item| !seen[query].contains(&item);
            assert_eq!(all[query], by_sorting(scores, is_new, k));
            assert_eq!(some[query], by_sorting(scores, |item| item % 3 != 1 && is_new(item), k));
        }
    }
}

#[test]
fn equal_items_tie_across_tiles_on_any_number_of_threads() {
    let rng = &mut Rng::new(0);
    let x = Tensor::randn(&[97, 24], DType::F32, rng);
    let y = Tensor::randn(&[1, 24], DType::F32, rng).expand(&[2049, 24]);
    let [one, three] =
        [1, 3].map(|threads| on_threads(threads, || top_k(&x, &y, 2, |_| &[0]).unwrap()));
    assert_eq!(one, three);
    assert!(one.iter().all(|best| [best[0].0, best[1].0] == [1, 2]));
}

#[test]
fn equal_items_tie_however_many_zeros_the_queries_have() {
    let rng = &mut Rng::new(1);
    let x = Tensor::randn(&[96, 128], DType::F32, rng);
    let y = Tensor::randn(&[1, 128], DType::F32, rng).expand(&[1281, 128]);
    for tenths in -3..=6 {
        let best = top_k(&(&x - f64::from(tenths) / 10.0).relu(), &y, 1, |_| &[]).unwrap();
        assert!(best.iter().all(|best| best[0].0 == 0), "less {tenths} tenths");
    }
}

#[test]
fn any_float_type_and_any_k_will_do() {
    let (x, y) = (Tensor::from([[1.0, -1.0]]), Tensor::from([[0.0, 2.0], [3.0, 1.0]]));
    for dtype in [DType::F64, DType::BF16] {
        let best = top_k(&x.cast(dtype), &y.cast(dtype), usize::MAX, |_| &[9]).unwrap();
        assert_eq!(best, [[(1, 2.0), (0, -2.0)]]);
    }
    assert_eq!(top_k(&x, &y, 0, |_| &[]).unwrap(), [[]]);
    assert_eq!(top_k_among(&x, &y, &[], 3, |_| &[]).unwrap(), [[]]);
    assert!(top_k(&x.narrow(0, 0, 0), &y, 3, |_| &[]).unwrap().is_empty());
}

#[test]
fn what_cannot_be_ranked_is_refused() {
    let x = Tensor::ones(&[2, 1], DType::F64);
    assert_refused(top_k(&x, &x.t(), 1, |_| &[]), "do not fit");
    assert_refused(top_k_among(&x, &x, &[2], 1, |_| &[]), "the candidate 2 is not among 2 items");
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let mut items = vec![0.0; 64];
        items[40] = bad;
        assert_refused(
            top_k(&x, &Tensor::new(&items, &[64, 1]), 1, |_| &[]),
            "query 0 and item 40",
        );
    }
}
