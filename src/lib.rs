#![doc = include_str!("../docs/library.md")]

pub use backedge_autograd as autograd;
#[cfg(feature = "bench")]
pub use backedge_bench as bench;
pub use backedge_graph as graph;
pub use backedge_kernels as kernels;
pub use backedge_nn as nn;

#[cfg(feature = "mpi")]
mod mpi;
#[cfg(feature = "mpi")]
pub use mpi::mpi_team;

/// Has the manual's other pages compiled and run as tests.
#[cfg(all(doctest, feature = "formats", feature = "linalg"))]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/tutorial.md")]
    struct Tutorial;
    #[cfg(feature = "download")]
    #[doc = include_str!("../docs/files.md")]
    struct Files;
    #[doc = include_str!("../docs/store.md")]
    struct Store;
    #[cfg(feature = "proptest")]
    #[doc = include_str!("../docs/testing.md")]
    struct Testing;
    #[doc = include_str!("../docs/tensors.md")]
    struct Tensors;
    #[doc = include_str!("../docs/nn.md")]
    struct Nn;
    #[doc = include_str!("../docs/derivatives.md")]
    struct Derivatives;
    #[doc = include_str!("../docs/gradcheck.md")]
    struct Gradcheck;
    #[doc = include_str!("../docs/cuda.md")]
    struct Cuda;
    #[doc = include_str!("../docs/algorithms.md")]
    struct Algorithms;
    #[doc = include_str!("../docs/tables.md")]
    struct Tables;
    #[doc = include_str!("../docs/whole-graphs.md")]
    struct WholeGraphs;
    #[doc = include_str!("../docs/layers.md")]
    struct Layers;
    #[doc = include_str!("../docs/links.md")]
    struct Links;
    #[doc = include_str!("../docs/learning.md")]
    struct Learning;
    #[doc = include_str!("../docs/scaling.md")]
    struct Scaling;
    #[cfg(feature = "bench")]
    #[doc = include_str!("../docs/kernels.md")]
    struct Kernels;
}

/// What most programs need.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::autograd::gradcheck::{Checker, Verdict, gradcheck};
    #[cfg(feature = "linalg")]
    #[doc(no_inline)]
    pub use crate::autograd::linalg;
    #[doc(no_inline)]
    pub use crate::autograd::{
        CustomOp, DType, Device, DeviceError, Gradients, Keep, Order, Pointwise, Rng, Tensor,
        checkpoint, checkpoint_with, enable_grad, grad, hessian, hvp, jacobian, jvp, no_grad, vjp,
    };
    #[doc(no_inline)]
    pub use crate::graph::links::{
        LinkSpace, LinkSplit, MlpDecoder, NegativeSampler, Pairs, dot_scores, top_k, top_k_among,
    };
    #[doc(no_inline)]
    pub use crate::graph::{
        Aggregation, Features, GatConv, GcnConv, Graph, Metric, ModelKind, NodeData, Predictor,
        Problem, SageConv, Task, Training,
    };
    #[doc(no_inline)]
    pub use crate::graph::{
        AnyConv, Appnp, Conv, ConvStack, Edges, Gatv2Conv, GinConv, GineConv, GpsConv, HeteroConv,
        HeteroGraph, Inputs, JumpingKnowledge, LightGcn, LightGcnConv, MessagePassing, Messages,
        NodeIds, RgcnConv, TransformerConv,
    };
    #[doc(no_inline)]
    pub use crate::graph::{AttentionReadout, GraphBatch, GraphSet, Membership, Readout};
    #[doc(no_inline)]
    pub use crate::nn::{
        Adam, AdamW, BatchNorm, BceWithLogits, CheckModule, CrossEntropy, Dropout, EarlyStopping,
        Embedding, Group, Layer, LayerNorm, Linear, Mlp, Mode, Module, MultiheadAttention,
        Optimizer, RmsProp, Schedule, Sequential, Sgd, ToDevice, TrainingStep, bce_with_logits,
        bpr_loss, cross_entropy, huber_loss, init, l1_loss, metrics, mse_loss, nll_loss,
    };
}
