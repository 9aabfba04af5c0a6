"""Find where a text table starts, and whether its first line is a header."""

from collections.abc import Iterable
from typing import NamedTuple

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.sources import cells, vocabulary
from thresholds.sources.formats.records import MAX_TITLE_LINES, Record, body
from thresholds.sources.request import Request


class _Rank(NamedTuple):
    """How much a line looks like the header. Earlier fields count for more."""

    evidence: int
    is_no_comment: bool
    is_full: bool
    nearness_to_rows: int
    known: int
    fits: bool


class HeaderSearch:
    """Tells titles, the header and the first row apart, by how they differ from the body."""

    def __init__(self, records: list[Record], width: int, name: str, request: Request) -> None:
        self.records, self.width, self.name, self.request = records, width, name, request
        self.body = [r.cells for r in body(records) if len(r.cells) == width][-20:]
        columns = list(zip(*self.body, strict=True))
        self.used = sum(any(cell.strip() for cell in column) for column in columns)
        self.numeric = [i for i, column in enumerate(columns) if _mostly_numbers(column)]

    def find(self) -> tuple[int, list[str] | None]:
        """The index of the record where the table starts, and the header's cells if it has one."""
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
        """The likeliest of the lines that have words where the rows have numbers."""
        ranked: list[tuple[_Rank, int]] = []
        rows_passed = titles = 0
        for index, record in enumerate(self.records):
            titles += not record.is_comment
            if self._is_row(record):
                rows_passed += len(record.filled) >= self.used
                if rows_passed > 2 or any(rank.known and rank.fits for rank, _ in ranked):
                    break
            elif titles > MAX_TITLE_LINES:
                break
            # Lines such as "threshold,0.5" may stand above a header, but only a clear one.
            elif (rank := self._rank(record, index)) and (not rows_passed or rank.evidence == 3):
                ranked.append((rank, index))
        return max(ranked)[1] if ranked else None

    def _rank(self, record: Record, index: int) -> _Rank | None:
        names = record.uncommented
        filled = sum(bool(name.strip()) for name in names)
        known = min(vocabulary.count_known(names), 2)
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
        return _Rank(known + fits, not record.is_comment, is_full, nearness, known, fits)

    def _shares_a_word(self, record: Record) -> bool:
        """Whether the rows have one of its words, such as a label, in the same column."""
        return not record.is_comment and any(
            cell == other and cells.is_word(cell)
            for row in self.body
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
        """Headers such as "label,0,1,2", and the bare "0,1" that pandas writes."""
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


def _mostly_numbers(column: Iterable[str]) -> bool:
    present = [cell for cell in column if not cells.is_missing(cell)]
    return 2 * sum(cells.number(cell) is not None for cell in present) > len(present)
