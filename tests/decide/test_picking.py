import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thresholds as th
from tests import brute_force
from thresholds.decide.goal import OBJECTIVES

IN_ROWS = [name for name, metric in OBJECTIVES.items() if not metric.of_value]

rows = st.lists(st.tuples(st.booleans(), st.integers(0, 9), st.integers(1, 3)), min_size=1)
rates = st.integers(0, 10).map(lambda tenths: Fraction(tenths, 10))
RATE_LIMITS = [
    "min_precision",
    "min_recall",
    "max_fpr",
    "min_specificity",
    "min_npv",
    "max_flagged_rate",
]
limits = st.dictionaries(st.sampled_from(RATE_LIMITS), rates, max_size=2) | st.dictionaries(
    st.sampled_from(["min_flagged", "max_flagged"]), st.integers(0, 12)
)
# Tenths cannot be summed exactly in floating point, so they make rounding bite.
weight_units = st.sampled_from([None, Fraction(1), Fraction(1, 10)])


def both_ways(drawn, unit, lower=False):
    y, scores, sizes = map(list, zip(*drawn, strict=True))
    weights = unit and [size * unit for size in sizes]
    floats = weights and [float(weight) for weight in weights]
    s = th.sweep(y, scores, sample_weight=floats, lower_is_positive=lower)
    return s, brute_force.table(y, scores, weights, lower)


def picked(s, wanted, **keywords):
    try:
        return s.pick(
            **{name: float(limit) for name, limit in wanted.items()}, **keywords
        ).threshold
    except th.InfeasibleError as error:
        assert isinstance(error.closest, th.OperatingPoint)
        return None


@settings(max_examples=400)
@given(rows, weight_units, st.booleans(), st.sampled_from(IN_ROWS), limits)
def test_a_pick_matches_exact_arithmetic(drawn, unit, lower, objective, wanted):
    s, table = both_ways(drawn, unit, lower)
    expected = brute_force.pick(table, lambda cells: brute_force.metrics(*cells)[objective], wanted)
    if not s.n_positives and objective == "recall":  # The loosest would catch the most.
        expected = brute_force.pick(table, lambda cells: cells[1], wanted)
    if not s.n_positives and objective in ("f1", "kappa"):  # Zero throughout chooses nothing.
        expected = None
    assert picked(s, wanted, maximize=objective) == expected


@settings(max_examples=200)
@given(rows, weight_units, rates.filter(bool), rates, limits)
def test_the_cheapest_pick_matches_exact_arithmetic(drawn, unit, alarm, miss, wanted):
    s, table = both_ways(drawn, unit)
    tp, fp, _, _ = table[-1][1]
    table.insert(0, (math.inf, (0, 0, tp, fp)))
    expected = brute_force.pick(table, lambda cells: -alarm * cells[1] - miss * cells[2], wanted)
    assert picked(s, wanted, cost_fp=float(alarm), cost_fn=float(miss)) == expected


@pytest.mark.parametrize(
    ("wanted", "objective"),
    [
        ({}, "f1"),
        ({"min_flagged": 3000}, "f1"),
        ({"min_precision": 0.9, "min_recall": 0.5}, "recall"),
        ({"max_fpr": 0.1}, "recall"),
        ({"max_flagged": 900}, "recall"),
        ({"min_recall": 0.5}, "precision"),
        ({"min_specificity": 0.9}, "recall"),
        ({"max_flagged_rate": 0.2}, "recall"),
        ({"min_npv": 0.95}, "specificity"),
    ],
)
def test_the_objective_follows_the_requirements(spam, wanted, objective):
    s = th.sweep(spam["label"], spam["logistic"])
    assert picked(s, wanted) == picked(s, wanted, maximize=objective)


@pytest.mark.parametrize(("right", "size", "floor"), [(9, 10, 0.9), (7, 100, 0.07), (2, 3, 2 / 3)])
@pytest.mark.parametrize("weight", [None, 0.1, 1 / 3])
def test_requirements_are_exact_at_the_boundary(right, size, floor, weight):
    y = np.arange(size) < right
    s = th.sweep(y, np.ones(size), sample_weight=weight and np.full(size, weight))
    for each in (s, s.project(volume=777)):
        assert each.check(1, min_precision=floor)
        assert not each.check(1, min_precision=floor + 1e-12)


def test_flagging_nothing_is_not_offered_when_no_threshold_can_do_it():
    assert th.sweep([0, 1], [np.inf, 0]).pick(cost_fp=9, cost_fn=1).flagged == 2


def test_a_conflict_names_both_requirements_and_pickles(spam):
    s = th.sweep(spam["label"], spam["boosting"])
    with pytest.raises(th.InfeasibleError, match=r"min_precision.*together with.*min_recall") as e:
        s.pick(min_precision=0.99, min_recall=0.99)
    error = pickle.loads(pickle.dumps(e.value))
    assert not isinstance(error, ValueError)
    assert error.closest.precision == s.precision[s.recall >= 0.99].max()


def test_the_requirement_that_fails_alone_binds(spam):
    with pytest.raises(th.InfeasibleError, match=r"reaches flagged >= 9,000 \(min_flagged\)"):
        th.sweep(spam["label"], spam["boosting"]).pick(min_precision=0.5, min_flagged=9000)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"min_precision": 90}, "For 90% write 0.9"),
        ({"min_recall": -0.1}, "from 0 to 1"),
        ({"max_fpr": "0.1"}, "must be a number"),
        ({"max_flagged": 0.5}, "number of rows"),
        ({"maximize": "recal"}, "Did you mean 'recall'"),
        ({"maximize": "fpr"}, "Choose from"),
        ({"maximize": lambda s: 1.0}, "one number for each"),
        ({"cost_fp": 1}, "Give both"),
        ({"cost_fp": -1, "cost_fn": 1}, "zero or more"),
        ({"cost_fp": 0, "cost_fn": 0}, "both zero"),
        ({"cost_fp": 1, "cost_fn": 1, "maximize": "f1"}, "one objective"),
        ({"confidence_level": 0.95}, "needs a rate"),
        ({"confidence_level": 0.05, "min_recall": 0.5}, "write 0.95"),
        ({"confidence_level": 1, "min_recall": 0.5}, "below 1"),
    ],
)
def test_bad_arguments(keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.sweep([1, 0], [0.7, 0.2]).pick(**keywords)
