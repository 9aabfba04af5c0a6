import json
import math
import pickle
from dataclasses import astuple
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import thresholds as th
from tests import brute_force
from thresholds.comparing.held_out import CellSplitter, counts_and_merits
from thresholds.comparing.pairs import Model, SharedRows
from thresholds.decide.goal import Goal
from thresholds.stats.resampling import Resamples

MODELS = ["boosting", "logistic", "naive_bayes"]
QUICK = {"n_resamples": 200}
ROWS = st.lists(
    st.tuples(st.booleans(), st.integers(0, 9), st.integers(0, 9), st.integers(1, 3)),
    min_size=2,
    max_size=40,
)


@pytest.fixture(scope="module")
def at_floor(spam):
    return th.compare(spam["label"], pd.DataFrame(spam)[MODELS], min_precision=0.9, **QUICK)


def noisy(rng, n, separations, prevalence=0.3):
    y, shared = rng.random(n) < prevalence, rng.normal(size=n)
    own = (d * y + (shared + rng.normal(size=n)) / 2**0.5 for d in separations)
    return y, dict(zip("abc", own, strict=False))


def test_boosting_wins_at_the_floor_and_naive_bayes_stays_in_the_table(at_floor):
    assert at_floor.winner == "boosting" and at_floor.passed
    assert brute_force.counts(at_floor.points["logistic"]) == (1647, 183, 166, 2605)
    assert at_floor.points["naive_bayes"] is None
    assert at_floor.flips("boosting", "naive_bayes") is None
    assert "72.1% (1,700 of 2,357)" in str(at_floor)
    exported = json.loads(json.dumps(at_floor.to_dict(), allow_nan=False))
    weak = exported["models"]["naive_bayes"]
    assert weak["point"] is None and weak["closest"]["precision"] == pytest.approx(
        0.721256, abs=1e-6
    )
    for model in exported["models"].values():
        for area in ("roc_auc", "average_precision"):
            low, high = model[f"{area}_interval"]
            assert low < model[area] < high


def test_beating_the_other_is_not_enough_when_neither_reaches_the_floor():
    y = np.arange(1000) < 100
    a, b = (np.r_[np.arange(100) < tp, np.arange(900) < fp] for tp, fp in ((99, 396), (98, 555)))
    c = th.compare(y, {"a": a, "b": b}, min_precision=0.9, **QUICK)
    assert c.winner is None and not c and "no model reaches precision >= 90%" in c.reason
    assert "20.0% (99 of 495)" in str(c)


def test_a_few_lucky_rows_do_not_reach_the_floor():
    y = [1, 1, 1] + [0, 0, 1] * 30
    lucky = np.arange(93)[::-1]
    c = th.compare(
        y, {"lucky": lucky, "bad": -lucky * np.arange(93) % 7}, min_precision=0.9, **QUICK
    )
    assert c.points["lucky"] is None and not c.passed and "may be luck" in c.findings["lucky"]
    allowed = th.compare(
        y, {"lucky": lucky, "same": lucky}, min_precision=0.9, min_flagged=3, **QUICK
    )
    assert allowed.points["lucky"].tp == 3


def test_a_model_that_only_just_reaches_the_floor_does_not_win():
    y = np.arange(1000) < 100
    a, b = (np.r_[np.arange(100) < 90, np.arange(900) < fp] for fp in (10, 11))
    c = th.compare(y, {"a": a, "b": b}, min_precision=0.9, baseline="a", **QUICK)
    assert c.winner is None and "only a reaches" in c.reason and "too close to call" in c.reason
    assert c.difference("a", "b").ahead < 0.25
    assert c.passed and not c.regressed["b"] and "b misses precision >= 90%" in repr(c)


@pytest.mark.parametrize("keywords", [{}, {"min_precision": 0.9}, {"cost_fp": 1, "cost_fn": 3}])
def test_the_same_ranking_is_too_close_to_call(spam, keywords):
    models = {"a": spam["logistic"], "b": 2 * spam["logistic"]}
    c = th.compare(spam["label"], models, baseline="a", **keywords, **QUICK)
    assert c.winner is None and c.passed and "too close to call" in c.reason
    assert c.difference("a", "b").interval == (0, 0) and c.auc_test("a", "b").pvalue == 1
    assert astuple(c.flips("a", "b")) == (0, 0, 0, 0)
    assert astuple(c.crossings("a", "b")) == (None, (), 0, 0)


def test_the_baseline_gate(spam):
    models = {name: spam[name] for name in MODELS[:2]}
    worse = th.compare(spam["label"], models, baseline="boosting", **QUICK)
    assert not worse and dict(worse.regressed) == {"boosting": False, "logistic": True}
    assert repr(worse).startswith("FAIL: logistic is worse") and len(repr(worse)) < 240
    assert "worse than boosting" in worse.findings["logistic"]
    better = th.compare(spam["label"], models, baseline="logistic", **QUICK)
    assert better and better.winner == "boosting"
    assert better.to_dict()["judged_by"] == "average_precision"


def test_the_winner_depends_on_where_it_counts():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.3
    noise = rng.normal(size=(2, 4000))
    models = {
        "sharp": noise[0] + y * (1.5 + 3 * rng.normal(size=4000)),
        "broad": noise[1] + 1.5 * y,
    }
    strict = th.compare(y, models, max_fpr=0.01, **QUICK)
    assert strict.winner == "sharp" and strict.crossings("sharp", "broad").recalls
    assert th.compare(y, models, min_recall=0.9, **QUICK).winner == "broad"


@pytest.mark.parametrize("pair", ["asah_s100b_vs_wfns", "asah_s100b_vs_ndka"])
def test_the_paired_delong_test_matches_proc(shared, pair):
    case = json.loads((shared / "data" / "reference.json").read_text())["paired_delong"][pair]
    data, names = pd.read_csv(shared / "data" / "asah.csv"), [case["score1"], case["score2"]]
    found = th.compare(data.outcome, data[names], pos_label="Poor").auc_test(*names)
    expected = case["test"]["value"]
    assert found.statistic == pytest.approx(expected["z"], abs=1e-12)
    assert found.pvalue == pytest.approx(expected["p"], abs=1e-12)
    assert found.interval == pytest.approx(expected["difference_ci95"], abs=1e-12)


def test_frequency_weights_and_direction_change_nothing():
    rng = np.random.default_rng(2)
    y, models = noisy(rng, 300, [2.5, 2])
    weights, keywords = rng.integers(0, 4, 300), {"min_precision": 0.8, **QUICK}
    repeated = th.compare(
        y.repeat(weights), {k: v.repeat(weights) for k, v in models.items()}, **keywords
    )
    weighted = th.compare(
        y,
        {name: -scores for name, scores in models.items()},
        sample_weight=weights,
        weight_kind="frequency",
        lower_is_positive=True,
        **keywords,
    )
    assert astuple(weighted.auc_test("a", "b"))[:2] == pytest.approx(
        astuple(repeated.auc_test("a", "b"))[:2]
    )
    assert weighted.flips("a", "b") == repeated.flips("a", "b")
    assert weighted.difference("a", "b") == repeated.difference("a", "b")


@given(ROWS)
def test_flips_and_dominance_match_the_rows(rows):
    y, a, b, weights = zip(*rows, strict=True)
    assume(any(y))  # or else there is no best F1
    c = th.compare(
        y, {"a": a, "b": b}, maximize="f1", sample_weight=weights, weight_kind="sampling"
    )
    before, after = c.points["a"].predict(a), c.points["b"].predict(b)
    y, w = np.array(y), np.array(weights)
    cases = [y & ~before & after, y & before & ~after, ~y & ~before & after, ~y & before & ~after]
    assert astuple(c.flips("a", "b")) == tuple(w[case].sum() for case in cases)

    def covers(one, other):
        mine, theirs = (
            [cells for _, cells in brute_force.table(y, s, weights)] for s in (one, other)
        )
        return all(any(m[0] >= t[0] and m[1] <= t[1] for m in mine) for t in theirs if t[0])

    found, (a_covers, b_covers) = c.crossings("a", "b"), (covers(a, b), covers(b, a))
    assert found.dominant == (None if a_covers == b_covers else "a" if a_covers else "b")
    assert bool(found.recalls) == (not a_covers and not b_covers)


@given(
    ROWS,
    st.sampled_from(
        [
            {"min_precision": 0.6},
            {"min_recall": 0.7},
            {"max_fpr": 0.4, "maximize": "mcc"},
            {"cost_fp": 3, "cost_fn": 1},
            {"cost_fp": 3, "cost_fn": 1, "max_fpr": 0.6},
            {"min_precision": 0.5, "maximize": lambda s: s.fbeta(2)},
        ]
    ),
    st.booleans(),
)
def test_a_resample_is_judged_as_the_data_is(rows, keywords, projected):
    y, scores, _, _ = zip(*rows, strict=True)
    sweep, goal = th.sweep(y, scores), Goal.parse(**keywords)
    if projected and 0 < sweep.prevalence < 1:
        sweep = sweep.project(prevalence=0.4, volume=1000)
    context = sweep.context
    tally = context.tally
    counts, merits = counts_and_merits(
        context, goal, Resamples(tally, tally.tp[None], tally.fp[None])
    )
    best = merits[goal.is_met(counts, context.rounding)].max(initial=-np.inf)
    try:
        point = sweep.pick(**keywords)
    except th.InfeasibleError:
        assert best == -np.inf
    else:
        expected = point.fbeta(2) if callable(goal.maximize) else goal.merit(point)
        assert best == pytest.approx(expected, abs=1e-9)


def test_halves_of_cells_are_halves_of_rows():
    rng = np.random.default_rng(6)
    y, scores = rng.random(400) < 0.3, rng.integers(3, size=(2, 400))
    models = [Model(th.sweep(y, each).context, 2 - each) for each in scores]
    cells = CellSplitter(SharedRows(y), models, [np.arange(3)] * 2)
    ((a, b),) = cells.split(4000, rng)
    tossed = rng.random((4000, 400)) < 0.5
    by_rows = [
        400 * (half @ (y & (each == 2)).astype(float)) / half.sum(axis=1)
        for each in scores
        for half in (tossed, ~tossed)
    ]
    by_cells = [half.tp[:, 0] for half in (*a, *b)]
    assert np.mean(by_cells, axis=1) == pytest.approx(np.mean(by_rows, axis=1), abs=0.5)
    assert np.cov(by_cells) == pytest.approx(np.cov(by_rows), abs=3)


@pytest.mark.parametrize(
    "keywords",
    [{"cost_fp": 1, "cost_fn": 1}, {"maximize": "accuracy"}, {"maximize": lambda s: s.tp - s.fp}],
)
def test_a_model_does_not_beat_its_own_best_threshold(keywords):
    rng = np.random.default_rng(7)
    for _ in range(3):
        y = rng.random(1000) < 0.5
        scores = y + rng.normal(size=1000)
        c = th.compare(y, {"a": scores, "b": scores > 0.5}, baseline="a", **keywords, **QUICK)
        found = c.difference("a", "b")
        assert c.winner is None and c.passed and found.interval.low < 0 < found.estimate
        assert found.estimate <= found.interval.high


@pytest.mark.parametrize(("clean_rows", "winner"), [(20, None), (90, "a")])
def test_a_winner_has_enough_rows_to_show_that_it_meets_the_floor(clean_rows, winner):
    """A precision of 89% gives 20 right out of 20 in one sample of ten."""
    y = np.arange(1000) < 100
    models = {"a": np.arange(1000) < clean_rows, "b": np.arange(1000) % 2}
    assert th.compare(y, models, min_precision=0.9, **QUICK).winner == winner


@pytest.mark.parametrize(("false_alarms", "winner"), [(55, None), (90, "a")])
def test_a_rival_keeps_a_threshold_until_the_data_rules_it_out(false_alarms, winner):
    y, row = np.arange(2000) < 500, np.arange(2000)
    a = row < 405
    b = (y & (row >= 100)) | (row >= 2000 - false_alarms)
    assert th.compare(y, {"a": a, "b": b}, min_precision=0.9, **QUICK).winner == winner


@pytest.mark.parametrize("keywords", [{"min_precision": 0.5}, {"maximize": lambda s: s.recall}])
def test_rows_without_a_score_are_flagged_in_no_split(keywords):
    y = np.arange(300) < 200
    a = np.where(np.arange(300) < 100, 1.0, 0.0)
    models = {"a": a, "b": np.where(a > 0, a, np.nan)}
    c = th.compare(y, models, nan_policy="unflagged", **keywords, **QUICK)
    assert c.winner == "a" and c.difference("a", "b").estimate == 0.5


@pytest.mark.parametrize("n_rows", [400, 20_000])
def test_positives_without_a_score_earn_no_average_precision_in_a_split(n_rows):
    rng = np.random.default_rng(9)
    y = rng.random(n_rows) < 0.8
    scores = rng.normal(5.0 * y)
    models = {
        name: np.where(y & (rng.random(n_rows) < share), scores, np.where(y, np.nan, scores))
        for name, share in (("few", 0.1), ("most", 0.8))
    }
    c = th.compare(y, models, nan_policy="unflagged", **QUICK)
    low, high = c.difference("most", "few").interval
    assert c.winner == "most" and 0.6 < low < 0.7 < high < 0.8


@pytest.mark.parametrize("keywords", [{}, {"min_precision": 0.9}])
def test_resampling_cells_agrees_with_resampling_rows(keywords):
    rng = np.random.default_rng(3)
    y, models = noisy(rng, 6000, [2.4, 2.3])

    def merit(rows, scores):
        sweep = th.sweep(y[rows], scores[rows])
        return sweep.pick(**keywords).recall if keywords else sweep.average_precision

    samples = (rng.integers(len(y), size=len(y)) for _ in range(300))
    gaps = [merit(rows, models["a"]) - merit(rows, models["b"]) for rows in samples]
    found = th.compare(y, models, confidence_level=None, n_resamples=500, **keywords).difference(
        "a", "b"
    )
    assert found.estimate == pytest.approx(merit(..., models["a"]) - merit(..., models["b"]))
    assert found.interval == pytest.approx(
        np.quantile(gaps, [0.025, 0.975]), abs=0.6 * np.std(gaps)
    )


def test_equal_models_seldom_get_a_winner_and_unequal_ones_do():
    rng = np.random.default_rng(4)

    def winners(separations, times):
        samples = (noisy(rng, 400, separations) for _ in range(times))
        return [th.compare(*each, min_precision=0.8, n_resamples=99).winner for each in samples]

    assert winners([2, 2], 30).count(None) >= 27
    assert winners([3.5, 2], 5).count("a") == 5


def test_more_models_widen_the_interval(spam):
    two = {n: spam[n] for n in MODELS[:2]}
    ten = two | {f"copy {place}": spam["logistic"] for place in range(8)}
    few, many = (th.compare(spam["label"], each, min_precision=0.9) for each in (two, ten))
    narrow, wide = (c.difference(*two).interval for c in (few, many))
    assert wide.low < narrow.low < narrow.high < wide.high
    assert many.difference("logistic", "boosting").interval == (-wide.high, -wide.low)


@pytest.mark.parametrize("keywords", [{"maximize": "accuracy"}, {"maximize": "roc_auc"}])
def test_more_rivals_raise_the_bar_for_a_regression_but_not_for_a_winner(keywords):
    """Of the positives on which they differ, a has 40 and b 20: a one-sided p of 0.007."""
    row = np.arange(1000)
    y, models = row < 500, {"a": row < 440, "b": (row >= 40) & (row < 460)}
    crowd = models | {f"copy {place}": models["b"] for place in range(18)}
    few, many = (th.compare(y, each, baseline="a", **keywords) for each in (models, crowd))
    assert few.winner == many.winner == "a" and "worse than a" in many.findings["b"]
    assert few.regressed["b"] and not many.regressed["b"]


@pytest.mark.parametrize("baseline", [None, "a"])
@pytest.mark.parametrize(
    ("n_rows", "separations", "status"),
    [(60, [3, 3], "inconclusive"), (60, [3, 0.1], "inconclusive"), (3000, [0.3, 0.3], "fail")],
)
def test_too_few_labels_are_no_failure(n_rows, separations, status, baseline):
    y, models = noisy(np.random.default_rng(0), n_rows, separations)
    limits = {"min_precision": 0.9, "min_recall": 0.5, "confidence_level": 0.95}
    c = th.compare(y, models, baseline=baseline, **limits, **QUICK)
    checks = {th.sweep(y, each).check(**limits).status for each in models.values()}
    assert c.status == status == ("fail" if checks == {"fail"} else "inconclusive")
    assert "dropped" not in str(c) and ("too few" in c.reason) == (status == "inconclusive")


def test_models_that_share_their_splits_differ_as_they_do_by_pairs(spam, monkeypatch):
    def interval():
        c = th.compare(spam["label"], {n: spam[n] for n in MODELS}, min_precision=0.9)
        return c.difference(*MODELS[:2]).interval

    together = interval()
    monkeypatch.setattr("thresholds.comparing.held_out._MOST_SHARED_ROWS", 0)
    assert together == pytest.approx(interval(), abs=0.004)


def test_projection_and_certification_reach_the_points(spam):
    models, keywords = (
        {n: spam[n] for n in MODELS[:2]},
        {"min_precision": 0.5, "confidence_level": 0.9},
    )
    c = th.compare(spam["label"], models, prevalence=0.1, volume=1e4, **keywords, **QUICK)
    own = th.sweep(spam["label"], spam["logistic"]).project(0.1, 1e4).pick(**keywords)
    assert c.points["logistic"].threshold == own.threshold and c.winner == "boosting"
    before, after = (c.points[name].predict(spam[name]) for name in ("logistic", "boosting"))
    flips = c.flips("logistic", "boosting")
    assert flips.right + flips.wrong == np.count_nonzero(before != after)
    assert "10,000 items at 10% prevalence" in str(c)


def test_it_is_seeded_pickles_and_outlives_its_input():
    y, models = noisy(np.random.default_rng(5), 200, [2, 1.5])
    keywords = {"maximize": lambda s: s.fbeta(2), "n_resamples": 50}
    c, expected = th.compare(y, models, **keywords), th.compare(y, models, **keywords).to_dict()
    assert th.compare(y, models, rng=1, **keywords).to_dict() != expected
    y[:], models["a"][:] = False, 0
    assert pickle.loads(pickle.dumps(c)).to_dict() == expected
    with pytest.raises(AttributeError):
        c.winner = "b"


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("keywords", [{}, {"min_precision": 0.5}, {"cost_fp": 1, "cost_fn": 1}])
def test_one_class_has_no_winner(label, keywords):
    c = th.compare([label] * 4, {"a": [1, 2, 3, 4], "b": [4, 3, 2, 2]}, **keywords, **QUICK)
    assert c.winner is None and math.isnan(c.auc_test("a", "b").pvalue)
    assert "No winner" in str(c) and json.dumps(c.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("scores", "keywords", "message"),
    [
        ({"a": [1, 0]}, {}, "two models or more"),
        ([[1, 0], [0, 1]], {}, "under a name"),
        ({"a": [1, 0], "b": [1]}, {}, "b has 1 row"),
        ({"a": [1, 0], "b": [1, None]}, {}, "Missing values .* in b"),
        ({"old": [1, 0], "b": [1, 0]}, {"baseline": "olde"}, "Did you mean 'old'"),
        ({"a": [1, 0], "b": [1, 0]}, {"n_resamples": 20}, "Raise n_resamples to 39"),
        ({"a": [1, 0], "b": [1, 0]}, {"sample_weight": [1, 2]}, "weight_kind"),
        ({"a": [1, 0], "b": [1, 0]}, {"rng": "x"}, "rng must be"),
    ],
)
def test_bad_input_is_refused(scores, keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.compare([1, 0], scores, **keywords)


@pytest.mark.parametrize("maximize", [None, "f1", "roc_auc"])
def test_a_useless_model_does_not_pass_for_want_of_clusters(maximize):
    y, models = noisy(np.random.default_rng(0), 1000, [3, 0.1])
    keywords = {"cluster": np.arange(1000) % 5, "maximize": maximize, **QUICK}
    c = th.compare(y, models, baseline="a", **keywords)
    assert c.status == "inconclusive" and "unlike the 5 seen" in repr(c)
    assert th.compare(y, models, baseline="b", **keywords).passed


def test_a_model_far_from_the_floor_has_regressed(spam):
    models = {name: spam[name] for name in ("boosting", "naive_bayes")}
    c = th.compare(spam["label"], models, min_precision=0.9, baseline="boosting", **QUICK)
    assert c.regressed["naive_bayes"] and not c.passed


def test_an_equal_model_at_the_edge_of_the_requirements_seldom_regresses():
    rng, limits = np.random.default_rng(0), {"min_precision": 0.6, "min_recall": 0.6}
    regressed = only_baseline_feasible = 0
    for _ in range(60):
        y = rng.random(600) < 0.3
        models = {name: 1.2 * y + rng.normal(size=600) for name in "ab"}
        c = th.compare(y, models, baseline="a", n_resamples=100, **limits)
        regressed += c.regressed["b"]
        only_baseline_feasible += c.points["a"] is not None and c.points["b"] is None
    assert regressed <= 3 and only_baseline_feasible >= 8


def test_json_says_whether_the_picks_are_certified():
    y, models = [1, 0] * 50, {"a": [2, 1] * 50, "b": [1, 2] * 50}
    asked = [{"min_recall": 0.5}, {"confidence_level": 0.9}]
    found = [th.compare(y, models, **each, **QUICK) for each in [*asked, asked[0] | asked[1]]]
    assert [c.to_dict()["certified"] for c in found] == [False, False, True]


def test_weights_of_no_kind_blame_the_comparison():
    with pytest.raises(th.InputError, match=r"^A comparison on weighted data"):
        th.compare([1, 0], {"a": [2, 1], "b": [1, 2]}, sample_weight=[1, 2])


@pytest.mark.parametrize("names", list(permutations(MODELS)))
def test_the_nearest_to_qualifying_comes_first_in_whatever_order_they_are_named(spam, names):
    models = {name: spam[name] for name in names}
    c = th.compare(spam["label"], models, min_precision=0.99, confidence_level=0.95, **QUICK)
    assert not any(c.points.values()) and c.context.order == MODELS


def test_a_lucky_top_row_does_not_put_a_poor_model_first_and_each_says_why_it_falls_short():
    y = np.arange(1000) < 500
    near = np.r_[np.ones(485), np.zeros(15), np.ones(15), np.zeros(485)]  # 97% right
    lucky = np.r_[2, np.zeros(499), np.ones(500)]
    c = th.compare(y, {"lucky": lucky, "near": near}, min_precision=0.98, **QUICK)
    first, second = str(c).splitlines()[2:4]
    assert first.split()[0] == "near" and first.endswith("infeasible: misses precision >= 98%")
    assert second.split()[0] == "lucky" and second.endswith("infeasible: too few rows")
    c = th.compare(y, {"lucky": lucky, "near": near}, min_precision=0.96, confidence_level=0.95)
    assert "infeasible: too few labels to certify" in str(c).splitlines()[2]


@pytest.mark.parametrize("at_policy", [False, True])
def test_markdown_has_the_answer_first_real_tables_and_names_as_text(at_policy):
    y, scores = noisy(np.random.default_rng(3), 1200, (3, 1))
    models = {"a|*b*": scores["a"][600:], "<i>c": scores["b"][600:]}
    goal = {"min_precision": 0.6}
    if at_policy:
        goal = {"policy": th.sweep(y[:600], scores["a"][:600]).pick(**goal)}
    c = th.compare(y[600:], models, baseline="a|*b*", **goal, **QUICK)
    page = MarkdownIt().enable("table").render(c.to_markdown())
    assert page.startswith("<p><strong>FAIL") and page.count("<table>") == 3
    assert "<td>a|*b*</td>" in page and "<td>&lt;i&gt;c</td>" in page and "<em>" not in page
    assert f"<td>{c.points['a|*b*'].recall:.1%} (" in page


def test_by_roc_auc_a_difference_has_one_interval_and_the_text_says_to_cite_it():
    y, scores = noisy(np.random.default_rng(4), 300, (2, 1, 0.5))
    c = th.compare(y, scores, maximize="roc_auc", **QUICK)
    for pair in c.to_dict()["pairs"]:
        low, high = pair["difference"]["interval"]
        assert pair["roc_auc_interval"] == pytest.approx([low, high])
        assert str(c).count(f"({low:+.4f} to {high:+.4f})") == 1
    assert str(c).count(" to +") == 2 and "Cite the interval of the difference" in str(c)


def test_notes_on_the_method_appear_only_where_they_bear_on_the_result(at_floor):
    assert str(at_floor).splitlines()[-2:] == [
        "",
        "Intervals are at 95%. Those of the tested differences allow for 3 models.",
    ]
    for separations, has_winner in (((3, 0.5), True), ((1, 1), False)):
        c = th.compare(*noisy(np.random.default_rng(0), 400, separations), **QUICK)
        assert (c.winner is not None) == has_winner == ("assumes" in str(c))
