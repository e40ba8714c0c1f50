//! From raw features to a model's input.

mod columns;
mod one_hot;
mod rule;
mod scaling;

use backedge_autograd::{DType, Device, Tensor};
use columns::Columns;
pub use scaling::Scaling;
use serde::{Deserialize, Serialize};

use super::Features;
use crate::error::{ensure, refuse};
use crate::matrix::{check_finite, first_non_finite, in_cheaper_form, place};
use crate::{Graph, NodeData, NodeIds, Result};

/// Higher degrees are not told apart.
const MAX_DEGREE: usize = 255;

/// Turns [`Features`] into numbers, in a way that was fitted to the training rows and is saved with
/// a model.
///
/// ```
/// use backedge_autograd::DType;
/// use backedge_graph::{Encoder, Features, Table};
///
/// let known = Table::from_rows(["age", "city"], [["20", "Oslo"], ["40", "Lima"]])?;
/// let encoder = Encoder::fit(&known.into(), &[0, 1], true)?;
/// let new = Features::from(Table::from_rows(["city", "age"], [["Oslo", "50"]])?);
/// assert_eq!(encoder.encode_rows(&new, DType::F32)?.to_vec::<f32>(), [2.0, 0.0, 1.0]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoder {
    input: Input,
    scaling: Scaling,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    /// With its width.
    Matrix(usize),
    Table(Columns),
    /// With the feature ids that are known, in rising order.
    Lists(Vec<u64>),
    Ids(#[serde(with = "one_hot::stored_ids")] NodeIds),
    /// With the highest that has a column.
    Degrees(usize),
}

impl Encoder {
    /// Learns means, spreads, categories and feature ids from the training rows. Without `scale`,
    /// numbers keep their size.
    pub fn fit(features: &Features, training_rows: &[u32], scale: bool) -> Result<Self> {
        let Some(rows) = features.rows() else { refuse!("there are no features to encode") };
        ensure!(!training_rows.is_empty(), "there are no training rows");
        if let Some(row) = training_rows.iter().find(|&&row| row as usize >= rows) {
            refuse!("the training row {row} is not among the {rows} rows of features");
        }
        let input = match features {
            Features::Matrix(x) if x.rank() == 2 => Input::Matrix(x.size(1)),
            Features::Table(table) => Input::Table(Columns::fit(table, training_rows, scale)?),
            Features::Lists(lists) => Input::Lists(one_hot::vocabulary(lists, training_rows)),
            _ => refuse!("features must be a matrix, not {}", features.noun()),
        };
        let is_scaled = matches!(&input, Input::Table(columns) if !columns.are_plain());
        let mut encoder = Self { input, scaling: Scaling::None };
        ensure!(encoder.width() > 0, "the training rows have no features");
        encoder.check()?;
        if scale && !is_scaled {
            // Only a fault needs the other rows, to be named by its place among them all.
            let x = (encoder.unscaled(&features.select(training_rows)))
                .map_err(|fault| encoder.unscaled(features).err().unwrap_or(fault))?;
            let are_words = matches!(features, Features::Lists(_));
            encoder.scaling = Scaling::fit(&if are_words { x.to_sparse() } else { x });
            ensure!(encoder.check().is_ok(), "the features are too large to be scaled");
        }
        Ok(encoder)
    }

    /// For a graph without features: a column for each of these nodes. Any other gets zeros.
    pub fn of_ids(ids: &NodeIds) -> Self {
        Self { input: Input::Ids(ids.clone()), scaling: Scaling::None }
    }

    /// For sets of graphs without features: a column for each in-degree up to the highest among the
    /// training nodes, or 255. The last also takes all higher ones.
    pub fn of_degrees(graph: &Graph, training_nodes: &[u32]) -> Self {
        let degrees = graph.in_degrees();
        let known = training_nodes.iter().filter_map(|&node| degrees.get(node as usize));
        let highest = known.max().map_or(0, |&highest| highest.min(MAX_DEGREE));
        Self { input: Input::Degrees(highest), scaling: Scaling::None }
    }

    /// For a matrix of `width` columns, as it is.
    pub fn raw(width: usize) -> Self {
        Self::scaled(width, Scaling::None)
    }

    /// For a matrix of `width` columns, with a scaling that was chosen elsewhere.
    pub fn scaled(width: usize, scaling: Scaling) -> Self {
        Self { input: Input::Matrix(width), scaling }
    }

    /// The number of columns that it gives.
    pub fn width(&self) -> usize {
        match &self.input {
            Input::Matrix(width) => *width,
            Input::Table(columns) => columns.width(),
            Input::Lists(vocabulary) => vocabulary.len(),
            Input::Ids(ids) => ids.len(),
            Input::Degrees(highest) => highest.saturating_add(1),
        }
    }

    /// Whether it takes the features for counts of words, and makes each row sum to 1.
    pub fn is_bag_of_words(&self) -> bool {
        self.scaling == Scaling::UnitRows
    }

    /// Whether it reads features, and not the nodes' ids or degrees.
    pub fn needs_features(&self) -> bool {
        !matches!(self.input, Input::Ids(_) | Input::Degrees(_))
    }

    /// How many of these nodes it has no column for, if it [reads ids](Self::of_ids); or else 0.
    pub fn unknown_among(&self, ids: &NodeIds) -> usize {
        let Input::Ids(known) = &self.input else { return 0 };
        one_hot::columns_of(known, ids).filter(Option::is_none).count()
    }

    /// What it does, in one line.
    pub fn describe(&self) -> String {
        let width = self.width();
        let input = match &self.input {
            Input::Matrix(_) => format!("{width} numeric features"),
            Input::Table(columns) => format!("{width} features from {}", columns.describe()),
            Input::Lists(_) => format!("{width} feature ids"),
            Input::Ids(_) => format!("no features, so one for each of the {width} nodes"),
            Input::Degrees(highest) => format!("no features, so one for each degree to {highest}"),
        };
        match self.scaling {
            Scaling::None => input,
            Scaling::UnitRows => input + ", with each row scaled to sum to 1",
            Scaling::Columns { .. } => input + ", scaled by column",
        }
    }

    /// Which columns it leaves out or cuts short, and why.
    pub fn notes(&self) -> Vec<String> {
        if let Input::Table(columns) = &self.input { columns.notes.clone() } else { Vec::new() }
    }

    /// Refuses an encoder from a damaged file. Encoding never panics, even with such a one.
    pub fn check(&self) -> Result<()> {
        let width = self.width();
        let limit = if self.needs_features() { NodeData::MAX_FEATURES } else { u32::MAX as usize };
        ensure!(width <= limit, "{width} features are more than the limit of {limit}");
        let is_sound = match &self.input {
            Input::Table(columns) => columns.are_sound(),
            Input::Lists(vocabulary) => vocabulary.is_sorted_by(|a, b| a < b),
            Input::Degrees(highest) => *highest <= MAX_DEGREE,
            Input::Matrix(_) | Input::Ids(_) => true,
        };
        ensure!(is_sound && self.scaling.fits(width), "the encoding of the features is not valid");
        Ok(())
    }

    /// A finite matrix on the CPU with a row for each node, which depends on that node alone. It is
    /// sparse if about an eighth or less is non-zero. Only [`Self::of_ids`] reads `ids`, only
    /// [`Self::of_degrees`] reads `graph`, and neither reads `features`.
    pub fn encode(
        &self,
        features: &Features,
        ids: &NodeIds,
        graph: &Graph,
        dtype: DType,
    ) -> Result<Tensor> {
        self.check()?;
        let x = match &self.input {
            Input::Ids(known) => one_hot::of_ids(known, ids),
            Input::Degrees(highest) => one_hot::of_degrees(*highest, graph),
            _ => self.unscaled(features)?,
        };
        self.finish(&x, dtype)
    }

    /// [`Self::encode`], for features that are not those of nodes.
    pub fn encode_rows(&self, features: &Features, dtype: DType) -> Result<Tensor> {
        self.check()?;
        self.finish(&self.unscaled(features)?, dtype)
    }

    /// [`Self::encode_rows`] of a matrix that is known to be finite, without a pass to inspect it.
    pub(crate) fn encode_finite(&self, x: &Tensor, dtype: DType) -> Result<Tensor> {
        if self.input != Input::Matrix(x.size(1)) {
            return self.encode_rows(&Features::Matrix(x.clone()), dtype);
        }
        self.finish(&x.cast(if x.dtype() == DType::F64 { DType::F64 } else { DType::F32 }), dtype)
    }

    fn unscaled(&self, features: &Features) -> Result<Tensor> {
        let wanted = match (&self.input, features) {
            (Input::Matrix(width), Features::Matrix(x)) if x.rank() == 2 && x.size(1) == *width => {
                check_finite(x, "row")?;
                return Ok(compact(x));
            }
            (Input::Table(columns), Features::Table(table)) => return columns.encode(table),
            (Input::Lists(vocabulary), Features::Lists(lists)) => {
                return Ok(one_hot::of_lists(vocabulary, lists));
            }
            (Input::Matrix(width), _) => format!("an array of {width} columns"),
            (Input::Table(columns), _) => format!("a table with the columns {}", columns.names()),
            (Input::Lists(_), _) => "lists of feature ids".into(),
            (Input::Ids(_) | Input::Degrees(_), _) => "the nodes of a graph".into(),
        };
        refuse!("the model's features are {wanted}, but these are {}", features.noun())
    }

    fn finish(&self, x: &Tensor, dtype: DType) -> Result<Tensor> {
        ensure!(dtype.is_float(), "features are encoded as floats, not as {dtype:?}");
        if x.numel() == 0 || (self.scaling == Scaling::None && x.dtype() == dtype) {
            return Ok(x.cast(dtype));
        }
        let wide = if dtype == DType::F64 { &x.cast(dtype) } else { x };
        let encoded = self.scaling.apply(wide).cast(dtype);
        if let Some((position, _)) = first_non_finite(&encoded.values()) {
            let (row, column) = place(&encoded, position);
            refuse!("feature {column} of row {row} is too large for {dtype:?}");
        }
        Ok(encoded)
    }
}

/// As floats on the CPU, and sparse if that is much cheaper.
fn compact(x: &Tensor) -> Tensor {
    let is_wide = matches!(x.dtype(), DType::F64 | DType::I64 | DType::I32 | DType::U32);
    let floats = x.detach().to(Device::Cpu).cast(if is_wide { DType::F64 } else { DType::F32 });
    in_cheaper_form(&floats.coalesce())
}
