"""Open files or in-memory tables and read their labels and scores.

The work is done in steps, a module each: `formats.opening` the files, `choosing` the columns,
`loading` them, and `joining` the sources.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option, printable
from thresholds.inputs.arrays import Locate
from thresholds.inputs.groups import Crossing
from thresholds.inputs.labels import Coded, Label, split_labels
from thresholds.inputs.positive_class import TwoClasses, from_confidence
from thresholds.inputs.selective import check_classes, right_or_wrong
from thresholds.sources import cells
from thresholds.sources.formats.opening import Field, Source, open_source
from thresholds.sources.reading.choosing import Plan, make_plan
from thresholds.sources.reading.clean import Arrays, load_clean
from thresholds.sources.reading.dates import as_times, time_field
from thresholds.sources.reading.joining import (
    ROWS_LOOKED_AT,
    cluster_numbers,
    first_ids,
    id_fields,
    id_text,
    join,
    repeats_heavily,
)
from thresholds.sources.reading.loading import (
    Coding,
    Loaded,
    check_decimal_applies,
    group_coding,
    label_coding,
    load,
)
from thresholds.sources.request import ColumnRoles, Request
from thresholds.sources.workspace import Workspace, progress, reading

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
    """Open some sources, each a path, a glob, a folder, "-" or a table in memory.

    Several sources are joined by id or by order. Leaving the block removes all temporary files.
    """
    request = _checked_request(request, len(sources))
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
            _check_options_apply(request, [*models, truth] if truth else models)
            plan = make_plan(models, truth, request, space)
        yield (table := Table(plan, request, space))
        _ = table.chosen  # Callers ask for it later, when the rows can no longer be read.


def open_unlabelled(path: str, request: Request, space: Workspace) -> tuple[Source, Request]:
    """Open a file that needs no column of labels. Return it, and the request as checked."""
    request = _checked_request(request, 1)
    with progress("Opening"):
        source = open_source(path, path, replace(request, needs_labels=False), space)
    _check_options_apply(request, [source])
    return source, request


def read_time_column(column: Any, time_format: str | None) -> np.ndarray:
    """Read times that Python holds, as a table's column of them would be read."""
    with Workspace() as space, reading("time"):
        source = open_source({"time": column}, "The log", Request(needs_labels=False), space)
        field = time_field(source, 0, time_format)
        loaded = load([field], None, space)
        [(_, [times])] = loaded.batches([field.alias], loaded.rows)
    return as_times(times)


def _checked_request(request: Request, n_sources: int) -> Request:
    """Refuse options that do not go together, and return the request in its standard form."""
    if not n_sources:
        raise InputError("Give a file or a table to read.")
    _check_matching(request, n_sources)
    is_from_confidence = request.predicted_class is not None and not request.selective
    if is_from_confidence and (request.classes or request.lower_is_positive):
        other = option("classes") if request.classes else option("lower_is_positive")
        raise InputError(
            f"{option('predicted_class')} gives the probability of the positive one of two "
            f"classes, so {other} does not apply. Leave out either. To accept confident "
            f"predictions of any class, see {option('selective', True)}."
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


def _check_options_apply(request: Request, sources: list[Source]) -> None:
    for keyword, formats in _FORMAT_OPTIONS.items():
        applies = any(keyword in part.options for source in sources for part in source.parts)
        if (value := getattr(request, keyword)) is not None and not applies:
            given = option(keyword, False) if value is False else option(keyword)
            raise InputError(f"{sources[0].name}: {given} is for {formats} only.")


@dataclass(frozen=True)
class Columns:
    """Some rows of a table. Missing numbers are NaN or masked, and missing text has the code -1.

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
    times: np.ndarray | None = None

    def __len__(self) -> int:
        return len(next(iter(self.scores.values())))


class Table:
    """An open table. `notes` can grow as it is read, so show them afterwards."""

    def __init__(self, plan: Plan, request: Request, space: Workspace) -> None:
        self._plan, self._space = plan, space
        self.request = request
        self.name = " + ".join(source.name for source in plan.sources)
        self.paths = [path for source in plan.sources for path in source.paths]
        self.notes = space.notes

    @cached_property
    def chosen(self) -> ColumnRoles:
        """The role of each column. It waits to be asked for, as finding repeated ids reads rows."""
        repeated_ids = None if self.request.no_cluster else self.repeated_ids
        return replace(self._plan.chosen(), repeated_ids=repeated_ids)

    @cached_property
    def n_rows(self) -> int:
        """The exact number. Text is parsed to find it, but only once for all reads."""
        return self._loaded.rows

    def read(self) -> Columns:
        """Read all the rows."""
        plan = self._plan
        fields = [*self._fields(scores_only=False), *filter(None, [plan.cluster]), *plan.ids[:1]]
        with progress(f"Reading {self.name}"):
            # A table comes in pieces, which is quicker than one fetch and needs half the memory.
            size = self.n_rows if isinstance(self._loaded, Arrays) else None
            arrays: dict[Field, np.ndarray] = {}
            for start, pieces in self._fetch(fields, size):
                for field, piece in pieces.items():
                    arrays[field] = _placed(piece, arrays.get(field), start, self.n_rows)
            return self._columns(arrays, 0)

    @cached_property
    def repeated_ids(self) -> str | None:
        """A column whose ids repeat, if no column of clusters is named."""
        for field in self._possible_clusters:
            with reading(field.source.name):
                if field in self._ids_to_load:
                    _, [ids] = next(self._loaded.batches([field.alias], ROWS_LOOKED_AT))
                else:
                    ids = first_ids(field, self._space)
            if repeats_heavily(ids):
                return field.name
        return None

    @cached_property
    def _possible_clusters(self) -> list[Field]:
        plan, fields = self._plan, []
        for source in plan.sources if plan.cluster is None else []:
            taken = plan.taken(source)
            if len(self.request.ids) > 1:  # one part of a key may well be a customer's id
                taken -= {each.column for each in plan.ids if each.source is source}
            fields += id_fields(source, taken)
        return fields

    @cached_property
    def _ids_to_load(self) -> list[Field]:
        """A short text file is parsed once for everything. In a long one, few ids are needed."""
        part, *others = (part for source in self._plan.sources for part in source.parts)
        is_short = not others and part.is_text and part.estimated_rows < 2 * ROWS_LOOKED_AT
        if not is_short or self.request.no_cluster:
            return []
        # JSON keys that share a parent, or differ only in case, cannot all be in one scan.
        keys = [name.partition(".")[0].casefold() for name in self._plan.sources[0].columns]
        return [each for each in self._possible_clusters if keys.count(keys[each.column]) == 1]

    def batches(
        self, size: int | None = None, *, scores_only: bool = False
    ) -> Generator[Columns, None, None]:
        """Yield the rows in order, at most `size` at a time, without ids or clusters.

        Codes and the types of arrays are the same in every batch. To stop early, close the
        generator, which ends its progress bar.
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
            wanted = [plan.fields(source) + self._ids_to_load for source in plan.sources]
            is_plain = len(wanted) == 1 and not (plan.predicted or request.decimal)
            if is_plain and (arrays := load_clean(wanted[0], plan.weight)):
                return arrays
            loads = [load(fields, request.decimal, space, plan.weight) for fields in wanted]
            check_decimal_applies(request.decimal, loads, self.name)
            return join(plan, loads, request, space)

    def _fields(self, scores_only: bool) -> list[Field]:
        plan = self._plan
        others = [*plan.labels, plan.weight, *plan.by, plan.value, plan.time]
        if scores_only:
            others = [plan.value] if self.request.rank_by_value else []
        return [*plan.scores.values(), *plan.predicted, *(field for field in others if field)]

    @cached_property
    def _codings(self) -> dict[Field, Coding]:
        loaded, by = self._loaded, self._plan.by
        labels, predicted, request = self._plan.labels, self._plan.predicted, self.request
        coded = [f for f in labels if request.selective or loaded.types[f.alias] == "VARCHAR"]
        codings = {f: label_coding(loaded, [f], request.has_many_labels) for f in coded + predicted}
        return codings | {field: group_coding(loaded, field) for field in by}

    @cached_property
    def _crossing(self) -> Crossing:
        """The crossed groups of all the rows, so that every batch numbers them alike."""
        by = self._plan.by
        select = ", ".join(f"{self._expression(f)} AS out{i}" for i, f in enumerate(by))
        seen = self._loaded.gather(lambda rows: f"SELECT DISTINCT {select} FROM {rows}")
        numbers = zip(by, self._space.arrays(f"SELECT * FROM {seen}"), strict=True)
        return Crossing([self._codings[field].decode(each) for field, each in numbers])

    def _expression(self, field: Field) -> str:
        if field in self._codings:
            return self._codings[field].numbering(field.alias)
        if field is self._plan.cluster:
            return cluster_numbers(field.alias)
        if field in self._plan.ids:
            return "key" if len(self._plan.sources) > 1 else id_text(self._plan.ids)
        return field.alias

    @cached_property
    def _classes(self) -> TwoClasses:
        """The classes of all the rows, since one batch may hold only one."""
        label, provenance = self._plan.labels[0], self.request.provenance
        seen = label_coding(self._loaded, [label], False).values
        labels = [each for each in seen if not provenance.ignores(each)]
        positive = split_labels(labels, self.request.pos_label, printable(label.name))[1]
        return TwoClasses(labels, positive)

    def _probabilities(
        self, score: Field, arrays: dict[Field, np.ndarray], locate: Locate
    ) -> np.ndarray:
        """Turn confidence in the predicted class into the probability of the positive one."""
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

    def _right_or_wrong(self, truth: Coded, predicted: Coded) -> Coded:
        field = self._plan.predicted[0]
        name = f"{field.source.name}: {listing([field.name])}"
        check_classes(truth.values, predicted.values, name, self._space.note)
        if (predicted.codes < 0).any():
            self._space.note(f"{name} is missing on some rows, which count as wrong.")
        return right_or_wrong(truth, predicted, self.request.provenance.ignores)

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

        def locate(row: int) -> str:
            return self._loaded.locate(start + int(row))

        scores = {name: arrays[field] for name, field in plan.scores.items()}
        if self.request.selective:
            predicted = coded[plan.predicted[0]]
            truths = [field for field in plan.labels if field in coded]
            labels = {f.name: self._right_or_wrong(coded[f], predicted) for f in truths}
        elif plan.predicted:
            scores = {n: self._probabilities(f, arrays, locate) for n, f in plan.scores.items()}
        return Columns(
            name=self.name,
            chosen=self.chosen,
            labels=labels if len(labels) > 1 else labels.get(plan.labels[0].name),
            scores=scores,
            locate=locate,
            pos_label=self.request.pos_label,
            weights=arrays.get(plan.weight) if plan.weight else None,
            values=arrays.get(plan.value) if plan.value else None,
            times=as_times(arrays[plan.time]) if plan.time else None,
            groups=self._crossing.groups(by) if len(by) > 1 else next(iter(by), None),
            clusters=arrays.get(plan.cluster) if plan.cluster else None,
            ids=arrays.get(plan.ids[0]) if plan.ids else None,
        )


def _placed(piece: np.ndarray, whole: np.ndarray | None, start: int, rows: int) -> np.ndarray:
    """Return the whole column, with this piece put in its place."""
    if len(piece) == rows:
        return piece
    if whole is None:
        whole = np.empty(rows, piece.dtype)
    # Masked arrays are known by their type, as even a mention of np.ma imports it.
    if type(piece) is not np.ndarray and type(whole) is np.ndarray:
        whole = np.ma.array(whole, mask=False)
    whole[start : start + len(piece)] = piece
    return whole
