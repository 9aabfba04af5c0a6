"""Values from R (pROC, yardstick), and from scikit-learn on the spam scores."""

import json

import pandas as pd
import pytest
from pytest import approx

import thresholds as th
from tests.brute_force import counts


@pytest.mark.parametrize("name", ["asah_s100b", "asah_ndka", "asah_wfns", "rocr_simple"])
def test_areas_and_youden_cuts_match_r(shared, name):
    case = json.loads((shared / "data" / "reference.json").read_text())["binary"][name]
    data = pd.read_csv(shared / "data" / case["file"], converters={case["score"]: float})
    s = th.sweep(data[case["label"]], data[case["score"]], pos_label=case["positive"])
    found = {"auc": s.roc_auc, "average_precision_yardstick": s.average_precision}
    for limit in (0.1, 0.2):
        found[f"pauc_fpr_{limit}_raw"] = s.partial_auc(limit)
        found[f"pauc_fpr_{limit}_mcclish"] = s.partial_auc(limit, standardize=True)
    assert found == approx({key: case[key]["value"] for key in found}, abs=1e-13)
    assert len(s) == case["distinct_scores"]
    (cut,) = case["youden"]["value"]
    point = s.pick(maximize="youden")
    assert counts(point) == (cut["tp"], cut["fp"], cut["fn"], cut["tn"])
    assert point.threshold == float(cut["lowest_flagged_score_exact"])


@pytest.mark.parametrize(
    ("model", "areas", "threshold", "cells"),
    [
        ("boosting", (0.987974, 0.980567), 0.174253, (1755, 195, 58, 2593)),
        ("logistic", (0.969619, 0.946141), 0.414447, (1647, 183, 166, 2605)),
    ],
)
def test_spam_models(spam, model, areas, threshold, cells):
    s = th.sweep(spam["label"], spam[model])
    point = s.pick(min_precision=0.9)
    assert (s.roc_auc, s.average_precision) == approx(areas, abs=1e-6)
    assert (point.threshold, counts(point)) == (threshold, cells)


def test_naive_bayes_never_reaches_the_floor(spam):
    with pytest.raises(th.InfeasibleError) as raised:
        th.sweep(spam["label"], spam["naive_bayes"]).pick(min_precision=0.9)
    assert raised.value.closest.precision == approx(0.721256, abs=1e-6)
