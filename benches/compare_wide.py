#!/usr/bin/env python3
"""Time training and inference on many shapes beside tuned PyG and DGL, and print a Markdown table.

The cases vary one thing at a time: the width, the size, the graph's shape, the dtype, the dropout
and the threads. Keep the machine otherwise idle.
"""

import argparse
import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from compare import (
    PEERS,
    SCRIPTS,
    Peer,
    Row,
    absolute,
    add_shared_arguments,
    build_bench,
    format_time,
    matches,
    peer_variables,
    prepare,
    workload,
)

MODELS = ("gcn", "sage", "gat")
REAL = ("cornell", "chameleon_filtered", "minesweeper")
# From this many bytes on, a workload is too large for PyG's edges-by-features tensors to win.
LARGE_BYTES = 30_000_000


@dataclass(frozen=True)
class Case:
    name: str
    row: Row
    flags: str = ""
    threads: int = os.cpu_count() or 1


def rows(graph: str, width: int, layers: int = 2) -> Iterator[Row]:
    for model in MODELS:
        heads = 4 if model == "gat" and width % 4 == 0 else 1
        yield Row(graph, model, layers, width // heads, heads)


def power_law(nodes: int, features: int) -> str:
    return f"{nodes},{5 * nodes},{features},10"


def cases() -> Iterator[Case]:
    for width in (1, 7, 41, 100, 300, 1024):
        yield from (Case(f"Width {width}", r) for r in rows(power_law(10_000, width), width, 3))
    for nodes in (100, 1_000, 10_000, 100_000, 1_000_000):
        yield from (Case(f"{nodes:,} nodes", row) for row in rows(power_law(nodes, 32), 32))
    for name, graph in (
        ("Star", "star:50000,1"),
        ("Grid", "grid:50176,1"),
        ("Near-clique", "clique:1000,1000000"),
        ("Mostly isolated", "isolated:50000,20000"),
    ):
        yield from (Case(name, row) for row in rows(f"{graph},48,10", 48))
    for name in REAL:
        yield from (Case(name, row) for row in rows(name, 64))
    for row in rows(power_law(30_000, 96), 96, 3):
        yield Case("f64", row, "--dtype f64")
        yield Case("No dropout", row, "--dropout 0")
        yield Case("Inference", row, "--inference")
        yield Case("One thread", row, threads=1)
    for row in rows(power_law(1_000, 32), 32):
        yield Case("Inference, 1,000 nodes", row, "--inference")


class Environment:
    """One of the peers' Pythons, which stays open between cases."""

    def __init__(self, prefix: Path) -> None:
        command = [prefix / "bin" / "python", SCRIPTS / "steps_peer.py"]
        pipe = subprocess.PIPE
        variables = peer_variables(prefix)
        self.process = subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, text=True)
        # Or its imports would slow the first case.
        assert self.process.stdout
        self.process.stdout.readline()

    def time(self, words: list[str]) -> float:
        assert self.process.stdin and self.process.stdout
        print(*words, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def is_worth_running(peer: Peer, row: Row, data: Path) -> bool:
    if peer.sparse_x and (row.graph not in REAL[:2] or row.model == "sage"):
        return False
    builds_messages = peer.mode in ("pyg", "pyg-compile") or row.model == "gat"
    return peer.mode == "dgl" or not (builds_messages and data.stat().st_size > LARGE_BYTES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heterophilous", type=absolute, help=f"a folder with {', '.join(REAL)}")
    add_shared_arguments(parser)
    args = parser.parse_args()
    prepare("bash", SCRIPTS / "setup.sh", args.peers_dir)
    binary = args.binary or build_bench("steps")
    peers = [peer for peer in PEERS if matches(peer.name, args.peers)]
    peers = [peer for peer in peers if args.all_peers or peer.mode != "pyg-compile"]
    names = {peer.environment for peer in peers}
    environments = {name: Environment(args.peers_dir / name) for name in names}

    print("| Case | Model | Backedge | Floor | Fastest peer | Ratio |\n|---|---|---|---|---|---|")
    results = []
    for case in cases():
        row = case.row
        model = row.name.removeprefix(f"{row.graph} ")
        if not matches(f"{case.name} {model}", args.rows):
            continue
        source = args.heterophilous / f"{row.graph}.npz" if row.graph in REAL else None
        data = workload(row.graph, args, source)
        words = [str(data), *row.flags(0.5)[:-2], *case.flags.split(), "--seconds", "0.25"]
        threads = {"RAYON_NUM_THREADS": str(case.threads)}
        peer_words = [*words, "--epochs", "2", "--threads", str(case.threads)]
        turns, theirs = [], []
        for _ in range(args.rounds):
            output = subprocess.check_output([binary, *words], env=os.environ | threads)
            turns.append(json.loads(output))
            for peer in peers:
                if args.all_peers or is_worth_running(peer, row, data):
                    flags = [*peer_words, "--peer", peer.mode, *["--sparse-x"] * peer.sparse_x]
                    theirs.append((environments[peer.environment].time(flags), peer.name))
        ours = min(turns, key=lambda turn: turn["epoch_seconds"])
        best, name = min((seconds, name) for seconds, name in theirs if seconds)
        ratio = best / ours["epoch_seconds"]
        times = [format_time(ours[key]) for key in ("epoch_seconds", "floor_seconds")]
        cells = [case.name, model, *times, f"{format_time(best)}, {name}", f"{ratio:.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
        results.append({"case": case.name, "model": model, "ratio": ratio, **ours, "peers": theirs})
    mean = statistics.geometric_mean(result["ratio"] for result in results)
    print(f"\nThe geometric mean of the {len(results)} ratios is {mean:.2f}.")
    if args.json:
        args.json.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
