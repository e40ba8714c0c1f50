#!/usr/bin/env python3
"""Train PyG to predict the links of an undirected graph. Prints one JSON line.

Model: two GCN layers on features whose rows sum to 1, or on one-hot ids, with ReLU and dropout
between them, and a dot-product decoder. Each epoch is one Adam step on the binary cross-entropy of
all training links and as many fresh negatives. The split is 85/5/10, and the epoch is chosen by
validation AUC.
"""

import argparse
import statistics
import time

import numpy as np
import torch
from task_tools import draw_free, link_matrix, random_split, roc_auc, run_peer
from torch import Tensor
from torch.nn import Module, functional
from torch_geometric.nn import GCNConv
from torch_geometric.utils import to_undirected
from train_peer import build_graph


class Encoder(Module):
    def __init__(self, features: int, hidden: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.first = GCNConv(features, hidden, cached=True)
        self.second = GCNConv(hidden, outputs, cached=True)
        self.dropout = dropout

    def forward(self, x: Tensor, graph: object) -> Tensor:
        hidden = functional.dropout(self.first(x, graph).relu(), self.dropout, self.training)
        return self.second(hidden, graph)


def drop_features(x: Tensor, probability: float) -> Tensor:
    if not x.is_sparse_csr:
        return functional.dropout(x, probability)
    values = functional.dropout(x.values(), probability)
    return torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)


def scores(z: Tensor, pairs: Tensor) -> Tensor:
    return (z.index_select(0, pairs[0]) * z.index_select(0, pairs[1])).sum(1)


def negatives(taken: Tensor, count: int) -> Tensor:
    cells = draw_free(taken, torch.zeros(count, dtype=torch.long), taken.numel())
    return torch.stack([cells // len(taken), cells % len(taken)])


def auc(z: Tensor, links: Tensor, others: Tensor) -> float:
    return roc_auc(scores(z, links), scores(z, others))


def train(args: argparse.Namespace) -> dict[str, float]:
    data = {key: torch.from_numpy(array) for key, array in np.load(args.data).items()}
    edges = to_undirected(data["edge_index"])
    nodes = len(data["x"]) if "x" in data else int(edges.max()) + 1
    x = functional.normalize(data["x"], p=1) if "x" in data else torch.eye(nodes)
    x = x.to_sparse_csr() if args.sparse_x else x
    links, val, test = random_split(edges[:, edges[0] < edges[1]], (85, 5, 10))
    messages = to_undirected(links)
    graph = build_graph(args.peer, "gcn", messages, nodes)
    whole, known = (link_matrix(e, nodes, nodes).fill_diagonal_(True) for e in (edges, messages))
    val_negatives, test_negatives = (negatives(whole, part.shape[1]) for part in (val, test))
    targets = torch.tensor([1.0, 0.0]).repeat_interleave(links.shape[1])

    encoder = Encoder(x.shape[1], args.hidden, args.embedding, args.dropout)
    adam = torch.optim.Adam(encoder.parameters(), args.lr, fused=True)
    score = torch.compile(scores) if args.compile else scores
    seconds, best = [], {"val_auc": 0.0, "test_auc": 0.0, "best_epoch": 0}
    for epoch in range(1, args.epochs + 1):
        encoder.train()
        start = time.perf_counter()
        pairs = torch.cat([links, negatives(known, links.shape[1])], dim=1)
        adam.zero_grad()
        z = encoder(drop_features(x, args.input_dropout), graph)
        functional.binary_cross_entropy_with_logits(score(z, pairs), targets).backward()
        adam.step()
        seconds.append(time.perf_counter() - start)

        with torch.no_grad():
            z = encoder.eval()(x, graph)
        if (val_auc := auc(z, val, val_negatives)) > best["val_auc"]:
            test_auc = auc(z, test, test_negatives)
            best = {"val_auc": val_auc, "test_auc": test_auc, "best_epoch": epoch}
        if 0 < args.patience <= epoch - best["best_epoch"]:
            break
    return best | {"epoch_seconds": statistics.median(seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help=".npz with edge_index, and x unless there are no features")
    parser.add_argument("--sparse-x", action="store_true", help="hold the features as CSR")
    parser.add_argument("--compile", action="store_true", help="compile the decoder")
    parser.add_argument("--hidden", type=int, default=64)
    parser.add_argument("--embedding", type=int, default=32)
    parser.add_argument("--dropout", type=float, default=0.5)
    parser.add_argument("--input-dropout", type=float, default=0.5)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--epochs", type=int, default=500)
    parser.add_argument("--patience", type=int, default=100, help="0 runs every epoch")
    run_peer(parser, train)


if __name__ == "__main__":
    main()
