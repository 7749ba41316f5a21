"""What the studio asks of the `Storyteller`: a few photos of many, a whole story, and one sentence."""

from dataclasses import replace

import torch

from ..photos.library import Library
from ..scoring.album import Album, read_photos
from ..scoring.scorer import PHOTOS_PER_PASS
from ..telling.picking import Picks, pick_photos
from ..telling.storyteller import Storyteller
from ..text.languages import language_asked_in
from ..text.sentences import split_sentences
from .board import Board, Telling
from .jobs import Change, Job, Progress

_UNWRITTEN = "…"  # stands where `retell` is to write a photo's first sentence


class Models:
    def __init__(self, teller: Storyteller, picks: int) -> None:
        self._teller, self.picks = teller, picks
        try:
            teller.made_with(instruction="Names: Ada.")
            self.take_instructions = True
        except ValueError:
            self.take_instructions = False

    def pick(self, library: Library, on_progress: Progress | None) -> Picks:
        return pick_photos(library, self._teller.scorer, self.picks, on_progress=on_progress)

    def tell(self, board: Board, seed: int | None, job: Job) -> Change:
        cards, each = board.cards, self._teller.settings.sentences_per_image or 1

        def show(text: str) -> None:
            lines = split_sentences(text)
            job.counting("Writing about")(min(max(len(lines) - 1, 0) // each, len(cards) - 1), len(cards))
            job.so_far = {card.id: " ".join(lines[n * each : (n + 1) * each]) for n, card in enumerate(cards)}

        story = self._teller.tell(
            self._album(board, job),
            instruction=self._as_asked(board).instruction,
            # What the owner has hidden must not come back in a sentence.
            dates=[card.date for card in cards] if board.show_dates else None,
            places=[card.place for card in cards] if board.show_places else None,
            language=self._language(board),
            seed=seed,
            record=False,
            on_text=show,
        )
        if not story.finished:
            job.remarks.append("The story was cut short. Tell it again, or write the missing sentences yourself.")

        def change(now: Board) -> Board:
            told = (card.as_told_in(story, index) for index, card in enumerate(cards))
            anew = (
                replace(now.card(c.id), scene=c.scene, sentences=c.sentences, fingerprint=c.fingerprint) for c in told
            )
            return replace(now.with_cards(*anew), told=Telling.of(story))

        return change

    def retell(self, board: Board, id: str, line: int, seed: int | None, job: Job) -> Change:
        card = board.card(id)
        old = card.sentence(line)
        if card.scene is None and card.file and not card.note:  # It was added after the story was told.
            alone = self._teller.tell([card.photo], title=card.name, record=False)
            card = replace(card, scene=card.as_told_in(alone, 0).scene)
        story = self._as_asked(board).with_cards(card.with_sentence(line, old or _UNWRITTEN)).story()
        before = sum(sentence.image < board.index(id) for sentence in story.sentences)
        index = before + sum(map(bool, card.sentences[:line]))
        new = self._teller.retell(story, index, note=card.note, seed=seed).sentences[index].text
        if new in (old, _UNWRITTEN):
            job.remarks.append("No new sentence came out. Try again, or change what the photo shows.")
            new = old
        return lambda now: now.with_cards(
            replace(now.card(id), scene=card.scene, fingerprint=card.fingerprint).with_sentence(line, new)
        )

    def _album(self, board: Board, job: Job) -> Album:
        """Read a few photos at a time, so that the job shows its progress and can be stopped."""
        scorer, captioner, parts = self._teller.scorer, self._teller.captioner, []
        for at in range(0, len(board.cards), PHOTOS_PER_PASS):
            job.counting("Looking at")(at, len(board.cards))
            photos, notes = zip(*((c.photo, c.note) for c in board.cards[at : at + PHOTOS_PER_PASS]), strict=True)
            parts.append(read_photos(photos, scorer=scorer, notes=notes, captioner=captioner))
        given = tuple(scene for part in parts for scene in part.given)
        embeddings = torch.cat([part.embeddings for part in parts if part.embeddings is not None])
        regions = tuple(photo for part in parts for photo in part.regions)
        return Album(tuple(card.photo for card in board.cards), given, embeddings, scorer, regions=regions)

    def _language(self, board: Board) -> str | None:
        """A story that is told again keeps its language, unless the studio or the owner's wishes give one."""
        is_given = self._teller.language or language_asked_in(board.instruction)
        return None if is_given or not board.told else board.told.made_with.get("language")

    def _as_asked(self, board: Board) -> Board:
        """A saved story may bring an instruction that this model cannot follow."""
        return board if self.take_instructions else replace(board, who="", where="", wishes="")
