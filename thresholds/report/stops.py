"""The thresholds that the slider can stop at, each with its exact counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from thresholds.core import coarse, cuts
from thresholds.core.curve import Curve
from thresholds.core.metrics import ratio
from thresholds.core.tally import Array
from thresholds.decide.evidence import USUAL_CONFIDENCE
from thresholds.decide.point_text import HANDFUL
from thresholds.decide.search import NOTHING, unreachable_threshold
from thresholds.plotting.drawing.numbers import roundest
from thresholds.plotting.drawing.ruler import ScoreAxis
from thresholds.plotting.drawing.thinning import spread_rows
from thresholds.report.wording import RATES
from thresholds.stats.sample import Sample


@dataclass(frozen=True, eq=False)
class Stops:
    """Rows of a sweep, strictest first, with a short threshold that gives exactly each one."""

    curve: Curve
    rows: Array
    labels: list[float]

    @classmethod
    def of(
        cls, curve: Curve, axis: ScoreAxis, limit: int, named: Mapping[int, float | None]
    ) -> Self:
        """Every row, or about `limit` of them. Those that are `named` are always there."""
        labels: dict[int, float] = {}
        rows = np.arange(len(curve))
        if len(curve) > limit:
            even = axis.rows_before(curve, np.linspace(0, 1, limit // 6)).clip(max=len(curve) - 1)
            rows = np.union1d(spread_rows(curve, limit // 6), even)
            if not curve.is_coarse:
                labels = _round_stops(curve, rows, limit)
                rows = rows[[0, -1]]
        labels = {row: _short(curve, row) for row in {*rows.tolist(), *named} - {NOTHING}} | labels
        labels |= {row: label for row, label in named.items() if label is not None}
        if curve.thresholds[0] != unreachable_threshold(curve):
            labels.setdefault(NOTHING, unreachable_threshold(curve))
        order = sorted(labels)
        return cls(curve, np.array(order), [labels[row] for row in order])

    def index(self, row: int) -> int:
        return int(np.searchsorted(self.rows, row))

    @property
    def is_complete(self) -> bool:
        return not self.curve.is_coarse and int((self.rows >= 0).sum()) == len(self.curve)

    @property
    def thresholds(self) -> Array:
        """The loosest score that each stop flags. The entry for flagging nothing is a filler."""
        return self.curve.thresholds[self.rows]

    def real(self, totals: Array) -> Array:
        return np.where(self.rows == NOTHING, 0, totals[self.rows])

    def columns(self) -> dict[str, Any]:
        """What the script knows of each stop. Scores go as text, to keep big integers exact."""
        tally, rows = self.curve._tally, self.rows.tolist()
        own = [None if row == NOTHING else tally.thresholds[row].item() for row in rows]
        beyond = [_next_score(self.curve, row) for row in rows]
        return {
            "label": [repr(label) for label in self.labels],
            # Zero stands for what the page can work out: the label, and the next stop's own score.
            "own": [_unless(*pair) for pair in zip(own, self.labels, strict=True)],
            "beyond": [_unless(*pair) for pair in zip(beyond, [*own[1:], None], strict=True)],
            "tp": self.real(tally.tp).tolist(),
            "fp": self.real(tally.fp).tolist(),
            "thin": self.thinness().tolist(),
            "odds": self._odds() if self.curve._has_row_counts else None,
        }

    def thinness(self) -> Array:
        """1 where few rows are flagged, 2 where one class has few and a projection magnifies it."""
        flagged = np.array([row >= 0 and self.curve._rows_flagged(row) for row in self.rows])
        sample = Sample.of(self.curve, self.rows)
        fewer = np.minimum(sample.tp.effective()[0], sample.fp.effective()[0])
        return np.select([flagged == 0, flagged < HANDFUL, fewer < HANDFUL], [0, 1, 2])

    def _odds(self) -> dict[str, list[list[float]]]:
        """Each rate's interval before any projection, as odds, which a projection multiplies."""
        sample = Sample.of(Curve(self.curve._tally, self.curve._origin), self.rows)

        def odds(bound: Array) -> list[float]:
            finite = np.nan_to_num(ratio(bound, 1 - bound), posinf=1e300)
            return [float(f"{each:.7g}") for each in finite.tolist()]

        alpha = (1 - USUAL_CONFIDENCE) / 2
        return {metric: list(map(odds, sample.bounds(metric, alpha))) for metric in RATES}


def _unless(score: float | None, implied: float | None) -> str | int:
    return 0 if score is None or score == implied else repr(score)


def _short(curve: Curve, row: int) -> float:
    around = coarse.scores_around(curve._tally, row)
    return cuts.shorten(curve.thresholds[row].item(), *around, curve.lower_is_positive)


def _next_score(curve: Curve, row: int) -> float | None:
    """The strictest score that a row leaves unflagged."""
    scores, place = coarse.scores_around(curve._tally, row)
    return scores[place + 1].item() if place + 1 < len(scores) else None


def _round_stops(curve: Curve, rows: Array, limit: int) -> dict[int, float]:
    """A round threshold between each two rows, and those that a reader is likely to type."""
    scores = curve.thresholds[rows].tolist()
    between = [roundest(*sorted(pair)) for pair in pairwise(scores)]
    stops = {}
    for value in [*between, *_likely(curve, limit // 4)]:
        row = cuts.last_flagged_row(curve.thresholds, value, curve.lower_is_positive)
        if row != NOTHING:
            stops[row] = cuts.portable(value, curve.thresholds, row, curve.lower_is_positive)
    return stops


def _likely(curve: Curve, most: int) -> Iterable[float]:
    """The multiples of a power of ten across the bulk of the scores, such as 0.01 to 0.99."""
    low, high = sorted(curve.thresholds[[len(curve) // 1000, -1 - len(curve) // 1000]].tolist())
    if not 1e-12 * max(abs(low), abs(high)) < high - low < 1e15:
        return []
    exponent = int(np.ceil(np.log10((high - low) / most)))
    if curve.thresholds.dtype.kind != "f":
        step = 10 ** max(exponent, 0)
        return range(low // step * step, high + 1, step)
    first, last = (round(end / 10.0**exponent) for end in (low, high))
    return [float(f"{digits}e{exponent}") for digits in range(first, last + 1)]
