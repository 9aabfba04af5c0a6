"""The figures, colours, sizes and wording that all plots share.

The user's matplotlib settings come before ours, and none of them is changed.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import Collection
from matplotlib.colors import same_color, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType

from thresholds.core.errors import InputError
from thresholds.core.metrics import METRICS
from thresholds.core.tally import Array
from thresholds.core.text import count, percent, plural, printable
from thresholds.decide.context import Context
from thresholds.decide.point import OperatingPoint
from thresholds.inputs.provenance import Provenance
from thresholds.plotting.terms import CLINICAL_COMPLEMENTS, Vocabulary, in_terms

# Okabe and Ito's colours, which stay apart for colour-blind readers, darkest first.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b6b6b")
DASHES = ("-", "--", ":", "-.")  # for when the colours run out
_TIMES = " \N{MULTIPLICATION SIGN} "
MUTED = "#6f7780"
FAINT = "#80889026"

SINGLE_SIZE = (6.4, 4.8)
TEXT_SIZE, SMALL_SIZE = 10, 8.5  # before they are `scaled`
DASHED = (0, (3, 1.5))
RATE_LIMITS = (-0.02, 1.03)

Setting = Any  # the value of a matplotlib keyword, whose type depends on the keyword
Pen = dict[str, Setting]  # the keywords of a line

_LOOK = ("font.", "axes.", "grid.", "xtick.", "ytick.", "lines.", "legend.")
_off_screen = ContextVar("off_screen", default=False)


def is_set(key: Setting) -> bool:
    """Tell whether the user has changed one of matplotlib's settings."""
    return bool(matplotlib.rcParams[key] != matplotlib.rcParamsDefault[key])


def setting(key: Setting, ours: Setting) -> Setting:
    """Return the user's value of a matplotlib setting if they changed it, and else ours."""
    return matplotlib.rcParams[key] if is_set(key) else ours


def is_styled() -> bool:
    """Tell whether the user has a style of their own.

    A style that asks for no grid cannot be told from one that says nothing, as that is matplotlib's
    default. So any change to the look hands all of it over.
    """
    return any(is_set(key) for key in dict.keys(matplotlib.rcParams) if key.startswith(_LOOK))


def unless_styled(**ours: Setting) -> dict[str, Setting]:
    return {} if is_styled() else ours


def scaled(points: float) -> float:
    """Scale a size that suits 10-point type to the user's type."""
    return points * matplotlib.rcParams["font.size"] / TEXT_SIZE


def pen(number: int) -> Pen:
    """Return the line properties of the nth curve. It has dashes once the colours run out."""
    cycle = list(setting("axes.prop_cycle", [{"color": color} for color in PALETTE]))
    lap, place = divmod(number, len(cycle))
    dashes = {"linestyle": DASHES[lap % len(DASHES)]} if lap else {}
    ours = {"color": ink(), **dashes, **unless_styled(linewidth=1.9, solid_joinstyle="round")}
    return ours | normalize_kwargs(cycle[place], Line2D)


def two_colors() -> tuple[ColorType, ColorType]:
    """Return two colours that differ, for right and wrong."""
    first, second = pen(0)["color"], pen(1)["color"]
    return (PALETTE[0], PALETTE[1]) if same_color(first, second) else (first, second)


def ink() -> ColorType:
    """Return the colour of text, which follows the user's matplotlib style."""
    return matplotlib.rcParams["text.color"]


def as_text(name: object, limit: int = 40) -> str:
    """Escape a user's name so that matplotlib shows it unchanged."""
    text = printable(name, limit).replace("$", r"\$")
    return "\u200b" + text if text.startswith("_") else text  # legends skip "_name"


def as_title(title: str) -> str:
    """Escape a user's title, which may have several lines."""
    return "\n".join(as_text(line, 200) for line in title.splitlines())


def score_formula(provenance: Provenance) -> str:
    """Write how a derived score is worked out, for a page or a plot."""
    return provenance.score_name.replace(" * ", _TIMES)


def any_score(provenance: Provenance) -> str:
    """Name what thresholds apply to, without naming a model."""
    return f"score{_TIMES}value" if provenance.rank_by_value else "score"


def score_name(context: Context, unnamed: str = "score") -> str:
    provenance = context.provenance
    if provenance.is_derived:
        return as_text(score_formula(provenance))
    return unnamed if provenance.score is None else as_text(provenance.score)


def sign(context: Context) -> str:
    return "≤" if context.lower_is_positive else "≥"


def rates(point: OperatingPoint, *metrics: str, terms: Vocabulary = None) -> list[str]:
    """Write some rates at a point."""
    if terms == "clinical":
        metrics = tuple(CLINICAL_COMPLEMENTS.get(each, each) for each in metrics)
    return [
        f"{in_terms(terms, METRICS[metric].label)} {percent(getattr(point, metric))}"
        for metric in metrics
    ]


def with_signs(requirements: object) -> str:
    return str(requirements).replace(">=", "≥").replace("<=", "≤")


def if_approximate(name: str, context: Context) -> str:
    """Add to the name of a band or an interval that it is approximate, if it is."""
    return f"{name}, approximate" if context.design.is_approximate else name


def population(context: Context, terms: Vocabulary = None) -> str:
    """Say what rows the counts are of, for the line under a title."""
    data = context.data
    notes = ", coarse sweep" if context.is_coarse else ""
    if data.unscored_rows:
        notes += f"; {count(data.unscored_rows)} unscored"
    if not data.provenance.dropped.is_at_random:
        notes += f"; {count(context.provenance.n_dropped)} dropped, not at random"
    sample = f"{plural(data.n_rows, 'row')}{data.from_clusters}"
    if data.expected_in is not None:
        basis = f", from {sample.replace(' from ', ' of ', 1)}" if data.is_clustered else ""
        return f"Expected in {data.expected_in}{basis}{notes}"
    if data.design.is_weighted:
        sample = f"Total weight {count(context.n_samples)}{data.from_clusters}"
    elif terms == "clinical":
        sample = f"n = {count(data.n_rows)}{data.from_clusters}"
    if terms == "clinical":
        return f"{sample}, prevalence {percent(context.prevalence)}{notes}"
    noun = "right" if data.provenance.selective else "positive"
    return f"{sample}, {percent(context.prevalence)} {noun}{notes}"


def dress(ax: Axes) -> None:
    """Give an Axes our look, if the user has none."""
    ax.set_axisbelow(setting("axes.axisbelow", True))
    if not is_styled():
        ax.spines[["top", "right", "left", "bottom"]].set_visible(False)
        ax.tick_params(which="both", length=0, pad=4, labelsize=SMALL_SIZE + 0.5, labelcolor=MUTED)
        ax.grid(visible=True, color=FAINT, alpha=None, linewidth=0.8, linestyle="-")


def paper(ax: Axes) -> dict[str, Setting]:
    """Return the properties of a box behind text that may have to lie on a line."""
    return {"facecolor": ax.get_facecolor(), "alpha": 0.7, "linewidth": 0, "pad": 1}


def make_opaque(figure: Figure) -> None:
    """Mix each see-through colour with the paper's, for a format that has no transparency.

    PostScript would paint a band as dark as its curve, and so hide the curve.
    """
    paper = to_rgba_array(figure.axes[0].get_facecolor())[:, :3]

    def mixed(colors: Setting, alpha: float | None = None) -> Array:
        rgba = to_rgba_array(colors, alpha)
        solid = paper + rgba[:, 3:] * (rgba[:, :3] - paper)
        return np.c_[solid, rgba[:, 3] > 0]  # what is not painted at all stays so

    for artist in figure.findobj():
        if isinstance(artist, Text):
            artist.set_bbox(None)  # an opaque box behind it would hide data
        if isinstance(artist, Line2D | Text):
            artist.set(color=tuple(mixed(artist.get_color(), artist.get_alpha())[0]), alpha=None)
        elif isinstance(artist, Patch | Collection):
            face, edge = mixed(artist.get_facecolor()), mixed(artist.get_edgecolor())
            artist.set(alpha=None, facecolor=face, edgecolor=edge)


def plain_steps(axis: Axis) -> None:
    """Set as many ticks as fit, but none 2.5 apart, whose labels are longer."""
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))


def show_percents(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(percent_tick)


def percent_tick(rate: float, _position: object) -> str:
    return f"{100 * rate:.8f}".rstrip("0").rstrip(".") + "%"


def roundest(low: float, high: float) -> float:
    """Find the number from `low` to `high` with the fewest digits, preferring 1, 5 and 2."""
    if low <= 0 <= high:
        return 0
    if high < 0:
        return -roundest(-high, -low)
    if low == high or math.isinf(high):
        return low
    start, end = Decimal(repr(low)), Decimal(repr(high))
    kind = int if isinstance(low, int) else float
    for exponent in range(end.adjusted(), end.adjusted() - 21, -1):
        unit = Decimal(1).scaleb(exponent)
        first = int((start / unit).to_integral_value(ROUND_CEILING))
        last = int((end / unit).to_integral_value(ROUND_FLOOR))
        if first <= last:
            # The last digits, from the roundest to the least round.
            if low >= 0.9 and high < 1:  # 0.999 is to 1 as 0.001 is to 0
                digits = "9587643210"
            elif last < 10:
                digits = "1523468790"
            else:
                digits = "5246813790"
            return kind(unit * min(range(first, last + 1), key=lambda n: digits.index(str(n)[-1])))
    return low


def written(value: float) -> str:
    """Write a threshold with all its digits, unless they are too many for a label."""
    if math.isinf(value):
        return "∞" if value > 0 else "\N{MINUS SIGN}∞"
    if abs(value) >= 1e7 and float(f"{value:.3g}") == value:
        text = f"{value:.3g}"
    else:
        text = f"{value if isinstance(value, int) else float(f'{value:.15g}'):,}".removesuffix(".0")
        text = re.sub(r"(\.(?:9++|0++)?+\d{6})\d{5,}", "\\1\N{HORIZONTAL ELLIPSIS}", text)
    text = re.sub(r"e\+?(-?)0?", r"e\1", text)
    return text.replace("-", "\N{MINUS SIGN}")


class _ShownOnce(Figure):
    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        """Close the figure, or a notebook would show it as a result and again as an open figure."""
        if "inline" in matplotlib.get_backend():
            from matplotlib import pyplot

            pyplot.close(self)
        return {}


@contextmanager
def off_screen() -> Iterator[None]:
    """Keep new figures from pyplot within this block, so that they need no back end."""
    token = _off_screen.set(True)
    try:
        yield
    finally:
        _off_screen.reset(token)


def new_figure(size: tuple[float, float]) -> Figure:
    """Make a figure through pyplot, or without it if the figure is only for a file."""
    if _off_screen.get():
        return Figure(size, layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained", FigureClass=_ShownOnce)


def axes_or_new(ax: Axes | None, size: tuple[float, float] = SINGLE_SIZE) -> Axes:
    if ax is None:
        return new_figure(setting("figure.figsize", size)).add_subplot()
    if not isinstance(ax, Axes):
        raise InputError(
            f"ax must be one matplotlib Axes, not {type(ax).__name__}. Pass one such as "
            "plt.subplots()[1], or leave it out for a new figure."
        )
    return ax
