"""Open files or in-memory tables and read their labels and scores.

The work is done in steps, a module each: `opening` files, `choosing` and `planning` the columns,
`parsing` and `loading` them, and `joining` the sources.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option, printable
from thresholds.inputs.arrays import Locate
from thresholds.inputs.clusters import with_clusters
from thresholds.inputs.groups import Crossing
from thresholds.inputs.labels import Coded, Label, split_labels
from thresholds.inputs.positive_class import TwoClasses, from_confidence
from thresholds.inputs.provenance import Provenance, RowOptions
from thresholds.inputs.rows import Rows, read_rows
from thresholds.inputs.values import with_values
from thresholds.sources import cells
from thresholds.sources.formats.opening import Field, Source, open_source
from thresholds.sources.reading.clusters import cluster_numbers, repeated_ids
from thresholds.sources.reading.joining import id_text, join
from thresholds.sources.reading.loading import (
    Coding,
    Loaded,
    check_decimal_applies,
    group_coding,
    label_coding,
    load,
)
from thresholds.sources.reading.planning import Plan, make_plan
from thresholds.sources.request import ColumnRoles, Request
from thresholds.sources.workspace import Workspace, progress, reading
from thresholds.stats.clusters import UnstatedClusters

BATCH_CELLS = 4_000_000
MIN_BATCH_ROWS = 10_000
_FORMAT_OPTIONS = {
    "sheet": "workbooks",
    "delimiter": "CSV and other delimited text",
    "encoding": "text files",
    "header": "delimited text and workbooks",
}


@contextmanager
def open_table(sources: Sequence[Any], request: Request) -> Iterator["Table"]:
    """Each source is a path, a glob, a folder, "-" or a table in memory.

    Several sources are joined by id or by order. Leaving the block removes all temporary files.
    """
    request = checked_request(request, len(sources))
    with Workspace() as space:
        with progress("Opening"):
            names = [f"table {i}" for i in range(1, len(sources) + 1)]
            models = [
                open_source(source, name if len(sources) > 1 else "The table", request, space)
                for source, name in zip(sources, names, strict=True)
            ]
            truth = None
            if request.labels is not None:
                truth = open_source(request.labels, "the table of labels", request, space)
            check_options_apply(request, [*models, truth] if truth else models)
            plan = make_plan(models, truth, request, space)
        yield Table(plan, request, space)


def checked_request(request: Request, n_sources: int) -> Request:
    if not n_sources:
        raise InputError("Give a file or a table to read.")
    _check_matching(request, n_sources)
    if request.predicted_class is not None and (
        request.classes or request.provenance.lower_is_positive
    ):
        other = option("classes") if request.classes else option("lower_is_positive")
        raise InputError(
            f"{option('predicted_class')} gives the probability of the positive one of two "
            f"classes, so {other} does not apply. Leave out either."
        )
    if request.value is not None and request.classes:
        raise InputError(
            f"{option('value')} is for two classes, and not for {option('classes')}. "
            "Sweep one class at a time, with its own column of labels."
        )
    if absent := [x for x in request.provenance.ignore_label if cells.label_value(str(x)) is None]:
        raise InputError(
            f"{listing(absent)} marks a missing label, so {option('ignore_label')} does not apply. "
            f"Drop such rows with {option('nan_policy', 'omit')}."
        )
    label = tuple(request.label) if isinstance(request.label, list) else request.label
    if n_sources > 1 and (request.classes or (isinstance(label, tuple) and len(label) > 1)):
        raise InputError("The scores of all the classes must be in one table.")
    decimal = {"comma": ",", "point": ".", "dot": "."}.get(request.decimal or "", request.decimal)
    if decimal not in (None, ".", ","):
        raise InputError(f"{option('decimal', decimal)} must be a point or a comma.")
    return replace(request, decimal=decimal, label=None if label == () else label)


def _check_matching(request: Request, n_sources: int) -> None:
    by_id, in_order = option("id"), option("same_order", True)
    if request.same_order and request.ids:
        raise InputError(f"{by_id} and {in_order} each say how rows are matched. Give one.")
    if request.same_order and request.labels is None and n_sources == 1:
        raise InputError(
            f"{in_order} matches rows across files. Add {option('labels')}, or leave it out."
        )
    if request.same_order or request.ids:
        return
    needs = f"{by_id}, the column to match rows on, or {in_order} if the rows are in one order"
    if request.labels is not None:
        raise InputError(f"{option('labels')} needs {needs}.")
    if n_sources > 1:
        raise InputError(
            f"Several files are taken as one model each, and need {needs}. If they are parts of "
            "one table, give their folder, or a pattern in quotes such as 'parts/*.csv'."
        )


def check_options_apply(request: Request, sources: list[Source]) -> None:
    for keyword, formats in _FORMAT_OPTIONS.items():
        applies = any(keyword in part.options for source in sources for part in source.parts)
        if (value := getattr(request, keyword)) is not None and not applies:
            given = option(keyword, False) if value is False else option(keyword)
            raise InputError(f"{sources[0].name}: {given} is for {formats} only.")


@dataclass(frozen=True)
class Columns:
    """Missing numbers are NaN or masked, and missing text has the code -1.

    `labels` is an array or `Coded`; a dict of those by column for multilabel data; or None when
    the scores alone were read. `locate` turns an index into these arrays into words such as
    "line 17". It may be slow, and works only while the table is open.
    """

    name: str
    chosen: ColumnRoles
    labels: Any
    scores: dict[str, np.ndarray]
    locate: Callable[[int], str]
    pos_label: Label = None
    weights: np.ndarray | None = None
    groups: Coded | None = None
    ids: np.ndarray | None = None
    clusters: np.ndarray | None = None
    values: np.ndarray | None = None

    def __len__(self) -> int:
        return len(next(iter(self.scores.values())))

    def rows(self, **options: Unpack[RowOptions]) -> Rows:
        """The checked rows of a two-class problem."""
        provenance = table_provenance(self.chosen, self.pos_label, **options)
        try:
            rows = read_rows(provenance, self.labels, self.scores, self.weights, self.locate)
            rows = with_clusters(rows, self.clusters, self.locate)
            return with_values(rows, self.values, self.locate)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None


def table_provenance(
    chosen: ColumnRoles, pos_label: Label, **options: Unpack[RowOptions]
) -> Provenance:
    """What is known of a table's sweep before any row is read."""
    weighted, has_value = chosen.weight is not None, chosen.value is not None
    provenance = Provenance.parse(pos_label, **options, weighted=weighted, has_value=has_value)
    label = chosen.label if isinstance(chosen.label, str) else None
    if chosen.repeated_ids is not None:
        provenance = replace(
            provenance, design=UnstatedClusters(provenance.design, chosen.repeated_ids)
        )
    named = replace(
        provenance,
        no_cluster=chosen.no_cluster,
        label=label,
        score=chosen.scores[0],
        weight=chosen.weight,
    )
    return replace(
        named, cluster=chosen.cluster, predicted_class=chosen.predicted_class, value=chosen.value
    )


class Table:
    """An open table. `notes` can grow as it is read, so show them afterwards."""

    def __init__(self, plan: Plan, request: Request, space: Workspace) -> None:
        self._plan, self._space = plan, space
        self.request = request
        self.chosen = replace(
            plan.chosen(), no_cluster=request.no_cluster, repeated_ids=self._repeated_ids()
        )
        self.name = " + ".join(source.name for source in plan.sources)
        self.paths = [path for source in plan.sources for path in source.paths]
        self.notes = space.notes

    @cached_property
    def n_rows(self) -> int:
        """Exact. Text is parsed to find it, but only once for all reads."""
        return self._loaded.rows

    def read(self) -> Columns:
        """All the rows."""
        fields = self._fields(scores_only=False) + self._plan.ids[:1]
        with progress(f"Reading {self.name}"):
            # In pieces, which is quicker than one large fetch and needs half the memory.
            arrays: dict[Field, np.ndarray] = {}
            for start, pieces in self._fetch(fields, None):
                for field, piece in pieces.items():
                    arrays[field] = _placed(piece, arrays.get(field), start, self.n_rows)
            return replace(self._columns(arrays, 0), clusters=self._clusters())

    def _repeated_ids(self) -> str | None:
        """A column whose ids repeat, unless the user has said whether rows come in clusters."""
        plan = self._plan
        if plan.cluster is not None or self.request.no_cluster:
            return None
        for source in plan.sources:
            taken = plan.taken(source)
            if len(self.request.ids) > 1:  # one part of a key may well be a customer's id
                taken -= {each.column for each in plan.ids if each.source is source}
            with reading(source.name):
                if column := repeated_ids(source, taken, self._space):
                    return column
        return None

    def _clusters(self) -> np.ndarray | None:
        if self._plan.cluster is None:
            return None
        select = f"SELECT {cluster_numbers(self._plan.cluster.alias)} FROM"
        return np.ma.concatenate(
            [self._space.arrays(f"{select} ({each.query})")[0] for each in self._loaded.segments]
        )

    def batches(self, size: int | None = None, *, scores_only: bool = False) -> Iterator[Columns]:
        """The rows in order, at most `size` at a time and without ids. It can be called again.

        Codes of labels and groups, and the types of arrays, are the same in every batch.
        """
        fields = self._fields(scores_only)
        with progress(f"Reading {self.name}", self.n_rows) as advance:
            for start, arrays in self._fetch(fields, size):
                yield self._columns(arrays, start)
                advance(len(arrays[fields[0]]))

    @cached_property
    def _loaded(self) -> Loaded:
        plan, request, space = self._plan, self.request, self._space
        with progress(f"Reading {self.name}"), reading(self.name):
            loads = [
                load(plan.fields(s), request.decimal, space, plan.weight) for s in plan.sources
            ]
            check_decimal_applies(request.decimal, loads, self.name)
            return join(plan, loads, request, space)

    def _fields(self, scores_only: bool) -> list[Field]:
        plan = self._plan
        others = [] if scores_only else [*plan.labels, plan.weight, *plan.by]
        others += [plan.value] * (self.request.provenance.rank_by_value or not scores_only)
        return [*plan.scores.values(), *plan.predicted, *(field for field in others if field)]

    @cached_property
    def _codings(self) -> dict[Field, Coding]:
        loaded, by = self._loaded, self._plan.by
        codings = {
            label: label_coding(loaded, [label], self.request.classes)
            for label in self._plan.labels
            if loaded.types[label.alias] == "VARCHAR"
        }
        codings |= {field: label_coding(loaded, [field], False) for field in self._plan.predicted}
        return codings | {field: group_coding(loaded, field) for field in by}

    @cached_property
    def _crossing(self) -> Crossing:
        """From all the rows, so that every batch numbers the groups alike."""
        by = self._plan.by
        select = ", ".join(f"{self._expression(f)} AS out{i}" for i, f in enumerate(by))
        seen = self._loaded.gather(lambda rows: f"SELECT DISTINCT {select} FROM {rows}")
        numbers = zip(by, self._space.arrays(f"SELECT * FROM {seen}"), strict=True)
        return Crossing([self._codings[field].decode(each) for field, each in numbers])

    def _expression(self, field: Field) -> str:
        if field in self._codings:
            return self._codings[field].numbering(field.alias)
        if field in self._plan.ids:
            return "key" if len(self._plan.sources) > 1 else id_text(self._plan.ids)
        return field.alias

    @cached_property
    def _classes(self) -> TwoClasses:
        """From all the rows, since one batch may hold one class."""
        label, provenance = self._plan.labels[0], self.request.provenance
        seen = label_coding(self._loaded, [label], False).values
        labels = [each for each in seen if not provenance.ignores(each)]
        positive = split_labels(labels, self.request.pos_label, printable(label.name))[1]
        return TwoClasses(labels, positive)

    def _probabilities(
        self, score: Field, arrays: dict[Field, np.ndarray], locate: Locate
    ) -> np.ndarray:
        """The positive class's, from a column of confidence in the predicted class."""
        field = next(each for each in self._plan.predicted if each.source is score.source)
        predicted, classes = self._codings[field].decode(arrays[field]), self._classes
        if len(predicted.values) > 2 or (sides := classes.predictions(predicted.values)) is None:
            raise InputError(
                f"{field.source.name}: the predicted classes in {listing([field.name])} are "
                f"{listing(predicted.values)}, but the labels are {listing(classes.labels)}. "
                "Name the right column, or spell the classes alike."
            )
        name = f"{score.source.name}: {listing([score.name])}"
        return from_confidence(arrays[score], predicted.codes, sides, name, locate)

    def _fetch(
        self, fields: list[Field], size: int | None
    ) -> Iterator[tuple[int, dict[Field, np.ndarray]]]:
        size = size or max(BATCH_CELLS // len(fields), MIN_BATCH_ROWS)
        for start, arrays in self._loaded.batches(list(map(self._expression, fields)), size):
            yield start, {f: f.as_stored(each) for f, each in zip(fields, arrays, strict=True)}

    def _columns(self, arrays: dict[Field, np.ndarray], start: int) -> Columns:
        plan = self._plan
        coded = {f: coding.decode(arrays[f]) for f, coding in self._codings.items() if f in arrays}
        labels = {f.name: coded.get(f, arrays[f]) for f in plan.labels if f in arrays}
        by = [coded[field] for field in plan.by if field in coded]
        first = labels.get(plan.labels[0].name)

        def locate(row: int) -> str:
            return self._loaded.locate(start + int(row))

        scores = {name: arrays[field] for name, field in plan.scores.items()}
        if plan.predicted:
            scores = {n: self._probabilities(f, arrays, locate) for n, f in plan.scores.items()}
        return Columns(
            name=self.name,
            chosen=self.chosen,
            labels=labels if labels and plan.multilabel else first,
            scores=scores,
            locate=locate,
            pos_label=self.request.pos_label,
            weights=arrays.get(plan.weight) if plan.weight else None,
            values=arrays.get(plan.value) if plan.value else None,
            groups=self._crossing.groups(by) if len(by) > 1 else next(iter(by), None),
            ids=arrays.get(plan.ids[0]) if plan.ids else None,
        )


def _placed(piece: np.ndarray, whole: np.ndarray | None, start: int, rows: int) -> np.ndarray:
    """The whole column with this piece put in its place."""
    if len(piece) == rows:
        return piece
    if whole is None:
        whole = np.empty(rows, piece.dtype)
    # Masked arrays are known by their type, as even a mention of np.ma imports it.
    if type(piece) is not np.ndarray and type(whole) is np.ndarray:
        whole = np.ma.array(whole, mask=False)
    whole[start : start + len(piece)] = piece
    return whole
