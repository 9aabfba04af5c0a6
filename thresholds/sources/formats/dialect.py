"""Find how a text table is written: its delimiter, its header and what stands above that.

Only the first lines are read. The later half of them is the body, which titles are unlikely to
reach. The delimiter is the one that splits the body best (`_Fit`). The header is the line that
best has words where the body has numbers (`_Rank`). A line that could be either is refused.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.sources import cells, vocabulary
from thresholds.sources.formats.parts import check_width
from thresholds.sources.request import Request

if TYPE_CHECKING:
    from _csv import Reader

MAX_LINE = 16_000_000
MAX_TITLE_LINES = 200
_COMMENT = re.compile(r"\s*(?:#+|//|%|--(?= )|```|\(\d+ rows?( affected)?\))\s*")
_RULE = re.compile(r"[-=+:| ]*(?:---|===)[-=+:| ]*")
_DELIMITERS = "\t;|,\x01 "
_ESCAPED_QUOTE = re.compile(r'\\"[^\s",;|]')
_BEFORE_A_QUOTE = re.compile(r'(?<!\\)\\+"')
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
# Before a given delimiter, this says that a quoted cell of several lines is always one cell.
QUOTED = "quoted-"


@dataclass(frozen=True)
class Record:
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip(cells.SPACES)]

    @property
    def is_comment(self) -> bool:
        return is_comment(self.cells)

    @property
    def uncommented(self) -> list[str]:
        """NumPy writes its header as a comment."""
        if not self.is_comment:
            return self.cells
        return [_COMMENT.sub("", self.cells[0], count=1), *self.cells[1:]]


def is_comment(row: list[str]) -> bool:
    """A row that has a number and starts with an id such as #1001 is no comment."""
    if not _COMMENT.match(row[0]) or cells.is_missing(row[0]):
        return False
    return not (re.match(r"#\w", row[0]) and any(cells.number(c) is not None for c in row[1:]))


def is_rule(text: str) -> bool:
    """Tell whether this is a line of dashes, as Markdown and databases put under a header."""
    return bool(_RULE.fullmatch(text))


def split(
    lines: Iterable[str], delimiter: str, escape: bool = False, *, strict: bool = False
) -> "Reader":
    """Make a csv reader. A space as the delimiter stands for any run of spaces and tabs."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    if escape:
        lines = (_BEFORE_A_QUOTE.sub(_unescaped, line) for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _unescaped(match: re.Match[str]) -> str:
    """Only backslashes before a quote escape anything. Others are part of the text."""
    pairs, is_escaped = divmod(len(match[0]) - 1, 2)
    return "\\" * pairs + ('""' if is_escaped else '"')


def head(lines: list[str], delimiter: str, escape: bool) -> list[Record]:
    """Split the first lines into records, leaving out blank and ruled lines."""
    # A lone quote in a comment must not swallow the lines below it.
    tamed = (t.replace('"', "") if t.count('"') % 2 and _COMMENT.match(t) else t for t in lines)
    reader = split(tamed, delimiter, escape)
    records, line, plain = [], 1, 0
    for row in reader:
        record = Record(line, row)
        line = reader.line_num + 1
        if record.filled and not is_rule("".join(row)):
            records.append(record)
            plain += 0 if record.is_comment else 1
        if plain > 2 * MAX_TITLE_LINES:
            break
    return records


def body(records: list[Record]) -> list[Record]:
    """Return the records that are least likely to be titles, comments or the header."""
    plain = [record for record in records if not record.is_comment] or records
    return plain[len(plain) // 2 :][:50]


def usual_width(records: list[Record]) -> int:
    return Counter(len(record.cells) for record in body(records)).most_common(1)[0][0]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    # Whether a quote inside quotes is written \", as Spark and R do, rather than "".
    escape: bool
    # One for each cell of a row, empty where the column has no name.
    names: list[str]
    header: list[str] | None
    # The line of the header or, without one, of the first row.
    first_line: int
    titles: list[str]
    # The columns that hold mostly numbers.
    numeric: Sequence[int] = ()


def find_dialect(lines: list[str], name: str, request: Request) -> Dialect:
    """Work out the dialect from the first lines of a file."""
    delimiter = _given_delimiter(request.delimiter)
    declared = re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE)
    if declared:
        lines = ["\n", *lines[1:]]
    escape = any(_ESCAPED_QUOTE.search(line) for line in lines)
    delimiter = delimiter or (declared[1] if declared else _likeliest_delimiter(lines, escape))
    records = head(lines, delimiter, escape)
    if not records:
        raise InputError(f"{name} is empty.")
    width = usual_width(records)
    check_width(width, name)
    if width < 2 and len(records[0].cells) < 2:
        if request.labels is not None or request.same_order or not request.needs_labels:
            return _one_column(records, delimiter, escape, request.header)
        raise InputError(
            f"{name} seems to have one column, starting {listing(records[0].cells)}. "
            f"It needs a label and a score; name what separates them with {option('delimiter')}. "
            "If these are the scores of normal rows, add a column of zeros as their labels."
        )
    search = _HeaderSearch(records, width, name, request)
    start, header = search.find()
    titles = [r for r in records[:start] if not r.is_comment]
    return Dialect(
        delimiter=delimiter,
        escape=escape,
        names=_names(header, records[start + 1 :], width, delimiter, lines),
        header=None if header is None else records[start].cells,
        first_line=records[start].line,
        titles=[" ".join(title.filled) for title in titles],
        numeric=search.numeric,
    )


def _one_column(
    records: list[Record], delimiter: str, escape: bool, has_header: bool | None
) -> Dialect:
    """Read scores or labels alone. A first word is a header if it is usual, or over numbers."""
    first = next((record for record in records if not record.is_comment), records[0])
    if has_header is None:
        over_numbers = _mostly_numbers(tuple(record.cells[0] for record in body(records)))
        is_name = over_numbers or vocabulary.count_known(first.cells) > 0
        is_repeated = sum(record.cells == first.cells for record in records) > 1
        has_header = cells.is_word(first.cells[0]) and is_name and not is_repeated
    header = first.cells if has_header else None
    return Dialect(delimiter, escape, header or [""], header, first.line, [])


def _given_delimiter(given: str | None) -> str | None:
    if given is None:
        return None
    word = given.removeprefix(QUOTED)
    delimiter = _NAMED.get(word.lower(), word)
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise InputError(
            f"{option('delimiter', given)} must be one character other than a quote, "
            "or one of tab, space, comma, semicolon and pipe."
        )
    return delimiter


def delimiter_name(delimiter: str) -> str:
    return next((name for name, each in _NAMED.items() if each == delimiter), delimiter)


def _likeliest_delimiter(lines: list[str], escape: bool) -> str:
    text = "".join(lines)
    present = [delimiter for delimiter in _DELIMITERS if delimiter in text]
    if " " in present and (by_spaces := head(lines, " ", escape)):
        width = usual_width(by_spaces)
        if width == 1 or {len(record.cells) for record in head(lines, "\t", escape)} == {width}:
            present.remove(" ")  # Spaces would only cut up the lines that have some text.
    if len(present) < 2:
        return present[0] if present else ","
    return max(present, key=lambda delimiter: _fit(head(lines, delimiter, escape), delimiter))


class _Fit(NamedTuple):
    """How well a delimiter splits the lines. Earlier fields count for more."""

    is_mostly_even: bool  # Half of the body's rows have the usual width.
    has_names: bool  # Some line has two usual names, such as "label" and "score".
    names_fit: bool  # That line has the usual width.
    has_numbers: bool
    unmixed: float  # This is minus the share of rows with another delimiter left in a word.
    is_even: bool
    digits: float  # A row has this many characters in cells that are numbers.


def _fit(records: list[Record], delimiter: str) -> _Fit | tuple[()]:
    """Rate a delimiter. One that gives a single column gets the empty tuple, which ranks last."""
    if not records or (width := usual_width(records)) < 2:
        return ()
    middle = body(records)
    rows = [record.cells[:200] for record in middle if len(record.cells) == width]
    even, all_even = len(rows) >= len(middle) / 2, len(rows) == len(middle)
    rows = rows[:10]
    rivals = set(_DELIMITERS) - {delimiter, " "}
    glued = sum(any(rivals & set(cell) and cells.is_word(cell) for cell in row) for row in rows)
    digits = sum(len(c.strip()) for row in rows for c in row if cells.number(c) is not None)
    headers = [len(r.cells) for r in records[:20] if vocabulary.count_known(r.cells) >= 2]
    # Spaces also part the words of a title or of a text column, so they need more evidence.
    named = bool(headers) and (delimiter != " " or not glued)
    fits = named and width in headers
    return _Fit(even, named, fits, digits > 0, -glued / len(rows), all_even, digits / len(rows))


def _names(
    header: list[str] | None, rows: list[Record], width: int, delimiter: str, lines: list[str]
) -> list[str]:
    """Return a name for each column, where the header can be lined up with the rows."""
    if header is None:
        return [""] * width
    names = [name.strip(cells.SPACES) for name in header]
    while len(names) > width and not names[-1]:
        names.pop()
    if delimiter == " " and not names[0] and len(names) > width:
        return names[1:]
    rows = list(islice((row for row in rows if len(row.cells) == width), 100))
    if len(names) >= width or not rows:
        return names
    if not any(cell.strip() for row in rows for cell in row.cells[len(names) :]):
        return names + [""] * (width - len(names))
    if len(names) == width - 1 and _has_row_names(rows, delimiter, lines):
        return ["", *names]
    return names


def _has_row_names(rows: list[Record], delimiter: str, lines: list[str]) -> bool:
    """R writes no header cell over its row names. An unquoted decimal comma looks the same."""
    if len({row.cells[0] for row in rows}) < len(rows):
        return False
    has_points = any(re.fullmatch(r"\s*-?\d*\.\d+", cell) for row in rows for cell in row.cells)
    return delimiter != "," or has_points or lines[rows[0].line - 1].startswith('"')


class _Rank(NamedTuple):
    """How much a line looks like the header. Earlier fields count for more."""

    evidence: int  # `known`, and one more if it `fits`
    is_no_comment: bool
    is_full: bool
    nearness_to_rows: int
    known: int  # how many of its names are usual ones, such as "label", up to 2
    fits: bool  # whether it has a name for each column

    @property
    def is_clear(self) -> bool:
        return self.known == 2 and self.fits


class _HeaderSearch:
    """Tells titles, the header and the first row apart, by how they differ from the body."""

    def __init__(self, records: list[Record], width: int, name: str, request: Request) -> None:
        self.records, self.width, self.name, self.request = records, width, name, request
        self.body = [r.cells for r in body(records) if len(r.cells) == width][-20:]
        columns = list(zip(*self.body, strict=True))
        # How many columns have any value.
        self.used = sum(any(cell.strip() for cell in column) for column in columns)
        self.numeric = [i for i, column in enumerate(columns) if _mostly_numbers(column)]
        # With no numbers to go by, words are looked for in all the rows, which may be sorted.
        self.rows = self.body if self.numeric else [record.cells for record in records]

    def find(self) -> tuple[int, list[str] | None]:
        """Return the index of the table's first record, and the header's cells if it has one."""
        if self.request.header is not False:
            index = self._worded_header()
            if index is not None:
                return index, self.records[index].uncommented
        start = self._first_with_numbers()
        record = self.records[start]
        is_header = self.request.header
        if is_header is None:
            is_header = self._is_numbered_header(record)
        return start, record.cells if is_header else None

    def _is_row(self, record: Record) -> bool:
        if len(record.cells) != self.width:
            return False
        values = [record.cells[i] for i in self.numeric]
        return not any(map(cells.is_word, values)) and not all(map(cells.is_missing, values))

    def _worded_header(self) -> int | None:
        """Find the likeliest of the lines that have words where the rows have numbers."""
        ranked: list[tuple[_Rank, int]] = []
        rows_passed = titles = 0
        for index, record in enumerate(self.records):
            titles += 0 if record.is_comment else 1
            if self._is_row(record):
                if len(record.filled) >= self.used:
                    rows_passed += 1
                if rows_passed > 2 or any(rank.known and rank.fits for rank, _ in ranked):
                    break
            elif titles > MAX_TITLE_LINES:
                break
            # Lines such as "threshold,0.5" may stand above a header, but only a clear one.
            elif (rank := self._rank(record, index)) and (not rows_passed or rank.is_clear):
                ranked.append((rank, index))
        if not ranked:
            return None
        best, index = max(ranked)
        self._check_above(index, is_clear=best.is_clear)
        return index

    def _check_above(self, header: int, *, is_clear: bool) -> None:
        """Refuse to skip, as a title, what could as well be a row or the header itself."""
        lines = [self.records[header].line]
        for record in reversed(self.records[:header]):
            is_full = len(record.cells) == self.width and len(record.filled) >= max(self.used, 2)
            if record.line + 1 < lines[0] or record.is_comment or not is_full:
                break
            if not is_clear or self._is_row(record):
                lines.insert(0, record.line)
        if len(lines) > 1:
            raise InputError(
                f"{self.name}: the table could start on any of the lines {listing(lines)}. Keep "
                "one line of names, above the rows, and put an empty line below any title."
            )

    def _rank(self, record: Record, index: int) -> _Rank | None:
        """Rate a line as the header. The result is None if it cannot be one."""
        names = record.uncommented
        filled = sum(bool(name.strip()) for name in names)
        # A word such as "target" is no name where it is also a value in its column.
        values = {each for row in self.rows if row != record.cells for each in enumerate(row[:200])}
        known = min(
            vocabulary.count_known(n for i, n in enumerate(names) if (i, n) not in values), 2
        )
        fits = len(names) == self.width and filled >= self.used - 1
        # One that does not fit may have R's row names below it, or ragged rows to report.
        nearly = abs(len(names) - self.width) <= 1 or known == 2
        if not known and self.request.header is None and self._shares_a_word(record):
            return None
        if not (fits or (nearly and filled > 1 and not record.is_comment)):
            return None
        over_numbers = [names[i] for i in self.numeric] if len(names) == self.width else names
        if any(cells.number(name) is not None for name in over_numbers):
            return None
        if self.numeric and not any(map(cells.is_word, over_numbers)):
            return None
        nearness = index if self.numeric else -index
        is_full = filled >= self.used
        return _Rank(known + int(fits), not record.is_comment, is_full, nearness, known, fits)

    def _shares_a_word(self, record: Record) -> bool:
        """Tell whether the rows have one of a record's words, such as a label, in its column."""
        return not record.is_comment and any(
            cell == other and cells.is_word(cell)
            for row in self.rows
            if row is not record.cells
            for cell, other in zip(record.cells, row, strict=False)
        )

    def _first_with_numbers(self) -> int:
        """Without a worded header, only lines that cannot be rows are passed over."""
        for index, record in enumerate(self.records):
            starts_with_number = any(cells.number(cell) is not None for cell in record.cells[:2])
            is_full = len(record.cells) == self.width and len(record.filled) > 1
            may_be_row = (starts_with_number or is_full) and not record.is_comment
            if may_be_row or self._is_row(record) or self._shares_a_word(record):
                return index
        return 0

    def _is_numbered_header(self, record: Record) -> bool:
        """Recognise headers such as "label,0,1,2", and the bare "0,1" that pandas writes."""
        if len(record.cells) != self.width:
            return False
        row = [cell.strip() for cell in record.cells]
        numbers = [cell for cell in row if cells.number(cell) is not None]
        counts = len(numbers) > 1 and any(
            numbers == [str(first + i) for i in range(len(numbers))] for first in (0, 1)
        )
        fractions = any(
            row[i] in numbers and not any(other[i].strip().isdigit() for other in self.body)
            for i in self.numeric
        )
        worded = any(cells.is_word(row[i]) for i in self.numeric)
        if not worded and not (counts and fractions):
            return False
        if vocabulary.count_known(row) or (counts and (worded or not row[0] or len(numbers) > 2)):
            return True
        raise InputError(
            f"{self.name}: line {record.line} ({listing(row)}) could be the header or a row. "
            f"Say which with {option('header', True)} or {option('header', False)}."
        )


def _mostly_numbers(column: tuple[str, ...]) -> bool:
    present = [cell for cell in column if not cells.is_missing(cell)]
    return 2 * sum(cells.number(cell) is not None for cell in present) > len(present)
