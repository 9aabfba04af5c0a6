"""What every `.plot` shares: it can be called, and it can list its plots."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure


class PlotMethods:
    """A base for the classes whose public methods are plots."""

    overview: Callable[..., Figure]
    _subject = "a sweep"

    def __call__(self, *arguments: Any, **keywords: Any) -> Figure:
        """Draw the `overview`, with its keywords."""
        return self.overview(*arguments, **keywords)

    def __repr__(self) -> str:
        return f"Plots of {self._subject}. Call one of: {listed_calls(self)}"


def listed_calls(plots: object) -> str:
    return ", ".join(f"{name}()" for name in vars(type(plots)) if not name.startswith("_"))
