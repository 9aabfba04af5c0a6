"""`plan_labels`, the `LabelPlan` that says which rows to label, and its pick and verdict."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from thresholds.api.sweep import Library, frame
from thresholds.core import cuts, text
from thresholds.core.arguments import choice, confidence
from thresholds.core.errors import InfeasibleError, InputError
from thresholds.core.metrics import Confusion, metric_named
from thresholds.core.output import Json, PathLike, expanded, jsonable, locked
from thresholds.core.stored import State
from thresholds.core.tally import Array
from thresholds.core.text import Readable, count, option, percent, plural
from thresholds.decide.context import DataSummary
from thresholds.decide.evidence import Evidence
from thresholds.decide.goal import Goal
from thresholds.decide.point import OperatingPoint, PointContext, picked_for, rule
from thresholds.decide.verdict import VERBS, Verdict
from thresholds.inputs.arrays import as_array, check_indexes, column_name, is_missing
from thresholds.inputs.frames import takes_names
from thresholds.inputs.labels import Label, encode
from thresholds.inputs.provenance import Provenance
from thresholds.inputs.spelling import group_key
from thresholds.labelling.pool import PoolCount, pool_of
from thresholds.labelling.rounds import Progress, Terms, start
from thresholds.labelling.state import IdsOf, PlanState, SavedPlan, new_labels
from thresholds.stats.binomial import Interval, WeightedCount, show_interval
from thresholds.stats.resampling import Seed, generator
from thresholds.stats.sample import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class LabelPlan(Readable):
    """Which rows to label in each round, and what they prove. Make one with `plan_labels`.

    Examples
    --------
    >>> spam = th.load_example()
    >>> plan = th.plan_labels(spam["boosting"], budget=400, min_precision=0.9)
    >>> while len(rows := plan.next_rows()):
    ...     plan.record(rows, spam["label"][rows])
    >>> plan.pick().precision > 0.9
    True
    """

    # The labels of each file, as this plan last read or wrote it.
    _last_seen: Mapping[Path, Mapping[int, bool]] = MappingProxyType({})

    def __init__(
        self, state: PlanState, ids_of: IdsOf | None, path: PathLike | None = None
    ) -> None:
        self._state, self._ids_of = state, ids_of
        if path is not None:
            self._remember(path)

    def _remember(self, path: PathLike) -> None:
        labels = self._state.progress.labels
        self._last_seen = {**self._last_seen, expanded(path).resolve(): labels}

    def next_rows(self) -> Array:
        """The rows to label now.

        Returns
        -------
        ndarray of int
            Their positions among the scores, shuffled. They stay the same until they are recorded.
            It is empty once the plan is finished.

        Examples
        --------
        >>> len(th.plan_labels(range(10_000), budget=1000, min_precision=0.9).next_rows())
        100
        """
        return np.array(self._state.progress.waiting, np.intp)

    def record(self, rows: ArrayLike, labels: ArrayLike) -> None:
        """Take the labels of some or all of the rows that were asked for.

        Parameters
        ----------
        rows : array_like of int
            Positions from `next_rows`, in any order.
        labels : array_like
            One for each row: booleans, 0 and 1, yes and no, or `pos_label` and one other. A row
            whose label is None or NaN is asked for again. Until its round is complete, a row's
            label can be corrected by recording another.

        Raises
        ------
        InputError
            If a row was not asked for, or a label is unclear or contradicts one from a complete
            round. The plan is then as it was.

        Examples
        --------
        >>> plan = th.plan_labels(range(10_000), budget=1000, min_precision=0.9)
        >>> plan.record(plan.next_rows()[:3], ["yes", "no", None])
        >>> len(plan.next_rows())
        98
        """
        check_indexes({"rows": rows, "labels": labels})
        places, nulls = as_array(rows, "rows")
        coded, state = encode(labels, "labels"), self._state
        are_whole = places.dtype.kind in "iu" and (nulls is None or not nulls.any())
        if places.ndim != 1 or (len(places) and not are_whole):
            raise InputError("rows must be whole numbers: positions, as next_rows() gives them.")
        if len(places) != len(coded):
            raise InputError(
                f"Lengths differ: {plural(len(places), 'row')} and {plural(len(coded), 'label')}. "
                "Give one label for each row, and None for a row that was skipped."
            )
        given = [None if code < 0 else coded.values[code] for code in coded.codes.tolist()]
        found = new_labels(
            state.progress, places.tolist(), given, state.provenance.pos_label, "position {}".format
        )
        self._state = state.with_labels(found, self._ids_of)

    def pick(self) -> OperatingPoint:
        """The loosest threshold that the labels certify for the pool.

        Returns
        -------
        OperatingPoint
            Its `flagged` is exact. Its `precision` and `tp`, the positives caught, are estimates,
            and each has an `interval`. Recall, and all else that needs the unflagged rows, is NaN.

        Raises
        ------
        InfeasibleError
            If no threshold is certified.
        InputError
            If rows still wait for a label, or the plan audits a threshold.

        Examples
        --------
        >>> plan = th.plan_labels([0.9, 0.7, 0.2], budget=3, min_precision=0.9)
        >>> plan.record([0, 1, 2], [1, 1, 0])
        >>> plan.pick().threshold
        0.7
        """
        progress = self._state.progress
        if progress.terms.threshold is not None:
            raise InputError("This plan audits a threshold, and picks none. Call check().")
        if progress.waiting:
            raise InputError(
                f"The plan is not finished. {self._next_step()} Record the labels of next_rows()."
            )
        return _pick(progress, self._state.provenance)

    def check(self) -> Verdict:
        """Judge the audited threshold by the rounds that are finished. Look as often as you like.

        Returns
        -------
        Verdict
            It is true only on a pass. Its `point` is like that of `pick`.

        Raises
        ------
        InputError
            If the plan has no `threshold`.

        Examples
        --------
        >>> plan = th.plan_labels(range(10_000), threshold=5000, budget=800, min_precision=0.9)
        >>> plan.record(plan.next_rows(), [True] * 100)
        >>> plan.check().status, len(plan.next_rows())
        ('pass', 0)
        """
        if self._state.progress.terms.threshold is None:
            raise InputError("This plan searches for a threshold, and audits none. Call pick().")
        return _verdict(self._state.progress, self._state.provenance)

    def save(self, path: PathLike) -> None:
        """Write the plan and its labels as JSON, for `load_plan`.

        Parameters
        ----------
        path : str or path-like
            The file, which is written whole or not at all. It does not hold the scores.

        Raises
        ------
        InputError
            If the file holds labels that this plan lacks, as when another run has added to it, or
            holds something other than a plan. The file is then as it was.

        Examples
        --------
        >>> th.plan_labels(range(10_000), budget=1000, min_precision=0.9).save("plan.json")
        """
        with locked(path) as existing:
            if existing and existing.stat().st_size:
                self._state.check_keeps_labels(path, self._last_seen.get(existing, {}))
            self._state.write(path)
            self._remember(path)

    def to_frame(self, library: Library = "pandas") -> Any:
        """The labels so far, to keep or to use elsewhere. They are no random sample of the pool.

        Parameters
        ----------
        library : {"pandas", "polars"}, default "pandas"
            Whose frame to make. It must be installed.

        Returns
        -------
        DataFrame
            A line for each labelled row: its `position`, its `id` if there are ids, its
            `label` (true for a positive) and its `round`.

        Examples
        --------
        >>> plan = th.plan_labels([0.9, 0.2], ids=["a", "b"], budget=2, min_precision=0.9)
        >>> plan.record([0], ["yes"])
        >>> plan.to_frame()
           position id  label  round
        0         0  a   True      1
        """
        return frame(label_columns(self._state), library, "to_frame")

    def plot(self) -> Figure:
        """Where the labels went, and the bound on precision at each threshold.

        Returns
        -------
        matplotlib.figure.Figure
            Two panels, which share the threshold's axis.

        Examples
        --------
        >>> len(th.plan_labels(range(10_000), budget=1000, min_precision=0.9).plot().axes)
        2
        """
        from thresholds.labelling.plots import draw_plan

        return draw_plan(self._state.progress, self._state.provenance)

    def _next_step(self) -> str:
        progress = self._state.progress
        if not progress.waiting:
            return f"Finished after {plural(len(progress.rounds), 'round')}."
        waiting, size = len(progress.waiting), len(progress.rounds[-1].rows)
        this = f"Round {len(progress.rounds)} of at most {progress.most_rounds}"
        if waiting == size:
            return f"{this} asks for {plural(size, 'label')}."
        return (
            f"{this} still lacks {count(waiting)} of its {count(size)} labels. None can be left "
            "out: mark a row that cannot be judged as negative."
        )

    def __str__(self) -> str:
        progress, provenance = self._state.progress, self._state.provenance
        terms, aim = progress.terms, "find a threshold with"
        if terms.threshold is not None:
            rule = cuts.rule(
                provenance.score_name, float(terms.threshold), provenance.lower_is_positive
            )
            aim = f"audit {rule} for"
        return (
            f"A plan to {aim} {terms}, among {plural(len(progress.pool.scores), 'row')}.\n"
            f"Used {count(len(progress.labels))} of {plural(terms.budget, 'label')}. "
            + self._next_step()
        )


def label_columns(state: PlanState) -> dict[str, Array]:
    """Tabulate the labels so far, in the order in which they were asked for."""
    labels, rounds = state.progress.labels, state.progress.rounds
    round_of = {row: n for n, each in enumerate(rounds, 1) for row in each.rows if row in labels}
    columns = {"position": np.array(list(round_of), np.int64)}
    if state.ids:
        columns["id"] = np.array([state.ids.get(row) for row in round_of], object)
    columns["label"] = np.array([labels[row] for row in round_of], bool)
    columns["round"] = np.array(list(round_of.values()), np.int64)
    return columns


@takes_names("scores", "ids")
def plan_labels(
    scores: ArrayLike,
    *,
    data: Any = None,
    budget: int,
    min_precision: float,
    confidence_level: float = 0.95,
    threshold: float | None = None,
    ids: ArrayLike | None = None,
    pos_label: Label = None,
    lower_is_positive: bool = False,
    nan_policy: Literal["raise", "unflagged"] = "raise",
    rng: Seed = 0,
) -> LabelPlan:
    """Choose which rows to label, so that few labels certify a threshold's precision.

    Parameters
    ----------
    scores : array_like
        The pool: a score for each row that could be flagged.
    data : DataFrame, Arrow table or dict, optional
        A table, as in `sweep`. With it, `scores` and `ids` may be names.
    budget : int
        The most labels to ask for, up to 200,000.
    min_precision : float
        The least share of the pool's flagged rows that must be positive.
    confidence_level : float, default 0.95
        At 0.95, the chance of a pick or a pass that misses that floor is at most 5%.
    threshold : float, optional
        A deployed threshold to audit. Left out, the plan searches for one.
    ids : array_like, optional
        An id for each row, which the saved plan and `LabelPlan.to_frame` then hold.
    pos_label : optional
        The positive label, unless the labels will be booleans, 0 and 1, or yes and no.
    lower_is_positive : bool, default False
        Flag by `score <= threshold`.
    nan_policy : {"raise", "unflagged"}, default "raise"
        Whether a row without a score is refused, or is never flagged.
    rng : int or numpy.random.Generator, default 0
        The seed.

    Returns
    -------
    LabelPlan
        Its first round is ready. A search has at most three rounds, and an audit four.

    Raises
    ------
    InputError
        If the budget could not show the floor even if every label were positive.

    Warns
    -----
    DataWarning
        If it could show the floor only for a model that is well above it.

    Examples
    --------
    >>> th.plan_labels(th.load_example()["boosting"], budget=400, min_precision=0.9)
    A plan to find a threshold with precision >= 90% at 95% confidence, among 4,601 rows.
    Used 0 of 400 labels. Round 1 of at most 3 asks for 40 labels.
    """
    choice("nan_policy", nan_policy, ("raise", "unflagged"))
    provenance = Provenance.parse(pos_label, lower_is_positive, nan_policy, weighted=False)
    provenance = replace(provenance, score=column_name(scores))
    terms = Terms.parse(budget, min_precision, confidence_level, threshold, seed_from(rng))
    pool, ids_of = pool_of(scores, provenance), _lookup(ids, scores)
    id_column = column_name(ids)
    state = PlanState(start(terms, pool), provenance, id_columns=[id_column] if id_column else [])
    return LabelPlan(state.with_labels({}, ids_of), ids_of)


@takes_names("scores", "ids")
def load_plan(
    path: PathLike, scores: ArrayLike, *, data: Any = None, ids: ArrayLike | None = None
) -> LabelPlan:
    """Go on with a plan that was written by `LabelPlan.save` or `thresholds label`.

    Parameters
    ----------
    path : str or path-like
        The plan's file.
    scores : array_like
        The same scores, in the same order.
    data : DataFrame, Arrow table or dict, optional
        A table, as in `sweep`. With it, `scores` and `ids` may be names.
    ids : array_like, optional
        The rows' ids. They are checked against those in the file, and name the later rounds' rows.

    Returns
    -------
    LabelPlan
        The plan where it left off.

    Raises
    ------
    InputError
        If the file is damaged or in a newer format, or the pool has changed.

    Examples
    --------
    >>> th.plan_labels(range(10_000), budget=1000, min_precision=0.9).save("plan.json")
    >>> len(th.load_plan("plan.json", range(10_000)).next_rows())
    100
    """
    ids_of = _lookup(ids, scores)
    return LabelPlan(SavedPlan.read(path).resume(scores, ids_of), ids_of, path)


def seed_from(rng: Seed) -> int:
    """Draw a seed that any reader of JSON keeps exact."""
    return int(generator(rng).integers(2**53))


def _lookup(ids: ArrayLike | None, scores: ArrayLike) -> IdsOf | None:
    """Check the ids, and return a function that gives those of some rows. It can be pickled."""
    if ids is None:
        return None
    check_indexes({"scores": scores, "ids": ids})
    column, nulls = as_array(ids, "ids")
    n_rows = len(as_array(scores, "scores")[0])
    if column.shape != (n_rows,):
        raise InputError(
            f"ids has shape {column.shape}. Give one for each of {plural(n_rows, 'score')}."
        )
    # A copy, since the caller may reuse the array.
    return partial(_ids_at, np.ma.array(column, mask=False if nulls is None else nulls, copy=True))


def _ids_at(column: np.ma.MaskedArray, rows: Sequence[int]) -> list[str | None]:
    ids = column[np.array(rows, np.intp)].tolist()
    return [None if is_missing(each) else group_key(each) for each in ids]


@dataclass(frozen=True, repr=False)
class PoolPoint(OperatingPoint):
    """A point whose `tp` and `fp` are estimates. All that needs `fn` or `tn` is NaN."""

    _seen: PoolCount
    _risk: float  # of each bound that it shows

    @property
    def n_samples(self) -> float:
        return self.context.data.n_rows

    @property
    def flagged(self) -> float:  # type: ignore[override]
        """The rows flagged, which are known even where no label estimates `tp` and `fp`."""
        return self._seen.rows

    @property
    def flagged_rate(self) -> float:  # type: ignore[override]
        return self.flagged / self.n_samples

    @cached_property
    def _caught(self) -> Interval:
        return Interval(*map(int, self._seen.bounds(self._risk)))

    def interval(self, metric: str, confidence_level: float = 0.95) -> Interval:
        """The interval for precision, or for "tp", the number of positives caught."""
        low, high = map(float, self._seen.bounds((1 - confidence(confidence_level)) / 2))
        if metric == "tp":
            return Interval(low, high)
        if (asked := metric_named(metric)) is not Confusion.precision:
            raise InputError(
                f"A label plan gives no interval for {asked.name}, because it labels few of the "
                "rows that are not flagged. Ask for 'precision', or for 'tp', the positives caught."
            )
        return Interval(low / self.flagged, high / self.flagged)

    def to_dict(self) -> dict[str, Json]:
        low, high = self._caught
        return super().to_dict() | jsonable(
            {
                "labelled": self._seen.labelled,
                "labelled_positives": self._seen.least_hits,
                "tp_bounds": (low, high),
                "precision_bounds": (low / self.flagged, high / self.flagged),
            }
        )

    def _to_state(self) -> State:
        return super()._to_state() | {"_seen": vars(self._seen)}

    def _from_state(self, state: State) -> State:
        return super()._from_state(state) | {"_seen": PoolCount(**state["_seen"])}

    def _parts(self) -> list[str]:
        seen, goal, (low, high) = self._seen, self.context.goal, self._caught
        figures = [
            ["flagged", f"{count(seen.rows)} of {count(self.n_samples)} rows", ""],
            ["labelled", f"{count(seen.labelled)} of those, {count(seen.least_hits)} positive", ""],
        ]
        precision, caught = percent(self.precision), plural(self.tp, "positive")
        if seen.labelled == seen.rows:
            figures += [["precision", precision, ""], ["caught", caught, ""]]
        elif seen.labelled:
            rates = show_interval(Interval(low / seen.rows, high / seen.rows))
            figures += [
                ["precision", f"about {precision}", f"(bounds {rates})"],
                ["caught", f"about {caught}", f"(bounds {count(low)} to {count(high)})"],
            ]
        cells = [["figure", "value", "bounds"], *figures]
        table = text.table(figures, left=(0, 1, 2), indent="  ", cells=cells)
        lines = [f"Flag when {rule(self)}", table]
        if goal is not None:
            lines.append(f"Certified at {goal.level} confidence: {goal} on this pool.")
        if goal is not None and 2 * seen.labelled > seen.rows:
            lines.append("Most flagged rows were labelled, so new data may well do worse.")
        unknown = "Recall is unknown: a plan does not measure how many positives go unflagged."
        return [*lines, unknown, *self.context.data.notes()]


class PoolEvidence(Evidence):
    """Evidence whose bounds are hypergeometric, and which advises no number of further labels."""

    @cached_property
    def interval(self) -> Interval:
        return Interval(*self._point.to_dict()["precision_bounds"])

    @cached_property
    def _plan(self) -> None:
        return None


class Audit(Verdict):
    """A verdict that prints the figures of its `PoolPoint`."""

    def _parts(self) -> list[str]:
        return [text.wrap(self._headline), *self.point._parts()[1:]]  # noqa: SLF001


def _point_within(progress: Progress, provenance: Provenance, reach: int, risk: float) -> PoolPoint:
    """Make the point at the audited threshold, or else at the one that flags `reach` rows."""
    pool, given = progress.pool, progress.terms.threshold
    seen = PoolCount(**{name: int(n) for name, n in vars(progress.count_within(reach)).items()})
    if given is None:
        threshold, short = pool.ranked[reach - 1].item(), pool.short_threshold(reach)
    else:
        threshold = short = cast(float, given)  # `start` made it a plain number.
    caught = round(float(seen.estimate)) if seen.labelled else math.nan
    cells = caught, reach - caught, math.nan, math.nan
    data = DataSummary(
        provenance,
        projection=None,
        is_coarse=False,
        n_rows=len(pool.scores),
        positive_rows=sum(progress.labels.values()),
        n_samples=len(pool.scores),
        score_type=pool.scores.dtype,
        fingerprint=pool.fingerprint,
        unscored_rows=len(pool.scores) - len(pool),
    )
    tp, fp, fn, tn = (WeightedCount(cell, cell, 1.0) for cell in cells)
    context = PointContext(data, Sample(tp, fp, fn, tn), reach)
    return PoolPoint(threshold, short, *cells, math.nan, math.nan, 0.0, context, seen, risk)


def _goal(progress: Progress) -> Goal:
    terms = progress.terms
    return Goal.parse(confidence_level=terms.confidence_level, min_precision=terms.min_precision)


def _pick(progress: Progress, provenance: Provenance) -> PoolPoint:
    """Return the pick of a finished search, or raise an error that names the closest point."""
    goal, alpha = _goal(progress), progress.terms.alpha
    if reach := progress.certified_reach():
        return picked_for(_point_within(progress, provenance, reach, alpha), goal)
    reaches = progress.tested_reaches()
    best = int(reaches[(progress.count_within(reaches).lower_bound(alpha) / reaches).argmax()])
    closest = _point_within(progress, provenance, best, alpha)
    remedy = (
        f"A new plan with a larger {option('budget')} may show it."
        if closest.precision >= progress.terms.min_precision
        else f"Lower {option('min_precision')} in a new plan, or improve the model."
    )
    raise InfeasibleError(
        f"The labels certify no threshold for {goal} at {goal.level} confidence. The closest is "
        f"{rule(closest)}, with a precision of about {percent(closest.precision)} on "
        f"{plural(best, 'flagged row')}. {remedy}",
        closest,
    )


def _verdict(progress: Progress, provenance: Provenance) -> Audit:
    """Judge an audit by the rounds that are finished."""
    goal, (status, risk) = _goal(progress), progress.audit()
    point = _point_within(progress, provenance, progress.audited, risk)
    reason = f"{rule(point)} {VERBS[status]} {goal} on this pool at {goal.level} confidence."
    if progress.waiting:
        reason += f" The plan waits for {plural(len(progress.waiting), 'more label')}."
    elif status == "inconclusive":
        reason += " The budget is spent."
    floor = progress.terms.min_precision
    evidence = PoolEvidence("min_precision", floor, point.precision, status, point, (risk, risk))
    return Audit(status, reason, goal, point, (evidence,))
