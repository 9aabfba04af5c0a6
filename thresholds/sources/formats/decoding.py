"""From a file's bytes to plain UTF-8: unpacking, and finding the encoding."""

import codecs
import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.sources.workspace import Workspace

BLOCK = 1 << 20
MAX_PACKINGS = 3
ZIP = b"PK\x03\x04"
_PACKINGS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "zip": ZIP,
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")

# In a file that is not UTF-8 throughout, the stray bytes are Windows-1252.
WESTERN = "thresholds.western"


def _as_western(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(WESTERN, _as_western)


def first_bytes(path: Path, size: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def unpack(path: Path, name: str, space: Workspace) -> Path:
    """The file itself, or an unpacked copy. DuckDB would pass over a truncated archive."""
    for _ in range(MAX_PACKINGS + 1):
        start = first_bytes(path)
        packing = next((kind for kind, magic in _PACKINGS.items() if re.match(magic, start)), None)
        if packing is None:
            return path
        target = space.new_file()
        if not _unpack_once(path, packing, target, name):
            return path
        path = target
    raise InputError(f"{name} is packed more than {MAX_PACKINGS} times over. Unpack it first.")


def _unpack_once(path: Path, packing: str, target: Path, name: str) -> bool:
    import bz2
    import gzip
    import lzma
    import zipfile
    import zlib

    import zstandard

    openers: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
    faults = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstandard.ZstdError)
    try:
        with ExitStack() as stack, target.open("wb") as output:
            if packing == "zstd":
                _unpack_zstd(stack.enter_context(path.open("rb")), output)
                return True
            if packing == "zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                    return False  # A workbook.
                packed = archive.open(_only_member(archive.namelist(), name))
            else:
                packed = openers[packing](path)
            shutil.copyfileobj(stack.enter_context(packed), output, BLOCK)
    except (*faults, OSError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise InputError(
            f"{name} is a {packing} file that is damaged or cut short ({error}). "
            "Copy or export it again."
        ) from None
    return True


def _only_member(members: list[str], name: str) -> str:
    files = [m for m in members if not m.endswith(("/", ".DS_Store")) and "__MACOSX" not in m]
    if len(files) != 1:
        raise InputError(
            f"{name} is a zip archive of {listing(files) or 'nothing'}. "
            "Unpack it and give one file or the folder."
        )
    return files[0]


def _unpack_zstd(packed: IO[bytes], output: IO[bytes]) -> None:
    """Frame by frame, since the library's stream reader ends quietly inside a frame."""
    import zstandard

    frame = None
    while data := packed.read(BLOCK >> 6):
        while data:
            frame = frame or zstandard.ZstdDecompressor().decompressobj()
            output.write(frame.decompress(data))
            data = frame.unused_data if frame.eof else b""
            frame = None if frame.eof else frame
    if frame:
        raise EOFError("it ends inside a frame")


def as_utf8(path: Path, name: str, encoding: str | None, space: Workspace) -> Path:
    """The file itself if it starts as UTF-8, or else a copy in UTF-8."""
    errors = "strict"
    start = first_bytes(path, BLOCK >> 4)
    if encoding is None:
        encoding = _guess_encoding(start, name)
        if encoding.startswith("utf-8"):
            if _is_utf8(start):
                return path
            errors = WESTERN
    target = space.new_file()
    try:
        with (
            path.open(encoding=encoding, errors=errors) as text,
            target.open("w", encoding="utf-8", newline="") as output,
        ):
            shutil.copyfileobj(text, output, BLOCK)
    except LookupError:
        raise InputError(
            f"{option('encoding', encoding)} is not a known encoding. Try utf-8, utf-16 or cp1252."
        ) from None
    except UnicodeError:
        raise InputError(
            f"{name} is not valid {encoding}. It may be cut short; if it is in another "
            f"encoding, name that with {option('encoding')}."
        ) from None
    return target


def open_text(path: Path) -> IO[str]:
    """Read the result of `as_utf8`, with any line end."""
    return path.open(encoding="utf-8-sig", errors=WESTERN)


def _is_utf8(start: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        return False
    return True


def _guess_encoding(start: bytes, name: str) -> str:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    for encoding, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        if start[high::2].count(0) > len(start) / 4 and start[low::2].count(0) < len(start) / 40:
            return encoding
    # Hive separates cells with \x01, and free text may hold the odd control character.
    if len(_CONTROL.findall(start.replace(b"\x01", b""))) > len(start) / 100:
        raise InputError(
            f"{name} is a binary file of a kind that cannot be read. "
            "Save the table as CSV, Parquet, JSON or .xlsx."
        )
    return "utf-8"
