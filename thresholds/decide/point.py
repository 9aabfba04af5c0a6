"""One threshold, with its confusion matrix and all that follows from it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from thresholds.core import coarse, cuts
from thresholds.core.arguments import confidence
from thresholds.core.markdown import Document
from thresholds.core.metrics import (
    ALL_ROWS,
    CELLS,
    FLAGGED,
    METRICS,
    NEGATIVES,
    POSITIVES,
    UNFLAGGED,
    Confusion,
    Counts,
    Denominator,
    Metric,
    Share,
    ValueTotals,
    columns,
    metric_named,
)
from thresholds.core.output import Json, PathLike, jsonable
from thresholds.core.stored import State, Stored
from thresholds.core.tally import Array, Numbers
from thresholds.core.text import count, listing, option, percent, plural
from thresholds.decide.best_cut import recall_given_up
from thresholds.decide.cases import Cases
from thresholds.decide.context import Context, DataSummary, Projection
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, parse_limits
from thresholds.decide.policy import Policy
from thresholds.decide.wording import Cell, Reading, Row, metric_table, notes
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import Provenance
from thresholds.stats.binomial import Interval, rows_to_pass
from thresholds.stats.sample import Sample

HANDFUL = 10  # a rate on fewer rows than this may well be luck
# Where a right prediction is the positive: a rate's name, and what follows its counts.
_SELECTIVE_WORDS = {
    "precision": ("precision", "accepted are right"),
    "flagged_rate": ("coverage", "accepted"),
    "recall": ("recall", "right ones accepted"),
    "fpr": ("fpr", "wrong ones accepted"),
}
WITH_INTERVALS = [metric for metric in METRICS.values() if metric.has_interval]


@dataclass(frozen=True)
class PointContext:
    """The real rows behind a point, and what it was picked for, if it was."""

    data: DataSummary
    sample: Sample
    rows_flagged: int
    goal: Goal | None = None
    # The sample with the dropped rows at their worst and best, if they are not missing at random.
    completed: tuple[Sample, ...] = ()
    clusters: Mapping[str, int] = field(default_factory=dict, hash=False)  # by denominator's noun
    values: ValueTotals | None = None  # as projected

    @property
    def dropped_rows_matter(self) -> bool:
        return bool(self.completed)

    def real_rows(self, of: Denominator) -> int:
        """Count the rows of the data in a denominator, whatever they weigh."""
        data, flagged = self.data, self.rows_flagged
        rows = {
            FLAGGED: flagged,
            UNFLAGGED: data.n_rows - flagged,
            POSITIVES: data.positive_rows,
            NEGATIVES: data.n_rows - data.positive_rows,
        }
        return rows.get(of, data.n_rows)

    def effective_size(self, share: Share) -> Numbers:
        """Find a rate's effective sample size, or NaN if the design cannot tell it."""
        if not self.data.design.allows_inference:
            return math.nan
        real = replace(self.sample, positive_scale=1, negative_scale=1, has_set_prevalence=False)
        return real.proportion(share).effective_size

    def to_state(self) -> State:
        data = vars(self.data) | {
            "origin": self.data.provenance.to_state(),
            "projection": None if self.data.projection is None else vars(self.data.projection),
            "score_type": self.data.score_type.name,
        }
        del data["provenance"]  # which the stored state calls "origin"
        goal = None if self.goal is None else vars(self.goal) | {"requirements": self.goal.limits}
        return vars(self) | {
            "data": data,
            "sample": asdict(self.sample),
            "goal": goal,
            "completed": [asdict(sample) for sample in self.completed],
            "values": None if self.values is None else tuple(self.values),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        data, goal, values = dict(state["data"]), state["goal"], state.get("values")
        data["provenance"] = Provenance.from_state(data.pop("origin"))
        data["score_type"] = np.dtype(data["score_type"])
        if data["projection"] is not None:
            data["projection"] = Projection(**data["projection"])
        if goal is not None:
            goal = Goal(**goal | {"requirements": parse_limits(goal["requirements"])})
        return cls(
            DataSummary(**data),
            Sample.from_state(state["sample"]),
            state["rows_flagged"],
            goal,
            tuple(map(Sample.from_state, state["completed"])),
            state.get("clusters", {}),
            None if values is None else ValueTotals(*values),
        )


@dataclass(frozen=True, repr=False)
class OperatingPoint(Stored, Document, Confusion[float]):
    """A threshold with its four counts, and every metric under the same name as on a `Sweep`.

    Attributes
    ----------
    threshold : float
        Rows that score this much or more are flagged; or less, if `lower_is_positive`.
    short_threshold : float
        The threshold as printed. That of a pick is a decimal of few digits that makes the same
        decisions on this data; one that was given stays as it was.
    tp, fp, fn, tn : float
        The positives caught, false alarms, positives missed, and negatives left alone.
    n_positives, n_negatives : float
        The size of each class.
    max_recall_given_up : float
        The most recall that the same pick could gain on an exact sweep. It is 0 if the sweep is
        exact, and NaN on a coarse one if the point was not picked.

    Examples
    --------
    >>> point = th.sweep([1, 0, 1, 0], [0.91, 0.62, 0.43718, 0.2]).pick(min_recall=1)
    >>> point.threshold, point.short_threshold, point.tp, point.fp, point.recall
    (0.43718, 0.437, 2, 1, 1.0)
    """

    threshold: float
    short_threshold: float
    tp: float
    fp: float
    fn: float
    tn: float
    n_positives: float
    n_negatives: float
    max_recall_given_up: float
    context: PointContext

    @property
    def _values(self) -> ValueTotals | None:  # type: ignore[override]
        return self.context.values

    @property
    def lower_is_positive(self) -> bool:
        """Whether rows are flagged by `score <= threshold`."""
        return self.context.data.provenance.lower_is_positive

    @property
    def n_dropped(self) -> int:
        """The number of rows dropped for a missing value."""
        return self.context.data.provenance.n_dropped

    @property
    def confidence_level(self) -> float | None:
        """The level at which a pick was certified; None if it was not."""
        return goal_of(self).confidence_level

    def predict(self, scores: Any, *, data: Any = None, value: ArrayLike | None = None) -> Array:
        """Decide on new scores.

        Parameters
        ----------
        scores : array_like, float or DataFrame
            Scores of the model that the threshold was picked for, or a table that has them.
        data : DataFrame, Arrow table or dict, optional
            As in `Policy.predict`.
        value : array_like or float, optional
            Each row's amount. A sweep made with `rank_by_value` needs it.

        Returns
        -------
        ndarray of bool
            True for each score that this threshold flags.

        Raises
        ------
        InputError
            If a score is missing, unless the sweep was made with `nan_policy="unflagged"`.

        Examples
        --------
        >>> th.sweep([1, 0], [0.8, 0.3]).at(0.5).predict([0.4, 0.5, 0.6])
        array([False,  True,  True])
        """
        policy = replace(policy_of(self), threshold=self.threshold)
        return policy.predict(scores, data=data, value=value)

    def interval(self, metric: str, confidence_level: float = 0.95) -> Interval:
        """The two-sided confidence interval for a metric, from the real counts.

        Parameters
        ----------
        metric : str
            precision, recall, fpr, specificity, fnr, npv, accuracy, flagged_rate, f1, either
            likelihood ratio, or an alias of one of them.
        confidence_level : float, default 0.95
            The chance that the interval covers the true value.

        Returns
        -------
        Interval
            Its `low` and `high` ends.

        Raises
        ------
        InputError
            If the metric has no interval, or the rows have weights of an unstated kind.

        Notes
        -----
        The interval for a rate is exact [1]_. That for a likelihood ratio combines the bounds of
        its two rates [2]_. The threshold is taken as fixed in advance, so the interval flatters
        one that was picked on the same data. With sampling weights or clusters it is approximate.
        Where it depends on a stratum that has no rows, it runs from 0 to 1. If dropped rows are not
        missing at random, it is widened to hold whatever they were.

        References
        ----------
        .. [1] Clopper and Pearson (1934), Biometrika 26, 404-413.
        .. [2] Donner and Zou (2012), Statistical Methods in Medical Research 21, 347-359.

        Examples
        --------
        >>> th.sweep([1] * 9 + [0], range(10)).at(0).interval("precision")
        Interval(low=0.554..., high=0.997...)
        """
        alpha = 1 - confidence(confidence_level)
        self.context.data.design.require_inference()
        bounds = cases_at(self).bounds(metric_named(metric, among=WITH_INTERVALS), alpha / 2)
        return Interval(*map(float, bounds))

    def to_dict(self) -> dict[str, Json]:
        """The thresholds, counts and metrics as plain values.

        Returns
        -------
        dict
            Fit for strict JSON: an undefined metric is None, and an infinite one is "inf".

        Examples
        --------
        >>> th.sweep([1, 0], [0.8, 0.3]).at(0.5).to_dict()["precision"]
        1.0
        """
        data = self.context.data
        names = ["threshold", "short_threshold", *columns(has_value=data.has_value)]
        names += ["baseline_accuracy", "n_dropped"]
        found = {name: getattr(self, name) for name in names} | {
            "cost": goal_of(self).cost(self),
            "is_coarse": data.is_coarse,
            "max_recall_given_up": self.max_recall_given_up,
            "clusters": cluster_fields(self, Confusion.precision.share),
        }
        if data.has_value:
            found["value_concentration"] = data.concentration
        return jsonable(found)

    def save(self, path: PathLike) -> None:
        """Write the threshold, and what it was picked for, as a policy file.

        Parameters
        ----------
        path : str or path-like
            The file, which is written whole or not at all.

        Examples
        --------
        >>> th.sweep([1, 0, 1], [0.9, 0.6, 0.4]).pick(min_precision=0.9).save("policy.json")
        >>> th.load_policy("policy.json").threshold
        0.9
        """
        policy_of(self).save(path)

    def to_markdown(self) -> str:
        # A model card states the threshold that is deployed, and not a rounding of it.
        is_picked = self.context.goal is not None
        return Document.to_markdown(as_saved(self) if is_picked else self)

    to_markdown.__doc__ = Document.to_markdown.__doc__

    def _to_state(self) -> State:
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        state["_context"] = state.pop("context").to_state()
        return state

    def _from_state(self, state: State) -> State:
        state["context"] = PointContext.from_state(state.pop("_context"))
        return state

    def _parts(self) -> list[str]:
        goal, was_picked = goal_of(self), self.context.goal is not None
        # A picked point meets its limits, so rounding onto one misleads nobody.
        row = Row([], readings(self, shown_at([self], goal, with_objective=was_picked)))
        lines = [f"{action(self)} when {rule(self)}", metric_table([row], line_for_each="metric")]
        lines.append(f"  {outcome(self, goal)}")
        if was_picked:
            lines.append(goal.how_chosen(too_few_to_certify(self.context.data, goal)))
            lines += needs_no_model(self, goal)
        return with_notes(lines, self, goal, shows_bounds=goal.alpha is not None)


def point_at_threshold(
    context: Context, threshold: object, groups: Sequence[Context] = ()
) -> OperatingPoint:
    """Count at exactly `threshold`, which may be meant for each of some `groups`."""
    given = cuts.as_threshold(threshold)
    cut = context.cut_at(given)
    coarse.require_counts_at(context.scored, given, cut, context.lower_is_positive)
    around = coarse.scores_around(context.scored, cut)
    plain = cuts.portable(given, *around, context.lower_is_positive)
    # A threshold that was typed or saved is printed in full, so that it reads alike on any data.
    if isinstance(given, int | float) and plain == given:
        return point_at(context, cut, plain, plain)
    return point_at(context, cut, plain, context.shorten(plain, cut, groups))


def without_float_noise(context: Context, point: OperatingPoint) -> OperatingPoint:
    """Print 0.1 + 0.2 as 0.3, if that flags the same rows."""
    tidy = float(f"{point.threshold:.15g}")
    if tidy == point.threshold or context.cut_at(tidy) != context.cut_at(point.threshold):
        return point
    return replace(point, short_threshold=tidy) if tidy == float(f"{tidy:.10g}") else point


def point_at_cut(
    context: Context,
    cut: int,
    goal: Goal | None = None,
    groups: Mapping[Label, Context] | None = None,
) -> OperatingPoint:
    """Make the point at a cut, as picked for `goal`: in each of `groups`, if they are given."""
    threshold = context.threshold_at(cut)
    short = context.shorten(threshold, cut, list((groups or {}).values()))
    point = point_at(context, cut, threshold, short)
    if goal is None:
        return point
    given_up = recall_given_up(context, cut, goal, groups)
    return replace(picked_for(point, goal), max_recall_given_up=given_up)


def point_at(context: Context, cut: int, threshold: float, short: float) -> OperatingPoint:
    cases = Cases.at(context, cut, threshold)
    return OperatingPoint(
        threshold=threshold,
        short_threshold=short,
        **{cell: getattr(cases.counts, cell) for cell in CELLS},
        n_positives=context.n_positives,
        n_negatives=context.n_negatives,
        max_recall_given_up=math.nan if context.is_coarse else 0.0,
        context=PointContext(
            context.data,
            cases.sample,
            int(context.rows_flagged(cut)),
            completed=cases.completed,
            clusters=context.design.clusters_in(context.tally, threshold),
            values=context.values_at(cut),
        ),
    )


def cases_at(point: OperatingPoint) -> Cases:
    return Cases(point.context.sample, point, point.context.completed)


def interval_at(point: OperatingPoint, metric: Metric, alpha: float) -> Interval | None:
    """Find bounds that are each wrong with a chance of `alpha`, if the design gives any."""
    if not (point.context.data.design.allows_inference and metric.has_interval):
        return None
    return Interval(*map(float, cases_at(point).bounds(metric, alpha)))


Point = TypeVar("Point", bound=OperatingPoint)


def picked_for(point: Point, goal: Goal) -> Point:
    return replace(point, context=replace(point.context, goal=goal.shared.without_function()))


def goal_of(point: OperatingPoint) -> Goal:
    """Recall what a point was picked for. The goal is empty if it was not picked."""
    return (point.context.goal or Goal()).for_provenance(point.context.data.provenance)


def stored_threshold(point: OperatingPoint) -> float:
    score_type = point.context.data.score_type
    return cuts.surviving_text(point.threshold, score_type, point.lower_is_positive)


def as_saved(point: Point) -> Point:
    """Make a pick print the threshold that its policy holds, as every later command will."""
    return replace(point, short_threshold=stored_threshold(point))


def policy_of(point: OperatingPoint) -> Policy:
    context, goal = point.context, goal_of(point)
    provenance, projection = context.data.provenance, context.data.projection or Projection()
    cost_fp, cost_fn = goal.costs or (None, None)
    columns = {
        "label": provenance.label,
        "score": provenance.score,
        "weight": provenance.weight,
        "by": None,
    }
    # Clusters or amounts that came from an unnamed array have an empty name.
    if provenance.cluster is not None:
        columns["cluster"] = provenance.cluster or None
    if provenance.predicted_class is not None:
        columns["predicted_class"] = provenance.predicted_class
    if provenance.value is not None:
        columns["value"] = provenance.value or None
    return Policy(
        threshold=stored_threshold(point),
        lower_is_positive=provenance.lower_is_positive,
        pos_label=jsonable(provenance.pos_label),
        columns=columns,
        rank_by_value=provenance.rank_by_value,
        ignore_label=tuple(map(jsonable, provenance.ignore_label)),
        weighted=provenance.design.is_weighted,
        weight_kind=provenance.design.weight_kind,
        strata=provenance.design.strata,
        no_cluster=provenance.no_cluster,
        neg_label=jsonable(provenance.neg_label) if provenance.is_from_confidence else None,
        selective=provenance.selective,
        nan_policy=provenance.nan_policy,
        requirements=goal.limits,
        confidence_level=goal.confidence_level,
        objective=None if context.goal is None else goal.objective,
        cost_fp=cost_fp,
        cost_fn=cost_fn,
        prevalence=projection.prevalence,
        volume=projection.volume,
        counts=jsonable({cell: getattr(context.sample, cell).total for cell in CELLS}),
        fingerprint=context.data.fingerprint,
    )


def cluster_fields(point: OperatingPoint, share: Share) -> dict[str, Json] | None:
    """Count a rate's rows, their clusters and their effective size, if rows come in clusters."""
    context = point.context
    if not context.clusters:
        return None
    rows, clusters = context.real_rows(share.of), context.clusters[share.of.noun]
    return {"rows": rows, "clusters": clusters, "worth": float(context.effective_size(share))}


# A point in words.


def action(point: OperatingPoint) -> str:
    return "Accept" if point.context.data.provenance.selective else "Flag"


def shown_at(points: Iterable[OperatingPoint], goal: Goal, *, with_objective: bool) -> list[Metric]:
    """List the metrics to show. Without positives, only false alarms can be measured."""
    if any(point.n_positives for point in points):
        return goal.shown_metrics(with_objective=with_objective)
    return list(dict.fromkeys(each.metric for each in goal.requirements)) or [Confusion.fpr]


def rule(point: OperatingPoint) -> str:
    name = point.context.data.provenance.score_name
    return cuts.rule(name, point.short_threshold, point.lower_is_positive)


def reading(
    point: OperatingPoint,
    metric: Metric,
    limit: float | None = None,
    interval: Interval | None = None,
) -> Reading:
    """Put one metric into words. No number is rounded onto the `limit` that it is held against."""
    fraction, counts = metric.fraction(point), metric.describe_counts(point)
    if fraction and not metric.of_value:
        # A weighted count hides how many rows of the data it rests on.
        real = point.context.data.design.real_rows(point.context.real_rows(metric.share.of))
        fraction, counts = fraction + real, counts + real
    ends = ""
    if interval is not None and not np.isnan(interval).any():
        ends = " to ".join(metric.show(end, limit) for end in interval)
    name = metric.name
    if point.context.data.provenance.selective and fraction and metric.name in _SELECTIVE_WORDS:
        name, after_count = _SELECTIVE_WORDS[metric.name]
        counts = f"{metric.fraction(point)} {after_count}{real}"
    return Reading(name, metric.show(metric.of(point), limit), fraction, counts, ends)


def readings(
    point: OperatingPoint,
    metrics: Sequence[Metric],
    against: Goal | None = None,
    intervals: Mapping[Metric, Interval | None] | None = None,
) -> list[Reading]:
    """Put several metrics into words. Give the goal if the point may miss its limits."""
    goal, intervals = against or Goal(), intervals or {}
    return [reading(point, each, goal.limit_on(each), intervals.get(each)) for each in metrics]


def pick_row(
    point: OperatingPoint,
    goal: Goal,
    before: Sequence[Cell],
    after: Sequence[Cell] = (),
    *,
    among: Iterable[OperatingPoint] = (),
    may_miss: bool = False,
) -> Row:
    """Make a table's row of precision, recall, and whatever else a pick is limited or judged by."""
    metrics = shown_at([point, *among], goal, with_objective=True)
    found = readings(point, metrics, goal if may_miss else None)
    cost = "" if goal.costs is None else count(goal.cost(point))
    return Row(before, found, [Cell("cost", cost, is_number=True), *after])


def outcome(point: OperatingPoint, goal: Goal) -> str:
    """Write the mistakes as counts, at the production volume if there is one."""
    alarms, missed = plural(point.fp, "false alarm"), f"{count(point.fn)} missed"
    line = f"{alarms}, {missed}" if point.n_positives else alarms
    expected = f"{count(point.tp)} caught, {missed}, {alarms}"
    if point.context.data.provenance.selective:
        line = expected = f"{count(point.fp)} wrong accepted, {count(point.fn)} right held back"
    if (conditions := point.context.data.expected_in) is not None:
        line = f"Expected in {conditions}: {expected}"
    return line if goal.costs is None else f"{line}, total cost {count(goal.cost(point))}"


def with_notes(
    lines: list[str], point: OperatingPoint, goal: Goal, *, shows_bounds: bool
) -> list[str]:
    """Finish the text of a result that is about one point."""
    above = "\n".join(lines)
    own = [*effective_size_notes(point, goal), *thin_evidence(point), *flags_every_row(point)]
    own += goal.value_caveats()
    below = notes(point.context.data, shows_bounds=shows_bounds, on_points=own, above=above)
    return [*lines, *below, *given_up(point)]


def effective_size_notes(point: OperatingPoint, goal: Goal) -> list[str]:
    """Give the effective sample size of each required rate, or else of precision, in clusters."""
    shares = [each.metric.share for each in goal.rates] or [Confusion.precision.share]
    lines, noun = [], point.context.data.design.noun
    for of, share in {share.of: share for share in shares}.items():
        if (found := cluster_fields(point, share)) and found["rows"]:
            line = f"{plural(found['rows'], of.noun[:-1])} from {plural(found['clusters'], noun)}"
            if size := rounded_effective_size(found["worth"], found["rows"]):
                line += f", worth about {plural(size, 'independent one')}"
            lines.append(f"{line}.")
    return lines


def rounded_effective_size(size: float, rows: int) -> int:
    """Round it to two digits and to no more than the rows. It is 0 if it cannot be told."""
    return 0 if math.isnan(size) else min(max(round(float(f"{size:.2g}")), 1), rows)


def flags_every_row(point: OperatingPoint) -> list[str]:
    context = point.context
    if context.goal is None or context.rows_flagged < context.data.n_rows:
        return []
    remedy = (
        f"Add a limit that it misses, such as {option('min_precision')} or {option('max_fpr')}."
    )
    if math.isinf(point.threshold):
        remedy = (
            f"If {point.threshold} stands for no score, leave those scores missing and use "
            f"{option('nan_policy', 'unflagged')}."
        )
    return [f"This threshold flags every row, so the scores play no part. {remedy}"]


def needs_no_model(point: OperatingPoint, goal: Goal) -> list[str]:
    """Question a floor on precision that is no higher than the prevalence."""
    every_row = Counts(point.n_positives, point.n_negatives, point.n_positives, point.n_negatives)
    has_floor = goal.has_floor_on(Confusion.precision.share)
    if not (has_floor and point.n_negatives and goal.is_met(every_row)):
        return []
    verb = "would" if goal.alpha is None else "may"
    doubt = f"Flagging every row {verb} pass too, as {percent(point.prevalence)} are positive."
    provenance = point.context.data.provenance
    if provenance.selective:
        return [f"Accepting every row {verb} pass too, as {percent(point.prevalence)} are right."]
    if point.prevalence <= 0.5 or provenance.neg_label is None:
        return [doubt]
    remedy = f"set {option('pos_label', provenance.neg_label)}"
    if not provenance.is_derived:
        turn = "leave out" if provenance.lower_is_positive else "add"
        remedy += f" and {turn} {option('lower_is_positive', True)}"
    return [f"{doubt} Is {listing([provenance.neg_label])} the class of interest? If so, {remedy}."]


def too_few_to_certify(data: DataSummary, goal: Goal, groups: int = 1) -> str | None:
    """Say why even a perfect model could not be certified on these rows, if that is so.

    So many `groups` share the risk.
    """
    alpha = (goal.alpha or 1 - USUAL_CONFIDENCE) / groups
    is_rescaled = data.design.is_weighted or bool(data.projection and data.projection.prevalence)
    for each in goal.rates:
        share, floor = each.share, each.floor
        # Unless it is a share of one class, the rows needed depend on what each class weighs.
        if not 0 < floor < 1 or (is_rescaled and share.of not in (POSITIVES, NEGATIVES)):
            continue
        # A perfect model has no miss, and at most as many hits as there are rows of their class.
        if all(cell in POSITIVES.cells for cell in share.hits):
            side, seen = POSITIVES, data.positive_rows
        elif all(cell in NEGATIVES.cells for cell in share.hits):
            side, seen = NEGATIVES, data.n_rows - data.positive_rows
        else:
            side, seen = ALL_ROWS, data.n_rows
        needed, who = math.ceil(math.log(alpha, floor) - 1e-9), "even a perfect model needs"
        if side is NEGATIVES and not data.positive_rows:  # Even the strictest cut flags one.
            needed, who = int(rows_to_pass(1, floor, alpha)), "it takes"
        if seen < needed:
            return (
                f"{who} {count(needed)} {side.noun} to show {each} at "
                f"{goal.level} confidence, and the data has {count(seen)}"
            )
    return None


def given_up(point: OperatingPoint) -> list[str]:
    """Say what a pick from a coarse sweep may have cost."""
    recall = point.max_recall_given_up
    if not point.context.data.is_coarse or math.isnan(recall):
        return []
    if not recall:
        return ["An exact sweep would give this pick no more recall."]
    digits = max(1 - math.floor(math.log10(100 * recall)), 0)
    points = math.ceil(recall * 10 ** (digits + 2) - 1e-9) / 10**digits
    return [f"An exact sweep would add at most {points:.{digits}f} percentage points of recall."]


def thin_evidence(point: OperatingPoint) -> list[str]:
    """Warn if the precision rests on a handful of real rows."""
    context = point.context
    sample, rows = context.sample, context.rows_flagged
    if rows == 0:
        return ["Nothing is flagged at this threshold."]
    if not point.n_positives:  # The rate of false alarms rests on every row.
        return []
    if rows < HANDFUL:
        return [f"This rests on only {plural(rows, 'flagged row')} in the data."]
    if not context.data.design.allows_inference:
        return []
    hits, alarms = (float(cell.effective()[0]) for cell in (sample.tp, sample.fp))
    precision = replace(sample, effects=None).proportion(Confusion.precision.share)
    magnified = precision.misses.unit > 1.01 * precision.hits.unit
    if (context.data.projection is None and not magnified) or min(hits, alarms) >= HANDFUL:
        return []
    few = plural(round(min(hits, alarms)), "false alarm" if alarms < hits else "true positive")
    low, high = point.interval("precision")
    return [
        f"This rests on a handful of rows: the real data has {few} here, "
        f"so precision could be anywhere from {percent(low)} to {percent(high)}."
    ]
