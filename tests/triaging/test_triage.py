import json
import shlex
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import thresholds as th

FIXTURE = Path(__file__).parents[1] / "stored" / "fixtures" / "review_zone_v1.json"
GOAL = {"min_precision": 0.97, "min_recall": 0.98}
FLAGS = "--score boosting --min-precision 97% --min-recall 98%"
SPAM = pd.DataFrame(th.load_example())
SWEEP = th.sweep(SPAM.label, SPAM.boosting)


def fewest_reviewed(labels, scores, weights, limits):
    """Try every pair of thresholds. An end that decides nothing has nothing to meet."""
    positive, negative = weights * labels, weights * ~labels
    cuts = [np.inf, *np.unique(scores[~np.isnan(scores)])[::-1]]
    least = np.inf
    for strict, loose in combinations_with_replacement(cuts, 2):
        flagged, cleared = scores >= strict, scores < loose
        with np.errstate(invalid="ignore"):
            met = {
                "min_precision": positive[flagged].sum() / weights[flagged].sum(),
                "min_specificity": negative[~flagged].sum() / negative.sum(),
                "min_recall": positive[~cleared].sum() / positive.sum(),
                "min_npv": negative[cleared].sum() / weights[cleared].sum(),
            }
        if loose < np.inf and not any(met[name] < limit for name, limit in limits.items()):
            least = min(least, weights[~flagged & ~cleared].sum() / weights.sum())
    return least


@pytest.mark.parametrize("seed", range(60))
def test_the_zone_is_the_smallest_of_all(seed):
    rng = np.random.default_rng(seed)
    labels = np.r_[True, False, rng.random(38) < 0.5]
    scores = np.round(rng.normal(size=40) + 1.3 * labels, 1)
    scores[rng.random(40) < (0.1 if seed % 3 == 0 else 0)] = np.nan
    weights = rng.integers(1, 4 if seed % 2 else 2, 40)
    names = rng.choice(["min_precision", "min_specificity"]), rng.choice(["min_recall", "min_npv"])
    limits = {str(name): rng.choice([0.7, 0.8, 0.9, 1]) for name in names}
    sign = -1 if seed % 5 == 0 else 1
    options = {"sample_weight": weights, "weight_kind": "frequency"} if seed % 2 else {}
    swept = th.sweep(
        labels, sign * scores, lower_is_positive=sign < 0, nan_policy="unflagged", **options
    )
    zone = th.triage(swept, **limits)
    assert zone.review_rate == pytest.approx(fewest_reviewed(labels, scores, weights, limits))
    actions = zone.actions(sign * scores)
    assert set(actions[np.isnan(scores)]) <= {"review"}
    for action, counts in zone.to_dict()["zones"].items():
        own = weights * (actions == action)
        assert (counts["rows"], counts["positives"]) == (own.sum(), own[labels].sum())


def test_certified_ends_are_picks_at_half_the_risk():
    zone = th.triage(SWEEP, **GOAL, confidence_level=0.95)
    strict = SWEEP.pick(min_precision=0.97, confidence_level=0.975, maximize=lambda s: s.flagged)
    loose = SWEEP.pick(min_recall=0.98, confidence_level=0.975, maximize=lambda s: -s.flagged)
    assert (zone.strict.threshold, zone.loose.threshold) == (strict.threshold, loose.threshold)
    assert zone.check(SWEEP).status == "pass"
    for actions in (zone.actions(SPAM), zone.actions("boosting", data=SPAM)):
        assert (actions == "flag").sum() == strict.flagged


@pytest.mark.parametrize("level", [None, 0.95])
def test_the_zone_is_empty_where_a_pick_would_do(level):
    goal = {"min_precision": 0.9, "min_recall": 0.9, "confidence_level": level}
    zone = th.triage(SWEEP, **goal)
    assert zone.strict.threshold == zone.loose.threshold == SWEEP.pick(**goal).threshold
    assert zone.review_rate == 0 and "review" not in zone.actions(SPAM.boosting)


def test_an_end_that_cannot_be_met_decides_nothing_even_on_new_scores(tmp_path):
    swept, extremes = th.sweep([0, 1, 1, 0, 0, 1], [6, 5, 4, 3, 2, 1]), [np.inf, 9, 0, -np.inf]
    zone = th.triage(swept, min_precision=0.9, min_recall=0.6)
    assert zone.actions(extremes).tolist() == ["review", "review", "clear", "clear"]
    assert "It flags nothing" in str(zone) and "No threshold reaches precision >= 90%" in str(zone)
    assert list(zone.check(swept).verdicts) == ["clear"]
    assert "It reviews 50.0% of these rows, against 50.0% when picked" in str(zone.check(swept))
    assert th.monitor(None, extremes, [1] * 4, policy=zone).to_frame().review_rate[0] == 0.5
    zone = th.triage(swept, min_precision=0.6, min_recall=1)
    assert "It clears nothing" in str(zone)
    zone.save(tmp_path / "t.json")
    assert (
        th.load_triage(tmp_path / "t.json").actions(extremes).tolist()
        == ["flag"] * 2 + ["review"] * 2
    )
    assert th.monitor([1], [-5], [1], policy=zone).status == "inconclusive"


def test_over_the_limit_it_gives_the_least_possible():
    least = th.triage(SWEEP, **GOAL).review_rate
    assert th.triage(SWEEP, **GOAL, max_review_rate=least).review_rate == least
    with pytest.raises(th.InfeasibleError, match=f"least possible is {least:.1%}") as error:
        th.triage(SWEEP, **GOAL, max_review_rate=0.05)
    assert error.value.closest.review_rate == least


def test_a_projection_gives_counts_at_the_production_volume():
    zone = th.triage(SWEEP.project(prevalence=0.1, volume=100_000), **GOAL)
    actions, is_spam = zone.actions(SPAM.boosting), SPAM.label == 1
    for action, counts in zone.to_dict()["zones"].items():
        caught, others = ((actions == action)[side].mean() for side in (is_spam, ~is_spam))
        assert counts["rows"] == pytest.approx(10_000 * caught + 90_000 * others)
    assert zone.check(SWEEP).verdicts["flag"].point.n_samples == pytest.approx(100_000)


def test_clusters_widen_the_zone_and_unscored_rows_count_as_caught():
    scores = SPAM.boosting.mask((SPAM.index % 10 == 0) & (SPAM.label == 1))
    goal = {"min_precision": 0.95, "min_recall": 0.95, "confidence_level": 0.95}
    plain, clustered = (
        th.triage(th.sweep(SPAM.label, scores, nan_policy="unflagged", cluster=ids), **goal)
        for ids in (None, SPAM.index // 4)
    )
    assert plain.review_rate < clustered.review_rate < 0.5
    assert clustered.loose.fn == ((scores < clustered.loose.threshold) & (SPAM.label == 1)).sum()


def test_a_check_fails_at_either_end():
    zone = th.triage(SWEEP, **GOAL, confidence_level=0.95)
    for action, label, score in [("flag", 0, 0.99), ("clear", 1, 0.001)]:
        later = th.sweep([*SPAM.label, *[label] * 60], [*SPAM.boosting, *[score] * 60])
        verdict = zone.check(later)
        assert not verdict
        assert [end for end, own in verdict.verdicts.items() if own.status == "fail"] == [action]


@pytest.mark.parametrize(
    ("swept", "limits", "message"),
    [
        (SWEEP, {"min_precision": 0.9}, "one for what it clears"),
        (SWEEP, GOAL | {"min_flagged": 5}, "neither end"),
        (SWEEP, GOAL | {"max_review_rate": 20}, "write 0.2"),
        (th.sweep_groups(SPAM.label, SPAM.boosting, SPAM.capitals), GOAL, "not for groups"),
        (th.sweep(SPAM.label, SPAM.boosting, value=SPAM.logistic), GOAL, "not amounts"),
    ],
)
def test_the_rest_is_refused_in_words(swept, limits, message):
    with pytest.raises(th.InputError, match=message):
        th.triage(swept, **limits)


def test_the_first_format_opens_whole():
    zone = th.load_triage(FIXTURE)
    assert zone.to_dict() == json.loads(FIXTURE.read_text())
    assert zone.actions([0.928149, 0.928, 0.027609, 0.0276]).tolist() == [
        *("flag", "review", "review", "clear")
    ]
    with pytest.raises(th.InputError, match="is a review zone, and not a policy"):
        th.load_policy(FIXTURE)
    with pytest.raises(th.InputError, match="is a policy, and not a review zone"):
        th.load_triage(FIXTURE.with_name("policy_v1.json"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda c: c.update(format_version=2), "newer"),
        (lambda c: c.pop("loose"), "loose"),
        (lambda c: c.update(confidence_level=95), "confidence_level"),
        (lambda c: c["loose"].update(threshold=0.99), "clear scores that it flags"),
        (lambda c: c["loose"].update(lower_is_positive=True), "same columns"),
        (lambda c: c["strict"]["requirements"].update(min_npv=0.9), "wrong end"),
        (lambda c: c["strict"].update(format_version=99), "no policy"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    content = json.loads(FIXTURE.read_text())
    damage(content)
    (tmp_path / "t.json").write_text(json.dumps(content))
    with pytest.raises(th.InputError, match=message):
        th.load_triage(tmp_path / "t.json")


@pytest.mark.parametrize("lower", [False, True])
def test_the_picture_puts_each_dot_in_its_zone(lower):
    labels = np.array([0, 0, 0, 1, 0, 0, 1, 0, 1, 1, 1])
    scores = np.arange(11.0) * (-1 if lower else 1)
    ax = th.triage(th.sweep(labels, scores, lower_is_positive=lower), **GOAL).plot()
    left, right = ax.get_xlim()
    cuts = [left + (right - left) * n.get_xdata()[0] for n in ax.lines if n.get_gid() == "cut"]
    gap = 0.02 * (right - left)  # between a cut and the row at its threshold
    assert sorted(np.abs(cuts)) == pytest.approx([3 - gap, 8 - gap])
    captions = [each.get_text() for each in ax.texts if each.get_gid() == "caption"]
    assert captions[3:6] == ["Review", "5 rows (45.5%)", "2 positives"]
    assert captions[0].startswith("Flag" if lower else "Clear")


def test_an_infeasible_pick_names_a_command_that_works(run):
    picked = run(f"pick spam.csv {FLAGS} --maximize=f1 --confidence 95% --save p.json --bootstrap")
    [line] = [line for line in picked.out.splitlines() if "thresholds triage" in line]
    assert line.strip() == f"thresholds triage spam.csv {FLAGS} --confidence 95%"
    assert (picked.status, run("", *shlex.split(line)[1:]).status) == (1, 0)
    hopeless = "--score boosting --min-precision 99.99% --min-recall 98% --confidence 95%"
    assert "triage" not in run(f"pick spam.csv {hopeless}").out


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "wide.csv"])
def test_apply_writes_the_actions(run, output):
    assert run(f"triage spam.csv {FLAGS} --save t.json -o zones.png").status == 0
    rows = SPAM[::20].assign(boosting=SPAM.boosting.mask(SPAM.index % 100 == 0))
    extra = pd.DataFrame(0, rows.index, range(600 if output == "wide.csv" else 0))
    pd.concat([rows, extra], axis=1).to_csv("new.csv", index=False)
    zone = th.triage(SWEEP, **GOAL)
    is_past = [rows.boosting >= zone.strict.threshold, rows.boosting < zone.loose.threshold]
    expected = np.select(is_past, ["flag", "clear"], "review").tolist()
    read = pd.read_parquet if output.endswith("parquet") else pd.read_csv
    applied = run(f"apply new.csv --policy t.json -o {output} --json")
    assert read(output).action.tolist() == expected
    assert applied.json["actions"] == {each: expected.count(each) for each in set(expected)}
    run(f"apply new.csv --policy t.json -o {output} --only-flagged")
    assert read(output).action.tolist() == ["flag"] * expected.count("flag")


@pytest.mark.parametrize("picked_with", ["", "--drop-missing", "Python"])
def test_check_and_monitor_judge_both_ends_and_review_unscored_rows(run, picked_with):
    if picked_with == "Python":
        th.triage(SWEEP, **GOAL, confidence_level=0.95).save("t.json")
    else:
        run(f"triage spam.csv {FLAGS} --confidence 95% --save t.json {picked_with}")
    later = SPAM.sample(frac=1, random_state=0).assign(day=np.arange(len(SPAM)) // 500)
    is_some = (later.index % 10 == 0) & (later.label == 1)
    for score, status in [(np.nan, "pass"), (0.001, "fail")]:
        later.assign(boosting=later.boosting.mask(is_some, score)).to_csv("n.csv", index=False)
        for command in ("check", "monitor --time day"):
            found = run(f"{command} n.csv --policy t.json --json").json
            statuses = {each["requirement"]: each["status"] for each in found["evidence"]}
            assert statuses == {"min_precision": "pass", "min_recall": status}
            assert not found.get("n_dropped")


def test_the_command_refuses_and_saves_nothing_when_infeasible(run):
    assert run(f"triage spam.csv {FLAGS} --max-review-rate 1% --save t.json").status == 1
    assert not Path("t.json").exists()
    run(f"triage spam.csv {FLAGS} --save t.json")
    for line in [
        f"triage spam.csv {FLAGS} --by capitals",
        f"triage spam.csv {FLAGS} --value logistic",
        "check spam.csv --policy t.json --by capitals",
        "report spam.csv --policy t.json -o r.html",
        "compare spam.csv --policy t.json --score boosting --score logistic",
    ]:
        refused = run(line)
        assert refused.status == 2 and "review zone" in refused.err
