//! The problem that a data set poses by itself.

use backedge_autograd::Tensor;

use super::{TableOptions, kinds};
use crate::data::classes_of;
use crate::dataset::{holds_quantities, some_of};
use crate::error::ensure;
use crate::formats::{Attributes, DataSet, Graphs};
use crate::{Column, Features, GraphIds, NodeIds, Problem, Result, Split, Targets, Task};

/// In a set of graphs, features up to this wide are a table, which may have categories.
const MAX_TABLE_COLUMNS: usize = 256;
/// They are the codes of categories if all are whole numbers from 0 to this.
const MAX_CODE: f64 = 255.0;

pub(super) fn problem(data: DataSet, task: Task, options: &TableOptions) -> Result<Problem> {
    let DataSet { network, nodes, edges, graphs, unread } = data;
    let mut problem = Problem::new(task, network);
    problem.kinds = problem.kinds.take().or_else(|| kinds::of(&problem.network));
    if !unread.is_empty() {
        problem.notes.push(format!("not read: {}", some_of(&unread, 10)));
    }
    // Where whole graphs are the items, the labels of their parts describe them.
    let features = |attributes: &Attributes| match graphs {
        Some(_) if task != Task::Node => table(attributes),
        _ => Ok(attributes
            .features
            .clone()
            .filter(|x| x.numel() > 0)
            .map_or(Features::None, Features::Matrix)),
    };
    (problem.features, problem.edge_features) = (features(&nodes)?, features(&edges)?);

    let mut of_graphs = Attributes::default();
    if let Some(Graphs { count, of_node, attributes }) = graphs {
        ensure!(
            task != Task::Node
                || count < 2
                || attributes.labels.is_none()
                || options.labels.is_some()
                || options.is_unlabelled,
            "it is a set of {count} graphs with a label each, so its task is `graph`"
        );
        // TU counts its graphs from 1, as it does its nodes.
        let first = u64::from(problem.network.ids == NodeIds::counting(1, of_node.len()));
        problem.graphs = Some(GraphIds { of_node, ids: NodeIds::counting(first, count) });
        if attributes.features.is_some() {
            problem.notes.push("the features of whole graphs are not used".into());
        }
        of_graphs = attributes;
    }
    let items = match task {
        _ if options.is_unlabelled => return Ok(problem),
        Task::Node => &nodes,
        Task::Link => &edges,
        Task::Graph => &of_graphs,
    };
    let has_other_labels = options.labels.is_some() || options.label_column.is_some();
    if let Some(labels) = items.labels.as_ref().filter(|_| task != Task::Link && !has_other_labels)
    {
        problem.targets = Some(targets(labels, task, options.regression)?);
    }
    let parts =
        items.first_split().map(|part| Vec::from_iter(part.into_iter().map(|it| it as u32)));
    problem.split = Some(Split::from(parts)).filter(|split| *split != Split::default());
    Ok(problem)
}

/// The columns of a matrix of labels. Among the classes of nodes, a negative one means none.
pub(super) fn targets(labels: &Tensor, task: Task, regression: Option<bool>) -> Result<Targets> {
    let mut labels = columns(labels);
    if let [values] = &mut labels[..]
        && task == Task::Node
        && regression != Some(true)
        && values.iter().all(|value| value.is_nan() || value.fract() == 0.0)
    {
        let whole = values.iter().filter(|value| !value.is_nan()).map(|&value| value as i64);
        let has_minus_one = matches!(classes_of(&Vec::from_iter(whole))[..], [(-1, _), ..]);
        let is_class = |label: f64| label >= 0.0 || (has_minus_one && label == -1.0);
        let classes = values.iter().map(|&label| if is_class(label) { label } else { f64::NAN });
        let classes = Column::numbers("y", classes.collect());
        if regression == Some(false) || !holds_quantities(&classes) {
            return Targets::from_columns(&[classes], Some(false));
        }
    }
    let is_single = labels.len() == 1;
    let column = |(number, values)| {
        Column::numbers(if is_single { "y".into() } else { format!("y{number}") }, values)
    };
    Targets::from_columns(&Vec::from_iter((1..).zip(labels).map(column)), regression)
}

/// The features as `feature 1` and so on, and the labels as categories called `label 1` and so on.
fn table(attributes: &Attributes) -> Result<Features> {
    if let (Some(x), None) = (&attributes.features, &attributes.labels)
        && x.size(1) > MAX_TABLE_COLUMNS
    {
        return Ok(Features::Matrix(x.clone()));
    }
    let [features, labels] = [&attributes.features, &attributes.labels]
        .map(|matrix| matrix.as_ref().map(columns).unwrap_or_default());
    let values = || features.iter().flatten().filter(|value| !value.is_nan());
    // Beside labels they are measurements, and zeros and ones need no encoding.
    let are_codes = labels.is_empty()
        && values().all(|value| value.fract() == 0.0 && (0.0..=MAX_CODE).contains(value))
        && values().any(|&value| value > 1.0);
    let feature = if are_codes { Column::codes } else { Column::numbers };
    let features = (1..).zip(features).map(|(k, values)| feature(format!("feature {k}"), values));
    let labels = (1..).zip(labels).map(|(k, values)| Column::codes(format!("label {k}"), values));
    Features::of_columns(features.chain(labels).collect())
}

fn columns(matrix: &Tensor) -> Vec<Vec<f64>> {
    let (values, width) = (matrix.to_vec::<f64>(), matrix.size(1));
    (0..width).map(|column| values.iter().skip(column).step_by(width).copied().collect()).collect()
}
