"""Arrow's view types, with nulls, read as ordinary text does."""

import pyarrow as pa
import pytest

import thresholds as th

SCORES = [0.9, 0.1, 0.8, 0.3, 0.7, 0.2]


@pytest.fixture(params=["array", "chunked"])
def view(request):
    def make(values):
        array = pa.array(values, pa.string_view())
        return array if request.param == "array" else pa.chunked_array([array[:2], array[2:]])

    return make


def test_a_null_group_is_the_rows_without_one(view):
    groups = th.sweep_groups([1, 0] * 3, SCORES, view(["a", "a", "b", "b", None, None]))
    assert list(groups) == ["a", "b", None]
    assert groups[None].thresholds.tolist() == [0.7, 0.2]


def test_a_null_label_is_missing(view):
    labels = view(["yes", "no", "yes", None, "no", "no"])
    found = th.sweep(labels, SCORES, nan_policy="omit")
    assert (found.n_positives, found.n_negatives) == (2, 3)


def test_a_null_cluster_id_is_named(view):
    with pytest.raises(th.InputError, match="missing on 1 row: row 4"):
        th.sweep([1, 0] * 3, SCORES, cluster=view(["a", "a", "b", "b", None, "c"]))
