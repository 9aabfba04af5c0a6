"""What a journal asks of a figure: its style, its size, a clear legend and true labels."""

from itertools import pairwise

import matplotlib
import numpy as np
import pytest
from cycler import cycler
from matplotlib import pyplot
from matplotlib.image import imread
from matplotlib.text import Text
from scipy.special import logit

import thresholds as th
from tests.plotting.drawn import (
    COLUMN,
    assert_legend_is_clear,
    drawn,
    legend,
    lines,
    new_axes,
    rendered,
)
from tests.plotting.kinds_of_scores import LABELS, LOGITS, SWEEPS, WEIGHTS, logistic
from thresholds.plotting.saving import save_plot

JOURNAL = {"font.family": "serif", "font.size": 7, "axes.grid": False, "figure.figsize": COLUMN}
S = th.sweep(LABELS, logistic(LOGITS))
SIX = np.arange(400) % 6
REGIONS = np.array(["north", "south", "east", "west", "central", "the outer islands"])[SIX]
GROUPS = th.sweep_groups(LABELS, LOGITS + LABELS * (SIX - 3) * 0.7, REGIONS)
MODELS = th.compare(LABELS, {"a": LOGITS, "b": LOGITS.round(), "c": -(LOGITS**2)}, n_resamples=200)
PLOTS = {
    "pr": lambda **k: S.plot.pr(point=[0.3, 0.5, 0.7], bands=S.bootstrap(50), **k),
    "roc": lambda **k: S.plot.roc(point=0.5, **k),
    "tradeoff": lambda **k: S.plot.tradeoff(min_precision=0.5, bands=S.bootstrap(50), **k),
    "scores": lambda **k: S.plot.scores(point=0.5, **k),
    "counts": lambda **k: S.plot.scores(counts=True, **k),
    "det": S.plot.det,
    "gain": S.plot.gain,
    "cost": lambda **k: S.plot.cost(cost_fp=1, cost_fn=3, **k),
    "net_benefit": S.plot.net_benefit,
    "calibration": S.plot.calibration,
    "six pr": lambda **k: GROUPS.plot.pr(point=0.5, **k),
    "six roc": lambda **k: GROUPS.plot.roc(legend="interval", **k),
    "six tradeoff": GROUPS.plot.tradeoff,
    "mean": lambda **k: GROUPS.plot.pr(mean=True, **k),
    "models": MODELS.plot.roc,
}
WITHOUT_A_CURVE = {
    "groups": lambda **k: GROUPS.plot.groups(min_precision=0.5, **k),
    "in order": lambda **k: th.sweep_groups(LABELS, LOGITS, SIX).plot.groups(0.5, **k),
}


def visible_text(ax):
    return [each for each in ax.findobj(Text) if each.get_visible() and each.get_text()]


@pytest.mark.parametrize("size", [COLUMN, (6.4, 4.8)])
@pytest.mark.parametrize("name", PLOTS | WITHOUT_A_CURVE)
def test_a_legend_covers_nothing_and_no_label_is_cut_off(name, size):
    ax = (PLOTS | WITHOUT_A_CURVE)[name](ax=new_axes(size))
    renderer = rendered(ax.figure)
    assert_legend_is_clear(ax, renderer)
    ours = [t for t in visible_text(ax) if t.get_text() == ax.get_title("left") or t in ax.texts]
    for text in filter(Text.get_text, (*ours, ax.xaxis.label, ax.yaxis.label)):
        box, page = Text.get_window_extent(text, renderer), ax.figure.bbox.padded(1)
        assert page.contains(*box.p0) and page.contains(*box.p1), text


@pytest.mark.parametrize("layout", [None, "tight", "constrained"])
def test_a_legend_leaves_a_full_axes_and_comes_back(layout):
    ax = GROUPS.plot.roc(ax=new_axes((4, 4), layout))
    ax.set_aspect("equal")
    places = []
    for size in [(4, 4), (4, 4), (4, 4), (20, 20)]:
        ax.figure.set_size_inches(size)
        ax.set_xlim(-0.02, 1.03 if size == (4, 4) else 2)
        assert_legend_is_clear(ax, renderer := rendered(ax.figure))
        places.append(ax.get_legend().get_window_extent(renderer).y1 - ax.bbox.y0)
        assert len(legend(ax)) == 6
    assert places[1] == pytest.approx(places[2], abs=1) and places[2] < 0 < places[3]


@pytest.mark.parametrize("subject", [S, GROUPS, MODELS])
def test_the_legends_of_an_overview_cover_nothing(subject):
    renderer = rendered(
        figure := subject.plot(min_precision=0.5) if subject is S else subject.plot()
    )
    for ax in figure.axes[:3]:
        assert_legend_is_clear(ax, renderer)


@pytest.mark.parametrize("suffix", ["png", "pdf", "svg"])
def test_a_legend_stays_clear_in_a_cropped_file(tmp_path, suffix):
    ax, drawings = GROUPS.plot.pr(ax=new_axes(COLUMN)), []

    def measure(event):
        boxes = (
            each.get_window_extent(event.renderer) for each in (ax.get_legend(), ax.xaxis.label)
        )
        drawings.append([box.frozen() for box in boxes])

    ax.figure.canvas.mpl_connect("draw_event", measure)
    ax.figure.savefig(tmp_path / f"a.{suffix}", bbox_inches="tight")  # as a notebook does
    key, label = drawings[-1]
    assert 0 < key.y0 < key.y1 < label.y0


def test_a_legend_under_the_plot_leaves_a_transparent_figure_clear():
    ax = GROUPS.plot.pr(ax=new_axes(COLUMN))
    ax.figure.set_facecolor("none")
    ax.set_facecolor("yellow")
    ax.grid(visible=False)
    renderer = rendered(ax.figure)
    assert ax.get_legend().get_window_extent(renderer).y1 < ax.bbox.y0
    rows = np.asarray(renderer.buffer_rgba())[::-1]
    is_yellow = (rows == (255, 255, 0, 255)).all(axis=2).any(axis=1)
    assert is_yellow.argmax() == pytest.approx(ax.bbox.y0, abs=2)


def test_an_inset_keeps_its_place_and_gets_its_height_back():
    outer = new_axes((8, 8), None)
    ax = GROUPS.plot.pr(ax=outer.inset_axes((0.5, 0.5, 0.5, 0.5)))
    assert_legend_is_clear(ax, rendered(outer.figure))
    assert ax.bbox.p1 == pytest.approx(outer.bbox.p1) and ax.bbox.height < outer.bbox.height / 2.5
    ax.get_legend().remove()
    rendered(outer.figure)
    assert ax.bbox.size == pytest.approx(outer.bbox.size / 2)


def test_a_legend_avoids_what_the_user_draws_later():
    ax = S.plot.roc(ax=new_axes())
    rendered(ax.figure)
    ax.fill_between([0, 1.1], -0.1, 0.3)
    ax.scatter([0.1], [0.97])
    assert_legend_is_clear(ax, renderer := rendered(ax.figure))
    box = ax.get_legend().get_window_extent(renderer)
    assert not box.contains(*ax.transData.transform((0.1, 0.97)))


def test_the_rates_of_groups_have_ticks_apart_on_a_small_figure():
    ax = WITHOUT_A_CURVE["groups"](ax=new_axes(COLUMN))
    renderer = rendered(ax.figure)
    boxes = [label.get_window_extent(renderer) for label in ax.get_xticklabels()]
    assert not any(left.overlaps(right) for left, right in pairwise(boxes))


def test_the_users_place_for_a_legend_is_kept():
    with matplotlib.rc_context({"legend.loc": "upper right"}):
        ax = S.plot.roc(ax=new_axes())
    box = ax.get_legend().get_window_extent(rendered(ax.figure))
    assert 0 < ax.bbox.x1 - box.x1 < 10 and 0 < ax.bbox.y1 - box.y1 < 10


@pytest.mark.parametrize("name", PLOTS | WITHOUT_A_CURVE)
def test_a_style_sheet_wins(name):
    with matplotlib.rc_context(JOURNAL):
        ax = (PLOTS | WITHOUT_A_CURVE)[name](title="")
    assert_legend_is_clear(ax, rendered(ax.figure))
    assert tuple(ax.figure.get_size_inches()) == COLUMN and ax.spines["left"].get_visible()
    assert not any(line.get_visible() for line in (*ax.get_xgridlines(), *ax.get_ygridlines()))
    assert {each.get_fontfamily()[0] for each in visible_text(ax)} == {"serif"}
    assert max(each.get_fontsize() for each in visible_text(ax)) == 7
    assert ax.get_xticklabels()[0].get_fontsize() == 7


def test_a_style_sheet_gives_the_lines_and_the_grid():
    pens = cycler(color="kkr", linestyle=["-", "--", ":"])
    look = {"axes.prop_cycle": pens, "lines.linewidth": 0.7, "axes.grid": True, "grid.color": "g"}
    with matplotlib.rc_context(look):
        ax, two = MODELS.plot.roc(), S.plot.tradeoff()
    found = [(e.get_color(), e.get_linestyle(), e.get_linewidth()) for e in lines(ax, "curve")]
    assert found == [("k", "-", 0.7), ("k", "--", 0.7), ("r", ":", 0.7)]
    assert ax.get_xgridlines()[0].get_visible() and ax.get_xgridlines()[0].get_color() == "g"
    assert [lines(two, gid)[0].get_linestyle() for gid in ("precision", "recall")] == ["-", "--"]


def test_a_file_has_the_users_size_and_resolution(tmp_path):
    with matplotlib.rc_context({"figure.figsize": (3, 2), "savefig.dpi": 200}):
        save_plot(S, "roc", tmp_path / "a.png")
    assert imread(tmp_path / "a.png").shape[:2] == (400, 600)


@pytest.mark.parametrize("name", PLOTS)
def test_curve_kwargs_reach_the_curve(name):
    ax = PLOTS[name](ax=new_axes(), curve_kwargs={"ls": ":", "lw": 3.25, "c": "teal"})
    curves = [line for line in ax.lines if line.get_gid() in ("curve", "precision", "positives")]
    looks = {(e.get_linestyle(), e.get_linewidth(), e.get_color()) for e in curves}
    assert looks == {(":", 3.25, "teal")}


def test_each_model_or_group_may_have_its_own_line():
    dashes = ["-", "--", ":"]
    ax = MODELS.plot.tradeoff(ax=new_axes(), curve_kwargs=[{"linestyle": d} for d in dashes])
    assert [line.get_linestyle() for line in lines(ax, "recall")] == dashes
    assert ax.get_ylabel() == "Precision and recall (faint)"
    ax = GROUPS.plot.pr(ax=new_axes(), curve_kwargs=[{"lw": 1 + n} for n in range(6)])
    widths = {line.get_label().split(" (")[0]: line.get_linewidth() for line in lines(ax, "curve")}
    assert widths == dict(zip(GROUPS, range(1, 7), strict=True))
    with pytest.raises(th.InputError, match="2 of 3 curves"):
        MODELS.plot.roc(curve_kwargs=[{}, {}])


@pytest.mark.parametrize("name", ["roc", "counts", "mean", "models", "groups"])
def test_either_way_to_have_no_title_gives_the_room_back(name):
    draw = (PLOTS | WITHOUT_A_CURVE)[name]
    titled, by_keyword, by_call = draw(), draw(title=""), draw()
    by_call.set_title("")
    ours = {titled.get_title("left"), titled.texts[0].get_text()}
    for ax in (titled, by_keyword, by_call):
        rendered(ax.figure)
        shown = {each.get_text() for each in visible_text(ax)}
        assert shown & ours == (ours if ax is titled else set())
    assert by_call.bbox.y1 == pytest.approx(by_keyword.bbox.y1, abs=2)
    assert by_call.bbox.y1 > titled.bbox.y1 + 25


def test_a_title_stays_text():
    ax = S.plot.pr(title=r"$5 to $10, or $\bad{$")
    rendered(ax.figure)
    assert ax.get_title("left") == r"\$5 to \$10, or \$\bad{\$"


@pytest.mark.parametrize("kind", ["pr", "roc", "det", "gain"])
def test_marks_can_be_left_out_or_kept_in_an_overlay(kind):
    ax = getattr(S.plot, kind)(ax=new_axes(), marks=False, point=0.5)
    assert not drawn(ax, "mark") and len(drawn(ax, "point")) == 1
    assert not [each for each in ax.texts if each.get_gid() == "arrow"]
    ax = new_axes()
    for s in (S, SWEEPS["grades"]):
        getattr(s.plot, kind)(ax=ax, marks=True)
    assert len({line.get_color() for line in lines(ax, "mark")}) == 2


def test_a_comparison_without_marks_has_no_points():
    assert len(drawn(MODELS.plot.roc(), "point")) == 3
    assert not drawn(MODELS.plot.roc(marks=False), "point")


def test_the_legend_gives_the_widened_interval():
    wins = np.sign(LOGITS[LABELS, None] - LOGITS[~LABELS]) / 2 + 0.5
    low, high = S.roc_auc_interval()
    ax = S.plot.roc(label="marker", legend="interval", marks=False)
    assert legend(ax) == [f"marker, AUC {wins.mean():.2f} ({low:.2f} to {high:.2f})"]
    assert ax.get_legend().get_title().get_text() == "95% intervals"
    assert legend(S.plot.roc(label="marker", legend="label", marks=False)) == ["marker"]
    assert S.plot.roc(legend="label", marks=False).get_legend() is None


def test_the_legend_agrees_with_the_intervals_given_elsewhere():
    rare = S.project(prevalence=0.1)
    low, high = rare.bootstrap().average_precision
    assert legend(rare.plot.pr(legend="interval"))[0].endswith(f"({low:.2f} to {high:.2f})")
    c = th.compare(LABELS, {"a": LOGITS, "b": LOGITS.round()}, confidence_level=0.8, rng=3)
    low, high = c.to_dict()["models"]["a"]["average_precision_interval"]
    ax = c.plot.pr(legend="interval")
    assert legend(ax)[0].endswith(f"({low:.2f} to {high:.2f})")
    assert ax.get_legend().get_title().get_text() == "80% intervals"


def test_an_interval_needs_to_know_what_the_weights_are():
    with pytest.raises(th.InputError, match=r"legend='interval'.*weight_kind"):
        th.sweep(LABELS, LOGITS, sample_weight=WEIGHTS).plot.roc(legend="interval")
    assert not pyplot.get_fignums()


def test_plots_of_clusters_say_what_their_intervals_rest_on():
    s = th.sweep(LABELS, logistic(LOGITS), cluster=np.arange(400) // 10)
    assert legend(s.plot.calibration())[-1].endswith("approximate")
    ax = s.project(prevalence=0.1).plot.roc(legend="interval")
    assert ax.texts[0].get_text().endswith("from 400 rows of 40 clusters")
    assert ax.get_legend().get_title().get_text().endswith("approximate")


def test_a_stratum_without_rows_leaves_no_interval():
    sampled = {"sample_weight": np.full(400, 2.0), "weight_kind": "sampling", "strata": [0.75]}
    s = th.sweep(LABELS, logistic(LOGITS) / 2, **sampled)
    with pytest.warns(th.DataWarning, match="No interval is drawn.*has no rows"):
        assert not drawn(s.plot.calibration(), "interval")
    with pytest.warns(th.DataWarning, match="No interval is drawn.*has no rows"):
        assert legend(s.plot.pr(legend="interval"))[0].endswith("(no interval)")


def assert_lies_like(ax, scores, bend):
    places = ax.transData.transform(np.column_stack([scores, scores * 0]))[:, 0]
    fitted = np.polyval(np.polyfit(bend(scores), places, 1), bend(scores))
    assert np.abs(places - fitted).max() < 0.5  # of a pixel
    assert ax.bbox.x0 <= places.min() and places.max() <= ax.bbox.x1


@pytest.mark.parametrize("kind", ["tradeoff", "scores", "cost"])
@pytest.mark.parametrize(
    ("scale", "bend", "remark"),
    [("linear", np.array, ""), ("logit", logit, " (logit scale)"), ("log", np.log, " (log scale)")],
)
def test_a_chosen_scale_is_the_one_named(kind, scale, bend, remark):
    scores, costs = logistic(4 * LOGITS), {"cost_fp": 1, "cost_fn": 1} if kind == "cost" else {}
    ax = getattr(th.sweep(LABELS, scores).plot, kind)(ax=new_axes(), scale=scale, **costs)
    assert_lies_like(ax, scores, bend)
    assert ax.get_xlabel().removesuffix(remark).endswith(("threshold", "Score"))
    assert ax.get_xlabel().endswith(remark) and (scale == "linear" or 0 not in ax.get_xticks())


@pytest.mark.parametrize("scale", [None, "logit", "log"])
def test_a_scale_that_makes_room_for_zero_says_so(scale):
    scores = np.r_[0, 1, logistic(5 * LOGITS[2:])]
    ax = th.sweep(LABELS, scores).plot.tradeoff(ax=new_axes(), scale=scale)
    assert_lies_like(
        ax, scores[2:] if scale else np.sort(scores)[40:-40], np.log if scale == "log" else logit
    )
    assert ax.get_xlabel().endswith("linear near 0)" if scale == "log" else "linear near 0 and 1)")


@pytest.mark.parametrize("name", SWEEPS)
@pytest.mark.parametrize("scale", ["linear", "logit", "log"])
def test_any_scores_take_a_scale_or_refuse_it(name, scale):
    s, most = SWEEPS[name], {"logit": 1}.get(scale, np.inf)
    if scale != "linear" and not 0 <= s.thresholds.min() <= s.thresholds.max() <= most:
        with pytest.raises(th.InputError, match=f"scale='{scale}' needs scores.*'linear'"):
            s.plot.scores(scale=scale)
        assert not pyplot.get_fignums()
        return
    ax = s.plot.scores(ax=new_axes(), scale=scale)
    assert (scale in ax.get_xlabel()) == (scale != "linear") and len(ax.get_xticks())
    assert drawn(ax, "positives")[0][1:-1:2, 1].sum() == pytest.approx(min(s.n_positives, 1))


def test_a_scale_holds_for_an_overlay_and_its_label_follows_the_user():
    ax = S.plot.tradeoff(scale="log")
    assert SWEEPS["grades"].plot.tradeoff(ax=ax).get_xlabel().endswith("(log scale)")
    with pytest.raises(th.InputError, match="of 0 or more"):
        SWEEPS["logits"].plot.tradeoff(ax=ax)
    assert MODELS.plot.tradeoff(scale="linear").get_xscale() == "linear"
    ax.set_xscale("linear")
    rendered(ax.figure)
    assert ax.get_xlabel() == "Flag when score ≥ threshold"
