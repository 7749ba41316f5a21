import math

import numpy as np
import pytest
from scipy import stats

from hf_visual_logits.evaluation.intervals import FEWEST_ALBUMS, of_means, of_share, of_sums


def test_on_many_albums_the_interval_is_that_of_a_mean():
    values = np.random.default_rng(1).normal(10, 4, 400)
    low, high = of_means(values).interval
    assert high - low == pytest.approx(2 * 1.96 * values.std() / math.sqrt(400), rel=0.1)


def test_on_the_fewest_albums_the_interval_still_holds_the_true_mean():
    samples = np.random.default_rng(2).normal(0, 1, (300, FEWEST_ALBUMS))
    held = [low < 0 < high for low, high in (of_means(sample).interval for sample in samples)]
    assert np.mean(held) == pytest.approx(0.95, abs=0.03)


def test_there_is_no_interval_that_the_albums_cannot_bear():
    assert of_means(range(9)).interval is None
    assert of_means([*range(9), *[math.nan] * 20]).interval is None
    assert of_means([0.3] * 30).interval is None
    four_differ = of_means([2, 3, 4, 5, *range(30)]).versus(of_means([1, 1, 1, 1, *range(30)]))
    assert four_differ == {"difference": pytest.approx(10 / 34), "interval": None, "p": 2 / 2**4}


def test_a_share_that_all_albums_pass_is_not_certain():
    assert of_share([True] * 20).interval == pytest.approx([20 / (20 + 1.96**2), 1], abs=1e-4)


@pytest.mark.parametrize("albums", [1, 2, 3, 6, 10])
def test_winning_every_album_is_as_likely_as_so_many_equal_tosses(albums):
    values = np.random.default_rng(3).normal(size=albums)
    assert of_means(values + 0.1).versus(of_means(values))["p"] == 2 / 2**albums
    assert of_means(values).versus(of_means(values))["p"] == 1


def test_the_p_value_of_a_ratio_of_sums_equals_scipys_permutation_test():
    table = np.random.default_rng(4).uniform(1, 9, (16, 2))

    def gap(ours, theirs):
        return np.divide(*table[ours].sum(0)) - np.divide(*table[theirs].sum(0))

    exact = stats.permutation_test((np.arange(8), np.arange(8, 16)), gap, permutation_type="samples", vectorized=False)
    ours, theirs = (of_sums(half, lambda sums: sums[:, 0] / sums[:, 1]) for half in np.split(table, 2))
    assert ours.versus(theirs)["p"] == pytest.approx(exact.pvalue)


def test_on_many_albums_a_difference_agrees_with_the_paired_t_test():
    random = np.random.default_rng(5)
    first = random.normal(10, 40, 200)
    second = first + random.normal(0.05, 1, 200)
    ours, by_t = of_means(second).versus(of_means(first)), stats.ttest_rel(second, first)
    assert ours["p"] == pytest.approx(by_t.pvalue, abs=0.03)
    assert ours["interval"] == pytest.approx(by_t.confidence_interval(), abs=0.02)
