"""Summaries and warnings when some rows have no score."""

import math
import warnings

import numpy as np
import pytest

import thresholds as th

KEPT = {"nan_policy": "unflagged"}


def detector(rng, found, n=2000):
    """A fifth of the rows are positive. It scores some of those, and a tenth of the rest."""
    y = rng.random(n) < 0.2
    return y, np.where(rng.random(n) < np.where(y, found, 0.1), rng.normal(y * 1.5), np.nan)


def area(y, scores, weights):
    total = recall = 0.0
    for threshold in np.unique(scores[~np.isnan(scores)])[::-1]:
        flagged = scores >= threshold
        caught = weights @ (flagged & y)
        total += (caught / (weights @ y) - recall) * caught / (weights @ flagged)
        recall = caught / (weights @ y)
    return total


def test_a_positive_that_nothing_flags_earns_nothing():
    s = th.sweep([1] * 8 + [0], [0.7, 0.6] + [None] * 6 + [0.2], **KEPT)
    assert s.average_precision == 0.25
    assert math.isnan(th.sweep([1, 1, 0, 0], [0.7, None, None, None], **KEPT).equal_error_rate)
    assert th.sweep([1, 0], [None, 0.2], **KEPT).average_precision == 0
    assert th.sweep([1, 1, 0, 0], [None, 3, 2, 1], **KEPT).equal_error_rate == 0.5


def test_weights_projections_and_groups_agree_with_brute_force():
    rng = np.random.default_rng(0)
    y, scores = detector(rng, 0.5)
    weights, groups = rng.uniform(1, 5, len(y)), rng.integers(0, 2, len(y))
    g = th.sweep_groups(y, scores, groups, sample_weight=weights, **KEPT)
    assert g.overall.average_precision == pytest.approx(area(y, scores, weights))
    rare = weights * np.where(y, 0.01 / (weights @ y), 0.99 / (weights @ ~y))
    assert g.overall.project(0.01).average_precision == pytest.approx(area(y, scores, rare))
    each = [area(y[rows], scores[rows], weights[rows]) for rows in (groups == 0, groups == 1)]
    assert g.average_precision() == pytest.approx(np.mean(each))


def test_a_coarse_sweep_bounds_the_exact_areas_closely():
    y, scores = detector(np.random.default_rng(1), 0.3, 20_000)
    exact = th.sweep(y, scores, **KEPT)
    coarse = th.sweep_table({"y": y, "p": scores}, label="y", score="p", max_thresholds=200, **KEPT)
    assert coarse.is_coarse
    for name in ("average_precision", "roc_auc"):
        low, high = getattr(coarse, f"{name}_bounds")
        assert low <= getattr(exact, name) <= high < low + 0.02


def test_the_bootstrap_covers_the_true_area_and_is_narrow():
    rng = np.random.default_rng(2)
    truth = th.sweep(*detector(rng, 0.4, 400_000), **KEPT).average_precision
    sweeps = (th.sweep(*detector(rng, 0.4), **KEPT) for _ in range(40))
    low, high = np.transpose([s.bootstrap(100).average_precision for s in sweeps])
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9 and np.mean(high - low) < 0.13


def test_the_model_that_finds_more_wins():
    y = np.arange(110) < 100
    few = np.where(np.arange(110) < 10, 0.9, np.nan)
    many = np.where((np.arange(110) < 80) | ~y, np.random.default_rng(3).random(110), np.nan)
    with warnings.catch_warnings(action="ignore"):
        assert th.compare(y, {"few": few, "many": many}, **KEPT).winner == "many"


def test_only_the_scored_rows_can_rank_backwards():
    rng = np.random.default_rng(4)
    y = np.arange(110) < 100
    with warnings.catch_warnings(action="error"):
        for _ in range(50):
            th.sweep(y, np.where(np.arange(110) < 20, np.nan, rng.random(110)), **KEPT)
    y, scores = detector(rng, 0.9)
    with pytest.warns(th.DataWarning, match="among the rows with a score, worse than chance"):
        assert th.sweep(y, -scores, **KEPT).roc_auc > 0.5
