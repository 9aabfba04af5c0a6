"""All that the page holds of one model, made to fit a number of bytes."""

import shlex
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thresholds.core.cuts import NOTHING, total_at
from thresholds.core.output import Json
from thresholds.core.text import plural
from thresholds.decide.best_cut import best_cut
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal
from thresholds.decide.point import OperatingPoint, effective_size_notes
from thresholds.plotting.drawing import style
from thresholds.report import tables, wording
from thresholds.report.bounds import bounds_columns, effective_size_columns
from thresholds.report.charts import Chart
from thresholds.report.model import Model
from thresholds.report.opening import Opening, at_confidence
from thresholds.report.score_charts import ScoreCharts
from thresholds.report.stops import Stops, runs
from thresholds.report.verdicts import Verdicts
from thresholds.report.wording import Finding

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
    groups: list[tables.GroupRow]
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
            left = budget - tables.json_size(columns)
            view = replace(view, groups=view._groups_within(left))
            is_enough = left > 0 and len(view.groups) >= min(n_groups, _ENOUGH_GROUPS)
            if is_enough or limit <= _FEWEST_STOPS:
                return view
            limit = min(limit, len(curve)) // 2

    def _groups_within(self, budget: int) -> list[tables.GroupRow]:
        groups, shown = self.model.groups, []
        if groups is not None:
            for row in tables.group_rows(groups, self.opening, self.stops, self.goal, self._checks):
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
        return [tables.mistake_rows(rows, self.stops, positive=each) for each in sides if rows]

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
            "totals": tables.class_totals(context),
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
                basis: Verdicts.of(stops, context, parts, check).columns()
                for basis, check in self._checks.items()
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
