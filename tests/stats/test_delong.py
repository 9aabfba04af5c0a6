"""DeLong's interval against its definition over all pairs of rows."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit
from scipy.stats import norm, t

import thresholds as th
from benchmarks.populations import normal
from thresholds.stats.delong import student_quantile

LABELS, SCORES = normal(0.4, 1).tied(0.3).draw(np.random.default_rng(0), 200)


def test_matches_the_definition_with_ties():
    wins = (1 + np.sign(SCORES[LABELS][:, None] - SCORES[~LABELS])) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    expected = norm.interval(0.9, wins.mean(), variance**0.5)
    sweep, auc = th.sweep(LABELS, SCORES), wins.mean()
    assert sweep.roc_auc_interval(0.9, method="delong") == approx(expected)
    on_logit = t.interval(0.9, LABELS.sum() - 1, logit(auc), variance**0.5 / auc / (1 - auc))
    assert sweep.roc_auc_interval(0.9) == approx((expit(on_logit[0]), expected[1]))
    with pytest.raises(th.InputError, match="delong"):
        sweep.roc_auc_interval(method="bootstrap")


def test_weights_and_projection():
    counts = np.arange(200) % 3 + 1
    weighted = th.sweep(LABELS, SCORES, sample_weight=counts, weight_kind="frequency")
    repeated = th.sweep(LABELS.repeat(counts), SCORES.repeat(counts))
    assert weighted.roc_auc_interval() == approx(repeated.roc_auc_interval())
    plain = th.sweep(LABELS, SCORES)
    by_label = th.sweep(LABELS, SCORES, sample_weight=9 - 8 * LABELS, weight_kind="sampling")
    assert by_label.roc_auc_interval() == approx(plain.roc_auc_interval())
    assert plain.project(0.01, 10**6).roc_auc_interval() == plain.roc_auc_interval()


@pytest.mark.parametrize("lower_is_positive", [False, True])
def test_one_mistake_proves_no_more_than_none(lower_is_positive):
    flawless, swapped = [1] * 30 + [0] * 30, [1] * 29 + [0, 1] + [0] * 29
    sure = 0.025 ** (1 / 30)
    for labels, auc in [(flawless, 1), (swapped, 899 / 900)]:
        s = th.sweep(labels, range(60), lower_is_positive=lower_is_positive)
        expected = (sure * auc, 1) if lower_is_positive else (0, 1 - sure * auc)
        assert s.roc_auc_interval() == approx(expected)


def test_too_little_data():
    assert np.isnan(th.sweep([1, 1], [1, 2]).roc_auc_interval()).all()
    assert th.sweep([1, 0, 0], [2, 1, 3]).roc_auc_interval() == (0, 1)
    low, high = th.sweep([1, 0] * 20, [5] * 40).roc_auc_interval()
    assert low < 0.5 < high


@pytest.mark.parametrize("probability", [0.6, 0.9, 0.975, 0.9995, 1 - 1e-9])
def test_students_quantile_is_that_of_scipy(probability):
    for freedom in (1, 7.5, 30, 31, 87, 300, 1e4, 1e200, np.inf):
        expected = t.ppf(probability, freedom)
        assert student_quantile(probability, freedom) == pytest.approx(expected, rel=1e-7)
