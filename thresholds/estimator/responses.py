"""Which of a classifier's classes is positive, and its scores for that class."""

from itertools import product
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator, is_outlier_detector

from thresholds.core.arguments import choice
from thresholds.core.errors import InputError, warn
from thresholds.core.tally import Array
from thresholds.core.text import listing, option
from thresholds.estimator.detectors import OUTLIER, has_detector_labels, is_detector
from thresholds.inputs.labels import Label, known_pair, plain, split_labels

ResponseMethod = Literal["auto", "predict_proba", "decision_function"]

_METHODS = ("predict_proba", "decision_function")


def methods_to_try(response_method: object) -> tuple[str, ...]:
    chosen = choice("response_method", response_method, ("auto", *_METHODS))
    return _METHODS if chosen == "auto" else (chosen,)


def scoring_method(given: BaseEstimator, fitted: BaseEstimator, response_method: object) -> str:
    """Prefer a method that every fold's model will have. A stack has none until it is fitted."""
    methods = methods_to_try(response_method)
    for model, method in product((given, fitted), methods):
        if hasattr(model, method):
            return method
    remedy = f"Use another classifier, or another {option('response_method')}."
    if is_outlier_detector(given):
        remedy = "Use a detector's decision function, and give LocalOutlierFactor novelty=True."
    raise InputError(
        f"{type(given).__name__} has no {' or '.join(methods)}, so it gives no scores to "
        f"threshold. {remedy}"
    )


def positive_label(model: Any, classes: Array, pos_label: Label, *, may_guess: bool) -> Label:
    """Choose the positive label as `sweep` does, except that a detector's is its own -1.

    Where the labels leave doubt, `may_guess` takes the second instead of asking.
    """
    if pos_label is None and is_detector(model) and has_detector_labels(classes):
        return OUTLIER
    labels = [plain(label) for label in classes]
    if may_guess and pos_label is None and known_pair(labels) is None:
        warn(
            f"Of the labels {listing(labels)}, taking {listing(labels[1:])} as positive, as "
            f"scikit-learn does. Say which is meant with {option('pos_label')}.",
            UserWarning,
        )
        return labels[1]
    return split_labels(labels, pos_label, "y")[1]


def respond(model: BaseEstimator, features: Any, method: str) -> Array:
    return np.asarray(getattr(model, method)(features))


def positive_scores(response: Array, classes: Array, pos_label: Label) -> tuple[Array, bool]:
    """Return the scores in the model's own units, and whether low ones point to `pos_label`."""
    column = [plain(label) for label in classes].index(pos_label)
    if response.ndim == 2 and response.shape[1] == 2:
        return response[:, column], False
    return response.ravel(), column == 0
