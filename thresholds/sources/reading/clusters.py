"""Columns of cluster ids: how one is read, and how one that was overlooked is noticed."""

from collections.abc import Collection

from thresholds.inputs.clusters import is_named_like_id
from thresholds.sources import cells
from thresholds.sources.formats.opening import Field, Source
from thresholds.sources.formats.parts import Part
from thresholds.sources.reading.parsing import id_cell
from thresholds.sources.reading.scanning import Scan
from thresholds.sources.workspace import EngineError, Workspace, literal

_HEAVY_REPEATS = 2  # the rows in the average row's cluster
_ROWS_LOOKED_AT = 1_000_000


def cluster_numbers(cell: str) -> str:
    """SQL for a number that stands for an id, or NULL for a missing one.

    Ids may be too many to list, so they are hashed. Two that collided would only widen the bounds.
    """
    text = id_cell(f"CAST({cell} AS VARCHAR)")
    missing = ", ".join(map(literal, sorted(cells.MISSING | {"none"})))
    return f"CASE WHEN lower({text}) NOT IN ({missing}) THEN hash({text}) END"


def repeated_ids(source: Source, taken: Collection[int], space: Workspace) -> str | None:
    """The first unused column that is named like an id and repeats heavily."""
    for column, name in enumerate(source.columns):
        if column in taken or not is_named_like_id(name):
            continue
        field, ids = Field(source, column, "text"), space.new_name()
        space.rows(f"CREATE TABLE {ids} (id UBIGINT)")
        room = _ROWS_LOOKED_AT
        for part in source.parts:
            own = part.layout.get(field.address[0])
            if room and own is not None and own not in part.unusable:
                room -= _copy_ids(part, field, ids, room)
        sizes = f"SELECT count(*) AS size FROM {ids} WHERE id IS NOT NULL GROUP BY id"
        [(n_ids, usual)] = space.rows(
            f"SELECT count(*), sum(size * size) / sum(size) FROM ({sizes})"
        )
        space.rows(f"DROP TABLE {ids}")
        if n_ids > 2 and usual >= _HEAVY_REPEATS:
            return name
    return None


def _copy_ids(part: Part, field: Field, table: str, most: int) -> int:
    """Add a part's first ids to a table, and say how many they are."""
    scan = Scan(part, [field])
    insert = f"INSERT INTO {table} SELECT {cluster_numbers(scan.cell(field))}"
    while True:
        try:
            [(n_rows,)] = scan.rows(insert, f"LIMIT {most}")
            return n_rows
        except EngineError:
            if not scan.tidy():
                raise
