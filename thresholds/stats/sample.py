"""The real counts behind a threshold, arranged as evidence for each rate."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from thresholds.core.arguments import choice
from thresholds.core.curve import Curve
from thresholds.core.errors import InputError
from thresholds.core.metrics import ratio
from thresholds.core.tally import Array, Tally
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


def require_weight_kind(has_row_counts: bool, asker: str = "A confidence level") -> None:
    if not has_row_counts:
        raise InputError(
            f"{asker} on weighted data needs to know what the weights are. Add "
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
        tp, fp, fn, tn = _cells(tally, rows, rows if fp_rows is None else fp_rows)
        positive_scale = _scale(curve.n_positives, tally.tp)
        negative_scale = _scale(curve.n_negatives, tally.fp)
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


def _scale(expected: float, totals: Array) -> float:
    """A resample may lack a class of which its projection still expects some."""
    return expected / totals[-1].item() if expected and totals[-1] else 1.0


def unseen_weights(tally: Tally) -> list[float]:
    """What a row missing from tp, fp, fn or tn would weigh, read where recall reaches a half."""
    row = np.intp(bisect_left(tally.tp, tally.tp[-1] / 2))
    return [cell.unit for cell in _cells(tally, row, row)]


def _cells(tally: Tally, tp_rows: Any, fp_rows: Any) -> list[Side]:
    tp, fn = _split(tally.tp, tally.tp_squares, tp_rows)
    fp, tn = _split(tally.fp, tally.fp_squares, fp_rows)
    if tally.tp_squares is None or tally.fp_squares is None or not (tally.tp[-1] and tally.fp[-1]):
        return [tp, fp, fn, tn]
    at_top = _first_weight(tally.tp, tally.tp_squares) / _first_weight(tally.fp, tally.fp_squares)
    return _with_unseen_rows(tp, fp, fn, tn, at_top)


def _split(totals: Array, squares: Array | None, rows: Any) -> tuple[Side, Side]:
    """One class, as its flagged and its unflagged rows."""
    total, whole = _at(totals, rows), totals[-1].item()
    if squares is None or not whole:
        return Side(total, total, 1.0), Side(whole - total, whole - total, 1.0)

    def side(total: Any, square: Any, if_empty: float) -> Side:
        unit = np.where((total > 0) & (square > 0), ratio(square, total), if_empty)
        return Side(total, square, _plain(unit))

    # An empty side takes the weight of the row of its class that is nearest to joining it.
    last_weight = _weight_at(totals, squares, np.searchsorted(totals, whole))
    square = _at(squares, rows)
    return (
        side(total, square, _first_weight(totals, squares)),
        side(whole - total, squares[-1].item() - square, last_weight),
    )


def _with_unseen_rows(tp: Side, fp: Side, fn: Side, tn: Side, at_top: float) -> list[Side]:
    """Raise each cell's unit to the weight that the other class has on its side of the threshold.

    A cell may have drawn none of its heavy rows. Rows are usually sampled by label, by score or by
    both, so the classes' weights keep one ratio. It is read twice, and the larger counts: across
    the threshold, and `at_top`, between the first positive and the first negative.
    """
    heaviest = reduce(np.maximum, (cell.unit for cell in (tp, fp, fn, tn)))
    implied = (
        fp.unit * np.maximum(fn.unit / tn.unit, at_top),
        tp.unit * np.maximum(tn.unit / fn.unit, 1 / at_top),
        tn.unit * np.maximum(tp.unit / fp.unit, at_top),
        fn.unit * np.maximum(fp.unit / tp.unit, 1 / at_top),
    )
    return [
        replace(cell, unit=_plain(np.clip(unit, cell.unit, heaviest)))
        for cell, unit in zip((tp, fp, fn, tn), implied, strict=True)
    ]


def _first_weight(totals: Array, squares: Array) -> float:
    return _weight_at(totals, squares, np.searchsorted(totals, 0, side="right"))


def _weight_at(totals: Array, squares: Array, row: Any) -> float:
    """The weight of a class's rows at one score, or of all its rows where rounding hides that."""
    square, total = (array[row] - _at(array, row - 1) for array in (squares, totals))
    return float(square / total if square > 0 else squares[-1] / totals[-1])


def _at(totals: Array, rows: Any) -> Any:
    return _plain(np.where(rows < 0, 0, totals[rows]))


def _plain(values: Any) -> Any:
    return values if values.ndim else values.item()
