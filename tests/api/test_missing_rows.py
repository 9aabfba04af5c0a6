"""Rows without a score or a label: kept as never flagged, or dropped with an account."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import thresholds as th
from benchmarks.populations import normal
from tests.brute_force import counts, matrix
from thresholds.cli import main
from thresholds.sources import tables

RNG = np.random.default_rng(0)
Y, SCORES = normal(0.25, 2.5).draw(RNG, 1200)
SCORES = SCORES.round(2)
GROUPS, WEIGHTS = RNG.choice(list("abc"), len(Y)), RNG.integers(1, 4, len(Y))
UNSCORED = np.where(RNG.random(len(Y)) < np.where(Y, 0.3, 0.02), np.nan, SCORES)
ALERTS_ONLY = np.where(SCORES >= 1.5, Y, np.nan)
LAST = np.nan_to_num(UNSCORED, nan=-99)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_unscored_rows_are_counted_and_never_flagged(lower, weights):
    sign = -1 if lower else 1
    keywords = {"sample_weight": weights, "lower_is_positive": lower, "nan_policy": "unflagged"}
    s = th.sweep(Y, sign * UNSCORED, **keywords)
    assert len(s) == len(np.unique(LAST)) - 1 and s.n_dropped == 0
    for threshold in (-np.inf, -0.5, 1.2, np.inf):
        expected = matrix(Y, UNSCORED, threshold, weights if weights is None else list(weights))
        assert counts(s.at(sign * threshold)) == expected
    assert s.roc_auc == pytest.approx(roc_auc_score(Y, LAST, sample_weight=weights))
    each = np.ones(len(Y)) if weights is None else weights
    scored = ~np.isnan(UNSCORED)
    among_scored = average_precision_score(Y[scored], SCORES[scored], sample_weight=each[scored])
    assert s.average_precision == pytest.approx(among_scored * (each @ (Y * scored)) / (each @ Y))
    with pytest.raises(th.InfeasibleError):
        s.pick(min_recall=0.9)
    assert s.pick(cost_fp=1e-6, cost_fn=1).fn == s.fn[-1] > 0


def test_no_resample_reaches_the_unscored_rows():
    s = th.sweep(Y, UNSCORED, nan_policy="unflagged")
    resampled = s.bootstrap(50)
    assert resampled.pick(cost_fp=1e-6, cost_fn=1).recall.high <= s.recall[-1]
    np.testing.assert_array_equal(resampled.band("recall").x, s.thresholds)
    assert resampled.band("precision", "recall").x[-1] == s.recall[-1]


def test_a_policy_leaves_new_unscored_rows_unflagged(tmp_path):
    g = th.sweep_groups(Y, UNSCORED, GROUPS, nan_policy="unflagged")
    point = g.overall.pick(min_precision=0.8)
    assert point.predict([np.nan, 9, None]).tolist() == [False, True, False]
    g.pick(min_precision=0.8, per_group=True).save(path := tmp_path / "policy.json")
    assert json.loads(path.read_text())["format_version"] == 2
    nullable = pd.array([None, 9], "Int64")
    assert th.load_policy(path).predict(nullable, ["a", "b"]).tolist() == [False, True]


def test_a_group_without_any_score_misses_all_its_positives():
    scores = np.where(GROUPS == "b", np.nan, SCORES)
    verdict = th.sweep_groups(Y, scores, GROUPS, nan_policy="unflagged").check(0, min_recall=0.5)
    assert (verdict.status, verdict.verdicts["b"].point.fn) == ("fail", Y[GROUPS == "b"].sum())


def test_errors_offer_what_would_work():
    with pytest.raises(th.InputError, match=r"nan_policy='unflagged'.*nan_policy='omit'"):
        th.sweep(Y, UNSCORED)
    with pytest.raises(th.InputError, match=r"Fill them in, or drop"):
        th.sweep(ALERTS_ONLY, UNSCORED)
    with pytest.raises(th.InputError, match="lacks a label or a score with nan_policy='omit'"):
        th.sweep(ALERTS_ONLY, UNSCORED, nan_policy="unflagged")
    with pytest.raises(th.InputError, match="No row has a score"):
        th.sweep([0, 1], [None, None], nan_policy="unflagged")
    with pytest.raises(th.InputError, match="one score a row"):
        th.sweep_classes([0, 1], [[0.2, 0.8], [np.nan, 0.1]], nan_policy="unflagged")


def test_positives_without_a_score_withhold_recall_but_not_precision():
    with pytest.warns(th.DataWarning, match="not missing at random.*nan_policy='unflagged'"):
        s = th.sweep(Y, UNSCORED, nan_policy="omit")
    lost = np.isnan(UNSCORED)
    assert f"{(lost & Y).sum()} positives and {(lost & ~Y).sum()} negatives had no score" in str(s)
    assert s.at(0).recall > 0.95
    verdict = s.check(0, min_recall=0.9)
    assert verdict.status == "inconclusive" and "dropped rows could change" in verdict.reason
    assert s.check(0, min_recall=0.6).passed and s.check(3, min_recall=0.9).status == "fail"
    assert s.check(2, min_precision=0.8, confidence_level=0.95).passed
    with pytest.raises(th.InfeasibleError, match=r"dropped rows could change.*unflagged"):
        s.pick(min_recall=0.9)
    assert th.sweep(Y, LAST).at(s.pick(min_recall=0.6).threshold).recall >= 0.6


@pytest.mark.parametrize("level", [None, 0.95])
def test_with_only_alerts_labelled_only_their_precision_is_known(level):
    s, alerts = th.sweep(ALERTS_ONLY, SCORES, nan_policy="omit"), SCORES >= 1.5
    known = th.sweep(Y[alerts], SCORES[alerts])
    assert s.at(2).interval("precision") == known.at(2).interval("precision")
    assert (
        s.pick(min_precision=0.85, confidence_level=level).threshold
        == known.pick(min_precision=0.85, confidence_level=level).threshold
    )
    for threshold, limit in [
        (0, {"min_precision": 0.6}),
        (1.6, {"min_recall": 0.9}),
        (None, {"min_recall": 0.9}),
        (2, {"max_fpr": 0.1}),
    ]:
        verdict = s.check(threshold, confidence_level=level, **limit)
        assert (verdict.status, verdict.labels_needed) == ("inconclusive", None)
    low, high = s.at(1.6).interval("recall")
    assert low < th.sweep(Y, SCORES).at(1.6).recall < high


@pytest.mark.parametrize("prevalence", [None, 0.02])
def test_the_widened_intervals_hold_whatever_the_dropped_labels_were(prevalence):
    rng, lost = np.random.default_rng(1), np.isnan(ALERTS_ONLY)
    s = th.sweep(ALERTS_ONLY, SCORES, nan_policy="omit")
    for filled in (SCORES > 0.5, SCORES < 0.5, Y, rng.random(len(Y)) < 0.5):
        ours, whole = s, th.sweep(np.where(lost, filled, Y), SCORES)
        if prevalence:
            ours, whole = ours.project(prevalence), whole.project(prevalence)
        for metric in ("precision", "recall", "fpr", "npv", "accuracy"):
            for threshold in (0.5, 2):
                low, high = ours.at(threshold).interval(metric)
                assert low <= getattr(whole.at(threshold), metric) <= high


def test_unlabelled_rows_that_the_weights_stand_for_are_no_loss():
    sampled = (SCORES >= 1.5) | (np.arange(len(Y)) % 4 == 0)
    weights = np.where(SCORES >= 1.5, 1, 4 * sampled)
    s = th.sweep(
        np.where(sampled, Y, np.nan),
        SCORES,
        sample_weight=weights,
        weight_kind="sampling",
        nan_policy="omit",
    )
    assert s.to_dict()["dropped"]["at_random"] and s.check(1, min_recall=0.8).passed


def test_rows_missing_at_random_change_no_answer():
    kept = np.arange(len(Y)) % 7 != 0
    ours = th.sweep(Y, np.where(kept, SCORES, np.nan), nan_policy="omit")
    goal = {"min_recall": 0.9, "confidence_level": 0.95}
    assert ours.pick(**goal).threshold == th.sweep(Y[kept], SCORES[kept]).pick(**goal).threshold
    assert "taken to be missing at random" in str(ours)


def test_groups_and_classes_withhold_too():
    g = th.sweep_groups(Y, UNSCORED, GROUPS, nan_policy="omit")
    assert {g.check(at, min_recall=0.9).status for at in (0, None)} == {"inconclusive"}
    with pytest.raises(th.InfeasibleError, match="dropped rows could change"):
        g.pick(min_recall=0.9)
    m = th.sweep_classes(Y, np.c_[-UNSCORED, UNSCORED], nan_policy="omit")
    assert m.check(0, min_recall=0.85).verdicts[True].status == "inconclusive"
    pooled = th.sweep_classes(ALERTS_ONLY, np.c_[-SCORES, SCORES], nan_policy="omit").overall
    verdict = pooled.check(1.5, min_recall=0.7)
    assert verdict.point.recall > 0.7 and verdict.status == "inconclusive"
    assert "not missing at random" in str(verdict)


def test_plots_say_which_rows_they_lack():
    for policy, words in [("unflagged", "unscored"), ("omit", "dropped, not at random")]:
        texts = th.sweep(Y, UNSCORED, nan_policy=policy).plot.roc().texts
        assert any(f"; {np.isnan(UNSCORED).sum()} {words}" in each.get_text() for each in texts)


def summary(s):
    points = [s.at(each) for each in (0, 1.6)]
    statuses = [s.check(0, **{limit: 0.6}).status for limit in ("min_recall", "min_precision")]
    return s.to_dict(), statuses, [(counts(p), p.interval("recall")) for p in points]


@pytest.mark.parametrize(
    ("labels", "scores", "nan_policy"),
    [(Y, UNSCORED, "unflagged"), (Y, UNSCORED, "omit"), (ALERTS_ONLY, UNSCORED, "omit")],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_source_gives_the_same_account(monkeypatch, labels, scores, nan_policy, weighted):
    options = {"nan_policy": nan_policy, "weight_kind": "frequency" if weighted else None}
    weights = WEIGHTS if weighted else None
    expected = th.sweep_groups(labels, scores, GROUPS, sample_weight=weights, **options)
    parts = [th.Accumulator(**options) for _ in range(3)]
    for place, some in enumerate(np.array_split(np.arange(len(Y)), 40)):
        parts[place % 3].update(
            labels[some], scores[some], sample_weight=weights if weights is None else weights[some]
        )
    assert summary(pickle.loads(pickle.dumps(sum(parts))).sweep()) == summary(expected.overall)
    assert summary(pickle.loads(pickle.dumps(expected.overall))) == summary(expected.overall)
    monkeypatch.setattr(tables, "BATCH_ROWS", 100)
    frame = pd.DataFrame({"label": labels, "score": scores, "g": GROUPS, "w": WEIGHTS})
    streamed = th.sweep_table(
        frame,
        label="label",
        score="score",
        by="g",
        weight="w" if weighted else None,
        max_thresholds=5000,
        **options,
    )
    for name in "abc":
        assert summary(streamed[name])[1:] == summary(expected[name])[1:]


def test_a_model_that_gives_no_score_does_not_pass_a_comparison():
    models, keywords = {"old": SCORES, "new": UNSCORED}, {"baseline": "old", "n_resamples": 100}
    for goal in ({"min_precision": 0.8}, {}, {"cost_fp": 1, "cost_fn": 3}):
        dropped = th.compare(Y, models, nan_policy="omit", **keywords, **goal)
        assert (dropped.status, dropped.passed, dropped.winner) == ("inconclusive", False, None)
        assert "new has no score for" in str(dropped) and "'unflagged'" in str(dropped)
        assert "too few rows" not in str(dropped)
        kept = th.compare(Y, models, nan_policy="unflagged", **keywords, **goal)
        assert (kept.status, kept.winner) == ("fail", "old")
        assert kept.flips("old", "new").newly_missed > 0


def test_the_command_line(tmp_path, capsys):
    path = tmp_path / "scores.csv"
    path.write_text("label,score\n1,0.9\n1,0.7\n0,0.8\n0,0.2\n0,0.1\n1,\n1,\n")
    gate = ["check", str(path), "--threshold", "0.6", "--min-recall", "90%"]
    assert main(gate) == 2
    error = capsys.readouterr().err
    assert error.index("--keep-unscored") < error.index("--drop-missing")
    assert main([*gate, "--drop-missing", "--markdown", str(tmp_path / "gate.md")]) == 3
    assert "--keep-unscored" in (tmp_path / "gate.md").read_text().partition("<details>")[0]
    capsys.readouterr()
    assert main([*gate, "--keep-unscored", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["point"]["recall"] == 0.5
    assert main([*gate, "--keep-unscored", "--drop-missing"]) == 2


def test_a_pick_that_flags_every_row_says_so():
    point = th.sweep(Y, np.nan_to_num(UNSCORED, nan=-np.inf)).pick(min_recall=0.9)
    assert "flags every row" in str(point) and "nan_policy='unflagged'" in str(point)
    assert "flags every row" not in str(th.sweep(Y, SCORES).pick(min_recall=0.9))


LIMITS = ["min_precision", "min_recall", "max_fpr", "min_npv", "max_flagged_rate"]


def gapped_case(rng):
    """A few rows with gaps anywhere, the keywords to read them by, and a goal."""
    n, policy = rng.integers(2, 40), rng.choice(["omit", "unflagged"])
    labels = (rng.random(n) < rng.choice([0, 0.3, 0.8, 1])).astype(float)
    scores = (rng.random((2, n)) + labels / 2).round(1)
    scores[:, 1:][rng.random((2, n - 1)) < rng.choice([0, 0.3, 0.95])] = np.nan
    labels[1:][rng.random(n - 1) < rng.choice([0, 0.5]) * (policy == "omit")] = np.nan
    reading = {"nan_policy": str(policy), "lower_is_positive": bool(rng.random() < 0.2)}
    if rng.random() < 0.4:
        kind = str(rng.choice(["frequency", "sampling"]))
        reading |= {"sample_weight": rng.choice([1, 2, 30], n), "weight_kind": kind}
    goal = {str(name): rng.choice([0.3, 0.9]) for name in rng.choice(LIMITS, rng.integers(1, 3))}
    return labels, scores, reading, goal | {"confidence_level": rng.choice([None, 0.8])}


@pytest.mark.parametrize("seed", range(40))
def test_any_gaps_get_an_answer_on_which_pick_and_check_agree(seed):
    rng = np.random.default_rng(seed)
    labels, scores, reading, goal = gapped_case(rng)
    groups = th.sweep_groups(labels, scores[0], rng.integers(2, size=len(labels)), **reading)
    for subject in (th.sweep(labels, scores[0], **reading), groups):
        verdict = subject.check(**goal)
        assert str(verdict).startswith(verdict.to_dict()["status"].upper())
        try:
            picked = subject.pick(**goal)
        except th.InfeasibleError as error:
            assert not verdict.passed or "The objective" in str(error)
        else:
            assert subject.check(picked).status != "fail", picked
    models = dict(zip("ab", scores, strict=True))
    compared = th.compare(labels, models, n_resamples=50, **reading, **goal)
    assert compared.to_dict()["reason"] in " ".join(str(compared).split())


def test_a_sweep_may_end_before_it_flags_a_handful():
    s = th.sweep([1] * 8, [1.0] + [np.nan] * 7, nan_policy="unflagged")
    verdict = s.check(min_precision=0.5, min_recall=0.3, confidence_level=0.8)
    assert "No threshold reaches recall >= 30%" in verdict.reason
