import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import thresholds as th

SPAM = "spam.csv --score boosting"


def test_pick_leads_with_the_answer(run):
    result = run(f"pick {SPAM} --min-precision 90%")
    assert (result.status, result.err) == (0, "")
    assert result.out.splitlines() == [
        "Flag when boosting >= 0.174",
        "  precision  90.0%  (1,755 of 1,950 flagged)",
        "  recall     96.8%  (1,755 of 1,813 positives)",
        "  195 false alarms, 58 missed",
        "Chosen on this data, so new data may fall below 90%. "
        "Add --confidence 95% for a threshold that holds.",
        "Read spam.csv: labels from 'label' (1 is positive), scores from 'boosting'.",
    ]


def test_flags_are_the_python_keywords(run, spam):
    result = run(
        f"pick {SPAM} --cost-fp 1 --cost-fn 20 --max-fpr 7% --confidence 0.9 --max-flagged 2500 "
        "--prevalence 1% --volume 1e5 --json"
    )
    projected = th.sweep(spam["label"], spam["boosting"]).project(0.01, 100_000)
    point = projected.pick(
        cost_fp=1, cost_fn=20, max_fpr=0.07, confidence_level=0.9, max_flagged=2500
    )
    assert result.json["point"] == point.to_dict()


def test_an_infeasible_pick_saves_nothing(run):
    result = run("pick spam.csv --score naive_bayes --min-precision 0.9 --save p.json --json")
    assert (result.status, result.json["feasible"], result.json["point"]) == (1, False, None)
    assert result.json["closest"]["precision"] == approx(0.721256)
    assert not Path("p.json").exists()


@pytest.mark.parametrize(
    ("flags", "status", "word"),
    [
        ("--threshold 0.5", 0, "pass"),
        ("--threshold 0.05", 1, "fail"),
        ("--threshold 0.19 --confidence 95%", 3, "inconclusive"),
        ("--confidence 95%", 0, "pass"),
    ],
)
def test_check_exits_by_its_verdict(run, flags, status, word):
    line = f"check {SPAM} --min-precision 90% {flags}"
    assert run(line).out.startswith(word.upper())
    result = run(line, "--json")
    assert (result.status, result.json["status"]) == (status, word)


def test_a_percentage_is_the_same_number_as_its_decimal(run, write):
    write("a.csv", label=[1] * 7 + [0] * 93, score=[0.5] * 100)
    assert run("check a.csv --score score --threshold 0.5 --min-precision 7%").status == 0


def test_json_spells_out_undefined_and_infinite_values(run):
    point = run(f"check {SPAM} --threshold inf --min-precision 0.5 --json").json["point"]
    assert (point["threshold"], point["precision"]) == ("inf", None)


def test_a_large_integer_threshold_is_exact(run, write):
    write("a.csv", label=[1, 0], score=[2**60 + 1, 2**60])
    assert run(f"check a.csv --score score --threshold {2**60 + 1} --max-fpr 0").status == 0


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.tsv", "\t")])
def test_sweep_writes_every_row(run, spam, name, separator):
    areas = "ROC AUC 0.9880 (95% interval 0.9849 to 0.9908), average precision 0.9806, log loss"
    assert areas in run(f"sweep {SPAM} -o {name}").out
    expected = th.sweep(spam["label"], spam["boosting"]).to_frame()
    pd.testing.assert_frame_equal(pd.read_csv(name, sep=separator), expected)


def test_group_names_stay_text_in_a_table(run, write):
    write("a.csv", label=[1, 0, 1], score=[0.9, 0.2, 0.4], g=["=1+1", "-3", "@x"])
    run("sweep a.csv --by g -o t.csv")
    assert set(pd.read_csv("t.csv", dtype=str).iloc[:, 0]) == {"'=1+1", "-3", "'@x"}


@pytest.mark.parametrize(
    ("label", "score", "warning"),
    [
        ([1, 1, 0, 1, 0, 0], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], "add --lower-is-positive"),
        ([0, 0, 1, 1, 1], [0, 0, 0, 0, 1], "only two distinct scores"),
        ([0, 0, 0], [0.1, 0.2, 0.3], "No row has the positive label"),
    ],
)
def test_suspicious_data_gets_a_warning(run, write, label, score, warning):
    write("a.csv", label=label, score=score)
    result = run("sweep a.csv --label label --score score --json")
    assert (result.status, result.json["n_samples"]) == (0, len(label))
    assert warning in result.err


def test_a_policy_needs_no_other_flag(run, write):
    data = {
        "truth": ["a", "a", "b", "b", ""],
        "d": [1.5, 2.5, 3.5, 9.5, 4],
        "w": [30, 30, 1, 99, 1],
    }
    write("old.csv", **data)
    write("new.csv", **data | {"d": [1.5, 2.6, 2.0, 9.5, 4]})
    picked = run(
        "pick old.csv --label truth --score d --pos-label a --lower-is-positive --drop-missing "
        "--weight w --weight-kind frequency --min-recall 90% --confidence 95% --volume 1600 "
        "--save p.json --json"
    )
    same, new = (run(f"check {name} --policy p.json --json") for name in ("old.csv", "new.csv"))
    assert (same.status, same.json["point"]) == (0, picked.json["point"])
    assert "same data" in same.err
    assert (new.status, new.json["point"]["tp"], new.err) == (1, 300, "")
    assert run("check new.csv --policy p.json --min-recall 30%").status == 0


@pytest.mark.parametrize("per_group", ["", "--per-group"])
def test_only_a_threshold_per_group_refuses_an_unseen_group(run, per_group):
    assert (
        run(f"pick {SPAM} --by capitals --min-precision 90% --save p.json {per_group}").status == 0
    )
    result = run("check spam.csv --policy p.json --json")
    assert (result.status, set(result.json["groups"])) == (0, {"few", "some", "many"})
    Path("new.csv").write_text(Path("spam.csv").read_text().replace("many", "lots"))
    result = run("check new.csv --policy p.json")
    assert (result.status, "'lots'" in result.err) == ((2, True) if per_group else (0, False))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"pick {SPAM} --min-precision 90", "write 0.9 or 90%"),
        (f"pick {SPAM} --min-precision 0,9", "like 0.9 or 90%"),
        (f"pick {SPAM} --min-precision nan", "cannot read"),
        (f"pick {SPAM} --maximize f2", "Choose from"),
        (f"pick {SPAM} --cost-fp 3", "--cost-fn"),
        (f"pick {SPAM} --per-group", "--by"),
        (f"pick {SPAM} --weight id --weight id", "--weight is given more than once"),
        (f"pick {SPAM} --max-flagged 0.05 --volume 1000", "write 50"),
        (f"pick {SPAM} --score logistic", "thresholds compare"),
        (f"pick {SPAM} --weight-kind sampling", "--weight"),
        (f"pick {SPAM} --id id", "--labels"),
        (f"pick {SPAM} --prevalence 0", "above 0"),
        (f"pick {SPAM} --save spam.csv", "is an input"),
        (f"pick {SPAM} --save nowhere/p.json", "folder does not exist"),
        (f"pick {SPAM} --save .", "is a folder"),
        (f"sweep {SPAM} -o ./spam.csv", "is an input"),
        (f"sweep {SPAM} -o t.png", ".csv or .tsv"),
        (f"check {SPAM}", "--min-precision"),
        (f"check {SPAM} --min-recall 1 --junit a --markdown a", "two outputs"),
        (f"check {SPAM} --policy spam.csv", "not a policy"),
        (f"check {SPAM} --policy p.json --threshold 1", "Give one"),
        ("sweep spam.csv", "  --score boosting "),
        ("sweep spam.csv --score bosting", "Did you mean 'boosting'"),
        ("sweep absent.csv", "absent.csv"),
        ("swep spam.csv", "Did you mean 'sweep'"),
    ],
)
def test_a_mistake_exits_2_with_a_remedy_and_touches_nothing(run, spam_csv, line, message):
    result = run(line)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert "Traceback" not in result.err
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {
        "spam.csv": spam_csv.read_bytes()
    }


def test_a_fault_of_ours_exits_4(run, monkeypatch):
    monkeypatch.setattr("thresholds.cli.settings.search", lambda *_: 1 / 0)
    assert run(f"pick {SPAM}").status == 4


def test_a_reader_that_stops_early_leaves_the_exit_status(spam_csv):
    flags = "check - --score boosting --threshold 0.19 --min-precision 0.9 --confidence 0.95"
    command = [sys.executable, "-m", "thresholds", *flags.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with spam_csv.open() as source, subprocess.Popen(command, stdin=source, **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 3)


@pytest.mark.parametrize(
    ("code", "allowed"),
    [("", set()), ("from thresholds.cli import main; main(sys.argv[1:])", {"duckdb", "click"})],
)
def test_only_what_is_used_is_imported(spam_csv, code, allowed):
    program = f"import sys, thresholds\n{code}\nprint(*sys.modules)"
    command = [sys.executable, "-c", program, "pick", spam_csv, "--score", "boosting"]
    loaded = set(subprocess.check_output(command, text=True).split())
    heavy = "scipy matplotlib pandas polars pyarrow sklearn duckdb click rich jinja2"
    assert loaded & set(heavy.split()) == allowed
    if not code:
        assert not loaded & {"thresholds.comparing", "thresholds.labelling"}


@pytest.mark.parametrize(
    ("picking", "checking"), [("--max-thresholds 50", ""), ("", "--max-thresholds 50")]
)
def test_the_same_data_is_recognised_in_a_coarse_sweep(run, picking, checking):
    run(f"pick {SPAM} --min-precision 90% --save p.json {picking}")
    Path("other.csv").write_text("".join(Path("spam.csv").read_text().splitlines(True)[:-1]))
    for name, same in [("spam.csv", True), ("other.csv", False)]:
        result = run(f"check {name} --policy p.json --json --markdown m.md {checking}")
        assert result.json["picked_on_this_data"] == same
        assert ("same data" in Path("m.md").read_text("utf-8")) == same


def test_backwards_classes_get_a_warning(run, write):
    write("c.csv", label=list("aabb"), a=[0.1, 0.2, 0.8, 0.7], b=[0.9, 0.8, 0.2, 0.3])
    assert "worse than chance" in run("sweep c.csv --classes --label label").err


def test_json_says_how_to_apply_the_threshold_and_that_counts_are_expected_ones(run):
    found = run(f"pick {SPAM} --lower-is-positive --prevalence 1% --json").json
    assert found["lower_is_positive"] is True
    assert found["projection"] == {"prevalence": 0.01, "volume": None}
