#!/usr/bin/env python3
"""Time Backedge's training step against tuned PyG and DGL, and print a Markdown table.

Installs the peers (needs Linux and micromamba), writes the workloads and builds Backedge first.
Runs are made one after the other: keep the machine otherwise idle.
"""

# Standard library only. A child's ru_maxrss starts from its parent's size, so this process must
# stay small, and leaves all work on arrays to subprocesses.
import argparse
import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCRIPTS = ROOT / "benches" / "peers"
BACKEDGE = "backedge"
CORA = "Cora"


@dataclass(frozen=True)
class Row:
    graph: str
    model: str
    layers: int
    hidden: int
    heads: int = 1

    @property
    def name(self) -> str:
        heads = f", {self.heads} heads" if self.model == "gat" else ""
        return f"{self.graph} {self.model.upper()} {self.layers}x{self.hidden}{heads}"

    @property
    def epochs(self) -> int:
        return 200 if self.graph == CORA else 3

    def flags(self, dropout: float) -> list[str]:
        """The flags that both sides share."""
        heads = f"--heads {self.heads}" if self.model == "gat" else ""
        shape = f"--layers {self.layers} --hidden {self.hidden} {heads}"
        return f"--model {self.model} {shape} --dropout {dropout:g}".split()


@dataclass(frozen=True)
class Peer:
    environment: str
    mode: str
    sparse_x: bool = False

    @property
    def name(self) -> str:
        return f"{self.environment}/{self.mode}" + ("+sparse-x" if self.sparse_x else "")

    def applies_to(self, row: Row) -> bool:
        # Only Cora's features are sparse, and SAGEConv cannot aggregate a sparse matrix.
        return not self.sparse_x or (row.graph == CORA and row.model != "sage")

    def is_slow_on(self, row: Row) -> bool:
        """Whether it takes too long to run without --all-peers."""
        if row.graph == CORA:
            # Compiling is half of the time spent on Cora, so do it only with the BLAS that tends
            # to win: MKL for sparse features, OpenBLAS for dense ones.
            return self.mode == "pyg-compile" and self.sparse_x != (self.environment == "pyg-mkl")
        # These build an edges-by-features tensor, as every mode of PyG does for GAT.
        if row.graph == "reddit-like" and row.model == "gat":
            return self.mode != "dgl"
        return self.mode in ("pyg", "pyg-compile")


@dataclass
class Measurement:
    row: str
    runner: str
    dropout: float
    command: list[str]
    # Whether to time it from start to exit, and not by the epochs that it reports.
    is_whole_process: bool = False
    status: str = "ok"
    detail: str = ""
    epoch_seconds: float = 0.0
    peak_rss_bytes: int = 0
    wall_seconds: float = 0.0
    report: object = None

    def __str__(self) -> str:
        if self.status == "ok":
            outcome = f"{format_time(self.epoch_seconds)}, {format_size(self.peak_rss_bytes)}"
        else:
            outcome = f"{self.status} ({self.detail})"
        return f"{self.row}, dropout {self.dropout:g}, {self.runner}: {outcome}"


# With its environment variables.
Planned = tuple[Measurement, dict[str, str] | None]

ROWS = [
    Row(CORA, "gcn", 2, 16),
    Row(CORA, "sage", 2, 64),
    Row(CORA, "gat", 2, 8, heads=8),
    Row("arxiv-like", "gcn", 3, 256),
    Row("arxiv-like", "sage", 3, 256),
    Row("arxiv-like", "gat", 3, 32, heads=4),
    Row("reddit-like", "gcn", 2, 128),
    Row("reddit-like", "gat", 2, 16, heads=4),
]
PEERS = [
    *(
        Peer(environment, mode, sparse_x)
        for environment in ("pyg-openblas", "pyg-mkl")
        for mode in ("pyg", "pyg-csr", "pyg-compile")
        for sparse_x in (False, True)
    ),
    Peer("pyg-extensions", "pyg-sparse"),
    Peer("pyg-extensions", "pyg-sparse", sparse_x=True),
    Peer("dgl", "dgl"),
]


def note(message: object) -> None:
    print(message, file=sys.stderr, flush=True)


def format_time(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def format_size(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


def matches(name: str, patterns: list[str] | None) -> bool:
    return not patterns or any(pattern.lower() in name.lower() for pattern in patterns)


def prepare(*command: str | Path) -> None:
    """Run a step that the comparison cannot do without, keeping stdout for the table."""
    try:
        subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {' '.join(map(str, command))}: {error}")


def workload(graph: str, args: argparse.Namespace, source: Path | None = None) -> Path:
    """The file of a graph that is read from `source`, or else generated."""
    path: Path = args.data_dir / f"{graph.lower()}.npz"
    if not path.exists():
        note(f"writing {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        python = args.peers_dir / "pyg-openblas" / "bin" / "python"
        prepare(python, SCRIPTS / "workloads.py", source or graph, path)
    return path


def backedge_command(binary: Path, data: Path, row: Row, dropout: float, epochs: int) -> list[str]:
    attention = "--attention-dropout 0" if row.model == "gat" else ""
    # The peers add their warm-up epoch themselves.
    flags = (
        f"--input-dropout 0 {attention} --lr 0.01 --weight-decay 0 --epochs {epochs + 1} "
        "--patience 0 --no-eval --json"
    )
    return [str(binary), "train", str(data), *row.flags(dropout), *flags.split()]


def peer_command(prefix: Path, peer: Peer, data: Path, row: Row, dropout: float) -> list[str]:
    program = [str(prefix / "bin" / "python"), str(SCRIPTS / "train_peer.py"), str(data)]
    flags = f"--peer {peer.mode} --epochs {row.epochs} {'--sparse-x' if peer.sparse_x else ''}"
    return [*program, *row.flags(dropout), *flags.split()]


def peer_variables(prefix: Path) -> dict[str, str]:
    # These two would override OpenBLAS's own choice of kernels and blocking.
    pinned = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    variables = {name: value for name, value in os.environ.items() if name not in pinned}
    # Peak memory comes from the timed run, so it is the peak under tcmalloc, which holds on to
    # freed blocks and may differ from the peak under the system's malloc.
    variables["LD_PRELOAD"] = str(prefix / "lib" / "libtcmalloc_minimal.so")
    variables["DGLBACKEND"] = "pytorch"
    return variables


def wait(process: subprocess.Popen[bytes], timeout: float) -> tuple[bool, int]:
    """Whether the process ended in time, and its peak resident size in bytes."""
    # Popen.wait would reap the child and lose its resource usage.
    handle = os.pidfd_open(process.pid)
    try:
        in_time = bool(select.select([handle], [], [], timeout)[0])
    finally:
        os.close(handle)
        # The whole group: torch.compile's workers must not run on into the next measurement.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return in_time, usage.ru_maxrss * 1024


def measure(run: Measurement, variables: dict[str, str] | None, timeout: float) -> None:
    """Run the measurement's command and fill in its outcome."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            process = subprocess.Popen(
                run.command, env=variables, stdout=stdout, stderr=stderr, process_group=0
            )
        except OSError as error:
            run.status, run.detail = "failed", str(error)
            return
        in_time, run.peak_rss_bytes = wait(process, timeout)
        run.wall_seconds = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        output, errors = stdout.read(), stderr.read().decode(errors="replace").strip()

    if not in_time:
        run.status, run.detail = "timed out", f"after {timeout:g} s"
    elif process.returncode < 0:
        run.status, run.detail = "killed", f"signal {-process.returncode}"
    elif process.returncode > 0:
        lines = errors.splitlines() or [f"exit status {process.returncode}"]
        # A traceback may end in advice, after the line that names the error.
        causes = [line for line in lines if "error:" in line.lower()] or lines
        run.status, run.detail = "failed", causes[-1].strip()[:200]
    elif run.is_whole_process:
        run.epoch_seconds = run.wall_seconds
    else:
        try:
            report = json.loads(output)
            run.report, run.epoch_seconds = report, float(report["epoch_seconds"])
        except (ValueError, KeyError, TypeError):
            run.epoch_seconds = 0.0
        if not run.epoch_seconds > 0:
            run.status, run.detail = "failed", "no JSON object with a positive epoch_seconds"


def plan(row: Row, dropout: float, binary: Path, args: argparse.Namespace) -> list[Planned]:
    """The runs of one row at one dropout rate."""
    data = workload(row.graph, args, args.planetoid if row.graph == CORA else None)
    command = backedge_command(binary, data, row, dropout, row.epochs)
    runs: list[Planned] = [(Measurement(row.name, BACKEDGE, dropout, command), None)]
    for peer in PEERS:
        wanted = matches(peer.name, args.peers) and (args.all_peers or not peer.is_slow_on(row))
        if wanted and peer.applies_to(row):
            prefix = args.peers_dir / peer.environment
            command = peer_command(prefix, peer, data, row, dropout)
            run = Measurement(row.name, peer.name, dropout, command)
            runs.append((run, peer_variables(prefix)))
    return runs


def sides(runs: list[Measurement]) -> tuple[Measurement, list[Measurement]]:
    """Backedge's best run or a failed one, and the peers' runs that finished."""
    ours = min((run for run in runs if run.runner == BACKEDGE), key=lambda run: run.epoch_seconds)
    return ours, [run for run in runs if run.runner != BACKEDGE and run.status == "ok"]


def time_cells(runs: list[Measurement]) -> list[str]:
    ours, peers = sides(runs)
    step = format_time(ours.epoch_seconds) if ours.status == "ok" else ours.status
    if not peers:
        return [step, "-", "-"]
    best = min(peers, key=lambda run: run.epoch_seconds)
    ratio = f"{best.epoch_seconds / ours.epoch_seconds:.2f}x" if ours.status == "ok" else "-"
    return [step, f"{format_time(best.epoch_seconds)}, {best.runner}", ratio]


def memory_cells(runs: list[Measurement]) -> list[str]:
    ours, peers = sides(runs)
    peak = format_size(ours.peak_rss_bytes) if ours.status == "ok" else "-"
    if not peers:
        return [peak, "-"]
    best = min(peers, key=lambda run: run.peak_rss_bytes)
    return [peak, f"{format_size(best.peak_rss_bytes)}, {best.runner}"]


def print_table(rows: list[Row], dropouts: list[float], runs: list[Measurement]) -> None:
    header = ["Row"]
    for dropout in dropouts:
        label = f"dropout {dropout:g}" if dropout else "no dropout"
        header += [f"Backedge, {label}", "Fastest peer", "Ratio"]
    header += ["Backedge's peak RSS", "Leanest peer's peak RSS"]
    lines = [header, ["---"] * len(header)]
    for row in rows:
        groups = [[r for r in runs if (r.row, r.dropout) == (row.name, p)] for p in dropouts]
        times = [cell for group in groups for cell in time_cells(group)]
        lines.append([row.name, *times, *memory_cells(groups[0])])
    for line in lines:
        print(f"| {' | '.join(line)} |")
    print(f"\nPeak RSS is at dropout {dropouts[0]:g}.", end=" ")
    print("A peer's is under tcmalloc, and includes Python's imports.")


def conclude(runs: list[Measurement]) -> int:
    """List the runs that did not finish, and give the exit status."""
    if unfinished := [run for run in runs if run.status != "ok"]:
        print("\nRuns that did not finish:\n")
        for run in unfinished:
            print(f"- {run}")
    return int(any(run.runner == BACKEDGE for run in unfinished))


def absolute(path: str) -> Path:
    return Path(path).resolve()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--peers-dir", type=absolute, default=ROOT / "target/peers", help="default: target/peers")
    add(
        "--data-dir",
        type=absolute,
        default=ROOT / "target/workloads",
        help="workloads found here are reused; default: target/workloads",
    )
    add("--binary", type=absolute, metavar="PATH", help="time this program, and skip the build")
    add("--json", type=absolute, metavar="FILE", help="write every measurement here")
    add("--rows", nargs="+", metavar="TEXT", help="only rows whose name holds one, e.g. 'cora gcn'")
    add("--peers", nargs="+", metavar="TEXT", help="only peers whose name holds one, e.g. dgl csr")
    add("--rounds", type=positive, default=1, metavar="N", help="take each side's best of so many")
    add("--all-peers", action="store_true", help="also run the configurations that take long")
    add("--timeout", type=float, default=180, metavar="SECONDS", help="for each run; default: 180")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--planetoid", type=absolute, metavar="FOLDER", help="holds ind.cora.*, for Cora's rows")
    add("--dropouts", nargs="+", type=float, default=[0.5, 0.0], metavar="P", help="default: 0.5 0")
    add_shared_arguments(parser)
    args = parser.parse_args()
    for flag, patterns, names in (
        ("--rows", args.rows, [row.name for row in ROWS]),
        ("--peers", args.peers, [peer.name for peer in PEERS]),
    ):
        for pattern in patterns or []:
            if not any(matches(name, [pattern]) for name in names):
                parser.error(f"{flag} {pattern!r} matches none of: {'; '.join(names)}")
    if args.timeout <= 0 or not all(0 <= dropout < 1 for dropout in args.dropouts):
        parser.error("--timeout must be positive, and --dropouts at least 0 and below 1")
    if args.binary and not args.binary.is_file():
        parser.error(f"--binary: {args.binary} is not a file")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: {args.json.parent} is not a folder")
    return args


def install(args: argparse.Namespace, *targets: str) -> Path:
    """Install the peers and build Backedge, whose program this gives."""
    prepare("bash", SCRIPTS / "setup.sh", args.peers_dir)
    if not args.binary:
        prepare("cargo", "build", "--release", *targets)
    return args.binary or ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/backedge"


def build_bench(name: str) -> Path:
    """Build one of the main package's benchmarks, whose program this gives."""
    command = ["cargo", "bench", "--no-run", "--bench", name, "--message-format", "json"]
    lines = subprocess.check_output(command, cwd=ROOT).splitlines()
    return Path(next(it["executable"] for it in map(json.loads, lines) if it.get("executable")))


def measure_all(planned: list[Planned], args: argparse.Namespace) -> list[Measurement]:
    runs = []
    for run, variables in planned:
        measure(run, variables, args.timeout)
        runs.append(run)
        note(f"[{len(runs)}/{len(planned)}] {run}")
        # Written each time, so that an interrupted comparison keeps what it has measured.
        if args.json:
            args.json.write_text(json.dumps([asdict(done) for done in runs], indent=2) + "\n")
    return runs


def main() -> int:
    args = parse_arguments()
    rows = [row for row in ROWS if matches(row.name, args.rows)]
    if not args.planetoid and any(row.graph == CORA for row in rows):
        note("skipping Cora's rows: they need --planetoid FOLDER")
        rows = [row for row in rows if row.graph != CORA]
    if not rows:
        return 1

    binary = install(args)
    turns = [(row, p) for _ in range(args.rounds) for row in rows for p in args.dropouts]
    planned = [run for row, p in turns for run in plan(row, p, binary, args)]
    runs = measure_all(planned, args)
    print_table(rows, args.dropouts, runs)
    return conclude(runs)


if __name__ == "__main__":
    sys.exit(main())
