"""A scikit-learn classifier that picks its own threshold."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self, Unpack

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

from thresholds.api.diagnostics import ranks_backwards
from thresholds.api.sweep import Sweep, sweep_arrays
from thresholds.core.arguments import boolean, choice
from thresholds.core.errors import InfeasibleError, InputError, warn
from thresholds.core.stored import State, Stored
from thresholds.core.tally import Array
from thresholds.core.text import decimal, listing, option, plural
from thresholds.decide.goal import LIMIT_KEYWORDS, Goal, Limits, Objective, takes_limits
from thresholds.decide.point import OperatingPoint
from thresholds.decide.search import or_raise, search
from thresholds.estimator.responses import (
    NegatedDetector,
    ResponseMethod,
    anomaly_label,
    check_anomaly_label,
    is_detector,
    methods_to_try,
    positive_label,
    positive_scores,
    respond,
    scoring_method,
)
from thresholds.estimator.training import (
    Metadata,
    Splits,
    features_for,
    fit_fold,
    hold_out,
    hold_out_counts,
    number_of_folds,
    out_of_fold_scores,
    require_whole_clusters,
    split,
    weight_keyword,
)
from thresholds.inputs.clusters import with_clusters
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import Provenance
from thresholds.inputs.rows import Gaps, select_rows
from thresholds.stats.designs import WeightKind

_PICK_KEYWORDS = ("maximize", "cost_fp", "cost_fn", "confidence_level", *LIMIT_KEYWORDS)


class _Scored(NamedTuple):
    """The model that is to predict, and the evidence on which its threshold is picked."""

    model: BaseEstimator
    method: str
    rows: Array
    response: Array  # for each of `rows`, from a model that was not trained on it
    weights: Array | None  # for all the rows: what each weighs in the pick
    train: Array | None = None  # the columns of a precomputed kernel that `model` takes


def _model_has(method: str) -> Callable[[BaseEstimator], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class ThresholdClassifier(Stored, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A binary classifier that decides by the threshold that `Sweep.pick` chooses.

    Parameters
    ----------
    estimator : estimator
        A classifier with `predict_proba` or `decision_function`, or an outlier detector.
    maximize, cost_fp, cost_fn, confidence_level : optional
        As in `Sweep.pick`.
    pos_label, weight_kind : optional
        As in `sweep`. Where the labels leave doubt, requirements and costs need `pos_label`.
        Without those it warns and takes `classes_[1]`. For an outlier detector, the positive
        class is the anomalies: of the labels -1 and 1, that is -1.
    cv : int, splitter, list of splits or "prefit", default 5
        A number gives stratified folds. With a confidence level, the later half of the folds is
        held out, which is three of five.
    cluster_by_group : bool, optional
        Take the `groups` given to `fit` as the `cluster` of `sweep`, so that a confidence level
        allows for related rows. No group may be both trained on and tested in one fold. By
        default it does so if there are both groups and a confidence level.
    response_method : {"auto", "predict_proba", "decision_function"}, default "auto"
        Which scores to use. "auto" takes the first of the two that the model has.
    n_jobs : int, optional
        How many folds to fit at once.
    **limits : float, optional
        Requirements, as in `Sweep.pick`.

    Attributes
    ----------
    threshold_ : float
        Rows that score this much or more are given the positive label. It is in the units of
        `estimator_`, so with a decision function and a positive label of `classes_[0]` it is this
        much or less, and `point_.lower_is_positive` is true.
    point_ : OperatingPoint
        The pick.
    sweep_ : Sweep
        The sweep of the out-of-fold or held-out scores.
    estimator_ : estimator
        The fitted model. If it is an outlier detector and `classes_[1]` means an anomaly, its
        decision function is negated, and `estimator_.detector` is the detector itself.

    Notes
    -----
    Without a `confidence_level`, it picks on out-of-fold scores and then refits on all the rows.
    With one, it trains on some rows, certifies on the others and does not refit, so the guarantee
    is about the very model that predicts. For a model that is already fitted, wrap it in
    `FrozenEstimator` (or give `cv="prefit"`) and call `fit` with rows that it has not seen.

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
    # With a precomputed kernel, the columns that belong to the rows that the model was trained on.
    _train: Array | None = None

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
        cluster_by_group: bool | None = None,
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
            Weights, which count in training and in the pick. Under metadata routing, in each as
            requested.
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
        classes = np.unique(y)
        if self._holds_fitted_model():
            self._check_fitted_model(groups, fit_params)
            classes = getattr(self.estimator, "classes_", classes)  # A detector has none.
        _check_two_classes(y, classes)
        # scikit-learn requires a classifier with default settings to take any two labels.
        may_guess = not goal.requirements and goal.costs is None
        pos_label = positive_label(self.estimator, classes, self.pos_label, may_guess=may_guess)
        is_weighted = sample_weight is not None and self._request("sample_weight") is not False
        self._check_before_training(goal, len(y), sample_weight if is_weighted else None, clusters)
        weights = None if sample_weight is None else np.asarray(sample_weight, float).ravel()

        if self._holds_fitted_model():
            scored = self._score_fitted_model(X, y, weights)
        elif goal.confidence_level is None:
            scored = self._cross_validate(X, y, weights, groups, clusters, fit_params)
        else:
            scored = self._hold_out(X, y, weights, groups, clusters, fit_params)

        model, rows, response = scored.model, scored.rows, scored.response
        if is_detector(model):
            anomaly = anomaly_label(classes, pos_label)
            check_anomaly_label(y[rows], anomaly, response)
            if anomaly == classes[1]:  # A classifier's decision function is high for that class.
                model, response = NegatedDetector(model), -response
        scores, lower = positive_scores(response, classes, pos_label)
        provenance = Provenance.parse(
            pos_label, lower, weight_kind=self.weight_kind, weighted=is_weighted
        )
        # The training rows also show what a row that was never drawn may weigh.
        design = provenance.design.as_held_out_from(y == pos_label, weights)
        swept = sweep_arrays(
            replace(provenance, design=design),
            y[rows],
            scores,
            _take(scored.weights, rows) if is_weighted else None,
            _take(clusters, rows),
        )
        _warn_if_backwards(swept)
        n_samples = weights.sum() if is_weighted and weights is not None else len(y)
        point = _pick(swept, goal, n_samples)

        self.estimator_, self.classes_ = model, classes
        self._method, self._train = scored.method, scored.train
        self.sweep_, self.point_, self.threshold_ = swept, point, point.threshold
        return self

    def _score_fitted_model(self, X: Any, y: Array, weights: Array | None) -> _Scored:
        method = scoring_method(self.estimator, self.estimator, self.response_method)
        response = respond(self.estimator, X, method)
        return _Scored(self.estimator, method, np.arange(len(y)), response, weights)

    def _cross_validate(
        self, X: Any, y: Array, weights: Array | None, groups: Any, clusters: Any, given: Metadata
    ) -> _Scored:
        """Score every fold with a model of its own, and refit on all the rows."""
        fit_params, split_params = self._route(weights, groups, given)
        folds = split(self.cv, X, y, **split_params)
        if clusters is not None:
            require_whole_clusters(folds, clusters)
        model = clone(self.estimator).fit(X, y, **fit_params)
        method = scoring_method(self.estimator, model, self.response_method)
        rows, response = out_of_fold_scores(
            self.estimator, X, y, fit_params, folds, method, self.n_jobs
        )
        return _Scored(model, method, rows, response, weights)

    def _hold_out(
        self, X: Any, y: Array, weights: Array | None, groups: Any, clusters: Any, given: Metadata
    ) -> _Scored:
        """Train one model on some of the rows, and score the others with it."""
        is_grouped = groups is not None or clusters is not None
        design = Provenance.parse(weight_kind=self.weight_kind, weighted=weights is not None).design
        if weights is not None and design.counts_rows and not is_grouped:
            # A row stands for many observations, and whole rows would be no random sample of those.
            held_out = hold_out_counts(self.cv, weights)
            fit_params, _ = self._route(weights - held_out, groups, given)
            train, test = np.flatnonzero(weights > held_out), np.flatnonzero(held_out)
            weights = held_out
        else:
            fit_params, split_params = self._route(weights, groups, given)
            train, test = hold_out(self.cv, X, y, **split_params)
        if clusters is not None:
            require_whole_clusters([(train, test)], clusters)
        model = fit_fold(self.estimator, X, y, fit_params, train)
        method = scoring_method(model, model, self.response_method)
        response = respond(model, features_for(model, _take(X, test), train), method)
        is_pairwise = get_tags(model).input_tags.pairwise
        return _Scored(model, method, test, response, weights, train if is_pairwise else None)

    def _clusters(self, groups: Any) -> Any:
        """Return each row's cluster, or None if the rows are taken to be independent."""
        if self.cluster_by_group is None:
            is_wanted = self.confidence_level is not None and self._request("groups") is not False
            return groups if is_wanted else None
        if not boolean("cluster_by_group", self.cluster_by_group):
            return None
        if groups is None:
            raise InputError(
                "cluster_by_group needs each row's group: fit(X, y, groups=ids). Inside a search, "
                "a Pipeline or cross_validate, enable metadata routing so that they arrive."
            )
        return groups

    def _request(self, name: str) -> bool | str | None:
        """Return what `set_fit_request` said. What it declined may still arrive for the model."""
        if not get_config()["enable_metadata_routing"]:
            return True
        return super().get_metadata_routing().fit.requests[name]

    def _holds_fitted_model(self) -> bool:
        return isinstance(self.cv, str) or isinstance(self.estimator, FrozenEstimator)

    def _makes_folds(self) -> bool:
        """Whether there is a splitter, rather than a fitted model or a list of splits."""
        is_splitter = number_of_folds(self.cv) is not None or hasattr(self.cv, "split")
        return is_splitter and not self._holds_fitted_model()

    def _check_before_training(self, goal: Goal, n_rows: int, weights: Any, clusters: Any) -> None:
        provenance = Provenance.parse(weight_kind=self.weight_kind, weighted=weights is not None)
        rows = select_rows(provenance, [Gaps(provenance.label_name, n_rows, None)], weights)
        rows.require_some()
        with_clusters(rows, clusters)  # It names the rows that lack an id.
        goal.validate_for_rows(provenance, rows.total_weight or n_rows)

    def _from_state(self, state: State) -> State:
        """Fill in what was added after a pickle was written."""
        return dict.fromkeys(LIMIT_KEYWORDS) | {"cluster_by_group": False} | state

    def _check_fitted_model(self, groups: Any, fit_params: Metadata) -> None:
        """Refuse a model that is not fitted after all, and arguments that only training uses."""
        if isinstance(self.cv, str):
            choice("cv", self.cv, ["prefit"])
        check_is_fitted(
            self.estimator,
            msg="With cv='prefit' or FrozenEstimator, %(name)s must already be fitted. To keep it "
            "fitted through clone or a search, fit it and then wrap it in FrozenEstimator.",
        )
        unused = list(fit_params)
        if groups is not None:
            unused.append("groups")
        if not isinstance(self.cv, str) and number_of_folds(self.cv) is None:
            unused.append("cv")
        if unused:
            raise InputError(
                f"The model is already fitted, so {listing(unused)} would have no effect. "
                "Leave that out, or pass a model to be trained."
            )

    def _route(
        self, weights: Array | None, groups: Any, given: Metadata
    ) -> tuple[Metadata, Metadata]:
        """Return the keywords of the model's `fit`, and those of the splitter."""
        if get_config()["enable_metadata_routing"]:
            own = {"sample_weight": weights, "groups": groups}
            own = {name: value for name, value in own.items() if value is not None}
            routed = process_routing(self, "fit", **own, **given)
            is_renamed = weights is not None and isinstance(self._request("sample_weight"), str)
            if is_renamed and get_routing_for_object(self.estimator).consumes(
                "fit", ["sample_weight"]
            ):
                raise InputError(
                    "The pick requests its weights under another name and the model requests "
                    "sample_weight, but both arrive as sample_weight. Give the model's a name too: "
                    "set_fit_request(sample_weight='train_weight')."
                )
            # A splitter that makes no request about groups gets them, as it does without routing.
            is_silent = "groups" not in get_routing_for_object(self.cv).split.requests
            unasked = {"groups": groups} if is_silent else {}
            return routed.estimator.fit, unasked | routed.splitter.split
        if weights is not None and (keyword := weight_keyword(self.estimator)):
            given = {keyword: weights} | given
        elif weights is not None:
            warn(
                f"{type(self.estimator).__name__}, or a model inside it, takes no sample_weight "
                "without metadata routing, so the weights count in the choice of a threshold but "
                "not in training.",
                UserWarning,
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
        response = np.asarray(self._respond(self._method, X))
        scores, _ = positive_scores(response, self.classes_, self.sweep_.pos_label)
        flagged = self.point_.predict(scores)
        is_second = self.classes_[1] == self.sweep_.pos_label
        return self.classes_[(flagged == is_second).astype(int)]

    def _respond(self, method: str, X: Any) -> Array:
        check_is_fitted(self)
        return getattr(self.estimator_, method)(features_for(self.estimator_, X, self._train))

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
        return self._respond("predict_proba", X)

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
        return self._respond("predict_log_proba", X)

    @available_if(_model_has("decision_function"))
    def decision_function(self, X: Any) -> Array:
        """The decision function of `estimator_`, which the threshold does not change.

        Parameters
        ----------
        X : array_like
            The features.

        Returns
        -------
        ndarray
            A score for each row.
        """
        return self._respond("decision_function", X)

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


def _take(values: Any, rows: Array) -> Any:
    return None if values is None else _safe_indexing(values, rows)


def _warn_if_backwards(swept: Sweep) -> None:
    if swept.n_positives and swept.n_negatives and ranks_backwards(swept.context):
        warn(
            f"ROC AUC on rows that the model was not trained on is {decimal(swept.roc_auc)}, worse "
            f"than chance. Check that its scores point to the label {listing([swept.pos_label])}, "
            f"and that the folds of {option('cv')} are alike."
        )


def _pick(swept: Sweep, goal: Goal, n_samples: float) -> OperatingPoint:
    """Pick on the rows that were scored, out of the `n_samples` that `fit` was given."""
    is_part = not np.isclose(swept.n_samples, n_samples)
    # A limit on the number of rows flagged is about all of them.
    whole = swept.project(volume=n_samples) if is_part and goal.count_limits.requirements else swept
    try:
        return or_raise(search(whole.context, goal.calling_on(Sweep)))
    except InfeasibleError as error:
        if is_part:
            error.add_note(
                f"This is about the {swept.n_samples / n_samples:.0%} of the data that cv held out "
                "from training."
            )
        raise


def _as_labels(y: Any) -> Array:
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


def _check_two_classes(y: Array, classes: Array) -> None:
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
