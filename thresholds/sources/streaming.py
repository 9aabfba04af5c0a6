"""Count an open table a batch at a time, in memory that does not grow with its rows."""

from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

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
    """Count at every distinct score, or return None as soon as there prove to be too many."""

    def fits(bins: Bins) -> bool:
        if len(bins) > most_bins:
            return False
        return len(bins) <= most_scores or len(np.unique(bins.low)) <= most_scores

    return _Pass(table, provenance).count(each_score, fits)


def count_coarsely(table: Table, provenance: Provenance, cap: Cap) -> Counted:
    """One pass over the scores alone places the edges, and a second counts between them."""
    divide = at_edges(_edges(table, cap, provenance.lower_is_positive))
    counted = _Pass(table, provenance).count(divide, fits=lambda bins: True)
    assert counted is not None
    return counted


def n_groups(table: Table) -> int:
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
