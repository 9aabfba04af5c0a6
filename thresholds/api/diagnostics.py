"""Warn of a sweep that looks as if it came from the wrong column, direction, label or rows."""

import math
from collections.abc import Iterable
from typing import Protocol, TypeVar

import numpy as np

from thresholds.core import areas
from thresholds.core.errors import InputError, warn
from thresholds.core.text import decimal, listing, on_command_line, option, plural
from thresholds.decide.context import Context
from thresholds.decide.contexts import Contexts


class HasContext(Protocol):
    @property
    def context(self) -> Context | Contexts: ...


Subject = TypeVar("Subject", bound=HasContext)

_MOST_WARNINGS = 5
_NEIGHBOURS = 20  # scores on each side of a perfect cut, which show how dense they are there
_GLANCE = 32  # cuts, which show that most sweeps do not rank backwards


def warn_about(subject: Subject) -> Subject:
    """Only the functions that users call do this, so searches and resamples stay quiet."""
    warn_about_each(curves_of(subject.context))
    return subject


def warn_about_each(curves: Iterable[Context], *, are_models: bool = False) -> None:
    found = list(dict.fromkeys(each for curve in curves for each in diagnose(curve, are_models)))
    for message in found[:_MOST_WARNINGS]:
        warn(message)
    if len(found) > _MOST_WARNINGS:
        warn(f"And {plural(len(found) - _MOST_WARNINGS, 'other')} like these.")


def curves_of(subject: Context | Contexts) -> list[Context]:
    """The sweep of all the rows, or each class's."""
    if isinstance(subject, Contexts):
        is_by_group = subject.split.kind == "group"
        return [subject.overall] if is_by_group else list(subject.values())
    return [subject]


def diagnose(curve: Context, among_models: bool = False) -> list[str]:
    context, found = curve, []
    name, dropped = context.provenance.score_name, context.provenance.dropped
    if not (curve.n_positives and curve.n_negatives):
        found.append(
            f"{'Every' if curve.n_positives else 'No'} row has the positive label "
            f"{listing([curve.provenance.pos_label])}, so some metrics are undefined."
        )
    elif ranks_backwards(curve):
        verb = "leave out" if curve.lower_is_positive else "add"
        remedy = f"{verb} {option('lower_is_positive', True)}"
        if among_models:  # for which that would turn the others round too
            remedy = f"set {option('lower_is_positive', {name: not curve.lower_is_positive})}"
            if on_command_line():
                remedy = "which models flag low scores: see `compare --lower-is-positive-for`"
        if context.provenance.rank_by_value:
            remedy = f"leave out {option('rank_by_value')}"
        area = decimal(areas.roc_auc(curve.tp, curve.fp))
        among = " among the rows with a score" if context.tally.ends_unscored else ""
        found.append(
            f"ROC AUC of {name} is {area}{among}, worse than chance. Check "
            f"{option('pos_label')}, or {remedy}."
        )
    elif _is_cut_without_a_margin(curve):
        found.append(_own_prediction(curve))
    if len(curve) <= 2 < context.n_rows:
        found.append(
            f"{name} has only {('one distinct score', 'two distinct scores')[len(curve) - 1]}. "
            "If these are hard predictions, use the model's probabilities or scores instead."
        )
    if not (dropped.is_at_random or on_command_line()):  # where every result prints it
        found.append(" ".join(dropped.warnings()))
    return found


def refuse_own_prediction(subject: Context | Contexts) -> None:
    """For labels that the user did not name, and whose name leaves room for doubt."""
    for curve in curves_of(subject):
        if _perfect_cut(curve) is not None:
            provenance = curve.provenance
            raise InputError(
                f"{provenance.label_name} is just {provenance.score_name} cut at one point, so it may be "
                "the model's own prediction. If these are the true labels, name them with "
                f"{option('label', provenance.label)}."
            )


def _own_prediction(curve: Context) -> str:
    provenance = curve.provenance
    return (
        f"{provenance.label_name} is just {provenance.score_name} cut at one point, so it looks like the "
        "model's own prediction. Check that these are the true labels."
    )


def _perfect_cut(curve: Context) -> int | None:
    """The cut that flags every positive and no negative, if there is one."""
    cut = int(np.searchsorted(curve.fp, 0, side="right")) - 1
    return cut if 0 <= cut < len(curve) - 1 and curve.tp[cut] == curve.n_positives else None


def _is_cut_without_a_margin(curve: Context) -> bool:
    """A model that is truly perfect leaves a gap between the classes, and a threshold does not."""
    cut = _perfect_cut(curve)
    if cut is None or not _NEIGHBOURS <= cut < len(curve) - _NEIGHBOURS - 1:
        return False
    above, last, first, below = (
        float(curve.thresholds[cut + step]) for step in (-_NEIGHBOURS, 0, 1, _NEIGHBOURS + 1)
    )
    return abs(last - first) < min(abs(above - last), abs(first - below))


def ranks_backwards(curve: Context) -> bool:
    """Whether ROC AUC is far under 0.5, or under it by more than chance explains.

    Rows without a score play no part: they rank last whichever way the scores run.
    """
    context, step = curve, max(len(curve) // _GLANCE, 1)
    if not (curve.tp[-1] and curve.fp[-1]):
        return False
    recall, fpr = curve.tp[::step] / curve.tp[-1], curve.fp[::step] / curve.fp[-1]
    least_area = np.dot(recall[:-1], fpr[1:] - fpr[:-1]) + recall[-1] * (1 - fpr[-1])
    if least_area >= 0.5:
        return False
    gap = 0.5 - areas.roc_auc(curve.tp, curve.fp)
    positives, negatives = context.positive_rows, context.n_rows - context.positive_rows
    if not context.tally.ends_unscored:
        return gap > min(0.1, 3 * _chance_spread(positives, negatives))
    # A good detector may score only what it found, and rank those few no better than chance.
    scored = positives * curve.recall[-1], negatives * curve.fpr[-1]
    return bool(gap > 3 * _chance_spread(*scored))


def _chance_spread(positives: float, negatives: float) -> float:
    """The standard deviation of ROC AUC for scores that are unrelated to the labels."""
    return math.sqrt((positives + negatives + 1) / (12 * positives * negatives))
