"""Certified picks from independent rows. One is wrong if its true rates miss a requirement.

The power is the mean true recall, or specificity where that is what the pick maximises. No answer
counts as 0, and is not wrong.
"""

from dataclasses import replace

import thresholds as th
from benchmarks.claim_cases import Case
from benchmarks.populations import (
    BESIDE_MAPIE,
    EASY,
    WEAK,
    Part,
    mixed,
    normal,
    projected,
    random_rows,
)
from thresholds.decide.best_cut import best_cut
from thresholds.decide.goal import Goal


def true_rates(population, threshold, prevalence):
    precision, recall, fpr = population.rates(threshold, prevalence)
    positives = prevalence or mixed(*population.parts).prevalence
    flagged = positives * recall + (1 - positives) * fpr
    return {
        "precision": precision,
        "recall": recall,
        "fpr": fpr,
        "specificity": 1 - fpr,
        "npv": (1 - positives) * (1 - fpr) / (1 - flagged),
        "flagged_rate": flagged,
    }


def certified(name, population, draw, prevalence=None, **limits):
    """`draw` is a number of random rows, or a function from a generator to a sweep."""
    draw = random_rows(population, draw) if isinstance(draw, int) else draw
    goal = Goal.parse(confidence_level=0.95, **limits)
    kept = "specificity" if limits.keys() <= {"min_recall", "min_npv"} else "recall"

    def trial(rng):
        sweep = draw(rng)
        cut = best_cut(sweep.context, goal)  # as `pick`, less the time to explain a failure
        if cut is None:
            return False, 0.0
        true = true_rates(population, sweep.thresholds[cut], prevalence)
        sides = ((*keyword.split("_", 1), limit) for keyword, limit in limits.items())
        missed = (true[m] < limit if side == "min" else true[m] > limit for side, m, limit in sides)
        return any(missed), true[kept]

    claim = ", ".join(f"`{keyword}={limit}`" for keyword, limit in limits.items())
    return Case(claim, name, trial, kept + " {:.3f}")


def mirrored(population):
    """Labels and scores both turned over, so that NPV takes the shape that precision had."""
    return mixed(*(p._replace(positive=not p.positive, mean=-p.mean) for p in population.parts))


def in_bands(*bands):
    """Bands of scores from the top down, each with its share of the rows and its precision."""
    return mixed(
        *(
            Part(share * part, positive, 6 - 0.5 * place, 0.05)
            for place, (share, precision) in enumerate(bands)
            for positive, part in [(True, precision), (False, 1 - precision)]
        )
    )


def fixed_classes(population, n_positives, n_negatives):
    return lambda rng: th.sweep(*population.draw_classes(rng, n_positives, n_negatives))


FLAT, NO_SIGNAL = EASY.capped(0.899), normal(0.899, 0)
NEGATIVES = Part(0.7, False, 0)
TEETH = [(0.01 * 1.5**tooth, precision) for tooth in range(8) for precision in (0.96, 0.83)]

# Shapes on which the search was not tuned. Name: population, rows, precision floor.
AWKWARD = {
    "About 45 positives, 4.5 apart": (normal(0.009, 4.5), 5000, 0.9),
    "About 90 positives, 3.5 apart": (normal(0.03, 3.5), 3000, 0.8),
    "95% positive, 1.5 apart": (normal(0.95, 1.5), 2000, 0.98),
    "Positives three times as spread": (mixed(Part(0.3, True, 2, 3), NEGATIVES), 2000, 0.9),
    "Positives a third as spread": (mixed(Part(0.3, True, 2.2, 0.33), NEGATIVES), 4000, 0.85),
    "A third of the positives score lowest": (
        mixed(Part(0.2, True, 3), Part(0.1, True, -4, 0.3), NEGATIVES),
        2000,
        0.9,
    ),
    "Three distinct scores": (EASY.tied(2.5), 1000, 0.9),
    "Dips under the floor and recovers": (
        in_bands((0.05, 0.98), (0.03, 0.7), (0.25, 0.97), (0.67, 0.1)),
        3000,
        0.9,
    ),
    "Crosses the floor at each of eight teeth": (in_bands(*TEETH, (0.5, 0.1)), 4000, 0.9),
    "Steps from 97% to 80% to 5%": (in_bands((0.1, 0.97), (0.3, 0.8), (0.6, 0.05)), 3000, 0.9),
    "No signal, 89.9% positive": (NO_SIGNAL, 3000, 0.9),
    "Flat at 49.9%": (normal(0.1, 3).capped(0.499), 3000, 0.5),
    "Flat at 19.9%": (normal(0.05, 3).capped(0.199), 3000, 0.2),
    "Flat at 98.99%": (normal(0.5, 5).capped(0.9899), 4000, 0.99),
    "Flat at 89.9%, heavy ties": (FLAT.tied(0.5), 3000, 0.9),
    "Peak at 90.1%, wrong at the top": (EASY.wrong_at_top(0.0185), 3000, 0.9),
}
# The cases that the tests run: samples, and the least power.
QUICK = {
    "1,000 rows, 30% positive, 3 apart": (200, 0.84),
    "5,000 rows, 30% positive, 1.8 apart": (200, 0.27),
    "3% label noise": (200, 0.55),
    "1.2% wrong at the very top": (100, 0.65),
    "Flat at 89.9%": (200, 0),
    "About 45 positives, 4.5 apart": (100, 0.3),
    "NPV flat at 89.9%": (200, 0),
}

SOME = "3,000 rows, 3 apart"
ALL = [
    *(
        certified(name, population, n_rows, min_precision=floor)
        for name, (population, n_rows, floor) in (BESIDE_MAPIE | AWKWARD).items()
    ),
    certified("1,000 rows, 3 apart", EASY, 1000, min_recall=0.9),
    certified("1,000 rows, 3 apart", EASY, 1000, max_fpr=0.05),
    certified("1,000 rows, 3 apart", EASY, 1000, min_specificity=0.99),
    certified("1,000 rows, 3 apart", EASY, 1000, max_flagged_rate=0.2),
    certified("1,000 rows, 3 apart", EASY, 1000, min_npv=0.97),
    certified("20,000 rows, 2% positive, 2 apart", normal(0.02, 2), 20_000, min_npv=0.998),
    certified("NPV flat at 89.9%", mirrored(FLAT), 3000, min_npv=0.9),
    certified(SOME, EASY, 3000, min_precision=0.9, min_recall=0.85),
    certified(f"{SOME}, barely possible", EASY, 3000, min_precision=0.9, min_recall=0.9),
    certified(SOME, EASY, 3000, min_precision=0.9, max_fpr=0.043),
    certified(SOME, EASY, 3000, min_precision=0.8, max_fpr=0.005),
    certified(SOME, EASY, 3000, min_precision=0.9, max_flagged_rate=0.1),
    certified(SOME, EASY, 3000, min_recall=0.85, max_fpr=0.05),
    certified(SOME, EASY, 3000, min_npv=0.9, min_recall=0.97),
    certified(SOME, EASY, 3000, min_precision=0.9, min_recall=0.85, max_fpr=0.043),
    certified(
        "No signal, class sizes fixed at 899 and 101",
        NO_SIGNAL,
        fixed_classes(NO_SIGNAL, 899, 101),
        min_precision=0.9,
    ),
    *(
        certified(
            f"Projected from {name}",
            population,
            projected(population, *sizes, prevalence),
            prevalence,
            min_precision=floor,
        )
        for name, population, sizes, prevalence, floor in [
            ("20% to 1%", EASY, (1000, 4000), 0.01, 0.5),
            ("5% to 50%", WEAK, (150, 2850), 0.5, 0.9),
            ("50% to 10%, flat at 49.9%", EASY.capped(0.7734), (1500, 1500), 0.1, 0.5),
        ]
    ),
]
CASES = [
    replace(case, quick=quick, least_power=least_power)
    for case in ALL
    for quick, least_power in [QUICK.get(case.population, (0, 0))]
]
