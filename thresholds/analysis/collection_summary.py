"""A collection in a screenful: the averages, and a line for each group or class."""

import math
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from thresholds.analysis import summary
from thresholds.core.curve import Curve
from thresholds.core.inputs.names import group_key, shown_name
from thresholds.core.output import jsonable
from thresholds.core.text import count, decimal, percent
from thresholds.decide.groups import group_text
from thresholds.decide.groups.curve_set import AREAS, CurveSet

AVERAGES = ("macro", "weighted", "micro")


@dataclass(frozen=True)
class TopOne:
    """Multiclass accuracy, with what guessing and the largest class would get."""

    accuracy: float
    chance_accuracy: float
    baseline_accuracy: float


def undefined(curves: CurveSet, area: str) -> list[Any]:
    return [name for name, curve in curves.items() if math.isnan(getattr(curve, area))]


def averaged(curves: CurveSet, area: str, average: str) -> float:
    if average == "micro":
        return curves._pooled_areas[area]
    defined = [curve for curve in curves.values() if not math.isnan(getattr(curve, area))]
    if not defined:
        return math.nan
    weights = [curve.n_positives for curve in defined] if average == "weighted" else None
    return float(np.average([getattr(curve, area) for curve in defined], weights=weights))


def class_totals(curves: CurveSet, top_one: TopOne | None) -> dict[str, Any]:
    averages = {
        average: {area: averaged(curves, area, average) for area in AREAS} for average in AVERAGES
    }
    accuracy = asdict(top_one) if top_one else dict.fromkeys(each.name for each in fields(TopOne))
    return jsonable(
        {
            "n_samples": curves._first.n_samples,
            "n_positives": sum(curve.n_positives for curve in curves.values()),
            "n_dropped": curves.n_dropped,
            **averages["macro"],
            "averages": averages,
            **accuracy,
            "undefined_classes": list(map(group_key, undefined(curves, "roc_auc"))),
        }
    )


def summarize(curves: CurveSet, top_one: TopOne | None) -> str:
    split = curves._split
    lines = _group_lead(curves) if split.kind == "group" else _class_lead(curves, top_one)
    lines += ["", _table(curves), *group_text.rest_note(split, len(curves))]
    lines += group_text.one_class_notes(split, curves)
    if split.kind == "class" and undefined(curves, "roc_auc"):
        lines.append("Macro and weighted averages leave out what is undefined.")
    return "\n".join([*lines, *curves._notes(), *summary._bounds(curves._population)])


def _areas(roc_auc: float, average_precision: float) -> str:
    return f"ROC AUC {decimal(roc_auc)}, average precision {decimal(average_precision)}"


def _group_lead(curves: CurveSet) -> list[str]:
    overall = curves.overall
    positives = f"{count(overall.n_positives)} positive ({percent(overall.prevalence)})"
    return [
        f"{overall._origin.score_name}: {_areas(overall.roc_auc, overall.average_precision)}",
        f"{summary._size(overall)}, {positives}; {curves._split.counted(len(curves))}",
    ]


def _class_lead(curves: CurveSet, top_one: TopOne | None) -> list[str]:
    macro = _areas(*(averaged(curves, area, "macro") for area in AREAS))
    lines = [f"{curves._split.counted(len(curves))}, each against the rest: macro {macro}"]
    if top_one is not None:
        lines.append(
            f"Top-1 accuracy {percent(top_one.accuracy)}; chance gets "
            f"{percent(top_one.chance_accuracy)}, and always answering the largest class "
            f"{percent(top_one.baseline_accuracy)}"
        )
    return [*lines, summary._size(curves._population)]


def _table(curves: CurveSet) -> str:
    names = list(curves)
    if len(names) > group_text.MOST_ROWS:
        names.sort(key=lambda name: np.nan_to_num(curves[name].roc_auc, nan=np.inf))
    by_group = curves._split.kind == "group"
    size = "rows" if curves._first.tp.dtype.kind == "i" else "size"
    columns = [(curves._split.heading, True), (size, False), ("positives", False), ("", False)]
    columns += [("ROC AUC", False), ("average precision", False)]

    def row(name: Any, curve: Curve) -> list[str]:
        return [
            shown_name(name),
            count(curve.n_samples) if by_group else "",
            count(curve.n_positives),
            f"({percent(curve.prevalence)})",
            *(decimal(getattr(curve, area)) for area in AREAS),
        ]

    rows = [row(name, curves[name]) for name in names[: group_text.MOST_ROWS]]
    for average in () if by_group else AVERAGES:
        areas = (decimal(averaged(curves, area, average)) for area in AREAS)
        rows.append([f"({average})", "", "", "", *areas])
    return group_text.grid(columns, rows)
