"""Report how much a policy flagged, and whether that share has drifted since it was picked."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from thresholds.applying.deciding import Decisions
from thresholds.core.output import Json
from thresholds.core.text import percent, plural, stated_percent, table
from thresholds.decide.flagged_share import FlaggedShare
from thresholds.decide.policy import Policy, expected_share
from thresholds.inputs.groups import shown_name


@dataclass(frozen=True)
class Applied:
    """This sets what was flagged beside what the policy expects. Both pool any classes."""

    policy: Policy
    found: Decisions

    @cached_property
    def share(self) -> FlaggedShare:
        flags = self.found.flagged_by_score
        return FlaggedShare.of(sum(flags), len(flags) * self.found.n_rows)

    @cached_property
    def expected(self) -> FlaggedShare | None:
        return expected_share(self.policy)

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
        return f"The policy {self._verb}s {self._comparison()}. {_causes(self.policy)}"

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
        return f"The shares of the actions are far from those expected. {_causes(self.strict)}"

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


def _causes(policy: Policy) -> str:
    weights = " Rows are not weighted here, which may be the cause." if policy.weighted else ""
    return (
        f"The scores or the population may have changed.{weights} Label some rows, and run "
        "`thresholds check` on them."
    )
