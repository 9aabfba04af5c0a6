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


def takes_names(*arguments: str) -> Callable[[Callable[P, Result]], Callable[P, Result]]:
    """Look up these arguments of a function in its keyword `data`, which it need not read."""

    def decorate(function: Callable[P, Result]) -> Callable[P, Result]:
        parameters = inspect.signature(function).parameters.values()
        positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        required = [name for name in positional if name in arguments]

        @wraps(function)
        def call(*args: Any, **keywords: Any) -> Result:
            data, given = keywords.get("data"), list(args)
            if data is None and args:
                second = args[1] if len(args) > 1 else keywords.get(arguments[1])
                if _is_meant_as_data(args[0], second):
                    raise TypeError(_right_call(function.__name__, required, args[1:], keywords))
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


def _is_meant_as_data(first: Any, second: Any) -> bool:
    """Tell `sweep(df, "y", "p")` from a table of labels that is followed by its scores."""
    names = column_names(first)
    if names is None:
        return False
    if isinstance(second, list | tuple) and second:
        return isinstance(second[0], str) and second[0] in names
    return len(names) > 1 if second is None else isinstance(second, str)


def _right_call(
    function: str, required: Sequence[str], columns: Sequence[Any], keywords: Mapping[str, Any]
) -> str:
    """Write the call that was meant. What was not given, or is too long to show, is in capitals."""
    given = dict(zip(required, columns, strict=False))
    parts = []
    for name in required:
        value = given.get(name)
        is_short = isinstance(value, str) or (isinstance(value, list | tuple) and len(value) < 10)
        parts.append(repr(value) if is_short else name.upper())
    parts.append("data=df, ..." if keywords else "data=df")
    return (
        f"{function} takes the columns first, and their table as data. "
        f"Write th.{function}({', '.join(parts)})."
    )
