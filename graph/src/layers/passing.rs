//! Layers of the user's own, as a message, an aggregate and an update.

use backedge_autograd::Tensor;
use backedge_autograd::sparse::{edge_softmax, spmm};
use backedge_nn::{Mode, Module};

use super::inputs::first_rows;
use super::products::{means, ones};
use super::{Aggregation, Conv, Inputs};
use crate::Graph;
use crate::graph::Incidence;

const NAME: &str = "MessagePassing";

/// A layer in three steps:
///
/// ```text
/// out[i] = update(aggregate over edges j -> i of message(j, i))
/// ```
///
/// It is a [`Conv`], and so works on blocks and bipartite graphs and in any model that takes one.
///
/// ```
/// use backedge_autograd::{Pointwise, Tensor};
/// use backedge_graph::{Edges, Graph, MessagePassing, Messages};
/// use backedge_nn::{Mode, Module};
///
/// /// How far each node is from its furthest neighbour.
/// #[derive(Module)]
/// struct Spread;
///
/// impl MessagePassing for Spread {
///     fn message(&mut self, edges: &Edges, _: &mut Mode) -> Messages {
///         let from = edges.at_sources(edges.sources());
///         edges.send((from - edges.at_destinations(&edges.destinations())).abs())
///     }
///
///     fn aggregate(&mut self, messages: Messages) -> Tensor {
///         messages.max()
///     }
/// }
///
/// let (path, x) = (Graph::undirected(3, [(0, 1), (1, 2)])?, Tensor::from([[0.0], [1.0], [5.0]]));
/// assert_eq!(Spread.forward(&x, &path, &mut Mode::eval()).to_vec::<f64>(), [1.0, 4.0, 4.0]);
/// # Ok::<(), backedge_graph::Error>(())
/// ```
pub trait MessagePassing: Module {
    /// What travels along the edges: [`Edges::copy`] or [`Edges::send`].
    fn message(&mut self, edges: &Edges, mode: &mut Mode) -> Messages;

    /// A row for each destination; by default the sum of its messages.
    fn aggregate(&mut self, messages: Messages) -> Tensor {
        messages.sum()
    }

    /// The layer's result; by default the aggregate. A node's own features are in
    /// [`Edges::destinations`].
    fn update(&mut self, aggregate: Tensor, edges: &Edges, mode: &mut Mode) -> Tensor {
        let _ = (edges, mode);
        aggregate
    }

    /// Runs the three steps.
    #[track_caller]
    fn forward<'a>(&mut self, x: impl Into<Inputs<'a>>, graph: &Graph, mode: &mut Mode) -> Tensor {
        let edges = Edges { inputs: x.into(), graph };
        check_rows(edges.inputs.sources, graph.sources(), "source", graph);
        let messages = self.message(&edges, mode);
        let aggregate = self.aggregate(messages);
        self.update(aggregate, &edges, mode)
    }
}

impl<M: MessagePassing> Conv for M {
    fn convolve(&mut self, x: Inputs, graph: &Graph, mode: &mut Mode) -> Tensor {
        self.forward(x, graph, mode)
    }
}

/// A graph's edges and their features, as a [`MessagePassing`] layer sees them. Whatever has a row
/// for each edge is in the order in which the edges were given.
#[derive(Clone, Copy, Debug)]
pub struct Edges<'a> {
    inputs: Inputs<'a>,
    graph: &'a Graph,
}

impl<'a> Edges<'a> {
    /// The graph, for its weights or degrees.
    pub fn graph(&self) -> &'a Graph {
        self.graph
    }

    /// The features of the nodes that can send, with a row for each *node*. It is cheapest to
    /// transform them before they go onto the edges.
    pub fn sources(&self) -> &'a Tensor {
        self.inputs.sources
    }

    /// The features of the nodes that can receive, likewise.
    #[track_caller]
    pub fn destinations(&self) -> Tensor {
        let (graph, rows) = (self.graph, self.graph.destinations());
        let Some(own) = self.inputs.destinations else {
            assert!(!graph.is_bipartite(), "{NAME}: {graph:?} needs `(&sources, &destinations)`");
            return first_rows(self.sources(), rows);
        };
        check_rows(own, rows, "destination", graph);
        own.clone()
    }

    /// The edges' features, which the caller must have [given](Inputs::with_edges).
    #[track_caller]
    pub fn features(&self) -> &'a Tensor {
        let width = self.inputs.edges.and_then(|edges| edges.shape().last().copied());
        self.inputs.edges(NAME, self.graph, width.unwrap_or(1))
    }

    /// For each edge, its source's row of the matrix `x`: PyG's `x_j`.
    #[track_caller]
    pub fn at_sources(&self, x: &Tensor) -> Tensor {
        check_rows(x, self.graph.sources(), "source", self.graph);
        at_sources(self.graph, x)
    }

    /// For each edge, its destination's row of the matrix `x`: PyG's `x_i`.
    #[track_caller]
    pub fn at_destinations(&self, x: &Tensor) -> Tensor {
        check_rows(x, self.graph.destinations(), "destination", self.graph);
        ones(Incidence::DestinationOfEdge, self.graph, x).matmul(&x.to_dense())
    }

    /// The softmax of `[edges]` or `[edges, heads]` scores over the edges into each node.
    #[track_caller]
    pub fn softmax(&self, scores: &Tensor) -> Tensor {
        let graph = self.graph;
        graph.to_given_order(&edge_softmax(graph.incoming(), &graph.to_incoming_order(scores)))
    }

    /// Each edge carries its source's row of the matrix `x`. These messages are aggregated in one
    /// pass, and never stored.
    #[track_caller]
    pub fn copy(&self, x: &Tensor) -> Messages {
        check_rows(x, self.graph.sources(), "source", self.graph);
        Messages { graph: self.graph.clone(), form: Form::Copied(x.to_dense()) }
    }

    /// Each edge carries its own row of the matrix `rows`.
    #[track_caller]
    pub fn send(&self, rows: Tensor) -> Messages {
        check_rows(&rows, self.graph.edges(), "edge", self.graph);
        Messages { graph: self.graph.clone(), form: Form::Stored(rows) }
    }
}

/// A row for each edge, on its way to the edge's destination. A node that gets none has zeros.
#[derive(Clone, Debug)]
pub struct Messages {
    graph: Graph,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    /// A row for each source.
    Copied(Tensor),
    /// The same, and `[edges, heads]` factors.
    Scaled(Tensor, Tensor),
    /// A row for each edge.
    Stored(Tensor),
}

impl Messages {
    /// Each message times its edge's factor. With `[edges, heads]` factors, the columns form that
    /// many equal groups, each with its own. Copied messages still need no storing, but for their
    /// [`max`](Self::max).
    #[track_caller]
    pub fn times(self, factors: &Tensor) -> Self {
        let (Form::Copied(x) | Form::Scaled(x, _) | Form::Stored(x)) = &self.form;
        let (edges, width) = (self.graph.edges(), x.size(1));
        let heads = factors.shape().get(1).copied().unwrap_or(1);
        let fits = factors.shape() == [edges] || factors.shape() == [edges, heads];
        assert!(
            fits && heads > 0 && width.is_multiple_of(heads),
            "times: cannot scale {edges} messages of width {width} by {}",
            factors.summary()
        );
        let factors = factors.reshape(&[edges, heads]);
        let form = match self.form {
            // A factor for each element is as large as the messages.
            Form::Copied(x) if heads == 1 || heads < width => Form::Scaled(x, factors),
            form => Form::Stored(scale(form.stored(&self.graph), &factors)),
        };
        Self { form, ..self }
    }

    /// The sum of each destination's messages. On a sampled block, plain copies count for all the
    /// edges that they stand for.
    #[track_caller]
    pub fn sum(&self) -> Tensor {
        self.aggregate(Aggregation::Sum)
    }

    /// Their mean.
    #[track_caller]
    pub fn mean(&self) -> Tensor {
        self.aggregate(Aggregation::Mean)
    }

    /// The largest value in each column. Messages that tie share the gradient evenly.
    #[track_caller]
    pub fn max(&self) -> Tensor {
        self.aggregate(Aggregation::Max)
    }

    /// One of the three, chosen at run time.
    #[track_caller]
    pub fn aggregate(&self, aggregation: Aggregation) -> Tensor {
        let graph = &self.graph;
        match (&self.form, aggregation) {
            (Form::Copied(x), _) => aggregation.of_sources(graph, x),
            (Form::Scaled(x, factors), Aggregation::Sum) => {
                spmm(graph.incoming(), &graph.to_incoming_order(factors), x)
            }
            (Form::Scaled(x, factors), Aggregation::Mean) => {
                let shares = means(graph, x).values().unsqueeze(1);
                let factors = graph.to_incoming_order(factors).cast(shares.dtype()) * shares;
                spmm(graph.incoming(), &factors, &x.cast(factors.dtype())).cast(x.dtype())
            }
            (form, _) => {
                aggregation.over(Incidence::EdgesOfDestination, graph, &form.clone().stored(graph))
            }
        }
    }
}

impl Form {
    #[track_caller]
    fn stored(self, graph: &Graph) -> Tensor {
        match self {
            Self::Copied(x) => at_sources(graph, &x),
            Self::Scaled(x, factors) => scale(at_sources(graph, &x), &factors),
            Self::Stored(rows) => rows.to_dense(),
        }
    }
}

#[track_caller]
fn at_sources(graph: &Graph, x: &Tensor) -> Tensor {
    ones(Incidence::SourceOfEdge, graph, x).matmul(&x.to_dense())
}

#[track_caller]
fn scale(rows: Tensor, factors: &Tensor) -> Tensor {
    let (edges, width, heads) = (rows.size(0), rows.size(1), factors.size(1));
    if heads == 1 || heads == width {
        return rows * factors;
    }
    (rows.reshape(&[edges, heads, width / heads]) * factors.unsqueeze(2)).reshape(&[edges, width])
}

#[track_caller]
fn check_rows(x: &Tensor, rows: usize, what: &str, graph: &Graph) {
    let fits = matches!(x.shape(), &[count, _] if count == rows);
    assert!(fits, "{NAME}: {} is not a row for each {what} of {graph:?}", x.summary());
}
