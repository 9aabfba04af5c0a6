"""How the names of groups and classes are crossed, shown and ordered."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import listing, printable
from thresholds.inputs.arrays import check_indexes, named_columns
from thresholds.inputs.labels import Coded, Label, encode
from thresholds.inputs.spelling import CROSS, NO_GROUP, group_key, require_distinct_keys

By = str | tuple[str, ...] | None  # the column of groups, or the columns that are crossed
_Reader = Callable[[str], float | datetime | tuple[int, ...]]

_DATE_FORMATS = (
    *("%Y-%m", "%Y/%m", "%Y/%m/%d", "%Y-%m-%d", "%m/%Y", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y"),
    *("%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%b", "%B"),
)
_PERIOD = re.compile(r"(\d{4})[- ]?[QWH](\d{1,2})", re.IGNORECASE)


class Crossed(tuple[Label, ...]):
    """A group's values in several columns. As text it is such as "north / female"."""

    def __str__(self) -> str:
        return CROSS.join(map(_part, self))


def _part(name: Label) -> str:
    """Write one column's value, in quotes where it could be taken for two parts, or for none."""
    key = group_key(name)
    is_unclear = name == NO_GROUP or re.search(r'^"| /|/ ', key)
    return json.dumps(key, ensure_ascii=False) if is_unclear else key


def name_list(names: Iterable[object]) -> str:
    return listing([group_key(name) for name in names])


def shown_name(name: object) -> str:
    return printable(group_key(name), 40) or '""'


def in_order(names: Sequence[Label]) -> tuple[list[Label], bool]:
    """Sort the names with None last, and say whether that is by value, as numbers or dates."""
    if crossed := [name for name in names if isinstance(name, Crossed)]:
        orders = [in_order(list(dict.fromkeys(each)))[0] for each in zip(*crossed, strict=True)]
        ranks = [{value: rank for rank, value in enumerate(order)} for order in orders]
        crossed.sort(key=lambda name: [own[part] for own, part in zip(ranks, name, strict=True)])
        return [*crossed], False
    named: list[Label] = [name for name in names if name is not None]
    last: list[Label] = [None] if len(named) < len(names) else []
    dates: list[_Reader] = [partial(_date, pattern) for pattern in _DATE_FORMATS]
    orders = _orders(named, _number) or _orders(named, datetime.fromisoformat, _period, *dates)
    # 01/02/2025 can be read two ways, and then no order is claimed unless both agree.
    if orders and all(order == orders[0] for order in orders):
        return orders[0] + last, True
    return sorted(named, key=_natural) + last, False


def _orders(names: list[Label], *readers: _Reader) -> list[list[Label]]:
    """Return the order that each reader gives, if it can read every name."""
    orders = []
    for read in readers:
        with suppress(ValueError, TypeError):
            orders.append(sorted(names, key=lambda name: read(group_key(name))))
    return orders


def _number(name: str) -> float:
    value = int(name) if name.isdecimal() else float(name)
    if math.isnan(value):
        raise ValueError(name)
    return value


def _date(pattern: str, name: str) -> datetime:
    return datetime.strptime(name, pattern)


def _period(name: str) -> tuple[int, ...]:
    """Read a quarter, week or half-year, such as 2025Q1."""
    match = _PERIOD.fullmatch(name)
    if match is None:
        raise ValueError(name)
    return tuple(map(int, match.groups()))


def _natural(name: Label) -> list[int | str]:
    """Return a sort key that puts fold2 before fold10."""
    pieces = re.split(r"([0-9]{1,30})", group_key(name).casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def one_or_all(columns: Sequence[str]) -> By:
    """Return None for no column of groups, the name of one, or a tuple of several."""
    return tuple(columns) if len(columns) > 1 else next(iter(columns), None)


class Crossing:
    """Numbers the combinations that occur in some columns, alike for any batch of their rows."""

    def __init__(self, columns: Sequence[Coded]) -> None:
        values = [[None, *column.values] for column in columns]
        for own in values:
            require_distinct_keys(own[1:], "groups")
        self._shape = tuple(map(len, values))
        if math.prod(self._shape) >= 2**63:
            raise InputError("The columns of groups have too many values to cross. Cross fewer.")
        self._seen = np.unique(self._numbers(columns))
        places = zip(values, np.unravel_index(self._seen, self._shape), strict=True)
        parts = ([own[place] for place in each.tolist()] for own, each in places)
        self._names = list(map(Crossed, zip(*parts, strict=True)))

    def _numbers(self, columns: Sequence[Coded]) -> Array:
        places = [column.codes.astype(np.intp) + 1 for column in columns]
        return np.asarray(np.ravel_multi_index(places, self._shape))

    def groups(self, columns: Sequence[Coded]) -> Coded:
        return Coded(np.searchsorted(self._seen, self._numbers(columns)), self._names)


def group_columns(groups: object) -> dict[str, Any] | None:
    """Return the columns of a frame or a mapping; None for a single column."""
    is_table = isinstance(groups, Mapping) or hasattr(type(groups), "columns")
    named = named_columns(groups) if is_table else None
    return None if named is None else {str(name): column for name, column in named.items()}


def cross(columns: Mapping[str, Any], beside: Mapping[str, Any]) -> Coded:
    """Return each row's group. `beside` has the other columns of the same rows."""
    if not columns:
        raise InputError("groups has no columns. Give one, or several to cross.")
    named = {f"the column {listing([name])} of groups": each for name, each in columns.items()}
    check_indexes({**beside, **named})
    coded = [encode(column, name) for name, column in named.items()]
    if len(set(map(len, coded))) > 1:
        raise InputError(
            f"The columns of groups have the lengths {listing(list(map(len, coded)))}. "
            "Give each a value for every row."
        )
    return coded[0] if len(coded) == 1 else Crossing(coded).groups(coded)
