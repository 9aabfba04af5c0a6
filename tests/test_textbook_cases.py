import numpy as np
import pytest
from pytest import approx

import thresholds as th
from tests.brute_force import counts

SPAM = [0.98, 0.95, 0.92, 0.88, 0.84, 0.79, 0.74, 0.58, 0.42, 0.27, 0.12]
HAM = [0.81, 0.62, 0.38, *np.linspace(0.01, 0.3, 16)]


def two_scores(tp, fp, fn, tn):
    return th.sweep(
        np.repeat([1, 0, 1, 0], [tp, fp, fn, tn]), np.repeat([1, 0], [tp + fp, fn + tn])
    )


@pytest.fixture(scope="module")
def emails():
    return th.sweep([1] * 11 + [0] * 19, SPAM + HAM)


@pytest.mark.parametrize(
    ("threshold", "cells", "precision", "recall"),
    [
        (0.35, (9, 3, 2, 16), 0.75, 0.818),
        (0.5, (8, 2, 3, 17), 0.8, 0.727),
        (0.7, (7, 1, 4, 18), 0.875, 0.636),
    ],
)
def test_thirty_emails(emails, threshold, cells, precision, recall):
    point = emails.at(threshold)
    assert counts(point) == cells
    assert (point.precision, point.recall) == approx((precision, recall), abs=5e-4)


def test_raising_the_threshold_never_raises_recall_but_can_lower_precision(emails):
    assert (np.diff(emails.recall) >= 0).all()
    assert emails.at(0.8).precision < emails.at(0.7).precision


def test_equal_recall_hides_unequal_models():
    noisy, sharp = two_scores(9, 91, 1, 899), two_scores(9, 1, 1, 989)
    assert noisy.at(1).recall == sharp.at(1).recall == 0.9
    assert (noisy.at(1).precision, sharp.at(1).precision) == (0.09, 0.9)
    assert (noisy.at(1).f1, sharp.at(1).f1) == approx((0.164, 0.9), abs=5e-4)
    assert (noisy.at(0).recall, noisy.at(0).precision) == (1, 0.01)


def test_accuracy_stands_beside_that_of_flagging_nobody():
    point = two_scores(1, 1, 0, 9998).pick(maximize="accuracy")
    assert point.to_dict()["accuracy"] == point.to_dict()["baseline_accuracy"] == 0.9999
    assert "99.99%  (always answering the larger class gets 99.99%)" in str(point)


def test_rates_become_counts_and_costs_at_a_volume():
    daily = two_scores(100, 1, 0, 9899).project(volume=1000).at(1)
    assert daily.fp + daily.fn == approx(0.1)
    assert daily.cost(fp=50, fn=1) == approx(5)
    assert "Expected in 1,000 items: 10 caught, 0 missed, 0.1 false alarms" in str(daily)
