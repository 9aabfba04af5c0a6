"""The members of lists and records, as columns such as `model.score` and `probability.1`.

They are found in a sample of the cells, and taken from all the rows in SQL.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from thresholds.sources import cells
from thresholds.sources.workspace import identifier, literal

MAX_ITEMS = 256
MAX_MEMBERS = 1_000
_LABEL_KEYS = ("label", "class", "class_name", "classname", "category", "name")
_SPARK_VECTOR = {"type", "size", "indices", "values"}
# A list of plain values as Python, NumPy or torch prints it. These suit both Python and DuckDB.
_FLAT = r"^\s*(?:[\w.]+\()?\[([^\[\]{}]*)\](?:[^\[\]]*\))?\s*$"
_ITEM = r"[^\s,]+"
_QUOTED_NUMBER = re.compile(
    r'(?<=[\[ ])"(-?(?:0|[1-9]\d*)(?:\.0|\.\d*[1-9])?(?:[eE][+-]?\d+)?)"(?!:)'
)
_PYTHON_TO_JSON = (
    (r"np\.\w+\(([^()]*)\)", r"\1"),
    ("'", '"'),
    (r": (?:None|nan)\b", ": null"),
    (r": (True|False)\b", r': "\1"'),
)


class Item(NamedTuple):
    position: int
    # A list of plain values must have this length, or its positions would mean something else.
    length: int | None = None


class Pair(NamedTuple):
    """The one record of a list whose `key` is `label`."""

    key: str
    label: str


class TwinKey(str):
    """A key that differs from another only in case, which DuckDB's structs do not tell apart."""


# The path from a cell to one of its members. A string is the key of a record.
Steps = tuple[str | Item | Pair, ...]


class Member(NamedTuple):
    steps: Steps
    suffix: str
    sample: list[str]


def as_text(value: object) -> str:
    """Write a cell as text, with lists and records as JSON and numbers in their shortest form."""
    if isinstance(value, dict | list) or _is_array(value):
        text = json.dumps(value, default=_plain, skipkeys=True, ensure_ascii=False)
        return _QUOTED_NUMBER.sub(r"\1", text)
    return "" if value is None else str(value)


def _is_array(value: object) -> bool:
    return bool(getattr(value, "ndim", None))


def _plain(value: Any) -> object:
    if not _is_array(value):
        return str(value)
    return list(value) if math.prod(value.shape) <= MAX_ITEMS else ["..."]  # An image, perhaps.


def members_in(sample: list[str]) -> list[Member]:
    """Find a column's members. It has none if most cells are plain, or as long as embeddings."""
    try:
        values = list(map(_parsed, sample))
        n_nested = len(values) - values.count(None)
        if not n_nested or 2 * n_nested < sum(not cells.is_missing(cell[:20]) for cell in sample):
            return []
        found = list(islice(_members(values, (), ""), MAX_MEMBERS + 1))
    except RecursionError:
        return []
    # A list of one number is read as that number.
    found = [m for m in found if any(not isinstance(s, Item) for s in m.steps) or len(found) > 1]
    return found if len(found) <= MAX_MEMBERS else []


def _parsed(cell: str) -> object:
    if "[" not in cell[:20] and "{" not in cell[:20]:
        return None
    if flat := re.match(_FLAT, cell):
        items = re.findall(_ITEM, flat[1]) if flat[1].count(",") < MAX_ITEMS else []
        return None if any(map(cells.is_word, items[:2])) else items
    for replacements in ((), _PYTHON_TO_JSON):
        for pattern, replacement in replacements:
            cell = re.sub(pattern, replacement, cell)
        try:
            return json.loads(cell, parse_float=str, parse_int=str)
        except ValueError:
            continue
    return None


def _members(values: list[Any], steps: Steps, suffix: str) -> Iterator[Member]:
    """Yield the members below `values`, which are what the steps lead to in each sampled row."""
    records = [value if isinstance(value, dict) else {} for value in values]
    lists = [value if isinstance(value, list) else [] for value in values]
    if keys := dict.fromkeys(key for record in records for key in record):
        if keys.keys() == _SPARK_VECTOR:
            yield from _members([r.get("values") for r in records], (*steps, "values"), suffix)
            return
        is_named = True
        if steps and isinstance(steps[-1], Pair):  # Its label names it, and a lone score too.
            del keys[steps[-1].key]
            is_named = len(keys) > 1
        spellings = Counter(map(str.lower, keys))
        for key in keys:
            step = TwinKey(key) if spellings[key.lower()] > 1 else key
            name = f"{suffix}.{key}" if is_named else suffix
            yield from _members([r.get(key) for r in records], (*steps, step), name)
    elif any(lists):
        for name, item, found in _items(lists):
            yield from _members(found, (*steps, item), f"{suffix}.{name}")
    elif steps:
        yield Member(steps, suffix, list(map(as_text, values)))


def _items(lists: list[list]) -> Iterator[tuple[str, Item | Pair, list]]:
    """Records with a label go by that, since the best often comes first. Others go by position."""
    lengths = set(map(len, lists)) - {0}
    items = [item for each in lists for item in each]
    if (longest := max(lengths)) > MAX_ITEMS:
        return
    if longest > 1 and (key := _label_key(items)):
        by_label = [{item[key]: item for item in each} for each in lists]
        if sum(map(len, by_label)) == len(items):
            for label in sorted({item[key] for item in items}):
                yield label, Pair(key, label), [each.get(label) for each in by_label]
        return
    is_plain = not any(isinstance(item, dict | list) for item in items)
    if is_plain and len(lengths) > 1:  # Tokens, perhaps.
        return
    for i in range(longest):
        found = [each[i] if i < len(each) else None for each in lists]
        yield str(i), Item(i, longest if is_plain else None), found


def _label_key(items: list) -> str | None:
    if not all(isinstance(item, dict) for item in items):
        return None
    keys = (key for word in _LABEL_KEYS for key in items[0] if key.lower() == word)
    return next((key for key in keys if all(isinstance(i.get(key), str) for i in items)), None)


def member_sql(cell: str, stored: str, steps: Steps) -> str:
    """Write SQL for a member of a cell of the stored type. It is NULL where the cell has none."""
    if steps and (stored in ("VARCHAR", "JSON") or any(isinstance(s, TwinKey) for s in steps)):
        cell = _from_text(cell if stored == "VARCHAR" else f"to_json({cell})::VARCHAR", steps)
    for step in steps:
        if isinstance(step, Pair):
            is_it = f"CAST(item[{literal(step.key)}] AS VARCHAR) = {literal(step.label)}"
            cell, step = f"list_filter({cell}, lambda item: {is_it})", Item(0, 1)
        if isinstance(step, str):
            cell = f"({cell})[{literal(step)}]"
        elif step.length is None:
            cell = f"({cell})[{step.position + 1}]"
        else:
            cell = f"({cell})[CASE WHEN len({cell}) = {step.length} THEN {step.position + 1} END]"
    return cell


def _from_text(cell: str, steps: Steps) -> str:
    if len(steps) == 1 and isinstance(steps[0], Item):
        return f"regexp_extract_all(regexp_extract({cell}, {literal(_FLAT)}, 1), {literal(_ITEM)})"
    text = cell
    for pattern, replacement in _PYTHON_TO_JSON:
        text = f"regexp_replace({text}, {literal(pattern)}, {literal(replacement)}, 'g')"
    text = f"CASE WHEN json_valid({cell}) THEN {cell} WHEN json_valid({text}) THEN {text} END"
    return f"json_transform({text}, {literal(json.dumps(type_holding([steps])))})"


def type_holding(paths: Iterable[Steps], leaf: str = "VARCHAR") -> str:
    """Return the least SQL type that has a `leaf` at the end of each of these paths."""
    keys: dict[str, list[Steps]] = {}
    items: list[Steps] = []
    for steps in paths:
        if not steps:
            return leaf
        if isinstance(steps[0], str):
            keys.setdefault(steps[0], []).append(steps[1:])
        else:
            items.append(steps[1:])
        if isinstance(steps[0], Pair):
            items.append((steps[0].key,))
    if items:
        return f"{type_holding(items, leaf)}[]"
    members = (f"{identifier(key)} {type_holding(below, leaf)}" for key, below in keys.items())
    return f"STRUCT({', '.join(members)})"
