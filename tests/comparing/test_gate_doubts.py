"""A gate does not pass a model whose loss it merely cannot show."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import thresholds as th

pytestmark = pytest.mark.filterwarnings("ignore::thresholds.DataWarning")
QUICK = {"baseline": "old", "n_resamples": 400}


def policy_at(threshold, **goal):
    return th.sweep([1, 0], pd.Series([threshold, threshold - 1], name="old")).pick(**goal)


@pytest.fixture(scope="module")
def alerts():
    """Every alert of the old model and one in 250 of the rest. The new model is noise."""
    rng = np.random.default_rng(3)
    y = rng.random(50_000) < 0.008
    old, new = rng.normal(size=(2, len(y))) + [[4.5], [0]] * y
    weights = np.where(old >= 2.5, 1, 250)
    kept = rng.random(len(y)) < 1 / weights
    design = {"sample_weight": weights[kept], "weight_kind": "sampling"}
    return y[kept], {"old": old[kept], "new": new[kept]}, design


@pytest.mark.parametrize(
    "goal",
    [
        {"min_precision": 0.8},
        {"maximize": "roc_auc"},
        {"policy": policy_at(3, maximize="recall")},
    ],
)
def test_an_unseen_heavy_row_excuses_no_loss(alerts, goal):
    y, models, design = alerts
    c = th.compare(y, models, **design, **goal, **QUICK)
    assert c.status == "inconclusive" and "one unseen row of weight 250" in repr(c)
    assert "strata" not in str(c)
    copies = {"old": models["old"], "new": models["old"].copy()}
    assert th.compare(y, copies, **design, **goal, **QUICK).passed


@pytest.mark.parametrize("goal", [{"max_fpr": 0.015}, {"maximize": "average_precision"}])
@pytest.mark.parametrize("n_sites", [2, 5, 20])
def test_a_loss_at_the_operating_point_that_leaves_the_area_alone(n_sites, goal):
    rng = np.random.default_rng(n_sites)
    y = rng.random(300 * n_sites) < 0.3
    old, new = rng.normal(size=(2, len(y))) + [[2.2], [3.5]] * y
    new[~y & (rng.random(len(y)) < 0.05)] = 10
    sites = np.arange(len(y)) % n_sites
    c = th.compare(y, {"old": old, "new": new}, cluster=sites, **goal, **QUICK)
    assert c.auc_test("old", "new").interval.low < 0 and not c.passed


@pytest.mark.parametrize("goal", [{}, {"maximize": "roc_auc"}, {"policy": policy_at(1)}])
def test_one_cluster_passes_only_a_copy(goal):
    rng = np.random.default_rng(0)
    y = rng.random(300) < 0.4
    old, new = rng.normal(size=(2, len(y))) + 2 * y
    options = {"cluster": np.zeros(len(y), int), **goal, **QUICK}
    c = th.compare(y, {"old": old, "new": new}, **options)
    assert c.status == "inconclusive" and "positives come from a single cluster" in repr(c)
    assert th.compare(y, {"old": old, "new": old.copy()}, **options).passed


def test_an_objective_that_neither_model_has_is_no_pass():
    models = {"old": [0, 0, 2, 0], "new": [2, 0, 0, 0]}
    c = th.compare([0, 0, 0, 0], models, policy=policy_at(1, maximize="recall"))
    assert c.status == "inconclusive" and "recall is undefined for both" in repr(c)


@pytest.mark.parametrize(("copies", "status"), [(1, "inconclusive"), (40, "pass")])
def test_a_model_that_loses_precision_must_be_shown_to_keep_the_floor(copies, status):
    kinds = np.array([[1, 1, 1], [1, 0, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0]])
    y, old, new = kinds.repeat(np.array([280, 20, 8, 20, 600]) * copies, axis=0).T
    policy = policy_at(1, min_precision=0.9)
    c = th.compare(y, {"old": old, "new": new}, policy=policy)
    assert c.points["new"].precision == 300 / 328 and c.status == status
    assert ("new is not shown to meet precision >= 90%" in repr(c)) == (status != "pass")
    assert th.compare(y, {"old": new, "new": new.copy()}, policy=policy).passed


def test_an_interval_stays_within_the_range_of_its_metric():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.3
    old, new = rng.normal(size=(2, len(y))) + [[3], [0.5]] * y
    sites = np.arange(len(y)) % 2
    policy = th.sweep(y, old, cluster=sites).pick()
    c = th.compare(y, {"old": old, "new": new}, policy=policy, cluster=sites, **QUICK)
    low, high = c.difference("old", "new").interval
    assert -1 <= low < 0 and high == 1


@pytest.mark.parametrize("with_policy", [False, True])
def test_at_a_stated_level_a_pass_needs_the_floor_to_be_shown(with_policy):
    """The old model has a precision of 100 in 103, and the new one of 100 in 106."""
    kinds = np.array([[1, 1, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0]])
    y, old, new = kinds.repeat([100, 3, 3, 300], axis=0).T
    goal = {"policy": policy_at(1, min_precision=0.9)} if with_policy else {"min_precision": 0.9}
    models = {"old": old, "new": new}
    assert binomtest(100, 106, 0.9, alternative="greater").pvalue > 0.05
    observed = th.compare(y, models, **goal, **QUICK)
    assert observed.passed
    assert ("new meets precision >= 90% on this data" in repr(observed)) == with_policy
    stated = th.compare(y, models, confidence_level=0.95, **goal, **QUICK)
    assert stated.status == "inconclusive"
    assert "new is not shown to meet precision >= 90% at 95% confidence" in repr(stated)
    assert th.compare(y, models, confidence_level=0.95, **goal, baseline="new").passed


def test_a_copy_of_the_baseline_need_not_be_shown_to_meet_the_floor():
    y, old = [1] * 10 + [0] * 10, [1] * 11 + [0] * 9
    policy = policy_at(1, min_precision=0.9)
    assert th.compare(y, {"old": old, "new": old}, policy=policy, confidence_level=0.95).passed
