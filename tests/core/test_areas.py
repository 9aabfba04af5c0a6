import math
from fractions import Fraction

import numpy as np
import pytest
from sklearn import metrics

from thresholds.core import areas, blocks
from thresholds.core.kernel.counting import count


def summaries(thresholds, tp, fp):
    return [
        areas.roc_auc(tp, fp),
        areas.average_precision(tp, fp),
        *(areas.partial_auc(tp, fp, limit, True) for limit in (0.01, 0.25, 0.5, 1)),
        areas.log_loss(thresholds, tp, fp),
        areas.brier(thresholds, tp, fp),
    ]


def sample(seed):
    rng = np.random.default_rng(seed)
    positive = np.append(rng.random(rng.integers(80)) < rng.random(), [True, False])
    scores = rng.random(len(positive)).round(rng.integers(4))
    return positive, scores, rng.random(len(positive)) + 0.01 if seed % 2 else None


@pytest.mark.parametrize("seed", range(24))
def test_matches_scikit_learn(seed, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", [1, 7, 100][seed % 3])
    y, scores, weights = sample(seed)
    tally = count(y, scores, weights)
    found = summaries(tally.thresholds, tally.tp, tally.fp)
    expected = [
        metrics.roc_auc_score(y, scores, sample_weight=weights),
        metrics.average_precision_score(y, scores, sample_weight=weights),
        *(
            metrics.roc_auc_score(y, scores, sample_weight=weights, max_fpr=limit)
            for limit in (0.01, 0.25, 0.5, 1)
        ),
        metrics.log_loss(y, scores, sample_weight=weights),
        metrics.brier_score_loss(y, scores, sample_weight=weights),
    ]
    assert found == pytest.approx(expected, rel=1e-12)
    assert {type(value) for value in found} == {float}


@pytest.mark.parametrize("seed", range(0, 20, 2))
def test_auc_is_the_correctly_rounded_share_of_pairs(seed):
    y, scores, _ = sample(seed)
    halves = np.sign(scores[y][:, None] - scores[~y]) + 1
    tally = count(y, scores)
    assert areas.roc_auc(tally.tp, tally.fp) == float(Fraction(int(halves.sum()), 2 * halves.size))


@pytest.mark.parametrize(
    ("limit", "area"), [(0.25, 0.125), (0.5, 0.25), (0.75, 0.46875), (1, 0.71875), (1e-300, 5e-301)]
)
def test_partial_auc_of_a_known_curve(limit, area):
    tp, fp = np.array([2, 2, 3, 4, 4]), np.array([0, 2, 2, 3, 4])
    assert areas.partial_auc(tp, fp, limit, False) == pytest.approx(area, rel=1e-15, abs=0)


@pytest.mark.parametrize("factor", [10**10, 10**16, 1e200, 1e-200, 2.0**-1060])
def test_the_size_of_the_totals_does_not_matter(factor):
    tally = count(*sample(4))
    expected = summaries(tally.thresholds, tally.tp, tally.fp)
    found = summaries(tally.thresholds, tally.tp * factor, tally.fp * factor)
    assert found == pytest.approx(expected, rel=1e-12)


def test_classes_of_wildly_different_weight():
    tp, fp = np.array([1, 1, 2]) * 1e-200, np.array([0, 1, 2]) * 1e200
    assert areas.roc_auc(tp, fp) == pytest.approx(0.625)
    assert areas.average_precision(tp, fp) == pytest.approx(0.5)


@pytest.mark.parametrize("seed", range(10))
def test_perfect_and_backward_rankings_are_exact(seed, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 64)
    rng = np.random.default_rng(seed)
    scores = rng.random(500)
    tally = count(scores > 0.7, scores, rng.random(500) + 0.01)
    assert summaries(tally.thresholds, tally.tp, tally.fp)[:6] == [1.0] * 6
    assert areas.roc_auc(tally.fp, tally.tp) == 0


def test_one_class():
    thresholds, some, none = np.array([0.8, 0.4]), np.array([1, 2]), np.array([0, 0])
    assert np.isnan(summaries(thresholds, none, some)).tolist() == [True] * 6 + [False] * 2
    assert math.isnan(areas.roc_auc(some, none))
    assert math.isnan(areas.partial_auc(some, none, 0.5, False))
    assert areas.average_precision(some, none) == 1
    assert areas.brier(thresholds, some, none) == pytest.approx((0.2**2 + 0.6**2) / 2)


@pytest.mark.parametrize("ends", [(1.1, 0), (1, -0.1), (-0.1, 1), (0, 2), (np.inf, 0.5)])
@pytest.mark.parametrize("loss", [areas.log_loss, areas.brier])
def test_losses_need_probabilities(loss, ends):
    assert math.isnan(loss(np.array(ends), np.array([1, 1]), np.array([0, 1])))


@pytest.mark.parametrize(("dtype", "bits"), [("f8", 52), ("f4", 23), ("f2", 10), ("u1", 52)])
def test_certain_mistakes_cost_the_log_of_epsilon(dtype, bits):
    thresholds, tp, fp = np.array([1, 0], dtype), np.array([0, 1]), np.array([1, 1])
    assert areas.log_loss(thresholds, tp, fp) == pytest.approx(bits * math.log(2), rel=1e-15)
    assert areas.brier(thresholds, tp, fp) == 1


def test_tiny_losses_keep_their_digits():
    thresholds, tp, fp = np.array([1e-12]), np.array([0]), np.array([1])
    assert areas.brier(thresholds, tp, fp) == pytest.approx(1e-24, rel=1e-15, abs=0)
    assert areas.log_loss(thresholds, tp, fp) == pytest.approx(1e-12, rel=1e-11, abs=0)


def test_float32_scores_are_summed_in_float64():
    thresholds = np.linspace(0.9, 0.1, 1000, dtype=np.float32)
    tp, fp = np.arange(1000) // 2, np.arange(1000)
    assert summaries(thresholds, tp, fp) == summaries(thresholds.astype(np.float64), tp, fp)
