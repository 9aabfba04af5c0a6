"""Text tables. DuckDB reads a regular file as it is; any other is first rewritten as one."""

import csv
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option, plural
from thresholds.sources import cells
from thresholds.sources.formats.decoding import BLOCK, open_text
from thresholds.sources.formats.dialect import MAX_LINE, find_dialect, is_comment, is_rule, split
from thresholds.sources.formats.parts import Part, Wanted, sample_size
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace, literal

_HEAD_LINES = 2_000
_PROBES = 8
_BLANKS = cells.SPACES + "\x1a"  # With the mark that ends a DOS file.
_NUMBERED_ID = re.compile(r"#[\w-]*\d[\w-]*")  # Such as the order #1001.


def bounded_lines(text: IO[str], name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        check_length(line, name, "line", number)
        yield line


def check_length(text: str, name: str, unit: str, number: int) -> None:
    if 4 * len(text) > MAX_LINE and len(text.encode(errors="replace")) > MAX_LINE:
        raise InputError(
            f"{name}: {unit} {number:,} is longer than {MAX_LINE:,} bytes. "
            "Save the table without its longest column."
        )


def write_csv(rows: Iterable[Sequence[object]], space: Workspace, width: int = 0) -> Path:
    """A width adds a header, as DuckDB takes even a quoted first line break for the line end."""
    path = space.new_file()
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows(chain([range(width)] if width else [], rows))
    return path


def csv_scan(
    path: Path, width: int, space: Workspace, *, delimiter: str = ",", header: bool = True
) -> str:
    columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(width))
    return f"""read_csv({space.file_literal(path)}, columns = {{{columns}}}, header = {header},
        delim = {literal(delimiter)}, quote = '"', escape = '"', auto_detect = false,
        strict_mode = true, compression = 'none', hive_partitioning = false,
        max_line_size = {MAX_LINE}, buffer_size = {2 * MAX_LINE})"""


class DelimitedPart(Part):
    options = frozenset({"delimiter", "encoding", "header"})
    may_have_stray_rows = True
    unit = "line"

    def __init__(self, path: Path, name: str, request: Request, space: Workspace) -> None:
        self._path = path
        self._head = _first_lines(path, name)
        self._dialect = dialect = find_dialect(self._head, name, request)
        rows = path.stat().st_size * len(self._head) // sum(map(len, self._head))
        super().__init__(name, dialect.names, rows, space)
        self._tidied: Path | None = None
        self._untitled: Path | None = None
        self._escape = dialect.escape
        self._cursor: tuple[int, Iterator[tuple[int, list[str]]]] | None = None
        if dialect.titles:
            skipped = plural(len(dialect.titles), self.unit)
            space.note(f"{name}: skipped {skipped} above the table: {listing(dialect.titles, 2)}.")

    def scan(self, wanted: Wanted) -> str:
        dialect, width = self._dialect, len(self.columns)
        if dialect.delimiter == " " or len(dialect.header or self.columns) != width or width == 1:
            self.tidy()
        if self._tidied:
            return csv_scan(self._tidied, width, self.space)
        header = dialect.header is not None
        path = self._without_titles()
        return csv_scan(path, width, self.space, delimiter=dialect.delimiter, header=header)

    def agrees_on(self, rows: int) -> bool:
        has_header = self._dialect.header is not None or self._tidied is not None
        return rows == _count_records(self._tidied or self._without_titles()) - has_header

    def _without_titles(self) -> Path:
        if self._dialect.first_line > 1 and not self._untitled:
            self._untitled = self.space.new_file()
            with open_text(self._path) as text, self._untitled.open("w", encoding="utf-8") as copy:
                for _ in range(self._dialect.first_line - 1):
                    text.readline()
                shutil.copyfileobj(text, copy, BLOCK)
        return self._untitled or self._path

    def tidy(self) -> bool:
        if self._tidied:
            return False
        try:
            self._rewrite()
        except InputError as error:
            # The first lines may not have shown how a quote inside quotes is written.
            self._escape = not self._escape
            try:
                self._rewrite()
            except InputError:
                raise error from None
        return True

    def _rewrite(self) -> None:
        self._tidied = write_csv((row for _, row in self._rows()), self.space, len(self.columns))

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with the line that it starts on."""
        dialect, width = self._dialect, len(self.columns)
        header = [name.strip(cells.SPACES) for name in dialect.header or ()]
        last_name = header[-1] if header else "\n"  # A quick first test, made on every row.
        skipped = {"empty row": 0, "comment": 0, "repeated header": 0}
        gap: list[tuple[int, list[str]]] = []
        for line, row in islice(self._records(), bool(header), None):
            text = "".join(row).strip(_BLANKS)
            if width == 1 and row and not (text and is_comment(row)):
                # Between the values of a single column, a blank line is a missing value.
                yield from gap
                yield line, row if len(row) == 1 else self._fitted(line, row)
                gap.clear()
            elif not text:
                gap += [(line, [""])] * (width == 1)
                skipped["empty row"] += len(row) > 1
            elif text[-1] in "-=+:" and is_rule(text):
                continue
            elif last_name in text and [cell.strip(cells.SPACES) for cell in row] == header:
                skipped["repeated header"] += 1
            elif is_comment(row) and not _could_be_row(row, width):
                skipped["comment"] += 1
            else:
                yield line, row if len(row) == width else self._fitted(line, row)
        if any(skipped.values()):
            counts = " and ".join(plural(n, kind) for kind, n in skipped.items() if n)
            self.space.note(f"{self.name}: skipped {counts}.")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        first = line = self._dialect.first_line
        # The workspace closes the file too, as this may be left part way through.
        with self.space.enter_context(open_text(self._path)) as text:
            lines = islice(bounded_lines(text, self.name), first - 1, None)
            reader = split(lines, self._dialect.delimiter, self._escape, strict=True)
            try:
                for row in reader:
                    yield line, row
                    line = first + reader.line_num
            except csv.Error:
                raise InputError(
                    f"{self.name}: a quote on {self.unit} {line:,} is not closed where its cell "
                    'ends. Close it, and write a quote inside a quoted cell as "".'
                ) from None

    def _fitted(self, line: int, row: list[str]) -> list[str]:
        """A row may differ from the header only by empty cells that belong to no column."""
        width = len(self.columns)
        extra = row[width:] or self.columns[len(row) :]
        if not "".join(extra).strip() and (len(row) > width or self._dialect.header):
            return (row + [""] * width)[:width]
        if len(row) < width:
            advice = "Complete or remove it; the file may be cut short."
        elif self._dialect.delimiter == ",":
            advice = "A cell that holds a comma, even a decimal comma, needs quotes around it."
        else:
            advice = f"Quote any cell that holds the delimiter, or give {option('delimiter')}."
        raise InputError(
            f"{self.name}: {self.unit} {line:,} has {plural(len(row), 'cell')} where the table "
            f"has {width:,} columns: {listing(row)}. {advice}"
        )

    def place(self, row: int) -> str:
        # Messages name several rows in order, so the search goes on from the last one.
        position, rows = self._cursor or (0, self._rows())
        if row < position:
            position, rows = 0, self._rows()
        self._cursor = (row + 1, rows)
        try:
            line, _ = next(islice(rows, row - position, None))
        except (StopIteration, InputError):
            self._cursor = None
            return super().place(row)
        return f"{self.unit} {line:,}"

    def sample(self) -> list[list[str]]:
        dialect, width = self._dialect, len(self.columns)
        size = sample_size(width)
        rows = self._full_rows(self._head[dialect.first_line - 1 + bool(dialect.header) :])
        if not rows:
            self.tidy()  # Says what is wrong with the rows, if there are any.
        rows = rows[:: len(rows) // size + 1]
        if self.estimated_rows > 1.1 * len(self._head):
            for lines in probes(self._path):
                rows += self._full_rows(lines)[-size // _PROBES :]
        return rows

    def _full_rows(self, lines: list[str]) -> list[list[str]]:
        dialect = self._dialect
        rows = split(lines, dialect.delimiter, dialect.escape)
        return [row for row in rows if len(row) == len(self.columns) and row != dialect.header]


def _could_be_row(row: list[str], width: int) -> bool:
    """Whether a line that starts like a comment has every cell, and more to show than a remark."""
    return len(row) == width and bool("".join(row[1:]).strip() or _NUMBERED_ID.fullmatch(row[0]))


def _first_lines(path: Path, name: str) -> list[str]:
    lines: list[str] = []
    size = 0
    with open_text(path) as text:
        for line in bounded_lines(text, name):
            lines.append(line)
            size += len(line)
            if (len(lines) >= _HEAD_LINES and size > 4 * len(lines)) or size > 2 * BLOCK:
                break
    if not "".join(lines).strip(cells.SPACES):
        raise InputError(f"{name} is empty.")
    return lines


def _count_records(path: Path) -> int:
    """The lines that are not empty, less line breaks inside quotes. A check on DuckDB's count."""
    count, is_quoted, has_ended = 0, False, True
    with path.open("rb") as file:
        while block := file.read(BLOCK >> 2):
            data = np.frombuffer(block, np.uint8)
            ends = (data == ord("\n")) | (data == ord("\r"))
            if is_quoted or b'"' in block:
                quoted = np.logical_xor.accumulate(data == ord('"')) ^ is_quoted
                ends, is_quoted = ends > quoted, quoted[-1]
            count += int(np.count_nonzero(ends[:-1] > ends[1:])) + bool(has_ended > ends[0])
            has_ended = ends[-1]
    return count


def probes(path: Path) -> Iterator[list[str]]:
    """Runs of whole lines from across the file, which may be sorted by label or by score."""
    size, length = path.stat().st_size, BLOCK >> 6
    with path.open("rb") as file:
        for probe in range(1, _PROBES + 1):
            file.seek(max(0, size * probe // _PROBES - length))
            lines = file.read(length).splitlines()[1:-1]
            yield [line.decode() for line in lines]
