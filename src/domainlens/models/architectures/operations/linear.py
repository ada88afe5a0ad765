"""A linear layer, through oneDNN where that is faster."""

import torch
from torch import Tensor
from torch.nn import functional

# The operator is private, so the public one takes over wherever it is missing.
_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Where no gradient is needed, oneDNN's float32 product is twice MKL's on AMD's AVX-512."""
    if (
        _ONEDNN
        and x.device.type == "cpu"
        and x.dtype == torch.float32
        and not torch.is_grad_enabled()
    ):
        output: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
        return output
    return functional.linear(x, weight, bias)
