"""What a result says of itself is true, and a remedy that it suggests can work."""

from pathlib import Path

import numpy as np
import pytest

import thresholds as th


@pytest.mark.parametrize("by", ["", "--by g"])
def test_a_projected_count_is_never_called_this_data(run, write, by):
    write("a.csv", label=[1, 1, 0, 0, 1, 0, 0, 0], score=[8, 7, 6, 5, 4, 3, 2, 1], g="aaaaaaaa")
    line = f"a.csv {by} --threshold 7 --max-flagged 1 --volume 4"
    result = run(f"check {line} --junit out.xml --markdown out.md")
    reason = run(f"check {line} --json").json["reason"]
    for text in (result.out, reason, Path("out.xml").read_text(), Path("out.md").read_text()):
        assert "as projected to 4 items" in text and "on this data" not in text
    run(f"report {line} -o out.html")
    assert "when projected to 4 rows." in Path("out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["pick", "check", "check --threshold 0.5"])
@pytest.mark.parametrize("conditions", ["--by g", "--volume 1000", "--by g --volume 1000"])
def test_dropped_rows_can_be_projected(run, write, command, conditions):
    write("a.csv", label=[1, 0, 1, 0, 0], score=[0.7, 0.3, 0.6, "", 0.1], g="aaaaa")
    line = f"{command} a.csv --drop-missing --prevalence 5% --min-recall 1 {conditions} --json"
    point = run(line).json["point"]
    assert (point["recall"], point["fp"]) == (1, 0)


@pytest.mark.parametrize("by", ["", "--by g"])
def test_a_pass_that_needs_no_model_says_so(run, write, by):
    label = np.where(np.arange(400) % 25 < 1, -1, 1)
    write("a.csv", label=label, score=np.random.default_rng(0).normal(label), g="ab" * 200)
    line = f"check a.csv {by} --min-precision 90% --min-recall 90% --json"
    reason = run(line).json["reason"]
    assert "every row would pass too" in reason and "Is -1 the class of interest?" in reason
    assert "--pos-label -1 and add --lower-is-positive" in reason
    turned = run(f"{line} --pos-label -1 --lower-is-positive")
    assert turned.status == 1 and not turned.err
    assert "every row" not in run(f"check a.csv {by} --min-precision 97% --min-recall 80%").out


@pytest.mark.parametrize(("limit", "end"), [("--min-precision", "1.0"), ("--min-npv", "0.0")])
def test_a_tie_at_the_end_is_blamed_and_raw_scores_get_past_it(run, write, limit, end):
    label = np.arange(1000) % 2
    logit = np.random.default_rng(1).normal(2 * label - 1)
    write("a.csv", label=label, p=((logit + 0.3) / 0.6).clip(0, 1).round(3), logit=logit)
    for level in ("", "--confidence 95%"):
        stuck = run(f"pick a.csv --score p {limit} 95% {level}")
        assert stuck.status == 1 and f"of 1,000 rows that tie at {end}" in stuck.out
        assert "too weak" not in stuck.out
        assert run(f"pick a.csv --score logit {limit} 95% {level}").status == 0


def test_counts_that_clear_only_in_hindsight_are_not_told_to_be_fewer():
    labels = [0] + [1] * 45 + [0] * 60
    s, goal = th.sweep(labels, -np.arange(106)), {"min_precision": 0.9, "confidence_level": 0.95}
    verdict = s.check(**goal)
    assert verdict.status == "inconclusive" and verdict.labels_needed is None
    assert "both choose a threshold and prove it" in verdict.reason
    assert "80% chance" not in str(verdict) and "fresh sample" in str(verdict)
    assert s.check(verdict.point.threshold, **goal)  # as a fresh sample with these counts does


@pytest.mark.parametrize(
    ("limit", "needed"),
    [({"min_precision": 0.9}, 29), ({"min_recall": 0.8}, 14), ({"max_fpr": 0.05}, 59)],
)
def test_a_confidence_level_is_advised_only_if_a_perfect_model_could_reach_it(limit, needed):
    def perfect(size):
        return th.sweep([1] * size + [0] * size, np.r_[np.arange(size) + 900, np.arange(size)])

    few, enough = perfect(needed - 1), perfect(needed)
    assert f"a perfect model needs {needed} " in str(few.pick(**limit))
    assert "confidence_level" not in str(few.pick(**limit))
    assert not few.check(**limit, confidence_level=0.95)
    assert "confidence_level" in str(enough.pick(**limit))
    assert enough.pick(**limit, confidence_level=0.95).confidence_level == 0.95


def test_few_labels_are_not_blamed_on_the_model():
    s = th.sweep([1, 1, 1, 0, 1, 0, 1, 1, 0, 1, 1, 0, 1] + [0] * 12, -np.arange(25))
    reason = s.check(min_precision=0.9, confidence_level=0.95).reason
    assert "the labels are too few" in reason and "weak" not in reason
    groups = th.sweep_groups([1, 0] * 40, [9, 1] * 40, ["a"] * 70 + ["b"] * 10)
    assert "too few for a guarantee: in 'a'" in str(groups.pick(min_precision=0.9))
