"""How often each 95% interval holds the true value, and how often an advised sample passes.

    python benchmarks/coverage_of_intervals.py [points] [ratios] [areas] [bands] [picks] [advice]

Every figure is seeded, so it is the same on any machine.
"""

import sys
import warnings
from contextlib import suppress
from itertools import product

import numpy as np
from harness import print_table
from populations import Part, mixed, normal, projected, random_rows, seeded
from scipy.stats import binom

import thresholds as th

RESAMPLES = 240
MODEL = normal(0.1, 3)


def holds(interval, truth):
    """Whether an interval holds the truth; NaN where there is no interval."""
    low, high = interval
    return np.where(np.isnan(low), np.nan, (low <= truth + 1e-12) & (truth - 1e-12 <= high))


def coverage(intervals, truth):
    """Such as "95.2% (0.031)": the share that hold the truth, and their mean width."""
    low, high = np.transpose(intervals)
    return f"{np.nanmean(holds((low, high), truth)):.1%} ({np.nanmean(high - low):.3f})"


def point_cases():
    """Name, how a sweep is drawn, the prevalence at which its rates are true."""
    yield "200 rows", random_rows(MODEL, 200), 0.1
    yield "5,000 rows", random_rows(MODEL, 5000), 0.1
    yield "Projected from 20% to 1%", projected(MODEL, 400, 1600, 0.01), 0.01
    yield "Projected from 2% to 30%", projected(MODEL, 40, 1960, 0.3), 0.3


def true_rates(threshold, prevalence):
    precision, recall, fpr = MODEL.rates(threshold, prevalence)
    caught, passed = prevalence * recall, (1 - prevalence) * (1 - fpr)
    return {
        "precision": precision,
        "recall": recall,
        "fpr": fpr,
        "npv": passed / (passed + prevalence - caught),
        "accuracy": caught + passed,
        "f1": 2 * precision * recall / (precision + recall),
    }


def points(samples=1500):
    thresholds = (1.0, 1.5, 2.0, 3.0)
    for name, draw, prevalence in point_cases():
        rng, truths = seeded(name), [true_rates(each, prevalence) for each in thresholds]
        held = np.empty((samples, len(thresholds), len(truths[0])))
        for sample in held:
            sweep = draw(rng)
            for found, point, truth in zip(sample, map(sweep.at, thresholds), truths, strict=True):
                found[:] = [holds(point.interval(metric), rate) for metric, rate in truth.items()]
        worst = np.nanmean(held, axis=0).min(axis=0)
        yield {"Sample": name} | {m: f"{c:.1%}" for m, c in zip(truths[0], worst, strict=True)}


def point_with(tp, positives, fp, negatives):
    counts = [tp, fp, positives - tp, negatives - fp]
    with warnings.catch_warnings(action="ignore", category=th.DataWarning):  # only two scores
        s = th.sweep([1, 0, 1, 0], [1, 1, 0, 0], sample_weight=counts, weight_kind="frequency")
    return s.at(1)


def ratios():
    """Every outcome is enumerated, and weighed by its chance under each pair of true rates."""
    rates = np.linspace(0.01, 0.99, 50)
    recall, fpr = (each.reshape(-1, 1) for each in np.meshgrid(rates, rates))
    truths = {"LR+": recall / fpr, "LR-": (1 - recall) / (1 - fpr)}
    for positives, negatives in [(3, 3), (8, 30), (25, 6), (20, 100), (80, 80), (3, 600), (600, 8)]:
        outcomes = list(product(range(positives + 1), range(negatives + 1)))
        points = [point_with(tp, positives, fp, negatives) for tp, fp in outcomes]
        tp, fp = np.transpose(outcomes)
        chance = binom.pmf(tp, positives, recall) * binom.pmf(fp, negatives, fpr)
        line = {"Sample": f"{positives} positives, {negatives} negatives"}
        for name, truth in truths.items():
            low, high = np.transpose([point.interval(name) for point in points])
            under, over = (chance.sum(axis=1, where=side) for side in (truth < low, truth > high))
            line[name] = f"{max(under + over):.1%} ({max(under.max(), over.max()):.1%})"
        yield line


def true_areas(population, prevalence):
    true = population.curve(prevalence)
    return np.trapezoid(true.recall, true.fpr), np.dot(
        np.diff(true.recall, prepend=0), true.precision
    )


def skewed(prevalence, *parts):
    """Each of the positives' `parts` is a share of them, a mean and a spread."""
    positives = (Part(prevalence * share, True, *rest) for share, *rest in parts)
    return mixed(Part(1 - prevalence, False, 0), *positives)


def area_cases():
    """Name, population, how a sweep is drawn, the prevalence projected to."""
    for name, population, n_rows in [
        ("600 positives, AUC 0.90", normal(0.3, 1.8), 2000),
        ("100 positives, AUC 0.76", normal(0.1, 1), 1000),
        ("100 positives, AUC 0.98", MODEL, 1000),
        ("20 positives, AUC 0.76", normal(0.02, 1), 1000),
        ("20 positives, AUC 0.90", normal(0.02, 1.8), 1000),
        ("20 positives, AUC 0.98", normal(0.02, 3), 1000),
        ("10 positives, AUC 0.90", normal(0.1, 1.8), 100),
        ("15 positives, twice as spread", skewed(0.05, (1, 1, 2)), 300),
        ("40 positives, 30% like negatives", skewed(0.1, (0.7, 3, 1), (0.3, 0, 1)), 400),
        ("100 positives, 3% ranked last", skewed(0.25, (0.97, 2, 1), (0.03, -4, 1)), 400),
        ("300 positives, 3 negatives on top", normal(0.3, 3).wrong_at_top(0.003), 1000),
    ]:
        yield name, population, random_rows(population, n_rows), None
    yield "Projected from 20% to 1%", MODEL, projected(MODEL, 400, 1600, 0.01), 0.01


def areas(samples=300):
    for name, population, draw, prevalence in area_cases():
        rng, (auc, average_precision) = seeded(name), true_areas(population, prevalence)
        found = []
        for _ in range(samples):
            sweep = draw(rng)
            resampled = sweep.bootstrap(RESAMPLES, rng)
            plain = sweep.roc_auc_interval(method="delong")
            found.append(
                (plain, sweep.roc_auc_interval(), resampled.roc_auc, resampled.average_precision)
            )
        plain, delong, auc_resampled, precision_resampled = zip(*found, strict=True)
        yield {
            "Sample": name,
            "ROC AUC, plain DeLong": coverage(plain, auc),
            "ROC AUC, widened": coverage(delong, auc),
            "ROC AUC, bootstrap": coverage(auc_resampled, auc),
            "Average precision": coverage(precision_resampled, average_precision),
        }


# Heading: metric, what it is read along, and where.
BANDS = {
    "Precision by recall": ("precision", "recall", (0.2, 0.5, 0.8, 0.95)),
    "Recall by fpr": ("recall", "fpr", (0.002, 0.01, 0.1, 0.3)),
    "Precision by threshold": ("precision", "threshold", (1, 2, 3, 3.5)),
    "F1 by threshold": ("f1", "threshold", (1, 2, 3, 3.5)),
}


def band_holds(resampled, prevalence, metric, along, places):
    """Whether a band holds the truth at its nearest points to some places."""
    x, low, high = resampled.band(metric, along)
    near = np.abs(x[:, None] - places).argmin(axis=0)
    if along == "threshold":
        truth = true_rates(x[near], prevalence)[metric]
    else:
        true = MODEL.rates(np.linspace(9, -6, 3000), prevalence)
        truth = np.interp(x[near], getattr(true, along), getattr(true, metric))
    return holds((low[near], high[near]), truth)


def bands(samples=150):
    for name, draw, prevalence in [
        ("300 rows", random_rows(MODEL, 300), 0.1),
        ("30,000 rows", random_rows(MODEL, 30_000), 0.1),
        ("Projected from 20% to 1%", projected(MODEL, 400, 1600, 0.01), 0.01),
    ]:
        rng = seeded(name)
        resampled = (draw(rng).bootstrap(RESAMPLES, rng) for _ in range(samples))
        held = [[band_holds(r, prevalence, *band) for band in BANDS.values()] for r in resampled]
        shares = np.nanmean(held, axis=0)
        yield {"Sample": name} | {
            heading: f"{share.min():.0%} to {share.max():.0%}"
            for heading, share in zip(BANDS, shares, strict=True)
        }


def picks(samples=150):
    grid = np.linspace(6, -2, 8001)
    true = true_rates(grid, 0.1)
    for name, keywords, best in [
        ("Precision 90%", {"min_precision": 0.9}, grid[true["precision"] >= 0.9][-1]),
        ("Recall 90%", {"min_recall": 0.9}, grid[true["recall"] >= 0.9][0]),
        ("Best F1", {}, grid[true["f1"].argmax()]),
    ]:
        for n_rows in (500, 5000):
            rng, spreads = seeded(name), []
            for _ in range(samples):
                with suppress(th.InfeasibleError):
                    resampled = th.sweep(*MODEL.draw(rng, n_rows)).bootstrap(200, rng)
                    spreads.append(resampled.pick(**keywords))
            low, high = np.quantile([each.point.threshold for each in spreads], [0.025, 0.975])
            yield {
                "Pick": f"{name}, {n_rows:,} rows",
                "Holds the best threshold": coverage([each.threshold for each in spreads], best),
                "True width of 95% of picks": f"{high - low:.3f}",
            }


def pilots():
    """Name, a function from some units of a pilot sample to their sweep, and how many it has."""
    rng = seeded("pilots")
    labels, scores = normal(0.3, 3).draw(rng, 2000)
    yield "Independent rows", lambda rows: th.sweep(labels[rows], scores[rows]), 2000

    def weighted(weights):
        return lambda rows: th.sweep(
            labels[rows], scores[rows], sample_weight=weights[rows], weight_kind="sampling"
        )

    yield "Lognormal sampling weights", weighted(rng.lognormal(0, 0.7, 2000)), 2000
    yield "1 row in 5 weighs 10", weighted(np.where(np.arange(2000) % 5, 1, 10)), 2000
    yield "1 row in 100 weighs 50", weighted(np.where(np.arange(2000) % 100, 1, 50)), 2000

    shifted = scores.reshape(400, 5) + rng.normal(0, 0.5, (400, 1))

    def clustered(clusters):
        ids = np.arange(len(clusters)).repeat(5)
        return th.sweep(
            labels.reshape(400, 5)[clusters].ravel(), shifted[clusters].ravel(), cluster=ids
        )

    yield "400 clusters of 5 rows", clustered, 400


def advice(samples=400):
    """Fresh samples are drawn from the pilot itself, so its observed rate is the true one."""
    for name, sweep_of, n_units in pilots():
        rng, pilot = seeded(name), sweep_of(np.arange(n_units))
        line = {"Pilot": name}
        for metric in ("precision", "recall"):
            point = pilot.at(1.5)
            # Halfway to the pilot's own lower bound, so that its check is inconclusive.
            floor = (getattr(point, metric) + point.interval(metric, 0.9).low) / 2
            goal = {f"min_{metric}": floor, "confidence_level": 0.95}
            (evidence,) = pilot.check(1.5, **goal).evidence
            size = evidence.clusters_needed or evidence.rows_needed
            fresh = (sweep_of(rng.integers(n_units, size=size)) for _ in range(samples))
            passes = np.mean([each.check(1.5, **goal).passed for each in fresh])
            line[metric] = f"{passes:.0%} ({size:,})"
        yield line


TABLES = {
    "points": (
        "Intervals at a point: the lowest coverage of four thresholds, 1,500 samples",
        points,
    ),
    "ratios": ("Likelihood ratios: the worst error rate (and on one side), enumerated", ratios),
    "areas": ("Areas: coverage (and mean width), 300 samples", areas),
    "bands": ("Bands: coverage at four places, 150 samples", bands),
    "picks": ("The spread of a pick: coverage (and mean width), 150 samples", picks),
    "advice": (
        "Samples of the advised size: the share that pass (and the size), 400 samples",
        advice,
    ),
}

if __name__ == "__main__":
    for title, rows in (TABLES[name] for name in sys.argv[1:] or TABLES):
        print_table(title, rows())
