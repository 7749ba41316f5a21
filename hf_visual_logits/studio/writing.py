"""The two things that the studio asks of the `Storyteller`: a whole story, and one sentence."""

from dataclasses import replace

from ..telling.storyteller import Storyteller
from ..text.sentences import split_sentences
from .board import Board
from .jobs import Change, Job
from .opening import without_photos

_UNWRITTEN = "…"  # stands where `retell` is to write a photo's first sentence


def tell(teller: Storyteller, board: Board, seed: int | None, job: Job) -> Change:
    cards, each = board.cards, teller.settings.sentences_per_image or 1

    def show(text: str) -> None:
        lines = split_sentences(text)
        at = min(max(len(lines) - 1, 0) // each, len(cards) - 1)
        job.advance(f"Writing about photo {at + 1} of {len(cards)}", at / len(cards))
        job.so_far = {card.id: " ".join(lines[n * each : (n + 1) * each]) for n, card in enumerate(cards)}

    story = teller.tell(
        [card.photo for card in cards],
        instruction=board.instruction,
        notes=[card.note for card in cards],
        seed=seed,
        record=False,
        on_text=show,
    )
    if not story.finished:
        job.remarks.append("The story was cut short. Tell it again, or write the missing sentences yourself.")

    def change(now: Board) -> Board:
        told = (card.as_told_in(story, index) for index, card in enumerate(cards))
        now = now.with_cards(*(replace(now.card(c.id), scene=c.scene, sentences=c.sentences) for c in told))
        return replace(now, told=without_photos(story))

    return change


def retell(teller: Storyteller, board: Board, id: str, line: int, seed: int | None, job: Job) -> Change:
    card = board.card(id)
    old = card.sentence(line)
    if card.scene is None and card.photo and not card.note:  # It was added after the story was told.
        alone = teller.tell([card.photo], title=card.name, record=False)
        card = replace(card, scene=card.as_told_in(alone, 0).scene)
    story = board.with_cards(card.with_sentence(line, old or _UNWRITTEN)).story()
    position = [other.id for other in board.cards].index(id)
    index = sum(sentence.image < position for sentence in story.sentences) + sum(map(bool, card.sentences[:line]))
    new = teller.retell(story, index, note=card.note, seed=seed).sentences[index].text
    if new in (old, _UNWRITTEN):
        job.remarks.append("No new sentence came out. Try again, or change what the photo shows.")
        new = old
    return lambda now: now.with_cards(replace(now.card(id), scene=card.scene).with_sentence(line, new))
