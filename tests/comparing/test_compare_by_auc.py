"""Comparing by ROC AUC, and with a direction for each model."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import thresholds as th
from thresholds.cli import main

RNG = np.random.default_rng(3)
Y = RNG.random(600) < 0.4
A, B = ((RNG.normal(size=600) + apart * Y).round(1) for apart in (1.8, 1))
AUC = {"maximize": "roc_auc", "n_resamples": 99}
WEIGHTS = RNG.integers(1, 4, 600)


def test_the_gap_is_scikit_learn_s_and_its_bounds_hold_delong_s():
    c = th.compare(Y, {"a": A, "p": -B}, lower_is_positive={"p": True}, baseline="a", **AUC)
    found, plain = c.difference("a", "p"), c.auc_test("a", "p").interval
    assert found.estimate == approx(roc_auc_score(Y, A) - roc_auc_score(Y, B))
    assert found.interval.low < plain.low and plain.high < found.interval.high
    assert found.interval == approx(plain, abs=0.006)
    assert (c.winner, c.regressed["p"], c.to_dict()["judged_by"]) == ("a", True, "roc_auc")
    assert c.points["a"].threshold == th.sweep(Y, A).pick(maximize="youden").threshold
    assert "<= " in str(c) and str(pickle.loads(pickle.dumps(c))) == str(c)


def test_against_a_flawless_model_the_bound_is_wilson_s():
    """The gap is then the share of positives that the other model ranks last."""
    y = np.arange(4000) < 2000
    blind = np.where(np.arange(4000) < 12, -1, y)
    with pytest.warns(th.DataWarning, match="hard predictions"):
        found = th.compare(y, {"a": 1 * y, "b": blind}, **AUC).difference("a", "b")
    wilson = binomtest(12, 2000).proportion_ci(method="wilsoncc")
    assert found.interval.high == approx(wilson.high, rel=0.02)


def test_the_markers_of_asah_against_r(shared):
    cases = json.loads((shared / "data" / "reference.json").read_text())["binary"]
    data = pd.read_csv(shared / "data" / "asah.csv")
    markers = {"wfns": data["wfns"], "ndka": -data["ndka"]}
    c = th.compare(
        data["outcome"], markers, pos_label="Poor", lower_is_positive={"ndka": True}, **AUC
    )
    gap = cases["asah_wfns"]["auc"]["value"] - cases["asah_ndka"]["auc"]["value"]
    assert (c.winner, c.difference("wfns", "ndka").estimate) == ("wfns", approx(gap))


@pytest.mark.parametrize(
    "keywords",
    [
        {"maximize": "roc_auc"},
        {"maximize": "roc_auc", "cluster": np.arange(600) // 3},
        {"maximize": "roc_auc", "sample_weight": WEIGHTS, "weight_kind": "sampling"},
        {"min_precision": 0.7, "prevalence": 0.3},
        {"maximize": "average_precision", "cluster": np.arange(600) // 3},
        {"maximize": "f1", "nan_policy": "unflagged"},
    ],
)
def test_a_reversed_model_does_as_it_did_the_right_way_round(keywords):
    b = np.where(np.arange(600) % 50 == 0, np.nan, B) if "nan_policy" in keywords else B
    keywords = keywords | {"n_resamples": 99}
    usual = th.compare(Y, {"a": A, "b": b}, **keywords)
    turned = th.compare(Y, {"a": A, "b": -b}, lower_is_positive={"a": False, "b": True}, **keywords)
    assert turned.to_dict()["pairs"] == usual.to_dict()["pairs"]
    assert turned.points["b"].threshold == -usual.points["b"].threshold


def test_frequency_weights_are_repeated_rows_and_copies_in_a_cluster_are_not():
    def bounds(repeats, **keywords):
        y, a, b = (np.repeat(each, repeats) for each in (Y, A, B))
        return th.compare(y, {"a": a, "b": b}, **AUC, **keywords).difference("a", "b").interval

    assert bounds(1, sample_weight=WEIGHTS, weight_kind="frequency") == approx(bounds(WEIGHTS))
    assert bounds(5, cluster=np.repeat(np.arange(600), 5)) == approx(bounds(1), abs=0.003)


def test_rows_dropped_for_a_reason_can_undo_a_win():
    a = np.where(Y & (A < 1.2), np.nan, A)  # it gives no score to the positives that it would miss
    with pytest.warns(th.DataWarning):
        c = th.compare(Y, {"a": a, "b": B}, nan_policy="omit", **AUC)
    assert c.difference("a", "b").interval.low > 0
    assert c.winner is None and "dropped rows" in c.reason


@pytest.mark.parametrize("y", [[1, 1, 1, 1], [0, 0, 0, 0], [1, 0, 0, 0]])
@pytest.mark.filterwarnings("ignore::thresholds.DataWarning")
def test_next_to_no_data_has_no_winner(y):
    c = th.compare(y, {"a": [4, 3, 2, 1], "b": [1, 2, 3, 4]}, **AUC)
    assert c.winner is None and str(c).startswith("No winner")
    assert json.dumps(c.to_dict(), allow_nan=False) and c.passed == (len(set(y)) == 2)


def test_the_warning_turns_only_the_backward_model():
    with pytest.warns(th.DataWarning, match=r"lower_is_positive=\{'p': True\}"):
        th.compare(Y, {"a": A, "p": -B}, **AUC)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (AUC | {"min_precision": 0.9}, "min_precision is about one threshold"),
        (AUC | {"cost_fp": 1, "cost_fn": 1}, "cost_fp is about one threshold"),
        ({"maximize": "rocauc"}, "Did you mean 'roc_auc'"),
        ({"lower_is_positive": {"c": True}}, "Choose from: a, b"),
        ({"lower_is_positive": {"a": "yes"}}, "True or False"),
    ],
)
def test_bad_input(keywords, message):
    with pytest.raises(th.InputError, match=message):
        th.compare(Y, {"a": A, "b": B}, **keywords)


def test_on_the_command_line(tmp_path, capsys):
    pd.DataFrame({"label": Y, "a": A, "p": -B}).to_csv(tmp_path / "rows.csv", index=False)
    line = ["compare", str(tmp_path / "rows.csv"), "--score=a", "--score=p", "--maximize=roc_auc"]
    line += ["--lower-is-positive-for", "p"]
    assert main([*line, "--baseline", "a", "--json", "-o", str(tmp_path / "models.png")]) == 1
    found = json.loads(capsys.readouterr().out)
    assert (found["winner"], found["models"]["p"]["lower_is_positive"]) == ("a", True)
    assert found["models"]["p"]["roc_auc"] == approx(roc_auc_score(Y, B))
    assert main([*line, "--lower-is-positive"]) == 2
    assert "Leave out either" in capsys.readouterr().err
