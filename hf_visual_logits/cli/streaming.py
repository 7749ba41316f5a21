"""Showing a story in a terminal while it is written."""

import re
import sys

_UNSETTLED = re.compile(r"(?:\s*\S+){1,2}\s*$")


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
