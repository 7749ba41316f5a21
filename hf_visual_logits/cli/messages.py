"""How the commands print: messages to standard error, tables to standard output."""

import io
import re
import sys
from collections.abc import Sequence

_UNSETTLED = re.compile(r"(?:\s*\S+){1,2}\s*$")


def print_any_character() -> None:
    """Output that goes to a file or a pipe is UTF-8, like all our files. A terminal gets escapes for what it lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def say_unused(names: Sequence[str]) -> None:
    if names:
        say(f"The story does not use {'this name' if len(names) == 1 else 'these names'}: {', '.join(names)}.")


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


class StoryPrinter:
    """Holds back the last two words, whose spelling or case the next token may change."""

    def __init__(self) -> None:
        self._shown = ""

    def update(self, text: str) -> None:
        settled = _UNSETTLED.sub("", text)
        if settled.startswith(self._shown):
            self._show(settled)

    def finish(self, text: str) -> None:
        if not text.startswith(self._shown):  # Such as a preamble, which is known for one only at its end.
            print()
            self._shown = ""
        self._show(text)
        print()

    def _show(self, text: str) -> None:
        sys.stdout.write(text[len(self._shown) :])
        sys.stdout.flush()
        self._shown = text
