"""The versioned JSON files that users keep, and tests for the values in them."""

import json
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TypeVar

from thresholds.core.errors import InputError
from thresholds.core.output import Json, PathLike, expanded, write_text
from thresholds.core.text import listing, printable

_LARGEST_FILE = 64 * 2**20
Parsed = TypeVar("Parsed")
Test = Callable[[Json], bool]


@dataclass(frozen=True)
class JsonFormat:
    noun: str
    version: int  # the newest
    if_damaged: str

    @property
    def name(self) -> str:
        return f"threshold-sweep {self.noun}"

    def read(self, path: PathLike, parse: Callable[[Json], Parsed]) -> Parsed:
        """`parse` raises ValueError with what is wrong."""
        name, noun = printable(path), self.noun
        try:
            with expanded(path).open("rb") as stream:
                raw = stream.read(_LARGEST_FILE)
        except OSError as error:
            cause = (error.strerror or str(error)).lower()
            raise InputError(f"Cannot read the {noun} {name}: {cause}. Check the path.") from None
        try:
            content = json.loads(raw, object_pairs_hook=_without_repeats)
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


def check_keys(content: Json, tests: Mapping[str, Test], others: Collection[str] = ()) -> None:
    """Each key of `tests` must be there and pass, and only `others` may stand beside them."""
    for key, is_valid in tests.items():
        if not isinstance(content, dict) or key not in content:
            raise ValueError(f"'{key}' is missing")
        if not is_valid(content[key]):
            raise ValueError(f"'{key}' cannot be {printable(json.dumps(content[key]), 80)}")
    if unknown := content.keys() - {*tests, *others}:
        raise ValueError(f"it has the unknown key {listing(sorted(unknown))}")


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    content: dict[str, Json] = {}
    for key, value in pairs:
        if key in content:
            raise ValueError(f"{listing([key])} is given twice")
        content[key] = value
    return content


def is_number(value: Json) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def is_threshold(value: object) -> bool:
    return is_number(value) or value in ("inf", "-inf")


def is_text(value: object) -> bool:
    return isinstance(value, str)


def is_label(value: object) -> bool:
    return isinstance(value, str | int | float)


def is_list_of_text(value: object) -> bool:
    return isinstance(value, list) and all(map(is_text, value))


def optional(test: Test) -> Test:
    return lambda value: value is None or test(value)


def mapping_of(test: Test, keys: Collection[str] | None = None) -> Test:
    return lambda value: (
        isinstance(value, dict)
        and all(map(test, value.values()))
        and (keys is None or value.keys() == set(keys))
    )


def decode_threshold(threshold: Json) -> Json:
    return float(threshold) if isinstance(threshold, str) else threshold
