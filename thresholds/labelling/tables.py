"""A file of scores that has no labels yet, and the files in which its labels come back."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from thresholds.core.errors import InputError
from thresholds.core.text import count, listing, option
from thresholds.sources import cells, vocabulary
from thresholds.sources.formats.opening import Field, Source, open_source
from thresholds.sources.reading.joining import id_text, keyed
from thresholds.sources.reading.loading import check_decimal_applies, load
from thresholds.sources.reading.reader import open_unlabelled
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace, reading

LABEL_COLUMN = "label"
ROUND_COLUMN = "round"  # of an export
_ROW_COLUMN = "row"  # which counts from 1, and stands in for an id
_ROUNDED_ID = re.compile(r"\d[.,]?\d*E\+\d+|\d{15}0+", re.IGNORECASE)


class PoolTable:
    """A pool's file: all its scores, and on demand the ids and carried cells of some rows."""

    def __init__(self, path: str, request: Request, carry: Sequence[str], space: Workspace) -> None:
        source, request = open_unlabelled(path, request, space)
        ids = [Field(source, source.require(name), "text") for name in request.ids]
        score = Field(source, _score_column(source, request, ids), "number")
        self._carried = [Field(source, source.require(name), "text") for name in carry]
        self.paths, self.score_name = source.paths, score.name
        self.id_names = [field.name for field in ids]
        self.id_heading = " + ".join(self.id_names) or _ROW_COLUMN
        self.carried_names = [field.name for field in self._carried]
        shown = [self.id_heading, *self.carried_names, LABEL_COLUMN]
        has_twins = len({name.casefold() for name in shown}) < len(shown)
        if has_twins or score.name in [*self.id_names, *self.carried_names]:
            raise InputError(
                f"A round's file would have the columns {listing(shown, 20)}. They must differ, "
                f"and must not show the score. Change {option('carry')} or {option('id')}."
            )
        with reading(source.name):
            loaded = load([score, *ids, *self._carried], request.decimal, space)
            check_decimal_applies(request.decimal, [loaded], source.name)
            self._space, self._table, self.locate = space, keyed(loaded, ids, space), loaded.locate
            places, values = space.arrays(f"SELECT r, {score.alias} FROM {self._table}")
        self.scores = values.copy()
        self.scores[places] = values

    def ids(self, rows: Sequence[int]) -> list[str]:
        return self._cells("key", rows)

    def carried(self, rows: Sequence[int]) -> dict[str, list[str]]:
        return {field.name: self._cells(field.alias, rows) for field in self._carried}

    def _cells(self, column: str, rows: Sequence[int]) -> list[str]:
        wanted = f"SELECT unnest([{', '.join(map(str, rows))}]::BIGINT[])"
        text = f"coalesce(CAST({column} AS VARCHAR), '')"
        found = dict(self._space.rows(f"SELECT r, {text} FROM {self._table} WHERE r IN ({wanted})"))
        return [found[row] for row in rows]


def _score_column(source: Source, request: Request, ids: list[Field]) -> int:
    """Find the scores. With no labels to check a guess against, only a lone one is taken."""
    if request.scores:
        return source.require(request.scores[0])
    id_columns = {field.column for field in ids}
    others = [i for i in range(len(source.columns)) if i not in id_columns]
    named = [i for i in others if vocabulary.is_score(source.headings[i])]
    if len(others) == 1:
        return others[0]
    rest = [source.headings[i] for i in others if i not in named]
    if len(named) == 1 and not any(map(vocabulary.is_prediction, rest)):
        return named[0]
    raise InputError(
        f"{source.name}: name the column that scores the positive class with {option('score')}. "
        f"The columns are {listing(source.columns, 20)}."
    )


class Answers(NamedTuple):
    """The rows of the pool that a file names, and their labels, with None for an empty cell."""

    rows: list[int]
    labels: Sequence[object]
    is_export: bool  # In a plan's own export, 1 is a positive whatever the positive label is.


def read_round(path: str, id_name: str, asked: Mapping[int, str], space: Workspace) -> Answers:
    """Read a file of labels. `asked` has the id of each row that the plan has asked for."""
    source = open_source(path, path, Request(header=True), space)
    advice = " Give the round's file, with its columns as they were."
    fields = [
        Field(source, source.require(name, advice), "text") for name in (id_name, LABEL_COLUMN)
    ]
    keys, labels = [], []
    with reading(source.name):
        loaded = load(fields, None, space)
        select = f"SELECT r, {id_text(fields[:1])}, {fields[1].alias} FROM"
        table = loaded.gather(lambda rows: f"{select} {rows}")
        for place, key, cell in space.rows(f"FROM {table} ORDER BY 1"):
            label = cells.label_value(cell or "")
            if key is not None:
                keys.append(key)
                labels.append(label)
            elif label is not None:
                raise InputError(
                    f"{source.name}: {loaded.locate(place)} has a label and no id. Restore the "
                    "id, or remove the row. Nothing was recorded."
                )
    has_export_columns = list(source.columns) == [id_name, LABEL_COLUMN, ROUND_COLUMN]
    is_export = has_export_columns and set(labels) <= {0, 1, None}
    return Answers(_rows_named(keys, asked, source.name), labels, is_export)


def _as_respelt(key: str) -> str:
    """Spell an id as a spreadsheet leaves it: no leading zeros, and no mark that it is text."""
    key = key.removeprefix("'").strip(cells.SPACES)
    if key.upper() in ("TRUE", "FALSE"):
        return key.upper()
    return re.sub(r"^\+?0*(?=\d+$)", "", key)


def _rows_named(keys: list[str], asked: Mapping[int, str], name: str) -> list[int]:
    """Match each id in the file `name` to a row that was asked for, even if it was respelt."""
    alike: dict[str, dict[str, int]] = defaultdict(dict)
    for row, key in asked.items():
        alike[_as_respelt(key)][key] = row
    if strangers := [key for key in keys if _as_respelt(key) not in alike]:
        remedy = "Give the file of a round of this plan."
        if any(map(_ROUNDED_ID.fullmatch, strangers)):
            remedy = "A spreadsheet has rounded them. Import the round's ids as text."
        raise InputError(
            f"{name}: the plan did not ask for {count(len(strangers))} of its {count(len(keys))} "
            f"ids, such as {listing(strangers[:3])}. {remedy} Nothing was recorded."
        )
    kept_zeros = any(re.fullmatch(r"0\d+", key) for key in keys)
    rows = []
    for key in keys:
        twins = alike[_as_respelt(key)]
        if len(twins) > 1 and not (kept_zeros and key in twins):
            raise InputError(
                f"{name}: the id {listing([key])} could be any of {listing(list(twins))}, since a "
                "spreadsheet drops leading zeros. Write those ids in full. Nothing was recorded."
            )
        rows.append(twins.get(key, next(iter(twins.values()))))
    return rows
