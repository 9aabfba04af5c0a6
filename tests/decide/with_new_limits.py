"""Tests of limits that the package lacks. `test_new_limits.py` adds them and then runs this."""

import json
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, jaccard_score, precision_score, recall_score

import thresholds as th
from thresholds.cli import main

# Each keyword with its limit, and its metric as scikit-learn has it.
LIMITS = {
    "max_fdr": (0.125, lambda y, flagged: 1 - precision_score(y, flagged)),
    "max_miss_rate": (0.125, lambda y, flagged: 1 - recall_score(y, flagged)),
    "min_f1": (0.8, f1_score),
    "min_jaccard": (0.7, jaccard_score),
    "max_false_alarms": (30, lambda y, flagged: int((flagged & (y == 0)).sum())),
}
# A ceiling on a share is a floor on the rest, for which the search is known to be right.
AS_FLOORS = {"max_fdr": {"min_precision": 0.875}, "max_miss_rate": {"min_recall": 0.875}}
each_limit = pytest.mark.parametrize("keyword", LIMITS)


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    label = rng.random(1500) < 0.35
    good, weak = (np.round(rng.normal(size=1500) + gap * label, 1) for gap in (3, 0.5))
    site = rng.choice(["a", "b"], 1500)
    return pd.DataFrame({"label": label.astype(int), "good": good, "weak": weak, "site": site})


@pytest.fixture(scope="module")
def s(rows):
    return th.sweep(rows.label, rows.good)


def asked(keyword):
    return {keyword: LIMITS[keyword][0]}


def meets(keyword, labels, flagged):
    limit, score = LIMITS[keyword]
    value = score(labels, flagged)
    return value >= limit if keyword.startswith("min") else value <= limit


@each_limit
def test_a_pick_is_the_best_by_brute_force(rows, s, keyword):
    allowed = [t for t in s.thresholds if meets(keyword, rows.label, rows.good >= t)]
    best = max(recall_score(rows.label, rows.good >= t) for t in allowed)
    point = s.pick(**asked(keyword), maximize="recall")
    assert point.threshold in allowed and point.recall == pytest.approx(best)
    assert keyword[4:] in str(point) and keyword[4:] in point.to_dict()
    assert pickle.loads(pickle.dumps(point)).to_dict() == point.to_dict()


@pytest.mark.parametrize("keyword", AS_FLOORS)
@pytest.mark.parametrize("others", [{}, {"max_fpr": 0.2}, {"min_npv": 0.8}])
@pytest.mark.parametrize("prevalence", [None, 0.25])
def test_a_ceiling_is_certified_as_its_floor_is(s, keyword, others, prevalence):
    s = s if prevalence is None else s.project(prevalence=prevalence)
    new, known = (
        s.pick(**limit, **others, confidence_level=0.95)
        for limit in (asked(keyword), AS_FLOORS[keyword])
    )
    assert new.threshold == known.threshold and "Certified" in str(new)


@pytest.mark.parametrize("keyword", AS_FLOORS)
def test_a_ceiling_is_checked_as_its_floor_is(rows, s, keyword):
    statuses = set()
    for sweep in (s, th.sweep(rows.label, rows.weak)):
        for threshold in (None, *np.arange(0.5, 2.6, 0.1)):
            new, known = (
                sweep.check(threshold, **limit, confidence_level=0.95)
                for limit in (asked(keyword), AS_FLOORS[keyword])
            )
            assert (new.status, new.labels_needed) == (known.status, known.labels_needed)
            low, high = known.evidence[0].interval
            assert new.evidence[0].interval == pytest.approx((1 - high, 1 - low))
            assert "<= 12.5%" in str(new)
            statuses.add(new.status)
    assert statuses == {"pass", "fail", "inconclusive"}


@pytest.mark.parametrize("keyword", ["min_f1", "min_jaccard"])
def test_a_confidence_level_refuses_a_metric_that_is_no_share(s, keyword):
    both = asked(keyword) | {"min_recall": 0.5}
    with pytest.raises(th.InputError, match=f"{keyword} can only be judged as observed"):
        s.pick(**both, confidence_level=0.95)
    assert "confidence_level" not in str(s.pick(**both))


@each_limit
def test_a_check_agrees_with_scikit_learn(rows, s, keyword):
    verdicts = {t: s.check(t, **asked(keyword)) for t in (-1, 1.5, 3.5)}
    for threshold, verdict in verdicts.items():
        assert verdict.passed == meets(keyword, rows.label, rows.good >= threshold)
        value = LIMITS[keyword][1](rows.label, rows.good >= threshold)
        assert verdict.to_dict()["evidence"][0]["observed"] == pytest.approx(value)
        assert "()" not in f"{verdict} {verdict!r}"
    assert {verdict.status for verdict in verdicts.values()} == {"pass", "fail"}


@each_limit
def test_a_limit_out_of_reach_is_explained(rows, keyword):
    wanted = asked(keyword) | {"min_flagged": 300, "max_flagged": 600}
    groups = th.sweep_groups(rows.label, rows.weak, rows.site)
    for weak in (th.sweep(rows.label, rows.weak), groups):
        with pytest.raises(th.InfeasibleError, match=keyword[4:]):
            weak.pick(**wanted)
        assert str(weak.check(**wanted)).startswith("FAIL")


@each_limit
@pytest.mark.parametrize("per_group", [False, True])
def test_every_group_meets_it(rows, keyword, per_group):
    groups = th.sweep_groups(rows.label, rows.good, rows.site)
    picked = groups.pick(**asked(keyword), per_group=per_group)
    for name, own in rows.groupby("site"):
        assert meets(keyword, own.label, own.good >= picked.thresholds[name])
    verdict = groups.check(picked)
    assert verdict.passed and keyword[4:] in str(picked) and keyword[4:] in str(verdict)


@each_limit
def test_dropped_rows_leave_it_open(rows, keyword):
    labels = rows.label.mask(rows.good.between(0.5, 2.5))
    with pytest.warns(Warning, match="not missing at random"):
        s = th.sweep(labels, rows.good, nan_policy="omit")
    verdict = s.check(1.5, **asked(keyword))
    assert verdict.status == "inconclusive" and "dropped rows" in str(verdict)
    assert verdict.to_dict()["labels_needed"] is None


@each_limit
def test_the_command_takes_it_and_a_policy_keeps_it(rows, keyword, tmp_path, capsys):
    data, policy = str(tmp_path / "rows.csv"), str(tmp_path / "policy.json")
    rows.to_csv(data, index=False)
    flag = ["--" + keyword.replace("_", "-"), str(LIMITS[keyword][0])]
    assert main(["pick", data, "--score", "good", *flag, "--save", policy, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["requirements"] == asked(keyword)
    assert th.load_policy(policy).requirements == asked(keyword)
    assert main(["check", data, "--policy", policy, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["evidence"][0]["requirement"] == keyword
    assert main(["check", data, "--score", "weak", "--threshold", "1.5", *flag]) == 1
    assert main(["compare", data, "--score", "good", "--score", "weak", "--policy", policy]) == 1


@each_limit
def test_plots_draw_it(rows, s, keyword):
    point = s.pick(**asked(keyword))
    groups = th.sweep_groups(rows.label, rows.good, rows.site)
    for draw in (s.plot.pr, s.plot.roc, s.plot.tradeoff, s.plot.gain):
        draw(point=point).figure.canvas.draw()
    ax = groups.plot.groups(groups.pick(**asked(keyword)))
    ax.figure.canvas.draw()
    limits = [line.get_xdata()[0] for line in ax.lines if line.get_gid() == "limit"]
    # That plot is of rates. A floor on F1 must not be drawn on one of them.
    assert limits == ([LIMITS[keyword][0]] if keyword in AS_FLOORS else [])
    plt.close("all")


@each_limit
def test_a_comparison_holds_each_model_to_it(rows, keyword):
    models = {"good": rows.good, "weak": rows.weak}
    found = th.compare(rows.label, models, **asked(keyword), n_resamples=200)
    assert meets(keyword, rows.label, rows.good >= found.points["good"].threshold)
    # A limit on a count that is no share cannot be tested, so it may leave no winner.
    allowed = ("good", None) if keyword == "max_false_alarms" else ("good",)
    assert found.winner in allowed and keyword[4:] in str(found)


@each_limit
def test_the_report_has_it(s, keyword, tmp_path):
    s.report(tmp_path / "report.html", **asked(keyword))
    assert f'"{keyword}"' in (tmp_path / "report.html").read_text("utf-8")
