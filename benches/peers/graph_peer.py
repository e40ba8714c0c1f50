#!/usr/bin/env python3
"""Train PyG's GIN on a TU or OGB folder of graphs, as `backedge train --task graph` does.

Prints one JSON object: the test figure at the epoch that validation selects, as a mean over folds
and runs, and `epoch_seconds`, the median training epoch with its batching and without evaluation.

Model: LAYERS times GINConv (GINEConv if the edges have features) over Linear, BatchNorm, ReLU and
Linear, then BatchNorm and ReLU; a readout; BatchNorm, Linear, ReLU, dropout and Linear.
"""

import argparse
import json
import math
import statistics
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from task_tools import roc_auc
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GINConv, GINEConv
from torch_geometric.utils import scatter

Split = tuple[Tensor, Tensor, Tensor]


@dataclass
class Graphs:
    """Graph by graph, with the edges sorted by destination and the nodes numbered throughout."""

    x: Tensor
    edge_index: Tensor
    edge_attr: Tensor | None
    of_node: Tensor
    y: Tensor
    split: Split | None = None

    def __post_init__(self) -> None:
        order = (self.edge_index[1] * len(self.x) + self.edge_index[0]).argsort()
        self.edge_index = self.edge_index[:, order]
        self.edge_attr = None if self.edge_attr is None else self.edge_attr[order]
        self.node_ptr = pointers(self.of_node, len(self.y))
        self.edge_ptr = pointers(self.of_node[self.edge_index[1]], len(self.y))

    def batch(self, ids: Tensor) -> Data:
        """A few whole-array ops, where DataLoader loops over the graphs in Python."""
        nodes, of_node, shifts = ranges(self.node_ptr, ids)
        edges, of_edge, _ = ranges(self.edge_ptr, ids)
        return Data(
            x=self.x.index_select(0, nodes),
            edge_index=self.edge_index[:, edges] - shifts[of_edge],
            edge_attr=None if self.edge_attr is None else self.edge_attr.index_select(0, edges),
            batch=of_node,
            y=self.y[ids],
        )


def pointers(groups: Tensor, count: int) -> Tensor:
    return functional.pad(groups.bincount(minlength=count).cumsum(0), (1, 0))


def ranges(ptr: Tensor, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The items of some groups, each one's place in `ids`, and how far each group moved down."""
    sizes = ptr[ids + 1] - ptr[ids]
    owners = torch.repeat_interleave(sizes)
    shifts = ptr[ids + 1] - sizes.cumsum(0)
    return torch.arange(len(owners)) + shifts[owners], owners, shifts


def table(path: Path, dtype: type = int) -> Tensor:
    return torch.from_numpy(np.loadtxt(path, delimiter=",", dtype=dtype, ndmin=2))


def one_hot(columns: Tensor) -> Tensor:
    codes = [column.unique(return_inverse=True)[1] for column in columns.T]
    return torch.cat([functional.one_hot(code) for code in codes], 1).float()


def read_tu(edges: Path) -> Graphs:
    def file(part: str) -> Path:
        return edges.with_name(edges.name.removesuffix("A.txt") + f"{part}.txt")

    edge_index, of_node = table(edges).T - 1, table(file("graph_indicator"))[:, 0] - 1
    x = [one_hot(table(file("node_labels")))] if file("node_labels").exists() else []
    if file("node_attributes").exists():
        numbers = table(file("node_attributes"), float).float()
        x.append((numbers - numbers.mean(0)) / numbers.std(0).clamp_min(1e-12))
    x = x or [one_hot(edge_index[1].bincount(minlength=len(of_node))[:, None])]
    edge_attr = one_hot(table(file("edge_labels"))) if file("edge_labels").exists() else None
    y = table(file("graph_labels"))[:, 0].unique(return_inverse=True)[1]
    return Graphs(torch.cat(x, 1), edge_index, edge_attr, of_node, y)


def read_ogb(folder: Path) -> Graphs:
    def raw(name: str, dtype: type = int) -> Tensor:
        return table(folder / "raw" / f"{name}.csv.gz", dtype)

    sizes, y = raw("num-node-list")[:, 0], raw("graph-label", float)[:, 0]
    bonds = raw("edge").T + (sizes.cumsum(0) - sizes).repeat_interleave(raw("num-edge-list")[:, 0])
    kind = min((folder / "split").iterdir())
    train, valid, test = (
        table(kind / f"{part}.csv.gz")[:, 0] for part in ("train", "valid", "test")
    )
    return Graphs(
        x=one_hot(raw("node-feat")),
        edge_index=torch.cat([bonds, bonds.flip(0)], 1),
        edge_attr=one_hot(raw("edge-feat")).repeat(2, 1),
        of_node=torch.repeat_interleave(sizes),
        y=y.long() if y.equal(y.round()) else y.float(),
        split=(train, valid, test),
    )


def folds(y: Tensor, count: int) -> list[Split]:
    """Stratified. Each fold is the test set once, and the next one is then for validation."""
    order = torch.randperm(len(y))
    order = order[y[order].argsort(stable=True)]
    fold = torch.arange(len(y)) % count
    masks = [(fold == (test + 1) % count, fold == test) for test in range(count)]
    return [(order[~valid & ~test], order[valid], order[test]) for valid, test in masks]


class Gin(nn.Module):
    def __init__(self, data: Graphs, args: argparse.Namespace) -> None:
        super().__init__()
        width, self.readout = args.hidden, args.readout
        self.convs, self.norms = nn.ModuleList(), nn.ModuleList()
        for inputs in [data.x.shape[1]] + [width] * (args.layers - 1):
            first = nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU(inplace=True)
            mlp = nn.Sequential(*first, nn.Linear(width, width))
            if data.edge_attr is None:
                self.convs.append(GINConv(mlp))
            else:
                self.convs.append(GINEConv(mlp, edge_dim=data.edge_attr.shape[1]))
            self.norms.append(nn.BatchNorm1d(width))
        outputs = 1 if data.y.is_floating_point() else int(data.y.max()) + 1
        hidden = nn.BatchNorm1d(width), nn.Linear(width, width), nn.ReLU(), nn.Dropout(args.dropout)
        self.head = nn.Sequential(*hidden, nn.Linear(width, outputs))

    def forward(self, x: Tensor, edges: tuple[Tensor, ...], batch: Tensor, count: int) -> Tensor:
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = norm(conv(x, *edges)).relu_()
        return self.head(scatter(x, batch, dim_size=count, reduce=self.readout))


def predict(model: nn.Module, batch: Data, sparse: bool) -> Tensor:
    edges = (batch.edge_index,) if batch.edge_attr is None else (batch.edge_index, batch.edge_attr)
    # GINEConv cannot multiply by a sparse matrix.
    if sparse and batch.edge_attr is None:
        (sources, destinations), nodes = batch.edge_index, len(batch.x)
        parts = pointers(destinations, nodes), sources, torch.ones(len(sources))
        edges = (torch.sparse_csr_tensor(*parts, size=(nodes, nodes)),)
    return model(batch.x, edges, batch.batch, len(batch.y))


def loss_of(out: Tensor, y: Tensor) -> Tensor:
    if y.is_floating_point():
        return functional.mse_loss(out[:, 0], y)
    return functional.cross_entropy(out, y)


def figure(metric: str, out: Tensor, y: Tensor) -> float:
    if metric == "accuracy":
        return float((out.argmax(1) == y).float().mean())
    if metric == "auc":
        scores = out[:, 1] - out[:, 0]
        return roc_auc(scores[y == 1], scores[y == 0])
    return math.sqrt(loss_of(out, y))


def run(data: Graphs, split: Split, args: argparse.Namespace, seconds: list[float]) -> float:
    """The test figure. Appends each epoch's time to `seconds`."""
    train, valid, test = split
    scale = 1.0
    if args.metric == "rmse":
        scale = float(data.y[train].std())
        data = replace(data, y=(data.y - data.y[train].mean()) / scale)
    model = Gin(data, args)
    optimizer = torch.optim.Adam(model.parameters(), lr=args.lr, fused=True)
    forward = torch.compile(model, dynamic=True) if args.compile else model
    graphs = [data.batch(id_) for id_ in torch.arange(len(data.y))[:, None]] if args.loader else []
    for graph in graphs:
        del graph.batch

    def shuffled() -> Iterator[Data]:
        order = train[torch.randperm(len(train))]
        parts = order.tensor_split(math.ceil(len(train) / args.batch_size))
        if args.loader:
            yield from DataLoader(graphs, batch_sampler=[part.tolist() for part in parts])
        else:
            yield from map(data.batch, parts)

    def evaluate(ids: Tensor) -> tuple[float, float]:
        with torch.no_grad():
            out, y = predict(model.eval(), data.batch(ids), args.sparse), data.y[ids]
        return figure(args.metric, out, y), float(loss_of(out, y))

    best, best_epoch, result = (-math.inf, 0.0), 0, math.nan
    for epoch in range(args.epochs):
        start = time.perf_counter()
        model.train()
        for batch in shuffled():
            optimizer.zero_grad()
            loss_of(predict(forward, batch, args.sparse), batch.y).backward()
            optimizer.step()
        seconds.append(time.perf_counter() - start)
        if args.no_eval:
            continue
        value, loss = evaluate(valid)
        score = (-value if args.metric == "rmse" else value, -loss)
        if score > best:
            best, best_epoch, result = score, epoch, evaluate(test)[0]
        if 0 < args.patience <= epoch - best_epoch:
            break
    return result * scale


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder in TU or OGB layout")
    parser.add_argument("--layers", type=int, default=3)
    parser.add_argument("--hidden", type=int, default=32)
    parser.add_argument("--readout", default="sum", choices=["sum", "mean", "max"])
    parser.add_argument("--dropout", type=float, default=0.5)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--lr", type=float, default=0.003)
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--patience", type=int, default=50, help="0 runs every epoch")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=1, help="with consecutive seeds")
    parser.add_argument(
        "--folds", type=int, help="by default, the data's own split or else the first of 10 folds"
    )
    parser.add_argument("--metric", default="accuracy", choices=["accuracy", "auc", "rmse"])
    parser.add_argument("--no-eval", action="store_true")
    parser.add_argument("--loader", action="store_true", help="batch with PyG's DataLoader")
    parser.add_argument("--sparse", action="store_true", help="give GINConv a CSR matrix")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    return parser.parse_args()


def main() -> None:
    warnings.filterwarnings("ignore")
    args = parse_arguments()
    torch.set_num_threads(args.threads)
    edges = next(args.data.glob("*_A.txt"), None)
    data = read_tu(edges) if edges else read_ogb(args.data)
    if data.y.is_floating_point():
        args.metric = "rmse"
    seconds: list[float] = []
    results = []
    for seed in range(args.seed, args.seed + args.runs):
        torch.manual_seed(seed)
        splits = folds(data.y, args.folds) if args.folds else [data.split or folds(data.y, 10)[0]]
        results += [run(data, split, args, seconds) for split in splits]
    report: dict[str, object] = {"epoch_seconds": statistics.median(seconds)}
    if not args.no_eval:
        report |= {f"test_{args.metric}": statistics.mean(results), "results": results}
    print(json.dumps(report))


if __name__ == "__main__":
    main()
