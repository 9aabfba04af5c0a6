"""Let the arguments that take a column take its name instead, with the table as `data`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from thresholds.core.errors import InputError
from thresholds.core.text import listing, suggestion
from thresholds.inputs.arrays import Named, column_name, column_names, library_of

P = ParamSpec("P")
Result = TypeVar("Result")

# What seaborn and `sweep_table` call these arguments. They serve only to word the right call.
_FOR_GROUPS = ("by", "hue", "group")
_OTHER_KEYWORDS = {
    "y_true": ("y", "label", "target", "truth"),
    "y_score": ("x", "score", "y_pred"),
    "scores": ("x", "score", "y_score"),
    "groups": _FOR_GROUPS,
    "sample_weight": ("weight", "weights"),
}


def takes_names(*arguments: str) -> Callable[[Callable[P, Result]], Callable[P, Result]]:
    """Look up these arguments of a function in its keyword `data`, which it need not read."""

    def decorate(function: Callable[P, Result]) -> Callable[P, Result]:
        positional = _positional(function)
        others = {other for name in arguments for other in _OTHER_KEYWORDS.get(name, ())}
        if function.__name__ == "sweep":
            others.update(_FOR_GROUPS, ["groups"])
        others -= inspect.signature(function).parameters.keys()

        @wraps(function)
        def call(*args: Any, **keywords: Any) -> Result:
            if _puts_table_first(args, keywords) or not others.isdisjoint(keywords):
                raise TypeError(_right_call(function, arguments, args, keywords))
            data, given = keywords.get("data"), list(args)
            for place, name in enumerate(positional[: len(given)]):
                if name in arguments:
                    given[place] = look_up(data, given[place], name)
            for name in arguments:
                if name in keywords:
                    keywords[name] = look_up(data, keywords[name], name)
            return function(*given, **keywords)

        return call

    return decorate


def look_up(data: Any, given: Any, argument: str) -> Any:
    """Return the column that `given` names, or a dict for a list of names, or else `given`."""
    if data is None:
        if isinstance(given, str):
            raise InputError(
                f"{argument} is {listing([given])}, not a column. If that is a column's name, give "
                "its table too, as in data=df."
            )
        return given
    names = _names_in(data)
    if isinstance(given, str) or type(given) is int:
        return _column(data, given, argument)
    if (own := column_name(given)) in names and library_of(given) in ("pandas", "polars"):
        # A Series keeps its name through arithmetic, and would pass for the column later on.
        is_same = type(data[own]) is type(given) and given.equals(data[own])
        return given if is_same else Named("", given)
    if isinstance(given, Mapping):
        return {
            key: look_up(data, each, argument) if isinstance(each, str) else each
            for key, each in given.items()
        }
    if library_of(given) == "pandas" and type(given).__name__ == "Index":  # part of df.columns
        given = list(given) if set(given) <= set(names) else given
    if not (isinstance(given, list | tuple) and given and all(isinstance(x, str) for x in given)):
        return given
    are_distinct = len(set(given)) == len(given)
    # Text for each row, such as labels, is no list of names.
    if names and len(given) == len(data[names[0]]) and not (are_distinct and {*given} <= {*names}):
        return given
    if not are_distinct:
        raise InputError(f"{argument} names a column twice: {listing(given)}. Name each once.")
    return {name: _column(data, name, argument) for name in given}


def _names_in(data: Any) -> list[Any]:
    names = column_names(data)
    if names is None:
        raise InputError(
            f"data takes a pandas, polars or Arrow table, or a dict of columns, and not a "
            f"{type(data).__name__}. For a file, a lazy frame or a query, use sweep_table."
        )
    return names


def _column(data: Any, name: str | int, argument: str) -> Any:
    names = _names_in(data)
    if names.count(name) > 1:
        raise InputError(f"Some columns of data share the name {listing([name])}. Rename them.")
    if name in names:
        column = data[name]
    elif library_of(data) == "pandas" and name in data.index.names:
        column = data.index.get_level_values(name).to_series(index=data.index)
    else:
        near = suggestion(str(name), [each for each in names if isinstance(each, str)])
        raise InputError(
            f"The table has no column {listing([name])} for {argument}.{near} "
            f"Its columns are {listing(names, 20)}."
        )
    return Named(name, column) if isinstance(name, str) and column_name(column) != name else column


def _puts_table_first(args: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
    """Tell `sweep(df, "y", "p")` from a table of labels that is followed by its scores."""
    names = column_names(args[0]) if args and keywords.get("data") is None else None
    if names is None:
        return False
    if len(args) > 1:
        second = args[1]
        is_list = isinstance(second, list | tuple) and len(second) > 0
        return isinstance(second, str) or (is_list and _is_among(second[0], names))
    if keywords.keys() & {"y_score", "scores"}:
        return isinstance(keywords.get("y_score", keywords.get("scores")), str)
    return len(names) > 1


def _is_among(name: object, names: Sequence[object]) -> bool:
    return isinstance(name, str) and name in names


def _positional(function: Callable[..., object]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]


def _right_call(
    function: Callable[..., object],
    arguments: Sequence[str],
    args: Sequence[Any],
    keywords: Mapping[str, Any],
) -> str:
    """Write the call that was meant. What was not given, or is too long to show, is in capitals."""
    called, required = function.__name__, _positional(function)
    if called == "sweep" and keywords.keys() & {"groups", *_FOR_GROUPS}:
        called, required = "sweep_groups", [*required, "groups"]
        arguments = [*arguments, "groups"]
    is_first = _puts_table_first(args, keywords)
    meant = {other: name for name in arguments for other in _OTHER_KEYWORDS.get(name, ())}
    if called != function.__name__:
        meant["groups"] = "groups"
    given = dict(zip(required, args[1:] if is_first else args, strict=False))
    given |= {meant.get(keyword, keyword): value for keyword, value in keywords.items()}
    has_data = given.pop("data", None) is not None or is_first

    def written(name: str) -> str:
        value = given.get(name)
        is_short = isinstance(value, list | tuple) and len(value) < 10
        return repr(value) if is_short or isinstance(value, str | int | float) else name.upper()

    parts = [written(name) for name in required if name in given or name in arguments]
    if has_data:
        parts.append("data=df")
    parts += [f"{name}={written(name)}" for name in given if name not in required]
    if is_first:
        problem = "takes the columns first, and their table as data"
    else:
        problem = f"has no keyword {listing([each for each in keywords if each in meant])}"
    return f"{function.__name__} {problem}. Write th.{called}({', '.join(parts)})."
