"""Read one sheet of a workbook by way of CSV, so that titles and headers are found alike."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option, printable, suggestion
from thresholds.sources import vocabulary
from thresholds.sources.formats.delimited import DelimitedPart, write_csv
from thresholds.sources.formats.files import BLOCK
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace

MAX_UNPACKED_BYTES = 2_000_000_000
# The reader makes room for every cell up to the farthest. Those past this must be paid for by
# the size of the sheet, at one byte each.
MAX_EMPTY_CELLS = 5_000_000
MAX_CELLS = 100_000_000
_FILLED_CELL = rb"""<(?:\w+:)?c\s(?:[^>]*\s)??r=["']%b["'][^>]*(?<!/)>"""
_CELL_COLUMN = re.compile(_FILLED_CELL % rb"([A-Z]+)\d+")
_CELL_ROW = re.compile(rb"(?s).*" + _FILLED_CELL % rb"[A-Z]+(\d{1,9})")
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c [^<>]*)\bt="e"')
# In text, 1.234 could be a thousand and more. This suffix keeps a sheet's number from being read
# so, and is taken off again wherever the cell is shown.
_SURE_POINT = "0e0"
_MARKED = r"^(-?\d+\.\d{3})0e0$"

Grid = list[list]


class SheetPart(DelimitedPart):
    options = frozenset({"sheet", "header"})
    unit = "row"

    def __init__(self, path: Path, name: str, request: Request, space: Workspace) -> None:
        try:
            with _checked(path, name, space).open("rb") as file:
                grid = _choose_sheet(CalamineWorkbook.from_filelike(file), name, request, space)
        except BaseException as error:
            # A panic in calamine is no Exception, and its class cannot be imported.
            damage = CalamineError | zipfile.BadZipFile | zlib.error | EOFError | OverflowError
            if not isinstance(error, damage) and type(error).__name__ != "PanicException":
                raise
            raise InputError(
                f"{name} cannot be read as a workbook ({printable(error)}). If it is damaged or "
                "has a password, save it again as .xlsx or CSV."
            ) from None
        rows = [[_as_read(cell) for cell in row] for row in grid]
        if all(len(row) == 1 for row in rows):
            # A CSV file that Excel opened with the wrong delimiter sits whole in column A.
            text, delimiter = space.new_file(), None
            text.write_text("\n".join(row[0] for row in rows), encoding="utf-8")
        else:
            text, delimiter = write_csv(rows, space), ","
        super().__init__(text, name, replace(request, delimiter=delimiter), space)
        # Headings and copies come from the sheet's own cells, unless those were split.
        is_split = len(self.columns) > len(grid[0])
        self._grid = grid if request.is_copied and not is_split else []
        for i, cell in enumerate(grid[self._dialect.first_line - 1][: len(self.columns)]):
            if self.columns[i] == _as_read(cell).strip():
                self.columns[i] = _as_text(cell).strip()
        self.namers = dict.fromkeys(range(len(self.columns)), _unmarked)

    def whole(self, *, typed: bool) -> str:
        return self._rewritten_whole()

    def records(self) -> Iterator[list[str | None]]:
        if not self._grid:
            return super().records()
        rows = (self._grid[line - 1][: len(self.columns)] for line, _ in self._rows(whole=True))
        return ([_as_text(cell) or None for cell in row] for row in rows)

    def sample(self) -> list[list[str]]:
        return [[re.sub(_MARKED, r"\1", cell) for cell in row] for row in super().sample()]


def _unmarked(cell: str) -> str:
    return rf"regexp_replace({cell}, '{_MARKED}', '\1')"


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e21:
        return f"{Decimal(repr(cell)):.0f}"  # A long id is written in full.
    return str(cell)


def _as_read(cell: object) -> str:
    """Write a cell for the CSV that is counted. A copy takes `_as_text` instead."""
    text = _as_text(cell)
    if isinstance(cell, float) and text[-3:].isdigit() and text[-4:-3] == ".":
        return text + _SURE_POINT
    # With no line breaks in cells, lines are the sheet's rows.
    return text.replace("\r", " ").replace("\n", " ")


def _checked(path: Path, name: str, space: Workspace) -> Path:
    """Check a workbook's size. Return it, or a copy in which errors such as #N/A are text."""
    if not zipfile.is_zipfile(path):
        return path
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes. Save the sheet as CSV."
            )
        sheets = [member for member in members if "worksheets/" in member.filename]
        has_errors = False
        for sheet in sheets:
            rows = columns = 1
            for block in _whole_tags(archive, sheet):
                for letters in set(_CELL_COLUMN.findall(block)):
                    number = sum((c - 64) * 26**i for i, c in enumerate(letters[::-1]))
                    columns = max(columns, number)
                if last := _CELL_ROW.match(block):
                    rows = max(rows, int(last[1]))
                has_errors |= b't="e"' in block
            if rows * columns > min(MAX_EMPTY_CELLS + sheet.file_size, MAX_CELLS):
                raise InputError(
                    f"{name} has a sheet that spans {rows:,} rows and {columns:,} columns. "
                    "Delete any stray cell far from the table, or save the sheet as CSV."
                )
        if not has_errors:
            return path
        # Calamine would give them as empty cells, and a row of them would be skipped.
        with zipfile.ZipFile(copy := space.new_file(), "w") as mended:
            for member in members:
                with mended.open(member.filename, "w") as file:
                    for block in _whole_tags(archive, member):
                        file.write(_ERROR_CELL.sub(rb'\1t="str"', block))
        return copy


def _whole_tags(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield a member's bytes in blocks that end between tags."""
    with archive.open(member) as file:
        rest = b""
        while block := file.read(BLOCK):
            end = block.rfind(b">") + 1 or len(block)
            yield rest + block[:end]
            rest = block[end:]
        yield rest


def _choose_sheet(book: CalamineWorkbook, name: str, request: Request, space: Workspace) -> Grid:
    visible = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if request.sheet is not None:
        return _cells(book, _named_sheet(book.sheet_names, visible, str(request.sheet), name))
    grids = {sheet: _cells(book, sheet) for sheet in visible}
    filled = [sheet for sheet, grid in grids.items() if grid]
    if len(filled) < 2:
        return grids[filled[0]] if filled else []
    tables = [sheet for sheet in filled if _may_hold_predictions(grids[sheet])]
    if len(tables) != 1 or request.is_copied:  # A copy would lose any rows on the other sheets.
        raise InputError(
            f"{name} has the sheets {listing(filled, 20)}. "
            f"Choose one, as in {option('sheet', (tables or filled)[0])}."
        )
    space.note(f"{name}: read the sheet {listing(tables)}; {option('sheet')} chooses another.")
    return grids[tables[0]]


def _cells(book: CalamineWorkbook, sheet_name: str) -> Grid:
    """A merged cell speaks for every row that it spans, but a wide title is no row of names."""
    try:
        sheet = book.get_sheet_by_name(sheet_name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # an OpenDocument file
        sheet, merged = book.get_sheet_by_name(sheet_name, load_merged_cells=False), []
    grid: Grid = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in merged:
        if top >= len(grid) or column >= len(grid[top]) or grid[top][column] == "":
            continue
        for row in range(top + 1, min(bottom + 1, len(grid))):
            grid[row][column] = grid[top][column]
    return grid


def _may_hold_predictions(grid: Grid) -> bool:
    """Tell a table from a cover sheet or a few notes."""
    rows = [row for row in grid[:200] if sum(cell != "" for cell in row) > 1]
    numeric = sum(any(isinstance(cell, int | float) for cell in row) for row in rows)
    return numeric > 3 or any(vocabulary.count_known(map(str, row)) > 1 for row in rows)


def _named_sheet(sheets: list[str], visible: list[str], wanted: str, name: str) -> str:
    for sheet in sheets:
        if sheet.strip().casefold() == wanted.strip().casefold():
            return sheet
    if wanted.isdecimal() and 1 <= int(wanted) <= len(visible):
        return visible[int(wanted) - 1]
    raise InputError(
        f"{name} has no sheet {listing([wanted])}.{suggestion(wanted, sheets)} "
        f"Its sheets are {listing(sheets, 20)}."
    )
