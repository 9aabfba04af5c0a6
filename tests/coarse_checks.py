"""What must hold between two sweeps of the same rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def assert_same(found, expected):
    assert not found.is_coarse
    assert_array_equal(found.thresholds, expected.thresholds)
    assert found.thresholds.dtype == expected.thresholds.dtype
    assert_part_of(found, expected)


def assert_part_of(found, exact):
    """The counts at each kept threshold are the exact ones, and the bounds hold."""
    order = slice(None, None, 1 if exact.lower_is_positive else -1)
    side = "right" if exact.lower_is_positive else "left"
    places = np.searchsorted(exact.thresholds[order], found.thresholds, side)
    rows = places - 1 if exact.lower_is_positive else len(exact) - 1 - places
    assert (np.diff(rows) > 0).all() and rows[0] >= 0 and rows[-1] == len(exact) - 1
    for name in ("tp", "fp", "rows", "tp_squares", "fp_squares"):
        ours, theirs = (
            getattr(found.context.tally, name),
            getattr(exact.context.tally, name),
        )
        assert (ours is None) == (theirs is None)
        if ours is not None:
            assert ours.dtype.kind == theirs.dtype.kind
            assert_allclose(ours, theirs[rows], rtol=1e-11)
    assert (found.n_dropped, found.pos_label) == (exact.n_dropped, exact.pos_label)
    assert found.context.positive_rows == pytest.approx(exact.context.positive_rows)
    for area in ("roc_auc", "average_precision"):
        value, (low, high) = getattr(exact, area), getattr(found, f"{area}_bounds")
        if not found.is_coarse or np.isnan(value):
            assert [low, high] == pytest.approx([value, value], nan_ok=True)
        else:
            assert low <= value <= high
            assert low <= getattr(found, area) <= high


def scored(size, seed=0, prevalence=0.2):
    """Labels, and probabilities that rank them fairly well."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(size) < prevalence).astype(int)
    return labels, 1 / (1 + np.exp(-rng.normal(2.5 * labels - 2)))
