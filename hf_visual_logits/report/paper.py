"""The pages that a book can be printed on. Lengths are in millimetres."""

from dataclasses import dataclass

PAGES = {"square": (210, 210), "a4": (210, 297), "letter": (215.9, 279.4)}
_MOST_BLEED = 20


@dataclass(frozen=True)
class Paper:
    width: float
    height: float
    bleed: float  # what is printed beyond each edge, and cut off

    @classmethod
    def named(cls, page: str, bleed: float) -> "Paper":
        if not (size := PAGES.get(str(page).strip().lower())):
            raise ValueError(f"there is no page size {page!r}; choose from {', '.join(PAGES)}")
        if not 0 <= bleed <= _MOST_BLEED:
            raise ValueError(f"bleed is in millimetres, from 0 to {_MOST_BLEED}, not {bleed}; most printers ask for 3")
        return cls(*size, bleed)
