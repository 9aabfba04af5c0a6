"""Selective classification, in which a prediction is accepted when its score is high enough.

With any number of classes this is a problem of two, where a row is positive if its prediction is
right. So precision is the accuracy of what is accepted, and the share flagged is the coverage.
"""

from collections.abc import Callable, Sequence

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing
from thresholds.inputs.labels import Coded, Label
from thresholds.inputs.spelling import label_key

# Two words each, so that neither is taken for a class that is to be ignored.
RIGHT, WRONG = "right prediction", "wrong prediction"


def right_or_wrong(truth: Coded, predicted: Coded, ignores: Callable[[Label], bool]) -> Coded:
    """Label each row by its prediction. One whose true label is missing or ignored keeps that."""
    code_of = {label_key(label): code for code, label in enumerate(truth.values)}
    as_truth = np.array([*(code_of.get(label_key(each), -1) for each in predicted.values), -1])
    codes = (as_truth[predicted.codes] == truth.codes).astype(np.int32)
    ignored = [code for code, label in enumerate(truth.values) if ignores(label)]
    for place, code in enumerate(ignored):
        codes[truth.codes == code] = 2 + place
    codes[truth.codes < 0] = -1
    return Coded(codes, [WRONG, RIGHT, *(truth.values[code] for code in ignored)])


def check_classes(
    labels: Sequence[Label], predicted: Sequence[Label], name: str, note: Callable[[str], None]
) -> None:
    """A class that is spelt in two ways would count as wrong on every row."""
    known = set(map(label_key, labels))
    unknown = [each for each in predicted if label_key(each) not in known]
    if len(unknown) == len(predicted):
        raise InputError(
            f"{name} predicts {listing(predicted) or 'nothing'}, but the labels are "
            f"{listing(labels)}. Name the right column, or spell the classes alike."
        )
    if unknown:
        note(
            f"{name} predicts {listing(unknown)}, which no row has as its label, so those "
            f"predictions count as wrong. The labels are {listing(labels)}."
        )
