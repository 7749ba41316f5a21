"""Running and training a writer on a CPU with 8-bit weights, which it reads four times as fast as 32-bit ones."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from transformers import PreTrainedModel

_MIXED_CHANNELS = 64
_ROWS_AT_ONCE = 128  # A whole layer in float32 would be slow to allocate.
_LARGEST = torch.iinfo(torch.int8).max


def has_eight_bit(device: torch.device) -> bool:
    """Torch has deprecated these kernels, but its newer ones need AVX-512."""
    return device.type == "cpu" and _choose_engine()


@cache
def _choose_engine() -> bool:
    """Selects the first of torch's engines that multiplies rightly. A build may list one that it cannot run."""
    weight = torch.linspace(-1, 1, 4 * _MIXED_CHANNELS).view(4, -1)
    with suppress(AttributeError, ImportError):  # from a release that has removed them
        backend = torch.backends.quantized
        for engine in dict.fromkeys([backend.engine, *backend.supported_engines]):
            with suppress(RuntimeError):
                backend.engine = engine
                if torch.allclose(EightBitLinear(weight)(weight), weight @ weight.T, rtol=0.05):
                    return True
    return False


class EightBitLinear(nn.Module):
    """A linear layer whose weights and inputs are both rounded to integers.

    A language model has a few channels far larger than the rest, which would leave the rest no precision. So weights
    and inputs are turned by the same rotation, which spreads those channels out and leaves the product as it was
    (Ashkboos et al., 2024, "QuaRot").
    """

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        from torch.ao.nn.quantized.dynamic import Linear

        super().__init__()
        size = math.gcd(weight.shape[1], _MIXED_CHANNELS)
        self._rotation = _hadamard(size) / math.sqrt(size)
        self._scales = torch.empty(len(weight), 1)
        self._bias = None if bias is None else bias.detach().float()
        # The kernel rounds a batch to the range that it finds. With this row in it, no row depends on another.
        self._whole_range = torch.linspace(-1, 1, weight.shape[1])[None]
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            like = torch.quantize_per_tensor(self._whole_range, 1 / _LARGEST, 0, torch.qint8)
            rounded = torch.empty_quantized(weight.shape, like)
            for start in range(0, len(weight), _ROWS_AT_ONCE):
                rows = slice(start, start + _ROWS_AT_ONCE)
                rounded[rows], self._scales[rows] = self._normalised(weight[rows].detach())
            kernel = Linear(1, 1, bias_=False)  # At its full size, it would first pack weights of its own.
            kernel.set_weight_bias(rounded, None)
        # As a submodule, the kernel would be unpacked for every `state_dict()`.
        self._multiply, self._rounded = kernel.forward, kernel.weight

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        outputs = _Product.apply(rows, self) if rows.requires_grad else self.product(rows)
        return (outputs if self._bias is None else outputs + self._bias).unflatten(0, inputs.shape[:-1])

    def product(self, rows: Tensor) -> Tensor:
        """[rows, outputs], without the bias."""
        rows, scales = self._normalised(rows)
        return self._multiply(torch.cat([rows, self._whole_range]))[:-1].mul_(scales).mul_(self._scales.T)

    @cached_property
    def transposed_product(self) -> Callable[[Tensor], Tensor]:
        """For the backward pass. It takes as much memory again, so only a layer that a gradient reaches has one."""
        rotated = self._rounded().dequantize().mul_(self._scales)
        weight = (rotated.view(-1, len(self._rotation)) @ self._rotation.T).view(rotated.shape)
        return EightBitLinear(weight.T).product

    def _normalised(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The rows rotated and brought between -1 and 1, and what each was divided by."""
        rotated = (rows.float().reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)
        scales = rotated.abs().amax(-1, keepdim=True).clamp_min(torch.finfo(torch.float32).tiny)
        return rotated.div_(scales), scales


def _hadamard(size: int) -> Tensor:
    """Sylvester's matrix of ones and minus ones, for a power of two."""
    return torch.kron(torch.tensor([[1.0, 1], [1, -1]]), _hadamard(size // 2)) if size > 1 else torch.ones(1, 1)


class _Product(torch.autograd.Function):
    """The gradient is that of the exact product, rounded in the same way. The weights are frozen, and get none."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, layer: EightBitLinear) -> Tensor:
        ctx.layer = layer
        return layer.product(rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.layer.transposed_product(gradient), None


def to_eight_bit(model: PreTrainedModel, base_weights: Path | None = None) -> None:
    """Rounds the linear layers of the base. The adapter and all else are left in float32."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Linear) and "lora_" not in name:
            weight = _stored(base_weights, f"{name.removesuffix('.base_layer')}.weight", layer.weight)
            model.set_submodule(name, EightBitLinear(weight, layer.bias))
    model.float()


def _stored(file: Path | None, name: str, loaded: Tensor) -> Tensor:
    """A loaded model's weights share one map of their file, so each that was read would stay in memory to the end."""
    if file is None:
        return loaded
    with safe_open(file, "pt") as weights:
        return weights.get_tensor(name) if name in weights.keys() else loaded  # noqa: SIM118 (it is no dict)


def is_eight_bit(model: nn.Module) -> bool:
    return any(isinstance(module, EightBitLinear) for module in model.modules())
