import json
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest

import thresholds as th

SPAM = "spam.csv --score boosting"
THREE = f"{SPAM} --score logistic --score naive_bayes"


def test_the_demo_does_the_whole_job(run):
    result = run("demo -o out")
    assert (result.status, result.err) == (0, "")
    for part in ("ROC AUC 0.9880", "boosting >= 0.174", "Certified at 95%", "PASS", "Spambase"):
        assert part in result.out
    written = {path.name for path in Path("out").iterdir()}
    assert written == {
        "spam_scores.csv",
        "spam_log.csv",
        "policy.json",
        "overview.png",
        "report.html",
    }
    assert th.load_policy("out/policy.json").confidence_level == 0.95


@pytest.mark.parametrize(
    ("flags", "name", "start"),
    [
        ("--kind pr --bands", "pr.png", b"\x89PNG"),
        ("--kind roc --log-fpr --min-precision 90% -o a.svg", "a.svg", b"<?xml"),
        ("--kind cost --threshold 0.5 --cost-fp 5 --cost-fn 1 -o a.pdf", "a.pdf", b"%PDF"),
        ("--kind groups --by capitals --min-precision 90%", "groups.png", b"\x89PNG"),
        ("--kind pr --score logistic --min-precision 90%", "pr.png", b"\x89PNG"),
    ],
)
def test_plot_writes_the_format_named(run, flags, name, start):
    assert run(f"plot {SPAM} {flags} --json").json["output"] == name
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize("line", ["plot --kind pr -o out.png", "report -o out.html"])
def test_an_infeasible_goal_is_still_shown(run, line):
    result = run(f"{line} spam.csv --score naive_bayes --min-precision 90%")
    assert (result.status, result.out[:10]) == (1, "INFEASIBLE")
    assert Path(line.split()[-1]).exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"plot {SPAM} -o a.doc", ".png, .svg or .pdf"),
        (f"plot {SPAM} --kind rock", "Did you mean 'roc'"),
        (f"plot {SPAM} --kind pr --log-fpr", "cannot use --log-fpr"),
        (f"plot {SPAM} --threshold 0.5 --maximize f1", "Leave out either"),
        (f"plot {THREE} --threshold 0.5", "own pick"),
        (f"plot {THREE} --at 0.3 --at 0.5", "Leave out --at"),
        (f"plot {SPAM} --at 0.3 --threshold 0.5", "Give one kind"),
        (f"plot {SPAM} --at 0.3 --maximize f1", "Leave out either"),
        (f"plot {SPAM} --kind confusion --at 0.3 --at 0.5", "--kind scores --counts"),
        (f"plot {SPAM} --by capitals --at 0.3 --at 0.5", "pr, roc, tradeoff"),
        (f"plot {SPAM} --lower-is-positive-for boosting", "one of several models"),
        (f"plot {THREE} --lower-is-positive-for logistic --lower-is-positive", "Leave out either"),
        (f"plot {SPAM} --at 0.5 --cost-fp 1 --cost-fn value", "needs an amount for each row"),
        (f"plot {SPAM} --counts", "a kind that can: scores"),
        (f"plot {SPAM} --kind roc --mean", "add --by"),
        (f"plot {SPAM} --kind scores --no-marks", "cannot use --marks"),
        (f"plot {SPAM} --scale logs", "Did you mean 'log'"),
        (f"plot {SPAM} --kind roc --curve-kwargs linestyle=:", "Write it as JSON"),
        (f"report {THREE} --max-thresholds 50", "every row"),
        (f"report {SPAM} -o r.pdf", ".html"),
        (f"compare {SPAM}", "two models"),
        (f"compare {THREE} --baseline bosting", "Did you mean"),
        ("demo -o spam.csv", "Cannot write"),
    ],
)
def test_a_mistake_writes_nothing(run, line, message):
    result = run(line)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert [path.name for path in Path().iterdir()] == ["spam.csv"]


@pytest.mark.parametrize(("floor", "status", "winner"), [("90%", 0, "boosting"), ("100%", 1, None)])
def test_compare_exits_1_when_no_model_is_usable(run, floor, status, winner):
    result = run(
        f"compare {THREE} --min-precision {floor} --min-recall 50% --n-resamples 300 --json"
    )
    assert (result.status, result.json["winner"]) == (status, winner)
    assert result.json["models"]["naive_bayes"]["point"] is None


def test_the_report_holds_rows_only_on_request_and_a_command_that_works(run, write):
    ids = [f"order-no-{letter}" for letter in "abcdef"]
    write("old.csv", key=ids, d=[1.5, 2.5, 3.5, 4.5, 5.5, ""])
    write("new.csv", key=ids, d=[6.5, 2.5, 1.5, 4.5, 5.5, 3], y=list("ababba"))
    reading = "--score d --label y --pos-label a --lower-is-positive --drop-missing --min-recall .6"
    run(f"report new.csv {reading}")
    assert "order-no-" not in Path("report.html").read_text("utf-8")
    reported = run(f"report old.csv new.csv --id key {reading} --json")
    page = Path("report.html").read_text("utf-8")
    assert "order-no-b" in page
    command = json.loads(re.search(r'"command":("(?:\\.|[^"\\])*")', page)[1])
    checked = run("", *shlex.split(command)[1:], "--min-recall", ".6", "--json")
    assert checked.json["point"] == reported.json["point"]


@pytest.mark.parametrize("labels", ["--label kind", "--label is_a --label is_b"])
def test_a_policy_by_class_needs_no_other_flag(run, write, labels):
    truth = {"kind": list("aabb"), "is_a": ["yes", "yes", "no", "no"], "is_b": [0, 0, 1, 1]}
    write("c.csv", **truth, a=[0.9, 0.4, 0.5, 0.1], b=[0.1, 0.6, 0.5, 0.9])
    picked = run(f"pick c.csv --classes {labels} --score a --score b --min-recall 1 --save p.json")
    checked = run("check c.csv --policy p.json --json")
    assert (picked.status, checked.status, checked.json["picked_on_this_data"]) == (0, 0, True)
    assert [each["point"]["fp"] for each in checked.json["classes"].values()] == [1, 1]


def svg_text(run, flags, status=0):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        result = run(f"plot {flags} -o a.svg")
    assert result.status == status, result.err
    return result, [text.text for text in ElementTree.parse("a.svg").findall(".//{*}text")]


def test_a_plot_marks_each_threshold_given(run, spam):
    flags = f"{SPAM} --kind scores --counts --at 0.3 --at 70% --scale linear --max-thresholds 50"
    result, shown = svg_text(run, f"{flags} --json")
    caught = [int(spam["label"][spam["boosting"] >= at].sum()) for at in (0.3, 0.7)]
    assert [point["tp"] for point in result.json["points"]] == caught
    assert [text for text in shown if "(TP)" in text] == [f"{tp:,} caught (TP)" for tp in caught]
    assert "boosting" in shown and result.json["point"] is None


def test_counts_without_a_threshold_say_what_they_picked(run):
    result, shown = svg_text(run, f"{SPAM} --kind scores --counts --json")
    assert f"{result.json['point']['fp']} false alarms (FP)" in shown


def test_the_flags_of_a_journals_figure(run):
    dashes = '[{"linestyle":"-"},{"linestyle":"--"},{"color":"#123456"}]'
    flags = f"{THREE} --kind roc --no-marks --title= --legend interval --curve-kwargs {dashes}"
    _, shown = svg_text(run, flags)
    assert "boosting, AUC 0.988 (0.985 to 0.991)" in shown and "ROC curve" not in shown
    assert "#123456" in Path("a.svg").read_text()


def test_a_plot_of_models_takes_an_area_and_a_direction_for_each(run):
    flags = f"{THREE} --kind tradeoff --maximize roc_auc --lower-is-positive-for logistic"
    result, shown = svg_text(run, flags)
    assert "wins on ROC AUC" in result.out
    assert {"boosting (flags ≥)", "logistic (flags ≤)"} <= set(shown)


def test_each_class_keeps_its_own_threshold_when_one_is_infeasible(run, write):
    cat, dog = [0.9, 0.8, 0.1, 0.1] * 20, [0.3, 0.3, 0.3, 0.2] * 20
    write("pets.csv", pet=["cat", "cat", "dog", "dog"] * 20, cat=cat, dog=dog)
    flags = "pets.csv --label pet --classes --min-precision 90% --kind groups"
    _, shown = svg_text(run, flags, status=1)
    assert {"At each class's own threshold", "100.0% (40 of 40)"} <= set(shown)


@pytest.mark.parametrize("line", ["compare", "plot", "plot --kind roc --by fold --mean"])
def test_models_are_not_judged_on_the_predictions_of_one(run, write, line):
    old, new = [row / 100 for row in range(100)], [row * 37 % 100 / 100 for row in range(100)]
    write("a.csv", label=[each > 0.5 for each in old], predict=old, new=new, fold=[0, 1, 2, 3] * 25)
    result = run(f"{line} a.csv --score new --score predict")
    assert result.status == 2 and "is just predict cut at one point" in result.err


def test_a_plot_by_group_has_a_mean(run):
    _, shown = svg_text(run, f"{SPAM} --kind pr --by capitals --mean --at 0.3 --at 0.5")
    assert {"each group at 0.3", "each group at 0.5", "± 1 standard deviation"} <= set(shown)


def test_a_plot_draws_floors_that_differ_by_group(run):
    floors = "--min-precision few=70% --min-precision many=97% --min-precision some=90%"
    assert run(f"pick {SPAM} --by capitals {floors} --per-group --save p.json").status == 0
    for flags in (f"{SPAM} --by capitals {floors}", "spam.csv --policy p.json"):
        shown = set(svg_text(run, flags)[1])
        assert {"few: precision ≥ 70%", "limit for the curve of its colour"} <= shown


def test_a_plot_by_group_says_that_its_pick_is_overall(run):
    result = run(f"plot {SPAM} --kind pr --by capitals --min-precision 90%")
    assert "for all the rows together" in result.out
    assert "2 of 3 groups on this data: 'few', 'some'" in result.out


def test_normal_rows_alone_have_an_overview(run, write):
    write("normal.csv", label=[0] * 40, score=[row / 40 for row in range(40)])
    result = run("plot normal.csv --max-fpr 5% -o normal.png")
    assert result.status == 0 and "score >= 0.95" in result.out
    assert Path("normal.png").read_bytes().startswith(b"\x89PNG")
