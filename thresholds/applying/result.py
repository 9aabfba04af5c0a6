"""Report how much a policy flagged, and whether that share has drifted since it was picked.

The share needs no labels, so it is the first sign that the scores have moved. It has drifted if
the odds of a flag differ by a wide margin, and the exact binomial intervals of the two shares do
not overlap. The intervals assume independent rows.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from thresholds.applying.deciding import Decisions
from thresholds.core.output import Json
from thresholds.core.text import percent, plural, stated_percent, table
from thresholds.decide.policy import Policy
from thresholds.inputs.groups import shown_name
from thresholds.stats.binomial import Proportion, WeightedCount
from thresholds.stats.designs import design_for

WIDE_MARGIN = 1.5  # as a ratio of odds, which suits shares near 100% as well as rare flags
ALPHA = 0.005  # at each end of each share's interval


@dataclass(frozen=True)
class FlaggedShare:
    """The share mixes samples, each given as its part of the whole, flagged rows and others."""

    samples: list[tuple[float, float, float]]
    counts_rows: bool = True  # sums of other weights tell nothing of how sure the share is

    @classmethod
    def expected_by(cls, policy: Policy) -> Self | None:
        """Return the share when the policy was picked. One from a label plan gives None."""
        tp, fp, fn, tn = (policy.counts[cell] for cell in ("tp", "fp", "fn", "tn"))
        if None in (tp, fp, fn, tn):
            return None
        samples = [(1.0, tp + fp, fn + tn)]
        if policy.prevalence is not None:
            samples = [(policy.prevalence, tp, fn), (1 - policy.prevalence, fp, tn)]
        if any(hits + misses == 0 for _, hits, misses in samples):
            return None
        return cls(samples, design_for(policy.weight_kind, weighted=policy.weighted).counts_rows)

    @property
    def rate(self) -> float:
        return sum(part * hits / (hits + misses) for part, hits, misses in self.samples)

    def differs_from(self, other: Self) -> bool:
        """Tell whether two shares differ by a wide margin, and by more than chance explains."""
        low, high = sorted((self, other), key=lambda share: share.rate)
        is_wide = high.rate * (1 - low.rate) >= WIDE_MARGIN * low.rate * (1 - high.rate)
        return is_wide and low.bounds()[1] < high.bounds()[0]

    def bounds(self) -> tuple[float, float]:
        if not self.counts_rows:
            return self.rate, self.rate
        low = high = 0.0
        for part, *counts in self.samples:
            hits, misses = (WeightedCount(n, n, 1) for n in counts)
            ends = Proportion(hits, misses).bounds(ALPHA)
            low, high = low + part * float(ends[0]), high + part * float(ends[1])
        return low, high


@dataclass(frozen=True)
class Applied:
    """This sets what was flagged beside what the policy expects. Both pool any classes."""

    policy: Policy
    found: Decisions

    @cached_property
    def share(self) -> FlaggedShare:
        flags = self.found.flagged_by_score
        return FlaggedShare([(1.0, sum(flags), len(flags) * self.found.n_rows - sum(flags))])

    @cached_property
    def expected(self) -> FlaggedShare | None:
        return FlaggedShare.expected_by(self.policy)

    @cached_property
    def has_drifted(self) -> bool | None:
        if self.expected is None or not self.found.n_rows:
            return None
        return self.share.differs_from(self.expected)

    @property
    def by_class(self) -> dict[str, int]:
        classes = self.policy.by_class["classes"] if self.policy.by_class else []
        return dict(zip(classes, self.found.flagged_by_score, strict=False))

    def fields(self) -> dict[str, Json]:
        n_rows = self.found.n_rows
        classes = {
            name: {"flagged": n, "flagged_rate": n / n_rows if n_rows else None}
            for name, n in self.by_class.items()
        }
        return {
            "n_samples": n_rows,
            "n_unscored": self.found.n_unscored,
            "flagged": self.found.n_flagged,
            "flagged_rate": self.share.rate if n_rows else None,
            "expected_flagged_rate": self.expected.rate if self.expected else None,
            "drift": self.has_drifted,
        } | ({"classes": classes} if classes else {})

    @property
    def _verb(self) -> str:
        return "accept" if self.policy.selective else "flag"

    def _comparison(self) -> str:
        now = percent(self.share.rate) + (" for the average class" if self.by_class else "")
        if self.expected is None:
            return f"{now}; the policy does not hold the share when it was picked"
        then, prevalence = percent(self.expected.rate), self.policy.prevalence
        if prevalence is not None:
            return f"{now}, against {then} expected at {stated_percent(prevalence)} prevalence"
        how = " by weight" if self.policy.weighted else ""
        return f"{now}, against {then}{how} when it was picked"

    def drift_warning(self) -> str:
        weights = " Rows are not weighted here, which may be the cause."
        return (
            f"The policy {self._verb}s {self._comparison()}. The scores or the population may have "
            f"changed.{weights if self.policy.weighted else ''} Label some rows, and run "
            "`thresholds check` on them."
        )

    def __str__(self) -> str:
        found = self.found
        if not found.n_rows:
            return f"There are no rows to {self._verb}."
        rows = f"{found.n_flagged:,} of {plural(found.n_rows, 'row')}"
        scope = " for some class" if self.by_class else ""
        done = "Accepted" if self.policy.selective else "Flagged"
        lines = [f"{done} {rows}{scope}: {self._comparison()}."]
        if self.by_class:
            each = [
                [shown_name(name), f"{n:,}", percent(n / found.n_rows)]
                for name, n in self.by_class.items()
            ]
            lines.append(table([["class", "flagged", "share"], *each], indent="  "))
        if found.n_unscored:
            lines.append(f"Left unflagged for want of a score: {plural(found.n_unscored, 'row')}.")
        return "\n".join(lines)


@dataclass(frozen=True)
class AppliedZone:
    """This sets the three actions beside what a review zone expects."""

    strict: Policy
    loose: Policy  # which flags whatever is not cleared
    found: Decisions

    @cached_property
    def _ends(self) -> list[Applied]:
        flagged, cleared = self.found.flagged_by_score
        ends = (self.strict, flagged), (self.loose, self.found.n_rows - cleared)
        return [Applied(policy, replace(self.found, flagged_by_score=[n])) for policy, n in ends]

    @property
    def has_drifted(self) -> bool | None:
        return self._ends[0].has_drifted or self._ends[1].has_drifted

    @property
    def actions(self) -> dict[str, int]:
        flagged, cleared = self.found.flagged_by_score
        return {"flag": flagged, "review": self.found.n_rows - flagged - cleared, "clear": cleared}

    @property
    def expected(self) -> dict[str, float]:
        flagged, kept = (math.nan if e.expected is None else e.expected.rate for e in self._ends)
        return {"flag": flagged, "review": kept - flagged, "clear": 1 - kept}

    def fields(self) -> dict[str, Json]:
        actions = {"actions": self.actions, "expected_action_rates": self.expected}
        return self._ends[0].fields() | {"drift": self.has_drifted} | actions

    def drift_warning(self) -> str:
        return (
            "The shares of the actions are far from those expected. The scores or the population "
            "may have changed. Label some rows, and run `thresholds check` on them."
        )

    def __str__(self) -> str:
        n_rows, n_unscored = self.found.n_rows, self.found.n_unscored
        if not n_rows:
            return "There are no rows to decide on."
        shares = [
            [action, f"{n:,}", percent(n / n_rows), percent(self.expected[action])]
            for action, n in self.actions.items()
        ]
        lines = [f"Sent {self.actions['review']:,} of {plural(n_rows, 'row')} to review."]
        lines.append(table([["action", "rows", "share", "expected"], *shares], indent="  "))
        if n_unscored:
            lines.append(f"The review includes {plural(n_unscored, 'row')} with no score.")
        return "\n".join(lines)
