"""The versioned JSON files that users keep: policies and label plans."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from thresholds.core.errors import InputError
from thresholds.core.output import STANDARD_OUTPUT, Json, PathLike, expanded, write_text
from thresholds.core.text import listing, printable

_LARGEST_FILE = 64 * 2**20
Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class JsonFormat:
    noun: str
    version: int  # the newest
    if_damaged: str

    @property
    def name(self) -> str:
        return f"threshold-sweep {self.noun}"

    def read(self, path: PathLike, parse: Callable[[Json], Parsed]) -> Parsed:
        """Read a file of this format. `parse` raises ValueError to say what is wrong."""
        name, noun = printable(path), self.noun
        try:
            with expanded(path).open("rb") as stream:
                raw = stream.read(_LARGEST_FILE)
        except OSError as error:
            cause = (error.strerror or str(error)).lower()
            raise InputError(f"Cannot read the {noun} {name}: {cause}. Check the path.") from None
        try:
            content = json.loads(
                raw,
                object_pairs_hook=_without_repeats,
                parse_int=lambda text: int(_finite(text)),
                parse_float=lambda text: float(_finite(text)),
                parse_constant=_finite,
            )
            version = content.get("format_version") if isinstance(content, dict) else None
            if type(version) is not int or version < 1 or content.get("format") != self.name:
                raise ValueError(f"it does not state the {noun} format and its version")
            if version <= self.version:
                return parse(content)
        except (ValueError, OverflowError, RecursionError) as error:
            not_json = isinstance(error, json.JSONDecodeError | UnicodeError | RecursionError)
            cause = printable(error, 400).rstrip(".")
            if not_json:
                cause = f"it is not valid JSON ({cause})"
            raise InputError(
                f"{name} is damaged or is not a {noun} file: {cause}. {self.if_damaged}"
            ) from None
        raise InputError(
            f"{name} is in {noun} format {version}, which is newer than format {self.version} "
            "that this release reads. Upgrade threshold-sweep."
        )


def write_json(path: PathLike, content: Json) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def refuse_replacing_plan(path: PathLike) -> None:
    """Refuse to write over a label plan, whose labels may exist nowhere else."""
    file, content = expanded(path), None
    with suppress(OSError, ValueError, RecursionError):  # Then it is no plan.
        if path != STANDARD_OUTPUT and file.is_file() and file.stat().st_size <= _LARGEST_FILE:
            content = json.loads(file.read_bytes())
    if isinstance(content, dict) and content.get("format") == "threshold-sweep label plan":
        raise InputError(
            f"{printable(path)} is a label plan, and writing to it would lose its labels. "
            "Name another file."
        )


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    content: dict[str, Json] = {}
    for key, value in pairs:
        if key in content:
            raise ValueError(f"{listing([key])} is given twice")
        content[key] = value
    return content


def _finite(text: str) -> str:
    """Python would also read NaN, Infinity and numbers that no float can hold."""
    if not math.isfinite(float(text)):
        raise ValueError(f"{printable(text, 80)} is not a finite number")
    return text


def decode_threshold(threshold: Json) -> Json:
    """JSON has no infinity, so the files spell it as text."""
    return float(threshold) if isinstance(threshold, str) else threshold
