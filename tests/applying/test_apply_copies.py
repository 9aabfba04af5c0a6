"""`thresholds apply` copies: less its new column, the output is the input to another reader."""

import csv
import datetime as dt
import io
import json
import random
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import thresholds as th
from tests.applying.test_apply_command import APPLY, lines, save_policy
from thresholds.applying import copying, deciding

SEEDS = range(5)
TEXTS = [
    *("", "", " ", " pad ", "  x", "#winning", "# a remark", "---", "===", "// b", "% c", "NA"),
    *("007", "1.0", "1.2340e0", "true", "null", "a,b", "a;b", "a\tb", "a|b", "it's", "\\N"),
    *('"', '5" disk', '"quoted"', ', "x"', 'a\\"b', "back\\", "two\nlines", "two\r\nlines", "\n"),
    *("=1+1", "+4412345", "@bob", "-$5", "-5", "caf\xe9", "\u6771\u4eac", "\U0001f600", "note"),
]
FORMULAS = {"=1+1", "+4412345", "@bob", "-$5", "---", "===", "\n"}
NAMES = ["note", "tag", "score", "other"]


@pytest.fixture(autouse=True)
def policy(run, monkeypatch):
    monkeypatch.setattr(deciding, "BATCH_CELLS", 7)
    save_policy(0.6, nan_policy="unflagged")


@pytest.fixture(params=["narrow", "wide"])
def either_copier(request, monkeypatch):
    if request.param == "wide":
        monkeypatch.setattr(copying, "WIDE", 0)


def awkward_rows(rng, texts=TEXTS):
    """With the columns NAMES. Some have a text and nothing else, or nothing at all."""
    rows = [["first", "row", 0.6, "x"]]
    for _ in range(rng.choice([4, 30])):
        note, tag, other = rng.choices(texts, k=3)
        full = [note, tag, round(rng.random(), rng.choice([1, 3])), other]
        rows.append(rng.choice([full] * 4 + [[note, "", None, ""]]))
    return rows


def decisions(rows):
    scores = np.array([row[2] for row in rows], float)
    return th.load_policy("policy.json").predict(scores).tolist()


def texts_of(rows):
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def assert_copied_as_text(run, source, given, flags):
    result = run(f"{APPLY} {source} -o out.csv --json")
    assert result.status == 0, result.err
    assert lines("out.csv") == [
        [*NAMES, "flagged"],
        *(
            [*(f"'{cell}" if cell in FORMULAS else cell for cell in row), str(flag).lower()]
            for row, flag in zip(given, flags, strict=True)
        ),
    ]
    assert result.json["guarded_cells"] == sum(cell in FORMULAS for row in given for cell in row)
    assert ("Put a ' before" in result.err) == bool(result.json["guarded_cells"])


def parquet_copy(run, source):
    result = run(f"{APPLY} {source} -o out.parquet")
    assert result.status == 0, result.err
    table = pq.read_table("out.parquet")
    return table.drop_columns("flagged").to_pylist(), table["flagged"].to_pylist()


@pytest.mark.parametrize("seed", SEEDS)
def test_delimited_text(run, seed, either_copier):
    rng = random.Random(seed)
    rows, delimiter = awkward_rows(rng), rng.choice(",;\t")
    with Path("new.txt").open("w", encoding="utf-8", newline="") as file:
        file.write(rng.choice(["", "An export\n\n"]))
        quoting, end = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n"])
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=end)
        writer.writerows([NAMES, *rows])
    given = lines("new.txt", delimiter)[-len(rows) :]
    assert_copied_as_text(run, "new.txt", given, decisions(rows))
    copied, flags = parquet_copy(run, "new.txt")
    assert (texts_of(row.values() for row in copied), flags) == (given, decisions(rows))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_workbook(run, seed, either_copier):
    # openpyxl does not mark CR or blank text to be kept, and stores =1+1 as a formula.
    texts = [t for t in TEXTS if "\r" not in t and not t.isspace() and not t.startswith("=")]
    rows = [*awkward_rows(random.Random(seed), texts), ["last", "row", 0.125, 12345678901234500]]
    book = openpyxl.Workbook()
    for row in [NAMES, *rows]:
        book.active.append(row)
    book.save("new.xlsx")
    given = texts_of(openpyxl.load_workbook("new.xlsx").active.values)[1:]
    given[-1][-1] = "12345678901234500"
    assert_copied_as_text(run, "new.xlsx", given, decisions(rows))
    copied, flags = parquet_copy(run, "new.xlsx")
    assert (texts_of(row.values() for row in copied), flags) == (given, decisions(rows))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("source", ["new.jsonl", "new.json", "new.parquet", "new.npz"])
def test_text_in_formats_with_types(run, seed, source):
    rows = awkward_rows(random.Random(seed))
    records = [dict(zip(NAMES, row, strict=True)) for row in rows]
    Path("new.jsonl").write_text("\n".join(map(json.dumps, records)))
    Path("new.json").write_text(json.dumps(records, indent=1))
    pq.write_table(pa.Table.from_pylist(records), "new.parquet", row_group_size=5)
    columns = {name: [record[name] for record in records] for name in NAMES}
    np.savez("new.npz", **columns | {"score": np.array(columns["score"], float)})
    assert_copied_as_text(run, source, texts_of(rows), decisions(rows))
    assert parquet_copy(run, source) == (records, decisions(rows))


def test_wide_parquet_tells_null_from_empty_text(run, either_copier):
    table = pa.table({"a": ["", None, "=x\r\n"], "score": [0.9, -0.5, 0.7]})
    pq.write_table(table, "new.parquet")
    run(f"{APPLY} new.parquet -o out.tsv")
    wanted = 'a,score,flagged\n"",0.9,true\n,-0.5,false\n"\'=x\r\n",0.7,true\n'
    assert Path("out.tsv").read_bytes() == wanted.replace(",", "\t").encode()


def test_json_keeps_its_types_and_its_digits(run, either_copier):
    Path("new.jsonl").write_text(
        '{"zips": ["10001", "02134"], "w": [0.50, 1.10], "ok": true, "s": "", "any": "7", '
        '"id": 9007199254740993, "score": 0.90}\n'
        '{"zips": [], "w": null, "ok": false, "s": null, "any": 7, "id": 1, "score": 0, "e": {}}\n'
    )
    run(f"{APPLY} new.jsonl -o out.csv")
    assert Path("out.csv").read_text().splitlines()[1:] == [
        '"[""10001"", ""02134""]","[0.50, 1.10]",true,"",7,9007199254740993,0.90,,true',
        "[],,false,,7,1,0,{},false",
    ]
    assert "'any', 'e', so those cells are JSON" in run(f"{APPLY} new.jsonl -o out.parquet").err
    assert pq.read_table("out.parquet").to_pydict() == {
        "zips": [["10001", "02134"], []],
        "w": [[0.5, 1.1], None],
        "ok": [True, False],
        "s": ["", None],
        "any": ['"7"', "7"],
        "id": [2**53 + 1, 1],
        "score": [0.9, 0.0],
        "e": [None, "{}"],
        "flagged": [True, False],
    }


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1251", "\u041c\u043e\u0441\u043a\u0432\u0430"),
        ("shift_jis", "\u6771\u4eac\u90fd\u306e\u304a\u5ba2\u69d8"),
        ("cp1252", "caf\xe9"),
        ("utf-8-sig", "caf\xe9"),
        ("utf-16", "caf\xe9"),
    ],
)
def test_text_goes_out_in_its_own_encoding(run, encoding, word):
    rows = "plain,0.1{0}\n" * 10_000 + f"{word},0.9{{1}}\n"
    Path("new.csv").write_bytes(("city,score\n" + rows.format("", "")).encode(encoding))
    assert run(f"{APPLY} new.csv -o out.csv").status == 0
    wanted = "city,score,flagged\n" + rows.format(",false", ",true")
    assert Path("out.csv").read_bytes() == wanted.encode(encoding)


def test_text_is_not_converted_on_a_guess(run):
    city = "\u041c\u043e\u0441\u043a\u0432\u0430"
    Path("new.csv").write_bytes(f"city,score\n{city},0.9\n".encode("cp1251"))
    assert "--encoding" in run(f"{APPLY} new.csv -o out.parquet").err
    assert not Path("out.parquet").exists()
    assert parquet_copy(run, "new.csv --encoding cp1251")[0][0]["city"] == city
    assert "which has no" in run(f"{APPLY} new.csv -o out.csv --decision-column \u6771").err


def test_lines_that_hold_nothing_to_decide_are_copied_unflagged(run, either_copier):
    save_policy(0.6)
    Path("parts").mkdir()
    Path("parts/a.csv").write_text("id,score\n,\n1,0.9\n# a remark\n\nid,score\n2,0.7\n,\n")
    Path("parts/b.csv").write_text("score,id\n0.8,3\n,\n0.1,4\n,\n")
    result = run(f"{APPLY} parts -o -")
    assert result.out.replace('"', "").splitlines()[1:] == [
        *(",,false", "1,0.9,true", "# a remark,,false", "id,score,false", "2,0.7,true", ",,false"),
        *("3,0.8,true", ",,false", "4,0.1,false", ",,false"),
    ]
    assert "Flagged 3 of 4 rows" in result.err and "Wrote 10 rows" in result.err


def test_a_sparse_column_past_an_empty_one_is_kept(run):
    book = openpyxl.Workbook()
    for row in [["id", "score", None, "appeal"], *([i, 0.5] for i in range(20))]:
        book.active.append(row)
    book.active["D4"] = "yes"
    book.save("new.xlsx")
    run(f"{APPLY} new.xlsx -o out.csv")
    assert [line[3] for line in lines("out.csv")[:5]] == ["appeal", "", "", "yes", ""]


@pytest.mark.parametrize("ids", [range(100, 103), range(9, 0, -3), [5, 1, 7]])
def test_a_pandas_index_is_a_column(run, ids):
    pd.DataFrame({"score": [0.9, 0.1, 0.7]}, pd.Index(ids, name="cust")).to_parquet("new.parquet")
    assert [row["cust"] for row in parquet_copy(run, "new.parquet")[0]] == list(ids)


@pytest.mark.parametrize("orient", ["split", "index", "columns"])
def test_the_index_of_a_json_document_is_a_column(run, orient):
    frame = pd.DataFrame({"id": ["a", "b", "c"], "score": [0.9, 0.1, 0.7]}, [100, 101, 102])
    frame.to_json("new.json", orient=orient)
    rows = parquet_copy(run, "new.json")[0]
    assert [(int(row["index"]), row["id"]) for row in rows] == list(frame["id"].items())


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations(run, unit):
    waits = [dt.timedelta(hours=1), dt.timedelta(days=2, seconds=61), None]
    table = pa.table({"score": [0.9, 0.1, 0.2], "wait": pa.array(waits, pa.duration(unit))})
    pq.write_table(table, "arrow.parquet")
    pl.from_arrow(table).write_parquet("polars.parquet")
    for name in ("arrow.parquet", "polars.parquet"):
        run(f"{APPLY} {name} -o out.csv")
        assert [line[1] for line in lines("out.csv")[1:]] == ["01:00:00", "48:01:01", ""]
        assert "'wait' holds durations" in run(f"{APPLY} {name} -o out.parquet").err


def test_parquet_values_survive_as_text(run):
    table = pa.table(
        {
            "score": pa.array([0.7], pa.float32()),
            "price": [Decimal("-1.50")],
            "at": pa.array([1700000000123456789], pa.timestamp("ns")),
            "wait": pa.array([1500], pa.duration("ms")),
            "zips": [["10001", "02134"]],
        }
    )
    pq.write_table(table, "new.parquet")
    run(f"{APPLY} new.parquet -o out.csv")
    assert lines("out.csv")[1] == [
        *("0.7", "-1.50", "2023-11-14 22:13:20.123456789", "00:00:01.500"),
        *('["10001","02134"]', "true"),
    ]


def test_row_groups_that_end_by_size_keep_their_order(run, monkeypatch):
    monkeypatch.setattr(deciding, "BATCH_CELLS", 10**6)
    scores = np.random.default_rng(0).random(9_000)
    texts = [f"{i:05}" * (1 if i < 100 else 1_000) for i in range(len(scores))]
    table = pa.table({"text": texts, "score": scores})
    pq.write_table(table, "new.parquet", row_group_size=1_000)
    assert parquet_copy(run, "new.parquet") == (table.to_pylist(), (scores >= 0.6).tolist())
    assert pq.read_metadata("out.parquet").num_row_groups > 1


def test_a_header_alone_gives_a_header(run):
    Path("new.csv").write_text("id,score\n")
    pq.write_table(pa.table({"id": np.int64([]), "score": np.float64([])}), "new.parquet")
    for name in ("new.csv", "new.parquet"):
        result = run(f"{APPLY} {name} -o -")
        assert (result.status, result.out) == (0, "id,score,flagged\n")
        assert parquet_copy(run, name) == ([], [])
        assert run(f"{APPLY} {name} --json").json["flagged_rate"] is None


def test_an_output_that_would_become_a_part_is_refused(run):
    Path("parts/more").mkdir(parents=True)
    Path("parts/a.csv").write_text("id,score\n1,0.9\n")
    for given in ("parts", "parts/*.csv", "parts/**/*.csv", "part*"):
        assert "count twice" in run(f"{APPLY} {given} -o parts/out.csv").err
    assert run(f"{APPLY} parts/*.csv -o parts/more/out.csv").status == 0
    assert run(f"{APPLY} parts/*.csv -o parts/out.parquet").status == 0


def test_a_wide_table(run):
    text = io.StringIO()
    cells = [[f"x{i}" for i in range(6_000)], ["@a"] * 6_000]
    csv.writer(text).writerows([["score", *cells[0]], [0.9, *cells[1]]])
    Path("new.csv").write_text(text.getvalue(), newline="")
    assert run(f"{APPLY} new.csv -o out.csv --json").json["guarded_cells"] == 6_000
    assert lines("out.csv")[1] == ["0.9", *["'@a"] * 6_000, "true"]
    assert "only from text to CSV or TSV" in run(f"{APPLY} new.csv -o out.parquet").err


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and a limit on file size")
def test_a_failed_write_is_told_plainly():
    Path("new.csv").write_text("id,score\n" + "1,0.9\n" * 50_000)
    command = [sys.executable, "-m", "thresholds", *f"{APPLY} new.csv -o".split()]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*command, "-"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "no space" in done.stderr and "Wrote" not in done.stderr
    limited = ["sh", "-c", 'ulimit -f 20; exec "$@"', "sh", *command, "out.csv"]
    done = subprocess.run(limited, capture_output=True, text=True)
    assert done.returncode == 2 and "(File too large)" in done.stderr
