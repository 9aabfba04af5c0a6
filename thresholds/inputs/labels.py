"""Read columns of labels. The positive label is inferred only where it is beyond doubt."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from thresholds.core.blocks import each_block
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import listing, on_command_line, option, plural
from thresholds.inputs.arrays import Locate, as_array, either, is_missing, library_of, unnamed
from thresholds.inputs.spelling import known_pair, label_key, label_value

Label = Hashable  # a value in a column of labels, or the name of a group or class


@dataclass(frozen=True, eq=False)
class Coded:
    """A column as positions in a list of its distinct values, with -1 for a missing one."""

    codes: Array
    values: Sequence[Label]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array) -> "Coded":
        return Coded(self.codes[rows], self.values)


def encode(column: Any, name: str) -> Coded:
    """Turn any column of labels or group names into codes."""
    column = unnamed(column)
    if isinstance(column, Coded):
        return column
    if library_of(column) == "pandas" and hasattr(column, "factorize"):
        with suppress(TypeError):  # from cells that hold lists, which are refused below
            codes, distinct = column.factorize()
            return Coded(codes, [plain(value) for value in distinct])
    return _encode_array(*_as_vector(column, name), name)


def plain(value: Label) -> Label:
    """Return a NumPy scalar as its Python equal."""
    if isinstance(value, np.datetime64):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value


def _as_vector(column: Any, name: str) -> tuple[Array, Array | None]:
    array, nulls = as_array(column, name)
    if array.ndim != 1:
        other = "for several classes use sweep_classes"
        if name == "groups":
            other = "to cross columns, give a frame or a dict of them"
        raise InputError(f"{name} has shape {array.shape}. Give one value per row; {other}.")
    return array, nulls


def _encode_array(array: Array, nulls: Array | None, name: str) -> Coded:
    if array.dtype.kind in "biufM":
        distinct, codes = np.unique(array, return_inverse=True)
        values = list(distinct)
    else:
        items = array.tolist()
        try:
            values = list(dict.fromkeys(items))
        except TypeError:
            raise InputError(f"{name} holds lists or arrays. Give one value per row.") from None
        code_of = {value: code for code, value in enumerate(values)}
        codes = np.fromiter(map(code_of.__getitem__, items), np.intp, len(items))
    present = np.array([not is_missing(value) for value in values], bool)
    if not present.all():
        codes = np.where(present, present.cumsum() - 1, -1)[codes]
    if nulls is not None:
        codes[nulls] = -1
    return Coded(codes, [plain(v) for v, kept in zip(values, present, strict=True) if kept])


def as_labels(y_true: Any, name: str) -> tuple[Array | Coded, Array | None]:
    """Return labels as numbers or codes, and the mask of the missing ones."""
    y_true = unnamed(y_true)
    dtype = getattr(y_true, "dtype", None)
    if isinstance(y_true, Coded) or (library_of(y_true) == "pandas" and _is_text(dtype)):
        coded = encode(y_true, name)
        return coded, coded.codes < 0
    is_polars_text = library_of(y_true) == "polars" and str(dtype) == "String"
    if is_polars_text and not y_true.null_count() and (words := _two_words(y_true)):
        return words, None
    array, nulls = _as_vector(y_true, name)
    if array.dtype.kind in "biuf":
        return array, either(nulls, np.isnan(array) if array.dtype.kind == "f" else None)
    if nulls is None and (words := _two_words(array)):
        return words, None
    coded = _encode_array(array, nulls, name)
    return coded, coded.codes < 0


def _two_words(column: Any) -> Coded | None:
    """Encode a long column of two words by comparing, which is far quicker than looking up.

    The result is None for any other column.
    """
    if len(column) < 1000:
        return None
    sample = list(column[:: len(column) // 100])
    if not all(isinstance(each, str) for each in sample) or len(set(sample)) > 2:
        return None
    usual = plain(max(sample, key=sample.count))
    with suppress(TypeError, ValueError):  # from a cell such as pandas.NA, or an array
        is_other = np.asarray(column != usual)
        others = column[np.flatnonzero(is_other)]
        if len(others) and isinstance(others[0], str) and (others == others[0]).all():
            return Coded(is_other.view(np.int8), [usual, plain(others[0])])
    return None


def _is_text(dtype: object) -> bool:
    return getattr(dtype, "kind", None) in ("O", "U") and dtype != np.dtype(object)


def mark_positives(
    labels: Array | Coded, pos_label: Label, name: str, locate: Locate
) -> tuple[Array, Label, list[Label]]:
    """Return the positive rows, the positive label and the labels seen. No row may lack one."""
    array = labels.codes if isinstance(labels, Coded) else labels
    found, is_highest = _distinct(array)
    values = [labels.values[each] if isinstance(labels, Coded) else each for each in found]
    if _are_over_two(values):
        _, firsts, sizes = np.unique(array, return_index=True, return_counts=True)
        where = f", first at {locate(int(firsts[sizes.argmin()]))}"
        raise too_many_labels(values, name, sizes, where)
    flags, pos_label = split_labels(values, pos_label, name)
    if is_highest is None:
        positive = np.isin(array, np.array(found)[flags])
    elif len(set(flags)) == 1:
        positive = np.full(len(array), flags[0])
    else:
        positive = is_highest if flags[1] else ~is_highest
    return positive, pos_label, values


def _distinct(array: Array) -> tuple[list[int], Array | None]:
    """Return the sorted values and, for two at most, where the higher is. Two need no sort."""
    if (is_one := _as_booleans(array)) is not None:
        present = []
        if not is_one.all():
            present.append(0)
        if is_one.any():
            present.append(1)
        return np.array(present, array.dtype).tolist(), is_one
    low, high = array.min(), array.max()
    is_high = array == high
    if low == high:
        return [high.item()], is_high
    if np.count_nonzero(is_high) + np.count_nonzero(array == low) == len(array):
        return [low.item(), high.item()], is_high
    return np.unique(array).tolist(), None


def _as_booleans(array: Array) -> Array | None:
    """Check and convert labels that are all 0 or 1, in one pass. Return None for any others."""
    if array.dtype.kind not in "iu":
        return array if array.dtype.kind == "b" else None
    is_one = np.empty(len(array), bool)

    def convert(block: slice) -> bool:
        is_one[block] = array[block]
        # Any other integer sets a higher bit. One pass is quicker than a minimum and a maximum.
        return int(np.bitwise_or.reduce(array[block])) in (0, 1)

    return is_one if all(each_block(convert, len(array))) else None


def too_many_labels(
    values: Sequence[Label], name: str, sizes: Array | None = None, where: str = ""
) -> InputError:
    """Word the error. `sizes` are the rows that each label has, and `where` locates the rarest."""
    detail = ""
    if sizes is not None:
        rarest = listing([values[int(sizes.argmin())]])
        detail = f" The rarest, {rarest}, is on {plural(sizes.min(), 'row')}{where}."
    if len(values) > 20:
        remedy = "Check that labels and scores are not swapped."
    else:
        remedy = (
            "Recode a third label, leave out the rows that it marks as not to be judged with "
            f"{option('ignore_label')}, or treat each label as a class "
            f"with {'--classes' if on_command_line() else 'sweep_classes'}."
        )
    if len(values) > 3 and not any(isinstance(value, float) for value in values):
        remedy += f" {selective_advice()}"
    return InputError(
        f"Expected two labels in {name} but found {len(values):,}: {listing(values)}.{detail} "
        + remedy
    )


def selective_advice() -> str:
    """Say how to ask for this job, where the columns are not known."""
    how = "sweep(y_true == predicted, confidence)"
    if on_command_line():
        how = f"{option('predicted_class', 'COL')} {option('selective', True)}"
    return f"If the score is the confidence in a predicted class, use {how}."


def _are_over_two(values: Sequence[Label]) -> bool:
    """Return whether these spell over two labels. It stops at a third, as they may be scores."""
    keys = set()
    for value in values:
        keys.add(label_key(value))
        if len(keys) > 2:
            return True
    return False


def split_labels(
    values: Sequence[Label], pos_label: Label = None, name: str = "y_true"
) -> tuple[list[bool], Label]:
    """Return whether each of some distinct labels is positive, and the positive label."""
    pos_label = plain(pos_label)
    if np.asarray(pos_label, object).ndim:
        raise InputError(f"{option('pos_label')} must be one label, not {listing([pos_label])}.")
    if _are_over_two(values):
        raise too_many_labels(values, name)
    keys = [label_key(value) for value in values]
    pair = known_pair(values if pos_label is None else [*values, pos_label])
    if pos_label is None:
        if pair is None:
            choices = dict(zip(keys, values, strict=True)).values()
            remedy = " or ".join(option("pos_label", each) for each in choices)
            if len(choices) == 1:
                absent = "anomaly" if _is_word(values[0]) else 1
                remedy += (
                    f"; or if every row is normal, another, as in {option('pos_label', absent)}"
                )
            raise InputError(
                f"The labels in {name} are {listing(values)}, and it is not clear which is "
                f"positive. Name it: {remedy}."
            )
        pos_label = True if any(value is False for value in values) else pair[1]
    flags = [key == label_key(pos_label) for key in keys]
    if pair is None and len(values) > 1 and all(flags):
        raise InputError(
            f"The labels in {name}, {listing(values)}, are spellings of one label. Spell them one "
            "way, or recode them as 0 and 1 if they are two classes."
        )
    if any(flags):
        return flags, values[flags.index(True)]
    # With one class present, the positive label may be the absent one, if it is of the same kind.
    if pair is None and (len(set(keys)) > 1 or _is_word(pos_label) != _is_word(values[0])):
        raise InputError(
            f"{option('pos_label', pos_label)} matches no label in {name}: "
            f"the labels are {listing(values)}. Name one of them."
        )
    if isinstance(pos_label, str) and not any(isinstance(value, str) for value in values):
        pos_label = label_value(pos_label)  # A flag gives the label 1 as text.
    return flags, pos_label


def _is_word(label: Label) -> bool:
    return isinstance(label_value(str(label)), str)


def label_codes(labels: Array | Coded, missing: Array | None, pos_label: Label) -> Array:
    """Code a positive as 1, no label as -1 and any other as 0, even one that is not valid."""

    def is_positive(value: Label) -> bool:
        with suppress(InputError):
            return split_labels([value], pos_label)[0][0]
        return False

    coded = encode(labels, "labels")
    codes = np.array([*map(is_positive, coded.values), -1], np.int8)[coded.codes]
    return codes if missing is None else np.where(missing, -1, codes)
