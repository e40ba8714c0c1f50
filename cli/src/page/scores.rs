//! How well scores put the positives first.

use anyhow::Result;
use maud::{Html, html};

use super::axis::Axis;
use super::chart::{Chart, PALETTE, Point, Series, Shape};
use super::grouped;

pub fn figures(scores: &[f64], is_positive: &[bool]) -> Result<Html> {
    let Some(curves) = Curves::of(scores, is_positive) else {
        return Ok(html! {
            @if !scores.is_empty() { p { "Curves need scores for both positives and negatives." } }
        });
    };
    let Curves { roc, precision, positives, negatives } = curves;
    let share = positives as f64 / (positives + negatives) as f64;
    let chart = |x, y, curve: Vec<Point>, chance: [f64; 2]| Chart {
        x: Axis::over(x, [0.0, 1.0]),
        y: Axis::over(y, [0.0, 1.0]),
        series: vec![
            Series::new("model", Shape::BoldLine, PALETTE[0], curve),
            Series::guide("chance", (0.0, chance[0]), (1.0, chance[1])),
        ],
    };
    let of_roc = format!(
        "The area under the curve is {:.4}, for {} positives and {} negatives.",
        area(&roc),
        grouped(positives),
        grouped(negatives)
    );
    let of_precision =
        format!("The average precision is {:.4}; by chance it is {share:.4}.", area(&precision));
    let roc = chart("false positive rate", "true positive rate", roc, [0.0, 1.0]);
    let precision = chart("recall", "precision", precision, [share; 2]);
    Ok(html! {
        (roc.figure("ROC curve", &of_roc)?)
        (precision.figure("Precision and recall", &of_precision)?)
    })
}

/// What happens as the threshold falls past each score.
struct Curves {
    roc: Vec<Point>,
    /// By recall, in steps, so that its area is the average precision.
    precision: Vec<Point>,
    positives: usize,
    negatives: usize,
}

impl Curves {
    fn of(scores: &[f64], is_positive: &[bool]) -> Option<Self> {
        let pairs = scores.iter().copied().zip(is_positive.iter().copied());
        let mut pairs = Vec::from_iter(pairs.filter(|(score, _)| !score.is_nan()));
        pairs.sort_unstable_by(|one, other| other.0.total_cmp(&one.0));
        let count_positives = |pairs: &[(f64, bool)]| pairs.iter().filter(|pair| pair.1).count();
        let positives = count_positives(&pairs);
        let negatives = pairs.len() - positives;
        if positives == 0 || negatives == 0 {
            return None;
        }
        let (mut roc, mut precision) = (vec![(0.0, 0.0)], Vec::new());
        let (mut passed, mut found) = (0.0, 0.0);
        for tied in pairs.chunk_by(|one, other| one.0 == other.0) {
            let before = found / positives as f64;
            passed += tied.len() as f64;
            found += count_positives(tied) as f64;
            let recall = found / positives as f64;
            roc.push(((passed - found) / negatives as f64, recall));
            if recall > before {
                precision.extend([(before, found / passed), (recall, found / passed)]);
            }
        }
        Some(Self { roc, precision, positives, negatives })
    }
}

fn area(curve: &[Point]) -> f64 {
    curve.array_windows().map(|[from, to]| (to.0 - from.0) * from.1.midpoint(to.1)).sum()
}
