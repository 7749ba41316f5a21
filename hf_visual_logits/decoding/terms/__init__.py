"""The terms of the step, one to a file. A new one needs only its place in `TERMS`."""

from ..term import BuiltInTerm
from .absent_words import AbsentWords
from .degeneration import Degeneration
from .fillers import Fillers
from .foresight import Foresight
from .inventions import Inventions
from .owners_names import OwnersNames
from .photo_score import PhotoScore
from .plain_prose import PlainProse
from .repeats import Repeats
from .sentence_length import SentenceLength
from .word_bonus import WordBonus

# In the order in which a step runs them.
TERMS: tuple[type[BuiltInTerm], ...] = (
    SentenceLength,
    Fillers,
    Repeats,
    PlainProse,
    Inventions,
    OwnersNames,
    WordBonus,
    AbsentWords,
    Foresight,
    Degeneration,
    PhotoScore,
)
