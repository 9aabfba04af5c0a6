"""Every row counts once, and a table reads the same from every source and however it is split."""

import errno
import gzip
import os
import re
import subprocess
import sys
import tempfile
from decimal import Decimal
from zipfile import ZipFile

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

import thresholds as th
from tests.sources.reading import CLEAN, LABELS, SCORES, assert_clean, lines, read, refusal, save
from thresholds.sources.formats import delimited, files
from thresholds.sources.workspace import Workspace

FRAME = pd.DataFrame({"label": LABELS, "score": SCORES})
NAMED = {"label": "label", "scores": ("score",)}


@pytest.mark.parametrize("inside", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_break_in_the_header(tmp_path, inside, end):
    assert_clean(save(tmp_path, f'label,score,"my{inside}note"{end}' + lines("{y},{s},x" + end)))


def test_rows_that_the_engine_loses_are_missed(tmp_path, monkeypatch):
    scan = delimited.csv_scan
    monkeypatch.setattr(delimited, "csv_scan", lambda *a, **k: f"(FROM {scan(*a, **k)} LIMIT 4)")
    assert "4 rows were read, which is not all" in refusal(save(tmp_path, CLEAN))


def test_quoted_line_breaks_need_no_rewriting(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited.DelimitedPart, "tidy", lambda self: pytest.fail("rewritten"))
    text = "label,score,text\n" + lines('{y},{s},"a ""b""\n\nc"\n\n') * 10_000
    assert read(save(tmp_path, text)).scores == SCORES * 10_000


def test_a_file_is_read_once_however_many_links_lead_to_it(tmp_path):
    part = save(tmp_path, CLEAN, "month=2/a.csv")
    (tmp_path / "latest").symlink_to("month=2")
    (tmp_path / "month=2/up").symlink_to(tmp_path)
    os.link(part, tmp_path / "month=2/b.csv")
    for source in (tmp_path, tmp_path / "*/*.csv"):
        got = assert_clean(source, by="month")
        assert got.paths == [part] and "read already" in got.notes[0]


def test_a_copy_beside_its_original(tmp_path):
    save(tmp_path, CLEAN, "a.csv")
    save(tmp_path, FRAME.to_parquet(), "a.parquet")
    assert "a.parquet seems to be a copy of" in refusal(tmp_path)
    assert_clean(tmp_path / "*.parquet")
    save(tmp_path, gzip.compress(CLEAN.encode()), "a.csv.gz")
    assert "a.csv.gz seems to be a copy of" in refusal(tmp_path / "*.csv*")
    assert_clean(tmp_path / "*.gz")


def test_a_file_that_may_be_a_part_is_not_passed_over(tmp_path):
    save(tmp_path, CLEAN, "day=1/a.csv")
    save(tmp_path, "# Scores", "README.md")
    assert_clean(tmp_path)
    save(tmp_path, CLEAN, "day=1/a.csv.1")
    assert "whether" in refusal(tmp_path) and "a.csv.1" in refusal(tmp_path)
    assert_clean(tmp_path / "**/*.csv")
    assert len(read(tmp_path / "**/*.csv*").labels) == 10


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/a", "Hudi"),
    ],
)
def test_tables_that_keep_deleted_rows(tmp_path, log, kind):
    save(tmp_path, "{}", log)
    save(tmp_path, FRAME.to_parquet(), "data/day=1/a.parquet")
    for source in ("", "data", "data/day=1", "data/*/*.parquet"):
        assert f"{kind} table" in refusal(tmp_path / source)


@pytest.mark.parametrize("request_", [{}, NAMED])
def test_a_relation_over_a_reader_that_gives_its_rows_once(request_):
    table = pa.table({"label": ["no", "yes"] * 50_000, "score": np.arange(100_000) / 7})
    with duckdb.connect() as connection:
        relation = connection.from_arrow(table.to_reader(1000))
        assert read(relation, **request_).scores == table["score"].to_pylist()


def test_decimal_marks_are_settled_across_parts(tmp_path):
    save(tmp_path, "label;score\n1;7.250\n0;30\n", "a.csv")
    save(tmp_path, "label;score\n1;1.500\n0;0,5\n", "b.csv")
    assert read(tmp_path).scores == [7250, 30, 1500, 0.5]
    save(tmp_path, "label;score\n1;0.25\n", "c.csv")
    assert "both decimal points and decimal commas" in refusal(tmp_path)


def part(folder, name, **columns):
    pq.write_table(pa.table({"label": [1], **columns}), folder / f"{name}.parquet")


def test_whole_numbers_stay_exact_across_parts(tmp_path):
    save(tmp_path, f"label,score\n1,{2**60 + 1}\n", "a.csv")
    save(tmp_path, "label,score\n0,3\n", "b.csv")
    part(tmp_path, "c", score=np.array([2**60 + 2], "i8"))
    part(tmp_path, "d", score=np.array([2**63 + 1], "u8"))
    part(tmp_path, "e", score=[4.0])
    assert read(tmp_path, **NAMED).scores == [2**60 + 1, 3, 2**60 + 2, 2**63 + 1, 4]
    part(tmp_path, "f", score=[0.5])
    assert "can tell apart" in refusal(tmp_path, **NAMED)


def test_parts_stored_in_different_types(tmp_path):
    part(tmp_path, "a", score=np.array([0.7], "f4"), g=[7])
    part(tmp_path, "b", score=[0.7], g=[7.0])
    got = read(tmp_path, by="g")
    assert (got.scores, got.groups) == ([0.7, 0.7], ["7", "7"])


def test_parts_may_differ_in_unused_columns(tmp_path):
    save(tmp_path, FRAME[:2].set_axis([7, 8]).to_csv(), "a.csv")
    save(tmp_path, FRAME[2:3].assign(g="x").to_parquet(), "b.parquet")
    save(tmp_path, FRAME[3:].to_json(orient="records", lines=True), "c.json")
    assert "b.parquet has 'g', but" in refusal(tmp_path, by="g", **NAMED)
    assert assert_clean(tmp_path / "*", **NAMED).notes == []
    assert read(tmp_path / "[bc].*", by="g").groups == ["x", None, None]
    save(tmp_path, '{"epochs": 3}', "d.json")
    assert "different columns" in refusal(tmp_path, **NAMED)


def test_parts_without_a_header_must_be_as_wide(tmp_path):
    save(tmp_path, lines("{y},{s}\n"), "a.csv")
    save(tmp_path, lines("{y},{i},{s}\n"), "b.csv")
    assert "different columns" in refusal(tmp_path, label=1, scores=(2,))


def test_columns_that_differ_only_in_case(tmp_path):
    table = pa.table({"label": LABELS, "Score": [0.5] * 5, "score": SCORES})
    pq.write_table(table, tmp_path / "a.parquet")
    save(tmp_path, table.to_pandas().to_json(orient="records", lines=True), "a.jsonl")
    relation = duckdb.sql("SELECT 1 AS label, 0.5 AS Score, 0.93 AS score")
    for source in (table, tmp_path / "a.parquet", tmp_path / "a.jsonl", relation):
        got = read(source, label="label", scores=("score", "Score"))
        assert (got.models["score"][0], got.models["Score"][0]) == (0.93, 0.5)


def test_a_join_with_two_columns_of_one_name():
    old = duckdb.sql("SELECT 1 AS id, 1 AS label, 0.25 AS score").set_alias("a")
    new = duckdb.sql("SELECT 1 AS id, 0.75 AS score").set_alias("b")
    assert "2 columns named 'score'" in refusal(old.join(new, "id"), **NAMED)
    assert read(old.join(new, "id"), label="label", scores=(4,)).scores == [0.75]


def test_only_a_backslash_before_a_quote_escapes(tmp_path):
    rows = [r'EU\west,"a \"b\", c"', r'EUwest,"C:\\"', r'"EU\west",x']
    path = save(tmp_path, "label,score,g,note\n" + "".join(f"1,0.5,{row}\n" for row in rows))
    assert read(path, by="g").groups == [r"EU\west", "EUwest", r"EU\west"]
    assert read(path, by="note").groups == ['a "b", c', "C:\\", "x"]


@pytest.mark.parametrize("cell", ["2024_01", "+-1", "0.1_5", "tensor(1_0)"])
@pytest.mark.parametrize("other", ["0.5", "0,5", "50%"])
def test_what_only_duckdb_takes_for_a_number(tmp_path, cell, other):
    path = save(tmp_path, f"label;score\n1;{other}\n0;{other}\n0;{cell}\n")
    assert f"'{cell}' on line 4" in refusal(path, **NAMED)


MOMENTS = pd.Series(pd.to_datetime(["1969-11-30", "2025-01-01", "2025-07-06", None, "2025-01-01"]))
TIMES = {
    **{zone: MOMENTS.dt.tz_localize(zone) for zone in ("UTC", "America/St_Johns", "+05:30")},
    **{period: MOMENTS.dt.to_period(period) for period in "YQMWD"},
}


@pytest.mark.parametrize("kind", TIMES)
def test_times_are_named_as_pandas_names_them(tmp_path, kind):
    frame = FRAME.assign(g=TIMES[kind])
    expected = [None if pd.isna(time) else str(time) for time in frame.g]
    for source in (frame, pa.table(frame), save(tmp_path, frame.to_parquet())):
        assert read(source, by="g").groups == expected


def test_other_periods_are_refused_only_if_used(tmp_path):
    path = save(tmp_path, FRAME.assign(g=MOMENTS.dt.to_period("h")).to_parquet())
    assert "periods of the kind h" in refusal(path, by="g", **NAMED)
    assert_clean(path, **NAMED)


def test_the_machines_zone_plays_no_part(tmp_path):
    path = save(tmp_path, FRAME.assign(g=TIMES["UTC"]).to_parquet())
    script = "import sys, thresholds as th; print(list(th.sweep_table(sys.argv[1], by='g')))"
    environment = os.environ | {"TZ": "Asia/Tokyo"}
    output = subprocess.check_output([sys.executable, "-c", script, path], env=environment)
    assert b"'2025-01-01 00:00:00+00:00'" in output


def test_nan_of_either_sign_is_no_group(tmp_path):
    table = pa.table({"label": LABELS, "score": SCORES, "g": [1.5, np.nan, -np.nan, None, 1.5]})
    pq.write_table(table, tmp_path / "a")
    for source in (table, tmp_path / "a"):
        assert read(source, by="g", **NAMED).groups == ["1.5", None, None, None, "1.5"]


def test_wide_and_narrow_numbers(tmp_path):
    big = [2**60 + 1, 2**60]
    relation = duckdb.sql(f"SELECT 1 AS label, unnest({big})::HUGEINT AS score")
    wide = pl.DataFrame({"label": [1, 0], "score": pl.Series(big, dtype=pl.Int128)})
    assert read(relation, **NAMED).scores == read(wide, **NAMED).scores == big
    assert "can tell apart" in refusal(
        relation.project("label, score + 1e20::HUGEINT score"), **NAMED
    )
    halves = pa.table({"label": [1, 0], "score": np.array([0.5, 0.25], "f2")})
    assert read(halves).scores == read(pl.from_arrow(halves)).scores == [0.5, 0.25]
    pairs = pa.FixedSizeListArray.from_arrays(np.array([0.5, 0.5, 0.75, 0.25], "f2"), 2)
    assert read(halves.set_column(1, "probs", pairs)).scores == [0.5, 0.25]
    decimals = halves.set_column(1, "score", pa.array([Decimal("0.7")] * 2, pa.decimal256(50, 10)))
    assert read(decimals).scores == [0.7, 0.7]
    pq.write_table(decimals, tmp_path / "a")
    if duckdb.__version__.startswith("1."):
        assert "over 38 digits" in refusal(tmp_path / "a", **NAMED)
    else:
        assert read(tmp_path / "a").scores == [0.7, 0.7]


def test_an_unreadable_column_matters_only_if_used(tmp_path):
    text = pa.array([b"\xff"] * 5).view(pa.string())
    pq.write_table(pa.table({"label": LABELS, "score": SCORES, "g": text}), tmp_path / "a")
    assert_clean(tmp_path / "a")
    assert_clean(pa.table({"label": LABELS, "score": SCORES, "g": text}))
    assert "cannot be read" in refusal(tmp_path / "a", by="g")
    with_images = {"label": LABELS, "score": SCORES, "g": np.zeros((5, 8, 8))}
    assert_clean(with_images)
    assert "has shape (5, 8, 8)" in refusal(with_images, by="g")


def test_arff_is_refused_by_name(tmp_path):
    text = "% run 7\n@relation r\n@attribute p real\n@attribute y {0,1}\n@data\n0.5,1\n"
    assert "ARFF" in refusal(save(tmp_path, text))


def sheet(folder, rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


ROWS = [["label", "score"], *FRAME.values.tolist()]


@pytest.mark.parametrize("error", ["#N/A", "#SPILL!"])
def test_a_row_of_errors_is_missing_and_not_empty(tmp_path, error):
    def mark(book):
        book.active["A7"].data_type = book.active["B7"].data_type = "e"

    got = read(sheet(tmp_path, [*ROWS, [error, error]], mark))
    assert (got.labels, got.scores, got.notes) == ([*LABELS, None], [*SCORES, None], [])


def test_sheets_are_counted_as_they_are_seen(tmp_path):
    def hide_one(book):
        book.create_sheet("old", 0).sheet_state = "hidden"

    assert_clean(sheet(tmp_path, ROWS, hide_one), sheet=1)


def test_a_number_in_a_sheet_is_a_name_as_shown_and_never_thousands(tmp_path):
    path = sheet(tmp_path, [["label", "score", "g", "w"], [1, 1.234, 1.234, "0,5"]])
    got = read(path, by="g", weight="w", **NAMED)
    assert (got.scores, got.groups, got.weights) == ([1.234], ["1.234"], [0.5])


def test_workbooks_that_would_break_the_reader(tmp_path):
    def bad_date(book):
        book.active.cell(2, 3, -1e12).number_format = "yyyy-mm-dd"

    assert "cannot be read as a workbook" in refusal(sheet(tmp_path, ROWS, bad_date))
    stray = sheet(tmp_path, ROWS, lambda book: book.active.cell(90_000, 90, 1))
    assert "stray cell" in refusal(stray)
    with ZipFile(stray) as given, ZipFile(tmp_path / "reordered", "w") as copy:
        for member in given.namelist():
            copy.writestr(member, re.sub(rb'(r="\w+") (t="n")', rb"\2 \1", given.read(member)))
    assert "stray cell" in refusal(tmp_path / "reordered")


def test_unpacking_stops_at_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED", 1_000_000)
    assert "1,000 times its size" in refusal(save(tmp_path, zstandard.compress(b"1" * 9_000_000)))
    np.savez_compressed(tmp_path / "a.npz", label=np.zeros(9_000_000))
    assert "1,000 times its size" in refusal(tmp_path / "a.npz")
    with Workspace() as space, save(tmp_path, b"1" * 9_000_000).open("rb") as file:
        assert space.keep(file, 1_000_000).stat().st_size < 3_000_000


def test_a_line_is_measured_in_bytes(tmp_path):
    text = "label,score,text\n1,0.5,a\n0,0.25," + "東" * 5_400_000
    assert "line 3 is longer than 16,000,000 bytes" in refusal(save(tmp_path, text))


@pytest.mark.parametrize("layout", ["{}\n{}\n", "[{}, {}]"])
def test_a_json_record_has_the_limit_of_a_line(tmp_path, monkeypatch, layout):
    for module in ("delimited", "json_records"):
        monkeypatch.setattr(f"thresholds.sources.formats.{module}.MAX_LINE", 100)
    text = layout.format(f'{{"label": 1, "score": 0.5, "text": "{"x" * 200}"}}', '{"label": 0}')
    assert " 1 is longer than 100 bytes" in refusal(save(tmp_path, text))


def test_a_file_that_must_be_held_whole_and_does_not_fit(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        shape = {"descr": "<f8", "fortran_order": False, "shape": (2**55, 2)}
        np.lib.format.write_array_header_1_0(file, shape)
    with pytest.raises(MemoryError, match="Save it as Parquet"):
        read(tmp_path / "a.npy")


def test_a_name_that_starts_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, CLEAN, "~d.csv")
    assert_clean("~d.csv")


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_temporary_copy_that_cannot_be_written(tmp_path):
    import resource

    packed = save(tmp_path, gzip.compress(CLEAN.encode() * 1000))
    relation = duckdb.sql("SELECT range % 2 AS label, random() AS score FROM range(9000)")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        messages = refusal(packed), refusal(relation)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert all("Set TMPDIR" in message for message in messages)


@pytest.mark.parametrize("text", [CLEAN + "1,high\n" + CLEAN, '{"label": 1, "score": "a"}\n' * 3])
def test_copies_are_closed_before_they_are_removed(tmp_path, monkeypatch, text):
    """Windows cannot remove a file that is open."""
    opened, cleanup = [], tempfile.TemporaryDirectory.cleanup

    def open_text(path, **options):
        opened.append(files.open_text(path, **options))
        return opened[-1]

    def strict_cleanup(folder):
        cleanup(folder)
        if not all(file.closed for file in opened):
            raise OSError(errno.EACCES, "in use")

    for module in ("delimited", "json_records"):
        monkeypatch.setattr(f"thresholds.sources.formats.{module}.open_text", open_text)
    monkeypatch.setattr(tempfile.TemporaryDirectory, "cleanup", strict_cleanup)
    assert "not a number" in refusal(save(tmp_path, gzip.compress(text.encode())), **NAMED)
    assert opened


def test_a_policy_finds_its_groups_from_any_source(tmp_path):
    moment = pd.Timestamp("2025-03-01 09:30", tz="Europe/Paris")
    frame = pd.concat(FRAME.assign(g=name) for name in ("a ", 1, moment))
    groups = th.sweep_table(save(tmp_path, frame.to_csv(index=False)), by="g")
    groups.pick(min_recall=1, per_group=True).save(tmp_path / "policy.json")
    policy = th.load_policy(tmp_path / "policy.json")
    names = np.array(["a ", "a", 1, "1", 1.0, moment, moment.tz_convert("UTC")], object)
    assert policy.predict([0.25] * 7, names).all() and not policy.predict([0.2] * 7, names).any()
    assert th.sweep_groups(frame.label, frame.score, frame.g.to_numpy()).check(policy).passed
