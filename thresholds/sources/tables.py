"""From an open table to a sweep, by the path that suits its size."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace

from thresholds.api.classes import count_classes
from thresholds.api.collection import SweepCollection
from thresholds.api.groups import Counted, group_rows
from thresholds.api.sweep import Sweep, sweep_rows
from thresholds.core.binning.edges import Cap, named_thresholds
from thresholds.core.cuts import Threshold
from thresholds.core.errors import InputError, TooLargeError
from thresholds.core.text import option, plural
from thresholds.inputs.clusters import with_clusters
from thresholds.inputs.provenance import Provenance
from thresholds.inputs.rows import Rows, read_rows
from thresholds.inputs.values import with_values
from thresholds.sources.memory import available_memory
from thresholds.sources.reading.reader import Columns, Table
from thresholds.sources.request import Request

# Peak bytes, from reading through to a pick, as benchmarks/large.py measures them.
BYTES_PER_ROW = 100  # when all rows are read at once
BYTES_PER_BIN = 250  # when only counts per score are kept


def sweep_open_table(
    table: Table,
    *,
    max_thresholds: int | None = None,
    keep_thresholds: float | Iterable[float] = (),
    fit_memory: bool = False,
    notify: Callable[[str], None] = warnings.warn,
) -> Sweep | SweepCollection:
    """Sweep an open table, as a whole or by group or class.

    With `fit_memory`, an exact sweep that would not fit gives way to a coarse one, and `notify`
    is told. Without it, that is a `MemoryError`.
    """
    chosen, named = table.chosen, named_thresholds(keep_thresholds)
    cap = Cap.parse(max_thresholds, named)
    provenance = table.request.provenance_for(chosen, table.request.pos_label)
    if table.request.classes or provenance.label is None:
        return _sweep_classes(table, provenance, cap, notify)
    if cap is None and table.n_rows * _width(table) * BYTES_PER_ROW <= available_memory():
        columns = table.read()
        rows = rows_of(columns, table.request)
        if columns.groups is None:
            return sweep_rows(rows)
        return group_rows(rows, columns.groups, chosen.by)
    if chosen.cluster is not None:
        raise _needs_every_row(table, cap)
    return _stream(table, provenance, cap, named, notify if fit_memory else None).sweep(chosen.by)


def rows_of(columns: Columns, request: Request) -> Rows:
    """Check the columns of a two-class problem, and return its rows."""
    provenance, locate = request.provenance_for(columns.chosen, columns.pos_label), columns.locate
    try:
        rows = read_rows(provenance, columns.labels, columns.scores, columns.weights, locate)
        rows = with_clusters(rows, columns.clusters, locate)
        return with_values(rows, columns.values, locate)
    except InputError as error:
        raise InputError(f"{columns.name}: {error}") from None


def _needs_every_row(table: Table, cap: Cap | None) -> Exception:
    needs = f"{option('cluster')} needs every row in memory"
    if cap is not None:
        return InputError(
            f"{needs}, and a coarse sweep keeps none. Leave out {option('max_thresholds')}."
        )
    return TooLargeError(
        f"{needs}, and {_size(table)} would not fit. Take a random sample of whole clusters."
    )


def _width(table: Table) -> float:
    """Estimate the memory that a row takes, as a multiple of what a plain one does."""
    chosen = table.chosen
    extras = chosen.weight, chosen.by, chosen.cluster, chosen.value
    return len(chosen.scores) * 1.5 ** sum(map(bool, extras))


def _stream(
    table: Table,
    provenance: Provenance,
    cap: Cap | None,
    named: tuple[Threshold, ...],
    notify: Callable[[str], None] | None,
) -> Counted:
    from thresholds.sources import streaming

    if cap is not None:
        counted = streaming.count_exactly(table, provenance, most_scores=cap.size)
        return counted or streaming.count_coarsely(table, provenance, cap)
    room = available_memory()
    most_bins = room / (BYTES_PER_BIN * _width(table))
    if counted := streaming.count_exactly(table, provenance, most_bins=most_bins):
        return counted
    cap = Cap.automatic(most_bins / streaming.n_groups(table), named)
    problem = f"An exact sweep of {_size(table)} would not fit in the {_bytes(room)} available"
    if notify is None:
        remedy = option("max_thresholds", cap.size)
        raise TooLargeError(f"{problem}. Add {remedy} for a coarse one.")
    notify(
        f"{problem}, so this one is coarse: it keeps at most {plural(cap.size, 'threshold')}, with "
        f"exact counts at each. Set that number with {option('max_thresholds')}."
    )
    return streaming.count_coarsely(table, provenance, cap)


def _size(table: Table) -> str:
    return f"the {plural(table.n_rows, 'row')} of {table.name}"


def _bytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB of memory" if size >= 1e9 else f"{size / 1e6:.0f} MB of memory"


def _sweep_classes(
    table: Table, provenance: Provenance, cap: Cap | None, notify: Callable[[str], None]
) -> SweepCollection:
    if table.chosen.by is not None:
        raise InputError(f"Results come by class or by group, not both. Leave out {option('by')}.")
    if cap is not None:
        raise InputError(
            f"Sweeps by class are always exact, so {option('max_thresholds')} does not apply. "
            "Leave it out, or sweep one class at a time."
        )
    room = available_memory()
    if table.n_rows * _width(table) * BYTES_PER_ROW / 2 > room:
        notify(f"The classes in {_size(table)} may not fit in the {_bytes(room)} available.")
    columns = table.read()
    provenance, classes = replace(provenance, pos_label=columns.pos_label), table.chosen.classes
    try:
        return count_classes(
            provenance,
            columns.labels,
            columns.scores,
            classes,
            columns.weights,
            columns.clusters,
            columns.locate,
        )
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None
