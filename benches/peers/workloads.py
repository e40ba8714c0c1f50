#!/usr/bin/env python3
"""Write a node-classification graph as .npz, with PyG's attribute names. Needs NumPy.

    workloads.py arxiv-like out.npz
    workloads.py [SHAPE:]NODES,UNDIRECTED_EDGES,FEATURES,CLASSES out.npz [SEED]
    workloads.py HETEROPHILOUS.npz out.npz
    workloads.py PLANETOID_FOLDER out.npz [--name cora]

In the synthetic graphs degrees follow a power law, node ids are shuffled, 65% of edges stay inside
a class, and features are a noisy class signal, so a model that uses the edges beats one that does
not. A SHAPE replaces those edges: `star`, `grid`, `clique` (uniform pairs, so nearly all of them if
there are many) or `isolated` (uniform pairs of a twentieth of the nodes).
"""

import argparse
import collections
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SHAPES = {
    "arxiv-like": (169_343, 1_160_000, 128, 40),
    "reddit-like": (50_000, 5_000_000, 128, 41),
    "products-like": (600_000, 15_000_000, 100, 47),
}
PLANETOID_VALIDATION_NODES = 500


def undirected_edge_index(u: Array, v: Array, nodes: int) -> Array:
    """Both directions of each edge, sorted, without duplicates or loops."""
    u, v = u[u != v], v[u != v]
    keys = np.unique(np.concatenate([u * nodes + v, v * nodes + u]))
    return np.stack([keys // nodes, keys % nodes])


def generate(nodes: int, edges: int, features: int, classes: int, seed: int) -> dict[str, Array]:
    rng = np.random.default_rng(seed)
    y = np.sort(rng.integers(classes, size=nodes))
    weight = np.minimum(rng.pareto(1.8, nodes) + 1, nodes**0.5 * 4)
    cdf = np.concatenate([[0], np.cumsum(weight)])
    class_start = cdf[np.searchsorted(y, np.arange(classes + 1))]

    def pick(low: Array | float, high: Array | float) -> Array:
        at: Array = np.searchsorted(cdf, low + rng.random(edges) * (high - low), side="right")
        return (at - 1).clip(max=nodes - 1)

    u = pick(0, cdf[-1])
    inside = rng.random(edges) < 0.65
    v = pick(
        np.where(inside, class_start[y[u]], 0), np.where(inside, class_start[y[u] + 1], cdf[-1])
    )
    shuffle = rng.permutation(nodes)
    y = y[np.argsort(shuffle)]
    x = 0.12 * rng.standard_normal((classes, features), dtype=np.float32)[y]
    x += rng.standard_normal((nodes, features), dtype=np.float32)
    split = rng.random(nodes)
    return {
        "edge_index": undirected_edge_index(shuffle[u], shuffle[v], nodes),
        "x": x,
        "y": y,
        "train_mask": split < 0.5,
        "val_mask": (split >= 0.5) & (split < 0.7),
        "test_mask": split >= 0.7,
    }


def shaped_edges(shape: str, nodes: int, edges: int, seed: int) -> Array:
    ids, side = np.arange(nodes), int(nodes**0.5)
    if shape == "star":
        u, v = np.zeros_like(ids), ids
    elif shape == "grid":
        across, down = ids[:-1][ids[1:] % side != 0], ids[:-side]
        u, v = np.concatenate([across, down]), np.concatenate([across + 1, down + side])
    elif shape in ("clique", "isolated"):
        step = 1 if shape == "clique" else 20
        u, v = np.random.default_rng(seed).choice(ids[::step], (2, edges))
    else:
        sys.exit(f"{shape}: expected star, grid, clique or isolated")
    return undirected_edge_index(u, v, nodes)


def read_heterophilous(path: str) -> dict[str, Array]:
    """A graph of Platonov et al., with its first split."""
    data = np.load(path)
    (u, v), y = data["edges"].T, data["node_labels"]
    masks = {f"{part}_mask": data[f"{part}_masks"][0] for part in ("train", "val", "test")}
    edge_index = undirected_edge_index(u, v, len(y))
    return {"edge_index": edge_index, "x": data["node_features"], "y": y, **masks}


class PickledCsr:
    """Receives the attributes of a pickled SciPy CSR matrix."""

    _shape: tuple[int, int]
    indptr: Array
    indices: Array
    data: Array

    def dense(self) -> Array:
        matrix = np.zeros(self._shape, dtype=np.float32)
        rows = np.repeat(np.arange(len(matrix)), np.diff(self.indptr))
        np.add.at(matrix, (rows, self.indices), self.data)
        return matrix


class PlanetoidUnpickler(pickle.Unpickler):
    """Builds the format's containers only, since a pickle can name any function to call."""

    def find_class(self, module: str, name: str) -> object:
        allowed = {
            "__builtin__.list": list,
            "collections.defaultdict": collections.defaultdict,
            # This private function has moved between NumPy versions.
            "numpy.core.multiarray._reconstruct": np.empty(0).__reduce__()[0],
            "numpy.dtype": np.dtype,
            "numpy.ndarray": np.ndarray,
            "scipy.sparse.csr.csr_matrix": PickledCsr,
        }
        if f"{module}.{name}" not in allowed:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of the Planetoid format")
        return allowed[f"{module}.{name}"]


def read_planetoid(folder: Path, name: str) -> dict[str, Array]:
    parts = {}
    for part in ("allx", "ally", "tx", "ty", "y", "graph"):
        with (folder / f"ind.{name}.{part}").open("rb") as file:
            parts[part] = PlanetoidUnpickler(file, encoding="latin1").load()
    test = np.loadtxt(folder / f"ind.{name}.test.index", dtype=np.int64)
    known, train = len(parts["ally"]), len(parts["y"])
    nodes = max(known, int(test.max()) + 1)

    # Nodes in the gaps of the test index keep zero features and belong to no split.
    test_x = parts["tx"].dense()
    x = np.zeros((nodes, test_x.shape[1]), dtype=np.float32)
    x[:known], x[test] = parts["allx"].dense(), test_x
    y = np.zeros(nodes, dtype=np.int64)
    y[:known], y[test] = parts["ally"].argmax(1), parts["ty"].argmax(1)
    arcs = np.array([(u, v) for u, row in parts["graph"].items() for v in row], dtype=np.int64)
    ids = np.arange(nodes)
    return {
        "edge_index": undirected_edge_index(arcs[:, 0], arcs[:, 1], nodes),
        "x": x,
        "y": y,
        "train_mask": ids < train,
        "val_mask": (ids >= train) & (ids < train + PLANETOID_VALIDATION_NODES),
        "test_mask": np.isin(ids, test),
    }


def load(source: str, name: str, seed: int) -> dict[str, Array]:
    if source in SHAPES:
        return generate(*SHAPES[source], seed)
    if Path(source).is_dir():
        return read_planetoid(Path(source), name)
    if source.endswith(".npz"):
        return read_heterophilous(source)
    shape, _, listed = source.rpartition(":")
    sizes = listed.split(",")
    if len(sizes) != 4 or not all(size.isdigit() and int(size) > 0 for size in sizes):
        sys.exit(f"{source}: expected {', '.join(SHAPES)}, four sizes or a Planetoid folder")
    nodes, edges, features, classes = map(int, sizes)
    data = generate(nodes, edges, features, classes, seed)
    return data | {"edge_index": shaped_edges(shape, nodes, edges, seed)} if shape else data


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source")
    parser.add_argument("out", type=Path)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("--name", default="cora", help="the set to read from a Planetoid folder")
    args = parser.parse_args()
    try:
        data: dict[str, Any] = load(args.source, args.name, args.seed)
        # An interrupted write must not pass for a finished workload.
        partial = args.out.with_suffix(".partial.npz")
        np.savez(partial, **data)
        partial.replace(args.out)
    except (OSError, pickle.UnpicklingError) as error:
        sys.exit(f"{args.source}: {error}")
    print(f"{len(data['y'])} nodes, {data['edge_index'].shape[1]} directed edges")


if __name__ == "__main__":
    main()
