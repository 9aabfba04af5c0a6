"""Reading in batches, progress, and what is left behind."""

import gzip
import io
import tempfile
import time

import numpy as np
import pandas as pd
import pytest

from tests.sources.reading import CLEAN, plain, read, refusal, save
from thresholds.sources import workspace
from thresholds.sources.reading.reader import open_table
from thresholds.sources.request import Request
from thresholds.sources.workspace import EngineError, Workspace


@pytest.fixture(params=["parquet", "csv"])
def parts(request, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "label": ["ham"] * 600 + ["spam"] * 400,
            "score": np.arange(1000) / 1000,
            "w": rng.random(1000),
            "team": [f"t{i // 3}" for i in range(1000)],
        }
    )
    for name, part in (("a", frame[:700]), ("b", frame[700:])):
        data = part.to_csv() if request.param == "csv" else part.to_parquet(row_group_size=128)
        save(tmp_path, data, f"{name}.{request.param}")
    return frame


def test_batches_add_up_to_the_table(tmp_path, parts):
    with open_table([tmp_path], Request(weight="w", by="team")) as table:
        batches = list(table.batches(300))
        again = list(table.batches(scores_only=True))
        assert batches[3].locate(1).endswith(f" of {table.paths[1]}")
        assert batches[3].locate(1).startswith(("row 2 ", "line 3 "))
    assert list(map(len, batches)) == [300, 300, 100, 300]
    assert all(batch.labels.values == ["ham", "spam"] for batch in batches)
    for name, field in (("label", "labels"), ("w", "weights"), ("team", "groups")):
        assert [v for batch in batches for v in plain(getattr(batch, field))] == list(parts[name])
    assert again[0].labels is None
    assert np.array_equal(np.concatenate([batch.scores["score"] for batch in again]), parts.score)


def test_a_null_in_a_later_piece_stays_missing(monkeypatch):
    monkeypatch.setattr("thresholds.sources.reading.reader.MIN_BATCH_ROWS", 2)
    monkeypatch.setattr("thresholds.sources.reading.reader.BATCH_CELLS", 2)
    got = read(pd.DataFrame({"label": [1, 0, 1, None, 0], "p": [5, 4, None, 2, 1]}, dtype="Int64"))
    assert (got.labels, got.scores) == ([1, 0, 1, None, 0], [5, 4, None, 2, 1])


def test_nothing_is_left_behind(tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    path = save(tmp_path, gzip.compress(CLEAN.encode()))
    with pytest.raises(KeyboardInterrupt), open_table([path], Request()) as table:
        table.read()
        assert list(scratch.iterdir())
        raise KeyboardInterrupt
    refusal(save(tmp_path, gzip.compress(b"label,score\n1,0.5\n0,high\n")))
    assert sorted(tmp_path.rglob("*")) == [path, scratch]


def test_duckdb_loads_no_extensions_by_itself():
    with Workspace() as space:
        settings = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
        assert space.rows(settings) == [("false",), ("false",)]
        with pytest.raises(EngineError):
            space.rows("SELECT no_such_function()")


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(workspace, "PATIENCE_SECONDS", 0)
    with workspace.progress("Reading [bold]a.csv", 10) as advance:
        advance(5)
        for _ in range(1000 if terminal else 5):
            if "50%" not in screen.getvalue():
                time.sleep(0.01)
    assert ("[bold]a.csv" in screen.getvalue() and "50%" in screen.getvalue()) == terminal
