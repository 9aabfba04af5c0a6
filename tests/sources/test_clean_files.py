"""The shortcut for clean files gives what the careful reader gives, or leaves the file to it."""

import json
import random
import re

import numpy as np
import pytest

from tests.sources.reading import read, save
from thresholds import InputError
from thresholds.sources.formats import delimited, files
from thresholds.sources.reading import clean, reader
from thresholds.sources.request import Request

ROWS = 700
UNSAMPLED = 333  # Of so many rows, every other one is in the sample.
SCORES = np.random.default_rng(0).random(ROWS).tolist()
CSV = ["id,label,score,w", *(f"{i},{i // 2 % 2},{s},{i}.25" for i, s in enumerate(SCORES))]
JSON = [json.dumps({"id": i, "label": i // 2 % 2, "score": s}) for i, s in enumerate(SCORES)]

NUMBERS = ["", "nan", "-inf", "1e-3", " 0.5 ", '"0.5"', "+.5", "5.", "1e999", "-0.0", "5e-324"]
NOT_BARE = ["2024_01", "0.1_5", "+-1", "1e1_0", "9007199254740993", "-1e300", "NA", "50%", "0x1A"]
NOT_BARE += ['"0,5"', "true", "1e", "1 2", "[0.5]", "\u22120.5", "0.5\xa0", "0.5f", "<1"]
ODD_ROWS = [f"7,{label},0.5,1" for label in ("", "2", "1.0", " 1", "01", "true", "NA", "-1")]
ODD_ROWS += [",,,", "# a, b, c, d", CSV[0], "---,---,---,---", "7,1", "7,1,0,5,1", '"7,1,0.5,1']
JSON_NUMBERS = ["null", "NaN", "-Infinity", "1e999", '"0.5"', "2"]
JSON_OTHERS = ["true", "false", "0", "1.0", '"1_0"', '"+-1"', '"NA"', '""', '"0,5"', "[0.5]", "{}"]
JSON_OTHERS += ["9007199254740993", "18446744073709551617", '0.5, "score": 0.6', "0.5}"]


def outcome(path, request):
    try:
        got = read(path, **request)
    except InputError as error:
        return str(error)
    columns = got.columns
    arrays = [*columns.scores.values(), columns.weights, columns.values, columns.times]
    exact = [each if each is None else (each.dtype, each.tobytes()) for each in arrays]
    return repr(got.labels), exact, got.chosen, got.notes, columns.locate(UNSAMPLED + 1)


@pytest.fixture
def is_clean(tmp_path, monkeypatch):
    """Read some lines both ways, require one outcome, and say whether the shortcut gave it."""

    def compare(lines, odd=None, end="\n", **request):
        request = {"label": "label", "scores": ("score",)} | request
        if odd is not None:
            place = UNSAMPLED + len(lines) - ROWS
            lines = [*lines[:place], odd, *lines[place + 1 :]]
        path, loads = save(tmp_path, end.join(lines) + end), []

        def load_clean(*arguments):
            loads.append(clean.load_clean(*arguments))
            return loads[-1]

        monkeypatch.setattr(reader, "load_clean", load_clean)
        quick = outcome(path, request)
        monkeypatch.setattr(reader, "load_clean", lambda *_: None)
        assert quick == outcome(path, request)
        return any(loads)

    return compare


@pytest.mark.parametrize("cell", NUMBERS + NOT_BARE)
def test_one_odd_number(is_clean, cell):
    assert is_clean(CSV, f"7,1,{cell},1") == (cell in NUMBERS)


@pytest.mark.parametrize("row", ODD_ROWS)
def test_one_odd_row(is_clean, row):
    assert not is_clean(CSV, row)


@pytest.mark.parametrize("value", JSON_NUMBERS + JSON_OTHERS)
def test_one_odd_json_value(is_clean, value):
    line = f'{{"id": 7, "label": 1, "score": {value}}}'
    assert is_clean(JSON, line) == (value in JSON_NUMBERS)


@pytest.mark.parametrize("value", ["0.5", "true", '"1_0"'])
@pytest.mark.parametrize(
    ("score", "shape"),
    [
        ("model.score", '"model": {"score": @}'),
        ("score.1", '"score": [0.5, @]'),
        ("score.b", '"score": [{"label": "a", "p": 0.5}, {"label": "b", "p": @}]'),
        ("model.0.score", '"model": [{"score": @, "SCORE": "x"}]'),
    ],
)
def test_one_odd_member(is_clean, score, shape, value):
    lines = [re.sub(r'"score": (.*)}', shape.replace("@", r"\1") + "}", line) for line in JSON]
    odd = f'{{"label": 1, {shape.replace("@", value)}}}'
    assert is_clean(lines, odd, scores=(score,)) == (value == "0.5")


@pytest.mark.parametrize("line", ['{"score": 0.5}', '{"label": true, "score": 0.5}', "null", "# a"])
def test_one_odd_json_line(is_clean, line):
    assert not is_clean(JSON, line)


@pytest.mark.parametrize("role", ["weight", "value"])
def test_a_mark_that_may_part_thousands_is_still_in_doubt(is_clean, role):
    assert is_clean(CSV, **{role: "w"})
    whole = [line.removesuffix(".25") for line in CSV]
    assert is_clean(whole, **{role: "w"})
    assert not is_clean(whole, "7,1,0.5,12.500", **{role: "w"})


def test_files_that_are_clean_in_other_ways(is_clean):
    assert is_clean(CSV, end="\r\n")
    assert is_clean(CSV, "")
    assert is_clean(CSV, "img_1_a,1,0.5,1")
    assert is_clean(CSV, time="id")
    assert is_clean(["A title", "", *CSV])
    assert is_clean([line.replace(",", ";").replace(".", ",") for line in CSV])
    assert is_clean([line.replace(",1,", ",True,").replace(",0,", ",False,") for line in CSV])
    assert is_clean([re.sub(r"(0\.\d)\d+", r"\1", line) for line in JSON])


def test_stray_quotes_that_join_rows_are_still_refused(is_clean):
    assert not is_clean(CSV, '"7,1,0.5,1\n8",0,0.25,1')


def test_a_row_that_duckdb_passes_over_is_noticed(is_clean, monkeypatch):
    scan = delimited.csv_scan
    monkeypatch.setattr(delimited, "csv_scan", lambda *a, **k: f"(FROM {scan(*a, **k)} OFFSET 1)")
    assert not is_clean(CSV)


def test_a_file_too_long_for_arrays_is_left_to_the_table(is_clean, monkeypatch):
    monkeypatch.setattr(clean, "MAX_CELLS", ROWS)
    assert not is_clean(CSV)


def test_batches_of_a_clean_file_hold_every_row_once(tmp_path):
    with reader.open_table([save(tmp_path, "\n".join(CSV[:-1]))], Request(scores=("score",))) as t:
        batches = [each.scores["score"].tolist() for each in t.batches(300)]
    assert batches == [SCORES[:300], SCORES[300:600], SCORES[600:-1]]


@pytest.mark.parametrize("rows_looked_at", [100, 1000])  # a scan of their own, or the one parse
@pytest.mark.parametrize(
    ("ids", "repeat"),
    [
        (lambda i: i, False),
        (lambda i: i // 2, True),
        (lambda i: f"{i // 2}{('', '.0', ' ', '')[i % 4]}", True),
        (lambda i: i if i % 2 else "NA", False),
    ],
)
def test_repeated_ids_are_found_either_way(tmp_path, monkeypatch, rows_looked_at, ids, repeat):
    monkeypatch.setattr(reader, "ROWS_LOOKED_AT", rows_looked_at)
    rows = "".join(f"{ids(i)},{i % 2},{score}\n" for i, score in enumerate(SCORES))
    chosen = read(save(tmp_path, "user_id,label,score\n" + rows)).chosen
    assert chosen.repeated_ids == ("user_id" if repeat else None)


@pytest.mark.parametrize("block", [16, 17, 64])
def test_the_contents_do_not_depend_on_where_blocks_end(tmp_path, monkeypatch, block):
    for module in (files, delimited):
        monkeypatch.setattr(module, "BLOCK", block)
    rng = random.Random(block)
    for _ in range(300):
        text = "".join(
            rng.choices('a1,\n\r"_+-', [9, 3, 3, 4, 1, 2, 1, 1, 1], k=rng.randint(1, 70))
        )
        text += '"' * (text.count('"') % 2)
        assert delimited.contents_of(save(tmp_path, text)) == (
            len(re.findall(r"[^\r\n]+", re.sub(r'"[^"]*"', "q", text))),
            any(re.search("[\r\n]", quoted) for quoted in text.split('"')[1::2]),
            bool(re.search(r"\d_|\+-", text)),
        )


@pytest.mark.parametrize(
    "ids", [lambda i: {"user": {"id": i} if i % 10 else None}, lambda i: {"userId": i, "userID": i}]
)
def test_ids_that_share_a_json_key_do_not_spoil_the_shortcut(is_clean, ids):
    rows = [ids(i) | {"label": i // 2 % 2, "score": score} for i, score in enumerate(SCORES)]
    assert is_clean(list(map(json.dumps, rows)))


def test_rewritten_json_is_held_to_the_limit_on_arrays_too(is_clean, monkeypatch):
    lines = ['["label", "score"]', *(f"[{i // 2 % 2}, {s}]" for i, s in enumerate(SCORES))]
    assert is_clean(lines)
    monkeypatch.setattr(clean, "MAX_CELLS", ROWS)
    assert not is_clean(lines)
