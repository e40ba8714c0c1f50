#!/usr/bin/env python3
"""Write the f64 results of PyTorch's optimisers as optimisers.safetensors, in this folder.

Needs torch 2.13 and safetensors: the pyg-openblas environment of benches/peers/setup.sh, after
`pip install safetensors`.

Tensors: `start` (3 x 5), `gradients` (6 x 3 x 5), and under each optimiser's name the parameter
after one step with each gradient.
"""

from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.optim import SGD, Adam

OPTIMISERS = {
    "adam": partial(Adam, lr=0.01),
    # Adam adds the decay to the gradient, unlike AdamW.
    "adam_decay": partial(Adam, lr=0.01, weight_decay=0.1, betas=(0.8, 0.9), eps=1e-6),
    "sgd": partial(SGD, lr=0.1),
    "sgd_momentum": partial(SGD, lr=0.1, momentum=0.9, weight_decay=0.01),
}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    start, gradients = torch.randn(3, 5), torch.randn(6, 3, 5)
    tensors = {"start": start, "gradients": gradients}
    for name, build in OPTIMISERS.items():
        parameter = start.clone().requires_grad_()
        optimiser = build([parameter])
        for gradient in gradients:
            parameter.grad = gradient.clone()
            optimiser.step()
        tensors[name] = parameter.detach()
    save_file(tensors, Path(__file__).parent / "optimisers.safetensors")


if __name__ == "__main__":
    main()
