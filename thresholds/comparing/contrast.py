"""How two models differ on this data: where their curves cross, and which decisions flip."""

from dataclasses import dataclass, fields

import numpy as np

from thresholds.comparing.paired import AucTest, Truth
from thresholds.core.tally import Array
from thresholds.decide.context import Context
from thresholds.stats.binomial import Interval


@dataclass(frozen=True)
class Crossings:
    """Which of two models needs fewer false alarms, and so is more precise, at each recall.

    Attributes
    ----------
    dominant : str or None
        The one that is never behind and somewhere ahead, if there is one.
    recalls : tuple of float
        Where the lead changes.
    ahead, behind : float
        The shares of the recall range in which the first model leads and trails.
    """

    dominant: str | None
    recalls: tuple[float, ...]
    ahead: float
    behind: float


@dataclass(frozen=True)
class Flips:
    """The decisions that change on going from the first model's point to the second's.

    They count the rows that were given, by weight if they have one, and are never projected.

    Attributes
    ----------
    newly_caught, newly_missed : float
        The positives that only the second flags, and that only the first does.
    new_false_alarms, cleared_false_alarms : float
        The negatives that only the second flags, and that only the first does.
    """

    newly_caught: float
    newly_missed: float
    new_false_alarms: float
    cleared_false_alarms: float

    @property
    def right(self) -> float:
        """The flips in which the second model is right."""
        return self.newly_caught + self.cleared_false_alarms

    @property
    def wrong(self) -> float:
        """The flips in which the second model is wrong."""
        return self.newly_missed + self.new_false_alarms


@dataclass(frozen=True)
class Contrast:
    """All that is reported of one pair of models, beside the difference in their merits."""

    first: str
    second: str
    auc_test: AucTest
    auc_interval: Interval  # wider than the plain test's, which is too short for rare mistakes
    crossings: Crossings
    flips: Flips | None


def crossings(first: Context, second: Context, names: tuple[str, str]) -> Crossings:
    if not first.n_positives:
        return Crossings(None, (), 0.0, 0.0)
    tallies = first.tally, second.tally
    rounding = max(first.rounding, second.rounding) if tallies[0].rows is not None else 0
    steps = [np.flatnonzero(np.diff(tally.tp, prepend=0)) for tally in tallies]
    recalls = [tally.tp[cuts] / tally.tp[-1] for tally, cuts in zip(tallies, steps, strict=True)]
    edges = np.unique(np.concatenate([[0], *recalls]))
    real = np.diff(edges) > rounding
    starts, widths = edges[:-1][real], np.diff(edges)[real]
    alarms = [
        tally.fp[cuts[np.searchsorted(recall, starts + widths / 2)]]
        for tally, cuts, recall in zip(tallies, steps, recalls, strict=True)
    ]
    saved = alarms[1] - alarms[0]
    lead = np.where(abs(saved) > rounding * np.maximum(*alarms), np.sign(saved), 0)
    ahead, behind = (float(widths[lead == side].sum() / widths.sum()) for side in (1, -1))
    starts, lead = starts[lead != 0], lead[lead != 0]
    changes = starts[1:][lead[1:] != lead[:-1]]
    dominant = None if len(changes) or not len(lead) else names[int(lead[0] < 0)]
    return Crossings(dominant, tuple(changes.tolist()), ahead, behind)


def flips(truth: Truth, before: Array, after: Array) -> Flips:
    """`before` and `after` are the two models' decisions."""

    def total(rows: Array) -> float:
        size = np.count_nonzero(rows) if truth.weights is None else truth.weights[rows].sum()
        return np.asarray(size).item()

    added, removed = after & ~before, before & ~after
    return Flips(
        total(added & truth.positive),
        total(removed & truth.positive),
        total(added & ~truth.positive),
        total(removed & ~truth.positive),
    )


def flipped(positive: Array, before: Array, after: Array) -> dict[str, Array]:
    """Where two models' decisions differ, which of `Flips` each is, and if the second is right."""
    rows = np.flatnonzero(before != after)
    kinds = np.array([each.name for each in fields(Flips)], object)
    change = kinds[2 * ~positive[rows] + before[rows]]
    return {"row": rows, "change": change, "right": after[rows] == positive[rows]}
