"""Open what the caller gave as a source: one or more parts, with their columns lined up."""

import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from thresholds.core.errors import InputError, TooLargeError
from thresholds.core.text import listing, printable, suggestion
from thresholds.sources import cells, vocabulary
from thresholds.sources.formats.delimited import DelimitedPart
from thresholds.sources.formats.files import (
    ZIP,
    File,
    decode,
    find_files,
    first_bytes,
    is_numpy,
    unpack,
    unpacked_name,
)
from thresholds.sources.formats.frames import frame_part, numpy_part
from thresholds.sources.formats.json_records import JsonPart, looks_like_json
from thresholds.sources.formats.nested import Item, Steps, members_in
from thresholds.sources.formats.parquet import ParquetPart
from thresholds.sources.formats.parts import Part
from thresholds.sources.request import ColumnName, Request, StoredName
from thresholds.sources.workspace import Workspace, reading

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ARFF = re.compile(rb"(?im)^[ \t]*@attribute[ \t]+\S+[ \t]+(?:numeric|real|integer|\{)")
_SAMPLED_PARTS = 4
_CURRENCY = re.compile(
    r"[A-Z]{0,2}[$\xa3\xa5\u20a0-\u20c0]|^[A-Z]{3}(?=\s?\d)"
    r"|(?<=[\d\s])(?:[A-Z]{3}|kr|z\u0142|K\u010d|Ft|lei|\u5186|\u5143)$"
)

Kind = Literal["number", "label", "text", "time", "id"]


@dataclass(frozen=True, eq=False)
class Field:
    """A column of a source, and what it is wanted as."""

    source: "Source"
    column: int
    kind: Kind
    currency: str | None = None  # set for amounts: any sign that stands beside the numbers
    # Set for times and ids: from SQL for a cell, and its stored type, to SQL for its value.
    parse: Callable[[str, str], str] | None = None

    @property
    def name(self) -> str:
        return self.source.columns[self.column]

    @property
    def alias(self) -> str:
        """The name that it has in SQL, which no field of any other source has."""
        return f"{self.source.alias}_{self.kind}{self.column}"

    @property
    def sample(self) -> list[str]:
        return self.source.sample[self.column]

    @property
    def address(self) -> tuple[int, Steps]:
        """The stored column that it comes from, and the path into that column's cells."""
        return self.source.addresses.get(self.column, (self.column, ()))

    def as_stored(self, values: np.ndarray) -> np.ndarray:
        """DuckDB widens float16, whose 0.8 would then fall short of a threshold of 0.8."""
        is_half = [part.layout.get(self.address[0]) in part.halves for part in self.source.parts]
        if self.kind != "number" or not any(is_half):
            return values
        if not all(is_half):
            raise InputError(
                f"Only some parts of {self.source.name} store {listing([self.name])} as float16, "
                "whose 0.8 is less than any other type's. Save them in one type, or give a "
                "pattern that matches the parts of one type."
            )
        return values.astype(np.float16) if values.dtype == np.float32 else values


def amount_field(source: "Source", column: int) -> Field:
    """Make a field of numbers that may be written as money, all in one currency."""
    signs = (found[0] for found in map(_CURRENCY.search, source.sample[column]) if found)
    return Field(source, column, "number", next(signs, ""))


@dataclass(eq=False)
class Source:
    name: str
    stem: str
    # As the table has them, so some may be empty or repeated.
    headings: list[str]
    parts: list[Part]
    paths: list[Path] = field(default_factory=list)
    alias: str = ""
    # For each column of lists or records, the columns of its members; and the path to each.
    members: dict[int, list[int]] = field(default_factory=dict)
    addresses: dict[int, tuple[int, Steps]] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[str]:
        """A distinct name for each column."""
        counts = Counter(self.headings)
        names = []
        for i, name in enumerate(self.headings, 1):
            numbered = f"{name} (column {i})" if name else f"column {i}"
            names.append(name if name and counts[name] == 1 else numbered)
        return names

    @cached_property
    def sample(self) -> list[list[str]]:
        """Some cells of each column."""
        last = len(self.parts) - 1
        rows: list[list[str]] = []
        spread = sorted({last * k // (_SAMPLED_PARTS - 1) for k in range(_SAMPLED_PARTS)})
        for turn, index in enumerate(dict.fromkeys([*spread, *range(last)])):
            if rows and turn >= len(spread):  # The others are tried only if those are empty.
                break
            part = self.parts[index]
            layout = [part.layout.get(i, "") for i in range(len(self.headings))]
            with reading(part.name):
                for row in part.sample():
                    rows.append([row[k] if isinstance(k, int) else k for k in layout])
        return [[row[i] for row in rows] for i in range(len(self.headings))]

    def is_item(self, column: int) -> bool:
        """Tell whether a column is taken from a list by position."""
        return column in self.addresses and isinstance(self.addresses[column][1][-1], Item)

    def find(self, wanted: ColumnName) -> int | None:
        """Find a column by exact name, then in any case and spacing, then by position."""
        text = str(wanted)
        if text in self.columns and not (isinstance(wanted, int) and wanted > 0):
            return self.columns.index(text)
        if isinstance(wanted, str):
            for form in (_folded, vocabulary.squeezed):
                found = [i for i, h in enumerate(self.headings) if h and form(h) == form(text)]
                if len(found) > 1:
                    raise InputError(
                        f"{self.name} has {len(found)} columns named {listing([text])}. Give the "
                        f"position of the one you mean: {listing([i + 1 for i in found])}."
                    )
                if found:
                    return found[0]
        is_position = text.isdecimal() and not isinstance(wanted, StoredName)
        if is_position and 1 <= int(text) <= len(self.columns):
            return int(text) - 1
        return None

    def require(self, wanted: ColumnName, advice: str = "") -> int:
        for part in self.parts:
            if _folded(str(wanted)) in map(_folded, part.outside):
                raise InputError(
                    f"{part.name} could be one record, with its own {listing([wanted])}, or a "
                    "wrapper around a table. If it is a record, name the file .jsonl or put [ ] "
                    "around it. If not, save the table on its own."
                )
        if (column := self.find(wanted)) is not None:
            return column
        if any(self.headings):
            known = f"Its columns are {listing(self.columns, 20)}."
        else:
            known = f"It has no header, so give a position from 1 to {len(self.columns)}."
        near = suggestion(str(wanted), filter(None, self.headings))
        raise InputError(f"{self.name} has no column {listing([wanted])}.{near} {known}{advice}")


def _folded(name: str) -> str:
    return name.strip(cells.PADDING).casefold()


def open_source(given: Any, fallback_name: str, request: Request, space: Workspace) -> Source:
    if isinstance(given, str | os.PathLike):
        source = _open_files(os.fsdecode(given), request, space)
    else:
        with reading(fallback_name):
            part = frame_part(given, fallback_name, request, space)
        source = _combine(fallback_name, fallback_name, [(part, {})])
    if not (source.sample[0] or request.is_copied):
        raise InputError(f"{source.name} has no rows.")
    _add_members(source)
    return source


def _open_files(given: str, request: Request, space: Workspace) -> Source:
    with reading(printable(given)):
        files = find_files(given, space)
    stem = "stdin" if given == "-" else unpacked_name(given).stem or given
    try:
        parts = [(_open_file(file, stem, request, space), file.partitions) for file in files]
    except MemoryError:
        raise TooLargeError(
            f"{printable(given)} does not fit in memory. Save it as Parquet, CSV or JSON Lines, "
            "which are read in pieces."
        ) from None
    if given == "-":
        return _combine(files[0].name, stem, parts)
    source = _combine(printable(given), stem, parts)
    source.paths = [file.path for file in files]
    return source


def _open_file(file: File, stem: str, request: Request, space: Workspace) -> Part:
    """The contents tell the format, whatever the name says."""
    with reading(file.name):
        path = unpack(file.path, file.name, space)
        start = first_bytes(path)
        if start.startswith(b"PAR1"):
            return ParquetPart(path, file.name, request, space)
        if is_numpy(start):
            return numpy_part(path, file.name, stem, space)
        if start.startswith((ZIP, _OLD_EXCEL)):
            from thresholds.sources.formats.workbook import SheetPart

            return SheetPart(path, file.name, request, space)
        path, encoding = decode(path, file.name, request.encoding, space)
        if _ARFF.search(first_bytes(path)):
            raise InputError(f"{file.name} is an ARFF file, which cannot be read. Save it as CSV.")
        kind = JsonPart if looks_like_json(path) else DelimitedPart
        part = kind(path, file.name, request, space)
        part.encoding = encoding
        return part


def _combine(name: str, stem: str, parts: list[tuple[Part, dict[str, str]]]) -> Source:
    """Line up the parts' columns by name, in any case unless that is all that tells two apart."""
    named: list[list[tuple[str, int | str]]] = []
    for part, partitions in parts:
        own = [(column.strip(cells.SPACES), i) for i, column in enumerate(part.columns)]
        named.append([*own, *((k, v) for k, v in partitions.items() if k not in dict(own))])
    spellings = [Counter(map(_folded, dict(columns))) for columns in named]
    twins = {folded for counts in spellings for folded, n in counts.items() if n > 1}
    headings: list[str] = []
    places: dict[object, int] = {}
    for (part, _), columns in zip(parts, named, strict=True):
        names = [
            heading if _folded(heading) in twins else _folded(heading) for heading, _ in columns
        ]
        counts, seen = Counter(names), Counter[str]()
        for key, (heading, kept) in zip(names, columns, strict=True):
            # Columns that share a name, or have none, line up only with as many in another part.
            place = places.setdefault((key, seen[key], counts[key]), len(headings))
            seen[key] += 1
            if place == len(headings):
                headings.append(heading)
            part.layout[place] = kept
    if not headings:
        raise InputError(f"{name} has no rows.")
    return Source(name, stem, headings, [part for part, _ in parts], alias=part.space.new_name())


def _add_members(source: Source) -> None:
    """Add a column for each member of a list or record, last, so that others keep their places."""
    for column, sample in enumerate(list(source.sample)):
        for member in members_in(sample):
            source.members.setdefault(column, []).append(len(source.headings))
            source.addresses[len(source.headings)] = column, member.steps
            source.headings.append(source.headings[column] + member.suffix)
            source.sample.append(member.sample)
