#!/usr/bin/env python3
"""Train PyG's GCN on MUSAE's Facebook pages, as `backedge train` does. Prints one JSON line.

Model: two GCN layers on features whose rows sum to 1, with ReLU and dropout between them. The split
is 60/20/20, and the epoch is chosen by validation accuracy.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import torch
from link_peer import Encoder
from task_tools import csv_rows, random_split, run_peer
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import to_undirected
from train_peer import build_graph


def read(folder: Path) -> tuple[Tensor, Tensor, Tensor]:
    """The sparse features, the edges and the classes."""
    lists = json.loads((folder / "facebook.json").read_text())
    cells = torch.tensor([(int(node), id_) for node, ids in lists.items() for id_ in set(ids)]).T
    x = torch.sparse_coo_tensor(cells, 1 / cells[0].bincount()[cells[0]]).to_sparse_csr()
    edges = torch.tensor([(int(a), int(b)) for a, b in csv_rows(folder / "facebook_edges.csv")]).T
    labels = sorted((int(row[0]), row[-1]) for row in csv_rows(folder / "facebook_target.csv"))
    names = sorted({name for _, name in labels})
    return x, to_undirected(edges), torch.tensor([names.index(name) for _, name in labels])


def train(args: argparse.Namespace) -> dict[str, float]:
    x, edges, y = read(args.folder)
    x = x if args.sparse_x else x.to_dense()
    graph = build_graph(args.peer, "gcn", edges, len(y))
    rows, val, test = (part[0] for part in random_split(torch.arange(len(y))[None], (60, 20, 20)))
    labels = y[rows]
    model = Encoder(x.shape[1], args.hidden, int(y.max()) + 1, args.dropout)
    adam = torch.optim.Adam(model.parameters(), args.lr, fused=True)

    seconds, best = [], (0.0, 0.0)
    for _ in range(args.epochs):
        model.train()
        start = time.perf_counter()
        adam.zero_grad()
        functional.cross_entropy(model(x, graph).index_select(0, rows), labels).backward()
        adam.step()
        seconds.append(time.perf_counter() - start)

        with torch.no_grad():
            is_right = (model.eval()(x, graph).argmax(1) == y).float()
        if (accuracy := float(is_right[val].mean())) > best[0]:
            best = accuracy, float(is_right[test].mean())
    return {"test_accuracy": best[1], "epoch_seconds": statistics.median(seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds facebook.json and the two CSV files")
    parser.add_argument("--sparse-x", action="store_true", help="hold the features as CSR")
    parser.add_argument("--hidden", type=int, default=64)
    parser.add_argument("--dropout", type=float, default=0.5)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--epochs", type=int, default=200)
    run_peer(parser, train)


if __name__ == "__main__":
    main()
