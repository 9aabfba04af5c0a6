"""`compare` and the `Comparison` that it returns."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from thresholds.api.diagnostics import warn_about_each
from thresholds.api.sweep import Library, Sweep, frame, rows_of, sweep_rows
from thresholds.comparing import pairs, text
from thresholds.comparing.deployed import Deployed, baseline_under, goal_under, judge_at
from thresholds.comparing.pairs import AucTest, Contrast, Crossings, Difference, Flips, SharedRows
from thresholds.comparing.ranking import (
    AVERAGE_PRECISION,
    ROC_AUC,
    Ranking,
    judge,
    judged_by,
    parse_goal,
)
from thresholds.core.arguments import boolean, choice, confidence, whole_number
from thresholds.core.errors import InputError
from thresholds.core.kernel import counting
from thresholds.core.markdown import Document
from thresholds.core.metrics import Cost
from thresholds.core.output import Json, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import listing, on_command_line, option, stated_percent
from thresholds.decide.context import Projection
from thresholds.decide.contexts import ReadOnly
from thresholds.decide.evidence import Status
from thresholds.decide.goal import USUAL_CONFIDENCE, Limits, Objective, takes_limits
from thresholds.decide.point import OperatingPoint
from thresholds.decide.policy import Policy
from thresholds.decide.policy_use import as_policy, projected_under, warn_if_reused
from thresholds.inputs.arrays import named_columns
from thresholds.inputs.frames import takes_names
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import Ignored, NanPolicy, Provenance, refuse_strata
from thresholds.inputs.rows import Rows
from thresholds.stats.designs import WeightKind
from thresholds.stats.resampling import Seed, generator

if TYPE_CHECKING:
    from thresholds.comparing.plots import ComparisonPlots

_USUAL_RESAMPLES = 2000
_RESAMPLES_IN_A_TAIL = 5


class Comparison(Document):
    """Models judged on the same rows, each at its own operating point. Make one with `compare`.

    It is true only if it `passed`, so `assert comparison, comparison` works as a gate.

    Examples
    --------
    >>> spam = th.load_example()
    >>> models = {"old": spam["boosting"], "new": spam["logistic"]}
    >>> c = th.compare(spam["label"], models, min_precision=0.9, baseline="old")
    >>> c.winner, c.passed, c.regressed
    ('old', False, {'old': False, 'new': True})
    """

    context: Ranking

    def __init__(self, ranking: Ranking) -> None:
        vars(self).update(context=ranking)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A comparison is read-only: cannot set {name}.")

    @property
    def sweeps(self) -> Mapping[str, Sweep]:
        """Each model's sweep."""
        return ReadOnly({name: Sweep(each) for name, each in self.context.contexts.items()})

    @property
    def points(self) -> Mapping[str, OperatingPoint | None]:
        """Each model's pick, or None if it is infeasible. With a policy, its point there."""
        models = self.context.models.items()
        return ReadOnly({name: each.point if each.is_feasible else None for name, each in models})

    @property
    def matching(self) -> Mapping[str, OperatingPoint]:
        """With a policy, the point at which each other model flags as many rows as the baseline."""
        return ReadOnly(self.context.matching if isinstance(self.context, Deployed) else {})

    @property
    def winner(self) -> str | None:
        """The model that is shown to beat all the others, if there is one."""
        return self.context.winner

    @property
    def reason(self) -> str:
        """Why the winner won, or why there is none."""
        return text.reason(self.context)

    @property
    def baseline(self) -> str | None:
        """The model that the others are held to, if one was named."""
        return self.context.baseline

    @property
    def regressed(self) -> Mapping[str, bool]:
        """Whether each model is shown to be worse than the baseline."""
        return ReadOnly({name: self.context.has_regressed(name) for name in self.sweeps})

    @property
    def findings(self) -> Mapping[str, str]:
        """A line on how each model did."""
        return ReadOnly({n: text.finding(self.context, n) for n in self.sweeps})

    @property
    def passed(self) -> bool:
        """True only if `status` is "pass"."""
        return self.status == "pass"

    @property
    def status(self) -> Status:
        """It is "fail" when every model fails its check, or one has regressed from the baseline.

        It is "inconclusive" when the labels are too few to show that any model is feasible, or when
        dropped rows, or a row or cluster that the sample lacks, could hide a regression. With a
        policy, a model that is shown to miss a requirement fails. One that is only seen to miss it,
        or that does worse in that rate and is not shown to meet it, is inconclusive.
        """
        return self.context.status

    def __bool__(self) -> bool:
        return self.passed

    def difference(self, first: str, second: str) -> Difference:
        """How much better `first` is where it is judged.

        Parameters
        ----------
        first, second : str
            The names of two models.

        Returns
        -------
        Difference
            The difference on this data, and an interval for the true one that allows for the luck
            of both picks. For a cost it is what `first` saves.

        Examples
        --------
        >>> spam = th.load_example()
        >>> models = {name: spam[name] for name in ("boosting", "logistic")}
        >>> th.compare(spam["label"], models, min_precision=0.9).difference(*models).estimate
        0.059...
        """
        return self.context.difference(*self._pair(first, second))

    def auc_test(self, first: str, second: str, confidence_level: float | None = None) -> AucTest:
        """DeLong's paired test of ROC AUC.

        Parameters
        ----------
        first, second : str
            The names of two models.
        confidence_level : float, optional
            The level of the interval; that of the comparison if left out.

        Returns
        -------
        AucTest
            For `first` less `second`, as in R's pROC. It is too sure where a model fails badly on a
            few rows, so for a verdict compare with `maximize="roc_auc"`.

        References
        ----------
        .. [1] DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.

        Examples
        --------
        >>> spam = th.load_example()
        >>> c = th.compare(spam["label"], {name: spam[name] for name in ("boosting", "logistic")})
        >>> c.auc_test("boosting", "logistic").interval
        Interval(low=0.01..., high=0.02...)
        """
        ranking = self.context
        level = ranking.confidence_level if confidence_level is None else confidence_level
        one, other = (ranking.models[name] for name in self._pair(first, second))
        return pairs.delong_test(ranking.rows, one, other, 1 - confidence(level))

    def crossings(self, first: str, second: str) -> Crossings:
        """Which of two curves is above the other on this data.

        Parameters
        ----------
        first, second : str
            The names of two models.

        Returns
        -------
        Crossings
            The `dominant` model, or the `recalls` at which the lead changes.

        Examples
        --------
        >>> c = th.compare([1, 0, 1, 0], {"a": [4, 3, 2, 1], "b": [4, 2, 3, 1]})
        >>> c.crossings("a", "b")
        Crossings(dominant='b', recalls=(), ahead=0.0, behind=0.5)
        """
        pair = self._pair(first, second)
        one, other = (self.context.models[name].context for name in pair)
        return pairs.crossings(one, other, pair)

    def flips(self, first: str, second: str) -> Flips | None:
        """The decisions that change from `first`'s point to `second`'s.

        Parameters
        ----------
        first, second : str
            The names of two models.

        Returns
        -------
        Flips or None
            None if either model is infeasible.

        Examples
        --------
        >>> c = th.compare([1, 0, 1, 0], {"a": [4, 3, 2, 1], "b": [4, 2, 3, 1]})
        >>> c.flips("a", "b")
        Flips(newly_caught=0, newly_missed=0, new_false_alarms=0, cleared_false_alarms=1)
        >>> c.flips("a", "b").right, c.flips("a", "b").wrong
        (1, 0)
        """
        one, other = (self.context.models[name] for name in self._pair(first, second))
        if not (one.is_feasible and other.is_feasible):
            return None
        return pairs.flips(self.context.rows, one.flagged, other.flagged)

    def flipped_rows(self, first: str, second: str, library: Library = "pandas") -> Any:
        """The rows behind `flips`.

        Parameters
        ----------
        first, second : str
            The names of two models.
        library : {"pandas", "polars"}, default "pandas"
            Whose frame to make. It must be installed.

        Returns
        -------
        DataFrame
            Each `row` by its position from 0, its `change` under the name that `Flips` has for it,
            and whether `second` is `right`. It is empty if either model is infeasible.

        Examples
        --------
        >>> c = th.compare([1, 0, 1, 0], {"a": [4, 3, 2, 1], "b": [4, 2, 3, 1]})
        >>> c.flipped_rows("a", "b")
           row                change  right
        0    1  cleared_false_alarms   True
        """
        columns = flipped_rows(self.context, *self._pair(first, second))
        return frame(columns, library, "flipped_rows")

    def _pair(self, first: str, second: str) -> tuple[str, str]:
        names = list(self.context.models)
        if choice("first", first, names) == choice("second", second, names):
            raise InputError(f"Both models are {listing([first])}. Name two different ones.")
        return first, second

    @cached_property
    def _intervals(self) -> text.AreaIntervals:
        """Each model's intervals for ROC AUC and average precision."""
        ranking = self.context
        level, size = ranking.confidence_level, min(ranking.n_resamples, _USUAL_RESAMPLES)
        intervals = {}
        for name, sweep in self.sweeps.items():
            resampled = sweep.bootstrap(size, ranking.seed, confidence_level=level)
            intervals[name] = {
                ROC_AUC: sweep.roc_auc_interval(level),
                AVERAGE_PRECISION: resampled.average_precision,
            }
        return intervals

    def _contrasts(self) -> list[Contrast]:
        ranking, contrasts = self.context, []
        # Judged by ROC AUC, a difference in it has one interval: the one that was tested.
        is_tested = judged_by(ranking.goal) == ROC_AUC
        alpha = ranking.alpha() if is_tested else (1 - ranking.confidence_level) / 2
        for pair in ranking.reported_pairs:
            one, other = (ranking.models[name] for name in pair)
            span = pairs.widened_auc_interval(ranking.rows, one, other, alpha)
            test, crossings, flips = self.auc_test(*pair), self.crossings(*pair), self.flips(*pair)
            contrasts.append(Contrast(*pair, test, span, crossings, flips))
        return contrasts

    @property
    def plot(self) -> ComparisonPlots:
        """The models' curves overlaid, as `plot.pr()`, `plot.roc()` and `plot.overview()`."""
        from thresholds.comparing.plots import ComparisonPlots

        return ComparisonPlots(self.context)

    def to_dict(self) -> dict[str, Json]:
        """The comparison as plain values.

        Returns
        -------
        dict
            The outcome, each model under `models`, and the reported `pairs`.

        Examples
        --------
        >>> th.compare([1, 0], {"a": [2, 1], "b": [1, 2]}).to_dict()["models"]["b"]["roc_auc"]
        0.0
        """
        ranking, some = self.context, next(iter(self.sweeps.values()))
        return jsonable(
            {
                "winner": self.winner,
                "reason": self.reason,
                "status": self.status,
                "passed": self.passed,
                "baseline": self.baseline,
                "threshold": ranking.threshold if isinstance(ranking, Deployed) else None,
                "judged_by": judged_by(ranking.goal),
                "confidence_level": ranking.confidence_level,
                "certified": ranking.goal.confidence_level is not None,
                "n_resamples": ranking.n_resamples,
                "approximate": ranking.data.design.is_approximate,
                "n_samples": some.n_samples,
                "n_positives": some.n_positives,
                "n_dropped": some.n_dropped,
                "n_clusters": some.n_clusters,
                "models": {name: self._model_dict(name) for name in self.sweeps},
                "pairs": list(map(self._pair_dict, self._contrasts())),
            }
        )

    def _model_dict(self, name: str) -> dict[str, Json]:
        sweep, model = self.sweeps[name], self.context.models[name]
        return {
            "lower_is_positive": sweep.lower_is_positive,
            "roc_auc": sweep.roc_auc,
            "roc_auc_interval": self._intervals[name][ROC_AUC],
            "average_precision": sweep.average_precision,
            "average_precision_interval": self._intervals[name][AVERAGE_PRECISION],
            "feasible": self.context.meets(name),
            "point": model.point.to_dict() if model.is_feasible else None,
            "closest": None if model.is_feasible else model.point.to_dict(),
            "regressed": self.context.has_regressed(name),
            "dropped": sweep.context.provenance.dropped.to_dict(),
            "finding": text.finding(self.context, name),
            "matching": self.matching[name].to_dict() if name in self.matching else None,
        }

    def _pair_dict(self, pair: Contrast) -> dict[str, Json]:
        flips = None
        if pair.flips is not None:
            flips = asdict(pair.flips) | {"right": pair.flips.right, "wrong": pair.flips.wrong}
        return {
            "first": pair.first,
            "second": pair.second,
            "difference": asdict(self.difference(pair.first, pair.second)),
            "auc_test": asdict(pair.auc_test),
            "roc_auc_interval": pair.auc_interval,
            "crossings": asdict(pair.crossings),
            "flips": flips,
        }

    def _brief(self) -> str:
        return " ".join([*text.gate(self.context), self.reason])

    def _parts(self) -> list[str]:
        return text.describe(self.context, self._intervals, self._contrasts())


def flipped_rows(ranking: Ranking, first: str, second: str) -> dict[str, Array]:
    """List the rows whose decision changes, each by its place among those that were given."""
    one, other = ranking.models[first], ranking.models[second]
    after = other.flagged if one.is_feasible and other.is_feasible else one.flagged
    found = pairs.flipped(ranking.rows, one.flagged, after)
    if ranking.kept is None:
        return found
    return found | {"row": np.flatnonzero(ranking.kept)[found["row"]]}


@takes_names("y_true", "scores", "sample_weight", "cluster", "value")
@takes_limits
def compare(
    y_true: ArrayLike,
    scores: Any,
    *,
    data: Any = None,
    baseline: str | None = None,
    policy: Policy | OperatingPoint | None = None,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    lower_is_positive: bool | Mapping[str, bool] = False,
    nan_policy: NanPolicy = "raise",
    weight_kind: WeightKind | None = None,
    cluster: ArrayLike | None = None,
    ignore_label: Ignored = None,
    value: ArrayLike | None = None,
    rank_by_value: bool = False,
    maximize: Objective | None = None,
    cost_fp: Cost | None = None,
    cost_fn: Cost | None = None,
    confidence_level: float | None = None,
    prevalence: float | None = None,
    volume: float | None = None,
    n_resamples: int | None = None,
    rng: Seed = 0,
    **limits: Unpack[Limits],
) -> Comparison:
    """Compare models on the same rows, each at its own pick or all at a deployed threshold.

    Parameters
    ----------
    y_true : array_like
        The true labels.
    scores : mapping, DataFrame or list of str
        Each model's scores under its name; or with `data`, the names of their columns.
    data : DataFrame, Arrow table or dict, optional
        A table, as in `sweep`, whose columns the other arguments may then name.
    baseline : str, optional
        The model to beat. `passed` is False if another is shown to be worse.
    policy : Policy or OperatingPoint, optional
        Judge every model at this threshold, by paired tests. It brings its requirements, objective,
        confidence level and projection. The baseline is the model that has the name of its score
        column. If none has, give `baseline`.
    pos_label, sample_weight, nan_policy, weight_kind, cluster, ignore_label : optional
        As in `sweep`.
    value, rank_by_value : optional
        As in `sweep`. Value is shown beside the counts, but only rows can make a winner.
    lower_is_positive : bool or mapping, default False
        As in `sweep`: for every model, or by name. A model that is not named flags high scores.
    maximize, cost_fp, cost_fn : optional
        The objective by which models are judged, as in `Sweep.pick`. With no objective and no
        requirement, they are judged by average precision. `maximize` can also be "roc_auc" or
        "average_precision", which take no requirement. With a policy on value or on a function,
        it names the metric that is tested instead.
    confidence_level : float, optional
        The level of the comparison and the intervals, 0.95 if left out. Given with a rate
        requirement, it also certifies each model's pick, and only a model that is shown to meet the
        requirements passes against a baseline.
    prevalence, volume : float, optional
        Production conditions, as in `Sweep.project`.
    n_resamples : int, optional
        The number of random splits: 2,000 if left out, or more where many models or a high level
        need them.
    rng : int or numpy.random.Generator, default 0
        The seed.
    **limits : float, optional
        Requirements, as in `Sweep.pick`.

    Returns
    -------
    Comparison
        The winner, if there is one, and how each model did.

    Raises
    ------
    InputError
        If there are fewer than two models, or the rows have weights of an unstated kind.

    Notes
    -----
    The rows are split in half at random, `n_resamples` times. To beat another, a model must pick
    its threshold on one half and be ahead on the other half in nearly every split, while its rival
    gets the benefit of the doubt. So neither having more thresholds nor meeting a requirement by
    luck makes a winner. ROC AUC picks nothing, so it is judged by DeLong's paired interval,
    widened for rare mistakes. A winner is named only when it beats every other model.

    Examples
    --------
    >>> spam = th.load_example()
    >>> models = {name: spam[name] for name in ("boosting", "logistic", "naive_bayes")}
    >>> c = th.compare(spam["label"], models, min_precision=0.9)
    >>> c.winner, c.points["logistic"].recall, c.points["naive_bayes"]
    ('boosting', 0.908..., None)
    """
    named = named_columns(scores)
    if named is None or not all(isinstance(name, str) for name in named):
        raise InputError(
            "scores must give each model's scores under a name that is text, "
            "as in {'old': a, 'new': b}, or as ['old', 'new'] with data=df."
        )
    models = {str(name): column for name, column in named.items()}
    _require_two(list(models))
    by_name = lower_is_positive if isinstance(lower_is_positive, Mapping) else None
    provenance = Provenance.parse(
        pos_label,
        False if isinstance(lower_is_positive, Mapping) else lower_is_positive,
        nan_policy,
        weight_kind,
        weighted=sample_weight is not None,
        ignore_label=ignore_label,
        has_value=value is not None,
        rank_by_value=rank_by_value,
    )
    if (deployed := as_policy(policy)) is None and policy is not None:
        raise InputError(
            f"policy takes a pick, or what load_policy returns, and not {listing([policy])}. "
            "For a bare threshold, give a sweep's at(threshold)."
        )
    return compare_rows(
        rows_of(provenance, y_true, models, sample_weight, cluster, value),
        baseline=baseline,
        confidence_level=confidence_level,
        projection=Projection.if_any(prevalence, volume),
        n_resamples=n_resamples,
        rng=rng,
        lower_is_positive_for=by_name,
        policy=deployed,
        maximize=maximize,
        cost_fp=cost_fp,
        cost_fn=cost_fn,
        **limits,
    )


def compare_rows(
    rows: Rows,
    baseline: str | None = None,
    confidence_level: float | None = None,
    projection: Projection | None = None,
    n_resamples: int | None = None,
    rng: Seed = 0,
    lower_is_positive_for: Mapping[str, bool] | None = None,
    policy: Policy | None = None,
    **keywords: object,
) -> Comparison:
    """Compare every model among valid rows. `keywords` are the objective and the limits."""
    names, provenance = list(rows.scores), rows.provenance
    _require_two(names)
    rows_by_model = split_by_model(rows, lower_is_positive_for or {})
    if policy is None:
        kind, goal = Ranking, parse_goal(**keywords)
    else:
        kind, goal = Deployed, goal_under(policy, **keywords)
        confidence_level = policy.confidence_level if confidence_level is None else confidence_level
        if baseline is None:
            baseline = baseline_under(policy, names)
    if baseline is not None:
        choice("baseline", baseline, names)
    level = USUAL_CONFIDENCE if confidence_level is None else confidence(confidence_level)
    goal = goal.for_provenance(provenance).in_rows.calling_on(Sweep)
    if goal.rates and confidence_level is not None and policy is None:
        goal = replace(goal, confidence_level=level)
    alpha = kind.alpha_among(level, len(names), goal)
    n_resamples = _enough_resamples(n_resamples, alpha, level, len(names))
    seed = int(generator(rng).integers(2**63))
    provenance.design.require_inference("A comparison")
    refuse_strata(provenance.design, "several models")

    models, n_choices = {}, 1
    for name, own in rows_by_model.items():
        context = sweep_rows(own).context
        if projection is not None:
            context = context.project(projection.prevalence, projection.volume)
        context = projected_under(policy, context, projection)
        row_cuts = _row_cuts(own, len(context))
        if policy is None:
            models[name] = judge(context, row_cuts, goal)
        else:
            models[name] = judge_at(context, row_cuts, goal, policy)
            if warn_if_reused(policy, context):
                n_choices = len(context)
    warn_about_each([model.context for model in models.values()], are_models=True)
    # Copies, since the caller's arrays may change while the comparison lives.
    weights = None if rows.weights is None else rows.weights.copy()
    squares = None if weights is None else provenance.design.squares(weights)
    shared = SharedRows(rows.positive.copy(), weights, squares)
    terms = shared, models, goal, baseline, level, n_resamples, seed, rows.kept
    if policy is None:
        return Comparison(Ranking(*terms))
    is_stated = confidence_level is not None
    return Comparison(Deployed(*terms, has_stated_level=is_stated, n_choices=n_choices))


def _row_cuts(rows: Rows, n_cuts: int) -> Array:
    """Find the strictest cut that flags each of a model's rows: past the last if it is unscored."""
    ((name, scores),) = rows.scores.items()
    scored = ~rows.unscored[name] if name in rows.unscored else slice(None)
    cuts = np.full(len(scores), n_cuts)
    cuts[scored] = counting.rank(
        scores[scored], lower_is_positive=rows.provenance.lower_is_positive
    )[1]
    return cuts


def split_by_model(rows: Rows, is_lower: Mapping[str, bool]) -> dict[str, Rows]:
    """Give each model the shared rows with its own scores, and its own direction if it has one."""
    keyword = "lower_is_positive_for" if on_command_line() else "lower_is_positive"
    models = {name: rows.of_model(name) for name in rows.scores}
    for name, given in is_lower.items():
        own, lower = models[choice(keyword, name, list(models))], boolean(keyword, given)
        if lower and own.provenance.rank_by_value:
            raise InputError(
                f"{option('rank_by_value')} needs every model's probability of the positive class, "
                f"so {option(keyword)} does not apply. Leave out either."
            )
        models[name] = replace(own, provenance=replace(own.provenance, lower_is_positive=lower))
    return models


def _require_two(names: Sequence[str]) -> None:
    if len(names) < 2:
        remedy = "Repeat --score for each." if on_command_line() else "Add another to scores."
        found = f"only {listing(names)}" if names else "none"
        raise InputError(f"A comparison needs two models or more, but has {found}. {remedy}")


def _enough_resamples(n_resamples: int | None, alpha: float, level: float, n_models: int) -> int:
    if n_resamples is None:
        return max(_USUAL_RESAMPLES, math.ceil(round(_RESAMPLES_IN_A_TAIL / alpha, 6)))
    # With fewer, even the most extreme resample is not as rare as `alpha`.
    fewest = math.ceil(round(1 / alpha, 6)) - 1
    if whole_number("n_resamples", n_resamples, at_least=2) < fewest:
        raise InputError(
            f"{n_resamples:,} resamples cannot separate {n_models} models at "
            f"{stated_percent(level)} confidence. Raise {option('n_resamples')} to "
            f"{fewest:,} at the very least, or leave it out."
        )
    return int(n_resamples)
