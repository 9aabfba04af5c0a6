"""Archives, Parquet, JSON, workbooks, folders and tables in memory."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import zstandard

from tests.sources.reading import CLEAN, LABELS, SCORES, assert_clean, read, refusal, save

DATA = {"label": LABELS, "score": SCORES}
FRAME = pd.DataFrame(DATA)
RECORDS = FRAME.to_dict("records")


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("scores.csv", data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "pack", [gzip.compress, zstandard.compress, bz2.compress, lzma.compress, zipped]
)
def test_archives_whole_and_cut_short(tmp_path, pack):
    packed = pack(CLEAN.encode())
    assert_clean(save(tmp_path, packed))
    for size in range(10, len(packed), 3):
        assert "cut short" in refusal(save(tmp_path, packed[:size]))
    assert "cut short" in refusal(save(tmp_path, packed[:-5]))
    assert_clean(save(tmp_path, pack(zipped(packed)), "misnamed.xz"))


def test_every_zstd_frame_is_read(tmp_path):
    halves = CLEAN[:20].encode(), CLEAN[20:].encode()
    assert_clean(save(tmp_path, b"".join(map(zstandard.compress, halves))))
    skippable = b"\x50\x2a\x4d\x18\x01\0\0\0x"  # pzstd starts with such a frame.
    assert "binary file" in refusal(save(tmp_path, skippable + zstandard.compress(CLEAN.encode())))


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FRAME.to_parquet())))
    assert assert_clean("-").paths == []


@pytest.mark.parametrize("name", ["a[1].csv", "it's *?.csv", "a\\b[1].csv", "label=7/a1.csv.gz"])
def test_a_path_is_only_a_name(tmp_path, name):
    save(tmp_path, "label,score\n1,0.1\n", "a1.csv")
    path = save(tmp_path, CLEAN, name)
    assert assert_clean(path).paths == [path]
    assert_clean(save(tmp_path, FRAME.to_parquet(), name))


def test_paths_that_lead_nowhere(tmp_path):
    save(tmp_path, CLEAN)
    assert "Did you mean 'data.csv'?" in refusal(tmp_path / "date.csv")
    assert "no files" in refusal(tmp_path / "*.tsv")
    assert "no network connection" in refusal("https://example.invalid/a.csv")


def test_parts_line_up_by_name(tmp_path):
    first = save(tmp_path, FRAME[:2].to_csv(index=False), "run[1]/a.csv")
    second = save(tmp_path, FRAME[2:][["score", "label"]].to_parquet(), "run[1]/b.parquet")
    for name in ("_SUCCESS", ".a.crc", "_temporary/c.csv"):
        save(tmp_path, "x", f"run[1]/{name}")
    assert assert_clean(first.parent).paths == [first, second]
    assert_clean(first.parent / "*")
    save(tmp_path, "label,score\n1,\n", "run[1]/c.csv")
    assert f"line 2 of {first.parent / 'c.csv'}" in refusal(first.parent)
    save(tmp_path, "label,other\n1,0.5\n", "run[1]/c.csv")
    assert "different columns" in refusal(first.parent, scores=("score",))


def test_partitions_are_columns(tmp_path):
    save(tmp_path, FRAME[:2].to_parquet(), "city=New%20York/part-0.parquet")
    save(tmp_path, FRAME[2:].to_parquet(), "city=__HIVE_DEFAULT_PARTITION__/part-0.parquet")
    assert assert_clean(tmp_path, by="city").groups == ["New York"] * 2 + [None] * 3


def test_parquet_keeps_its_types(tmp_path):
    path = tmp_path / "a.parquet"
    duckdb.sql(
        """SELECT i = 1 AS y, (i / 10)::FLOAT AS f, (1::BIGINT << 60) + nullif(i, 0) AS big,
                  (i * 0.7)::DECIMAL(30, 20) AS d, [i / 4] AS list, {'p': i / 4} AS model,
                  DATE '2024-01-01' + i::INT AS day FROM range(2) t(i)"""
    ).write_parquet(str(path))
    assert read(path, label="y", scores=("f",)).columns.scores["f"].dtype == np.float32
    got = read(path, label="y", scores=("big", "d", "list"), by="day")
    assert got.models == {"big": [None, 2**60 + 1], "d": [0, 0.7], "list": [0, 0.25]}
    assert (got.labels, got.groups) == ([False, True], ["2024-01-01", "2024-01-02"])
    assert "cut short" in refusal(save(tmp_path, path.read_bytes()[:-20]))


JSON = {
    **{o: FRAME.to_json(orient=o) for o in ("records", "columns", "index", "split", "table")},
    "lines": "\n" + FRAME.to_json(orient="records", lines=True),
    "lists": json.dumps(DATA | {"model": "v2"}, indent=2),
    "wrapped": json.dumps({"meta": {"n": 5}, "result": {"rows": RECORDS}}),
    "rows of values": json.dumps(FRAME.values.tolist()),
    "nested": json.dumps(
        [{"label": r["label"] == 1, "out": {"score": r["score"]}} for r in RECORDS]
    ),
    "a key comes late": json.dumps([*RECORDS[:4], {"note": "a\nb"} | RECORDS[4]]),
    "one after another": "".join(json.dumps(record, indent=1) for record in RECORDS),
}


@pytest.mark.parametrize("layout", JSON)
def test_json_layouts(tmp_path, layout):
    assert_clean(save(tmp_path, JSON[layout], "a.json"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (JSON["lines"] + '{"label": 1, "sco', "line 7 is not valid JSON"),
        (JSON["lines"] + '{"label": null, "score": null}', "line 7"),
        (JSON["lines"] + "3", "line 7 is not an object"),
        (JSON["records"][:-1], "cut short"),
        ('[{"label": 1, "score": 0.5}, {"label": 0}]', "record 2"),
        ('{"label": [1, 0], "score": [0.5]}', "differ in length"),
        ('{"a": [{"label": 1}], "b": [{"label": 1}]}', "several tables"),
        ('{"label": 1, "label": 0, "score": 0.5}', "appears twice"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "nested more than 64"),
        ("[]", "no rows"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_json(tmp_path, text, cause):
    assert cause in refusal(save(tmp_path, text, "a.json"))


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


SHEET = [["Scores"], [], [None, "label", "score"], *([None, *row.values()] for row in RECORDS)]


def test_sheets(tmp_path):
    assert "'b'" in assert_clean(workbook(tmp_path, a=[["Read me"]], b=SHEET)).notes[0]
    assert_clean(workbook(tmp_path, a=[[line] for line in CLEAN.splitlines()]))
    path = workbook(tmp_path, old=[*SHEET, [None, 1, "high"]], new=SHEET)
    assert "--sheet old" in refusal(path)
    assert_clean(path, sheet="New")
    assert "'high' on row 9" in refusal(path, sheet="old")
    assert "Did you mean 'new'?" in refusal(path, sheet="news")
    assert "cut short" in refusal(save(tmp_path, path.read_bytes()[:-40]))


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    rows = [[group, *row.values()] for group, row in zip("aaab ", RECORDS, strict=True)]
    book = openpyxl.load_workbook(workbook(tmp_path, a=[["Title"], ["g", "label", "score"], *rows]))
    for cells in ("A1:C1", "A3:A5", "H20:H30"):
        book["a"].merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert assert_clean(tmp_path / "a.xlsx", by="g").groups == ["a", "a", "a", "b", None]


def test_an_opendocument_sheet(tmp_path):
    FRAME.to_excel(tmp_path / "a.ods", index=False, engine="odf")
    assert_clean(tmp_path / "a.ods")


def test_a_side_note_is_read_like_any_other_cell(tmp_path):
    rows = [["label", "score"], *(list(row.values()) for row in RECORDS * 2)]
    rows[1] += [None, "threshold", 0.5]
    got = read(workbook(tmp_path, a=rows), by=4, scores=("score",))
    assert (got.scores, got.groups[:2]) == (SCORES * 2, ["threshold", None])


def test_workbook_limits(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    assert "stray cell" in refusal(tmp_path / "far.xlsx")
    monkeypatch.setattr("thresholds.sources.formats.workbook.MAX_UNPACKED_BYTES", 100)
    assert "unpacks to more than" in refusal(workbook(tmp_path, a=SHEET))


MAKERS = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "nullable pandas": lambda data: pd.DataFrame(data).convert_dtypes(),
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "Arrow": pa.table,
    "DuckDB": lambda data: duckdb.from_arrow(pa.table(data)),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_tables_in_memory(kind):
    data = {'the "by"': ["a", None, "b"], "score": [0.5, None, 0.1], "label": ["No", "yes ", None]}
    got = read(MAKERS[kind](data), by='the "by"')
    assert (got.labels, got.scores) == (["No", "yes", None], [0.5, None, 0.1])
    assert got.groups == ["a", None, "b"]


def test_odd_tables_in_memory():
    assert_clean(FRAME.assign(other=[object()] * 5).set_index("label"))
    halves = read({"label": np.array([1, 0], ">i4"), "score": np.array([[0.5], [0.25]], "f2")})
    assert (halves.labels, halves.scores) == ([1, 0], [0.5, 0.25])
    assert read({"label": [1, 0], "score": np.ma.array([0.5, 1], mask=[0, 1])}).scores[1] is None
    assert read({"label": np.ma.array([1, 0], mask=[1, 0]), "p": [0.5, 1]}).labels == [None, 0]
    assert "differ in length" in refusal({"label": [1], "score": SCORES})
    assert "different indexes" in refusal({"label": FRAME.label, "score": FRAME.score[::-1]})
    assert "Cannot read a table from int" in refusal(3)
    assert "no rows" in refusal(FRAME[:0])


def test_files_need_neither_pandas_nor_pyarrow(tmp_path):
    paths = [save(tmp_path, CLEAN), save(tmp_path, FRAME.to_parquet(), "a.parquet")]
    script = """if True:
        import sys
        from thresholds.sources.reading.reader import open_table
        from thresholds.sources.request import Request
        from thresholds.sources.tables import rows_of
        assert "duckdb" not in sys.modules
        for path in sys.argv[1:]:
            with open_table([path], Request(label="label", by="label")) as table:
                rows_of(table.read(), table.request), list(table.batches(2))
        assert not {"pandas", "pyarrow", "rich"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script, *paths], check=True)
