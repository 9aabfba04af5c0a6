"""The certified search of `pick`, at each floor on precision that a reader is likely to type.

A threshold that is found on the page was chosen by this data, so its own bounds would flatter it.
It passes at a confidence level only if that search, which allows for the choice, lets it through.
"""

from typing import NamedTuple

import numpy as np

from thresholds.core.tally import Array
from thresholds.decide.best_cut import best_cut
from thresholds.decide.cases import qualifying
from thresholds.decide.goal import Goal
from thresholds.decide.group_pick import agreement
from thresholds.report.model import Model
from thresholds.report.stops import at_confidence, with_floor

USUAL_FLOORS = (*(each / 100 for each in range(50, 100)), 0.995, 0.999)


class Certified(NamedTuple):
    """The pick, if there is one, and the cuts at which the search's answer changes."""

    cut: int | None
    threshold: float | None
    changes: Array

    def allows(self, cuts: Array | int) -> Array:
        return np.searchsorted(self.changes, cuts, "right") % 2


def certify(model: Model, goal: Goal, most: int) -> dict[float | None, Certified]:
    """Search at the goal's own floor, at none, and at the `most` usual floors nearest to it."""
    context, own = model.context, goal.limits.get("min_precision")
    if not (context.design.allows_inference and goal.allows_confidence):
        return {}
    groups = list((model.groups or {}).values())
    nearest = sorted(USUAL_FLOORS, key=lambda floor: abs(floor - (own or 0.9)))[:most]
    found, hopeless = {}, None
    for floor in dict.fromkeys([None, own, *sorted(nearest)]):
        asked = at_confidence(with_floor(goal, floor))
        if not asked.rates:
            continue
        found[floor] = Certified(None, None, np.zeros(0, int))
        if hopeless is not None:
            # A group that accepts no cut at one floor seldom does at the next. Ask it first.
            alone = qualifying(hopeless, asked.shared_among(len(groups)))
            if not (alone.nothing or alone.cuts.any()):
                continue
        if model.groups is None:
            allowed = qualifying(context, asked)
        else:
            votes = agreement(model.groups, asked)
            allowed = votes.unanimous
            hopeless = next((model.groups[name] for name in votes.hopeless), None)
        cut = best_cut(context, asked, allowed)
        short = None if cut is None else context.shorten(context.threshold_at(cut), cut, groups)
        changes = np.flatnonzero(np.diff(np.r_[False, allowed.nothing, allowed.cuts])) - 1
        found[floor] = Certified(cut, short, changes)
    return found
