//! Graphs, graph neural network layers, data sets, and training and serving models.
//!
//! ```
//! use backedge_autograd::Rng;
//! use backedge_graph::{GcnConv, NodeData};
//!
//! let club = NodeData::karate();
//! let layer = GcnConv::new(club.x.size(1), 4, &mut Rng::new(0));
//! assert_eq!(layer.forward(&club.x, &club.graph).shape(), [34, 4]);
//! ```

pub mod algorithms;
mod batching;
mod bytes;
pub mod check;

mod choices;
mod data;
mod dataset;
#[cfg(feature = "download")]
mod download;
mod error;
#[cfg(feature = "formats")]
mod formats;
pub mod generators;
mod graph;
mod hetero;
mod layers;
mod learn;
pub mod links;
mod matrix;
mod network;
mod numbers;
mod parallel;
pub mod sampling;
#[cfg(feature = "formats")]
mod store;
#[cfg(feature = "proptest")]
pub mod strategies;
mod tape;
mod team;

pub use batching::{AttentionReadout, GraphBatch, GraphSet, Membership, Readout};
pub use data::{GraphsSummary, NodeData, Summary};
pub use dataset::{
    Column, Encoder, External, Features, GraphIds, IdLists, Problem, Scaling, Split, Table,
    Targets, Task,
};
#[cfg(feature = "download")]
pub use download::Downloader;
pub use error::{Error, Result};
#[cfg(feature = "formats")]
pub use formats::{Attributes, Conversion, Converted, DataSet, Graphs, ReadOptions, TableOptions};
pub use graph::{Adjacency, Combine, Graph, Nodes};
pub use hetero::{ByType, HeteroConv, HeteroGraph, Homogeneous, Relation};
pub use layers::*;
pub use learn::*;
pub use network::{Network, NodeIds};
#[cfg(feature = "formats")]
pub use store::{Progress, Store};
pub use team::{Burden, Team, Transport};
