"""A part is one file or in-memory table. Each format has a subclass that DuckDB can scan."""

from collections.abc import Callable, Collection, Iterator, Mapping

from thresholds.core.errors import InputError
from thresholds.sources.formats.nested import Steps
from thresholds.sources.workspace import Workspace

MAX_COLUMNS = 50_000
SAMPLE_ROWS = 600
SAMPLE_CELLS = 200_000

# The columns to scan, each with the steps to its wanted members. No steps means the cell itself.
Wanted = Mapping[int, Collection[Steps]]


def sample_size(width: int) -> int:
    return max(20, min(SAMPLE_ROWS, SAMPLE_CELLS // max(width, 1)))


def check_width(width: int, name: str) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"{name} has more than {MAX_COLUMNS:,} columns. Save only the ones needed, "
            "with a row for each case."
        )


class Part:
    # The fields of the request that have an effect on this kind of part.
    options: frozenset[str] = frozenset()
    # Whether `scan` has a column `r` of row numbers, by which a range is read cheaply.
    seekable = False
    # Whether comments, empty rows or the header again may stand among the rows.
    may_have_stray_rows = False
    # Whether each query needs a `scan` of its own.
    scans_once = False
    is_text = False
    # Whether `scan_doubles` takes a stray `true` for the number 1, and `false` for 0.
    parses_booleans = False
    # The codec that its text came in. Formats that are not text keep this default.
    encoding = "utf-8"

    def __init__(self, name: str, columns: list[str], rows: int, space: Workspace) -> None:
        check_width(len(columns), name)
        self.name = name
        self.columns = columns
        self.estimated_rows = rows
        self.space = space
        # For each column of the whole source that it has: its position, or a partition's text.
        self.layout: dict[int, int | str] = {}
        # For a column that is not stored as it is shown: from SQL for a cell to SQL for its text.
        self.namers: dict[int, Callable[[str], str]] = {}
        # Why a column cannot be used, as the end of a sentence about it.
        self.unusable: dict[int, str] = {}
        # For each record that only a copy keeps, such as an empty one: how many rows precede it.
        self.fillers: list[int] = []
        # The columns whose numbers are float16, a type that DuckDB lacks.
        self.halves: set[int] = set()
        # The names of the values that a JSON document has outside its table, if it is copied.
        self.outside: list[str] = []

    def scan(self, wanted: Wanted) -> str:
        """Return SQL for a table that has at least the wanted columns. Column i is named ci."""
        raise NotImplementedError

    def scan_doubles(self, wanted: Wanted, doubles: Collection[int]) -> str:
        """Scan with some columns parsed as they are split off, which is quicker than from text.

        Each is DOUBLE only if the scan would fail at any cell that is no number or Boolean.
        """
        return self.scan(wanted)

    def count_rows(self) -> int:
        """Return about how many rows there are, as closely as is cheap."""
        return self.estimated_rows

    def whole(self, *, typed: bool) -> str:
        """Scan every record and column unchanged, for a copy. Unless `typed`, that is text."""
        return self.scan({column: [()] for column in range(len(self.columns))})

    def records(self) -> Iterator[list[str | None]]:
        """Yield the cells of `whole` as text. Only a part that `is_text` can."""
        raise NotImplementedError

    def sample(self) -> list[list[str]]:
        """Return some rows as text, from across the part where that is cheap."""
        raise NotImplementedError

    def place(self, row: int) -> str:
        """Say where a row is, for a message."""
        return f"row {row + 1:,}"

    def tidy(self) -> bool:
        """Turn to a slower, more tolerant way to read, and say whether there was one."""
        return False

    def agrees_on(self, rows: int) -> bool:
        """Tell whether a scan that gave this many rows gave all that are present."""
        return rows == self.estimated_rows

    def add_column(self, name: str) -> int | None:
        """Add a column of missing values and return its position, if the format omits those."""
        return None
