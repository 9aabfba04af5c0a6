"""The versioned JSON files that users keep: policies, label plans and review zones."""

import json
import math
from collections.abc import Callable, Mapping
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
    use: str  # for someone who gave such a file in place of another kind

    @property
    def name(self) -> str:
        return f"threshold-sweep {self.noun}"

    def version_of(self, content: Json) -> int | None:
        """Return the version that some content states, if it states this format."""
        if not isinstance(content, dict) or content.get("format") != self.name:
            return None
        version = content.get("format_version")
        return version if type(version) is int and version >= 1 else None

    def can_read(self, content: Json) -> bool:
        return 1 <= (self.version_of(content) or 0) <= self.version


POLICY_FILE = JsonFormat(
    "policy", 3, "Restore it, or pick and save the threshold again.", "Open it with load_policy."
)
PLAN_FILE = JsonFormat(
    "label plan", 1, "Restore it from a copy.", "Only label and load_plan open it."
)
ZONE_FILE = JsonFormat(
    "review zone",
    1,
    "Restore it, or run triage and save it again.",
    "Only apply, check, monitor and load_triage take its two thresholds.",
)
_FORMATS = (POLICY_FILE, PLAN_FILE, ZONE_FILE)


def read_json(path: PathLike, parsers: Mapping[JsonFormat, Callable[[Json], Parsed]]) -> Parsed:
    """Read a file of one of some formats, whose parser raises ValueError to say what is wrong."""
    name, kind = printable(path), next(iter(parsers))
    try:
        with expanded(path).open("rb") as stream:
            raw = stream.read(_LARGEST_FILE)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise InputError(f"Cannot read the {kind.noun} {name}: {cause}. Check the path.") from None
    try:
        content = json.loads(
            raw,
            object_pairs_hook=_without_repeats,
            parse_int=lambda text: int(_finite(text)),
            parse_float=lambda text: float(_finite(text)),
            parse_constant=_finite,
        )
        kind = next((each for each in _FORMATS if each.version_of(content)), kind)
        if kind.version_of(content) is None:
            raise ValueError(f"it does not state the {kind.noun} format and its version")
        if kind in parsers and kind.can_read(content):
            return parsers[kind](content)
    except (ValueError, OverflowError, RecursionError) as error:
        not_json = isinstance(error, json.JSONDecodeError | UnicodeError | RecursionError)
        cause = printable(error, 400).rstrip(".")
        if not_json:
            cause = f"it is not valid JSON ({cause})"
        raise InputError(
            f"{name} is damaged or is not a {kind.noun} file: {cause}. {kind.if_damaged}"
        ) from None
    if kind not in parsers:
        wanted = next(iter(parsers)).noun
        raise InputError(f"{name} is a {kind.noun}, and not a {wanted}. {kind.use}")
    raise InputError(
        f"{name} is in {kind.noun} format {kind.version_of(content)}, which is newer than format "
        f"{kind.version} that this release reads. Upgrade threshold-sweep."
    )


def write_json(path: PathLike, content: Json) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def refuse_replacing_plan(path: PathLike) -> None:
    """Refuse to write over a label plan, whose labels may exist nowhere else."""
    file, content = expanded(path), None
    with suppress(OSError, ValueError, RecursionError):  # Then it is no plan.
        if path != STANDARD_OUTPUT and file.is_file() and file.stat().st_size <= _LARGEST_FILE:
            content = json.loads(file.read_bytes())
    if isinstance(content, dict) and content.get("format") == PLAN_FILE.name:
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
