"""`sweep_table`, which loads a reader only once it is called."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, TypedDict, Unpack, overload

from thresholds.api.collection import SweepCollection
from thresholds.api.diagnostics import refuse_own_prediction, warn_about
from thresholds.api.sweep import Sweep
from thresholds.core.arguments import boolean
from thresholds.core.errors import InputError, import_optional, warn
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import (
    GivenStrata,
    Ignored,
    NanPolicy,
    Options,
    Provenance,
    fields_of,
)
from thresholds.sources.request import ColumnName, Request
from thresholds.stats.designs import WeightKind


class _Keywords(TypedDict, total=False):
    """The keywords of `sweep_table`, for the overloads that tell its two results apart."""

    label: ColumnName | None
    score: ColumnName | None
    weight: ColumnName | None
    cluster: ColumnName | None
    value: ColumnName | None
    pos_label: Label
    lower_is_positive: bool
    nan_policy: NanPolicy
    weight_kind: WeightKind | None
    strata: GivenStrata
    ignore_label: Ignored
    rank_by_value: bool
    max_thresholds: int | None
    keep_thresholds: float | Iterable[float]
    labels: Any
    id: ColumnName | Sequence[ColumnName] | None
    same_order: bool
    predicted_class: ColumnName | None
    selective: bool
    sheet: str | int | None
    delimiter: str | None
    decimal: str | None
    encoding: str | None
    header: bool | None


@overload
def sweep_table(source: Any, *, by: None = None, **keywords: Unpack[_Keywords]) -> Sweep: ...
@overload
def sweep_table(
    source: Any, *, by: ColumnName | Sequence[ColumnName], **keywords: Unpack[_Keywords]
) -> SweepCollection: ...
def sweep_table(
    source: Any,
    *,
    label: ColumnName | None = None,
    score: ColumnName | None = None,
    weight: ColumnName | None = None,
    by: ColumnName | Sequence[ColumnName] | None = None,
    cluster: ColumnName | None = None,
    value: ColumnName | None = None,
    predicted_class: ColumnName | None = None,
    selective: bool = False,
    pos_label: Label = None,
    lower_is_positive: bool = False,
    nan_policy: NanPolicy = "raise",
    weight_kind: WeightKind | None = None,
    strata: GivenStrata = None,
    ignore_label: Ignored = None,
    rank_by_value: bool = False,
    max_thresholds: int | None = None,
    keep_thresholds: float | Iterable[float] = (),
    labels: Any = None,
    id: ColumnName | Sequence[ColumnName] | None = None,
    same_order: bool = False,
    sheet: str | int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
) -> Sweep | SweepCollection:
    """The sweep of a table's label and score columns; with `by`, a sweep for each group.

    Parameters
    ----------
    source : path, table or relation
        A path, glob or folder; a pandas, polars or Arrow table; a dict of arrays; a DuckDB
        relation; or a Spark DataFrame.
    label, score, weight, by, cluster, value : str or int, optional
        Columns, by name or by position from 1. The label and the score may be left out where the
        choice is beyond doubt. `by` may be a list, whose columns are crossed. If a column that is
        named like an id repeats, bounds need `cluster`: a column, or False for independent rows.
    predicted_class : str or int, optional
        The column of predicted classes, if the score is the confidence in that class. Thresholds
        are then on the probability of the positive class.
    selective : bool, default False
        With `predicted_class` and any number of classes, a row is positive if its prediction is
        right. Precision is then the accuracy of what is accepted, and `flagged_rate` the coverage.
    pos_label, lower_is_positive, nan_policy, weight_kind, strata : optional
        As in `sweep`.
    ignore_label, rank_by_value : optional
        As in `sweep`.
    max_thresholds : int, optional
        The most thresholds to keep, which bounds the memory. If there are more distinct scores,
        the sweep is coarse, with exact counts at the thresholds that it kept.
    keep_thresholds : float or iterable of float, optional
        Thresholds at which even a coarse sweep must have counts.
    labels : path or table, optional
        A second table that holds the labels. With `nan_policy="omit"` it may lack some rows.
    id : str, int or list of them, optional
        The columns on which its rows are matched with those of `source`.
    same_order : bool, default False
        Match the rows by their order instead.
    sheet, delimiter, decimal, encoding, header : optional
        How to read a file, where that cannot be told from it.

    Returns
    -------
    Sweep or SweepCollection
        A collection if `by` is given.

    Raises
    ------
    InputError
        If the table cannot be read, a column is in doubt, or `sweep` would refuse the rows.
    MemoryError
        If an exact sweep would not fit in memory, and there is no `max_thresholds`.

    Examples
    --------
    >>> th.sweep_table(th.load_example(), score="boosting").roc_auc
    0.9879...
    >>> s = th.sweep_table(
    ...     th.load_example(), score="boosting", max_thresholds=100, keep_thresholds=[0.174]
    ... )
    >>> s.is_coarse, s.at(0.174).precision
    (True, 0.9)
    """
    no_cluster = cluster is False
    provenance = Provenance.parse(
        pos_label,
        lower_is_positive,
        nan_policy,
        weight_kind,
        weighted=weight is not None,
        strata=strata,
        ignore_label=ignore_label,
        has_value=value is not None,
        rank_by_value=rank_by_value,
        no_cluster=no_cluster,
        selective=selective,
    )
    request = Request(
        **fields_of(Options, provenance),
        weight_kind=weight_kind,
        strata=provenance.design.strata,
        label=_column("label", label),
        scores=_columns("score", _column("score", score)) or (),
        weight=_column("weight", weight),
        by=_columns("by", by),
        cluster=None if no_cluster else _column("cluster", cluster),
        value=_column("value", value),
        predicted_class=_column("predicted_class", predicted_class),
        labels=labels,
        id=_columns("id", id),
        same_order=boolean("same_order", same_order),
        sheet=sheet,
        delimiter=delimiter,
        decimal=decimal,
        encoding=encoding,
        header=header,
    )
    if request.by == ():
        raise InputError("by is an empty list. Name a column, or leave it out.")
    if any(kind.__module__.startswith("pyspark.") for kind in type(source).__mro__):
        if selective:
            raise InputError(
                "selective is not for a Spark DataFrame. Add a column that says whether the "
                "prediction equals the label, and name it as label."
            )
        import_optional("pyarrow", "A Spark DataFrame")
        from thresholds.sources.spark import sweep_frame

        return warn_about(sweep_frame(source, request, max_thresholds, keep_thresholds))

    from thresholds.sources.reading.reader import open_table
    from thresholds.sources.tables import sweep_open_table

    with open_table([source], request) as table:
        result = sweep_open_table(
            table, max_thresholds=max_thresholds, keep_thresholds=keep_thresholds
        )
    for note in table.notes:
        warn(note, UserWarning)
    if table.chosen.label_in_doubt:
        refuse_own_prediction(result.context)
    return warn_about(result)


def _columns(keyword: str, given: Any) -> tuple[ColumnName, ...] | None:
    """Check a keyword that takes one column or a list of them."""
    if given is None:
        return None
    columns = given if isinstance(given, list | tuple) else [given]
    return tuple(_column(keyword, column) for column in columns)


def _column(keyword: str, column: Any) -> Any:
    if column is None or (isinstance(column, str | Integral) and not isinstance(column, bool)):
        return column
    raise InputError(
        f"{keyword} takes one column's name or position, not {type(column).__name__}. "
        "For arrays use sweep; for several scores, compare or sweep_classes."
    )
