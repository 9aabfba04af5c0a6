"""Write one plot to a file. Importing this does not load matplotlib."""

import inspect
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from thresholds.core.arguments import choice
from thresholds.core.errors import InputError
from thresholds.core.output import PathLike, whole_file
from thresholds.core.text import option, printable

KINDS = (
    "overview",
    "pr",
    "roc",
    "tradeoff",
    "scores",
    "confusion",
    "det",
    "gain",
    "cost",
    "net_benefit",
    "calibration",
    "groups",  # of groups and classes only
)
_FORMAT_KEYWORDS: dict[str, dict[str, Any]] = {
    # Without a date, the same plot is the same file.
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "tif": {"pil_kwargs": {"compression": "tiff_lzw"}},
    "tiff": {"pil_kwargs": {"compression": "tiff_lzw"}},
}
_DPI = 150
# These overrule the user's matplotlibrc.
_SETTINGS: Any = {
    "svg.hashsalt": "thresholds",
    # The labels are written for matplotlib, not for LaTeX.
    "text.usetex": False,
    "text.parse_math": True,
    # Publishers ask for embedded TrueType fonts, and refuse matplotlib's usual Type 3.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "ps.papersize": "figure",  # a sheet of letter paper would cut off an overview
}


class HasPlots(Protocol):
    @property
    def plot(self) -> object: ...


def image_format(path: PathLike) -> str:
    """Return the format that a file's name asks for."""
    from matplotlib.backend_bases import FigureCanvasBase

    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in (formats := FigureCanvasBase.get_supported_filetypes()):
        others = ", ".join(f".{each}" for each in formats if each not in ("png", "svg", "pdf"))
        raise InputError(
            f"Cannot tell an image format from the name {printable(path)}. "
            f"End it in .png, .svg or .pdf, or in one of {others}."
        )
    return suffix


def save_plot(subject: HasPlots, kind: str, path: PathLike, **keywords: object) -> None:
    """Draw `subject.plot.<kind>(**keywords)` off screen, and write it whole or not at all.

    A keyword that is None counts as not given.
    """
    save_figure(plot_call(subject, kind, **keywords), path)


def plot_call(subject: HasPlots, kind: str, **keywords: object) -> Callable[..., Any]:
    """Check that one of a subject's plots takes some keywords, and bind them to it."""
    draw = getattr(subject.plot, choice("kind", kind, _kinds_of(subject)))
    given = {name: value for name, value in keywords.items() if value is not None}
    for name in given:
        if not accepts(subject, kind, name):
            raise InputError(_refusal(subject, kind, name))
    return partial(draw, **given)


def save_figure(draw: Callable[[], Any], path: PathLike) -> None:
    """Call `draw` off screen, and write the figure that it returns, or that of its Axes."""
    suffix = image_format(path)

    from matplotlib import rc_context

    from thresholds.plotting.style import make_opaque, off_screen, setting

    # In memory first, since matplotlib garbles the error of a write that fails inside a PDF.
    image = io.BytesIO()
    with off_screen(), rc_context(_SETTINGS):
        figure, dpi = draw().figure, setting("savefig.dpi", _DPI)
        if suffix in ("ps", "eps"):
            make_opaque(figure)
        try:
            figure.savefig(image, format=suffix, dpi=dpi, **_FORMAT_KEYWORDS.get(suffix, {}))
        except (RuntimeError, ValueError, KeyError) as error:  # as when .pgf finds no LaTeX
            raise InputError(
                f"matplotlib cannot write {printable(path)} here: "
                f"{printable(error, 300).rstrip('.')}. Try .png, .svg or .pdf."
            ) from error
    with whole_file(path) as stream:
        stream.write(image.getvalue())


def accepts(subject: HasPlots, kind: str, keyword: str) -> bool:
    """Tell whether one of a subject's plots takes a keyword."""
    if kind not in _kinds_of(subject):
        return False
    return keyword in inspect.signature(getattr(subject.plot, kind)).parameters


def _kinds_of(subject: HasPlots) -> list[str]:
    return [kind for kind in KINDS if hasattr(subject.plot, kind)]


def _refusal(subject: HasPlots, kind: str, keyword: str) -> str:
    """Say that the command's plot cannot take a flag, and what to do instead."""
    if suited := [other for other in KINDS if accepts(subject, other, keyword)]:
        remedy = f"Leave it out, or choose a kind that can: {', '.join(suited)}."
    elif keyword == "mean":
        remedy = "A mean is of groups, such as folds: add --by."
    else:
        remedy = "Leave it out."
    return f"The {kind} plot cannot use {option(keyword)}. {remedy}"
