"""A sweep in a screenful: its summary scores, and a short table of the trade-off."""

import math

import numpy as np

from thresholds.core import text
from thresholds.core.curve import Curve
from thresholds.core.text import count, decimal, percent, plural
from thresholds.decide.point import point_at_row
from thresholds.decide.point_text import data_notes

_RECALL_STEPS = np.array([0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 1])


def summarize(curve: Curve) -> str:
    scores = [
        f"ROC AUC {decimal(curve.roc_auc)}",
        f"average precision {decimal(curve.average_precision)}",
    ]
    if not math.isnan(curve.log_loss):
        scores.append(f"log loss {decimal(curve.log_loss)}")
    lines = [
        f"{curve._origin.score_name}: {', '.join(scores)}",
        f"{_size(curve)}, {count(curve.n_positives)} positive ({percent(curve.prevalence)}); "
        f"{plural(len(curve), 'threshold')}",
        "",
        _trade_off_table(curve),
    ]
    return "\n".join([*lines, *data_notes(curve._origin), *_bounds(curve)])


def _bounds(curve: Curve) -> list[str]:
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


def _size(curve: Curve) -> str:
    if curve._projection is not None:
        return f"Expected in {curve._projection.describe(curve.n_samples)}"
    if curve._tally.rows is None:
        return plural(curve.n_samples, "row")
    return f"{plural(curve._tally.rows[-1], 'row')} weighing {count(curve.n_samples)}"


def telling_rows(curve: Curve) -> list[int]:
    """A dozen rows at most, spread over recall, where the trade-off is made."""
    if len(curve) <= len(_RECALL_STEPS) + 1:
        return list(range(len(curve)))
    totals = curve.tp if curve.n_positives else curve.fp
    return np.unique(np.searchsorted(totals, _RECALL_STEPS * totals[-1])).tolist()


def _trade_off_table(curve: Curve) -> str:
    heading = f"flag at {'<=' if curve.lower_is_positive else '>='}"
    rows = [[heading, "precision", "recall", "fpr", "caught", "false alarms", "missed"]]
    for point in (point_at_row(curve, row) for row in telling_rows(curve)):
        rates = map(percent, (point.precision, point.recall, point.fpr))
        rows.append(
            [repr(point.short_threshold), *rates, *map(count, (point.tp, point.fp, point.fn))]
        )
    return text.table(rows, indent="  ")
