"""`sweep` and the `Sweep` that it returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, get_args

from numpy.typing import ArrayLike

from thresholds.api.diagnostics import diagnose, warn_about
from thresholds.api.summary import quick_auc_interval, summarize
from thresholds.core import areas
from thresholds.core.arguments import amount, boolean, choice, confidence, rate, whole_number
from thresholds.core.errors import import_optional
from thresholds.core.kernel import counting
from thresholds.core.metrics import Confusion, Cost, columns, metric_named
from thresholds.core.output import Json, PathLike, jsonable, write_text
from thresholds.core.stored import State, Stored
from thresholds.core.tally import Array, Tally
from thresholds.core.text import Readable
from thresholds.decide import verdict
from thresholds.decide.bootstrap import Bootstrap
from thresholds.decide.context import Context
from thresholds.decide.fixed_rate import FixedRate, intervals_at
from thresholds.decide.goal import Goal, Limits, Objective, takes_limits
from thresholds.decide.incomplete import Incomplete, context_for
from thresholds.decide.point import OperatingPoint, point_at_threshold, without_float_noise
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
from thresholds.inputs.frames import takes_names
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import GivenStrata, Ignored, NanPolicy, Provenance
from thresholds.inputs.rows import Rows, read_rows
from thresholds.inputs.values import with_values
from thresholds.stats.binomial import Interval
from thresholds.stats.delong import AUC_METHODS, AucMethod
from thresholds.stats.designs import WeightKind
from thresholds.stats.resampling import Seed

if TYPE_CHECKING:
    from thresholds.plotting.accessor import Plots
    from thresholds.report.page import Embedded

Library = Literal["pandas", "polars"]
TableThreshold = float | str | OperatingPoint | Policy


class Sweep(Stored, Readable, Confusion[Array]):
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

    context: Context

    def __init__(self, context: Context) -> None:
        vars(self).update(_attributes(context))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A sweep is read-only: cannot set {name}.")

    def _to_state(self) -> State:
        return self.context.to_state()

    def _from_state(self, state: State) -> State:
        return _attributes(Context.from_state(state))

    def __len__(self) -> int:
        return len(self.tp)

    @property
    def thresholds(self) -> Array:
        """Each distinct score, strictest first."""
        return self.context.thresholds

    @property
    def fn(self) -> Array:  # type: ignore[override]
        """The positives that each threshold misses."""
        return self.context.fn

    @property
    def tn(self) -> Array:  # type: ignore[override]
        """The negatives that each threshold leaves alone."""
        return self.context.tn

    @property
    def n_clusters(self) -> int | None:
        """The number of clusters that the rows come from; None if `cluster` was not given."""
        return self.context.data.n_clusters

    @property
    def lower_is_positive(self) -> bool:
        """Whether rows are flagged by `score <= threshold`."""
        return self.context.provenance.lower_is_positive

    @property
    def pos_label(self) -> Label:
        """The label that counts as positive."""
        return self.context.provenance.pos_label

    @property
    def n_dropped(self) -> int:
        """The number of rows dropped for a missing value."""
        return self.context.provenance.n_dropped

    @property
    def roc_auc(self) -> float:
        """The chance that a positive outranks a negative, with ties counted as half."""
        return self.context.roc_auc

    @property
    def average_precision(self) -> float:
        """The step sum of precision over recall, as in scikit-learn.

        A positive without a score earns nothing, since no threshold flags it.
        """
        return self.context.average_precision

    @property
    def equal_error_rate(self) -> float:
        """The rate at which `fpr` equals `fnr`, interpolated between two thresholds.

        It lies on the straight line between two points of the ROC curve, so there may be no
        threshold that has it. It is NaN if rows without a score keep the two rates apart.
        """
        return self.context.equal_error_rate

    @property
    def is_coarse(self) -> bool:
        """Whether only some thresholds were kept. The counts at those are still exact."""
        return self.context.is_coarse

    @property
    def roc_auc_bounds(self) -> tuple[float, float]:
        """The least and the most that the exact ROC AUC can be. They differ only when coarse."""
        return self.context.roc_auc_bounds

    @property
    def average_precision_bounds(self) -> tuple[float, float]:
        """The least and the most that the exact average precision can be."""
        return self.context.average_precision_bounds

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
        choice("method", method, AUC_METHODS)
        return self.context.roc_auc_interval(confidence(confidence_level), method)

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
        return areas.partial_auc(self.context.tally.tp, self.context.tally.fp, limit, standardize)

    @property
    def log_loss(self) -> float:
        """The mean negative log likelihood. NaN if coarse, or unless the scores lie in [0, 1]."""
        return self.context.log_loss

    @property
    def brier(self) -> float:
        """The mean squared error of the scores. NaN if coarse, or unless they lie in [0, 1]."""
        return self.context.brier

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
        return type(self)(self.context.project(prevalence, volume))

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
        return without_float_noise(self.context, point_at_threshold(self.context, threshold))

    def table(
        self,
        thresholds: TableThreshold | Iterable[TableThreshold],
        *,
        metrics: str | Iterable[str] | None = None,
        confidence_level: float | None = None,
        library: Library = "pandas",
    ) -> Any:
        """Chosen metrics at chosen thresholds, with their intervals.

        Parameters
        ----------
        thresholds : float, str, OperatingPoint or Policy, or a list of them
            An objective's name, such as "youden", stands for the pick by it. Of a pick or a
            policy, only the threshold is used.
        metrics : str or list of str, optional
            Names or aliases in any case, such as "sensitivity", "PPV" and "LR+". Left out, they
            are precision, recall, specificity and npv. "AUC" adds ROC AUC, and "AUC_DeLong" adds
            it with the plain interval of R's pROC.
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
        table = MetricTable.of(self.context, thresholds, metrics, confidence_level)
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
        return or_raise(search(self.context, goal.calling_on(Sweep)))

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
            projected_under(policy, self.context, self.context.projection),
            threshold if policy is None else single_threshold(policy, self.context),
            Goal.parse(**keywords_under(policy, confidence_level, **limits)),
            on_own_rows=warn_if_reused(policy, self.context),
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
        return intervals_at(self.context, [asked], at, level, draws, rng)[asked]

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
        return Bootstrap(self.context, n_resamples, rng, confidence_level, Sweep)

    @property
    def plot(self) -> Plots:
        """The plots of this sweep, such as `plot.pr()`, `plot.roc()` and `plot.overview()`."""
        from thresholds.plotting.accessor import Plots

        return Plots(self.context)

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

        model = Model(
            self.context.provenance.score_name,
            self.context,
            threshold,
            warnings=diagnose(self.context),
        )
        return Embedded(render([model], Goal.parse(**keywords).calling_on(Sweep)))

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
        values["roc_auc_interval"] = quick_auc_interval(self.context)
        data = self.context.data
        if self._values is not None:
            values.update(
                total_value=self._values.positives, value_concentration=data.concentration
            )
        dropped = data.provenance.dropped.to_dict()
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
        return frame(columns_of(self.context), library, "to_frame")

    def __str__(self) -> str:
        return summarize(self.context)


def _attributes(context: Context) -> dict[str, object]:
    """Return the context, and the counts from which `Confusion` works out the metrics."""
    shared = ("tp", "fp", "n_positives", "n_negatives", "_values")
    return {name: getattr(context, name) for name in shared} | {"context": context}


def frame(table: Mapping[str, Array], library: Library, needed_for: str) -> Any:
    module = import_optional(choice("library", library, get_args(Library)), needed_for)
    # polars would keep an array of names as objects, and not as text.
    return module.DataFrame(
        {name: each.tolist() if each.dtype == object else each for name, each in table.items()}
    )


def columns_of(context: Context) -> dict[str, Array]:
    """Work out every count and metric afresh, so that the sweep does not keep them in memory."""
    counts, names = context.counts_at(slice(None)), columns(has_value=context.data.has_value)
    return {"threshold": context.thresholds, **{name: getattr(counts, name) for name in names}}


@takes_names("y_true", "y_score", "sample_weight", "cluster", "value")
def sweep(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    data: Any = None,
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
    data : DataFrame, Arrow table or dict, optional
        A pandas, polars or Arrow table, or a dict of columns. With it, any argument that takes a
        column also takes that column's name.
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
    >>> th.sweep("label", "boosting", data=th.load_example()).roc_auc
    0.9879...
    """
    provenance = Provenance.parse(
        pos_label,
        lower_is_positive,
        nan_policy,
        weight_kind,
        weighted=sample_weight is not None,
        strata=strata,
        ignore_label=ignore_label,
        has_value=value is not None,
        rank_by_value=rank_by_value,
    )
    return warn_about(sweep_arrays(provenance, y_true, y_score, sample_weight, cluster, value))


def sweep_arrays(
    provenance: Provenance,
    y_true: ArrayLike,
    y_score: ArrayLike,
    weights: ArrayLike | None,
    cluster: ArrayLike | None = None,
    value: ArrayLike | None = None,
) -> Sweep:
    return sweep_rows(rows_of(provenance, y_true, {"y_score": y_score}, weights, cluster, value))


def rows_of(
    provenance: Provenance,
    y_true: ArrayLike,
    scores: Mapping[str, ArrayLike],
    weights: ArrayLike | None,
    cluster: ArrayLike | None,
    value: ArrayLike | None,
) -> Rows:
    """Check a user's arrays, and return their rows."""
    check_indexes({"y_true": y_true, **scores, "cluster": cluster, "value": value})
    rows = read_rows(provenance, y_true, scores, weights)
    return with_values(with_clusters(rows, cluster), value)


def sweep_rows(rows: Rows) -> Sweep:
    """Sweep the first model's scores."""
    rows, members = rows.scored(), members_of(rows)
    return Sweep(
        context_for(tally_rows(rows), rows.provenance, Incomplete.of(rows), members=members)
    )


def tally_rows(rows: Rows) -> Tally:
    return counting.count(
        rows.positive,
        rows.score,
        rows.weights,
        rows.values,
        lower_is_positive=rows.provenance.lower_is_positive,
        squares=rows.provenance.design.needs_squares,
    )
