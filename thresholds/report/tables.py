"""The page's optional tables: groups, models and mistakes."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from thresholds.comparing.ranking import Ranking
from thresholds.core import cuts
from thresholds.core.metrics import METRICS
from thresholds.core.output import Json
from thresholds.core.text import count, decimal
from thresholds.decide.context import Context
from thresholds.decide.contexts import Contexts
from thresholds.decide.goal import Goal
from thresholds.inputs.groups import group_key
from thresholds.inputs.labels import Label
from thresholds.report.model import ScoredRows
from thresholds.report.opening import Opening
from thresholds.report.stops import Stops, runs
from thresholds.report.verdicts import outcomes
from thresholds.report.wording import FINDINGS, counts_text, say, threshold_text, whole_name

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
        for basis, check in checks.items():
            columns[basis] = runs(outcomes(stops, context, check, len(parts)).max(axis=0))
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


def status_text(status: str) -> str:
    return FINDINGS[status].badge.lower()


def class_totals(context: Context) -> dict[str, float]:
    totals = {"positives": context.tally.tp[-1].item(), "negatives": context.tally.fp[-1].item()}
    return totals | ({"value": context.data.total_value} if context.data.has_value else {})


def json_size(value: Json) -> int:
    return len(json.dumps(value, separators=(",", ":")))


def model_rows(ranking: Ranking) -> tuple[dict[str, str], list[dict[str, Json]]]:
    """The headings, deciding ones first, and each model at its pick or at its closest point."""
    goal, rows = ranking.goal, []
    headings = {"cost": "total cost"} if goal.costs else {}
    is_asked = goal.requirements or goal.maximize
    metrics = [METRICS[goal.objective]] if is_asked and goal.objective in METRICS else []
    metrics += goal.shown_metrics(with_objective=False)
    areas = {"average_precision": "average precision", "roc_auc": "ROC AUC"}
    headings |= {} if is_asked or goal.costs else areas
    headings |= {metric.name: metric.label for metric in metrics}
    headings |= {"threshold": "threshold", "fn": "missed", "fp": "false alarms"} | areas
    for name in ranking.order:
        model = ranking.models[name]
        point, threshold = model.point, threshold_text(model.point.short_threshold)
        row: dict[str, Json] = {
            "name": whole_name(name),
            "is_feasible": model.is_feasible,
            "is_winner": name == ranking.winner,
            "threshold": say("noThreshold") if not point.flagged else threshold.replace("inf", "∞"),
            "cost": goal.costs and count(goal.cost(point)),
        }
        row |= {each.name: each.show(each.of(point), goal.limit_on(each)) for each in metrics}
        row |= {area: decimal(getattr(model.curve, area), 3) for area in areas}
        rows.append(counts_text(point, goal) | row)
    return headings, rows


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
