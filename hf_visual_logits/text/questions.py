"""What an English message asks about photos. The words that frame a question are taken away, to leave its subject."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal["whether", "either", "colour", "place", "which"]

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

_PICTURE = r"(?:photo(?:graph)?|pic(?:ture)?|image|(?:snap)?shot|scene)"
_ORDINAL = rf"(?:{'|'.join(ORDINALS)}|\d+(?:st|nd|rd|th)|last|final|latest|previous|other)"
_WHICH = rf"\b(?:which|what)(?: of)?(?: the| these| those| my| our)?(?: \w+)? (?:{_PICTURE}s?|one)\b"
_REFERENCE = re.compile(  # to the photos themselves, which "a picture on the wall" is not
    rf"""(?:\b(?:in|on|of|from|within|inside|at|across)\s)?
         (?:\b(?P<every>all|each|every|both)\s(?:of\s)?|\b(?P<any>any|either|one)\s(?:of\s)?)?
         (?:\b(?:the|this|that|these|those|my|our|your)\s)?
         (?:(?P<ordinal>{_ORDINAL})\s(?:{_PICTURE}|one)\b
           |(?:(?<=this\s)|(?<=that\s))one\b
           |(?:(?<=\bof\s)|(?<=\bin\s))them\b
           |(?<!\ba\s)(?<!\ban\s)\b{_PICTURE}(?P<several>s)?\b(?!\sframe)
                (?:\s(?:number\s|\#)?(?P<number>\d+|{"|".join(NUMBERS)})\b)?
           |\ban?\s{_PICTURE}\s(?=of|showing|with|taken))""",
    re.VERBOSE,
)
_VERBS = "am|is|are|was|were|do|does|did|can|could|would|will|has|have|had|might"
_SEEING = (
    r"(?:see[ns]?|spot(?:ted)?|f(?:i|ou)nd|notice|detect|identify|recogni[sz]e|make out|show(?:s|n|ing)?|appears?"
    r"|contains?|includes?|features?|depicts?|(?:contain|includ|featur|depict|pictur|captur)ed|captures?|visible|present)"
)
_EXISTS = r"\b(?:(?:is|are|was|were) (?:not )?there|there (?:is|are|was|were|(?:\w+ to )?be))\b"
_ASKS = re.compile(
    rf"^(?:{_VERBS}|what|which|where|any)\b|\bwhether\b|\b(?:true or false|yes or no)\b.*\w"
    r"|\b(?:tell|say|name|give|state|check|know|wonder\w*|guess|identify|describe|see)\b.*\b(?:if|where|which|colou?r)\b"
)
_REQUEST = re.compile(rf"^(?:can|could|would|will) you (?:please )?(?!please|tell|say|check|confirm|{_SEEING})\w")
_OPEN = re.compile(r"\b(?:who|why|when|(?:what|how)(?! about)|which)\b")
_ABOUT_THE_ANSWER = re.compile(
    r"\b(?:(?:answer|reply|respond|say) (?:only )?(?:with |in )?)?(?:yes(?: or |/)no|true(?: or |/)false|or not\b"
    r"|(?:in |with )?(?:just )?(?:one|a single) word|(?:in|as) json\b)"
)
_LEAD = re.compile(
    rf".*(?:\b(?:whether|if|true that|(?:what|how) about)\b|{_EXISTS}|\b(?:you|we|i) (?:\w+ )?{_SEEING}\b)"
)
_FRAME = (
    rf"{_VERBS}|{_SEEING}|be|been|the|this|that|these|those|it|its|they|he|she|i|we|you|me|us"
    r"|my|our|his|her|their|there|here|any|some|no|not|and|also|too|as well|at all|anywhere|somewhere"
    r"|actually|really|clearly|perhaps|maybe|please|now|so|true|what|which|where"
    r"|tell|say|check|confirm|name|give|state|think|know|look(?:s|ing)?(?: like)?|seems?|taken"
    r"|in|on|at|of|with|to|by|kind|sort|type|part|signs? of|main|mostly|mainly"
    r"|without|free|missing|absent|lack(?:s|ing)?"
)
_FRAMING = re.compile(rf"^(?:\W|(?:{_FRAME})\b)+|(?:\W|(?<!\ba )\b(?!can\b)(?:{_FRAME})\b)+$")  # not "a present"
_COLOUR = re.compile(r"\b(?:colou?rs?|shade|hue)\b")
_PLACE = re.compile(
    r"\bwhere\b|\b(?:what|which|name|identify)\b.*\b(?:place|room|location|setting|venue|environment)\b"
)
_HAS = re.compile(rf"\b(?:has|have|{_PICTURE} of|part of)\b")
_STORY = re.compile(
    r"\b(?:tell|write|make up|create|compose|give|continue)\b(?:(?! (?:for|of|about|from|to|if|whether) )[^.?!])*"
    r"\b(?:story|tale|diary)\b|\bnarrate\b|\b(?:tell|write)(?: \w+)? about (?:my|our|your)\b"
)
_LONGEST = 400  # characters. A longer sentence is no such question.


@dataclass(frozen=True)
class Question:
    kind: Kind
    subjects: tuple[str, ...] = ()  # such as "a cat". For "either", what there is to choose from.
    photo: int | None = None  # the one that it names, from the end if negative
    of_any: bool = False  # It is about all the photos, not just the latest.
    of_every: bool = False  # "Yes" takes every photo.
    needs_all: bool = False  # "Yes" takes every subject.
    denies: bool = False  # "Yes" means that it is not there.
    is_of_photos: bool = True  # False where the words alone leave that open: "Is the car red?", "Is the moon far?"


def asks_for_story(message: str) -> bool:
    return bool(_STORY.search(message := message.lower())) and not re.search(r"json|[{<]|\bpoem|\bverse", message)


def questions_in(messages: Sequence[str]) -> list[Question]:
    """Those of the last of a user's messages. The ones before it say what "it" is."""
    questions: list[Question] = []
    before = None
    for message in messages:
        questions = []
        for sentence in re.findall(r"[^.?!\n]+[.?!]?", message):
            if len(sentence) <= _LONGEST and (question := _question(sentence.strip())):
                questions.append(before := _after(before, question))
    return [question for question in questions if question.subjects or question.kind in ("colour", "place")]


def _after(before: Question | None, question: Question) -> Question:
    """ "What colour is it?" has the subject of the question before it, and "And in the last one?" its kind too."""
    if before is None or question.subjects or question.kind == "place":
        return question
    kind = before.kind if question.kind == "whether" else question.kind
    return replace(question, kind=kind, subjects=before.subjects, is_of_photos=before.is_of_photos)


def _question(sentence: str) -> Question | None:
    text = _spelled_out(sentence)
    if not (text.endswith("?") or _ASKS.search(re.sub(r"^.*[,:] (?=\w)", "", text)) or _ASKS.search(text)):
        return None
    is_statement = bool(re.search(r"\btrue\b", text))
    text, kind = _ABOUT_THE_ANSWER.sub("", text), _kind(text)
    if kind is None:
        return None
    references = list(_REFERENCE.finditer(text := re.sub(_WHICH, "", text)))
    sees = bool(re.search(rf"{_EXISTS}|\b{_SEEING}\b|^(?:and|any|what about|how about)\b", text))
    clauses = re.split(r"[,:;] (?!an? )", _LEAD.sub("", _COLOUR.sub("", _REFERENCE.sub("", text))))
    rest = max(clauses, key=lambda clause: (bool(_trimmed(clause)), bool(_ASKS.search(clause)), len(clause)))
    is_abstract = bool(
        re.search(r"(?<!next)(?<!close) to \w|\d", _trimmed(rest)) or re.search(r"\w [A-Z][a-z]", sentence)
    )
    if not references and kind != "which" and (is_abstract or not (sees or _points(text))):
        return None
    subjects = tuple(filter(None, map(_trimmed, re.split(r",| or | and (?=an? )", rest))))
    if kind == "whether" and " or " in rest and len(subjects) > 1 and not sees:
        kind = "either"
    return Question(
        kind,
        () if kind == "place" else subjects,
        photo=next((at for found in references if (at := _index(found)) is not None), None),
        of_any=any(found["any"] or found["several"] or found["every"] for found in references),
        of_every=any(found["every"] for found in references),
        needs_all=" or " not in rest,
        denies=bool(re.search(r"\b(?:without|free of|missing|absent|lack)", text))
        != (is_statement and bool(re.search(r"\bnot?\b", text))),
        is_of_photos=sees or kind == "place" or bool(references and (kind != "whether" or _HAS.search(text))),
    )


def _kind(text: str) -> Kind | None:
    if re.search(_WHICH, text) and not _COLOUR.search(text) and not _PLACE.search(text):
        return "which"
    if _COLOUR.search(text) and " or " not in text and re.search(r"\b(?:what|which)\b|\b(?:colou?r|shade) of", text):
        return "colour"
    if _PLACE.search(text):
        return "place"
    return None if _OPEN.search(text) or _REQUEST.search(text) else "whether"


def _spelled_out(sentence: str) -> str:
    text = " ".join(sentence.lower().replace("’", "'").split())
    text = re.sub(r"\b(there|what|where|it|that)'s\b", r"\1 is", text.replace("can't", "can").replace("n't", " not"))
    return re.sub(r"\b(?:any|some)(?:one|body)\b", "a person", text).replace("'s ", " ")


def _points(text: str) -> bool:
    return bool(re.search(r"\b(?:the|this|that|these|those|it|they|he|she|his|her|their|my|our|we|i|here)\b", text))


def _trimmed(words: str) -> str:
    return " ".join(re.sub(r"\b(?:is|are|was|were)\b", "", _FRAMING.sub("", words)).split())


def _index(reference: re.Match[str]) -> int | None:
    word = reference["ordinal"] or reference["number"] or ""
    if digits := re.match(r"\d+", word):
        return max(int(digits[0]) - 1, 0)
    places = {"last": -1, "final": -1, "latest": -1, "previous": -2}
    return (places | {name: at for names in (ORDINALS, NUMBERS) for at, name in enumerate(names)}).get(word)
