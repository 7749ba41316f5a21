"""Named changes to the default's settings, for ablations."""

import json
from typing import Any

# Only the count of sentences is kept, so that every system tells as much.
UNSTEERED = {"num_candidates": None, "min_sentence_words": 1, "long_sentence_words": None, "plain_prose": False}
UNSTEERED |= {"writer_beams": 1}
UNSTEERED |= dict.fromkeys(("strength", "degeneration_penalty", "foresight", "name_bonus"), 0)
UNSTEERED |= dict.fromkeys(("repeat_penalty", "filler_penalty", "absence_penalty", "invention_penalty"), 0)
SYSTEMS: dict[str, dict[str, Any]] = {
    "default": {},
    "unsteered": UNSTEERED,
    "greedy": {"writer_beams": 1},
    "weighed": {"writer_beams": 1, "strength": 0.2, "degeneration_penalty": 1},
}
HELP = f"{', '.join(SYSTEMS)}, or changes to the default as a=1,b=0"


def settings_of(system: str) -> dict[str, Any]:
    changes = (change.partition("=") for change in system.split(","))
    return SYSTEMS[system] if system in SYSTEMS else {name: json.loads(value) for name, _, value in changes}
