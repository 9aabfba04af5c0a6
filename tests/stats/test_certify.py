"""The certified search against a row-by-row walk, and its error rate in seeded simulation."""

import numpy as np
import pytest
from scipy.stats import binom

import thresholds as th
from benchmarks.populations import DESIGNS, normal, projected, random_rows, sampled
from thresholds.decide.goal import Goal
from thresholds.decide.search import best_row
from thresholds.stats.certify import _starting_rows, certified_rows, rules_out

EASY, WEAK = normal(0.3, 3), normal(0.3, 1.8)
SHAPES = [EASY, WEAK, EASY.noisy(0.06), EASY.tied(0.02), EASY.wrong_at_top(0.01), EASY.capped(0.9)]
LIMITS = [
    {"precision": 0.9},
    {"precision": 0.5},
    {"fpr": 0.05},
    {"recall": 0.8},
    {"precision": 0.85, "fpr": 0.03},
    {"precision": 0.8, "recall": 0.6},
]


def trials(s, limits):
    """For each limit, the successes, trials and floor at every row."""
    every = {
        "precision": (s.tp, s.flagged, limits.get("precision")),
        "recall": (s.tp, s.n_positives, limits.get("recall")),
        "fpr": (s.tn, s.n_negatives, 1 - limits.get("fpr", 0)),
    }
    return {metric: every[metric] for metric in limits}


def walk_every_row(s, limits, alpha):
    pvalues = {m: binom.sf(hits - 1, n, floor) for m, (hits, n, floor) in trials(s, limits).items()}
    recall = pvalues.pop("recall", None)
    alpha /= 2 if pvalues and recall is not None else 1
    shares = _starting_rows(s, limits["precision"], alpha) if "precision" in limits else {0: 1}
    passed, budget = np.zeros(len(s), bool), 0
    for row in range(len(s)):
        budget += alpha * shares.get(row, 0)
        passed[row] = budget > 0 and all(each[row] <= budget for each in pvalues.values())
        budget *= passed[row]
    return passed if recall is None else passed & (recall <= alpha)


@pytest.mark.parametrize("limits", LIMITS)
def test_skipping_blocks_changes_nothing(limits):
    rng, certified = np.random.default_rng(0), 0
    for population in SHAPES:
        s = th.sweep(*population.draw(rng, 5000))
        found = certified_rows(s, limits, 0.05)
        np.testing.assert_array_equal(found, walk_every_row(s, limits, 0.05))
        certified += found.any()
    assert certified >= 4


def test_rules_out_means_that_every_row_fails_some_test():
    rng, answers = np.random.default_rng(1), set()
    for population in SHAPES:
        s = th.sweep(*population.draw(rng, 2000))
        for limits in [*LIMITS, {"precision": 0.9, "recall": 0.9}]:
            fails = np.any([binom.cdf(*t) <= 0.05 for t in trials(s, limits).values()], axis=0)
            doubtful = np.flatnonzero(~fails)
            edges = [0, len(s), *doubtful[:1], *doubtful[-1:], *doubtful[-1:] + 1]
            for start, stop in zip(*np.sort(rng.choice(edges, (2, 4)), axis=0), strict=True):
                answer = rules_out(s, limits, 0.05, start, stop)
                assert answer == fails[start:stop].all()
                answers.add(answer)
    assert answers == {True, False}


@pytest.mark.parametrize("floor", [0.01, 0.5, 0.9, 0.999])
@pytest.mark.parametrize("n_rows", [1, 30, 4000])
def test_starts_ignore_the_labels_and_share_out_the_whole_budget(floor, n_rows):
    rng = np.random.default_rng(2)
    scores = rng.normal(size=n_rows).round(2)
    one, other = (th.sweep(rng.random(n_rows) < share, scores) for share in (0.1, 0.8))
    assert _starting_rows(one, floor, 0.05) == _starting_rows(other, floor, 0.05)
    assert sum(_starting_rows(one, floor, 0.05).values()) == pytest.approx(1)


@pytest.mark.parametrize("n_rows, expected", [(28, False), (29, True)])
def test_a_tiny_sample_spends_its_budget_on_one_test(n_rows, expected):
    s = th.sweep([1] * n_rows, range(n_rows))
    assert certified_rows(s, {"precision": 0.9}, 0.05).any() == expected


def test_limits_at_the_ends_of_the_scale():
    s = th.sweep([1] * 50 + [0] * 50, range(100, 0, -1))
    for limits in ({"precision": 0}, {"recall": 0}, {"fpr": 1}):
        assert certified_rows(s, limits, 0.05).all()
    for limits in ({"precision": 1}, {"recall": 1}, {"fpr": 0}):
        assert not certified_rows(s, limits, 0.05).any()


def test_frequency_weights_are_repeated_rows():
    labels, scores = EASY.tied(0.01).draw(np.random.default_rng(3), 600)
    counts = np.arange(600) % 5 + 1
    weighted = th.sweep(labels, scores, sample_weight=counts, weight_kind="frequency")
    repeated = th.sweep(labels.repeat(counts), scores.repeat(counts))
    for limits in LIMITS:
        expected = certified_rows(repeated, limits, 0.05)
        np.testing.assert_array_equal(certified_rows(weighted, limits, 0.05), expected)


def true_rates(population, draw, samples, prevalence=None, **keywords):
    """The true rates of the picks from fresh samples; NaN where there is no pick."""
    rng, goal = np.random.default_rng(4), Goal.parse(**keywords)
    picks = []
    for s in (draw(rng) for _ in range(samples)):
        row = best_row(s, goal)
        picks.append(np.nan if row is None else s.thresholds[row])
    return population.rates(np.array(picks), prevalence)


def is_credible(missed, alpha):
    return binom.sf(missed.sum() - 1, len(missed), alpha) > 0.01


def test_the_usual_pick_misses_half_the_time():
    true = true_rates(EASY, random_rows(EASY, 1000), 200, min_precision=0.9)
    assert 0.4 < (true.precision < 0.9).mean() < 0.6


@pytest.mark.parametrize(
    "population, n_rows, least_recall",
    [
        (EASY, 1000, 0.84),
        (WEAK, 5000, 0.27),
        (EASY.noisy(0.03), 1000, 0.55),
        (EASY.capped(0.899), 2000, 0),
    ],
)
def test_the_certified_pick_holds_and_keeps_recall(population, n_rows, least_recall):
    draw = random_rows(population, n_rows)
    true = true_rates(population, draw, 200, min_precision=0.9, confidence_level=0.95)
    assert is_credible(true.precision < 0.9, 0.05)
    assert np.nan_to_num(true.recall).mean() >= least_recall


def test_several_requirements_hold_together():
    limits = {"min_precision": 0.9, "min_recall": 0.85, "max_fpr": 0.043}
    true = true_rates(EASY, random_rows(EASY, 3000), 100, confidence_level=0.8, **limits)
    assert is_credible((true.precision < 0.9) | (true.recall < 0.85) | (true.fpr > 0.043), 0.2)
    assert np.isnan(true.recall).mean() < 0.5


@pytest.mark.parametrize(
    "draw, prevalence",
    [(projected(EASY, 500, 500, 0.1), 0.1), (sampled(EASY, 3000, DESIGNS["by label"]), None)],
)
def test_it_holds_under_projection_and_sampling_weights(draw, prevalence):
    true = true_rates(EASY, draw, 100, prevalence, min_precision=0.7, confidence_level=0.8)
    assert is_credible(true.precision < 0.7, 0.2)
    assert np.nan_to_num(true.recall).mean() > 0.75
