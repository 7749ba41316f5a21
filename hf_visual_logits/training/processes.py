"""What the processes of one run must agree on."""

from collections.abc import Callable
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list

T = TypeVar("T")


def training_device() -> torch.device:
    """This process's device. The first call joins the other processes."""
    return PartialState(cpu=not torch.accelerator.is_available()).device


def on_main_process(action: Callable[[], T]) -> T:
    """One process acts. All get its result or its error, so that none is left waiting for the others."""
    result, error = None, None
    if PartialState().is_main_process:
        try:
            result = action()
        except (ValueError, OSError) as caught:
            error = caught
    result, shared_error = broadcast_object_list([result, error])
    if error or shared_error:
        raise error or shared_error
    return result
