"""The scorer's and the captioner's part in telling: from photos, or from scenes that were kept, to an album."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from transformers import PreTrainedTokenizerBase

from ..data.photos import Photo
from ..decoding.album import Notes, SeenAlbum, checked_notes, see_album
from ..decoding.presets import settings_for
from ..decoding.settings import Settings
from ..scoring.captioner import Captioner
from ..scoring.scenes import Scene
from ..scoring.scorer import Scorer


@dataclass(frozen=True)
class Viewer:
    scorer: Scorer
    captioner: Captioner | None
    settings: Settings
    tokenizer: PreTrainedTokenizerBase

    def with_settings(self, **settings: Any) -> "Viewer":
        return replace(self, settings=settings_for(self.settings, settings))

    def see(self, photos: Sequence[Photo], notes: Notes | None = None) -> SeenAlbum:
        notes = checked_notes(notes, len(photos))
        return see_album(photos, notes, self.captioner, self.scorer, self.settings, self.tokenizer)

    def recall(self, scenes: Sequence[Scene], occasion: str | None) -> SeenAlbum:
        return SeenAlbum(None, scenes, self.scorer, self.settings, self.tokenizer, occasion)
