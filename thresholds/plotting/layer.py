"""What one call draws, with its keywords checked before there is a figure to leave half drawn."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Literal, Self, get_args

import numpy as np
from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import is_color_like
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from thresholds.core.arguments import boolean, choice
from thresholds.core.errors import InputError, warn
from thresholds.core.text import listing, option, printable
from thresholds.decide.bootstrap import Bootstrap
from thresholds.decide.context import Context, DataSummary
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, Requirement
from thresholds.decide.point import OperatingPoint, goal_of, point_at_threshold
from thresholds.decide.policy_use import require_same_ranking
from thresholds.inputs.labels import Label
from thresholds.plotting import style
from thresholds.plotting.style import Pen, Setting
from thresholds.plotting.terms import Terms, Vocabulary

Point = OperatingPoint | float | Iterable[OperatingPoint | float] | None
Scale = Literal["linear", "logit", "log"]
LegendKind = Literal["area", "interval", "label"]
CurveKwargs = Mapping[str, Setting] | None
CurvesKwargs = CurveKwargs | Sequence[CurveKwargs]  # for all the curves, or for each

_RESAMPLES = 1000


@dataclass(frozen=True)
class Look:
    """The keywords that change how a curve is shown, and not what it is."""

    title: str | None = None
    terms: Terms = None
    marks: bool | None = None
    legend: LegendKind = "area"
    scale: Scale | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.title, str | None):
            raise InputError(f'title must be text, not {listing([self.title])}. For none, give "".')
        if self.marks is not None:
            object.__setattr__(self, "marks", boolean("marks", self.marks))
        if self.terms is not None:
            choice("terms", self.terms, ["clinical"])
        if self.scale is not None:
            choice("scale", self.scale, get_args(Scale))
        choice("legend", self.legend, get_args(LegendKind))


@dataclass(frozen=True)
class Layer:
    """A curve, with its name, points, limits and bands.

    `pen` is what the user asked of its line. `resampling` is what the interval of an area rests on:
    the number of resamples, their seed, and the confidence level.
    """

    context: Context
    label: str | None
    points: tuple[OperatingPoint, ...]
    goal: Goal
    bootstrap: Bootstrap | None = None
    look: Look = field(default_factory=Look)
    pen: Pen = field(default_factory=dict)
    resampling: tuple[int, int, float] = (2000, 0, USUAL_CONFIDENCE)  # as in `Sweep.bootstrap`
    own_limits: tuple[Requirement, ...] = ()  # a group's, beside those of `goal` that all share

    @classmethod
    def of(
        cls,
        context: Context,
        label: object = None,
        point: Point = None,
        color: ColorType | None = None,
        look: Look | None = None,
        curve_kwargs: CurveKwargs = None,
        *,
        min_precision: float | None = None,
        bands: bool | Bootstrap = False,
    ) -> Self:
        """Check a plot's keywords, and find its points and bands on this sweep."""
        look = look or Look()
        if color is not None and not is_color_like(color):
            raise InputError(
                f"color cannot be {listing([color])}. Give a matplotlib colour, such as 'teal'."
            )
        pen = _checked_pen(curve_kwargs)
        if color is not None:
            pen.setdefault("color", color)
        label = pen.pop("label", label)
        given = each_point(point)
        points = tuple(_point_on(context, each) for each in given)
        if look.legend == "interval":
            context.design.require_inference(option("legend", "interval"))
        name = None if label is None else style.as_text(label, 60)
        goal = _goal_of([each for each in given if isinstance(each, OperatingPoint)], min_precision)
        layer = cls(context, name, points, goal, _bootstrap_of(context, bands), look, pen)
        layer.require_scale(look.scale)
        return layer

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        return *self.goal.requirements, *self.own_limits

    @property
    def terms(self) -> Vocabulary:
        return self.look.terms or ("selective" if self.context.provenance.selective else None)

    def named(self, detail: str) -> str:
        """Write a legend entry: the label, if there is one, and a detail."""
        return detail if self.label is None else f"{self.label} ({detail})"

    def with_score_name(self) -> Self:
        """Label an unlabelled curve by its score column, for a plot that has no axis of scores."""
        name = style.score_name(self.context)
        if self.label is not None or self.look.legend == "label" or name == "score":
            return self
        return replace(self, label=name)

    def require_scale(self, scale: Scale | None) -> None:
        if scale not in ("logit", "log"):
            return
        marked = [each.threshold for each in self.points if not math.isinf(each.threshold)]
        values = [*self.context.thresholds[[0, -1]].tolist(), *marked]
        if min(values) < 0 or (scale == "logit" and max(values) > 1):
            raise InputError(
                f"{option('scale', scale)} needs scores and thresholds "
                f"{'from 0 to 1' if scale == 'logit' else 'of 0 or more'}, but these run from "
                f"{min(values):.6g} to {max(values):.6g}. Use {option('scale', 'linear')}, or "
                "leave it out for a scale that suits them."
            )


def each_point(point: Setting) -> list[Setting]:
    """List the points of a `point` keyword, whether it holds none, one or several."""
    if point is None:
        return []
    is_one = isinstance(point, str | bytes | Mapping) or not np.iterable(point)
    given = [point] if is_one else list(point)
    if not given:
        raise InputError("point is empty. Give a threshold or several, or leave it out.")
    return given


def kwargs_of_each(
    curve_kwargs: CurvesKwargs, names: Collection[Label]
) -> dict[Label, CurveKwargs]:
    """Return the `curve_kwargs` of each of several curves, by its name."""
    if not isinstance(curve_kwargs, list | tuple):
        return dict.fromkeys(names, curve_kwargs)  # type: ignore[arg-type]
    if len(curve_kwargs) != len(names):
        raise InputError(
            f"{option('curve_kwargs')} lists settings for {len(curve_kwargs)} of {len(names)} "
            "curves. Give one set for them all, or a list with one for each."
        )
    return dict(zip(names, curve_kwargs, strict=True))


def _checked_pen(curve_kwargs: CurveKwargs) -> Pen:
    if curve_kwargs is None:
        return {}
    name, example = option("curve_kwargs"), 'such as {"linestyle": ":"}'
    if not isinstance(curve_kwargs, Mapping):
        raise InputError(
            f"{name} must map a line's properties to values, {example}, "
            f"not {listing([curve_kwargs])}."
        )
    if "gid" in curve_kwargs:
        raise InputError(f"{name} cannot set gid, by which a plot finds its lines. Leave it out.")
    try:
        pen = normalize_kwargs(dict(curve_kwargs), Line2D)
        Line2D([], [], **pen)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} does not suit a line: {printable(error, 300).rstrip('.')}. "
            f"Give properties of matplotlib's Line2D, {example}."
        ) from error
    return {key: value for key, value in pen.items() if value is not None}


def _goal_of(points: Sequence[OperatingPoint], min_precision: float | None) -> Goal:
    """Return the goal of the first pick among some points, with the requirements of them all."""
    goals = [goal for goal in map(goal_of, points) if goal != Goal()] or [Goal()]
    requirements = [each for goal in goals for each in goal.requirements]
    if min_precision is not None:
        floor = Requirement.parse("min_precision", min_precision)
        requirements = [floor, *(each for each in requirements if each.keyword != floor.keyword)]
    return replace(goals[0], requirements=tuple(requirements))


def _is_same(context: Context, other: DataSummary) -> bool:
    traits = attrgetter("fingerprint", "projection", "total_value")
    return traits(context.data) == traits(other)


def _point_on(context: Context, point: OperatingPoint | float) -> OperatingPoint:
    """Count a threshold on this sweep. A pick that was made on other data is no pick here."""
    if not isinstance(point, OperatingPoint):
        return point_at_threshold(context, point)
    if point.lower_is_positive != context.lower_is_positive:
        raise InputError(
            "point flags scores on the other side of its threshold than this sweep does. "
            "Make both with the same lower_is_positive."
        )
    require_same_ranking(point.context.data.provenance.rank_by_value, context)
    if _is_same(context, point.context.data):
        return point
    is_same_rows = context.data.fingerprint == point.context.data.fingerprint
    threshold = point.short_threshold if is_same_rows else point.threshold
    return point_at_threshold(context, threshold)


def can_show(context: Context, what: str) -> bool:
    """Tell whether the rows allow a band or an interval, and warn with the reason if not."""
    if reason := context.design.why_withheld():
        warn(f"No {what} is drawn, because {reason}.")
    return not reason


def _bootstrap_of(context: Context, bands: bool | Bootstrap) -> Bootstrap | None:
    if not isinstance(bands, Bootstrap):
        wanted = boolean("bands", bands) and can_show(context, "band")
        return Bootstrap(context, _RESAMPLES, 0, USUAL_CONFIDENCE) if wanted else None
    if not _is_same(context, bands.context.data):
        raise InputError(
            "bands is the bootstrap of another sweep or projection. "
            "Pass this sweep's bootstrap(), or True."
        )
    return bands
