"""`sweep` and the `Sweep` that it returns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from thresholds.analysis.summary import summarize
from thresholds.core.arguments import boolean, choice, confidence
from thresholds.core.curve import Curve, Origin
from thresholds.core.extras import import_optional
from thresholds.core.inputs.arrays import column_name
from thresholds.core.inputs.rows import NanPolicy, Rows, WeightKind, prepare_rows
from thresholds.core.kernel import counting
from thresholds.core.metrics import COLUMNS
from thresholds.core.output import PathLike, jsonable, write_text
from thresholds.core.text import Readable
from thresholds.decide import picking, verdict
from thresholds.decide.goal import Goal, Objective
from thresholds.decide.point import OperatingPoint, point_at_threshold
from thresholds.decide.policy import Policy
from thresholds.decide.policy_use import (
    as_policy,
    keywords_under,
    projected_under,
    single_threshold,
)
from thresholds.decide.resampled import Bootstrap
from thresholds.decide.verdict import Verdict
from thresholds.stats.binomial import Interval
from thresholds.stats.delong import auc_interval
from thresholds.stats.sample import require_weight_kind

if TYPE_CHECKING:
    from thresholds.plotting.accessor import Plots
    from thresholds.report.page import Embedded


class Sweep(Readable, Curve):
    """The confusion matrix at every distinct score, strictest first. Make one with `sweep`.

    `thresholds`, `tp`, `fp`, `fn`, `tn` and every metric are read-only arrays of one length.

    >>> s = th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.4])
    >>> s.thresholds, s.tp, s.fp
    (array([0.9, 0.7, 0.4]), array([1, 1, 2]), array([0, 1, 2]))
    >>> s.precision
    array([1. , 0.5, 0.5])
    """

    def at(self, threshold: float) -> OperatingPoint:
        """The counts and metrics at exactly `threshold`, which need not be a score.

        A coarse sweep refuses a threshold between those that it kept.

        >>> th.sweep([1, 0, 1, 0], [0.9, 0.7, 0.4, 0.1]).at(0.5).recall
        0.5
        """
        return point_at_threshold(self, threshold)

    def pick(
        self,
        *,
        maximize: Objective | None = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        confidence_level: float | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        min_flagged: float | None = None,
        max_flagged: float | None = None,
    ) -> OperatingPoint:
        """The best threshold that meets the requirements, or an `InfeasibleError`.

        Best means the highest `maximize` (a metric's name, or a function from a sweep to an
        array), or the lowest cost if costs are given. Left out, it is recall under
        `min_precision`, `max_fpr` or `max_flagged`; else precision under `min_recall`; else F1.
        Ties go to the fewest errors, then to the strictest threshold.

        With `confidence_level=0.95`, the chance of returning a threshold whose true precision,
        recall or false positive rate misses its requirement is at most 5%.

        >>> spam = th.load_example()
        >>> s = th.sweep(spam["label"], spam["boosting"])
        >>> s.pick(min_precision=0.9).short_threshold
        0.174
        >>> s.pick(min_precision=0.9, confidence_level=0.95).precision
        0.91...
        """
        goal = Goal.parse(
            maximize=maximize,
            cost_fp=cost_fp,
            cost_fn=cost_fn,
            confidence_level=confidence_level,
            min_precision=min_precision,
            min_recall=min_recall,
            max_fpr=max_fpr,
            min_flagged=min_flagged,
            max_flagged=max_flagged,
        )
        return picking.pick(self, goal)

    def check(
        self,
        threshold: float | OperatingPoint | Policy | None = None,
        *,
        confidence_level: float | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        min_flagged: float | None = None,
        max_flagged: float | None = None,
    ) -> Verdict:
        """Judge `threshold` against the requirements, or ask whether any threshold meets them.

        With a confidence level it passes when exact one-sided bounds clear every requirement,
        fails when they rule one out, and is otherwise inconclusive. Without a threshold, a result
        that flags fewer than ten rows (or than there are positives) is inconclusive, unless
        `min_flagged`, `min_recall` or `confidence_level` says what is enough.

        A pick or a `Policy` as the threshold brings its requirements, confidence level and
        projection, unless you give your own.

        >>> spam = th.load_example()
        >>> verdict = th.sweep(spam["label"], spam["boosting"]).check(0.5, min_precision=0.9)
        >>> assert verdict, verdict
        """
        policy = as_policy(threshold)
        given = {
            "confidence_level": confidence_level,
            "min_precision": min_precision,
            "min_recall": min_recall,
            "max_fpr": max_fpr,
            "min_flagged": min_flagged,
            "max_flagged": max_flagged,
        }
        return verdict.check(
            projected_under(policy, self, self._projection),
            threshold if policy is None else single_threshold(policy, self),
            Goal.parse(**keywords_under(policy, given)),
        )

    def roc_auc_interval(self, confidence_level: float = 0.95) -> Interval:
        """DeLong's interval for ROC AUC. Near 0 or 1 it is widened, and never shrinks to a point.

        >>> th.sweep([1] * 50 + [0] * 50, range(100, 0, -1)).roc_auc_interval()
        Interval(low=0.928..., high=1.0)
        """
        alpha = 1 - confidence(confidence_level)
        require_weight_kind(self._has_row_counts)
        low, high = auc_interval(self._tally, self.roc_auc, alpha)
        unseen = self.roc_auc_bounds[1] - self.roc_auc
        return Interval(max(low - unseen, 0.0), min(high + unseen, 1.0))

    def bootstrap(
        self, n_resamples: int = 2000, rng: Any = 0, *, confidence_level: float = 0.95
    ) -> Bootstrap:
        """Resample the counts, for bands, the average precision interval and a pick's spread.

        `rng` is a seed or a NumPy Generator.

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

    def report(self, path: PathLike, threshold: float | None = None, **keywords: Any) -> None:
        """Write one offline HTML page on which anyone can drag the threshold.

        It opens at `threshold`, or else at the pick for `keywords`, which are those of `pick`. If
        no threshold qualifies, the page says so and opens at the closest.

        >>> th.sweep([1, 0, 1, 0], [4, 3, 2, 1]).report("report.html", min_precision=0.6)
        """
        from thresholds.report.page import check_page_name

        check_page_name(path)
        write_text(path, self.explore(threshold, **keywords).html)

    def explore(self, threshold: float | None = None, **keywords: Any) -> Embedded:
        """The page of `report`, shown in a notebook. It needs no extension and no server.

        >>> th.sweep([1, 0, 1, 0], [4, 3, 2, 1]).explore(2.5)
        A threshold report, which shows in a notebook. Elsewhere, use report(path).
        """
        from thresholds.report.page import Embedded, render

        models = {self._origin.score_name: self}
        return Embedded(render(models, goal=Goal.parse(**keywords), threshold=threshold))

    def to_dict(self) -> dict[str, Any]:
        """The sizes and summary scores as plain values. `to_frame` has the rows.

        >>> th.sweep([1, 0, 1, 0], [4, 3, 2, 1]).to_dict()["roc_auc"]
        0.75
        """
        names = (
            "n_samples n_positives n_negatives n_dropped prevalence baseline_accuracy "
            "roc_auc average_precision log_loss brier pos_label lower_is_positive "
            "is_coarse roc_auc_bounds average_precision_bounds"
        )
        values = {name: getattr(self, name) for name in names.split()}
        return jsonable({**values, "n_thresholds": len(self)})

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A table with the threshold, counts and metrics of every row.

        >>> th.sweep([1, 0], [0.8, 0.3]).to_frame()[["threshold", "tp", "fp"]]
           threshold  tp  fp
        0        0.8   1   0
        1        0.3   1   1
        """
        module = import_optional(choice("library", library, ("pandas", "polars")), "to_frame")
        return module.DataFrame(self._columns())

    def _columns(self) -> dict[str, Any]:
        return {"threshold": self.thresholds, **{name: getattr(self, name) for name in COLUMNS}}

    def __str__(self) -> str:
        return summarize(self)


def sweep(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    lower_is_positive: bool = False,
    nan_policy: NanPolicy = "raise",
    weight_kind: WeightKind | None = None,
) -> Sweep:
    """Count the confusion matrix at every threshold. A row is flagged when `score >= threshold`.

    Args:
        y_true: The true labels: a list, or a NumPy, pandas, polars, Arrow or tensor column.
        y_score: Any real numbers, or the two columns of `predict_proba`.
        pos_label: The positive label. Needed unless the labels are booleans, 0/1, -1/1,
            true/false, yes/no, positive/negative or pos/neg.
        sample_weight: A finite weight of zero or more for each row.
        lower_is_positive: Flag by `score <= threshold`, for distances and p-values.
        nan_policy: "omit" drops rows with a missing value, where "raise" refuses them.
        weight_kind: "frequency" if a weight of 3 is three rows, "sampling" if weights are inverse
            sampling rates. Needed only for confidence levels and intervals.

    >>> s = th.sweep(["spam", "ham", "spam", "ham"], [0.9, 0.6, 0.5, 0.1], pos_label="spam")
    >>> s.roc_auc, s.recall
    (0.75, array([0.5, 0.5, 1. , 1. ]))
    """
    rows = prepare_rows(
        y_true,
        {"y_score": y_score},
        pos_label=pos_label,
        sample_weight=sample_weight,
        nan_policy=nan_policy,
        weight_kind=weight_kind,
    )
    names = map(column_name, (y_true, y_score, sample_weight))
    return sweep_rows(rows, "y_score", origin_of(rows, lower_is_positive, *names))


def origin_of(
    rows: Rows,
    lower_is_positive: bool,
    label: str | None = None,
    score: str | None = None,
    weight: str | None = None,
) -> Origin:
    """How a sweep of these rows was made, given the names of its columns."""
    return Origin(
        lower_is_positive=boolean("lower_is_positive", lower_is_positive),
        pos_label=rows.pos_label,
        n_dropped=rows.n_dropped,
        nan_policy=rows.nan_policy,
        weight_kind=rows.weight_kind,
        positive_rows=None if rows.weights is None else int(rows.positive.sum()),
        label=label,
        score=score,
        weight=weight,
    )


def sweep_rows(rows: Rows, model: str, origin: Origin) -> Sweep:
    """The sweep of one model's scores among valid rows."""
    tally = counting.count(
        rows.positive,
        rows.scores[model],
        rows.weights,
        lower_is_positive=origin.lower_is_positive,
        squares=rows.weight_kind == "sampling",
    )
    return Sweep(tally, origin)
