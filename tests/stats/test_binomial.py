"""Exact bounds against SciPy and R, and sample sizes against brute force."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binom, binomtest

import thresholds as th
from thresholds.stats.binomial import Proportion, WeightedCount, rows_for_power, rows_to_pass


def trial(hits, misses, hit_weight=1.0):
    return Proportion(
        WeightedCount(hits, hits, 1.0).scaled(hit_weight), WeightedCount(misses, misses, 1.0)
    )


@pytest.mark.parametrize("hits, misses", [(0, 4), (1, 0), (1, 30), (6, 0), (9, 1), (1755, 195)])
def test_bounds_and_pvalues_match_scipy(hits, misses):
    found, rows = trial(hits, misses), hits + misses
    assert found.pvalue(0.8) == approx(binomtest(hits, rows, 0.8, "greater").pvalue)
    expected = binomtest(hits, rows).proportion_ci(0.9)
    assert (found.lower_bound(0.05), found.upper_bound(0.05)) == approx(expected)


@pytest.mark.parametrize("hits, misses", [(1, 0), (1, 12), (2, 5), (40, 0), (300, 7)])
def test_a_weighted_bound_is_where_the_test_turns(hits, misses):
    found = trial(hits, misses, hit_weight=0.07)
    assert found.pvalue(found.lower_bound(0.05)) == approx(0.05)


@pytest.mark.parametrize("name", ["asah_s100b", "asah_ndka", "asah_wfns", "rocr_simple"])
def test_intervals_match_r(shared, name):
    case = json.loads((shared / "data" / "reference.json").read_text())["binary"][name]
    data = pd.read_csv(shared / "data" / case["file"], converters={case["score"]: float})
    s = th.sweep(data[case["label"]], data[case["score"]], pos_label=case["positive"])
    assert s.roc_auc_interval(method="delong") == approx(case["delong_ci95"]["value"], abs=1e-12)
    (cut,) = case["youden"]["value"]
    point = s.at(float(cut["lowest_flagged_score_exact"]))
    for metric in ("precision", "recall"):
        assert point.interval(metric) == approx(cut[f"{metric}_ci95"]["value"], abs=1e-12)
    verdict = s.check(point.threshold, min_precision=0.1, confidence_level=0.95)
    assert verdict.evidence[0].interval.low == approx(cut["precision_lower95_one_sided"]["value"])


@pytest.mark.parametrize("alpha", [0.005, 0.05, 0.25])
def test_a_projected_test_keeps_its_level_when_class_totals_are_fixed(alpha):
    """Every outcome is enumerated, for populations whose projected precision is the floor."""
    lone_hit = -np.log1p(-alpha) * 0.99  # where the plain binomial test exceeds its level
    ratios = [*np.geomspace(1e-3, 1e3, 13), lone_hit]  # of recall to false positive rate
    worst = 0
    for positives, negatives, ratio in itertools.product([1, 2, 5, 30], [1, 3, 10, 100], ratios):
        tp, fp = np.arange(positives + 1)[:, None], np.arange(negatives + 1)
        passes = trial(tp, fp, negatives / positives / ratio).pvalue(0.5) <= alpha
        recall = min(1, ratio) * np.r_[np.geomspace(1e-3, 0.3, 6), np.linspace(0.4, 1, 7)][:, None]
        chances = (
            binom.pmf(tp.T, positives, recall),
            binom.pmf(fp, negatives, np.minimum(recall / ratio, 1)),
        )
        worst = max(worst, (chances[0] @ passes * chances[1]).sum(axis=1).max())
    assert 0.8 * alpha < worst <= alpha


@pytest.mark.parametrize("floor", [0.05, 0.5, 0.9])
def test_rows_to_pass(floor):
    rows = np.arange(1, 400)
    expected = [rows[binom.sf(rows - m - 1, rows, floor) <= 0.05][0] for m in range(20)]
    assert rows_to_pass(np.arange(20), floor, 0.05).tolist() == expected


@pytest.mark.parametrize("alpha", [0.01, 0.05])
@pytest.mark.parametrize(
    "rate, floor",
    [
        *[(1, 0.9), (0.95, 0.9), (0.91, 0.9), (0.995, 0.99), (0.52, 0.5), (0.9, 0.5)],
        *[(0.47, 0.45), (0.22, 0.2), (0.015, 0.01), (1, 0.3), (0.9, 0.01), (0.3, 0)],
    ],
)
def test_labels_needed_is_the_smallest_size_with_80_percent_power(rate, floor, alpha):
    found = rows_for_power(rate, floor, alpha)
    rows = np.arange(1, found + 1)
    power = binom.sf(binom.isf(alpha, rows, floor), rows, rate)
    assert rows[power >= 0.8].tolist() == [found]


@pytest.mark.parametrize("rate, floor", [(0.9 + 1e-9, 0.9), (0.8, 0.9), (0.2 + 1e-9, 0.2)])
def test_no_size_is_offered_when_none_would_do(rate, floor):
    assert rows_for_power(rate, floor, 0.05) is None


@pytest.mark.parametrize("alpha", [1e-9, 0.025, 0.4])
def test_every_bound_is_where_the_tail_reaches_alpha(alpha):
    # SciPy 1.17 misplaces the inverse where either count comes to 1,000.
    counts = [1, 30, 999, 1000, 1001, 9090, 2e8]
    hits, misses = (each.ravel() for each in np.meshgrid(counts, counts))
    low = Proportion(
        WeightedCount(hits, hits, 1.0), WeightedCount(misses, misses, 1.0)
    ).lower_bound(alpha)
    np.testing.assert_allclose(binom.sf(hits - 1, hits + misses, low), alpha, rtol=1e-5)
