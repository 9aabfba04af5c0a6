"""Pickles that hold versioned plain state and name only `thresholds`, so that modules can move."""

from importlib import import_module
from typing import Any, SupportsIndex

from thresholds.compat import VERSION, VERSION_KEY, upgrade
from thresholds.core.errors import InputError

State = dict[str, Any]  # of dicts, lists, numbers, text and arrays


class Stored:
    """A public class whose pickles later releases open.

    It replaces its attributes of internal types in `_to_state`, and rebuilds them in `_from_state`.
    To change what they hold, raise `compat.VERSION` and add an upgrade there.
    """

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # skops records a class's module, and only the package itself is sure to stay.
        if cls.__module__.startswith("thresholds."):
            cls.__module__ = "thresholds"

    def _to_state(self) -> State:
        return vars(self)

    def _from_state(self, state: State) -> State:
        """Return the attributes that a state stands for."""
        return state

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[object, ...]:
        kind = type(self)
        is_public = kind.__module__ == "thresholds"
        return _blank, (kind.__name__ if is_public else kind, VERSION), self.__getstate__()

    def __getstate__(self) -> State:
        return self._to_state() | {VERSION_KEY: VERSION}

    def __setstate__(self, state: State) -> None:
        vars(self).update(self._from_state(upgrade(state)))


def _blank(kind: str | type, version: int) -> object:
    """Make an empty object of a public class, or of a subclass. A pickle calls this first."""
    if version > VERSION:
        raise InputError(
            f"This pickle was written by a newer release of thresholds: it has version {version}, "
            f"and this release reads up to {VERSION}. Upgrade thresholds to open it."
        )
    found = kind if isinstance(kind, type) else getattr(import_module("thresholds"), kind)
    return object.__new__(found)


_blank.__module__ = "thresholds"
