"""Several curves over one set of rows: the part of a collection that decides nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

from thresholds.core import areas
from thresholds.core.curve import Curve, Projection
from thresholds.core.errors import InputError
from thresholds.core.inputs.names import name_list
from thresholds.core.kernel.pooling import pool, pool_around_positives
from thresholds.core.text import count, listing, option, percent, plural, printable
from thresholds.decide.point_text import data_notes

AREAS = ("roc_auc", "average_precision")

C = TypeVar("C", bound=Curve)
V = TypeVar("V")


class ReadOnly(Mapping[Any, V]):
    """A mapping that cannot be changed and, unlike a `MappingProxyType`, pickles."""

    def __init__(self, items: Mapping[Any, V]) -> None:
        self._items = dict(items)

    def __getitem__(self, name: Any) -> V:
        return self._items[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)


@dataclass(frozen=True)
class Split:
    """How the rows were divided, and how to speak of the parts."""

    kind: Literal["group", "class"]
    column: str | None = None
    is_ordered: bool = False  # the names are dates or numbers
    emptied: tuple[Any, ...] = ()  # groups that lost every row to a missing value or zero weight
    unjudged: tuple[Any, ...] = ()  # those of them that had rows with a missing value

    @property
    def kinds(self) -> str:
        return "groups" if self.kind == "group" else "classes"

    @property
    def heading(self) -> str:
        return printable(self.column or self.kind, 40)

    def counted(self, number: int) -> str:
        return plural(number, self.kind, self.kinds)

    def notes(self) -> list[str]:
        if not self.emptied:
            return []
        return [
            f"No rows are left in {self.counted(len(self.emptied))}, for missing values or zero "
            f"weights: {name_list(self.emptied)}."
        ]


@dataclass(frozen=True)
class ShareOfProjection(Projection):
    """What one group comes to when the whole population is projected."""

    def describe(self, volume: float) -> str:
        share = "" if self.prevalence is None else f" at {percent(self.prevalence)} prevalence"
        return f"this group's {count(volume)} items{share}"


class CurveSet(Mapping[Any, C]):
    """Curves by name. Each one's thresholds are among those of `overall`."""

    _curves: dict[Any, C]
    _split: Split
    _overall: C | None  # None until it is needed, for classes

    def __init__(self, curves: Mapping[Any, C], split: Split, overall: C | None = None) -> None:
        vars(self).update(_curves=dict(curves), _split=split, _overall=overall)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A collection of sweeps is read-only: cannot set {name}.")

    def __getitem__(self, name: Any) -> C:
        if name not in self._curves:
            known = listing(list(self._curves))
            raise KeyError(f"No {self._split.kind} is named {listing([name])}. There are {known}.")
        return self._curves[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._curves)

    def __len__(self) -> int:
        return len(self._curves)

    @cached_property
    def overall(self) -> C:
        """The sweep of all the rows. For classes it pools every class's decisions."""
        if self._overall is not None:
            return self._overall
        curves, first = list(self.values()), self._first
        origin = replace(first._origin, pos_label=1, score=None)
        if origin.positive_rows is not None:
            origin = replace(origin, positive_rows=sum(each._positive_rows for each in curves))
        tally = pool([each._tally for each in curves], lower_is_positive=origin.lower_is_positive)
        pooled = type(first)(tally, origin)
        if first._projection is None:
            return pooled
        return pooled.project(volume=first.n_samples * len(curves))

    @cached_property
    def _pooled_areas(self) -> dict[str, float]:
        """The areas of `overall`, which for classes need not be built."""
        if self._overall is not None:
            return {area: getattr(self._overall, area) for area in AREAS}
        tallies = [each._tally for each in self.values()]
        totals = pool_around_positives(tallies, lower_is_positive=self._first.lower_is_positive)
        return {area: getattr(areas, area)(*totals) for area in AREAS}

    @property
    def _first(self) -> C:
        return next(iter(self._curves.values()))

    @property
    def _population(self) -> C:
        """A curve that spans every row. Any class does, which saves pooling them."""
        return self._first if self._overall is None else self._overall

    @property
    def _fingerprint(self) -> str:
        return self._population._fingerprint

    @property
    def n_dropped(self) -> int:
        """The number of rows dropped for a missing value."""
        return self._population.n_dropped

    @property
    def _expected_in(self) -> str | None:
        """The production conditions in words, if the counts are projected."""
        whole = self._population
        return None if whole._projection is None else whole._projection.describe(whole.n_samples)

    def _notes(self) -> list[str]:
        return [*data_notes(self._population._origin), *self._split.notes()]

    def project(self, prevalence: float | None = None, volume: float | None = None) -> Self:
        """The counts to expect among `volume` items of which a share `prevalence` is positive.

        Both describe the whole population. Every positive is scaled by one factor and every
        negative by another, so groups keep their differences and add up to `overall`. Classes
        have no one prevalence, and take only `volume`.

        >>> g = th.sweep_groups([1, 0, 1, 0, 0, 0], [6, 5, 4, 3, 2, 1], list("aabbbb"))
        >>> projected = g.project(prevalence=0.2, volume=1000)
        >>> [(s.n_positives, s.n_negatives) for s in projected.values()]
        [(100.0, 200.0), (100.0, 600.0)]
        """
        if self._overall is not None:
            overall = self._overall.project(prevalence, volume)
            curves = {name: _share_of(overall, curve) for name, curve in self.items()}
        elif prevalence is None:
            overall = None
            curves = {name: curve.project(volume=volume) for name, curve in self.items()}
        else:
            raise InputError(
                f"Each class has its own prevalence, so {option('prevalence')} cannot apply to all "
                f"of them. Give {option('volume')} alone, or project one class's sweep."
            )
        return self._with(curves, overall)

    def _with(self, curves: Mapping[Any, C], overall: C | None) -> Self:
        return type(self)(curves, self._split, overall)


def _share_of(overall: C, group: C) -> C:
    whole, part = overall._tally, group._tally
    positives = part.tp[-1].item() / (whole.tp[-1].item() or 1) * overall.n_positives
    negatives = part.fp[-1].item() / (whole.fp[-1].item() or 1) * overall.n_negatives
    volume = positives + negatives
    share = positives / volume
    projection = ShareOfProjection(share if 0 < share < 1 else None, volume)
    return type(group)(part, group._origin, projection)
