"""Split rows into folds, and score each fold with a model that was trained without it."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import option, plural
from thresholds.estimator.responses import respond
from thresholds.inputs.labels import encode

Fold = tuple[Array, Array]  # the rows to train on, and the rows to score
Splits: TypeAlias = int | str | BaseCrossValidator | Iterable[Fold] | None


def split(
    cv: Splits, features: Any, labels: Array, groups: Any = None, **metadata: Any
) -> list[Fold]:
    """The folds of `cv`. A number of folds is stratified, and keeps any groups whole."""
    if groups is not None and isinstance(cv, Integral | None):
        cv = StratifiedGroupKFold(5 if cv is None else cv)
    elif groups is not None and not hasattr(cv, "split"):
        raise InputError(f"A list of splits cannot use {option('groups')}. Leave one of them out.")
    rows = np.arange(len(labels))
    splits = check_cv(cv, labels, classifier=True).split(features, labels, groups, **metadata)
    folds = [(rows[train], rows[test]) for train, test in splits]
    _check_folds(folds, labels)
    return folds


def _check_folds(folds: list[Fold], labels: Array) -> None:
    if not folds:
        raise InputError(f"{option('cv')} gave no splits. A generator can be used only once.")
    repeated = int((np.bincount(np.concatenate([test for _, test in folds])) > 1).sum())
    if repeated:
        raise InputError(
            f"{option('cv')} tests {plural(repeated, 'row')} more than once, which would count "
            "the same evidence twice. Use folds whose test rows do not overlap, such as "
            "StratifiedKFold, GroupKFold or TimeSeriesSplit."
        )
    for number, (train, _) in enumerate(folds, 1):
        if len(np.unique(labels[train])) < 2:
            raise InputError(
                f"Fold {number} of {option('cv')} trains on only one class. "
                "Use stratified folds, or add rows of the rarer class."
            )


def require_whole_clusters(folds: list[Fold], ids: Any) -> None:
    codes = encode(ids, "groups").codes
    for number, (train, test) in enumerate(folds, 1):
        if divided := len(np.intersect1d(codes[train], codes[test])):
            raise InputError(
                f"Fold {number} of cv both trains on and tests {plural(divided, 'group')}, so its "
                "scores would flatter the model on new ones. With cluster_by_group, give cv a "
                "number of folds, or a splitter that keeps groups whole, such as GroupKFold."
            )


def weight_keyword(estimator: BaseEstimator) -> str | None:
    """The name under which `fit` takes weights when metadata routing is off, if it takes any.

    A `fit` with `**params` does not say: some wrappers pass weights on, and others refuse them.
    """
    if isinstance(estimator, Pipeline):
        step, model = estimator.steps[-1]
        keyword = weight_keyword(model)
        return keyword and f"{step}__{keyword}"
    if isinstance(estimator, BaseSearchCV) or type(estimator) is RFE:
        return weight_keyword(estimator.estimator)
    if isinstance(estimator, VotingClassifier | StackingClassifier):
        members = [
            *dict(estimator.estimators).values(),
            getattr(estimator, "final_estimator", None),
        ]
        keywords = {weight_keyword(each) for each in members if each not in ("drop", None)}
        return "sample_weight" if keywords == {"sample_weight"} else None
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def out_of_fold_scores(
    estimator: BaseEstimator,
    features: Any,
    labels: Array,
    fit_parameters: Mapping[str, object],
    folds: list[Fold],
    method: str,
    n_jobs: int | None,
) -> tuple[Array, Array]:
    """The rows that the folds test, and the response to each of a model trained without it."""
    is_pairwise = get_tags(estimator).input_tags.pairwise

    def features_of(rows: Array, train: Array) -> Any:
        part = _safe_indexing(features, rows)
        return _safe_indexing(part, train, axis=1) if is_pairwise else part

    def fit_and_score(train: Array, test: Array) -> Array:
        parameters = dict(fit_parameters)
        for name, value in fit_parameters.items():
            if _length(value) == len(labels):
                parameters[name] = _safe_indexing(indexable(value)[0], train)
        model = clone(estimator).fit(features_of(train, train), labels[train], **parameters)
        return respond(model, features_of(test, train), method)

    scores = Parallel(n_jobs)(delayed(fit_and_score)(*fold) for fold in folds)
    return np.concatenate([test for _, test in folds]), np.concatenate(scores)


def _length(value: object) -> int | None:
    """A fit parameter with one entry for each row is split along with the rows."""
    if isinstance(value, list | tuple):
        return len(value)
    return next(iter(getattr(value, "shape", ())), None)
