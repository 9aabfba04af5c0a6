"""The result of `compare`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from thresholds.analysis import comparison_text
from thresholds.analysis.binary import Sweep
from thresholds.core import cuts
from thresholds.core.arguments import choice, confidence
from thresholds.core.errors import InputError
from thresholds.core.output import jsonable
from thresholds.core.text import Readable, listing
from thresholds.decide.groups.curve_set import ReadOnly
from thresholds.decide.models import contest_text, contrast
from thresholds.decide.models.contest import Contest
from thresholds.decide.models.contrast import Crossings, Flips
from thresholds.decide.models.paired_bootstrap import Difference
from thresholds.decide.models.standing import judged_by
from thresholds.decide.point import OperatingPoint
from thresholds.stats.binomial import Interval
from thresholds.stats.paired import AucTest, delong_test

if TYPE_CHECKING:
    from thresholds.plotting.comparison import ComparisonPlots


class Comparison(Readable):
    """Models judged on the same rows, each at its own operating point. Make one with `compare`.

    It is true only if it `passed`, so `assert comparison, comparison` works as a gate.

    >>> spam = th.load_example()
    >>> models = {"old": spam["boosting"], "new": spam["logistic"]}
    >>> c = th.compare(spam["label"], models, min_precision=0.9, baseline="old")
    >>> c.winner, c.passed, c.regressed
    ('old', False, {'old': False, 'new': True})
    """

    _contest: Contest

    def __init__(self, contest: Contest) -> None:
        vars(self).update(_contest=contest)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A comparison is read-only: cannot set {name}.")

    @property
    def sweeps(self) -> Mapping[str, Sweep]:
        """Each model's sweep."""
        return ReadOnly({n: cast(Sweep, each.curve) for n, each in self._contest.entrants.items()})

    @property
    def points(self) -> Mapping[str, OperatingPoint | None]:
        """Each model's pick; None where the model is infeasible."""
        standings = self._contest.standings.items()
        return ReadOnly({name: s.point if s.is_feasible else None for name, s in standings})

    @property
    def winner(self) -> str | None:
        """The model that is shown to beat all the others, if there is one."""
        return self._contest.winner

    @property
    def reason(self) -> str:
        """Why the winner won, or why there is none."""
        return contest_text.reason(self._contest)

    @property
    def baseline(self) -> str | None:
        """The model that the others are held to, if one was named."""
        return self._contest.baseline

    @property
    def regressed(self) -> Mapping[str, bool]:
        """Whether each model is shown to be worse than the baseline."""
        return ReadOnly({name: self._contest.has_regressed(name) for name in self.sweeps})

    @property
    def findings(self) -> Mapping[str, str]:
        """A line on how each model did."""
        return ReadOnly({n: contest_text.finding(self._contest, n) for n in self.sweeps})

    @property
    def passed(self) -> bool:
        """False when no model is feasible, or when one has regressed from the baseline."""
        return self._contest.leader is not None and not any(self.regressed.values())

    def __bool__(self) -> bool:
        return self.passed

    def difference(self, first: str, second: str) -> Difference:
        """How much better `first` is where it is judged: `estimate`, `interval`, `ahead`, `behind`.

        The interval is the paired bootstrap's, corrected for the number of models. For a cost,
        the estimate is what `first` saves.

        >>> spam = th.load_example()
        >>> models = {name: spam[name] for name in ("boosting", "logistic")}
        >>> th.compare(spam["label"], models, min_precision=0.9).difference(*models).estimate
        0.059...
        """
        return self._contest.difference(*self._pair(first, second))

    def auc_test(self, first: str, second: str, confidence_level: float | None = None) -> AucTest:
        """DeLong's paired test of ROC AUC: `statistic`, `pvalue`, `interval` and `difference`.

        The difference is `first` less `second`. Nothing is corrected for the number of models.

        >>> spam = th.load_example()
        >>> c = th.compare(spam["label"], {name: spam[name] for name in ("boosting", "logistic")})
        >>> c.auc_test("boosting", "logistic").interval
        Interval(low=0.01..., high=0.02...)
        """
        contest = self._contest
        level = contest.confidence_level if confidence_level is None else confidence_level
        one, other = (contest.entrants[name] for name in self._pair(first, second))
        gap = one.curve.roc_auc - other.curve.roc_auc
        return delong_test(contest.truth, one.ranked, other.ranked, gap, 1 - confidence(level))

    def crossings(self, first: str, second: str) -> Crossings:
        """Which curve is `dominant` on this data, or the `recalls` at which they cross.

        >>> c = th.compare([1, 0, 1, 0], {"a": [4, 3, 2, 1], "b": [4, 2, 3, 1]})
        >>> c.crossings("a", "b")
        Crossings(dominant='b', recalls=(), ahead=0.0, behind=0.5)
        """
        pair = self._pair(first, second)
        return contrast.crossings(self.sweeps[first], self.sweeps[second], pair)

    def flips(self, first: str, second: str) -> Flips | None:
        """The decisions that change from `first`'s point to `second`'s; None if one has none.

        >>> c = th.compare([1, 0, 1, 0], {"a": [4, 3, 2, 1], "b": [4, 2, 3, 1]})
        >>> c.flips("a", "b")
        Flips(newly_caught=0, newly_missed=0, new_false_alarms=0, cleared_false_alarms=1)
        >>> c.flips("a", "b").right, c.flips("a", "b").wrong
        (1, 0)
        """
        decisions = []
        for name in self._pair(first, second):
            point, entrant = self.points[name], self._contest.entrants[name]
            if point is None:
                return None
            flagged = cuts.flags(entrant.curve.thresholds, point.threshold, point.lower_is_positive)
            decisions.append(flagged[entrant.places])
        before, after = decisions
        return contrast.flips(self._contest.truth, before, after, self.sweeps[first])

    def _pair(self, first: str, second: str) -> tuple[str, str]:
        names = list(self._contest.entrants)
        if choice("first", first, names) == choice("second", second, names):
            raise InputError(f"Both models are {listing([first])}. Name two different ones.")
        return first, second

    @cached_property
    def _intervals(self) -> dict[str, tuple[Interval, Interval]]:
        """Each model's intervals for ROC AUC and average precision."""
        contest = self._contest
        level, size = contest.confidence_level, min(contest.n_resamples, 2000)
        return {
            name: (
                sweep.roc_auc_interval(level),
                sweep.bootstrap(size, contest.seed, confidence_level=level).average_precision,
            )
            for name, sweep in self.sweeps.items()
        }

    @property
    def _pairs(self) -> list[tuple[str, str]]:
        """The pairs that are reported: each model against the baseline, or else the best."""
        reference = self._contest.reference
        others = [name for name in self._contest.ranking if name != reference]
        return [
            (reference, name) if self.baseline is None else (name, reference) for name in others
        ]

    @property
    def plot(self) -> ComparisonPlots:
        """The models' curves overlaid, as `plot.pr()`, `plot.roc()` and `plot.overview()`."""
        from thresholds.plotting.comparison import ComparisonPlots

        return ComparisonPlots(self._contest)

    def to_dict(self) -> dict[str, Any]:
        """The outcome, each model under `models` and the reported `pairs`, as plain values.

        >>> th.compare([1, 0], {"a": [2, 1], "b": [1, 2]}).to_dict()["models"]["b"]["roc_auc"]
        0.0
        """
        contest, some = self._contest, next(iter(self.sweeps.values()))
        return jsonable(
            {
                "winner": self.winner,
                "reason": self.reason,
                "passed": self.passed,
                "baseline": self.baseline,
                "judged_by": judged_by(contest.goal),
                "confidence_level": contest.confidence_level,
                "certified": contest.goal.confidence_level is not None,
                "n_resamples": contest.n_resamples,
                "approximate": some._origin.weight_kind == "sampling",
                **{name: getattr(some, name) for name in ("n_samples", "n_positives", "n_dropped")},
                "models": {name: self._model_dict(name) for name in self.sweeps},
                "pairs": [self._pair_dict(*pair) for pair in self._pairs],
            }
        )

    def _model_dict(self, name: str) -> dict[str, Any]:
        sweep, standing = self.sweeps[name], self._contest.standings[name]
        return {
            "roc_auc": sweep.roc_auc,
            "roc_auc_interval": self._intervals[name][0],
            "average_precision": sweep.average_precision,
            "average_precision_interval": self._intervals[name][1],
            "feasible": standing.is_feasible,
            "point": standing.point.to_dict() if standing.is_feasible else None,
            "closest": None if standing.is_feasible else standing.point.to_dict(),
            "regressed": self._contest.has_regressed(name),
            "finding": contest_text.finding(self._contest, name),
        }

    def _pair_dict(self, first: str, second: str) -> dict[str, Any]:
        flips = self.flips(first, second)
        return {
            "first": first,
            "second": second,
            "difference": asdict(self.difference(first, second)),
            "auc_test": asdict(self.auc_test(first, second)),
            "crossings": asdict(self.crossings(first, second)),
            "flips": flips and {**asdict(flips), "right": flips.right, "wrong": flips.wrong},
        }

    def _brief(self) -> str:
        return " ".join([*comparison_text.gate(self), self.reason])

    def __str__(self) -> str:
        return comparison_text.describe(self)
