"""From a file's bytes to plain UTF-8: unpacking, and decoding."""

import codecs
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.sources.workspace import Workspace

BLOCK = 1 << 20
MAX_PACKINGS = 3
# A file may unpack to this many times its size, or to this many bytes if that is more.
MAX_GROWTH, ALWAYS_UNPACKED = 1_000, 250_000_000
ZIP = b"PK\x03\x04"
# With a second one-byte encoding to choose from, chardet takes "café" for Cyrillic.
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp932"


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(BLOCK >> 4)


def is_numpy(start: bytes) -> bool:
    """An .npy file, or an .npz, which is a zip archive of them."""
    first_member = start[30 : 30 + int.from_bytes(start[26:28], "little")]
    return start.startswith(b"\x93NUMPY") or (start[:4] == ZIP and first_member.endswith(b".npy"))


def unpack(path: Path, name: str, space: Workspace) -> Path:
    """The file itself, or an unpacked copy. DuckDB would pass over a truncated archive."""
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
    """The one file in a zip archive. None for a workbook or an .npz, which are read as they are."""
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
    """The file or a copy of it in valid UTF-8, and the codec that writes text as it came."""
    sample = _first_block_beyond_ascii(path)
    if not sample and given is None:
        return path, "utf-8"
    encoding = given or _detect_encoding(sample, name, space)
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


def _first_block_beyond_ascii(path: Path) -> bytes:
    """Only such a block tells encodings apart, however far in. UTF-16 shows by its zero bytes."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(BLOCK >> 4), b"")
        block = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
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
    """Read the result of `decode`. Every line end becomes \\n, unless `newline` is empty."""
    return path.open(encoding="utf-8-sig", newline=newline)
