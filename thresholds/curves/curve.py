"""Counts, metrics and areas at every threshold: the part of a sweep that decides nothing."""

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property
from typing import Self

from thresholds.core import areas, coarse
from thresholds.core.arguments import amount, boolean, choice, confidence, rate
from thresholds.core.errors import InputError
from thresholds.core.guidance import guided
from thresholds.core.metrics import Confusion, read_only
from thresholds.core.stored import State, Stored
from thresholds.core.tally import Array, Members, Tally
from thresholds.core.text import option
from thresholds.curves.context import Context, LeftOut, Projection
from thresholds.inputs.labels import Label
from thresholds.inputs.origin import Origin
from thresholds.stats.binomial import Interval
from thresholds.stats.delong import AUC_METHODS, AucMethod, auc_interval


def _attributes(context: Context) -> dict[str, object]:
    counts = ("tp", "fp", "n_positives", "n_negatives")
    own = {"_context": context, "_values": context.values_at(slice(None))}
    return {name: getattr(context, name) for name in counts} | own


@guided
class Curve(Stored, Confusion[Array]):
    """The read-only arrays and summary scores of a context."""

    _context: Context

    def __init__(self, context: Context) -> None:
        vars(self).update(_attributes(context))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A sweep is read-only: cannot set {name}.")

    def _to_state(self) -> State:
        context, members = self._context, self._context.tally.members
        return {
            "tally": vars(context.tally) | {"members": members and asdict(members)},
            "origin": context.origin.to_state(),
            "projection": context.projection and vars(context.projection),
            "left_out": [each and vars(each) for each in context.left_out],
        }

    def _from_state(self, state: State) -> State:
        def tally(fields: State) -> Tally:
            fields = fields | {"members": fields.get("members") and Members(**fields["members"])}
            return (coarse.CoarseTally if "strictest" in fields else Tally)(**fields)

        left_out = LeftOut(*(each and tally(each) for each in state["left_out"]))
        projection = state["projection"] and Projection(**state["projection"])
        counted, origin = tally(state["tally"]), Origin.from_state(state["origin"])
        origin = replace(origin, design=origin.design.fitted(counted))
        return _attributes(Context(counted, origin, projection, left_out))

    def __len__(self) -> int:
        return len(self.tp)

    @property
    def thresholds(self) -> Array:
        """Each distinct score, strictest first."""
        return self._context.thresholds

    @cached_property
    def fn(self) -> Array:  # type: ignore[override]
        """The positives that each threshold misses."""
        return read_only(self.n_positives - self.tp)

    @cached_property
    def tn(self) -> Array:  # type: ignore[override]
        """The negatives that each threshold leaves alone."""
        return read_only(self.n_negatives - self.fp)

    @property
    def n_clusters(self) -> int | None:
        """The number of clusters that the rows come from; None if `cluster` was not given."""
        return self._context.data.n_clusters

    @property
    def lower_is_positive(self) -> bool:
        """Whether rows are flagged by `score <= threshold`."""
        return self._context.origin.lower_is_positive

    @property
    def pos_label(self) -> Label:
        """The label that counts as positive."""
        return self._context.origin.pos_label

    @property
    def n_dropped(self) -> int:
        """The number of rows dropped for a missing value."""
        return self._context.origin.n_dropped

    @cached_property
    def roc_auc(self) -> float:
        """The chance that a positive outranks a negative, with ties counted as half."""
        return areas.roc_auc(self._context.tally.tp, self._context.tally.fp)

    @cached_property
    def average_precision(self) -> float:
        """The step sum of precision over recall, as in scikit-learn.

        A positive without a score earns nothing, since no threshold flags it.
        """
        return areas.average_precision(*self._context.ranked, len(self))

    @cached_property
    def equal_error_rate(self) -> float:
        """The rate at which `fpr` equals `fnr`, interpolated between two thresholds.

        It lies on the straight line between two points of the ROC curve, so there may be no
        threshold that has it. It is NaN if rows without a score keep the two rates apart.
        """
        return areas.equal_error_rate(self._context.tally.tp, self._context.tally.fp, len(self))

    @property
    def is_coarse(self) -> bool:
        """Whether only some thresholds were kept. The counts at those are still exact."""
        return self._context.is_coarse

    @cached_property
    def roc_auc_bounds(self) -> tuple[float, float]:
        """The least and the most that the exact ROC AUC can be. They differ only when coarse."""
        if isinstance(self._context.tally, coarse.CoarseTally):
            return coarse.roc_auc_bounds(self._context.tally)
        return self.roc_auc, self.roc_auc

    @cached_property
    def average_precision_bounds(self) -> tuple[float, float]:
        """The least and the most that the exact average precision can be."""
        if isinstance(self._context.tally, coarse.CoarseTally):
            return coarse.average_precision_bounds(self._context.tally, *self._context.ranked)
        return self.average_precision, self.average_precision

    def roc_auc_interval(
        self, confidence_level: float = 0.95, *, method: AucMethod = "widened"
    ) -> Interval:
        """The confidence interval for ROC AUC.

        Parameters
        ----------
        confidence_level : float, default 0.95
            The chance that the interval covers the true value.
        method : {"widened", "delong"}, default "widened"
            "delong" gives the plain interval of R's pROC, to match a paper. It is too short in
            small or skewed samples.

        Returns
        -------
        Interval
            From DeLong's variance [1]_, or for clusters Obuchowski's [2]_. The widened interval
            also allows for skew, and for rows too rare to be in the sample.

        Raises
        ------
        InputError
            If the rows have weights of an unstated kind.

        References
        ----------
        .. [1] DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.
        .. [2] Obuchowski (1997), Biometrics 53, 567-578.

        Examples
        --------
        >>> th.sweep([1] * 50 + [0] * 50, range(100, 0, -1)).roc_auc_interval()
        Interval(low=0.928..., high=1.0)
        """
        alpha, context = 1 - confidence(confidence_level), self._context
        context.design.require_inference()
        choice("method", method, AUC_METHODS)
        low, high = auc_interval(context.tally, context.design, self.roc_auc, alpha, method)
        unseen = self.roc_auc_bounds[1] - self.roc_auc
        return Interval(max(low - unseen, 0.0), min(high + unseen, 1.0))

    def partial_auc(self, max_fpr: float, standardize: bool = False) -> float:
        """The area under the ROC curve up to `max_fpr`.

        Parameters
        ----------
        max_fpr : float
            The false positive rate at which the area ends, above 0 and at most 1.
        standardize : bool, default False
            Apply McClish's correction [1]_, under which chance is 0.5 and perfect is 1.

        Returns
        -------
        float
            The area; NaN if the data has one class.

        References
        ----------
        .. [1] McClish (1989), Medical Decision Making 9, 190-195.

        Examples
        --------
        >>> th.sweep([1, 0, 1, 0], [4, 3, 2, 1]).partial_auc(0.5)
        0.25
        """
        limit = amount("max_fpr", rate("max_fpr", max_fpr), allow_zero=False)
        standardize = boolean("standardize", standardize)
        return areas.partial_auc(self._context.tally.tp, self._context.tally.fp, limit, standardize)

    @cached_property
    def log_loss(self) -> float:
        """The mean negative log likelihood. NaN if coarse, or unless the scores lie in [0, 1]."""
        return self._loss(areas.log_loss)

    @cached_property
    def brier(self) -> float:
        """The mean squared error of the scores. NaN if coarse, or unless they lie in [0, 1]."""
        return self._loss(areas.brier)

    def _loss(self, mean: Callable[[Array, Array, Array], float]) -> float:
        """Where low scores are positive, a score is the probability of the negative class."""
        context = self._context
        if self.is_coarse or context.tally.ends_unscored or context.origin.rank_by_value:
            return math.nan
        classes = (self.fp, self.tp) if self.lower_is_positive else (self.tp, self.fp)
        return mean(self.thresholds, *classes)

    def project(self, prevalence: float | None = None, volume: float | None = None) -> Self:
        """The counts to expect among `volume` items of which a share `prevalence` is positive.

        Parameters
        ----------
        prevalence : float, optional
            The share of positives in production, above 0 and below 1.
        volume : float, optional
            The number of items in production.

        Returns
        -------
        Sweep
            The expected counts. Its intervals and guarantees still rest on the real ones.

        Raises
        ------
        InputError
            If neither is given, or the data lacks a class that `prevalence` needs.

        Notes
        -----
        It assumes that each class scores in production as it does here.

        Examples
        --------
        >>> s = th.sweep([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1])
        >>> s.at(3).precision, s.project(prevalence=0.01, volume=100_000).at(3).precision
        (0.75, 0.029...)
        """
        if prevalence is None and volume is None:
            raise InputError(f"Give {option('prevalence')}, {option('volume')} or both.")
        earlier = self._context.projection or Projection()
        projection = Projection(
            earlier.prevalence if prevalence is None else prevalence,
            earlier.volume if volume is None else volume,
        )
        if projection.prevalence is not None and not (self.n_positives and self.n_negatives):
            raise InputError(
                f"The data has no {'negatives' if self.n_positives else 'positives'}, so it cannot "
                f"show another prevalence. Add such rows, or leave out {option('prevalence')}."
            )
        return type(self)(self._context.under(projection))
