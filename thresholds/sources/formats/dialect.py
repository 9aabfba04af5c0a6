"""Find how a text table is written: its delimiter, its header and what stands above that."""

import re
from dataclasses import dataclass
from itertools import islice

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.sources import cells, vocabulary
from thresholds.sources.formats.header import HeaderSearch
from thresholds.sources.formats.parts import check_width
from thresholds.sources.formats.records import Record, body, first_records, usual_width
from thresholds.sources.request import Request

_DELIMITERS = "\t;|,\x01 "
_ESCAPED_QUOTE = re.compile(r'\\"[^\s",;|]')
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    escape: str | None
    # One for each cell of a row, empty where the column has no name.
    names: list[str]
    header: list[str] | None
    # The line of the header or, without one, of the first row.
    first_line: int
    titles: list[str]


def find_dialect(lines: list[str], name: str, request: Request) -> Dialect:
    """Work from the first lines of the file."""
    delimiter = _given_delimiter(request.delimiter)
    declared = re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE)
    if declared:
        lines = ["\n", *lines[1:]]
    # Spark and R write a quote inside quotes as \" rather than "".
    escape = "\\" if any(_ESCAPED_QUOTE.search(line) for line in lines) else None
    delimiter = delimiter or (declared[1] if declared else _likeliest_delimiter(lines, escape))
    records = first_records(lines, delimiter, escape)
    if not records:
        raise InputError(f"{name} is empty.")
    width = usual_width(records)
    check_width(width, name)
    if width < 2 and len(records[0].cells) < 2:
        raise InputError(
            f"{name} seems to have one column, starting {listing(records[0].cells)}. "
            f"It needs a label and a score; name what separates them with {option('delimiter')}."
        )
    start, header = HeaderSearch(records, width, name, request).find()
    titles = [r for r in records[:start] if not r.is_comment]
    return Dialect(
        delimiter=delimiter,
        escape=escape,
        names=_names(header, records[start + 1 :], width, delimiter, lines),
        header=None if header is None else records[start].cells,
        first_line=records[start].line,
        titles=[" ".join(title.filled) for title in titles],
    )


def _given_delimiter(given: str | None) -> str | None:
    if given is None:
        return None
    delimiter = _NAMED.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise InputError(
            f"{option('delimiter', given)} must be one character other than a quote, "
            "or one of tab, space, comma, semicolon and pipe."
        )
    return delimiter


def _likeliest_delimiter(lines: list[str], escape: str | None) -> str:
    text = "".join(lines)
    present = [delimiter for delimiter in _DELIMITERS if delimiter in text]
    if len(present) < 2:
        return present[0] if present else ","
    return max(
        present, key=lambda delimiter: _fit(first_records(lines, delimiter, escape), delimiter)
    )


def _fit(records: list[Record], delimiter: str) -> tuple[float, ...]:
    """The right delimiter gives even rows whose numbers stand alone in their cells."""
    if not records or (width := usual_width(records)) < 2:
        return (0,)
    middle = body(records)
    rows = [record.cells[:200] for record in middle if len(record.cells) == width]
    even = len(rows) >= len(middle) / 2
    rows = rows[:10]
    rivals = set(_DELIMITERS) - {delimiter, " "}
    glued = sum(any(rivals & set(cell) and cells.is_word(cell) for cell in row) for row in rows)
    digits = sum(len(c.strip()) for row in rows for c in row if cells.number(c) is not None)
    names = max(vocabulary.count_known(r.cells) for r in records[:20])
    # Spaces also part the words of a title or of a text column, so they need more evidence.
    named = names >= 2 and (delimiter != " " or not glued)
    return (even, named, digits > 0, -glued / len(rows), digits / len(rows))


def _names(
    header: list[str] | None, rows: list[Record], width: int, delimiter: str, lines: list[str]
) -> list[str]:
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
