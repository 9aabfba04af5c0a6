"""The amount at stake in each row, such as money. It is totalled beside the counts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import option, plural, printable
from thresholds.inputs.arrays import (
    Locate,
    as_numbers,
    as_written,
    column_name,
    first_rows,
    row_number,
)
from thresholds.inputs.rows import Rows

FEW_ROWS = 20
_LARGEST = 1e100  # so that no total overflows, short of weights that are far larger still


def with_values(rows: Rows, given: Any, locate: Locate = row_number) -> Rows:
    """Add each row's amount, if any are `given`. `locate` is for the rows as given."""
    if given is None:
        return rows
    provenance = replace(rows.provenance, value=rows.provenance.value or column_name(given) or "")
    values = checked_values(given, provenance.value_name, locate, rows.n_given, rows.kept)
    amounts = rows.keep(values)
    rows = replace(rows, provenance=provenance, values=amounts)
    with np.errstate(over="ignore"):
        if rows.weights is not None and np.isinf(rows.weights @ amounts):
            raise InputError(
                f"The sum of {provenance.value_name} times {provenance.weight_name} overflows. "
                "Divide the weights by a constant."
            )
    if provenance.rank_by_value:
        rows = _ranked_by_value(rows, amounts, values)
    return replace(rows, provenance=replace(provenance, largest_values=largest_values(rows)))


def checked_values(
    given: Any,
    name: str,
    locate: Locate = row_number,
    n_rows: int | None = None,
    kept: Array | None = None,
) -> Array:
    """Return amounts as float64. A row that is not `kept` may lack a valid one, and has NaN."""
    array, missing = as_numbers(given, name, locate)
    if array.ndim != 1 or n_rows not in (None, len(array)):
        expected = "each row" if n_rows is None else f"each of the {plural(n_rows, 'row')}"
        raise InputError(f"{name} has shape {array.shape}. Give one amount for {expected}.")
    values = as_written(array)
    if missing is not None:
        values = np.where(missing, np.nan, values)
    if values.min(initial=0) >= 0 and values.max(initial=0) <= _LARGEST:
        return values
    faults = [
        ("missing", np.isnan(values), "Fill them in, with 0 where nothing is at stake."),
        ("infinite", np.isinf(values), "Correct them."),
        ("negative", values < 0, "Give the size of each, or remove such rows if they are refunds."),
        (f"over {_LARGEST:g}", values > _LARGEST, "Give them in a larger unit."),
    ]
    for fault, is_faulty, remedy in faults:
        if len(places := np.flatnonzero(is_faulty if kept is None else is_faulty & kept)):
            raise InputError(
                f"The amount in {name} is {fault} on {plural(len(places), 'row')}: "
                f"{first_rows(places, locate)}. {remedy}"
            )
    return np.where((values >= 0) & (values <= _LARGEST), values, np.nan)


def times_value(
    probabilities: Array, missing: Array | None, values: Array, name: str, locate: Locate
) -> Array:
    """Return each row's expected value, in float64 whatever the type of the probabilities."""
    is_outside = (probabilities < 0) | (probabilities > 1)
    if len(places := np.flatnonzero(is_outside if missing is None else is_outside & ~missing)):
        raise InputError(
            f"{option('rank_by_value')} needs probabilities, but {name} is outside 0 to 1 on "
            f"{plural(len(places), 'row')}: {locate(int(places[0]))} is "
            f"{probabilities[places[0]]:g}. Give the probability of the positive class."
        )
    return as_written(probabilities) * values


def _ranked_by_value(rows: Rows, kept: Array, given: Array) -> Rows:
    scores = {
        name: times_value(own, rows.unscored.get(name), kept, printable(name), rows.locate)
        for name, own in rows.scores.items()
    }
    if (partial := rows.partial) is not None:
        values = np.ma.masked_invalid(given[partial.places])
        products = {
            name: np.ma.array(as_written(own.data), mask=own.mask) * values
            for name, own in partial.scores.items()
        }
        partial = replace(partial, scores=products)
    return replace(rows, scores=scores, partial=partial)


def largest_values(rows: Rows, among: Array | slice = slice(None)) -> tuple[float, ...]:
    """Return the most that single positives add to the value, among some of the kept rows."""
    if rows.values is None:
        return ()
    positive, design = np.flatnonzero(rows.positive[among]), rows.provenance.design
    values = rows.values[among][positive]
    weights = np.ones(len(values)) if rows.weights is None else rows.weights[among][positive]
    # A frequency weight makes copies of a row. Any other weight makes the one row add more.
    row_weights = np.ones(len(values)) if design.counts_rows else weights
    values = values * row_weights
    copies = np.rint(weights / row_weights).clip(max=FEW_ROWS).astype(int)
    top = np.argpartition(-values, min(FEW_ROWS, len(values)) - 1)[:FEW_ROWS]
    return few_largest(values[top].repeat(copies[top]).tolist())


def few_largest(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(sorted(values, reverse=True)[:FEW_ROWS])
