"""Claims about rows that were labelled at unequal rates."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

import thresholds as th
from benchmarks.claim_cases import Case
from benchmarks.populations import normal
from thresholds.core.metrics import Counts
from thresholds.decide.best_cut import best_cut
from thresholds.decide.goal import Goal
from thresholds.stats.binomial import times_odds

LEVEL = 0.95
RATES = ["min_precision", "min_recall", "max_fpr", "min_npv", "max_flagged_rate"]


class Part(NamedTuple):
    """Rows of one label and one weight, whose scores are uniform from `low` to `high`."""

    low: float
    high: float
    positive: bool
    rows: float
    weight: float


@dataclass(frozen=True)
class Stratified:
    """A population in which each row's chance of a label is one over its weight.

    `spread` makes the weights lognormal, `step` rounds scores down, and `prevalence` projects.
    The sweep is told where the sampling rate changes, unless `states_strata` is off.
    """

    name: str
    parts: list[Part]
    spread: float = 0.0
    step: float | None = None
    prevalence: float | None = None
    states_strata: bool = True
    stated: tuple[float, ...] = ()  # in place of every change, where the rate changes smoothly

    @property
    def unstated(self):
        return self.but("strata not stated", states_strata=False)

    @property
    def strata(self):
        """The scores at which some class's weights change, where the population has rows."""
        if self.stated:
            return self.stated
        weights = {}
        for part in self.parts:
            weights.setdefault(part.low, set()).add((part.positive, part.weight))
        lows = sorted(weights)
        return [high for low, high in pairwise(lows) if weights[low] != weights[high]]

    def but(self, how, **changes):
        return replace(self, name=f"{self.name}, {how}", **changes)

    def draw(self, rng):
        """Labels, scores and weights."""
        low, high, positive, rows, weight = map(np.array, zip(*self.parts, strict=True))
        part = np.repeat(np.arange(len(rows)), rng.poisson(rows / weight))
        scores = rng.uniform(low[part], high[part])
        noise = rng.lognormal(-(self.spread**2) / 2, self.spread, len(part))
        rounded = np.floor(scores / self.step) * self.step if self.step else scores
        return positive[part], rounded, weight[part] * noise

    def sweep(self, rng):
        labels, scores, weights = self.draw(rng)
        stated = (self.states_strata and self.strata) or None
        found = th.sweep(
            labels, scores, sample_weight=weights, weight_kind="sampling", strata=stated
        )
        return found.project(self.prevalence) if self.prevalence else found

    def truth(self, threshold):
        """The true rates at some thresholds. With a `step`, they must be multiples of it."""
        low, high, positive, rows, _ = map(np.array, zip(*self.parts, strict=True))
        above = np.clip((high - np.expand_dims(threshold, -1)) / (high - low), 0, 1)
        recall, fpr = (np.average(above, -1, rows * own) for own in (positive, ~positive))
        share = self.prevalence or np.average(positive, weights=rows)
        return Counts(share * recall, (1 - share) * fpr, share, 1 - share)

    def true_areas(self):
        lowest, highest = min(p.low for p in self.parts), max(p.high for p in self.parts)
        true = self.truth(np.linspace(highest, lowest, 5001))
        precision = np.diff(true.recall) @ np.nan_to_num(true.precision[1:])
        return np.trapezoid(true.recall, true.fpr), precision


def strata(name, *bands):
    """Each band is (lowest score, highest score, rows, share positive, weight)."""
    parts = [
        Part(low, high, positive, rows * (share if positive else 1 - share), weight)
        for low, high, rows, share, weight in bands
        for positive in (True, False)
    ]
    return Stratified(name, parts)


def source(positives, negatives, apart, weight):
    """Nearly normal scores, whose rows weigh `weight(positive, score)`."""
    return [
        Part(low, high, label, rows * (ndtr(high - mean) - ndtr(low - mean)), weight(label, low))
        for low, high in pairwise(np.arange(-4.5, 8.1, 0.25))
        for label, rows, mean in [(True, positives, apart), (False, negatives, 0)]
    ]


def designed(name, positives, negatives, weight):
    return Stratified(name, source(positives, negatives, 3, weight))


def thin_band(weight):
    bands = (0.9, 1, 1000, 0.95, 1), (0.8, 0.9, 300, 0.4, weight), (0, 0.8, 3e5, 0.001, weight)
    return strata(f"A thin band at weight {weight}", *bands)


def dense_band(weight):
    bands = (0.9, 1, 1000, 0.97, 1), (0.8, 0.9, 1e4, 0.6, weight), (0, 0.8, 3e5, 0.01, weight)
    return strata(f"A dense band at weight {weight}", *bands)


LOW_POSITIVES = strata(
    "Rare positives at weight 1,000",
    (0.5, 1, 1e4, 0.9, 5),
    (0.1, 0.5, 9e5, 0.0001, 100),
    (0, 0.1, 1e5, 0.01, 1000),
)
TOP = (0.9, 1, 16_000, 0.94, 20)
TOP_ALONE = strata("800 top rows alone", TOP)
FAR_BELOW = strata("800 top rows, 200 at weight 8,000 far below", TOP, (0, 0.3, 1.6e6, 0, 8000))
BY_LABEL = designed("Negatives 100 to 1", 2000, 100_000, lambda y, s: 1 if y else 100)
BY_SCORE = designed("By score", 1000, 9000, lambda y, s: 1 if s >= 1.5 else 20)
SMOOTH = designed("Smoothly by score", 1000, 9000, lambda y, s: 1 / max(expit(1.5 * s - 3), 0.02))
SMOOTH = replace(SMOOTH, stated=(1, 2, 3))
BY_BOTH = designed(
    "By label and score", 1000, 9000, lambda y, s: (1 if y else 3) * (1 if s >= 1.5 else 10)
)
UNEVEN = designed("Lognormal weights", 2000, 8000, lambda y, s: 4)
TWO_SOURCES = Stratified(
    "A weaker source at weight 30",
    source(900, 3000, 3, lambda y, s: 1) + source(100, 3000, 1, lambda y, s: 30),
)
PROJECTED = BY_SCORE.but("projected", prevalence=0.03)

# The rows alone do not show how these were sampled.
UNDRAWN = strata(
    "A top stratum that draws 2 rows on average",
    (0.95, 1, 400, 0.5, 200),
    (0.7, 0.95, 2000, 0.97, 2),
    (0, 0.7, 1e5, 0.003, 100),
)
IN_A_VOID = strata(
    "A wide middle stratum that draws 1 row on average",
    (0.9, 1, 1000, 0.95, 1),
    (0.1, 0.9, 300, 0.4, 300),
    (0, 0.1, 1e5, 0.001, 300),
)
CROWDED = strata(
    "Scores 100 times as dense from just above the threshold",
    (0.9, 1, 100, 0.97, 1),
    (0, 0.9, 90_000, 0.01, 500),
)
ALERTS = strata(
    "Every alert and 1% of the rest", (0.8, 1, 600, 0.93, 1), (0, 0.8, 60_000, 0.002, 100)
)
SEPARATED = strata(
    "Alerts nearly all right, and 2 misses expected at weight 100",
    (0.8, 1, 600, 0.999, 1),
    (0, 0.8, 60_000, 0.003, 100),
)
HARD_LABELS = Stratified(
    "Two scores, with 1 row in 300 at weight 100",
    [
        *(Part(0, 1, *kind) for kind in [(False, 9000, 1), (True, 50, 1), (False, 3000, 100)]),
        *(Part(1, 2, *kind) for kind in [(True, 1000, 1), (False, 20, 1), (False, 200, 100)]),
    ],
    step=1,
    states_strata=False,
)


def verdict(status, population, threshold, keyword, **options):
    """A check whose limit is the true rate. Its power is at a limit of twice or half the odds."""
    rate = float(getattr(population.truth(threshold), keyword[4:]))
    is_lower = keyword.startswith("min") == (status == "pass")
    limits = rate, times_odds(rate, 0.5 if is_lower else 2)

    def trial(rng):
        sweep = population.sweep(rng)
        checks = (sweep.check(threshold, confidence_level=LEVEL, **{keyword: x}) for x in limits)
        return tuple(each.status == status for each in checks)

    claim = f"{status.upper()} on {keyword[4:]} at {threshold}"
    return Case(claim, population.name, trial, **options)


def certified(population, keyword, limit, **options):
    """A certified pick. Its power is the true value of the rate that it maximises."""
    goal = Goal.parse(confidence_level=LEVEL, **{keyword: limit})
    gained = "precision" if keyword == "min_recall" else "recall"

    def trial(rng):
        sweep = population.sweep(rng)
        if (cut := best_cut(sweep.context, goal)) is None:
            return False, 0.0
        true = population.truth(sweep.thresholds[cut])
        return not goal.is_met(true), getattr(true, gained)

    claim = f"Certified {keyword[4:]} of {limit:.0%}"
    return Case(claim, population.name, trial, f"{gained} {{:.2f}}", **options)


def area(name, population):
    auc, average_precision = population.true_areas()

    def trial(rng):
        sweep = population.sweep(rng)
        if name == "ROC AUC":
            (low, high), true = sweep.roc_auc_interval(), auc
        else:
            (low, high), true = sweep.bootstrap(240, rng).average_precision, average_precision
        return not low <= true <= high, high - low

    return Case(f"Interval for {name}", population.name, trial, "width {:.3f}", samples=300)


def with_frequency_weights(rng):
    population = normal(0.3, 3).tied(0.1)
    rows, counts = np.unique(population.draw(rng, 2000), axis=1, return_counts=True)
    sweep = th.sweep(*rows, sample_weight=counts, weight_kind="frequency")
    true = population.rates(sweep.pick(min_precision=0.9, confidence_level=LEVEL).threshold)
    return true.precision < 0.9, true.recall


def small_group(strata):
    """A check of two groups, of which the small one often draws none of its heavy rows.

    Every score from 2 up is labelled, and 1% of the rest. The small group's recall at 2 is 69%, so
    a pass at 80% is wrong. The power is that of passing at 20%.
    """
    is_small = np.arange(40_250) < 250

    def trial(rng):
        labels = rng.random(len(is_small)) < np.where(is_small, 0.6, 0.1)
        scores = rng.normal(np.where(is_small, 2.5, 5) * labels)
        weights = np.where(scores >= 2, 1, 100)
        kept = rng.random(len(weights)) < 1 / weights
        groups = th.sweep_groups(
            labels[kept],
            scores[kept],
            is_small[kept],
            sample_weight=weights[kept],
            weight_kind="sampling",
            strata=strata,
        )
        checks = (groups.check(2, min_recall=x, confidence_level=LEVEL) for x in (0.8, 0.2))
        return tuple(each.status == "pass" for each in checks)

    name = "A small group that expects 1.5 rows at weight 100"
    if strata is None:
        name += ", strata not stated"
    return Case("PASS on recall at 2 in every group", name, trial, quick=40)


CASES = [
    verdict("pass", thin_band(100), 0.86, "min_precision", quick=100),
    verdict("pass", thin_band(500), 0.86, "min_precision"),
    verdict("pass", thin_band(100), 0.9, "min_precision", quick=40, least_power=0.9),
    verdict("pass", BY_SCORE, 1.5, "min_precision"),
    verdict("pass", FAR_BELOW, 0.9, "min_precision"),
    verdict("pass", TWO_SOURCES.but("tied", step=0.5), 3, "min_precision", quick=60),
    verdict("pass", LOW_POSITIVES.but("projected", prevalence=0.02), 0.1, "min_precision"),
    *(
        verdict(status, population, threshold, keyword)
        for population, threshold in [(PROJECTED, 2), (TWO_SOURCES, 2.5)]
        for keyword in RATES
        for status in ("pass", "fail")
    ),
    certified(dense_band(100), "min_precision", 0.9, quick=50, least_power=0.09),
    certified(dense_band(500), "min_precision", 0.9),
    certified(LOW_POSITIVES, "min_recall", 0.9, quick=30, samples=500),
    certified(TOP_ALONE, "min_precision", 0.9),
    certified(FAR_BELOW, "min_precision", 0.9, quick=40, least_power=0.5),
    certified(BY_LABEL, "min_precision", 0.5, samples=500),
    certified(BY_LABEL, "min_recall", 0.9, samples=500),
    *(
        certified(population, keyword, limit, samples=500)
        for population in [
            BY_SCORE,
            SMOOTH,
            BY_BOTH,
            PROJECTED,
            TWO_SOURCES,
            UNEVEN.but("sigma 0.5", spread=0.5),
            UNEVEN.but("sigma 1", spread=1),
        ]
        for keyword, limit in [("min_precision", 0.8), ("min_recall", 0.9)]
    ),
    Case(
        "Certified precision of 90%", "Frequency weights", with_frequency_weights, "recall {:.2f}"
    ),
    *(
        area(name, population)
        for name in ("ROC AUC", "average precision")
        for population in (BY_LABEL, BY_SCORE, TWO_SOURCES)
    ),
    *(
        verdict("pass", each, threshold, keyword, quick=60)
        for population, threshold, keyword in [
            (UNDRAWN, 0.7, "min_precision"),
            (IN_A_VOID, 0.5, "min_precision"),
            (CROWDED, 0.898, "min_precision"),
            (SEPARATED, 0.8, "min_recall"),
        ]
        for each in (population, population.unstated)
    ),
    verdict("pass", HARD_LABELS, 1, "min_precision", quick=60),
    verdict("pass", ALERTS, 0.8, "min_precision", quick=40, least_power=0.9),
    verdict("pass", ALERTS.unstated, 0.8, "min_precision"),
    certified(BY_SCORE.unstated, "min_precision", 0.8, samples=500),
    small_group(strata=None),
    small_group(strata=[2]),
]
