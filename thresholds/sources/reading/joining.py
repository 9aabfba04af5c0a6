"""Columns of ids: matching the rows of several sources, and telling which rows form clusters."""

from collections.abc import Collection

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option, plural
from thresholds.inputs.clusters import is_named_like_id
from thresholds.inputs.groups import in_order
from thresholds.sources import cells
from thresholds.sources.formats.opening import Field, Source
from thresholds.sources.reading.choosing import Plan
from thresholds.sources.reading.loading import Loaded, Scan, Segment, id_cell, label_coding
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace, literal
from thresholds.stats.designs import SamplingWeights

_EXAMPLES = 3
_HEAVY_REPEATS = 2  # the rows in the average row's cluster
ROWS_LOOKED_AT = 1_000_000


def join(plan: Plan, loads: list[Loaded], request: Request, space: Workspace) -> Loaded:
    """Return the rows of the first source, in its order, and then those that have only a label."""
    if len(loads) == 1:
        return loads[0]
    if request.same_order:
        _check_same_order(plan.sources, loads)
    tables = {
        source: keyed(loaded, [field for field in plan.ids if field.source is source], space)
        for source, loaded in zip(plan.sources, loads, strict=True)
    }
    first, *others = plan.sources
    types = {alias: kind for loaded in loads for alias, kind in loaded.types.items()}
    joins = " ".join(f"FULL JOIN {tables[source]} USING (key)" for source in others)
    joined = space.new_name()
    if plan.ids:
        for source in others:
            _check_ids(tables, source, request, plan, space)
    [(n_rows,)] = space.rows(
        f"CREATE TABLE {joined} AS SELECT key, {', '.join(types)} "
        f"FROM {tables[first]} {joins} ORDER BY {tables[first]}.r, {tables[others[-1]]}.r"
    )
    for table in tables.values():
        space.rows(f"DROP TABLE {table}")

    def place(row: int) -> str:
        [(key,)] = space.rows(f"SELECT key FROM {joined} WHERE rowid = {row}")
        return f"id {listing([key])}" if plan.ids else f"row {key:,}"

    query = f"SELECT rowid AS r, * FROM {joined}"
    loaded = Loaded([Segment(query, n_rows, first.name, place)], types, space)
    for field, copy in plan.copies:
        _check_copy(loaded, field, copy, request)
    return loaded


def id_text(fields: list[Field]) -> str:
    """Return SQL for an id of one column or several, which is NULL if any of them is empty."""
    texts = [f"nullif({id_cell(field.alias)}, '')" for field in fields]
    if len(texts) == 1:
        return texts[0]
    return " || ', ' || ".join(f"replace({each}, ',', ',,')" for each in texts)


def keyed(loaded: Loaded, ids: list[Field], space: Workspace) -> str:
    """Make a table with a checked column `key`: the id, or else the number of the row."""
    key = id_text(ids) if ids else "r + 1"
    table = loaded.gather(lambda rows: f"SELECT {key} AS key, * FROM {rows}")
    if not ids:
        return table
    name = f"{ids[0].source.name}: the id in {listing([field.name for field in ids])}"
    [(count, first)] = space.rows(f"SELECT count(*), min(r) FROM {table} WHERE key IS NULL")
    if count:
        raise InputError(
            f"{name} is empty in {plural(count, 'row')}, first on {loaded.locate(first)}. "
            "Every row needs an id."
        )
    repeated = f"SELECT key FROM {table} GROUP BY key HAVING count(*) > 1"
    count, examples = _count_keys(repeated, space)
    if count:
        raise InputError(
            f"{ids[0].source.name} repeats {plural(count, 'id')}, such as {examples}. Rows can be "
            f"matched only on an id that is unique; {option('id')} can name several columns."
        )
    return table


def _count_keys(keys: str, space: Workspace) -> tuple[int, str]:
    """Return how many keys a query gives, and a few of them in words."""
    [(count, first)] = space.rows(f"SELECT count(*), min(key, {_EXAMPLES}) FROM ({keys})")
    return count, listing(first or [])


def _check_ids(
    tables: dict[Source, str], other: Source, request: Request, plan: Plan, space: Workspace
) -> None:
    """Refuse ids that only one of the first source and another has, unless the request allows."""
    first, problems = plan.sources[0], {}
    for has, lacks in ((first, other), (other, first)):
        unmatched = f"FROM {tables[has]} ANTI JOIN {tables[lacks]} USING (key)"
        count, examples = _count_keys(unmatched, space)
        if count:
            problems[has] = (
                f"{has.name} has {plural(count, 'id')} that {lacks.name} lacks, such as {examples}."
            )
    if not problems:
        return
    is_truth = request.labels is not None and other is plan.sources[-1]
    if is_truth and first not in problems:
        return _check_unscored(problems[other], plan, request)
    if other in problems or not is_truth:
        raise InputError(" ".join([*problems.values(), "Both must hold the same rows."]))
    if request.nan_policy != "omit" and request.time is None:
        drop = option("nan_policy", "omit")
        raise InputError(f"{problems[first]} If only some rows were labelled, use {drop}.")
    is_sampled = isinstance(request.provenance.design, SamplingWeights)
    if plan.weight and plan.weight.source is other and not is_sampled:
        raise InputError(
            f"{problems[first]} Those have no weight, so they would not count at all. If the "
            f"weights stand for them too, give {option('weight_kind', 'sampling')}. Otherwise "
            f"move {listing([plan.weight.name])} to {first.name}."
        )


def _check_unscored(problem: str, plan: Plan, request: Request) -> None:
    """A label with no row of scores is a row without a score, if that is all that it lacks."""
    if request.nan_policy != "unflagged":
        keep = option("nan_policy", "unflagged")
        raise InputError(
            f"{problem} If they got no score, count them as never flagged with {keep}."
        )
    for field in filter(None, [plan.weight, plan.cluster, plan.value, *plan.by]):
        if field.source is not plan.sources[-1]:
            raise InputError(
                f"{problem} They need {listing([field.name])} too, so move that column from "
                f"{field.source.name} to the labels."
            )


def _check_same_order(sources: list[Source], loads: list[Loaded]) -> None:
    if len({loaded.rows for loaded in loads}) > 1:
        rows = [plural(loaded.rows, "row") for loaded in loads]
        sizes = ", and ".join(f"{s.name} has {n}" for s, n in zip(sources, rows, strict=True))
        raise InputError(f"{sizes}. With {option('same_order', True)} these must agree.")
    for source in sources:
        names = [part.name for part in source.parts]
        if in_order(names)[0] != names:
            raise InputError(
                f"The parts of {source.name} have one order by name and another by number: "
                f"{listing(names, 4)}. Pad their numbers with zeros, or use {option('id')}."
            )


def _check_copy(joined: Loaded, field: Field, copy: Field, request: Request) -> None:
    """A column that two sources have must be the same in both."""
    if field.kind == "label":
        coding = label_coding(joined, [field, copy], request.classes)
        codes = str(coding.codes.tolist())
        differs = " <> ".join(f"{codes}[{coding.numbering(f.alias)} + 1]" for f in (field, copy))
        what, remedy = "labels", "Models are compared on the same labels."
    elif field.kind == "number":  # but for rounding, since one may be in single precision
        gap = f"({field.alias}::DOUBLE - {copy.alias}::DOUBLE)"
        differs = f"isfinite({gap}) AND abs({gap}) > 1e-6 * abs({field.alias}::DOUBLE)"
        what = "weights" if field.currency is None else "amounts"
        remedy = "Make them agree, or keep them in one file."
    else:
        differs = f"{id_text([field])} <> {id_text([copy])}"
        what = f"ids ({listing([field.name])})"
        remedy = f"Match rows by {option('id', field.name)}, or rename one if they are unrelated."
    [segment] = joined.segments
    count, examples = _count_keys(f"FROM ({segment.query}) WHERE {differs}", joined.space)
    if count:
        raise InputError(
            f"The {what} in {field.source.name} and {copy.source.name} disagree for "
            f"{plural(count, 'id' if request.ids else 'row')}, such as {examples}. {remedy}"
        )


def cluster_numbers(cell: str) -> str:
    """Return SQL for a number that stands for an id, or NULL for a missing one.

    Ids may be too many to list, so they are hashed. Two that collided would only widen the bounds.
    """
    text = f"CAST({cell} AS VARCHAR)"
    missing = ", ".join(map(literal, sorted(cells.MISSING | {"none"})))
    # Most ids end in a digit. Those are not missing, and seldom need tidying, which is slow.
    is_tidy = f"{text}[-1] BETWEEN '0' AND '9' AND {text} BETWEEN '!' AND '~'"
    tidied = id_cell(text)
    return f"""CASE WHEN {is_tidy} AND NOT contains({text}, '.0') THEN hash({text})
        WHEN NOT list_contains([{missing}], lower({tidied})) THEN hash({tidied}) END"""


def id_fields(source: Source, taken: Collection[int]) -> list[Field]:
    """Make a field of `cluster_numbers` for each unused column that is named like an id."""
    return [
        Field(source, column, "id", parse=lambda cell, _: cluster_numbers(cell))
        for column, name in enumerate(source.columns)
        if column not in taken and is_named_like_id(name)
    ]


def first_ids(field: Field, space: Workspace) -> np.ndarray:
    """Read the first rows of one of the `id_fields`, from whichever parts have it."""
    field, ids, room = Field(field.source, field.column, "text"), space.new_name(), ROWS_LOOKED_AT
    space.rows(f"CREATE TABLE {ids} (id UBIGINT)")
    insert = f"INSERT INTO {ids} SELECT {cluster_numbers(Scan.cell(field))}"
    for part in field.source.parts:
        own = part.layout.get(field.address[0])
        if room and own is not None and own not in part.unusable:
            [(n_rows,)] = Scan(part, [field]).rows(insert, f"LIMIT {room}")
            room -= n_rows
    [found] = space.arrays(f"FROM {ids}")
    space.rows(f"DROP TABLE {ids}")
    return found


def repeats_heavily(ids: np.ndarray) -> bool:
    """Count the pairs of rows that share an id. Most files have none, which is quickly seen."""
    ids = np.sort(np.ma.compressed(ids))
    repeats = ids[1:][ids[1:] == ids[:-1]]
    sizes = np.unique(repeats, return_counts=True)[1] + 1
    pairs = int(sizes @ (sizes - 1))  # each in both orders
    return len(ids) - len(repeats) > 2 and len(ids) + pairs >= _HEAVY_REPEATS * len(ids)
