"""One tally from several."""

from collections.abc import Sequence

import numpy as np

from thresholds.core import counting
from thresholds.core.tally import Array, Tally


def pool(tallies: Sequence[Tally], *, lower_is_positive: bool) -> Tally:
    """The tally of all their rows together."""
    scores = np.concatenate([tally.thresholds for tally in tallies])
    thresholds, places = counting.rank(scores, lower_is_positive=lower_is_positive)

    def total(field: str) -> Array | None:
        if getattr(tallies[0], field) is None:
            return None
        steps = np.concatenate([np.diff(getattr(tally, field), prepend=0) for tally in tallies])
        return np.bincount(places, steps).astype(steps.dtype).cumsum()

    return Tally(thresholds, *map(total, list(vars(tallies[0]))[1:]))  # type: ignore[arg-type]
