"""The wanted cells of one part as they are stored, wherever in the part they are."""

from thresholds.core.errors import InputError
from thresholds.core.text import listing
from thresholds.sources.formats.nested import Steps, member_sql
from thresholds.sources.formats.opening import Field
from thresholds.sources.formats.parts import Part
from thresholds.sources.workspace import EngineError, literal, reading


class Scan:
    """`table` is SQL with a column for each field, and `r` too if the part is seekable."""

    def __init__(self, part: Part, fields: list[Field]) -> None:
        self.part, self.fields, self._is_spent = part, fields, False
        _require_columns(part, fields)
        kept = {field: part.layout[field.address[0]] for field in fields}
        # The part's own column for each field that is not a partition.
        self.stored = {field: own for field, own in kept.items() if isinstance(own, int)}
        with reading(part.name):
            try:
                self._plan()
            except EngineError:
                if not self.tidy():
                    raise

    @staticmethod
    def cell(field: Field) -> str:
        return f"raw_{field.alias}"

    @staticmethod
    def text(field: Field) -> str:
        """Without its currency sign, unless that stands between digits: 1€50 is not 150.

        An accounting format writes zero as a sign and a dash, and a negative amount in brackets.
        """
        text, sign = f"CAST({Scan.cell(field)} AS VARCHAR)", field.currency
        if sign is None:
            return text
        unsigned = f"replace({text}, {literal(sign)}, '')" if sign else text
        number = rf"regexp_replace({unsigned}, '^\s*\(\s*([0-9].*)\)\s*$', '-\1')"
        if not sign:
            return number
        inside = literal(rf"[0-9].*\Q{sign}\E.*[0-9]")
        zero = literal(rf"[\s\xa0]*(?:\Q{sign}\E[\s\xa0]*-|-[\s\xa0]*\Q{sign}\E)[\s\xa0]*")
        return f"""CASE WHEN regexp_matches({text}, {inside}) THEN {text}
            WHEN regexp_full_match({text}, {zero}) THEN '0' ELSE {number} END"""

    def rows(self, before: str, after: str = "") -> list[tuple]:
        """The result of a query, given as what comes before and after its FROM clause."""
        if self._is_spent:
            self._plan()
        self._is_spent = self.part.scans_once
        return self.part.space.rows(f"{before} FROM {self.table} {after}")

    def tidy(self) -> bool:
        if is_tidied := self.part.tidy():
            self._plan()
        return is_tidied

    def _plan(self) -> None:
        part, wanted = self.part, dict[int, dict[Steps, bool]]()
        for field, own in self.stored.items():
            if problem := part.unusable.get(own):
                raise InputError(f"{part.name}: the column {listing([field.name])} {problem}")
            ways, steps = wanted.setdefault(own, {}), field.address[1]
            ways[steps] = ways.get(steps, True) and field.kind == "number"
        table = part.scan(wanted or {0: {(): False}})
        has_members = any(field.address[1] for field in self.fields)
        types = part.space.types(f"FROM {table}") if has_members else {}

        def sql(field: Field) -> str:
            column, steps = field.address
            own = part.layout[column]
            cell = literal(own) if isinstance(own, str) else f"c{own}"
            if field.kind == "text" and isinstance(own, int) and own in part.namers and not steps:
                return part.namers[own](cell)
            return member_sql(cell, types.get(cell, "VARCHAR"), steps)

        cells = ", ".join(f"{sql(field)} AS {self.cell(field)}" for field in self.fields)
        self.table = f"(SELECT {cells}{', r' * part.seekable} FROM {table})"
        self.types = dict(zip(self.fields, part.space.types(self.table).values(), strict=False))


def _require_columns(part: Part, fields: list[Field]) -> None:
    """Parts may differ in the columns that are not used."""
    source, columns = fields[0].source, {field.address[0] for field in fields}
    is_kin = not columns.isdisjoint(part.layout)
    for column in sorted(columns - part.layout.keys()):
        own = part.add_column(source.headings[column]) if is_kin else None
        if own is None:
            other = next(other for other in source.parts if column in other.layout)
            raise InputError(
                f"The parts of {source.name} have different columns: {other.name} has "
                f"{listing([source.columns[column]])}, but {part.name} has "
                f"{listing(part.columns, 12) if any(part.columns) else 'none in that place'}. "
                "Give a pattern that matches only the parts of one table."
            )
        part.layout[column] = own
