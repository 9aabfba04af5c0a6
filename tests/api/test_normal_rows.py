"""A threshold from normal rows alone, as in anomaly detection."""

import numpy as np
import pytest
from scipy.stats import binom

import thresholds as th

pytestmark = pytest.mark.filterwarnings("ignore::thresholds.DataWarning")
SCORES = np.random.default_rng(3).gamma(3, size=400)
NORMAL = np.zeros(400, int)


def allowed_alarms(n_rows, limit, level):
    if level is None:
        return int(n_rows * limit)
    return np.flatnonzero(binom.cdf(np.arange(n_rows), n_rows, limit) <= 1 - level)[-1]


@pytest.mark.parametrize("level", [None, 0.95])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("more", [{}, {"value": np.ones(400)}])
@pytest.mark.parametrize(
    "limit", [{"max_fpr": 0.05}, {"min_specificity": 0.95}, {"max_flagged_rate": 0.05}]
)
def test_the_pick_is_the_loosest_order_statistic_that_qualifies(level, sign, more, limit):
    s = th.sweep(NORMAL, sign * SCORES, lower_is_positive=sign < 0, **more)
    point = s.pick(**limit, confidence_level=level)
    assert point.threshold == sign * np.sort(SCORES)[-allowed_alarms(400, 0.05, level)]
    assert "undefined" not in str(point) and "precision" not in str(point)


def test_each_group_of_normal_rows_gets_its_own():
    groups = np.arange(400) % 2
    picked = th.sweep_groups(NORMAL, SCORES, groups).pick(max_fpr=0.05, per_group=True)
    assert picked.thresholds == {g: np.sort(SCORES[groups == g])[-10] for g in (0, 1)}


@pytest.mark.parametrize("goal", [{}, {"min_precision": 0.9}, {"min_recall": 0.5, "max_fpr": 0.1}])
def test_a_goal_that_needs_positives_leads_to_the_one_that_does_not(goal):
    with pytest.raises(th.InfeasibleError, match=r"no positives.* give only max_fpr"):
        th.sweep(NORMAL, SCORES).pick(**goal)


def test_the_rows_that_a_guarantee_is_said_to_take_are_just_enough():
    def sweep(n_rows):
        return th.sweep(NORMAL[:n_rows], SCORES[:n_rows])

    assert "it takes 93 negatives" in str(sweep(92).pick(max_fpr=0.05))
    assert sweep(93).pick(max_fpr=0.05, confidence_level=0.95).fp == 1
    with pytest.raises(th.InfeasibleError, match="too few"):
        sweep(92).pick(max_fpr=0.05, confidence_level=0.95)
    with pytest.raises(th.InfeasibleError, match="needs more normal rows"):
        sweep(92).pick(max_fpr=0.01)


def test_the_hints_for_other_names_of_normal_rows_work():
    expected = th.sweep(NORMAL, SCORES).pick(max_fpr=0.05).threshold
    with pytest.raises(th.InputError, match=r"every row is normal.* pos_label='anomaly'"):
        th.sweep(["ok"] * 400, SCORES)
    with pytest.warns(th.DataWarning, match="normal rows, give pos_label=0"):
        th.sweep(NORMAL + 1, SCORES)
    for labels, positive in [(["ok"] * 400, "anomaly"), (NORMAL + 1, 0)]:
        s = th.sweep(labels, SCORES, pos_label=positive)
        assert s.pick(max_fpr=0.05).threshold == expected


def test_its_policy_is_checked_and_applied_where_there_are_anomalies(run, write):
    later = np.r_[SCORES[:200] * 0.9, SCORES[200:210] + 20]
    write("normal.csv", label=NORMAL, score=SCORES)
    write("later.csv", label=[0] * 200 + [1] * 10, score=later)
    picked = run("pick normal.csv --max-fpr 5% --confidence 95% --save p.json --json").json
    flagged = int((later >= picked["point"]["threshold"]).sum())
    checked = run("check later.csv --policy p.json --json").json
    assert (checked["status"], checked["point"]["recall"]) == ("pass", 1)
    assert run("apply later.csv --policy p.json --json").json["flagged"] == flagged


@pytest.mark.parametrize("objective", ["f1", "kappa"])
def test_an_objective_that_needs_positives_picks_nothing(objective):
    s = th.sweep(NORMAL, SCORES)
    with pytest.raises(th.InfeasibleError, match="give only max_fpr"):
        s.pick(maximize=objective, max_fpr=0.05)
    with pytest.raises(th.InputError, match="undefined"):
        s.table(objective)


def test_groups_of_normal_rows_show_only_their_false_alarms():
    groups = th.sweep_groups(NORMAL, SCORES, np.arange(400) % 2)
    picked = groups.pick(max_fpr=0.05)
    for shown in map(str, (picked, groups.check(picked))):
        assert "fpr" in shown and "precision" not in shown and "undefined" not in shown
