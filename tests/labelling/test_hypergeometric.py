from fractions import Fraction
from itertools import product
from math import comb

import numpy as np
import pytest

from thresholds.labelling.pool import PoolCount, hits_needed


def chance(rest, hits, drawn, found):
    return comb(hits, found) * comb(rest - hits, drawn - found) / comb(rest, drawn)


@pytest.mark.parametrize(("rest", "drawn"), [(0, 0), (7, 0), (7, 7), (12, 5), (30, 11)])
def test_pvalues_are_those_of_an_enumeration(rest, drawn):
    for found, needed in product(range(drawn + 1), range(rest + 7)):
        too_few = [hits for hits in range(rest + 1) if 3 + hits < needed]
        tails = [sum(chance(rest, h, drawn, n) for n in range(found, drawn + 1)) for h in too_few]
        seen = PoolCount(rest + 5, 5, 3, drawn, found)
        assert seen.pvalue(needed) == pytest.approx(max(tails, default=0), abs=1e-12)


def test_each_bound_is_wrong_at_most_as_often_as_it_says():
    found = np.arange(16)
    low, high = PoolCount(44, 4, 1, 15, found).bounds(0.05)
    worst = 0
    for hits in range(41):
        chances = np.array([chance(40, hits, 15, n) for n in found.tolist()])
        worst = max(worst, chances[low > 1 + hits].sum(), chances[high < 1 + hits].sum())
    assert 0.04 < worst <= 0.05


@pytest.mark.parametrize("floor", ["0.07", "0.55", "0.9", "0.95"])
def test_the_hits_needed_are_not_upset_by_rounding(floor):
    rows = np.arange(1, 3000)
    exact = [-(-Fraction(floor) * n // 1) for n in rows.tolist()]
    assert hits_needed(rows, float(floor)).tolist() == exact
