"""PyTorch's pointwise ops."""

from collections.abc import Callable
from math import inf, nan

import torch
import torch.nn.functional as functional

from .cases import Cases, exact, indices, values

Function = Callable[..., torch.Tensor]

# Where a function is defined, if not everywhere.
DOMAINS = {
    **dict.fromkeys(["sqrt", "rsqrt", "recip", "powf", "log", "log2", "log10"], (0.1, 9.0)),
    **dict.fromkeys(["asin", "acos", "atanh", "log1p"], (-0.99, 0.99)),
    "acosh": (1.01, 9.0),
    "logit": (0.01, 0.99),
}

# With the parameters of the table's samples.
UNARY: dict[str, Function] = {
    "scale": lambda x: x * -1.5,
    "shift": lambda x: x + 0.75,
    "powi": lambda x: x**3,
    "powf": lambda x: x**1.7,
    "recip": torch.reciprocal,
    "clamp": lambda x: x.clamp(-1.0, 1.5),
    "clamp_min": lambda x: x.clamp_min(-1.0),
    "clamp_max": lambda x: x.clamp_max(1.5),
    "nan_to_num": lambda x: x.nan_to_num(0.5, 9.0, -7.0),
    "log_sigmoid": functional.logsigmoid,
    "leaky_relu": lambda x: functional.leaky_relu(x, 0.2),
    "scaled_elu": lambda x: 1.5 * functional.elu(x),
    "celu": lambda x: functional.celu(x, 1.5),
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    # PyTorch's own rounds the slope, a sixth, to single precision.
    "hardsigmoid": lambda x: functional.relu6(x + 3) / 6,
}
SAME_NAME = """neg abs square sqrt rsqrt exp expm1 exp2 log log1p log2 log10 sin cos tan asin acos
atan sinh cosh tanh asinh acosh atanh erf erfc sign floor ceil round trunc frac sigmoid logit"""
ACTIVATIONS = "relu elu selu silu gelu softplus mish softsign hardtanh relu6 hardswish"
UNARY |= {name: getattr(torch, name) for name in SAME_NAME.split()}
UNARY |= {name: getattr(functional, name) for name in ACTIVATIONS.split()}

BINARY = "add sub mul div maximum minimum pow atan2 hypot logaddexp remainder fmod copysign xlogy"
KINKS = [-3.0, -2.5, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 6.0]
SPECIAL = [-inf, -1.0, 0.0, 0.5, 1.0, inf, nan]


def add_unary(cases: Cases) -> None:
    for name, function in UNARY.items():
        low, high = DOMAINS.get(name, (-7.0, 7.0))
        cases.add(name, [values(2, 5, low=low, high=high)], function)
        if name not in DOMAINS:
            cases.add(name, [exact(KINKS)], function)
    for name in ["sqrt", "log", "powf", "asin", "acos", "atanh", "logit"]:
        cases.add(name, [exact([0.0, 1.0])], UNARY[name])
    cases.add("nan_to_num", [exact(SPECIAL)], UNARY["nan_to_num"])
    for name in ["neg", "abs", "sign", "square", "relu", "floor", "round"]:
        cases.add(name, [torch.arange(-3, 4)], UNARY[name])
    mask = values(3, 4) > 0
    cases.add("scale_by_mask", [values(3, 4), mask], lambda x, m: torch.where(m, 2 * x, -0.5 * x))
    cases.add("relu_by_mask", [values(3, 4), mask], lambda x, m: 2 * x.relu() * m)


def add_binary(cases: Cases) -> None:
    for name in BINARY.split():
        function = getattr(torch, name)
        a = values(3, 4, low=0.1 if name == "pow" else -4.0, high=4.0)
        b = values(4, low=0.1 if name == "xlogy" else -3.0, high=3.0)
        cases.add(name, [a, b], function)
        cases.add(f"{name}/number", [a], lambda a, function=function: function(a, exact(0.7)))
    for name in ["maximum", "minimum", "logaddexp"]:
        cases.add(
            name, [exact([1.0, 800.0, -inf]), exact([1.0, -800.0, 2.0])], getattr(torch, name)
        )
    for name in ["add", "mul", "maximum", "remainder", "fmod"]:
        cases.add(name, [torch.arange(-4, 5)[:, None], torch.tensor([-3, 2])], getattr(torch, name))
    cases.add("pow", [exact([0.0] * 5), exact([-1.0, 0.0, 0.5, 1.0, 2.0])], torch.pow)
    cases.add("pow", [exact([-2.0, -2.0, -2.0, 3.0]), exact([2.0, -3.0, 0.5, 0.0])], torch.pow)
    cases.add("atan2", [exact([0.0, 0.0, 1.0, -1.0]), exact([0.0, -1.0, 0.0, -1.0])], torch.atan2)
    cases.add("copysign", [exact([0.0, 2.0, -2.0]), exact([-1.0, -0.0, 0.0])], torch.copysign)
    cases.add("xlogy", [exact([0.0, 0.0, 1.0]), exact([2.0, -1.0, 0.0])], torch.xlogy)
    cases.add("lerp", [values(3, 4), values(4), values(3, 1, low=-0.5, high=1.5)], torch.lerp)
    cases.add("lerp/number", [values(3, 1), values(4)], lambda a, b: a.lerp(b, 0.3))
    cases.add(
        "operators",
        [values(2, 3, low=0.5)],
        lambda x: (1 - x) * (2 / x) + -(x / 3) * (x - 0.5),
    )


def add_conditions(cases: Cases) -> None:
    special = exact(SPECIAL)
    for name in ["eq", "ne", "lt", "le", "gt", "ge"]:
        relation = getattr(torch, name)
        cases.add(name, [special[:, None], special], relation)
        for x in [special, torch.arange(-1, 3), torch.tensor([False, True])]:
            cases.add(f"{name}/number", [x], lambda x, relation=relation: relation(x, 0.5))
    for name in ["isnan", "isinf", "isfinite"]:
        for x in [special, torch.arange(2), torch.tensor([False, True])]:
            cases.add(name, [x], getattr(torch, name))
    near = exact([*SPECIAL, 0.125, 0.75, 1.375, 1.5])
    cases.add("isclose", [near[:, None], near], lambda a, b: a.isclose(b, 0.25, 0.125))
    for a in [exact([1.25, inf]), exact([1.5, inf])]:
        cases.add(
            "allclose",
            [a, exact([1.0, inf])],
            lambda a, b: torch.tensor(a.allclose(b, 0.25, 0.125)),
        )
    truths = torch.tensor([False, True])
    cases.add("logical_not", [truths], torch.logical_not)
    for name in ["logical_and", "logical_or", "logical_xor"]:
        cases.add(name, [truths[:, None], truths], getattr(torch, name))
    mask = values(3, 4) > 0
    cases.add("select", [mask, values(3, 1), values(4)], torch.where)
    for x in [values(2, 3, 4), indices(3, 4, bound=9)]:
        cases.add("masked_fill", [x, mask], lambda x, mask: x.masked_fill(mask, -3))


def add_to(cases: Cases) -> None:
    add_unary(cases)
    add_binary(cases)
    add_conditions(cases)
