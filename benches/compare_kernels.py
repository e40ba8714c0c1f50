#!/usr/bin/env python3
"""Time GEMM, SpMM and SDDMM in f32 beside their tuned peers, and print Markdown tables.

GEMM runs against OpenBLAS, gemm and faer, and the sparse kernels against DGL, PyTorch and SciPy.
The sides take turns, and each one's best median counts. Keep the machine otherwise idle.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from compare import (
    BACKEDGE,
    ROOT,
    SCRIPTS,
    absolute,
    format_time,
    install,
    note,
    peer_variables,
    positive,
    prepare,
    workload,
)

# m, k, n, and which side is transposed.
SHAPES = [
    (2048, 2048, 2048, "none"),
    (169_343, 256, 256, "none"),
    (256, 169_343, 256, "left"),
    (169_343, 256, 40, "none"),
    (2708, 1433, 16, "none"),
]
GEMM_PEERS = ["OpenBLAS", "gemm", "faer"]
# By environment. PyTorch's sparse products depend on its BLAS.
SPARSE_PEERS = {"dgl": ["DGL"], "pyg-mkl": ["PyTorch"], "pyg-openblas": ["PyTorch", "SciPy"]}
KERNELS = {"spmm": "SpMM", "spmm-sum": "SpMM without values", "sddmm": "SDDMM"}

# Each side's seconds in each round.
Times = defaultdict[str, list[float]]


def answer(command: list[Any], variables: dict[str, str] | None = None) -> Any:  # noqa: ANN401
    """The JSON that a command prints."""
    words = [str(word) for word in command]
    try:
        return json.loads(subprocess.check_output(words, env=variables))
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


def our_records(args: argparse.Namespace, *arguments: str | Path) -> list[dict[str, Any]]:
    # The bandwidth is not reported, so its buffer may be small.
    flags = ["--seconds", args.seconds, "--flush-mb", 1, "--json"]
    return list(answer([args.binary, "bench", *arguments, *flags])["records"])


def python_peer(args: argparse.Namespace, environment: str, *arguments: object) -> Any:  # noqa: ANN401
    prefix = args.peers_dir / environment
    program = [prefix / "bin/python", SCRIPTS / "kernel_peer.py", "--seconds", args.seconds]
    return answer([*program, *arguments], peer_variables(prefix))


def summarise(name: str, ratios: list[float]) -> None:
    mean = statistics.geometric_mean(ratios)
    print(f"{name}: geometric mean {mean:.2f}x, least {min(ratios):.2f}x, of {len(ratios)} rows.")


def build_rust_peers() -> Path:
    folder = ROOT / "benches/rust_peers"
    prepare("cargo", "build", "--release", "--bin=gemm", f"--manifest-path={folder}/Cargo.toml")
    return ROOT / os.environ.get("CARGO_TARGET_DIR", folder / "target") / "release/gemm"


def compare_gemm(args: argparse.Namespace) -> None:
    rust_peers, ratios = args.gemm_binary or build_rust_peers(), []
    print(f"| GEMM m x k x n, GFLOP/s | Backedge | {' | '.join(GEMM_PEERS)} | Ratio to the best |")
    print("|---" * (len(GEMM_PEERS) + 3) + "|")
    for m, k, n, transposed in SHAPES:
        times: Times = defaultdict(list)
        for _ in range(args.rounds):
            [record] = our_records(args, "gemm", f"{m}x{k}x{n}", "--transpose", transposed)
            times[BACKEDGE].append(record["median_seconds"])
            times["OpenBLAS"] += python_peer(
                args, "pyg-openblas", "gemm", m, k, n, transposed
            ).values()
            for name, seconds in answer([rust_peers, m, k, n, transposed, args.seconds]).items():
                times[name].append(seconds)
        rates = [2e-9 * m * k * n / min(times[side]) for side in (BACKEDGE, *GEMM_PEERS)]
        ratios.append(rates[0] / max(rates[1:]))
        name = f"{m:,} x {k:,} x {n:,}" + (", left side transposed" if transposed == "left" else "")
        cells = " | ".join(f"{rate:.0f}" for rate in rates)
        print(f"| {name} | {cells} | {ratios[-1]:.2f}x |", flush=True)
    print()
    summarise("GEMM", ratios)


def graph_file(graph: str, args: argparse.Namespace, scratch: Path) -> Path:
    """An .npz file with edge_index, for both sides to read."""
    if not Path(graph).exists():
        return workload(graph, args)
    converted = scratch / "graph.npz"
    flags = ["--undirected"] if args.undirected else []
    prepare(args.binary, "convert", absolute(graph), converted, *flags)
    return converted


def time_graph(path: Path, args: argparse.Namespace) -> dict[tuple[str, int], Times]:
    """By kernel and width."""
    times: dict[tuple[str, int], Times] = defaultdict(lambda: defaultdict(list))
    widths = ["--width", ",".join(map(str, args.widths))]
    for _ in range(args.rounds):
        records = our_records(args, "spmm", path, *widths, "--reduce", "weighted,sum")
        for record in records + our_records(args, "sddmm", path, *widths):
            times[record["kernel"], record["width"]][BACKEDGE].append(record["median_seconds"])
        job = ["sparse", path, records[0]["rows"], records[0]["columns"], "--widths", *args.widths]
        for environment, libraries in SPARSE_PEERS.items():
            results = python_peer(args, environment, *job, "--libraries", *libraries)
            for kernel, width, call, seconds in results:
                times[kernel, width][f"{call} in {environment}"].append(seconds)
    return times


def compare_sparse(args: argparse.Namespace) -> None:
    ratios = defaultdict(list)
    print("| Graph | Kernel | Width | Backedge | Fastest peer | Ratio |" + "\n" + "|---" * 6 + "|")
    for graph in args.graphs:
        note(f"timing {graph}")
        with tempfile.TemporaryDirectory() as scratch:
            times = time_graph(graph_file(graph, args, Path(scratch)), args)
        for (kernel, width), sides in times.items():
            ours = min(sides.pop(BACKEDGE))
            best, peer = min((min(seconds), peer) for peer, seconds in sides.items())
            ratios[kernel].append(best / ours)
            cells = [Path(graph).name, KERNELS[kernel], str(width), format_time(ours)]
            cells += [f"{format_time(best)}, {peer}", f"{best / ours:.2f}x"]
            print(f"| {' | '.join(cells)} |", flush=True)
    print()
    for kernel, name in KERNELS.items():
        summarise(name, ratios[kernel])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("part", nargs="?", choices=["gemm", "sparse"], help="default: both")
    add(
        "--graphs",
        nargs="+",
        default=["arxiv-like", "reddit-like"],
        help="files of graphs, or names for workloads.py; default: arxiv-like reddit-like",
    )
    add("--undirected", action="store_true", help="let the files' edges lead both ways")
    add("--widths", nargs="+", type=int, default=[16, 64, 256], help="default: 16 64 256")
    add("--rounds", type=positive, default=1, help="turns for each side; default: 1")
    add("--seconds", type=float, default=0.5, help="of samples in each turn; default: 0.5")
    add("--peers-dir", type=absolute, default=ROOT / "target/peers", help="default: target/peers")
    add("--data-dir", type=absolute, default=ROOT / "target/workloads", help="for generated graphs")
    add("--binary", type=absolute, help="the built `backedge`; default: build it")
    add("--gemm-binary", type=absolute, help="the built `gemm` of rust_peers; default: build it")
    args = parser.parse_args()

    args.binary = install(args, "--package", "backedge-cli")
    if args.part != "sparse":
        compare_gemm(args)
    if args.part is None:
        print()
    if args.part != "gemm":
        compare_sparse(args)


if __name__ == "__main__":
    main()
