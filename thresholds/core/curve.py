"""Counts, metrics and areas at every threshold: the part of a sweep that decides nothing."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from thresholds.core import areas, coarse
from thresholds.core.arguments import amount, boolean, rate
from thresholds.core.errors import InputError
from thresholds.core.inputs.rows import NanPolicy, WeightKind
from thresholds.core.metrics import Confusion, read_only
from thresholds.core.tally import Array, Tally
from thresholds.core.text import count, option, printable, stated_percent

COARSE_MARK = "coarse:"  # starts the fingerprint of a coarse sweep
EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Origin:
    """How a tally was made, and from which columns."""

    lower_is_positive: bool = False
    pos_label: Any = 1
    n_dropped: int = 0
    nan_policy: NanPolicy = "raise"
    weight_kind: WeightKind | None = None
    positive_rows: int | None = None  # kept for weighted data, where `tp` does not tell
    label: str | None = None
    score: str | None = None
    weight: str | None = None
    is_coarse: bool = False  # a curve sets this from its tally

    @property
    def score_name(self) -> str:
        return "score" if self.score is None else printable(self.score)


@dataclass(frozen=True)
class Projection:
    """Production conditions. What is None stays as it is in the data."""

    prevalence: float | None = None
    volume: float | None = None

    def __post_init__(self) -> None:
        if self.prevalence is not None:
            object.__setattr__(
                self, "prevalence", rate("prevalence", self.prevalence, inclusive=False)
            )
        if self.volume is not None:
            object.__setattr__(self, "volume", amount("volume", self.volume, allow_zero=False))

    def totals(self, positives: Any, negatives: Any) -> tuple[Any, Any]:
        """The expected numbers of positives and negatives, given those in the data."""
        size = positives + negatives
        volume = size if self.volume is None else self.volume
        share = positives / size if self.prevalence is None else self.prevalence
        return volume * share, volume - volume * share

    def describe(self, volume: float) -> str:
        """Such as "100,000 items at 1% prevalence"."""
        share = (
            "" if self.prevalence is None else f" at {stated_percent(self.prevalence)} prevalence"
        )
        return f"{count(volume)} items{share}"


class Curve(Confusion[Array]):
    """A tally, read as it is or under a projection. `_tally` always holds the real counts."""

    _tally: Tally
    _origin: Origin
    _projection: Projection | None

    def __init__(self, tally: Tally, origin: Origin, projection: Projection | None = None) -> None:
        for array in vars(tally).values():
            if array is not None:
                read_only(array)
        if origin.is_coarse != isinstance(tally, coarse.CoarseTally):
            origin = replace(origin, is_coarse=not origin.is_coarse)
        totals = tally.tp[-1].item(), tally.fp[-1].item()
        tp, fp = tally.tp, tally.fp
        if projection is not None:
            expected = projection.totals(*totals)
            # Dividing first makes the last row exactly the expected total.
            tp = read_only(tp / (totals[0] or 1) * expected[0])
            fp = read_only(fp / (totals[1] or 1) * expected[1])
            totals = expected
        vars(self).update(_tally=tally, _origin=origin, _projection=projection)
        vars(self).update(tp=tp, fp=fp, n_positives=totals[0], n_negatives=totals[1])

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A sweep is read-only: cannot set {name}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._tally, self._origin, self._projection)

    def __len__(self) -> int:
        return len(self.tp)

    @property
    def thresholds(self) -> Array:
        """Each distinct score, strictest first."""
        return self._tally.thresholds

    @cached_property
    def fn(self) -> Array:  # type: ignore[override]
        """The positives that each threshold misses."""
        return read_only(self.n_positives - self.tp)

    @cached_property
    def tn(self) -> Array:  # type: ignore[override]
        """The negatives that each threshold leaves alone."""
        return read_only(self.n_negatives - self.fp)

    @property
    def lower_is_positive(self) -> bool:
        """Whether rows are flagged by `score <= threshold`."""
        return self._origin.lower_is_positive

    @property
    def pos_label(self) -> Any:
        """The label that counts as positive."""
        return self._origin.pos_label

    @property
    def n_dropped(self) -> int:
        """The number of rows dropped for a missing value."""
        return self._origin.n_dropped

    @cached_property
    def roc_auc(self) -> float:
        """The chance that a positive outranks a negative, with ties counted as half."""
        return areas.roc_auc(self._tally.tp, self._tally.fp)

    @cached_property
    def average_precision(self) -> float:
        """The step sum of precision over recall, as in scikit-learn."""
        return areas.average_precision(self.tp, self.fp)

    @property
    def is_coarse(self) -> bool:
        """Whether only some thresholds were kept. The counts at those are still exact."""
        return self._origin.is_coarse

    @cached_property
    def roc_auc_bounds(self) -> tuple[float, float]:
        """The least and the most that the exact ROC AUC can be. They differ only when coarse.

        >>> th.sweep([1, 0, 1, 0], [4, 3, 2, 1]).roc_auc_bounds
        (0.75, 0.75)
        """
        if isinstance(self._tally, coarse.CoarseTally):
            return coarse.roc_auc_bounds(self._tally)
        return self.roc_auc, self.roc_auc

    @cached_property
    def average_precision_bounds(self) -> tuple[float, float]:
        """The least and the most that the exact average precision can be.

        >>> th.sweep([0, 1], [2, 1]).average_precision_bounds
        (0.5, 0.5)
        """
        if isinstance(self._tally, coarse.CoarseTally):
            return coarse.average_precision_bounds(self._tally, self.tp, self.fp)
        return self.average_precision, self.average_precision

    def partial_auc(self, max_fpr: float, standardize: bool = False) -> float:
        """The area under the ROC curve up to `max_fpr`.

        `standardize` applies McClish's correction, under which chance is 0.5 and perfect is 1.

        >>> th.sweep([1, 0, 1, 0], [4, 3, 2, 1]).partial_auc(0.5)
        0.25
        """
        limit = amount("max_fpr", rate("max_fpr", max_fpr), allow_zero=False)
        standardize = boolean("standardize", standardize)
        return areas.partial_auc(self._tally.tp, self._tally.fp, limit, standardize)

    @cached_property
    def log_loss(self) -> float:
        """The mean negative log likelihood. NaN if coarse, or unless the scores lie in [0, 1]."""
        return math.nan if self.is_coarse else areas.log_loss(*self._probability_counts())

    @cached_property
    def brier(self) -> float:
        """The mean squared error of the scores. NaN if coarse, or unless they lie in [0, 1]."""
        return math.nan if self.is_coarse else areas.brier(*self._probability_counts())

    def _probability_counts(self) -> tuple[Array, Array, Array]:
        """Where low scores are positive, a score is the probability of the negative class."""
        if self.lower_is_positive:
            return self.thresholds, self.fp, self.tp
        return self.thresholds, self.tp, self.fp

    def project(self, prevalence: float | None = None, volume: float | None = None) -> Self:
        """The counts to expect among `volume` items of which a share `prevalence` is positive.

        It assumes that each class scores in production as it does here. Intervals and
        guarantees still rest on the real counts.

        >>> s = th.sweep([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
        >>> s.at(3).precision, s.project(prevalence=0.01, volume=100_000).at(3).precision
        (0.75, 0.029...)
        """
        if prevalence is None and volume is None:
            raise InputError(f"Give {option('prevalence')}, {option('volume')} or both.")
        earlier = self._projection or Projection()
        projection = Projection(
            earlier.prevalence if prevalence is None else prevalence,
            earlier.volume if volume is None else volume,
        )
        if projection.prevalence is not None and not (self.n_positives and self.n_negatives):
            raise InputError(
                f"The data has no {'negatives' if self.n_positives else 'positives'}, so it cannot "
                f"show another prevalence. Add such rows, or leave out {option('prevalence')}."
            )
        return type(self)(self._tally, self._origin, projection)

    def _rows_flagged(self, row: int) -> int:
        """The real rows behind a row of the sweep. A frequency weight counts as that many."""
        tally = self._tally
        if tally.rows is None or self._origin.weight_kind == "frequency":
            return int(tally.tp[row] + tally.fp[row])
        return int(tally.rows[row])

    @property
    def _positive_rows(self) -> int:
        if self._origin.positive_rows is None or self._origin.weight_kind == "frequency":
            return int(self._tally.tp[-1])
        return self._origin.positive_rows

    @property
    def _has_row_counts(self) -> bool:
        """False for weights of an unstated kind, from which no uncertainty can be told."""
        return self._tally.rows is None or self._origin.weight_kind is not None

    @cached_property
    def _rounding(self) -> float:
        """The relative error that the counts may carry: none when they are whole numbers."""
        tally, error = self._tally, 0.0 if self._projection is None else 8 * EPSILON
        if tally.rows is None:
            return error
        if self.n_samples < 2**53 and all((a == np.floor(a)).all() for a in (tally.tp, tally.fp)):
            return error
        return error + EPSILON * (8 + int(tally.rows[-1]))

    @cached_property
    def _fingerprint(self) -> str:
        """Tells one data set from another, in any row order, from a spread of running totals."""
        tally = self._tally
        step = math.ceil(len(self) / 1024)
        digest = hashlib.sha256(str(len(self)).encode())
        for array in (tally.thresholds, tally.tp, tally.fp):
            # Single precision hides how the scores were stored and the weights were summed.
            with np.errstate(over="ignore"):
                digest.update(array[::-step].astype("<f4").tobytes())
        return COARSE_MARK * self._origin.is_coarse + digest.hexdigest()[:32]
