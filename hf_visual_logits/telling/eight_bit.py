"""Running a writer on a CPU with 8-bit weights, which it reads four times as fast as 32-bit ones."""

import math
import warnings
from pathlib import Path

import torch
from safetensors import safe_open
from scipy.linalg import hadamard
from torch import Tensor, nn
from transformers import PreTrainedModel

_MIXED_CHANNELS = 64
_ROWS_AT_ONCE = 128  # A whole layer in float32 would be slow to allocate.
_LARGEST = torch.iinfo(torch.int8).max


def has_eight_bit(device: torch.device) -> bool:
    """The kernels are those of torch's x86 builds. Torch has deprecated them, and its newer ones need AVX-512."""
    backend = getattr(torch.backends, "quantized", None)
    has_kernels = hasattr(torch, "quantize_per_tensor") and "fbgemm" in getattr(backend, "supported_engines", ())
    return device.type == "cpu" and has_kernels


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
        self._rotation = torch.tensor(hadamard(size), dtype=torch.float32) / math.sqrt(size)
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
        self._multiply = kernel.forward  # As a submodule, it would be unpacked for every `state_dict()`.

    def forward(self, inputs: Tensor) -> Tensor:
        rows, scales = self._normalised(inputs.detach().flatten(0, -2))
        outputs = self._multiply(torch.cat([rows, self._whole_range]))[:-1].mul_(scales).mul_(self._scales.T)
        return (outputs if self._bias is None else outputs + self._bias).unflatten(0, inputs.shape[:-1])

    def _normalised(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The rows rotated and brought between -1 and 1, and what each was divided by."""
        rotated = (rows.float().reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)
        scales = rotated.abs().amax(-1, keepdim=True).clamp_min(torch.finfo(torch.float32).tiny)
        return rotated.div_(scales), scales


def to_eight_bit(model: PreTrainedModel, base_weights: Path | None) -> None:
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
