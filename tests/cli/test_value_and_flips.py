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
        ["USD 5.25", "USD 10", '"USD 1,234.50"', "USD 0"],
        ["5.25 kr", "10 kr", "1234.5 kr", "0 kr"],
        [" $5.25 ", " $10.00 ", '" $1,234.50 "', " $-   "],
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
        (["5€", "1€50", "1€", "1€"], "", "'1€50' on line 3"),
        (["$5", "1 $ 500", "$1", "$1"], "", "'1 $ 500' on line 3"),
        (["$5", "($7)", "$1", "$1"], "", "negative on 1 row: line 3"),
        (["USD 5", "EUR 7", "USD 1", "USD 1"], "", "in one currency"),
        (["5 DR", "7 DR", "1 DR", "1 DR"], "", "'5 DR' on line 2"),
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


@pytest.mark.parametrize(
    ("last", "flags", "total"),
    [
        ("50 €", "--decimal point", 3.734),
        ("0.50 €", "", 3.734),
        ('"0,50 €"', "", 3734),
    ],
)
def test_a_point_in_money_that_may_separate_thousands(run, write, last, flags, total):
    write("f.csv", **FRAUD, amount=["1.234 €", "7 €", "2.500 €", last])
    found = run(f"pick f.csv --value amount --min-recall 1 --json {flags}")
    assert found.json["point"]["value_caught"] == pytest.approx(total)
    assert "two ways" not in found.err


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


def test_flips_that_cannot_be_known_do_not_pass_for_none(run, write):
    write("f.csv", **FRAUD, new=[0.2, 0.99, 0.95, 0.05])
    found = run("compare f.csv --score p --score new --min-precision 1 --flips -")
    assert len(found.out.splitlines()) == 1 and "no rows for 'p', 'new'" in found.err


def test_the_report_names_the_product_that_ranks_its_mistakes(run, write):
    write("f.csv", **FRAUD, amount=[5, 10, 1000, 0])
    run("report f.csv --value amount --rank-by-value --id id")
    assert ">Score \N{MULTIPLICATION SIGN} value</th>" in Path("report.html").read_text("utf-8")


def test_the_gate_at_a_policy_sets_the_status_and_the_junit_cases(run):
    run("pick spam.csv --score boosting --min-precision 90% --save p.json")
    found = run("compare spam.csv --score logistic --score boosting --policy p.json --junit j.xml")
    assert found.status == 1 and "logistic is worse than the baseline, boosting" in found.out
    assert "same data" in found.err and Path("j.xml").read_text().count("<failure") == 1


def test_amounts_in_two_files_must_agree(run, write):
    write("a.csv", **FRAUD, amount=[5, 10, 1000, 0])
    for amounts, status in [([5, 10, 1000, 0], 0), ([500, 10, 1000, 0], 2)]:
        write("b.csv", **FRAUD, amount=amounts)
        found = run("compare a.csv b.csv --id id --value amount")
        assert found.status == status
    assert "disagree for 1 id, such as '007'" in found.err


def test_flips_at_a_policy_include_a_model_that_misses_the_floor(run):
    run("pick spam.csv --score boosting --min-precision 90% --save p.json")
    found = run("compare spam.csv --score boosting --score logistic --policy p.json --flips f.csv")
    assert "no rows" not in found.err and len(Path("f.csv").read_text().splitlines()) > 100


@pytest.mark.parametrize("candidate", ["candidate.csv", "score.csv"])
def test_files_with_the_same_column_need_a_baseline(run, write, spam, candidate):
    ids = range(len(spam["label"]))
    write("production.csv", id=ids, label=spam["label"], score=spam["boosting"])
    write(candidate, id=ids, label=spam["label"], score=spam["boosting"] / 100)
    run("pick production.csv --min-precision 90% --save p.json")
    command = f"compare {candidate} production.csv --id id --policy p.json"
    asked = run(command)
    assert asked.status == 2 and "--baseline" in asked.err
    assert run(f"{command} --baseline production").status == 1


def test_a_regression_without_a_winner_names_its_cause(run, write, spam):
    write("f.csv", y=spam["label"], old=spam["boosting"], new=spam["boosting"] * 8)
    run("pick f.csv --score old --min-precision 90% --save p.json")
    assert (
        "new does worse than old: precision"
        in run("compare f.csv --score old --score new --policy p.json").out
    )
    assert "own picks" in run("report f.csv --score old --score new --policy p.json").err


def test_groups_that_pass_a_budget_which_they_exceed_together(run):
    found = run("check spam.csv --score boosting --threshold 0.5 --max-flagged 1500 --by capitals")
    assert found.status == 0 and "which misses flagged <= 1,500" in found.out


def test_naming_the_policys_own_score_keeps_its_predicted_class(run, write):
    write("f.csv", y=[1, 0, 1, 0], guess=[1, 0, 0, 0], sure=[0.9, 0.95, 0.6, 0.8])
    run("pick f.csv --label y --score sure --predicted-class guess --min-recall 1 --save p.json")
    assert run("check f.csv --policy p.json --score sure --json").json["point"]["fp"] == 0


@pytest.mark.parametrize("weight", [1 / 400, 10_000])
def test_drift_does_not_depend_on_the_scale_of_the_weights(run, write, weight):
    scores = [row / 400 for row in range(400)]
    write("f.csv", y=[int(each >= 0.75) for each in scores], p=scores, w=[weight] * 400)
    write("g.csv", p=[each**0.25 for each in scores])
    run("pick f.csv --score p --weight w --save p.json")
    found = [
        run(f"apply {name} --policy p.json --json").json["drift"] for name in ("f.csv", "g.csv")
    ]
    assert found == [False, True]
