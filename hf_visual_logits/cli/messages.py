"""How the commands print: messages to standard error, tables to standard output."""

import io
import sys


def print_any_character() -> None:
    """Output that goes to a file or a pipe is UTF-8, like all our files. A terminal gets escapes for what it lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).split())


def quieten_libraries() -> None:
    """Leave standard error to our own messages and to downloads. This imports transformers, so call it late."""
    from huggingface_hub.utils import enable_progress_bars
    from huggingface_hub.utils import logging as hub_logging
    from transformers import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    hub_logging.set_verbosity_error()
    enable_progress_bars()
