"""The real counts behind a threshold, arranged as evidence for each rate."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from thresholds.core.arguments import choice
from thresholds.core.curve import Curve
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import option
from thresholds.stats.binomial import Side, Trial, times_odds

# Each rate is hits / (hits + misses), in cells of the confusion matrix.
_CELLS = {
    "precision": (["tp"], ["fp"]),
    "recall": (["tp"], ["fn"]),
    "fpr": (["fp"], ["tn"]),
    "specificity": (["tn"], ["fp"]),
    "fnr": (["fn"], ["tp"]),
    "npv": (["tn"], ["fn"]),
    "accuracy": (["tp", "tn"], ["fp", "fn"]),
    "flagged_rate": (["tp", "fp"], ["fn", "tn"]),
    "f1": (["tp"], ["fp", "fn"]),  # F1 has twice the odds of this rate
}


def require_weight_kind(has_row_counts: bool) -> None:
    if not has_row_counts:
        raise InputError(
            "A confidence level on weighted data needs to know what the weights are. Add "
            f"{option('weight_kind', 'frequency')} if a weight of 3 is three rows, or "
            f"{option('weight_kind', 'sampling')} if they are inverse sampling rates."
        )


@dataclass(frozen=True)
class Sample:
    """The four real counts at one row of a sweep or at many, and how a projection scales them."""

    tp: Side
    fp: Side
    fn: Side
    tn: Side
    positive_scale: float
    negative_scale: float

    @classmethod
    def of(cls, curve: Curve, rows: Any, fp_rows: Any = None) -> Self:
        """The counts at `rows`, where -1 flags nothing.

        Negatives counted at other rows, `fp_rows`, give the best or worst case over a range.
        """
        tally = curve._tally
        tp, fn = _split(tally.tp, tally.tp_squares, rows)
        fp, tn = _split(tally.fp, tally.fp_squares, rows if fp_rows is None else fp_rows)
        positive_scale = curve.n_positives / tally.tp[-1].item() if curve.n_positives else 1.0
        negative_scale = curve.n_negatives / tally.fp[-1].item() if curve.n_negatives else 1.0
        return cls(tp, fp, fn, tn, positive_scale, negative_scale)

    def trial(self, metric: str) -> Trial:
        def side(cells: list[str]) -> Side:
            return reduce(add, map(self._projected, cells))

        hits, misses = _CELLS[metric]
        return Trial(side(hits), side(misses))

    def _projected(self, cell: str) -> Side:
        scale = self.positive_scale if cell in ("tp", "fn") else self.negative_scale
        return getattr(self, cell).scaled(scale)

    def bounds(self, metric: str, alpha: float) -> tuple[Any, Any]:
        """A lower and an upper bound, each wrong with a chance of at most `alpha`."""
        trial = self.trial(choice("metric", metric, list(_CELLS)))
        low, high = trial.lower_bound(alpha), trial.upper_bound(alpha)
        return (times_odds(low, 2), times_odds(high, 2)) if metric == "f1" else (low, high)


def _split(totals: Array, squares: Array | None, rows: Any) -> tuple[Side, Side]:
    """One class, as its flagged and its unflagged rows."""
    squares = totals if squares is None else squares
    total, square = (np.where(rows < 0, 0, array[rows]) for array in (totals, squares))
    if np.ndim(rows) == 0:
        total, square = total.item(), square.item()
    whole, whole_square = totals[-1].item(), squares[-1].item()
    unit = whole_square / whole if whole else 1.0
    return Side(total, square, unit), Side(whole - total, whole_square - square, unit)
