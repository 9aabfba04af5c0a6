"""The bootstrap against exact intervals, DeLong, and resampling the rows themselves."""

import json
import pickle

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import average_precision_score

import thresholds as th
from benchmarks.populations import normal

MODEL = normal(0.3, 1.5)
LABELS, SCORES = MODEL.draw(np.random.default_rng(0), 3000)
SWEEP = th.sweep(LABELS, SCORES)
RESAMPLED = SWEEP.bootstrap(1000)
VIEWS = [("precision", "recall"), ("recall", "fpr"), ("f1", "threshold"), ("flagged", "threshold")]


def row_resamples(count):
    rng = np.random.default_rng(1)
    return ((LABELS[rows], SCORES[rows]) for rows in rng.integers(3000, size=(count, 3000)))


def test_areas_agree_with_delong_and_with_resampled_rows():
    assert RESAMPLED.roc_auc == approx(SWEEP.roc_auc_interval(), abs=0.002)
    rng = np.random.default_rng(3)

    def with_unseen(labels, scores, top_label):
        weights = np.r_[np.ones(3000), rng.exponential(size=2)]
        labels, scores = np.r_[labels, top_label, 1 - top_label], np.r_[scores, 99, -99]
        return average_precision_score(labels, scores, sample_weight=weights)

    worse, better = ([with_unseen(*rows, top) for rows in row_resamples(300)] for top in (0, 1))
    expected = np.quantile(worse, 0.025), np.quantile(better, 0.975)
    assert RESAMPLED.average_precision == approx(expected, abs=0.007)


def test_a_flawless_area_has_the_exact_binomial_bound():
    s = th.sweep([1] * 100 + [0] * 50_000, range(50_100, 0, -1))
    assert s.bootstrap().roc_auc.low == approx(0.025 ** (1 / 100), abs=0.003)


def test_the_outline_of_a_long_sweep_does_not_shift_or_widen_anything():
    population = normal(0.3, 2)
    s = th.sweep(*population.draw(np.random.default_rng(2), 400_000))
    resampled = s.bootstrap(500)
    assert resampled.roc_auc == approx(s.roc_auc_interval(), abs=2e-4)
    assert np.mean(resampled.average_precision) == approx(s.average_precision, abs=3e-4)
    recall, low, high = resampled.band("precision", "recall")
    middle = (recall > 0.5) & (recall < 0.9)
    precision = s.precision[np.searchsorted(s.recall, recall)]
    assert ((low + high) / 2)[middle] == approx(precision[middle], abs=0.002)


@pytest.mark.parametrize("metric", ["precision", "recall", "fpr"])
@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_a_band_along_thresholds_is_near_the_exact_intervals(metric, prevalence):
    s = SWEEP.project(prevalence) if prevalence else SWEEP
    x, low, high = s.bootstrap(1000).band(metric)
    for row in np.searchsorted(-x, [-2.5, -2, -1.5]):
        exact = s.at(x[row]).interval(metric)
        assert (low[row], high[row]) == approx(exact, abs=0.2 * (exact.high - exact.low))


def test_a_flawless_sample_leaves_doubt():
    resampled = th.sweep([1] * 20 + [0] * 20, range(40, 0, -1)).bootstrap()
    for low, high in (resampled.roc_auc, resampled.average_precision):
        assert 0.6 < low < 0.95 and high == 1
    _, low, high = resampled.band("precision")
    assert (low[19], high[19]) == approx((0.025 ** (1 / 20), 1), abs=0.02)


def test_average_precision_covers_with_few_positives():
    population, rng = normal(0.1, 2.5), np.random.default_rng(3)
    true = population.curve()
    truth = np.dot(np.diff(true.recall, prepend=0), true.precision)
    sweeps = (th.sweep(*population.draw_classes(rng, 10, 90)) for _ in range(60))
    low, high = np.transpose([s.bootstrap(100, rng).average_precision for s in sweeps])
    assert np.mean((low <= truth) & (truth <= high)) > 0.9


@pytest.mark.parametrize("metric, along", VIEWS)
@pytest.mark.parametrize("kind", [None, "frequency", "sampling"])
def test_bands_enclose_the_curve(metric, along, kind):
    weights = kind and np.arange(200) % 4 + 1
    s = th.sweep(LABELS[:200], SCORES[:200].round(1), sample_weight=weights, weight_kind=kind)
    x, low, high = s.bootstrap(300).band(metric, along)
    rows = {
        "threshold": np.arange(len(s)),
        "recall": np.searchsorted(s.recall, x),
        "fpr": np.searchsorted(s.fpr, x, "right") - 1,
    }
    curve = getattr(s, metric)[rows[along]]
    assert (low <= curve + 1e-12).all() and (curve <= high + 1e-12).all()


def test_frequency_weights_are_repeated_rows():
    labels, scores, counts = LABELS[:100], SCORES[:100], np.arange(100) % 3 + 1
    weighted = th.sweep(labels, scores, sample_weight=counts, weight_kind="frequency")
    repeated = th.sweep(labels.repeat(counts), scores.repeat(counts))
    assert weighted.bootstrap(99).roc_auc == approx(repeated.bootstrap(99).roc_auc)


def test_the_spread_of_a_pick_agrees_with_resampled_rows():
    picks = [th.sweep(*rows).pick(min_precision=0.8).threshold for rows in row_resamples(400)]
    spread = RESAMPLED.pick(min_precision=0.8)
    assert spread.threshold == approx(np.quantile(picks, [0.025, 0.975]), abs=0.04)
    assert spread.precision.low < 0.8 < spread.precision.high
    assert spread.feasible_rate == 1
    assert json.loads(json.dumps(spread.to_dict()))["threshold"] == list(spread.threshold)


def test_a_pick_that_rests_on_one_row_is_often_infeasible():
    spread = th.sweep([1] + [0] * 49, range(50, 0, -1)).bootstrap(500).pick(min_precision=0.9)
    assert spread.feasible_rate == approx(1 - 0.98**50, abs=0.06)


@pytest.mark.parametrize(
    "keywords",
    [
        {"cost_fp": 50, "cost_fn": 1},
        {"min_precision": 0.6, "confidence_level": 0.9},
        {"maximize": lambda s: s.fbeta(2)},
    ],
)
def test_every_kind_of_pick_can_be_resampled(keywords):
    weights = np.arange(3000) % 2 + 1
    s = th.sweep(
        LABELS, -SCORES, sample_weight=weights, weight_kind="sampling", lower_is_positive=True
    )
    spread = s.project(0.2).bootstrap(40).pick(**keywords)
    assert spread.threshold.low <= spread.point.threshold <= spread.threshold.high
    assert "approximate" in str(spread)


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_has_no_area_and_no_roc_band(label):
    resampled = th.sweep([label] * 5, range(5)).bootstrap(50)
    assert np.isnan(resampled.roc_auc).all()
    assert np.isnan(resampled.band("recall", "fpr")[1:]).all()


def test_it_is_seeded_read_only_and_pickles():
    assert SWEEP.bootstrap(50, 7).roc_auc == SWEEP.bootstrap(50, np.random.default_rng(7)).roc_auc
    assert SWEEP.bootstrap(50, 7).roc_auc != SWEEP.bootstrap(50, 8).roc_auc
    assert str(pickle.loads(pickle.dumps(SWEEP.bootstrap(50)))) == str(SWEEP.bootstrap(50))
    with pytest.raises(AttributeError, match="read-only"):
        RESAMPLED.confidence_level = 0.5


@pytest.mark.parametrize("keywords", [{"n_resamples": 1}, {"rng": -1}, {"confidence_level": 95}])
def test_bad_arguments(keywords):
    with pytest.raises(th.InputError, match=next(iter(keywords))):
        SWEEP.bootstrap(**keywords)


@pytest.mark.parametrize("rare_label", [True, False])
def test_a_projected_resample_may_lack_a_class(rare_label):
    labels = (np.arange(500) < 5) == rare_label
    rare = th.sweep(labels, labels + np.linspace(0, 0.5, 500)).project(prevalence=0.01)
    spread = rare.bootstrap(600).pick(min_recall=0.5, confidence_level=0.95)
    # Five of five is the least that proves a half, and a resample has five about half the time.
    assert spread.feasible_rate == approx(0.56 if rare_label else 1, abs=0.07)


def test_area_intervals_of_a_coarse_sweep_hold_the_exact_value():
    labels, scores = MODEL.draw(np.random.default_rng(1), 200_000)
    exact = th.sweep(labels, scores)
    coarse = th.sweep_table({"y": labels, "s": scores}, label="y", score="s", max_thresholds=16)
    for area in ("roc_auc", "average_precision"):
        low, high = getattr(coarse.bootstrap(200), area)
        least, most = getattr(coarse, f"{area}_bounds")
        assert low < least <= getattr(exact, area) <= most < high


def test_the_pick_is_shown_inside_its_own_span():
    s = th.sweep([1, 0] * 40, [0.8765, 0.1] * 40)
    assert s.pick().short_threshold < 0.8765
    assert "The pick, 0.8765, moves between 0.8765 and 0.8765" in str(s.bootstrap(50).pick())
