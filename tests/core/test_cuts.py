import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thresholds as th


def decisions(scores, threshold, lower):
    with np.errstate(over="ignore"):
        return (scores <= threshold if lower else scores >= threshold).tolist()


@given(st.sampled_from([16, 32, 64]), st.booleans(), st.data())
def test_returned_thresholds_decide_alike_in_every_precision(width, lower, data):
    drawn = np.array(data.draw(st.lists(st.floats(allow_nan=False, width=width), min_size=1)))
    drawn = drawn.astype(f"float{width}")
    scores = np.concatenate([drawn, np.nextafter(drawn, drawn.dtype.type(0))])
    s = th.sweep(np.arange(len(scores)) % 2, scores, lower_is_positive=lower)
    row = data.draw(st.integers(0, len(s) - 1))
    typed = data.draw(st.sampled_from([float(str(s.thresholds[row])), 0.7, 1e300, -1e-300]))
    picked = s.pick(maximize=lambda sweep: np.arange(len(sweep)) == row)
    for point, asked in [(picked, s.thresholds[row]), (s.at(typed), typed)]:
        expected = decisions(scores, asked, lower)
        assert point.flagged == sum(expected)
        assert point.predict(scores).tolist() == expected
        for threshold in (point.threshold, point.short_threshold):
            assert decisions(scores, threshold, lower) == expected
            assert decisions(scores.astype(float), threshold, lower) == expected


def test_at_compares_as_numpy_does():
    s = th.sweep([1, 0], np.array([0.7, 0.2], np.float32))
    assert (s.at(0.7).tp, s.at(np.float64(0.7)).tp) == (1, 0)
    assert s.at(0.5).threshold == 0.5


@pytest.mark.parametrize(
    ("scores", "lower", "short"),
    [
        ([0.174253, 0.17], False, 0.174),
        ([0.174253, 0.1741], False, 0.1742),
        ([0.3, 0.1], False, 0.3),
        ([0.031234, 0.5], True, 0.0313),
        ([-2.71828, -5.0], False, -2.72),
        ([12345.678, 3.0], False, 12345),
        ([1.23456e-9, 0.0], False, 1.23e-9),
        ([np.inf, 0.0], False, np.inf),
    ],
)
def test_short_thresholds(scores, lower, short):
    assert th.sweep([1, 0], scores, lower_is_positive=lower).pick().short_threshold == short


@pytest.mark.parametrize("threshold", [np.nan, "0.5", None, [0.5], True])
def test_a_threshold_must_be_a_number(threshold):
    with pytest.raises(th.InputError, match="threshold must be a number"):
        th.sweep([1, 0], [0.7, 0.2]).at(threshold)


def test_predict_never_reads_a_missing_score_as_no():
    with pytest.raises(th.InputError, match="row 1"):
        th.sweep([1, 0], [0.7, 0.2]).at(0.5).predict([0.9, np.nan])
