"""The processes that were launched together, as by torchrun."""

import atexit

import torch
from accelerate import PartialState


def processes(on_cpus_too: bool = True) -> PartialState:
    """The first call joins the others. A group that the caller has begun is the caller's to end."""
    had_group = _has_group()
    state = PartialState(cpu=on_cpus_too and not torch.accelerator.is_available())
    if _has_group() and not had_group:
        # A thread of the group that frees its last message while Python shuts down aborts the process.
        atexit.register(state.destroy_process_group)
    return state


def _has_group() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()
