import json
import pickle

import numpy as np
import pytest

import thresholds as th
from tests.coarse_checks import assert_part_of, assert_same, scored
from thresholds.decide.best_cut import recall_given_up
from thresholds.decide.goal import Goal


def capped(labels, scores, cap, weights=None, **options):
    counts = th.Accumulator(max_thresholds=cap, **options)
    counts.update(labels, scores, sample_weight=weights)
    return counts.sweep()


def random_pair(seed):
    """A small coarse sweep with ties and perhaps weights, and the exact one."""
    rng = np.random.default_rng(seed)
    labels, scores = scored(rng.integers(30, 400), seed, rng.uniform(0.1, 0.7))
    scores = scores.round(rng.integers(2, 5)).astype(rng.choice(["f4", "f8"]))
    weights = rng.integers(1, 5, len(labels)) if seed % 3 == 0 else None
    options = {"lower_is_positive": seed % 2 == 0}
    options["weight_kind"] = None if weights is None else "frequency"
    scores = -scores if seed % 2 == 0 else scores
    cap = int(rng.integers(2, 25))
    coarse = capped(labels, scores, cap, weights, **options)
    assert len(coarse) <= cap
    return coarse, th.sweep(labels, scores, sample_weight=weights, **options), scores


@pytest.mark.parametrize("seed", range(40))
def test_counts_are_exact_and_bounds_hold(seed):
    coarse, exact, _ = random_pair(seed)
    assert_part_of(pickle.loads(pickle.dumps(coarse)), exact)
    low, high = coarse.project(prevalence=0.01).average_precision_bounds
    assert low - 1e-15 <= exact.project(prevalence=0.01).average_precision <= high + 1e-15


def test_the_bounds_are_nearly_reached():
    """One range holds all but the top row, with its positives tied first or strung out last."""
    labels = [0] + [1] * 500 + [0] * 500
    best = [2000] + [1000] * 500 + list(range(500))
    worst = [2000, *range(1000)]
    coarse = capped(labels, worst, 2)
    for area in ("roc_auc", "average_precision"):
        extremes = [getattr(th.sweep(labels, scores), area) for scores in (worst, best)]
        assert getattr(coarse, f"{area}_bounds") == pytest.approx(extremes, abs=1e-3)


GOALS = [
    {"min_precision": 0.7},
    {"max_fpr": 0.1},
    {"max_flagged": 20},
    {"min_recall": 0.5},
    {"min_precision": 0.5, "min_flagged": 10, "max_flagged": 100},
    {"maximize": "mcc"},
    {"maximize": lambda s: -abs(s.recall - 0.6)},
    {"cost_fp": 3, "cost_fn": 1},
    {"min_precision": 0.5, "confidence_level": 0.9},
    {"max_fpr": 0.3, "confidence_level": 0.9},
]


@pytest.mark.parametrize("goal", GOALS)
def test_no_pick_gives_up_more_recall_than_it_says(goal):
    gains = []
    for coarse, exact, scores in map(random_pair, range(25)):
        try:
            point, best = coarse.pick(**goal), exact.pick(**goal)
        except th.InfeasibleError:
            continue
        gains.append(best.recall - point.recall)
        assert gains[-1] <= point.max_recall_given_up + 1e-12
        assert best.max_recall_given_up == 0
        for array in (scores, scores.astype(float)):
            short = coarse.at(point.short_threshold).predict(array)
            assert (short == exact.at(point.threshold).predict(scores)).all()
    assert max(gains) > 0


@pytest.mark.parametrize("goal", [{"min_precision": 0.6}, {"max_flagged": 150}, {"max_fpr": 0.2}])
def test_nor_does_one_threshold_for_all_groups(goal):
    labels, scores = scored(3000)
    table = {"label": labels, "score": scores, "g": np.arange(3000) % 3}
    coarse, exact = (th.sweep_table(table, by="g", max_thresholds=cap) for cap in (60, None))
    point, overall = coarse.pick(**goal).point, coarse.overall
    groups = coarse.context
    bound = recall_given_up(
        overall.context, overall.context.cut_at(point.threshold), Goal.parse(**goal), groups
    )
    assert 0 <= exact.pick(**goal).point.recall - point.recall <= bound + 1e-12 < 0.2


@pytest.mark.parametrize("seed", range(6))
def test_at_is_exact_or_an_error(seed):
    coarse, exact, _ = random_pair(seed)
    refused = 0
    for threshold in [-np.inf, np.inf, *np.linspace(-1, 1, 60), *exact.thresholds.tolist()]:
        try:
            point = coarse.at(threshold)
        except th.InputError as error:
            assert "keep_thresholds=[" in str(error) and threshold not in coarse.thresholds
            refused += 1
        else:
            assert (point.tp, point.fp) == (exact.at(threshold).tp, exact.at(threshold).fp)
    assert refused


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i2", "u8"])
def test_named_thresholds_are_always_kept(dtype, lower):
    labels, _ = scored(1000)
    scores = (np.arange(1000) / (10 if dtype[0] == "f" else 1)).astype(dtype)
    named = [0.7, np.float64(0.7), 33.3, np.float32(50.1), 70, -5, 1e300, -np.inf]
    coarse = capped(labels, scores, 12, keep_thresholds=named, lower_is_positive=lower)
    exact = th.sweep(labels, scores, lower_is_positive=lower)
    assert len(coarse) <= 12
    assert [coarse.at(t).flagged for t in named] == [exact.at(t).flagged for t in named]


def test_as_many_scores_as_the_cap_stay_exact():
    labels, scores = scored(500)
    scores = scores.round(2)
    exact = th.sweep(labels, scores)
    assert_same(capped(labels, scores, len(exact), keep_thresholds=0.123), exact)
    assert capped(labels, scores, len(exact) - 1).is_coarse


SHAPES = {
    "crowded near 1": lambda z: 1 - 1e-4 / (1 + np.exp(z)),
    "saturating": lambda z: 1 / (1 + np.exp(-4 * z)),
    "heavy tails": lambda z: np.sinh(z**3 / 2),
    "mostly zero": lambda z: np.maximum(z - 1, 0),
    "clipped at the top": lambda z: np.minimum(z, 5),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("engine", ["accumulator", "table"])
def test_thresholds_follow_the_data(shape, engine):
    rng = np.random.default_rng(0)
    labels = rng.random(300_000) < 0.003
    scores = SHAPES[shape](rng.normal(4 * labels))
    if engine == "table":
        coarse = th.sweep_table(
            {"y": labels, "s": scores}, label="y", score="s", max_thresholds=999
        )
    else:
        coarse = capped(labels, scores, 999)
    assert 900 < len(coarse) <= 999
    assert np.ptp(coarse.roc_auc_bounds) < 1e-4
    assert np.ptp(coarse.average_precision_bounds) < 5e-3
    assert coarse.pick(min_precision=0.9).max_recall_given_up < 0.02


def test_a_certified_pick_keeps_its_guarantee():
    """True precision is just under the floor at every threshold, so any answer is wrong."""
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(100):
        coarse = capped(rng.random(1000) < 0.799, rng.random(1000), 25)
        wrong += coarse.check(min_precision=0.8, confidence_level=0.9).passed
    assert wrong <= 10


def test_every_result_says_that_it_is_coarse():
    labels, scores = scored(5000)
    coarse, exact = capped(labels, scores, 30), th.sweep(labels, scores)
    summary = json.loads(json.dumps(coarse.to_dict()))
    assert summary["is_coarse"] and summary["log_loss"] is None and summary["brier"] is None
    assert summary["roc_auc_bounds"] == list(coarse.roc_auc_bounds)
    assert "Exact ROC AUC is 0.9" in str(coarse) and "oarse" not in str(exact)
    point = coarse.pick(min_precision=0.8)
    assert point.to_dict()["max_recall_given_up"] == point.max_recall_given_up > 0
    assert "percentage points of recall" in str(point)
    impossible = {"min_precision": 0.99, "min_recall": 0.99}
    assert "were not seen" in str(coarse.check(**impossible))
    with pytest.raises(th.InfeasibleError, match="were not seen"):
        coarse.pick(**impossible)
    wide, narrow = coarse.roc_auc_interval(), exact.roc_auc_interval()
    assert wide.low < narrow.low < narrow.high < wide.high


def test_policy_bootstrap_and_plots_work(tmp_path):
    labels, scores = scored(5000)
    coarse = capped(labels, scores, 700)
    point = coarse.project(prevalence=0.05).pick(min_precision=0.5, confidence_level=0.95)
    point.save(tmp_path / "policy.json")
    flagged = th.load_policy(tmp_path / "policy.json").predict(scores).sum()
    assert flagged == coarse.at(point.threshold).flagged
    low, high = coarse.bootstrap(50).pick(min_precision=0.8).threshold
    assert low <= coarse.pick(min_precision=0.8).threshold <= high
    assert coarse.plot.pr(point=coarse.pick()).lines


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_thresholds": 1}, "2 or more"),
        ({"max_thresholds": 10.5}, "whole number"),
        ({"max_thresholds": 3, "keep_thresholds": [1, 2]}, "Raise it to 4"),
        ({"keep_thresholds": [np.nan]}, "must be a number"),
    ],
)
def test_bad_caps(options, message):
    with pytest.raises(th.InputError, match=message):
        th.Accumulator(**options)
