"""Arrays, tables, batches and label plans agree on when two labels are one."""

import numpy as np
import pytest

import thresholds as th
from thresholds.inputs.spelling import label_key

SCORES = [0.9, 0.7, 0.6, 0.4, 0.3, 0.1]
POSITIVE = [True, False, True, True, False, False]
SPELLINGS = [
    (["Spam", "ham", "spam", " SPAM", "Ham", "ham "], "spam"),
    (["ok", "not ok", "OK", "ok", "not_ok", "Not-OK"], "Ok"),
    (["1.0", "0.0", "1", "TRUE", "false", "0"], None),
    (["y", "n", "Y", "y", "N", "n"], None),
    (["t", "f", "t", "t", "f", "f"], None),
    (["+1", "-1", "1", "1.0", "-1.0", "-1"], None),
    ([1, 0, 1, 1, 0, 0], "1"),
    (["2", "1", "2.0", "02", "1", "1"], 2),
]


@pytest.mark.parametrize(("labels", "pos_label"), SPELLINGS, ids=str)
def test_every_route_finds_the_same_positives(labels, pos_label, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("y,p\n" + "".join(f"{y},{p}\n" for y, p in zip(labels, SCORES, strict=True)))
    batches = th.Accumulator(pos_label=pos_label)
    batches.update(labels[:2], SCORES[:2])
    batches.update(labels[2:], SCORES[2:])
    for found in (
        th.sweep(labels, SCORES, pos_label=pos_label),
        th.sweep_table(path, pos_label=pos_label),
        th.sweep_table(path, pos_label=pos_label, max_thresholds=10),
        th.sweep_table({"y": labels, "p": SCORES}, pos_label=pos_label),
        batches.sweep(),
    ):
        assert found.tp.tolist() == np.cumsum(POSITIVE).tolist()


@pytest.mark.parametrize(
    "labels", [(-1, 1), (0, -1), ("1.5", "15"), ("a+", "a-"), (2**60, 2**60 + 1), ("1-2", "12")]
)
def test_different_labels_stay_apart(labels):
    assert label_key(labels[0]) != label_key(labels[1])


def test_two_classes_that_differ_only_in_case_are_not_merged_unnoticed():
    with pytest.raises(th.InputError, match="spellings of one label"):
        th.sweep(["A", "a", "A"], [0.9, 0.1, 0.5], pos_label="A")


def test_a_matrix_has_no_order_among_several_spellings():
    with pytest.raises(th.InputError, match="Pass that column alone"):
        th.sweep(["Spam", "ham", "spam"], [[0.1, 0.9], [0.8, 0.2], [0.3, 0.7]], pos_label="spam")
