"""From where a photo was taken to the name of a town, with no network. Only the name goes any further.

The towns are those of GeoNames (geonames.org, CC BY 4.0), as the reverse-geocode package holds them.
"""

import csv
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

_KM_PER_DEGREE = 111.2
_FARTHEST_KM = 30  # At sea or in the wild, the nearest town is not where the photo was taken.
# The list has a city's districts too, so the nearest entry to the Eiffel Tower is not Paris. A larger town that
# covers the position goes first, and is taken for a disc with this many people to the square kilometre.
_POPULATIONS, _DENSITY = (1_000_000, 300_000, 50_000), 2500
# The package has the countries' formal names, some of them out of date.
_COUNTRIES = {
    "KP": "North Korea",
    "KR": "South Korea",
    "LA": "Laos",
    "LY": "Libya",
    "MK": "North Macedonia",
    "RU": "Russia",
    "SY": "Syria",
    "SZ": "Eswatini",
    "VA": "Vatican City",
}


class Position(NamedTuple):
    latitude: float
    longitude: float


def position_at(latitude: float, longitude: float) -> Position | None:
    """Cameras with no fix, and Takeout, write zeros."""
    is_on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
    return Position(latitude, longitude) if is_on_earth and (latitude or longitude) else None


def place_names(positions: Sequence[Position | None]) -> list[str | None]:
    """Such as "Lisbon, Portugal"."""
    if not (known := list(set(filter(None, positions)))):
        return [None] * len(positions)
    limit = csv.field_size_limit()
    import reverse_geocode  # It takes a second, and lifts that limit for the whole program.

    csv.field_size_limit(limit)
    towns = [reverse_geocode.search(known, population) for population in (0, *_POPULATIONS)]
    names = {position: _name(position, *around) for position, *around in zip(known, *towns, strict=True)}
    return [position and names[position] for position in positions]


def _name(position: Position, nearest: dict[str, Any], *larger: dict[str, Any]) -> str | None:
    covering = (
        town
        for town in larger
        if town["country_code"] == nearest["country_code"]
        and math.pi * _km(position, town) ** 2 * _DENSITY <= town["population"]
    )
    town = next(covering, nearest if _km(position, nearest) <= _FARTHEST_KM else None)
    if town is None:
        return None
    country = _COUNTRIES.get(town["country_code"]) or town["country"].partition(",")[0]
    return ", ".join(dict.fromkeys(filter(None, (town["city"], country))))


def _km(position: Position, town: dict[str, Any]) -> float:
    east = (position.longitude - town["longitude"]) * math.cos(math.radians(position.latitude))
    return _KM_PER_DEGREE * math.hypot(position.latitude - town["latitude"], east)
