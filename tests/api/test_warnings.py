"""What looks wrong with the data reaches Python users, once, and not from inside a search."""

import warnings

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import thresholds as th

Y = np.arange(200) % 2
GOOD = Y + np.random.default_rng(0).normal(0, 0.5, 200)


def accumulated(labels, scores):
    counts = th.Accumulator()
    counts.update(labels, scores)
    return counts.sweep()


@pytest.mark.parametrize(
    "call",
    [
        th.sweep,
        accumulated,
        lambda y, s: th.sweep_groups(y, s, np.arange(200) // 50),
        lambda y, s: th.sweep_classes(np.c_[y, Y], np.c_[s, GOOD]),
        lambda y, s: th.compare(y, {"a": s, "b": GOOD}, n_resamples=50),
        lambda y, s: th.sweep_table({"label": y, "score": s}),
    ],
)
@pytest.mark.parametrize(
    ("labels", "scores", "words"),
    [(Y, -GOOD, "worse than chance"), (Y, Y, "hard predictions"), (0 * Y, GOOD, "No row has")],
)
def test_a_warning_points_at_the_users_line(call, labels, scores, words):
    with pytest.warns(th.DataWarning, match=words) as caught:
        call(labels, scores)
    assert [each.filename for each in caught] == [__file__]


def test_good_data_searches_and_resamples_are_quiet():
    with warnings.catch_warnings(action="ignore"):
        backwards = th.sweep(Y, -GOOD)
    with warnings.catch_warnings(action="error"):
        th.sweep(Y, GOOD)
        backwards.bootstrap(20).pick(maximize=lambda s: s.f1)
        model = LogisticRegression().fit(GOOD[:, None], Y)
        th.make_scorer(min_precision=0.9)(model, -GOOD[:, None], Y)
        th.ThresholdClassifier(model, cv="prefit").fit(GOOD[:, None], Y)


def test_a_pick_checked_on_its_own_rows_warns_and_passes_only_if_certified(spam):
    goal = {"min_precision": 0.9, "confidence_level": 0.95}
    # Only the cut at 61 rows, of which 59 are right, clears the floor by its own bounds.
    labels = [0, 0] + [1] * 59 + [0] * 2000
    lucky = th.sweep(labels, -np.arange(len(labels)))
    flattered = lucky.pick(maximize="precision")
    assert lucky.check(flattered.threshold, **goal).passed
    s = th.sweep(spam["label"], spam["boosting"])
    certified = s.pick(**goal)
    with pytest.warns(th.DataWarning, match="same data"):
        assert lucky.check(flattered, **goal).status == "inconclusive"
        assert s.check(certified).passed
    with warnings.catch_warnings(action="error"):
        th.sweep(spam["label"][::2], spam["boosting"][::2]).check(certified)
