"""An axis of scores that stays readable when they crowd, stretch far, or are infinite."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import Locator, MaxNLocator

from thresholds.core.tally import Array, Numbers
from thresholds.decide.context import Context
from thresholds.plotting.layer import Layer, Scale
from thresholds.plotting.panel import Panel
from thresholds.plotting.style import roundest, written
from thresholds.plotting.thinning import FEW, cuts_at_shares

FAR = 1e300  # stands in for infinity, which matplotlib would leave out
_LARGEST = 1e290  # beyond this, a score is an infinity that someone has clipped
_GAP = 0.09  # between the finite scores and an infinite one, as a share of the axis
_CHARACTERS = 52  # the most to write along an axis
_BINS = 40
_EVEN_ENOUGH = 0.33
_PLAINER = 0.72  # how evenly a plainer ruler must spread the scores, beside another, to be chosen
_OUTLIERS = 0.02
_EXACT_FROM = 5  # so many widths from its centre, an arcsinh is a logarithm to within 0.01


@dataclass(frozen=True)
class Ruler:
    """A map from scores to positions: 0 at `low`, 1 at `high`.

    "logit" opens up both ends of 0 to 1, down to `widths` from them. "log" is linear within
    `widths[0]` of `centre` and logarithmic beyond, on either side.
    """

    low: float
    high: float
    infinite: tuple[bool, bool] = (False, False)
    kind: Scale = "linear"
    widths: tuple[float, float] = (1.0, 1.0)
    centre: float = 0.0

    @classmethod
    def fit(cls, scores: Array, scale: Scale | None = None) -> Self:
        """Make a ruler on `scale`, or else the plainest that spreads a sample of scores well."""
        distinct = np.unique(scores[np.abs(scores) < FAR])
        infinite = bool((scores <= -FAR).any()), bool((scores >= FAR).any())
        low, high = distinct[[0, -1]].tolist() if len(distinct) else (0.0, 0.0)
        if low == high:
            margin = abs(low) / 2 or 1.0
            ends = np.array([low - margin, high + margin])
            if scale in (None, "linear"):
                return cls(low - margin, high + margin, infinite)
            distinct = ends.clip(0, 1 if scale == "logit" else None)
            low, high = distinct.tolist()
        linear = cls(low, high, infinite)
        if scale is not None:
            return linear if scale == "linear" else linear.bent(scale, distinct)
        if linear.evenness(distinct) >= _EVEN_ENOUGH * min(1, len(distinct) / _BINS):
            return linear
        kinds: list[Scale] = ["logit", "log"] if low >= 0 and high <= 1 else ["log"]
        rulers = [linear, *(linear.bent(kind, distinct, _OUTLIERS) for kind in kinds)]
        rulers.append(linear.bent("log", distinct, _OUTLIERS, float(np.median(distinct))))
        # A plainer ruler wins unless a later one is clearly better.
        evenness = [each.evenness(distinct) * _PLAINER**place for place, each in enumerate(rulers)]
        best = rulers[int(np.argmax(evenness))]
        if best.kind == "linear" or best.centre or low < 0:
            return best
        exact = linear.bent(best.kind, distinct)
        return exact if exact.evenness(distinct) > _PLAINER * best.evenness(distinct) else best

    def bent(self, kind: Scale, scores: Array, outliers: float = 0, centre: float = 0) -> Self:
        """Make a logit or log ruler, linear for the share `outliers` of scores nearest an end."""

        def width(end: float) -> float:
            distances = np.abs(scores - end)
            nearest = float(np.quantile(distances[distances > 0], outliers))
            if not outliers:  # the bend is exact from here on, and the end itself is not far off
                nearest /= 1000 if distances.all() else _EXACT_FROM
            return max(nearest, max(1.0, float(distances.max()) / 1e10) / _LARGEST)

        widths = width(centre), width(1) if kind == "logit" else 0
        return replace(self, kind=kind, widths=widths, centre=centre)

    @property
    def linear_near(self) -> list[float]:
        """The ends that a true logit or logarithm could not reach, and that this ruler nears."""
        ends = {"linear": [], "log": [self.centre], "logit": [0.0, 1.0]}[self.kind]
        return [
            end
            for end, width in zip(ends, self.widths, strict=False)
            if self.low - _EXACT_FROM * width < end < self.high + _EXACT_FROM * width
            or end in (self.low, self.high)
        ]

    def evenness(self, scores: Array) -> float:
        """Measure the share of the axis that scores fill: 1 if evenly, near 0 if in one spot."""
        shares = np.histogram(self.position(scores), _BINS, (-1e-9, 1 + 1e-9))[0] / len(scores)
        return float(1 / (shares**2).sum() / _BINS)

    def _bend(self, scores: Numbers) -> Numbers:
        below, above = self.widths
        if self.kind == "logit":
            # Each term is a logarithm that turns linear at zero, so 0 and 1 have a place.
            return np.arcsinh(scores / below) - np.arcsinh((1 - scores) / above)
        return np.arcsinh((scores - self.centre) / below) if self.kind == "log" else scores

    def position(self, scores: Numbers) -> Array:
        scores = np.asarray(scores, float)
        with np.errstate(over="ignore", invalid="ignore"):
            start, end = self._bend(np.array([self.low, self.high]))
            places = ((self._bend(scores) - start) / (end - start)).clip(-9, 9)
        return np.where(scores >= FAR, 1 + _GAP, np.where(scores <= -FAR, -_GAP, places))

    def score(self, positions: Numbers) -> Array:
        """Return the score at each position, which is the inverse of `position`."""
        with np.errstate(over="ignore"):
            start, end = self._bend(np.array([self.low, self.high]))
            bent = start + np.asarray(positions, float) * (end - start)
            if self.kind == "log":
                return (self.centre + self.widths[0] * np.sinh(bent)).clip(-FAR / 10, FAR / 10)
        if self.kind == "linear":
            return bent
        # The logit ruler has no inverse in closed form, so read it off a fine table.
        near = [
            width * np.sinh(np.linspace(-40, np.arcsinh(0.5 / width), 4000))
            for width in self.widths
        ]
        table = np.unique(np.r_[near[0], 1 - near[1]])
        return np.interp(bent, self._bend(table), table)

    @property
    def span(self) -> tuple[float, float]:
        """The positions of the two ends of the axis."""
        below, above = (_GAP if is_infinite else 0 for is_infinite in self.infinite)
        return -0.02 - below, 1.02 + above

    def ticks(self, scores: Array, characters: int) -> list[float]:
        """Choose ticks: the scores themselves if they are few and short, or else round numbers."""
        ends = [end for end, shown in zip((-FAR, FAR), self.infinite, strict=True) if shown]
        own = np.unique(scores[np.abs(scores) < FAR])
        apart = (np.diff(self.position(own)) > 4.2 / characters).all()
        if len(own) <= FEW and apart and all(len(written(each)) < 6 for each in own.tolist()):
            return sorted([*own.tolist(), *ends])
        return sorted([*self._spaced(self._round_ticks(characters), ends, characters), *ends])

    def _round_ticks(self, characters: int) -> list[float]:
        """List more ticks than will fit, the most wanted first."""
        if self.kind == "linear":
            for count in (6, 4, 2):
                ticks = MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)
                slack = float(ticks[1] - ticks[0]) / 100
                shown = [roundest(each - slack, each + slack) for each in map(float, ticks)]
                if count * max(len(written(each)) + 2 for each in shown) < characters:
                    break
            return shown
        powers = [float(f"1e{exponent}") for exponent in sorted(range(-290, 290), key=abs)]
        if self.kind == "logit":
            tails = [power for power in powers if power < 1]
            pairs = [(tail, round(1 - tail, 15)) for tail in tails]
            return [0.5, *self.linear_near, *(each for pair in pairs for each in pair if each != 1)]
        windows = (np.arange(7)[:, None] + [-0.3, 0.3]) / 6
        nearby = [roundest(*ends) for ends in self.score(windows.clip(-0.015, 1.015)).tolist()]
        decades = [*self.linear_near, *(sign * each for each in powers for sign in (1, -1))]
        ticks = nearby if self.centre else [*decades, *nearby]
        return ticks if self.linear_near else [tick for tick in ticks if tick > 0]

    def _spaced(self, ticks: list[float], ends: list[float], characters: int) -> list[float]:
        """Keep the ticks that are on the axis and whose text stays clear of the earlier ones."""
        taken = [(float(self.position(end)), 2) for end in ends]
        kept = []
        for tick, place in zip(ticks, self.position(ticks).tolist(), strict=True):
            if not -0.02 <= place <= 1.02:
                continue
            width = len(written(tick))
            if all(abs(place - p) * characters > (width + w) / 2 + 1.5 for p, w in taken):
                taken.append((place, width))
                kept.append(tick)
        return kept or [self.low]

    @property
    def remark(self) -> str:
        """The words on the scale that follow the name of the axis."""
        if self.kind == "linear":
            return ""
        if self.centre or self.low < 0:
            return f" (log scale each side of {self.centre:,.5g}, linear near it)"
        if not self.linear_near:
            return f" ({self.kind} scale)"
        ends = " and ".join(f"{end:g}" for end in self.linear_near)
        return f" ({self.kind} scale, linear near {ends})"


class _Ticks(Locator):
    """Gives as many of a ruler's ticks as the axis has room for, at the size it is drawn."""

    def __init__(self, ax: Axes, ruler: Ruler, scores: Array) -> None:
        self.ax, self.ruler, self.scores = ax, ruler, scores
        self._by_room: dict[int, list[float]] = {}

    def __call__(self) -> list[float]:
        digit = 0.6 * self.ax.xaxis.get_major_ticks(1)[0].label1.get_fontproperties().get_size()
        room = int(np.clip(self.ax.bbox.width * 72 / self.ax.figure.dpi / digit, 8, _CHARACTERS))
        if room not in self._by_room:
            self._by_room[room] = self.ruler.ticks(self.scores, room)
        return self._by_room[room]


def _tick_text(tick: float, _position: object) -> str:
    return written(float(tick) if abs(tick) < FAR else tick * np.inf)


@dataclass(frozen=True)
class ScoreAxis:
    """The x axis of a panel, in the scores' own units less any `offset`."""

    ruler: Ruler
    offset: int

    @classmethod
    def on(cls, panel: Panel, layer: Layer, name: str) -> Self:
        """Fit the axis to this layer's curve and point, and to those before it."""
        context = layer.context
        if panel.offset is None:
            ends = context.thresholds[[0, -1]].tolist()
            exact = context.thresholds.dtype.kind == "f" or max(map(abs, ends)) < 2**53
            panel.offset = 0 if exact else min(ends)
        panel.scores.append(_drawable(context.thresholds[_sample_cuts(context)], panel.offset))
        for point in layer.points:
            panel.scores.append(_drawable(np.array([point.threshold]), panel.offset))
        scores = np.concatenate(panel.scores)
        ax, ruler = panel.ax, Ruler.fit(scores, panel.scale)
        if ruler.kind == "linear" and not any(ruler.infinite):
            ax.set_xscale("linear")
        else:
            ax.set_xscale("function", functions=(ruler.position, ruler.score))
        ax.xaxis.set_major_locator(_Ticks(ax, ruler, scores))
        ax.xaxis.set_major_formatter(_tick_text)
        ax.set_xlim(*ruler.score(ruler.span))
        if panel.offset:
            name += f", less {written(panel.offset)}"
        panel.name_score_axis(name, ruler.remark)
        return cls(ruler, panel.offset)

    def x(self, thresholds: Numbers) -> Array:
        return _drawable(np.asarray(thresholds), self.offset)

    def cuts_before(self, context: Context, positions: Array) -> Array:
        """Count, for each position, the cuts that are stricter than the score there."""
        rising = context.thresholds if context.lower_is_positive else context.thresholds[::-1]
        scores = self.ruler.score(positions)
        # Bisecting all positions at once reads a few cuts, where searchsorted would copy them all.
        low, high = np.zeros(len(scores), int), np.full(len(scores), len(context))
        for _ in range(len(context).bit_length()):
            middle = (low + high) // 2
            below = (low < high) & (self.x(rising[middle.clip(max=len(context) - 1)]) < scores)
            low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
        return low if context.lower_is_positive else len(context) - low


def _sample_cuts(context: Context) -> Array:
    """Choose the end cuts, and cuts that stand for both classes alike, however rare one is."""
    if len(context) <= FEW:
        return np.arange(len(context))
    shares = np.linspace(0, 1, 200)
    ends = [0, 1, len(context) - 2, len(context) - 1]
    return np.r_[ends, cuts_at_shares(context.tp, shares), cuts_at_shares(context.fp, shares)]


def _drawable(scores: Array, offset: int) -> Array:
    if offset:
        scores = np.asarray(scores.astype(object) - offset)
    with np.errstate(over="ignore"):
        scores = scores.astype(float)
    return np.where(np.abs(scores) > _LARGEST, np.sign(scores) * FAR, scores)
