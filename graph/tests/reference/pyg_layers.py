#!/usr/bin/env python3
"""Write PyG's f64 outputs and gradients for GCN, SAGE and GAT as CASE.safetensors, in this folder.

Needs torch 2.13, torch_geometric 2.8 and safetensors: the pyg-openblas environment of
benches/peers/setup.sh, after `pip install safetensors`. torch_scatter must be absent, since its
max gives a tie's whole gradient to one arc, where torch shares it evenly.

Tensors: `edge_index` (sources, then targets), `x`, `x_dst` if bipartite, `edge_weight` if weighted,
`param.KEY` for each key of the state dict, `out`, `upstream`, and `grad.NAME`, the gradient of
sum(out * upstream), for each input and parameter. GAT adds `attention.edge_index` and
`attention.weights`. The metadata holds the layer, its widths and all of its options.
"""

import zlib
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch_geometric.nn import GATConv, GCNConv, SAGEConv

Options = dict[str, bool | int | float | str]


@dataclass(frozen=True)
class Graph:
    arcs: list[tuple[int, int]]
    sources: int
    targets: int | None = None  # set if bipartite


def graph(arcs: str, sources: int, targets: int | None = None) -> Graph:
    return Graph([(int(arc[0]), int(arc[-1])) for arc in arcs.split()], sources, targets)


# 0>1 and 3>2 are doubled, 2 has a loop, 5 is isolated, 7 only sends and 8 only receives.
DIRECTED = graph("3>2 0>1 6>4 2>2 7>0 1>3 4>8 0>1 2>0 4>2 7>4 1>0 3>2 6>1 0>6 1>8 0>2 3>4", 9)
# 0-1 is doubled, 2 has a loop and 5 is isolated.
SYMMETRIC = graph(
    "3>2 0>1 6>4 2>2 7>0 1>0 4>8 0>1 2>0 4>2 1>3 2>3 4>6 0>7 8>4 1>0 0>2 2>4 3>1 8>7 7>8", 9
)
# 0>1 is doubled, 2>2 is no loop, source 5 and target 3 are isolated.
BIPARTITE = graph("3>2 0>1 6>4 2>2 7>0 1>5 4>0 0>1 8>0 4>2 7>4 1>0 8>2 6>1", 9, 6)

LAYERS = {"gcn": GCNConv, "sage": SAGEConv, "gat": GATConv}
DEFAULTS: dict[str, Options] = {
    "gcn": {"normalize": True, "add_self_loops": True, "bias": True},
    "sage": {"aggr": "mean", "normalize": False, "root_weight": True, "bias": True},
    "gat": {
        "heads": 1,
        "concat": True,
        "negative_slope": 0.2,
        "add_self_loops": True,
        "bias": True,
    },
}


@dataclass(frozen=True)
class Case:
    name: str  # starts with the layer's
    inputs: int
    outputs: int
    options: Options = field(default_factory=dict)
    graph: Graph = DIRECTED
    target_inputs: int | None = None  # set if targets have a width of their own
    weighted: bool = False
    ties: bool = False

    @property
    def layer(self) -> str:
        return self.name.partition("_")[0]


NO_LOOPS: Options = {"add_self_loops": False}
CASES = [
    Case("gcn_widening", 3, 5),
    Case("gcn_narrowing", 5, 3),
    Case("gcn_weighted", 3, 5, weighted=True),
    Case("gcn_weighted_no_self_loops", 5, 3, NO_LOOPS, weighted=True),
    Case("gcn_unnormalized", 3, 5, {"normalize": False, **NO_LOOPS}),
    Case("gcn_unnormalized_weighted", 5, 3, {"normalize": False, **NO_LOOPS}, weighted=True),
    Case("gcn_no_bias", 3, 5, {"bias": False}),
    Case("gcn_symmetric", 5, 3, graph=SYMMETRIC),
    # The two directions of an edge weigh differently, so the matrix is not its own transpose.
    Case("gcn_symmetric_weighted", 5, 3, graph=SYMMETRIC, weighted=True),
    *(Case(f"sage_{aggr}_widening", 3, 5, {"aggr": aggr}) for aggr in ("mean", "sum", "max")),
    *(Case(f"sage_{aggr}_narrowing", 5, 3, {"aggr": aggr}) for aggr in ("mean", "sum", "max")),
    Case("sage_normalized", 3, 5, {"normalize": True}),
    Case("sage_no_root_weight", 3, 5, {"root_weight": False}),
    Case("sage_bipartite", 5, 3, graph=BIPARTITE, target_inputs=4),
    Case("sage_max_ties", 5, 3, {"aggr": "max"}, ties=True),
    Case("sage_symmetric", 5, 3, graph=SYMMETRIC),
    Case("gat_one_head", 3, 5),
    Case("gat_heads_joined", 5, 4, {"heads": 3}),
    Case("gat_heads_averaged", 5, 4, {"heads": 3, "concat": False}),
    Case("gat_slope", 3, 4, {"heads": 2, "negative_slope": 0.05}),
    Case("gat_no_self_loops", 3, 4, {"heads": 2, **NO_LOOPS}),
    Case("gat_bipartite", 5, 3, {"heads": 2, **NO_LOOPS}, BIPARTITE, target_inputs=4),
    Case("gat_bipartite_shared", 5, 3, {"heads": 2, **NO_LOOPS}, BIPARTITE),
    Case("gat_wide_heads", 3, 17, {"heads": 2}),
    Case("gat_symmetric", 3, 4, {"heads": 2}, SYMMETRIC),
]


def random_inputs(case: Case) -> dict[str, Tensor]:
    x = torch.randn(case.graph.sources, case.inputs)
    # Ties avoid zero, where torch counts its zeroed output as one more tied element.
    inputs = {"x": torch.where(x > 0, 1.5, -0.5) if case.ties else x}
    if case.graph.targets:
        inputs["x_dst"] = torch.randn(case.graph.targets, case.target_inputs or case.inputs)
    if case.weighted:
        inputs["edge_weight"] = torch.rand(len(case.graph.arcs)) * 1.5 + 0.25
    return {name: tensor.requires_grad_() for name, tensor in inputs.items()}


def tensors(case: Case) -> dict[str, Tensor]:
    widths = (case.inputs, case.target_inputs) if case.target_inputs else case.inputs
    layer = LAYERS[case.layer](widths, case.outputs, **(DEFAULTS[case.layer] | case.options))
    # Seeded by name, so that adding a case changes no other.
    torch.manual_seed(zlib.crc32(case.name.encode()))
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    leaves = random_inputs(case)
    leaves |= {f"param.{key}": value for key, value in layer.state_dict(keep_vars=True).items()}

    edge_index = torch.tensor(case.graph.arcs).T
    result = {"edge_index": edge_index, **leaves}
    x = (leaves["x"], leaves["x_dst"]) if case.graph.targets else leaves["x"]
    if case.layer == "gat":
        out, (arcs, weights) = layer(x, edge_index, return_attention_weights=True)
        result |= {"attention.edge_index": arcs, "attention.weights": weights}
    elif case.weighted:
        out = layer(x, edge_index, leaves["edge_weight"])
    else:
        out = layer(x, edge_index)

    upstream = torch.randn_like(out)
    (out * upstream).sum().backward()
    result |= {"out": out, "upstream": upstream}
    result |= {f"grad.{name}": leaf.grad for name, leaf in leaves.items()}
    assert all(tensor.isfinite().all() for tensor in result.values()), case.name
    return {name: tensor.detach().contiguous().clone() for name, tensor in result.items()}


def metadata(case: Case) -> dict[str, str]:
    fields: Options = {"layer": case.layer, "in": case.inputs, "out": case.outputs}
    if case.target_inputs:
        fields["in_dst"] = case.target_inputs
    fields |= DEFAULTS[case.layer] | case.options
    return {key: str(value).lower() for key, value in fields.items()}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    for case in CASES:
        save_file(tensors(case), Path(__file__).parent / f"{case.name}.safetensors", metadata(case))


if __name__ == "__main__":
    main()
