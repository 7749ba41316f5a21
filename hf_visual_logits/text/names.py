"""The names in what an owner wrote."""

import re


def names_in(text: str) -> list[str]:
    return re.findall(r"(?<=\w )[A-Z]\w+", text)


def has_name(text: str, name: str) -> bool:
    return name in text
