"""How sure a figure is: intervals over albums, and the paired test between two sets of stories."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..extras import from_extra

with from_extra("eval", "evaluation"):
    from scipy import stats

Floats = NDArray[np.float64]
Formula = Callable[[Floats], Floats]  # [sets of albums, sums] -> [sets of albums]

RESAMPLES = 2000
FEWEST_ALBUMS = 10  # for an interval: with fewer, it holds the true value far less often than it claims to.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Measure:
    """A metric's value on a set of albums. On its own it has no interval and no test."""

    value: float


@dataclass(frozen=True)
class Summed(Measure):
    """A metric that is a formula of sums over albums, so that albums can be resampled and swapped."""

    statistics: Floats  # [albums, sums]
    formula: Formula

    @property
    def interval(self) -> list[float] | None:
        """The 95% bootstrap interval, or None where the albums are too few or all alike."""
        albums = int(self.statistics.any(1).sum())
        return _interval(self._resampled(), albums) if albums >= FEWEST_ALBUMS else None

    def versus(self, other: "Summed") -> dict[str, Any]:
        """The difference from `other` on the same albums, with its interval and a two-sided p-value."""
        # Only albums whose two stories score differently are evidence of a difference.
        changes = self.statistics - other.statistics
        changes = changes[changes.any(1)]
        enough = len(changes) >= FEWEST_ALBUMS
        return {
            "difference": self.value - other.value,
            "interval": _interval(self._resampled() - other._resampled(), len(changes)) if enough else None,
            "p": self._p_value(other, changes),
        }

    def _p_value(self, other: "Summed", changes: Floats) -> float:
        """A permutation test: how often swapping some albums' two stories gives a difference at least as large."""
        moved = _swaps(len(changes)) @ changes
        gaps = np.abs(self._at(self.statistics.sum(0) - moved) - self._at(other.statistics.sum(0) + moved))
        return float(np.mean(~(gaps < gaps[0] * (1 - _ROUNDING))))  # A swap without a value counts as one.

    def _resampled(self) -> Floats:
        """Seeded, so any two measures of one set of albums are paired."""
        albums = len(self.statistics)
        counts = np.random.default_rng(0).multinomial(albums, np.full(albums, 1 / albums), RESAMPLES)
        return self._at(counts @ self.statistics)

    def _at(self, sums: Floats) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.formula(sums)


class Share(Summed):
    """The share of albums that pass a test."""

    @property
    def interval(self) -> list[float] | None:
        """Wilson's interval, which unlike the bootstrap's keeps its width when nearly all albums pass."""
        passed, albums = map(int, self.statistics.sum(0))
        if albums < FEWEST_ALBUMS:
            return None
        return list(map(float, stats.binomtest(passed, albums).proportion_ci(method="wilson")))


def of_sums(statistics: ArrayLike, formula: Formula) -> Summed:
    table = np.asarray(statistics, dtype=np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        return Summed(float(formula(table.sum(0)[None])[0]), table, formula)


def of_means(values: ArrayLike) -> Summed:
    """The mean of one value per album, leaving out those that are NaN."""
    column = np.asarray(values, dtype=np.float64)
    return of_sums(np.stack([np.nan_to_num(column), ~np.isnan(column)], 1), lambda sums: sums[:, 0] / sums[:, 1])


def of_share(passed: ArrayLike) -> Share:
    mean = of_means(passed)
    return Share(mean.value, mean.statistics, mean.formula)


def _swaps(albums: int) -> Floats:
    """[ways, albums], 1 where an album's stories are swapped. Every way if they are few; the first swaps none."""
    if 2**albums <= RESAMPLES:
        return np.array(list(product((0.0, 1.0), repeat=albums)))
    return np.vstack([np.zeros(albums), np.random.default_rng(0).integers(0, 2, (RESAMPLES - 1, albums))])


def _interval(resampled: Floats, albums: int) -> list[float] | None:
    """Plain percentiles are too narrow on few albums, so they are widened as Student's t widens a normal interval."""
    tail = stats.norm.sf(stats.t.ppf(0.975, albums - 1) * np.sqrt(albums / (albums - 1)))
    low, high = np.nanquantile(resampled, [tail, 1 - tail]).tolist()
    return [low, high] if high - low > _ROUNDING * max(1, abs(high)) else None
