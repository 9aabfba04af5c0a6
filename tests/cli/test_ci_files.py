from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

FILES = "--junit gate.xml --markdown gate.md"


def failures():
    root = ElementTree.parse("gate.xml").getroot()
    cases = {case.get("name"): case.find("failure") for case in root.iter("testcase")}
    found = {name: None if f is None else f.get("type") for name, f in cases.items()}
    for failure in root.iter("failure"):  # GitLab reads only the text.
        assert failure.text == f"{failure.get('type').upper()}: {failure.get('message')}"
    assert int(root.get("tests")) == len(found)
    assert int(root.get("failures")) == sum(map(bool, found.values()))
    return found


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "check spam.csv --score boosting --threshold 0.19 --min-precision 90% "
            "--min-recall 50% --max-fpr 1% --confidence 95%",
            {"precision >= 90%": "inconclusive", "recall >= 50%": None, "fpr <= 1%": "fail"},
        ),
        (
            "check spam.csv --score boosting --threshold 0.25 --min-precision 90% --by capitals",
            {"few": "fail", "some": None, "many": None},
        ),
        (
            "compare spam.csv --score boosting --score logistic --baseline boosting",
            {"boosting": None, "logistic": "fail"},
        ),
    ],
)
def test_junit_has_a_case_for_each_thing_judged(run, line, expected):
    assert run(f"{line} {FILES}").status == 1
    assert failures() == expected
    assert Path("gate.md").read_text("utf-8").startswith("### ❌ Fail")


def test_a_lucky_pass_is_not_green(run, write):
    write("a.csv", label=[1] + [0, 0, 1] * 12, score=[1 - row / 40 for row in range(37)])
    assert run(f"check a.csv --min-precision 90% {FILES}").status == 3
    assert failures()["overall"] == "inconclusive"


def test_names_stay_text(run, write):
    names = ["<img src=x>", "a|b", "[x](y)", "**b** `````", "\x1b[2J&amp;"]
    write("a.csv", label=[1] * 5, score=[0.1, 0.2, 0.3, 0.4, 0.5], g=names)
    result = run(f"check a.csv --label label --by g --threshold 0.3 --min-recall 1 {FILES}")
    shown = {*names[:-1], r"\x1b[2J&amp;"}
    assert "\x1b" not in result.out
    assert set(failures()) == shown
    tokens = MarkdownIt().enable("table").parse(Path("gate.md").read_text("utf-8"))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert shown <= {"".join(child.content for child in children) for children in inline}
    assert [token.type for token in tokens].count("fence") == 1


@pytest.mark.parametrize("kind", ["", "--weight-kind sampling"])
@pytest.mark.parametrize("by", ["", "--by group"])
def test_real_rows_stand_beside_weighted_counts(run, write, kind, by):
    rows = {"label": [1, 1, 0, 0], "score": [0.9, 0.3, 0.2, 0.1], "w": [130, 20, 20, 20]}
    write("w.csv", **rows, group=["a"] * 4)
    limits = "--threshold 0.5 --min-precision 90% --min-recall 50%"
    result = run(f"check w.csv --score score --weight w {kind} {by} {limits} {FILES}")
    assert "; 1 real row)" in result.out
    unfolded = Path("gate.md").read_text("utf-8").partition("<details>")[0]
    cases = ElementTree.parse("gate.xml").getroot().iter("testcase")
    for text in (unfolded, "".join(case.findtext("system-out") for case in cases)):
        assert "130 of 130 flagged; 1 real row" in text
        assert "130 of 150 positives; 2 real rows" in text


def test_checks_of_other_files_or_scores_are_other_cases(run):
    Path("a&b.csv").write_bytes(Path("spam.csv").read_bytes())
    classes = []
    for given in (
        "spam.csv --score boosting",
        "spam.csv --score logistic",
        "a&b.csv --score logistic",
    ):
        run(f"check {given} --threshold 0.5 --min-precision 90% {FILES}")
        classes += [
            case.get("classname") for case in ElementTree.parse("gate.xml").iter("testcase")
        ]
    assert classes == [
        "thresholds.check.spam.csv.boosting",
        "thresholds.check.spam.csv.logistic",
        "thresholds.check.a&b.csv.logistic",
    ]
