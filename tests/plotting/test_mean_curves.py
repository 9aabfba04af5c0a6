"""The mean of folds, against scikit-learn's curve of each."""

import numpy as np
import pytest
from sklearn import metrics

import thresholds as th
from tests.plotting.drawn import drawn, legend, lines, new_axes, texts
from tests.plotting.kinds_of_scores import LABELS, LOGITS, WEIGHTS

FOLDS = np.arange(400) % 10
PLACES = np.random.default_rng(0).uniform(0, 1, 50)


def each_fold(function, scores, weights=None):
    sizes = np.ones(400) if weights is None else weights
    return [
        function(LABELS[rows], scores[rows], sample_weight=sizes[rows])
        for rows in np.arange(10)[:, None] == FOLDS
    ]


def area(ax):
    x, y = lines(ax, "curve")[0].get_path().vertices.T
    return np.trapezoid(y, x)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("scores", [LOGITS, LOGITS.round()])
def test_the_mean_roc_curve_and_its_spread(scores, weights):
    g = th.sweep_groups(LABELS, -scores, FOLDS, sample_weight=weights, lower_is_positive=True)
    ax = g.plot.roc(ax=new_axes(), mean=True)
    curves = each_fold(metrics.roc_curve, scores, weights)
    heights = np.array([np.interp(PLACES, fpr, tpr) for fpr, tpr, _ in curves])
    np.testing.assert_allclose(np.interp(PLACES, *drawn(ax, "curve")[0].T), heights.mean(axis=0))
    areas = np.array(each_fold(metrics.roc_auc_score, scores, weights))
    assert area(ax) == pytest.approx(areas.mean()) and len(drawn(ax, "each")) == 10
    spread = f"{areas.mean():.3f} ± {areas.std(ddof=1):.3f}"
    assert legend(ax) == [f"mean of 10 groups (ROC AUC {spread})", "± 1 standard deviation"]


@pytest.mark.parametrize("scores", [LOGITS, LOGITS.round()])
def test_the_mean_pr_curve_and_its_spread(scores):
    ax = th.sweep_groups(LABELS, scores, FOLDS).plot.pr(ax=new_axes(), mean=True)
    assert area(ax) == pytest.approx(np.mean(each_fold(metrics.average_precision_score, scores)))
    curves, band = each_fold(metrics.precision_recall_curve, scores), ax.collections[0].get_paths()
    for at in 0.3 + 0.7 * PLACES:  # before it, the folds may not differ at all
        heights = [precision[recall >= at][-1] for precision, recall, _ in curves]
        low = np.mean(heights) - np.std(heights, ddof=1)
        assert [band[0].contains_point((at, low + step)) for step in (-1e-6, 1e-6)] == [False, True]


@pytest.mark.parametrize("kind", ["roc", "pr"])
def test_long_curves_keep_their_mean_area(kind):
    rng = np.random.default_rng(0)
    labels = rng.random(60_000) < 0.2
    g = th.sweep_groups(labels, rng.normal(size=60_000) + labels, np.arange(60_000) % 3)
    ax = getattr(g.project(prevalence=0.1).plot, kind)(ax=new_axes(), mean=True)
    name = "roc_auc" if kind == "roc" else "average_precision"
    areas = [getattr(each, name) for each in g.project(prevalence=0.1).values()]
    assert area(ax) == pytest.approx(np.mean(areas), abs=1e-3)
    assert len(drawn(ax, "curve")[0]) < 6000


def test_the_mean_of_classes_is_the_macro_average():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    scores = np.eye(3)[truth] + rng.normal(size=(300, 3))
    ax = th.sweep_classes(truth, scores).plot.roc(ax=new_axes(), mean=True, log_fpr=True)
    assert area(ax) == pytest.approx(metrics.roc_auc_score(np.eye(3)[truth], scores))


def test_a_fold_without_a_curve_is_left_out_in_words():
    g = th.sweep_groups(LABELS & (FOLDS > 0), LOGITS, FOLDS)
    ax = g.plot.roc(ax=new_axes(), mean=True, legend="label", point=1)
    assert legend(ax)[:2] == ["mean of 9 groups", "each group at 1"]
    assert texts(ax, "subtitle")[0].endswith("10 groups, less 1 with no curve")
    assert drawn(ax, "point")[0].tolist() == [[s.at(1).fpr, s.at(1).recall] for s in g.values()][1:]


def test_the_mean_ends_where_unscored_rows_end_a_fold():
    scores = np.where(np.arange(400) < 60, np.nan, LOGITS)
    g = th.sweep_groups(LABELS, scores, FOLDS, nan_policy="unflagged")
    x, _ = drawn(g.plot.roc(ax=new_axes(), mean=True), "curve")[0].T
    assert x[-1] == min(s.fpr[-1] for s in g.values()) < 1


def test_two_models_means_share_an_axes():
    ax = new_axes()
    for name, scores in {"fine": LOGITS, "rounded": LOGITS.round()}.items():
        g = th.sweep_groups(LABELS, scores, FOLDS)
        g.plot.roc(ax=ax, mean=True, legend="label", label=name)
    assert ax.get_legend().get_title().get_text() == "mean of 10 groups"
    assert legend(ax) == ["fine", "rounded", "± 1 standard deviation"] and not drawn(ax, "each")


@pytest.mark.parametrize(
    ("folds", "keywords", "message"),
    [
        (FOLDS * 0, {}, "needs two groups"),
        (FOLDS, {"legend": "interval"}, "no confidence interval"),
        (FOLDS, {"marks": True}, "no thresholds to mark"),
    ],
)
def test_what_a_mean_cannot_show_is_refused(folds, keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.sweep_groups(LABELS, LOGITS, folds).plot.roc(mean=True, **keywords)
