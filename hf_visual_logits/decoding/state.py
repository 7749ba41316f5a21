"""Where one row's story stands. It is all that a term sees."""

from collections.abc import Callable
from dataclasses import dataclass

from ..data.sentences import Sentences
from .album import SeenAlbum
from .history import Row, Tokens
from .prompts import Prompt
from .tokens import TokenTable


@dataclass(frozen=True)
class StoryState:
    """A story so far. A term of your own can rely on the properties here, and on `table.matching` and `.spelled`."""

    row: Row
    album: SeenAlbum
    prompt: Prompt
    table: TokenTable
    sentences: Sentences
    thinking: bool  # The model is reasoning aloud, and the story has not begun.
    text_after: Callable[[int], str]  # the story, if this token came next

    @property
    def tokens(self) -> Tokens:
        """What the model has written."""
        return self.row.story

    @property
    def text(self) -> str:
        """The story, with its opening."""
        return self.sentences.text

    @property
    def sentence(self) -> str:
        """What there is of the current sentence."""
        return self.sentences.rest

    @property
    def photo(self) -> int:
        """The index of the photo that the current sentence is about."""
        return min(len(self.sentences.spans) // (self.album.settings.sentences_per_image or 1), len(self.album) - 1)

    @property
    def scene(self) -> str:
        """What that photo shows."""
        return str(self.album.scenes[self.photo])

    @property
    def sentences_left(self) -> int | None:
        """With the current one. None in free-length mode."""
        each = self.album.settings.sentences_per_image
        return each and max(len(self.album) * each - len(self.sentences.spans), 0)
