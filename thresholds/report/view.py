"""All that the page holds of one model: where it opens, its tables, and the script's data."""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple, Self

import numpy as np

from thresholds.core import cuts
from thresholds.core.cuts import NOTHING, total_at
from thresholds.core.errors import InputError
from thresholds.core.output import Json
from thresholds.core.text import count, option, plural
from thresholds.decide.best_cut import best_cut
from thresholds.decide.context import Context
from thresholds.decide.contexts import Contexts
from thresholds.decide.evidence import labels_advice, turns_on_dropped_rows
from thresholds.decide.goal import Goal
from thresholds.decide.group_pick import search_groups
from thresholds.decide.group_verdict import GroupVerdict, check_groups
from thresholds.decide.point import OperatingPoint, effective_size_notes, point_at_threshold
from thresholds.decide.search import Shortfall, search
from thresholds.decide.verdict import Verdict, check, deciding
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key
from thresholds.plotting import style
from thresholds.report import wording
from thresholds.report.charts import Chart, ScoreCharts
from thresholds.report.model import Model, ScoredRows
from thresholds.report.stops import (
    FEW_FLAGGED,
    FEW_OF_A_CLASS,
    Stops,
    Verdicts,
    at_confidence,
    bounds_columns,
    effective_size_columns,
    outcomes,
    runs,
)
from thresholds.report.wording import (
    FINDINGS,
    Finding,
    basis_text,
    counts_text,
    requirements_text,
    say,
    threshold_text,
    whole_name,
)

_MOST_STOPS, _FEWEST_STOPS = 5000, 48
_STOP_BYTES = 100  # as a rule, with its bounds
_MOST_CHECKS = 3_000_000  # of a group at a stop, which take a few seconds
_MOST_GROUPS = 200
_ENOUGH_GROUPS = 50  # to show this many, the slider gives up stops
_ROW_BYTES = 400  # of a table row's HTML, less its name
_MISTAKES = 10  # that are listed of each class


class NoPick(NamedTuple):
    """Why a jump button has no threshold to go to."""

    phrase: str  # a key of `wording.PHRASES`


@dataclass(frozen=True)
class Opening:
    """Where the page opens for a model, the verdict there, and the picks that it can jump to.

    `overall` and `by_group` are the checks at `point`, if the goal has requirements.
    """

    point: OperatingPoint
    source: Literal["picked", "given", "closest"]
    notice: str | None  # why nothing qualifies, where the point is only the closest
    picks: dict[str, OperatingPoint | NoPick]
    overall: Verdict | None = None
    by_group: GroupVerdict | None = None
    # Where a check must know that these rows chose the threshold, the words that it takes in place
    # of one: those that name the policy, or none, so that it searches again.
    chosen_by: list[str] | None = None

    @classmethod
    def of(cls, model: Model, goal: Goal) -> Self:
        opening = cls._unchecked(model, goal)
        if not goal.requirements:
            return opening
        reused = model.reused if goal.alpha is not None else None
        threshold, by_group = opening.point.short_threshold, None
        overall = check(model.context, threshold, goal, on_own_rows=reused is not None)
        chosen_by = None if reused is None else ["--policy", reused.path]
        if model.groups:
            given = threshold if reused is None else reused.policy
            by_group = check_groups(model.groups, given, goal, per_group=False)
        elif opening.source == "closest" and overall.passed and goal.alpha is not None:
            overall, chosen_by = check(model.context, None, goal), []
        return replace(opening, overall=overall, by_group=by_group, chosen_by=chosen_by)

    @classmethod
    def _unchecked(cls, model: Model, goal: Goal) -> Self:
        context = model.context
        if model.threshold is not None:
            if goal.maximize is not None:
                raise InputError(
                    f"{option('maximize')} picks a threshold, but one is given. Leave out either."
                )
            groups = [] if model.groups is None else list(model.groups.values())
            point = point_at_threshold(context, model.threshold, groups)
            return cls(point, "given", None, _picks(model, goal))
        found = search(context, goal)
        if isinstance(found, Shortfall):
            return cls(found.closest, "closest", _notice(found, context), _picks(model, goal))
        return cls(found, "picked", None, _picks(model, goal))

    def finding(self, goal: Goal, *, is_certified: bool, is_thin: bool) -> Finding:
        """Word the verdict. verdict.js words that of every other state in the same way."""
        if self.overall is None:
            return FINDINGS["none"]
        found = self.overall if self.by_group is None else self.by_group
        parts = [self.overall] if self.by_group is None else list(self.by_group.verdicts.values())
        alike = [each for each in parts if each.status == found.status]
        kind: str = found.status
        if not alike:
            kind, alike = "unjudged", parts
        elif kind == "inconclusive":
            is_withheld = any(turns_on_dropped_rows(each.point, each.evidence) for each in alike)
            kind = "withheld" if is_withheld else kind
        elif kind == "pass" and is_certified and goal.alpha is not None:
            kind = "certified"
        finding = FINDINGS[kind]
        headline = finding.headline.format(
            named=requirements_text(
                deciding(found.status, goal, (each for own in alike for each in own.evidence))
            ),
            scope=self._scope(len(alike)),
            basis=basis_text(goal, self.point.context.data.projection),
        )
        detail = finding.detail
        if goal.alpha is None and kind in ("pass", "fail"):
            detail = say("thin" if is_thin else f"{kind}Observed")
        elif kind == "inconclusive" and self.by_group is None:
            advice = labels_advice(self.overall.point, self.overall.evidence) or [detail]
            detail = advice[0] if self.chosen_by is None else say("lucky")
        return finding._replace(headline=headline, detail=detail)

    def _scope(self, n_alike: int) -> str:
        """Say how many groups the verdict is about."""
        if self.by_group is None:
            return ""
        if self.by_group.passed:
            return say("everyGroup")
        n_groups = len(self.by_group.verdicts) + len(self.by_group.context.split.unjudged)
        return say("someGroups", some=count(n_alike), groups=plural(n_groups, "group"))


def _notice(shortfall: Shortfall, context: Context) -> str:
    # The reader has typed no keyword, and the page has its own place for notes on the data.
    advice = [each for each in shortfall.notes() if each not in context.data.notes()]
    reason = style.with_signs(" ".join([shortfall.reason(keywords=False), *advice]))
    short = shortfall.closest.short_threshold
    reason = reason.replace(f" {short!r},", f" {threshold_text(short)},")
    return f"{reason} The page opens at the closest threshold."


def _picks(model: Model, goal: Goal) -> dict[str, OperatingPoint | NoPick]:
    """Find the certified pick, and with groups that of `pick --by`. Both hold in every group."""
    picks = {}
    if model.groups is not None and goal.alpha is None:
        picks["groups"] = _pick(model, goal)
    if not model.context.design.allows_inference:
        picks["certified"] = NoPick("needsDesign")
    elif goal.requirements and not (goal.rates and goal.allows_confidence):
        picks["certified"] = NoPick("needsRate")
    else:
        picks["certified"] = _pick(model, at_confidence(goal))
    return picks


def _pick(model: Model, goal: Goal) -> OperatingPoint | NoPick:
    if not goal.requirements:
        return NoPick("needsRequirement")
    if model.groups is None:
        found = search(model.context, goal)
        return NoPick("noneQualifies") if isinstance(found, Shortfall) else found
    common = search_groups(model.groups, goal, per_group=False)
    if isinstance(common, Shortfall) or common.point is None:
        return NoPick("noneSuitsGroups")
    return common.point


@dataclass(frozen=True)
class GroupRow:
    """A group's row: `status` and `text` at the opening threshold, and `columns` at every stop."""

    name: str
    remark: str
    status: str
    text: dict[str, str]
    columns: dict[str, Json]

    @property
    def size(self) -> int:
        return _json_size([self.name, self.remark, self.columns]) + _ROW_BYTES


def _group_rows(
    groups: Contexts, opening: Opening, stops: Stops, goal: Goal, checks: Mapping[str, Goal]
) -> Iterator[GroupRow]:
    """Make a row for each group: the worst first, or with no requirement the largest."""
    verdicts = opening.by_group
    names: list[Label] = list(groups if verdicts is None else verdicts.verdicts)
    if verdicts is None:
        names.sort(key=lambda name: -groups[name].n_rows)
    for name in islice(names, _MOST_GROUPS):
        context = groups[name]
        own = stops.cuts_in(context)
        real = context.unprojected.counts_at(own)
        columns: dict[str, Json] = {"tp": runs(real.tp), "fp": runs(real.fp)}
        if goal.has_value:
            columns["tpValue"] = runs(real.value_caught)
        columns |= _class_totals(context) | {"lacksRows": context.dropped_rows_matter}
        for basis, checked in checks.items():
            columns[basis] = runs(outcomes(stops, context, checked, len(groups)).max(axis=0))
        yield GroupRow(
            whole_name(group_key(name)),
            _remark(context, goal),
            "none" if verdicts is None else verdicts.verdicts[name].status,
            counts_text(context.counts_at(int(own[stops.index(opening.point)])), goal),
            columns,
        )


def _remark(group: Context, goal: Goal) -> str:
    """Say why a group's rates are undefined, or its claims withheld, at every threshold."""
    for noun in ("positives", "negatives"):
        if not _class_totals(group)[noun]:
            return say("undefined", noun=noun)
    return say("unclaimed") if goal.rates and group.design.why_withheld() else ""


def _class_totals(context: Context) -> dict[str, float]:
    totals = {"positives": context.tally.tp[-1].item(), "negatives": context.tally.fp[-1].item()}
    if context.data.has_value:
        totals["value"] = context.data.total_value
    return totals


def _json_size(value: Json) -> int:
    return len(json.dumps(value, separators=(",", ":")))


def _mistake_rows(rows: ScoredRows, stops: Stops, *, positive: bool) -> dict[str, Json]:
    """List the rows of one class that score most like the other, and the first stop to flag each.

    `n_tied` rows have the last one's score, if some of those are left out.
    """
    lower = stops.context.lower_is_positive
    places = np.flatnonzero(np.asarray(rows.positive) == positive)
    scores = np.asarray(rows.scores)[places]
    lowest_first, n_tied = positive != lower, 0
    if len(places) > _MISTAKES:
        last = _MISTAKES - 1 if lowest_first else -_MISTAKES
        edge = np.partition(scores, last)[last]
        beyond = np.flatnonzero(scores < edge if lowest_first else scores > edge)
        tied = np.flatnonzero(scores == edge)
        kept = np.r_[beyond, tied][:_MISTAKES]
        if len(beyond) + len(tied) > _MISTAKES:
            n_tied = len(tied)
        places, scores = places[kept], scores[kept]
    order = sorted(range(len(scores)), key=scores.__getitem__, reverse=not lowest_first)
    listed = [
        {
            "id": whole_name(rows.ids[int(place)]),
            "score": threshold_text(score.item() if score.dtype.kind != "f" else float(str(score))),
            "stop": int((cuts.flags(score, stops.thresholds, lower) & (stops.cuts >= 0)).argmax()),
        }
        for place, score in zip(places[order], scores[order], strict=True)
    ]
    return {"rows": listed, "n_tied": n_tied}


@dataclass(frozen=True)
class View:
    """One model's part of the page, which the templates and the script read."""

    model: Model
    goal: Goal
    opening: Opening
    charts: ScoreCharts
    stops: Stops
    groups: list[GroupRow]
    columns: dict[str, Json]

    @classmethod
    def of(cls, model: Model, goal: Goal, opening: Opening, roc: Chart, budget: int) -> Self:
        """Keep as many stops and groups as fit in a `budget` of bytes."""
        context, n_groups = model.context, len(model.groups or ())
        charts, named = ScoreCharts.of(context, opening.point), _landmarks(model, goal, opening)
        limit = min(_MOST_STOPS, budget // _STOP_BYTES, _MOST_CHECKS // max(n_groups, 1))
        while True:
            stops = Stops.of(context, charts.axis, max(limit, _FEWEST_STOPS), named)
            fpr = total_at(context.fp, stops.cuts) / (context.n_negatives or 1)
            places = {"place": charts.places(stops).tolist(), "roc": roc.x(fpr).round(1).tolist()}
            columns = {
                "stops": stops.columns() | places,
                "bounds": bounds_columns(stops, context, goal),
                "effectiveSize": effective_size_columns(stops, context, goal),
            }
            view = cls(model, goal, opening, charts, stops, [], columns)
            left = budget - _json_size(columns)
            view = replace(view, groups=view._groups_within(left))
            is_enough = left > 0 and len(view.groups) >= min(n_groups, _ENOUGH_GROUPS)
            if is_enough or limit <= _FEWEST_STOPS:
                return view
            limit = min(limit, len(context)) // 2

    def _groups_within(self, budget: int) -> list[GroupRow]:
        groups, shown = self.model.groups, []
        if groups is not None:
            for row in _group_rows(groups, self.opening, self.stops, self.goal, self._checks):
                if (budget := budget - row.size) < 0:
                    break
                shown.append(row)
        return shown

    @property
    def _checks(self) -> dict[str, Goal]:
        """The opening requirements, as observed and at a confidence level, where each applies."""
        checks = {"observed": Goal(self.goal.requirements)} if self.goal.requirements else {}
        can_certify = self.goal.allows_confidence and self.model.context.design.allows_inference
        if self.goal.rates and can_certify:
            checks["confident"] = at_confidence(self.goal)
        return checks

    @property
    def name(self) -> str:
        return whole_name(self.model.name)

    @property
    def score_name(self) -> str:
        """What the thresholds apply to, which may be worked out from the column."""
        provenance = self.model.context.provenance
        return style.score_formula(provenance) if provenance.is_derived else self.name

    @property
    def score_heading(self) -> str:
        return style.any_score(self.model.context.provenance)

    @property
    def start(self) -> int:
        return self.stops.index(self.opening.point)

    @property
    def jumps(self) -> dict[str, int | str]:
        """The stop of each pick, or why there is none."""
        picks = self.opening.picks.items()
        return {
            name: say(pick.phrase) if isinstance(pick, NoPick) else self.stops.index(pick)
            for name, pick in picks
        }

    @property
    def finding(self) -> Finding:
        projection, thinness = self.model.context.projection, self.stops.thinness()[self.start]
        has_set_prevalence = projection is not None and projection.prevalence is not None
        is_thin = thinness == FEW_FLAGGED or (thinness == FEW_OF_A_CLASS and has_set_prevalence)
        is_certified = self.jumps["certified"] == self.start
        return self.opening.finding(self.goal, is_certified=is_certified, is_thin=bool(is_thin))

    @property
    def text(self) -> dict[str, str]:
        """What each `data-show` element first reads."""
        opening, context = self.opening, self.model.context
        text = wording.point_text(context, opening.point, self.goal, opening.overall)
        overall = None if opening.by_group is None else opening.overall
        return text | {
            **self.finding._asdict(),
            "name": self.score_name,
            "effectiveSize": " ".join(effective_size_notes(opening.point, self.goal)),
            "basis": basis_text(self.goal, self.model.context.projection),
            "overall": "" if overall is None else say("overall", status=overall.status),
        }

    @property
    def warnings(self) -> list[str]:
        dropped = " ".join(self.model.context.provenance.dropped.warnings())
        return list(dict.fromkeys(filter(None, [*self.model.warnings, dropped])))

    @property
    def conditions(self) -> list[str]:
        groups = self.model.groups
        of_groups = [] if groups is None else groups.split.notes()
        return [*wording.conditions(self.model.context), *of_groups]

    @property
    def mistakes(self) -> list[dict[str, Json]]:
        """The false alarms and then the misses, if the page holds rows."""
        rows = self.model.rows
        if rows is None:
            return []
        return [_mistake_rows(rows, self.stops, positive=each) for each in (False, True)]

    def data(self) -> dict[str, Json]:
        """Gather what the script reads."""
        model, context, stops = self.model, self.model.context, self.stops
        parts = [] if model.groups is None else list(model.groups.values())
        n_unjudged = 0 if model.groups is None else len(model.groups.split.unjudged)
        chosen_by, exact = self.opening.chosen_by, np.zeros(len(stops.cuts), bool)
        for each in (context, *parts):
            exact |= stops.depend_on_exact_threshold(each)
        return self.columns | {
            "name": self.name,
            "scoreName": self.score_name,
            "command": None if model.command is None else shlex.join(model.command),
            "lower": context.lower_is_positive,
            "canFlagNothing": context.can_flag_nothing,
            "scoreType": context.thresholds.dtype.name,
            "rounding": context.unprojected.rounding,
            "totals": _class_totals(context),
            "histogram": self.charts.histogram(),
            "start": self.start,
            "startName": self.opening.source,
            "jumps": self.jumps,
            "opened": {
                "finding": self.finding._asdict(),
                "groups": [row.status for row in self.groups],
                "overall": self.text["overall"],
                "effectiveSize": self.text["effectiveSize"],
                "chosenBy": None if chosen_by is None else shlex.join(chosen_by),
            },
            "verdicts": {
                basis: Verdicts.of(stops, context, parts, checked).columns()
                for basis, checked in self._checks.items()
            },
            "onlyAtLabel": runs(exact.astype(int)),
            "groups": [row.columns for row in self.groups],
            "nGroups": len(parts),
            "nUnjudged": n_unjudged,
            "allGroups": plural(len(parts) + n_unjudged, "group"),
        }


def _landmarks(model: Model, goal: Goal, opening: Opening) -> dict[int, float | None]:
    """Find the cuts that the jump buttons lead to, with their thresholds where those are known."""
    aims = [Goal(), Goal(costs=goal.costs or (1, 1)), Goal(goal.requirements)]
    best = (best_cut(model.context, aim) for aim in aims)
    named = {
        model.context.cut_at(point.threshold): point.short_threshold
        for point in (*opening.picks.values(), opening.point)
        if isinstance(point, OperatingPoint)
    }
    return {cut: None for cut in best if cut is not None and cut != NOTHING} | named
