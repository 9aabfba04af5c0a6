"""A scikit-learn scorer that rates a model at the threshold it would be given."""

from typing import Any

import numpy as np
from sklearn import metrics

from thresholds.analysis.binary import sweep
from thresholds.core.arguments import choice
from thresholds.core.errors import InputError
from thresholds.core.inputs.rows import WeightKind
from thresholds.core.text import listing, option
from thresholds.decide.goal import OBJECTIVES, Goal
from thresholds.decide.search import best_row
from thresholds.estimator.responses import ResponseMethod, methods_to_try, positive_label


def make_scorer(
    *,
    maximize: str | None = None,
    confidence_level: float | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    max_fpr: float | None = None,
    min_flagged: float | None = None,
    max_flagged: float | None = None,
    pos_label: Any = None,
    weight_kind: WeightKind | None = None,
    response_method: ResponseMethod = "auto",
) -> Any:
    """A scorer for `GridSearchCV` or `cross_val_score`: what `Sweep.pick` achieves on a test fold.

    The score is the pick's objective, so `min_precision=0.9` gives the most recall at that floor.
    It is 0 where the requirements are out of reach. The arguments are as in `ThresholdClassifier`.

    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[1], [2], [3], [4], [5]], [0, 1, 0, 1, 1]
    >>> th.make_scorer(min_precision=0.9)(LogisticRegression().fit(X, y), X, y)
    0.666...
    """
    keywords: dict[str, Any] = {
        "maximize": maximize if maximize is None else choice("maximize", maximize, OBJECTIVES),
        "confidence_level": confidence_level,
        "min_precision": min_precision,
        "min_recall": min_recall,
        "max_fpr": max_fpr,
        "min_flagged": min_flagged,
        "max_flagged": max_flagged,
    }
    Goal.parse(**keywords)  # a search would turn a later error into a score of NaN
    if weight_kind is not None:
        choice("weight_kind", weight_kind, ("frequency", "sampling"))
    keywords |= {"pos_label": pos_label, "weight_kind": weight_kind}
    given = {name: value for name, value in keywords.items() if value is not None}
    methods = methods_to_try(response_method)
    return metrics.make_scorer(objective_at_pick, response_method=methods, **given)


def objective_at_pick(
    y_true: Any,
    y_score: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    weight_kind: WeightKind | None = None,
    **keywords: Any,
) -> float:
    if pos_label is None:
        pos_label = _label_scored(np.unique(y_true))
    swept = sweep(
        y_true, y_score, pos_label=pos_label, sample_weight=sample_weight, weight_kind=weight_kind
    )
    goal = Goal.parse(**keywords)
    goal.validate_for(swept)
    row = best_row(swept, goal)
    return 0.0 if row is None else float(getattr(swept, goal.objective_name)[row])


def _label_scored(classes: Any) -> Any:
    """Unless it is told otherwise, scikit-learn hands over the scores of the last class."""
    label = positive_label(classes, None)
    if len(classes) == 2 and label != classes[1]:
        raise InputError(
            f"Of the labels {listing(classes.tolist())}, scikit-learn takes the second as "
            f"positive. Say which is meant, as in {option('pos_label', label)}."
        )
    return label
