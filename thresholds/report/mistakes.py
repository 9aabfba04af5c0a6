"""The rows that the page lists as mistakes, each with the stops at which it is among the worst."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from thresholds.core.tally import Array
from thresholds.core.text import count
from thresholds.report.model import ScoredRows
from thresholds.report.stops import Stops
from thresholds.report.wording import say, threshold_text, whole_name

_LISTED = 10  # of each class, at one stop


class Line(NamedTuple):
    """A row's cells, or a note in one cell, which shows from the `first` stop to the `last`."""

    cells: list[str]
    first: int
    last: int


def mistakes(rows: ScoredRows, stops: Stops, start: int, most: int, positive: bool) -> list[Line]:
    """List a class's costliest mistakes, or without amounts those most like the other class.

    Where that takes more than `most` rows, only the stops around `start` have their list.
    """
    lower, end = stops.context.lower_is_positive, len(stops.cuts) - 1
    unscored = np.zeros(len(rows.scores), bool) if rows.unscored is None else rows.unscored
    places = np.flatnonzero((rows.positive == positive) & ~unscored)
    if positive == lower:  # the highest first, and tied rows in their own order
        places = places[::-1][np.argsort(rows.scores[places[::-1]], kind="stable")][::-1]
    else:
        places = places[np.argsort(rows.scores[places], kind="stable")]
    # The steps run in the direction in which this class's mistakes add up.
    flagged_from = _first_to_flag(rows.scores[places], stops)
    steps = end + 1 - flagged_from if positive else flagged_from
    lacking = np.flatnonzero(rows.positive & unscored & positive)
    if rows.values is None:
        lacking_listed = lacking[:_LISTED]
        size = _LISTED + len(lacking_listed)
    else:
        lacking_listed, size = lacking, _LISTED
    places, steps = np.r_[lacking_listed, places], np.r_[np.zeros_like(lacking_listed), steps]
    if rows.values is not None:
        order = np.argsort(-rows.values[places], kind="stable")
        places, steps = places[order], steps[order]

    spans = _spans_on_the_list(places, steps, size, end)
    if positive:
        spans = {place: (end - last, end - first) for place, (first, last) in spans.items()}
    distances = sorted(max(first - start, start - last, 0) for first, last in spans.values())
    reach = distances[most] - 1 if len(spans) > most else end
    low, high = max(start - reach, 0), min(start + reach, end)
    lines = [
        Line(_cells(rows, place, unscored[place]), max(first, low), min(last, high))
        for place, (first, last) in spans.items()
    ]
    if rows.values is None and len(places) > size:
        last = places[size - 1]
        if rows.scores[places[size]] == rows.scores[last]:
            n_tied = count(int((rows.scores[places] == rows.scores[last])[~unscored[places]].sum()))
            note = say("tie", rows=n_tied, score=_score_text(rows.scores[last]))
            lines.append(lines[-1]._replace(cells=[note]))
    if len(lacking):
        lines.append(Line([say("unscored", rows=count(len(lacking)))], 0, end))
    lines += [Line([say("unlisted")], *span) for span in [(0, low - 1), (high + 1, end)]]
    return [each for each in lines if each.first <= each.last]


def _first_to_flag(scores: Array, stops: Stops) -> Array:
    loosest = np.sort(stops.thresholds[stops.cuts >= 0])
    if stops.context.lower_is_positive:
        return len(stops.cuts) - len(loosest) + np.searchsorted(loosest, scores)
    return len(stops.cuts) - np.searchsorted(loosest, scores, "right")


def _spans_on_the_list(
    places: Array, steps: Array, size: int, end: int
) -> dict[int, tuple[int, int]]:
    """A row is listed from its own step until `size` of the rows before it are mistakes too."""
    earliest, spans = [-end - 1] * size, {}  # a heap of their steps, with the latest on top
    for at, step in enumerate(steps.tolist()):
        if step < -earliest[0]:
            spans[int(places[at])] = step, -heapq.heapreplace(earliest, -step) - 1
    return spans


def _cells(rows: ScoredRows, place: int, is_unscored: bool) -> list[str]:
    amount = [] if rows.values is None else [count(float(rows.values[place]))]
    score = say("noScore") if is_unscored else _score_text(rows.scores[place])
    return [whole_name(rows.ids[place]), *amount, score]


def _score_text(score: np.generic) -> str:
    """Round a score to six digits, and to more where it would be taken for 1."""
    value = float(str(score)) if score.dtype.kind == "f" else score.item()
    if 0 < abs(value) < math.inf and value != 1:
        size, gap = (math.floor(math.log10(abs(each))) for each in (value, 1 - value))
        value = round(value, max(5 - size, 1 - gap, 2))
    return threshold_text(value)
