"""Bootstrap intervals over albums, and the paired test between two sets of stories."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

RESAMPLES = 2000


@dataclass(frozen=True)
class Measure:
    value: float
    resampled: Floats | None = None  # the value on each resample of the albums

    @property
    def interval(self) -> list[float] | None:
        """The 95% percentile interval."""
        return None if self.resampled is None else np.nanpercentile(self.resampled, [2.5, 97.5]).tolist()

    def versus(self, other: "Measure") -> dict[str, Any] | None:
        """The difference from `other` on the same resamples, with its interval and a two-sided p-value."""
        if self.resampled is None or other.resampled is None:
            return None
        gaps = self.resampled - other.resampled
        gaps = gaps[~np.isnan(gaps)]
        rarer_side = min(int((gaps <= 0).sum()), int((gaps >= 0).sum()))
        difference = Measure(self.value - other.value, gaps)
        p = min(1.0, 2 * (rarer_side + 1) / (len(gaps) + 1))
        return {"difference": difference.value, "interval": difference.interval, "p": p}


def resample_counts(albums: int) -> Floats:
    """[resamples, albums]: how often each is drawn. Seeded, so any two measures of one set of albums are paired."""
    return np.random.default_rng(0).multinomial(albums, np.full(albums, 1 / albums), RESAMPLES).astype(np.float64)


def of_sums(statistics: ArrayLike, formula: Callable[[Floats], Floats]) -> Measure:
    """For a metric that is a formula of sums over albums. `statistics` is [albums, sums]."""
    table = np.asarray(statistics, dtype=np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        return Measure(float(formula(table.sum(0)[None])[0]), formula(resample_counts(len(table)) @ table))


def of_means(values: ArrayLike) -> Measure:
    """The mean of one value per album, leaving out those that are NaN."""
    column = np.asarray(values, dtype=np.float64)
    return of_sums(np.stack([np.nan_to_num(column), ~np.isnan(column)], 1), lambda sums: sums[:, 0] / sums[:, 1])
