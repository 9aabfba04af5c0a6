"""The labels that come back for a round, as people write them."""

import re
from collections.abc import Callable, Sequence

from thresholds.core.errors import InputError
from thresholds.core.text import count, listing, option
from thresholds.inputs.arrays import is_missing
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import known_pair, label_key, meaning
from thresholds.labelling.rounds import Progress

_NOTHING_RECORDED = "Nothing was recorded."
_CLASS_CODE = re.compile(r"\d+$|(^|_).$")  # the end of a label such as LABEL_0 or class_a


def new_labels(
    progress: Progress,
    rows: Sequence[int],
    labels: Sequence[Label],
    pos_label: Label,
    describe: Callable[[int], str],
) -> dict[int, bool]:
    """Whether each row with a new or corrected label is positive. An empty label is skipped."""
    asked = {row for each in progress.rounds for row in each.rows}
    if strangers := [row for row in rows if row not in asked]:
        raise InputError(
            f"The plan did not ask for {count(len(strangers))} of these rows, "
            f"such as {describe(strangers[0])}. Give the rows of next_rows(). {_NOTHING_RECORDED}"
        )
    given = [
        (row, label)
        for row, label in zip(rows, labels, strict=True)
        if not is_missing(label) and str(label).strip()
    ]
    first_seen = {label: describe(row) for row, label in reversed(given)}
    meanings = _meanings(first_seen, pos_label, has_labels=bool(progress.labels))
    found: dict[int, bool] = {}
    open_rows = progress.open_rows
    for row, label in given:
        if row not in open_rows and progress.labels[row] != meanings[label]:
            earlier = "positive" if progress.labels[row] else "negative"
            raise InputError(
                f"The plan has {describe(row)} as {earlier}, and now it is {listing([label])}. "
                "A label cannot change once its round is complete, since the plan has acted on "
                f"it. Leave this one empty, or start a new plan. {_NOTHING_RECORDED}"
            )
        if found.setdefault(row, meanings[label]) != meanings[label]:
            raise InputError(
                f"There are two different labels for {describe(row)}. Keep one. {_NOTHING_RECORDED}"
            )
    return {row: label for row, label in found.items() if label != progress.labels.get(row)}


def _meanings(
    first_seen: dict[Label, str], pos_label: Label, has_labels: bool
) -> dict[Label, bool]:
    """Whether each word means a positive. `first_seen` names a row that has it, for errors."""
    wanted = label_key(True if pos_label is None else pos_label)
    # As a positive label, t or f may as well stand for "treated" or "female".
    if meaning(wanted) is not None and wanted not in ("t", "f"):
        known = [label for label in first_seen if meaning(label) is not None]
        meanings = {label: meaning(label) == meaning(wanted) for label in known}
        advice = "Write yes or no, 1 or 0"
        if not has_labels:
            advice += f", or name the plan's positive label with {option('pos_label')}"
    else:
        keys = {label: label_key(label) for label in first_seen}
        negative = _negative_word(set(keys.values()), wanted)
        meanings = {
            label: key == wanted for label, key in keys.items() if key in (wanted, negative)
        }
        advice = (
            f"Write {listing([pos_label])} for a positive, and one other word for every negative, "
            "such as 'no'"
        )
    if unclear := [label for label in first_seen if label not in meanings]:
        places = [f"{listing([label])} ({first_seen[label]})" for label in unclear[:3]]
        raise InputError(
            f"Cannot tell what is meant by {', '.join(places)}. {advice}. Leave a label empty to "
            f"be asked for it again. {_NOTHING_RECORDED}"
        )
    return meanings


def _negative_word(words: set[str], positive: str) -> str | None:
    """The word that stands for the negatives, or None if any word but `positive` is in doubt."""
    others = words - {positive}
    if len(others) != 1:
        return None
    (other,) = others
    if meaning(other) and known_pair([positive, other]) is None:
        return None  # It is a word for yes.
    if positive not in words and _looks_mistyped(other, positive):
        return None
    return other


def _looks_mistyped(word: str, meant: str) -> bool:
    """Whether one letter was added, dropped, changed or moved, other than in a class's code."""
    if meaning(word) is not None or _CLASS_CODE.sub("", word) == _CLASS_CODE.sub("", meant):
        return False

    def less_one_letter(text: str) -> set[str]:
        return {text[:at] + text[at + 1 :] for at in range(len(text))}

    return not ({word} | less_one_letter(word)).isdisjoint({meant} | less_one_letter(meant))
