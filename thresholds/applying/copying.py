"""Write a source's rows again, as they were and in order, with decisions beside them."""

import codecs
import csv
import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO

from thresholds.applying.deciding import Decisions
from thresholds.core.errors import InputError
from thresholds.core.output import whole_file
from thresholds.core.text import listing, option, plural
from thresholds.sources.cells import defused, defused_sql
from thresholds.sources.formats.delimited import csv_line
from thresholds.sources.formats.files import BLOCK
from thresholds.sources.formats.opening import Source
from thresholds.sources.formats.parquet import is_nested
from thresholds.sources.formats.parts import Part
from thresholds.sources.memory import available_memory
from thresholds.sources.request import Request
from thresholds.sources.workspace import EngineError, identifier, literal, reading

# DuckDB's planning grows with the square of the columns, and cannot be interrupted. So Python
# copies wide text, and the formats that only DuckDB can copy have a limit of their own.
WIDE = 500
MAX_BINARY_COLUMNS = 5_000
_SIGNED = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"}
_NEVER_A_FORMULA = {*_SIGNED, *(f"U{kind}" for kind in _SIGNED), "FLOAT", "DOUBLE", "BOOLEAN"}
_PARQUET = "FORMAT parquet, ROW_GROUP_SIZE_BYTES '16MB'"
_CHANGED = "its rows changed while it was read"


class Copy:
    """A copy has a source's stored columns, then the `added` ones. No `delimiter` means Parquet."""

    def __init__(
        self, source: Source, added: list[str], delimiter: str | None, request: Request
    ) -> None:
        self._source, self._delimiter, self._space = source, delimiter, source.parts[0].space
        self._encoding = _output_encoding(source, request.encoding, is_text=delimiter is not None)
        self.n_guarded = 0  # how many cells were kept from being taken for formulas
        self._mark = uuid.uuid4().hex  # It stands before those in the draft, to be counted.
        self._columns = [i for i in range(len(source.headings)) if i not in source.addresses]
        # Only text can have a heading that is empty or repeated.
        names = source.headings if delimiter and any(source.headings) else source.columns
        own, new = [names[i] for i in self._columns], set(map(str.lower, added))
        if taken := [name for name in own if name.lower() in new]:
            raise InputError(
                f"{source.name} has a column {listing(taken[:1])} already. "
                f"Give the decisions another name with {option('decision_column')}."
            )
        self._headings = [*own, *added]
        counts = Counter(map(str.lower, self._headings))
        twins = [name for name in self._headings if counts[name.lower()] > 1]
        if twins and delimiter is None:  # DuckDB would rename them.
            raise InputError(
                f"The columns {listing(twins)} differ only in case, and would lose their names in "
                "Parquet. Rename one, or write CSV."
            )
        self._is_text = bool(delimiter) and all(part.is_text for part in source.parts)
        if not self._is_text and len(own) > MAX_BINARY_COLUMNS:
            raise InputError(
                f"{source.name} has {len(own):,} columns. Over {MAX_BINARY_COLUMNS:,} can be "
                "copied only from text to CSV or TSV. Use those, or save fewer columns."
            )

    def write(self, output: str, decisions: Decisions, *, only_flagged: bool) -> None:
        """Write a draft first, so that even standard output gets all the rows or none."""
        with reading(self._source.name):
            if self._is_text and len(self._columns) > WIDE:
                draft = self._draft_of(self._decided(decisions, only_flagged))
            else:
                draft = self._draft_by_duckdb(decisions, only_flagged)
        try:
            with whole_file(output) as stream:
                self._send(draft, stream)
        except UnicodeEncodeError as error:
            raise InputError(
                f"The output has the input's encoding, {self._encoding}, which has no "
                f"{listing([error.object[error.start]])}. Save the input as UTF-8."
            ) from None

    def _send(self, draft: Path, stream: BinaryIO) -> None:
        """Copy the draft. Text gains its header and its encoding, and each mark becomes a '."""
        encoding = self._encoding
        with draft.open("rb") as file:
            if self._delimiter is None:
                return shutil.copyfileobj(file, stream, BLOCK)
            encoder, mark = codecs.getincrementalencoder(encoding)(), self._mark.encode()
            block = self._line([name or None for name in self._headings]).encode(errors="replace")
            while block:
                self.n_guarded += block.count(mark)
                block = block.replace(mark, b"'")
                stream.write(block if encoding == "utf-8" else encoder.encode(block.decode()))
                block = file.read(BLOCK) + file.readline()
        if self.n_guarded:
            self._space.note(
                f"Put a ' before {plural(self.n_guarded, 'cell')} that a spreadsheet would run as "
                "a formula. Parquet output leaves such cells as they are."
            )

    def _line(self, cells: list[str | None]) -> str:
        guarded = (None if cell is None else str(defused(cell, self._mark)) for cell in cells)
        return csv_line(guarded, self._delimiter or ",")

    def _draft_of(self, rows: Iterable[list[str | None]]) -> Path:
        path = self._space.new_file()
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.writelines(map(self._line, rows))
        return path

    def _decided(self, decisions: Decisions, only_flagged: bool) -> Iterator[list[str | None]]:
        texts = ", ".join(f"CAST({cell} AS VARCHAR)" for cell in decisions.cells)
        lines = self._space.rows(f"SELECT {decisions.is_flagged}, {texts} FROM {decisions.table}")
        for cells, line in zip_longest(self._records(), lines):
            if cells is None or line is None:
                raise EngineError(_CHANGED)
            if line[0] or not only_flagged:
                yield [*cells, *line[1:]]

    def _records(self) -> Iterator[list[str | None]]:
        for part in self._source.parts:
            layout = [part.layout.get(column, "") for column in self._columns]
            for row in part.records():
                yield [row[own] if isinstance(own, int) else own or None for own in layout]

    def _draft_by_duckdb(self, decisions: Decisions, only_flagged: bool) -> Path:
        # Only with order unpromised will it end a row group by size; one thread keeps the order.
        # Rows stream through, so the limit need only allow the room that is reserved for them.
        room = int(available_memory()) + len(self._columns) * 2**20
        self._space.rows(
            f"""SET threads = 1; SET preserve_insertion_order = false; PRAGMA disable_optimizer;
            SET enable_external_file_cache = false; SET memory_limit = '{room}B'"""
        )
        rows, types = self._rows()
        flags = decisions.cells
        cells = {i: f"k{i}" for i in self._columns}
        texts = [i for i in cells if types[i] not in _NEVER_A_FORMULA]
        # The join would pad the shorter side, and leave rows with the decisions of others.
        is_padded = f"is_row IS NULL OR {decisions.aliases[0]} IS NULL"
        test = f"""CASE WHEN {is_padded} THEN error('{_CHANGED}')
            ELSE {decisions.is_flagged if only_flagged else "true"} END"""
        joined = f"(SELECT *, true AS is_row FROM ({rows})) POSITIONAL JOIN {decisions.table}"

        def saved(select: Iterable[str], options: str) -> Path:
            return self._saved(f"SELECT {', '.join(select)} FROM {joined} WHERE {test}", options)

        if self._delimiter is None:
            named = zip([*cells.values(), *flags], self._headings, strict=True)
            return saved((f"{cell} AS {identifier(name)}" for cell, name in named), _PARQUET)
        if len(texts) <= WIDE:
            cells |= {i: defused_sql(cells[i], self._mark) for i in texts}
            options = f"FORMAT csv, HEADER false, DELIMITER {literal(self._delimiter)}"
            return saved([*cells.values(), *flags], options)
        # Python guards this many columns of text sooner than DuckDB plans to.
        plain = saved([*cells.values(), *flags], f"FORMAT csv, HEADER false, NULL '{self._mark}'")
        csv.field_size_limit(2**31 - 1)
        with plain.open(encoding="utf-8", newline="") as file:
            lines = csv.reader(file)
            return self._draft_of([None if c == self._mark else c for c in row] for row in lines)

    def _saved(self, query: str, options: str) -> Path:
        path = self._space.new_file()
        self._space.rows(f"COPY ({query}) TO {literal(str(path))} ({options})")
        return path

    def _rows(self) -> tuple[str, dict[int, str]]:
        """Return a query of all the parts, in which column i is named ki, and their types."""
        parts, space = self._source.parts, self._space
        stored = [self._stored(part) for part in parts]
        common = {i: self._common_type(i, [cells for _, cells in stored]) for i in self._columns}
        queries = [
            f"SELECT {', '.join(f'{self._cell(cells.get(i), common[i])} AS k{i}' for i in common)} "
            f"FROM {table}"
            for table, cells in stored
        ]
        if len(parts) == 1:
            return queries[0], common
        pieces = []  # A union of a thousand parts would hold them all open, and be slow to plan.
        for part, query in zip(parts, queries, strict=True):
            with reading(part.name):
                pieces.append(space.file_literal(self._saved(query, _PARQUET)))
        return f"FROM read_parquet([{', '.join(pieces)}], hive_partitioning = false)", common

    def _stored(self, part: Part) -> tuple[str, dict[int, tuple[str, str]]]:
        """Return a part's table, and the SQL and type of each column of the source in it."""
        with reading(part.name):
            table = part.whole(typed=self._delimiter is None)
            types = self._space.types(f"FROM {table}")
        cells = {}
        for column, own in part.layout.items():
            if isinstance(own, str):
                cells[column] = f"nullif({literal(own)}, '')", "VARCHAR"
            elif problem := part.unusable.get(own):
                raise InputError(
                    f"{part.name}: the column {listing([part.columns[own]])} {problem}"
                )
            elif types[f"c{own}"] != '"NULL"':
                cells[column] = f"c{own}", types[f"c{own}"]
            if own in part.halves:
                self._space.note(
                    f"The column {listing([self._source.columns[column]])} is float16, and is "
                    "written as float32: 0.8 becomes 0.7998047. Decide on the input, not the copy."
                )
        return table, cells

    def _common_type(self, column: int, parts: list[dict[int, tuple[str, str]]]) -> str:
        """Choose a type that loses nothing. Left to DuckDB, a long id could become a double."""
        types = {cells[column][1] for cells in parts if column in cells} or {"VARCHAR"}
        if len(types) == 1:
            return types.pop()
        if types <= _SIGNED or types <= {"FLOAT", "DOUBLE"}:
            return "BIGINT" if types <= _SIGNED else "DOUBLE"
        if self._delimiter is None:
            self._space.note(
                f"The parts of {self._source.name} store {listing([self._source.columns[column]])} "
                f"as {listing(sorted(types))}, so it is written as text."
            )
        return "VARCHAR"

    def _cell(self, stored: tuple[str, str] | None, wanted: str) -> str:
        """Write SQL that gives a part's column, if it has it, the type that is wanted."""
        sql, kind = stored or (f"CAST(NULL AS {wanted})", wanted)
        text = f"CAST({f'to_json({sql})' if is_nested(kind) else sql} AS VARCHAR)"
        if self._delimiter and wanted not in _NEVER_A_FORMULA:
            return text
        # By way of text, since a float32 0.7 that is simply widened falls below 0.7.
        return sql if kind == wanted else f"CAST({text} AS {wanted})"


def _output_encoding(source: Source, given: str | None, *, is_text: bool) -> str:
    """Choose the encoding that the text came in, where the output can have it."""
    encodings = {part.encoding for part in source.parts}
    if is_text and len(encodings) == 1:
        return encodings.pop()
    # One encoding is easily taken for another. That is harmless only if the same one writes it.
    guessed = sorted(each for each in encodings if not each.startswith("utf"))
    if given is None and guessed:
        raise InputError(
            f"{source.name} must be converted to UTF-8, and its bytes do not tell its encoding. "
            f"Name that with {option('encoding')}."
        )
    return "utf-8"
