"""JSON and JSON Lines. DuckDB reads an object on each line; other layouts are rewritten as CSV."""

import json
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeGuard

from thresholds.core.errors import InputError
from thresholds.core.text import listing, plural, printable
from thresholds.sources import vocabulary
from thresholds.sources.cells import is_word
from thresholds.sources.formats.delimited import (
    bounded_lines,
    check_length,
    csv_line,
    csv_scan,
    probes,
    write_csv,
)
from thresholds.sources.formats.dialect import MAX_LINE
from thresholds.sources.formats.files import BLOCK, open_text, unpacked_name
from thresholds.sources.formats.nested import Item, Steps, member_sql, type_holding
from thresholds.sources.formats.parts import SAMPLE_ROWS, Part, Wanted, check_width, sample_size
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace, identifier, literal

MAX_NESTING = 64
MAX_DOCUMENT_BYTES = 1_000_000_000

# The types that a column may have in a copy, the narrowest first.
_SCALARS = ("BIGINT", "DOUBLE", "BOOLEAN", "VARCHAR")
_TYPES = ("NULL", *_SCALARS, *(f"{kind}[]" for kind in _SCALARS))
_TYPES_OF = {type(None): set(_TYPES), bool: {"BOOLEAN"}, str: {"VARCHAR"}}

# Each record comes with its place in the file: "line" or "record", and a number.
Records = Iterator[tuple[str, int, object]]
Row = dict[Steps, object]


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for key, value in pairs:
            if members[key] != value:
                raise ValueError(f"the key {listing([key])} appears twice in one object")
    return members


class _Number(str):
    """A number as it was written, so that nothing is rounded."""


_DECODER = json.JSONDecoder(
    parse_float=_Number,
    parse_int=_Number,
    parse_constant=_Number,
    strict=False,
    object_pairs_hook=_unique_keys,
)
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_COMMENT = re.compile(r"(?m)^[ \t]*(?:#|//|```).*")
# An object, or a list of objects or of rows; but not a text table whose first cell is [0.93].
_START = re.compile(
    r'[\s\x1e]*(?:\{\s*["\'}]|\[\s*(?:\{|\[?\s*(?:[-\d"]|true|false|null)[^][]*,[^][]*\]|\]\s*$))'
)
_GAP = re.compile(r"[\s,\x1e\ufeff]*")


def looks_like_json(path: Path) -> bool:
    with open_text(path) as text:
        start = text.read(4096)
    start = _COMMENT.sub("", start)
    return bool(_START.match(start))


class JsonPart(Part):
    """Members of nested objects are columns, such as `model.score`."""

    options = frozenset({"encoding"})
    is_text = True
    parses_booleans = True

    def __init__(self, path: Path, name: str, request: Request, space: Workspace) -> None:
        super().__init__(name, [], 0, space)
        self._path, self._is_copied = path, request.is_copied
        self._positions: dict[Steps, int] = {}
        self._sample: list[Row] = []
        self._table: Path | None = None  # the rows as CSV
        first_value = self._first_line_value()
        self._has_a_value_a_line = first_value is not None
        records = self._records()
        head = list(islice(records, 1))
        records = chain(head, records)
        # Whether DuckDB reads the file itself.
        self._is_lines = isinstance(first_value, dict) and any(unit == "line" for unit, *_ in head)
        if not self._is_lines:
            rows = map(self._cells, self._surveyed(records))
            first = next(rows, [])
            table = write_csv(chain([first], rows), space, len(first))
            # If a later record had a new key, the rows are uneven and `scan` writes them again.
            self._table = table if len(first) == len(self.columns) else None
        elif request.needs_every_column or path.stat().st_size <= BLOCK:
            deque(self._surveyed(records), maxlen=0)
        else:
            deque(self._surveyed(islice(records, SAMPLE_ROWS)), maxlen=0)
            deque(self._surveyed(self._later_records(request)), maxlen=0)

    def records(self) -> Iterator[list[str | None]]:
        return self._texts(as_json=set())

    def _texts(self, as_json: set[Steps]) -> Iterator[list[str | None]]:
        writers = [(keys, _as_json if keys in as_json else _as_text) for keys in self._positions]
        for row in self._rows(self._records()):
            yield [
                None if (cell := row.get(key)) is None else write(cell) for key, write in writers
            ]

    def whole(self, *, typed: bool) -> str:
        if not typed:
            return self._scan_of_texts(as_json=set())
        possible = {keys: set(_TYPES) for keys in self._positions}
        for row in self._rows(self._records()):
            for keys, value in row.items():
                possible[keys] &= _types_holding(value)
        cells, mixed = [], {keys for keys, types in possible.items() if not types}
        for i, types in enumerate(possible.values()):
            kind = min(types, key=_TYPES.index, default="VARCHAR")
            cell = f"c{i}::JSON::{kind}" if kind.endswith("]") else f"c{i}::{kind}"
            cells.append(f"{'NULL' if kind == 'NULL' else cell} AS c{i}")
        if names := [self.columns[i] for keys, i in self._positions.items() if keys in mixed]:
            self.space.note(f"No one type holds {listing(names)}, so those cells are JSON text.")
        return f"(SELECT {', '.join(cells)} FROM {self._scan_of_texts(as_json=mixed)})"

    def _scan_of_texts(self, as_json: set[Steps]) -> str:
        path, width = self.space.new_file(), len(self.columns)
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(csv_line(map(str, range(width))))
            file.writelines(map(csv_line, self._texts(as_json)))
        return csv_scan(path, width, self.space, empty_is_null=False)

    def _surveyed(self, records: Records) -> Iterator[Row]:
        """Yield each row, once its keys are columns. Evenly spaced rows go into the sample."""
        sample, stride = [], 1
        for count, row in enumerate(self._rows(records)):
            if not row.keys() <= self._positions.keys():
                for keys in row:
                    self._position(keys)
            if count % stride == 0:
                sample.append(row)
                if len(sample) > sample_size(len(self.columns)):
                    sample, stride = sample[::2], 2 * stride
            self.estimated_rows = max(self.estimated_rows, count + 1)
            yield row
        self._sample += sample

    def _cells(self, row: Row) -> list[str]:
        return [_as_text(row.get(keys)) for keys in self._positions]

    def _position(self, keys: Steps) -> int:
        if keys not in self._positions:
            self._positions[keys] = len(self.columns)
            self.columns.append(".".join(map(str, keys)))
            check_width(len(self.columns), self.name)
        return self._positions[keys]

    def add_column(self, name: str) -> int:
        self._table = None  # It is written again, one column wider.
        return self._position(tuple(name.split(".")))

    def _later_records(self, request: Request) -> Records:
        """Yield records from across the file, and some with each requested key not yet seen."""
        lines = [line for run in probes(self._path) for line in run[-SAMPLE_ROWS // 8 :]]
        self.estimated_rows = self._path.stat().st_size * len(lines) // (len("".join(lines)) + 1)
        seen = " ".join(map(vocabulary.squeezed, self.columns))
        for name in request.columns:
            key = "[^a-z0-9]*".join(vocabulary.words(str(name).rpartition(".")[2]))
            pattern = f'(?i){key}[^a-z0-9"]*"'
            is_seen = vocabulary.squeezed(str(name)) in seen or re.search(pattern, "".join(lines))
            if not (is_seen or key.isdecimal()):
                found = self.space.rows(
                    f"SELECT json FROM read_json_objects({self._arguments}, ignore_errors = true) "
                    f"WHERE regexp_matches(json, {literal(pattern)}) LIMIT 20"
                )
                lines += [line for (line,) in found]
        for line in lines:
            with suppress(InputError):  # A damaged line is named when all are read.
                yield from (each for each in self._values(line, 0) if isinstance(each[2], dict))

    @property
    def _arguments(self) -> str:
        return f"""{self.space.file_literal(self._path)}, format = 'newline_delimited',
            compression = 'uncompressed', hive_partitioning = false,
            maximum_object_size = {MAX_LINE}"""

    def scan(self, wanted: Wanted, doubles: Collection[int] = ()) -> str:
        if not self._is_lines:
            if not self._table:
                cells = map(self._cells, self._rows(self._records()))
                self._table = write_csv(cells, self.space, len(self.columns))
            return csv_scan(self._table, len(self.columns), self.space)
        paths = list(self._positions)
        below: dict[str, list[Steps]] = {}  # For each key of a record, the paths wanted in it.
        selected = []
        for column, members in wanted.items():
            key, inner = str(paths[column][0]), paths[column][1:]
            below.setdefault(key, []).extend(inner + steps for steps in members)
            selected.append(f"{member_sql(identifier(key), 'STRUCT', inner)} AS c{column}")
        kinds = {key: type_holding(steps) for key, steps in below.items()}
        for key in (str(paths[column][0]) for column in doubles):
            # Pairs and twin keys are told apart by their text, and a second path may want text.
            if len(below[key]) == 1 and all(type(step) in (str, Item) for step in below[key][0]):
                kinds[key] = type_holding(below[key], "DOUBLE")
        types = ", ".join(f"{literal(key)}: {literal(kind)}" for key, kind in kinds.items())
        return f"""(SELECT {", ".join(selected)}
            FROM read_json({self._arguments}, records = true, columns = {{{types}}}))"""

    def scan_doubles(self, wanted: Wanted, doubles: Collection[int]) -> str:
        return self.scan(wanted, doubles)

    def tidy(self) -> bool:
        was_lines, self._is_lines = self._is_lines, False
        return was_lines

    def agrees_on(self, rows: int) -> bool:
        return True  # Each line that is not blank gives one row, or an error.

    def _rows(self, records: Records) -> Iterator[Row]:
        for unit, number, record in records:
            if isinstance(record, list):
                record = {f"column {i}": value for i, value in enumerate(record, 1)}
            if not isinstance(record, dict):
                raise InputError(
                    f"{self.name}: {unit} {number:,} is not an object with a label and a score."
                )
            row = dict(_flatten(record))
            if not self._has_a_value_a_line:  # Otherwise each line has been measured.
                check_length("".join(map(_as_text, row.values())), self.name, unit, number)
            yield row

    def _records(self) -> Records:
        values = self._lines() if self._has_a_value_a_line else self._document()
        first = list(islice(values, 2))
        # Only its name tells JSON Lines of one record from a document that wraps a table.
        is_named_lines = unpacked_name(self.name).suffix.lower() in (".jsonl", ".ndjson")
        if len(first) == 1 and not (is_named_lines and isinstance(first[0][2], dict)):
            records, outside = _table_in(first[0][2], self.name)
            if outside and self._is_copied:
                self.outside = [".".join(map(str, keys)) for keys, _ in _flatten(outside)]
                self.space.note(
                    f"{self.name}: left out {plural(len(self.outside), 'value')} outside the "
                    f"table: {listing(self.outside)}."
                )
            for number, record in enumerate(records, 1):
                yield "record", number, record
        elif first and _is_header(first[0][2]):
            for unit, number, row in chain(first[1:], values):
                yield unit, number, _named(first[0][2], row, f"{self.name}: {unit} {number:,}")
        else:
            yield from chain(first, values)

    def _first_line_value(self) -> object:
        """Decode the first line. The result is None if that line is no whole value."""
        with open_text(self._path) as text:
            lines = iter(lambda: text.readline(MAX_LINE), "")
            first = next(filter(_has_content, lines), "")
        try:
            return _DECODER.raw_decode(first, _skip_gap(first, 0))[0]
        except (ValueError, RecursionError):
            return None

    def _lines(self) -> Records:
        # The workspace closes the file too, as this may be left part way through.
        with self.space.enter_context(open_text(self._path)) as text:
            for number, line in enumerate(bounded_lines(text, self.name), 1):
                if _has_content(line):
                    yield from self._values(line.rstrip(), number)

    def _document(self) -> Records:
        if self._path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"{self.name} is one JSON value of over {MAX_DOCUMENT_BYTES:,} bytes. "
                "Save it as JSON Lines or Parquet."
            )
        with open_text(self._path) as text:
            yield from self._values(_COMMENT.sub("", text.read()), 1)

    def _values(self, text: str, line: int) -> Records:
        """Yield the values that follow one another in a text that starts on the given line."""
        first_line, counted, end = line, 0, 0
        while (start := _skip_gap(text, end)) < len(text):
            line += text.count("\n", counted, start)
            counted = start
            try:
                value, end = _DECODER.raw_decode(text, start)
                if text.count("[", start, end) + text.count("{", start, end) > MAX_NESTING:
                    _check_depth(value)
            except RecursionError:
                raise InputError(f"{self.name} is nested more than {MAX_NESTING} deep.") from None
            except json.JSONDecodeError as error:
                raise InputError(
                    f"{self.name}: line {first_line + error.lineno - 1:,} is not valid JSON, or "
                    f"is cut short ({printable(error.msg)}, column {error.colno:,})."
                ) from None
            except ValueError as error:
                raise InputError(f"{self.name}: {error}, from line {line:,} on.") from None
            yield "line", line, value

    def sample(self) -> list[list[str]]:
        return list(map(self._cells, self._sample))

    def place(self, row: int) -> str:
        if self._is_lines:  # Counting lines is far quicker than decoding them.
            with open_text(self._path) as text:
                numbers = (number for number, line in enumerate(text, 1) if line.strip())
                return f"line {next(islice(numbers, row, None)):,}"
        unit, number, _ = next(islice(self._records(), row, None))
        return f"{unit} {number:,}"


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line)


def _skip_gap(text: str, position: int) -> int:
    return _GAP.match(text, position).end()  # type: ignore[union-attr]


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        members = [each.values() if isinstance(each, dict) else each for each in level]
        level = [member for member in chain(*members) if isinstance(member, dict | list)]
    if level:
        raise RecursionError


def _flatten(record: dict[str, object], above: Steps = ()) -> Iterator[tuple[Steps, object]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, (*above, key))
        else:
            yield (*above, key), value


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else _as_json(value)


def _as_json(value: object) -> str:
    if isinstance(value, _Number):
        return value
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(k)}: {_as_json(v)}" for k, v in value.items()) + "}"
    return _ENCODER.encode(value)


def _types_holding(value: object) -> set[str]:
    """Return the SQL types that hold a value without loss."""
    if isinstance(value, list):
        return {f"{kind}[]" for kind in set(_SCALARS).intersection(*map(_types_holding, value))}
    if not isinstance(value, _Number):
        return _TYPES_OF.get(type(value), set())
    if not value.lstrip("-").isdecimal():
        return {"DOUBLE"}
    size = abs(int(value[:21]))
    return {kind for kind, most in (("BIGINT", 2**63 - 1), ("DOUBLE", 2**53)) if size <= most}


def _is_header(value: object) -> TypeGuard[list]:
    return isinstance(value, list) and all(isinstance(n, str) and is_word(n) for n in value)


def _named(names: list, row: object, where: str) -> dict[str, object]:
    if not isinstance(row, list) or len(row) != len(names):
        raise InputError(f"{where} does not have one value for each of {listing(names)}.")
    return dict(zip(map(str, names), row, strict=True))


def _table_in(document: object, name: str) -> tuple[Sequence[object], dict[str, object]]:
    """Return a document's records, in any layout that pandas and APIs write, and what is left."""
    if isinstance(document, list) and document and _is_header(document[0]):
        document = {"columns": document[0], "data": document[1:]}
    if not isinstance(document, dict):
        return (document if isinstance(document, list) else [document]), {}

    def without(*keys: str) -> dict[str, object]:
        return {key: value for key, value in document.items() if key not in keys}

    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        rows = enumerate(document["data"], 1)
        records = [_named(document["columns"], row, f"{name}: record {n:,}") for n, row in rows]
        if isinstance(index := document.get("index"), list) and len(index) == len(records):
            for key, record in zip(index, records, strict=True):
                record.setdefault("index", key)
        return records, without("columns", "data", "index")
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    objects = {key: value for key, value in document.items() if isinstance(value, dict)}
    tables = [key for key, value in lists.items() if isinstance(value[0], dict)]
    if len(tables) > 1:
        raise InputError(f"{name} holds several tables, {listing(tables)}. Save one on its own.")
    if tables:
        return lists[tables[0]], without(*tables)
    if len(lists) > 1:  # Each list is a column.
        if len(set(map(len, lists.values()))) > 1:
            lengths = ", ".join(f"{listing([key])} has {len(v):,}" for key, v in lists.items())
            raise InputError(f"{name}: the lists differ in length: {printable(lengths)}.")
        columns = zip(*lists.values(), strict=True)
        return [dict(zip(lists, row, strict=True)) for row in columns], without(*lists)
    if len(objects) == len(document) > 1 and not any(map(_holds_list, objects.values())):
        return _keyed_records(objects), {}
    wrappers = [key for key, value in objects.items() if _holds_list(value) or len(document) == 1]
    if len(wrappers) != 1:
        return [document], {}
    table, outside = _table_in(objects[wrappers[0]], name)
    return table, without(*wrappers) | ({wrappers[0]: outside} if outside else {})


def _holds_list(members: dict[str, object]) -> bool:
    return any(isinstance(value, list) and len(value) > 1 for value in members.values())


def _keyed_records(objects: dict[str, dict[str, object]]) -> list[dict[str, object]]:
    """Read {column: {id: value}} or {id: {column: value}}. The ids are the digits, or the many."""
    inner = dict.fromkeys(key for members in objects.values() for key in members)
    outer_digits, inner_digits = (all(map(str.isdigit, keys)) for keys in (objects, inner))
    ids_are_inner = len(inner) > len(objects) if outer_digits == inner_digits else inner_digits
    if ids_are_inner:
        objects = {i: {column: cells.get(i) for column, cells in objects.items()} for i in inner}
    heading = "index" if any("id" in members for members in objects.values()) else "id"
    return [{heading: key} | members for key, members in objects.items()]
