"""The metric table: each metric's formula and every other fact about it, declared once.

Requirements, flags, intervals, text, plots and the report's script all read `METRICS`. A new
metric is one more `Metric` in the body of `Confusion`, and its `limits` give it a floor or a
ceiling in every command. Only type checkers need more: the keyword in `decide.goal._Limits`.
"""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Generic, Literal, NamedTuple, Self, TypeVar, overload

import numpy as np

from thresholds.core import text
from thresholds.core.arguments import amount, choice
from thresholds.core.errors import InputError, NoValueError
from thresholds.core.tally import Array, Numbers

Values = TypeVar("Values", float, Array)
Cell = Literal["tp", "fp", "fn", "tn"]
CELLS: tuple[Cell, ...] = ("tp", "fp", "fn", "tn")
Cost = float | Literal["value"]  # of one mistake: the same for all, or the row's own amount


class ValueTotals(NamedTuple):
    """The amounts in the positives that are caught, in the false alarms, and in all positives."""

    tp: Numbers
    fp: Numbers
    positives: float

    @property
    def fn(self) -> Numbers:
        return self.positives - self.tp


@dataclass(frozen=True)
class Denominator:
    """The rows of which a rate is a share."""

    cells: tuple[Cell, ...]
    size: Callable[["Confusion"], Numbers]
    after_count: str  # as in "9 of 10 flagged"
    noun: str


FLAGGED = Denominator(("tp", "fp"), lambda c: c.tp + c.fp, "flagged", "flagged rows")
UNFLAGGED = Denominator(("tn", "fn"), lambda c: c.tn + c.fn, "not flagged", "unflagged rows")
POSITIVES = Denominator(("tp", "fn"), lambda c: c.n_positives, "positives", "positives")
NEGATIVES = Denominator(("fp", "tn"), lambda c: c.n_negatives, "negatives", "negatives")
ALL_ROWS = Denominator(CELLS, lambda c: c.n_samples, "in all", "rows")


@dataclass(frozen=True)
class Share:
    """A rate that is the rows in some cells, the `hits`, out of a denominator."""

    hits: tuple[Cell, ...]
    of: Denominator

    @property
    def misses(self) -> tuple[Cell, ...]:
        return tuple(cell for cell in self.of.cells if cell not in self.hits)

    def part(self, counts: "Confusion") -> Numbers:
        first, *rest = (getattr(counts, cell) for cell in self.hits)
        return sum(rest, first)

    def __call__(self, counts: "Confusion") -> Numbers:
        return ratio(self.part(counts), self.of.size(counts))


@dataclass(frozen=True)
class Quotient:
    """One rate over another that shares no rows with it, as in a likelihood ratio."""

    top: Share
    bottom: Share

    def __call__(self, counts: "Confusion") -> Numbers:
        return ratio(self.top(counts), self.bottom(counts))


@dataclass(frozen=True)
class FScore:
    """F1, whose odds are twice those of the share of hits among hits and mistakes."""

    share = Share(("tp",), Denominator(("tp", "fp", "fn"), lambda c: c.fp + c.n_positives, "", ""))

    def __call__(self, counts: "Confusion") -> Numbers:
        return counts.fbeta(1)


METRICS: dict[str, "Metric"] = {}


@dataclass(eq=False)
class Metric:
    """One row of the table. As an attribute of `Confusion` it gives its value, computed once."""

    description: str
    formula: Callable[["Confusion"], Numbers]
    _: KW_ONLY
    higher_is_better: bool = True
    # What it does as more rows are flagged, as a rule. None if it peaks in between, as F1 does.
    when_loosened: Literal["rises", "falls"] | None = None
    limits: tuple[Literal["min", "max"], ...] = ()  # whether it takes a floor, a ceiling or both
    # What a pick maximises under a limit that wants a loose threshold (F1 if None). Under one
    # that wants a strict threshold, it is recall.
    traded_for: str | None = None
    made_of: tuple[str, ...] = ()  # the rates that a pick by it shows too
    format: Literal["percent", "decimal", "count", "amount"] = "percent"
    of_value: bool = False  # it totals amounts and not rows, so nothing is claimed of it
    label: str = ""  # in plots and the report, if not its name
    aliases: tuple[str, ...] = ()
    symbol: str = ""  # one more name, which no attribute or keyword could have
    name: str = field(init=False)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.label, self.__doc__ = name, self.label or name, self.description
        METRICS[name] = self
        for alias in self.aliases:
            setattr(owner, alias, property(self.of, doc=f"Another name for `{name}`."))

    @overload
    def __get__(self, counts: None, owner: type) -> Self: ...
    @overload
    def __get__(self, counts: "Confusion[Values]", owner: type) -> Values: ...
    def __get__(self, counts: "Confusion | None", owner: type) -> Self | Numbers:
        if counts is None:
            return self
        value = vars(counts)[self.name] = _as_result(self.formula(counts))
        return value

    def __reduce__(self) -> tuple[Callable[[str], "Metric"], tuple[str]]:
        return metric_named, (self.name,)

    def of(self, counts: "Confusion[Values]") -> Values:
        return getattr(counts, self.name)

    @property
    def share(self) -> Share:
        assert isinstance(self.formula, Share), f"{self.name} is not a share of some rows"
        return self.formula

    @property
    def has_interval(self) -> bool:
        return isinstance(self.formula, Share | Quotient | FScore)

    @property
    def is_rate(self) -> bool:
        """Whether it is a share of some rows with a direction, which a binomial test can bound."""
        return isinstance(self.formula, Share) and self.when_loosened is not None

    @property
    def is_rows_flagged(self) -> bool:
        """A limit on that count is one on a share too. One on any other count is not."""
        return self is Confusion.flagged

    @property
    def is_monotone(self) -> bool:
        """Whether it moves one way at every cut.

        Precision and NPV do not, because their denominators move with the threshold.
        """
        if self.is_rate:
            return self.share.of not in (FLAGGED, UNFLAGGED)
        return self.is_rows_flagged

    def show(self, value: float, against: float | None = None) -> str:
        """Write a value, with the digits that tell it from the limit that it is held `against`."""
        if self.format == "percent":
            return text.percent(value, against=against)
        if self.format != "decimal":
            return text.count(value)
        digits = 3
        if against is not None and abs(value - against) > 1e-12:
            while text.decimal(value, digits) == text.decimal(against, digits):
                digits += 1
        return text.decimal(value, digits)

    def fraction(self, counts: "Confusion[float]") -> str:
        """Write the counts behind a share, such as "1,755 of 1,950". Other metrics have none."""
        if self is Confusion.value_recall:
            caught, missed = counts.value_caught, counts.value_missed
            return f"{text.count(caught)} of {text.count(caught + missed)}"
        if not isinstance(share := self.formula, Share) or self is Confusion.accuracy:
            return ""
        return f"{text.count(share.part(counts))} of {text.count(share.of.size(counts))}"

    def describe_counts(self, counts: "Confusion[float]") -> str:
        """Write what a value should be read beside, if anything: "1,755 of 1,950 flagged"."""
        if self is Confusion.accuracy:
            baseline = text.percent(counts.baseline_accuracy)
            return f"always answering the larger class gets {baseline}"
        if self is Confusion.flagged:
            return Confusion.flagged_rate.describe_counts(counts)
        fraction = self.fraction(counts)
        if not fraction:
            return ""
        return f"{fraction} {'in value' if self.of_value else self.share.of.after_count}"


def metric_named(name: object, keyword: str = "metric", among: Iterable[Metric] = ()) -> Metric:
    """Find the metric that a user means by a name or an alias, `among` those that will do."""
    return METRICS[name_among(name, keyword, list(among) or METRICS.values())]


def name_among(
    name: object, keyword: str, metrics: Iterable[Metric], others: Iterable[str] = ()
) -> str:
    """Find the proper name of one of some metrics, or of the `others`, however it was spelled."""
    metrics = list(metrics)
    known = {each.name: each.name for each in metrics}
    known |= {alias: each.name for each in metrics for alias in each.aliases}
    known |= {each.symbol: each.name for each in metrics if each.symbol}
    known |= {other: other for other in others}
    for spelling, proper in known.items():
        if spelling.casefold() == str(name).casefold():
            return proper
    return known[choice(keyword, name, list(known))]  # which refuses it, with the nearest name


def _as_result(value: Numbers) -> Numbers:
    """Make an array read-only, or a scalar a Python number."""
    array = np.asarray(value)
    return read_only(array) if array.ndim else array.item()


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def ratio(part: Numbers, whole: Numbers) -> Numbers:
    """Divide, with NaN for 0 / 0 and no warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(part, whole)


def _matthews(counts: "Confusion") -> Numbers:
    # Written in ratios, because the usual product of four counts overflows.
    flagged = ratio(counts.n_positives, counts.tp + counts.fp)
    unflagged = ratio(counts.n_negatives, counts.tn + counts.fn)
    with np.errstate(invalid="ignore"):
        return counts.youden * np.sqrt(flagged * unflagged)


def _cohens_kappa(counts: "Confusion") -> Numbers:
    # Scaling by a power of two keeps the products from overflowing, and rounds nothing.
    _, exponent = np.frexp(counts.n_samples)
    tp, fp, fn, tn = (np.ldexp(1.0 * getattr(counts, cell), -exponent) for cell in CELLS)
    return ratio(2 * (tp * tn - fn * fp), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


class Confusion(Generic[Values]):
    """The metrics of a confusion matrix, or of an array of them. Undefined ones are NaN."""

    tp: Values
    fp: Values
    fn: Values
    tn: Values
    n_positives: float
    n_negatives: float
    _values: ValueTotals | None = None

    precision = Metric(
        "The share of flagged rows that are positive: tp / (tp + fp).",
        Share(("tp",), FLAGGED),
        when_loosened="falls",
        limits=("min",),
        traded_for="recall",
        aliases=("ppv",),
    )
    recall = Metric(
        "The share of positives that are flagged: tp / (tp + fn).",
        Share(("tp",), POSITIVES),
        when_loosened="rises",
        limits=("min",),
        traded_for="precision",
        aliases=("sensitivity", "tpr"),
    )
    fpr = Metric(
        "The share of negatives that are flagged: fp / (fp + tn).",
        Share(("fp",), NEGATIVES),
        higher_is_better=False,
        when_loosened="rises",
        limits=("max",),
        traded_for="recall",
        label="false positive rate",
    )
    specificity = Metric(
        "The share of negatives that are left alone: tn / (fp + tn).",
        Share(("tn",), NEGATIVES),
        when_loosened="falls",
        limits=("min",),
        traded_for="recall",
        aliases=("tnr",),
    )
    fnr = Metric(
        "The share of positives that are missed: fn / (tp + fn).",
        Share(("fn",), POSITIVES),
        higher_is_better=False,
        when_loosened="falls",
        label="miss rate",
    )
    npv = Metric(
        "The share of unflagged rows that are negative: tn / (tn + fn).",
        Share(("tn",), UNFLAGGED),
        when_loosened="rises",
        limits=("min",),
        traded_for="specificity",
        label="NPV",
    )
    accuracy = Metric(
        "The share of right decisions. Read it beside `baseline_accuracy`.",
        Share(("tp", "tn"), ALL_ROWS),
        made_of=("recall", "specificity"),
    )
    balanced_accuracy = Metric(
        "The mean of recall and specificity.",
        lambda c: (c.recall + c.specificity) / 2,
        made_of=("recall", "specificity"),
    )
    f1 = Metric(
        "The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn).",
        FScore(),
        made_of=("precision", "recall"),
        format="decimal",
        label="F1",
    )
    mcc = Metric(
        "Matthews' correlation between the decisions and the labels, from -1 to 1.",
        _matthews,
        made_of=("precision", "recall", "specificity", "npv"),
        format="decimal",
    )
    youden = Metric(
        "Youden's J: recall - fpr.",
        lambda c: c.recall - c.fpr,
        made_of=("recall", "specificity"),
        format="decimal",
    )
    lift = Metric(
        "How many times better than chance: precision / prevalence.",
        lambda c: ratio(c.precision, c.prevalence),
        made_of=("precision",),
        format="decimal",
    )
    flagged = Metric(
        "The number of rows flagged: tp + fp.",
        lambda c: c.tp + c.fp,
        higher_is_better=False,
        when_loosened="rises",
        limits=("min", "max"),
        format="count",
    )
    flagged_rate = Metric(
        "The share of all rows that are flagged.",
        Share(("tp", "fp"), ALL_ROWS),
        higher_is_better=False,
        when_loosened="rises",
        limits=("max",),
        traded_for="recall",
        label="share flagged",
    )
    positive_likelihood_ratio = Metric(
        "The factor by which a flag raises the odds of a positive: recall / fpr.",
        Quotient(recall.share, fpr.share),
        made_of=("recall", "fpr"),
        format="decimal",
        label="positive likelihood ratio",
        symbol="LR+",
    )
    negative_likelihood_ratio = Metric(
        "The factor by which no flag lowers the odds of a positive: fnr / specificity.",
        Quotient(fnr.share, specificity.share),
        higher_is_better=False,
        format="decimal",
        label="negative likelihood ratio",
        symbol="LR-",
    )
    kappa = Metric(
        "Cohen's kappa: how far accuracy is from chance agreement, at 0, to perfect, at 1.",
        _cohens_kappa,
        made_of=("accuracy",),
        format="decimal",
        label="Cohen's kappa",
    )

    def _value(self) -> ValueTotals:
        if self._values is None:
            raise NoValueError(
                "These counts have no amounts to total. Give each row's with "
                f"{text.option('value')}; but resamples, as in a bootstrap, never have them."
            )
        return self._values

    def _value_caught(self) -> Numbers:
        return self._value().tp

    def _value_missed(self) -> Numbers:
        return self._value().fn

    value_caught = Metric(
        "The total `value` of the positives that are flagged.",
        _value_caught,
        format="amount",
        of_value=True,
        label="value caught",
    )
    value_missed = Metric(
        "The total `value` of the positives that are missed.",
        _value_missed,
        higher_is_better=False,
        format="amount",
        of_value=True,
        label="value missed",
    )
    value_recall = Metric(
        "The share of the positives' `value` that is caught.",
        lambda c: ratio(c.value_caught, c.value_caught + c.value_missed),
        of_value=True,
        label="share of value caught",
    )

    @property
    def n_samples(self) -> float:
        """The number of rows; their total weight if weighted; the volume if projected."""
        return self.n_positives + self.n_negatives

    @property
    def prevalence(self) -> float:
        """The share of positives."""
        return _as_result(ratio(self.n_positives, self.n_samples))

    @property
    def baseline_accuracy(self) -> float:
        """The accuracy of always answering the larger class."""
        return _as_result(ratio(np.maximum(self.n_positives, self.n_negatives), self.n_samples))

    def fbeta(self, beta: float) -> Values:
        """The F score, which weighs recall against precision.

        Parameters
        ----------
        beta : float
            How many times as much recall counts as precision.

        Returns
        -------
        float or ndarray
            The score of a point, or of each threshold of a sweep.

        Examples
        --------
        >>> th.sweep([1, 0, 1], [0.9, 0.5, 0.2]).at(0.9).fbeta(2)
        0.555...
        """
        weight = amount("beta", beta) ** 2
        return _as_result(
            ratio((1 + weight) * self.tp, weight * self.n_positives + self.tp + self.fp)
        )

    def cost(self, *, fp: Cost, fn: Cost) -> Values:
        """The total cost of the mistakes.

        Parameters
        ----------
        fp, fn : float or "value"
            The cost of one false alarm, and of one miss. "value" is the row's own amount.

        Returns
        -------
        float or ndarray
            The cost of a point, or of each threshold of a sweep.

        Examples
        --------
        >>> th.sweep([1, 0, 1], [0.9, 0.5, 0.2]).cost(fp=1, fn=10)
        array([10., 11.,  1.])
        """
        per_alarm, per_miss = parse_cost("cost_fp", fp), parse_cost("cost_fn", fn)
        alarms = self._value().fp if per_alarm == "value" else per_alarm * self.fp
        misses = self._value().fn if per_miss == "value" else per_miss * self.fn
        return _as_result(alarms + misses)


def parse_cost(keyword: str, cost: object) -> Cost:
    if isinstance(cost, str) and cost == "value":
        return "value"
    if isinstance(cost, Iterable):
        raise InputError(
            f"{keyword} is one number, or 'value' for each row's own amount. Give the amounts to "
            "the sweep as value."
        )
    return amount(keyword, cost)


class Counts(Confusion[Array]):
    """Metrics for bare counts of any shape, such as resampled ones."""

    def __init__(
        self,
        tp: Numbers,
        fp: Numbers,
        n_positives: Numbers,
        n_negatives: Numbers,
        values: ValueTotals | None = None,
    ) -> None:
        self._values = values
        self.tp, self.fp, self.n_positives, self.n_negatives = tp, fp, n_positives, n_negatives
        self.fn, self.tn = n_positives - tp, n_negatives - fp


def columns(*, has_value: bool) -> list[str]:
    """List the names of the cells, and of every metric that such counts have."""
    return [*CELLS, *(name for name, each in METRICS.items() if has_value or not each.of_value)]
