"""All that the page holds of one model: where it opens, its tables, and the script's data."""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from thresholds.core.cuts import NOTHING, total_at
from thresholds.core.errors import InputError
from thresholds.core.output import Json
from thresholds.core.text import capitalised, count, option, plural, stated_percent
from thresholds.decide.best_cut import best_cut
from thresholds.decide.context import Context, Projection
from thresholds.decide.contexts import Contexts
from thresholds.decide.evidence import labels_advice, turns_on_dropped_rows
from thresholds.decide.goal import Goal
from thresholds.decide.group_pick import GroupPick, agreement, search_groups
from thresholds.decide.group_verdict import GroupVerdict, check_groups
from thresholds.decide.point import (
    OperatingPoint,
    action,
    effective_size_notes,
    needs_no_model,
    point_at_threshold,
)
from thresholds.decide.search import Shortfall, search
from thresholds.decide.verdict import Verdict, check, deciding
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key
from thresholds.plotting import style
from thresholds.report import wording
from thresholds.report.certified import Certified, certify
from thresholds.report.charts import Chart, ScoreCharts
from thresholds.report.mistakes import Line, mistakes
from thresholds.report.model import Model
from thresholds.report.stops import (
    Stops,
    at_confidence,
    bounds_columns,
    effective_size_columns,
    outcomes,
    runs,
    worst_outcomes,
)
from thresholds.report.wording import (
    FINDINGS,
    Finding,
    basis_text,
    counts_text,
    say,
    threshold_text,
    whole_name,
)

_MOST_STOPS, _FEWEST_STOPS = 5000, 48
_STOP_BYTES = 100  # as a rule, with its bounds
_MOST_CHECKS = 3_000_000  # of a group at a stop, which take a few seconds
_MOST_GROUPS = 1000  # to hold all of so many, the slider gives up stops
_LISTED_GROUPS = 200  # the rows of the table, which the script fills with the worst
_ROW_BYTES = 300  # of a table row's HTML, less its name


@dataclass(frozen=True)
class Opening:
    """Where the page opens for a model, the verdict there, and the certified searches by floor.

    `overall` and `by_group` are the checks at `point`, if the goal has requirements.
    """

    point: OperatingPoint
    source: Literal["picked", "given", "closest"]
    notice: str | None  # why nothing qualifies, where the point is only the closest
    certified: dict[float | None, Certified]
    overall: Verdict | None = None
    by_group: GroupVerdict | None = None

    @classmethod
    def of(cls, model: Model, goal: Goal, n_floors: int) -> Self:
        context, certified = model.context, certify(model, goal, n_floors)
        if model.threshold is not None:
            if goal.maximize is not None:
                raise InputError(
                    f"{option('maximize')} picks a threshold, but one is given. Leave out either."
                )
            groups = list((model.groups or {}).values())
            point = point_at_threshold(context, model.threshold, groups)
            opening = cls(point, "given", None, certified)
        elif isinstance(found := pick(context, model.groups, goal), Shortfall):
            opening = cls(found.closest, "closest", _notice(found), certified)
        else:
            opening = cls(overall_point(found), "picked", None, certified)
        if not goal.requirements:
            return opening
        reused = model.reused if goal.alpha is not None else None
        threshold, by_group = opening.point.short_threshold, None
        overall = check(context, threshold, goal, on_own_rows=reused is not None)
        if model.groups:
            given = threshold if reused is None else reused.policy
            by_group = check_groups(model.groups, given, goal, per_group=False)
        return replace(opening, overall=overall, by_group=by_group)


def pick(
    context: Context, groups: Contexts | None, goal: Goal
) -> OperatingPoint | GroupPick | Shortfall:
    """Find the threshold that can be signed: with groups, the one that suits them all."""
    return search(context, goal) if groups is None else search_groups(groups, goal, per_group=False)


def overall_point(found: OperatingPoint | GroupPick) -> OperatingPoint:
    point = found.point if isinstance(found, GroupPick) else found
    assert point is not None
    return point


def with_working_remedy(reason: str) -> str:
    """The report has no --per-group, so name the command that has."""
    return reason.replace("use --per-group", "use `thresholds pick --per-group`")


def _notice(shortfall: Shortfall) -> str:
    # The reader has typed no keyword, and the verdict has the advice and the notes on the data.
    reason, short = shortfall.reason(keywords=False), shortfall.closest.short_threshold
    reason = reason.replace(f" {short!r},", f" {threshold_text(short)},")
    return with_working_remedy(style.with_signs(reason))


@dataclass(frozen=True)
class GroupRow:
    """A group's row: `status` and `text` at the opening threshold, and `columns` at every stop."""

    status: str
    text: dict[str, str]
    columns: dict[str, Json]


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
    budget: int

    @classmethod
    def of(cls, model: Model, goal: Goal, opening: Opening, roc: Chart, budget: int) -> Self:
        """Keep as many stops and groups as fit in a `budget` of bytes."""
        context, n_groups = model.context, len(model.groups or ())
        charts, named = ScoreCharts.of(context, opening.point), _landmarks(model, goal, opening)
        limit = min(_MOST_STOPS, budget // _STOP_BYTES, _MOST_CHECKS // max(n_groups, 1))
        wanted = n_groups if n_groups <= _MOST_GROUPS else _LISTED_GROUPS
        while True:
            stops = Stops.of(context, charts.axis, max(limit, _FEWEST_STOPS), named)
            fpr = total_at(context.fp, stops.cuts) / (context.n_negatives or 1)
            places = {"place": charts.places(stops).tolist(), "roc": roc.x(fpr).round(1).tolist()}
            columns = {
                "stops": stops.columns() | places,
                "bounds": bounds_columns(stops, context, goal),
                "effectiveSize": effective_size_columns(stops, context, goal),
            }
            view = cls(model, goal, opening, charts, stops, [], columns, budget)
            left = budget - _json_size(columns)
            view = replace(view, groups=list(view._group_rows(left)))
            if (left > 0 and len(view.groups) >= wanted) or limit <= _FEWEST_STOPS:
                return view
            fitted = len(view.groups) / wanted if view.groups else 0.6
            limit = int(min(limit, len(context)) * 0.85 * fitted)

    def _group_rows(self, budget: int) -> Iterator[GroupRow]:
        """Make the rows that fit: the worst groups first, or with no requirement the largest."""
        groups, verdicts, stops = self.model.groups, self.opening.by_group, self.stops
        if groups is None:
            return
        names: list[Label] = list(groups if verdicts is None else verdicts.verdicts)
        if verdicts is None:
            names.sort(key=lambda name: -groups[name].n_rows)
        for place, name in enumerate(names[:_MOST_GROUPS]):
            context = groups[name]
            own = stops.cuts_in(context)
            real = context.unprojected.counts_at(own)
            columns: dict[str, Json] = {
                "name": whole_name(group_key(name)),
                "short": self._short_names[name],
                "remark": _remark(context, self.goal),
                "counts": {"tp": runs(real.tp), "fp": runs(real.fp)},
                "lacksRows": context.dropped_rows_matter,
                **_class_totals(context),
            }
            if self.goal.has_value:
                columns["counts"]["tpValue"] = runs(real.value_caught)
            for basis, checked in self._checks.items():
                columns[basis] = runs(outcomes(stops, context, checked, len(groups)).max(axis=0))
            budget -= _json_size(columns)
            if place < _LISTED_GROUPS:
                budget -= _ROW_BYTES + _json_size(columns["name"])
            if budget < 0:
                return
            status = "none" if verdicts is None else self._settled(verdicts.verdicts[name].status)
            counts = context.counts_at(int(own[self.start]))
            yield GroupRow(status, counts_text(counts, self.goal, self.model.context), columns)

    @cached_property
    def _short_names(self) -> dict[Label, str]:
        names = list(self.model.groups or ())
        whole = [whole_name(group_key(name)) for name in names]
        short = wording.short_names(whole)
        return {name: f"“{each}”" for name, each in zip(names, short, strict=True)}

    @property
    def listed_groups(self) -> list[GroupRow]:
        return self.groups[:_LISTED_GROUPS]

    @property
    def some_groups(self) -> str:
        return wording.some_of(list(self._short_names.values()))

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

    @cached_property
    def start(self) -> int:
        return self.stops.index(self.opening.point)

    @property
    def is_preset(self) -> bool:
        """Whether the opening threshold was set before this data was seen."""
        return self.opening.source == "given" and self.model.reused is None

    def _settled(self, status: str) -> str:
        """Withhold a pass at the closest threshold, whose own bounds flatter it."""
        if status == "pass" and self.opening.source == "closest" and self.goal.alpha is not None:
            found = self.opening.certified[self.goal.limits.get("min_precision")]
            return status if found.allows(self.stops.cuts[self.start]) else "uncertified"
        return status

    @cached_property
    def finding(self) -> Finding:
        """Word the verdict. verdict.js words that of every other state in the same way."""
        overall, by_group, goal = self.opening.overall, self.opening.by_group, self.goal
        if overall is None:
            return FINDINGS["none"]
        status = (overall if by_group is None else by_group).status
        parts: Mapping[Label, Verdict] = {None: overall} if by_group is None else by_group.verdicts
        alike = {name: each for name, each in parts.items() if each.status == status}
        kind = self._settled(status if alike else "pass")
        if kind == "pass" and not alike:
            kind = "unjudged"
        elif kind == "pass" and goal.alpha is not None and not self.is_preset:
            kind = "certified"
        elif any(turns_on_dropped_rows(each.point, each.evidence) for each in alike.values()):
            kind = "withheld" if kind == "inconclusive" else kind

        scope, culprits = self._whole_scope, ""
        if by_group is not None and "{culprits}" in FINDINGS[kind].headline:
            scope = say("someGroups", some=count(len(alike)), groups=self.all_groups)
            culprits = f" ({wording.some_of([self._short_names[name] for name in alike])})"
        context, finding = self.model.context, FINDINGS[kind]
        named = deciding(status, goal, (each for own in alike.values() for each in own.evidence))
        claims = (wording.claims(each, context.provenance) for each in named)
        # Each failing group may miss a different requirement.
        link = " or " if kind == "fail" and by_group is not None else " and "
        headline = finding.headline.format(
            named=link.join(missed if kind == "fail" else met for met, missed in claims),
            scope=scope,
            basis=basis_text(goal, context.projection),
            culprits=culprits,
        )
        detail = self._detail(kind, overall, list(parts.values())) or finding.detail
        return finding._replace(
            headline=capitalised(headline),
            detail=detail.replace("{risk}", stated_percent(goal.alpha or 0)),
        )

    def _detail(self, kind: str, overall: Verdict, parts: list[Verdict]) -> str | None:
        """Find what there is to say of a kind of finding here, beyond the usual."""
        goal, point = self.goal, overall.point
        is_trivial = all(needs_no_model(each.point, goal) for each in (overall, *parts))
        if kind in ("pass", "certified") and is_trivial:
            return say("noModel", verb="would" if goal.alpha is None else "may")
        if kind == "inconclusive" and self.opening.by_group is None:
            return " ".join([FINDINGS[kind].detail, *labels_advice(point, overall.evidence)[:1]])
        if goal.alpha is not None or kind not in ("pass", "fail"):
            return None
        if not point.flagged and "min_precision" in goal.limits:
            return say("noFlags")
        as_counted, projected = self.stops.thinness()
        has_set_prevalence = (self.model.context.projection or Projection()).prevalence
        is_thin = (projected if has_set_prevalence else as_counted)[self.start]
        return say("thin" if is_thin else f"{kind}Observed")

    @property
    def _whole_scope(self) -> str:
        """The groups that a pass would be about: all that have rows to judge."""
        groups = self.model.groups
        if groups is None:
            return ""
        some = say("someGroups", some=count(len(groups)), groups=self.all_groups)
        return some if groups.split.unjudged else say("everyGroup")

    @property
    def all_groups(self) -> str:
        groups = self.model.groups
        return "" if groups is None else plural(len(groups) + len(groups.split.unjudged), "group")

    @cached_property
    def text(self) -> dict[str, str]:
        """What each `data-show` element first reads."""
        opening, context = self.opening, self.model.context
        return wording.point_text(context, opening.point, self.goal, opening.overall) | {
            **self.finding._asdict(),
            "name": self.score_name,
            "start": opening.source,
            "effectiveSize": " ".join(effective_size_notes(opening.point, self.goal)),
            "basis": basis_text(self.goal, context.projection),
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
    def mistakes(self) -> list[list[Line]]:
        """The false alarms and then the misses, if the page holds rows."""
        rows, most = self.model.rows, max(self.budget // 6000, 20)
        if rows is None:
            return []
        return [mistakes(rows, self.stops, self.start, most, each) for each in (False, True)]

    def data(self) -> dict[str, Json]:
        """Gather what the script reads."""
        model, context, stops = self.model, self.model.context, self.stops
        parts = [] if model.groups is None else list(model.groups.values())
        n_unjudged = 0 if model.groups is None else len(model.groups.split.unjudged)
        reused, exact = model.reused, np.zeros(len(stops.cuts), bool)
        for each in (context, *parts):
            exact |= stops.depend_on_exact_threshold(each)
        stop_of = {cut: stop for stop, cut in enumerate(stops.cuts.tolist())}
        return self.columns | {
            "name": self.name,
            "words": {
                "name": self.score_name,
                "action": action(self.opening.point),
                "start": self.opening.source,
                "groups": self.all_groups,
                "sign": "≤" if context.lower_is_positive else "≥",
                **wording.real_words(context),
            },
            "command": None if model.command is None else shlex.join(model.command),
            "lower": context.lower_is_positive,
            "canFlagNothing": context.can_flag_nothing,
            "scoreType": context.thresholds.dtype.name,
            "rounding": context.unprojected.rounding,
            "totals": _class_totals(context),
            "histogram": self.charts.histogram(),
            "start": self.start,
            "leads": wording.leads(context),
            "scope": self._whole_scope,
            "isPreset": self.is_preset,
            "certified": [
                [floor, stop_of.get(found.cut), runs(found.allows(stops.cuts))]
                for floor, found in self.opening.certified.items()
            ],
            "opened": {
                "finding": self.finding._asdict(),
                "groups": [row.status for row in self.groups],
                "effectiveSize": self.text["effectiveSize"],
                # A check must know that these rows chose the policy's threshold.
                "policy": shlex.quote(reused.path) if reused and self.goal.alpha else None,
            },
            "verdicts": {
                basis: worst_outcomes(stops, parts or [context], checked)
                for basis, checked in self._checks.items()
            },
            "onlyAtLabel": runs(exact.astype(int)),
            "groups": [row.columns for row in self.groups],
            "nGroups": len(parts),
            "nUnjudged": n_unjudged,
        }


def _landmarks(model: Model, goal: Goal, opening: Opening) -> dict[int, float | None]:
    """Find the cuts that the jump buttons lead to, with their thresholds where those are known."""
    observed = Goal(goal.requirements)
    in_every_group = None if model.groups is None else agreement(model.groups, observed).unanimous
    best = [best_cut(model.context, aim) for aim in (Goal(), Goal(costs=goal.costs or (1, 1)))]
    best.append(best_cut(model.context, observed, in_every_group))
    picks = opening.certified.values()
    named = {each.cut: each.threshold for each in picks if each.cut is not None}
    named[model.context.cut_at(opening.point.threshold)] = opening.point.short_threshold
    return {cut: None for cut in best if cut is not None and cut != NOTHING} | named
