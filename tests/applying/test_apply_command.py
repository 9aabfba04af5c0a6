"""`thresholds apply`: the decisions, the rows that carry them, and the warning of drift."""

import csv
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import thresholds as th
from thresholds.applying import deciding
from thresholds.sources.cells import defused

APPLY = "apply --policy policy.json"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(deciding, "BATCH_CELLS", 700)


@pytest.fixture
def rows(run):
    """Saved with labels as old.parquet, and without as new.parquet and new.csv."""
    rng, n = np.random.default_rng(0), 1500
    score = rng.random(n).round(2).astype(np.float32)
    rows = pd.DataFrame(
        {
            "id": [f"{i:05}" for i in rng.permutation(n)],
            "score": score,
            "site": rng.choice(["007", "7", "NA"], n),
            "plan": rng.choice(["free", "paid"], n),
            "amount": rng.lognormal(3, 1, n).round(2),
        }
    )
    rows.assign(label=rng.random(n) < score).to_parquet("old.parquet")
    rows.to_parquet("new.parquet")
    rows.to_csv("new.csv", index=False)
    return rows


def save_policy(threshold=0.5, **changes):
    th.sweep([1, 0], [0.8, 0.3]).pick().save("policy.json")
    content = json.loads(Path("policy.json").read_text())
    content["columns"] |= {"score": "score"} | changes.pop("columns", {})
    content |= {"threshold": threshold, "format_version": 2} | changes
    Path("policy.json").write_text(json.dumps(content))


def lines(path, delimiter=","):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))


def flags_in(path):
    return [{"true": True, "false": False}[line[-1]] for line in lines(path)[1:]]


@pytest.mark.parametrize(
    ("flags", "by"),
    [
        ("", []),
        ("--lower-is-positive --max-flagged 400", []),
        ("--by site --per-group", ["site"]),
        ("--by site --by plan --per-group", ["site", "plan"]),
        ("--value amount --max-flagged 200", []),
        ("--value amount --rank-by-value --max-flagged 200", []),
        ("--value amount --rank-by-value --by site --per-group --max-flagged 90", ["site"]),
    ],
)
def test_the_decisions_are_those_of_predict_and_of_the_pick(run, rows, flags, by):
    assert (
        run(f"pick old.parquet --label label --score score {flags} --save policy.json").status == 0
    )
    result = run(f"{APPLY} new.parquet -o out.parquet --json")
    policy, out = th.load_policy("policy.json"), pd.read_parquet("out.parquet")
    value = rows["amount"] if policy.rank_by_value else None
    expected = policy.predict(rows["score"], rows[by] if by else None, value=value)
    pd.testing.assert_frame_equal(out, rows.assign(flagged=expected))
    assert result.json["flagged"] == expected.sum() == policy.counts["tp"] + policy.counts["fp"]
    assert result.json["flagged_rate"] == result.json["expected_flagged_rate"] == expected.mean()
    assert (result.json["drift"], result.err) == (False, "")


def test_text_keeps_its_cells_and_order_in_every_output(run, rows):
    save_policy()
    given, wanted = lines("new.csv"), (rows["score"] >= 0.5).tolist()
    for name in ("out.csv", "out.tsv", "out.parquet"):
        assert run(f"{APPLY} new.csv -o {name}").status == 0
    assert [line[:-1] for line in lines("out.csv")] == given
    assert flags_in("out.csv") == wanted
    assert lines("out.tsv", "\t") == lines("out.csv")
    assert pd.read_parquet("out.parquet")["id"].tolist() == rows["id"].tolist()
    piped = run(f"{APPLY} new.csv -o - --only-flagged")
    assert [line.split(",")[0] for line in piped.out.split()] == ["id", *rows["id"][wanted]]
    assert f"Flagged {sum(wanted)} of 1,500 rows" in piped.err


@pytest.mark.parametrize(
    ("scores", "threshold", "wanted"),
    [
        (np.float32([0.7, 0.6999999]), 0.7, [True, False]),  # as a double, 0.7 is just under
        (np.array([2**53 + 1, 2**53]), 2**53 + 1, [True, False]),
        (np.uint64([2**64 - 2, 2**64 - 1]), 2**64 - 1, [False, True]),
        (np.array([np.inf, -np.inf]), "inf", [True, False]),
    ],
)
def test_scores_are_compared_in_their_own_type(run, write, scores, threshold, wanted):
    save_policy(threshold)
    pq.write_table(pa.table({"score": scores}), "new.parquet")
    write("new.csv", id=["a", "b"], score=scores)
    for name in ("new.parquet", "new.csv"):
        assert run(f"{APPLY} {name} -o out.csv").status == 0
        assert flags_in("out.csv") == wanted


def test_parquet_keeps_its_types(run):
    save_policy()
    table = pa.table(
        {
            "score": pa.array([0.1, 0.9], pa.float32()),
            "id": pa.array([2**64 - 1, None], pa.uint64()),
            "price": pa.array([Decimal("-1.50"), None], pa.decimal128(10, 2)),
            "at": pa.array([1700000000123456789, None], pa.timestamp("ns")),
            "zoned": pa.array([1700000000123456, None], pa.timestamp("us", "UTC")),
            "nested": [{"tags": ["=a"]}, None],
            'a "name"; --': ["=1+1", ""],
            "bytes": [b"\x00\xff", None],
        }
    )
    pq.write_table(table, "new.parquet")
    assert run(f"{APPLY} new.parquet -o out.parquet").status == 0
    assert pq.read_table("out.parquet").to_pylist() == [
        row | {"flagged": flag} for row, flag in zip(table.to_pylist(), [False, True], strict=True)
    ]
    assert pq.read_schema("out.parquet").types[:5] == table.schema.types[:5]
    wide = pa.array([Decimal("1" * 45), None], pa.decimal256(50, 0))
    pq.write_table(table.append_column("wide", wide), "new.parquet")
    assert "'wide' holds decimals of over 38" in run(f"{APPLY} new.parquet -o out.parquet").err


def test_parts_are_lined_up_without_loss(run):
    save_policy()
    parts = {
        "day=01": {"id": [2**53 + 1], "score": np.float32([0.7])},
        "day=02": {"score": np.float64([]), "id": np.int64([])},
        "day=03": {"Score": [0.2, 0.6], "id": [1.5, 2.5], "note": ["x", None]},
    }
    for folder, columns in parts.items():
        Path("parts", folder).mkdir(parents=True)
        pq.write_table(pa.table(columns), f"parts/{folder}/0.parquet")
    assert "'id' as 'BIGINT', 'DOUBLE'" in run(f"{APPLY} parts -o out.parquet").err
    assert pq.read_table("out.parquet").to_pydict() == {
        "id": ["9007199254740993", "1.5", "2.5"],
        "score": [0.7, 0.2, 0.6],
        "day": ["01", "03", "03"],
        "note": [None, "x", None],
        "flagged": [True, False, True],
    }


def test_untidy_text_is_read_as_a_check_reads_it(run):
    save_policy()
    Path("new.csv").write_text(
        'Export of May\n\n;score;x;x\n007;0,75;"a;\nb";-1,5\n;;;\n# a remark\n008;40%;é;\n', "utf-8"
    )
    assert run(f"{APPLY} new.csv -o out.csv --decimal comma").status == 0
    assert lines("out.csv") == [
        ["", "score", "x", "x", "flagged"],
        ["007", "0,75", "a;\nb", "-1,5", "true"],
        ["", "", "", "", "false"],
        ["# a remark", "", "", "", "false"],
        ["008", "40%", "é", "", "false"],
    ]


@pytest.mark.parametrize(
    "text", ["score\n0.9\n0.1\n0.9\n0.1\n", "note\tscore\n" + "so, it is\t0.9\nplain\t0.1\n" * 2]
)
def test_scores_may_stand_alone_or_beside_free_text(run, text):
    save_policy()
    Path("new.txt").write_text(text)
    assert run(f"{APPLY} new.txt -o out.csv").status == 0
    assert [line[:-1] for line in lines("out.csv")] == lines("new.txt", "\t")
    assert flags_in("out.csv") == [True, False] * 2


def test_a_sheet_and_an_array_are_applied(run):
    save_policy()
    pd.DataFrame({"id": ["007", "8"], "score": [0.125, 0.875]}).to_excel("new.xlsx", index=False)
    np.savez("new.npz", id=["007", "8"], score=[0.125, 0.875])
    for name in ("new.xlsx", "new.npz"):
        assert (
            run(f"{APPLY} {name} -o -").out == "id,score,flagged\n007,0.125,false\n8,0.875,true\n"
        )


def test_a_key_that_few_json_lines_have_is_kept(run, monkeypatch):
    monkeypatch.setattr("thresholds.sources.formats.json_records.BLOCK", 1000)
    save_policy(columns={"score": "model.score"})
    records = [{"id": 10**20 + i, "model": {"score": i % 2}} for i in range(3000)]
    records[700]["appeal"] = "yes"
    Path("new.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert run(f"{APPLY} new.jsonl -o out.csv").status == 0
    out = lines("out.csv")
    assert out[0] == ["id", "model.score", "appeal", "flagged"]
    assert out[701:703] == [
        [f"{10**20 + 700}", "0", "yes", "false"],
        [f"{10**20 + 701}", "1", "", "true"],
    ]


def test_formulas_stay_text_and_negative_numbers_stay_numbers(run):
    save_policy()
    risky = ["=1+1", "+1", "-1+1", "@x", "\tx", "\r=x", "-", "-1\n=2", "-A1"]
    safe = ["-3", "-0.5", "-1e-05", "-1,5", "-5%", "-inf", "a=b"]
    cells = [*risky, *safe]
    pq.write_table(pa.table({"=h": cells, "score": [-1e-9] * len(cells)}), "new.parquet")
    run(f"{APPLY} new.parquet -o out.csv")
    wanted = ["'=h", *(f"'{cell}" for cell in risky), *safe]
    assert [line[0] for line in lines("out.csv")] == wanted
    assert {float(line[1]) for line in lines("out.csv")[1:]} == {-1e-9}
    assert [defused(cell) for cell in ["=h", *cells]] == wanted


def test_each_class_gets_a_column(run):
    rng = np.random.default_rng(1)
    classes, scores = ["cat", "dog", "eel"], rng.dirichlet([1, 1, 1], 900)
    labels = [rng.choice(classes, p=row) for row in scores]
    th.sweep_classes(labels, scores).pick(min_precision=0.7, per_group=True).save("policy.json")
    own = th.load_policy("policy.json").group_thresholds
    wanted = scores >= [own[name] for name in classes]
    pd.DataFrame(scores, columns=[f"p_{name}" for name in classes]).to_parquet("new.parquet")
    assert "--score once for each class" in run(f"{APPLY} new.parquet").err
    named = "--score p_eel --score p_cat --score p_dog"
    result = run(f"{APPLY} new.parquet {named} --only-flagged -o out.parquet --json").json
    out = pd.read_parquet("out.parquet")[[f"flagged_{name}" for name in classes]]
    assert out.to_numpy().tolist() == wanted[wanted.any(axis=1)].tolist()
    assert result["classes"]["dog"]["flagged"] == wanted[:, 1].sum()
    assert result["flagged"] == len(out) < 900
    assert result["flagged_rate"] == result["expected_flagged_rate"] == wanted.mean()


@pytest.mark.parametrize(
    ("said", "wanted", "remark"),
    [
        (["spam", "ham", "ham"], [True, False, True], ""),
        (["__label__spam", "__label__ham", "__label__ham"], [True, False, True], ""),
        (["not spam"] * 3, [False, False, True], ""),
        (["ham"] * 3, [False, False, True], "taken as the negative class"),
        (["junk", "ham", "ham"], None, "spell the classes alike"),
    ],
)
def test_confidence_in_the_predicted_class(run, write, said, wanted, remark):
    save_policy(0.19, pos_label="spam", columns={"predicted_class": "said"})
    write("new.csv", said=said, score=[0.9, 0.9, 0.81])
    result = run(f"{APPLY} new.csv -o out.csv")
    assert remark in result.err if remark else not result.err
    assert flags_in("out.csv") == wanted if wanted else result.status == 2


def test_renamed_columns_and_money_as_text(run):
    columns = {"by": "site", "value": "amount"}
    save_policy(None, columns=columns, group_thresholds={"7": 600, "x": 5}, rank_by_value=True)
    Path("new.csv").write_text('p,shop,usd\n0.5,7.0,"$1,234.50"\n0.5,7,$20\n0.5, x,$20\n')
    assert "Name the one to use with --score" in run(f"{APPLY} new.csv").err
    assert run(f"{APPLY} new.csv --score p --by shop --value usd -o out.csv").status == 0
    assert flags_in("out.csv") == [True, False, True]


def test_a_missing_score_follows_the_policy(run, write):
    save_policy(nan_policy="unflagged", lower_is_positive=True)
    write("new.csv", id="abcd", score=[0.1, "", "NA", 0.9])
    assert run(f"{APPLY} new.csv -o out.csv --json").json["n_unscored"] == 2
    assert flags_in("out.csv") == [True, False, False, False]


BY_SITE = {"threshold": None, "columns": {"by": "site"}, "group_thresholds": {"a": 0.5}}
BY_VALUE = {"columns": {"value": "amount"}, "rank_by_value": True}
CROSSED = BY_SITE | {"columns": {"by": ["site", "amount"]}, "group_thresholds": {"a / 1": 0.5}}


@pytest.mark.parametrize(
    ("policy", "last", "flags", "message"),
    [
        ({}, ",a,1", "", "in score on 1 row: line 1,002"),
        ({"nan_policy": "omit"}, ",a,1", "", "in score on 1 row: line 1,002"),
        ({}, "high,a,1", "", "'high' on line 1,002"),
        (BY_SITE, "0.5,b,1", "", "not seen the group 'b', on line 1,002"),
        (BY_SITE, "0.5,,1", "", "not seen the group '(no group)'"),
        (BY_SITE | {"columns": {}}, "0.5,a,1", "", "Name their column with --by"),
        (CROSSED, "0.5,a,1", "--by amount --by site", "'site', 'amount', in that order"),
        (BY_VALUE, "0.5,a,-1", "", "amount is negative on 1 row: line 1,002"),
        (BY_VALUE, "1.5,a,1", "", "line 1,002 is 1.5"),
        ({"columns": {"score": None}}, "0.5,a,1", "", "Give --score"),
        ({}, "0.5,a,1", "--by site", "Leave out --by"),
        ({}, "0.5,a,1", "--value amount", "Leave out --value"),
        ({}, "0.5,a,1", "--score score --score amount", "Give --score once"),
        ({}, "0.5,a,1", "--sheet 1", "--sheet is for workbooks"),
        ({}, "0.5,a,1", "--decision-column Site", "has a column 'site' already"),
    ],
)
def test_bad_input_is_named_and_leaves_the_old_output(run, policy, last, flags, message):
    save_policy(**policy)
    Path("new.csv").write_text("score,site,amount\n" + "0.5,a,1\n" * 1000 + last)
    Path("out.csv").write_text("old")
    before = set(Path().iterdir())
    for output in ("out.csv", "-"):
        result = run(f"{APPLY} new.csv {flags} -o {output}")
        assert (result.status, result.out) == (2, "")
        assert message in result.err
    assert (Path("out.csv").read_text(), set(Path().iterdir())) == ("old", before)


def test_an_unscored_row_whose_id_starts_like_a_comment_is_kept(run):
    Path("new.csv").write_text("order,score\n#1001,0.9\n#1002,\n#A-17,\n#remark,\n#1004,0.1\n")
    save_policy()
    assert "line 3, line 4" in run(f"{APPLY} new.csv").err
    save_policy(nan_policy="unflagged")
    assert run(f"{APPLY} new.csv -o out.csv --json").json["n_unscored"] == 3
    assert [line[:-1] for line in lines("out.csv")] == lines("new.csv")


def test_an_unreadable_score_is_not_met_with_a_flag_that_apply_lacks(run):
    save_policy()
    Path("new.csv").write_text("id,score\n1,0.9\n2,high\n3,0.1\n")
    refused = run(f"{APPLY} new.csv")
    assert "'high' on line 3" in refused.err and "--drop-missing" not in refused.err


def test_outputs_that_cannot_work_are_refused(run, rows):
    save_policy()
    for flags, message in {
        "-o new.csv": "an input",
        "-o out.xlsx": ".csv, .tsv or .parquet",
        "-o - --json": "standard output",
        "--only-flagged": "Name one with -o",
    }.items():
        assert message in run(f"{APPLY} new.csv {flags}").err


def test_a_file_that_grows_between_the_two_readings_is_an_error(run, rows, monkeypatch):
    save_policy()
    decide = deciding.Applier.decide

    def decide_and_append(self):
        with Path("new.csv").open("a") as file:
            file.write("1,0.9,7,free,1\n")
        return decide(self)

    monkeypatch.setattr(deciding.Applier, "decide", decide_and_append)
    assert "its rows changed" in run(f"{APPLY} new.csv --only-flagged -o out.csv").err
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("counts", "prevalence", "flagged", "n_rows", "expected", "drift"),
    [
        ((800, 200, 200, 8800), None, 1000, 5000, 0.1, True),
        ((800, 200, 200, 8800), None, 0, 500, 0.1, True),
        ((800, 200, 200, 8800), None, 650, 5000, 0.1, False),  # sure, but slight
        ((800, 200, 200, 8800), None, 3, 10, 0.1, False),  # few new rows
        ((2, 0, 0, 18), None, 1000, 5000, 0.1, False),  # few rows behind the pick
        ((9000, 500, 0, 500), None, 5000, 5000, 0.95, True),
        ((4000, 50, 1000, 4950), 0.01, 90, 5000, 0.01 * 0.8 + 0.99 * 0.01, False),
        ((4000, 50, 1000, 4950), 0.01, 2025, 5000, 0.01 * 0.8 + 0.99 * 0.01, True),
        ((90, 10, None, None), None, 5000, 5000, None, None),  # a label plan's
    ],
)
def test_drift_needs_a_wide_margin_that_chance_does_not_explain(
    run, write, counts, prevalence, flagged, n_rows, expected, drift
):
    save_policy(
        counts=dict(zip(["tp", "fp", "fn", "tn"], counts, strict=True)), prevalence=prevalence
    )
    write("new.csv", id=range(n_rows), score=[0.9] * flagged + [0.1] * (n_rows - flagged))
    result = run(f"{APPLY} new.csv --json")
    assert (result.status, result.json["drift"]) == (0, drift)
    assert result.json["expected_flagged_rate"] == pytest.approx(expected)
    assert ("may have changed" in result.err) == bool(drift)
