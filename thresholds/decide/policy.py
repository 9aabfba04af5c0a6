"""The policy file: a threshold, and what is needed to apply it and to check it again."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from thresholds.core import cuts, text
from thresholds.core.curve import COARSE_MARK, Curve
from thresholds.core.errors import InputError
from thresholds.core.inputs.arrays import as_numbers, check_indexes
from thresholds.core.inputs.labels import encode
from thresholds.core.inputs.names import group_key
from thresholds.core.inputs.rows import NanPolicy, WeightKind
from thresholds.core.inputs.score_matrix import columns_for
from thresholds.core.output import PathLike, jsonable, write_text
from thresholds.core.tally import Array
from thresholds.core.text import Readable, listing, option, printable
from thresholds.decide.goal import Goal
from thresholds.stats.sample import Sample

FORMAT = "threshold-sweep policy"
FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class Policy(Readable):
    """A saved threshold. Its fields are those of the file, which docs/policy.md lists.

    >>> th.sweep([1, 0, 1], [0.9, 0.6, 0.4]).pick(min_precision=0.9).save("policy.json")
    >>> policy = th.load_policy("policy.json")
    >>> policy.threshold, policy.requirements, policy.predict([0.5, 0.95])
    (0.9, {'min_precision': 0.9}, array([False,  True]))
    """

    threshold: float | None  # None when each group has its own
    lower_is_positive: bool
    pos_label: Any
    columns: Mapping[str, str | None]
    weighted: bool
    weight_kind: WeightKind | None
    nan_policy: NanPolicy
    requirements: Mapping[str, float]
    confidence_level: float | None
    objective: str | None
    cost_fp: float | None
    cost_fn: float | None
    prevalence: float | None
    volume: float | None
    counts: Mapping[str, float]
    fingerprint: str
    group_thresholds: Mapping[str, float] | None = None
    by_class: Mapping[str, Sequence[str]] | None = None  # set when the groups are classes

    def predict(self, scores: Any, groups: Any = None) -> Array:
        """True for each score that the policy flags. A threshold per group needs `groups`.

        A policy picked by class takes the score matrix, and returns a column for each class.
        """
        if self.by_class is not None:
            return self._predict_classes(scores, groups, self.by_class)
        if groups is None:
            if self.threshold is None:
                raise InputError("This policy has a threshold for each group. Pass groups too.")
            return cuts.predict(scores, self.threshold, self.lower_is_positive)
        check_indexes({"scores": scores, "groups": groups})
        decisions = cuts.predict(scores, 0, self.lower_is_positive)  # also checks the scores
        array, coded = as_numbers(scores, "scores")[0], encode(groups, "groups")
        if len(coded) != len(array):
            raise InputError(
                f"Lengths differ: {len(array):,} scores and {len(coded):,} groups. "
                "Give one group for each score."
            )
        order = np.argsort(coded.codes, kind="stable")
        codes, starts = np.unique(coded.codes[order], return_index=True)
        names = [None if code < 0 else coded.values[code] for code in codes]
        thresholds = self._thresholds_for(names).values()
        for rows, threshold in zip(np.split(order, starts[1:]), thresholds, strict=False):
            decisions[rows] = cuts.flags(array[rows], threshold, self.lower_is_positive)
        return decisions

    def _predict_classes(
        self, scores: Any, groups: Any, names: Mapping[str, Sequence[str]]
    ) -> Array:
        if groups is not None:
            raise InputError("This policy is by class. Pass the score matrix, without groups.")
        classes = list(names["classes"])
        columns = columns_for(scores, classes, names["scores"])
        pairs = zip(columns, self._thresholds_for(classes).values(), strict=True)
        return np.column_stack([cuts.predict(*pair, self.lower_is_positive) for pair in pairs])

    def _thresholds_for(self, groups: list[Any]) -> dict[Any, float]:
        """Each group's threshold. A group that the policy has not seen is an error."""
        known = self.group_thresholds
        if known is None:
            raise InputError("This policy was not picked by group. Leave out groups.")
        unseen = [group_key(name) for name in groups if group_key(name) not in known]
        if unseen:
            raise InputError(
                f"The policy has not seen the group{'s' * (len(unseen) > 1)} {listing(unseen)}; "
                f"it knows {listing(list(known))}. Pick again on data that has every group, "
                f"or check one {option('threshold')} in all of them."
            )
        return {name: known[group_key(name)] for name in groups}

    def to_dict(self) -> dict[str, Any]:
        """The content of the file."""
        return jsonable({"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)})

    def save(self, path: PathLike) -> None:
        """Write the policy as JSON, whole or not at all."""
        content = json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)
        write_text(path, content + "\n")

    def _was_picked_on(self, curve: Curve) -> bool:
        if curve._fingerprint == self.fingerprint:
            return True
        if not (curve._origin.is_coarse or self.fingerprint.startswith(COARSE_MARK)):
            return False
        # A coarse sweep of the same rows has other thresholds, but the same counts.
        tally, seen = curve._tally, self.counts
        pairs = [(tally.tp[-1], seen["tp"] + seen["fn"]), (tally.fp[-1], seen["fp"] + seen["tn"])]
        if self.threshold is not None:
            row = cuts.last_flagged_row(curve.thresholds, self.threshold, self.lower_is_positive)
            sample = Sample.of(curve, row)
            pairs += [(sample.tp.total, seen["tp"]), (sample.fp.total, seen["fp"])]
        return all(math.isclose(*pair) for pair in pairs)

    def _goal(self) -> Goal:
        options: dict[str, Any] = dict(self.requirements, confidence_level=self.confidence_level)
        return Goal.parse(cost_fp=self.cost_fp, cost_fn=self.cost_fn, **options)

    def __str__(self) -> str:
        score = printable(self.columns["score"] or "score")
        if self.threshold is None:
            size = text.plural(len(self.group_thresholds or ()), "group")
            line = f"Policy: a threshold on {score} for each of {size}"
        else:
            line = f"Policy: flag when {cuts.rule(score, self.threshold, self.lower_is_positive)}"
        if self.requirements:
            line += f", picked for {self._goal()}"
        if self.confidence_level is not None:
            line += f" at {text.stated_percent(self.confidence_level)} confidence"
        return line
