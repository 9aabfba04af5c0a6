"""Certified picks from normal rows alone. One is wrong if its true false positive rate is too high.

The power is the mean true rate as a share of the limit: the nearer to 1, the more anomalies the
threshold can catch. No answer counts as 0, and is not wrong.
"""

import numpy as np
from scipy import stats

import thresholds as th
from benchmarks.claim_cases import Case


def from_normal_rows(name, scores, n_rows, max_fpr, *, lower_is_positive=False, **quick):
    """`scores` is a SciPy distribution. The threshold is judged as it is printed."""

    def trial(rng):
        drawn = scores.rvs(n_rows, random_state=rng)
        sweep = th.sweep(np.zeros(n_rows), drawn, lower_is_positive=lower_is_positive)
        try:
            threshold = sweep.pick(max_fpr=max_fpr, confidence_level=0.95).short_threshold
        except th.InfeasibleError:
            return False, 0.0
        just_below = np.nextafter(threshold, -np.inf)
        fpr = scores.cdf(threshold) if lower_is_positive else scores.sf(just_below)
        return fpr > max_fpr, fpr / max_fpr

    population = f"{n_rows:,} normal rows, {name}"
    return Case(f"`max_fpr={max_fpr}`", population, trial, "{:.0%} of the limit", 2000, **quick)


CASES = [
    from_normal_rows("skewed", stats.gamma(3), 300, 0.05, quick=200, least_power=0.5),
    from_normal_rows("the fewest that can pass", stats.norm(), 93, 0.05),
    from_normal_rows("heavy tails", stats.cauchy(), 1000, 0.05),
    from_normal_rows("heavy tails", stats.pareto(1.2), 10_000, 0.01),
    from_normal_rows("low scores flagged", stats.beta(5, 2), 2000, 0.02, lower_is_positive=True),
    from_normal_rows("counts, 5.1% from 9 up", stats.poisson(4.71), 500, 0.05),
]
