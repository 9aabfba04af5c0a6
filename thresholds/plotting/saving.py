"""Write one plot to a file. Importing this does not load matplotlib."""

import inspect
import io
from collections.abc import Callable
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
# Without a date, the same plot is the same file.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
_DPI = 150
# These overrule the user's matplotlibrc: the labels are written for matplotlib, not for LaTeX.
_SETTINGS: Any = {"svg.hashsalt": "thresholds", "text.usetex": False, "text.parse_math": True}


class HasPlots(Protocol):
    @property
    def plot(self) -> object: ...


def image_format(path: PathLike) -> str:
    """Return the format that a file's name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in _METADATA:
        raise InputError(
            f"Cannot tell an image format from the name {printable(path)}. "
            "End it in .png, .svg or .pdf."
        )
    return suffix


def save_plot(subject: HasPlots, kind: str, path: PathLike, **keywords: object) -> None:
    """Draw `subject.plot.<kind>(**keywords)` off screen, and write it whole or not at all.

    A keyword that is None counts as not given.
    """
    draw = getattr(subject.plot, choice("kind", kind, _kinds_of(subject)))
    given = {name: value for name, value in keywords.items() if value is not None}
    for name in given:
        if not accepts(subject, kind, name):
            raise InputError(_refusal(subject, kind, name))
    save_figure(lambda: draw(**given), path)


def save_figure(draw: Callable[[], Any], path: PathLike) -> None:
    """Call `draw` off screen, and write the figure that it returns, or that of its Axes."""
    suffix = image_format(path)

    from matplotlib import rc_context

    from thresholds.plotting.style import off_screen, setting

    # In memory first, since matplotlib garbles the error of a write that fails inside a PDF.
    image = io.BytesIO()
    with off_screen(), rc_context(_SETTINGS):
        figure, dpi = draw().figure, setting("savefig.dpi", _DPI)
        figure.savefig(image, format=suffix, dpi=dpi, metadata=_METADATA[suffix])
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
        remedy = "A mean is of groups, such as folds: add --by, with one --score."
    else:
        remedy = "Leave it out."
    return f"The {kind} plot cannot use {option(keyword)}. {remedy}"
