"""`sweep_groups`: a sweep for each segment, month or fold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from thresholds.api.collection import SweepCollection
from thresholds.api.diagnostics import warn_about
from thresholds.api.sweep import Sweep, rows_of, tally_rows
from thresholds.core.binning.bins import Bins, Divide, at_edges, merge
from thresholds.core.binning.edges import Cap, choose_edges
from thresholds.core.blocks import BLOCK_SIZE, in_parallel
from thresholds.core.coarse import tally_of
from thresholds.core.kernel.counting import count
from thresholds.core.kernel.sorting import split_by_group
from thresholds.core.tally import Array, Members, Tally
from thresholds.decide.contexts import Contexts, Split
from thresholds.decide.incomplete import Incomplete, context_for
from thresholds.inputs.arrays import check_indexes, column_name, unnamed
from thresholds.inputs.clusters import members_of
from thresholds.inputs.frames import takes_names
from thresholds.inputs.groups import By, cross, group_columns, in_order, one_or_all
from thresholds.inputs.labels import Coded, Label, encode
from thresholds.inputs.provenance import GivenStrata, Ignored, NanPolicy, Provenance
from thresholds.inputs.rows import Rows
from thresholds.inputs.spelling import require_distinct_keys
from thresholds.inputs.values import few_largest, largest_values
from thresholds.stats.designs import WeightKind

Largest = Mapping[int, tuple[float, ...]]


@takes_names("y_true", "y_score", "groups", "sample_weight", "cluster", "value")
def sweep_groups(
    y_true: ArrayLike,
    y_score: ArrayLike,
    groups: ArrayLike | Mapping[str, ArrayLike],
    *,
    data: Any = None,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    lower_is_positive: bool = False,
    nan_policy: NanPolicy = "raise",
    weight_kind: WeightKind | None = None,
    strata: GivenStrata = None,
    cluster: ArrayLike | None = None,
    ignore_label: Ignored = None,
    value: ArrayLike | None = None,
    rank_by_value: bool = False,
) -> SweepCollection:
    """A sweep for each group, and one of all the rows as `overall`.

    Parameters
    ----------
    y_true, y_score : array_like
        The true labels and the scores, as in `sweep`.
    groups : array_like, DataFrame or mapping
        The name of each row's group. Rows with a missing name are kept, under the key None.
        Several columns are crossed: each combination that occurs is a group, named by a tuple.
    data : DataFrame, Arrow table or dict, optional
        A table, as in `sweep`. Columns to cross are given as a list of their names.
    pos_label, sample_weight, lower_is_positive, nan_policy, weight_kind, cluster : optional
        As in `sweep`.
    strata, ignore_label, value, rank_by_value : optional
        As in `sweep`.

    Returns
    -------
    SweepCollection
        The sweeps by name: in order of value for numbers and dates, else alphabetical.

    Raises
    ------
    InputError
        If `sweep` would refuse the rows, or two groups differ but are written alike.

    Examples
    --------
    >>> spam = th.load_example()
    >>> g = th.sweep_groups(spam["label"], spam["boosting"], spam["capitals"])
    >>> g.overall.at(0.174).precision, g["few"].at(0.174).precision
    (0.9, 0.68...)
    """
    others = {"sample_weight": sample_weight, "cluster": cluster, "value": value}
    check_indexes({"y_true": y_true, "y_score": y_score, "groups": groups, **others})
    provenance = Provenance.parse(
        pos_label,
        lower_is_positive,
        nan_policy,
        weight_kind,
        weighted=sample_weight is not None,
        strata=strata,
        ignore_label=ignore_label,
        has_value=value is not None,
        rank_by_value=rank_by_value,
    )
    rows = rows_of(provenance, y_true, {"y_score": y_score}, sample_weight, cluster, value)
    if (columns := group_columns(groups)) is None:
        return warn_about(group_rows(rows, _coded(unnamed(groups)), column_name(groups)))
    coded = cross(columns, {"y_true": y_true, "y_score": y_score})
    return warn_about(group_rows(rows, coded, one_or_all(list(columns))))


def _coded(groups: object) -> Coded:
    """Integers in a narrow range are their own codes, which saves sorting them."""
    if type(groups) is np.ndarray and groups.dtype.kind == "i" and groups.ndim == 1 and len(groups):
        low, high = int(groups.min()), int(groups.max())
        if high - low < min(len(groups), 2**16 - 2):
            codes = np.empty(len(groups), np.int8 if high - low < 127 else np.int32)
            np.subtract(groups, low, out=codes, dtype=np.int64, casting="unsafe")
            return Coded(codes, range(low, high + 1))
    return encode(groups, "groups")


def group_rows(rows: Rows, groups: Coded, by: By) -> SweepCollection:
    """Sweep the first model by group. `groups` covers the rows as given, dropped ones too."""
    given, dropped = rows.number_groups(groups)
    members: dict[int | None, Members] = {}
    if everyone := members_of(rows):
        members[None] = everyone
        for number, some in _rows_by_group(rows.keep(given)):
            members[number] = everyone.take(some)
    largest, rows = largest_by_group(rows, given), rows.scored()
    tallies = _tally_groups(rows, rows.keep(given))
    names, incomplete = [None, *groups.values], Incomplete.of(rows, given)
    return collect_groups(
        tallies, tally_rows(rows), rows.provenance, incomplete, names, dropped, by, largest, members
    )


def _tally_groups(rows: Rows, numbers: Array) -> dict[int, Tally]:
    columns = {"positive": rows.positive, "scores": rows.score}
    optional = {"weights": rows.weights, "values": rows.values}
    columns |= {name: each for name, each in optional.items() if each is not None}
    groups, provenance = split_by_group(numbers, *columns.values()), rows.provenance

    def tally(own: list[Array]) -> Tally:
        return count(
            **dict(zip(columns, own, strict=True)),
            lower_is_positive=provenance.lower_is_positive,
            squares=provenance.design.needs_squares,
        )

    # Small groups take little but the interpreter's time, which threads cannot share.
    large = sum(len(labels) for labels, *_ in groups.values() if len(labels) >= BLOCK_SIZE)
    return dict(zip(groups, in_parallel(tally, list(groups.values()), large), strict=True))


def largest_by_group(rows: Rows, numbers: Array) -> Largest:
    """Find each group's `largest_values`. `numbers` are over the rows as given."""
    if rows.values is None:
        return {}
    return {
        number: largest_values(rows, some) for number, some in _rows_by_group(rows.keep(numbers))
    }


def _rows_by_group(numbers: Array) -> Iterator[tuple[int, Array]]:
    """Yield each group's number, and where its rows are."""
    for number, [places] in split_by_group(numbers, np.arange(len(numbers))).items():
        yield number, places


def collect_groups(
    tallies: Mapping[int, Tally],
    whole: Tally,
    provenance: Provenance,
    incomplete: Incomplete,
    names: Sequence[Label],
    dropped: Mapping[int, int],
    by: By,
    largest: Largest,
    members: Mapping[int | None, Members] | None = None,
) -> SweepCollection:
    """Collect the groups' sweeps, whose thresholds are among those of the `whole`.

    All are by group number. `dropped` also has the groups with no row left, and so no sweep.
    `members` has clustered rows, with those of the whole under None.
    """
    members, parts, sweeps = members or {}, incomplete.by_group(), {}
    overall = context_for(whole, provenance, incomplete, members=members.get(None))
    counted = {*tallies, *parts} if provenance.nan_policy == "unflagged" else tallies
    for number in sorted(counted):
        own = replace(provenance, n_dropped=dropped[number], largest_values=largest.get(number, ()))
        part = parts.get(number) or Incomplete()
        sweeps[number] = context_for(
            tallies.get(number), own, part, overall, len(counted), members.get(number)
        )
    named = {names[number]: sweep for number, sweep in sweeps.items()}
    emptied = {names[number]: dropped[number] for number in sorted(dropped.keys() - sweeps.keys())}
    require_distinct_keys([*named, *emptied], "groups")
    order, is_ordered = in_order(list(named))
    # A group whose rows all weigh nothing has nothing in it to judge.
    unjudged = tuple(name for name, lost in emptied.items() if lost)
    split = Split("group", by, is_ordered, tuple(emptied), unjudged)
    return SweepCollection(Contexts({name: named[name] for name in order}, split, overall))


@dataclass(frozen=True)
class Counted:
    """What an engine found in a table. Without groups, every row is in group number 0."""

    bins: Bins
    divide: Divide
    provenance: Provenance  # with its positive label settled
    names: Sequence[Label]  # of the groups, by number
    dropped: Mapping[int, int]  # rows with a missing value, for every group that had any rows
    incomplete: Incomplete
    largest: Largest = field(default_factory=dict)

    def within(self, cap: Cap) -> Self:
        """Merge the counts into no more bins than the cap allows."""
        shared = self._shared()
        if len(shared) <= cap.size:
            return self
        direction = self.provenance.lower_is_positive
        divide = at_edges(choose_edges(shared.low, shared.high, shared.rows, cap, direction))
        return replace(self, bins=merge([self.bins], divide), divide=divide)

    def _shared(self) -> Bins:
        """Add up the bins of all the groups."""
        return merge([replace(self.bins, groups=None)], self.divide)

    def sweep(self, by: By) -> Sweep | SweepCollection:
        largest = few_largest(chain(*self.largest.values()))
        provenance = replace(
            self.provenance, n_dropped=sum(self.dropped.values()), largest_values=largest
        )
        direction = provenance.lower_is_positive
        if self.bins.groups is None:
            return Sweep(context_for(tally_of(self.bins, direction), provenance, self.incomplete))
        shared = self._shared()
        starts = self.bins.groups.searchsorted(np.arange(len(self.names) + 1))
        tallies = {
            number: tally_of(own, direction, shared)
            for number in self.dropped
            if len(own := self.bins.take(slice(*starts[number : number + 2])))
        }
        whole = tally_of(shared, direction)
        return collect_groups(
            tallies, whole, provenance, self.incomplete, self.names, self.dropped, by, self.largest
        )
