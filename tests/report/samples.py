"""Data for the tests of the page."""

import thresholds as th


def three_groups():
    """At a threshold of 1 each is right on 52 of 60: only together do they prove 80%."""
    labels = ([1] * 52 + [0] * 68) * 3
    scores = ([1] * 60 + [0] * 60) * 3
    return th.sweep_groups(labels, scores, ["a"] * 120 + ["b"] * 120 + ["c"] * 120)
