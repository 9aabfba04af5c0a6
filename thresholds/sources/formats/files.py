"""Find the files that a path, a folder or a pattern names, then unpack and decode each."""

import codecs
import glob
import os
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from urllib.parse import unquote

import numpy as np

from thresholds.core.blocks import Result, in_parallel
from thresholds.core.errors import InputError
from thresholds.core.text import listing, option, printable, suggestion
from thresholds.sources.workspace import Workspace

BLOCK = 1 << 20
MAX_PACKINGS = 3
# A file may unpack to this many times its size, or to this many bytes if that is more.
MAX_GROWTH, ALWAYS_UNPACKED = 1_000, 250_000_000
ZIP = b"PK\x03\x04"
# With a second one-byte encoding to choose from, chardet takes "café" for Cyrillic.
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp932"
_PACKED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".zip")
_DATA_SUFFIXES = {
    *("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".psv"),
    *(".parquet", ".pq", ".json", ".jsonl", ".ndjson", ".xlsx"),
}
_NOT_TABLES = (".md", ".html", ".pdf", ".png", ".svg", ".py", ".ipynb", ".yaml", ".yml", ".crc")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# These mark a table whose files also hold rows that were since deleted or replaced.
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
    """Remove the suffixes of compression from a name."""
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
    """Tell whether a file is hidden, a marker such as Spark's _SUCCESS, or Excel's lock file."""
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
    """Find the deepest folder of a pattern that exists as written, brackets and all."""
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
    """Sort the paths and drop links to files that are listed already."""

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


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(BLOCK >> 4)


def map_blocks(work: Callable[[bytes], Result], path: Path) -> list[Result]:
    """Work on each block of a file, on every core. A block ends with the next one's first byte."""

    def read(start: int) -> Result:
        with path.open("rb") as file:
            file.seek(start)
            return work(file.read(BLOCK + 1))

    size = path.stat().st_size
    return in_parallel(read, range(0, size, BLOCK), n_rows=size // 32)


def is_numpy(start: bytes) -> bool:
    """Tell whether these bytes start an .npy file, or an .npz, which is a zip of them."""
    first_member = start[30 : 30 + int.from_bytes(start[26:28], "little")]
    return start.startswith(b"\x93NUMPY") or (start[:4] == ZIP and first_member.endswith(b".npy"))


def unpack(path: Path, name: str, space: Workspace) -> Path:
    """Return the file, or an unpacked copy. DuckDB would pass over a truncated archive."""
    from xopen import xopen

    limit = max(MAX_GROWTH * path.stat().st_size, ALWAYS_UNPACKED)
    for _ in range(MAX_PACKINGS + 1):
        try:
            with ExitStack() as files:
                # Given a file without a name, xopen goes by the content alone.
                number = files.enter_context(path.open("rb")).fileno()
                file = files.enter_context(open(number, "rb", closefd=False))
                if first_bytes(path).startswith(ZIP):
                    content = _zipped_table(path, name, limit) or file
                else:
                    content = xopen(file, "rb", threads=0)
                if content is file:
                    return path
                path = space.keep(files.enter_context(content), limit)
        except Exception as error:  # Each codec has errors of its own.
            if isinstance(error, InputError | MemoryError) or getattr(error, "errno", None):
                raise
            raise InputError(
                f"{name} is an archive that is damaged or cut short ({error}). "
                "Copy or export it again."
            ) from None
        _check_size(path.stat().st_size, limit, name)
    raise InputError(f"{name} is packed more than {MAX_PACKINGS} times over. Unpack it first.")


def _check_size(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise InputError(
            f"{name} unpacks to more than {MAX_GROWTH:,} times its size, which no ordinary table "
            "does. Unpack it yourself and give that file."
        )


def _zipped_table(path: Path, name: str, limit: int) -> IO[bytes] | None:
    """Open the one file in a zip archive. A workbook or an .npz stays packed, and gives None."""
    from zipfile import ZipFile

    with ZipFile(path) as archive:
        members = archive.namelist()
        if is_numpy(first_bytes(path)):
            _check_size(sum(member.file_size for member in archive.infolist()), limit, name)
            return None
        if {"[Content_Types].xml", "mimetype"} & set(members):
            return None
        files = [m for m in members if not m.endswith(("/", ".DS_Store")) and "__MACOSX" not in m]
        if len(files) != 1:
            raise InputError(
                f"{name} is a zip archive of {listing(files) or 'nothing'}. "
                "Unpack it and give one file or the folder."
            )
        return archive.open(files[0])


def decode(path: Path, name: str, given: str | None, space: Workspace) -> tuple[Path, str]:
    """Return the file or a copy in valid UTF-8, and the codec that writes text as it came."""
    if given is None and all(map_blocks(_is_ascii, path)):
        return path, "utf-8"
    encoding = given or _detect_encoding(_first_block_beyond_ascii(path), name, space)
    try:
        with path.open(encoding=encoding, newline="") as text:
            encoding = codecs.lookup(encoding).name
            if encoding.startswith("utf-8"):
                while text.read(BLOCK):  # DuckDB checks only the columns that it is asked for.
                    pass
                return path, "utf-8-sig" if first_bytes(path)[:3] == codecs.BOM_UTF8 else "utf-8"
            copy = space.new_file()
            with copy.open("w", encoding="utf-8", newline="") as output:
                shutil.copyfileobj(text, output, BLOCK)
            return copy, encoding
    except LookupError:
        raise InputError(
            f"{option('encoding', given)} is not a known encoding. Try utf-8, utf-16 or cp1252."
        ) from None
    except UnicodeError:
        if given is None and not encoding.startswith("utf"):
            raise InputError(
                f"Cannot tell the encoding of {name}: it is not valid {encoding}, nor UTF-8. "
                f"Name it, as in {option('encoding', 'cp1250')}."
            ) from None
        raise InputError(
            f"{name} is not valid {encoding}. It may be cut short; if it is in another "
            f"encoding, name that with {option('encoding')}."
        ) from None


def _is_ascii(block: bytes) -> bool:
    """Bytes beyond ASCII are negative as int8. A zero byte may be half of a UTF-16 character."""
    return bool(np.frombuffer(block, np.int8).min() > 0)


def _first_block_beyond_ascii(path: Path) -> bytes:
    """Only such a block tells encodings apart, however far in."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(BLOCK >> 4), b"")
        block = next((block for block in blocks if not _is_ascii(block)), b"")
        return block + file.read(BLOCK >> 4)  # The first accent may be the block's last byte.


def _detect_encoding(sample: bytes, name: str, space: Workspace) -> str:
    import chardet

    # A few Japanese words among many numbers are too little for chardet to call a match.
    found = chardet.detect(
        sample, include_encodings=_ENCODINGS.split(), no_match_encoding="cp932", compat_names=False
    )
    if (encoding := found["encoding"]) is None:
        raise InputError(
            f"{name} is a binary file of a kind that cannot be read. Save the table as CSV, "
            f"Parquet, JSON or .xlsx. If it is text, give its {option('encoding')}."
        )
    if sample.isascii() and not encoding.startswith("utf"):  # It has only a stray zero byte.
        return "utf-8"
    if not encoding.startswith("utf-8"):
        space.note(
            f"{name}: read as {encoding}. If its text looks wrong, give {option('encoding')}."
        )
    return encoding


def open_text(path: Path, newline: str | None = None) -> IO[str]:
    """Open the result of `decode`. Every line end becomes \\n, unless `newline` is empty."""
    return path.open(encoding="utf-8-sig", newline=newline)
