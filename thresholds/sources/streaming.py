"""Count an open table a batch at a time, in memory that does not grow with its rows."""

from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from thresholds.api.groups import Counted, largest_by_group
from thresholds.core import cuts
from thresholds.core.binning.bins import Bins, Divide, PendingBins, at_edges, count_rows, each_score
from thresholds.core.binning.edges import Cap, edges_from_sample, sample_size
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.decide.incomplete import Incomplete
from thresholds.inputs.arrays import as_numbers
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import Provenance
from thresholds.inputs.rows import NO_ROWS_LEFT, Rows, read_batch, with_labels
from thresholds.inputs.values import few_largest, with_values
from thresholds.sources.reading.reader import Columns, Table

BATCH_ROWS = 1 << 20


def count_exactly(
    table: Table, provenance: Provenance, *, most_scores: float = np.inf, most_bins: float = np.inf
) -> Counted | None:
    """Counts at every distinct score, or None as soon as there prove to be too many."""

    def fits(bins: Bins) -> bool:
        if len(bins) > most_bins:
            return False
        return len(bins) <= most_scores or len(np.unique(bins.low)) <= most_scores

    return _Scan(table, provenance).count(each_score, fits)


def count_coarsely(table: Table, provenance: Provenance, cap: Cap) -> Counted:
    """One pass over the scores alone places the edges, and a second counts between them."""
    divide = at_edges(_edges(table, cap, provenance.lower_is_positive))
    counted = _Scan(table, provenance).count(divide, fits=lambda bins: True)
    assert counted is not None
    return counted


def n_groups(table: Table) -> int:
    """How many groups there are, counting all the rows together as one more."""
    with _reading(table, 1) as batches:
        groups = next(batches).groups
    return 1 if groups is None else len(groups.values) + 1


def _reading(table: Table, size: int, scores_only: bool = False) -> closing:
    """Batches whose progress bar ends with the block, however the block ends."""
    return closing(cast(Generator, table.batches(size, scores_only=scores_only)))


def _edges(table: Table, cap: Cap, lower_is_positive: bool) -> Array:
    size, rng = sample_size(table.n_rows, cap), np.random.default_rng(0)
    share = min(size / table.n_rows, 1)
    strictest, drawn, n_rows = None, [], 0
    with _reading(table, BATCH_ROWS, scores_only=True) as batches:
        for columns in batches:
            scores = _present(columns)
            n_rows += len(scores)
            drawn.append(rng.choice(scores, rng.binomial(len(scores), share), replace=False))
            strictest = _strictest(scores, strictest, size, lower_is_positive)
    assert strictest is not None  # A table has rows.
    return edges_from_sample(strictest, np.concatenate(drawn), n_rows, cap, lower_is_positive)


def _present(columns: Columns) -> Array:
    """The scores that rows have, times any amounts. A later pass refuses the faulty ones."""
    [column], times = columns.scores.values(), columns.values
    with np.errstate(invalid="ignore"):
        ranked = column if times is None else np.multiply(column, times, dtype=np.float64)
    scores, missing = as_numbers(ranked, "score")
    return scores if missing is None else scores[~missing]


def _strictest(scores: Array, earlier: Array | None, size: int, lower_is_positive: bool) -> Array:
    """The `size` strictest of some scores and of the earlier strictest."""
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


class _Scan:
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
        """None as soon as some bins do not fit."""
        pile = PendingBins()
        with closing(self._bins(divide)) as pieces:
            for bins in pieces:
                pile.add(bins)
                if not fits(pile.merge(divide) if pile.is_due else bins):
                    return None
        if not pile.pieces:
            raise InputError(f"{self.table.name}: {NO_ROWS_LEFT}")
        provenance = with_labels(
            self.provenance, self.provenance.settle(self.labels)[1], self.labels
        )
        bins = pile.merge(divide)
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
        with _reading(self.table, BATCH_ROWS) as batches:
            for columns in batches:
                try:
                    batch = self._checked(columns)
                except InputError as error:
                    raise self._stopped(error, start, start + len(columns)) from None
                start += len(columns)
                groups = self._groups(columns, batch)
                self._note_largest(batch, groups)
                batch = batch.scored()
                self.incomplete.absorb(Incomplete.of(batch, groups))
                if len(batch):
                    yield batch, None if groups is None else batch.keep(groups)

    def _checked(self, columns: Columns) -> Rows:
        provenance = self.provenance = replace(self.provenance, pos_label=columns.pos_label)
        batch = read_batch(
            provenance, columns.labels, columns.scores, columns.weights, columns.locate
        )
        if not self.labels.issuperset(batch.labels):
            self.labels = self.labels.union(batch.labels)
            provenance.settle(self.labels)
        self.weight += batch.total_weight
        provenance.design.check_total_weight(self.weight, provenance.weight_name)
        return with_values(batch, columns.values, columns.locate)

    def _note_largest(self, batch: Rows, groups: Array | None) -> None:
        overall = {0: batch.provenance.largest_values}
        own = overall if groups is None else largest_by_group(batch, groups)
        for number, values in own.items():
            self.largest[number] = few_largest(self.largest.get(number, ()) + values)

    def _stopped(self, error: InputError, start: int, stop: int) -> InputError:
        scope = ""
        if stop - start < self.table.n_rows:
            scope = (
                f" This concerns rows {start + 1:,} to {stop:,} of {self.table.n_rows:,}, "
                "where reading stopped."
            )
        return InputError(f"{self.table.name}: {error}{scope}")

    def _groups(self, columns: Columns, batch: Rows) -> Array | None:
        """The group of each row as given, with 0 for none."""
        if columns.groups is None:
            self.dropped[0] += batch.provenance.n_dropped
            return None
        self.names = [None, *columns.groups.values]
        numbers, dropped = batch.number_groups(columns.groups)
        self.dropped.update(dropped)
        return numbers
