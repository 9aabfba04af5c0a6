"""Match the rows of several sources, by an id that each holds once or by their order."""

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option, plural
from thresholds.inputs.names import in_order
from thresholds.sources import vocabulary
from thresholds.sources.formats.opening import Field, Source
from thresholds.sources.reading.loading import Loaded, Segment, label_coding
from thresholds.sources.reading.parsing import id_cell
from thresholds.sources.reading.planning import Plan
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace

_EXAMPLES = 3


def join(plan: Plan, loads: list[Loaded], request: Request, space: Workspace) -> Loaded:
    """The rows of the first source, in its order. Only the labels may be for a part of them."""
    if len(loads) == 1:
        return loads[0]
    if request.same_order:
        _check_same_order(plan.sources, loads, space)
    tables = {
        source: keyed(loaded, [field for field in plan.ids if field.source is source], space)
        for source, loaded in zip(plan.sources, loads, strict=True)
    }
    first, *others = plan.sources
    types = {alias: kind for loaded in loads for alias, kind in loaded.types.items()}
    joins = " ".join(f"LEFT JOIN {tables[source]} USING (key)" for source in others)
    joined = space.new_name()
    for source in others if plan.ids else ():
        _check_ids(tables, first, source, request, plan, space)
    space.rows(
        f"CREATE TABLE {joined} AS SELECT key, {', '.join(types)} "
        f"FROM {tables[first]} {joins} ORDER BY {tables[first]}.r"
    )
    for table in tables.values():
        space.rows(f"DROP TABLE {table}")

    def place(row: int) -> str:
        [(key,)] = space.rows(f"SELECT key FROM {joined} WHERE rowid = {row}")
        return f"id {listing([key])}" if plan.ids else f"row {key:,}"

    query = f"SELECT rowid AS r, * FROM {joined}"
    loaded = Loaded([Segment(query, loads[0].rows, first.name, place)], types, space)
    for index, copy in plan.copies:
        _check_same_labels(loaded, plan.labels[index], copy, request)
    for copy in plan.value_copies:
        assert plan.value is not None
        _check_same_amounts(loaded, plan.value, copy, request)
    return loaded


def id_text(fields: list[Field]) -> str:
    """SQL for an id of one column or several, which is NULL if any of them is empty."""
    texts = [f"nullif({id_cell(field.alias)}, '')" for field in fields]
    if len(texts) == 1:
        return texts[0]
    return " || ', ' || ".join(f"replace({each}, ',', ',,')" for each in texts)


def keyed(loaded: Loaded, ids: list[Field], space: Workspace) -> str:
    """A table with a checked column `key`: the id, or else the number of the row."""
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
    count, examples = _some(f"SELECT key FROM {table} GROUP BY key HAVING count(*) > 1", space)
    if count:
        raise InputError(
            f"{ids[0].source.name} repeats {plural(count, 'id')}, such as {examples}. Rows can be "
            f"matched only on an id that is unique; {option('id')} can name several columns."
        )
    return table


def _some(keys: str, space: Workspace) -> tuple[int, str]:
    [(count, first)] = space.rows(f"SELECT count(*), min(key, {_EXAMPLES}) FROM ({keys})")
    return count, listing(first or [])


def _check_ids(
    tables: dict[Source, str],
    first: Source,
    other: Source,
    request: Request,
    plan: Plan,
    space: Workspace,
) -> None:
    problems = {}
    for has, lacks in ((first, other), (other, first)):
        count, examples = _some(f"FROM {tables[has]} ANTI JOIN {tables[lacks]} USING (key)", space)
        if count:
            problems[has] = (
                f"{has.name} has {plural(count, 'id')} that {lacks.name} lacks, such as {examples}."
            )
    if not problems:
        return
    if other in problems or request.labels is None or other is not plan.sources[-1]:
        raise InputError(" ".join([*problems.values(), "Both must hold the same rows."]))
    if request.origin.nan_policy != "omit":
        drop = option("nan_policy", "omit")
        raise InputError(f"{problems[first]} If only some rows were labelled, use {drop}.")
    if plan.weight and plan.weight.source is other:
        space.note(
            f"The weights in {other.name} must stand for the rows that it lacks too. Those have "
            "no weight, so they are not tested for being missing at random."
        )


def _check_same_order(sources: list[Source], loads: list[Loaded], space: Workspace) -> None:
    if len({loaded.rows for loaded in loads}) > 1:
        sizes = (
            f"{s.name} has {plural(each.rows, 'row')}"
            for s, each in zip(sources, loads, strict=True)
        )
        raise InputError(
            f"{', and '.join(sizes)}. With {option('same_order', True)} these must agree."
        )
    for source in sources:
        names = [part.name for part in source.parts]
        if in_order(names)[0] != names:
            space.note(
                f"The parts of {source.name} were read in the order {listing(names, 4)}. If their "
                "numbers give the order of the rows, pad those with zeros."
            )
    shared = set.intersection(*(set(source.headings) for source in sources))
    if ids := sorted(filter(vocabulary.is_id, shared)):
        space.note(
            f"Rows are matched by their order, and the column {listing(ids[:1])} is not checked. "
            f"If it identifies a row, {option('id', ids[0])} is safer."
        )


def _check_same_labels(joined: Loaded, label: Field, copy: Field, request: Request) -> None:
    coding = label_coding(joined, [label, copy], request.classes)
    codes = str(coding.codes.tolist())
    first, second = (f"{codes}[{coding.numbering(field.alias)} + 1]" for field in (label, copy))
    if found := _disagreement(joined, label, copy, f"{first} <> {second}", request):
        raise InputError(f"The labels in {found}. Models are compared on the same labels.")


def _check_same_amounts(joined: Loaded, value: Field, copy: Field, request: Request) -> None:
    """But for rounding, since one file may hold them in single precision."""
    gap = f"({value.alias}::DOUBLE - {copy.alias}::DOUBLE)"
    differs = f"isfinite({gap}) AND abs({gap}) > 1e-6 * abs({value.alias}::DOUBLE)"
    if found := _disagreement(joined, value, copy, differs, request):
        raise InputError(f"The amounts in {found}. Make them agree, or keep them in one file.")


def _disagreement(joined: Loaded, one: Field, other: Field, test: str, request: Request) -> str:
    """Which rows of two files meet an SQL `test`, in words; empty if none does."""
    count, examples = _some(f"FROM ({joined.segments[0].query}) WHERE {test}", joined.space)
    rows = plural(count, "id" if request.ids else "row")
    found = f"{one.source.name} and {other.source.name} disagree for {rows}, such as {examples}"
    return found if count else ""
