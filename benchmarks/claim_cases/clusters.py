"""Claims about rows that come in clusters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

import thresholds as th
from benchmarks.claim_cases import Case
from thresholds.core.metrics import Counts
from thresholds.decide.goal import Goal
from thresholds.stats.binomial import times_odds

LEVEL = 0.95
AREAS = {"roc_auc": "ROC AUC", "average_precision": "average precision"}
RATES = ["min_precision", "min_recall", "max_fpr", "min_npv", "max_flagged_rate"]


class Sizes(NamedTuple):
    draw: Callable
    mean: float


def equal(size):
    return Sizes(lambda rng, n: np.full(n, size), size)


def uniform(low, high):
    return Sizes(lambda rng, n: rng.integers(low, high + 1, n), (low + high) / 2)


def geometric(mean):
    return Sizes(lambda rng, n: rng.geometric(1 / mean, n), mean)


@cache
def lognormal(mu, sigma):
    mean = 1 + ndtr((mu - np.log(np.arange(1, 10**6))) / sigma).sum()
    return Sizes(lambda rng, n: np.ceil(rng.lognormal(mu, sigma, n)).astype(int), mean)


class Kind(NamedTuple):
    """A `share` of the clusters. Their rows score N(negative_mean, 1), or N(apart, 1) if positive.

    `shared` is the part of the scores' variance that a cluster's rows share, and `same_label` the
    correlation of their labels.
    """

    share: float
    sizes: Sizes
    prevalence: float
    apart: float
    shared: float
    same_label: float = 1.0
    negative_mean: float = 0.0

    def draw(self, rng, n):
        """Each row's cluster and label, and two models' independent noise."""
        cluster = np.repeat(np.arange(n), self.sizes.draw(rng, n))
        own, common = (rng.random(size) < self.prevalence for size in (len(cluster), n))
        labels = np.where(rng.random(len(cluster)) < self.same_label**0.5, common[cluster], own)
        noise = self.shared**0.5 * rng.normal(size=(2, n))[:, cluster]
        noise += (1 - self.shared) ** 0.5 * rng.normal(size=noise.shape)
        return cluster, labels, np.where(labels, self.apart, self.negative_mean), *noise


@dataclass(frozen=True)
class Clusters:
    """`step` rounds scores down, `prevalence` projects, and `keep` samples the negatives."""

    name: str
    n_clusters: int
    kinds: tuple[Kind, ...]
    step: float | None = None
    prevalence: float | None = None
    keep: float = 1.0

    def but(self, how, **changes):
        return replace(self, name=f"{self.name}; {how}", **changes)

    def draw(self, rng):
        """Labels, the scores' means, two models' noise, and the keywords for a sweep."""
        counts = rng.multinomial(self.n_clusters, [kind.share for kind in self.kinds])
        parts = [kind.draw(rng, n) for kind, n in zip(self.kinds, counts, strict=True)]
        cluster, labels, means, *noise = map(np.concatenate, zip(*parts, strict=True))
        cluster += np.repeat(counts.cumsum() - counts, [len(part[0]) for part in parts])
        if self.keep == 1:
            return labels, means, np.array(noise), {"cluster": cluster}
        kept = labels | (rng.random(len(labels)) < self.keep)
        weights = {"sample_weight": np.where(labels, 1, 1 / self.keep)[kept]}
        keywords = {"cluster": cluster[kept], "weight_kind": "sampling", **weights}
        return labels[kept], means[kept], np.array(noise)[:, kept], keywords

    def sweep(self, rng, groups=1):
        labels, means, noise, keywords = self.draw(rng)
        scores = means + noise[0]
        scores = np.floor(scores / self.step) * self.step if self.step else scores
        if groups > 1:
            return th.sweep_groups(
                labels, scores, rng.integers(groups, size=len(labels)), **keywords
            )
        found = th.sweep(labels, scores, **keywords)
        return found.project(self.prevalence) if self.prevalence else found

    def truth(self, threshold):
        """The true rates at some thresholds. With a `step`, they must be multiples of it."""
        share, sizes, positive, apart, _, _, negative_mean = zip(*self.kinds, strict=True)
        rows, at = np.multiply(share, [each.mean for each in sizes]), np.expand_dims(threshold, -1)
        recall = np.average(ndtr(np.array(apart) - at), -1, rows * positive)
        fpr = np.average(ndtr(np.array(negative_mean) - at), -1, rows - rows * positive)
        prevalence = self.prevalence or np.average(positive, weights=rows)
        return Counts(prevalence * recall, (1 - prevalence) * fpr, prevalence, 1 - prevalence)

    @cached_property
    def true_areas(self):
        true = self.truth(np.linspace(12, -8, 20_001))
        precision = np.diff(true.recall) @ np.nan_to_num(true.precision[1:])
        return {"roc_auc": np.trapezoid(true.recall, true.fpr), "average_precision": precision}


def alike(name, n_clusters, *kind):
    return Clusters(name, n_clusters, (Kind(1, *kind),))


CUSTOMERS = alike("1,000 customers, geometric sizes", 1000, geometric(10), 0.3, 2.5, 0.7)
CAMPAIGNS = alike("1,000 campaigns, lognormal sizes", 1000, lognormal(0.7, 1.3), 0.3, 2.5, 0.7)
PATIENTS = alike("150 patients of 20 rows", 150, equal(20), 0.4, 3, 0.5)
UNRELATED = alike("600 clusters of 5 unrelated rows", 600, equal(5), 0.3, 2.5, 0, 0)
LESIONS = alike("120 patients of 1 to 8 alike lesions", 120, uniform(1, 8), 0.4, 1.8, 0.8)
COPIES = alike("1,000 sets of near copies", 1000, geometric(10), 0.3, 2.5, 0.999)
LONG_TAIL = alike(
    "3,000 sets of near copies, lognormal sizes", 3000, lognormal(0.7, 1.3), 0.3, 2.5, 0.999
)
GIANTS = Clusters(
    "10,000 single rows and 20 giants of 200 near copies",
    10_020,
    (Kind(0.998, equal(1), 0.3, 2.5, 0), Kind(0.002, equal(200), 0.3, 2.5, 0.99)),
)
SOME_COPIES = Clusters(
    "2,000 clusters, of which a fifth are near copies",
    2000,
    (Kind(0.8, geometric(10), 0.3, 2.5, 0), Kind(0.2, geometric(10), 0.3, 2.5, 0.999)),
)
MANY_GIANTS = Clusters(
    "20,000 single rows and 100 giants of 50 near copies",
    20_100,
    (Kind(0.995, equal(1), 0.3, 2.5, 0), Kind(0.005, equal(50), 0.3, 2.5, 0.99)),
)
LARGE_NEGATIVES = Clusters(
    "Negatives 30 to a cluster, positives 2",
    1500,
    (Kind(0.8, geometric(2), 1, 3, 0.8), Kind(0.2, geometric(30), 0, 3, 0.8)),
)
LARGE_POSITIVES = Clusters(
    "Positives 30 to a cluster, negatives 2",
    3000,
    (Kind(0.03, geometric(30), 1, 2.5, 0.8), Kind(0.97, geometric(2), 0, 2.5, 0.8)),
)
HARD_WHEN_LARGE = Clusters(
    "Large clusters score worse",
    2000,
    (Kind(0.9, geometric(2), 0.3, 3.5, 0.7), Kind(0.1, geometric(25), 0.3, 2.2, 0.7, 1, 0.5)),
)
MIXED = alike("500 customers with both labels", 500, geometric(20), 0.2, 2.8, 0.5, 0.3)
FLAT = Clusters(
    "Precision flat at 89%",
    1500,
    (Kind(0.3, geometric(6), 0.89, 4, 0.7, 1, 4), Kind(0.7, geometric(6), 0.02, 0, 0.7)),
)
FEW = alike("30 hospitals of 20 to 200 rows", 30, uniform(20, 200), 0.3, 2.8, 0.2, 0.05)
FEWEST = alike("12 hospitals of 50 to 150 rows", 12, uniform(50, 150), 0.3, 2.8, 0.2, 0.05)
FEW_COPIES = alike("40 sets of near copies", 40, uniform(5, 15), 0.5, 2, 0.999)
PROJECTED = CUSTOMERS.but("projected to 10%", prevalence=0.1)
SAMPLED = MIXED.but("a fifth of the negatives", keep=0.2, n_clusters=500)
TIED = CUSTOMERS.but("tied", step=0.5)


def with_bad_sites(n_sites, share, sizes=None, apart=1, negative_mean=0):
    """Sites whose rows look independent, of which a few are unlike the rest."""
    how, sizes = sizes or ("100 rows", equal(100))
    good = Kind(1 - share, sizes, 0.3, 3, 0, 0)
    bad = Kind(share, sizes, 0.3, apart, 0, 0, negative_mean)
    kind = "bad" if apart > negative_mean else "wholly wrong"
    return Clusters(f"{n_sites} sites of {how}, {100 * share:g}% {kind}", n_sites, (good, bad))


# A sample that lacks a bad site looks like independent rows.
BAD_SITES = [with_bad_sites(12, 0.1), with_bad_sites(40, 0.04), with_bad_sites(100, 0.02)]
WRONG_SITES = [
    with_bad_sites(n_sites, share, sizes, apart=-4, negative_mean=7)
    for n_sites, share, sizes in [
        (2, 0.7, None),
        (5, 0.4, None),
        (12, 0.2, None),
        (100, 0.028, ("500 rows", equal(500))),
        (100, 0.05, ("geometric sizes", geometric(60))),
        (100, 0.09, ("lognormal sizes", lognormal(3, 1.3))),
    ]
]
BAD_GIANTS = Clusters(
    "1,000 single rows and 4 giants of 500, of which half are bad",
    1004,
    (
        Kind(0.996, equal(1), 0.3, 3, 0),
        Kind(0.002, equal(500), 0.3, 3, 0, 0),
        Kind(0.002, equal(500), 0.3, 0, 0, 0),
    ),
)
HANDFUL = alike("8 patients with both labels", 8, uniform(5, 15), 0.5, 2, 0.9, 0)
THREE_SITES = alike("3 hospitals of 50 to 150 rows", 3, uniform(50, 150), 0.3, 2.8, 0.2, 0.05)


def certified(population, keyword="min_precision", limit=0.9, groups=1, **options):
    """A certified pick. Its power is the true value of the rate that it maximises."""
    goal = Goal.parse(confidence_level=LEVEL, **{keyword: limit})
    gained = "precision" if keyword == "min_recall" else "recall"

    def trial(rng):
        sweep = population.sweep(rng, groups)
        try:
            pick = sweep.pick(confidence_level=LEVEL, **goal.limits)
        except th.InfeasibleError:
            return False, 0.0
        true = population.truth((pick.point if groups > 1 else pick).threshold)
        return not goal.is_met(true), getattr(true, gained)

    claim = f"Certified {keyword[4:]} of {limit:.0%}" + f" in {groups} groups" * (groups > 1)
    return Case(claim, population.name, trial, f"{gained} {{:.3f}}", **options)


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


def interval(population, metric, threshold, **options):
    true = float(getattr(population.truth(threshold), metric))

    def trial(rng):
        low, high = population.sweep(rng).at(threshold).interval(metric)
        return not low <= true <= high, high - low

    claim = f"Interval for {metric.replace('_', ' ')} at {threshold}"
    return Case(claim, population.name, trial, "width {:.3f}", **options)


def area(population, name, *, resampled=False, **options):
    def trial(rng):
        sweep = population.sweep(rng)
        low, high = (
            getattr(sweep.bootstrap(240, rng), name) if resampled else sweep.roc_auc_interval()
        )
        return not low <= population.true_areas[name] <= high, high - low

    claim = f"{'Bootstrap' if resampled else 'Interval'} for {AREAS[name]}"
    return Case(
        claim,
        population.name,
        trial,
        "width {:.3f}",
        **{"samples": 400 if resampled else 1000} | options,
    )


def band(population, fpr):
    """The band around the ROC curve, at its first place from some false positive rate on."""
    true = population.truth(np.linspace(12, -8, 4001))

    def trial(rng):
        places, lows, highs = population.sweep(rng).bootstrap(240, rng).band("recall", "fpr")
        at = places.searchsorted(fpr)
        recall = np.interp(places[at], true.fpr, true.recall)
        return not lows[at] <= recall <= highs[at], highs[at] - lows[at]

    return Case(
        f"Band for recall at fpr {fpr:.0%}", population.name, trial, "width {:.3f}", samples=400
    )


def compared(population, rng, weaker, **keywords):
    """Two models with noise of their own. The second's classes are `weaker` times as far apart."""
    labels, means, noise, design = population.draw(rng)
    models = {"a": means + noise[0], "b": weaker * means + noise[1]}
    return th.compare(labels, models, n_resamples=200, rng=rng, **design, **keywords)


def paired_test(population, **options):
    def trial(rng):
        tests = (compared(population, rng, weaker).auc_test("a", "b") for weaker in (1, 0.7))
        return tuple(each.pvalue < 1 - LEVEL for each in tests)

    return Case("ROC AUCs differ", population.name, trial, **{"samples": 600} | options)


def winner(population, **keywords):
    def trial(rng):
        equal, unequal = (compared(population, rng, weaker, **keywords) for weaker in (1, 0.7))
        return equal.winner is not None, unequal.winner == "a"

    by = "recall at a floor" if keywords else "average precision"
    return Case(f"A winner by {by}", population.name, trial, samples=300)


def beats_rounded_copy(population):
    def trial(rng):
        labels, means, noise, design = population.draw(rng)
        models = {"fine": means + noise[0], "rounded": np.round(means + noise[0], 2)}
        found = th.compare(labels, models, min_precision=0.9, n_resamples=200, rng=rng, **design)
        return found.winner is not None, np.nan

    return Case("A winner against its rounded copy", population.name, trial, samples=300)


def classes_pass(rng):
    """Three classes, whose rows share their cluster's class and most of their noise."""
    cluster = np.repeat(np.arange(300), geometric(8).draw(rng, 300))
    labels = rng.integers(3, size=300)[cluster]
    noise = 0.8 * rng.normal(size=(300, 3))[cluster] + 0.6 * rng.normal(size=(len(cluster), 3))
    pooled = th.sweep_classes(labels, noise + 2.5 * np.eye(3)[labels], cluster=cluster).overall
    true = ndtr(1) / (ndtr(1) + 2 * ndtr(-1.5))
    limits = true, times_odds(true, 0.5)
    return tuple(pooled.check(1.5, min_precision=x, confidence_level=LEVEL).passed for x in limits)


def at_random(rng):
    """A population of its own for each sample, so that none was tuned on."""

    def kind(share):
        sizes = [
            equal(rng.integers(1, 30)),
            geometric(rng.uniform(1, 30)),
            uniform(1, rng.integers(2, 100)),
            lognormal(0.7, 1.3),
        ]
        prevalence, apart, negative_mean = rng.uniform([0.05, 1.5, -0.5], [0.6, 4, 0.5])
        return Kind(
            share, sizes[rng.integers(4)], prevalence, apart, *rng.beta(0.5, 0.5, 2), negative_mean
        )

    kinds = tuple(map(kind, rng.dirichlet([1, 1, 1])))
    return Clusters("", int(np.geomspace(20, 1000, 50)[rng.integers(50)]), kinds)


def on_random_populations(claim, make_case, power):
    def trial(rng):
        return make_case(at_random(rng)).trial(rng)

    return Case(
        claim, "A new mixture of 20 to 1,000 clusters each time", trial, power, samples=2000
    )


CASES = [
    certified(CUSTOMERS, quick=60, least_power=0.62),
    certified(CAMPAIGNS),
    certified(PATIENTS, quick=60, least_power=0.76),
    certified(UNRELATED, quick=40, least_power=0.68),
    certified(COPIES, quick=40),
    certified(MANY_GIANTS, quick=40),
    *map(
        certified,
        [LONG_TAIL, SOME_COPIES, GIANTS, LARGE_NEGATIVES, LARGE_POSITIVES, HARD_WHEN_LARGE],
    ),
    *map(certified, [MIXED, FLAT, FEW, FEWEST, TIED, SAMPLED]),
    certified(PROJECTED, limit=0.7),
    certified(CUSTOMERS, limit=0.8, groups=3, samples=400),
    *(
        certified(population, "min_recall")
        for population in (COPIES, LARGE_POSITIVES, HARD_WHEN_LARGE)
    ),
    *(certified(population, "min_recall", quick=60) for population in BAD_SITES),
    *(certified(population, "min_precision") for population in BAD_SITES),
    *(verdict("pass", population, 1.5, "min_recall") for population in WRONG_SITES),
    verdict("pass", WRONG_SITES[2], 1.5, "min_precision", quick=100),
    verdict("pass", BAD_GIANTS, 1.5, "min_recall"),
    *(verdict("pass", each, 1.5, "min_recall") for each in (HANDFUL, THREE_SITES)),
    *(area(each, "roc_auc") for each in (*BAD_SITES[:2], *WRONG_SITES[1:3], THREE_SITES)),
    *(area(each, "average_precision", resampled=True) for each in (WRONG_SITES[2], THREE_SITES)),
    *map(paired_test, [THREE_SITES, HANDFUL]),
    winner(THREE_SITES),
    on_random_populations(
        "Certified precision of 80%", lambda each: certified(each, limit=0.8), "recall {:.3f}"
    ),
    *(
        verdict(status, population, 2, keyword, samples=600)
        for population in (HARD_WHEN_LARGE, FEWEST)
        for keyword in RATES
        for status in ("pass", "fail")
    ),
    verdict("pass", HARD_WHEN_LARGE, 1, "min_npv", quick=150),
    verdict("pass", CAMPAIGNS, 2, "min_npv"),
    verdict("pass", PROJECTED, 2.5, "min_precision"),
    verdict("pass", MANY_GIANTS, 2.5, "min_precision"),
    verdict("pass", SAMPLED, 2, "min_precision"),
    verdict("pass", FEW_COPIES, 1.5, "min_precision", quick=60),
    on_random_populations(
        "PASS on precision at 2", lambda each: verdict("pass", each, 2, "min_precision"), "{:.0%}"
    ),
    on_random_populations(
        "PASS on NPV at 1", lambda each: verdict("pass", each, 1, "min_npv"), "{:.0%}"
    ),
    Case("PASS on precision of three classes pooled", "300 clusters", classes_pass, samples=600),
    interval(LESIONS, "recall", 1, quick=100),
    *(interval(LESIONS, metric, 1) for metric in ("precision", "f1", "positive_likelihood_ratio")),
    *(interval(population, "recall", 2) for population in (CAMPAIGNS, GIANTS, FEW_COPIES)),
    area(LESIONS, "roc_auc", quick=100),
    *(area(population, "roc_auc") for population in (CAMPAIGNS, GIANTS, MIXED, FEWEST, FEW_COPIES)),
    on_random_populations(
        "Interval for ROC AUC", lambda each: area(each, "roc_auc"), "width {:.3f}"
    ),
    *(
        area(population, name, resampled=True)
        for name in AREAS
        for population in (LESIONS, CAMPAIGNS, FEWEST)
    ),
    *(band(population, 0.1) for population in (LESIONS, CAMPAIGNS)),
    paired_test(LESIONS, quick=40),
    *map(paired_test, [CAMPAIGNS, FEWEST]),
    *(winner(population, min_precision=0.8) for population in (CUSTOMERS, LESIONS, FEWEST)),
    *map(winner, [COPIES, LESIONS, FEWEST]),
    beats_rounded_copy(COPIES),
]
