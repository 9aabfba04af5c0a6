"""The certified search against a cut-by-cut walk, and its error rate in seeded simulation."""

import numpy as np
import pytest
from scipy.stats import binom

import thresholds as th
from benchmarks.populations import DESIGNS, normal, projected, random_rows, sampled
from thresholds.decide.best_cut import best_cut
from thresholds.decide.certify import Walk, certified_cuts, rules_out
from thresholds.decide.goal import Goal

EASY, WEAK = normal(0.3, 3), normal(0.3, 1.8)
SHAPES = [EASY, WEAK, EASY.noisy(0.06), EASY.tied(0.02), EASY.wrong_at_top(0.01), EASY.capped(0.9)]
LIMITS = [
    {"min_precision": 0.9},
    {"min_precision": 0.5},
    {"max_fpr": 0.05},
    {"min_recall": 0.8},
    {"min_precision": 0.85, "max_fpr": 0.03},
    {"min_precision": 0.8, "min_recall": 0.6},
    {"min_specificity": 0.95},
    {"min_npv": 0.9},
    {"max_flagged_rate": 0.25},
    {"min_npv": 0.8, "min_recall": 0.5, "max_flagged_rate": 0.4},
]
FROM_THE_LOOSE_END = ("min_recall", "min_npv")


def certified(s, limits, alpha):
    return certified_cuts(s.context, Goal.parse(**limits).rates, alpha)


def starts(s, limits, alpha, from_strict_end=True):
    return Walk(s.context, Goal.parse(**limits).rates, from_strict_end).starts(alpha)


def trials(s, limits):
    """For each limit, the successes, trials and floor at every cut."""
    every = {
        "min_precision": (s.tp, s.tp + s.fp),
        "min_recall": (s.tp, s.n_positives),
        "max_fpr": (s.tn, s.n_negatives),
        "min_specificity": (s.tn, s.n_negatives),
        "min_npv": (s.tn, s.tn + s.fn),
        "max_flagged_rate": (s.tn + s.fn, s.n_samples),
    }
    return {
        name: (*every[name], limit if name.startswith("min") else 1 - limit)
        for name, limit in limits.items()
    }


def walk_from_one_end(pvalues, starts, alpha):
    """The walks as docs/methods.md describes them, one step at a time."""
    passed, shares = np.zeros(len(pvalues), bool), np.zeros(len(pvalues) + 1)
    if starts is None:
        shares[0] = 1
    else:
        for step in [*starts.stretch, *range(starts.stretch.start - 1, starts.first - 1, -1)]:
            if pvalues[step] > alpha * starts.main_share:
                break
            passed[step] = True
        else:
            shares[starts.stretch.stop] = starts.main_share
        for step, share in starts.rungs:
            shares[step] += share
    budget = 0
    for step, pvalue in enumerate(pvalues):
        budget += alpha * shares[step]
        passed[step] |= budget > 0 and pvalue <= budget
        budget *= passed[step]
    return passed


def walk_every_cut(s, limits, alpha):
    ends = {name not in FROM_THE_LOOSE_END for name in limits}
    alpha, kept = alpha / len(ends), np.ones(len(s), bool)
    for strict in ends:
        own = {k: v for k, v in limits.items() if (k not in FROM_THE_LOOSE_END) == strict}
        pvalues = [binom.sf(hits - 1, n, floor) for hits, n, floor in trials(s, own).values()]
        order = slice(None, None, 1 if strict else -1)
        worst = np.max(pvalues, axis=0)[order]
        kept &= walk_from_one_end(worst, starts(s, own, alpha, strict), alpha)[order]
    return kept


@pytest.mark.parametrize("limits", LIMITS)
def test_skipping_blocks_changes_nothing(limits):
    rng, any_found = np.random.default_rng(0), 0
    for population in SHAPES:
        s = th.sweep(*population.draw(rng, 5000))
        found = certified(s, limits, 0.05)
        np.testing.assert_array_equal(found, walk_every_cut(s, limits, 0.05))
        any_found += found.any()
    assert any_found >= 4


def test_rules_out_means_that_every_cut_fails_some_test():
    rng, answers = np.random.default_rng(1), set()
    for population in SHAPES:
        s = th.sweep(*population.draw(rng, 2000))
        for limits in [*LIMITS, {"min_precision": 0.9, "min_recall": 0.9}]:
            fails = np.any([binom.cdf(*t) <= 0.05 for t in trials(s, limits).values()], axis=0)
            doubtful = np.flatnonzero(~fails)
            edges = [0, len(s), *doubtful[:1], *doubtful[-1:], *doubtful[-1:] + 1]
            for start, stop in zip(*np.sort(rng.choice(edges, (2, 4)), axis=0), strict=True):
                answer = rules_out(s.context, Goal.parse(**limits).rates, 0.05, range(start, stop))
                assert answer == fails[start:stop].all()
                answers.add(answer)
    assert answers == {True, False}


@pytest.mark.parametrize("floor", [0.01, 0.5, 0.9, 0.999])
@pytest.mark.parametrize("n_rows", [1, 30, 4000])
def test_rungs_ignore_the_labels_and_the_whole_budget_is_shared_out(floor, n_rows):
    rng = np.random.default_rng(2)
    scores = rng.normal(size=n_rows).round(2)
    sweeps = (th.sweep(rng.random(n_rows) < share, scores) for share in (0.1, 0.8))
    one, other = (starts(s, {"min_precision": floor}, 0.05) for s in sweeps)
    assert (one.first, one.main_share, one.rungs) == (other.first, other.main_share, other.rungs)
    assert one.main_share + sum(share for _, share in one.rungs) == pytest.approx(1)
    assert one.first <= min(one.stretch.start, other.stretch.start)


@pytest.mark.parametrize(
    "limits",
    [
        {"min_precision": 0.9},
        {"min_precision": 0.5, "max_fpr": 0.02},
        {"min_precision": 0.8, "max_flagged_rate": 0.1},
        {"min_npv": 0.9},
        {"min_npv": 0.8, "min_recall": 0.9},
    ],
)
def test_the_stretch_ignores_the_labels_up_to_its_end(limits):
    rng, strict, stretches = np.random.default_rng(5), "min_precision" in limits, set()
    for population in SHAPES:
        labels, scores = population.draw(rng, 2000)
        s = th.sweep(labels, scores)
        stretch = starts(s, limits, 0.05, strict).stretch
        last = s.thresholds[stretch[-1] if strict else len(s) - 1 - stretch[-1]]
        behind = (scores >= last) == strict
        for share in (0, 0.5, 0.9, 1):
            other = th.sweep(np.where(behind, rng.random(2000) < share, labels), scores)
            assert starts(other, limits, 0.05, strict).stretch == stretch
        stretches.add(stretch)
    assert len(stretches) > 1


def test_the_main_walk_stops_at_the_end_of_its_stretch_if_it_failed_on_its_way_back():
    clean = np.arange(2000) < 600
    flawed = clean & ((np.arange(2000) >= 36) | (np.arange(2000) < 5))
    for labels, goes_on in [(clean, True), (flawed, False)]:
        s = th.sweep(labels, -np.arange(2000))
        stretch = starts(s, {"min_precision": 0.9}, 0.05).stretch
        found = certified(s, {"min_precision": 0.9}, 0.05)
        assert binom.sf(s.tp[stretch.stop] - 1, stretch.stop + 1, 0.9) < 0.03
        assert found[stretch].all()
        assert found[stretch.stop] == goes_on


@pytest.mark.parametrize("chances", [[0.5] * 200, [0.75] * 20 + [0.25] * 20])
def test_no_cut_that_is_bad_given_the_scores_is_certified_too_often(chances):
    """The second touches the floor again and again, so the labels after a stretch can mislead."""
    rng, chances = np.random.default_rng(6), np.r_[np.resize(chances, 200), np.zeros(100)]
    is_bad = np.cumsum(chances) <= 0.5 * np.arange(1, 301)
    sweeps = (th.sweep(rng.random(300) < chances, -np.arange(300)) for _ in range(400))
    wrong = np.array([certified(s, {"min_precision": 0.5}, 0.2)[is_bad].any() for s in sweeps])
    assert wrong.any()
    assert is_credible(wrong, 0.2)


def test_a_certified_pick_passes_its_own_check():
    rng, found = np.random.default_rng(7), 0
    for population in SHAPES:
        s = th.sweep(*population.draw(rng, 3000))
        for limits in LIMITS:
            cut = best_cut(s.context, Goal.parse(confidence_level=0.95, **limits))
            if cut is not None:
                verdict = s.check(s.thresholds[cut], confidence_level=0.95, **limits)
                assert verdict.status == "pass"
                found += 1
    assert found > 40


@pytest.mark.parametrize("n_rows, expected", [(28, False), (29, True)])
def test_a_tiny_sample_spends_its_budget_on_one_test(n_rows, expected):
    s = th.sweep([1] * n_rows, range(n_rows))
    assert certified(s, {"min_precision": 0.9}, 0.05).any() == expected


def test_limits_at_the_ends_of_the_scale():
    s = th.sweep([1] * 50 + [0] * 50, range(100, 0, -1))
    for limits in ({"min_precision": 0}, {"min_recall": 0}, {"max_fpr": 1}):
        assert certified(s, limits, 0.05).all()
    for limits in ({"min_precision": 1}, {"min_recall": 1}, {"max_fpr": 0}):
        assert not certified(s, limits, 0.05).any()


def test_frequency_weights_are_repeated_rows():
    labels, scores = EASY.tied(0.01).draw(np.random.default_rng(3), 600)
    counts = np.arange(600) % 5 + 1
    weighted = th.sweep(labels, scores, sample_weight=counts, weight_kind="frequency")
    repeated = th.sweep(labels.repeat(counts), scores.repeat(counts))
    for limits in LIMITS:
        expected = certified(repeated, limits, 0.05)
        np.testing.assert_array_equal(certified(weighted, limits, 0.05), expected)


def true_rates(population, draw, samples, prevalence=None, **keywords):
    """The true rates of the picks from fresh samples; NaN where there is no pick."""
    rng, goal = np.random.default_rng(4), Goal.parse(**keywords)
    picks = []
    for s in (draw(rng) for _ in range(samples)):
        row = best_cut(s.context, goal)
        picks.append(np.nan if row is None else s.thresholds[row])
    return population.rates(np.array(picks), prevalence)


def is_credible(missed, alpha):
    return binom.sf(missed.sum() - 1, len(missed), alpha) > 0.01


def test_the_usual_pick_misses_half_the_time():
    true = true_rates(EASY, random_rows(EASY, 1000), 200, min_precision=0.9)
    assert 0.4 < (true.precision < 0.9).mean() < 0.6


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
