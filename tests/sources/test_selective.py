"""Accept a prediction when it is confident, with any number of classes."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import thresholds as th

FLAGS = "--predicted-class pred --selective"
KEYWORDS = {"predicted_class": "pred", "selective": True}
STORED = Path(__file__).parent.parent / "stored" / "fixtures" / "policy_selective_v3.json"


def predictions(classes, n_rows=600):
    rng = np.random.default_rng(0)
    confidence, truth = rng.uniform(0.3, 1, n_rows).round(3), rng.integers(0, len(classes), n_rows)
    other = (truth + rng.integers(1, len(classes), n_rows)) % len(classes)
    predicted = np.where(rng.random(n_rows) < confidence, truth, other)
    names = np.array(classes)
    return pd.DataFrame({"label": names[truth], "pred": names[predicted], "confidence": confidence})


@pytest.fixture
def df(run):
    table = predictions(["ant", "bee", "cat", "none"])
    table.to_csv("top.csv", index=False)
    return table


@pytest.mark.parametrize(
    "classes", [[0, 1], ["left", "right"], ["a", "b", "none"], range(5), range(150)]
)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("most", [None, 1000])
def test_it_counts_as_a_sweep_of_whether_each_prediction_is_right(tmp_path, classes, suffix, most):
    table, path = predictions(classes, 2000), tmp_path / f"top.{suffix}"
    getattr(table, f"to_{suffix}")(path, index=False)
    s = th.sweep_table(path, max_thresholds=most, **KEYWORDS)
    accepted = table["confidence"].to_numpy() >= s.thresholds[:, None]
    is_right = (table["label"] == table["pred"]).to_numpy()
    np.testing.assert_array_equal(s.tp, (accepted & is_right).sum(axis=1))
    np.testing.assert_array_equal(s.flagged_rate, accepted.mean(axis=1))


def test_pick_check_plot_and_apply_agree_and_speak_of_accepting(run, df):
    plain = th.sweep(df["label"] == df["pred"], df["confidence"]).pick(min_precision=0.9)
    right, accepted = int(plain.tp), int(plain.flagged)
    picked = run(f"pick top.csv {FLAGS} --min-precision 90% --save p.json").out
    for out in (
        picked,
        run("check top.csv --policy p.json").out,
        run("plot top.csv --policy p.json -o p.png").out,
    ):
        assert f"({right} of {accepted} accepted are right)" in out and "coverage" in out
        assert "flag" not in out.lower()
    assert picked.startswith("Accept when confidence >= ")
    df[["confidence"]].to_csv("new.csv", index=False)
    assert run("apply new.csv --policy p.json -o out.csv").out.startswith(f"Accepted {accepted} ")
    expected = df["confidence"] >= plain.threshold
    np.testing.assert_array_equal(pd.read_csv("out.csv")["accepted"], expected)
    np.testing.assert_array_equal(th.load_policy("p.json").predict(df), expected)
    assert json.loads(Path("p.json").read_text())["format_version"] == 3


def test_the_stored_policy_opens_whole():
    policy = th.load_policy(STORED)
    assert policy.selective and policy.to_dict() == json.loads(STORED.read_text())


def test_a_policy_from_python_is_checked_with_the_flags(run, df):
    point = th.sweep(df["label"] == df["pred"], df["confidence"]).pick(min_precision=0.9)
    point.save("p.json")
    assert run(f"check top.csv --policy p.json {FLAGS} --json").json["point"]["tp"] == point.tp


def test_a_threshold_on_one_class_is_not_taken_for_one_on_confidence(run):
    table = predictions([0, 1]).query("confidence >= 0.5")
    one_class = th.sweep_table(table, predicted_class="pred")
    selective = th.sweep_table(table, **KEYWORDS)
    with pytest.raises(th.InputError, match="Add selective=True"):
        one_class.check(selective.pick(min_precision=0.8))
    with pytest.raises(th.InputError, match="Leave out selective=True"):
        selective.check(one_class.pick(min_precision=0.8))


@pytest.mark.parametrize("given", ["", "--score confidence", "--predicted-class pred"])
def test_the_first_try_is_answered_with_a_command_that_works(run, df, given):
    offered = run(f"pick top.csv --min-precision 90% {given}").err.splitlines()[-1]
    assert run("", *shlex.split(offered)[1:]).out.startswith("Accept when")


@pytest.mark.parametrize("given", ["--classes", "--classes --score confidence", "--pos-label ant"])
def test_other_tries_lead_there_too(run, df, given):
    assert "--selective" in run(f"pick top.csv {given}").err


def test_python_is_told_to_sweep_whether_the_prediction_is_right(df):
    for sweep in (th.sweep, th.sweep_classes):
        with pytest.raises(th.InputError, match=r"sweep\(y_true == predicted, confidence\)"):
            sweep("label", "confidence", data=df)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("pick top.csv --selective", "Name their column with --predicted-class"),
        (f"pick top.csv {FLAGS} --classes", "Leave out either"),
        (f"pick top.csv {FLAGS} --pos-label ant", "Leave out --pos-label"),
        (f"pick top.csv {FLAGS} --value confidence", "Leave out --value"),
        (f"compare top.csv spam.csv --same-order {FLAGS}", "one model"),
    ],
)
def test_what_it_does_not_combine_with_is_refused(run, df, given, message):
    refused = run(given)
    assert refused.status == 2 and message in refused.err


def test_an_uncertainty_is_accepted_when_low(df):
    table = df.assign(confidence=1 - df["confidence"]).rename(columns={"confidence": "entropy"})
    low = th.sweep_table(table, score="entropy", lower_is_positive=True, **KEYWORDS)
    np.testing.assert_array_equal(low.tp, th.sweep_table(df, **KEYWORDS).tp)


def test_spellings_gaps_and_ignored_labels():
    table = {
        "label": ["Ant", "bee", "cat", None, "skip", "bee"],
        "pred": ["ant ", "bee", None, "bee", "cat", "wasp"],
        "confidence": [6.0, 5, 4, 3, 2, 1],
    }
    with pytest.warns(UserWarning) as notes:
        s = th.sweep_table(table, nan_policy="omit", ignore_label="skip", **KEYWORDS)
    assert (s.tp.tolist(), s.fp.tolist(), s.n_dropped) == ([1, 2, 2, 2], [0, 0, 1, 2], 1)
    said = " ".join(str(note.message) for note in notes)
    assert "predicts 'wasp', which no row has" in said and "missing on some rows" in said


def test_classes_of_another_scheme_are_refused(df):
    with pytest.raises(th.InputError, match="spell the classes alike"):
        th.sweep_table(df.assign(pred="LABEL_" + df["pred"]), **KEYWORDS)


def test_a_table_is_of_accuracy_and_coverage(run, df):
    accepted = df[df.confidence >= 0.8]
    [line] = run(f"sweep top.csv {FLAGS} --at 0.8 --json").json["table"]
    assert line["precision"] == pytest.approx((accepted.label == accepted.pred).mean())
    assert line["coverage"] == pytest.approx(len(accepted) / len(df))
    assert "accept when" in run(f"sweep top.csv {FLAGS} --at 0.8").out
