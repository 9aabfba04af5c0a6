"""`sweep_table`: from a file, a folder or a table to a sweep."""

from collections.abc import Callable, Sequence
from typing import Any

from thresholds.analysis.binary import origin_of, sweep_rows
from thresholds.core.rows import NanPolicy, WeightKind
from thresholds.sources.reader import Table


def sweep_open_table(
    table: Table,
    *,
    lower_is_positive: bool = False,
    nan_policy: NanPolicy = "raise",
    weight_kind: WeightKind | None = None,
    max_thresholds: int | None = None,
    keep_thresholds: Sequence[float] = (),
    fit_memory: bool = False,
    notify: Callable[[str], None] = print,
) -> Any:
    """The sweep of an open table."""
    chosen = table.chosen
    if chosen.by is not None or len(chosen.scores) > 1 or max_thresholds is not None:
        raise NotImplementedError("groups, classes and coarse sweeps of a table")
    rows = table.read().rows(nan_policy=nan_policy, weight_kind=weight_kind)
    [score] = chosen.scores
    origin = origin_of(rows, lower_is_positive, str(chosen.label), score, chosen.weight)
    return sweep_rows(rows, score, origin)
