"""The two errors that callers are meant to catch."""

from typing import Any


class InputError(ValueError):
    """Bad input. The message says what was found, where, and what to do.

    >>> th.sweep([0, 1], [0.5])
    Traceback (most recent call last):
    thresholds.InputError: Lengths differ: ...
    """

    __module__ = "thresholds"


class InfeasibleError(Exception):
    """No threshold meets the requirements. `closest` is the nearest operating point.

    >>> try:
    ...     th.sweep([0, 1, 0], [0.9, 0.8, 0.1]).pick(min_precision=0.8)
    ... except th.InfeasibleError as error:
    ...     error.closest.precision
    0.5
    """

    __module__ = "thresholds"

    def __init__(self, message: str, closest: Any = None) -> None:
        super().__init__(message)
        self.closest = closest
