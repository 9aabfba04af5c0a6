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
    """Give the warnings about a result, and return it.

    Only the functions that users call do this, so searches and resamples stay quiet.
    """
    warn_about_each(overall_or_classes(subject.context))
    return subject


def warn_about_each(contexts: Iterable[Context], *, are_models: bool = False) -> None:
    found = list(
        dict.fromkeys(each for context in contexts for each in diagnose(context, are_models))
    )
    for message in found[:_MOST_WARNINGS]:
        warn(message)
    if len(found) > _MOST_WARNINGS:
        warn(f"And {plural(len(found) - _MOST_WARNINGS, 'other')} like these.")


def overall_or_classes(subject: Context | Contexts) -> list[Context]:
    """Return the context of all the rows, or else that of each class."""
    if isinstance(subject, Contexts):
        is_by_group = subject.split.kind == "group"
        return [subject.overall] if is_by_group else list(subject.values())
    return [subject]


def diagnose(context: Context, among_models: bool = False) -> list[str]:
    """Return a sentence or two for each thing that looks wrong."""
    found = []
    name, dropped = context.provenance.score_name, context.provenance.dropped
    if not (context.n_positives and context.n_negatives):
        found.append(_about_one_class(context))
    elif ranks_backwards(context):
        area = decimal(areas.roc_auc(context.tp, context.fp))
        among = " among the rows with a score" if context.tally.ends_unscored else ""
        suspect = "score" if context.provenance.selective else "pos_label"
        found.append(
            f"ROC AUC of {name} is {area}{among}, worse than chance. Check "
            f"{option(suspect)}, or {_remedy_for_backwards(context, among_models)}."
        )
    elif _is_cut_without_a_margin(context):
        found.append(
            f"{context.provenance.label_name} is just {name} cut at one point, so it looks like "
            "the model's own prediction. Check that these are the true labels."
        )
    if len(context) <= 2 < context.n_rows:
        scores = "one distinct score" if len(context) == 1 else "two distinct scores"
        found.append(
            f"{name} has only {scores}. "
            "If these are hard predictions, use the model's probabilities or scores instead."
        )
    if not (dropped.is_at_random or on_command_line()):  # where every result prints it
        found.append(" ".join(dropped.warnings()))
    return found


def _about_one_class(context: Context) -> str:
    provenance, some = context.provenance, "Every" if context.n_positives else "No"
    if provenance.selective:
        return f"{some} prediction is right, so some metrics are undefined."
    so = "some metrics are undefined" if context.n_positives else "only false alarms can be counted"
    found = f"{some} row has the positive label {listing([provenance.pos_label])}, so {so}."
    if context.n_positives and provenance.pos_label == 1:  # as scikit-learn marks inliers
        found += f" If they are the normal rows, give {option('pos_label', 0)}."
    return found


def _remedy_for_backwards(context: Context, among_models: bool) -> str:
    if context.provenance.rank_by_value:
        return f"leave out {option('rank_by_value')}"
    if not among_models:
        verb = "leave out" if context.lower_is_positive else "add"
        return f"{verb} {option('lower_is_positive', True)}"
    # The plain option would turn the other models round too.
    if on_command_line():
        return "which models flag low scores: see --lower-is-positive-for in sweep, plot or compare"
    direction = {context.provenance.score_name: not context.lower_is_positive}
    return f"set {option('lower_is_positive', direction)}"


def refuse_own_prediction(subject: Context | Contexts) -> None:
    """Refuse labels that are the scores cut at one point, where the user did not name them."""
    for context in overall_or_classes(subject):
        if _perfect_cut(context) is not None and not context.provenance.selective:
            provenance = context.provenance
            raise InputError(
                f"{provenance.label_name} is just {provenance.score_name} cut at one point, so it "
                "may be the model's own prediction. If these are the true labels, name them with "
                f"{option('label', provenance.label)}."
            )


def _perfect_cut(context: Context) -> int | None:
    """Find the cut that flags every positive and no negative, if there is one."""
    cut = int(np.searchsorted(context.fp, 0, side="right")) - 1
    return cut if 0 <= cut < len(context) - 1 and context.tp[cut] == context.n_positives else None


def _is_cut_without_a_margin(context: Context) -> bool:
    """A model that is truly perfect leaves a gap between the classes, and a threshold does not."""
    cut = _perfect_cut(context)
    if cut is None or not _NEIGHBOURS <= cut < len(context) - _NEIGHBOURS - 1:
        return False
    above, last, first, below = (
        float(context.thresholds[cut + step]) for step in (-_NEIGHBOURS, 0, 1, _NEIGHBOURS + 1)
    )
    return abs(last - first) < min(abs(above - last), abs(first - below))


def ranks_backwards(context: Context) -> bool:
    """Whether ROC AUC is far under 0.5, or under it by more than chance explains.

    Rows without a score play no part: they rank last whichever way the scores run.
    """
    step = max(len(context) // _GLANCE, 1)
    if not (context.tp[-1] and context.fp[-1]):
        return False
    # A few points of the ROC curve give a lower bound on its area, which usually settles it.
    recall, fpr = context.tp[::step] / context.tp[-1], context.fp[::step] / context.fp[-1]
    least_area = np.dot(recall[:-1], fpr[1:] - fpr[:-1]) + recall[-1] * (1 - fpr[-1])
    if least_area >= 0.5:
        return False
    gap = 0.5 - areas.roc_auc(context.tp, context.fp)
    positives, negatives = context.positive_rows, context.n_rows - context.positive_rows
    if not context.tally.ends_unscored:
        return gap > min(0.1, 3 * _chance_spread(positives, negatives))
    # A good detector may score only what it found, and rank those few no better than chance.
    scored = positives * context.recall[-1], negatives * context.fpr[-1]
    return bool(gap > 3 * _chance_spread(*scored))


def _chance_spread(positives: float, negatives: float) -> float:
    """Return the standard deviation of ROC AUC for scores that are unrelated to the labels."""
    return math.sqrt((positives + negatives + 1) / (12 * positives * negatives))
