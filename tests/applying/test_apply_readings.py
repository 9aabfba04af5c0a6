"""Files that could be read, or copied, in two ways."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.applying.test_apply_command import APPLY, flags_in, lines, save_policy

ORDER = {"id": "a7", "score": 0.9, "items": [{"score": 0.2}, {"score": 0.1}]}
TAGGED = {"id": "a7", "score": 0.9, "tags": ["x", "y"], "vector": [0.3, 0.4]}


@pytest.fixture(autouse=True)
def policy(run):
    save_policy(0.6, nan_policy="unflagged")


def save_workbook(*sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    book.save("new.xlsx")


@pytest.mark.parametrize("record", [ORDER, TAGGED])
def test_one_json_record_is_not_taken_apart(run, record):
    Path("one.json").write_text(json.dumps(record))
    refusal = run(f"{APPLY} one.json -o out.csv")
    assert refusal.status == 2 and "name the file .jsonl or put [ ]" in refusal.err
    for name, content in (("one.jsonl", record), ("one.NDJSON", record), ("one.json", [record])):
        Path(name).write_text(json.dumps(content))
        assert run(f"{APPLY} {name} -o out.csv").status == 0
        header, row = lines("out.csv")
        assert (header, row[:2], row[-1]) == ([*record, "flagged"], ["a7", "0.9"], "true")


def test_values_outside_the_table_of_a_document_are_counted(run):
    document = {"model": "v3", "result": {"run": 7, "rows": [{"score": 0.9}, {"score": 0.1}]}}
    Path("new.json").write_text(json.dumps(document))
    assert "2 values outside the table: 'model', 'result.run'" in run(f"{APPLY} new.json").err
    assert run(f"{APPLY} new.json -o -").out == "score,flagged\n0.9,true\n0.1,false\n"


@pytest.mark.parametrize("delimiter", ",\t;")
@pytest.mark.parametrize(
    "rows",
    [
        'u1,"Fine,0.9\nu2,long, dull,0.1\nu3,so I said",0.7\n',
        'u1,"Fine,0.9\nu2,dull,0.1\nu3,so I said",\n',
        'u1,"Fine,0.9\n# a remark\nu3,so I said",0.7\n',
        'u1,"Fine,\nu3,so I said",0.7\n',
    ],
)
def test_stray_quotes_swallow_no_rows(run, rows, delimiter):
    Path("new.csv").write_text(f"id,text,score\n{rows}u4,bad,0.2\n".replace(",", delimiter))
    for given in ("", f"--delimiter {delimiter}".replace("\t", "tab")):
        result = run(f"{APPLY} new.csv {given}")
        assert result.status == 2 and "a quote on line 2 joins" in result.err


@pytest.mark.parametrize(
    ("text", "delimiter", "name"),
    [
        ('address,score\n"Elm Road, 4\nLeeds",0.9\nYork,0.1\n', ",", "comma"),
        ('score\tcode\n0.9\t"if x:\n\tpass"\n0.1\ty\n', "\t", "tab"),
    ],
)
def test_the_flag_that_trusts_quotes(run, text, delimiter, name):
    Path("new.csv").write_text(text)
    flag = f"--delimiter quoted-{name}"
    assert flag in run(f"{APPLY} new.csv").err
    assert run(f"{APPLY} new.csv {flag} -o out.csv").status == 0
    assert [row[:-1] for row in lines("out.csv")] == lines("new.csv", delimiter)
    assert flags_in("out.csv") == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        'n;score;text\n1;0,9;"Hallo\na; b; c"\n2;0,1;x\n',
        'text,score\n"Dear Sir,\nWe met on\nMay 5, 2002\nAl",0.9\nx,0.1\n',
    ],
)
def test_prose_of_several_lines_needs_no_flag(run, text):
    Path("new.csv").write_text(text)
    assert run(f"{APPLY} new.csv -o out.csv").status == 0
    assert flags_in("out.csv") == [True, False]


def test_a_comment_that_is_wider_than_the_table_is_one_cell(run):
    Path("new.csv").write_text("id,score\n1,0.9\n2,0.1\n3,0.2\n# by Al, Bo, and Cy\n")
    assert run(f"{APPLY} new.csv -o out.csv").status == 0
    assert lines("out.csv")[-1] == ["# by Al, Bo, and Cy", "", "false"]


def test_empty_rows_alone_are_copied(run):
    Path("new.csv").write_text("id,score\n,\n")
    result = run(f"{APPLY} new.csv -o -")
    assert (result.status, result.out) == (0, "id,score,flagged\n,,false\n")


def test_the_cells_and_headings_of_a_sheet_are_its_own(run):
    save_workbook([["score"], [0.125], [0.9], [0.875]])
    assert run(f"{APPLY} new.xlsx -o -").out == "score,flagged\n0.125,false\n0.9,true\n0.875,true\n"
    save_workbook([["score", 2.375, "two\nlines"], [0.9, "a", "b"], [0.1, "c", "d"]])
    run(f"{APPLY} new.xlsx --header -o out.csv")
    assert lines("out.csv")[0] == ["score", "2.375", "two\nlines", "flagged"]


def test_rows_on_another_sheet_are_not_left_out_unasked(run):
    save_workbook([["id", "score"], *([i, 0.9] for i in range(5))], [[5, 0.1], [6, 0.7]])
    result = run(f"{APPLY} new.xlsx")
    assert result.status == 2 and "--sheet s0" in result.err
    assert run(f"{APPLY} new.xlsx --sheet s0 --json").json["flagged"] == 5


@pytest.mark.parametrize(("encoding", "city"), [("cp850", "über"), ("gbk", "北京市 上海")])
def test_no_guessed_encoding_is_converted(run, encoding, city):
    Path("new.csv").write_bytes(f"id,score,city\n1,0.9,{city}\n2,0.1,b\n".encode(encoding))
    result = run(f"{APPLY} new.csv -o out.parquet")
    assert result.status == 2 and "--encoding" in result.err
    run(f"{APPLY} new.csv --encoding {encoding} -o out.parquet")
    assert pq.read_table("out.parquet")["city"].to_pylist() == [city, "b"]


def test_an_encoding_that_cannot_be_told(run):
    Path("new.csv").write_bytes("city,score\nŠkoda Plzeň šťáva,0.9\n".encode("cp1250"))
    assert "Cannot tell the encoding" in run(f"{APPLY} new.csv").err
    assert run(f"{APPLY} new.csv --encoding cp1250").status == 0


def test_a_zero_byte_does_not_change_the_encoding(run):
    Path("new.csv").write_text("note,score\n" + "plain,0.1\n" * 50 + "a\0b,0.9\n")
    result = run(f"{APPLY} new.csv -o out.parquet")
    assert result.status == 0 and "read as" not in result.err


@pytest.mark.parametrize("other", [np.float32, np.float64])
def test_float16_is_not_widened_in_silence(run, other):
    save_policy(0.8)
    Path("parts").mkdir()
    pq.write_table(pa.table({"score": np.float16([0.8])}), "parts/a.parquet")
    result = run(f"{APPLY} parts -o out.csv")
    assert flags_in("out.csv") == [True] and "'score' is float16" in result.err
    pq.write_table(pa.table({"score": other([0.8])}), "parts/b.parquet")
    result = run(f"{APPLY} parts")
    assert result.status == 2 and "Only some parts" in result.err


@pytest.mark.parametrize("ids", [range(100, 103), [5, 9, 2], range(3)])
def test_an_unnamed_index_is_kept_unless_it_numbers_the_rows(run, ids):
    pd.DataFrame({"score": [0.9, 0.1, 0.7]}, ids).to_parquet("new.parquet")
    run(f"{APPLY} new.parquet -o out.csv")
    wanted = [] if ids == range(3) else list(ids)
    assert list(pd.read_csv("out.csv").get("__index_level_0__", [])) == wanted


def test_an_old_policy_says_how_to_settle_a_lone_predicted_word(run):
    save_policy(0.5, pos_label="spam", columns={"predicted_class": "said"})
    Path("new.csv").write_text("said,score\njunk,0.9\n")
    result = run(f"{APPLY} new.csv --json")
    assert result.json["flagged"] == 0 and "Picking again settles it" in result.err
