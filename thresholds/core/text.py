"""How numbers, names, options and tables are written for people."""

import difflib
import math
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

_on_command_line = ContextVar("on_command_line", default=False)
_LINE_WIDTH = 100
# Control characters, line separators, overrides of the writing direction, and what XML cannot hold.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_RENAMED_FLAGS = {"confidence_level": "confidence", "sample_weight": "weight", "groups": "by"}


@contextmanager
def command_line_wording() -> Iterator[None]:
    """Within this block, messages name flags instead of Python keywords."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def on_command_line() -> bool:
    return _on_command_line.get()


def option(keyword: str, value: object = None) -> str:
    """Spell an option as the reader would type it: `pos_label='spam'` or `--pos-label spam`."""
    if not on_command_line():
        return keyword if value is None else f"{keyword}={value!r}"
    if keyword == "nan_policy":
        return "--keep-unscored" if value == "unflagged" else "--drop-missing"
    flag = _RENAMED_FLAGS.get(keyword, keyword).replace("_", "-")
    if isinstance(value, bool) and keyword != "pos_label":
        return f"--{flag}" if value else f"--no-{flag}"
    return f"--{flag}" if value is None else f"--{flag} {shlex.quote(printable(value))}"


def printable(value: object, limit: int = 200) -> str:
    """Put users' text on one line, with control characters written out so that none can act."""
    text = str(value)
    if len(text) > limit:
        text = text[: limit - 3] + "..."
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def listing(values: Sequence[object], limit: int = 6) -> str:
    """List the first few values, with text in quotes."""
    shown = [
        f"'{printable(v, 60)}'" if isinstance(v, str) else printable(v) for v in values[:limit]
    ]
    rest = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(shown) + rest


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Name the nearest choice in a sentence with a leading space, if any is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {listing([by_folded[near[0]]])}?" if near else ""


def count(value: float) -> str:
    """Write a count with separators. Weighted and expected counts keep about three digits."""
    if not math.isfinite(value):
        return str(value)
    if value == int(value) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}"


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def plural(value: float, one: str, many: str | None = None) -> str:
    written = count(value)
    return f"{written} {one if written == '1' else many or one + 's'}"


def percent(rate: float, *, against: float | None = None) -> str:
    """Write a measured rate with enough digits that it is not taken for 0%, 100% or `against`."""
    if math.isnan(rate):
        return "undefined"
    marks = [m for m in (0.0, 1.0, against) if m is not None and abs(m - rate) > 1e-12]
    for digits in range(1, 11):
        written = f"{100 * rate:.{digits}f}"
        if all(written != f"{100 * mark:.{digits}f}" for mark in marks):
            break
    return written + "%"


def stated_percent(rate: float) -> str:
    """Write a rate that the user gave, without padding: 90%, 99.95%."""
    return f"{100 * rate:.10g}%"


def decimal(value: float, digits: int = 4) -> str:
    return "undefined" if math.isnan(value) else f"{value:.{digits}f}"


def wrap(paragraph: str) -> str:
    """Break long prose into one sentence a line."""
    if len(paragraph) <= _LINE_WIDTH or "\n" in paragraph:
        return paragraph
    return re.sub(r"(?<=[^.]\.) (?=[A-Z])", "\n", paragraph)


def _width(text: str) -> int:
    if text.isascii():  # Spares most commands the loading of rich.
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


class Table(str):
    """Aligned columns of text that keep their `cells`, so that Markdown can set them again."""

    __slots__ = ("cells",)
    cells: Sequence[Sequence[str]]  # the headings, and then each line


def table(
    rows: Sequence[Sequence[str]],
    *,
    left: Iterable[int] = (0,),
    indent: str = "",
    cells: Sequence[Sequence[str]] | None = None,
) -> Table:
    """Lay out aligned columns, to the right except those in `left`.

    Markdown always has headings, so give the `cells` for it if the first of the `rows` is none.
    """
    left = set(left)
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def pad(column: int, cell: str) -> str:
        space = " " * (widths[column] - _width(cell))
        return cell + space if column in left else space + cell

    lines = ("  ".join(pad(*cell) for cell in enumerate(row)) for row in rows)
    laid_out = Table("\n".join((indent + line).rstrip() for line in lines))
    laid_out.cells = cells or rows
    return laid_out


class _Printer(Protocol):
    def text(self, text: str, /) -> None: ...


class Readable:
    """A result whose `str` is also what a prompt and a notebook show."""

    def __str__(self) -> str:
        raise NotImplementedError

    def _brief(self) -> str:
        """Return the `repr`. Overriding `__repr__` itself would hide the `str` from notebooks."""
        return str(self)

    def __repr__(self) -> str:
        return self._brief()

    def _repr_pretty_(self, printer: _Printer, cycle: bool) -> None:
        printer.text(str(self))
