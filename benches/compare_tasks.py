#!/usr/bin/env python3
"""Time each task's epoch, and `predict`, against tuned PyG, and print a Markdown table.

Both sides train the same model with Backedge's default settings. Installs the peers (needs Linux
and micromamba) and builds Backedge first. Keep the machine otherwise idle.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import compare
from compare import BACKEDGE, SCRIPTS, Measurement, Planned, absolute, matches

BLAS = ("pyg-openblas", "pyg-mkl")
EXTENSIONS = "pyg-extensions"


@dataclass(frozen=True)
class Task:
    name: str
    ours: list[str | Path]
    theirs: list[str | Path]
    # Each peer's environment, and its further flags.
    peers: list[tuple[str, str]]
    is_whole_process: bool = False

    def is_slow(self, flags: str) -> bool:
        """Whether it takes long and has not won, so that it runs only with --all-peers."""
        return flags == "--sparse" or ("--compile" in flags and self.name != "molbace")


def each_blas(*flags: str) -> list[tuple[str, str]]:
    return [(environment, one) for environment in BLAS for one in flags]


def tasks(data: Path, cora: Path, model: Path, binary: Path) -> list[Task]:
    def training(
        name: str, ours: list[str | Path], script: str, source: Path, epochs: int, *peers: str
    ) -> Task:
        length = ["--epochs", str(epochs)]
        flags = [*length, "--no-eval", "--json"]
        theirs: list[str | Path] = [SCRIPTS / script, source, *length]
        extended = [(EXTENSIONS, one) for one in peers if "pyg-sparse" in one]
        plain = each_blas(*(one for one in peers if "pyg-sparse" not in one))
        return Task(name, [binary, "train", *ours, *flags], theirs, plain + extended)

    def graphs(name: str, folder: Path, epochs: int, *peers: str) -> Task:
        return training(name, [folder], "graph_peer.py", folder, epochs, "", "--compile", *peers)

    facebook, planetoid = data / "musae/facebook", data / "planetoid"
    movielens = data / "movielens/ml-latest-small"
    pages: list[str | Path] = [facebook / "facebook_edges.csv", "--undirected"]
    pages += ["--features", facebook / "facebook.json"]
    pages += ["--labels", facebook / "facebook_target.csv"]
    sparse = [f"--peer {mode} --sparse-x" for mode in ("pyg", "pyg-csr", "pyg-sparse")]
    compiled = "--peer pyg-csr --sparse-x --compile"
    links: list[str | Path] = [planetoid, "--task", "link"]
    return [
        training("Facebook", pages, "node_peer.py", facebook, 15, "--peer pyg-csr", *sparse),
        training("Cora links", links, "link_peer.py", cora, 100, *sparse, compiled),
        graphs("MUTAG", data / "tu/MUTAG", 50),
        graphs("PROTEINS", data / "tu/PROTEINS", 15, "--sparse"),
        graphs("molbace", data / "ogb/ogbg_molbace", 10),
        Task(
            "MovieLens",
            [binary.parent / "examples/recommender", movielens],
            [SCRIPTS / "recommender_peer.py", movielens, "--epochs", "20"],
            [*each_blas("", "--compile"), (EXTENSIONS, "--peer pyg-sparse")],
        ),
        Task(
            "predict on Cora",
            [binary, "predict", model, planetoid],
            [SCRIPTS / "predict_peer.py", model, cora],
            each_blas(""),
            is_whole_process=True,
        ),
    ]


def plan(task: Task, args: argparse.Namespace) -> list[Planned]:
    def run(runner: str, command: list[str | Path]) -> Measurement:
        words = list(map(str, command))
        return Measurement(task.name, runner, 0.5, words, is_whole_process=task.is_whole_process)

    runs: list[Planned] = [(run(BACKEDGE, task.ours), None)]
    for environment, flags in task.peers:
        name, prefix = f"{environment} {flags}".strip(), args.peers_dir / environment
        if matches(name, args.peers) and (args.all_peers or not task.is_slow(flags)):
            command = [prefix / "bin/python", *task.theirs, *flags.split()]
            runs.append((run(name, command), compare.peer_variables(prefix)))
    return runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=absolute, help="holds planetoid, musae, tu, ogb and movielens")
    compare.add_shared_arguments(parser)
    args = parser.parse_args()
    args.planetoid = args.data / "planetoid"

    binary = compare.install(args, "--bin", "backedge", "--example", "recommender")
    cora = compare.workload(compare.CORA, args, args.planetoid)
    model = args.data_dir / "cora.safetensors"
    compare.prepare(binary, "train", args.planetoid, "--epochs", "50", "--save", model)
    chosen = [it for it in tasks(args.data, cora, model, binary) if matches(it.name, args.rows)]
    planned = [run for task in chosen for _ in range(args.rounds) for run in plan(task, args)]
    runs = compare.measure_all(planned, args)

    print("| Task | Backedge | Fastest peer | Ratio |\n|---|---|---|---|")
    for task in chosen:
        own = [run for run in runs if run.row == task.name]
        print(f"| {' | '.join([task.name, *compare.time_cells(own)])} |")
    return compare.conclude(runs)


if __name__ == "__main__":
    sys.exit(main())
