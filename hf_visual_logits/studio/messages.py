"""Names and errors as the page can show them."""

import os
from collections.abc import Iterable

from .board import Card


def explain(error: Exception, cards: Iterable[Card]) -> str:
    """The error's message, with the names that the person knows in place of the server's paths."""
    message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    for card in cards:
        if card.photo:
            message = message.replace(os.fspath(card.photo), card.name)
    return printable(message)


def printable(text: str) -> str:
    """A file's name need not be valid text."""
    return text.encode(errors="replace").decode()
