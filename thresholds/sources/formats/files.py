"""From a path, a folder or a pattern to the files of one table, each of them once."""

import glob
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from thresholds.core.errors import InputError
from thresholds.core.text import listing, printable, suggestion
from thresholds.sources.workspace import Workspace

_PACKED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".zip")
_DATA_SUFFIXES = {
    *("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".psv"),
    *(".parquet", ".pq", ".json", ".jsonl", ".ndjson", ".xlsx"),
}
_NOT_TABLES = (".md", ".html", ".pdf", ".png", ".svg", ".py", ".ipynb", ".yaml", ".yml", ".crc")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# What marks a table whose files also hold rows that were since deleted or replaced.
_TABLE_LOGS = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json*": "an Iceberg",
}


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    # Columns that the folders above it spell out, as in month=2024-01/part-0.parquet.
    partitions: dict[str, str] = field(default_factory=dict)


def unpacked_name(name: str) -> Path:
    """The name without a compression suffix."""
    path = Path(name)
    while path.suffix.lower() in _PACKED_SUFFIXES:
        path = path.with_suffix("")
    return path


def find_files(source: str, space: Workspace) -> list[File]:
    if source == "-":
        return [_keep_stream(getattr(sys.stdin, "buffer", None), "standard input", space)]
    if not source:
        raise InputError("The file's name is empty.")
    if _URL.match(source):
        raise InputError(
            f"{printable(source)} is a URL, and thresholds opens no network connection. "
            "Download the file and give its path, or pipe it to standard input."
        )
    path = Path(source) if os.path.lexists(source) else Path(os.path.expanduser(source))  # noqa: PTH111
    if path.is_dir():
        return _parts(_walk(path), path, source, space)
    if path.is_file():
        return [File(path, printable(source))]
    if path.exists():
        with path.open("rb") as pipe:
            return [_keep_stream(pipe, printable(source), space)]
    if re.search(r"[*?[]", source):
        return _parts(_matches(path), _fixed_folder(path), source, space)
    nearby = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    raise InputError(f"There is no file {printable(source)}.{suggestion(path.name, nearby)}")


def _keep_stream(stream: IO[bytes] | None, name: str, space: Workspace) -> File:
    """A pipe can be read only once, so it is kept in a file."""
    if stream is None or stream.isatty():
        raise InputError(f"Nothing is piped to {name}. Pipe a table in, or give a file's path.")
    return File(space.keep(stream), name)


def _is_bookkeeping(path: Path) -> bool:
    """Hidden files, Spark's _SUCCESS and the like, and Excel's lock files."""
    return path.name.startswith((".", "_", "~$")) and "=" not in path.name[1:]


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    if folder.resolve() in above:  # A link back up.
        return []
    above += (folder.resolve(),)
    found = []
    for path in sorted(folder.iterdir()):
        if _is_bookkeeping(path):
            continue
        if path.is_dir():
            found += _walk(path, above)
        elif unpacked_name(path.name).suffix.lower() in _DATA_SUFFIXES:
            found.append(path)
        elif path.suffix.lower() not in _NOT_TABLES:
            raise InputError(
                f"Cannot tell whether {printable(path)} is a part of the table. Give a pattern "
                "that matches just the parts, such as 'parts/**/*.csv'."
            )
    return found


def _matches(pattern: Path) -> list[Path]:
    root = _fixed_folder(pattern)
    names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    found = set()
    for name in names:
        if not any(_is_bookkeeping(Path(piece)) for piece in Path(name).parts):
            path = root / name
            found.update(_walk(path) if path.is_dir() else [path])
    return list(found)


def _fixed_folder(pattern: Path) -> Path:
    """The deepest folder that exists as written, brackets and all."""
    return next(folder for folder in pattern.parents if folder.is_dir())


def _parts(paths: list[Path], root: Path, source: str, space: Workspace) -> list[File]:
    # Spark writes empty parts for empty partitions.
    paths = _each_once([path for path in paths if path.stat().st_size], root, space)
    if not paths:
        raise InputError(f"Found no files with data in {printable(source)}.")
    for folder in {above for path in paths for above in path.resolve().parents}:
        _refuse_logged_table(folder)
    _refuse_copies(paths)
    return [File(path, printable(path), _partitions(path.relative_to(root))) for path in paths]


def _each_once(paths: list[Path], root: Path, space: Workspace) -> list[Path]:
    """In order of name. A file goes by its own path, rather than by a link to it."""

    def is_link(path: Path) -> bool:
        return path.resolve() != root.resolve() / path.relative_to(root)

    once: dict[object, Path] = {}
    for path in sorted(paths, key=lambda path: (is_link(path), path)):
        status = path.stat()
        once.setdefault((status.st_dev, status.st_ino or path.resolve()), path)
    if links := sorted(map(str, set(paths) - set(once.values()))):
        space.note(f"Skipped links to files that are read already: {listing(links, 3)}.")
    return sorted(once.values())


def _refuse_logged_table(folder: Path) -> None:
    for log, kind in _TABLE_LOGS.items():
        if glob.glob(log, root_dir=folder):  # noqa: PTH207
            raise InputError(
                f"{printable(folder)} is {kind} table, whose files also hold deleted rows. "
                "Export it to Parquet, or pass it as a DataFrame."
            )


def _refuse_copies(paths: list[Path]) -> None:
    """A file beside its own packed or converted copy would count twice."""
    by_stem: dict[Path, Path] = {}
    for path in paths:
        name = unpacked_name(str(path))
        stem = name.with_suffix("") if name.suffix.lower() in _DATA_SUFFIXES else name
        if (twin := by_stem.setdefault(stem, path)) != path:
            raise InputError(
                f"{printable(path)} seems to be a copy of {printable(twin)}. If they hold the same "
                "rows, give a pattern that matches only one of them. If not, rename one."
            )


def _partitions(path: Path) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in path.parts[:-1] if "=" in folder[1:])
    return {
        unquote(key): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }
