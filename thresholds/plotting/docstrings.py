"""The parts of a docstring that plots share, written once."""

import inspect
import re
from collections.abc import Callable
from typing import TypeVar

from matplotlib.figure import Figure

Plot = TypeVar("Plot", bound=Callable[..., object])

# Any other keyword is explained by its own plot, or else in the notes of the plot's class.
_KEYWORDS = {
    "min_precision": "float, optional\n"
    "    Draws a floor. For groups or classes, a mapping gives one for each name.",
    "bands": "bool or Bootstrap, default False\n    Adds pointwise bands.",
    "log_fpr": "bool, default False\n"
    "    Opens up the small false positive rates that matter for a rare class.",
    "mean": "bool, default False\n"
    "    Draws the mean of all the curves and their standard deviation, as for folds.",
}


def documented(plot: Plot) -> Plot:
    """Add to a plot's docstring the keywords that it does not explain, and what it returns."""
    if plot.__doc__ is None:  # as under `python -OO`
        return plot
    lead, *parts = re.split(r"\n\n(\w+)\n-+\n", inspect.cleandoc(plot.__doc__))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    own = sections.pop("Parameters", "").splitlines()
    explained = [name for line in own if " : " in line for name in line.split(" : ")[0].split(", ")]
    signature = inspect.signature(plot)
    names = [name for name in signature.parameters if name not in ("self", *explained)]
    parameters = [
        f"{', '.join(name for name in names if name not in _KEYWORDS)} : optional",
        f"    As for every plot; see `{plot.__qualname__.partition('.')[0]}`.",
        *(f"{name} : {_KEYWORDS[name]}" for name in names if name in _KEYWORDS),
        *own,
    ]
    is_figure = signature.return_annotation is Figure
    returns = "Figure\n    The four plots." if is_figure else "Axes\n    The plot."
    sections = {"Parameters": "\n".join(parameters), "Returns": returns} | sections
    written = [f"{title}\n{'-' * len(title)}\n{body}" for title, body in sections.items()]
    plot.__doc__ = "\n\n".join([lead, *written])
    return plot
