//! Reading and writing graph files and data sets.

mod arcs;
mod data_set;
mod dimacs;
mod dot;
mod edge_list;
mod entries;
mod graphalytics;
mod matrix_market;
mod metis;
mod names;
mod npz;
mod number_files;
mod numpy;
mod ogb;
mod options;
mod pickle;
mod planetoid;
mod problem;
mod read;
mod scanner;
mod store;
mod text;
mod tu;
mod write;

pub use data_set::{Attributes, DataSet, Graphs};
pub use options::ReadOptions;
pub use problem::{Conversion, Converted, TableOptions};
