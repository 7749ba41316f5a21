"""Where a model runs, and in what precision."""

import torch
from accelerate import PartialState

Device = str | int | torch.device | None
DType = str | torch.dtype | None

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def choose_device(device: Device = None) -> torch.device:
    """The device asked for, or the one that accelerate gives this process."""
    if device is None:
        return PartialState().device
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"device {device!r} is not available: {error}") from error


def choose_dtype(dtype: DType, device: torch.device) -> torch.dtype:
    """The dtype asked for, or bfloat16 where the processor has it. Emulated, it is slower than float32."""
    if dtype is None:
        return torch.bfloat16 if has_bfloat16(device) else torch.float32
    if isinstance(dtype, torch.dtype):
        return dtype
    if dtype not in _DTYPES:
        raise ValueError(f"unknown dtype {dtype!r}; choose from {', '.join(_DTYPES)}")
    return _DTYPES[dtype]


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
