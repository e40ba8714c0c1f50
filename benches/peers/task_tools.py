"""What the tasks' peers share. Pairs of nodes are the columns of a [2, pairs] tensor."""

import argparse
import csv
import json
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor


def run_peer(
    parser: argparse.ArgumentParser, train: Callable[[argparse.Namespace], dict[str, float]]
) -> None:
    """Adds --peer and --seed to a script's own flags, trains, and prints one JSON line."""
    warnings.filterwarnings("ignore")
    parser.add_argument("--peer", default="pyg-csr", choices=["pyg", "pyg-csr", "pyg-sparse"])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    print(json.dumps({"peer": args.peer, "torch": torch.__version__, **train(args)}))


def csv_rows(path: Path) -> list[list[str]]:
    """Without the header."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def roc_auc(positive: Tensor, negative: Tensor) -> float:
    """The chance that a positive's score beats a negative's. A tie counts a half."""
    negative = negative.sort().values
    beaten = [torch.searchsorted(negative, positive, side=side) for side in ("left", "right")]
    return float(torch.cat(beaten).double().mean()) / len(negative)


def random_split(links: Tensor, shares: tuple[float, float, float]) -> list[Tensor]:
    """The training, validation and test links, each in the order given."""
    count = links.shape[1]
    ends = [round(count * sum(shares[:parts]) / sum(shares)) for parts in (1, 2)]
    return [links[:, part.sort().values] for part in torch.randperm(count).tensor_split(ends)]


def link_matrix(links: Tensor, rows: int, columns: int) -> Tensor:
    """Dense and Boolean, which is the fastest to look up for graphs of this size."""
    matrix = torch.zeros(rows, columns, dtype=torch.bool)
    matrix[links[0], links[1]] = True
    return matrix


def draw_free(taken: Tensor, starts: Tensor, span: int) -> Tensor:
    """For each start, a uniform one of the next `span` cells of `taken` that is not set.

    This is several times as fast as PyG's `negative_sampling` and `structured_negative_sampling`.
    """
    flat = taken.flatten()
    cells = starts + torch.randint(span, starts.shape)
    again = flat.index_select(0, cells).nonzero().flatten()
    while len(again):
        cells[again] = starts[again] + torch.randint(span, again.shape)
        again = again[flat[cells[again]]]
    return cells - starts
