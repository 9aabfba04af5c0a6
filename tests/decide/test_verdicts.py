import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import thresholds as th

LUCKY = [1] * 3 + [0, 0, 0, 1] * 30


def ranked(labels, **keywords):
    return th.sweep(labels, -np.arange(len(labels)), **keywords)


def flagged(right, wrong, **keywords):
    return th.sweep([1] * right + [0] * wrong, np.ones(right + wrong), **keywords)


@given(st.integers(0, 120), st.integers(1, 30), st.sampled_from([0.5, 0.8, 0.9]))
def test_the_gate_follows_the_exact_one_sided_tests(right, wrong, floor):
    above, below = (
        binomtest(right, right + wrong, floor, alternative=side).pvalue <= 0.05
        for side in ("greater", "less")
    )
    verdict = flagged(right, wrong).check(1, min_precision=floor, confidence_level=0.95)
    assert verdict.status == ("pass" if above else "fail" if below else "inconclusive")
    assert bool(verdict) == verdict.passed == above
    promising = verdict.status == "inconclusive" and right / (right + wrong) > floor
    assert (verdict.labels_needed is not None) == promising
    json.dumps(verdict.to_dict(), allow_nan=False)


def test_one_failed_requirement_outweighs_an_open_one():
    verdict = ranked(LUCKY).check(-2, min_precision=0.9, min_recall=0.9, confidence_level=0.95)
    assert [each.status for each in verdict.evidence] == ["inconclusive", "fail"]
    assert (verdict.status, verdict.labels_needed) == ("fail", None)


@pytest.mark.parametrize("weight", [None, 0.001, 1000])
def test_lucky_top_rows_do_not_pass_a_model(weight):
    s = ranked(LUCKY, sample_weight=weight and [weight] * len(LUCKY))
    assert s.check(min_precision=0.9).status == "inconclusive"
    assert s.project(volume=1e6).check(min_precision=0.9).status == "inconclusive"
    assert s.check(min_precision=0.9, min_recall=0.05).passed
    assert s.check(-2, min_precision=0.9).passed


def test_catching_all_of_a_few_positives_is_not_luck():
    assert ranked([1, 1, 1] + [0] * 20).check(min_precision=0.9).passed


@pytest.mark.parametrize(
    ("labels", "status", "cause"),
    [
        (LUCKY + [0, 0, 0, 1] * 100, "fail", "the model is too weak wherever recall >= 10%"),
        (LUCKY, "inconclusive", "looks too weak"),  # its first three rows hold 9% of the positives
        ([1] * 20 + [0] * 50, "inconclusive", "the labels are too few"),
        ([0, 0] + [1] * 12 + [0] * 50, "inconclusive", "even a perfect model needs 29 positives"),
    ],
)
def test_no_certificate_blames_the_model_or_the_labels(labels, status, cause):
    goal = {"min_precision": 0.9, "confidence_level": 0.95}
    verdict = ranked(labels).check(**goal)
    assert verdict.status == status
    assert cause in verdict.reason
    with pytest.raises(th.InfeasibleError, match=cause):
        ranked(labels).pick(**goal)


def test_a_check_without_a_threshold_uses_the_certified_search(spam):
    s, goal = th.sweep(spam["label"], spam["boosting"]), {"min_precision": 0.9}
    verdict = s.check(**goal, confidence_level=0.95)
    assert verdict.passed
    assert verdict.point == s.pick(**goal, confidence_level=0.95) != s.pick(**goal)


def test_confidence_on_weighted_data_asks_for_the_kind():
    s = flagged(10, 0, sample_weight=[3] * 10)
    assert "weight_kind" in str(s.check(1, min_precision=0.9))
    for ask in (
        lambda: s.check(1, min_precision=0.9, confidence_level=0.95),
        lambda: s.pick(min_precision=0.9, confidence_level=0.95),
        lambda: s.at(1).interval("precision"),
        s.roc_auc_interval,
        s.bootstrap,
    ):
        with pytest.raises(th.InputError, match="weight_kind"):
            ask()


def test_frequency_weights_are_rows_and_sampling_weights_are_not():
    def judged(kind):
        s = flagged(10, 0, sample_weight=[3] * 10, weight_kind=kind)
        return s.check(1, min_precision=0.9, confidence_level=0.95)

    assert judged("frequency").passed
    assert judged("sampling").status == "inconclusive"
    assert "approximate" in str(judged("sampling"))
    assert "approximate" not in str(judged("frequency"))


def test_a_failed_assertion_shows_the_evidence():
    verdict = flagged(8, 2).check(1, min_precision=0.9)
    with pytest.raises(AssertionError, match=r"80\.0% \(8 of 10 flagged\).*44\.4% to 97\.5%"):
        assert verdict, verdict


def test_a_check_needs_a_requirement():
    with pytest.raises(th.InputError, match="min_precision"):
        flagged(8, 2).check(0.5)


def test_the_sample_needed_under_sampling_weights_is_in_real_rows_and_is_enough():
    rng = np.random.default_rng(0)
    labels = rng.random(1800) < 0.3
    scores = rng.normal(size=1800) + 3 * labels
    weights = np.where(np.arange(1800) % 200 == 0, 301, 1)

    def check(rows):
        s = th.sweep(
            labels[rows], scores[rows], sample_weight=weights[rows], weight_kind="sampling"
        )
        return s.check(-3, min_recall=0.9, confidence_level=0.95)

    verdict = check(slice(None))
    (evidence,) = verdict.evidence
    assert verdict.status == "inconclusive" and verdict.point.recall == 1
    assert evidence.labels_needed / evidence.rows_needed == pytest.approx(labels.mean(), rel=0.01)
    assert f"a few heavy rows make these {labels.sum()} positives worth about" in str(verdict)
    passes = [check(rng.integers(1800, size=evidence.rows_needed)).passed for _ in range(100)]
    assert np.mean(passes) >= 0.72  # two standard errors under the 80% that is promised


@pytest.mark.parametrize("threshold", [2, None])
def test_a_verdict_asks_for_strata_once(threshold):
    rng = np.random.default_rng(0)
    labels = rng.random(40_000) < 0.05
    scores = rng.normal(size=40_000) + 3 * labels
    kept = (scores >= 2) | (rng.random(40_000) < 0.005)
    weights = np.where(scores >= 2, 1, 200)[kept]
    s = th.sweep(labels[kept], scores[kept], sample_weight=weights, weight_kind="sampling")
    verdict = s.check(threshold, min_precision=0.58 if threshold else 0.9, confidence_level=0.95)
    assert verdict.status == "inconclusive" and "strata" in verdict.reason
    assert str(verdict).count("strata") == 1 and "bounds are approximate" in str(verdict)
