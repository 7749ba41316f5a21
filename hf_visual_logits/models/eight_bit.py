"""A linear layer with 8-bit weights, which a CPU reads four times as fast as 32-bit ones."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

_MIXED_CHANNELS = 64
_ROWS_AT_ONCE = 128  # A whole layer in float32 would be slow to allocate.
_ROWS_PER_KERNEL = 8192  # Packing an output layer whole takes four times as long as packing it in parts.
_LARGEST = torch.iinfo(torch.int8).max
_TINY = torch.finfo(torch.float32).tiny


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
                if torch.allclose(EightBitLinear(Rounded.of(weight))(weight), weight @ weight.T, rtol=0.05):
                    return True
    return False


class Rounded(NamedTuple):
    """A rotated matrix, as integers [outputs, inputs] and each row's largest magnitude [outputs, 1]."""

    integers: Tensor
    scales: Tensor

    @classmethod
    def of(cls, weight: Tensor, change: tuple[Tensor, Tensor] | None = None) -> Self:
        """`change` is the two factors of a matrix that is added first."""
        integers, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), 1)
        for start in range(0, len(weight), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            exact = weight[rows].detach().float()
            normalised, scales[rows] = _normalised(exact.addmm(change[0][rows], change[1]) if change else exact)
            integers[rows] = normalised.mul_(_LARGEST).round_()
        return cls(integers, scales)

    def flat(self) -> np.ndarray:
        return np.concatenate([part.numpy().view(np.int8).ravel() for part in (self.scales, self.integers)])

    @classmethod
    def from_flat(cls, flat: np.ndarray, outputs: int) -> Self:
        scales, integers = (part.reshape(outputs, -1) for part in np.split(flat, [outputs * torch.float32.itemsize]))
        return cls(torch.from_numpy(integers), torch.tensor(scales.view(np.float32)))


class EightBitLinear(nn.Module):
    """A linear layer whose weights and inputs are both rounded to integers.

    A language model has a few channels far larger than the rest, which would leave the rest no precision. So weights
    and inputs are turned by the same rotation, which spreads those channels out and leaves the product as it was
    (Ashkboos et al., 2024, "QuaRot").
    """

    def __init__(self, weight: Rounded, bias: Tensor | None = None) -> None:
        super().__init__()
        self._scales = weight.scales.T
        self._bias = None if bias is None else bias.detach().float()
        # The kernel rounds a batch to the range that it finds. With this row in it, no row depends on another.
        self._whole_range = torch.linspace(-1, 1, weight.integers.shape[1])[None]
        # As submodules, the kernels would be unpacked for every `state_dict()`.
        self._kernels = [_packed(part) for part in weight.integers.split(_ROWS_PER_KERNEL)]

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        outputs = _Product.apply(rows, self) if rows.requires_grad else self.product(rows)
        return (outputs if self._bias is None else outputs + self._bias).view(*inputs.shape[:-1], outputs.shape[1])

    def product(self, rows: Tensor) -> Tensor:
        """[rows, outputs], without the bias."""
        rows, scales = _normalised(rows)
        rows = torch.cat([rows, self._whole_range])
        parts = [kernel.forward(rows) for kernel in self._kernels]
        return (torch.cat(parts, 1) if parts[1:] else parts[0])[:-1].mul_(scales).mul_(self._scales)

    @cached_property
    def transposed_product(self) -> Callable[[Tensor], Tensor]:
        """For the backward pass. It takes as much memory again, so only a layer that a gradient reaches has one."""
        rotated = torch.cat([kernel.weight().dequantize() for kernel in self._kernels]).mul_(self._scales.T)
        rotation = _rotation(rotated.shape[1])
        weight = (rotated.view(-1, len(rotation)) @ rotation.T).view(rotated.shape)
        return EightBitLinear(Rounded.of(weight.T)).product


def _packed(integers: Tensor) -> Any:
    from torch.ao.nn.quantized.dynamic import Linear

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        weight = torch.quantize_per_tensor(torch.zeros(1), 1 / _LARGEST, 0, torch.qint8)
        weight.set_(integers.untyped_storage(), integers.storage_offset(), integers.shape, integers.stride())
        kernel = Linear(1, 1, bias_=False)  # At its full size, it would first pack weights of its own.
        kernel.set_weight_bias(weight, None)
    return kernel


def _normalised(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The rows rotated and brought between -1 and 1, and what each was divided by."""
    rotation = _rotation(rows.shape[1])
    rotated = (rows.float().reshape(-1, len(rotation)) @ rotation).view(rows.shape)
    scales = rotated.abs().amax(-1, keepdim=True).clamp_min_(_TINY)
    return rotated.div_(scales), scales


@cache
def _rotation(channels: int) -> Tensor:
    size = math.gcd(channels, _MIXED_CHANNELS)
    return _hadamard(size) / math.sqrt(size)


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


def is_eight_bit(model: nn.Module) -> bool:
    return any(isinstance(module, EightBitLinear) for module in model.modules())
