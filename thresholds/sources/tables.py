"""From an open table to a sweep, by the path that suits its size.

A table that fits in memory is read at once. Any other, and any for a coarse sweep, is counted a
batch at a time, in memory that does not grow with its rows.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from thresholds.api.classes import count_classes
from thresholds.api.collection import SweepCollection
from thresholds.api.groups import Counted, group_rows, largest_by_group
from thresholds.api.sweep import Sweep, sweep_rows
from thresholds.core import cuts
from thresholds.core.binning.bins import Bins, Divide, PendingBins, at_edges, count_rows, each_score
from thresholds.core.binning.edges import Cap, edges_from_sample, named_thresholds, sample_size
from thresholds.core.cuts import Threshold
from thresholds.core.errors import InputError, TooLargeError
from thresholds.core.tally import Array
from thresholds.core.text import option, plural
from thresholds.decide.incomplete import Incomplete
from thresholds.inputs.arrays import as_numbers
from thresholds.inputs.clusters import with_clusters
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import Provenance
from thresholds.inputs.rows import NO_ROWS_LEFT, Rows, read_batch, read_rows, with_labels
from thresholds.inputs.values import few_largest, with_values
from thresholds.sources.memory import available_memory
from thresholds.sources.reading.reader import Columns, Table
from thresholds.sources.request import Request

# Peak bytes, from reading through to a pick, as benchmarks/large.py measures them.
BYTES_PER_ROW = 100  # when all rows are read at once
BYTES_PER_BIN = 250  # when only counts per score are kept
BATCH_ROWS = 1 << 20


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
    named = named_thresholds(keep_thresholds)
    cap = Cap.parse(max_thresholds, named)  # before any row is read
    chosen = table.chosen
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

    if cap is not None:
        counted = _count_exactly(table, provenance, most_scores=cap.size)
        return counted or _count_coarsely(table, provenance, cap)
    room = available_memory()
    most_bins = room / (BYTES_PER_BIN * _width(table))
    if counted := _count_exactly(table, provenance, most_bins=most_bins):
        return counted
    cap = Cap.automatic(most_bins / _n_groups(table), named)
    problem = f"An exact sweep of {_size(table)} would not fit in the {_bytes(room)} available"
    if notify is None:
        remedy = option("max_thresholds", cap.size)
        raise TooLargeError(f"{problem}. Add {remedy} for a coarse one.")
    notify(
        f"{problem}, so this one is coarse: it keeps at most {plural(cap.size, 'threshold')}, with "
        f"exact counts at each. Set that number with {option('max_thresholds')}."
    )
    return _count_coarsely(table, provenance, cap)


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


def _count_exactly(
    table: Table, provenance: Provenance, *, most_scores: float = np.inf, most_bins: float = np.inf
) -> Counted | None:
    """Count at every distinct score, or return None as soon as there prove to be too many."""

    def fits(bins: Bins) -> bool:
        if len(bins) > most_bins:
            return False
        return len(bins) <= most_scores or len(np.unique(bins.low)) <= most_scores

    return _Pass(table, provenance).count(each_score, fits)


def _count_coarsely(table: Table, provenance: Provenance, cap: Cap) -> Counted:
    """One pass over the scores alone places the edges, and a second counts between them."""
    divide = at_edges(_edges(table, cap, provenance.lower_is_positive))
    counted = _Pass(table, provenance).count(divide, fits=lambda bins: True)
    assert counted is not None
    return counted


def _n_groups(table: Table) -> int:
    """Return the number of groups, counting all the rows together as one more."""
    with closing(table.batches(1)) as batches:
        groups = next(batches).groups
    return 1 if groups is None else len(groups.values) + 1


def _edges(table: Table, cap: Cap, lower_is_positive: bool) -> Array:
    size, rng = sample_size(table.n_rows, cap), np.random.default_rng(0)
    share = min(size / table.n_rows, 1)
    strictest, drawn, n_rows = None, [], 0
    with closing(table.batches(BATCH_ROWS, scores_only=True)) as batches:
        for columns in batches:
            scores = _present(columns)
            n_rows += len(scores)
            drawn.append(rng.choice(scores, rng.binomial(len(scores), share), replace=False))
            strictest = _strictest(scores, strictest, size, lower_is_positive)
    assert strictest is not None  # A table has rows.
    return edges_from_sample(strictest, np.concatenate(drawn), n_rows, cap, lower_is_positive)


def _present(columns: Columns) -> Array:
    """Return the scores that rows have, times any amounts. A later pass refuses the faulty ones."""
    [column], amounts = columns.scores.values(), columns.values
    with np.errstate(invalid="ignore"):
        ranked = column if amounts is None else np.multiply(column, amounts, dtype=np.float64)
    scores, missing = as_numbers(ranked, "score")
    return scores if missing is None else scores[~missing]


def _strictest(scores: Array, earlier: Array | None, size: int, lower_is_positive: bool) -> Array:
    """Return the `size` strictest of some scores and of the earlier strictest."""
    if earlier is not None:
        if len(earlier) == size:
            last = earlier.max() if lower_is_positive else earlier.min()
            scores = scores[~cuts.flags(last, scores, lower_is_positive)]
        scores = np.concatenate([earlier, scores])
    if len(scores) <= size:
        return scores
    if lower_is_positive:
        return np.partition(scores, size)[:size]
    return np.partition(scores, -size)[-size:]


class _Pass:
    """One pass that checks every row, and remembers what the bins do not hold."""

    def __init__(self, table: Table, provenance: Provenance) -> None:
        self.table, self.provenance = table, provenance
        self.labels: frozenset[Label] = frozenset()
        self.weight = 0.0
        self.names: list[Label] = [None]
        self.dropped: Counter[int] = Counter()
        self.incomplete = Incomplete()
        self.largest: dict[int, tuple[float, ...]] = {}

    def count(self, divide: Divide, fits: Callable[[Bins], bool]) -> Counted | None:
        """Return None as soon as some bins do not fit."""
        pending = PendingBins()
        with closing(self._bins(divide)) as pieces:
            for bins in pieces:
                pending.add(bins)
                if not fits(pending.merge(divide) if pending.is_due else bins):
                    return None
        if not pending.pieces:
            raise InputError(f"{self.table.name}: {NO_ROWS_LEFT}")
        _, pos_label = self.provenance.settle(self.labels)
        provenance = with_labels(self.provenance, pos_label, self.labels)
        bins = pending.merge(divide)
        counted = Counted(
            bins, divide, provenance, self.names, self.dropped, self.incomplete, self.largest
        )
        return counted if fits(bins) else None

    def _bins(self, divide: Divide) -> Generator[Bins, None, None]:
        """A thread counts one batch while the next is read. Both release the interpreter lock."""
        count = partial(count_rows, squares=self.provenance.design.needs_squares)
        with ThreadPoolExecutor(1) as worker, closing(self._batches()) as batches:
            counting = None
            for batch, groups in batches:
                counted = counting
                counting = worker.submit(
                    count, batch.positive, batch.score, divide, batch.weights, groups, batch.values
                )
                if counted is not None:
                    yield counted.result()
            if counting is not None:
                yield counting.result()

    def _batches(self) -> Generator[tuple[Rows, Array | None], None, None]:
        start = 0
        with closing(self.table.batches(BATCH_ROWS)) as batches:
            for columns in batches:
                try:
                    batch = self._checked(columns)
                except InputError as error:
                    scope = self._scope(start, start + len(columns))
                    raise InputError(f"{self.table.name}: {error}{scope}") from None
                start += len(columns)
                groups = self._groups(columns, batch)
                self._note_largest(batch, groups)
                batch = batch.scored()
                self.incomplete.absorb(Incomplete.of(batch, groups))
                if len(batch):
                    yield batch, None if groups is None else batch.keep(groups)

    def _checked(self, columns: Columns) -> Rows:
        provenance, locate = self.provenance, columns.locate
        batch = read_batch(provenance, columns.labels, columns.scores, columns.weights, locate)
        if not self.labels.issuperset(batch.labels):
            self.labels = self.labels.union(batch.labels)
            provenance.settle(self.labels)
        self.weight += batch.total_weight
        provenance.design.check_total_weight(self.weight, provenance.weight_name)
        return with_values(batch, columns.values, locate)

    def _note_largest(self, batch: Rows, groups: Array | None) -> None:
        overall = {0: batch.provenance.largest_values}
        own = overall if groups is None else largest_by_group(batch, groups)
        for number, values in own.items():
            self.largest[number] = few_largest(self.largest.get(number, ()) + values)

    def _scope(self, start: int, stop: int) -> str:
        n_rows = self.table.n_rows
        if stop - start == n_rows:
            return ""
        return (
            f" This concerns rows {start + 1:,} to {stop:,} of {n_rows:,}, where reading stopped."
        )

    def _groups(self, columns: Columns, batch: Rows) -> Array | None:
        """Return the group of each row as given, with 0 for none."""
        if columns.groups is None:
            self.dropped[0] += batch.provenance.n_dropped
            return None
        self.names = [None, *columns.groups.values]
        numbers, dropped = batch.number_groups(columns.groups)
        self.dropped.update(dropped)
        return numbers
