"""Results to standard output, warnings to standard error, and the exit statuses."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

import click

from thresholds.cli.options import output_files
from thresholds.core.errors import DataWarning
from thresholds.core.output import Json, jsonable, standard_stream

SCHEMA_VERSION = 1
_COLOURS = {"PASS": "green", "FAIL": "red", "INCONCLUSIVE": "yellow"}


class Exit(IntEnum):
    DONE = 0
    FAIL = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    INTERNAL_ERROR = 4
    INTERRUPTED = 130


EXIT_BY_STATUS = {"pass": Exit.DONE, "fail": Exit.FAIL, "inconclusive": Exit.INCONCLUSIVE}


def warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)


@contextmanager
def printed_notes(notes: list[str]) -> Iterator[None]:
    """Warn of a reader's notes however the block ends: a skipped title may explain an error."""
    try:
        yield
    finally:
        for note in notes:
            warn(note)


@contextmanager
def printed_warnings() -> Iterator[None]:
    """Within this block, each `DataWarning` is printed once, as the command's own."""
    usual, seen = warnings.showwarning, set()

    def show_warning(message: Warning | str, *place: Any) -> None:
        if not isinstance(message, DataWarning):
            usual(message, *place)
        elif str(message) not in seen:
            seen.add(str(message))
            warn(str(message))

    with warnings.catch_warnings(action="always", category=DataWarning):
        warnings.showwarning = show_warning  # type: ignore[assignment]
        yield


@contextmanager
def noted_warnings() -> Iterator[list[str]]:
    """Collect the text of each `DataWarning` in this block. They are still shown as usual."""
    usual, noted = warnings.showwarning, []

    def show_warning(message: Warning | str, *place: Any) -> None:
        if isinstance(message, DataWarning):
            noted.append(str(message))
        usual(message, *place)

    with warnings.catch_warnings():
        warnings.showwarning = show_warning  # type: ignore[assignment]
        yield noted


def show(as_json: bool, fields: Callable[[], Mapping[str, Json]], *parts: object) -> None:
    """Print the `parts` as lines of text, or the `fields` as JSON. Only one is computed."""
    if getattr(getattr(sys.stdout, "buffer", None), "failure", ""):
        return  # What went to standard output was lost, and `run` says so.
    if as_json:
        content = jsonable({"schema_version": SCHEMA_VERSION, **fields()})
        click.echo(json.dumps(content, indent=2, allow_nan=False))
    else:
        text = "\n".join(str(part) for part in parts if part is not None)
        click.echo(_with_headline(text), err=_is_output_taken())


def _is_output_taken() -> bool:
    """Whether a file goes to standard output, where the usual text would spoil it."""
    context = click.get_current_context()
    paths = [context.params[name] for name in output_files(context.command)]
    return any(standard_stream(path) is sys.stdout for path in paths if path)


def _with_headline(text: str) -> str:
    """Put the answer in bold and a verdict in colour. Click drops both unless on a terminal."""
    if os.environ.get("NO_COLOR"):
        return text
    headline, newline, rest = text.partition("\n")
    colour = _COLOURS.get(headline.partition(":")[0])
    return click.style(headline, fg=colour, bold=True) + newline + rest
