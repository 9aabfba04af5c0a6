"""Models judged at a deployed threshold."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import thresholds as th


def named_old(scores):
    return pd.Series(scores, name="old")


@pytest.fixture(scope="module")
def month(spam):
    """A policy picked on half of the emails, and the labels and scores of the other half."""
    y, scores = spam["label"], spam["boosting"]
    policy = th.sweep(y[::2], named_old(scores[::2])).pick(min_precision=0.9, confidence_level=0.95)
    return policy, y[1::2], scores[1::2]


def test_scores_on_another_scale_fail_and_get_a_matching_threshold(month):
    policy, y, old = month
    models = {"old": old, "new": old * 0.6}
    assert th.compare(y, models, min_precision=0.9, baseline="old").passed
    c = th.compare(y, models, policy=policy)
    assert (c.status, c.baseline, c.regressed) == ("fail", "old", {"old": False, "new": True})
    assert c.points["new"].flagged == (old * 0.6 >= policy.threshold).sum()
    match = c.matching["new"]
    assert match.predict(old * 0.6).tolist() == policy.predict(old).tolist()
    assert (
        f">= {match.short_threshold}" in str(c)
        and f">= {match.short_threshold}" in c.findings["new"]
    )
    assert c.to_dict()["models"]["new"]["matching"]["threshold"] == match.threshold


def test_a_model_that_flags_nothing_fails(month):
    policy, y, old = month
    c = th.compare(y, {"old": old, "new": old / 100}, policy=policy)
    assert (c.status, c.winner, c.points["new"].flagged) == ("fail", "old", 0)
    assert "undefined" in str(c)


def test_more_recall_does_not_excuse_a_missed_floor(month):
    policy, y, old = month
    c = th.compare(y, {"old": old, "new": old * 8}, policy=policy)
    assert c.points["new"].recall > c.points["old"].recall
    assert (c.status, c.winner) == ("fail", None)
    assert "precision" in c.findings["new"] and not c.to_dict()["models"]["new"]["feasible"]
    assert (
        th.compare(y, {"old": old, "new": old * 8}, policy=policy, min_precision=0.5).winner
        == "new"
    )


def test_a_miss_is_inconclusive_until_it_is_shown(month):
    policy, y, old = month
    models, seen = {"old": old, "new": old.copy()}, th.sweep(y, old).at(policy.threshold).precision
    nearly = th.compare(y, models, policy=policy, min_precision=seen + 0.002)
    assert th.compare(y, models, policy=policy).passed
    assert nearly.status == "inconclusive" and "more than chance" in repr(nearly)
    far = th.compare(y, models, policy=policy, min_precision=0.99)
    assert (far.status, any(far.regressed.values())) == ("fail", False)


@pytest.mark.parametrize(("lost", "gained"), [(5, 0), (7, 0), (12, 4), (15, 4), (60, 42), (60, 35)])
@pytest.mark.parametrize("as_counts", [False, True])
def test_on_recall_it_is_the_exact_mcnemar_test(lost, gained, as_counts):
    y, old, new = np.array([[1, 1, 0], [1, 0, 1], [1, 1, 1], [0, 0, 0]]).T
    sizes, options = [lost, gained, 300, 300], {"n_resamples": 200_000}
    if as_counts:
        options |= {"sample_weight": sizes, "weight_kind": "frequency"}
    else:
        y, old, new = (each.repeat(sizes) for each in (y, old, new))
    policy = th.sweep([1, 0], named_old([1, 0])).pick(maximize="recall")
    with pytest.warns(th.DataWarning, match="two distinct"):
        c = th.compare(y, {"old": old, "new": new}, policy=policy, **options)
    pvalue = binomtest(lost, lost + gained, alternative="greater").pvalue
    assert 1 - c.difference("old", "new").ahead == pytest.approx(pvalue, abs=0.002)
    assert c.regressed["new"] == (pvalue <= 0.025)


def test_flipped_rows_are_numbered_as_given():
    y, policy = [-100, 1, 1, 0, 0, 1], th.sweep([1, 0], named_old([5, 0])).pick()
    models = {"old": [9, 9, 1, 9, 1, 8], "new": [1, 1, 9, 2, 7, 8]}
    with pytest.warns(th.DataWarning, match="worse than chance"):
        c = th.compare(y, {**models, "bad": [0, 1, 2, 8, 9, 3]}, policy=policy, ignore_label=-100)
    assert c.flipped_rows("old", "new").to_numpy().tolist() == [
        [1, "newly_missed", False],
        [2, "newly_caught", True],
        [3, "cleared_false_alarms", True],
        [4, "new_false_alarms", False],
    ]


def test_rows_that_the_new_model_does_not_score(month):
    policy, y, old = month
    models = {"old": old, "new": np.where((y == 1) & (np.arange(len(y)) % 3 == 0), np.nan, old)}
    assert th.compare(y, models, policy=policy, nan_policy="unflagged").regressed["new"]
    with pytest.warns(th.DataWarning, match="not missing at random"):
        assert th.compare(y, models, policy=policy, nan_policy="omit").status == "inconclusive"


def test_too_few_clusters_leave_it_open(month):
    policy, y, old = month
    c = th.compare(y, {"old": old, "new": old * 0.6}, policy=policy, cluster=np.arange(len(y)) % 5)
    assert c.status == "inconclusive" and "unlike the 5 seen" in str(c)


def decisions(*kinds):
    """Labels and two models' scores, from lines of a count, a label and the two decisions."""
    sizes, *columns = np.array(kinds).T
    y, old, new = (each.repeat(sizes) for each in columns)
    jitter = np.arange(len(y)) % 3 / 10
    return y, {"old": old + jitter, "new": new + jitter}


def at_one(**keywords):
    return th.sweep([1, 0], named_old([1, 0])).pick(**keywords)


@pytest.mark.parametrize("false_alarms", [20, 36, 37, 55, 56, 75, 76, 120])
def test_a_winner_and_a_failure_are_those_of_exact_tests(false_alarms):
    """The new model catches 60 more positives, at the price of more false alarms."""
    y, models = decisions(
        (440, 1, 1, 1), (60, 1, 0, 1), (20, 0, 1, 1), (false_alarms - 20, 0, 0, 1), (900, 0, 0, 0)
    )
    c = th.compare(y, models, policy=at_one(min_precision=0.9))
    meets, misses = (
        binomtest(500, 500 + false_alarms, 0.9, alternative=side).pvalue
        for side in ("greater", "less")
    )
    seen = "pass" if meets <= 0.025 else "inconclusive"
    assert c.winner == ("new" if meets <= 0.025 else None)
    assert c.status == ("fail" if misses <= 0.0125 else seen)
    assert c.regressed["new"] == (c.status == "fail")
    assert repr(c).startswith(c.status.upper())


@pytest.mark.parametrize("objective", [{"min_precision": 0.8}, {"cost_fp": 4, "cost_fn": "value"}])
def test_a_policy_on_value_gets_no_verdict_on_rows_unless_it_is_asked_for(objective):
    y, models = decisions((200, 1, 1, 1), (60, 1, 1, 0), (10, 1, 0, 1), (900, 0, 0, 0))
    amounts = np.where(models["new"] > models["old"], 1000, 1)
    policy = th.sweep([1, 0], named_old([1, 0]), value=[9, 9]).pick(**objective)
    c = th.compare(y, models, policy=policy, value=amounts)
    assert (c.status, c.winner, c.regressed["new"]) == ("inconclusive", None, False)
    assert "On this data new" in c.reason and "maximize='recall'" in str(c)
    assert th.compare(y, models, policy=policy, value=amounts, maximize="recall").regressed["new"]


def test_a_policy_on_value_still_fails_a_model_that_misses_its_floor():
    y, models = decisions((200, 1, 1, 1), (200, 0, 0, 1), (900, 0, 0, 0))
    policy = th.sweep([1, 0], named_old([1, 0]), value=[9, 9]).pick(min_precision=0.8)
    c = th.compare(y, models, policy=policy, value=np.ones(len(y)))
    assert (c.status, c.winner, c.regressed["new"]) == ("fail", None, True)


def test_a_policy_on_a_function_asks_what_to_test(month):
    _, y, old = month
    policy, models = at_one(maximize=lambda s: s.fbeta(2)), {"old": old * 2, "new": old}
    with pytest.raises(th.InputError, match="maximize='f1'"):
        th.compare(y, models, policy=policy)
    assert th.compare(y, models, policy=policy, maximize="f1").regressed["new"]


def test_a_bare_threshold_is_judged_by_f1(month):
    _, y, old = month
    bare = th.sweep([1, 0], named_old([1, 0])).at(0.5)
    assert th.compare(y, {"old": old, "new": old / 2}, policy=bare).to_dict()["judged_by"] == "f1"


def test_the_order_of_the_models_never_chooses_the_baseline(month):
    policy, y, old = month
    assert th.compare(y, {"new": old / 100, "old": old}, policy=policy).status == "fail"
    models = {"candidate": old / 100, "production": old}
    with pytest.raises(th.InputError, match="Name that one with baseline"):
        th.compare(y, models, policy=policy)
    assert th.compare(y, models, policy=policy, baseline="production").status == "fail"


@pytest.mark.parametrize(("largest", "regressed"), [(1, True), (30, False)])
def test_an_unseen_cluster_is_as_large_as_the_largest_of_either_class(largest, regressed):
    y, models = decisions((300, 1, 1, 1), (25, 1, 1, 0), (600, 0, 0, 0))
    cluster = np.arange(len(y)).clip(max=len(y) - largest)
    c = th.compare(y, models, policy=at_one(maximize="recall"), cluster=cluster)
    assert (c.regressed["new"], c.status) == (regressed, "fail" if regressed else "inconclusive")


def test_the_rows_that_picked_the_threshold_must_show_more():
    y, models = decisions((300, 1, 1, 1), (9, 1, 1, 0), (600, 0, 0, 0))
    own = th.sweep(y, named_old(models["old"])).pick(maximize="f1")
    assert th.compare(y, models, policy=at_one(maximize="f1")).regressed["new"]
    with pytest.warns(th.DataWarning, match="same data"):
        assert not th.compare(y, models, policy=own).regressed["new"]


def test_a_projection_is_not_called_this_data_and_flips_stay_real():
    y, models = decisions((30, 1, 1, 1), (3, 1, 0, 1), (2, 0, 0, 1), (65, 0, 0, 0))
    c = th.compare(y, models, policy=at_one(max_flagged=1), max_flagged=250, volume=766)
    assert c.flips("old", "new").right == 3 and len(c.flipped_rows("old", "new")) == 5
    assert "5 differ" in str(c) and "misses flagged <= 250 as projected to 766 items" in repr(c)
    assert "this data" not in str(c) + " ".join(c.findings.values())


def test_what_cannot_work_is_refused(month):
    policy, y, old = month
    by_group = th.sweep_groups(y, old, np.arange(len(y)) % 2).pick(per_group=True)
    for keywords, message in [
        ({"policy": by_group}, "by group"),
        ({"policy": 0.5}, "bare threshold"),
        ({"policy": policy, "maximize": "f1"}, "Leave out either"),
        ({"policy": policy, "lower_is_positive": {"new": True}}, "opposite"),
    ]:
        with pytest.raises(th.InputError, match=message):
            th.compare(y, {"old": old, "new": old}, **keywords)
