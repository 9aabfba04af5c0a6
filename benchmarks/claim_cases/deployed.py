"""`compare` at a deployed threshold: a failure or a winner where the models are truly equal there,
and an interval that misses the true difference where they are not.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

import thresholds as th
from benchmarks.claim_cases import Case, clusters
from benchmarks.claim_cases.clusters import alike, equal
from benchmarks.claim_cases.models import ALERTS, passes
from thresholds.decide.goal import Goal

WORSE = 0.3  # how much lower the positives of a truly worse model score
ROWS = alike("2,000 rows", 2000, equal(1), 0.3, 2.5, 0)
CLEAR = alike("2,000 rows, 3 apart", 2000, equal(1), 0.3, 3, 0)
SMALL = alike("400 rows, 3 apart", 400, equal(1), 0.3, 3, 0)
FEW_ROWS = alike("150 rows", 150, equal(1), 0.3, 2.5, 0)
RARE = alike("10,000 rows, 1% positive", 10_000, equal(1), 0.01, 3.5, 0)
PROJECTED = ROWS.but("projected to 1%", prevalence=0.01)
SAMPLED = ROWS.but("a tenth of the negatives", keep=0.1, n_clusters=5000)


def policy_at(threshold, value=None, **keywords):
    """A policy that was picked for the model named "old"."""
    two_rows = pd.Series([threshold, threshold - 1], name="old")
    return th.sweep([1, 0], two_rows, value=value).pick(**keywords)


def rivals(population, rng, correlation):
    """Labels, the scores of two models that are equally good, and the keywords of a comparison."""
    labels, means, noise, keywords = population.draw(rng)
    other = correlation * noise[0] + (1 - correlation**2) ** 0.5 * noise[1]
    return labels, means + noise[0], means + other, keywords | {"prevalence": population.prevalence}


def gate(population, threshold=1.5, keyword="min_precision", correlation=0.8, n_new=1, **options):
    """Every model is exactly at the limit. The power is against one whose positives score lower."""
    limit = {keyword: float(getattr(population.truth(threshold), keyword[4:]))}
    policy = policy_at(threshold, **{keyword: 0.5})

    def trial(rng):
        labels, old, new, keywords = rivals(population, rng, correlation)
        more = {f"new {i}": rng.normal(labels * population.kinds[0].apart) for i in range(1, n_new)}
        same, worse = (
            th.compare(
                labels, {"old": old, "new": each, **more}, policy=policy, **limit, **keywords
            )
            for each in (new, new - WORSE * labels)
        )
        return same.status == "fail" or same.winner is not None, worse.regressed["new"]

    how = f"; correlation {correlation}" * (correlation != 0.8) + f"; {n_new} rivals" * (n_new > 1)
    return Case(f"FAIL or a winner, with {keyword}", population.name + how, trial, **options)


def near_the_floor(
    claim, precision, is_wrong, is_found=None, population=CLEAR, level=None, **options
):
    """The old model has a true precision of 94%, against a floor of 90%. The new one's scores are
    all shifted until it has `precision`, so a lower precision comes with more recall.
    """

    def threshold_for(wanted):
        return brentq(lambda at: population.truth(at).precision - wanted, 0, 4)

    threshold = threshold_for(0.94)
    policy, shift = policy_at(threshold, min_precision=0.9), threshold - threshold_for(precision)

    def trial(rng):
        labels, old, new, keywords = rivals(population, rng, 0.95)
        if population in (CLEAR, SMALL):
            del keywords["cluster"]
        models = {"old": old, "new": new + shift}
        found = th.compare(labels, models, policy=policy, confidence_level=level, **keywords)
        return is_wrong(found), np.nan if is_found is None else is_found(found)

    name = f"{population.name}; the new model has a precision of {precision:.1%}"
    if level is not None:
        name += f"; a stated level of {level:.0%}"
    return Case(claim, name, trial, **options)


def no_pass(population, threshold=1.5, **options):
    """The new model's positives score much lower. The power is how often an equal one passes."""
    policy = policy_at(threshold, maximize="recall")

    def trial(rng):
        labels, old, new, keywords = rivals(population, rng, 0.8)
        worse, same = (
            th.compare(labels, {"old": old, "new": each}, policy=policy, **keywords)
            for each in (new - 2 * labels, new)
        )
        return worse.passed, same.passed

    return Case("PASS", f"{population.name}; positives score 2 lower", trial, **options)


def new_wins(found):
    return found.winner == "new"


def new_fails(found):
    return found.status == "fail" or found.winner == "old"


def more_value_with_less_recall(rng):
    """The new model is better on the tenth of positives that are large, and worse on the rest."""
    labels, is_large = rng.random((2, 2000)) < [[0.3], [0.1]]
    amounts, noise = np.where(is_large, 100, 2) * rng.lognormal(size=2000), rng.normal(size=2000)
    means = {"old": np.where(is_large, 1.9, 3), "new": np.where(is_large, 3, 2.2)}
    models = {name: each * labels + noise for name, each in means.items()}
    policy = policy_at(1.5, value=[1, 1], maximize="value_caught")
    return new_fails(th.compare(labels, models, policy=policy, value=amounts)), np.nan


def on_its_own_rows(population, correlation, samples=1000, **keywords):
    """The policy was picked on the very rows that compare its model with an equal one."""

    def trial(rng):
        labels, old, new, _ = rivals(population, rng, correlation)
        policy = th.sweep(labels, old).pick(**keywords)
        same, worse = (
            th.compare(labels, {"old": old, "new": each}, policy=policy, baseline="old")
            for each in (new, new - 2 * WORSE * labels)
        )
        return same.regressed["new"] or same.winner is not None, worse.regressed["new"]

    name = f"{population.name} that the policy was picked on; correlation {correlation}"
    return Case(f"Regressed or a winner, with {', '.join(keywords)}", name, trial, samples=samples)


def interval(population, name, threshold=1.5, shift=0.4, **objective):
    """The new model's scores are all higher by `shift`, so the two differ in every rate."""
    merit, policy = Goal.parse(**objective).merit, policy_at(threshold, **objective)
    old, new = (merit(population.truth(at)) for at in (threshold, threshold - shift))

    def trial(rng):
        labels, first, second, keywords = rivals(population, rng, 0.8)
        found = th.compare(labels, {"old": first, "new": second + shift}, policy=policy, **keywords)
        scale = found.sweeps["old"].n_samples if "cost_fp" in objective else 1
        low, high = np.array(found.difference("new", "old").interval) / scale
        return not low <= new - old <= high, min(high - low, 2)

    return Case(f"Interval for the change in {name}", population.name, trial, "width {:.3f}")


def unlike_mistakes(name, n_draws, rare, size, *, weighted=False, threshold=1.5):
    """The new model is worse on most draws, and makes up for it on a `rare` kind.

    One of those is `size` rows alike, or one row of that weight. The true recalls are equal.
    """
    usual, on_rare = ndtr(2.5 - threshold), (0.1, 0.9)
    lower = usual - (on_rare[1] - on_rare[0]) * rare * size / (1 - rare)
    means = threshold + ndtri([[usual, lower], on_rare])
    policy = policy_at(threshold, maximize="recall")

    def trial(rng):
        is_rare, labels = rng.random(n_draws) < rare, rng.random(n_draws) < 0.5
        scores = means[1 * is_rare] * labels[:, None] + rng.normal(size=(n_draws, 1))
        sizes = np.where(is_rare, size, 1)
        rows = np.arange(n_draws).repeat(1 if weighted else sizes)
        design = (
            {"sample_weight": sizes, "weight_kind": "sampling"} if weighted else {"cluster": rows}
        )
        models = dict(zip(("old", "new"), scores[rows].T, strict=True))
        found = th.compare(labels[rows], models, policy=policy, **design)
        return found.regressed["new"] or found.winner is not None, np.nan

    return Case("FAIL or a winner, on recall", name, trial)


CASES = [
    gate(ROWS, quick=60, least_power=0.9),
    gate(ROWS, correlation=0.99),
    gate(ROWS, correlation=0),
    gate(ROWS, n_new=4, samples=500),
    gate(ROWS, keyword="min_recall"),
    gate(ROWS, keyword="max_fpr"),
    gate(FEW_ROWS),
    gate(RARE, 3),
    gate(PROJECTED, 2.5),
    gate(SAMPLED),
    gate(clusters.CUSTOMERS, samples=500),
    gate(clusters.LONG_TAIL, samples=500),
    gate(clusters.GIANTS, samples=500),
    gate(clusters.FEW_COPIES, quick=60),
    gate(clusters.FEWEST),
    near_the_floor("New wins", 0.895, new_wins, quick=60),
    near_the_floor("New wins", 0.899, new_wins),
    near_the_floor("New wins", 0.899, new_wins, population=SMALL),
    near_the_floor("New wins", 0.899, new_wins, population=clusters.CUSTOMERS, samples=300),
    near_the_floor("FAIL, or old wins", 0.901, new_fails),
    near_the_floor("FAIL, or old wins", 0.905, new_fails, new_wins, quick=60),
    near_the_floor("FAIL, or old wins", 0.925, new_fails, new_wins),
    near_the_floor("PASS", 0.85, bool, new_fails, quick=60, least_power=0.9),
    near_the_floor("PASS", 0.895, bool, quick=60),
    near_the_floor("PASS", 0.895, bool, population=SMALL, level=0.95, quick=60),
    near_the_floor("PASS", 0.899, bool, level=0.95),
    near_the_floor("FAIL, or old wins; the power is a PASS", 0.94, new_fails, bool),
    near_the_floor("FAIL, or old wins; the power is a PASS", 0.94, new_fails, bool, level=0.95),
    passes(ALERTS, "noise", policy=policy_at(3, maximize="recall"), quick=10),
    no_pass(clusters.GIANTS, samples=300),
    no_pass(clusters.FEWEST, samples=300),
    Case(
        "FAIL, or old wins",
        "A policy on value; the new model catches more of it, with less recall",
        more_value_with_less_recall,
        samples=300,
        quick=10,
    ),
    on_its_own_rows(ROWS, 0.99, maximize="f1"),
    on_its_own_rows(ROWS, 0.8, maximize="f1"),
    on_its_own_rows(ROWS, 0.99, min_precision=0.9),
    unlike_mistakes(
        "1,000 draws; the new model is better on 1% that weigh 10", 1000, 0.01, 10, weighted=True
    ),
    unlike_mistakes(
        "1,000 draws; the new model is better on 1% that are 10 copies", 1000, 0.01, 10
    ),
    unlike_mistakes(
        "1,000 draws; the new model is better on 0.4% that are 25 copies", 1000, 0.004, 25
    ),
    unlike_mistakes(
        "1,000 draws; the new model is better on 0.8% that are 15 copies", 1000, 0.008, 15
    ),
    unlike_mistakes(
        "1,000 draws; the new model is better on 0.1% that are 100 copies", 1000, 0.001, 100
    ),
    interval(ROWS, "F1", maximize="f1"),
    interval(FEW_ROWS, "MCC", maximize="mcc"),
    interval(RARE, "precision", 3.5, maximize="precision"),
    interval(PROJECTED, "precision", 2.5, maximize="precision"),
    interval(SAMPLED, "cost", cost_fp=1, cost_fn=5),
    interval(clusters.CAMPAIGNS, "recall", maximize="recall"),
]
