"""The sweeps of several groups or classes, and what can be asked of them together."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from thresholds.analysis import collection_summary
from thresholds.analysis.binary import Sweep
from thresholds.analysis.collection_summary import AVERAGES, TopOne, averaged
from thresholds.core.arguments import boolean, choice
from thresholds.core.errors import InputError
from thresholds.core.extras import import_optional
from thresholds.core.inputs.names import group_key, name_list
from thresholds.core.text import Readable, option
from thresholds.decide.goal import Goal, Objective
from thresholds.decide.groups.checking import check_groups
from thresholds.decide.groups.curve_set import CurveSet, Split
from thresholds.decide.groups.group_pick import GroupPick
from thresholds.decide.groups.group_verdict import GroupVerdict
from thresholds.decide.groups.searching import pick_groups
from thresholds.decide.policy_use import as_policy, keywords_under, projected_under

if TYPE_CHECKING:
    from thresholds.plotting.collection import CollectionPlots

Average = Literal["macro", "weighted", "micro"] | None


class SweepCollection(Readable, CurveSet[Sweep]):
    """A read-only mapping from each group or class to its `Sweep`.

    Make one with `sweep_groups` or `sweep_classes`.

    >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
    >>> list(g), g["a"].roc_auc, g.overall.roc_auc
    (['a', 'b'], 1.0, 0.75)
    """

    _top_one: TopOne | None

    def __init__(
        self,
        sweeps: Mapping[Any, Sweep],
        split: Split,
        overall: Sweep | None = None,
        top_one: TopOne | None = None,
    ) -> None:
        super().__init__(sweeps, split, overall)
        vars(self).update(_top_one=top_one)

    def _with(self, curves: Mapping[Any, Sweep], overall: Sweep | None) -> Self:
        return type(self)(curves, self._split, overall, self._top_one)

    def pick(
        self,
        *,
        per_group: bool | None = None,
        maximize: Objective | None = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        confidence_level: float | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        min_flagged: float | None = None,
        max_flagged: float | None = None,
    ) -> GroupPick:
        """The best thresholds that meet the requirements in every group, or an `InfeasibleError`.

        Groups share one threshold, the best overall, unless `per_group` is True. Classes each get
        their own, unless it is False. A confidence level covers all of them together. The other
        keywords are those of `Sweep.pick`.

        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.pick(min_recall=1).thresholds, g.pick(min_recall=1, per_group=True).thresholds
        ({'a': 0.5, 'b': 0.5}, {'a': 0.9, 'b': 0.5})
        """
        goal = Goal.parse(
            maximize=maximize,
            cost_fp=cost_fp,
            cost_fn=cost_fn,
            confidence_level=confidence_level,
            min_precision=min_precision,
            min_recall=min_recall,
            max_fpr=max_fpr,
            min_flagged=min_flagged,
            max_flagged=max_flagged,
        )
        return pick_groups(self, goal, per_group=self._is_per_group(per_group))

    def check(
        self,
        threshold: Any = None,
        *,
        per_group: bool | None = None,
        confidence_level: float | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        min_flagged: float | None = None,
        max_flagged: float | None = None,
    ) -> GroupVerdict:
        """Judge every group or class. It passes only if all of them do.

        `threshold` is a number, a mapping from each name to a number, a pick or a `Policy`. The
        last two bring their requirements, confidence level and projection, unless you give
        your own. Without a threshold it asks whether `pick` could succeed, and `per_group`
        means what it does there. A confidence level bounds the chance of a false failure in any
        group. The other keywords are those of `Sweep.check`.

        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.check(0.5, min_precision=0.9).status
        'fail'
        >>> g.check({"a": 0.7, "b": 0.3}, min_precision=0.9).status
        'pass'
        """
        if threshold is not None and per_group is not None:
            raise InputError(
                f"{option('per_group')} says which thresholds to search for, but a threshold was "
                "given. Leave out one of the two."
            )
        policy = as_policy(threshold)
        given = {
            "confidence_level": confidence_level,
            "min_precision": min_precision,
            "min_recall": min_recall,
            "max_fpr": max_fpr,
            "min_flagged": min_flagged,
            "max_flagged": max_flagged,
        }
        goal = Goal.parse(**keywords_under(policy, given))
        curves = projected_under(policy, self, self._population._projection)
        per_group = self._is_per_group(per_group)
        return check_groups(curves, policy or threshold, goal, per_group=per_group)

    def _is_per_group(self, per_group: bool | None) -> bool:
        return self._split.kind == "class" if per_group is None else boolean("per_group", per_group)

    def roc_auc(self, average: Average = "macro") -> Any:
        """ROC AUC: the "macro" mean, the mean "weighted" by positives, or the pooled "micro".

        None gives a dict with each one's own. One whose value is NaN is left out of the means,
        and named in a warning.

        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.roc_auc(), g.roc_auc("micro"), g.roc_auc(None)
        (1.0, 0.75, {'a': 1.0, 'b': 1.0})
        """
        return self._area("roc_auc", average)

    def average_precision(self, average: Average = "macro") -> Any:
        """Average precision, averaged as in `roc_auc`.

        >>> m = th.sweep_classes([0, 1, 1], [[0.7, 0.3], [0.8, 0.2], [0.1, 0.9]])
        >>> m.average_precision("weighted")
        0.72...
        """
        return self._area("average_precision", average)

    def _area(self, area: str, average: Average) -> Any:
        if average is None:
            return {name: getattr(sweep, area) for name, sweep in self.items()}
        choice("average", average, AVERAGES)
        if average != "micro" and (names := collection_summary.undefined(self, area)):
            warnings.warn(
                f"{area} is undefined for {self._split.counted(len(names))}, which the {average} "
                f"average leaves out: {name_list(names)}.",
                stacklevel=3,
            )
        return averaged(self, area, average)

    @property
    def accuracy(self) -> float | None:
        """How often the best score is the true class's; None unless the data is multiclass.

        Classes that tie for the best score share the credit.
        """
        return None if self._top_one is None else self._top_one.accuracy

    @property
    def chance_accuracy(self) -> float | None:
        """The accuracy of answering a class at random; None unless the data is multiclass."""
        return None if self._top_one is None else self._top_one.chance_accuracy

    @property
    def baseline_accuracy(self) -> float | None:
        """The accuracy of always answering the largest class; None unless it is multiclass."""
        return None if self._top_one is None else self._top_one.baseline_accuracy

    @property
    def plot(self) -> CollectionPlots:
        """The curves overlaid, as `plot.pr()` and the like, and `plot.groups(threshold)`."""
        from thresholds.plotting.collection import CollectionPlots

        return CollectionPlots(self)

    def to_dict(self) -> dict[str, Any]:
        """The summary scores as plain values, with each one's under `groups` or `classes`.

        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.to_dict()["groups"]["a"]["n_samples"]
        2
        """
        own = {group_key(name): sweep.to_dict() for name, sweep in self.items()}
        if self._split.kind == "class":
            return {**collection_summary.class_totals(self, self._top_one), "classes": own}
        emptied = [group_key(name) for name in self._split.emptied]
        return {**self.overall.to_dict(), "groups": own, "empty_groups": emptied}

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """Every sweep's table, one under another, with the name as text in the first column.

        >>> g = th.sweep_groups([1, 0, 1], [0.9, 0.6, 0.5], ["a", "a", "b"])
        >>> g.to_frame()[["group", "threshold", "tp"]]
          group  threshold  tp
        0     a        0.9   1
        1     a        0.6   1
        2     b        0.5   1
        """
        module = import_optional(choice("library", library, ("pandas", "polars")), "to_frame")
        columns, kind = self._columns(), self._split.kind
        return module.DataFrame({**columns, kind: columns[kind].tolist()})

    def _columns(self) -> dict[str, Any]:
        # Copies, so that the sweeps do not keep every metric in memory afterwards.
        tables = [
            type(each)(each._tally, each._origin, each._projection)._columns()
            for each in self.values()
        ]
        names = np.array(list(map(group_key, self)), object)
        return {
            self._split.kind: np.repeat(names, list(map(len, self.values()))),
            **{name: np.concatenate([table[name] for table in tables]) for name in tables[0]},
        }

    def __str__(self) -> str:
        return collection_summary.summarize(self, self._top_one)
