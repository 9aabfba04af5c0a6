"""`sweep_classes`: a sweep for each class against the rest."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresholds.api.collection import SweepCollection
from thresholds.api.diagnostics import warn_about
from thresholds.api.summary import TopOne
from thresholds.api.sweep import sweep_rows
from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import option, plural, printable
from thresholds.decide.contexts import Contexts, Split
from thresholds.inputs import class_columns
from thresholds.inputs.arrays import Locate, check_indexes, column_name, row_number
from thresholds.inputs.class_columns import Classes, ScoreColumns
from thresholds.inputs.clusters import with_clusters
from thresholds.inputs.frames import takes_names
from thresholds.inputs.labels import Coded, Label, as_labels, encode
from thresholds.inputs.provenance import Ignored, NanPolicy, Provenance, refuse_strata
from thresholds.inputs.rows import NO_ROWS_LEFT, Gaps, Rows, select_rows
from thresholds.inputs.spelling import group_key
from thresholds.stats.designs import WeightKind


@takes_names("y_true", "y_score", "sample_weight", "cluster")
def sweep_classes(
    y_true: Any,
    y_score: Any,
    labels: Classes = None,
    *,
    data: Any = None,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    lower_is_positive: bool = False,
    nan_policy: NanPolicy = "raise",
    weight_kind: WeightKind | None = None,
    cluster: ArrayLike | None = None,
    ignore_label: Ignored = None,
) -> SweepCollection:
    """A sweep for each class against the rest.

    Parameters
    ----------
    y_true : array_like, DataFrame or dict
        One label for each row (multiclass), or a two-valued column for each class (multilabel).
    y_score : array_like, DataFrame or dict
        One column of scores for each class.
    labels : sequence, optional
        The class of each column. Left out, it comes from the columns' names, or else from the
        sorted labels if there are as many of them as columns.
    data : DataFrame, Arrow table or dict, optional
        A table, as in `sweep`. Several columns are given as a list of their names.
    pos_label : optional
        The positive value in multilabel columns.
    sample_weight, lower_is_positive, nan_policy, weight_kind, cluster, ignore_label : optional
        As in `sweep`. With multilabel columns, a missing or ignored value takes its row out of
        that class alone.

    Returns
    -------
    SweepCollection
        The sweeps by class, in the order of the score columns.

    Raises
    ------
    InputError
        If `sweep` would refuse the rows, or it is not clear which column is which class.

    Examples
    --------
    >>> scores = [[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.2, 0.5, 0.3], [0.1, 0.1, 0.8]]
    >>> m = th.sweep_classes(["ant", "bee", "bee", "cat"], scores)
    >>> m["bee"].roc_auc, m.roc_auc(average="macro"), m.accuracy, m.baseline_accuracy
    (1.0, 1.0, 0.75, 0.5)
    """
    provenance = Provenance.parse(
        pos_label,
        lower_is_positive,
        nan_policy,
        weight_kind,
        weighted=sample_weight is not None,
        ignore_label=ignore_label,
    )
    provenance = replace(provenance, label=column_name(y_true), weight=column_name(sample_weight))
    return warn_about(count_classes(provenance, y_true, y_score, labels, sample_weight, cluster))


def count_classes(
    provenance: Provenance,
    y_true: Any,
    y_score: Any,
    labels: Classes,
    weights: ArrayLike | None,
    cluster: ArrayLike | None,
    locate: Locate = row_number,
) -> SweepCollection:
    refuse_strata(provenance.design, "several classes")
    if provenance.nan_policy == "unflagged":
        raise InputError(
            f"{option('nan_policy', 'unflagged')} is for one score a row. Sweep each class on its "
            "own, or fill in the missing scores with one that no threshold should flag."
        )
    check_indexes(
        {
            **_named("y_true", y_true),
            **_named("y_score", y_score),
            "sample_weight": weights,
            "cluster": cluster,
        }
    )
    scores = class_columns.read_scores(y_score, locate)
    columns = class_columns.label_columns(y_true, provenance.label_name)
    top_one, select = None, partial(_select, provenance, scores, weights, locate)
    if columns is None:
        truth = _one_label_a_row(y_true, provenance)
        rows = select(provenance.label_name, truth, truth.codes < 0, scores.missing)
        classes, true_column = _score_columns_of(truth, provenance, scores, labels)
        each_class = _against_the_rest(rows, classes, true_column, truth.codes < 0)
        lines = scores.lines if rows.kept is None else scores.lines[:, rows.kept]
        top_one = _top_one(lines, rows.keep(true_column), rows)
    else:
        each_class = _each_label_column(*columns, select, scores, labels)
    if cluster is not None:
        each_class = _with_shared_clusters(dict(each_class), cluster, provenance, weights, locate)
    sweeps = {}
    for column, (name, own) in enumerate(each_class):
        heading = scores.names[column] if scores.names else None
        score_name = heading if isinstance(heading, str) else None
        own = replace(own, provenance=replace(own.provenance, score=score_name))
        own = own.with_scores({"": (scores.lines[column], scores.gaps[column])})
        sweeps[name] = sweep_rows(own).context
    return SweepCollection(Contexts(sweeps, Split("class", one_per_row=columns is None)), top_one)


def _select(
    provenance: Provenance,
    scores: ScoreColumns,
    weights: ArrayLike | None,
    locate: Locate,
    name: str,
    labels: Array | Coded,
    unlabelled: Array | None,
    unscored: Array | None,
) -> Rows:
    """Select the rows that count for one column of labels."""
    gaps = [Gaps(name, len(labels), unlabelled), Gaps("y_score", scores.lines.shape[1], unscored)]
    rows = select_rows(
        provenance, gaps, weights, locate, provenance.ignored_rows(labels, unlabelled)
    )
    if rows.n_given and not len(rows):
        raise InputError(f"{name}: {NO_ROWS_LEFT}")
    rows.require_some()
    return rows


def _with_shared_clusters(
    classes: dict[Label, Rows],
    ids: ArrayLike,
    provenance: Provenance,
    weights: ArrayLike | None,
    locate: Locate,
) -> Iterator[tuple[Label, Rows]]:
    """Give all the classes one design, from the rows that count for any, so that they pool."""
    first = next(iter(classes.values()))
    masks = [rows.kept for rows in classes.values() if rows.kept is not None]
    unused = ~np.any(masks, axis=0) if len(masks) == len(classes) else None
    used = select_rows(
        provenance, [Gaps(provenance.label_name, first.n_given, None)], weights, locate, unused
    )
    shared = with_clusters(used, ids, locate)
    for name, rows in classes.items():
        own = replace(
            rows.provenance,
            design=shared.provenance.design,
            cluster=shared.provenance.cluster,
            no_cluster=shared.provenance.no_cluster,
        )
        yield name, replace(rows, provenance=own, clusters=shared.clusters)


def _named(name: str, table: Any) -> dict[str, Any]:
    if isinstance(table, Mapping):
        return {f"{name}[{key!r}]": column for key, column in table.items()}
    return {name: table}


def _one_label_a_row(y_true: Any, provenance: Provenance) -> Coded:
    if provenance.pos_label is not None:
        raise InputError(
            f"{option('pos_label')} has no meaning here, where each class in turn is the "
            "positive one. Leave it out."
        )
    if isinstance(y_true, Mapping) and len(y_true) == 1:
        (y_true,) = y_true.values()
    return encode(y_true, provenance.label_name)


def _score_columns_of(
    truth: Coded, provenance: Provenance, scores: ScoreColumns, labels: Classes
) -> tuple[list[Label], Array]:
    """Find the class of each score column, and the column of each given row's true class."""
    # A class whose rows were all dropped still has its place among the sorted labels.
    seen = np.flatnonzero(np.bincount(truth.codes[truth.codes >= 0]))
    found = [truth.values[code] for code in seen.tolist()]
    found = [label for label in found if not provenance.ignores(label)]
    classes = class_columns.multiclass_order(found, scores, labels)
    place = {group_key(name): column for column, name in enumerate(classes)}
    by_code = np.array([place.get(group_key(value), -1) for value in truth.values], np.int32)
    return classes, by_code[truth.codes]


def _against_the_rest(
    rows: Rows, classes: list[Label], true_column: Array, unlabelled: Array
) -> Iterator[tuple[Label, Rows]]:
    for column, name in enumerate(classes):
        own = rows.labelled(true_column == column, unlabelled, "")
        yield name, replace(own, provenance=replace(rows.provenance, pos_label=name))


def _each_label_column(
    columns: list[Any],
    names: list[Label] | None,
    select: Callable[..., Rows],
    scores: ScoreColumns,
    labels: Classes,
) -> Iterator[tuple[Label, Rows]]:
    """Give each class of multilabel data every row that has its own label and its own score."""
    titles = [f"column {place} of y_true" for place in range(len(columns))]
    if names:
        titles = list(map(printable, names))
    read = list(map(as_labels, columns, titles))
    if len(lengths := {len(values) for values, _ in read}) > 1:
        found = " and ".join(plural(length, "row") for length in sorted(lengths))
        raise InputError(f"The label columns have {found}. Give each one label for every row.")
    order = class_columns.multilabel_order(len(columns), names, scores, labels)
    negatives: dict[str, str] = {}
    for name, place, unscored in zip(*order, scores.gaps, strict=True):
        title, (values, unlabelled) = titles[place], read[place]
        rows = select(title, values, unlabelled, unscored).labelled(values, unlabelled, title)
        negatives |= dict.fromkeys(map(group_key, rows.labels), title)
        yield name, rows
    if {"-1", "0"} <= negatives.keys():
        raise InputError(
            f"{negatives['-1']} has the label -1, while {negatives['0']} has 0. If -1 marks "
            f"rows that are not to be judged, add {option('ignore_label', -1)}. If it is "
            "negative, recode it as 0."
        )


def _top_one(lines: Array, true_column: Array, rows: Rows) -> TopOne:
    """Work out top-1 accuracy. Classes that tie for the best score share the credit."""
    best = lines.min(axis=0) if rows.provenance.lower_is_positive else lines.max(axis=0)
    tied = np.zeros(len(best), np.int32)
    for line in lines:
        tied += line == best
    credit = (lines[true_column, np.arange(len(best))] == best) / tied
    sizes = np.bincount(true_column, rows.weights)
    return TopOne(
        accuracy=float(np.average(credit, weights=rows.weights)),
        chance_accuracy=1 / len(lines),
        baseline_accuracy=float(sizes.max() / sizes.sum()),
    )
