"""The thresholds that the slider can stop at, each with its exact counts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from thresholds.core import coarse
from thresholds.core.cuts import NOTHING, portable
from thresholds.core.metrics import CELLS
from thresholds.core.output import Json
from thresholds.core.tally import Array
from thresholds.decide.context import Context
from thresholds.decide.evidence import Case
from thresholds.decide.incomplete import cases_of
from thresholds.decide.point import HANDFUL, OperatingPoint
from thresholds.plotting.drawing.ruler import ScoreAxis
from thresholds.plotting.drawing.style import roundest
from thresholds.plotting.drawing.thinning import spread_cuts
from thresholds.report.wording import threshold_text


@dataclass(frozen=True, eq=False)
class Stops:
    """Cuts of a sweep, strictest first, with a short threshold that gives exactly each one."""

    curve: Context
    cuts: Array
    labels: list[float]

    @classmethod
    def of(
        cls, curve: Context, axis: ScoreAxis, limit: int, named: Mapping[int, float | None]
    ) -> Self:
        """Every cut, or about `limit` of them. Those that are `named` are always there."""
        context, labels = curve, dict[int, float]()
        cuts = np.arange(len(curve))
        if len(curve) > limit:
            even = axis.cuts_before(curve, np.linspace(0, 1, limit // 6)).clip(max=len(curve) - 1)
            cuts = np.union1d(spread_cuts(curve, limit // 6), even)
            if not curve.is_coarse:
                labels = _round_stops(curve, cuts, limit)
                cuts = cuts[[0, -1]]
        for cut in {*cuts.tolist(), *named} - {NOTHING, *labels}:
            labels[cut] = context.shorten(context.threshold_at(cut), cut)
        labels |= {cut: label for cut, label in named.items() if label is not None}
        if context.can_flag_nothing:
            labels.setdefault(NOTHING, context.unreachable_threshold)
        order = sorted(labels)
        return cls(curve, np.array(order), [labels[cut] for cut in order])

    @property
    def _context(self) -> Context:
        return self.curve

    def index(self, point: OperatingPoint) -> int:
        return int(np.searchsorted(self.cuts, self._context.cut_at(point.threshold)))

    @property
    def is_complete(self) -> bool:
        return not self.curve.is_coarse and int((self.cuts >= 0).sum()) == len(self.curve)

    @property
    def thresholds(self) -> Array:
        """The loosest score that each stop flags. The entry for flagging nothing is a filler."""
        return self.curve.thresholds[self.cuts]

    def cuts_in(self, context: Context) -> Array:
        """The cut of each stop in some of the same rows, such as a group."""
        return np.where(self.cuts == NOTHING, NOTHING, context.cuts_at(self.thresholds))

    def cases_in(self, context: Context, at: Array | None = None) -> list[Case]:
        """What a check of these rows weighs at each stop, or `at` other thresholds of the stops."""
        cuts, at = self.cuts_in(context), self._like_scores(self.labels) if at is None else at
        sample, *completed = (case.sample_at(cuts, threshold=at) for case in cases_of(context))
        return [(sample, context.counts_at(cuts)), *((each, each.counts()) for each in completed)]

    def _like_scores(self, thresholds: Sequence[float]) -> Array:
        with np.errstate(over="ignore"):
            return np.array(thresholds, np.result_type(self.curve.thresholds, 0.0))

    @cached_property
    def _next_scores(self) -> list[float | None]:
        return [_next_score(self.curve, cut) for cut in self.cuts.tolist()]

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """The strictest and the loosest threshold that flags the rows of each stop."""
        beyond = self._context.unreachable_threshold
        own = self._like_scores([self._context.threshold_at(cut) for cut in self.cuts.tolist()])
        after = self._like_scores([-beyond if each is None else each for each in self._next_scores])
        return own, np.nextafter(after, own)

    def turn_on_digits(self, context: Context) -> Array:
        """Where thresholds that flag the same rows have different evidence.

        They may lie among rows without a label, or in different strata of weights.
        """
        differ = np.zeros(len(self.cuts), bool)
        if context.design.is_approximate or context.left_out.unlabelled is not None:
            strict, loose = (self.cases_in(context, end) for end in self._ends)
            for (one, _), (other, _) in zip(strict, loose, strict=True):
                for cell in CELLS:
                    for name, values in vars(getattr(one, cell)).items():
                        differ |= values != getattr(getattr(other, cell), name)
                for ours, theirs in zip(one.unsampled, other.unsampled, strict=True):
                    differ |= ours != theirs
        return differ

    def columns(self) -> dict[str, Json]:
        """What the script knows of each stop. Scores go as text, to keep big integers exact."""
        tally, cuts = self._context.tally, self.cuts.tolist()
        own = [None if cut == NOTHING else tally.thresholds[cut].item() for cut in cuts]
        after = zip(self._next_scores, [*own[1:], None], strict=True)
        seen, *completed = (counts for _, counts in self.cases_in(self._context.under(None)))
        values = self._context.under(None).values_at(self.cuts)
        return {
            **({"tpValue": values.tp.tolist(), "fpValue": values.fp.tolist()} if values else {}),
            "label": [threshold_text(label) for label in self.labels],
            # Zero stands for what the page can work out: the label, and the next stop's own score.
            "own": [_unless(*pair) for pair in zip(own, self.labels, strict=True)],
            "beyond": [_unless(*pair) for pair in after],
            "tp": seen.tp.tolist(),
            "fp": seen.fp.tolist(),
            "completed": [
                {name: runs(getattr(counts, name)) for name in ("tp", "fp", "fn", "tn")}
                for counts in completed
            ],
            "thin": runs(self.thinness()),
        }

    def thinness(self) -> Array:
        """1 where few rows are flagged, 2 where one class has few and a projection magnifies it."""
        flagged = self._context.rows_flagged(self.cuts)
        sample = self._context.sample_at(self.cuts)
        fewer = np.minimum(sample.tp.effective()[0], sample.fp.effective()[0])
        return np.select([flagged == 0, flagged < HANDFUL, fewer < HANDFUL], [0, 1, 2])


def runs(values: Array) -> list[Json]:
    """A value for each stop, as the stops where it changes and what it changes to."""
    at = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return [at.tolist(), values[at].tolist()]


def _unless(score: float | None, implied: float | None) -> str | int:
    return 0 if score is None or score == implied else repr(score)


def _next_score(curve: Context, cut: int) -> float | None:
    """The strictest score that a cut leaves unflagged."""
    scores, place = coarse.scores_around(curve.scored, cut)
    return scores[place + 1].item() if place + 1 < len(scores) else None


def _round_stops(curve: Context, cuts: Array, limit: int) -> dict[int, float]:
    """A round threshold between each two cuts, and those that a reader is likely to type."""
    scores = curve.thresholds[cuts].tolist()
    between = [roundest(*sorted(pair)) for pair in pairwise(scores)]
    stops = {}
    for value in [*between, *_likely(curve, limit // 4)]:
        cut = curve.cut_at(value)
        if cut != NOTHING:
            stops[cut] = portable(value, curve.thresholds, cut, curve.lower_is_positive)
    return stops


def _likely(curve: Context, most: int) -> Iterable[float]:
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
