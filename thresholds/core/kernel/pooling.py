"""One tally from several."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thresholds.core.kernel import counting
from thresholds.core.tally import Array, Numbers, Tally


def pool(tallies: Sequence[Tally], *, lower_is_positive: bool) -> Tally:
    """The tally of all their rows together."""
    scores = np.concatenate([tally.thresholds for tally in tallies])
    steps = {
        name: np.concatenate([np.diff(tally.sums[name], prepend=0) for tally in tallies])
        for name in tallies[0].sums
    }
    thresholds, sums = counting.running_totals(scores, steps, lower_is_positive=lower_is_positive)
    positive_rows = sum(tally.positive_rows or 0 for tally in tallies)
    if heaviest := [tally.heaviest.max() for tally in tallies if tally.heaviest is not None]:
        sums["heaviest"] = np.broadcast_to(max(heaviest), len(thresholds))
    if members := tallies[0].members:
        parts = [tally.members.columns for tally in tallies if tally.members]
        joined: dict[str, Numbers] = {
            name: np.concatenate([each[name] for each in parts]) for name in parts[0]
        }
        members = replace(members, **joined)
    return Tally(thresholds, positive_rows=positive_rows, members=members, **sums)


def pool_around_positives(
    tallies: Sequence[Tally], *, lower_is_positive: bool
) -> tuple[Array, Array]:
    """Pooled `tp` and `fp` at each positive's score and between them: all that an area reads.

    With many classes this is far smaller than `pool`, which has a cut for every score.
    """
    hits = [tally.thresholds[np.diff(tally.tp, prepend=0) > 0] for tally in tallies]
    marks = np.unique(np.concatenate([*hits, tallies[0].thresholds[:1]]))
    steps = np.zeros((2, 2 * len(marks) + 1))
    for tally in tallies:
        below = marks.searchsorted(tally.thresholds)
        slots = 2 * below + (marks.take(below, mode="clip") == tally.thresholds)
        ends = np.flatnonzero(np.diff(slots, append=-1))
        for line, totals in zip(steps, (tally.tp, tally.fp), strict=True):
            line[slots[ends]] += np.diff(totals[ends], prepend=0)
    tp, fp = steps[:, :: 1 if lower_is_positive else -1].cumsum(axis=1)
    return tp, fp
