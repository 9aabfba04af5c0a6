"""`sweep` and the `Sweep` that it returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Unpack, get_args

from numpy.typing import ArrayLike

from thresholds.api.diagnostics import diagnose, warn_about
from thresholds.api.summary import summarize
from thresholds.core.arguments import choice, confidence, whole_number
from thresholds.core.errors import import_optional
from thresholds.core.guidance import guided
from thresholds.core.kernel import counting
from thresholds.core.metrics import Cost, columns, metric_named
from thresholds.core.output import Json, PathLike, jsonable, write_text
from thresholds.core.tally import Array, Tally
from thresholds.core.text import Readable
from thresholds.curves.context import context_of
from thresholds.curves.curve import Curve
from thresholds.curves.incomplete import Incomplete, context_for
from thresholds.decide import verdict
from thresholds.decide.bootstrap import Bootstrap
from thresholds.decide.fixed_rate import FixedRate, intervals_at
from thresholds.decide.goal import Goal, Limits, Objective, takes_limits
from thresholds.decide.point import OperatingPoint, point_at_threshold
from thresholds.decide.policy import Policy
from thresholds.decide.policy_use import (
    as_policy,
    keywords_under,
    projected_under,
    single_threshold,
    warn_if_reused,
)
from thresholds.decide.search import or_raise, search
from thresholds.decide.table import MetricTable
from thresholds.decide.verdict import Verdict
from thresholds.inputs.arrays import check_indexes
from thresholds.inputs.clusters import members_of, with_clusters
from thresholds.inputs.labels import Label
from thresholds.inputs.origin import GivenStrata, Ignored, NanPolicy, Origin
from thresholds.inputs.rows import Rows, read_rows
from thresholds.inputs.values import with_values
from thresholds.stats.binomial import Interval
from thresholds.stats.designs import WeightKind
from thresholds.stats.resampling import Seed

if TYPE_CHECKING:
    from thresholds.plotting.accessor import Plots
    from thresholds.report.page import Embedded

Library = Literal["pandas", "polars"]


@guided
class Sweep(Readable, Curve):
    """The confusion matrix at every distinct score, strictest first. Make one with `sweep`.

    Attributes
    ----------
    tp, fp : ndarray
        The positives caught and the false alarms at each threshold. Like `thresholds`, `fn`, `tn`
        and every metric, they are read-only arrays of one length.
    n_positives, n_negatives : float
        The size of each class.

    Examples
    --------
    >>> s = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.4])
    >>> s.thresholds, s.tp, s.fp
    (array([0.9, 0.7, 0.4]), array([1, 1, 2]), array([0, 1, 2]))
    >>> s.precision
    array([1. , 0.5, 0.5])
    """

    def at(self, threshold: float) -> OperatingPoint:
        """The counts and metrics at one threshold.

        Parameters
        ----------
        threshold : float
            Any number. It need not be a score.

        Returns
        -------
        OperatingPoint
            The point at exactly that threshold.

        Raises
        ------
        InputError
            If the sweep is coarse, and the threshold lies between those that it kept.

        Examples
        --------
        >>> th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).at(0.5).recall
        0.5
        """
        return point_at_threshold(self._context, threshold)

    def table(
        self,
        thresholds: float | OperatingPoint | Policy | Iterable[float | OperatingPoint | Policy],
        *,
        metrics: str | Iterable[str] | None = None,
        confidence_level: float | None = None,
        library: Library = "pandas",
    ) -> Any:
        """Chosen metrics at chosen thresholds, with their intervals.

        Parameters
        ----------
        thresholds : float, OperatingPoint or Policy, or a list of them
            Of a pick or a policy, only the threshold is used.
        metrics : str or list of str, optional
            Names or aliases in any case, such as "sensitivity", "PPV" and "LR+". Left out, they
            are precision, recall, specificity and npv.
        confidence_level : float, optional
            With it, each metric that has an `OperatingPoint.interval` gets two more columns,
            such as `PPV_low` and `PPV_high`.
        library : {"pandas", "polars"}, default "pandas"
            Whose frame to make. It must be installed.

        Returns
        -------
        DataFrame
            A line for each threshold, in the order given: `threshold`, `tp`, `fp`, `fn`, `tn`, and
            each metric under the name that you gave it.

        Raises
        ------
        InputError
            If a metric is unknown, or intervals are asked of weights of an unstated kind.

        Warns
        -----
        DataWarning
            If intervals are asked for a pick that was made on these rows, since they flatter it.

        Examples
        --------
        >>> s = th.sweep([1, 1, 0, 1, 0], [0.9, 0.8, 0.6, 0.4, 0.1])
        >>> s.table([0.3, 0.5], metrics=["PPV"], confidence_level=0.95).round(2)
           threshold  tp  fp  fn  tn   PPV  PPV_low  PPV_high
        0        0.3   3   1   0   1  0.75     0.19      0.99
        1        0.5   2   1   1   1  0.67     0.09      0.99
        """
        table = MetricTable.of(self, thresholds, metrics, confidence_level)
        return frame(table.columns(), library, "table")

    @takes_limits
    def pick(
        self,
        *,
        maximize: Objective | None = None,
        cost_fp: Cost | None = None,
        cost_fn: Cost | None = None,
        confidence_level: float | None = None,
        **limits: Unpack[Limits],
    ) -> OperatingPoint:
        """The best threshold that meets the requirements.

        Parameters
        ----------
        maximize : str or callable, optional
            A metric's name, or a function from a sweep to an array. Left out, it is recall under
            a limit that calls for a strict threshold, such as `min_precision`; else precision
            under `min_recall`; else specificity under `min_npv`; else F1. In a sweep with
            `value`, `value_caught` stands in for recall.
        cost_fp, cost_fn : float or "value", optional
            The cost of one false alarm and of one miss, where "value" is the row's own amount.
            Given both, it minimises their total.
        confidence_level : float, optional
            At 0.95, the chance of returning a threshold whose true rates miss a requirement is at
            most 5%. Left out, the requirements need hold only on this data.
        min_precision, min_recall, min_specificity, min_npv : float, optional
            The least that each rate may be, from 0 to 1.
        min_ppv, min_sensitivity, min_tpr, min_tnr : float, optional
            Other names for the floors on precision, recall, recall and specificity.
        max_fpr, max_flagged_rate : float, optional
            The largest share of the negatives, and of all rows, that may be flagged.
        min_flagged, max_flagged : float, optional
            Limits on the number of rows flagged. No confidence level covers them.

        Returns
        -------
        OperatingPoint
            The pick. Ties go to the fewest errors, then to the strictest threshold.

        Raises
        ------
        InfeasibleError
            If no threshold meets the requirements, or none can be certified to.
        InputError
            If a keyword is out of range, or cannot apply to this data.

        Notes
        -----
        A confidence level is met by fixed-sequence testing, with exact binomial tests [1]_.

        References
        ----------
        .. [1] Angelopoulos, Bates, Candes, Jordan and Lei (2021), Learn then Test,
           arXiv:2110.01052.

        Examples
        --------
        >>> spam = th.load_example()
        >>> s = th.sweep(spam["label"], spam["boosting"])
        >>> s.pick(min_precision=0.9).short_threshold
        0.174
        >>> s.pick(min_precision=0.9, confidence_level=0.95).precision
        0.91...
        """
        goal = Goal.parse(maximize, cost_fp, cost_fn, confidence_level, **limits)
        return or_raise(search(self, goal))

    @takes_limits
    def check(
        self,
        threshold: float | OperatingPoint | Policy | None = None,
        *,
        confidence_level: float | None = None,
        **limits: Unpack[Limits],
    ) -> Verdict:
        """Judge a threshold against the requirements, or ask whether any threshold meets them.

        Parameters
        ----------
        threshold : float, OperatingPoint or Policy, optional
            What to judge. A pick or a policy brings its requirements, confidence level and
            projection, unless you give your own. Left out, the model is judged at its best.
        confidence_level : float, optional
            With it, the check passes when exact one-sided bounds clear every requirement, fails
            when they rule one out, and is otherwise inconclusive.
        **limits : float, optional
            Requirements, as in `Sweep.pick`.

        Returns
        -------
        Verdict
            It is true only on a pass.

        Raises
        ------
        InputError
            If there is no requirement, or a policy does not suit this sweep.

        Notes
        -----
        Without a threshold, a result that flags fewer than ten rows (or than there are positives)
        is inconclusive, unless `min_flagged`, `min_recall` or `confidence_level` says what is
        enough. The same goes for an NPV that rests on so few unflagged rows.

        A pick that is checked on its own rows draws a `DataWarning`, and at a confidence level it
        passes only if the certified search does.

        Examples
        --------
        >>> spam = th.load_example()
        >>> verdict = th.sweep(spam["label"], spam["boosting"]).check(0.5, min_precision=0.9)
        >>> assert verdict, verdict
        """
        policy = as_policy(threshold)
        return verdict.check(
            projected_under(policy, self, self._context.projection),
            threshold if policy is None else single_threshold(policy, self._context),
            Goal.parse(**keywords_under(policy, confidence_level, **limits)),
            on_own_rows=warn_if_reused(policy, self._context),
        )

    def interval_at(
        self,
        metric: str,
        *,
        confidence_level: float = 0.95,
        n_resamples: int = 2000,
        rng: Seed = 0,
        **fixed: float,
    ) -> Interval:
        """The confidence interval for a metric where another rate has a given value.

        Parameters
        ----------
        metric : str
            The name or alias of any metric, such as "sensitivity".
        confidence_level : float, default 0.95
            The chance that the interval covers the true value.
        n_resamples : int, default 2000
            How many resamples to draw.
        rng : int or numpy.random.Generator, default 0
            The seed.
        **fixed : float
            One of recall, specificity, fpr, fnr and flagged_rate, or an alias, from 0 to 1.

        Returns
        -------
        Interval
            It allows for the threshold being estimated from the same rows, so it is wider than
            `OperatingPoint.interval`.

        Raises
        ------
        InputError
            If the rows have weights of an unstated kind or were dropped for a reason, or a stated
            stratum has no rows.

        Notes
        -----
        Each bootstrap resample finds its own threshold [1]_, and the limits allow for unseen rows
        as those of `bootstrap` do. Where tied scores jump past the value, the interval covers both
        the line across the jump and the nearest threshold that is at least as good as asked.

        References
        ----------
        .. [1] Platt, Hanley and Yang (2000), Statistics in Medicine 19, 313-322.

        Examples
        --------
        >>> spam = th.load_example()
        >>> th.sweep(spam["label"], spam["logistic"]).interval_at("sensitivity", specificity=0.95)
        Interval(low=0.8..., high=0.9...)
        """
        asked, at = metric_named(metric), FixedRate.parse(fixed)
        level = confidence(confidence_level)
        draws = whole_number("n_resamples", n_resamples, at_least=2)
        return intervals_at(self._context, [asked], at, level, draws, rng)[asked]

    def bootstrap(
        self, n_resamples: int = 2000, rng: Seed = 0, *, confidence_level: float = 0.95
    ) -> Bootstrap:
        """Resample the counts, for bands, the average precision interval and a pick's spread.

        Parameters
        ----------
        n_resamples : int, default 2000
            How many resamples to draw.
        rng : int or numpy.random.Generator, default 0
            The seed.
        confidence_level : float, default 0.95
            The level of its intervals.

        Returns
        -------
        Bootstrap
            It draws the resamples when they are first needed.

        Raises
        ------
        InputError
            If the rows have weights of an unstated kind, or a stated stratum has no rows.

        Examples
        --------
        >>> spam = th.load_example()
        >>> th.sweep(spam["label"], spam["logistic"]).bootstrap(500).average_precision
        Interval(low=0.93..., high=0.95...)
        """
        return Bootstrap(self, n_resamples, rng, confidence_level)

    @property
    def plot(self) -> Plots:
        """The plots of this sweep, such as `plot.pr()`, `plot.roc()` and `plot.overview()`."""
        from thresholds.plotting.accessor import Plots

        return Plots(self)

    def report(self, path: PathLike, threshold: float | None = None, **keywords: object) -> None:
        """Write one offline HTML page on which anyone can drag the threshold.

        Parameters
        ----------
        path : str or path-like
            The page, which is written whole or not at all.
        threshold : float, optional
            Where it opens. Left out, it opens at the pick; or if no threshold qualifies, it says
            so and opens at the closest.
        **keywords
            Those of `pick`.

        Examples
        --------
        >>> th.sweep([1, 0, 1, 0], [4, 3, 2, 1]).report("report.html", min_precision=0.6)
        """
        from thresholds.report.page import check_page_name

        check_page_name(path)
        write_text(path, self.explore(threshold, **keywords).html)

    def explore(self, threshold: float | None = None, **keywords: object) -> Embedded:
        """Show the page of `report` in a notebook. It needs no extension and no server.

        Parameters
        ----------
        threshold : float, optional
            Where it opens, as in `report`.
        **keywords
            Those of `pick`.

        Returns
        -------
        object
            What a notebook displays. Its `html` is the page.

        Examples
        --------
        >>> th.sweep([1, 0, 1, 0], [4, 3, 2, 1]).explore(2.5)
        A threshold report, which shows in a notebook. Elsewhere, use report(path).
        """
        from thresholds.report.model import Model
        from thresholds.report.page import Embedded, render

        model = Model(self._context.origin.score_name, self, threshold, warnings=diagnose(self))
        return Embedded(render([model], Goal.parse(**keywords)))

    def to_dict(self) -> dict[str, Json]:
        """The sizes and summary scores as plain values. `to_frame` has each threshold's.

        Returns
        -------
        dict
            Fit for strict JSON: what is undefined is None.

        Examples
        --------
        >>> th.sweep([1, 0, 1, 0], [4, 3, 2, 1]).to_dict()["roc_auc"]
        0.75
        """
        names = (
            "n_samples n_positives n_negatives n_dropped n_clusters prevalence baseline_accuracy "
            "roc_auc average_precision equal_error_rate log_loss brier pos_label "
            "lower_is_positive is_coarse roc_auc_bounds average_precision_bounds"
        )
        values = {name: getattr(self, name) for name in names.split()}
        data = self._context.data
        if self._values is not None:
            values.update(
                total_value=self._values.positives, value_concentration=data.concentration
            )
        dropped = data.origin.dropped.to_dict()
        return jsonable({**values, "n_thresholds": len(self), "dropped": dropped})

    def to_frame(self, library: Library = "pandas") -> Any:
        """A table with the counts and metrics at every threshold.

        Parameters
        ----------
        library : {"pandas", "polars"}, default "pandas"
            Whose frame to make. It must be installed.

        Returns
        -------
        DataFrame
            A line for each threshold, strictest first.

        Examples
        --------
        >>> th.sweep([1, 0], [0.8, 0.3]).to_frame()[["threshold", "tp", "fp"]]
           threshold  tp  fp
        0        0.8   1   0
        1        0.3   1   1
        """
        return frame(columns_of(self), library, "to_frame")

    def __str__(self) -> str:
        return summarize(self)


def frame(table: Mapping[str, Array], library: Library, needed_for: str) -> Any:
    module = import_optional(choice("library", library, get_args(Library)), needed_for)
    # polars would keep an array of names as objects, and not as text.
    return module.DataFrame(
        {name: each.tolist() if each.dtype == object else each for name, each in table.items()}
    )


def columns_of(curve: Curve) -> dict[str, Array]:
    """Every count and metric, worked out afresh so that the curve does not keep them in memory."""
    context = context_of(curve)
    counts, names = context.counts_at(slice(None)), columns(has_value=context.data.has_value)
    return {"threshold": curve.thresholds, **{name: getattr(counts, name) for name in names}}


@guided
def sweep(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    lower_is_positive: bool = False,
    nan_policy: NanPolicy = "raise",
    weight_kind: WeightKind | None = None,
    strata: GivenStrata = None,
    cluster: ArrayLike | None = None,
    ignore_label: Ignored = None,
    value: ArrayLike | None = None,
    rank_by_value: bool = False,
) -> Sweep:
    """Count the confusion matrix at every threshold. A row is flagged when `score >= threshold`.

    Parameters
    ----------
    y_true : array_like
        The true labels: a list, or a NumPy, pandas, polars, Arrow or tensor column.
    y_score : array_like
        Any real numbers, or the two columns of `predict_proba`.
    pos_label : optional
        The positive label. Needed unless the labels are booleans, 0/1, -1/1, true/false, yes/no,
        positive/negative or pos/neg.
    sample_weight : array_like, optional
        A finite weight of zero or more for each row.
    lower_is_positive : bool, default False
        Flag by `score <= threshold`, for distances and p-values.
    nan_policy : {"raise", "omit", "unflagged"}, default "raise"
        Whether rows with a missing value are refused or dropped. "unflagged" keeps a row that has
        no score: it is counted, and never flagged.
    weight_kind : {"frequency", "sampling"}, optional
        Whether a weight of 3 is three rows, or the weights are inverse sampling rates. Needed
        only for confidence levels and intervals.
    strata : float or list of float, optional
        With sampling weights, the scores at which the sampling rate changes; an empty list if it
        changes at none. Without them, bounds allow at every score for an unseen row as heavy as
        the heaviest, unless the weights go by label alone.
    cluster : array_like or False, optional
        An id for each row, as a number or text, where rows come in families such as a customer's
        transactions. Counts stay those of the rows. Every bound and test allows for the families.
        False says that the rows are independent.
    ignore_label : label or list of labels, optional
        Rows with such a label, as -100 often is, are no part of the data. They are not counted
        as dropped, and may lack a score.
    value : array_like, optional
        The amount at stake in each row, such as money: finite, and zero or more. It is totalled
        as `value_caught` and `value_missed`. Counts stay in rows, and no guarantee covers amounts.
    rank_by_value : bool, default False
        Flag by `score * value >= threshold`. The scores must be probabilities.

    Returns
    -------
    Sweep
        The exact counts at each distinct score.

    Raises
    ------
    InputError
        If the lengths differ, a value is missing, or it is not clear which label is positive.

    Warns
    -----
    DataWarning
        If there is one class, the scores look reversed or like hard predictions, or the dropped
        rows are not missing at random.

    Examples
    --------
    >>> s = th.sweep(["spam", "ham", "spam", "ham"], [0.9, 0.6, 0.5, 0.1], pos_label="spam")
    >>> s.roc_auc, s.recall
    (0.75, array([0.5, 0.5, 1. , 1. ]))
    """
    options = pos_label, lower_is_positive, nan_policy, weight_kind
    origin = Origin.parse(
        *options,
        weighted=sample_weight is not None,
        strata=strata,
        ignore_label=ignore_label,
        has_value=value is not None,
        rank_by_value=rank_by_value,
    )
    return warn_about(sweep_arrays(origin, y_true, y_score, sample_weight, cluster, value))


def sweep_arrays(
    origin: Origin,
    y_true: ArrayLike,
    y_score: ArrayLike,
    weights: ArrayLike | None,
    cluster: ArrayLike | None = None,
    value: ArrayLike | None = None,
) -> Sweep:
    return sweep_rows(rows_of(origin, y_true, {"y_score": y_score}, weights, cluster, value))


def rows_of(
    origin: Origin,
    y_true: ArrayLike,
    scores: Mapping[str, ArrayLike],
    weights: ArrayLike | None,
    cluster: ArrayLike | None,
    value: ArrayLike | None,
) -> Rows:
    """The checked rows of a user's arrays."""
    check_indexes({"y_true": y_true, **scores, "cluster": cluster, "value": value})
    return with_values(with_clusters(read_rows(origin, y_true, scores, weights), cluster), value)


def sweep_rows(rows: Rows) -> Sweep:
    """The sweep of the first model's scores."""
    rows, members = rows.scored(), members_of(rows)
    return Sweep(context_for(tally_rows(rows), rows.origin, Incomplete.of(rows), members=members))


def tally_rows(rows: Rows) -> Tally:
    count = partial(
        counting.count, rows.positive, rows.score, lower_is_positive=rows.origin.lower_is_positive
    )
    tally = count(rows.weights, squares=rows.origin.design.needs_squares)
    if rows.values is None:
        return tally
    amounts = count(rows.values if rows.weights is None else rows.values * rows.weights)
    return replace(tally, tp_value=amounts.tp, fp_value=amounts.fp)
