"""Train a model, and score rows that it was not trained on.

Without a confidence level, the threshold is picked on cross-validated scores and the model is
refitted on all the rows. A guarantee does not survive that: a refit scores differently from the
folds' models, and so does their mean, which is smoother than any of them. So with a confidence
level, the rows are split once (the hold-out method) and the model that was tested is the one that
predicts. That assumes nothing of the model, only that the held-out rows are like new ones.
"""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import (
    BaseCrossValidator,
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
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
Metadata = dict[str, Any]  # keywords for a `fit` or a `split`
Splits: TypeAlias = int | str | BaseCrossValidator | Iterable[Fold] | None

_DEFAULT_FOLDS = 5
_SEED = 0  # The same rows give the same model and threshold.


def number_of_folds(cv: Splits) -> int | None:
    """Return the number of folds, if that is all that `cv` says."""
    if cv is None:
        return _DEFAULT_FOLDS
    return int(cv) if isinstance(cv, Integral) else None


def split(
    cv: Splits, features: Any, labels: Array, groups: Any = None, **metadata: Any
) -> list[Fold]:
    """Return the folds of `cv`. A number of folds is stratified, and keeps any groups whole."""
    n_folds = number_of_folds(cv)
    if groups is not None and n_folds is not None:
        cv = StratifiedGroupKFold(n_folds)
    elif groups is not None and not hasattr(cv, "split"):
        raise InputError(f"A list of splits cannot use {option('groups')}. Leave one of them out.")
    rows = np.arange(len(labels))
    splits = check_cv(cv, labels, classifier=True).split(features, labels, groups, **metadata)
    folds = [(rows[train], rows[test]) for train, test in splits]
    _check_folds(folds, labels)
    return folds


def hold_out(cv: Any, features: Any, labels: Array, groups: Any = None, **metadata: Any) -> Fold:
    """Merge the later half of the folds into one, so that a single model is tested on them all."""
    n_folds = number_of_folds(cv)
    if type(cv) in (KFold, StratifiedKFold) and not cv.shuffle:
        n_folds = cv.n_splits
    if n_folds is not None:  # The last rows of a sorted table are no random sample of it.
        splitter = StratifiedKFold if groups is None else GroupKFold
        cv = splitter(n_folds, shuffle=True, random_state=_SEED)
    folds = split(cv, features, labels, groups, **metadata)
    later = folds[len(folds) // 2 :]
    test = np.sort(np.concatenate([rows for _, rows in later]))
    first_train, _ = later[0]
    fold = np.setdiff1d(first_train, test), test
    _check_folds([fold], labels)
    return fold


def hold_out_counts(cv: Splits, counts: Array) -> Array:
    """Draw how many of the observations that each row stands for are held out."""
    n_folds = number_of_folds(cv)
    if n_folds is None or n_folds < 2:
        raise InputError(
            "With frequency weights and a confidence level, each row's count is divided between "
            "training and testing, which a splitter cannot do. Give cv a number from 2 up."
        )
    share = 1 - (n_folds // 2) / n_folds
    return np.random.default_rng(_SEED).binomial(counts.astype(np.int64), share).astype(float)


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
    for train, test in folds:
        if divided := len(np.intersect1d(codes[train], codes[test])):
            raise InputError(
                f"cv both trains on and tests {plural(divided, 'group')}, so its scores would "
                "flatter the model on new ones. Give cv a number of folds, or a splitter that "
                "keeps groups whole, such as GroupKFold."
            )


def weight_keyword(estimator: BaseEstimator) -> str | None:
    """Return the name under which `fit` takes weights without metadata routing, if any.

    A `fit` with `**params` does not say: some wrappers pass weights on, and others refuse them.
    """
    if isinstance(estimator, Pipeline):
        step, model = estimator.steps[-1]
        keyword = weight_keyword(model)
        return None if keyword is None else f"{step}__{keyword}"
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


def fit_fold(
    estimator: BaseEstimator, features: Any, labels: Array, fit_params: Metadata, train: Array
) -> BaseEstimator:
    """Fit a copy of the model on some rows. A parameter with an entry for each row goes along."""
    params = dict(fit_params)
    for name, value in fit_params.items():
        if _length(value) == len(labels):
            params[name] = _safe_indexing(indexable(value)[0], train)
    own_rows = features_for(estimator, _safe_indexing(features, train), train)
    return clone(estimator).fit(own_rows, labels[train], **params)


def features_for(model: BaseEstimator, features: Any, train: Array | None) -> Any:
    """Of a precomputed kernel, keep the columns of the rows that the model was trained on."""
    if train is not None and get_tags(model).input_tags.pairwise:
        return _safe_indexing(indexable(features)[0], train, axis=1)
    return features


def out_of_fold_scores(
    estimator: BaseEstimator,
    features: Any,
    labels: Array,
    fit_params: Metadata,
    folds: list[Fold],
    method: str,
    n_jobs: int | None,
) -> tuple[Array, Array]:
    """Return the rows that the folds test, and the response of a model trained without each."""

    def fit_and_score(train: Array, test: Array) -> Array:
        model = fit_fold(estimator, features, labels, fit_params, train)
        return respond(model, features_for(model, _safe_indexing(features, test), train), method)

    scores = Parallel(n_jobs)(delayed(fit_and_score)(*fold) for fold in folds)
    return np.concatenate([test for _, test in folds]), np.concatenate(scores)


def _length(value: object) -> int | None:
    if isinstance(value, list | tuple):
        return len(value)
    shape = getattr(value, "shape", ())
    return shape[0] if shape else None
