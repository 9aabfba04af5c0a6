import json
import subprocess
import sys
import tempfile

import duckdb
import numpy as np
import pandas as pd
import pytest

import thresholds as th
from tests.coarse_checks import assert_part_of, assert_same, scored
from thresholds.sources import tables
from thresholds.sources.reading.reader import open_table
from thresholds.sources.request import Request

COLUMNS = {"label": "y", "score": "s"}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 500)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    labels, scores = scored(2000)
    groups = rng.choice(np.array(["a", "b", None]), 2000)
    return pd.DataFrame({"y": labels, "s": scores, "w": rng.integers(0, 5, 2000) / 3, "g": groups})


def limit_memory(monkeypatch, size):
    monkeypatch.setattr(tables, "available_memory", lambda: size)


def test_every_kind_of_source(frame, tmp_path):
    frame.to_csv(tmp_path / "all.csv")
    (tmp_path / "parts").mkdir()
    frame[:700].to_parquet(tmp_path / "parts" / "0.parquet")
    frame[700:].to_parquet(tmp_path / "parts" / "1.parquet")
    exact = th.sweep(frame.y, frame.s)
    with duckdb.connect() as connection:
        relation = connection.from_df(frame)
        for source in (frame, tmp_path / "all.csv", tmp_path / "parts", relation):
            assert_same(th.sweep_table(source, **COLUMNS), exact)
            coarse = th.sweep_table(source, **COLUMNS, max_thresholds=100, keep_thresholds=0.5)
            assert 90 <= len(coarse) <= 100 and coarse.at(0.5).tp == exact.at(0.5).tp
            assert_part_of(coarse, exact)
            assert "Flag when s >=" in str(coarse.pick())


@pytest.mark.parametrize("cap", [40, 2000])
@pytest.mark.parametrize("lower", [False, True])
def test_streamed_groups_with_weights_and_gaps(frame, cap, lower):
    frame.loc[:599, "s"] = np.nan  # a whole batch, and a whole group
    frame.loc[:9, "g"] = "gone"
    frame.loc[1990:, "g"] = "tiny"
    options = {"nan_policy": "omit", "weight_kind": "sampling", "lower_is_positive": lower}
    found = th.sweep_table(frame, **COLUMNS, weight="w", by="g", max_thresholds=cap, **options)
    exact = th.sweep_groups(frame.y, frame.s, frame.g, sample_weight=frame.w, **options)
    assert list(found) == list(exact) and found.to_dict()["empty_groups"] == ["gone"]
    assert found.overall.is_coarse == (cap == 40)
    assert_part_of(found.overall, exact.overall)
    for name, group in found.items():
        assert_part_of(group, exact[name])
        assert set(group.thresholds) <= set(found.overall.thresholds)
        for threshold in found.overall.thresholds[::9]:
            assert group.at(threshold).tp == pytest.approx(exact[name].at(threshold).tp)


def test_thresholds_ignore_labels_and_weights(monkeypatch, frame):
    monkeypatch.setattr(tables, "sample_size", lambda rows, cap: 200)
    first = th.sweep_table(frame, **COLUMNS, max_thresholds=50)
    other = frame.assign(y=frame.y.to_numpy()[::-1], w=frame.w + 1)
    second = th.sweep_table(other, **COLUMNS, weight="w", max_thresholds=50)
    assert first.thresholds.tolist() == second.thresholds.tolist()


@pytest.mark.parametrize("sign", [1, -1])
def test_ties_stay_apart_from_neighbours_that_the_sample_missed(monkeypatch, frame, sign):
    monkeypatch.setattr(tables, "sample_size", lambda rows, cap: 100)
    scores = np.arange(2000.0) % 3
    scores[:90] = np.linspace(3, 4, 90)
    scores[90:93] = -0.5, 0.5, 1.5
    options = {"max_thresholds": 50, "lower_is_positive": sign < 0}
    found = th.sweep_table(frame.assign(s=sign * scores), **COLUMNS, **options)
    assert found.is_coarse and np.ptp(found.roc_auc_bounds) < 1e-3


def test_one_rare_score_in_the_last_batch_decides_exactness(frame):
    frame["s"] = np.append(np.arange(1999) % 10, 99)
    assert_same(th.sweep_table(frame, **COLUMNS, max_thresholds=11), th.sweep(frame.y, frame.s))
    assert len(th.sweep_table(frame, **COLUMNS, max_thresholds=10)) <= 10


@pytest.mark.parametrize(
    ("column", "rows", "value", "message"),
    [
        ("s", slice(1200, 1201), np.nan, "on 2 rows: row 1,201, row 1,202.* 1,001 to 1,500 of"),
        ("s", slice(None), np.nan, "Missing values"),
        ("y", slice(1500, None), -1, "found 3: -1, 0, 1"),
        ("w", slice(1700, 1700), -1, "row 1,701 is -1"),
        ("w", slice(None), 0, "No rows are left"),
    ],
)
def test_faults_in_later_batches(frame, column, rows, value, message):
    frame.loc[rows, column] = value
    with pytest.raises(th.InputError, match=message):
        th.sweep_table(frame, **COLUMNS, weight="w", max_thresholds=20)


def test_short_of_memory(frame, monkeypatch):
    def swept(source):
        notes = []
        with open_table([source], Request(label="y", scores=("s",))) as table:
            options = {"keep_thresholds": [0.5], "fit_memory": True, "notify": notes.append}
            return tables.sweep_open_table(table, **options), notes

    limit_memory(monkeypatch, 100_000)
    coarse, [note] = swept(frame)
    assert "2,000 rows" in note and "coarse" in note
    assert coarse.is_coarse and coarse.at(0.5).flagged == (frame.s >= 0.5).sum()
    with pytest.raises(MemoryError, match="Add max_thresholds="):
        th.sweep_table(frame, **COLUMNS)
    few_scores = frame.round(1)
    exact, notes = swept(few_scores)
    assert_same(exact, th.sweep(few_scores.y, few_scores.s))
    assert not notes


def test_the_command_line_keeps_the_threshold_that_it_checks(spam_csv, spam):
    command = f"check {spam_csv} --score boosting --threshold 0.174 --min-precision 0.9 --json"
    arguments = [sys.executable, "-m", "thresholds", *command.split(), "--max-thresholds", "9"]
    point = json.loads(subprocess.run(arguments, capture_output=True, check=True).stdout)["point"]
    assert point["is_coarse"] and point["flagged"] == (spam["boosting"] >= 0.174).sum()


def test_an_interrupt_leaves_no_files(frame, tmp_path, monkeypatch):
    def interrupt(*arguments):
        assert list(tmp_path.iterdir())
        raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tables.PendingBins, "add", interrupt)
    with duckdb.connect() as connection, pytest.raises(KeyboardInterrupt):
        th.sweep_table(connection.from_df(frame), **COLUMNS, max_thresholds=20)
    assert not list(tmp_path.iterdir())


def test_labels_from_another_table_and_notes_as_warnings():
    scores = {"id": [1, 2, 3], "label": [0, 0, 0], "score": [0.9, 0.5, 0.1]}
    with pytest.warns(UserWarning, match="is not used") as caught:
        found = th.sweep_table(scores, labels={"id": [3, 2, 1], "label": [0, 0, 1]}, id="id")
    assert found.roc_auc == 1 and caught[0].filename == __file__


def test_classes():
    columns = {"label": list("abca"), "a": [6, 1, 2, 5], "b": [3, 7, 1, 4], "c": [1, 2, 7, 1]}
    with open_table([columns], Request(label="label", classes=True)) as table:
        assert list(tables.sweep_open_table(table)) == ["a", "b", "c"]
        with pytest.raises(th.InputError, match="always exact"):
            tables.sweep_open_table(table, max_thresholds=10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": ["s", "w"]}, "one column's name"),
        ({"weight_kind": "sampling"}, "without weights"),
    ],
)
def test_bad_keywords(frame, options, message):
    with pytest.raises(th.InputError, match=message):
        th.sweep_table(frame, **COLUMNS | options)


def test_a_spark_frame_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    frame = type("DataFrame", (), {"__module__": "pyspark.sql.dataframe"})()
    with pytest.raises(ImportError, match="Spark DataFrame needs pyarrow"):
        th.sweep_table(frame)


@pytest.mark.parametrize("cap", [None, 100])
def test_only_groups_lost_to_missing_values_hold_up_a_pass(cap):
    table = {
        "label": np.array([1, 0, 1, 1]),
        "score": np.array([0.9, 0.1, np.nan, 0.8]),
        "w": np.array([1, 1, 1, 0]),
        "g": np.array(["kept", "kept", "missing", "weightless"]),
    }
    columns = {"label": "label", "score": "score", "weight": "w", "by": "g"}
    groups = th.sweep_table(table, **columns, nan_policy="omit", max_thresholds=cap)
    verdict = groups.check(0.9, min_precision=0.9)
    assert (verdict.status, verdict.context.split.unjudged) == ("inconclusive", ("missing",))
