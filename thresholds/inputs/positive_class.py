"""Which number is the probability of the positive class, for arrays, frames and files alike.

Names outrank order, and the values must bear out the reading.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import listing, option
from thresholds.inputs.arrays import Locate, as_written
from thresholds.inputs.class_columns import Affixes, readings, stem_of, without_affixes
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key, known_pair, label_key, meaning

# Wide enough for probabilities that were rounded or held in half precision.
_ROUNDING = 5e-3
_CLEAR = 2.0  # standard errors


@dataclass(frozen=True)
class ClassColumns:
    """Columns of a table that are named after the classes, one for each."""

    columns: list[int]
    positive: int
    are_probabilities: bool
    are_numbered: bool  # as two models might be too

    def flagged(self, lower_is_positive: bool) -> int:
        """Return the column by which positives are flagged."""
        others = [column for column in self.columns if column != self.positive]
        return others[0] if lower_is_positive and len(others) == 1 else self.positive


@dataclass(frozen=True)
class TwoClasses:
    """The labels seen so far, which may lack either class, and the positive one."""

    labels: Sequence[Label]
    positive: Label

    @cached_property
    def _sides(self) -> dict[str, bool]:
        return dict.fromkeys(map(label_key, self.labels), False) | {label_key(self.positive): True}

    def side(self, word: Label) -> bool | None:
        """Return whether a word stands for the positive class, or None if it names neither."""
        key, sides = label_key(word), self._sides
        if key in sides:
            return sides[key]
        is_letter = len(key) == 1 and key.isalpha()  # The y of score_y does not say yes.
        if meaning(key) is not None and not is_letter and known_pair([*self.labels, self.positive]):
            return meaning(key) == meaning(self.positive)
        negated = re.sub(r"^no[nt]?_?(?=\D)", "", key)
        return not sides[negated] if negated in sides else None

    def families(self, names: Mapping[int, str]) -> dict[Affixes, dict[int, bool]]:
        """Group the columns that name a class by prefix and suffix, shortest first.

        Each family says of its columns whether they name the positive class.
        """
        found: dict[Affixes, dict[int, bool]] = defaultdict(dict)
        for column, name in names.items():
            for affixes, stem in readings(name):
                if (side := self.side(stem)) is not None:
                    found[affixes][column] = side
        return dict(sorted(found.items(), key=lambda family: len("".join(family[0]))))

    def named_column(self, names: Sequence[Label]) -> int | None:
        """Return which of two columns is named for the positive class, or None to go by order."""
        texts = [group_key(name) for name in names]
        stems = without_affixes(texts)
        are_positions = all(map(str.isdecimal, stems)) and int(stems[0]) + 1 == int(stems[1])
        if are_positions and stems[0] in ("0", "1"):
            return None
        for affixes, sides in self.families(dict(enumerate(texts))).items():
            sides_differ = len(set(sides.values())) == len(sides)
            if sides_differ and all(stem_of(text, affixes) for text in texts):
                column, side = next(iter(sides.items()))
                return column if side else 1 - column
        if not are_positions:
            raise InputError(
                f"The score columns {listing(texts)} are not named after the labels, so it is not "
                "clear which is the positive class's. Pass that column alone."
            )
        return None

    def column_sets(
        self,
        names: Mapping[int, str],
        is_score: Callable[[int], bool],
        values: Callable[[int], Array],
    ) -> list[ClassColumns]:
        """Find the sets of class columns in a table. Its writer is unknown, so order is no clue."""
        found: dict[int, ClassColumns] = {}
        for affixes, named in self.families(names).items():
            sides = {column: side for column, side in named.items() if is_score(column)}
            positives = [column for column, is_positive in sides.items() if is_positive]
            if len(positives) != 1 or positives[0] in found:
                continue
            positive = positives[0]
            is_number = (stem_of(names[positive], affixes) or "").lstrip("-").isdecimal()
            if is_number and (len(sides) < 2 or isinstance(self.positive, str)):
                continue
            # Classes that no label names may have columns too, with the same prefix and suffix.
            alike = [] if is_number else [c for c, name in names.items() if stem_of(name, affixes)]
            for columns in (list(sides), list(filter(is_score, alike))):
                if len(columns) < 2:
                    continue
                if _are_probabilities(np.column_stack([*map(values, columns)])):
                    found[positive] = ClassColumns(columns, positive, True, is_number)
                    break
            if len(sides) == 2:
                found.setdefault(positive, ClassColumns(list(sides), positive, False, is_number))
        return list(found.values())

    def column_in_order(self) -> int:
        """Return the positive one of two columns that stand for the sorted labels."""
        labels = {*self.labels, self.positive}
        if len(labels) != 2 and known_pair(labels):
            return 1 if meaning(self.positive) else 0
        if len(labels) != 2 or len({isinstance(label, str) for label in labels}) > 1:
            raise InputError(
                f"From the labels {listing(self.labels)} it is not clear which column of the score "
                "matrix is the positive one. Pass that column alone."
            )
        return sorted(labels).index(self.positive)  # type: ignore[type-var]

    def predictions(self, predicted: Sequence[Label]) -> list[bool] | None:
        """Return whether each predicted class, such as `spam` or `LABEL_1`, is the positive one.

        The result is None unless every one of them names a class.
        """
        for sides in self.families(dict(enumerate(map(group_key, predicted)))).values():
            if len(sides) == len(predicted):
                return list(sides.values())
        return None


def _are_probabilities(columns: Array) -> bool:
    """Return whether each row adds up to 1: as it is, in percent or as logarithms."""
    rows = columns[~np.isnan(columns).any(axis=1)]
    with np.errstate(over="ignore", invalid="ignore"):
        sums = [form.sum(axis=1) for form in (rows, rows / 100, np.exp(rows))]
    slack = _ROUNDING * columns.shape[1]
    return len(rows) > 0 and any((abs(each - 1) <= slack).all() for each in sums)


def check_probability_sums(sums: Array, name: str, locate: Locate) -> None:
    off = ~(abs(sums - 1) <= _ROUNDING)
    if off.any():
        first = int(off.argmax())
        raise InputError(
            f"{name} has two columns, but they are not class probabilities: {locate(first)} "
            f"sums to {sums[first]:g}, not 1. Pass the one column that scores the positive class."
        )


def _is_cut(scores: Array, positive: Array) -> bool:
    """Return whether both classes occur, and one threshold on the scores tells them apart."""
    return 0 < positive.sum() < len(positive) and scores[positive].min() > scores[~positive].max()


def _confidence_fault(confidence: Array, says_positive: Array) -> int | None:
    """Find a row that cannot hold confidence in its predicted class, if there is one.

    A model that predicts the positive class from a probability of t up is at least t sure of such
    a row, and at least 1 - t sure of any other.
    """
    if (outside := (confidence < 0) | (confidence > 1 + _ROUNDING)).any():
        return int(outside.argmax())
    least = [np.nanmin(confidence[rows], initial=1) for rows in (says_positive, ~says_positive)]
    return int(np.nanargmin(confidence)) if sum(least) < 1 - 2 * _ROUNDING else None


def looks_like_confidence(
    scores: Array, predicted: Array, truth: Array | None, *, is_named: bool, is_own: bool
) -> bool | None:
    """Judge whether scores are confidence in a predicted class.

    The result is True if they surely are, False if they may be, and None if they are not.
    `predicted` and `truth` hold 1, 0 or NaN. `is_named` says that the column's name or its words
    show it to be a prediction, and not some other flag; `is_own`, that it names no other model.
    """
    rows = ~np.isnan(scores + predicted)
    truth = (np.full(len(rows), np.nan) if truth is None else truth)[rows]
    scores, says_positive = scores[rows], predicted[rows] == 1
    # A nameless flag that is never wrong is a copy of the labels, and would leak them.
    if says_positive.all() or not (is_named or (truth == ~says_positive).any()):
        return None
    is_percent = scores.max() > 1 + _ROUNDING
    scores = scores / 100 if is_percent else scores
    # Rows predicted negative have low scores, but high confidence.
    if np.median(scores[~says_positive]) < 0.5:
        return None
    if _confidence_fault(scores, says_positive) is not None:
        return None
    if not says_positive.any() and scores.min() < 0.5:
        return None
    # Predictions that are the scores cut at a threshold show ordinary scores, unless rows are few.
    if _is_cut(scores, says_positive):
        could_be_chance = math.comb(len(scores), int(says_positive.sum())) < 1000
        return False if is_named and could_be_chance and scores.min() >= 0.5 else None
    # Among the rows predicted negative, positives have less confidence, but higher scores.
    lean = _association(scores[~says_positive], truth[~says_positive])
    if not is_named and (lean > 0 or _association(says_positive, truth) < _CLEAR):
        return None
    if lean > _CLEAR:
        return None
    # High scores beside another model's predictions look much the same, but go with those.
    is_likely = is_own and lean <= 0 and _association(scores, says_positive * 1.0) < _CLEAR
    return not is_percent and (is_likely or lean < -_CLEAR)


def _association(values: Array, truth: Array) -> float:
    """Return their correlation, in standard errors."""
    values, truth = values[~np.isnan(truth)].astype(float), truth[~np.isnan(truth)]
    if not (len(truth) and np.ptp(values) and np.ptp(truth)):
        return 0.0
    return float(np.corrcoef(values, truth)[0, 1] * np.sqrt(len(truth)))


def from_confidence(
    given: Array, codes: Array, sides: Sequence[bool], name: str, locate: Locate
) -> Array:
    """Work out the probability of the positive class, from the confidence in the predicted one.

    `codes` are each row's place in `sides`, which says if a class is positive; or -1 for none.
    """
    given = given if given.dtype.kind == "f" else given * 1.0
    confidence = np.where(codes < 0, np.nan, as_written(np.ma.filled(given, np.nan)))
    says_positive = np.array([*sides, False])[codes]
    if (row := _confidence_fault(confidence, says_positive)) is not None:
        if 0 <= confidence[row] <= 1:
            raise InputError(
                f"{name} is not confidence in the predicted one of two classes: it is only "
                f"{confidence[row]:g} on {locate(row)}. If it scores the positive class, leave out "
                f"{option('predicted_class')}; with a policy, give {option('predicted_class', '')}."
            )
        raise InputError(
            f"{name} is {confidence[row]:g} on {locate(row)}, but with "
            f"{option('predicted_class')} it must be a probability. Rescale it to run from 0 to 1."
        )
    # 1 - 0.81 is just under 0.19, which a threshold of 0.19 would not flag.
    digits, rest = np.finfo(confidence.dtype).precision, 1 - confidence
    rest = np.where(confidence.round(digits) == confidence, rest.round(digits), rest)
    return np.where(says_positive, confidence, rest)
