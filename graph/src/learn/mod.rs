//! Ready-made learning on nodes, links and whole graphs: a model, its training, its file, and
//! serving it.

mod architecture;
mod batch;
mod checkpoint;
mod exam;
mod file;
mod fingerprint;
mod fit;
mod gnn;
mod inspection;
mod layer;
mod lessons;
mod locality;
mod metric;
mod objective;
mod predictor;
mod preprocessing;
mod recommend;
mod runs;
mod sampling;
mod serving;
mod sources;
mod splitting;
mod together;
mod training;

pub use architecture::{Architecture, ModelKind, Sizes};
pub use checkpoint::Checkpoint;
pub use fit::{Epoch, Run};
pub use gnn::{Gnn, GnnInput};
pub use inspection::Inspection;
pub use metric::{Metric, Scores};
pub use objective::{ClassWeights, Output};
pub use predictor::Predictor;
pub use runs::{Session, Trained};
pub use sampling::Sampling;
pub use serving::{Additions, Server};
pub use splitting::{Part, Splitting};
pub use training::Training;

use crate::choices::from_name;
