"""Where a model runs, and in what precision."""

import logging

import torch

from .processes import processes

Device = str | int | torch.device | None
DType = str | torch.dtype | None

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_OVERFLOW_FLOAT16 = ("gemma2", "gemma3", "glm4")

logger = logging.getLogger(__name__)


def choose_device(device: Device = None) -> torch.device:
    """The device asked for, or the one that accelerate gives this process."""
    if device is None:
        return processes(on_cpus_too=False).device
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"device {device!r} is not available: {error}") from error


def choose_dtype(dtype: DType, device: torch.device) -> torch.dtype:
    """The dtype asked for, or the kind of half precision that the device has. Emulated, it is slower than float32."""
    if dtype is None:
        if has_bfloat16(device):
            return torch.bfloat16
        # Every GPU of Apple's, and NVIDIA's from before bfloat16, has float16.
        return torch.float16 if device.type in ("cuda", "mps") else torch.float32
    if isinstance(dtype, torch.dtype):
        return dtype
    if dtype not in _DTYPES:
        raise ValueError(f"unknown dtype {dtype!r}; choose from {', '.join(_DTYPES)}")
    return _DTYPES[dtype]


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu":
        return False
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def safe_dtype(dtype: DType, model_type: str) -> DType:
    """Some families were trained in bfloat16 with activations beyond float16's range, and give only NaN in it."""
    if dtype in (torch.float16, "float16") and model_type.startswith(_OVERFLOW_FLOAT16):
        logger.warning("%s models overflow in float16, so this one runs in float32.", model_type)
        return torch.float32
    return dtype
