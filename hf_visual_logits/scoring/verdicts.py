"""What the photos say to a question: the words that could answer it, and the evidence for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..text.questions import ORDINALS, Question
from ..text.sentences import content_words
from .album import Album
from .stored_embeddings import stored_embeddings
from .vocabulary import read_vocabulary
from .word_check import DOUBTED

COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "gray")

# Of these, a photo shows the one that matches best, however well that is.
_RIVALS = (COLOURS, ("indoors", "outdoors"), ("daytime", "night"))
_SYNONYMS = {"grey": "gray", "inside": "indoors", "indoor": "indoors", "outside": "outdoors", "outdoor": "outdoors"}
_FOCUS = 3.0  # logits per deviation, with which the regions that show a thing are picked out
_WHOLE_SHARE = 0.5


@dataclass(frozen=True)
class Verdict:
    evidence: Mapping[str, float]  # by word. Only the differences count.
    photo: int = 0
    fact: str = ""  # what it adds to that photo's scene


def verdict_on(question: Question, album: Album, latest: Sequence[int]) -> Verdict | None:
    """None for what the photos cannot settle. A question that names no photo is about the `latest` ones."""
    photos = range(len(album)) if question.of_any or question.kind == "which" else latest
    if question.photo is not None:
        photos = range(len(album))[question.photo :][:1]
    if not photos or album.scorer is None or not (question.is_of_photos or _is_picturable(question, album)):
        return None
    if question.kind == "place":
        return _place(album, photos[-1])
    if question.kind == "colour":
        return _colour(album, photos, question.subjects[0] if question.subjects else "something")
    subjects = _completed(question.subjects) if question.kind == "either" else question.subjects
    odds = torch.tensor([[_log_odds(album, photo, subject) for subject in subjects] for photo in photos])
    if question.kind == "either":
        return _either(subjects, odds, photos)
    odds = odds.amin(1) if question.needs_all else odds.amax(1)
    best = photos[int(odds.argmax())]
    fact = subjects[0] if odds.max() > 0 and (question.needs_all or len(subjects) == 1) else ""
    if question.kind == "which":
        names = [[str(photo + 1), *ORDINALS[photo : photo + 1]] for photo in photos]
        return Verdict({name: float(odds[at]) for at, each in enumerate(names) for name in each}, best, fact)
    yes = float(odds.min() if question.of_every else odds.max()) * (-1 if question.denies else 1)
    return Verdict({"yes": yes, "true": yes, "no": 0.0, "false": 0.0}, best, fact)


def _is_picturable(question: Question, album: Album) -> bool:
    said = " ".join(question.subjects)
    return not said or _rival_in(said) is not None or bool(album.lexicon and album.lexicon.find(said))


def _log_odds(album: Album, photo: int, subject: str) -> float:
    check, views = album.check, album.views(photo)
    if (found := _rival_in(subject)) is None:
        return float(check.log_odds(check.embed([subject]), views))
    word, rivals, thing = found
    matches = _rival_matches(album, photo, rivals, thing)
    lead = matches.pop(word) - max(matches.values())
    return min(lead, _log_odds(album, photo, thing)) if thing else lead


def _rival_in(subject: str) -> tuple[str, Sequence[str], str] | None:
    """Its word that has rivals, all of them, and the thing that the word is said of."""
    words = [_SYNONYMS.get(word, word) for word in subject.split() if word not in ("a", "an")]
    for rivals in _RIVALS:
        if (found := [word for word in words if word in rivals]) and subject != "an orange":
            return found[0], rivals, " ".join(word for word in words if word not in rivals)
    return None


def _rival_matches(album: Album, photo: int, rivals: Sequence[str], thing: str) -> dict[str, float]:
    """A colour is looked for where its thing is."""
    check, views = album.check, album.views(photo)
    if not thing or rivals is not COLOURS:
        return dict(zip(rivals, check.matches(check.embed(rivals), views)[0].tolist(), strict=True))
    matches = check.matches(check.embed([thing, *(f"{colour} {thing}" for colour in rivals)]), views)
    where, colours = (_FOCUS * matches[:, 0]).softmax(0), matches[:, 1:]
    return dict(zip(rivals, (where @ colours + _WHOLE_SHARE * colours[0]).tolist(), strict=True))


def _colour(album: Album, photos: Sequence[int], thing: str) -> Verdict:
    photo = max(photos, key=lambda photo: _log_odds(album, photo, thing))
    matches = _rival_matches(album, photo, COLOURS, thing := thing.removeprefix("a ").removeprefix("an "))
    fact = f"{max(matches, key=matches.__getitem__)} {thing}" if _log_odds(album, photo, thing) > DOUBTED else ""
    return Verdict({**matches, "grey": matches["gray"]}, photo, fact)


def _place(album: Album, photo: int) -> Verdict:
    assert album.scorer
    places = [phrase for phrase in read_vocabulary() if phrase.kind == "places" and not phrase.silent]
    embeddings = stored_embeddings(album.scorer, [place.prompt for place in places])
    matches = album.check.matches(embeddings, album.views(photo))[0].tolist()
    ranked = sorted(zip(matches, (place.text for place in places), strict=True))
    return Verdict({content_words(place)[0]: match for match, place in ranked}, photo, ranked[-1][1])


def _completed(options: Sequence[str]) -> list[str]:
    """In "Is the car red or blue?", the second option is a blue car."""
    first = _rival_in(options[0])
    return [f"{option} {first[2]}" if first and first[2] and " " not in option else option for option in options]


def _either(options: Sequence[str], odds: Tensor, photos: Sequence[int]) -> Verdict | None:
    """From the odds [photos, options]. Each option goes by its first word that not all of them have."""
    words = list(map(content_words, options))
    own = [next((word for word in each if not all(word in other for other in words)), None) for each in words]
    evidence = {word: value for word, value in zip(own, odds.amax(0).tolist(), strict=True) if word}
    photo, best = divmod(int(odds.argmax()), len(options))
    return (
        Verdict(evidence, photos[photo], options[best] if odds.max() > DOUBTED else "") if len(evidence) > 1 else None
    )
