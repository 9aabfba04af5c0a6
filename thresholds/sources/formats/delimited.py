"""Text tables. DuckDB reads a regular file as it is; any other is first rewritten as one."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option, plural
from thresholds.sources import cells
from thresholds.sources.formats.dialect import (
    MAX_LINE,
    QUOTED,
    delimiter_name,
    find_dialect,
    is_comment,
    is_rule,
    split,
)
from thresholds.sources.formats.files import BLOCK, first_bytes, map_blocks, open_text
from thresholds.sources.formats.parts import Part, Wanted, sample_size
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace, literal

_HEAD_LINES = 2_000
_PROBES = 8
_BLANKS = cells.SPACES + "\x1a"  # With the mark that ends a DOS file.
_NUMBERED_ID = re.compile(r"#[\w-]*\d[\w-]*")  # Such as the order #1001.
_SPACE = "\ud800"  # This stands in for a space to be kept. No decoded text holds it.


def bounded_lines(text: IO[str], name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        check_length(line, name, "line", number)
        yield line


def check_length(text: str, name: str, unit: str, number: int) -> None:
    # A character has at most four bytes, so most text need not be encoded.
    if 4 * len(text) > MAX_LINE and len(text.encode(errors="replace")) > MAX_LINE:
        raise InputError(
            f"{name}: {unit} {number:,} is longer than {MAX_LINE:,} bytes. "
            "Save the table without its longest column."
        )


def write_csv(rows: Iterable[Sequence[object]], space: Workspace, width: int = 0) -> Path:
    """Write a temporary file, with a header if given a width.

    DuckDB needs one, as it takes even a quoted first line break for the file's kind of line end.
    """
    path = space.new_file()
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows(chain([range(width)], rows) if width else rows)
    return path


def csv_line(row: Iterable[str | None], delimiter: str = ",") -> str:
    """Write a row of CSV. Unlike the csv module, this tells empty text from None."""
    texts = []
    for cell in row:
        if cell is None:
            cell = ""
        elif not cell or delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell:
            cell = '"' + cell.replace('"', '""') + '"'
        texts.append(cell)
    return delimiter.join(texts) + "\n"


def csv_scan(
    path: Path,
    width: int,
    space: Workspace,
    *,
    delimiter: str = ",",
    header: bool = True,
    empty_is_null: bool = True,
    doubles: Collection[int] = (),
) -> str:
    columns = ", ".join(f"c{i}: '{'DOUBLE' if i in doubles else 'VARCHAR'}'" for i in range(width))
    return f"""read_csv({space.file_literal(path)}, columns = {{{columns}}}, header = {header},
        delim = {literal(delimiter)}, quote = '"', escape = '"', auto_detect = false,
        strict_mode = true, compression = 'none', hive_partitioning = false,
        allow_quoted_nulls = {empty_is_null}, max_line_size = {MAX_LINE},
        buffer_size = {2 * MAX_LINE})"""


class DelimitedPart(Part):
    options = frozenset({"delimiter", "encoding", "header"})
    may_have_stray_rows = True
    is_text = True
    unit = "line"

    def __init__(self, path: Path, name: str, request: Request, space: Workspace) -> None:
        self._path, self._is_copied = path, request.is_copied
        self._trusts_quotes = (request.delimiter or "").startswith(QUOTED)
        self._head = _first_lines(path, name)
        self._dialect = dialect = find_dialect(self._head, name, request)
        rows = path.stat().st_size * len(self._head) // sum(map(len, self._head))
        super().__init__(name, dialect.names, rows, space)
        self._tidied: Path | None = None  # the rows alone, as regular CSV
        self._untitled: Path | None = None  # the file from its header on
        self._contents_by_path: dict[Path, Contents] = {}
        self._escape = False
        self._cursor: tuple[int, Iterator[tuple[int, list[str]]]] | None = None
        if dialect.titles:
            skipped = plural(len(dialect.titles), self.unit)
            space.note(f"{name}: skipped {skipped} above the table: {listing(dialect.titles, 2)}.")

    def scan(self, wanted: Wanted, doubles: Collection[int] = ()) -> str:
        dialect, width = self._dialect, len(self.columns)
        if dialect.delimiter == " " or len(dialect.header or self.columns) != width or width == 1:
            self.tidy()
        if self._tidied:
            return csv_scan(self._tidied, width, self.space, doubles=doubles)
        header = dialect.header is not None
        path = self._without_titles()
        return csv_scan(
            path, width, self.space, delimiter=dialect.delimiter, header=header, doubles=doubles
        )

    def scan_doubles(self, wanted: Wanted, doubles: Collection[int]) -> str:
        if self._contents().has_false_numbers:
            return self.scan(wanted)
        return self.scan(wanted, [column for column in doubles if () in wanted[column]])

    def count_rows(self) -> int:
        has_header = self._dialect.header is not None or self._tidied is not None
        return self._contents().n_records - int(has_header)

    def whole(self, *, typed: bool) -> str:
        return self._rewritten_whole() if self._tidied else self.scan({})

    def _rewritten_whole(self) -> str:
        width = len(self.columns)
        return csv_scan(write_csv(self.records(), self.space, width), width, self.space)

    def records(self) -> Iterator[list[str | None]]:
        return ([cell or None for cell in row] for _, row in self._rows(whole=True))

    def agrees_on(self, rows: int) -> bool:
        if self._contents().has_line_breaks and not self._tidied:
            deque(self._records(), maxlen=0)  # This checks each record of several lines.
        return rows == self.count_rows()

    def _contents(self) -> "Contents":
        path = self._tidied or self._without_titles()
        if path not in self._contents_by_path:
            self._contents_by_path[path] = contents_of(path)
        return self._contents_by_path[path]

    def _without_titles(self) -> Path:
        if self._dialect.first_line > 1 and not self._untitled:
            self._untitled = self.space.new_file()
            with (
                open_text(self._path, newline="") as text,
                self._untitled.open("w", encoding="utf-8", newline="") as copy,
            ):
                copy.writelines(islice(text, self._dialect.first_line - 1, None))
        return self._untitled or self._path

    def tidy(self) -> bool:
        if self._tidied:
            return False
        try:
            self._rewrite()
        except InputError as error:
            self._escape = True  # A quote inside quotes may be written \".
            try:
                self._rewrite()
            except InputError:
                raise error from None
        return True

    def _rewrite(self) -> None:
        self._tidied = write_csv((row for _, row in self._rows()), self.space, len(self.columns))

    def _rows(self, *, whole: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the line that it starts on.

        A filler is a record that holds nothing to count, such as a comment. With `whole`, fillers
        are yielded too, and cells keep their leading spaces.
        """
        width, fillers, skipped = len(self.columns), [], Counter[str]()
        gap = []  # Blank lines in a table of one column are missing values, if a value follows.
        header = [name.strip(cells.SPACES) for name in self._dialect.header or ()]
        last_name = header[-1] if header else "\n"  # A quick first test, made on every row.
        n_rows = 0
        for line, row in islice(self._records(whole), 1 if header else 0, None):
            text, kind = "".join(row).strip(_BLANKS), None
            if not text and len(row) < min(width, 2):
                if width == 1:
                    gap.append((line, [""]))
                continue
            if width == 1:
                kind = "comment" if is_comment(row) else None
            elif not text:
                kind, row = "empty row", row[:width]
            elif text[-1] in "-=+:" and is_rule(text):
                if not n_rows and (len(row) == 1 or self._dialect.delimiter in "| "):
                    continue  # It underlines the header.
                kind = None if self._is_copied and len(row) == width else "ruled line"
            elif last_name in text and [cell.strip(cells.SPACES) for cell in row] == header:
                kind = "repeated header"
            elif is_comment(row) and not self._could_be_row(row):
                kind = "comment"
            if kind:
                skipped[kind] += 1
                fillers.append(n_rows)
                if not whole:
                    continue
                if len(row) > width:  # A comment may hold any number of delimiters.
                    row = [self._dialect.delimiter.join(row)]
                row += [""] * (width - len(row))
            else:
                yield from gap
                n_rows += len(gap) + 1
                gap.clear()
            yield line, row if len(row) == width else self._fitted(line, row)
        self.fillers = fillers
        if skipped:
            counts = " and ".join(plural(n, kind) for kind, n in skipped.items())
            verb = "did not count or flag" if self._is_copied else "skipped"
            self.space.note(f"{self.name}: {verb} {counts}.")

    def _could_be_row(self, row: list[str]) -> bool:
        """Tell whether a line that starts like a comment is full, and is more than a remark."""
        has_more = self._is_copied or "".join(row[1:]).strip() or _NUMBERED_ID.fullmatch(row[0])
        return len(row) == len(self.columns) and bool(has_more)

    def _records(self, keep_spaces: bool = False) -> Iterator[tuple[int, list[str]]]:
        first = line = self._dialect.first_line
        delimiter = self._dialect.delimiter
        keep_spaces = keep_spaces and delimiter != " "
        # The workspace closes the file too, as this may be left part way through.
        with self.space.enter_context(open_text(self._path, newline="")) as text:
            lines: Iterable[str] = islice(bounded_lines(text, self.name), first - 1, None)
            if keep_spaces:  # The reader skips them, which is right only before a quote.
                leading = re.compile(rf' (?<![^{re.escape(delimiter)}] )(?! *")')
                lines = (leading.sub(_SPACE, each) for each in lines)
            reader = split(lines, delimiter, self._escape, strict=True)
            try:
                for row in reader:
                    if keep_spaces:
                        row = [cell.replace(_SPACE, " ") for cell in row]
                    start, line = line, first + reader.line_num
                    if line > start + 1 and not self._trusts_quotes:
                        self._check_one_record(start, row)
                    yield start, row
            except csv.Error:
                raise InputError(
                    f"{self.name}: a quote on {self.unit} {line:,} is not closed where its cell "
                    'ends. Close it, and write a quote inside a quoted cell as "".'
                ) from None

    def _check_one_record(self, line: int, row: list[str]) -> None:
        """Refuse a record of several lines if its first and last lines could each be a row.

        Two stray quotes join the rows between them, and give the first the score of the last.
        """
        delimiter, numeric = self._dialect.delimiter, self._dialect.numeric
        if len(row) != len(self.columns) or (delimiter == "," and not numeric):
            return  # Prose is full of commas, so with those only numbers can show a row.

        def could_be_row(parts: list[str]) -> bool:
            return len(parts) == len(row) and not any(cells.is_word(parts[i]) for i in numeric)

        text = delimiter.join(row).rstrip("\r\n")
        lines = [each.split(delimiter) for each in re.split("[\r\n]+", text)]
        if len(lines) < 2 or not (could_be_row(lines[0]) and could_be_row(lines[-1])):
            return
        # A letter's "Dear Sir," looks like a row with a missing number. Its other lines do not.
        if any(cells.is_missing(lines[0][i]) for i in numeric) and not all(
            map(could_be_row, lines)
        ):
            return
        remedy = "put them in one cell of the sheet"
        if "delimiter" in self.options:
            remedy = f"give {option('delimiter', QUOTED + delimiter_name(delimiter))}"
        raise InputError(
            f"{self.name}: a quote on {self.unit} {line:,} joins {len(lines):,} lines that could "
            "be rows. If they are, put quotes around each cell that holds a quote, and write that "
            f'one as "". If they are one cell, {remedy}.'
        )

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
        above = dialect.first_line if dialect.header else dialect.first_line - 1
        rows = self._full_rows(self._head[above:])
        if not any(cell.strip() for row in rows for cell in row):
            self.tidy()  # This says what is wrong with the rows, if there are any.
            return [row for _, row in islice(self._rows(), size)]
        rows = rows[:: len(rows) // size + 1]
        if self.estimated_rows > 1.1 * len(self._head):
            for lines in probes(self._path):
                rows += self._full_rows(lines)[-size // _PROBES :]
        return rows

    def _full_rows(self, lines: list[str]) -> list[list[str]]:
        dialect = self._dialect
        rows = split(lines, dialect.delimiter, dialect.escape)
        return [row for row in rows if len(row) == len(self.columns) and row != dialect.header]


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


class Contents(NamedTuple):
    """What the bytes of a file show, as a check on DuckDB."""

    n_records: int
    has_line_breaks: bool  # inside quotes
    has_false_numbers: bool  # text such as 2024_01 and +-1, which DuckDB takes for numbers


def contents_of(path: Path) -> Contents:
    count = int(first_bytes(path)[:1] not in b"\r\n")
    is_quoted = has_line_breaks = has_false_numbers = False
    for even, odd, flips, found in map_blocks(_look_over, path):
        outside, inside = (odd, even) if is_quoted else (even, odd)
        count += outside
        has_line_breaks |= inside > 0
        has_false_numbers |= found
        is_quoted ^= flips
    return Contents(count, has_line_breaks or is_quoted, has_false_numbers)


def _look_over(block: bytes) -> tuple[int, int, bool, bool]:
    """Count the lines that start after an even number of the block's quotes, and after an odd.

    Also tell whether it has an odd number in all, and whether it has a false number.
    """
    data = np.frombuffer(block, np.uint8)
    ends = data == ord("\n")
    if b"\r" in block:
        ends |= data == ord("\r")
    starts = ends[:-1] > ends[1:]  # A line starts where a line end is followed by another byte.
    odd, flips = 0, False
    if b'"' in block:
        is_odd = np.logical_xor.accumulate(data == ord('"'))
        odd, flips = int(np.count_nonzero(starts & is_odd[:-1])), bool(is_odd[:BLOCK][-1])
    has_false_number = b"+" in block and b"+-" in block
    if b"_" in block:
        follows_digit = data[:-1] - ord("0") < 10  # Lower bytes wrap around.
        has_false_number |= bool((follows_digit & (data[1:] == ord("_"))).any())
    return int(np.count_nonzero(starts)) - odd, odd, flips, has_false_number


def probes(path: Path) -> Iterator[list[str]]:
    """Yield runs of whole lines from across the file, which may be sorted by label or score."""
    size, length = path.stat().st_size, BLOCK >> 6
    with path.open("rb") as file:
        for probe in range(1, _PROBES + 1):
            file.seek(max(0, size * probe // _PROBES - length))
            lines = file.read(length).splitlines()[1:-1]
            yield [line.decode() for line in lines]
