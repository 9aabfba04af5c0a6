"""What every `.plot` shares: it can be called, and it can list its plots."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from thresholds.core.text import option

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PlotMethods:
    """A base for the classes whose public methods are plots."""

    overview: Callable[..., "Figure"]

    def __call__(self, *arguments: Any, **keywords: Any) -> "Figure":
        """Draw the `overview`, with its keywords."""
        return self.overview(*arguments, **keywords)


def kinds_of(plots: object) -> list[str]:
    return [name for name in vars(type(plots)) if not name.startswith("_")]


def listed_calls(plots: object) -> str:
    return ", ".join(f"{name}()" for name in kinds_of(plots))


def kinds_taking(plots: object, keyword: str) -> list[str]:
    signatures = {kind: inspect.signature(getattr(plots, kind)) for kind in kinds_of(plots)}
    return [kind for kind, signature in signatures.items() if keyword in signature.parameters]


def refusal(plots: object, kind: str, keyword: str) -> str:
    """Why the command's plot cannot take a flag, and what to do instead."""
    remedy = "Leave it out."
    if suited := kinds_taking(plots, keyword):
        remedy = f"Leave it out, or choose a kind that can: {', '.join(suited)}."
    elif keyword == "mean":
        remedy = "A mean is of groups, such as folds: add --by, with one --score."
    return f"The {kind} plot cannot use {option(keyword)}. {remedy}"
