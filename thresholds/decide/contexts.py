"""A collection as the package sees it: a context for each group or class of one set of rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, TypeVar

from thresholds.core.arguments import boolean
from thresholds.core.errors import InputError
from thresholds.core.kernel.counting import pool, pool_around_positives
from thresholds.core.tally import Array, Tally
from thresholds.core.text import count, option, percent, plural, printable
from thresholds.decide.context import Context, DataSummary, LeftOut, Projection
from thresholds.inputs.groups import By, Crossed, name_list, shown_name
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import Dropped
from thresholds.inputs.spelling import CROSS, group_key, require_distinct_keys

K = TypeVar("K")
V = TypeVar("V")


class ReadOnly(Mapping[K, V]):
    """A mapping that cannot be changed and, unlike a `MappingProxyType`, pickles."""

    def __init__(self, items: Mapping[K, V]) -> None:
        self._items = dict(items)

    def __getitem__(self, name: K) -> V:
        return self._items[name]

    def __iter__(self) -> Iterator[K]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)


@dataclass(frozen=True)
class Split:
    """How the rows were divided, and how to speak of the parts."""

    kind: Literal["group", "class"]
    by: By = None
    is_ordered: bool = False  # the names are dates or numbers
    emptied: tuple[Label, ...] = ()  # groups that lost every row to a missing value or zero weight
    unjudged: tuple[Label, ...] = ()  # those of them that had rows with a missing value
    one_per_row: bool = False  # each row is of exactly one class

    @property
    def column(self) -> str | None:
        return CROSS.join(self.by) if isinstance(self.by, tuple) else self.by

    def keyed(self, given: Mapping[Label, V]) -> dict[str, V]:
        """Put what the user gave for each group under the groups' names as text."""
        is_crossed = isinstance(self.by, tuple)
        names = [Crossed(n) if is_crossed and isinstance(n, tuple) else n for n in given]
        require_distinct_keys(names, self.kinds)
        return dict(zip(map(group_key, names), given.values(), strict=True))

    @property
    def kinds(self) -> str:
        return "groups" if self.kind == "group" else "classes"

    @property
    def heading(self) -> str:
        return printable(self.column or self.kind, 40)

    def counted(self, number: int) -> str:
        return plural(number, self.kind, self.kinds)

    def wants_own_thresholds(self, per_group: bool | None) -> bool:
        """Unless the user says otherwise, groups share a threshold and classes do not."""
        return self.kind == "class" if per_group is None else boolean("per_group", per_group)

    def notes(self) -> list[str]:
        if not self.emptied:
            return []
        return [
            f"No rows are left in {self.counted(len(self.emptied))}, for missing values, ignored "
            f"labels or zero weights: {name_list(self.emptied)}."
        ]


@dataclass(frozen=True)
class ShareOfProjection(Projection):
    """What one group comes to when the whole population is projected."""

    def describe(self, volume: float) -> str:
        share = "" if self.prevalence is None else f" at {percent(self.prevalence)} prevalence"
        return f"this group's {count(volume)} items{share}"


@dataclass(frozen=True)
class SetSummary:
    """What a pick or a verdict remembers of a collection."""

    split: Split
    data: DataSummary
    dropped: Mapping[Label, int]  # by class, where the classes differ in that

    def notes(self) -> list[str]:
        if not self.dropped:
            return [*self.data.notes(), *self.split.notes()]
        most = [name for name, rows in self.dropped.items() if rows]
        most.sort(key=lambda name: -self.dropped[name])
        lost = [f"{plural(self.dropped[name], 'row')} from {shown_name(name)}" for name in most[:6]]
        more = ", and others" if len(most) > len(lost) else ""
        return [
            f"Each class keeps its own rows. Dropped for a missing value: {', '.join(lost)}{more}.",
            *self.data.provenance.dropped.warnings(),
        ]


class Contexts(ReadOnly[Label, Context]):
    """The context of each group or class. Its thresholds are among those of `overall`."""

    def __init__(
        self, parts: Mapping[Label, Context], split: Split, overall: Context | None = None
    ) -> None:
        super().__init__(parts)
        self.split = split
        self._overall = overall  # None for classes, which are pooled when that is needed
        # It spans every row. For classes it is the one that lost most to missing values.
        self.population = max(parts.values(), key=_rows_lost) if overall is None else overall

    @cached_property
    def overall(self) -> Context:
        """The sweep of all the rows. For classes it pools every class's decisions."""
        if self._overall is not None:
            return self._overall
        first, parts = self.population, list(self.values())

        def pooled(tallies: Iterable[Tally | None]) -> Tally | None:
            given = [tally for tally in tallies if tally is not None]
            return pool(given, lower_is_positive=first.lower_is_positive) if given else None

        tally = pool([part.tally for part in parts], lower_is_positive=first.lower_is_positive)
        left_out = LeftOut(*map(pooled, zip(*(part.left_out for part in parts), strict=True)))
        signs = min((part.provenance.dropped for part in parts), key=lambda each: each.is_at_random)
        dropped = Dropped(by_label=signs.by_label, by_score=signs.by_score)
        projection = None
        if first.projection is not None:
            projection = Projection(volume=first.data.n_samples * len(self))
        # The most positives, and negatives, that one row can bring to the pool.
        most = (1, len(self) - 1) if self.split.one_per_row else (len(self), len(self))
        design = first.design.pooled(*most).fitted(tally)
        provenance = replace(
            first.provenance, pos_label=1, score=None, design=design, dropped=dropped
        )
        return Context(tally, provenance, projection, left_out)

    @property
    def summary(self) -> SetSummary:
        dropped = {name: part.provenance.n_dropped for name, part in self.items()}
        differ = self.split.kind == "class" and len(set(dropped.values())) > 1
        return SetSummary(self.split, self.population.data, dropped if differ else {})

    @cached_property
    def pooled_steps(self) -> tuple[Array, Array]:
        """The pooled `tp` and `fp`, at only those cuts that an area under a curve needs."""
        tallies = [part.tally for part in self.values()]
        return pool_around_positives(tallies, lower_is_positive=self.population.lower_is_positive)

    def project(self, prevalence: float | None = None, volume: float | None = None) -> Self:
        """Project the whole population. Each group keeps its share of each class."""
        if self._overall is not None:
            overall = self._overall.project(prevalence, volume)
            parts = {name: _share_of(overall, part) for name, part in self.items()}
        elif prevalence is None:
            overall = None
            parts = {name: part.project(volume=volume) for name, part in self.items()}
        else:
            raise InputError(
                f"Each class has its own prevalence, so {option('prevalence')} cannot apply to all "
                f"of them. Give {option('volume')} alone, or project one class's sweep."
            )
        return type(self)(parts, self.split, overall)


def _rows_lost(context: Context) -> tuple[bool, int]:
    return not context.provenance.dropped.is_at_random, context.provenance.n_dropped


def _share_of(overall: Context, group: Context) -> Context:
    whole, part = overall.tally, group.tally
    positives = part.tp[-1].item() / (whole.tp[-1].item() or 1) * overall.n_positives
    negatives = part.fp[-1].item() / (whole.fp[-1].item() or 1) * overall.n_negatives
    volume = positives + negatives
    share = positives / volume
    projection = ShareOfProjection(share if 0 < share < 1 else None, volume)
    return group.under(projection)
