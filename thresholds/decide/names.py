"""How the names of groups and classes are stored and shown."""

from collections.abc import Iterable
from datetime import datetime

from thresholds.core.text import listing, printable

NO_GROUP = "(no group)"


def group_key(name: object) -> str:
    """A name as text, the same from any source: 7.0 is 7, and a date at midnight is the date."""
    if name is None:
        return NO_GROUP
    if isinstance(name, datetime):
        return str(name).removesuffix(" 00:00:00")
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


def name_list(names: Iterable[object]) -> str:
    return listing([group_key(name) for name in names])


def shown_name(name: object) -> str:
    return printable(group_key(name), 40) or '""'
