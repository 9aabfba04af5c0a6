"""A sweep or a collection in a screenful: its summary scores, and a short table."""

import math
from dataclasses import asdict, dataclass, fields

import numpy as np

from thresholds.core import areas, text
from thresholds.core.cuts import NOTHING
from thresholds.core.output import Json, jsonable
from thresholds.core.text import count, decimal, percent, plural
from thresholds.decide.context import Context
from thresholds.decide.contexts import Contexts
from thresholds.decide.groups.text import MOST_LINES, grid, one_class_notes, rest_note
from thresholds.decide.point import point_at_cut
from thresholds.inputs.groups import group_key, shown_name
from thresholds.inputs.labels import Label

_RECALL_STEPS = np.array([0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 1])


def summarize(curve: Context) -> str:
    context = curve
    scores = [
        f"ROC AUC {decimal(curve.roc_auc)}",
        f"average precision {decimal(curve.average_precision)}",
    ]
    if not math.isnan(curve.log_loss):
        scores.append(f"log loss {decimal(curve.log_loss)}")
    lines = [
        f"{context.provenance.score_name}: {', '.join(scores)}",
        f"{_size(context)}, {count(curve.n_positives)} positive ({percent(curve.prevalence)}); "
        f"{plural(len(curve), 'threshold')}",
        "",
        _trade_off_table(curve),
    ]
    if not math.isnan(curve.equal_error_rate):
        lines.append(f"Equal error rate {percent(curve.equal_error_rate)}, by interpolation.")
    return "\n".join([*lines, *context.data.notes(), *_area_bounds(curve)])


def _area_bounds(curve: Context) -> list[str]:
    if not curve.is_coarse:
        return []

    def span(low: float, high: float) -> str:
        if math.isnan(low):
            return "undefined"
        return f"{math.floor(low * 1e6) / 1e6:.6f} to {math.ceil(high * 1e6) / 1e6:.6f}"

    return [
        f"Exact ROC AUC is {span(*curve.roc_auc_bounds)}, "
        f"and average precision {span(*curve.average_precision_bounds)}.",
        "Log loss and Brier score need an exact sweep.",
    ]


def _size(context: Context) -> str:
    if context.data.expected_in is not None:
        return f"Expected in {context.data.expected_in}"
    if context.tally.rows is None:
        return plural(context.n_rows, "row") + context.data.from_clusters
    rows = plural(context.tally.rows[-1], "row") + context.data.from_clusters
    return f"{rows} weighing {count(context.data.n_samples)}"


def _telling_cuts(curve: Context) -> list[int]:
    """A dozen cuts at most, spread over recall, where the trade-off is made."""
    if len(curve) <= len(_RECALL_STEPS) + 1:
        return list(range(len(curve)))
    totals = curve.tp if curve.n_positives else curve.fp
    return np.unique(np.searchsorted(totals, _RECALL_STEPS * totals[-1])).tolist()


def _trade_off_table(curve: Context) -> str:
    heading = f"flag at {'<=' if curve.lower_is_positive else '>='}"
    rows = [[heading, "precision", "recall", "fpr", "caught", "false alarms", "missed"]]
    has_value = curve.data.has_value
    rows[0] += ["value caught", "share"] * has_value
    for point in (point_at_cut(curve, cut) for cut in _telling_cuts(curve)):
        rates = map(percent, (point.precision, point.recall, point.fpr))
        rows.append(
            [repr(point.short_threshold), *rates, *map(count, (point.tp, point.fp, point.fn))]
        )
        rows[-1] += [count(point.value_caught), percent(point.value_recall)] if has_value else []
    return text.table(rows, indent="  ")


AREAS = ("roc_auc", "average_precision")
AVERAGES = ("macro", "weighted", "micro")


@dataclass(frozen=True)
class TopOne:
    """Multiclass accuracy, with what guessing and the largest class would get."""

    accuracy: float
    chance_accuracy: float
    baseline_accuracy: float


def undefined(curves: Contexts, area: str) -> list[Label]:
    return [name for name, curve in curves.items() if math.isnan(getattr(curve, area))]


def averaged(curves: Contexts, area: str, average: str) -> float:
    if average == "micro":
        return _pooled(curves)[area]
    defined = [curve for curve in curves.values() if not math.isnan(getattr(curve, area))]
    if not defined:
        return math.nan
    weights = [curve.n_positives for curve in defined] if average == "weighted" else None
    return float(np.average([getattr(curve, area) for curve in defined], weights=weights))


def _pooled(curves: Contexts) -> dict[str, float]:
    """The areas of `overall`, which for classes need not be built."""
    whole = curves
    if whole.split.kind == "group":
        return {area: getattr(curves.overall, area) for area in AREAS}
    return {area: getattr(areas, area)(*whole.pooled_steps) for area in AREAS}


def class_totals(curves: Contexts, top_one: TopOne | None) -> dict[str, Json]:
    averages = {
        average: {area: averaged(curves, area, average) for area in AREAS} for average in AVERAGES
    }
    accuracy = asdict(top_one) if top_one else dict.fromkeys(each.name for each in fields(TopOne))
    return jsonable(
        {
            "n_samples": curves.summary.data.n_samples,
            "n_positives": sum(curve.n_positives for curve in curves.values()),
            "n_dropped": curves.population.provenance.n_dropped,
            **averages["macro"],
            "averages": averages,
            **accuracy,
            "undefined_classes": list(map(group_key, undefined(curves, "roc_auc"))),
        }
    )


def summarize_collection(curves: Contexts, top_one: TopOne | None) -> str:
    whole = curves
    split = whole.split
    lines = _group_lead(curves) if split.kind == "group" else _class_lead(curves, top_one)
    lines += ["", _table(curves), *rest_note(split, len(curves))]
    lines += one_class_notes(split, curves)
    if split.kind == "class" and undefined(curves, "roc_auc"):
        lines.append("Macro and weighted averages leave out what is undefined.")
    bounds = _area_bounds(curves.overall) if whole.population.is_coarse else []
    return "\n".join([*lines, *whole.summary.notes(), *bounds])


def _areas(roc_auc: float, average_precision: float) -> str:
    return f"ROC AUC {decimal(roc_auc)}, average precision {decimal(average_precision)}"


def _group_lead(curves: Contexts) -> list[str]:
    overall, split, whole = curves.overall, curves.split, curves.population
    positives = f"{count(overall.n_positives)} positive ({percent(overall.prevalence)})"
    return [
        f"{whole.provenance.score_name}: {_areas(overall.roc_auc, overall.average_precision)}",
        f"{_size(whole)}, {positives}; {split.counted(len(curves))}",
    ]


def _class_lead(curves: Contexts, top_one: TopOne | None) -> list[str]:
    macro = _areas(*(averaged(curves, area, "macro") for area in AREAS))
    lines = [f"{curves.split.counted(len(curves))}, each against the rest: macro {macro}"]
    if top_one is not None:
        lines.append(
            f"Top-1 accuracy {percent(top_one.accuracy)}; chance gets "
            f"{percent(top_one.chance_accuracy)}, and always answering the largest class "
            f"{percent(top_one.baseline_accuracy)}"
        )
    return lines if _differ_in_size(curves) else [*lines, _size(curves.population)]


def _differ_in_size(curves: Contexts) -> bool:
    return len({part.n_rows for part in curves.values()}) > 1


def _table(curves: Contexts) -> str:
    names = list(curves)
    if len(names) > MOST_LINES:
        names.sort(key=lambda name: np.nan_to_num(curves[name].roc_auc, nan=np.inf))
    by_group = curves.split.kind == "group"
    unit = "rows" if curves.population.tp.dtype.kind == "i" else "size"
    shows_size = by_group or _differ_in_size(curves)
    columns = [
        (curves.split.heading, True),
        (unit, False),
        ("positives", False),
        ("", False),
    ]
    columns += [("their value", False), ("ROC AUC", False), ("average precision", False)]

    def line(name: Label, curve: Context) -> list[str]:
        values = curve.values_at(NOTHING)
        return [
            shown_name(name),
            count(curve.n_samples) if shows_size else "",
            count(curve.n_positives),
            f"({percent(curve.prevalence)})",
            "" if values is None else count(values.positives),
            *(decimal(getattr(curve, area)) for area in AREAS),
        ]

    lines = [line(name, curves[name]) for name in names[:MOST_LINES]]
    for average in () if by_group else AVERAGES:
        values = (decimal(averaged(curves, area, average)) for area in AREAS)
        lines.append([f"({average})", "", "", "", "", *values])
    return grid(columns, lines)
