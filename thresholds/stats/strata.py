"""What a row that a weighted sample lacks could weigh.

Fay and Feuer's bounds (1997) allow for one more row than was seen, with the largest weight that
the sampling plan could give it. That is the heaviest in the sample, unless the weights go by label
alone, or the user states the strata: the ranges of scores that were each sampled at their own
rates. It assumes that no kind of row that was never drawn is heavier than all that were.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from thresholds.core import cuts
from thresholds.core.arguments import number, one_or_many
from thresholds.core.cuts import NOTHING, Cuts
from thresholds.core.errors import InputError
from thresholds.core.metrics import ratio
from thresholds.core.tally import Array, Numbers, Tally
from thresholds.core.text import option

_ROUNDING = 1e-6  # allowed in a count of rows that is worked out from running sums


@dataclass(frozen=True)
class Strata:
    """The scores at which the sampling rate changes, strictest first.

    Stratum 0 is the strictest. A score on a boundary goes with those that a threshold there flags.
    """

    strata: tuple[float, ...]
    lower_is_positive: bool

    @classmethod
    def parse(cls, given: float | Iterable[float], lower_is_positive: bool) -> Self:
        scores = {float(number("strata", each)) for each in one_or_many(given)}
        if not all(map(math.isfinite, scores)):
            raise InputError(
                f"{option('strata')} takes the scores between strata. Leave out the infinite ends."
            )
        return cls(tuple(sorted(scores, reverse=not lower_is_positive)), lower_is_positive)

    def around(self, tally: Tally, at: Cuts, threshold: Numbers) -> tuple[Numbers, Numbers]:
        """Return the last stratum with a flagged score, and the first with an unflagged one."""
        kind = np.result_type(tally.thresholds, 0.0)  # the type in which scores are compared
        if threshold is None:
            beyond = -np.inf if self.lower_is_positive else np.inf
            threshold = np.where(at == NOTHING, beyond, tally.thresholds[at])
        with np.errstate(over="ignore"):
            own, boundaries = np.asarray(threshold, kind)[..., None], np.array(self.strata, kind)
        # A threshold beyond k boundaries flags some of stratum k. One that lies on a boundary
        # has reached it without passing it, and leaves nothing of the stratum before.
        passed = ~cuts.flags(own, boundaries, self.lower_is_positive)
        reached = cuts.flags(boundaries, own, self.lower_is_positive)
        return passed.sum(axis=-1), reached.sum(axis=-1)

    def describe(self, stratum: int) -> str:
        """Name a stratum's range of scores, such as "from 0.5 to 0.8"."""
        if stratum == 0:
            return f"{'<=' if self.lower_is_positive else '>='} {self.strata[0]!r}"
        if stratum == len(self.strata):
            return f"{'>' if self.lower_is_positive else '<'} {self.strata[-1]!r}"
        low, high = sorted(self.strata[stratum - 1 : stratum + 1])
        return f"from {low!r} to {high!r}"


@dataclass(frozen=True, eq=False)
class UnseenWeights:
    """For each class and stratum, what one more row would weigh.

    Where strata are stated, rows without a score are one more, which no threshold flags.
    """

    weights: Array  # a line for the positives and one for the negatives
    is_empty: Array  # for each stratum
    goes_by_label: bool  # whether the label decides a row's weight within every stratum
    is_inherited: bool = False  # from a larger sample, of which these rows are a part

    @classmethod
    def inherited(cls, heaviest: float) -> Self:
        """Return the weights of a part whose unseen row may be the heaviest of a larger sample."""
        weights = np.full((2, 1), heaviest, float)
        return cls(weights, np.array([False]), goes_by_label=False, is_inherited=True)

    @classmethod
    def of(cls, tally: Tally, stated: Strata | None) -> Self:
        """Work out the weights from the rows of a tally. Without strata, all are in one."""
        spans = _cuts_by_stratum(tally, stated)
        at_each_cut = _heaviest(tally)
        heaviest = np.array([at_each_cut[span].max(initial=0) for span in spans])

        # Where each class of a stratum has one weight, an unseen row has that of its class.
        by_label = np.array([_weights_by_label(tally, span) for span in spans]).T
        if stated is None and not _classes_overlap(tally):
            by_label[:] = np.nan  # a change of rate at one score would explain them as well

        # Any other unseen row is as heavy as its stratum's heaviest. But where a stratum drew one
        # class alone, the other may outweigh it by as many times as it does in another stratum.
        outweighs = np.fmax.reduce(by_label / by_label[::-1], axis=1, initial=1, keepdims=True)
        is_mixed = np.isnan(by_label).all(axis=0)
        otherwise = heaviest * np.where(is_mixed, 1, outweighs)
        weights = np.where(np.isnan(by_label), otherwise, by_label)

        # Nothing is known of a stratum without rows, and claims that rest on it are withheld.
        is_empty = heaviest == 0
        weights[:, is_empty] = weights.max()
        assert tally.rows is not None
        are_equal = math.isclose(tally.tp[-1] + tally.fp[-1], tally.rows[-1] * heaviest.max())
        return cls(weights, is_empty, goes_by_label=are_equal or not is_mixed.any())

    def on_each_side(self, of_class: int, last: Numbers, first: Numbers) -> tuple[Numbers, Numbers]:
        """Return a class's largest weight up to the `last` stratum, and from the `first` on."""
        return _largest_on_each_side(self.weights[of_class], last, first)

    def empty_on_each_side(self, last: Numbers, first: Numbers) -> tuple[Numbers, Numbers]:
        """Return whether a stratum is empty up to the `last`, and from the `first` on."""
        return _largest_on_each_side(self.is_empty, last, first)


def _cuts_by_stratum(tally: Tally, stated: Strata | None) -> list[slice]:
    """Divide the entries of a tally among the strata, strictest first."""
    if stated is None:
        return [slice(0, len(tally.tp))]
    scores = tally.thresholds[: tally.n_cuts]
    ends = [cuts.cut_at(scores, at, stated.lower_is_positive) + 1 for at in stated.strata]
    ends.append(tally.n_cuts)
    if tally.ends_unscored:
        ends.append(len(tally.tp))
    return [slice(start, stop) for start, stop in pairwise([0, *ends])]


def _largest_on_each_side(values: Array, last: Numbers, first: Numbers) -> tuple[Numbers, Numbers]:
    from_end = np.maximum.accumulate(values[::-1])[::-1]
    return np.maximum.accumulate(values)[last], from_end[first]


def _heaviest(tally: Tally) -> Array:
    """Return the heaviest weight that each cut adds.

    A stored tally may lack it. The larger of the two classes' effective weights then stands in.
    """
    if tally.heaviest is not None:
        return tally.heaviest
    assert tally.tp_squares is not None and tally.fp_squares is not None
    totals = np.diff([tally.tp, tally.fp], prepend=0)
    squares = np.diff([tally.tp_squares, tally.fp_squares], prepend=0)
    return np.fmax.reduce(ratio(squares, np.where(totals > 0, totals, np.nan)), initial=0)


def _weights_by_label(tally: Tally, span: slice) -> Array:
    """Return the one weight of some cuts' positives, and that of their negatives.

    Each is NaN if its class is absent, and both are if the rows of either class differ in weight.
    """

    def within(running: Array | None) -> float:
        assert running is not None
        return cuts.total_at(running, span.stop - 1) - cuts.total_at(running, span.start - 1)

    totals = np.array([within(tally.tp), within(tally.fp)])
    squares = np.array([within(tally.tp_squares), within(tally.fp_squares)])
    weights = ratio(squares, np.where((totals > 0) & (squares > 0), totals, np.nan))
    # Only equal weights make a class worth as many rows as it has (Cauchy and Schwarz).
    rows = within(tally.rows)
    are_alike = abs(np.nansum(totals / weights) - rows) < _ROUNDING * math.sqrt(rows)
    return weights if are_alike else np.full(2, np.nan)


def _classes_overlap(tally: Tally) -> bool:
    """Return whether no threshold separates the two classes."""
    # For each class, the cut that adds its first row, and the one that adds its last.
    firsts = [running.searchsorted(0, "right") for running in (tally.tp, tally.fp)]
    lasts = [running.searchsorted(running[-1]) for running in (tally.tp, tally.fp)]
    return bool(max(firsts) <= min(lasts))
