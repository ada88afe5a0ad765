"""A transformers model whose weights stay as they were saved, and whose arithmetic is float32."""

import weakref
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from domainlens.models.architectures.operations.linear import linear


class _InFloat32(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        return weight.float()


def read_in_float32(model: Any) -> None:
    """Changes the model in place, which is then for reading alone."""
    from transformers.activations import NewGELUActivation
    from transformers.pytorch_utils import Conv1D

    model.eval().requires_grad_(False)
    for module in list(model.modules()):
        if type(module) in (nn.Linear, Conv1D):
            module.forward = partial(_linear, weakref.proxy(module), type(module) is Conv1D)
        elif type(module) is NewGELUActivation:  # the same formula, in one pass instead of eight
            module.forward = nn.GELU("tanh").forward
        for name, buffer in module.named_buffers(recurse=False):
            if buffer.is_floating_point():
                setattr(module, name, buffer.float())
        for name, weight in list(module.named_parameters(recurse=False)):
            if weight.is_floating_point() and weight.dtype != torch.float32:
                parametrize.register_parametrization(module, name, _InFloat32(), unsafe=True)


def _linear(module: Any, transposed: bool, x: Tensor) -> Tensor:
    return linear(x.float(), module.weight.T if transposed else module.weight, module.bias)
