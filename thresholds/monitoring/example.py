"""A log to try a monitor on."""

import numpy as np

from thresholds.api.example import load_example
from thresholds.core.tally import Array

_DAYS, _A_DAY, _BREAKS_ON = 90, 200, 59  # which is 1 March


def made_up_log() -> dict[str, Array]:
    """Draw 90 days of the example's emails. From March, some good mail scores as spam does.

    Two in five of the emails that score 0.2 or more have a label.
    """
    spam, rng = load_example(), np.random.default_rng(0)
    day = np.repeat(np.arange(_DAYS), _A_DAY)
    rows = rng.integers(len(spam["label"]), size=len(day))
    labels, scores = spam["label"][rows], spam["boosting"][rows]
    is_mistaken = (day >= _BREAKS_ON) & (labels == 0) & (rng.random(len(day)) < 0.1)
    scores[is_mistaken] = rng.choice(scores[labels == 1], is_mistaken.sum())
    is_labelled = (scores >= 0.2) & (rng.random(len(day)) < 0.4)
    return {
        "date": np.datetime64("2026-01-01") + day,
        "boosting": scores,
        "label": np.where(is_labelled, labels, np.nan),
    }
