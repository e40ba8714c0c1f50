use backedge::autograd::DType;

use super::axis::Axis;
use super::chart::thinned;
use super::projection::principal_components;
use super::*;

fn page(outcome: Outcome) -> Page<'static> {
    Page {
        title: "GCN on a graph".to_owned(),
        facts: vec![("graph".to_owned(), "6 nodes".to_owned())],
        notes: &[],
        loss: vec![1.0, 0.5, 0.25],
        val_loss: vec![1.1, 0.6, 0.7],
        val_metric: vec![0.5, 0.75, 0.7],
        metric: "accuracy".into(),
        selected_epoch: 2,
        outcomes: vec![("On the test data".into(), outcome)],
        embeddings: None,
        smoothing: Vec::new(),
    }
}

fn classes(names: &[&str], predicted: &[usize], actual: &[usize]) -> Outcome {
    let names = names.iter().map(|&name| name.to_owned()).collect();
    Outcome::Classes { names, predicted: predicted.to_vec(), actual: actual.to_vec() }
}

fn scores(scores: &[f64], is_positive: &[bool]) -> Outcome {
    Outcome::Scores { scores: scores.to_vec(), is_positive: is_positive.to_vec() }
}

fn random(shape: &[usize]) -> Tensor {
    Tensor::randn(shape, DType::F64, &mut Rng::new(1))
}

/// What a reader sees, with one space between words.
fn text(html: &str) -> String {
    let pieces = html.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
    Vec::from_iter(pieces.flat_map(str::split_whitespace)).join(" ")
}

#[track_caller]
fn assert_shows(page: &Page, expected: &[&str]) {
    let text = text(&page.render().unwrap());
    for part in expected {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

#[test]
fn classes_get_a_matrix_and_their_scores() {
    assert_shows(
        &page(classes(&["cat", "dog", "emu"], &[0, 0, 1, 1, 1, 0], &[0, 0, 0, 1, 1, 2])),
        &[
            "Epoch 2 of 3 was kept: 0.5 in training, 0.6 on validation.",
            "A B C A cat 2 1 B dog 2 C emu 1",
            "A cat 0.667 0.667 0.667 3 B dog 0.667 1.000 0.800 2 C emu 0.000 0.000 0.000 1",
            "accuracy is 0.667 on 6 items, and the mean F1 of the classes that occur is 0.489",
        ],
    );
}

#[test]
fn tied_scores_pass_the_threshold_together() {
    // Of the 4 pairs, 3 are in order and 1 is tied. The precisions at the positives are 1 and 2/3.
    let outcome = scores(&[0.9, 0.5, 0.5, 0.1], &[true, true, false, false]);
    assert_shows(&page(outcome), &["curve is 0.8750", "average precision is 0.8333"]);
    assert_shows(&page(scores(&[0.9, 0.5], &[true, true])), &["both positives and negatives"]);
}

#[test]
fn a_regression_shows_its_errors() {
    let outcome = Outcome::Quantities { predicted: vec![1.0, 5.0], actual: vec![2.0, 3.0] };
    assert_shows(&page(outcome), &["All 2 items", "from -1 to 2, and their mean is 0.5"]);
}

#[test]
fn users_text_stays_text() {
    let markup = "</svg><script>\"&";
    let (notes, names) = ([markup.to_owned()], vec![markup.to_owned(); 2]);
    let colours = Colours::Classes { names, of_item: vec![0, 1, -1] };
    let page = Page {
        title: markup.to_owned(),
        facts: vec![(markup.to_owned(), markup.to_owned())],
        notes: &notes,
        metric: markup.into(),
        outcomes: vec![(markup.into(), classes(&[markup, markup], &[0, 1], &[1, 1]))],
        embeddings: Some(Embeddings { values: random(&[3, 4]), colours }),
        ..page(scores(&[], &[]))
    };
    let html = page.render().unwrap();
    assert!(html.contains("&lt;/svg&gt;&lt;script&gt;&quot;&amp;"));
    for unwanted in ["<script", "src=", "href=", "url(", "@import"] {
        assert!(!html.contains(unwanted), "{unwanted}");
    }
}

#[test]
fn a_large_run_gives_a_small_page() {
    let (items, count) = (100_000, 500);
    let names = Vec::from_iter((0..count).map(|class| format!("{}{class}", "long ".repeat(100))));
    let actual = Vec::from_iter((0..items).map(|item| item % count));
    let predicted = (0..items).map(|item| item * item % 499).collect();
    let of_item = actual.iter().map(|&class| class as i64).collect();
    let colours = Colours::Classes { names: names.clone(), of_item };
    let page = Page {
        loss: random(&[items]).to_vec(),
        embeddings: Some(Embeddings { values: random(&[items, 2]), colours }),
        ..page(Outcome::Classes { names, predicted, actual })
    };
    let html = page.render().unwrap();
    assert!(html.len() < 400_000, "{} bytes", html.len());
    assert_eq!(html, page.render().unwrap());
    assert_shows(
        &page,
        &["20 largest of 500", "long 499", "Commonest mistakes", "A random 1,500 of 100,000 items"],
    );
}

#[test]
fn any_numbers_can_be_drawn() {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    let awkward: [&[f64]; 8] = [
        &[],
        &[0.0],
        &[7.0, 7.0],
        &[nan, nan],
        &[1.0, infinity, nan, -infinity, 2.0],
        &[1e-300, 1e30, 1e300, -f64::MAX],
        &[1e-9, 1e9],
        &[1e15, 1e15 + 1.0],
    ];
    for values in awkward.map(<[f64]>::to_vec) {
        let rows = Tensor::new(&values, &[values.len(), 1]).cast(DType::F32);
        let flags = Vec::from_iter((0..values.len()).map(|item| item % 2 == 0));
        let actual = values.iter().rev().copied().collect();
        let quantities = Outcome::Quantities { predicted: values.clone(), actual };
        for outcome in [quantities, scores(&values, &flags), classes(&[], &[], &[])] {
            let colours = Colours::Quantity(values.clone());
            let page = Page {
                loss: values.clone(),
                val_metric: values.clone(),
                smoothing: values.clone(),
                embeddings: Some(Embeddings { values: rows.clone(), colours }),
                ..page(outcome)
            };
            let html = page.render().unwrap();
            let mut coordinates = html.split('"').filter_map(|value| value.parse::<i64>().ok());
            assert!(coordinates.all(|at| (0..=880).contains(&at)), "{values:?}");
        }
    }
}

#[test]
fn the_projection_finds_the_directions_of_most_variance() {
    // Spreads of 3, 2 and 1 along three perpendicular directions, away from the origin.
    let along =
        Tensor::from_fn(&[8, 3], |at| [3.0, 2.0, 1.0][at[1]] * [1.0, -1.0][at[0] >> at[1] & 1]);
    let directions = Tensor::from([[1.0, 2.0, 2.0], [2.0, 1.0, -2.0], [2.0, -2.0, 1.0]]) / 3.0;
    let components = principal_components(&(along.matmul(&directions) + 50.0));
    for (component, spread) in components.iter().zip([3.0f64, 2.0]) {
        assert!((component.share - spread * spread / 14.0).abs() < 1e-9);
        assert!(component.coordinates.iter().all(|value| (value.abs() - spread).abs() < 1e-9));
    }
}

#[test]
fn a_thinned_line_keeps_its_ends_and_spikes() {
    let mut points = Vec::from_iter((0..50_000).map(|step| (f64::from(step), 1.0)));
    (points[12_345].1, points[12_346].1) = (9.0, -9.0);
    let line = thinned(&points, &Axis::over("step", [0.0, 5e4]));
    assert!(line.len() <= 1600 && line.is_sorted_by_key(|point| point.0));
    assert!([0, 12_345, 12_346, 49_999].iter().all(|&step| line.contains(&points[step])));
}
