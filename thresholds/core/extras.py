"""Import a package that only some users need."""

import importlib
from types import ModuleType

_EXTRAS = {"sklearn": "sklearn", "pyspark": "spark"}


def import_optional(module: str, needed_for: str) -> ModuleType:
    """The module, or an ImportError that says how to install it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        command = f"pip install {package}"
        if package in _EXTRAS:
            command = f'pip install ".[{_EXTRAS[package]}]" in a checkout of threshold-sweep'
        raise ImportError(f"{needed_for} needs {package}. Install it with: {command}") from error
