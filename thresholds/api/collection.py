"""The sweeps of several groups or classes, and what can be asked of them together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

import numpy as np

from thresholds.api import summary
from thresholds.api.summary import AVERAGES, TopOne, averaged
from thresholds.api.sweep import Library, Sweep, columns_of, frame
from thresholds.core.arguments import choice
from thresholds.core.errors import InputError, warn
from thresholds.core.metrics import Cost
from thresholds.core.output import Json
from thresholds.core.tally import Array
from thresholds.core.text import Readable, listing, option
from thresholds.decide.contexts import Contexts
from thresholds.decide.goal import Goal, GroupLimits, Objective, takes_limits
from thresholds.decide.group_pick import GroupPick, search_groups
from thresholds.decide.group_verdict import GroupVerdict, check_groups
from thresholds.decide.policy_use import GivenThreshold, as_policy, keywords_under, projected_under
from thresholds.decide.search import or_raise
from thresholds.decide.table import MetricTable
from thresholds.inputs.groups import Crossed, name_list
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key

if TYPE_CHECKING:
    from thresholds.plotting.collection import CollectionPlots

Average = Literal["macro", "weighted", "micro"] | None


class SweepCollection(Readable, Mapping[Label, Sweep]):
    """A read-only mapping from each group or class to its `Sweep`.

    Make one with `sweep_groups` or `sweep_classes`.

    Examples
    --------
    >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
    >>> list(g), g["a"].roc_auc, g.overall.roc_auc
    (['a', 'b'], 1.0, 0.75)
    """

    context: Contexts
    _top_one: TopOne | None
    _sweeps: dict[Label, Sweep]

    def __init__(self, context: Contexts, top_one: TopOne | None = None) -> None:
        sweeps = {name: Sweep(part) for name, part in context.items()}
        vars(self).update(context=context, _top_one=top_one, _sweeps=sweeps)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.context, self._top_one)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A collection of sweeps is read-only: cannot set {name}.")

    def __getitem__(self, name: Label) -> Sweep:
        if name not in self._sweeps:
            known = listing([tuple(n) if isinstance(n, Crossed) else n for n in self._sweeps])
            raise KeyError(
                f"No {self.context.split.kind} is named {listing([name])}. There are {known}."
            )
        return self._sweeps[name]

    def __iter__(self) -> Iterator[Label]:
        return iter(self._sweeps)

    def __len__(self) -> int:
        return len(self._sweeps)

    @cached_property
    def overall(self) -> Sweep:
        """The sweep of all the rows. For classes it pools every class's decisions."""
        return Sweep(self.context.overall)

    @property
    def n_dropped(self) -> int:
        """The number of rows dropped for a missing value."""
        return self.context.population.provenance.n_dropped

    def project(self, prevalence: float | None = None, volume: float | None = None) -> Self:
        """The counts to expect among `volume` items of which a share `prevalence` is positive.

        Parameters
        ----------
        prevalence, volume : float, optional
            As in `Sweep.project`, for the whole population. Classes have no one prevalence, and
            take only `volume`.

        Returns
        -------
        SweepCollection
            Every positive is scaled by one factor and every negative by another, so groups keep
            their differences and add up to `overall`.

        Raises
        ------
        InputError
            If neither is given, or `prevalence` is given for classes.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0, 0, 0], [6, 5, 4, 3, 2, 1], list("aabbbb"))
        >>> projected = g.project(prevalence=0.2, volume=1000)
        >>> [(s.n_positives, s.n_negatives) for s in projected.values()]
        [(100.0, 200.0), (100.0, 600.0)]
        """
        return type(self)(self.context.project(prevalence, volume), self._top_one)

    @takes_limits
    def pick(
        self,
        *,
        per_group: bool | None = None,
        maximize: Objective | None = None,
        cost_fp: Cost | None = None,
        cost_fn: Cost | None = None,
        confidence_level: float | None = None,
        **limits: Unpack[GroupLimits],
    ) -> GroupPick:
        """The best thresholds that meet the requirements in every group or class.

        Parameters
        ----------
        per_group : bool, optional
            Whether each gets a threshold of its own. Left out, groups share one, the best overall,
            and classes each get their own.
        maximize, cost_fp, cost_fn : optional
            The objective, as in `Sweep.pick`.
        confidence_level : float, optional
            As in `Sweep.pick`. It covers all of them together.
        **limits : float or mapping, optional
            Requirements, as in `Sweep.pick`. Each is one limit for all, or a mapping from every
            name to its own limit, or to None where it does not apply.

        Returns
        -------
        GroupPick
            The thresholds, and each one's operating point.

        Raises
        ------
        InfeasibleError
            If some of them cannot meet the requirements. It names them.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.pick(min_recall=1).thresholds, g.pick(min_recall=1, per_group=True).thresholds
        ({'a': 0.5, 'b': 0.5}, {'a': 0.9, 'b': 0.5})
        >>> g.pick(min_precision={"a": 0.9, "b": 0.5}, per_group=True).thresholds
        {'a': 0.9, 'b': 0.5}
        """
        goal = Goal.parse_for_groups(maximize, cost_fp, cost_fn, confidence_level, **limits)
        return or_raise(search_groups(self.context, goal.calling_on(Sweep), per_group=per_group))

    @takes_limits
    def check(
        self,
        threshold: GivenThreshold = None,
        *,
        per_group: bool | None = None,
        confidence_level: float | None = None,
        **limits: Unpack[GroupLimits],
    ) -> GroupVerdict:
        """Judge every group or class.

        Parameters
        ----------
        threshold : float, mapping, pick or Policy, optional
            One number, or one for each name. A pick or a policy brings its requirements,
            confidence level and projection, unless you give your own. Left out, the check asks
            whether `pick` could succeed.
        per_group : bool, optional
            Without a threshold, as in `pick`.
        confidence_level : float, optional
            As in `Sweep.check`. It bounds the chance of a false failure in any of them.
        **limits : float or mapping, optional
            Requirements, as in `Sweep.pick`. Each is one limit for all, or a mapping from every
            name to its own limit, or to None where it does not apply.

        Returns
        -------
        GroupVerdict
            It passes only if all of them do.

        Raises
        ------
        InputError
            If there is no requirement, or one of them is given no threshold.

        Examples
        --------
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
        goal = Goal.parse_for_groups(**keywords_under(policy, confidence_level, **limits))
        contexts = projected_under(policy, self.context, self.context.population.projection)
        return check_groups(contexts, policy or threshold, goal, per_group=per_group)

    def table(
        self,
        thresholds: GivenThreshold | str | Iterable[GivenThreshold | str],
        *,
        metrics: str | Iterable[str] | None = None,
        confidence_level: float | None = None,
        library: Library = "pandas",
    ) -> Any:
        """Chosen metrics at chosen thresholds in every group or class, with their intervals.

        Parameters
        ----------
        thresholds : float, str, mapping, pick or Policy, or a list of them
            Each is one number, or one for each name, as in `check`. An objective's name, such as
            "youden", stands for each group's own pick by it.
        metrics, confidence_level, library : optional
            As in `Sweep.table`. The intervals are not corrected for the number of groups.

        Returns
        -------
        DataFrame
            The columns of `Sweep.table`, after one that holds the name as text.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.table(0.5, metrics="PPV")
          group  threshold  tp  fp  fn  tn  PPV
        0     a        0.5   1   1   0   0  0.5
        1     b        0.5   1   0   0   1  1.0
        """
        table = MetricTable.of(self.context, thresholds, metrics, confidence_level)
        return frame(table.columns(), library, "table")

    def roc_auc(self, average: Average = "macro") -> float | dict[Label, float]:
        """ROC AUC over the groups or classes.

        Parameters
        ----------
        average : {"macro", "weighted", "micro"} or None, default "macro"
            The plain mean, the mean weighted by positives, or that of the pooled rows. One whose
            value is NaN is left out of the means, and named in a warning.

        Returns
        -------
        float or dict
            The average; or for None, each one's own value by name.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.roc_auc(), g.roc_auc("micro"), g.roc_auc(None)
        (1.0, 0.75, {'a': 1.0, 'b': 1.0})
        """
        return self._area("roc_auc", average)

    def average_precision(self, average: Average = "macro") -> float | dict[Label, float]:
        """Average precision over the groups or classes.

        Parameters
        ----------
        average : {"macro", "weighted", "micro"} or None, default "macro"
            As in `roc_auc`.

        Returns
        -------
        float or dict
            The average; or for None, each one's own value by name.

        Examples
        --------
        >>> m = th.sweep_classes([0, 1, 1], [[0.7, 0.3], [0.8, 0.2], [0.1, 0.9]])
        >>> m.average_precision("weighted")
        0.72...
        """
        return self._area("average_precision", average)

    def _area(self, area: str, average: Average) -> float | dict[Label, float]:
        if average is None:
            return {name: getattr(sweep, area) for name, sweep in self.items()}
        choice("average", average, AVERAGES)
        if average != "micro" and (names := summary.undefined(self.context, area)):
            warn(
                f"{area} is undefined for {self.context.split.counted(len(names))}, which the "
                f"{average} average leaves out: {name_list(names)}.",
                UserWarning,
            )
        return averaged(self.context, area, average)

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

        return CollectionPlots(self.context)

    def to_dict(self) -> dict[str, Json]:
        """The summary scores as plain values.

        Returns
        -------
        dict
            Those of the whole, with each one's own under `groups` or `classes`.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.to_dict()["groups"]["a"]["n_samples"]
        2
        """
        own = {group_key(name): sweep.to_dict() for name, sweep in self.items()}
        if self.context.split.kind == "class":
            return {**summary.class_totals(self.context, self._top_one), "classes": own}
        emptied = [group_key(name) for name in self.context.split.emptied]
        return {**self.overall.to_dict(), "groups": own, "empty_groups": emptied}

    def to_frame(self, library: Library = "pandas") -> Any:
        """Every sweep's table, one under another.

        Parameters
        ----------
        library : {"pandas", "polars"}, default "pandas"
            Whose frame to make. It must be installed.

        Returns
        -------
        DataFrame
            The columns of `Sweep.to_frame`, after one that holds the name as text.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1], [0.9, 0.6, 0.5], ["a", "a", "b"])
        >>> g.to_frame()[["group", "threshold", "tp"]]
          group  threshold  tp
        0     a        0.9   1
        1     a        0.6   1
        2     b        0.5   1
        """
        return frame(stacked_columns(self.context), library, "to_frame")

    def __str__(self) -> str:
        return summary.summarize_collection(self.context, self._top_one)


def stacked_columns(contexts: Contexts) -> dict[str, Array]:
    tables = list(map(columns_of, contexts.values()))
    names = np.array(list(map(group_key, contexts)), object)
    return {
        contexts.split.kind: np.repeat(names, list(map(len, contexts.values()))),
        **{name: np.concatenate([table[name] for table in tables]) for name in tables[0]},
    }
