"""What is drawn, against scikit-learn and direct counts."""

from itertools import pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import calibration, metrics

import thresholds as th
from tests.plotting.drawn import drawn, legend, texts
from tests.plotting.kinds_of_scores import LABELS, LOGITS, SWEEPS, WEIGHTS, coarse_sweep, logistic
from thresholds.plotting.style import roundest, written


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_the_area_under_the_drawn_steps_is_average_precision(ax):
    th.sweep(LABELS, LOGITS, sample_weight=WEIGHTS).plot.pr(ax=ax)
    x, y = next(line for line in ax.lines if line.get_gid() == "curve").get_path().vertices.T
    assert ((np.diff(x) == 0) | (np.diff(y) == 0)).all()
    expected = metrics.average_precision_score(LABELS, LOGITS, sample_weight=WEIGHTS)
    assert np.trapezoid(y, x) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("labels", "scores", "best"),
    [([0, 1, 1, 0], [0.9, 0.7, 0.5, 0.2], 2 / 3), ([1] + [0] * 7, [0.3] * 8, 1 / 8)],
)
def test_no_point_is_invented_at_precision_one(ax, labels, scores, best):
    assert drawn(th.sweep(labels, scores).plot.pr(ax=ax), "curve")[0][:, 1].max() == best


def test_roc_matches_scikit_learn_in_either_direction(ax):
    th.sweep(LABELS, -LOGITS, lower_is_positive=True).plot.roc(ax=ax)
    fpr, recall, _ = metrics.roc_curve(LABELS, LOGITS, drop_intermediate=False)
    np.testing.assert_allclose(drawn(ax, "curve")[0], np.column_stack([fpr, recall]))


def test_det_passes_through_the_points_of_scikit_learn(ax):
    line = drawn(SWEEPS["logits"].plot.det(ax=ax), "curve")[0]
    points = np.column_stack(metrics.det_curve(LABELS, LOGITS)[:2])
    assert np.linalg.norm(points[:, None] - line, axis=2).min(axis=1).max() < 1e-12


def test_gain_is_the_share_of_positives_among_the_top_rows(ax):
    x, y = drawn(SWEEPS["logits"].plot.gain(ax=ax), "curve")[0].T
    np.testing.assert_allclose(x, np.arange(401) / 400)
    np.testing.assert_allclose(y[1:], LABELS[np.argsort(-LOGITS)].cumsum() / LABELS.sum())


def test_cost_takes_its_costs_from_the_point(ax):
    s = SWEEPS["logits"]
    x, y = drawn(s.plot.cost(ax=ax, point=s.pick(cost_fp=1, cost_fn=4)), "curve")[0].T
    flagged = x[:, None] <= LOGITS
    np.testing.assert_array_equal(y, (flagged & ~LABELS).sum(1) + 4 * (~flagged & LABELS).sum(1))
    assert drawn(ax, "point")[0][0, 1] == y.min()


@pytest.mark.parametrize("lower", [False, True])
def test_net_benefit_follows_its_formula(ax, lower):
    risks = np.round(logistic(LOGITS - 1) * 64) / 64
    s = th.sweep(LABELS, 1 - risks if lower else risks, lower_is_positive=lower)
    x, y = drawn(s.plot.net_benefit(ax=ax), "curve")[0].T
    flagged = risks >= x[:, None]
    expected = ((flagged & LABELS).sum(1) - (flagged & ~LABELS).sum(1) * x / (1 - x)) / 4
    shown = expected > ax.get_ylim()[0]
    assert shown.sum() > 500
    np.testing.assert_allclose(y[shown], expected[shown], atol=1e-9)


def test_calibration_matches_scikit_learn(ax):
    th.sweep(LABELS, logistic(LOGITS)).plot.calibration(ax=ax, n_bins=7)
    observed, predicted = calibration.calibration_curve(LABELS, logistic(LOGITS), n_bins=7)
    np.testing.assert_allclose(drawn(ax, "curve")[0][::-1], np.column_stack([predicted, observed]))


@pytest.mark.parametrize("kind", [None, "sampling"])
def test_calibration_is_weighted_and_has_intervals_if_the_weights_have_a_kind(ax, kind):
    risks = logistic(LOGITS)
    th.sweep(LABELS, risks, sample_weight=WEIGHTS, weight_kind=kind).plot.calibration(
        ax=ax, n_bins=2
    )
    halves = risks >= 0.5, risks < 0.5
    expected = [np.average(np.c_[risks, LABELS][each], 0, WEIGHTS[each]) for each in halves]
    np.testing.assert_allclose(drawn(ax, "curve")[0], expected)
    bars = zip(drawn(ax, "interval"), expected, strict=False)
    assert sum(low < rate < high for ((_, low), (_, high)), (_, rate) in bars) == (2 if kind else 0)


def test_the_histogram_counts_each_class_between_its_edges(ax):
    th.sweep(LABELS, LOGITS, sample_weight=WEIGHTS).plot.scores(ax=ax)
    x, y = drawn(ax, "positives")[0].T
    expected = np.histogram(LOGITS[LABELS], x[::2], weights=WEIGHTS[LABELS])[0]
    np.testing.assert_allclose(y[1:-1:2], expected / WEIGHTS[LABELS].sum(), atol=1e-12)


@pytest.mark.parametrize("name", ["infinite", "grades", "p-values", "big integers", "crowded"])
def test_the_histogram_loses_no_row(ax, name):
    SWEEPS[name].plot.scores(ax=ax)
    for side in ("positives", "negatives"):
        assert drawn(ax, side)[0][1:-1:2, 1].sum() == pytest.approx(1)


def test_the_matrix_shows_projected_counts(ax):
    th.sweep([1, 1, 0, 0], [4, 2, 3, 1]).project(0.1, 10_000).plot.confusion(ax=ax, point=4)
    shown = [text.get_text() for text in ax.texts]
    names = "caught (TP)", "missed (FN)", "false alarms (FP)", "rightly left alone (TN)"
    assert [shown[shown.index(name) - 1] for name in names] == ["500", "500", "0", "9,000"]


@pytest.mark.parametrize("name", ["logits", "crowded", "grades", "p-values", "big integers"])
def test_each_mark_lies_where_its_threshold_does(ax, name):
    s = SWEEPS[name]
    s.plot.pr(ax=ax)
    marks = list(zip(texts(ax, "mark-label"), drawn(ax, "mark"), strict=True))
    assert len(marks) >= 4
    for text, (spot,) in marks:
        plain = text.replace(",", "").replace("\N{MINUS SIGN}", "-")
        point = s.at(int(plain) if plain.isdigit() else float(plain))
        assert tuple(spot) == (point.recall, point.precision)


@pytest.mark.parametrize("lower", [False, True])
def test_arrows_point_the_way_the_threshold_rises(ax, lower):
    th.sweep(LABELS, -LOGITS if lower else LOGITS, lower_is_positive=lower).plot.roc(ax=ax)
    arrows = [text for text in ax.texts if text.get_gid() == "arrow"]
    assert [sum(arrow.xy) > sum(arrow.xyann) for arrow in arrows] == [lower, lower]


def test_a_point_brings_its_requirements_and_the_chance_line_follows_projection(ax):
    s = SWEEPS["projected"]
    point = s.pick(min_precision=0.03, min_recall=0.2)
    s.plot.pr(ax=ax, point=point)
    floor, recall = drawn(ax, "limit")
    assert (set(floor[:, 1]), set(recall[:, 0])) == ({0.03}, {0.2})
    assert drawn(ax, "chance")[0][0, 1] == pytest.approx(0.01)
    assert drawn(ax, "point")[0].tolist() == [[point.recall, point.precision]]


def test_a_point_from_other_data_is_counted_again(ax):
    s = SWEEPS["logits"]
    point, rare = s.pick(min_precision=0.6), s.project(prevalence=0.01)
    rare.plot.pr(ax=ax, point=point)
    assert drawn(ax, "point")[0][0, 1] == rare.at(point.threshold).precision < 0.1


@pytest.mark.parametrize("kind", ["pr", "roc", "tradeoff"])
def test_bands_are_labelled_pointwise(ax, kind):
    s = SWEEPS["grades"]
    getattr(s.plot, kind)(ax=ax, bands=s.bootstrap(50, confidence_level=0.9))
    assert legend(ax)[-1] == "90% pointwise band"
    assert len(ax.collections) == 1 + (kind == "tradeoff")


def test_an_overlay_has_two_colours_one_floor_and_no_marks(ax):
    SWEEPS["logits"].plot.pr(ax=ax, label="old", min_precision=0.8, point=1)
    SWEEPS["grades"].plot.pr(ax=ax, label="new", min_precision=0.8, point=4)
    assert len({line.get_color() for line in ax.lines if line.get_gid() == "curve"}) == 2
    assert [len(drawn(ax, gid)) for gid in ("limit", "chance", "point", "mark")] == [1, 1, 2, 0]
    assert [entry.split()[0] for entry in legend(ax)] == ["old", "new"]


def test_an_overlay_widens_the_score_axis(ax):
    SWEEPS["grades"].plot.tradeoff(ax=ax, label="grades")
    SWEEPS["logits"].plot.tradeoff(ax=ax, label="logits")
    assert ax.get_xlim()[0] < LOGITS.min() and ax.get_xlim()[1] > 5


@pytest.mark.parametrize("kind", ["pr", "tradeoff"])
def test_thinning_keeps_every_peak_and_dip(ax, kind):
    rng = np.random.default_rng(1)
    labels = rng.random(300_000) < 0.2
    labels[5_003:5_403], labels[5_403:6_000] = True, False  # a spike narrower than a pixel
    s = th.sweep(labels, -np.arange(len(labels)))
    getattr(s.plot, kind)(ax=ax)
    x, y = drawn(ax, "curve" if kind == "pr" else "precision")[0].T
    assert len(x) < 10_000
    full = s.recall if kind == "pr" else s.thresholds
    edges = np.linspace(full.min(), full.max(), 101)
    pad = (edges[1] - edges[0]) / 5
    for low, high in pairwise(edges):
        exact = s.precision[(full >= low) & (full <= high)]
        thinned = y[(x >= low - pad) & (x <= high + pad)]
        assert thinned.max() >= exact.max() and thinned.min() <= exact.min()


def test_a_coarse_sweep_is_marked_only_at_thresholds_that_it_has(ax):
    s = coarse_sweep(LABELS, LOGITS, 30)
    s.plot.roc(ax=ax)
    for text, (spot,) in zip(texts(ax, "mark-label"), drawn(ax, "mark"), strict=True):
        flagged = float(text.replace("\N{MINUS SIGN}", "-")) <= LOGITS
        assert tuple(spot) == (flagged[~LABELS].mean(), flagged[LABELS].mean())
    assert texts(ax, "subtitle")[0].endswith("coarse sweep") and len(drawn(ax, "mark")) >= 4


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (0.31, 0.72, "0.5"),
        (0.9981, 0.9997, "0.999"),
        (0.0007, 0.004, "0.001"),
        (7e9, 2e10, "1e10"),
        (7e-7, 2e-6, "1e\N{MINUS SIGN}6"),
        (-3.0, 2.0, "0"),
        (-13.0, -7.0, "\N{MINUS SIGN}10"),
        (2**62 + 1, 2**62 + 9, "4,611,686,018,427,387,910"),
    ],
)
def test_round_numbers(low, high, text):
    assert written(roundest(low, high)) == text
