"""AREL's reward: how much a story reads as a person's story of these photos."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Literal, Self

import torch
from huggingface_hub import PyTorchModelHubMixin
from torch import Tensor, nn
from torch.nn.functional import normalize, softsign
from torch.nn.utils.rnn import pad_sequence

from ..formats.stories import spread
from ..formats.versions import check_version
from ..models.defaults import DEFAULT_SCORER
from ..models.hub import explaining_failure
from ..text.sentences import repeated_share, split_sentences
from ..text.written_forms import to_vist_form
from .album import read_photos
from .lexicon import Lexicon, cue_subjects, load_lexicon, photo_cues
from .scorer import Scorer, as_scorer

FORMAT_VERSION = 1
SUBFOLDER = "reward"

_WIDTHS = (2, 3, 4, 5)
_PAD, _UNKNOWN, _EDGE = 0, 1, 2
_MOST_WORDS = 8000


class RewardModel(nn.Module, PyTorchModelHubMixin):
    """Scores each sentence together with its subject, and the story as a whole. Rewards lie between -1 and 1.

    Args:
        vocabulary: The words that it knows, in VIST form.
        subject_width: The width of the scorer's embeddings.
        subjects: Whether a sentence's subject is its photo's embedding, or the mean embedding of its cues.
        scorer: The scorer's name.
        lexicon: The words that cues are chosen from, with their counts. None is the packaged list.
    """

    def __init__(
        self,
        vocabulary: list[str],
        subject_width: int,
        subjects: Literal["cues", "photos"] = "cues",
        scorer: str = DEFAULT_SCORER,
        lexicon: dict[str, int] | None = None,
        width: int = 128,
        filters: int = 64,
        format_version: int = FORMAT_VERSION,
    ) -> None:
        super().__init__()
        check_version(format_version, FORMAT_VERSION, "config.json")
        self.name: str | None = None  # the folder that it was loaded from
        self.subjects, self.scorer, self.lexicon = subjects, scorer, lexicon
        self._ids = {word: index for index, word in enumerate(vocabulary, _EDGE + 1)}
        self.words = nn.Embedding(len(vocabulary) + _EDGE + 1, width, padding_idx=_PAD)
        self.convolutions = nn.ModuleList(nn.Conv1d(width, filters, size) for size in _WIDTHS)
        self.sentence = nn.Linear(len(_WIDTHS) * filters, width)
        self.subject = nn.Linear(subject_width, width, bias=False)
        self.sentence_head = nn.Sequential(nn.Linear(2 * width + 1, width), nn.ReLU(), nn.Linear(width, 1))
        self.story_head = nn.Sequential(nn.Linear(width + 3, width), nn.ReLU(), nn.Linear(width, 1))

    @classmethod
    def for_stories(cls, stories: Iterable[str], words: Lexicon, **config: Any) -> Self:
        """An untrained model for this corpus, whose picturable words start where the scorer puts them."""
        counts = Counter(word for story in stories for word in to_vist_form(story).split())
        common = [word for word, count in counts.most_common(_MOST_WORDS) if count > 1]
        model = cls(list(dict.fromkeys([*words.words, *common])), words.centred.shape[1], **config)
        axes = torch.linalg.svd(words.centred, full_matrices=False).Vh[: model.words.embedding_dim]
        with torch.no_grad():
            model.words.weight *= 0.3
            model.subject.weight[: len(axes)] = axes
            known = model.words.weight[_EDGE + 1 : _EDGE + 1 + len(words.words)]
            known += 3 * normalize(model.subject(words.centred), dim=-1) - 0.9 * known
        return model

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """From the folder that `train --objective arel` wrote, or from the reward's own."""
        path = Path(folder) / SUBFOLDER if (Path(folder) / SUBFOLDER).is_dir() else Path(folder)
        with explaining_failure("reward model", str(folder)):
            if not (path / "config.json").is_file() or "subject_width" not in (path / "config.json").read_text("utf-8"):
                raise ValueError("it holds none; `train --objective arel` makes one")
            with redirect_stdout(sys.stderr):  # The hub's mixin prints a line, which would spoil `--json`.
                model = cls.from_pretrained(path, strict=True)
        model.name = str(folder)
        return model

    def forward(self, stories: Sequence[Sequence[str]], subjects: Sequence[Tensor]) -> Tensor:
        """[stories], given each one's sentences and its [photos, width] subjects. An empty story earns -1."""
        placed = [spread(story or [""], len(about)) for story, about in zip(stories, subjects, strict=True)]
        words = [[to_vist_form(text).split() for text, _ in story] for story in placed]
        about = torch.cat([rows[[photo for _, photo in story]] for story, rows in zip(placed, subjects, strict=True)])
        vectors, rewards = self._sentences([sentence for story in words for sentence in story], about)

        sizes = [len(story) for story in words]
        wholes = torch.stack([self._whole(*parts) for parts in zip(vectors.split(sizes), words, strict=True)])
        means = torch.stack([part.mean() for part in rewards.split(sizes)])
        empty = torch.tensor([not story for story in stories], device=means.device)
        return ((means + softsign(self.story_head(wholes)[:, 0])) / 2).masked_fill(empty, -1.0)

    @torch.no_grad()
    def score(self, stories: Sequence[str], albums: Sequence[Any], scorer: str | Scorer | None = None) -> list[float]:
        """Each story's reward for its album of photos. Pass `scorer` if it cannot be loaded by its name."""
        loaded = as_scorer(scorer or self.scorer)
        # Several tellings of one album are the usual case.
        subjects = {id(album): album for album in albums}
        subjects = {key: self._subjects(loaded, album) for key, album in subjects.items()}
        pairs = zip(stories, albums, strict=True)
        return [float(self([split_sentences(story)], [subjects[id(album)]])) for story, album in pairs]

    def record(self, best_of: int) -> dict[str, Any]:
        """What a story's `made_with` says of having been chosen by this model."""
        return {"reward": self.name, "best_of": best_of}

    def _subjects(self, scorer: Scorer, album: Any) -> Tensor:
        photos = read_photos(album, scorer=scorer).embeddings
        if photos is None:
            raise ValueError("a reward model needs the photos, and this album is only their scenes")
        if self.subjects == "photos":
            return photos
        lexicon = load_lexicon(scorer, self.lexicon or True)
        return cue_subjects(lexicon, photo_cues(lexicon, photos, scorer.logit_scale))

    def _sentences(self, sentences: list[list[str]], about: Tensor) -> tuple[Tensor, Tensor]:
        """Each sentence's vector and reward."""
        rows = [[_EDGE, *(self._ids.get(word, _UNKNOWN) for word in words), _EDGE] for words in sentences]
        padded = [torch.tensor(row + [_PAD] * (max(_WIDTHS) - 1)) for row in rows]
        ids = pad_sequence(padded, batch_first=True).to(self.words.weight.device)
        words, length = self.words(ids), ids.shape[1] - max(_WIDTHS) + 1
        inside = ids[:, None, :length] != _PAD  # Only windows that begin in the sentence, so neighbours don't matter.
        pooled = [(layer(words.mT)[..., :length].relu() * inside).amax(-1) for layer in self.convolutions]
        vectors = self.sentence(torch.cat(pooled, -1)).tanh()

        # Text and subject meet in products. Were the subject only added, it could not change which text wins.
        subject = normalize(self.subject(about.to(words)), dim=-1)
        nearest_word = (normalize(words, dim=-1) @ subject[..., None]).amax(1)
        together = torch.cat([vectors, vectors * subject * subject.shape[1] ** 0.5, 10 * nearest_word], -1)
        return vectors, softsign(self.sentence_head(together)[:, 0])

    def _whole(self, vectors: Tensor, sentences: list[list[str]]) -> Tensor:
        """What no one sentence shows: how alike the sentences are, and how much is said twice."""
        unit = normalize(vectors, dim=-1)
        words = [word for sentence in sentences for word in sentence]
        repeats = vectors.new_tensor([repeated_share(words, 1), repeated_share(words, 2)])
        return torch.cat([vectors.mean(0), (unit @ unit.T).triu(1).amax()[None], 5 * repeats])
