//! From raw features to tensors.

use backedge_autograd::{DType, Rng, Tensor};
use backedge_graph::{Column, Encoder, Features, Graph, IdLists, NodeIds, Table};
use serde_json::Value;

use crate::{assert_noted, assert_refused};

/// Of rows that end with `;`.
fn table(text: &str) -> Features {
    let mut rows = text.split(';').map(|row| row.split(','));
    Table::from_rows(rows.next().unwrap(), rows).unwrap().into()
}

fn fit(features: &Features, rows: u32) -> Encoder {
    Encoder::fit(features, &Vec::from_iter(0..rows), true).unwrap()
}

fn encoded(encoder: &Encoder, features: &Features) -> Vec<Vec<f64>> {
    let values = encoder.encode_rows(features, DType::F64).unwrap().to_dense().to_vec();
    values.chunks(encoder.width()).map(<[f64]>::to_vec).collect()
}

fn people() -> Features {
    table("age,city,member,joined;20,Oslo,yes,2024-01-01;40,Lima,NO,2024-01-03T02:00+02:00;,,,NA")
}

#[test]
fn each_kind_of_column_is_encoded_and_gaps_are_marked() {
    let expected = [
        [-1.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, -1.0, 0.0],
        [1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0],
        [0.0, 1.0, 0.0, 0.0, 1.0, 0.5, 1.0, 0.0, 1.0],
    ];
    assert_eq!(encoded(&fit(&people(), 3), &people()), expected);
    let unscaled = Encoder::fit(&people(), &[0, 1], false).unwrap();
    assert_eq!(encoded(&unscaled, &people())[2], [30.0, 0.0, 0.0, 0.5, 0.0]);
}

#[test]
fn only_the_training_rows_are_learnt_from() {
    let with = |last: &str| table(&format!("a,b,c;1,x,7;3,y,7;{last}"));
    let encoder = fit(&with("1000,z,8"), 2);
    assert_eq!(encoder, fit(&with(",x,"), 2));
    assert_eq!(encoded(&encoder, &with("1002,z,8"))[2], [1000.0, 0.0, 0.0]);
    assert_noted(&encoder.notes(), "constant in the training rows: c");

    let lists = |last: u64| Features::from(IdLists::from([vec![5], vec![9], vec![last]]));
    assert_eq!(fit(&lists(1), 2), fit(&lists(2), 2));
    let matrix = |last: f64| Features::from(Tensor::from([[100.0], [300.0], [last]]));
    assert_eq!(encoded(&fit(&matrix(0.0), 2), &matrix(700.0)), [[-1.0], [1.0], [5.0]]);
}

#[test]
fn columns_are_found_by_name_and_faults_are_named() {
    let encoder = fit(&people(), 2);
    let request = table("joined,extra,MEMBER,city,age;2024-01-02 12:00,?,1,Rome, 30 ");
    assert_eq!(encoded(&encoder, &request), [[0.0, 0.0, 0.0, 1.0, 0.5]]);
    for (request, words) in [
        (table("age,member,joined;1,1,"), "needs the column `city`"),
        (table("age,city,member,joined;old,,,"), "`old`, in row 0 of the column `age`, is not a"),
        (table("age,city,member,joined;inf,,,"), "`inf`"),
        (table("age,city,member,joined;1,,2,"), "`2`, in row 0 of the column `member`"),
        (table("age,city,member,joined;1,,,01/02/2024"), "is not a date"),
        (table("age,city,member,joined;1e300,,,"), "too large for F32"),
        (Tensor::from([[1.0]]).into(), "a table with the columns age, city"),
        (Features::None, "these are none"),
    ] {
        assert_refused(encoder.encode_rows(&request, DType::F32), words);
    }
    assert_refused(Table::from_rows(["a", "b"], [["1"]]), "row 0 has 1 cells");
    assert_refused(Table::from_rows(["a", "a"], [["1", "2"]]), "two columns are called `a`");
}

#[test]
fn a_row_is_encoded_alike_alone_and_among_others() {
    let all = table("floor,size;1,2;G,3;2.0,;1,5");
    let encoder = fit(&all, 4);
    for (row, text) in ["1.0,2", "G,3", "2,"].into_iter().enumerate() {
        let expected = &encoded(&encoder, &all)[row];
        assert_eq!(&encoded(&encoder, &table(&format!("floor,size;{text}")))[0], expected);
        assert_eq!(&encoded(&encoder, &all.select(&[row as u32]))[0], expected);
    }
}

#[test]
fn identifiers_are_left_out_and_codes_are_categories() {
    let cells = |cell: fn(usize) -> String| (0..30).map(cell);
    let features = Table::new([
        Column::texts("facebook_id", cells(|row| (1000 + 7 * row).to_string())),
        Column::texts("name", cells(|row| format!("page {row}"))),
        Column::texts("paid", cells(|row| (1000 + 7 * row).to_string())),
        Column::texts("shopId", cells(|row| (row % 3).to_string())),
        Column::texts("area", cells(|row| format!("0{}", row % 4))),
    ]);
    let encoder = fit(&features.unwrap().into(), 30);
    assert_eq!(encoder.describe(), "8 features from 1 numeric and 2 categorical columns");
    assert_noted(&encoder.notes(), "identifiers or free text: facebook_id, name");

    let typo = Column::texts("age", ["31", "4O", "52", "18", "77"]);
    assert_refused(Encoder::fit(&Table::new([typo]).unwrap().into(), &[0], true), "also `4O`");
    assert_refused(Encoder::fit(&table("a;1;1"), &[0, 1], true), "no column is of use");
}

#[test]
fn a_cell_may_list_several_tags() {
    let films = table("genres;Drama|War;Comedy;War | Comedy;Comedy|Drama|War;Drama");
    let request = table("genres;War|Jazz|Drama|War;Comedy;");
    assert_eq!(encoded(&fit(&films, 5), &request), [[0.0, 1.0, 1.0], [1.0, 0.0, 0.0], [0.0; 3]]);
}

#[test]
fn only_the_commonest_categories_get_a_feature() {
    let codes = (0..3000).chain(2000..3000).chain(0..3000).map(f64::from).collect();
    let features = Features::from(Table::new([Column::codes("shop", codes)]).unwrap());
    let encoder = fit(&features, 7000);
    let x = encoder.encode_rows(&features.select(&[1999, 2000]), DType::F32).unwrap();
    assert_eq!((encoder.width(), x.to_csr().0, x.to_csr().1), (1000, vec![0, 0, 1], vec![0]));
    assert_noted(&encoder.notes(), "commonest");
}

#[test]
fn lists_are_sets_of_known_ids() {
    let known = Features::from(IdLists::from([vec![0, 1, 1, 3], vec![3, 4, 9, u64::MAX]]));
    let request = Features::from(IdLists::from([vec![9, 2, 0, 9, 10], vec![], vec![u64::MAX]]));
    let encoder = fit(&known, 2);
    assert!(encoder.is_bag_of_words());
    let expected = [[0.5, 0.0, 0.0, 0.0, 0.5, 0.0], [0.0; 6], [0.0, 0.0, 0.0, 0.0, 0.0, 1.0]];
    assert_eq!(encoded(&encoder, &request), expected);
    let few_gaps = Encoder::fit(&IdLists::from([[1, 2, 4]]).into(), &[0], false).unwrap();
    let request = IdLists::from([[0, 2, 3, 4, 5]]).into();
    assert_eq!(encoded(&few_gaps, &request), [[0.0, 1.0, 1.0]]);
}

#[test]
fn a_bag_of_words_is_one_as_a_matrix_or_a_table() {
    let x = Tensor::from_fn(&[40, 40], |at| f32::from((at[0] + at[1]) % 10 == 0));
    let column = |j| Column::numbers(format!("w{j}"), x.get(1, j).to_vec());
    let columns = Features::from(Table::new((0..40).map(column)).unwrap());
    for features in [x.clone().into(), x.to_sparse().into(), x.cast(DType::Bool).into(), columns] {
        let encoder = fit(&features, 5);
        let found = encoder.encode_rows(&features, DType::BF16).unwrap();
        assert!(encoder.is_bag_of_words() && found.is_sparse());
        assert_eq!(found.to_dense().to_vec::<f32>(), (&x / 4.0).to_vec::<f32>());
    }
}

#[test]
fn a_large_column_among_sparse_ones_is_no_bag_of_words() {
    let with = |extra: f64| {
        let (words, extra) =
            (Tensor::eye(34, DType::F32), Tensor::full(&[34, 1], extra, DType::F32));
        Features::from(Tensor::cat(&[words.clone(), words, extra], 1))
    };
    assert!(fit(&with(3.0), 20).is_bag_of_words());
    assert_eq!(encoded(&fit(&with(1e6), 20), &with(1e6)), encoded(&Encoder::raw(69), &with(1.0)));
}

#[test]
fn a_matrix_of_any_size_is_brought_to_one() {
    let x = Tensor::randn(&[30, 2], DType::F64, &mut Rng::new(0));
    let [a, b] = [[1e-6, 1e7], [1e60, 1e-9]].map(|sizes| {
        let features = Features::from((&x + 50.0) * Tensor::from(sizes));
        fit(&features, 20).encode_rows(&features, DType::F32).unwrap().to_vec::<f32>()
    });
    assert!(a.iter().zip(&b).all(|(a, b)| (a - b).abs() < 1e-5 && a.abs() < 5.0));
    assert_eq!(fit(&x.clone().into(), 20), Encoder::raw(2));

    let gap = Features::from(Tensor::from([[1.0, 2.0], [3.0, f64::NAN]]));
    assert_refused(Encoder::fit(&gap, &[1], true), "feature 1 of row 1 is NaN");
    assert_refused(Encoder::raw(2).encode_rows(&gap, DType::F32), "feature 1 of row 1 is NaN");
    let huge = Features::from(Tensor::from([[f32::MAX; 2]; 2]));
    assert!(Encoder::raw(2).encode_rows(&huge, DType::F32).is_ok(), "only their sum is infinite");
    assert_refused(Encoder::raw(3).encode_rows(&gap, DType::F32), "an array of 3 columns");
    assert_refused(Encoder::fit(&gap, &[2], true), "row 2 is not among");
}

#[test]
fn nodes_without_features_are_told_by_id_or_degree() {
    let graph = Graph::from_coo(3, &[0, 1, 2, 0], &[1, 2, 2, 2]).unwrap();
    let ids = NodeIds::from_texts(["bob", "new", "ann"]).unwrap();
    let encode = |encoder: Encoder| {
        assert!(!encoder.needs_features());
        encoder.encode(&Features::None, &ids, &graph, DType::F32).unwrap().to_vec::<u8>()
    };
    let known = NodeIds::from_texts(["ann", "bob"]).unwrap();
    assert_eq!(encode(Encoder::of_ids(&known)), [0, 1, 0, 0, 1, 0]);
    assert_eq!(encode(Encoder::of_degrees(&graph, &[0, 1])), [1, 0, 0, 1, 0, 1]);
}

#[test]
fn no_rows_give_an_empty_matrix() {
    let lists = Features::from(IdLists::from([[1, 2, 3]]));
    for features in [people(), lists, Tensor::from([[1e3, 2.0]]).into()] {
        let encoder = fit(&features, features.rows().unwrap() as u32);
        let x = encoder.encode_rows(&features.select(&[]), DType::F32).unwrap();
        assert_eq!(x.shape(), [0, encoder.width()]);
    }
}

/// Each copy of `value` with one of its parts replaced.
fn damaged(value: &Value) -> Vec<Value> {
    let mut all = Vec::from(
        ["0", "-1", "18446744073709551615", "1e-320", "[]", "[9, 1]", "\"~\""]
            .map(|it| it.parse().unwrap()),
    );
    let places: Vec<String> = match value {
        Value::Array(items) => (0..items.len()).map(|index| format!("/{index}")).collect(),
        Value::Object(fields) => fields.keys().map(|key| format!("/{key}")).collect(),
        _ => Vec::new(),
    };
    for place in places {
        for part in damaged(value.pointer(&place).unwrap()) {
            let mut copy = value.clone();
            *copy.pointer_mut(&place).unwrap() = part;
            all.push(copy);
        }
    }
    all
}

#[test]
fn a_saved_encoder_is_the_same_and_a_damaged_one_never_panics() {
    let (graph, ids) = (Graph::from_coo(3, &[0], &[1]).unwrap(), NodeIds::counting(1, 3));
    let lists = Features::from(IdLists::from([[1, 2, 3], [2, 3, 7], [1, 8, 9]]));
    let matrix = Features::from(Tensor::from([[0.1, 1e3], [0.7, 2e3], [0.3, 0.0]]));
    let fitted = [people(), lists, matrix].map(|features| (fit(&features, 3), features));
    let named = NodeIds::from_texts(["2", "x"]).unwrap();
    let others =
        [Encoder::of_ids(&ids), Encoder::of_ids(&named), Encoder::of_degrees(&graph, &[1])];
    let mut refused = 0;
    for (encoder, features) in fitted.into_iter().chain(others.map(|it| (it, Features::None))) {
        let saved = serde_json::to_string(&encoder).unwrap();
        assert_eq!(serde_json::from_str::<Encoder>(&saved).unwrap(), encoder);
        for value in damaged(&saved.parse().unwrap()) {
            let Ok(encoder) = serde_json::from_value::<Encoder>(value) else { continue };
            refused += usize::from(encoder.check().is_err());
            if let Ok(x) = encoder.encode(&features, &ids, &graph, DType::F32) {
                assert!(encoder.check().is_ok() && x.shape() == [3, encoder.width()]);
                assert!(x.values().to_vec::<f32>().iter().all(|value| value.is_finite()));
            }
        }
    }
    assert!(refused > 10, "{refused}");
}
