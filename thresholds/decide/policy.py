"""The policy file: a threshold with what is needed to apply and check it, written and read."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType
from numpy.typing import ArrayLike

from thresholds.core import cuts, text
from thresholds.core.errors import InputError, warn
from thresholds.core.metrics import CELLS, Cost
from thresholds.core.output import Json, PathLike, jsonable
from thresholds.core.tally import Array, Numbers
from thresholds.core.text import Readable, listing, option, plural, printable
from thresholds.decide.context import Projection
from thresholds.decide.flagged_share import FlaggedShare
from thresholds.decide.goal import LIMIT_KEYWORDS, Goal
from thresholds.decide.json_files import (
    POLICY_FILE,
    decode_threshold,
    read_json,
    refuse_replacing_plan,
    write_json,
)
from thresholds.inputs.arrays import (
    as_numbers,
    check_indexes,
    column_name,
    column_names,
    row_number,
)
from thresholds.inputs.class_columns import columns_for
from thresholds.inputs.frames import look_up
from thresholds.inputs.groups import cross, group_columns
from thresholds.inputs.labels import Coded, Label, encode
from thresholds.inputs.positive_class import TwoClasses, from_confidence
from thresholds.inputs.provenance import NanPolicy, Options
from thresholds.inputs.spelling import group_key, match_keys
from thresholds.inputs.values import checked_values, times_value
from thresholds.stats.designs import WeightKind, design_for

# The requirements, objectives, `nan_policy` and columns that format 1 knows. A policy that keeps to
# them is written in it, so that older installs read it.
_FORMAT_1_NAMES = {
    *("label", "score", "weight", "by"),
    *("min_precision", "min_recall", "max_fpr", "min_flagged", "max_flagged"),
    *(None, "cost", "custom", "precision", "recall", "specificity", "npv", "accuracy"),
    *("balanced_accuracy", "f1", "mcc", "youden", "lift", "raise", "omit"),
}


@dataclass(frozen=True, repr=False, kw_only=True)
class Policy(Readable, Options):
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
    columns: Mapping[str, Json]
    weighted: bool
    weight_kind: WeightKind | None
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
    strata: tuple[float, ...] | None = None
    neg_label: Json = None  # kept only beside a column of predicted classes

    def predict(
        self, scores: Any, groups: Any = None, *, data: Any = None, value: ArrayLike | None = None
    ) -> Array:
        """Decide on new scores.

        Parameters
        ----------
        scores : array_like or DataFrame
            One score for each row; for a policy picked by class, the score matrix. Or a whole
            table, in which the policy finds each column that it needs by name.
        groups : array_like, DataFrame or mapping, optional
            Each row's group, or a table that has the `by` columns. A threshold per group needs it.
        data : DataFrame, Arrow table or dict, optional
            The table, where the other arguments name columns in place of the policy's own.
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
        >>> spam = th.load_example()
        >>> th.sweep("label", "boosting", data=spam).pick(min_precision=0.9).save("policy.json")
        >>> int(th.load_policy("policy.json").predict(spam).sum())
        1950
        """
        if data is None and self.by_class is None and len(column_names(scores) or ()) > 1:
            flagged = self.predict(self._score_name(scores), groups, data=scores, value=value)
            self._question_column(flagged)
            return flagged
        scores, groups, value = self._columns_in(data, scores, groups, value)
        check_indexes({"scores": scores, "groups": groups, "value": value})
        if value is None and self.rank_by_value:
            raise InputError(
                "This threshold is on probability times value. Pass the amounts as value."
            )
        if value is not None and "value" not in self.columns:
            raise InputError("This threshold was picked without amounts. Leave out value.")
        if self.by_class is not None:
            return self._predict_classes(scores, groups, self.by_class)
        if groups is None and self.threshold is None:
            raise InputError("This policy has a threshold for each group. Pass groups too.")
        is_single = np.isscalar(scores)
        array, missing = _as_vector(scores)
        if self.rank_by_value:
            value = np.ravel(value) if is_single else value
            amounts = checked_values(value, "value", n_rows=len(array))
            array = times_value(array, missing, amounts, "scores", row_number)
        if groups is None:
            flagged = self._decide(array, missing, self.threshold)
            return flagged[0] if is_single else flagged
        # Start by flagging every row that has a score, and then apply each group's threshold.
        flagged = self._decide(array, missing, math.inf if self.lower_is_positive else -math.inf)
        coded = self._groups(groups, scores)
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

    def _decide(self, scores: Array, missing: Array | None, threshold: Numbers) -> Array:
        """Apply one threshold. A missing score is a "no" only where the user has said so."""
        flagged = cuts.flags(scores, threshold, self.lower_is_positive)
        if missing is None:
            return flagged
        if self.nan_policy != "unflagged":
            raise InputError(
                f"scores is missing on {plural(int(missing.sum()), 'row')}, first at "
                f"{row_number(int(missing.argmax()))}. Fill in or remove those scores."
            )
        return flagged & ~missing

    def _score_name(self, table: object) -> Json:
        if (name := self.columns["score"]) is None:
            raise InputError(
                "The threshold was picked on scores that had no name. Pass their column alone, "
                f"the positive label's. The columns are {listing(column_names(table) or (), 20)}."
            )
        return name

    def _question_column(self, flagged: Array) -> None:
        """A Series keeps its name through arithmetic, so `1 - df.p` is swept as "p" too."""
        expected = expected_share(self)
        found = FlaggedShare.of(flagged.sum(), len(flagged))
        if len(flagged) and expected is not None and found.differs_from(expected):
            warn(
                f"The column {listing([self.columns['score']])} flags {text.percent(found.rate)} "
                f"of these rows, against {text.percent(expected.rate)} when picked. If the sweep "
                "was of something made from it, such as 1 minus it, pass that and not the table."
            )

    def _columns_in(self, data: Any, scores: Any, groups: Any, value: Any) -> tuple[Any, Any, Any]:
        """Look up the names that were given, and the policy's own for what was left out."""
        if data is not None and groups is None and self.threshold is None:
            groups = self.columns["by"]
        if data is not None and value is None and self.rank_by_value:
            value = self.columns["value"]
        predicted = None if self.selective else self.columns.get("predicted_class")
        is_named, scores = isinstance(scores, str), look_up(data, scores, "scores")
        names = column_names(scores) or [column_name(scores)]
        if predicted and not is_named and names == [self.columns["score"]]:
            warn(
                f"The threshold is on P({printable(self.pos_label)}), and these scores are taken "
                "as that. If they are confidence in the predicted class, pass the whole table."
            )
        if predicted and is_named:
            classes = encode(look_up(data, predicted, "the predicted class"), printable(predicted))
            sides = predicted_sides(self, classes.values, predicted, warn)
            array, missing = _as_vector(scores)
            confidence = np.ma.array(array, mask=False if missing is None else missing)
            scores = from_confidence(confidence, classes.codes, sides, "scores", row_number)
        return scores, look_up(data, groups, "groups"), look_up(data, value, "value")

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
        return np.column_stack([self._decide(*_as_vector(own), at) for own, at in pairs])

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
        content = {key: getattr(self, key) for key in _KEYS}
        kept = {key: value for key, value in content.items() if key in _REQUIRED_KEYS or value}
        # An empty list of strata and a label of 0 are worth keeping too.
        kept |= {key: content[key] for key in ("strata", "neg_label") if content[key] is not None}
        return jsonable(
            {"format": POLICY_FILE.name, "format_version": self._oldest_format(), **kept}
        )

    def _oldest_format(self) -> int:
        if self.strata is not None or self.neg_label is not None:
            return 3
        if self.no_cluster or self.selective or self.objective == "kappa":
            return 3
        names = {*self.requirements, self.objective, self.nan_policy, *self.columns}
        values = (*self.requirements.values(), *self.columns.values())
        has_several = any(isinstance(each, list | Mapping) for each in values)
        is_from_plan = None in self.counts.values()
        if names - _FORMAT_1_NAMES or self.ignore_label or has_several or is_from_plan:
            return 2
        return 1

    def save(self, path: PathLike) -> None:
        """Write the policy as JSON.

        Parameters
        ----------
        path : str or path-like
            The file, which is written whole or not at all, or "-" for standard output.

        Raises
        ------
        InputError
            If the file cannot be written, or holds a label plan.

        Examples
        --------
        >>> th.sweep([1, 0], [0.8, 0.3]).pick().save("policy.json")
        >>> th.load_policy("policy.json").save("copy.json")
        """
        refuse_replacing_plan(path)
        write_json(path, self.to_dict())

    @property
    def score_name(self) -> str:
        """What the threshold applies to, as it is printed."""
        score = printable(self.columns["score"] or "score")
        if self.columns.get("predicted_class") and not self.selective:
            score = f"P({printable(self.pos_label)}) from {score}"
        if self.rank_by_value:
            score += f" * {printable(self.columns['value'] or 'value')}"
        return score

    def __str__(self) -> str:
        score = self.score_name
        if self.threshold is None:
            nouns = ("class", "classes") if self.by_class else ("group", "groups")
            size = text.plural(len(self.group_thresholds or ()), *nouns)
            line = f"Policy: a threshold on {score} for each of {size}"
        else:
            verb = "accept" if self.selective else "flag"
            line = f"Policy: {verb} when {cuts.rule(score, self.threshold, self.lower_is_positive)}"
        if self.requirements:
            line += f", picked for {Goal.parse_for_groups(**self.requirements)}"
        if self.confidence_level is not None:
            line += f" at {text.stated_percent(self.confidence_level)} confidence"
        return line


def expected_share(policy: Policy) -> FlaggedShare | None:
    """Return the share flagged when the policy was picked. One from a label plan gives None."""
    tp, fp, fn, tn = (policy.counts[cell] for cell in CELLS)
    if None in (tp, fp, fn, tn):
        return None
    samples = [(1.0, tp + fp, fn + tn)]
    if policy.prevalence is not None:
        samples = [(policy.prevalence, tp, fn), (1 - policy.prevalence, fp, tn)]
    if any(hits + misses == 0 for _, hits, misses in samples):
        return None
    design = design_for(policy.weight_kind, weighted=policy.weighted)
    return FlaggedShare(samples, design.counts_rows)


def _as_vector(scores: Any) -> tuple[Array, Array | None]:
    array, missing = as_numbers([scores] if np.isscalar(scores) else scores, "scores")
    if array.ndim != 1:
        raise InputError(
            f"scores has shape {array.shape}. Pass the positive label's column alone, "
            "the one that the threshold was picked on."
        )
    return array, missing


def predicted_sides(
    policy: Policy, found: Sequence[Label], column: str, note: Callable[[str], None]
) -> list[bool]:
    """Tell whether each predicted class that was `found` in a column is the positive one."""
    positive, negative = policy.pos_label, policy.neg_label
    said = f"predicted classes in {listing([column])} are {listing(found)}"
    classes = TwoClasses([] if negative is None else [negative, positive], positive)
    if len(found) <= 2 and (sides := classes.predictions(found)) is not None:
        return sides
    if len(found) <= 2 and negative is None:  # A policy of format 2 does not name that class.
        named = next(iter(classes.families(dict(enumerate(map(str, found)))).values()), {})
        if any(named.values()):
            return [place in named for place in range(len(found))]
        # A name such as LABEL_1 is a class of another scheme, and may be the positive one.
        if len(found) < 2 and TwoClasses([0], 1).predictions(found) is None:
            note(
                f"all the {said}, which is taken as the negative class, since the positive one is "
                f"{listing([positive])}. If it is another word for that, these decisions are "
                "wrong. Picking again settles it: a new policy names both classes."
            )
            return [False] * len(found)
    known = listing([positive, negative])
    if negative is None:
        known = f"{listing([positive])} and one other class"
    raise InputError(
        f"The {said}, but the policy is for {known}. "
        "Name the right column, or spell the classes alike."
    )


def thresholds_for(policy: Policy, groups: Sequence[Label]) -> dict[Label, float]:
    """Look up each group's threshold. One that all share applies to new groups too."""
    known = policy.group_thresholds
    if known is None:
        raise InputError("This policy was not picked by group. Leave out groups.")
    if policy.threshold is not None:
        return dict.fromkeys(groups, policy.threshold)
    keys = match_keys(groups, known)
    unseen = [group_key(name) for name in groups if name not in keys]
    if unseen:
        noun = "groups" if len(unseen) > 1 else "group"
        raise InputError(
            f"The policy has not seen the {noun} {listing(unseen)}; "
            f"it knows {listing(list(known))}. Pick again on data that has every group, "
            f"or check one {option('threshold')} in all of them."
        )
    return {name: known[keys[name]] for name in groups}


_Number = int | float  # A whole number stays exact.
_Threshold = _Number | Literal["inf", "-inf"]
_Label = str | bool | _Number
_Count = Annotated[int, Meta(ge=0)] | Annotated[float, Meta(ge=0)] | None
_LimitsByGroup = Annotated[dict[str, _Number | None], Meta(min_length=1)]


class _Columns(Struct, forbid_unknown_fields=True):
    label: str | None
    score: str | None
    weight: str | None
    by: str | Annotated[list[str], Meta(min_length=2)] | None
    cluster: str | UnsetType | None = UNSET
    predicted_class: str | UnsetType | None = UNSET
    value: str | UnsetType | None = UNSET


class _Counts(Struct, forbid_unknown_fields=True):
    tp: _Count
    fp: _Count
    fn: _Count
    tn: _Count


class _ByClass(Struct, forbid_unknown_fields=True):
    classes: list[str]
    labels: list[str]
    scores: list[str]


class _File(Struct, forbid_unknown_fields=True):
    """The keys of formats 1 to 3 in the order that they are written, as in docs/policy.md."""

    threshold: _Threshold | None
    lower_is_positive: bool
    pos_label: _Label | None
    columns: _Columns
    weighted: bool
    weight_kind: WeightKind | None
    nan_policy: NanPolicy
    requirements: dict[str, _Number | _LimitsByGroup]
    confidence_level: _Number | None
    objective: str | None
    cost_fp: _Number | Literal["value"] | None
    cost_fn: _Number | Literal["value"] | None
    prevalence: _Number | None
    volume: _Number | None
    counts: _Counts
    fingerprint: str
    group_thresholds: dict[str, _Threshold] | None
    by_class: _ByClass | None
    ignore_label: tuple[_Label, ...] = ()
    rank_by_value: bool = False
    strata: tuple[_Number, ...] | None = None
    no_cluster: bool = False
    neg_label: _Label | None = None
    selective: bool = False


_KEYS = _File.__struct_fields__
_REQUIRED_KEYS = {each.name for each in msgspec.structs.fields(_File) if each.required}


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
    return read_json(path, {POLICY_FILE: parse_policy})


def parse_policy(content: dict[str, Json]) -> Policy:
    del content["format"], content["format_version"]
    values = msgspec.to_builtins(msgspec.convert(content, _File))
    values["threshold"] = decode_threshold(values["threshold"])
    if by_group := values["group_thresholds"]:
        values["group_thresholds"] = {name: decode_threshold(t) for name, t in by_group.items()}
    policy = Policy(**values)
    _check_ranges(policy)
    _check_columns(policy)
    _check_groups(policy)
    return policy


def _check_ranges(policy: Policy) -> None:
    """Build what a check would build, since each of those refuses values out of range."""
    if unknown := policy.requirements.keys() - LIMIT_KEYWORDS:
        raise ValueError(f"'requirements' cannot be {listing(sorted(unknown))}")
    Goal.parse_for_groups(
        confidence_level=policy.confidence_level,
        cost_fp=policy.cost_fp,
        cost_fn=policy.cost_fn,
        **policy.requirements,
    )
    Projection(policy.prevalence, policy.volume)
    if policy.strata is not None:
        design_for(policy.weight_kind, weighted=policy.weighted, strata=policy.strata)


def _check_columns(policy: Policy) -> None:
    by = policy.columns["by"]
    if isinstance(by, list) and len(set(by)) < len(by):
        raise ValueError("'by' names a column twice")
    if policy.no_cluster and "cluster" in policy.columns:
        raise ValueError("'no_cluster' does not go with a 'cluster' column")
    if policy.selective and (policy.by_class or not policy.columns.get("predicted_class")):
        raise ValueError("'selective' needs a 'predicted_class' column, and no 'by_class'")
    uses_amounts = policy.rank_by_value or "value" in (policy.cost_fp, policy.cost_fn)
    if uses_amounts and "value" not in policy.columns:
        raise ValueError("it uses amounts, but 'columns' has no 'value'")
    if policy.rank_by_value and (policy.lower_is_positive or policy.by_class):
        raise ValueError("'rank_by_value' goes with neither 'lower_is_positive' nor 'by_class'")


def _check_groups(policy: Policy) -> None:
    common, by_group = policy.threshold, policy.group_thresholds or {}
    if common is None and not by_group:
        raise ValueError("it holds no threshold")
    if common is not None and any(own != common for own in by_group.values()):
        raise ValueError("'threshold' and 'group_thresholds' disagree")
    if policy.by_class and sorted(policy.by_class["classes"]) != sorted(by_group):
        raise ValueError("'by_class' and 'group_thresholds' disagree")
    for limit in policy.requirements.values():
        if isinstance(limit, dict) and limit.keys() != by_group.keys():
            raise ValueError("'requirements' and 'group_thresholds' disagree")
