import csv
from pathlib import Path

import pytest

FRAUD = {"id": ["007", "=1+1", "9", "10"], "y": [1, 0, 1, 0], "p": [0.9, 0.8, 0.3, 0.1]}


@pytest.mark.parametrize(
    "amounts",
    [
        ["5.25", "10", "1234.5", "0"],
        ["$5.25", "$10.00", '"$1,234.50"', "$0.00"],
        ['"5,25 €"', '"10,00 €"', '"1.234,50 €"', '"0,00\xa0€"'],
        ["R$ 5.25", "R$ 10", "R$ 1234.50", "0"],
    ],
)
def test_money_as_people_write_it(run, write, amounts):
    write("f.csv", **FRAUD, amount=amounts)
    found = run("pick f.csv --value amount --rank-by-value --max-flagged 1 --json").json
    assert (found["point"]["value_caught"], found["point"]["value_missed"]) == (1234.5, 5.25)
    assert (found["objective"], found["columns"]["value"]) == ("value_caught", "amount")


@pytest.mark.parametrize(
    ("amounts", "flags", "message"),
    [
        (["$5", "€7", "$1", "$1"], "", "'€7' on line 3"),
        (["$5", "-$7", "$1", "$1"], "", "negative on 1 row: line 3"),
        ([5, 7, "", 1], "--drop-missing", "missing on 1 row: line 4"),
        ([5, 7, "", 1], "--max-thresholds 2 --rank-by-value", "missing on 1 row: line 4"),
        ([5, 7, 1, 1], "--classes", "two classes"),
    ],
)
def test_amounts_that_cannot_be_totalled(run, write, amounts, flags, message):
    write("f.csv", **FRAUD, amount=amounts)
    found = run(f"pick f.csv --value amount {flags}")
    assert found.status == 2 and message in found.err


def test_a_policy_brings_its_amounts_to_a_check(run, write):
    write("f.csv", **FRAUD, amount=[5, 10, 1000, 0])
    run("pick f.csv --value amount --rank-by-value --max-flagged 1 --save p.json")
    write("g.csv", **FRAUD, amount=[5000, 10, 10, 0])
    assert run("check g.csv --policy p.json --json").json["point"]["value_caught"] == 5000


def test_flips_name_the_rows_and_stay_text(run, write):
    write("f.csv", **FRAUD, new=[0.2, 0.1, 0.95, 0.05])
    run("pick f.csv --score p --min-flagged 2 --max-flagged 2 --save p.json")
    found = run(
        "compare f.csv --score new --score p --policy p.json --id id --flips out.csv --json"
    )
    assert (found.json["baseline"], found.json["threshold"]) == ("p", 0.8)
    assert list(csv.reader(Path("out.csv").read_text().splitlines())) == [
        ["id", "from_model", "from_score", "to_model", "to_score", "change", "right"],
        ["007", "p", "0.9", "new", "0.2", "newly_missed", "False"],
        ["'=1+1", "p", "0.8", "new", "0.1", "cleared_false_alarms", "True"],
        ["9", "p", "0.3", "new", "0.95", "newly_caught", "True"],
    ]


def test_flips_without_ids_or_scores(run, write):
    write("f.csv", **FRAUD, new=["", 0.7, 0.2, 0.05])
    run("pick f.csv --score p --min-flagged 2 --max-flagged 2 --save p.json")
    found = run("compare f.csv --score p --score new --policy p.json --keep-unscored --flips -")
    assert found.out.splitlines()[1:] == [
        "1,p,0.9,new,,newly_missed,False",
        "2,p,0.8,new,0.7,cleared_false_alarms,True",
    ]


def test_the_gate_at_a_policy_sets_the_status_and_the_junit_cases(run):
    run("pick spam.csv --score boosting --min-precision 90% --save p.json")
    found = run("compare spam.csv --score logistic --score boosting --policy p.json --junit j.xml")
    assert found.status == 1 and "logistic is worse than the baseline, boosting" in found.out
    assert "same data" in found.err and Path("j.xml").read_text().count("<failure") == 1
