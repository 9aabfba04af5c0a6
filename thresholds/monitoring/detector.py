"""The sequential test behind an alarm: a Shiryaev-Roberts mixture of likelihood ratios.

A likelihood ratio of some rate under the floor against the floor itself has a mean of at most 1
while the true rate meets the floor. One such ratio starts in every period, for each of several
rates, with weights that add up to 1. Their weighted sum is a supermartingale that starts at 1, so
by Ville's inequality its chance of ever reaching 1 / alpha is at most alpha. Shin, Ramdas and
Rinaldo (2024, arXiv:2203.03532) call such sums e-detectors. docs/methods.md has the proof.

It assumes that a period's labelled rows are independent, and a random sample of that period's rows.
The true rate may differ from one period to the next.
"""

from typing import NamedTuple

import numpy as np

from thresholds.core.tally import Array

# These affect how soon an alarm comes, and never how often one is false. Each alternative
# multiplies the floor's odds of a miss: at a floor of 90%, 1.6 is 84.9% and 2.2 is 80.4%.
_ODDS_RATIOS = np.array([1.03, 1.1, 1.3, 1.6, 2.2, 4, 10])
_WEIGHTS = np.array([1, 1, 2, 6, 6, 2, 1]) / 19
_HALF_LIFE = 100  # the periods within which half of the weight is spent


class Alarm(NamedTuple):
    """The period in which an alarm is raised, and the one in which the fall most likely began."""

    at: int
    since: int


def first_alarm(hits: Array, misses: Array, floor: float, alpha: float) -> Alarm | None:
    """Find the first period by which a rate is shown to have been under its floor."""
    if floor == 1:  # One miss is proof.
        return Alarm(first := int(misses.argmax()), first) if misses.any() else None
    ratios = _ODDS_RATIOS[:, None]
    in_period = misses * np.log(ratios) - (hits + misses) * np.log(floor + (1 - floor) * ratios)
    through = in_period.cumsum(axis=1)  # log likelihood ratios, from the first period on
    before = through - in_period

    # The weight of all the ratios that start in period k or later is H / (H + k).
    unspent = _HALF_LIFE / (_HALF_LIFE + np.arange(len(hits) + 1))
    starting = np.log(_WEIGHTS[:, None] * -np.diff(unspent))
    started = through + np.logaddexp.accumulate(starting - before, axis=1)
    total = np.logaddexp(np.logaddexp.reduce(started, axis=0), np.log(unspent[1:]))
    crossed = np.flatnonzero(total >= -np.log(alpha))
    if not len(crossed):
        return None
    at = int(crossed[0])
    by_start = np.log(_WEIGHTS[:, None]) + through[:, [at]] - before[:, : at + 1]
    return Alarm(at, int(np.logaddexp.reduce(by_start, axis=0).argmax()))
