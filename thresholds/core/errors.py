"""The errors that callers are meant to catch, and the one for a package that is not installed."""

import importlib
import inspect
import traceback
import warnings
from itertools import takewhile
from types import ModuleType
from typing import Any


class InputError(ValueError):
    """Bad input. The message says what was found, where, and what to do.

    Examples
    --------
    >>> th.sweep([0, 1], [0.5])
    Traceback (most recent call last):
    thresholds.InputError: Lengths differ: ...
    """

    __module__ = "thresholds"


class NoValueError(InputError, AttributeError):
    """A metric of value, asked of counts that have no amounts. `hasattr` then returns False."""


class TooLargeError(MemoryError):
    """A `MemoryError` whose message names its own remedy."""


class DataWarning(UserWarning):
    """The data looks as if a result would mislead: a reversed score, say, or only one class.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=th.DataWarning):
    ...     th.sweep([0, 0], [0.2, 0.7])
    Traceback (most recent call last):
    thresholds.DataWarning: No row has the positive label 1, so only false alarms can be counted.
    """

    __module__ = "thresholds"


def warn(message: str, kind: type[Warning] = DataWarning) -> None:
    """Give a warning that points at the user's own line."""
    modules = (
        frame.f_globals.get("__name__", "")
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    )
    ours = list(takewhile(lambda name: name.startswith("thresholds."), modules))
    warnings.warn(message, kind, stacklevel=len(ours) + 1)


class InfeasibleError(Exception):
    """No threshold meets the requirements.

    Attributes
    ----------
    closest : OperatingPoint
        The point that comes nearest.

    Examples
    --------
    >>> try:
    ...     th.sweep([0, 1, 0], [0.9, 0.8, 0.1]).pick(min_precision=0.8)
    ... except th.InfeasibleError as error:
    ...     error.closest.precision
    0.5
    """

    __module__ = "thresholds"

    def __init__(self, message: str, closest: Any = None) -> None:
        super().__init__(message)
        self.closest = closest  # an `OperatingPoint`, which this layer cannot import


def import_optional(module: str, needed_for: str) -> ModuleType:
    """Import a module, or raise an ImportError that says how to install it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        command = f"pip install {package}"
        if package == "sklearn":
            command = 'pip install ".[sklearn]" in a checkout of threshold-sweep'
        raise ImportError(f"{needed_for} needs {package}. Install it with: {command}") from error
