"""Models judged at a deployed threshold."""

import numpy as np
import pytest
from scipy.stats import binomtest

import thresholds as th


@pytest.fixture(scope="module")
def month(spam):
    """A policy picked on half of the emails, and the labels and scores of the other half."""
    y, scores = spam["label"], spam["boosting"]
    policy = th.sweep(y[::2], scores[::2]).pick(min_precision=0.9, confidence_level=0.95)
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


def test_equal_models_pass_unless_both_are_shown_to_miss(month):
    policy, y, old = month
    models, seen = {"old": old, "new": old.copy()}, th.sweep(y, old).at(policy.threshold).precision
    nearly = th.compare(y, models, policy=policy, min_precision=seen + 0.002)
    assert nearly.passed and "Even so" in str(nearly)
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
    policy = th.sweep([1, 0], [1, 0]).pick(maximize="recall")
    with pytest.warns(th.DataWarning, match="two distinct"):
        c = th.compare(y, {"old": old, "new": new}, policy=policy, **options)
    pvalue = binomtest(lost, lost + gained, alternative="greater").pvalue
    assert 1 - c.difference("old", "new").ahead == pytest.approx(pvalue, abs=0.002)
    assert c.regressed["new"] == (pvalue <= 0.025)


def test_flipped_rows_are_numbered_as_given():
    y, policy = [-100, 1, 1, 0, 0, 1], th.sweep([1, 0], [5, 0]).pick()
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
    assert c.status == "inconclusive" and "only 5" in str(c)


def test_a_cost_of_value_is_tested_at_average_amounts(month):
    _, y, old = month
    amounts = np.random.default_rng(0).lognormal(2, 1, len(y))
    policy = th.sweep(y[:999], old[:999], value=amounts[:999]).at(0.3)
    c = th.compare(
        y, {"old": old, "new": old / 4}, policy=policy, value=amounts, cost_fp=4, cost_fn="value"
    )
    costs = [each.cost(fp=4, fn=amounts[y == 1].mean()) for each in c.points.values()]
    assert c.difference("old", "new").estimate == pytest.approx(costs[1] - costs[0])
    assert c.regressed["new"] and "at average amounts" in str(c)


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
