"""All that the page holds of one model, made to fit a number of bytes."""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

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
from thresholds.decide.groups.search import search_groups
from thresholds.decide.groups.verdict import GroupVerdict, check_groups
from thresholds.decide.point import OperatingPoint, effective_size_notes, point_at_threshold
from thresholds.decide.search import Shortfall, search
from thresholds.decide.verdict import Verdict, check, deciding
from thresholds.inputs.groups import group_key
from thresholds.inputs.labels import Label
from thresholds.plotting import style
from thresholds.plotting.style import with_signs
from thresholds.report import wording
from thresholds.report.charts import Chart, ScoreCharts
from thresholds.report.model import Model, ScoredRows
from thresholds.report.stops import (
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

# Where the page opens for a model, the library's verdict there, and the picks it can jump to.

Pick = OperatingPoint | str  # or why there is none


@dataclass(frozen=True)
class Opening:
    """`overall` and `by_group` are the checks at `point`, if the goal has requirements."""

    point: OperatingPoint
    name: str  # Picked, Given or Closest
    notice: str | None
    picks: dict[str, Pick]
    overall: Verdict | None = None
    by_group: GroupVerdict | None = None
    # What the check takes in place of the threshold, where it must know that these rows chose it.
    chosen_by: str | None = None

    @classmethod
    def of(cls, model: Model, goal: Goal) -> Self:
        opening = cls(*_start(model, goal), _picks(model, goal))
        if not goal.requirements:
            return opening
        reused = model.reused if goal.alpha is not None else None
        threshold, by_group = opening.point.short_threshold, None
        overall = check(model.curve, threshold, goal, on_own_rows=reused is not None)
        chosen_by = None if reused is None else shlex.join(["--policy", reused.path])
        if model.groups:
            given = threshold if reused is None else reused.policy
            by_group = check_groups(model.groups, given, goal, per_group=False)
        elif opening.notice and overall.passed and goal.alpha is not None:
            overall, chosen_by = check(model.curve, None, goal), ""
        return replace(opening, overall=overall, by_group=by_group, chosen_by=chosen_by)

    def finding(self, goal: Goal, *, is_certified: bool, is_thin: bool) -> Finding:
        """The verdict in the page's words. verdict.js words every other state's in the same way."""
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
        if self.by_group is None or self.by_group.passed:
            return "" if self.by_group is None else say("everyGroup")
        n_groups = len(self.by_group.verdicts) + len(self.by_group.context.split.unjudged)
        return say("someGroups", some=count(n_alike), groups=plural(n_groups, "group"))


def _start(model: Model, goal: Goal) -> tuple[OperatingPoint, str, str | None]:
    context = model.curve
    groups = [] if model.groups is None else list(model.groups.values())
    if model.threshold is not None:
        if goal.maximize is not None:
            raise InputError(
                f"{option('maximize')} picks a threshold, but one is given. Leave out either."
            )
        return point_at_threshold(context, model.threshold, groups), "Given", None
    found = search(model.curve, goal)
    if isinstance(found, Shortfall):
        # Its reader has typed no keyword, and the page has its own place for notes on the data.
        advice = [each for each in found.notes() if each not in context.data.notes()]
        short = found.closest.short_threshold
        reason = with_signs(" ".join([found.reason(keywords=False), *advice]))
        reason = reason.replace(f" {short!r},", f" {threshold_text(short)},")
        return found.closest, "Closest", f"{reason} The page opens at the closest threshold."
    return found, "Picked", None


def _picks(model: Model, goal: Goal) -> dict[str, Pick]:
    """The certified pick, and with groups the pick of `pick --by`. Both hold in every group."""

    def pick(aim: Goal) -> Pick:
        if model.groups is None:
            found = search(model.curve, aim)
            return say("noneQualifies") if isinstance(found, Shortfall) else found
        common = search_groups(model.groups, aim, per_group=False)
        return (not isinstance(common, Shortfall) and common.point) or "none suits every group"

    certified: Pick = say("needsRate" if goal.requirements else "needsRequirement")
    if not model.curve.design.allows_inference:
        certified = "needs to know how rows were sampled"
    elif goal.rates:
        certified = pick(at_confidence(goal))
    if model.groups is None or goal.alpha is not None:
        return {"certified": certified}
    common = pick(goal) if goal.requirements else say("needsRequirement")
    return {"groups": common, "certified": certified}


# The page's optional tables: groups, models and mistakes.

MOST_GROUPS = 200
_MISTAKES = 10
_ROW_BYTES = 400  # of a table row's HTML, less its name


@dataclass(frozen=True)
class GroupRow:
    """`status` and `text` are at the opening threshold, and `columns` at every stop."""

    name: str
    remark: str
    status: str
    text: dict[str, str]
    columns: dict[str, Json]

    @property
    def size(self) -> int:
        return json_size([self.name, self.remark, self.columns]) + _ROW_BYTES


def group_rows(
    groups: Contexts, opening: Opening, stops: Stops, goal: Goal, checks: Mapping[str, Goal]
) -> Iterator[GroupRow]:
    """The worst first, or with no requirement the largest."""
    parts, verdicts = groups, opening.by_group
    names: list[Label] = list(parts if verdicts is None else verdicts.verdicts)
    if verdicts is None:
        names.sort(key=lambda name: -parts[name].n_rows)
    for name in islice(names, MOST_GROUPS):
        context = parts[name]
        own = stops.cuts_in(context)
        real = context.under(None).counts_at(own)
        columns: dict[str, Json] = {"tp": runs(real.tp), "fp": runs(real.fp)}
        if goal.has_value:
            columns["tpValue"] = runs(real.value_caught)
        columns |= class_totals(context) | {"lacksRows": any(context.left_out)}
        for basis, checked in checks.items():
            columns[basis] = runs(outcomes(stops, context, checked, len(parts)).max(axis=0))
        yield GroupRow(
            whole_name(group_key(name)),
            _remark(context, goal),
            "none" if verdicts is None else verdicts.verdicts[name].status,
            counts_text(context.counts_at(int(own[stops.index(opening.point)])), goal),
            columns,
        )


def _remark(group: Context, goal: Goal) -> str:
    """Why a group's rates are undefined, or its claims withheld, at every threshold."""
    for noun in ("positives", "negatives"):
        if not class_totals(group)[noun]:
            return say("undefined", noun=noun)
    return say("unclaimed") if goal.rates and group.design.withholds() else ""


def class_totals(context: Context) -> dict[str, float]:
    totals = {"positives": context.tally.tp[-1].item(), "negatives": context.tally.fp[-1].item()}
    return totals | ({"value": context.data.total_value} if context.data.has_value else {})


def json_size(value: Json) -> int:
    return len(json.dumps(value, separators=(",", ":")))


def mistake_rows(rows: ScoredRows, stops: Stops, *, positive: bool) -> dict[str, Json]:
    """The rows of one class that score most like the other, with the first stop to flag each.

    `n_tied` rows have the last one's score, if some of those are left out.
    """
    lower = stops.curve.lower_is_positive
    places = np.flatnonzero(np.asarray(rows.positive) == positive)
    scores = np.asarray(rows.scores)[places]
    lowest_first, n_tied = positive != lower, 0
    if len(places) > _MISTAKES:
        last = _MISTAKES - 1 if lowest_first else -_MISTAKES
        edge = np.partition(scores, last)[last]
        beyond = np.flatnonzero(scores < edge if lowest_first else scores > edge)
        tied = np.flatnonzero(scores == edge)
        kept = np.r_[beyond, tied][:_MISTAKES]
        n_tied = len(tied) * (len(beyond) + len(tied) > _MISTAKES)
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


_MOST_STOPS, _FEWEST_STOPS = 5000, 48
_STOP_BYTES = 100  # as a rule, with its bounds
_MOST_CHECKS = 3_000_000  # of a group at a stop, which take a few seconds
_ENOUGH_GROUPS = 50  # to show this many, the slider gives up stops


@dataclass(frozen=True)
class View:
    model: Model
    goal: Goal
    opening: Opening
    charts: ScoreCharts
    stops: Stops
    groups: list[GroupRow]
    columns: dict[str, Json]

    @classmethod
    def of(cls, model: Model, goal: Goal, opening: Opening, roc: Chart, budget: int) -> Self:
        curve, context, n_groups = model.curve, model.curve, len(model.groups or ())
        charts, named = ScoreCharts.of(curve, opening.point), _landmarks(model, goal, opening)
        limit = min(_MOST_STOPS, budget // _STOP_BYTES, _MOST_CHECKS // max(n_groups, 1))
        while True:
            stops = Stops.of(curve, charts.axis, max(limit, _FEWEST_STOPS), named)
            fpr = total_at(curve.fp, stops.cuts) / (curve.n_negatives or 1)
            places = {"place": charts.places(stops).tolist(), "roc": roc.x(fpr).round(1).tolist()}
            columns = {
                "stops": stops.columns() | places,
                "bounds": bounds_columns(stops, context, goal),
                "worth": {
                    rate: list(map(runs, both))
                    for rate, both in effective_size_columns(stops, context, goal).items()
                },
            }
            view = cls(model, goal, opening, charts, stops, [], columns)
            left = budget - json_size(columns)
            view = replace(view, groups=view._groups_within(left))
            is_enough = left > 0 and len(view.groups) >= min(n_groups, _ENOUGH_GROUPS)
            if is_enough or limit <= _FEWEST_STOPS:
                return view
            limit = min(limit, len(curve)) // 2

    def _groups_within(self, budget: int) -> list[GroupRow]:
        groups, shown = self.model.groups, []
        if groups is not None:
            for row in group_rows(groups, self.opening, self.stops, self.goal, self._checks):
                if (budget := budget - row.size) < 0:
                    break
                shown.append(row)
        return shown

    @property
    def _context(self) -> Context:
        return self.model.curve

    @property
    def _checks(self) -> dict[str, Goal]:
        """The opening requirements, as observed and at a confidence level, where each applies."""
        checks = {"observed": Goal(self.goal.requirements)} if self.goal.requirements else {}
        if self.goal.rates and self._context.design.allows_inference:
            checks["confident"] = at_confidence(self.goal)
        return checks

    @property
    def name(self) -> str:
        return wording.whole_name(self.model.name)

    @property
    def score_name(self) -> str:
        """What the thresholds apply to, which may be worked out from the column."""
        provenance = self._context.provenance
        return style.score_formula(provenance) if provenance.is_derived else self.name

    @property
    def score_heading(self) -> str:
        return style.any_score(self._context.provenance)

    @property
    def start(self) -> int:
        return self.stops.index(self.opening.point)

    @property
    def jumps(self) -> dict[str, int | str]:
        """The stop of each pick, or why there is none."""
        picks = self.opening.picks.items()
        return {name: at if isinstance(at, str) else self.stops.index(at) for name, at in picks}

    @property
    def finding(self) -> Finding:
        projection, thinness = self._context.projection, self.stops.thinness()[self.start]
        is_thin = thinness == 1 or (thinness == 2 and projection and projection.prevalence)
        is_certified = self.jumps["certified"] == self.start
        return self.opening.finding(self.goal, is_certified=is_certified, is_thin=bool(is_thin))

    @property
    def text(self) -> dict[str, str]:
        """What each `data-show` element first reads."""
        opening, curve = self.opening, self.model.curve
        text = wording.point_text(curve, opening.point, self.goal, opening.overall)
        overall = None if opening.by_group is None else opening.overall
        return text | {
            **self.finding._asdict(),
            "name": self.score_name,
            "worth": " ".join(effective_size_notes(opening.point, self.goal)),
            "basis": wording.basis_text(self.goal, self._context.projection),
            "overall": "" if overall is None else wording.say("overall", status=overall.status),
        }

    @property
    def warnings(self) -> list[str]:
        dropped = " ".join(self._context.provenance.dropped.warnings())
        return list(dict.fromkeys(filter(None, [*self.model.warnings, dropped])))

    @property
    def conditions(self) -> list[str]:
        groups = self.model.groups
        of_groups = [] if groups is None else groups.split.notes()
        return [*wording.conditions(self.model.curve), *of_groups]

    @property
    def mistakes(self) -> list[dict[str, Json]]:
        rows, sides = self.model.rows, (False, True)
        return [mistake_rows(rows, self.stops, positive=each) for each in sides if rows]

    def data(self) -> dict[str, Json]:
        """What the script reads."""
        model, context, stops = self.model, self._context, self.stops
        parts = [] if model.groups is None else list(model.groups.values())
        n_unjudged = 0 if model.groups is None else len(model.groups.split.unjudged)
        exact = np.zeros(len(stops.cuts), bool)
        for each in (context, *parts):
            exact |= stops.turn_on_digits(each)
        return self.columns | {
            "name": self.name,
            "scoreName": self.score_name,
            "command": None if model.command is None else shlex.join(model.command),
            "lower": context.lower_is_positive,
            "canFlagNothing": context.can_flag_nothing,
            "scoreType": context.thresholds.dtype.name,
            "rounding": context.under(None).rounding,
            "totals": class_totals(context),
            "histogram": self.charts.histogram(),
            "start": self.start,
            "startName": self.opening.name.lower(),
            "jumps": self.jumps,
            "opened": {
                "finding": self.finding._asdict(),
                "groups": [row.status for row in self.groups],
                "overall": self.text["overall"],
                "worth": self.text["worth"],
                "chosenBy": self.opening.chosen_by,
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
    """The cuts that the jump buttons lead to, with their thresholds where those are settled."""
    aims = [Goal(), Goal(costs=goal.costs or (1, 1)), Goal(goal.requirements)]
    cuts = (best_cut(model.curve, aim) for aim in aims)
    named = {
        model.curve.cut_at(point.threshold): point.short_threshold
        for point in (*opening.picks.values(), opening.point)
        if isinstance(point, OperatingPoint)
    }
    return {cut: None for cut in cuts if cut is not None and cut != NOTHING} | named
