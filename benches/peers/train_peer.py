#!/usr/bin/env python3
"""Time one full-batch training epoch (forward, backward, Adam) of a peer. Prints one JSON line.

Model: LAYERS convolutions; after each hidden one ReLU (ELU for GAT) and dropout. GAT has
HEADS heads of HIDDEN each, and one head in its last layer. No dropout on the input.
"""

import argparse
import json
import resource
import statistics
import time
import warnings
from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module, ModuleList, functional

THREADS = torch.get_num_threads()

# No environment holds every peer, so each is imported where it is used.


def build_graph(peer: str, model: str, edge_index: Tensor, nodes: int) -> object:
    if peer == "dgl":
        import dgl

        graph = dgl.graph((edge_index[0], edge_index[1]), num_nodes=nodes)
        # PyG's GCN and GAT layers add the loops themselves.
        return (graph if model == "sage" else dgl.add_self_loop(graph)).int()
    if peer == "pyg-csr":
        from torch_geometric.utils import to_torch_csr_tensor

        return to_torch_csr_tensor(edge_index.flip(0), size=nodes)
    if peer == "pyg-sparse":
        from torch_sparse import SparseTensor

        return SparseTensor(row=edge_index[1], col=edge_index[0], sparse_sizes=(nodes, nodes))
    return edge_index


def dgl_layer(model: str, inputs: int, outputs: int, heads: int) -> Module:
    from dgl.nn import GATConv, GraphConv, SAGEConv

    if model == "gcn":
        return GraphConv(inputs, outputs)
    if model == "sage":
        return SAGEConv(inputs, outputs, "mean")
    return GATConv(inputs, outputs, heads)


def pyg_layer(model: str, inputs: int, outputs: int, heads: int) -> Module:
    from torch_geometric.nn import GATConv, GCNConv, SAGEConv

    if model == "gcn":
        return GCNConv(inputs, outputs, cached=True)
    if model == "sage":
        return SAGEConv(inputs, outputs)
    return GATConv(inputs, outputs, heads)


def build_layers(args: argparse.Namespace, features: int, classes: int) -> ModuleList:
    layer = dgl_layer if args.peer == "dgl" else pyg_layer
    heads = args.heads if args.model == "gat" else 1
    widths = [features] + [args.hidden * heads] * (args.layers - 1)
    hidden = [layer(args.model, width, args.hidden, heads) for width in widths[:-1]]
    return ModuleList([*hidden, layer(args.model, widths[-1], classes, 1)]).to(args.device)


def build_forward(
    args: argparse.Namespace, layers: ModuleList
) -> Callable[[Tensor, object], Tensor]:
    is_dgl, dropout = args.peer == "dgl", 0 if args.inference else args.dropout
    activation = functional.elu if args.model == "gat" else functional.relu

    def forward(h: Tensor, graph: object) -> Tensor:
        for depth, layer in enumerate(layers):
            h = layer(graph, h).flatten(1) if is_dgl else layer(h, graph)
            if depth + 1 < len(layers):
                h = functional.dropout(activation(h), dropout)
        return h

    return forward


def train(args: argparse.Namespace) -> tuple[float, float]:
    """The median seconds of an epoch after one warm-up, and the last loss."""
    torch.set_num_threads(args.threads)
    dtype = {"f32": torch.float32, "f64": torch.float64}[args.dtype]
    data = {key: torch.from_numpy(a).to(args.device) for key, a in np.load(args.data).items()}
    x = data.pop("x").to(dtype)
    x = x.to_sparse_csr() if args.sparse_x else x
    y = data["y"]
    rows = data["train_mask"].nonzero().flatten()
    graph = build_graph(args.peer, args.model, data["edge_index"], len(y))
    if args.peer == "pyg-csr":
        graph = cast(Tensor, graph).to(dtype)
    layers = build_layers(args, x.shape[1], int(y.max()) + 1).to(dtype)
    # DGL's torch is too old for fused Adam on the CPU.
    optimizer = torch.optim.Adam(layers.parameters(), lr=0.01, fused=args.peer != "dgl")
    forward = build_forward(args, layers)
    if args.peer == "pyg-compile":
        with torch.no_grad():
            forward(x, graph)  # fills GCNConv's cache before tracing
        forward = torch.compile(forward)

    def step() -> Tensor:
        labels = y[rows]
        optimizer.zero_grad()
        loss = functional.cross_entropy(forward(x, graph)[rows], labels)
        loss.backward()
        optimizer.step()
        return loss

    def infer() -> Tensor:
        with torch.no_grad():
            return forward(x, graph)[0, 0]

    seconds: list[float] = []
    while len(seconds) <= args.epochs or sum(seconds[1:]) < args.seconds:
        start = time.perf_counter()
        last = (infer() if args.inference else step()).item()  # also waits for the device
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:]), last


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help=".npz with edge_index, x, y and train_mask")
    parser.add_argument(
        "--peer", required=True, choices=["pyg", "pyg-csr", "pyg-sparse", "pyg-compile", "dgl"]
    )
    parser.add_argument("--model", default="gcn", choices=["gcn", "sage", "gat"])
    parser.add_argument("--hidden", type=int, default=256)
    parser.add_argument("--layers", type=int, default=3)
    parser.add_argument("--heads", type=int, default=1)
    parser.add_argument("--dropout", type=float, default=0.5)
    parser.add_argument("--epochs", type=int, default=4, help="timed epochs, after one warm-up")
    parser.add_argument(
        "--sparse-x", action="store_true", help="hold the features as CSR (PyG's GCN and GAT)"
    )
    parser.add_argument("--seconds", type=float, default=0, help="time at least this long")
    parser.add_argument("--inference", action="store_true", help="time the forward pass alone")
    parser.add_argument("--dtype", default="f32", choices=["f32", "f64"])
    parser.add_argument("--threads", type=int, default=THREADS)
    parser.add_argument("--device", default="cpu")
    return parser.parse_args(words)


def main() -> None:
    warnings.filterwarnings("ignore")
    args = parse_arguments()
    epoch_seconds, loss = train(args)
    report = {
        "peer": args.peer,
        "torch": torch.__version__,
        "model": args.model,
        "epoch_seconds": epoch_seconds,
        "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "loss": loss,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
