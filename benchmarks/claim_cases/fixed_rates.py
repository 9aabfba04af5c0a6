"""Intervals for one rate where another has a given value, such as sensitivity at a specificity."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import stats

import thresholds as th
from benchmarks.claim_cases import Case, clusters
from thresholds.core.metrics import Counts

RESAMPLES = 399


@dataclass(frozen=True)
class Marker:
    """Each class is a mixture: a tuple of (share, distribution).

    `step` rounds scores down, `prevalence` projects, and `keep` samples the negatives.
    """

    name: str
    n_positives: int
    n_negatives: int
    positives: tuple
    negatives: tuple = ((1, stats.norm()),)
    step: float | None = None
    prevalence: float | None = None
    keep: float = 1.0

    def but(self, how, **changes):
        return replace(self, name=f"{self.name}; {how}", **changes)

    def sweep(self, rng):
        n = self.n_positives + self.n_negatives
        n_positives = rng.binomial(n, self.n_positives / n)
        scores = np.concatenate(
            [
                part.ppf(rng.random(size))
                for mixture, rows in [
                    (self.positives, n_positives),
                    (self.negatives, n - n_positives),
                ]
                for (_, part), size in zip(
                    mixture, rng.multinomial(rows, [share for share, _ in mixture]), strict=True
                )
            ]
        )
        labels = np.arange(n) < n_positives
        scores = np.floor(scores / self.step) * self.step if self.step else scores
        if self.keep < 1:
            kept = labels | (rng.random(n) < self.keep)
            weights = np.where(labels, 1, 1 / self.keep)[kept]
            return th.sweep(
                labels[kept], scores[kept], sample_weight=weights, weight_kind="sampling"
            )
        found = th.sweep(labels, scores)
        return found.project(self.prevalence) if self.prevalence else found

    def truth(self, threshold):
        recall, fpr = (
            sum(share * part.sf(threshold) for share, part in mixture)
            for mixture in (self.positives, self.negatives)
        )
        share = self.prevalence or self.n_positives / (self.n_positives + self.n_negatives)
        return Counts(share * recall, (1 - share) * fpr, share, 1 - share)


def normal(mean, spread=1):
    return ((1, stats.norm(mean, spread)),)


@lru_cache(1)
def true_values(population, metric, rate, value):
    """On the curve's line, and at the best threshold that is at least as good as asked."""
    true = population.truth(np.arange(16, -16, -(population.step or 0.001)))
    held, values = getattr(true, rate), getattr(true, metric)
    direction = np.sign(held[-1] - held[0])
    on_line = Counts(
        *(np.interp(direction * value, direction * held, side) for side in (true.tp, true.fp)),
        true.n_positives,
        true.n_negatives,
    )
    usable = np.flatnonzero(held >= value if rate in ("recall", "specificity") else held <= value)
    return getattr(on_line, metric), values[usable[0 if rate == "recall" else -1]]


def covers(population, metric, rate, value, rng):
    truths = true_values(population, metric, rate, value)
    try:
        low, high = population.sweep(rng).interval_at(
            metric, n_resamples=RESAMPLES, rng=rng, **{rate: value}
        )
    except th.InputError:  # too few clusters
        low, high = 0, 1
    return low - 1e-3 > min(truths) or high + 1e-3 < max(truths), high - low


def interval(population, metric="recall", rate="specificity", value=0.9, **options):
    claim = f"Interval for {metric} at {rate.replace('_', ' ')} {value:.0%}"

    def trial(rng):
        return covers(population, metric, rate, value, rng)

    return Case(claim, population.name, trial, "width {:.3f}", **options)


def at_random(rng):
    """A population and a question of their own for each sample, so that none was tuned on."""

    def mixture(mean):
        shares = rng.dirichlet([1, 0.5, 0.5])
        return tuple(
            (share, stats.norm(rng.normal(mean), rng.lognormal(-0.3, 0.5))) for share in shares
        )

    sizes = np.geomspace(15, 1000, 50).astype(int)[rng.integers(50, size=2)]
    population = Marker("", *sizes, mixture(2), mixture(0), step=[None, None, 0.5][rng.integers(3)])
    metric, rate = [("recall", "specificity"), ("fpr", "recall"), ("precision", "recall")][
        rng.integers(3)
    ]
    return covers(population, metric, rate, rng.choice([0.5, 0.8, 0.9, 0.95, 0.99]), rng)


USUAL = Marker("100 rows a class, 1.5 apart", 100, 100, normal(1.5))
FEW_NEGATIVES = Marker("2,000 positives and 40 negatives", 2000, 40, normal(2))
RARE = Marker("30 positives and 3,000 negatives", 30, 3000, normal(2.5))
LARGE = Marker("10,000 rows a class", 10_000, 10_000, normal(1.5))
STEEP = Marker("Positives in a narrow band, 150 a class", 150, 150, normal(1.3, 0.15))
CORNER = Marker(
    "A curve with a corner at that very rate, 500 a class",
    500,
    500,
    ((0.7, stats.uniform(1.8, 0.2)), (0.3, stats.uniform(0, 1.8))),
    ((1, stats.uniform(0, 2)),),
)
SHARP_CORNER = Marker(
    "A right-angled corner at that very rate, 500 a class",
    500,
    500,
    ((0.7, stats.uniform(1.8, 0.002)), (0.3, stats.uniform(-1, 1))),
    ((1, stats.uniform(0, 2)),),
)
INNER_CORNER = Marker(
    "A right-angled dent at that very rate, 500 a class",
    500,
    500,
    ((0.4, stats.uniform(2, 1)), (0.6, stats.uniform(1.798, 0.002))),
    ((1, stats.uniform(0, 2)),),
)
GAP = Marker(
    "A tenth of negatives far above the rest, 300 a class",
    300,
    300,
    normal(3),
    ((0.1, stats.norm(6, 0.5)), (0.9, stats.norm())),
)

CASES = [
    interval(USUAL, quick=100),
    interval(USUAL, "specificity", "recall"),
    interval(USUAL, value=0.99),
    interval(FEW_NEGATIVES, quick=40),
    interval(RARE, "recall", "fpr", 0.01),
    interval(RARE, "precision", "recall", 0.8),
    interval(RARE, "precision", "flagged_rate", 0.02),
    interval(LARGE, samples=600),
    interval(STEEP),
    interval(CORNER, samples=6000),
    interval(SHARP_CORNER, samples=2000, quick=150),
    interval(SHARP_CORNER, "precision", samples=2000),
    interval(INNER_CORNER, samples=2000),
    interval(GAP),
    interval(USUAL.but("whole grades", step=1), quick=100),
    interval(LARGE.but("whole grades", step=1), "fpr", "recall"),
    interval(USUAL.but("projected to 5%", prevalence=0.05), "precision", "recall", 0.8),
    interval(RARE.but("a tenth of the negatives", keep=0.1), "precision", "recall", 0.8),
    *(
        interval(each, samples=600)
        for each in (clusters.LESIONS, clusters.CAMPAIGNS, clusters.FEWEST)
    ),
    Case(
        "Interval for a rate at another",
        "A new mixture of 15 to 1,000 rows a class each time",
        at_random,
        "width {:.3f}",
        samples=2000,
    ),
]
