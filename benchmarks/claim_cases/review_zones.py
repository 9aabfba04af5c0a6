"""Certified review zones. One is wrong if the true rates at either end miss a requirement.

The power is the true share of rows that it sends to review, so less is better.
"""

import numpy as np

import thresholds as th
from benchmarks.claim_cases import Case
from benchmarks.claim_cases.picks import AWKWARD, FLAT, true_rates
from benchmarks.populations import EASY, normal, projected, random_rows


def zone(name, population, draw, prevalence=None, quick=0, **limits):
    draw = random_rows(population, draw) if isinstance(draw, int) else draw

    def trial(rng):
        found = th.triage(draw(rng), confidence_level=0.95, **limits)
        with np.errstate(invalid="ignore"):  # An end that decides nothing has undefined rates.
            strict, loose = (
                true_rates(population, end.threshold, prevalence)
                for end in (found.strict, found.loose)
            )
        missed = []
        for keyword, limit in limits.items():
            side, metric = keyword.split("_", 1)
            true = (loose if metric in ("recall", "npv") else strict)[metric]
            missed.append(true < limit if side == "min" else true > limit)
        return any(missed), loose["flagged_rate"] - strict["flagged_rate"]

    claim = ", ".join(f"`{keyword}={limit}`" for keyword, limit in limits.items())
    return Case(claim, name, trial, "reviews {:.1%}", quick=quick)


def plain(rows, positive, apart, **options):
    name = f"{rows:,} rows, {positive:.0%} positive, {apart} apart"
    return zone(name, normal(positive, apart), rows, **options)


CASES = [
    plain(5000, 0.2, 2.5, min_precision=0.95, min_recall=0.98),
    plain(20_000, 0.03, 3, min_precision=0.9, min_recall=0.95),
    plain(1500, 0.4, 2, min_precision=0.9, min_recall=0.95, quick=150),
    plain(5000, 0.2, 2.5, min_precision=0.95, min_npv=0.995),
    plain(3000, 0.3, 2, max_fpr=0.01, min_recall=0.95),
    plain(3000, 0.3, 3, min_precision=0.9, min_recall=0.9),
    plain(300, 0.4, 2.5, min_precision=0.9, min_npv=0.9),
    zone("Precision flat at 89.9%", FLAT, 3000, min_precision=0.9, min_recall=0.95, quick=100),
    *(
        zone(name, AWKWARD[name][0], AWKWARD[name][1], min_precision=0.9, min_recall=0.98)
        for name in ("Dips under the floor and recovers", "Positives three times as spread")
    ),
    zone("Whole grades", EASY.tied(1), 3000, min_precision=0.95, min_recall=0.98),
    zone(
        "Projected from 20% to 1%",
        EASY,
        projected(EASY, 1000, 4000, 0.01),
        0.01,
        min_precision=0.5,
        min_npv=0.999,
    ),
]
