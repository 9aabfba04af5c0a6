"""From merged bins to sweeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self

import numpy as np

from thresholds.api.collection import SweepCollection
from thresholds.api.groups import Largest, collect_groups
from thresholds.api.sweep import Sweep
from thresholds.core.binning.bins import Bins, Divide, at_edges, merge
from thresholds.core.binning.edges import Cap, choose_edges
from thresholds.core.coarse import tally_of
from thresholds.curves.incomplete import Incomplete, context_for
from thresholds.inputs.crossing import By
from thresholds.inputs.labels import Label
from thresholds.inputs.origin import Origin
from thresholds.inputs.values import few_largest


@dataclass(frozen=True)
class Counted:
    """What an engine found in a table. Without groups, every row is in group number 0."""

    bins: Bins
    divide: Divide
    origin: Origin  # with its positive label settled
    names: Sequence[Label]  # of the groups, by number
    dropped: Mapping[int, int]  # rows with a missing value, for every group that had any rows
    incomplete: Incomplete
    largest: Largest = field(default_factory=dict)

    def within(self, cap: Cap) -> Self:
        """The same counts in no more bins than the cap allows."""
        shared = self._shared()
        if len(shared) <= cap.size:
            return self
        direction = self.origin.lower_is_positive
        divide = at_edges(choose_edges(shared.low, shared.high, shared.rows, cap, direction))
        return replace(self, bins=merge([self.bins], divide), divide=divide)

    def _shared(self) -> Bins:
        return merge([replace(self.bins, groups=None)], self.divide)

    def sweep(self, by: By) -> Sweep | SweepCollection:
        largest = few_largest(chain(*self.largest.values()))
        origin = replace(self.origin, n_dropped=sum(self.dropped.values()), largest_values=largest)
        direction = origin.lower_is_positive
        if self.bins.groups is None:
            return Sweep(context_for(tally_of(self.bins, direction), origin, self.incomplete))
        shared = self._shared()
        starts = self.bins.groups.searchsorted(np.arange(len(self.names) + 1))
        tallies = {
            number: tally_of(own, direction, shared)
            for number in self.dropped
            if len(own := self.bins.take(slice(*starts[number : number + 2])))
        }
        whole = tally_of(shared, direction)
        return collect_groups(
            tallies, whole, origin, self.incomplete, self.names, self.dropped, by, self.largest
        )
