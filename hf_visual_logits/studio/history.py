"""The boards before and after this one."""

from collections import deque
from collections.abc import Hashable

from . import limits
from .board import Board


class History:
    def __init__(self, board: Board) -> None:
        self.board = board
        self.past: deque[Board] = deque(maxlen=limits.UNDO_STEPS)
        self.future: list[Board] = []
        self._run: Hashable = None

    def record(self, board: Board, run: Hashable = None) -> None:
        """Changes in a row with the same `run`, such as the keystrokes of one sentence, are undone together."""
        if board == self.board:
            return
        if run is None or run != self._run:
            self.past.append(self.board)
        self.board, self._run = board, run
        self.future.clear()

    def undo(self) -> None:
        if self.past:
            self.future.append(self.board)
            self.board, self._run = self.past.pop(), None

    def redo(self) -> None:
        if self.future:
            self.past.append(self.board)
            self.board, self._run = self.future.pop(), None
