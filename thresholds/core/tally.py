"""The running totals at each threshold, to which every source of data is reduced."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# One number or an array of them. No static type follows broadcasting, so this one is unchecked.
Numbers = Any


@dataclass(frozen=True, eq=False)
class Members:
    """Rows that come in clusters. Totals do not tell which rows go together, so these are kept."""

    clusters: Array  # numbers from 0, of which some may be unused
    positive: Array
    scores: Array
    weights: Array | None
    unscored: Array | None  # a mask
    lower_is_positive: bool

    @cached_property
    def n_clusters(self) -> int:
        return int(self.clusters.max()) + 1

    @property
    def columns(self) -> dict[str, Numbers]:
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}

    def take(self, rows: Array) -> Self:
        taken = {name: column[rows] for name, column in self.columns.items()}
        taken["clusters"] = np.unique(taken["clusters"], return_inverse=True)[1]
        return replace(self, **taken)


@dataclass(frozen=True, eq=False)
class Tally:
    """Running totals at each threshold, strictest first. All arrays have one length.

    `tp` and `fp` are int64, or float64 when weighted. Only weighted tallies have `rows`, the
    number of rows flagged. Only sampling weights need the running sums of squared weights.
    `tp_value` and `fp_value` total the amounts in the same rows, if there are any.
    """

    thresholds: Array
    tp: Array
    fp: Array
    rows: Array | None = None
    tp_squares: Array | None = None
    fp_squares: Array | None = None
    tp_value: Array | None = field(default=None, kw_only=True)
    fp_value: Array | None = field(default=None, kw_only=True)
    # With sampling weights, the most that a row which each cut adds can weigh. It is no total.
    heaviest: Array | None = field(default=None, kw_only=True)
    positive_rows: int | None = None  # kept for weighted data, where `tp` does not tell
    # If so, the last entry is no cut. It adds the rows without a score, which nothing flags.
    ends_unscored: bool = field(default=False, kw_only=True)
    members: Members | None = field(default=None, kw_only=True)

    @property
    def sums(self) -> dict[str, Numbers]:
        """The running totals that it has, by name."""
        found = {each.name: getattr(self, each.name) for each in fields(Tally)}
        del found["thresholds"], found["heaviest"]
        return {name: total for name, total in found.items() if isinstance(total, np.ndarray)}

    @property
    def n_cuts(self) -> int:
        return len(self.tp) - 1 if self.ends_unscored else len(self.tp)

    def take(self, indices: Array | slice) -> Self:
        """Return the same totals at fewer thresholds."""
        sums = {name: total[indices] for name, total in self.sums.items()}
        last = len(self.tp) - 1
        keeps_end = self.ends_unscored and np.arange(last + 1)[indices][-1] == last
        thresholds = self.thresholds[indices]
        return replace(self, thresholds=thresholds, ends_unscored=keeps_end, heaviest=None, **sums)

    def with_unit_weights(self, squares: bool) -> Self:
        """Return unweighted totals as they would be if every row had a weight of 1."""
        tp, fp = self.tp.astype(np.float64), self.fp.astype(np.float64)
        sums: dict[str, Numbers] = {"tp": tp, "fp": fp, "rows": self.tp + self.fp}
        if squares:
            sums |= {"tp_squares": tp, "fp_squares": fp}
        return replace(self, positive_rows=int(self.tp[-1]), **sums)

    def followed_by(self, unscored: "Tally") -> Self:
        """Add the rows of a tally that has no scores, as one more entry at the end."""
        ends: dict[str, Numbers] = {
            name: np.append(each, each[-1])
            for name, each in vars(self).items()
            if isinstance(each, np.ndarray)
        }
        for name, total in unscored.sums.items():
            ends[name][-1] += total[-1]
        if self.heaviest is not None and unscored.heaviest is not None:
            ends["heaviest"][-1] = unscored.heaviest.max()
        positive_rows = (self.positive_rows or 0) + (unscored.positive_rows or 0)
        return replace(self, **ends, positive_rows=positive_rows, ends_unscored=True)


def values_of(positive: Numbers, weights: Numbers, values: Numbers) -> dict[str, Numbers]:
    """Return what rows add to a tally's sums of value. `weights` may be None."""
    totals = amounts_of(positive, values if weights is None else weights * values, squares=False)
    return {f"{name}_value": total for name, total in totals.items()}


def amounts_of(positive: Numbers, weights: Numbers, squares: bool) -> dict[str, Numbers]:
    """Return what weighted rows add to each of a tally's sums.

    A new sum is a field there and a name here. This uses only operators, so that Spark can run it.
    """
    tp = weights * positive
    fp = weights - tp
    amounts = {"tp": tp, "fp": fp}
    if squares:
        amounts |= {"tp_squares": tp * tp, "fp_squares": fp * fp}
    return amounts
