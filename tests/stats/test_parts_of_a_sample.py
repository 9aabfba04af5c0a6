"""A group, or a held-out part, allows for the heavy rows that the rest of its sample shows."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy.stats import beta

import thresholds as th

CLAIM = {"min_recall": 0.8, "confidence_level": 0.95}


def two_groups(**options):
    """Each group has 100 alerts at weight 1. Only `big` has rows below them, at weight 100."""
    alerts = np.linspace(2, 4, 100)
    scores = np.r_[alerts, alerts, np.linspace(0, 1, 50)]
    labels = np.r_[np.arange(200) % 10 > 0, np.zeros(50, bool)]
    groups = ["small"] * 100 + ["big"] * 150
    weights = np.where(scores >= 2, 1, 100)
    return th.sweep_groups(
        labels, scores, groups, sample_weight=weights, weight_kind="sampling", **options
    )


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("cluster", [None, np.arange(250) // 2])
@pytest.mark.parametrize(
    "small",
    [
        lambda groups: groups["small"],
        lambda groups: pickled(groups)["small"],
        lambda groups: pickled(groups["small"]),
        lambda groups: pickled(groups.project(0.1))["small"],
        lambda groups: groups["small"].project(0.1),
    ],
)
def test_a_group_without_heavy_rows_allows_for_one(small, cluster):
    assert small(two_groups(cluster=cluster)).check(2, **CLAIM).status == "inconclusive"


def test_with_stated_strata_a_group_keeps_its_own_weights():
    assert two_groups(strata=[])["small"].check(2, **CLAIM).status == "pass"


def test_weights_go_by_label_in_a_group_if_they_do_in_the_whole():
    """The classes overlap only in the other group, which rules out a rate that goes by score."""
    labels = np.tile(np.arange(100) < 50, 2)
    scores = np.r_[np.linspace(4, 0, 100), np.arange(100) % 5]
    groups = th.sweep_groups(
        labels,
        scores,
        np.repeat(["apart", "mixed"], 100),
        sample_weight=np.where(labels, 1, 100),
        weight_kind="sampling",
    )
    exact = beta.ppf(0.05, 50, 1)
    for floor, status in [(exact - 0.001, "pass"), (exact + 0.001, "inconclusive")]:
        assert groups["apart"].check(2, min_recall=floor, confidence_level=0.95).status == status


def test_the_estimator_allows_for_heavy_rows_that_all_fell_in_training():
    from sklearn.linear_model import LogisticRegression

    labels = np.arange(400) % 2
    features = np.random.default_rng(0).normal(6 * labels)[:, None]

    def fit(weights):
        split = [(np.arange(200), np.arange(200, 400))]
        model = th.ThresholdClassifier(
            LogisticRegression(), cv=split, weight_kind="sampling", **CLAIM
        )
        return model.fit(features, labels, sample_weight=weights)

    assert fit(np.where(labels, 1, 100)).point_.recall == approx(1, abs=0.15)
    with pytest.raises(th.InfeasibleError, match="may weigh 100"):
        fit(np.where(np.arange(400) < 4, 100, 1))


def test_the_caveat_names_the_empty_stratum_and_says_that_bounds_are_approximate():
    design = two_groups(strata=[2, -1]).overall.context.design
    assert design.caveats() == [
        "With sampling weights, bounds are approximate.",
        "The stratum of scores < -1.0 has no rows, so rates that depend on it have no bounds.",
    ]
