import json
import math
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare, hypergeom

import thresholds as th
from thresholds.labelling.pool import Pool

TERMS = {"budget": 400, "min_precision": 0.9}


def pool(n=20_000, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.1
    return y, rng.normal(size=n) + 3.5 * y


def finish(plan, y):
    rounds = []
    while len(rows := plan.next_rows()):
        plan.record(rows, y[rows])
        rounds.append(rows.tolist())
    return rounds


def content(plan, path):
    plan.save(path)
    return json.loads(path.read_text())


@pytest.fixture(scope="module")
def finished():
    y, scores = pool()
    plan = th.plan_labels(scores, **TERMS)
    return plan, finish(plan, y), y, scores


@pytest.mark.filterwarnings("ignore::thresholds.DataWarning")
@pytest.mark.parametrize("seed", range(24))
def test_any_pool_gets_few_rounds_within_the_budget_and_no_row_twice(seed, tmp_path):
    rng = np.random.default_rng(seed)
    y, scores = pool(int(10 ** rng.uniform(0, 4)), seed)
    scores = [scores, scores.round(), scores > 2, np.where(y, np.inf, scores), 0 * scores][seed % 5]
    budget, audited = int(rng.integers(50, 600)), float(scores[0]) if seed % 3 == 0 else None
    plan = th.plan_labels(scores, budget=budget, min_precision=0.8, threshold=audited, rng=seed)
    rounds = finish(plan, y)
    asked = [row for each in rounds for row in each]
    assert len(rounds) <= 4
    assert len(set(asked)) == len(asked) <= budget
    plan.save(tmp_path / "plan.json")
    plan = th.load_plan(tmp_path / "plan.json", scores)
    try:
        point = plan.pick() if audited is None else plan.check().point
    except th.InfeasibleError as error:
        point = error.closest
    flagged = point.predict(scores)
    assert point.flagged == flagged.sum() == (scores >= point.short_threshold).sum()
    low, high = point.interval("tp", 0.9999)
    assert low <= y[flagged].sum() <= high


def test_a_pick_passes_the_exact_test_on_the_last_round_alone(finished):
    plan, (*steering, last), y, scores = finished
    point = plan.pick()
    known, drawn = (
        y[rows][scores[rows] >= point.threshold] for rows in (np.concatenate(steering), last)
    )
    too_few = math.ceil(0.9 * point.flagged) - 1 - known.sum()
    assert hypergeom.sf(drawn.sum() - 1, point.flagged - len(known), too_few, len(drawn)) <= 0.05
    assert point.to_dict()["precision_bounds"][0] >= 0.9
    assert (
        y[scores >= point.threshold].sum() > 0.85 * th.sweep(y, scores).pick(min_precision=0.9).tp
    )


def test_draws_are_even_among_the_rows_that_are_left_within_a_reach():
    scores, rng = np.array([5, 9, 7, 7, 1, 8, 7, 0, 9]), np.random.default_rng(0)
    rows = Pool(scores, None, lower_is_positive=False)
    counts = np.bincount([row for _ in range(2000) for row in rows.draw([6, 6], [5], rng)])
    assert np.flatnonzero(counts).tolist() == [1, 2, 3, 6, 8]
    assert chisquare(counts[counts > 0]).pvalue > 0.01


def test_a_pool_within_the_budget_gets_the_exact_pick_in_one_round():
    y, scores = pool(400)
    plan = th.plan_labels(scores, **TERMS)
    assert len(finish(plan, y)) == 1
    exact, point = th.sweep(y, scores).pick(min_precision=0.9), plan.pick()
    assert (point.threshold, point.tp, point.fp) == (exact.threshold, exact.tp, exact.fp)
    assert "new data may well do worse" in str(point)


def test_recall_is_never_shown(finished):
    point = finished[0].pick()
    assert np.isnan([point.recall, point.fpr, point.f1, point.n_positives]).all()
    assert "Recall is unknown" in str(point)
    assert point.flagged_rate == point.flagged / 20_000
    with pytest.raises(th.InputError, match="no interval for recall"):
        point.interval("recall")
    assert pickle.loads(pickle.dumps(point)).to_dict() == point.to_dict()


def test_the_pick_is_an_ordinary_policy(finished, tmp_path):
    plan, _, y, scores = finished
    plan.pick().save(tmp_path / "policy.json")
    policy = th.load_policy(tmp_path / "policy.json")
    assert (policy.predict(scores) == plan.pick().predict(scores)).all()
    assert (policy.counts["fn"], policy.to_dict()["format_version"]) == (None, 2)
    assert th.sweep(y, scores).check(policy).point.flagged == plan.pick().flagged


def test_low_scores_and_rows_without_one(finished):
    plan, rounds, y, scores = finished
    padded = np.r_[-scores, np.full(500, np.nan)]
    with pytest.raises(th.InputError, match="missing on 500 rows"):
        th.plan_labels(padded, **TERMS)
    other = th.plan_labels(padded, **TERMS, lower_is_positive=True, nan_policy="unflagged")
    assert finish(other, y) == rounds
    assert other.pick().threshold == -plan.pick().threshold


def test_a_useless_model_gets_no_pick():
    y, scores = pool()
    plan = th.plan_labels(-scores, **TERMS)
    finish(plan, y)
    with pytest.raises(th.InfeasibleError, match="Lower min_precision"):
        plan.pick()


def test_a_plan_resumes_exactly_however_its_labels_arrive(finished, tmp_path):
    whole, _, y, scores = finished
    plan, path = th.plan_labels(scores, **TERMS), tmp_path / "plan.json"
    while len(rows := plan.next_rows()):
        some = np.sort(rows)[:130]
        plan.record(some, np.where(y[some], "Yes", "no"))
        plan.save(path)
        plan = th.load_plan(path, scores.tolist())
    assert content(plan, path) == content(whole, path)


def test_skipped_rows_are_asked_for_again_and_hold_back_the_pick():
    y, scores = pool()
    plan = th.plan_labels(scores, **TERMS)
    rows = plan.next_rows()
    plan.record(rows, [None, np.nan, "", *y[rows[3:]]])
    assert plan.next_rows().tolist() == rows[:3].tolist()
    with pytest.raises(th.InputError, match="still lacks 3 of its 40 labels"):
        plan.pick()


@pytest.mark.parametrize(
    ("pos_label", "places", "labels", "message"),
    [
        (None, [1, None], [1, 1], "did not ask for 1"),
        (None, [1, 1], [1, 0], "two different labels"),
        (None, [1, 2], ["yes", "maybe"], "meant by 'maybe'"),
        (None, [1, 2], [1, 0.5], "meant by 0.5"),
        (None, [1, 2], [1], "Lengths differ"),
        ("spam", [1, 2, 3], ["spam", "ham", "spma"], "one other word"),
        ("spam", [1, 2], ["spam", "yes"], "meant by 'yes'"),
        *(("spam", [1], [slip], f"meant by '{slip}'") for slip in ("spma", "Spm", "spamm", "soam")),
    ],
)
def test_a_wrong_answer_leaves_the_plan_as_it_was(pos_label, places, labels, message, tmp_path):
    plan = th.plan_labels(pool()[1], **TERMS, pos_label=pos_label)
    rows = plan.next_rows().tolist()
    plan.record(rows[:1], [pos_label or 1])
    before, stranger = content(plan, tmp_path / "plan.json"), min({*range(50)} - {*rows})
    with pytest.raises(th.InputError, match=message):
        plan.record([stranger if at is None else rows[at] for at in places], labels)
    assert content(plan, tmp_path / "plan.json") == before


def test_labels_come_out_with_their_ids():
    y, scores = pool()
    ids = pd.Series([f"{n:05d}" for n in range(len(y))], name="item")
    plan = th.plan_labels(scores, **TERMS, ids=ids, pos_label=0)
    rows = plan.next_rows()
    plan.record(rows, np.where(y[rows], 0, 1))
    frame = plan.to_frame()
    assert frame["id"].tolist() == ids[rows].tolist()
    assert frame["label"].tolist() == y[rows].tolist()


def test_another_pool_is_refused(tmp_path):
    scores, ids, path = pool()[1].round(), np.arange(20_000), tmp_path / "plan.json"
    th.plan_labels(scores, **TERMS, ids=ids).save(path)
    for other, keywords, sign in [
        (scores[1:], {}, "it had 20,000 rows"),
        (scores[::-1], {}, "or their order"),
        (scores, {"ids": ids[::-1]}, "where it had the id"),
    ]:
        with pytest.raises(th.InputError, match=f"not the pool.*{sign}"):
            th.load_plan(path, other, **keywords)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda plan: plan.update(format_version=2), "newer than format 1"),
        (lambda plan: plan.pop("seed"), "missing required field `seed`"),
        (lambda plan: plan.update(budget=100), "do not fit the budget"),
        (lambda plan: plan["rounds"][0]["rows"][0].update(label=None), "lacks a label"),
        (lambda plan: plan["rounds"][0]["rows"][0].update(label="yes"), r"got `str`.*label"),
        (lambda plan: plan["rounds"][2]["starts"].append([5, 0.5]), "do not fit together"),
        (lambda plan: plan["rounds"].reverse(), "do not fit together"),
        (lambda plan: plan["rounds"].append(3), r"got `int`.*rounds.3"),
        (lambda plan: plan.update(seed=True), "got `bool`"),
        (lambda plan: plan.update({"\x1b[2J": 1}), r"unknown field `\\x1b"),
        (lambda plan: plan["rounds"][2]["starts"].append([5, math.nan]), "NaN is not a finite"),
    ],
)
def test_a_damaged_file_is_refused(finished, damage, message, tmp_path):
    path = tmp_path / "plan.json"
    damage(stored := content(finished[0], path))
    path.write_text(json.dumps(stored))
    with pytest.raises(th.InputError, match=message):
        th.load_plan(path, finished[3])


def test_a_repeated_key_is_refused(finished, tmp_path):
    finished[0].save(path := tmp_path / "plan.json")
    path.write_text(path.read_text().replace('"label": true', '"label": true, "label": false', 1))
    with pytest.raises(th.InputError, match="'label' is given twice"):
        th.load_plan(path, finished[3])


@pytest.mark.parametrize("threshold", [None, 2.5])
def test_a_corrected_slip_leaves_no_trace(threshold, tmp_path):
    y, scores = pool()
    careful, plan = (th.plan_labels(scores, **TERMS, threshold=threshold) for _ in range(2))
    finish(careful, y)
    while len(rows := plan.next_rows()):
        plan.record(rows[1:], ~y[rows[1:]])
        plan.save(tmp_path / "plan.json")
        plan = th.load_plan(tmp_path / "plan.json", scores)
        plan.record(rows, y[rows])
        with pytest.raises(th.InputError, match="once its round is complete"):
            plan.record(rows[:1], ~y[rows[:1]])
    assert content(plan, tmp_path / "plan.json") == content(careful, tmp_path / "careful.json")


def test_saving_never_loses_the_labels_of_another_run(tmp_path):
    (y, scores), path = pool(), tmp_path / "plan.json"
    th.plan_labels(scores, **TERMS).save(path)
    one, other = th.load_plan(path, scores), th.load_plan(path, scores)
    rows = one.next_rows()
    one.record(rows[:10], y[rows[:10]])
    one.save(path)
    stale = th.load_plan(path, scores)
    one.record(rows[:1], ~y[rows[:1]])
    one.save(path)
    other.record(rows[10:20], y[rows[10:20]])
    before = path.read_bytes()
    for loser in (other, stale, th.plan_labels(scores, **TERMS), th.plan_labels(-scores, **TERMS)):
        with pytest.raises(th.InputError, match="labels from another run"):
            loser.save(path)
    assert path.read_bytes() == before


def test_writers_at_once_each_save_or_are_refused(tmp_path):
    (y, scores), path = pool(2000), tmp_path / "plan.json"
    th.plan_labels(scores, **TERMS).save(path)
    together = threading.Barrier(8)

    def is_saved(row):
        plan = th.load_plan(path, scores)
        plan.record([row], [y[row]])
        together.wait()
        try:
            plan.save(path)
        except th.InputError:
            return False
        return True

    rows = th.load_plan(path, scores).next_rows()[:8]
    with ThreadPoolExecutor(8) as threads:
        saved = rows[list(threads.map(is_saved, rows))].tolist()
    assert len(saved) == 1
    assert th.load_plan(path, scores).to_frame()["position"].tolist() == saved


@pytest.mark.parametrize(
    ("positive", "negative"), [("f", "m"), ("f", "t"), ("T", "C"), ("f", "no")]
)
def test_a_letter_as_the_positive_label(positive, negative):
    plan = th.plan_labels([0.9, 0.2], budget=2, min_precision=0.9, pos_label=positive)
    plan.record([0, 1], [positive, negative])
    assert plan.to_frame().sort_values("position")["label"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("positive", "labels"),
    [
        ("spam", ["ham", "ham"]),
        ("safe", ["unsafe", "unsafe"]),
        ("LABEL_1", ["LABEL_0", "LABEL_0"]),
        ("class a", ["class b", "class b"]),
        ("f", ["m", "m"]),
        ("not", ["no", "no"]),
        ("typical", ["typical", "atypical"]),
    ],
)
def test_a_negative_label_may_resemble_the_positive_one(positive, labels):
    plan = th.plan_labels([0.9, 0.2], budget=2, min_precision=0.9, pos_label=positive)
    plan.record([0, 1], labels)
    assert plan.to_frame()["label"].sum() == labels.count(positive)


def test_too_small_a_budget_is_told_what_would_do():
    scores = np.arange(100_000)
    with pytest.raises(th.InputError, match="that takes 59, even if every one"):
        th.plan_labels(scores, budget=58, min_precision=0.95, threshold=0)
    for audited, budget in [(0, 59), (None, 93)]:
        with pytest.warns(th.DataWarning, match="only where the model is well above"):
            plan = th.plan_labels(scores, budget=budget, min_precision=0.95, threshold=audited)
        finish(plan, np.ones(len(scores), bool))
        assert (plan.pick() if audited is None else plan.check().point).flagged > 10_000
    with pytest.raises(th.InputError, match="that takes 93"):
        th.plan_labels(scores, budget=92, min_precision=0.95)


@pytest.mark.parametrize(
    ("precision", "status", "n_labels"),
    [(1, "pass", 100), (0.5, "fail", 100), (0.9, "inconclusive", 800)],
)
def test_an_audit_stops_when_the_answer_is_clear(precision, status, n_labels):
    scores = np.arange(50_000)
    plan = th.plan_labels(scores, budget=800, min_precision=0.9, threshold=10_000)
    assert plan.check().status == "inconclusive"
    asked = np.concatenate(finish(plan, scores % 10 < 10 * precision))
    verdict = plan.check()
    assert (verdict.status, len(asked), asked.min() >= 10_000) == (status, n_labels, True)
    low, high = verdict.evidence[0].interval
    assert (low >= 0.9, high < 0.9) == (status == "pass", status == "fail")
    assert str(verdict).startswith(status.upper())


def test_the_plot_shows_every_label_and_the_bound_at_the_pick(finished):
    plan, rounds, y, _ = finished
    lines = {line.get_gid(): line for ax in plan.plot().axes for line in ax.lines}
    asked = y[np.concatenate(rounds)]
    assert len(lines["labelled positive"].get_xdata()) == asked.sum()
    assert len(lines["labelled negative"].get_xdata()) == (~asked).sum()
    assert lines["point"].get_xdata()[0] == plan.pick().flagged
    bound = np.interp(plan.pick().flagged, *lines["bound"].get_data())
    assert bound == pytest.approx(plan.pick().to_dict()["precision_bounds"][0], abs=0.004)


def test_an_audit_without_labels_knows_what_is_flagged():
    verdict = th.plan_labels(range(10_000), threshold=6000, **TERMS).check()
    assert (verdict.point.flagged, verdict.point.flagged_rate) == (4000, 0.4)
    assert verdict.point.interval("precision") == verdict.evidence[0].interval == (0, 1)
    assert verdict.point.to_dict()["precision_bounds"] == [0, 1]


def test_a_budget_that_steering_uses_up():
    plan = th.plan_labels(range(30), budget=2, min_precision=0.01)
    assert sum(map(len, finish(plan, np.ones(30, bool)))) == 2
    assert plan.pick().threshold == 0


def test_a_plan_with_ids_pickles_and_keeps_its_own():
    y, scores = pool()
    ids = np.arange(len(y))
    plan = th.plan_labels(scores, **TERMS, ids=ids)
    ids[:] = 0
    plan = pickle.loads(pickle.dumps(plan))
    finish(plan, y)
    frame = plan.to_frame()
    assert frame["id"].tolist() == list(map(str, frame["position"]))


@pytest.mark.parametrize(
    "ids", [pd.Series([7, None], dtype="Int64"), pd.Series(["7", None]), [7.0, math.nan]]
)
def test_a_missing_id_is_not_made_up(ids, tmp_path):
    plan = th.plan_labels([0.9, 0.2], ids=ids, budget=2, min_precision=0.9)
    rows = content(plan, tmp_path / "plan.json")["rounds"][0]["rows"]
    assert {each["row"]: each["id"] for each in rows} == {0: "7", 1: None}


def test_a_missing_position_is_not_the_first_row():
    plan = th.plan_labels([0.9, 0.2], budget=2, min_precision=0.9)
    with pytest.raises(th.InputError, match="whole numbers"):
        plan.record(pd.Series([1, None], dtype="Int64"), [0, 1])
