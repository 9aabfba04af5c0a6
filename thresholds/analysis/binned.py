"""From merged bins to sweeps."""

from dataclasses import replace

from thresholds.analysis.binary import Sweep
from thresholds.core.bins import Bins
from thresholds.core.coarse import tally_of
from thresholds.core.curve import Origin


def sweep_bins(bins: Bins, origin: Origin, shared: Bins | None = None) -> Sweep:
    """The sweep of one group's bins. `shared` holds those of all groups together."""
    tally = tally_of(bins, origin.lower_is_positive, shared)
    positive_rows = None if tally.rows is None else int(bins.sums[0].sum())
    return Sweep(tally, replace(origin, positive_rows=positive_rows))
