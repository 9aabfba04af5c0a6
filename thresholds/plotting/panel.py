"""The panel that holds an Axes' layers, and lays out their labels and legend."""

import re
from collections.abc import Sequence
from typing import Final, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.typing import ColorType

from thresholds.core.errors import InputError
from thresholds.core.tally import Array, Numbers
from thresholds.core.text import stated_percent
from thresholds.decide.goal import Requirement
from thresholds.decide.point import OperatingPoint
from thresholds.plotting import style
from thresholds.plotting.layer import Layer, Scale
from thresholds.plotting.placement import (
    Callout,
    Fitting,
    LegendLocator,
    Priority,
    Room,
    Spot,
    arrange,
    walk,
)
from thresholds.plotting.style import Pen, Setting
from thresholds.plotting.terms import Vocabulary, in_terms

_UNTOUCHED: Final = "bottom"  # an alignment of the middle title that `ax.set_title` resets
_ALONG_A_GUIDE = (0.14, 0.86, 0.24, 0.76, 0.35, 0.65, 0.5)
_DOTTED = (0, (1, 2))
_SHAPES = "osD^vP<>X*"
_LAST = {"mark": 1, "key": 2, "band": 3, "interval": 3}  # entries that follow those of the curves


class Heading:
    """The title of an Axes and the subtitle under it, both of which give way to the user's.

    A title that the Axes already has is left as it is, with no subtitle.
    """

    def __init__(self, ax: Axes, title: str, fitting: Fitting) -> None:
        self._ax, self._fitting = ax, fitting
        self._side = style.setting("axes.titlelocation", "left")
        self._gap = style.setting("axes.titlepad", style.scaled(6))
        self._title: Text | None = None
        self.subtitle = ax.annotate(
            "",
            (1 if self._side == "right" else 0, 1),
            (0, self._gap),
            xycoords="axes fraction",
            textcoords="offset points",
            ha=self._side,
            fontsize=style.scaled(style.SMALL_SIZE + 0.5),
            color=style.MUTED,
            gid="subtitle",
            in_layout=False,
        )
        self._lifted = self._gap + style.scaled(14)
        if not ax.get_title() and not ax.get_title(self._side):
            self._write(title, self._lifted)

    def _write(self, title: str, pad: float) -> None:
        weight = style.setting("axes.titleweight", "bold")
        self._title = self._ax.set_title(title, loc=self._side, fontweight=weight, pad=pad)
        self._fitting.keep_within(self._title, 1)
        self._ax.title.set_verticalalignment(_UNTOUCHED)

    def say(self, line: str) -> None:
        """Write the line under the title."""
        self.subtitle.set_text(line)
        self._fitting.keep_within(self.subtitle, 1)

    def replace(self, title: str) -> None:
        """Put the user's title, which may be empty, in place of both lines."""
        self._ax.title.set_text("")
        self._write(style.as_title(title), self._gap)

    def close_up(self) -> None:
        """Leave no room for a line under the title."""
        self.say("")
        self._write(self._ax.get_title(self._side), self._gap + 2)

    def yield_to_the_user(self) -> None:
        """Hide both lines once `ax.set_title` has been called, which writes beside our title."""
        ax = self._ax
        is_retitled = ax.get_title() or ax.title.get_verticalalignment() != _UNTOUCHED
        if self._title is not None and is_retitled:
            self._title.set_text("")
            self._title = None
        lift = ax.title.get_transform().transform((0, 1))[1] - ax.bbox.y1
        self.subtitle.set_visible(lift * 72 / ax.figure.dpi > self._lifted - 1)


class Panel(Artist):
    """An invisible artist that remembers its Axes' contents and lays out their labels.

    Living on the Axes lets a second call overlay the first, and lets `ax.clear()` forget both.
    """

    zorder = -100  # drawn first, so that labels are in place when their turn comes

    def __init__(self, ax: Axes, kind: str, title: str, terms: Vocabulary) -> None:
        super().__init__()
        self.ax, self.kind, self.terms = ax, kind, terms
        self.n_layers = self.n_points = 0
        self.pen: Pen = {}  # how the current layer's line is drawn
        self.signs: set[str] = set()  # the directions in which its layers flag
        self.scores: list[Array] = []  # samples that a threshold axis must fit
        self.offset: int | None = None  # taken from scores too large for a float
        self.scale: Scale | None = None  # the user's choice for that axis
        self.legend_title: str | None = None
        self.fitting = Fitting()
        self.heading = Heading(ax, self.worded(title), self.fitting)
        self.subtitle = self.heading.subtitle
        self._score_label = ("", "", "")  # its name, its remark, and the scale remarked on
        self._callouts: list[Callout] = []
        self._fixed: list[Text] = []
        self._while_alone: list[Artist] = []
        self._names_drawn: set[str] = set()
        self._shapes: dict[str, str] = {}
        self._legend: Legend | None = None
        style.dress(ax)
        self.set_clip_on(False)  # or the layout would not call `get_tightbbox`
        ax.add_artist(self)

    @classmethod
    def of(
        cls, ax: Axes, kind: str, title: str, xlabel: str, ylabel: str, terms: Vocabulary = None
    ) -> Self:
        """Return the panel of `ax`, which is made if there is none."""
        panel = next((each for each in ax.artists if isinstance(each, cls)), None)
        if panel is None:
            panel = cls(ax, kind, title, terms)
            panel.name_axes(panel.worded(xlabel), panel.worded(ylabel))
        elif panel.kind != kind:
            raise InputError(
                f"This Axes holds a {panel.kind} plot, whose axes do not suit a {kind} plot. "
                "Pass another Axes, or clear this one."
            )
        elif terms == "clinical" and panel.terms != terms:
            raise InputError(
                f"This Axes holds a plot in other terms. Give terms={terms!r} to the first plot "
                "on it."
            )
        return panel

    @classmethod
    def on(cls, ax: Axes, kind: str, layer: Layer, title: str, xlabel: str, ylabel: str) -> Self:
        """Return the panel of `ax`, ready for one more layer."""
        panel = cls.of(ax, kind, title, xlabel, ylabel, layer.terms)
        panel.begin(layer)
        return panel

    def begin(self, layer: Layer) -> None:
        """Make ready for one more layer."""
        layer.require_scale(layer.look.scale or self.scale)
        self.scale = layer.look.scale or self.scale
        population = style.population(layer.context, self.terms)
        shared = not self.n_layers or population == self.subtitle.get_text()
        self.heading.say(population if shared else "")
        if layer.look.title is not None:
            self.heading.replace(layer.look.title)
        # A colour of its own tells a curve apart, so it needs no dashes when ours run out.
        skips_cycle = "color" in layer.pen and not style.is_set("axes.prop_cycle")
        self.pen = style.pen(0 if skips_cycle else self.n_layers) | layer.pen
        self.signs.add(style.sign(layer.context))
        self.n_layers += 1
        self.n_points = len(layer.points)
        for artist in self._while_alone:
            artist.remove()
        self._callouts = [each for each in self._callouts if each.text not in self._while_alone]
        self._while_alone = []

    def worded(self, text: str) -> str:
        """Put text, which must hold no name of the user's, in the terms of this plot."""
        return in_terms(self.terms, text)

    def name_axes(self, x: str | None = None, y: str | None = None) -> None:
        """Label the axes. On a short axis, a label loses its explanation."""
        for axis, name, share in ((self.ax.xaxis, x, 1), (self.ax.yaxis, y, 1.08)):
            if name is not None:
                axis.set_label_text(name)
                shorter = re.sub(r" \(share of .*\)$", "", name)
                shorter = re.sub(rf"^{self.worded('Flag when')} .* threshold", "Threshold", shorter)
                self.fitting.keep_within(axis.label, share, shorter)

    def name_score_axis(self, name: str, remark: str) -> None:
        self._score_label = name, remark, self.ax.get_xscale()
        self.name_axes(x=name + remark)

    def write(
        self,
        text: str,
        spot: Spot,
        offset: Spot,
        share: float,
        shorter: str | None = None,
        **font: Setting,
    ) -> None:
        """Write text that stays put, within a `share` of the width. The spot's x is a share too."""
        place: Setting = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        label = self.ax.annotate(text, spot, offset, in_layout=False, zorder=6, **place, **font)
        self.fitting.keep_within(label, share, shorter)
        self._fixed.append(label)

    def lines(self, gid: str) -> list[Line2D]:
        """Return the lines of one kind, in the order in which they were drawn."""
        return [line for line in self.ax.lines if line.get_gid() == gid]

    def while_alone(self, *artists: Artist) -> None:
        """Mark details that would be clutter once a second curve is drawn."""
        self._while_alone += artists

    def is_new(self, name: str) -> bool:
        """Tell whether a name comes up for the first time, so that layers draw it only once."""
        new = name not in self._names_drawn
        self._names_drawn.add(name)
        return new

    def callout(
        self,
        text: str,
        spots: Sequence[Spot],
        *,
        priority: Priority,
        dot: Line2D | None = None,
        **font: Setting,
    ) -> Artist:
        """Add a label beside the first of `spots` that has room."""
        leader = {"arrowstyle": "-", "color": style.MUTED, "linewidth": 0.7, "shrinkB": 5}
        label = self.ax.annotate(
            text,
            spots[0],
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            arrowprops=leader if priority is Priority.CAPTION else None,
            annotation_clip=False,
            in_layout=False,
            zorder=6,
            **{"fontsize": style.scaled(style.SMALL_SIZE), "color": style.MUTED, **font},
        )
        self._callouts.append(Callout(label, spots, priority, dot))
        return label

    def spots_along(self, x: Array, y: Array) -> list[Spot]:
        """List places for a line's name: the ends of a level line first, the middle of another."""
        path = walk(self.fractions(x, y).clip(-2, 3), 0.01)
        path = path[((path > -1e-6) & (path < 1 + 1e-6)).all(axis=1)]
        order = np.array(_ALONG_A_GUIDE if np.ptp(y) == 0 else _ALONG_A_GUIDE[::-1])
        spots = path[(order * len(path)).astype(int)] if len(path) else path
        return list(map(tuple, (self.ax.transAxes - self.ax.transData).transform(spots)))

    def fractions(self, x: Numbers, y: Numbers) -> Array:
        """Convert points to shares of the Axes' width and height."""
        return (self.ax.transScale + self.ax.transLimits).transform(np.column_stack([x, y]))

    def guide(
        self, name: str, x: Numbers, y: Numbers, *, gid: str = "chance", **pen: Setting
    ) -> None:
        """Draw a named reference line, which is dashed unless `pen` says otherwise."""
        if not self.is_new(name):
            return
        pen = {"color": style.MUTED, "linewidth": 0.9, "linestyle": (0, (4, 3)), **pen}
        self.ax.plot(x, y, zorder=1.8, gid=gid, **pen)
        if spots := self.spots_along(np.asarray(x), np.asarray(y)):
            self.callout(
                name, spots, priority=Priority.GUIDE, color=pen["color"], gid=f"{gid}-label"
            )

    def limit(
        self, name: str, *, x: float | None = None, y: float | None = None, **pen: Setting
    ) -> None:
        """Draw a dotted line across the plot, at `x` or at `y`."""
        xs = self.ax.get_xlim() if x is None else (x, x)
        ys = self.ax.get_ylim() if y is None else (y, y)
        pen = {"color": style.ink(), "linestyle": _DOTTED, "linewidth": 1, **pen}
        self.guide(name, xs, ys, gid="limit", **pen)

    def require(self, layer: Layer, requirement: Requirement, name: str, **at: float) -> None:
        """Draw a requirement. One that holds for one curve alone has its name and colour."""
        name = self.worded(style.with_signs(name))
        if requirement in layer.own_limits:
            self.limit(f"{layer.label}: {name}", color=self.pen["color"], **at)
            key = "limit for the curve of its colour"  # in case the name has no room
            if self.is_new(key):
                self.ax.plot([], [], color=style.MUTED, ls=_DOTTED, lw=1, label=key, gid="key")
        else:
            self.limit(name, **at)

    def dot(
        self, point: OperatingPoint, x: float, y: float, color: ColorType | None = None
    ) -> None:
        """Draw a chosen point. Each of several has a shape, by which the legend knows it."""
        if np.isfinite([x, y]).all():
            shape = self.shape_of(_name(point)) if self.n_points > 1 else "o"
            sizes: Pen = {
                "ms": style.scaled(9.5 if shape == "o" else 8.5),
                "mew": style.scaled(1.5),
            }
            fill, edge = color or self.pen["color"], self.ax.get_facecolor()
            self.ax.plot(x, y, shape, color=fill, mec=edge, zorder=5, gid="point", **sizes)

    def shape_of(self, name: str) -> str:
        return self._shapes.setdefault(name, _SHAPES[len(self._shapes) % len(_SHAPES)])

    def _key(self, name: str, entry: str) -> list[Line2D]:
        pen: Pen = {"color": style.MUTED, "ms": style.scaled(5.5), "gid": "key"}
        return self.ax.plot([], [], self.shape_of(name), label=entry, **pen)

    def point(self, point: OperatingPoint, x: float, y: float, *details: str) -> None:
        """Draw a dot, with its threshold and some `details` beside it."""
        if np.isfinite([x, y]).all():
            self.dot(point, x, y)
            self.explain(point, [(x, y)], details)

    def explain(self, point: OperatingPoint, spots: Sequence[Spot], details: Sequence[str]) -> None:
        """Write a point's details beside it, or in the legend if there are several points."""
        name = _name(point)
        if self.n_points == 1:
            self.caption("\n".join([name, *details]), spots)
        elif self.n_layers == 1:
            short = style.written(point.short_threshold)
            self.caption(short, spots)
            self.while_alone(*self._key(name, f"at {short}: {', '.join(details)}"))

    def caption(self, text: str, spots: Sequence[Spot]) -> None:
        """Write beside a chosen point, for as long as the plot has one curve."""
        if self.n_layers == 1:
            size = style.scaled(style.SMALL_SIZE + 0.5)
            font: Pen = {"color": style.ink(), "fontsize": size, "bbox": style.paper(self.ax)}
            self.while_alone(
                self.callout(
                    text, spots, priority=Priority.CAPTION, ma="left", gid="point-label", **font
                )
            )

    def wants_marks(self, layer: Layer) -> bool:
        return self.n_layers == 1 if layer.look.marks is None else layer.look.marks

    def mark(self, layer: Layer, x: float, y: float, text: str) -> Line2D:
        """Draw a small labelled dot on the curve, which shows while there is room for it."""
        color, paper = self.pen["color"], self.ax.get_facecolor()
        sizes: Pen = {"ms": style.scaled(4.5), "mew": style.scaled(1.2)}
        (dot,) = self.ax.plot(x, y, "o", color=color, mfc=paper, gid="mark", **sizes)
        label = self.callout(
            text, [(x, y)], priority=Priority.MARK, dot=dot, color=color, gid="mark-label"
        )
        if layer.look.marks is None:
            self.while_alone(dot, label)
        return dot

    def band(self, layer: Layer, x: Array, low: Array, high: Array, **pen: Setting) -> None:
        assert layer.bootstrap is not None
        level = stated_percent(layer.bootstrap.confidence_level)
        name = style.if_approximate(f"{level} pointwise band", layer.context)
        label = name if self.is_new(name) else None
        self.ax.fill_between(x, low, high, alpha=0.2, linewidth=0, label=label, gid="band", **pen)

    def note(self, text: str) -> None:
        """Say why there is no curve."""
        if self.n_layers == 1:
            middle = (self.ax.transAxes - self.ax.transData).transform((0.5, 0.5))
            size = style.scaled(style.TEXT_SIZE)
            self.while_alone(
                self.callout(text, [tuple(middle)], priority=Priority.CAPTION, fontsize=size)
            )

    def show_legend(self, *, below: bool = False) -> None:
        """Make the legend. It goes at the user's `legend.loc`, or else clear of the data."""
        for name in self._shapes:
            if self.n_layers > 1 and self.is_new(name):
                self._key(name, name)
        handles = self.ax.get_legend_handles_labels()[0]
        if not handles:
            if self._legend is not None and self._legend is self.ax.get_legend():
                self._legend.remove()
            return
        look = style.unless_styled(
            fontsize=style.SMALL_SIZE + 0.5,
            edgecolor="none",
            framealpha=0.9,
            borderaxespad=0.3,
            handlelength=2.2 if "linestyle" in self.pen else 1.6,
        )
        legend = self.ax.legend(
            handles=sorted(handles, key=lambda each: _LAST.get(each.get_gid() or "", 0)),
            loc=style.setting("legend.loc", "lower left"),
            title=self.legend_title,
            alignment="left",
            **look,
        )
        if not style.is_set("legend.title_fontsize"):
            legend.get_title().set(color=style.MUTED, size=legend.get_texts()[0].get_fontsize())
        self._legend = legend
        if style.is_set("legend.loc"):
            legend.set_in_layout(False)
        else:
            self.ax.set_axes_locator(LegendLocator(self.ax, legend, below=below))

    def get_tightbbox(self, renderer: RendererBase | None = None) -> None:
        """Take no room, and let the layout keep none for a title that is about to go."""
        self.heading.yield_to_the_user()

    def _follow_the_users_scale(self) -> None:
        """Rename the axis after `ax.set_xscale`, so that it does not name the old scale."""
        (name, remark, scale), now = self._score_label, self.ax.get_xscale()
        if name and now != scale and self.ax.get_xlabel() == name + remark:
            self.name_score_axis(name, "" if now == "linear" else f" ({now} scale)")

    def draw(self, renderer: RendererBase) -> None:
        ax, legend = self.ax, self.ax.get_legend()
        self.heading.yield_to_the_user()
        self.fitting.restore()
        self._follow_the_users_scale()
        # Whatever the user has removed since is no longer ours to place.
        fixed = [each for each in self._fixed if each.axes is not None]
        callouts = [each for each in self._callouts if each.text.axes is not None]
        room = Room(ax, fixed, renderer)
        if legend is not None and legend.get_visible():
            room.take_box(legend.get_window_extent(renderer))
        self.fitting.fit(ax.bbox, renderer)
        arrange(ax, callouts, room, renderer)


def _name(point: OperatingPoint) -> str:
    return f"threshold {style.written(point.short_threshold)}"
