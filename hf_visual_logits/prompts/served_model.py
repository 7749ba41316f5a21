"""A large model behind a chat API. No planner steers it, so it is told in words what makes a story worth keeping."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..scoring.album import Album
from ..text.sentences import typed_sentences
from .chats import Messages
from .format import Brief, Prompt, PromptFormat
from .wording import on_one_line

# It has no worked example, since a weak model would tell that in place of the photos.
_GUIDE = """\
You write the words for someone's photo album, in their voice. Each sentence is printed under its own photo, and \
together they tell the story of the day. The owner keeps the story only if every sentence is true of its photo and \
sounds like something they would say to a friend.

You cannot see the photos. Each is given in a few words by an image recogniser, which is terse, and gets a part wrong \
in about one photo in ten. Read the whole list first, and work out what kind of day it most likely was.

Stay true to the photos.
- Each sentence is about the main subject of its own photo, never about a later one. It need not use every word given.
- Write only what would hold for nearly any photo with that description in this album. Feelings, opinions, reasons and \
what surely goes with the scene are yours to add.
- Add nothing that the photo could contradict or that the owner would know to be wrong: no setting, object, activity, \
weather, time of day, colour, number, name or relative that you were not given. "Painted nails" are not in a salon, \
and nobody rides, buys or wins a thing that is only shown.
- Where a part is implausible beside the rest of the album, leave it out or use a broader word. A photo that fits no \
story still gets a plain sentence of its own, with no plot to explain it.
- The owner is behind the camera. "We" went, saw and loved things, but what one or two people do in a photo, they do. \
Call people what the owner would: "our friends", "the kids", "these two", or by their role at a public event, such as \
"the singer". Never "a man", "a woman" or "a group of people". Do not assume that two photos show the same person.

Make it a story that a person tells.
- Use the first person and the past tense, in plain, warm, everyday words. A sentence has one idea and about 7 to 14 \
words. Vary their length and how they begin.
- Do more than name the subject: add the remark that someone who was there would make about just that thing. Avoid \
what would suit any photo ("caught our eye", "memories to last a lifetime"), and flowery or brochure language.
- The first sentence says what the day was, as far as that is plain, and suits the first photo. Let some sentences \
pick up from the one before. The same subject twice gets a new remark.
- The last sentence is about the last photo, and feels like an ending. Nobody heads home unless the photo shows it.

The owner's own words come before all of this. Use every name and place that they give, early, and for the one it \
belongs to. Follow their wishes for tone, tense or person. Say what their note on a photo says. Where a photo begins \
a new day or place, its sentence says so, and the story is then of a trip and not of a day.

Answer with only the sentences that are asked for, each on its own line after its number and a full stop. Add no \
heading, comment or markup."""

_CAPTIONING = """\
You write alt text for a photo that you cannot see, from an image recogniser's few words. Write one short, literal \
sentence in the present tense. Add no detail, action or opinion: "a woman, ferns" is "A woman is next to some ferns." \
Answer with the sentence alone."""

_TITLING = """\
You give a title to the story in someone's photo album. It has two to five plain words, and says nothing that the \
story does not. Answer with the title alone."""

_TOLD_CHARACTERS = 2000  # of a long book, which must fit a small context
# llama.cpp matches a pattern against the JSON itself, so it must keep out whatever would need an escape.
_FIRST_WORD, _WORD = r'[^\x00-\x40\\][^\x00-\x20"\\]*', r'[^\x00-\x20"\\]+'


@dataclass(frozen=True)
class Blanks:
    """A window's sentences by their numbers, which count from 1."""

    written: dict[int, str]  # by the owner, or in an earlier window
    photos: dict[int, int]  # for each that is asked for, the index of its photo
    start: str = ""  # the owner's first words of the first of those

    @classmethod
    def of(cls, prompt: Prompt) -> "Blanks":
        brief, typed = prompt.brief, typed_sentences(prompt.brief.opening)
        written, start = (brief.kept, "") if brief.kept else (typed.finished, typed.rest)
        each = brief.sentences_per_image or 1
        photos = {at + 1: at // each for at in range(len(written), len(prompt.scenes) * each)}
        return cls(dict(enumerate(written, 1)), photos, start)


class ServedFormat(PromptFormat):
    """It has no tokenizer. A prompt's `chat` is what is sent, and its `text` is the last message of that."""

    takes_language = True

    def suits(self, end_ids: Sequence[int]) -> bool:
        return self.tokenizer is None

    def ask(self, prompt: Prompt) -> Prompt:
        if not prompt.holds:
            raise ValueError("a served model needs scenes to write from; give a vocabulary, notes or a captioner")
        brief, blanks = prompt.brief, Blanks.of(prompt)
        told = brief.told[-_TOLD_CHARACTERS:] if brief.told != " ".join(blanks.written.values()) else ""
        given = [
            brief.instruction and f"The owner says: {_quoted(brief.instruction)}",
            prompt.occasion and f"The recogniser takes the album to be of {prompt.occasion}.",
            told and f"These photos are part of a longer story. Do not repeat what it says elsewhere: {_quoted(told)}",
            f"Photos:\n{_listed(_photo_lines(prompt))}",
            blanks.written and f"Already written:\n{_listed(blanks.written)}",
            brief.following and f"Lead up to the next photo's sentence, which stays: {_quoted(brief.following[1])}",
            not brief.ends and "More photos follow, so do not end the story.",
            blanks.start and blanks.photos and f"Sentence {min(blanks.photos)} begins: {_quoted(blanks.start)}",
            f"Write {_named(list(blanks.photos))}, in {_language(brief)}.",
        ]
        return _chatting(prompt, _GUIDE, "\n\n".join(part for part in given if isinstance(part, str) and part))

    def caption(self, photo: Album) -> Prompt:
        scene, brief = str(photo.scenes[0]) or "something", Brief(language=self.language)
        prompt = Prompt("", scene, "scenes", photo, brief, scenes=(scene,))
        return _chatting(
            prompt, _CAPTIONING, f"Photo: {on_one_line(scene)}\n\nWrite its sentence in {_language(brief)}."
        )

    def title(self, sentences: Sequence[str], brief: Brief) -> Prompt:
        story = _quoted(" ".join(sentences)[:_TOLD_CHARACTERS])
        return _chatting(
            Prompt(""), _TITLING, f"Story: {story}\n\nWrite its title in {brief.language or 'its language'}."
        )


def asking_again(chat: Messages, numbers: Sequence[int], fault: str) -> Messages:
    """Neither the bad answer nor a blank form is shown, since a weak model would copy it."""
    keys = ", ".join(f'"{number}"' for number in numbers)
    again = f"Your last answer could not be used: {fault}. Answer in JSON, with a sentence for each key: {keys}"
    return [*chat[:-1], {"role": "user", "content": f"{chat[-1]['content']}\n\n{again}"}]


def doubting(chat: Messages, sentences: Mapping[int, str], doubts: Mapping[int, Sequence[str]]) -> Messages:
    """Asks anew for the sentences that name what their photos do not show."""
    unseen = _listed({number: ", ".join(words) for number, words in doubts.items()})
    request = (
        f"The photos were checked, and these do not seem to show:\n{unseen}\n\n"
        f"Write only {_named(list(doubts))} again, without those things. Add no others, and keep the story's flow."
    )
    return [*chat, {"role": "assistant", "content": _listed(sentences)}, {"role": "user", "content": request}]


def schema_for(numbers: Sequence[int], most_words: int) -> dict[str, object]:
    """A `response_format` under which a model cannot lose count, leave a sentence blank or run on."""
    pattern = rf"^{_FIRST_WORD}( {_WORD}){{0,{most_words - 1}}}$"
    fields = {str(number): {"type": "string", "pattern": pattern} for number in numbers}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    return {"type": "json_schema", "json_schema": {"name": "sentences", "strict": True, "schema": schema}}


def _photo_lines(prompt: Prompt) -> dict[int, str]:
    lines, notes = [], prompt.owners_words[1:]
    for scene, note, news in zip(prompt.scenes, notes, prompt.news or [""] * len(notes), strict=True):
        shown = f"the owner's note: {_quoted(note)}" if note else on_one_line(scene) or "(nothing was recognised)"
        lines.append(f"({news}) {shown}" if news else shown)
        lines += ["(the same photo: go on about it)"] * ((prompt.brief.sentences_per_image or 1) - 1)
    return dict(enumerate(lines, 1))


def _chatting(prompt: Prompt, guide: str, text: str) -> Prompt:
    return replace(prompt, text=text, chat=({"role": "system", "content": guide}, {"role": "user", "content": text}))


def _language(brief: Brief) -> str:
    return brief.language or ("English, unless the owner asks for another language" if brief.instruction else "English")


def _named(numbers: list[int]) -> str:
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"sentences {numbers[0]} to {numbers[-1]}"
    return f"sentence{'s' * (len(numbers) != 1)} {' and '.join(map(str, numbers))}"


def _listed(lines: Mapping[int, str]) -> str:
    return "\n".join(f"{number}. {line}" for number, line in lines.items())


def _quoted(text: str) -> str:
    return json.dumps(on_one_line(text), ensure_ascii=False)
