"""A scikit-learn classifier that picks its own threshold."""

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar, Self, Unpack

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, _safe_indexing, assert_all_finite, column_or_1d, get_tags, indexable
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from thresholds.api.sweep import sweep_arrays
from thresholds.core.arguments import boolean, choice
from thresholds.core.errors import InputError
from thresholds.core.guidance import guided
from thresholds.core.stored import State, Stored
from thresholds.core.tally import Array
from thresholds.core.text import listing, plural
from thresholds.decide.goal import LIMIT_KEYWORDS, Goal, Limits, Objective, takes_limits
from thresholds.decide.search import or_raise, search
from thresholds.estimator.responses import (
    ResponseMethod,
    methods_to_try,
    positive_label,
    positive_scores,
    respond,
    scoring_method,
)
from thresholds.estimator.training import (
    Splits,
    out_of_fold_scores,
    require_whole_clusters,
    split,
    weight_keyword,
)
from thresholds.inputs.clusters import with_clusters
from thresholds.inputs.labels import Label
from thresholds.inputs.origin import Origin
from thresholds.inputs.rows import Gaps, select_rows
from thresholds.stats.designs import WeightKind

_PICK_KEYWORDS = ("maximize", "cost_fp", "cost_fn", "confidence_level", *LIMIT_KEYWORDS)


Metadata = dict[str, Any]  # keywords for a `fit` or a `split`


def _model_has(method: str) -> Callable[[BaseEstimator], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class ThresholdClassifier(Stored, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A binary classifier that decides by the threshold that `Sweep.pick` chooses.

    Parameters
    ----------
    estimator : estimator
        A classifier with `predict_proba` or `decision_function`.
    maximize, cost_fp, cost_fn, confidence_level : optional
        As in `Sweep.pick`.
    pos_label, weight_kind : optional
        As in `sweep`. Where the labels leave doubt and there is no `pos_label`, it warns and takes
        `classes_[1]`.
    cv : int, splitter, list of splits or "prefit", default 5
        A number gives stratified folds.
    cluster_by_group : bool, default False
        Take the `groups` given to `fit` as the `cluster` of `sweep`, so that a confidence level
        allows for related rows. No group may be both trained on and tested in one fold.
    response_method : {"auto", "predict_proba", "decision_function"}, default "auto"
        Which scores to use. "auto" takes the first of the two that the model has.
    n_jobs : int, optional
        How many folds to fit at once.
    **limits : float, optional
        Requirements, as in `Sweep.pick`.

    Attributes
    ----------
    threshold_ : float
        Rows that score this much or more are given the positive label. It is in the model's own
        units, so with a decision function and a positive label of `classes_[0]` it is this much or
        less, and `point_.lower_is_positive` is true.
    point_ : OperatingPoint
        The pick.
    sweep_ : Sweep
        The sweep of the out-of-fold or held-out scores.
    estimator_ : estimator
        The fitted model.

    Notes
    -----
    It picks on out-of-fold scores and then refits on all the rows, so a `confidence_level` is
    approximate. For the exact guarantee, wrap a fitted model in `FrozenEstimator` (or give
    `cv="prefit"`) and call `fit` with rows that the model has not seen.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(2000, random_state=0)
    >>> model = th.ThresholdClassifier(LogisticRegression(), min_precision=0.95).fit(X, y)
    >>> model.point_.precision >= 0.95, model.predict(X).shape
    (True, (2000,))
    """

    # It uses these itself, so under metadata routing they need no request.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    @guided
    @takes_limits
    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        maximize: Objective | None = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        confidence_level: float | None = None,
        pos_label: Label = None,
        weight_kind: WeightKind | None = None,
        cv: Splits = 5,
        cluster_by_group: bool = False,
        response_method: ResponseMethod = "auto",
        n_jobs: int | None = None,
        **limits: Unpack[Limits],
    ) -> None:
        self.estimator = estimator
        self.maximize = maximize
        self.cost_fp = cost_fp
        self.cost_fn = cost_fn
        self.confidence_level = confidence_level
        self.pos_label = pos_label
        self.weight_kind = weight_kind
        self.cv = cv
        self.cluster_by_group = cluster_by_group
        self.response_method = response_method
        self.n_jobs = n_jobs
        for keyword in LIMIT_KEYWORDS:
            setattr(self, keyword, limits.get(keyword))

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: object
    ) -> Self:
        """Pick a threshold, and fit the model unless it is fitted.

        Parameters
        ----------
        X, y : array_like
            The features and the labels.
        sample_weight : array_like, optional
            Weights, which count in training and in the pick.
        groups : array_like, optional
            Rows that share a value stay in one fold. With `cluster_by_group`, they are a cluster.
        **fit_params
            Passed to the model's own `fit`. Under metadata routing, to the model and the splitter
            as they request.

        Returns
        -------
        ThresholdClassifier
            Itself.

        Raises
        ------
        InfeasibleError
            If no threshold meets the requirements.
        """
        goal = Goal.parse(**{name: getattr(self, name) for name in _PICK_KEYWORDS})
        methods_to_try(self.response_method)
        X, y, groups = indexable(X, _as_labels(y), groups)
        clusters = self._clusters(groups)
        if clusters is not None and not self._makes_folds():
            groups = None  # No splitter is left to use them.
        is_fitted = self._is_given_fitted(groups, fit_params)
        classes = _two_classes(y, self.estimator.classes_ if is_fitted else np.unique(y))
        pos_label = positive_label(classes, self.pos_label)
        self._check_before_training(goal, len(y), sample_weight, clusters)
        weights = None if sample_weight is None else np.asarray(sample_weight, float).ravel()

        model = self.estimator
        if not is_fitted:
            fit_params, split_params = self._hand_out(weights, groups, fit_params)
            folds = split(self.cv, X, y, **split_params)
            if clusters is not None:
                require_whole_clusters(folds, clusters)
            model = clone(self.estimator).fit(X, y, **fit_params)
        method = scoring_method(self.estimator, model, self.response_method)
        if is_fitted:
            rows, response = np.arange(len(y)), respond(model, X, method)
        else:
            rows, response = out_of_fold_scores(
                self.estimator, X, y, fit_params, folds, method, self.n_jobs
            )
        scores, lower = positive_scores(response, classes, pos_label)
        weights = None if weights is None else weights[rows]
        origin = Origin.parse(
            pos_label, lower, weight_kind=self.weight_kind, weighted=weights is not None
        )
        clusters = None if clusters is None else _safe_indexing(clusters, rows)
        swept = sweep_arrays(origin, y[rows], scores, weights, clusters)
        point = or_raise(search(swept, goal))

        self.estimator_, self.classes_, self._method = model, classes, method
        self.sweep_, self.point_, self.threshold_ = swept, point, point.threshold
        return self

    def _clusters(self, groups: Any) -> Any:
        if not boolean("cluster_by_group", self.cluster_by_group):
            return None
        if groups is None:
            raise InputError(
                "cluster_by_group needs each row's group: fit(X, y, groups=ids). Inside a search, "
                "a Pipeline or cross_validate, enable metadata routing so that they arrive."
            )
        return groups

    def _holds_fitted_model(self) -> bool:
        return isinstance(self.cv, str) or isinstance(self.estimator, FrozenEstimator)

    def _makes_folds(self) -> bool:
        """Whether there is a splitter, rather than a fitted model or a list of splits."""
        is_splitter = isinstance(self.cv, Integral | None) or hasattr(self.cv, "split")
        return is_splitter and not self._holds_fitted_model()

    def _check_before_training(self, goal: Goal, n_rows: int, weights: Any, clusters: Any) -> None:
        origin = Origin.parse(weight_kind=self.weight_kind, weighted=weights is not None)
        rows = select_rows(origin, [Gaps(origin.label_name, n_rows, None)], weights)
        rows.require_some()
        with_clusters(rows, clusters)  # It names the rows that lack an id.
        goal.validate_for_rows(origin, rows.total_weight or n_rows)

    def _from_state(self, state: State) -> State:
        """A pickle lacks the arguments that were added after it was written."""
        return dict.fromkeys(LIMIT_KEYWORDS) | {"cluster_by_group": False} | state

    def _is_given_fitted(self, groups: Any, fit_params: Metadata) -> bool:
        """Whether the rows are held-out data for a model that is not to be trained."""
        if not self._holds_fitted_model():
            return False
        if isinstance(self.cv, str):
            choice("cv", self.cv, ["prefit"])
        check_is_fitted(
            self.estimator,
            msg="With cv='prefit' or FrozenEstimator, %(name)s must already be fitted. To keep it "
            "fitted through clone or a search, fit it and then wrap it in FrozenEstimator.",
        )
        unused = [*fit_params, *["groups"] * (groups is not None)]
        unused += ["cv"] * (not isinstance(self.cv, str | Integral | None))
        if unused:
            raise InputError(
                f"The model is already fitted, so {listing(unused)} would have no effect. "
                "Leave that out, or pass a model to be trained."
            )
        return True

    def _hand_out(
        self, weights: Array | None, groups: Any, given: Metadata
    ) -> tuple[Metadata, Metadata]:
        """What the model's `fit` gets, and what the splitter gets."""
        if get_config()["enable_metadata_routing"]:
            own = {"sample_weight": weights, "groups": groups}
            own = {name: value for name, value in own.items() if value is not None}
            routed = process_routing(self, "fit", **own, **given)
            # A splitter that makes no request about groups gets them, as it does without routing.
            is_silent = "groups" not in get_routing_for_object(self.cv).split.requests
            unasked = {"groups": groups} if is_silent else {}
            return routed.estimator.fit, unasked | routed.splitter.split
        if weights is not None and (keyword := weight_keyword(self.estimator)):
            given = {keyword: weights} | given
        elif weights is not None:
            warnings.warn(
                f"{type(self.estimator).__name__}, or a model inside it, takes no sample_weight "
                "without metadata routing, so the weights count in the choice of a threshold but "
                "not in training.",
                stacklevel=3,
            )
        return given, {"groups": groups}

    def predict(self, X: Any) -> Array:
        """Decide by the threshold.

        Parameters
        ----------
        X : array_like
            The features.

        Returns
        -------
        ndarray
            The positive label where the score reaches `threshold_`, and elsewhere the other.
        """
        check_is_fitted(self)
        response = respond(self.estimator_, X, self._method)
        scores, _ = positive_scores(response, self.classes_, self.sweep_.pos_label)
        flagged = self.point_.predict(scores)
        is_second = self.classes_[1] == self.sweep_.pos_label
        return self.classes_[(flagged == is_second).astype(int)]

    @available_if(_model_has("predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """The model's own probabilities, which the threshold does not change.

        Parameters
        ----------
        X : array_like
            The features.

        Returns
        -------
        ndarray
            A column for each class.
        """
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @available_if(_model_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> Array:
        """The model's own log probabilities, which the threshold does not change.

        Parameters
        ----------
        X : array_like
            The features.

        Returns
        -------
        ndarray
            A column for each class.
        """
        check_is_fitted(self)
        return self.estimator_.predict_log_proba(X)

    @available_if(_model_has("decision_function"))
    def decision_function(self, X: Any) -> Array:
        """The model's own decision function, which the threshold does not change.

        Parameters
        ----------
        X : array_like
            The features.

        Returns
        -------
        ndarray
            A score for each row.
        """
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    @property
    def n_features_in_(self) -> int:
        """The number of features that the model was fitted on."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        """The names of those features, if they had names."""
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """What `fit` uses itself, and what it hands to the model and to the splitter.

        Returns
        -------
        MetadataRouter
            For scikit-learn's routing.
        """
        own = super().get_metadata_routing()
        if not (self.cluster_by_group or self._makes_folds()):  # Any are for an outer splitter.
            own.fit.add_request(param="groups", alias=False)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(own)
        if self._holds_fitted_model():
            return router
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        to_split = MethodMapping().add(caller="fit", callee="split")
        router.add(estimator=self.estimator, method_mapping=to_fit)
        return router.add(splitter=self.cv, method_mapping=to_split)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _as_labels(y: Any) -> Array:
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


def _two_classes(y: Array, classes: Array) -> Array:
    if len(classes) != 2:
        raise InputError(
            "Only binary classification is supported. Found "
            f"{plural(len(classes), 'class', 'classes')}: {listing(classes.tolist())}. "
            "Make the labels one class against the rest."
        )
    if unknown := [label for label in np.unique(y).tolist() if label not in classes.tolist()]:
        raise InputError(
            f"y holds {listing(unknown)}, but the model was fitted on "
            f"{listing(classes.tolist())}. Use the same labels."
        )
    return classes
