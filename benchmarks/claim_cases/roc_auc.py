"""`compare` by ROC AUC: a winner that is not truly the best, or a regression that is none."""

from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

import thresholds as th
from benchmarks.claim_cases import Case, clusters
from benchmarks.claim_cases.models import (
    BETTER,
    GAP,
    GOOD,
    NOISIER,
    WEAK,
    Corners,
    Normal,
    Rivals,
    as_good,
    one_low_score_in_30,
    one_negative_in_20,
    yes_or_no,
)
from benchmarks.populations import Part, mixed

CLAIM = "Wins by ROC AUC"


class AucRivals(Rivals):
    def merits(self, model):
        recall, fpr = model.roc()
        return np.array([np.trapezoid(recall, fpr)])


def case(population, n_rows, prevalence, models, correlation=0.5, weigh=None, **options):
    keywords = {"maximize": "roc_auc"}
    rivals = AucRivals(n_rows, prevalence, models, keywords, correlation, weigh, splits=None)
    return Case(CLAIM, population, rivals.trial, **options)


def blind_to(share):
    """A flawless model, but for a share of the positives that it ranks last."""
    return Corners([1 - share, 1 - share], [0, 1])


def in_clusters(population, gain, rng):
    """The second model's scores are `gain` times as far apart, and low for positives."""
    labels, means, noise, keywords = population.draw(rng)
    scores = {"a": means + noise[0], "b": -(gain * means + noise[1])}
    keywords |= {"maximize": "roc_auc", "lower_is_positive": {"b": True}}
    winner = th.compare(labels, scores, **keywords).winner
    return winner not in (None, "b" if gain > 1 else None), winner == "b" if gain > 1 else np.nan


def blind_clusters(n_clusters, share, rng):
    """One model ranks a share of the positive clusters last. The other is as good, and steady."""
    ids = np.repeat(np.arange(n_clusters), 10)
    labels, unseen = ((rng.random(n_clusters) < each)[ids] for each in (0.3, share))
    auc = (1 - share) * ndtr(6 / np.sqrt(2))
    scores = {
        "a": rng.normal(6 * labels - 20 * (labels & unseen)),
        "b": rng.normal(np.sqrt(2) * ndtri(auc) * labels),
    }
    return th.compare(labels, scores, cluster=ids, maximize="roc_auc").winner is not None, np.nan


def clustered(population, gain=1):
    name = f"{'2 equal' if gain == 1 else f'{gain} times as far apart'}; {population.name}"
    return Case(CLAIM, name, partial(in_clusters, population, gain), samples=500)


def by_the_plain_test(rivals, rng):
    y, scores, _ = rivals.draw(rng)
    return th.compare(y, scores, maximize="roc_auc").auc_test("a", "b").pvalue < 0.05, np.nan


def interval(name, n_positives, n_negatives, *parts, resampled=False, **options):
    """Negatives score N(0, 1). Each of the positives' `parts` is a share, a mean and a spread."""
    population = mixed(Part(1, False, 0), *(Part(share, True, *rest) for share, *rest in parts))
    auc = sum(share * ndtr(mean / np.hypot(1, spread)) for share, mean, spread in parts)

    def trial(rng):
        sweep = th.sweep(*population.draw_classes(rng, n_positives, n_negatives))
        low, high = sweep.bootstrap(399, rng).roc_auc if resampled else sweep.roc_auc_interval()
        return not low <= auc <= high, high - low

    claim, samples = ("Bootstrap", 1000) if resampled else ("Interval", 4000)
    return Case(f"{claim} for ROC AUC", name, trial, "width {:.3f}", samples, **options)


def interval_at_random(rng):
    """A population of its own for each sample, so that none was tuned on."""
    shares, sizes = rng.dirichlet([3, 0.5, 0.2]), np.exp(rng.uniform(2, 6, 2)).astype(int)
    parts = zip(shares, rng.normal([2.5, 1, -2]), rng.lognormal(0, 0.5, 3), strict=True)
    return interval("", *sizes, *parts).trial(rng)


def printed_difference(rivals, rng):
    y, scores, _ = rivals.draw(rng)
    (pair,) = th.compare(y, scores, maximize="roc_auc", n_resamples=39).to_dict()["pairs"]
    low, high = pair["roc_auc_interval"]
    return not low <= 0 <= high, high - low


STEADY = as_good(Normal)

CASES = [
    case("3 and 2.5 apart, 1,000 rows", 1000, 0.3, GAP, quick=60, least_power=0.85),
    case("1.4 and 0.7 apart, 113 rows", 113, 0.36, [Normal(1.4), Normal(0.7)]),
    case("1.2 and 1 apart, correlation 0.9, 500 rows", 500, 0.3, [Normal(1.2), WEAK], 0.9),
    case("2.6 and 2.5 apart, correlation 0.99, 5,000 rows", 5000, 0.3, [Normal(2.6), GOOD], 0.99),
    case("3 and 2 apart, 100 rows", 100, 0.3, [BETTER, Normal(2)]),
    case("2 equal, 113 rows", 113, 0.36, [WEAK] * 2),
    case("2 equal, 2,000 rows", 2000, 0.3, [WEAK] * 2, samples=4000),
    case("2 equal, 10 positives", 500, 0.02, [WEAK] * 2),
    case("5 equal, 500 rows", 500, 0.3, [WEAK] * 5),
    case("20 equal, 500 rows", 500, 0.3, [WEAK] * 20, samples=300),
    case("2 equal leaders and 18 weak", 500, 0.3, [*[GOOD] * 2, *[WEAK] * 18], samples=300),
    case("Crossing curves, unequal noise, 100 rows", 100, 0.3, [Normal(1.5), NOISIER]),
    case("The same, 2.5 apart, 1,000 rows", 1000, 0.3, [GOOD, NOISIER]),
    case(
        "A five-point scale, against an equal marker",
        113,
        0.36,
        [Normal(1.4, grid=(0, 0.5, 1, 1.5)), STEADY],
    ),
    case("An equal yes-or-no model, 20 positives", 1000, 0.02, [yes_or_no(0.8, 0.05), STEADY], 0),
    case(
        "Blind to 10% of 20 positives, against an equal",
        400,
        0.05,
        [blind_to(0.1), STEADY],
        quick=150,
    ),
    case("Blind to 5% of 100 positives, against an equal", 1000, 0.1, [blind_to(0.05), STEADY]),
    case("Blind to 1% of 600 positives, against an equal", 2000, 0.3, [blind_to(0.01), STEADY]),
    case(
        "Unequal noise, 1 negative in 20 labelled",
        4000,
        0.1,
        [GOOD, NOISIER],
        weigh=one_negative_in_20,
    ),
    case("2 equal, 1 low score in 30 labelled", 6000, 0.05, [GOOD] * 2, weigh=one_low_score_in_30),
    clustered(clusters.LESIONS),
    clustered(clusters.LESIONS, 1.5),
    clustered(clusters.FEW),
    clustered(clusters.FEW_COPIES),
    Case(
        CLAIM,
        "Blind to 8% of 45 positive clusters, against an equal",
        partial(blind_clusters, 150, 0.08),
        samples=500,
    ),
    interval("15 positives that are twice as spread", 15, 200, (1, 1, 2), quick=400),
    interval(
        "40 positives, of which 30% look like negatives",
        40,
        400,
        (0.7, 3, 1),
        (0.3, 0, 1),
        quick=400,
    ),
    interval("8 positives that are three times as spread", 8, 100, (1, 1, 3)),
    interval(
        "60 positives, of which 5% rank last", 60, 300, (0.95, 2.5, 1), (0.05, -4, 1), quick=400
    ),
    interval("100 positives, of which 3% rank last", 100, 300, (0.97, 2, 1), (0.03, -4, 1)),
    interval("200 positives, of which 2% rank last", 200, 400, (0.98, 3, 1), (0.02, -4, 1)),
    interval("Flawless but for 2.8% of 100 positives", 100, 400, (0.972, 9, 1), (0.028, -9, 1)),
    interval(
        "Flawless but for 2.8% of 100 positives",
        100,
        400,
        (0.972, 9, 1),
        (0.028, -9, 1),
        resampled=True,
    ),
    interval("300 positives, 1.8 apart", 300, 600, (1, 1.8, 1)),
    Case(
        "Interval for ROC AUC",
        "A new mixture of 7 to 400 rows a class each time",
        interval_at_random,
        "width {:.3f}",
        samples=4000,
    ),
    Case(
        "Interval for a difference in ROC AUC",
        "Blind to 10% of 20 positives, against an equal",
        partial(printed_difference, AucRivals(400, 0.05, [blind_to(0.1), STEADY])),
        "width {:.3f}",
    ),
    Case(
        "DeLong's p < 0.05, for contrast",
        "Blind to 10% of 20 positives, against an equal",
        partial(by_the_plain_test, AucRivals(400, 0.05, [blind_to(0.1), STEADY])),
    ),
]
