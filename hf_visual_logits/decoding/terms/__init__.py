"""The terms of the step, one to a file. A new one needs only its place in `TERMS`."""

from ..term import BuiltInTerm
from .answers import Answers
from .degeneration import Degeneration
from .fillers import Fillers
from .foresight import Foresight
from .inventions import Inventions
from .owners_names import OwnersNames
from .photo_score import PhotoScore
from .plain_prose import PlainProse
from .repeats import Repeats
from .sentence_check import SentenceCheck
from .sentence_length import SentenceLength
from .shown_words import ShownWords
from .word_bonus import WordBonus

# In the order in which a step runs them.
TERMS: tuple[type[BuiltInTerm], ...] = (
    SentenceLength,
    Fillers,
    Repeats,
    PlainProse,
    Inventions,
    OwnersNames,
    SentenceCheck,
    WordBonus,
    ShownWords,
    Answers,
    Foresight,
    Degeneration,
    PhotoScore,
)
