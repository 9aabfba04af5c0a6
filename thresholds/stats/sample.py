"""The real counts behind a threshold, arranged as evidence for each rate."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from thresholds.core.arguments import choice
from thresholds.core.curve import Curve
from thresholds.core.errors import InputError
from thresholds.core.metrics import ratio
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
        if tally.tp_squares is not None and tally.tp[-1] and tally.fp[-1]:
            tp, fp, fn, tn = _with_unseen_rows(tp, fp, fn, tn)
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
    total, whole = _at(totals, rows), totals[-1].item()
    if squares is None or not whole:
        return Side(total, total, 1.0), Side(whole - total, whole - total, 1.0)

    def side(total: Any, square: Any, nearest: Any) -> Side:
        """An empty side takes the weight of the row of its class that is nearest to joining it."""
        its_square, its_total = (a[nearest] - _at(a, nearest - 1) for a in (squares, totals))
        if_empty = its_square / its_total if its_square > 0 else squares[-1] / whole
        unit = np.where((total > 0) & (square > 0), ratio(square, total), if_empty)
        return Side(total, square, _plain(unit))

    square = _at(squares, rows)
    return (
        side(total, square, np.searchsorted(totals, 0, side="right")),
        side(whole - total, squares[-1].item() - square, np.searchsorted(totals, whole)),
    )


def _with_unseen_rows(tp: Side, fp: Side, fn: Side, tn: Side) -> tuple[Side, Side, Side, Side]:
    """Raise each cell's unit to the weight that the other three cells imply.

    Rows are usually sampled by label, by score or by both, so a weight is one factor for the
    class times one for the side of the threshold. A cell may have drawn none of its heavy rows.
    """
    heaviest = reduce(np.maximum, (cell.unit for cell in (tp, fp, fn, tn)))

    def raised(cell: Side, same_class: Side, same_side: Side, opposite: Side) -> Side:
        implied = same_class.unit * (same_side.unit / opposite.unit)
        return replace(cell, unit=_plain(np.clip(implied, cell.unit, heaviest)))

    return (
        raised(tp, fn, fp, tn),
        raised(fp, tn, tp, fn),
        raised(fn, tp, tn, fp),
        raised(tn, fp, fn, tp),
    )


def _at(totals: Array, rows: Any) -> Any:
    return _plain(np.where(rows < 0, 0, totals[rows]))


def _plain(values: Any) -> Any:
    return values if values.ndim else values.item()
