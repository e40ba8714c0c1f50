"""Time the peers' f32 kernels, and print their median seconds as JSON, for compare_kernels.py."""

import argparse
import json
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Array = NDArray[Any]
Calls = dict[str, Callable[[], Any]]

FEWEST_SAMPLES = 3
CHECKED_ROWS = 20
RNG = np.random.default_rng(0)


def random(*shape: int) -> Array:
    return RNG.random(shape, dtype=np.float32) - np.float32(0.5)


def median_seconds(call: Callable[[], Any], budget: float) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while len(times) < FEWEST_SAMPLES or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_gemm(args: argparse.Namespace) -> dict[str, float]:
    m, k, n = args.shape
    a = random(k, m).T if args.transpose == "left" else random(m, k)
    b, out = random(k, n), np.zeros((m, n), dtype=np.float32)
    left, right, result = map(torch.from_numpy, (a, b, out))
    calls: Calls = {
        "OpenBLAS, NumPy": lambda: np.matmul(a, b, out=out),
        "OpenBLAS, PyTorch": lambda: torch.mm(left, right, out=result),
    }
    return {name: median_seconds(call, args.seconds) for name, call in calls.items()}


@dataclass
class Operands:
    """Sorted compressed rows with 32-bit indices, which every peer is fastest on."""

    offsets: Array
    rows: Array
    columns: Array
    values: Array
    # A row for each column of the matrix, and one for each of its rows.
    x: Array
    y: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.y), len(self.x)

    def check(self, kernel: str, result: Any) -> None:  # noqa: ANN401
        """On a few rows, so that no peer is timed on another job."""
        result = np.asarray(result)
        for row in RNG.choice(self.rows, CHECKED_ROWS):
            span = slice(*self.offsets[row : row + 2])
            sources = self.x[self.columns[span]].astype(np.float64)
            if kernel == "sddmm":
                found, expected = result.ravel()[span], sources @ self.y[row]
            else:
                weights = self.values[span] if kernel == "spmm" else np.ones(len(sources))
                found, expected = result[row], weights @ sources
            np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3, err_msg=kernel)


def in_scipy(a: Operands) -> dict[str, Calls]:
    from scipy.sparse import csr_array

    weighted = csr_array((a.values, a.columns, a.offsets), a.shape)
    ones = csr_array((np.ones_like(a.values), a.columns, a.offsets), a.shape)
    return {"spmm": {"@": lambda: weighted @ a.x}, "spmm-sum": {"@": lambda: ones @ a.x}}


def in_torch(a: Operands) -> dict[str, Calls]:
    offsets, columns, values, x, y = map(
        torch.from_numpy, (a.offsets, a.columns, a.values, a.x, a.y)
    )

    def products(values: torch.Tensor) -> Calls:
        matrix = torch.sparse_csr_tensor(offsets, columns, values, a.shape)
        # With a reduction, PyTorch runs a kernel of its own and not the BLAS's.
        return {"@": lambda: matrix @ x, "reduce": lambda: torch.sparse.mm(matrix, x, "sum")}

    pattern = torch.sparse_csr_tensor(offsets, columns, values, a.shape)
    return {
        "spmm": products(values),
        "spmm-sum": products(torch.ones_like(values)),
        "sddmm": {
            "sampled_addmm": lambda: torch.sparse.sampled_addmm(pattern, y, x.T, beta=0).values()
        },
    }


def in_dgl(a: Operands) -> dict[str, Calls]:
    import dgl

    rows, columns, values, x, y = map(torch.from_numpy, (a.rows, a.columns, a.values, a.x, a.y))
    nodes = {"row": a.shape[0], "column": a.shape[1]}
    graph = dgl.heterograph({("column", "to", "row"): (columns, rows)}, nodes)
    graph.create_formats_()
    weights = values[:, None]
    return {
        "spmm": {"u_mul_e_sum": lambda: dgl.ops.u_mul_e_sum(graph, x, weights)},
        "spmm-sum": {"copy_u_sum": lambda: dgl.ops.copy_u_sum(graph, x)},
        "sddmm": {"u_dot_v": lambda: dgl.ops.u_dot_v(graph, x, y)},
    }


LIBRARIES = {"SciPy": in_scipy, "PyTorch": in_torch, "DGL": in_dgl}


def time_sparse(args: argparse.Namespace) -> list[tuple[str, int, str, float]]:
    """The kernel, the width, the peer's call and its seconds."""
    rows, columns = np.load(args.graph)["edge_index"].astype(np.int32)
    order = np.lexsort((columns, rows))
    rows, columns = rows[order], columns[order]
    offsets = np.searchsorted(rows, np.arange(args.shape[0] + 1)).astype(np.int32)
    times = []
    for width in args.widths:
        y, x = (random(count, width) for count in args.shape)
        operands = Operands(offsets, rows, columns, random(len(rows)), x, y)
        for library in args.libraries:
            for kernel, calls in LIBRARIES[library](operands).items():
                for name, call in calls.items():
                    operands.check(kernel, call())
                    seconds = median_seconds(call, args.seconds)
                    times.append((kernel, width, f"{library} `{name}`", seconds))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="of samples for each call")
    jobs = parser.add_subparsers(required=True)
    gemm = jobs.add_parser("gemm")
    gemm.add_argument("shape", type=int, nargs=3, help="m, k and n")
    gemm.add_argument("transpose", choices=["none", "left"])
    gemm.set_defaults(job=time_gemm)
    sparse = jobs.add_parser("sparse")
    sparse.add_argument("graph", help="an .npz file with edge_index; each source has a row")
    sparse.add_argument("shape", type=int, nargs=2, help="rows and columns")
    sparse.add_argument("--widths", type=int, nargs="+", required=True)
    sparse.add_argument("--libraries", nargs="+", choices=LIBRARIES, required=True)
    sparse.set_defaults(job=time_sparse)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print(json.dumps(args.job(args)))


if __name__ == "__main__":
    main()
