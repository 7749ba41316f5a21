"""The writer for a served model: it asks a chat API for sentences, checks them, and asks again for what is wrong."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

from ..decoding.settings import Settings, settings_for
from ..decoding.state import CASES
from ..models.served import AT_THE_LIMIT, AnswerError, Reply, ServedModel
from ..prompts.chats import Messages
from ..prompts.format import Prompt, PromptFormat
from ..prompts.served_model import Blanks, asking_again, doubting, schema_for
from ..scoring.album import Reading
from ..text.answers import Numbered, numbered_sentences, title_in
from ..text.languages import is_foreign
from ..text.sentences import gap_after, joined, sentence_length, split_sentences
from .writer import Answer

Task = TypeVar("Task")
Result = TypeVar("Result")

SERVED_SETTINGS = (*Reading.model_fields, "sentences_per_image", "max_sentence_words")

_FIELDS = {"temperature": "temperature", "top_p": "top_p", "max_new_tokens": "max_tokens"}  # the API's names
_TRIES = 3
_SAMPLING = 0.8  # the temperature with a seed, as for a local model
_TITLE_WORDS = 12  # More is no title.


def check_served(settings: Settings, options: dict[str, Any]) -> None:
    """Refuse what only the planner, or `generate()`, could act on."""
    ours, usual = (settings_for(each, each.with_scenes) for each in (settings, settings_for("default", {})))
    changed = (name for name, value in ours if value != getattr(usual, name))
    if idle := [name for name in changed if name not in (*SERVED_SETTINGS, *CASES)]:
        raise ValueError(
            f"a served model's tokens cannot be steered, so {', '.join(idle)} would have no effect; it takes the "
            f"default preset, and the settings {', '.join(SERVED_SETTINGS)}"
        )
    if settings.sentences_per_image is None:
        raise ValueError("a served model has no free-length mode; give sentences_per_image a number")
    if idle := [name for name in options if name not in (*_FIELDS, "extra_body")]:
        raise ValueError(f"a served model takes {', '.join(_FIELDS)} and extra_body, but not {', '.join(idle)}")


@dataclass
class ServedWriter:
    model: ServedModel
    format: PromptFormat
    settings: Settings
    seed: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    # When one album fails, the others of its batch are told again, and must not be paid for twice.
    _outcomes: dict[Hashable, Answer | AnswerError] = field(default_factory=dict)

    @property
    def made_with(self) -> dict[str, Any]:
        """No address is kept, so a file can neither give one away nor send someone's key to one."""
        settings = self.settings.as_json()
        return {"served": True, "settings": {name: settings[name] for name in SERVED_SETTINGS}}

    def write(self, prompts: Sequence[Prompt], on_text: Callable[..., Any] | None = None) -> list[Answer]:
        """`on_text` is given no sentence until all are checked, but is called meanwhile, and may stop the work."""
        on_piece = partial(on_text, "", ()) if on_text else None

        def once(prompt: Prompt) -> Answer:
            if (key := (prompt.text, _photos_key(prompt))) not in self._outcomes:
                try:
                    self._outcomes[key] = self._answer(prompt, on_piece)
                except AnswerError as error:
                    self._outcomes[key] = error
            if isinstance(outcome := self._outcomes[key], AnswerError):
                raise outcome
            if on_text:
                on_text("", outcome.sentences)
            return outcome

        return _all_at_once(once, prompts)

    def lines(self, prompts: Sequence[Prompt]) -> list[str]:
        return _all_at_once(self._line, prompts)

    def truer(self, captions: Sequence[tuple[Prompt, str]]) -> list[str]:
        def checked(caption: tuple[Prompt, str]) -> str:
            prompt, line = caption
            return self._checked(prompt, Blanks.of(prompt), {1: line}, self._ask_for_a_line)[1]

        return _all_at_once(checked, captions)

    def close(self) -> None:
        """Each request has closed its own stream."""

    def _line(self, prompt: Prompt) -> str:
        if prompt.album:
            return self._sentences(prompt, Blanks.of(prompt), self._ask_for_a_line)[1]
        with suppress(AnswerError):  # A story is not lost for want of a title.
            reply = self._ask_for_a_line(prompt.chat)
            if not reply.cut and sentence_length(title := title_in(reply.text)) <= _TITLE_WORDS:
                return title
        return ""

    def _ask_for_a_line(self, chat: Messages, **hints: Any) -> Reply:
        return self._reply(chat, {"extra_body": self.options.get("extra_body")}, None, **hints)

    def _answer(self, prompt: Prompt, on_piece: Callable[[], Any] | None) -> Answer:
        blanks = Blanks.of(prompt)
        ask = partial(self._reply, options=self.options, on_piece=on_piece)
        sentences = self._checked(prompt, blanks, self._sentences(prompt, blanks, ask), ask) if blanks.photos else {}
        return Answer((), len(sentences) == len(blanks.photos), [*blanks.written.values(), *sentences.values()])

    def _checked(self, prompt: Prompt, blanks: Blanks, sentences: Numbered, ask: Callable[..., Reply]) -> Numbered:
        """A sentence that fails the word check is asked for once more, and gives way to one that does better."""
        if not (doubts := _doubts(prompt, blanks, sentences)):
            return sentences
        try:
            anew = self._read(ask(doubting(prompt.chat, sentences, doubts)), list(doubts), blanks)
        except AnswerError:
            return sentences
        left = _doubts(prompt, blanks, anew)
        return sentences | {n: anew[n] for n in doubts if n in anew and len(left.get(n, ())) < len(doubts[n])}

    def _sentences(self, prompt: Prompt, blanks: Blanks, ask: Callable[..., Reply]) -> Numbered:
        """Plain lines come first, since any server can give them. A schema then keeps a weak model to its count."""
        wanted, fault = list(blanks.photos), ""
        schema = schema_for(wanted, self.settings.max_sentence_words)
        for tried in range(_TRIES):
            if tried:
                reply = ask(asking_again(prompt.chat, wanted, fault), tried=tried, response_format=schema)
            else:
                reply = ask(prompt.chat)
            found = self._read(reply, wanted, blanks)
            if found.keys() == {*wanted}:
                return {number: found[number] for number in wanted}
            if reply.cut == AT_THE_LIMIT and self.options.get("max_new_tokens") and list(found) == wanted[: len(found)]:
                return found
            fault = reply.cut or _fault(found, wanted, blanks.start, self.settings.max_sentence_words)
        raise AnswerError(
            f"{self.model.name_or_path} gave no usable answer in {_TRIES} tries: {fault}. "
            "Try another seed, or a larger model"
        )

    def _read(self, reply: Reply, wanted: list[int], blanks: Blanks) -> Numbered:
        """Without the sentences that are too long, or that lack the owner's first words."""
        found = numbered_sentences(reply.text, wanted, {*blanks.written, *blanks.photos}, bool(reply.cut))
        found = {number: _within(line, self.settings.max_sentence_words) for number, line in found.items()}
        if blanks.start and found.get(first := min(blanks.photos)):
            found[first] = _begun_with(blanks.start, found[first])
        return {number: line for number, line in found.items() if line}

    def _reply(
        self, chat: Messages, options: dict[str, Any], on_piece: Callable[[], Any] | None, tried: int = 0, **hints: Any
    ) -> Reply:
        """The last try samples, since the one before may have been the same request."""
        if self.seed is None and tried < _TRIES - 1:
            hints["temperature"] = 0
        else:
            hints |= {"temperature": _SAMPLING, "seed": (self.seed or 0) + tried}
        fields = {_FIELDS[name]: options[name] for name in _FIELDS if options.get(name) is not None}
        return self.model.reply(chat, fields | (options.get("extra_body") or {}), hints, on_piece)


def _all_at_once(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    if len(tasks) <= 1:
        return list(map(work, tasks))
    with ThreadPool(len(tasks)) as pool:  # Ctrl+C would have to wait for the threads of an executor.
        return pool.map(work, tasks, 1)


def _photos_key(prompt: Prompt) -> int | None:
    """Albums with the same scenes may differ in what the word check finds."""
    embeddings = prompt.album.embeddings if prompt.album else None
    return None if embeddings is None else hash(embeddings.numpy().tobytes())


def _doubts(prompt: Prompt, blanks: Blanks, sentences: Numbered) -> dict[int, list[str]]:
    """The word check knows English only, and the owner knows better than it does."""
    if not (album := prompt.album) or is_foreign(prompt.brief.language):
        return {}
    owners, doubts = ", ".join([prompt.brief.instruction or "", blanks.start, *prompt.news]), {}
    for number, photo in blanks.photos.items():
        if number in sentences:
            given = album.doubted(owners, photo)
            doubts[number] = [word for word in album.doubted(sentences[number], photo) if word not in given]
    return {number: words for number, words in doubts.items() if words}


def _fault(found: Numbered, wanted: list[int], start: str, most_words: int) -> str:
    if start and found.keys() == {*wanted[1:]}:
        return f"sentence {wanted[0]} did not begin with {start!r}"
    if len(found) == len(wanted):
        return "its sentences had the wrong numbers"
    return f"it had {len(found)} sentences of up to {most_words} words, in place of {len(wanted)}"


def _within(line: str, most_words: int) -> str:
    """As many of its whole sentences as fit."""
    if sentence_length(line) <= most_words:
        return line
    sentences = split_sentences(line, as_typed=True)
    starts = (joined(sentences[:end]) for end in range(min(len(sentences), most_words), 0, -1))
    return next((start for start in starts if sentence_length(start) <= most_words), "")


def _begun_with(start: str, sentence: str) -> str:
    """A model may repeat the owner's words, or go on from them. If it does neither, nothing."""
    if sentence.lower().startswith(start.lower()):
        return start + sentence[len(start) :]
    rest = sentence.lstrip(".… ")
    return start + gap_after(start) * rest[0].isalnum() + rest if not rest[0].isupper() or rest[:2] == "I " else ""
