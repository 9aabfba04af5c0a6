"""What the page is given of each model. It imports neither Jinja nor matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from thresholds.core.tally import Array
from thresholds.decide.context import Context
from thresholds.decide.contexts import Contexts
from thresholds.decide.policy import Policy


class ScoredRows(NamedTuple):
    """Each row's id, whether it is positive, its score, its amount, and whether it has no score."""

    ids: Array
    positive: Array
    scores: Array
    values: Array | None = None
    unscored: Array | None = None


class PolicyFile(NamedTuple):
    """A policy, and the path by which a command names it."""

    path: str
    policy: Policy


@dataclass(frozen=True)
class Model:
    """One column of scores, which the page opens at `threshold`, or else at its pick.

    `command` is the words of a `thresholds check` that reads these rows, to which the page adds
    the threshold and conditions. Without it the page shows Python.
    """

    name: str
    context: Context
    threshold: float | None = None
    groups: Contexts | None = None
    rows: ScoredRows | None = None
    command: Sequence[str] | None = None
    warnings: Sequence[str] = ()
    reused: PolicyFile | None = None  # the source of `threshold`, if these rows picked it
