#!/usr/bin/env python3
"""Time neighbour sampling, alone and with training, against DGL and PyG. Prints a Markdown table.

Installs the peers (needs Linux and micromamba), writes the products-like graph and builds Backedge
first. Keep the machine otherwise idle.
"""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import compare
from compare import BACKEDGE, SCRIPTS, Measurement, Planned, absolute, matches

PEERS = {"dgl": "dgl", "pyg": "pyg-extensions"}
EPOCHS = 3
SAGE = "--model sage --hidden 256"


@dataclass(frozen=True)
class Row:
    title: str
    # None for sampling alone.
    model: str | None = None
    fanout: str = "25,10"
    batch_size: int = 1024
    batches: int = 20
    types: int = 1

    @property
    def name(self) -> str:
        return f"{self.title}, fan-out {self.fanout}, {self.batches} of {self.batch_size}"


ROWS = [
    Row("SAGE 2x256", SAGE),
    Row("SAGE 2x256 without dropout", f"{SAGE} --dropout 0"),
    Row("SAGE 3x256", SAGE, "15,10,5", batches=4),
    Row("SAGE 2x256", SAGE, "10,10", 128, 100),
    Row("GAT 2x32, 4 heads", "--model gat --hidden 32 --heads 4", batches=6),
    Row("Sampling"),
    Row("Sampling", None, "15,10,5", batches=10),
    Row("Sampling", None, "10,10", 128, 200),
    Row("Sampling of 2 types", None, "10,5", types=2),
]


def plan(row: Row, binary: Path, sampler: Path, args: argparse.Namespace) -> list[Planned]:
    data = str(compare.workload("products-like", args))
    shared = f"--fanout {row.fanout} --batch-size {row.batch_size} {row.model or ''}"
    if row.model:
        # The peers add their warm-up epoch themselves.
        flags = f"{shared} --batches-per-epoch {row.batches} --epochs {EPOCHS + 1} --no-eval --json"
        ours, modes = [str(binary), "train", data, *flags.split()], [""]
    else:
        sizes = (row.batch_size, row.batches, row.types)
        ours = [str(sampler), data, row.fanout, *map(str, sizes)]
        # Backedge makes a batch on each core, so the peers may too.
        counts = sorted({1, len(os.sched_getaffinity(0))})
        modes = [f"--alone --types {row.types} --processes {count}" for count in counts]
    runs: list[Planned] = [(Measurement(row.name, BACKEDGE, 0, ours), None)]
    for peer, environment in PEERS.items():
        prefix = args.peers_dir / environment
        for mode in modes:
            flags = f"--peer {peer} {shared} --batches {row.batches} --epochs {EPOCHS} {mode}"
            program = [str(prefix / "bin" / "python"), str(SCRIPTS / "sampling_peer.py"), data]
            name = f"{peer} x{mode.split()[-1]}" if mode else peer
            # PyG takes long to train.
            if matches(name, args.peers) and (peer == "dgl" or mode or args.all_peers):
                run = Measurement(row.name, name, 0, [*program, *flags.split()])
                runs.append((run, compare.peer_variables(prefix)))
    return runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sampler", type=absolute, help="the program of benches/sampling.rs")
    compare.add_shared_arguments(parser)
    args = parser.parse_args()
    rows = [row for row in ROWS if matches(row.name, args.rows)]
    if not rows:
        parser.error(f"--rows matches none of: {'; '.join(row.name for row in ROWS)}")
    binary, sampler = compare.install(args), args.sampler or compare.build_bench("sampling")
    runs = compare.measure_all(
        [it for row in rows * args.rounds for it in plan(row, binary, sampler, args)], args
    )
    print("| Row | Backedge | Fastest peer | Ratio | Backedge's peak RSS | Leanest peer's |")
    print("|---|---|---|---|---|---|")
    for row in rows:
        own = [run for run in runs if run.row == row.name]
        print(f"| {' | '.join([row.name, *compare.time_cells(own), *compare.memory_cells(own)])} |")
    return compare.conclude(runs)


if __name__ == "__main__":
    sys.exit(main())
