"""The policy file: a threshold with what is needed to apply and check it, written and read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from thresholds.core import cuts, text
from thresholds.core.errors import InputError
from thresholds.core.metrics import Cost
from thresholds.core.output import Json, PathLike, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import Readable, listing, option, plural, printable
from thresholds.decide.context import Projection
from thresholds.decide.goal import LIMIT_KEYWORDS, Goal
from thresholds.decide.json_files import (
    JsonFormat,
    Test,
    check_keys,
    decode_threshold,
    is_label,
    is_list_of_text,
    is_number,
    is_text,
    is_threshold,
    mapping_of,
    optional,
    write_json,
)
from thresholds.inputs.arrays import as_numbers, check_indexes, row_number
from thresholds.inputs.class_columns import columns_for
from thresholds.inputs.groups import cross, group_columns, group_key, match_keys
from thresholds.inputs.labels import Coded, Label, encode
from thresholds.inputs.provenance import NanPolicy
from thresholds.inputs.values import checked_values, times_value
from thresholds.stats.designs import WEIGHT_KINDS, WeightKind, design_for

_FILE = JsonFormat("policy", 3, "Restore it, or pick and save the threshold again.")
# The requirements, objectives, `nan_policy` and columns that format 1 knows. A policy that keeps to
# them is written in it, so that older installs read it.
_COLUMNS = ("label", "score", "weight", "by")
_LATER_COLUMNS = {"cluster", "predicted_class", "value"}
_FORMAT_1_NAMES = {
    *_COLUMNS,
    *("min_precision", "min_recall", "max_fpr", "min_flagged", "max_flagged"),
    *(None, "cost", "custom", "precision", "recall", "specificity", "npv", "accuracy"),
    *("balanced_accuracy", "f1", "mcc", "youden", "lift", "raise", "omit"),
}


@dataclass(frozen=True, repr=False)
class Policy(Readable):
    """A saved threshold. Get one with `load_policy`.

    Notes
    -----
    Its attributes are the keys of the file, which docs/policy.md lists.

    Examples
    --------
    >>> th.sweep([1, 0, 1], [0.9, 0.6, 0.4]).pick(min_precision=0.9).save("policy.json")
    >>> policy = th.load_policy("policy.json")
    >>> policy.threshold, policy.requirements, policy.predict([0.5, 0.95])
    (0.9, {'min_precision': 0.9}, array([False,  True]))
    """

    threshold: float | None  # None when each group has its own
    lower_is_positive: bool
    pos_label: Json
    columns: Mapping[str, Json]
    weighted: bool
    weight_kind: WeightKind | None
    nan_policy: NanPolicy
    requirements: Mapping[str, Json]  # each a limit, or the limits by group
    confidence_level: float | None
    objective: str | None
    cost_fp: Cost | None
    cost_fn: Cost | None
    prevalence: float | None
    volume: float | None
    counts: Mapping[str, Json]  # a label plan knows no `fn` and `tn`
    fingerprint: str
    group_thresholds: Mapping[str, float] | None = None
    by_class: Mapping[str, Sequence[str]] | None = None  # set when the groups are classes
    ignore_label: Sequence[Json] = ()
    rank_by_value: bool = False
    strata: Sequence[float] | None = None
    no_cluster: bool = False
    neg_label: Json = None  # kept only beside a column of predicted classes

    def predict(self, scores: Any, groups: Any = None, *, value: ArrayLike | None = None) -> Array:
        """Decide on new scores.

        Parameters
        ----------
        scores : array_like
            One score for each row; for a policy picked by class, the score matrix.
        groups : array_like, DataFrame or mapping, optional
            Each row's group, or a table that has the `by` columns. A threshold per group needs it.
        value : array_like, optional
            Each row's amount. A policy with `rank_by_value` needs it.

        Returns
        -------
        ndarray of bool
            True for each score that is flagged; by class, with a column for each.

        Raises
        ------
        InputError
            If each group has its own threshold and one is new, or a score is missing and
            `nan_policy` is not "unflagged".

        Examples
        --------
        >>> th.sweep([1, 0], [0.8, 0.3]).pick().save("policy.json")
        >>> th.load_policy("policy.json").predict([0.5, 0.9])
        array([False,  True])
        """
        check_indexes({"scores": scores, "groups": groups, "value": value})
        scores = ranked_scores(scores, value, "value" in self.columns, self.rank_by_value)
        if self.by_class is not None:
            return self._predict_classes(scores, groups, self.by_class)
        if groups is None:
            if self.threshold is None:
                raise InputError("This policy has a threshold for each group. Pass groups too.")
            return decisions(scores, self.threshold, self.lower_is_positive, self.nan_policy)
        loosest = math.inf if self.lower_is_positive else -math.inf
        flagged = decisions(scores, loosest, self.lower_is_positive, self.nan_policy)  # if scored
        array, coded = as_numbers(scores, "scores")[0], self._groups(groups, scores)
        if len(coded) != len(array):
            raise InputError(
                f"Lengths differ: {len(array):,} scores and {len(coded):,} groups. "
                "Give one group for each score."
            )
        order = np.argsort(coded.codes, kind="stable")
        codes, starts = np.unique(coded.codes[order], return_index=True)
        names = [None if code < 0 else coded.values[code] for code in codes]
        thresholds = thresholds_for(self, names).values()
        for rows, threshold in zip(np.split(order, starts[1:]), thresholds, strict=False):
            flagged[rows] &= cuts.flags(array[rows], threshold, self.lower_is_positive)
        return flagged

    def _groups(self, groups: object, scores: object) -> Coded:
        by, table = self.columns["by"], group_columns(groups)
        names = by if isinstance(by, list) else [by]
        if table is not None and all(name in table for name in names):
            return cross({name: table[name] for name in names}, {"scores": scores})
        if len(names) > 1:
            raise InputError(
                f"This policy crosses {listing(names)}. Pass groups as a frame or a dict that has "
                "those columns."
            )
        if table is not None and len(table) != 1:
            raise InputError(f"groups has the columns {listing(list(table))}. Pass one of them.")
        return encode(groups, "groups") if table is None else cross(table, {"scores": scores})

    def _predict_classes(
        self, scores: Any, groups: object, names: Mapping[str, Sequence[str]]
    ) -> Array:
        if groups is not None:
            raise InputError("This policy is by class. Pass the score matrix, without groups.")
        classes = list(names["classes"])
        columns = columns_for(scores, classes, names["scores"])
        pairs = zip(columns, thresholds_for(self, classes).values(), strict=True)
        return np.column_stack(
            [decisions(*pair, self.lower_is_positive, self.nan_policy) for pair in pairs]
        )

    def to_dict(self) -> dict[str, Json]:
        """The content of the file.

        Returns
        -------
        dict
            The attributes, after `format` and the oldest `format_version` that can hold them.

        Examples
        --------
        >>> th.sweep([1, 0], [0.8, 0.3]).pick().save("policy.json")
        >>> th.load_policy("policy.json").to_dict()["format_version"]
        1
        """
        names = {*self.requirements, self.objective, self.nan_policy, *self.columns}
        values = (*self.requirements.values(), *self.columns.values())
        is_new = self.ignore_label or any(isinstance(each, list | Mapping) for each in values)
        is_new = is_new or None in self.counts.values()
        version = 1 if names <= _FORMAT_1_NAMES and not is_new else 2
        content = {key: value for key, value in asdict(self).items() if key in _FIELDS or value}
        # An empty list and a label of 0 are worth keeping.
        stated = {key: getattr(self, key) for key in ("strata", "neg_label")}
        content |= {key: value for key, value in stated.items() if value is not None}
        if content.keys() & {"strata", "neg_label", "no_cluster"}:
            version = 3
        return jsonable({"format": _FILE.name, "format_version": version, **content})

    def save(self, path: PathLike) -> None:
        """Write the policy as JSON.

        Parameters
        ----------
        path : str or path-like
            The file, which is written whole or not at all, or "-" for standard output.

        Examples
        --------
        >>> th.sweep([1, 0], [0.8, 0.3]).pick().save("policy.json")
        >>> th.load_policy("policy.json").save("copy.json")
        """
        write_json(path, self.to_dict())

    def __str__(self) -> str:
        score = printable(self.columns["score"] or "score")
        if self.columns.get("predicted_class"):
            score = f"P({printable(self.pos_label)}) from {score}"
        if self.rank_by_value:
            score += f" * {printable(self.columns['value'] or 'value')}"
        if self.threshold is None:
            nouns = ("class", "classes") if self.by_class else ("group", "groups")
            size = text.plural(len(self.group_thresholds or ()), *nouns)
            line = f"Policy: a threshold on {score} for each of {size}"
        else:
            line = f"Policy: flag when {cuts.rule(score, self.threshold, self.lower_is_positive)}"
        if self.requirements:
            line += f", picked for {Goal.parse_for_groups(**self.requirements)}"
        if self.confidence_level is not None:
            line += f" at {text.stated_percent(self.confidence_level)} confidence"
        return line


def ranked_scores(scores: Any, value: Any, has_value: bool, rank_by_value: bool) -> Any:
    """What a threshold applies to: the scores, or with `rank_by_value` each times its amount."""
    if value is None and rank_by_value:
        raise InputError("This threshold is on probability times value. Pass the amounts as value.")
    if value is not None and not has_value:
        raise InputError("This threshold was picked without amounts. Leave out value.")
    if not rank_by_value:
        return scores
    if np.isscalar(scores):
        return ranked_scores([scores], np.ravel(value), has_value, rank_by_value)[0]
    check_indexes({"scores": scores, "value": value})
    array, missing = _as_vector(scores)
    values = checked_values(value, "value", n_rows=len(array))
    ranked = times_value(array, missing, values, "scores", row_number)
    return ranked if missing is None else np.where(missing, np.nan, ranked)


def _as_vector(scores: ArrayLike) -> tuple[Array, Array | None]:
    array, missing = as_numbers(scores, "scores")
    if array.ndim != 1:
        raise InputError(
            f"scores has shape {array.shape}. Pass the positive label's column alone, "
            "the one that the threshold was picked on."
        )
    return array, missing


def decisions(
    scores: ArrayLike, threshold: float, lower_is_positive: bool, nan_policy: NanPolicy
) -> Array:
    """Decisions for new scores. A missing score is a "no" only where the user has said so."""
    single = np.isscalar(scores)
    array, missing = _as_vector(np.array([scores]) if single else scores)
    if missing is not None and nan_policy != "unflagged":
        raise InputError(
            f"scores is missing on {plural(int(missing.sum()), 'row')}, first at "
            f"{row_number(int(missing.argmax()))}. Fill in or remove those scores."
        )
    flagged = cuts.flags(array, threshold, lower_is_positive)
    flagged &= missing is None or ~missing
    return flagged[0] if single else flagged


def thresholds_for(policy: Policy, groups: Sequence[Label]) -> dict[Label, float]:
    """Each group's threshold. One that all share applies to any group; others need their own."""
    known = policy.group_thresholds
    if known is None:
        raise InputError("This policy was not picked by group. Leave out groups.")
    if policy.threshold is not None:
        return dict.fromkeys(groups, policy.threshold)
    keys = match_keys(groups, known)
    unseen = [group_key(name) for name in groups if name not in keys]
    if unseen:
        raise InputError(
            f"The policy has not seen the group{'s' * (len(unseen) > 1)} {listing(unseen)}; "
            f"it knows {listing(list(known))}. Pick again on data that has every group, "
            f"or check one {option('threshold')} in all of them."
        )
    return {name: known[keys[name]] for name in groups}


def _is_limit(value: Json) -> bool:
    return is_number(value) or (bool(value) and mapping_of(optional(is_number))(value))


def _is_cost(value: Json) -> bool:
    return is_number(value) or value == "value"


def _are_columns(value: Json) -> bool:
    if not isinstance(value, dict) or {*value} - _LATER_COLUMNS != {*_COLUMNS}:
        return False
    by = value["by"]
    is_crossed = is_list_of_text(by) and len(set(by)) == len(by) > 1
    return mapping_of(optional(is_text))(value | {"by": None} if is_crossed else value)


_FIELDS: dict[str, Test] = {
    "threshold": optional(is_threshold),
    "lower_is_positive": lambda value: isinstance(value, bool),
    "pos_label": optional(is_label),
    "columns": _are_columns,
    "weighted": lambda value: isinstance(value, bool),
    "weight_kind": lambda value: value in (None, *WEIGHT_KINDS),
    "nan_policy": lambda value: value in get_args(NanPolicy),
    "requirements": lambda value: mapping_of(_is_limit)(value) and {*value} <= {*LIMIT_KEYWORDS},
    "confidence_level": optional(is_number),
    "objective": optional(is_text),
    "cost_fp": optional(_is_cost),
    "cost_fn": optional(_is_cost),
    "prevalence": optional(is_number),
    "volume": optional(is_number),
    "counts": mapping_of(optional(lambda n: is_number(n) and n >= 0), ("tp", "fp", "fn", "tn")),
    "fingerprint": is_text,
    "group_thresholds": optional(mapping_of(is_threshold)),
    "by_class": optional(mapping_of(is_list_of_text, ("classes", "labels", "scores"))),
}


def load_policy(path: PathLike) -> Policy:
    """Read a file written by `OperatingPoint.save` or `thresholds pick --save`.

    Parameters
    ----------
    path : str or path-like
        The policy file.

    Returns
    -------
    Policy
        The threshold, with what it was picked for.

    Raises
    ------
    InputError
        If the file cannot be read, is damaged, or is in a newer format.

    Examples
    --------
    >>> th.sweep([1, 0], [0.8, 0.3]).pick().save("policy.json")
    >>> th.load_policy("policy.json")
    Policy: flag when score >= 0.8
    """
    return _FILE.read(path, _parse)


def _parse(content: dict[str, Json]) -> Policy:
    optional_keys = ("ignore_label", "rank_by_value", "strata", "no_cluster", "neg_label")
    check_keys(content, _FIELDS, others=("format", "format_version", *optional_keys))
    ignored = content.get("ignore_label", [])
    if not (isinstance(ignored, list) and all(map(is_label, ignored))):
        raise ValueError("'ignore_label' is not a list of labels")
    values = {key: content[key] for key in _FIELDS}
    values["ignore_label"] = tuple(ignored)
    values["rank_by_value"] = ranks = content.get("rank_by_value", False)
    if not isinstance(ranks, bool):
        raise ValueError("'rank_by_value' is not true or false")
    values["neg_label"] = content.get("neg_label")
    if not optional(is_label)(values["neg_label"]):
        raise ValueError("'neg_label' is not a label")
    values["no_cluster"] = no_cluster = content.get("no_cluster", False)
    if not isinstance(no_cluster, bool) or (no_cluster and "cluster" in values["columns"]):
        raise ValueError("'no_cluster' is not true or false, or goes with a 'cluster' column")
    if (strata := content.get("strata")) is not None:
        if not (isinstance(strata, list) and all(map(is_number, strata))):
            raise ValueError("'strata' is not a list of scores")
        design_for(values["weight_kind"], weighted=values["weighted"], strata=strata)
        values["strata"] = tuple(strata)
    uses_amounts = ranks or "value" in (values["cost_fp"], values["cost_fn"])
    if uses_amounts and "value" not in values["columns"]:
        raise ValueError("it uses amounts, but 'columns' has no 'value'")
    if ranks and (values["lower_is_positive"] or values["by_class"]):
        raise ValueError("'rank_by_value' goes with neither 'lower_is_positive' nor 'by_class'")
    threshold, by_group = decode_threshold(values["threshold"]), values["group_thresholds"]
    if by_group is not None:
        by_group = {name: decode_threshold(value) for name, value in by_group.items()}
    if threshold is None and not by_group:
        raise ValueError("it holds no threshold")
    if threshold is not None and any(own != threshold for own in (by_group or {}).values()):
        raise ValueError("'threshold' and 'group_thresholds' disagree")
    if values["by_class"] and sorted(values["by_class"]["classes"]) != sorted(by_group or ()):
        raise ValueError("'by_class' and 'group_thresholds' disagree")
    policy = Policy(**{**values, "threshold": threshold, "group_thresholds": by_group})
    # Both refuse values out of range.
    options = {key: values[key] for key in ("confidence_level", "cost_fp", "cost_fn")}
    Goal.parse_for_groups(**options, **policy.requirements)
    limits_by_group = [each for each in policy.requirements.values() if isinstance(each, dict)]
    if any(each.keys() != set(by_group or ()) for each in limits_by_group):
        raise ValueError("'requirements' and 'group_thresholds' disagree")
    Projection(policy.prevalence, policy.volume)
    return policy
