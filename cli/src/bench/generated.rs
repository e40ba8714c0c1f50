//! Graphs that are named by a recipe, such as `rmat:65536,16`.

use anyhow::{Context, Result, bail, ensure};
use backedge::autograd::Rng;
use backedge::bench::Settings;
use backedge::graph::Graph;
use backedge::graph::generators::{barabasi_albert, erdos_renyi, grid, rmat};
use clap::ValueEnum;

const DEFAULT_DEGREE: usize = 16;
/// Graph500's.
const RMAT_QUARTERS: [f64; 3] = [0.57, 0.19, 0.19];
/// About the most that building a graph takes for each node and each entry.
const BUILDING_BYTES: f64 = 32.0;

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Uniform,
    PowerLaw,
    Rmat,
    Grid,
    Star,
}

/// `None` if `name` is no recipe. A recipe always gives the same graph.
pub fn generate(name: &str, settings: &Settings) -> Option<Result<Graph>> {
    let (kind, sizes) = name.split_once(':')?;
    let kind = Kind::from_str(kind, true).ok()?;
    Some(build(kind, sizes, settings).with_context(|| name.to_owned()))
}

fn build(kind: Kind, sizes: &str, settings: &Settings) -> Result<Graph> {
    let sizes: Option<Vec<usize>> = sizes.split(',').map(|size| size.parse().ok()).collect();
    let (nodes, degree) = match (kind, sizes.as_deref()) {
        (Kind::Grid, Some(&[nodes])) => (nodes, 4),
        (Kind::Star, Some(&[nodes])) => (nodes, 2),
        (Kind::Grid | Kind::Star, _) => bail!("give the number of nodes after the colon"),
        (_, Some(&[nodes])) => (nodes, DEFAULT_DEGREE),
        (_, Some(&[nodes, degree])) => (nodes, degree),
        _ => bail!("give the nodes and the mean degree after the colon, as in 100000,16"),
    };
    ensure!(degree > 0, "the mean degree must be at least 1");
    ensure!(nodes > degree, "it needs more than {degree} nodes");
    settings.check_memory("it", BUILDING_BYTES * nodes as f64 * (1.0 + degree as f64))?;
    let rng = &mut Rng::new(0);
    Ok(match kind {
        Kind::Uniform => erdos_renyi(nodes, degree as f64 / (nodes - 1) as f64, rng),
        Kind::PowerLaw => barabasi_albert(nodes, degree.div_ceil(2), rng),
        Kind::Rmat => rmat(nodes.next_power_of_two().ilog2(), nodes * degree, RMAT_QUARTERS, rng),
        Kind::Grid => grid(nodes.isqrt(), nodes / nodes.isqrt()),
        Kind::Star => {
            let leaves = 1..u32::try_from(nodes)?;
            let (hub, leaves) = (vec![0; leaves.len()], Vec::from_iter(leaves));
            Graph::from_coo(nodes, &[&hub[..], &leaves].concat(), &[leaves, hub].concat())
        }
    }?)
}
