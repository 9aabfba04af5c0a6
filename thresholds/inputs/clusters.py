"""The column that says which rows belong together."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.kernel import counting
from thresholds.core.tally import Array, Members
from thresholds.core.text import plural, printable
from thresholds.inputs.arrays import Locate, column_name, first_rows, row_number
from thresholds.inputs.labels import Coded, as_labels
from thresholds.inputs.rows import Rows
from thresholds.stats.clusters import Clustered

# Things that often have several rows each.
_OWNERS = (
    "customer|client|user|member|account|merchant|seller|card|device|household|sender|author|"
    "patient|subject|participant|case|campaign|session|site|hospital|clinic|order|doc|encounter"
)
_ID_ENDINGS = "id|uuid|key|no|nr|nbr|num|number|code|ref|hash"
# A name in lower case that ends in an owner, or in an owner's id: customer, src_userid, case no.
# A study is not captured as an owner, because messages make an owner plural by adding an s.
_OWNER_ID = re.compile(rf"(?:.*[\W_])?(?:({_OWNERS})|study)[\W_]*(?:{_ID_ENDINGS})?")
# The last word of a name, after a separator or as a capital: store_id, rowIndex, SeriesUID.
# An MRN is a medical record number.
_ID_LAST = re.compile(
    r"(?:^|[\W_]|(?<=[a-z0-9])(?=[A-Z]))(?i:id|uid|uuid|guid|key|index|idx|hash|mrn)$"
)
# The first word, as many languages have it: id_cliente, idKunde, IDClient.
_ID_FIRST = re.compile(r"(?i:id)(?:[\W_]|[A-Z][a-z])")


def is_named_like_id(column: str) -> bool:
    """Return whether a column's name suggests that it holds ids."""
    name = column.strip()
    return bool(
        _OWNER_ID.fullmatch(name.casefold()) or _ID_LAST.search(name) or _ID_FIRST.match(name)
    )


def owner_named(column: str | None) -> str | None:
    """Return whose id a column's name says that it holds, such as "customer" for CustomerID."""
    named = _OWNER_ID.fullmatch((column or "").casefold())
    return None if named is None else named[1]


def with_clusters(rows: Rows, ids: Any, locate: Locate = row_number) -> Rows:
    """Add each given row's cluster, if there are `ids`. `locate` is for the rows as given."""
    if ids is None:
        return rows
    if ids is False:
        return replace(rows, provenance=replace(rows.provenance, no_cluster=True))
    provenance = replace(rows.provenance, cluster=rows.provenance.cluster or column_name(ids) or "")
    name = printable(provenance.cluster or "cluster")
    values, missing = as_labels(ids, name)
    if len(values) != rows.n_given:
        raise InputError(
            f"Lengths differ: {provenance.label_name} has {plural(rows.n_given, 'row')}, "
            f"{name} has {plural(len(values), 'row')}. Give one value of each for every row."
        )
    if missing is not None:
        places = np.flatnonzero(missing if rows.kept is None else missing & rows.kept)
        if len(places):
            raise InputError(
                f"The cluster id in {name} is missing on {plural(len(places), 'row')}: "
                f"{first_rows(places, locate)}. Fill them in. A row that is related to no other "
                "needs an id of its own."
            )
    numbers = _numbered(values).astype(np.int32 if len(values) < 2**30 else np.int64)
    # A frequency weight above 1 makes several rows of one, and so a cluster of them. It shows in
    # that the row adds its weight to a count's variance, where a single row adds the square.
    weights = rows.weights
    has_copies = weights is not None and (provenance.design.squares(weights) != weights**2).any()
    if not has_copies and _are_distinct(rows.keep(numbers)):
        return replace(rows, provenance=provenance)  # Clusters of one row are independent rows.
    design = Clustered(provenance.design, owner_named(provenance.cluster) or "cluster")
    return replace(rows, provenance=replace(provenance, design=design), clusters=numbers)


def _numbered(ids: Array | Coded) -> Array:
    """Number the ids from 0, none higher than there are rows. A missing id gets any number."""
    if isinstance(ids, Coded):
        ids = ids.codes
    if ids.dtype.kind in "bi" and int(ids.max()) - int(ids.min()) < len(ids):
        return np.subtract(ids, ids.min(), dtype=np.int64)
    return counting.rank(np.nan_to_num(ids))[1]


def _are_distinct(numbers: Array) -> bool:
    return bool(numbers.max() >= len(numbers) - 1 and np.bincount(numbers).max() == 1)


def members_of(rows: Rows) -> Members | None:
    """Copy the first model's rows with their clusters, since the caller's arrays may change."""
    if rows.clusters is None:
        return None
    return Members(
        rows.keep(rows.clusters),
        rows.positive.copy(),
        rows.score.copy(),
        None if rows.weights is None else rows.weights.copy(),
        rows.unscored.get(next(iter(rows.scores))),
        rows.provenance.lower_is_positive,
    )
