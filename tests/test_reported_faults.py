"""Faults that users have reported in other tools."""

import math

import numpy as np
import pytest
from pytest import approx

import thresholds as th
from tests.brute_force import counts


def test_sums_are_not_kept_in_float32():
    weights = np.array([2**24, 1, 1, 1], np.float32)
    s = th.sweep([1, 1, 1, 0], [0.9, 0.8, 0.7, 0.1], sample_weight=weights)
    assert (s.at(0.8).tp, s.at(0.7).tp) == (16777217, 16777218)


def test_tiny_scores_are_not_merged():
    s = th.sweep([0, 1, 0, 1, 1], [1e-13, 2e-13, 3e-13, 4e-13, 5e-13])
    assert (len(s), s.roc_auc) == (5, approx(5 / 6))


@pytest.mark.parametrize("base", [2**60, 2**63, -(2**62)])
def test_large_integers_are_not_narrowed(base):
    scores = [base, base + 3, base + 1, base + 2]
    s = th.sweep([0, 1, 0, 1], scores)
    assert (len(s), s.roc_auc) == (4, 1)
    assert s.pick().threshold == s.pick().short_threshold == base + 2
    assert s.at(base + 2).predict(scores).tolist() == [False, True, False, True]


def test_no_cut_inside_a_tie():
    s = th.sweep([1, 1, 1, 0, 0], [0.9, 0.8, 0.4, 0.4, 0.1])
    assert (s.pick().threshold, s.pick().f1, s.roc_auc) == approx((0.4, 6 / 7, 11 / 12))


def test_a_score_equal_to_the_threshold_is_flagged_everywhere():
    scores = [0.75, 0.5, 0.5, 0.25]
    s = th.sweep([1, 1, 0, 0], scores)
    assert counts(s.at(0.5)) == counts(s.check(0.5, min_recall=1).point) == (2, 1, 0, 1)
    assert s.at(0.5).predict(scores).tolist() == [True, True, True, False]


def test_nan_is_named_or_dropped_on_request():
    y, scores = [1, 0, 1, 0, 1], [0.7, 0.5, math.nan, 0.2, 0.4]
    with pytest.raises(th.InputError, match="1 row: row 2"):
        th.sweep(y, scores)
    s = th.sweep(y, scores, nan_policy="omit")
    assert (s.roc_auc, s.n_dropped, s.n_samples) == (0.75, 1, 4)
    for result in (s, s.pick(), s.at(0.5), s.check(0.5, min_recall=0.5)):
        assert "Dropped 1 row" in str(result)
        assert result.to_dict()["n_dropped"] == 1


def test_one_class_gives_undefined_metrics_and_never_zero():
    s = th.sweep([0, 0, 0], [0.15, 0.45, 0.85])
    assert counts(s.at(0.45)) == (0, 2, 0, 1)
    assert np.isnan([s.roc_auc, s.average_precision, *s.recall, *s.roc_auc_interval()]).all()
    assert s.check(0.45, min_recall=0).status == "fail"
    assert s.check(max_fpr=0.5).passed
    with pytest.raises(th.InfeasibleError, match="no positives"):
        s.pick(min_recall=0)


def test_text_labels_ask_for_the_positive_one():
    y, scores = ["fraud", "ok", "fraud", "ok", "ok"], [0.9, 0.6, 0.5, 0.3, 0.1]
    with pytest.raises(th.InputError, match=r"'fraud', 'ok'.*pos_label"):
        th.sweep(y, scores)
    assert th.sweep(y, scores, pos_label="fraud").roc_auc == approx(5 / 6)


def test_labels_one_and_two_ask_too():
    y, scores = [2, 1, 2, 1, 1], [0.8, 0.7, 0.6, 0.2, 0.1]
    with pytest.raises(th.InputError, match="pos_label"):
        th.sweep(y, scores)
    assert counts(th.sweep(y, scores, pos_label=2).at(0.6)) == (2, 1, 0, 2)


def test_a_backwards_model_is_not_flipped():
    y, scores = [1, 1, 0, 1, 0, 0], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    assert th.sweep(y, scores).roc_auc == approx(1 / 9)
    assert th.sweep(y, scores, lower_is_positive=True).roc_auc == approx(8 / 9)


def test_a_whole_predict_proba_matrix():
    matrix = [[0.85, 0.15], [0.25, 0.75], [0.65, 0.35], [0.55, 0.45]]
    assert th.sweep([0, 1, 1, 0], matrix).roc_auc == 0.75
    assert th.sweep(["a", "b", "b", "a"], matrix, pos_label="a").thresholds[0] == 0.85
    assert th.sweep([1, 1, 1, 1], matrix).thresholds[0] == 0.75


def test_average_precision_has_no_straight_lines():
    assert th.sweep([1] + [0] * 7, [0.3] * 8).average_precision == 1 / 8


def test_no_invented_point_at_precision_one():
    s = th.sweep([0, 1, 1, 0], [0.9, 0.7, 0.5, 0.2])
    assert (s.precision.max(), s.average_precision) == approx((2 / 3, 7 / 12))


def test_arrays_are_aligned():
    s = th.sweep([0, 1, 0, 1, 1], [0.1, 0.3, 0.5, 0.7, 0.9])
    assert s.pick(min_precision=0.75).threshold == 0.3


def test_a_floor_out_of_reach():
    with pytest.raises(th.InfeasibleError, match=r"min_precision.*50\.0%") as raised:
        th.sweep([0, 1, 0, 1, 0], [0.9, 0.8, 0.6, 0.4, 0.2]).pick(min_precision=0.8)
    assert raised.value.closest.precision == 0.5


def test_the_search_goes_past_a_dip():
    s = th.sweep([1, 0, 1, 1, 1, 0, 0], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3])
    point = s.pick(min_precision=0.8)
    assert (point.threshold, counts(point)) == (0.5, (4, 1, 0, 2))


def test_hard_predictions_as_scores():
    assert th.sweep([0, 0, 1, 1, 1], [0, 0, 0, 0, 1]).roc_auc == approx(2 / 3)


def test_no_grid_steps_over_the_scores():
    point = th.sweep([0, 0, 1, 1], [0.502, 0.504, 0.506, 0.508]).pick()
    assert (point.threshold, point.f1) == (0.506, 1)


def test_a_threshold_above_every_score():
    s = th.sweep([1, 0, 1], [0.6, 0.4, 0.2])
    assert counts(s.at(0.7)) == (0, 0, 2, 1)
    assert math.isnan(s.at(0.7).precision)
    assert not s.check(0.7, min_precision=0)
    assert not s.check(0.7, min_precision=0, confidence_level=0.95)


def test_too_few_rows_are_not_trusted():
    def judged(right):
        s = th.sweep([1] * right + [0] * 5, [1] * right + [0] * 5)
        return s.check(1, min_precision=0.9, confidence_level=0.95)

    assert judged(6).evidence[0].interval.low == approx(0.606962, abs=1e-6)
    assert judged(6).labels_needed == 29
    assert [judged(n).status for n in (6, 28, 29)] == ["inconclusive", "inconclusive", "pass"]
