#!/usr/bin/env python3
"""Train the model of examples/recommender.rs in PyG, by the same recipe. Prints one JSON line."""

import argparse
import statistics
import time
from pathlib import Path

import torch
from task_tools import csv_rows, draw_free, link_matrix, random_split, run_peer
from torch import Tensor
from torch.nn import Module, Parameter, functional
from torch_geometric.nn import LGConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor, to_undirected

WIDTH = 64
LAYERS = 3
LEARNING_RATE = 0.1
WEIGHT_DECAY = 3e-7
K = 20


def read(folder: Path) -> tuple[Tensor, Tensor, list[int]]:
    """The pairs of user and film and of film and genre, and the number of each type of node."""

    def number(ids: dict[str, int], name: str) -> int:
        return ids.setdefault(name, len(ids))

    users: dict[str, int] = {}
    films: dict[str, int] = {}
    genres: dict[str, int] = {}
    has = [
        (number(films, film), number(genres, genre))
        for film, _, names in csv_rows(folder / "movies.csv")
        for genre in names.split("|")
    ]
    rates = [
        (number(users, user), films[film]) for user, film, *_ in csv_rows(folder / "ratings.csv")
    ]
    return torch.tensor(rates).T, torch.tensor(has).T, [len(users), len(films), len(genres)]


class LightGcn(Module):
    """As PyG's LightGCN, but with the adjacency normalised once, not in each layer of each step."""

    def __init__(self, edges: Tensor, counts: list[int], peer: str) -> None:
        super().__init__()
        self.counts, nodes = counts, sum(counts)
        self.table = Parameter(torch.randn(nodes, WIDTH) * 0.1)
        self.conv = LGConv(normalize=False)
        edges, weights = gcn_norm(edges, num_nodes=nodes, add_self_loops=False)
        self.graph: tuple[object, ...] = (edges, weights)
        if peer == "pyg-csr":
            self.graph = (to_torch_csr_tensor(edges, weights, nodes),)
        elif peer == "pyg-sparse":
            from torch_sparse import SparseTensor

            self.graph = (SparseTensor.from_edge_index(edges, weights, (nodes, nodes)),)

    def forward(self) -> tuple[Tensor, Tensor]:
        total = x = self.table
        for _ in range(LAYERS):
            x = self.conv(x, *self.graph)
            total = total + x
        users, films, _ = (total / (LAYERS + 1)).split(self.counts)
        return users, films


def bpr_loss(users: Tensor, films: Tensor, rated: Tensor, unrated: Tensor) -> Tensor:
    difference = films.index_select(0, unrated) - films.index_select(0, rated[1])
    return functional.softplus((users.index_select(0, rated[0]) * difference).sum(1)).mean()


def evaluate(scores: Tensor, seen: Tensor, wanted: Tensor) -> tuple[float, float]:
    """The mean Recall@K and NDCG@K of the users who want any film."""
    hits = wanted.gather(1, scores.masked_fill(seen, -torch.inf).topk(K).indices).float()
    totals = wanted.sum(1)
    hits, totals = hits[totals > 0], totals[totals > 0]
    gains = 1 / torch.arange(2, K + 2).log2()
    ideal = gains.cumsum(0)[totals.clamp(max=K) - 1]
    return float((hits.sum(1) / totals).mean()), float((hits @ gains / ideal).mean())


def train(args: argparse.Namespace) -> dict[str, float]:
    rates, has, counts = read(args.folder)
    users, films, _ = counts
    parts = random_split(rates, (80, 10, 10))
    rated = parts[0]
    known, val, test = (link_matrix(part, users, films) for part in parts)
    shifted = [rated + torch.tensor([[0], [users]]), has + torch.tensor([[users], [users + films]])]
    model = LightGcn(to_undirected(torch.cat(shifted, dim=1)), counts, args.peer)
    adam = torch.optim.Adam(
        model.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
    )
    loss = torch.compile(bpr_loss) if args.compile else bpr_loss

    seconds, best_recall, best = [], 0.0, torch.zeros(users, films)
    for epoch in range(1, args.epochs + 1):
        start = time.perf_counter()
        unrated = draw_free(known, rated[0] * films, films)
        adam.zero_grad()
        user_rows, film_rows = model()
        loss(user_rows, film_rows, rated, unrated).backward()
        adam.step()
        seconds.append(time.perf_counter() - start)

        if epoch % 10 == 0:
            with torch.no_grad():
                scores = functional.linear(*model())
            if (recall := evaluate(scores, known, val)[0]) > best_recall:
                best_recall, best = recall, scores

    recall, ndcg = evaluate(best, known | val, test)
    popularity = evaluate(known.sum(0).float().expand(users, films), known | val, test)
    return {
        "test_recall": recall,
        "test_ndcg": ndcg,
        "popularity_recall": popularity[0],
        "popularity_ndcg": popularity[1],
        "epoch_seconds": statistics.median(seconds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds MovieLens's ratings.csv and movies.csv")
    parser.add_argument("--compile", action="store_true", help="compile the decoder and the loss")
    parser.add_argument("--epochs", type=int, default=200)
    run_peer(parser, train)


if __name__ == "__main__":
    main()
