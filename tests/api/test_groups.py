import json
import math
import pickle
from datetime import date
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import thresholds as th
from tests import brute_force

BY_GROUP_V1 = Path(__file__).parent.parent / "stored" / "fixtures" / "policy_by_group_v1.json"

ROWS = st.lists(
    st.tuples(
        st.booleans(), st.integers(0, 8), st.sampled_from(["a", "b", None]), st.integers(1, 3)
    ),
    min_size=1,
    max_size=25,
)
LIMITS = st.sampled_from(
    [
        {"min_precision": Fraction(1, 2)},
        {"max_fpr": Fraction(1, 2)},
        {"min_recall": Fraction(1, 2)},
        {"max_flagged": 3},
        {"min_precision": Fraction(1, 4), "min_recall": Fraction(1, 2)},
    ]
)


@pytest.fixture(scope="module")
def capitals(spam):
    frame = pd.DataFrame(spam)
    return th.sweep_groups(frame.label, frame.boosting, frame.capitals)


def only(rows, group):
    y, scores, _, weights = zip(*(row for row in rows if row[2] == group), strict=True)
    return y, scores, weights


def objective_for(limits):
    name = "precision" if list(limits) == ["min_recall"] else "recall"

    def objective(cells):
        tp, fp, fn, _ = cells
        # Among normal rows alone, the loosest threshold would catch the most.
        return fp if name == "recall" and not tp + fn else brute_force.metrics(*cells)[name]

    return objective


@given(ROWS, st.booleans())
def test_each_group_has_the_counts_of_its_own_rows(rows, lower):
    y, scores, groups, weights = zip(*rows, strict=True)
    g = th.sweep_groups(y, scores, groups, sample_weight=weights, lower_is_positive=lower)
    assert set(g) == set(groups)
    for name, sweep in g.items():
        found = zip(sweep.tp, sweep.fp, sweep.fn, sweep.tn, strict=True)
        expected = brute_force.table(*only(rows, name), lower)
        assert list(zip(sweep.thresholds, found, strict=True)) == expected
    assert g.overall.n_samples == sum(weights)


@given(ROWS, LIMITS, st.booleans())
def test_a_single_threshold_is_the_best_that_suits_every_group(rows, limits, lower):
    y, scores, groups, weights = zip(*rows, strict=True)
    g = th.sweep_groups(y, scores, groups, sample_weight=weights, lower_is_positive=lower)

    def suits(threshold):
        own = (only(rows, name) for name in set(groups))
        matrices = (brute_force.matrix(*o[:2], threshold, o[2], lower) for o in own)
        return all(brute_force.meets(cells, limits) for cells in matrices)

    candidates = [row for row in brute_force.table(y, scores, weights, lower) if suits(row[0])]
    expected = brute_force.pick(candidates, objective_for(limits), {})
    keywords = {name: float(limit) for name, limit in limits.items()}
    assert (g.check(**keywords).status == "fail") == (not candidates)
    if expected is None:
        with pytest.raises(th.InfeasibleError):
            g.pick(**keywords)
        return
    picked = g.pick(**keywords)
    assert picked.point.threshold == expected
    assert sum(point.tp for point in picked.points.values()) == picked.point.tp
    assert g.check(picked).passed


@given(ROWS, LIMITS)
def test_a_threshold_per_group_is_each_groups_own_pick(rows, limits):
    y, scores, groups, weights = zip(*rows, strict=True)
    g = th.sweep_groups(y, scores, groups, sample_weight=weights)
    expected = {
        name: brute_force.pick(brute_force.table(*only(rows, name)), objective_for(limits), limits)
        for name in g
    }
    keywords = {name: float(limit) for name, limit in limits.items()}
    if None in expected.values():
        with pytest.raises(th.InfeasibleError):
            g.pick(per_group=True, **keywords)
        return
    picked = g.pick(per_group=True, **keywords)
    assert picked.thresholds == expected and picked.point is None
    flagged = [score >= expected[group] for score, group in zip(scores, groups, strict=True)]
    assert picked.predict(scores, groups).tolist() == flagged


def test_the_weak_group_of_the_spam_scores_comes_first(capitals):
    verdict = capitals.check(0.174253, min_precision=0.9)
    assert not verdict and verdict.point.precision == 0.9
    assert [(k, v.status) for k, v in verdict.verdicts.items()] == [
        ("few", "fail"),
        ("some", "fail"),
        ("many", "pass"),
    ]
    assert "68.2% (161 of 236)" in str(verdict) and "61.9% to 74.1%" in str(verdict)
    assert "161 of 236" in repr(verdict) and len(repr(verdict)) < 240
    assert verdict.to_dict()["groups"]["few"]["point"]["fp"] == 75


def test_an_infeasible_pick_names_the_group_that_binds(capitals):
    for per_group in (False, True):
        with pytest.raises(
            th.InfeasibleError, match=r"'few' .*53\.2%.* with recall >= 90%"
        ) as caught:
            capitals.pick(min_precision=0.9, min_recall=0.9, per_group=per_group)
        assert "'many'" not in str(caught.value)
        assert isinstance(caught.value.closest, th.OperatingPoint)


def test_groups_that_conflict_are_told_to_have_their_own_thresholds():
    g = th.sweep_groups([1, 0] * 200, [9, 8, 2, 1] * 100, list("aabb") * 100)
    limits = {"min_precision": 0.9, "min_recall": 0.9}
    with pytest.raises(th.InfeasibleError, match=r"falls short in '[ab]'.*per_group=True"):
        g.pick(**limits)
    assert g.check(**limits, confidence_level=0.95).status == "fail"
    assert g.check(**limits, confidence_level=0.95, per_group=True).status == "pass"


def test_a_few_lucky_rows_in_one_group_do_not_pass():
    y = [1] * 20 + [0] * 20 + [1, 0, 0] + [0, 0, 1] * 12
    scores = [9] * 20 + [1] * 20 + [9, 5, 5] + [2] * 36
    verdict = th.sweep_groups(y, scores, ["a"] * 40 + ["b"] * 39).check(min_precision=0.9)
    assert verdict.status == "inconclusive" and "'b'" in verdict.reason
    assert [each.status for each in verdict.verdicts.values()] == ["inconclusive", "pass"]


def test_group_statuses_agree_with_an_inconclusive_search(capitals):
    verdict = capitals.check(min_precision=0.9, confidence_level=0.95)
    assert verdict.status == verdict.verdicts["few"].status == "inconclusive"
    assert "fail" not in [each.status for each in verdict.verdicts.values()]


def test_odd_groups_are_shown():
    y = [1, 0, 1, 1, 0, 0, 1, 0, 1]
    scores = [0.9, 0.1, 0.8, 0.7, 0.2, 0.1, 0.9, 0.2, math.nan]
    groups = ["tiny", "tiny", "all spam", "all spam", "clean", "clean", None, math.nan, "gone"]
    g = th.sweep_groups(y, scores, groups, nan_policy="omit")
    assert list(g) == ["all spam", "clean", "tiny", None] and g.n_dropped == 1
    verdict = g.check(0.5, min_precision=0.9)
    assert verdict.status == "fail" and next(iter(verdict.verdicts)) == "clean"
    for words in ("(no group)", "Nothing is flagged in 1 group: 'clean'", "No negatives", "'gone'"):
        assert words in str(verdict)
    assert g.to_dict()["empty_groups"] == ["gone"] and "(no group)" in g.to_dict()["groups"]
    with pytest.warns(UserWarning, match="'all spam', 'clean'"):
        assert g.roc_auc() == 1


def test_dropped_rows_are_counted_in_their_group():
    g = th.sweep_groups(
        [1, 0, 1, 0, 1],
        [3, None, 2, 1, 5],
        list("aabbb"),
        sample_weight=[1, 1, 1, 1, 0],
        nan_policy="omit",
    )
    assert [(s.n_dropped, s.n_samples) for s in g.values()] == [(1, 1), (0, 2)]


@pytest.mark.parametrize(
    ("ordered", "is_sequence"),
    [
        ([-3, 2, 10], True),
        (["2", "9.5", "10"], True),
        (["2024-12", "2025-01", "2025-10"], True),
        (["Dec 2024", "Feb 2025", "Apr 2025"], True),
        (["2025-W2", "2025-W10", "2026-W1"], True),
        (["31/12/2024", "02/01/2025", "01/02/2025"], True),
        ([date(2024, 12, 1), date(2025, 1, 9), date(2025, 1, 10)], True),
        (["01/03/2025", "02/01/2025", "03/02/2025"], False),
        (["fold2", "Fold3", "fold10"], False),
    ],
)
def test_groups_come_in_their_natural_order(ordered, is_sequence):
    g = th.sweep_groups([1, 0, 1, 0], [4, 3, 2, 1], [None, *ordered[::-1]])
    assert list(g) == [*ordered, None] and g.context.split.is_ordered == is_sequence


@pytest.mark.parametrize("values", [[-128, 127, 0], [-1, 254, 5], [5, 7, 10**12], [0, 253, 7]])
def test_integer_groups_of_any_range(values):
    groups = np.array(values * 100, np.int8 if values[0] == -128 else np.int64)
    g = th.sweep_groups([1, 0, 1] * 100, np.arange(300), groups)
    assert {name: s.n_positives for name, s in g.items()} == dict(
        zip(values, [100, 0, 100], strict=True)
    )


def test_dates_have_one_name_from_any_library(tmp_path):
    days = [date(2025, 1, 1), date(2025, 1, 2)] * 2
    y, scores = [1, 1, 0, 0], [4, 2, 3, 1]
    picked = th.sweep_groups(y, scores, pd.Series(pd.to_datetime(days))).pick(per_group=True)
    for groups in (pl.Series(days), days, [str(day) for day in days]):
        assert th.sweep_groups(y, scores, groups).check(picked, min_precision=1)


def test_projection_keeps_the_differences_and_adds_up(capitals):
    projected = capitals.project(prevalence=0.01, volume=100_000)
    points = [sweep.at(0.5) for sweep in projected.values()]
    for cell in ("tp", "fp", "fn", "tn"):
        total = sum(getattr(point, cell) for point in points)
        assert total == pytest.approx(getattr(projected.overall.at(0.5), cell))
    real = capitals["few"].at(0.5)
    tp, fp = real.tp * 1000 / 1813, real.fp * 99_000 / 2788
    assert points[0].precision == pytest.approx(tp / (tp + fp))
    assert points[0].interval("recall") == pytest.approx(real.interval("recall"))
    assert projected.project(volume=10).overall.prevalence == pytest.approx(0.01)


def test_a_one_class_group_can_be_projected():
    g = th.sweep_groups([1, 0, 0, 0], [4, 3, 2, 1], list("aabb")).project(0.1, 100)
    assert (g["b"].n_positives, g["b"].n_negatives) == (0, pytest.approx(60))


@pytest.mark.parametrize("per_group", [False, True])
def test_a_saved_pick_is_checked_later_on_any_group_that_has_a_threshold(
    capitals, spam, tmp_path, per_group
):
    picked = capitals.project(prevalence=0.2).pick(min_precision=0.8, per_group=per_group)
    picked.save(tmp_path / "p.json")
    policy = th.load_policy(tmp_path / "p.json")
    assert policy.columns["by"] == "capitals" and policy.prevalence == 0.2
    flagged = policy.predict(spam["boosting"], spam["capitals"])
    assert flagged.sum() == policy.counts["tp"] + policy.counts["fp"]
    verdict = capitals.check(policy)
    assert verdict.verdicts["few"].point.precision == picked.points["few"].precision
    later = th.sweep_groups([1, 0], [1, 0], ["few", "new"])
    if per_group:
        with pytest.raises(th.InputError, match="not seen the group 'new'"):
            later.check(policy)
    else:
        assert later.check(policy).verdicts["new"].point.threshold == policy.threshold
    assert "want of rows: 'many', 'some'" in str(
        th.sweep_groups([1, 0], [1, 0], ["few"] * 2).check(policy)
    )
    with pytest.raises(th.InputError, match="does the opposite"):
        th.sweep_groups([1, 0], [1, 0], ["few"] * 2, lower_is_positive=True).check(policy)


def test_a_version_1_policy_by_group_opens_whole(capitals, spam):
    policy, stored = th.load_policy(BY_GROUP_V1), json.loads(BY_GROUP_V1.read_text())
    assert {key: policy.to_dict()[key] for key in stored} == stored
    flagged = policy.predict(spam["boosting"], spam["capitals"])
    assert flagged[spam["label"] == 1].sum() == stored["counts"]["tp"]
    assert capitals.check(policy)


def test_many_groups_at_the_limit_do_not_fail_falsely():
    rng = np.random.default_rng(0)
    groups, scores = np.repeat(np.arange(40), 200), np.ones(8000)
    together = alone = 0
    for _ in range(12):
        g = th.sweep_groups(rng.random(8000) < 0.9, scores, groups)
        limits = {"min_precision": 0.9, "confidence_level": 0.95}
        together += g.check(1, **limits).status == "fail"
        alone += any(sweep.check(1, **limits).status == "fail" for sweep in g.values())
    assert together <= 2 and alone >= 7
    y = rng.random(8000) < np.where(groups == 7, 0.7, 0.9)
    verdict = th.sweep_groups(y, scores, groups).check(1, **limits)
    assert verdict.status == "fail" and next(iter(verdict.verdicts)) == 7


def test_a_certified_pick_holds_in_all_groups_together():
    rng = np.random.default_rng(1)
    groups, y = np.repeat(np.arange(12), 200), np.tile([0, 1], 1200)
    together = alone = 0
    for _ in range(15):
        g = th.sweep_groups(y, rng.normal(2.0 * y), groups)
        limits = {"min_recall": 0.8, "confidence_level": 0.8}
        together += norm.sf(max(g.pick(per_group=True, **limits).thresholds.values()), 2) < 0.8
        alone += norm.sf(max(s.pick(**limits).threshold for s in g.values()), 2) < 0.8
    assert together <= 5 and alone >= 10


def test_a_coarse_pick_bounds_the_recall_that_it_gave_up(spam_csv, capitals):
    coarse = th.sweep_table(spam_csv, score="boosting", by="capitals", max_thresholds=40)
    picked, exact = coarse.pick(min_precision=0.85), capitals.pick(min_precision=0.85)
    assert 0 <= exact.point.recall - picked.point.recall <= picked.point.max_recall_given_up
    assert "An exact sweep would" in str(picked) and "Exact ROC AUC is" in str(coarse)


def test_many_groups_print_the_worst_and_export_them_all():
    groups = np.repeat(np.arange(250), 4)
    y = np.where(groups == 123, np.tile([0, 0, 1, 1], 250), np.tile([1, 1, 0, 0], 250))
    g = th.sweep_groups(y, np.tile([4, 3, 2, 1], 250), groups)
    verdict = g.check(3, min_precision=0.5)
    for result in (g, verdict, g.pick(), g.pick(per_group=True)):
        lines = str(result).splitlines()
        assert len(lines) < 45 and "worst 30 of 250 groups" in str(result)
        assert (
            next(line for line in lines if line[2:3].isdigit() and line[0] == " ").split()[0]
            == "123"
        )
        assert len(result.to_dict()["groups"]) == 250


def test_results_pickle_export_and_stay_unchanged(capitals):
    picked = capitals.pick(maximize=lambda s: s.fbeta(2))
    for result in (capitals.project(0.1), picked, capitals.check(math.inf, max_fpr=0.1)):
        assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
        json.dumps(result.to_dict(), allow_nan=False)
        with pytest.raises(AttributeError):
            result.point = None
    for library in ("pandas", "polars"):
        frame = capitals.to_frame(library)
        assert len(frame) == sum(map(len, capitals.values())) and frame["group"][0] == "few"


def test_a_name_cannot_act_on_the_terminal():
    g = th.sweep_groups([1, 0], [1, 0], ["\x1b[2J", "a\nb"])
    for result in (g, g.check(0, min_precision=1), g.pick()):
        assert "\x1b" not in str(result) and "a\nb" not in str(result)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: th.sweep_groups([1, 0], [1, 0], ["a"]), "groups has 1 row"),
        (lambda g: th.sweep_groups([1, 0], [1, 0], [1, "1"]), "written alike"),
        (
            lambda g: th.sweep_groups(pd.Series([1, 0]), [1, 0], pd.Series(["a", "b"], [1, 0])),
            "different orders",
        ),
        (lambda g: g.check({"few": 0.5}, min_recall=0.5), "No threshold is given for 'many'"),
        (lambda g: g.check(0.5, min_recall=0.5, per_group=True), "a threshold was given"),
        (lambda g: g.check(0.5), "something to check"),
        (lambda g: g.pick(per_group="yes"), "True or False"),
        (lambda g: g.pick(per_group=True).predict([0.5]), "Pass groups"),
        (lambda g: g.roc_auc("mean"), "Choose from: macro"),
    ],
)
def test_bad_input_is_refused(capitals, call, message):
    with pytest.raises(th.InputError, match=message):
        call(capitals)


@pytest.mark.parametrize("max_thresholds", [None, 100])
@pytest.mark.parametrize("keywords", [{"threshold": 0.5}, {}, {"per_group": True}])
def test_a_group_lost_to_missing_values_keeps_a_check_from_passing(keywords, max_thresholds):
    data = pd.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.1, None, None], "g": list("aabb")})
    g = th.sweep_table(
        data, label="y", score="s", by="g", nan_policy="omit", max_thresholds=max_thresholds
    )
    verdict = g.check(**keywords, min_recall=1)
    assert (verdict.status, verdict.context.split.unjudged) == ("inconclusive", ("b",))
    assert "1 of 2 groups" in verdict.reason and "no rows to judge in 'b'" in str(verdict)
    assert g.check(0.95, min_recall=1).status == "fail"


def test_a_group_of_zero_weight_is_only_noted():
    g = th.sweep_groups(
        [1, 0, 1, 1],
        [0.9, 0.1, None, 0.2],
        list("aaab"),
        sample_weight=[1, 1, 1, 0],
        nan_policy="omit",
    )
    verdict = g.check(0.5, min_recall=0.5)
    assert verdict.passed and verdict.context.split.unjudged == () and "'b'" in str(verdict)


DAYS = np.array(["2025-01-01", "2025-01-01T10:30", "2025-01-02T00:00:00.25"], "M8[ns]")


@pytest.mark.parametrize(
    ("spellings", "keys"),
    [
        (
            [DAYS, pd.Series(DAYS), pl.Series(DAYS), pd.Series(DAYS).dt.tz_localize("UTC")],
            ["2025-01-01", "2025-01-01 10:30:00", "2025-01-02 00:00:00.25"],
        ),
        ([[-1, 0, 10], [-1.0, 0.0, 10.0], ["-1.0", "0.00", "10.0"]], ["-1", "0", "10"]),
        ([["007", "7", "7.10"], ["007", "7.0", "7.10"]], ["007", "7", "7.10"]),
    ],
)
def test_a_policy_knows_its_groups_from_any_source(spellings, keys):
    for picked_on in spellings:
        picked = th.sweep_groups([1, 1, 1], [1, 2, 3], picked_on).pick(per_group=True)
        assert set(picked.to_dict()["groups"]) == set(keys)
        for groups in spellings:
            assert picked.predict([2, 2, 2], groups).tolist() == [True, True, False]


def test_names_that_would_share_a_key_are_refused():
    with pytest.raises(th.InputError, match="written alike"):
        th.sweep_groups([1, 0], [2, 1], ["1", "1.0"])
    with pytest.raises(th.InputError, match="written alike"):
        th.sweep_classes(["1", "1.0"], np.eye(2))
    with pytest.raises(th.InputError, match="written alike"):
        th.sweep_groups([1, 0], [2, 1], [1, 1]).check({1: 1, "1.0": 2}, min_recall=1)


def test_one_threshold_may_pass_a_group_by_but_its_own_must_flag_something():
    scores, groups = [0.9, 0.8, 0.1, 0.5, 0.4, 0.2], list("aaabbb")
    g = th.sweep_groups([1, 1, 0, 0, 1, 0], scores, groups)
    picked = g.pick(max_fpr=0)
    assert picked.predict(scores, groups).tolist() == [True] * 2 + [False] * 4
    assert g.check(max_fpr=0) and g.check(picked)
    assert "Nothing is flagged in 1 group: 'b'" in str(picked)
    with pytest.raises(th.InfeasibleError, match="'b'"):
        g.pick(max_fpr=0, per_group=True)
    assert not g.check(max_fpr=0, per_group=True)


@given(ROWS, st.sampled_from([{"max_fpr": 0}, {"max_flagged": 1}, {"min_precision": 0.6}]))
def test_a_threshold_per_group_is_advised_only_when_it_works(rows, limits):
    y, scores, groups, _ = zip(*rows, strict=True)
    g = th.sweep_groups(y, scores, groups)
    try:
        g.pick(**limits)
    except th.InfeasibleError as error:
        if "per_group" in str(error):
            assert g.check(g.pick(**limits, per_group=True))


def test_no_group_flagging_anything_is_no_pick():
    g = th.sweep_groups([0, 1, 0, 0, 1, 0], [0.9, 0.8, 0.1, 0.5, 0.4, 0.2], list("aaabbb"))
    for per_group in (False, True):
        with pytest.raises(th.InfeasibleError) as caught:
            g.pick(max_fpr=0, per_group=per_group)
        assert "per_group" not in str(caught.value)
        assert not g.check(max_fpr=0, per_group=per_group)


def test_the_keys_of_a_verdict_do_not_depend_on_the_number_of_groups():
    def keys(n_groups):
        g = th.sweep_groups([1, 0] * n_groups, [2, 1] * n_groups, np.arange(2 * n_groups) // 2)
        found = g.check(2, min_precision=0.9, confidence_level=0.95).to_dict()
        assert found["is_coarse"] is False
        return list(found), list(found["groups"]["0"]), list(found["groups"]["0"]["evidence"][0])

    assert keys(2) == keys(201)
    by_class = th.sweep_classes([0, 1], np.eye(2)).check(min_recall=1).to_dict()
    assert set(by_class["classes"]) == {"0", "1"} and "groups" not in by_class


@pytest.mark.parametrize("per_group", [False, True])
@pytest.mark.parametrize("floor", [0.7, 0.8, 0.83, 0.85, 0.87, 0.9])
def test_check_and_pick_agree_at_a_confidence_level(spam, per_group, floor):
    g = th.sweep_groups(spam["label"], spam["boosting"], spam["capitals"])
    goal = {"min_precision": floor, "confidence_level": 0.95, "per_group": per_group}
    try:
        picked = g.pick(**goal)
    except th.InfeasibleError:
        assert not g.check(**goal)
    else:
        with pytest.warns(th.DataWarning, match="same data"):
            assert g.check(**goal) and g.check(picked)
