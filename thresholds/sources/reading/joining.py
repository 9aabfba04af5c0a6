"""Match the rows of several sources by id. Every id must be in every source exactly once."""

from thresholds.core.errors import InputError
from thresholds.core.text import listing, plural
from thresholds.sources.reading.coding import label_coding
from thresholds.sources.reading.loading import Loaded, Segment
from thresholds.sources.reading.parsing import trimmed
from thresholds.sources.reading.planning import Plan, Use
from thresholds.sources.workspace import Workspace

_EXAMPLES = 3


def alias_in(plan: Plan, use: Use) -> str:
    """A column's name in the table that `join` returns."""
    index = next(i for i, source in enumerate(plan.sources) if source is use.source)
    return use.field.alias if index == 0 else f"s{index}_{use.field.alias}"


def join(plan: Plan, loads: list[Loaded], many_labels: bool, space: Workspace) -> Loaded:
    """The rows come in the order of the first source."""
    if len(loads) == 1:
        return loads[0]
    tables = [_keyed(loaded, use, space) for loaded, use in zip(loads, plan.ids, strict=True)]
    selected, types = [], {}
    for table, source, loaded in zip(tables, plan.sources, loads, strict=True):
        for use in plan.uses(source):
            if (alias := alias_in(plan, use)) not in types:
                selected.append(f"{table}.{use.field.alias} AS {alias}")
                types[alias] = loaded.types[use.field.alias]
    joined = space.new_name()
    joins = " ".join(f"JOIN {table} USING (key)" for table in tables[1:])
    space.rows(
        f"CREATE TABLE {joined} AS SELECT key, {', '.join(selected)} "
        f"FROM {tables[0]} {joins} ORDER BY {tables[0]}.r"
    )
    [(rows,)] = space.rows(f"SELECT count(*) FROM {joined}")
    if any(loaded.rows != rows for loaded in loads):
        for table, use in zip(tables[1:], plan.ids[1:], strict=True):
            _check_same_ids((tables[0], plan.ids[0]), (table, use), space)
    for table in tables:
        space.rows(f"DROP TABLE {table}")

    def place(row: int) -> str:
        [(key,)] = space.rows(f"SELECT key FROM {joined} WHERE rowid = {row}")
        return f"id {listing([key])}"

    query = f"SELECT rowid AS r, * FROM {joined}"
    loaded = Loaded([Segment(query, rows, plan.sources[0].name, place)], types)
    for index, copy in plan.copies:
        _check_same_labels(plan, loaded, plan.labels[index], copy, many_labels, space)
    return loaded


def _keyed(loaded: Loaded, use: Use, space: Workspace) -> str:
    """A table with a checked column `key`. pandas turns the id 7 into 7.0, which is the same id."""
    cell = use.field.alias
    whole = rf"regexp_replace({trimmed(cell)}, '^(-?[0-9]+)\.0$', '\1')"
    key = f"coalesce(CASE WHEN contains({cell}, '.0') THEN {whole} ELSE {trimmed(cell)} END, '')"
    table = loaded.gather(lambda rows: f"SELECT {key} AS key, * FROM {rows}", space)
    name = f"{use.source.name}: the column {listing([use.name])}"
    [(count, first)] = space.rows(f"SELECT count(*), min(r) FROM {table} WHERE key = ''")
    if count:
        raise InputError(
            f"{name} is empty in {plural(count, 'row')}, first on {loaded.locate(first)}. "
            "Every row needs an id."
        )
    count, examples = _some(f"SELECT key FROM {table} GROUP BY key HAVING count(*) > 1", space)
    if count:
        raise InputError(
            f"{name} repeats {plural(count, 'id')}, such as {examples}. "
            "Rows can be matched only on an id that is unique."
        )
    return table


def _some(keys: str, space: Workspace) -> tuple[int, str]:
    [(count, first)] = space.rows(f"SELECT count(*), min(key, {_EXAMPLES}) FROM ({keys})")
    return count, listing(first or [])


def _check_same_ids(first: tuple[str, Use], second: tuple[str, Use], space: Workspace) -> None:
    problems = []
    for (table, use), (other_table, other) in ((first, second), (second, first)):
        count, examples = _some(f"FROM {table} ANTI JOIN {other_table} USING (key)", space)
        if count:
            problems.append(
                f"{use.source.name} has {plural(count, 'id')} that {other.source.name} lacks, "
                f"such as {examples}."
            )
    if problems:
        raise InputError(" ".join([*problems, "Both must hold the same rows."]))


def _check_same_labels(
    plan: Plan, joined: Loaded, label: Use, copy: Use, many: bool, space: Workspace
) -> None:
    a, b = alias_in(plan, label), alias_in(plan, copy)
    both = f"unnest([CAST({a} AS VARCHAR), CAST({b} AS VARCHAR)])"
    coding = label_coding(joined, both, copy.source.name, copy.name, many, space)
    codes = str(coding.codes.tolist())
    first, second = (f"{codes}[{coding.numbering(alias)} + 1]" for alias in (a, b))
    query = joined.segments[0].query
    count, examples = _some(f"FROM ({query}) WHERE {first} <> {second}", space)
    if count:
        raise InputError(
            f"The labels in {label.source.name} and {copy.source.name} disagree for "
            f"{plural(count, 'id')}, such as {examples}. Models are compared on the same labels."
        )
