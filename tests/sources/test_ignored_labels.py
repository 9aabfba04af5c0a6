"""Labels to ignore, labels for some of the rows, and the ways to match labels with scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import thresholds as th
from tests.sources.reading import LABELS, SCORES, assert_clean, lines, read, refusal, save
from thresholds.sources import tables

_rng = np.random.default_rng(3)
Y = _rng.choice([0, 1, -100, 9], 400, p=[0.5, 0.3, 0.1, 0.1])
JUDGED = np.isin(Y, [0, 1])
P = np.where(Y == 9, np.nan, _rng.normal(Y == 1))
GROUP = np.arange(400) % 3
AUC = pytest.approx(roc_auc_score(Y[JUDGED], P[JUDGED]))
IGNORE = {"ignore_label": [-100, 9]}


@pytest.mark.parametrize("y", [Y, Y * 1.0, Y.astype(str), pd.Series(Y, dtype="Int64")])
def test_ignored_rows_are_no_part_of_the_data(y, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 64)
    table, batches = {"y": y, "score": P, "g": GROUP}, th.Accumulator(**IGNORE)
    for rows in np.array_split(np.argsort(Y), 20):
        batches.update(y[rows], P[rows])
    for found in (
        th.sweep(y, P, **IGNORE),
        th.sweep_groups(y, P, GROUP, **IGNORE).overall,
        th.compare(y, {"a": P, "b": -P}, **IGNORE).sweeps["a"],
        batches.sweep(),
        th.sweep_table(table, **IGNORE),
        th.sweep_table(table, by="g", max_thresholds=999, ignore_label=["-100", "9"]).overall,
    ):
        assert (found.roc_auc, found.n_samples, found.n_dropped) == (AUC, JUDGED.sum(), 0)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"ignore_label": 1, "pos_label": 1}, "names the positive label"),
        ({"ignore_label": np.nan}, "nan_policy"),
        ({"ignore_label": "NA"}, "marks a missing label"),
        ({"ignore_label": [0, 1]}, "No rows are left"),
    ],
)
def test_what_cannot_be_ignored(keywords, cause):
    with pytest.raises(th.InputError, match=cause):
        th.sweep_table({"y": LABELS, "p": SCORES}, label="y", **keywords)


def test_accumulators_must_ignore_the_same_labels():
    with pytest.raises(th.InputError, match="differ in ignore_label"):
        th.Accumulator(ignore_label=-1) + th.Accumulator()


def test_an_ignored_label_needs_no_column_of_scores():
    scores = [[0.6, 0.3, 0.1], [0.2, 0.3, 0.5], [0.1, 0.8, 0.1], [0.1, 0.2, 0.7], [0.9, 0.1, 0]]
    found = th.sweep_classes([0, 1, 1, 2, -100], scores, ignore_label=-100)
    assert (list(found), found.accuracy, found.n_dropped) == ([0, 1, 2], 0.75, 0)


@pytest.mark.parametrize("cluster", [None, np.arange(400) // 2])
@pytest.mark.parametrize("gap", [np.nan, -1])
def test_each_class_keeps_its_own_rows(gap, cluster):
    rng = np.random.default_rng(1)
    a, b = rng.integers(0, 2, (2, 400))
    scores, known = {"a": rng.normal(a), "b": rng.normal(b)}, np.arange(400) % 2 == 0
    truth = {"a": a, "b": np.where(known, b, gap)}
    found = th.sweep_classes(truth, scores, nan_policy="omit", ignore_label=-1, cluster=cluster)
    assert found["a"].roc_auc == pytest.approx(roc_auc_score(a, scores["a"]))
    assert found["b"].roc_auc == pytest.approx(roc_auc_score(b[known], scores["b"][known]))
    pooled = roc_auc_score(np.r_[a, b[known]], np.r_[scores["a"], scores["b"][known]])
    assert found.roc_auc("micro") == pytest.approx(pooled) == found.overall.roc_auc
    assert found.n_dropped == (0 if gap == -1 else 200)
    assert ("200 rows from b" in str(found.pick())) == (gap != -1)


def test_minus_one_beside_zero_is_refused():
    scores = np.c_[SCORES, SCORES]
    with pytest.raises(th.InputError, match=r"b has the label -1.*ignore_label=-1"):
        th.sweep_classes({"a": LABELS, "b": [1, -1, 1, -1, -1]}, scores)


def test_nested_labels_pair_with_nested_scores():
    other = [0.1, 0.2, 0.8, 0.4, 0.3]
    table = {"gold.rude": LABELS, "gold.spam": LABELS[::-1], "p.spam": other, "p.rude": SCORES}
    for scores in ((), ("p",)):
        got = read(table, label=("gold.rude", "gold.spam"), scores=scores, classes=True)
        assert list(got.models.items()) == [("p.rude", SCORES), ("p.spam", other)]


def test_an_id_of_several_columns():
    first, second = ["a, b", "a", "a", "b", "b"], ["c", "b, c", "1", "1", "2"]
    scores = {"left": first, "right": second, "score": SCORES}
    truth = {"right": second[::-1], "left": first[::-1], "same": LABELS[::-1]}
    got = assert_clean(scores, labels=truth, id=("left", "right"))
    assert got.columns.ids[-1] == "b, 2"
    assert "several columns" in refusal(scores, labels=truth, id="left")
    assert th.sweep_table(scores, labels=truth, id=["left", "right"]).n_samples == 5


def test_trials_with_no_header(tmp_path):
    words = ["target" if y else "nontarget" for y in LABELS]
    scores = save(tmp_path, lines("left right{i} {s}\n").replace("left", "me"), "scores.txt")
    trials = save(tmp_path, lines("me right{i} {y}\n", words), "trials.txt")
    found = th.sweep_table(scores, labels=trials, id=[1, 2], pos_label="target")
    assert found.roc_auc == pytest.approx(roc_auc_score(LABELS, SCORES))


def test_rows_in_the_same_order(tmp_path):
    scores, labels = (
        save(tmp_path, lines("{s}\n"), "s.txt"),
        save(tmp_path, lines("{y}\n"), "y.txt"),
    )
    assert_clean(scores, labels=labels, same_order=True)
    trials = save(tmp_path, lines("{y} {s}\n", list("aaabb"), LABELS), "trials.txt")
    assert_clean(scores, labels=trials, same_order=True)
    np.save(tmp_path / "probs.npy", np.c_[1 - np.array(SCORES), SCORES])
    np.save(tmp_path / "y.npy", LABELS)
    assert_clean(tmp_path / "probs.npy", labels=tmp_path / "y.npy", same_order=True)
    assert "--same-order" in refusal(scores, labels=labels)
    assert "has 4 rows" in refusal(scores, labels={"y": LABELS[1:]}, same_order=True)
    assert "Give one" in refusal(scores, labels=labels, same_order=True, id=1)
    with_ids = {"id": list("abcde"), "score": SCORES}
    assert_clean(with_ids, labels={"id": list("abcde"), "y": LABELS}, same_order=True)
    message = refusal(with_ids, labels={"id": list("edcba"), "y": LABELS}, same_order=True)
    assert "disagree for 4 rows" in message and "--id id" in message


def test_labels_for_a_part_of_the_rows_are_missing_for_a_reason_or_not():
    rng = np.random.default_rng(0)
    score = rng.random(2000)
    y, ids = rng.random(2000) < score**2, np.arange(2000)

    def labelled(rows, **keywords):
        truth = {"id": ids[rows], "actual": y[rows], "team": ids[rows] % 2}
        return th.sweep_table({"id": ids, "score": score}, labels=truth, id="id", **keywords)

    alerts, at_random = score > 0.5, rng.random(2000) < 0.5
    with pytest.raises(th.InputError, match="only some rows were labelled, use nan_policy='omit'"):
        labelled(alerts)
    found = labelled(at_random, nan_policy="omit")
    assert found.roc_auc == pytest.approx(roc_auc_score(y[at_random], score[at_random]))
    assert found.check(0.6, min_recall=0.7).status == "pass"
    for by in (None, "team"):
        found = labelled(alerts, nan_policy="omit", by=by)
        assert found.n_dropped == (~alerts).sum()
        assert found.check(0.6, min_recall=0.7).status == "inconclusive"


def test_a_label_with_no_row_of_scores_is_never_dropped():
    scores, truth = {"id": ["1", "2"], "score": [0.1, 0.9]}, {"id": ["01", "2"], "y": [0, 1]}
    with pytest.raises(th.InputError, match="such as '01'"):
        th.sweep_table(scores, labels=truth, id="id", nan_policy="omit")


@pytest.mark.parametrize(("numbers", "is_in_doubt"), [(("9", "10"), True), (("09", "10"), False)])
def test_parts_matched_by_order_may_sort_two_ways(tmp_path, numbers, is_in_doubt):
    for number in numbers:
        save(tmp_path, f"score\n0.{number}\n", f"scores/part{number}.csv")
    request = {"labels": {"label": [1, 0]}, "same_order": True}
    if is_in_doubt:
        assert "Pad their numbers" in refusal(tmp_path / "scores", **request)
    else:
        assert read(tmp_path / "scores", **request).scores == [0.09, 0.1]
