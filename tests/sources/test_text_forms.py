"""Text tables as people save them."""

import csv
import io
import random

import numpy as np
import pytest
from matplotlib.image import imsave

from tests.sources.reading import (
    CLEAN,
    LABELS,
    SCORES,
    assert_clean,
    lines,
    read,
    refusal,
    save,
)

ROWS = lines("{y},{s}\n")
FORMS = {
    "semicolons and decimal commas": "label;score\n" + lines("{y};{c}\n"),
    "the same without a header": lines("{y};{c}\n"),
    "quoted decimal commas": "label,score\n" + lines('{y},"{c}"\n'),
    "spaces and decimal commas": lines("{y} {c}\n"),
    "aligned with spaces": "  label    score\n" + lines("      {y} \t {s}  \n"),
    "pipes at both ends": "|label|score|\n" + lines("| {y} | {s} |\n"),
    "a Markdown table": "| label | score |\n|---|--:|\n" + lines("| {y} | {s} |\n"),
    "psql's output": " label | score\n-----+-----\n" + lines(" {y} | {s}\n") + "(5 rows)\n",
    "a title in brackets": "[run 1, fold 2]\n" + CLEAN,
    "mixed line ends": "label,score\r\n" + ROWS.replace("\n", "\r", 2),
    "no last line end": CLEAN.rstrip(),
    "sep line": "sep=:\nlabel:score\n" + lines("{y}:{s}\n"),
    "title as wide as the table": "Model scores, December\n\n" + CLEAN,
    "settings above": "threshold,0.5,\nrun,7,\n,,\nid,label,score\n" + lines("{i},{y},{s}\n"),
    "comments": '# a 5" disk; b, c\n' + CLEAN + "# end\n",
    "NumPy's header": "# label score\n" + lines("{y:.18e} {s:.18e}\n"),
    "a title and no header": "Scores of the new model\n" + ROWS,
    "empty rows": "\n\nlabel,score\n,\n  \n" + ROWS + ",\n\n",
    "empty rows that DuckDB takes for data": CLEAN + ",\n",
    "files joined by cat": CLEAN.replace("0.5\n", "0.5\nlabel,score\n"),
    "the same with a mark": CLEAN.replace("0.5\n", "0.5\n\ufefflabel,score\n"),
    "pandas' index": ",label,score\n" + lines("{i},{y},{s}\n"),
    "R's row names": '"label" "score"\n' + lines('"{i}" {y} {s}\n'),
    "R's row names and commas": "label,score\n" + lines("r{i},{y},{s}\n"),
    "a delimiter ends each row": "label,score\n" + lines("{y},{s},\n"),
    "a delimiter ends the header": "label,score,\n" + ROWS,
    "spaces and case": " LABEL ,  Score\n" + lines(' {y} ,  "{s}"\n'),
    "ids that start with #": "order,label,score\n" + lines("#100{i},{y},{s}\n"),
    "a header that starts with #": "#,label,score\n" + lines("{i},{y},{s}\n"),
    "free text": "text,label,score\n" + lines('"a;b|c, ""d""\n 12345678 e",{y},{s}\n'),
    "Spark's escapes": "text,label,score\n" + lines('"say \\"a\\", b",{y},{s}\n'),
    "commas in a TSV": "tags\tlabel\tscore\n" + lines("1,2,3,4567\t{y}\t{s}\n"),
    "spaces in a TSV": "place\tlabel\tscore\n" + lines("route 6{i}\t{y}\t{s}\n"),
    "a numbered header": ",0,1\n" + lines("{i},{y},{s}\n"),
    "in a code fence": f"```csv\n{CLEAN}```\n",
    "Hive's delimiter": CLEAN.replace(",", "\x01"),
    "a header that starts as a bitmap does": "BM25_id,label,score\n" + lines("{i},{y},{s}\n"),
    "the mark that ends a DOS file": CLEAN + "\x1a",
    "UTF-32": CLEAN.encode("utf-32"),
    "little-endian UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "a UTF-8 mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252 that starts like a bitmap": (
        "BM25,label,score\n" + lines("S\xfcd,{y},{s}\n")
    ).encode("cp1252"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": ("r\xe9gion,label,score\n" + lines("S\xfcd,{y},{s}\n")).encode("cp1252"),
}


@pytest.mark.parametrize("form", FORMS)
def test_reads_like_the_clean_file(tmp_path, form):
    assert_clean(save(tmp_path, FORMS[form]))


def test_whatever_is_skipped_is_noted(tmp_path):
    notes = read(save(tmp_path, "My scores\n" + CLEAN + ",\nlabel,score\n")).notes
    assert "1 line above the table: 'My scores'" in notes[0]
    assert "1 empty row and 1 repeated header" in notes[1]
    assert read(save(tmp_path, CLEAN)).notes == []


def scores_of(tmp_path, cells, **request):
    text = "label\tscore\n" + "".join(f"{i % 2}\t{cell}\n" for i, cell in enumerate(cells))
    return read(save(tmp_path, text), scores=("score",), **request).scores


def test_spellings_of_numbers(tmp_path):
    spellings = {
        **dict.fromkeys(["93%", "93 %", "9.3E-1", "+.93", "\xa00.93", "'0.93", "[0.93]"], 0.93),
        **dict.fromkeys(["[[0.93]]", "tensor(0.93)", "np.float32(0.93)", "\uff10.93"], 0.93),
        "tensor([0.93], device='cuda:0', grad_fn=<Sigmoid>)": 0.93,
        "array([0.93], dtype=float32)": 0.93,
        "1.1%": 0.011,  # 1.1 / 100 is another double.
        "\u22122": -2,
        "1,234.5": 1234.5,
        "1,234": 1234,
        "-Inf": -float("inf"),
        **dict.fromkeys(["", " ", "NA", "NaN", "null", "?", "None", "#N/A", "tensor(nan)"]),
    }
    assert scores_of(tmp_path, spellings) == list(spellings.values())


def test_decimal_commas_with_thousands(tmp_path):
    cells = ["0,5", "1.234,5", "1.234", "1,234", "12,5%", "1,5e-3", "1 234,5", "NA"]
    assert scores_of(tmp_path, cells) == [0.5, 1234.5, 1234, 1.234, 0.125, 0.0015, 1234.5, None]


def test_a_number_that_reads_two_ways_needs_the_flag(tmp_path):
    assert scores_of(tmp_path, ["1,234", "2,500"], decimal=",") == [1.234, 2.5]
    assert scores_of(tmp_path, ["1,234", "2,500"], decimal=".") == [1234, 2500]
    assert "--decimal" in refusal(tmp_path / "data.csv")
    weights = save(tmp_path, "label;score;w\n1;0,5;1.234\n0;0,25;2.500\n")
    assert "--decimal" in refusal(weights, weight="w")


def test_whole_numbers_stay_exact(tmp_path):
    cells = [2**60, 2**60 + 3, "NA", 2**60 + 1]
    assert scores_of(tmp_path, cells) == [2**60, 2**60 + 3, None, 2**60 + 1]
    assert scores_of(tmp_path, [2**64 - 1, 2**64 - 2]) == [2**64 - 1, 2**64 - 2]
    assert scores_of(tmp_path, [1e300, 0.5]) == [1e300, 0.5]


def test_late_rows_decide_types_too(tmp_path):
    start = "label;score;by\n" + "0;1;a\n1;2;a\n" * 20_000
    got = read(save(tmp_path, (start + "TRUE;0,5;\xe9\n").encode("cp1252")), by="by")
    assert (got.labels[-1], got.scores[-1], got.groups[-1]) == (1, 0.5, "\xe9")
    assert "'oops' on line 40,002" in refusal(save(tmp_path, start + "1;oops;a\n"))


def test_a_label_that_the_sample_missed(tmp_path):
    rows = "0,0.1\n1,0.9\n" * 15_000
    got = read(save(tmp_path, f"label,score\n{rows}TRUE,0.5\n,\n?,0.5\n{rows}{rows}"))
    assert got.labels[29_999:30_003] == [1, 1, None, 0]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "1.0", "TRUE", " 0", "false", "NA", "None", "[1]"], [1, 1, 1, 0, 0, None, None, 1]),
        (["Spam ", "SPAM", "ham", "?", "none"], ["SPAM", "SPAM", "ham", None, None]),
        (["none", "toxic", "none"], ["none", "toxic", "none"]),
        (["+", "-", "-"], ["+", "-", "-"]),
    ],
)
def test_spellings_of_labels(tmp_path, cells, labels):
    text = "label,score\n" + "".join(f"{cell},0.5\n" for cell in cells)
    assert read(save(tmp_path, text)).labels == labels


@pytest.mark.parametrize(
    ("names", "given"), [(("ham", "spam"), "Spam "), ((1, 2), "2"), ((0, 1), "TRUE")]
)
def test_the_positive_label_matches_any_spelling(tmp_path, names, given):
    path = save(tmp_path, "label,score\n" + lines("{y},{s}\n", [names[y] for y in LABELS]))
    assert read(path, pos_label=given).rows().positive.tolist() == LABELS


def test_a_no_break_space_parts_no_groups(tmp_path):
    text = "label,score,by\n" + "".join(f"1,0.5,{by}\n" for by in ["a b", "a\xa0b", "c\xa0d"])
    assert read(save(tmp_path, text), by="by").groups == ["a b", "a b", "c\xa0d"]


@pytest.mark.parametrize("other", ["S\xc3O", "Sa\u0303o", "\uff33\xe3o", "Sao"])
def test_groups_that_read_alike_stay_apart_with_a_warning(tmp_path, other):
    got = read(save(tmp_path, f"label,score,by\n1,0.5,S\xe3o\n0,0.2,{other}\n"), by="by")
    assert got.groups == ["S\xe3o", other]
    assert ["read alike" in note for note in got.notes] == [True] * (other != "Sao")


def test_groups_stay_as_written(tmp_path):
    text = "label,score,by\n" + "".join(f"1,0.5,{by}\n" for by in ["007", " 7 ", "NA", "", "na"])
    assert read(save(tmp_path, text), by="by").groups == ["007", "7", "NA", None, "na"]


BAD = {
    "": "is empty",
    "label,score\n": "has no rows",
    "score\n0.5\n": "one column",
    CLEAN + "1\n": "line 7 has 1 cell",
    CLEAN + "1,0.5,3\n": "line 7 has 3 cells",
    "label,score\n1\n" + ROWS: "line 2 has 1 cell",
    "1\n" + ROWS: "line 1 has 1 cell",
    "label,score\n" + lines("{y},{c}\n"): "decimal comma",
    "id,label,score\n" + lines("{i},{y},{c}\n"): "decimal comma",
    "label,score,x\n" + ROWS: "line 2 has 2 cells",
    "label,score\nspam,high\n" + ROWS: "'high' on line 2",
    CLEAN + '1,"0.5\n0,0.1\n': "quote on line 7",
    "Title\n\n" + CLEAN + "\n1,high\n": "'high' on line 10",
    CLEAN + "1,(0.5)\n": "'(0.5)' on line 7",
    CLEAN + '1,"[0,1]"\n': "column of its own",
    CLEAN + '1,"0,5"\n': "both decimal points and decimal commas",
    CLEAN + "#N/A,\n": "line 7",
    'text,label,score\n"a\nb",1,0.5\n\nc,0,\n': "line 5",
    "0,1\n" + ROWS: "--no-header",
    "spam,oops\nham,0.2\nspam,0.3\n": "--no-header",
    "a,b\nspam,oops\nham,0.2\nspam,0.3\n": "'oops' on line 2",
    "spam,\nham,0.2\nspam,0.3\n": "line 1",
    "1,oops\n" + ROWS: "--no-header",
    'label\tnote\tscore\n1\t"so\t0.9\n0\tno\t0.1\n1\tgood"\t0.7\n0\tbad\t0.2\n': "line 2 joins 3",
    'label,note,score\n0,a,0.2\n1,"so,0.9\n0,good",0.7\n0,b,0.2\n1,c,0.8\n': "line 3 joins 2",
    "sick,Forest\nno yes,continuous\nclass,meta\n" + ROWS: "any of the lines 1, 2, 3",
    "1,0.4\n" + CLEAN: "any of the lines 1, 2",
}


@pytest.mark.parametrize("text", BAD)
def test_bad_files_name_the_file_and_the_cause(tmp_path, text):
    message = refusal(save(tmp_path, text))
    assert "data.csv" in message
    assert BAD[text] in message


def test_prose_of_several_lines_is_one_cell(tmp_path):
    assert_clean(save(tmp_path, "label,text,score\n" + lines('{y},"well, yes\nor, no",{s}\n')))


def test_the_header_of_one_column_may_have_a_space(tmp_path):
    labels = save(tmp_path, "true class\n" + lines("{y}\n"), "labels.csv")
    scores = save(tmp_path, "model score\n" + lines("{s}\n"))
    assert assert_clean(scores, labels=labels, same_order=True).chosen.scores == ("model score",)


@pytest.mark.parametrize("stray", ["true", "false"])
def test_a_truth_value_is_no_score_in_json_lines(tmp_path, stray):
    rows = lines('{{"label": {y}, "score": {s}}}\n') * 1_000
    path = save(tmp_path, f'{rows[:-1]}\n{{"label": 1, "score": {stray}}}\n{rows * 8}')
    assert f"'{stray}' on line 5,001" in refusal(path)


@pytest.mark.parametrize(("opening", "closing"), ["[]", ('{"a":', "}")])
def test_the_limit_on_nesting_is_exact(tmp_path, opening, closing):
    def nested(depth):
        deep = opening * (depth - 1) + "1" + closing * (depth - 1)
        return save(tmp_path, lines('{{"label": {y}, "score": {s}, "x": X}}\n').replace("X", deep))

    assert_clean(nested(64), label="label", scores=("score",))
    assert "nested more than 64" in refusal(nested(65))


def test_a_binary_file_is_called_one(tmp_path):
    imsave(content := io.BytesIO(), np.eye(4), format="png")
    assert "data.csv is a binary file" in refusal(save(tmp_path, content.getvalue()))


def test_a_label_that_looks_like_a_name_makes_no_header(tmp_path):
    text = "".join(f"a{i} b{i} {'non' * (i not in (0, 2))}target 0.{i}\n" for i in range(8))
    assert len(read(save(tmp_path, text), label=3, scores=(4,)).labels) == 8
    words = save(tmp_path, "".join(line[:-4] + "\n" for line in text.splitlines()))
    scores = {"id": [f"a{i}" for i in range(8)], "score": range(8)}
    assert len(read(scores, labels=words, id=1, label=3, scores=(2,)).labels) == 8


def test_overrides(tmp_path):
    assert_clean(save(tmp_path, "0,1\n" + ROWS), header=True)
    assert read(tmp_path / "data.csv", header=False).scores == [1, *SCORES]
    assert_clean(save(tmp_path, CLEAN.replace(",", "~")), delimiter="~")
    japanese = save(tmp_path, ("label,score,by\n" + lines("{y},{s},東京\n")).encode("shift_jis"))
    assert assert_clean(japanese, encoding="shift_jis", by="by").groups[0] == "東京"
    assert "not valid utf-8" in refusal(japanese, encoding="utf-8")
    assert "not a known encoding" in refusal(japanese, encoding="klingon")
    assert "one character" in refusal(japanese, delimiter="::")
    assert "--decimal is for" in refusal({"label": LABELS, "score": SCORES}, decimal=",")
    assert "--sheet is for workbooks" in refusal(japanese, sheet="a")


def test_limits(tmp_path, monkeypatch):
    assert "more than 50,000 columns" in refusal(save(tmp_path, "1," * 50_001))
    monkeypatch.setattr("thresholds.sources.formats.delimited.MAX_LINE", 100)
    assert "line 7 is longer than 100" in refusal(save(tmp_path, CLEAN + "x" * 200))


@pytest.mark.parametrize("seed", range(25))
def test_a_random_dialect_reads_back(tmp_path, seed):
    rng = random.Random(seed)
    size = rng.choice([2, 5, 60])
    labels = [0, 1] + [rng.randrange(2) for _ in range(size)]
    scores = [rng.random() * rng.choice([1, 1, -1, 1e-9, 1e6]) for _ in labels]
    groups = [rng.choice(["a", "b c", "\xe9;x", 'q"r', "1,5", "x|y", "two\nlines"]) for _ in labels]
    delimiter, mark = rng.choice(",;\t| "), rng.choice(".,")
    words = rng.choice([("0", "1"), ("0.0", "1.0"), ("FALSE", "True")])
    number = rng.choice([repr, "{:.17e}".format])
    table = [[rng.choice(["label", "Label"]), rng.choice(["score", "SCORE"]), "team"]]
    table += [
        [words[y].replace(".", mark), number(s).replace(".", mark), group]
        for y, s, group in zip(labels, scores, groups, strict=True)
    ]
    order = rng.sample(range(3), 3)
    end = rng.choice(["\n", "\r\n", "\r"])
    text = io.StringIO(newline="")
    text.write(rng.choice(["", "", f"Results{end}", f"# run 7, fold 2{end}{end}"]))
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    for row in table:
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter, quoting=quoting).writerow(row[i] for i in order)
        text.write(line.getvalue()[:-2] + end * rng.choice([1] * 9 + [2]))
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])

    got = read(save(tmp_path, text.getvalue().encode(encoding)), by="team")
    assert (got.labels, got.scores, got.groups) == (labels, scores, groups)


def test_messages_name_the_option_as_it_would_be_typed(tmp_path):
    assert refusal(save(tmp_path, CLEAN), decimal=",").endswith("has none. Leave it out.")
    records = save(tmp_path, '{"label": 1, "score": 0.5}\n', "a.jsonl")
    assert "--no-header is for" in refusal(records, header=False)
    assert refusal({"label": LABELS}, delimiter=";").startswith("The table: --delimiter is for")


def test_an_absent_label_column_may_be_in_another_file(tmp_path):
    assert "give --labels and --id" in refusal(save(tmp_path, CLEAN), label="y")


def test_a_number_that_reads_two_ways_follows_the_other_columns(tmp_path):
    path = save(tmp_path, "label;score;w\n" + lines("{y};{s};1,000\n"))
    assert read(path, weight="w").weights == [1000] * 5
