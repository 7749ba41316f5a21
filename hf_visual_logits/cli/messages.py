"""What the commands write to standard error."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).split())


def quieten_libraries() -> None:
    """Leave standard error to our own messages and to downloads. This imports transformers, so call it late."""
    from huggingface_hub.utils import enable_progress_bars, logging as hub_logging
    from transformers import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    hub_logging.set_verbosity_error()
    enable_progress_bars()
