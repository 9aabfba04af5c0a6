"""A scikit-learn scorer that rates a model at the threshold it would be given."""

from collections.abc import Callable
from typing import Any, Self, Unpack

import numpy as np
from sklearn import metrics

from thresholds.api.sweep import sweep_arrays
from thresholds.core.errors import InputError
from thresholds.core.metrics import metric_named
from thresholds.core.tally import Array
from thresholds.core.text import listing, option
from thresholds.decide.best_cut import best_cut
from thresholds.decide.goal import OBJECTIVES, Goal, Limits, takes_limits
from thresholds.estimator.responses import (
    NegatedDetector,
    ResponseMethod,
    anomaly_label,
    check_anomaly_label,
    is_detector,
    methods_to_try,
    positive_label,
)
from thresholds.inputs.labels import Label, split_labels
from thresholds.inputs.provenance import Provenance
from thresholds.stats.designs import WeightKind, design_for


@takes_limits
def make_scorer(
    *,
    maximize: str | None = None,
    confidence_level: float | None = None,
    pos_label: Label = None,
    weight_kind: WeightKind | None = None,
    response_method: ResponseMethod = "auto",
    **limits: Unpack[Limits],
) -> Callable[..., float]:
    """A scorer for `GridSearchCV` or `cross_val_score`: what `Sweep.pick` achieves on a test fold.

    Parameters
    ----------
    maximize : str, optional
        The metric to score. Left out, it follows the requirements as in `Sweep.pick`, so
        `min_precision=0.9` scores the most recall at that floor.
    confidence_level, pos_label, weight_kind, response_method : optional
        As in `ThresholdClassifier`.
    **limits : float, optional
        Requirements, as in `Sweep.pick`.

    Returns
    -------
    callable
        A scikit-learn scorer. It gives 0 where the requirements are out of reach.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[1], [2], [3], [4], [5]], [0, 1, 0, 1, 1]
    >>> th.make_scorer(min_precision=0.9)(LogisticRegression().fit(X, y), X, y)
    0.666...
    """
    if maximize is not None:
        metric_named(maximize, "maximize", OBJECTIVES.values())
    keywords = {"maximize": maximize, "confidence_level": confidence_level, **limits}
    Goal.parse(**keywords)  # a search would turn a later error into a score of NaN
    design_for(weight_kind, weighted=True)
    keywords |= {"pos_label": pos_label, "weight_kind": weight_kind}
    given = {name: value for name, value in keywords.items() if value is not None}
    methods = methods_to_try(response_method)
    return UncachedScorer(metrics.make_scorer(objective_at_pick, response_method=methods, **given))


class UncachedScorer:
    """One of scikit-learn's scorers, which asks the model for its own scores.

    In a dict of scorers, scikit-learn shares one response among those of its own class, whatever
    their `pos_label`. It calls any other object as if it were alone.
    """

    def __init__(self, scorer: Any) -> None:
        self.scorer = scorer

    def __call__(
        self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None, **metadata: Any
    ) -> float:
        if sample_weight is not None:
            metadata["sample_weight"] = sample_weight
        if is_detector(estimator):
            estimator, y_true = self._facing_the_positives(estimator, X, np.ravel(y_true))
        return self.scorer(estimator, X, y_true, **metadata)

    def _facing_the_positives(self, detector: Any, X: Any, labels: Array) -> tuple[Any, Array]:
        """Return a model that scores the positives high, and labels that say which they are."""
        classes = np.unique(labels)
        stated = self.scorer._kwargs.get("pos_label")  # noqa: SLF001 (it has no public form)
        pos_label = positive_label(detector, classes, stated, may_guess=False)
        anomaly = anomaly_label(classes, pos_label)
        check_anomaly_label(labels, anomaly, detector.decision_function(X))
        if stated is None:
            labels = labels == pos_label
        return NegatedDetector(detector) if pos_label == anomaly else detector, labels

    def set_score_request(self, **requests: bool | str | None) -> Self:
        self.scorer.set_score_request(**requests)
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "scorer":  # Copies and pickles are of this object.
            raise AttributeError(name)
        return getattr(self.scorer, name)

    def __repr__(self) -> str:
        return repr(self.scorer)


def objective_at_pick(
    y_true: Any,
    y_score: Any,
    *,
    sample_weight: Any = None,
    pos_label: Label = None,
    weight_kind: WeightKind | None = None,
    **keywords: object,
) -> float:
    """Return the objective at the pick on these rows, or 0 if there is none."""
    if pos_label is None:
        pos_label = _label_scored(np.unique(y_true))
    provenance = Provenance.parse(
        pos_label, weight_kind=weight_kind, weighted=sample_weight is not None
    )
    swept = sweep_arrays(provenance, y_true, y_score, sample_weight)
    goal = Goal.parse(**keywords)
    goal = goal.on(swept.context)
    cut = best_cut(swept.context, goal)
    return 0.0 if cut is None else float(goal.merit(swept.context.counts_at(cut)))


def _label_scored(classes: Array) -> Label:
    """Unless it is told otherwise, scikit-learn hands over the scores of the last class."""
    label = split_labels(classes.tolist(), None, "y")[1]
    if len(classes) == 2 and label != classes[1]:
        raise InputError(
            f"Of the labels {listing(classes.tolist())}, scikit-learn takes the second as "
            f"positive. Say which is meant, as in {option('pos_label', label)}."
        )
    return label
