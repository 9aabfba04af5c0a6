"""Intervals at a point, with weights and under projection."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binomtest

import thresholds as th
from benchmarks.populations import DESIGNS, normal, sampled

MODEL = normal(0.1, 3)
LABELS, SCORES = MODEL.draw(np.random.default_rng(0), 1000)
PLAIN = th.sweep(LABELS, SCORES)
METRICS = ["precision", "recall", "fpr", "specificity", "fnr", "npv", "accuracy", "flagged_rate"]


def weighted(weights):
    return th.sweep(LABELS, SCORES, sample_weight=weights, weight_kind="sampling")


@pytest.mark.parametrize("metric", METRICS)
def test_each_rate_has_its_own_denominator(metric):
    point = PLAIN.at(1.5)
    rows = {"precision": point.flagged, "npv": point.tn + point.fn}
    rows |= dict.fromkeys(["recall", "fnr"], point.n_positives)
    rows |= dict.fromkeys(["fpr", "specificity"], point.n_negatives)
    n = rows.get(metric, 1000)
    expected = binomtest(round(getattr(point, metric) * n), n).proportion_ci()
    assert point.interval(metric) == approx(expected)


@pytest.mark.parametrize("metric", [*METRICS, "f1"])
@pytest.mark.parametrize("threshold", [-9, 1.5, 4, 9])
def test_volume_and_equal_weights_add_no_evidence(metric, threshold):
    expected = approx(PLAIN.at(threshold).interval(metric), nan_ok=True)
    assert PLAIN.project(volume=10**9).at(threshold).interval(metric) == expected
    assert weighted(np.full(1000, 7.3)).at(threshold).interval(metric) == expected


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("threshold", [-1, 1.5, 4])
def test_weights_by_label_agree_with_a_projection(metric, threshold):
    s = weighted(np.where(LABELS, 1, 20))
    expected = PLAIN.project(s.prevalence).at(threshold).interval(metric)
    assert s.at(threshold).interval(metric) == approx(expected)


def test_a_thinly_sampled_stratum_may_hide_positives():
    """Everything above 0.5 was labelled, and one row in 100 below. None of those was positive."""
    labels, scores = [1] * 100 + [0] * 60, [0.9] * 100 + [0.8] * 10 + [0.4] * 25 + [0.1] * 25
    weights = [1] * 110 + [100] * 50
    s = th.sweep(labels, scores, sample_weight=weights, weight_kind="sampling")
    for threshold in (0.9, 0.5, 0.3):
        assert s.at(threshold).recall == 1
        assert s.at(threshold).interval("recall").low < 0.3


def test_heavy_rows_below_a_threshold_do_not_blur_precision_above_it():
    weights = np.where(SCORES > 2, 1, 50)
    expected = PLAIN.at(2).interval("precision")
    stated = th.sweep(LABELS, SCORES, sample_weight=weights, weight_kind="sampling", strata=2)
    assert stated.at(2).interval("precision") == approx(tuple(expected), abs=0.01)


@pytest.mark.parametrize("design", DESIGNS)
def test_coverage_with_sampling_weights(design):
    rng, draw = np.random.default_rng(1), sampled(MODEL, 3000, DESIGNS[design])
    points, true = [draw(rng).at(1.2) for _ in range(100)], MODEL.rates(1.2)
    for metric in ("precision", "recall"):
        low, high = np.transpose([point.interval(metric) for point in points])
        assert np.mean((low <= getattr(true, metric)) & (getattr(true, metric) <= high)) >= 0.89


def test_a_weighted_point_pickles_and_compares():
    point = weighted(np.arange(1000) % 7 + 1).at(1.5)
    assert pickle.loads(pickle.dumps(point)) == point


def test_weights_of_an_unstated_kind_are_asked_about():
    with pytest.raises(th.InputError, match="weight_kind"):
        th.sweep(LABELS, SCORES, sample_weight=np.ones(1000)).at(1).interval("recall")
