"""The metrics that can be asked for, and what each needs."""

from collections.abc import Iterable

OVERLAP = ("bleu", "meteor", "rouge_l", "cider")
NEED_REFERENCES = (*OVERLAP, "match")
NEED_PHOTOS = ("photos", "reward")
METRICS = (*NEED_REFERENCES, "perplexity", "repeat", "distinct", "words", *NEED_PHOTOS)

# A result's key asks for the metric that gives it.
_OTHER_NAMES = {
    **{f"bleu{gap}{order}": "bleu" for order in range(1, 5) for gap in ("", "_")},
    **{f"distinct{gap}{order}": "distinct" for order in (1, 2) for gap in ("", "_")},
    "rouge": "rouge_l",
    "photo_score": "photos",
    "photo_order": "photos",
}


def metric_names(asked: str | Iterable[str]) -> list[str]:
    names = set()
    for typed in asked.split(",") if isinstance(asked, str) else asked:
        name = typed.strip().lower().replace("-", "_")
        if (name := _OTHER_NAMES.get(name, name)) not in METRICS:
            raise ValueError(f"unknown metric {typed!r}; choose from {', '.join(METRICS)}")
        names.add(name)
    return [name for name in METRICS if name in names]
