"""A sweep built a batch at a time."""

import copy
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from thresholds.api.diagnostics import warn_about
from thresholds.api.sweep import Sweep
from thresholds.core.binning.edges import Cap
from thresholds.core.binning.store import Store, Waiting, common_type
from thresholds.core.errors import InputError
from thresholds.core.stored import State, Stored
from thresholds.core.text import Readable, plural
from thresholds.decide.incomplete import Incomplete, context_for
from thresholds.inputs.arrays import as_array, library_of
from thresholds.inputs.frames import look_up
from thresholds.inputs.labels import Label
from thresholds.inputs.positive_class import TwoClasses
from thresholds.inputs.provenance import GivenStrata, Ignored, NanPolicy, Provenance
from thresholds.inputs.rows import NO_SCORES, Rows, read_batch, with_labels
from thresholds.stats.designs import WeightKind, design_for

_NO_NAMES = (None, None, None)


@dataclass(frozen=True)
class _Seen:
    """What batches must agree on, and their totals."""

    rows: int = 0
    dropped: int = 0
    weight: float = 0.0  # of the batches that have weights, with their dropped rows
    labels: frozenset[Label] = frozenset()
    names: frozenset[tuple[str | None, ...]] = frozenset()  # of the label, score and weight
    dtypes: frozenset[np.dtype] = frozenset()
    lowest: int = 0  # of the integer scores
    highest: int = 0

    @classmethod
    def of(cls, batch: Rows) -> Self:
        provenance, scores, weight = batch.provenance, batch.score, batch.total_weight
        if batch.partial is not None and batch.partial.weights is not None:
            weight += float(batch.partial.weights.sum())
        if not len(scores):
            return cls(dropped=provenance.n_dropped, weight=weight)
        is_integer = scores.dtype.kind != "f"
        return cls(
            rows=len(scores),
            dropped=provenance.n_dropped,
            weight=weight,
            labels=frozenset(batch.labels),
            names=frozenset([(provenance.label, provenance.score, provenance.weight)]),
            dtypes=frozenset([scores.dtype]),
            lowest=int(scores.min()) if is_integer else 0,
            highest=int(scores.max()) if is_integer else 0,
        )

    def dtype(self) -> np.dtype:
        """Return a type that holds all the scores."""
        return common_type(self.dtypes or [np.dtype(float)], self.lowest, self.highest)

    def to_state(self) -> State:
        sets = {"labels": list(self.labels), "names": list(self.names)}
        return vars(self) | sets | {"dtypes": [dtype.name for dtype in self.dtypes]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        sets: State = {"labels": frozenset(state["labels"]), "names": frozenset(state["names"])}
        return replace(cls(**state | sets), dtypes=frozenset(map(np.dtype, state["dtypes"])))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows,
            self.dropped + other.dropped,
            self.weight + other.weight,
            self.labels | other.labels,
            self.names | other.names,
            self.dtypes | other.dtypes,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
        )


class Accumulator(Stored, Readable):
    """Collects batches of labels and scores. `sweep()` equals `th.sweep` on all of their rows.

    Accumulators add with `+` or `sum` in any order, and pickle, so workers can merge them.

    Parameters
    ----------
    pos_label, lower_is_positive, nan_policy, weight_kind, strata, ignore_label : optional
        As in `sweep`.
    max_thresholds : int, optional
        The most thresholds to keep, which bounds the memory. If there are more distinct scores,
        the sweep is coarse. Left out, there are counts for every distinct score.
    keep_thresholds : float or iterable of float, optional
        Thresholds at which even a coarse sweep must have counts.

    Raises
    ------
    InputError
        If a keyword is out of range, or on adding accumulators made with different keywords.

    Examples
    --------
    >>> first, second = th.Accumulator(), th.Accumulator()
    >>> first.update([1, 0], [0.9, 0.7])
    >>> second.update([1], [0.4])
    >>> second.update([0], [0.4])
    >>> (first + second).sweep().tp
    array([1, 1, 2])
    """

    def __init__(
        self,
        *,
        pos_label: Label = None,
        lower_is_positive: bool = False,
        nan_policy: NanPolicy = "raise",
        weight_kind: WeightKind | None = None,
        strata: GivenStrata = None,
        ignore_label: Ignored = None,
        max_thresholds: int | None = None,
        keep_thresholds: float | Iterable[float] = (),
    ) -> None:
        # Whether any batch has weights shows only later.
        provenance = Provenance.parse(
            pos_label,
            lower_is_positive,
            nan_policy,
            weight_kind,
            weighted=True,
            strata=strata,
            ignore_label=ignore_label,
        )
        cap = Cap.parse(max_thresholds, keep_thresholds)
        self._provenance, self._seen = provenance, _Seen()
        self._store = Store(cap, provenance.lower_is_positive, provenance.design.needs_squares)
        # Which column of predict_proba is the positive one shows only once both classes have.
        self._matrices: list[Waiting] = []
        self._incomplete = [Incomplete(), Incomplete()]  # if the first column is, or the second

    def update(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        data: Any = None,
        sample_weight: ArrayLike | None = None,
        cluster: None = None,
        value: None = None,
    ) -> None:
        """Add a batch, which may be empty or of one class.

        Parameters
        ----------
        y_true, y_score : array_like
            The true labels and the scores, as in `sweep`. They are copied, so their buffers can
            be reused.
        data : DataFrame, Arrow table or dict, optional
            The batch as a table, whose columns the other arguments may then name.
        sample_weight : array_like, optional
            A weight for each row. Beside batches with weights, a row without one weighs 1.
        cluster : None
            Refused, since counts do not tell which rows belong together. Use `sweep`.
        value : None
            Refused. `sweep_table` totals amounts in bounded memory.

        Raises
        ------
        InputError
            If the batch is faulty, or at odds with earlier ones. It then changes nothing.

        Examples
        --------
        >>> counts = th.Accumulator(pos_label="spam")
        >>> counts.update(["ham", "ham"], [0.2, 0.6])
        >>> counts.update(["spam"], [0.8], sample_weight=[3])
        >>> counts.sweep().at(0.5).precision
        0.75
        """
        if cluster is not None:
            raise InputError(
                "cluster needs every row, and an accumulator keeps only counts. "
                "Join the batches, and give them to sweep."
            )
        if value is not None:
            raise InputError(
                "An accumulator keeps no amounts, so it cannot take value. Join the batches and "
                "give them to sweep, or write them as Parquet and give sweep_table the folder."
            )
        if sample_weight is None and self._add_if_usual(y_true, y_score):
            return
        y_true, y_score = look_up(data, y_true, "y_true"), look_up(data, y_score, "y_score")
        sample_weight = look_up(data, sample_weight, "sample_weight")
        batch = read_batch(self._provenance, y_true, {"y_score": y_score}, sample_weight)
        dtype = self._see(_Seen.of(batch), has_matrix=batch.score.ndim == 2)
        batch = batch.scored()
        if batch.partial is not None:
            for column, incomplete in enumerate(self._incomplete):
                incomplete.absorb(Incomplete.of(batch, column=column))
        if len(batch):
            weights = None if batch.weights is None else batch.weights.copy()
            self._keep([(batch.positive.copy(), batch.score.copy(), weights)], dtype)

    def _add_if_usual(self, y_true: ArrayLike, y_score: ArrayLike) -> bool:
        """Add a batch that the earlier ones show to be sound, as nearly all of a long run are.

        For a few dozen rows, the full checks take many times as long as this.
        """
        seen, provenance = self._seen, self._provenance
        if not {library_of(y_true), library_of(y_score)} <= {"numpy", "torch"}:
            return False
        (labels, gaps), (scores, nulls) = as_array(y_true, "y_true"), as_array(y_score, "y_score")
        is_usual = (
            gaps is None
            and nulls is None
            and labels.shape == scores.shape == (len(scores),)
            and labels.dtype.kind in "biuf"
            and scores.dtype.kind == "f"
            and seen.dtypes == {scores.dtype}
            and seen.labels == {0, 1}
            and provenance.pos_label in (None, 1)
            and _NO_NAMES in seen.names
        )
        if not is_usual:
            return False
        positive = labels == 1
        has_other_labels = np.count_nonzero(positive) != np.count_nonzero(labels)
        if has_other_labels or np.count_nonzero(np.isnan(scores)):
            return False
        self._seen = replace(seen, rows=seen.rows + len(scores))
        if len(scores):
            self._store.add([(positive, scores.copy(), None)], scores.dtype)
        return True

    def _see(self, more: _Seen, *, has_matrix: bool) -> np.dtype:
        """Make every check between batches before any change, and return the scores' type."""
        seen, provenance = self._seen + more, self._provenance
        provenance.design.check_total_weight(seen.weight, provenance.weight_name)
        dtype = seen.dtype()
        if seen.labels != self._seen.labels:
            provenance.settle(seen.labels)
        if (has_matrix or self._matrices) and self._has_both_classes(seen):
            self._positive_column(seen)  # It refuses labels that leave the column in doubt.
        self._seen = seen
        return dtype

    def _has_both_classes(self, seen: _Seen) -> bool:
        return bool(seen.labels) and len(set(self._provenance.settle(seen.labels)[0])) == 2

    def _keep(self, batches: list[Waiting], dtype: np.dtype) -> None:
        self._matrices += [batch for batch in batches if batch[1].ndim == 2]
        ready = [batch for batch in batches if batch[1].ndim == 1]
        if self._matrices and self._has_both_classes(self._seen):
            ready += self._positive_columns()
            self._matrices = []
        self._store.add(ready, dtype)

    def _positive_columns(self) -> list[Waiting]:
        column = self._positive_column(self._seen)
        return [(hits, matrix[:, column], weights) for hits, matrix, weights in self._matrices]

    def _positive_column(self, seen: _Seen) -> int:
        labels = sorted(seen.labels, key=str)
        return TwoClasses(labels, self._provenance.settle(labels)[1]).column_in_order()

    def sweep(self) -> Sweep:
        """The sweep of all rows so far. More batches may follow.

        Returns
        -------
        Sweep
            It is coarse if there are more distinct scores than `max_thresholds`.

        Raises
        ------
        InputError
            If there are no rows yet, or `weight_kind` was given and no batch had weights.

        Examples
        --------
        >>> counts = th.Accumulator()
        >>> counts.update([1, 0, 1], [3, 2, 1])
        >>> counts.sweep().roc_auc
        0.5
        """
        seen, asked, store = self._seen, self._provenance, self._store
        if not seen.rows:
            raise InputError(
                "The accumulator has no rows. Call update with at least one that has no missing "
                "value, no ignored label and no weight of zero."
            )
        if self._matrices:
            store = store.copy()
            store.add(self._positive_columns(), seen.dtype())
        label, score, weight = (
            names[0] if len(set(names)) == 1 else None for names in zip(*seen.names, strict=True)
        )
        provenance = replace(
            with_labels(asked, asked.settle(seen.labels)[1], seen.labels),
            n_dropped=seen.dropped,
            design=design_for(
                asked.design.weight_kind,
                weighted=seen.weight > 0,
                strata=asked.design.strata,
                lower_is_positive=asked.lower_is_positive,
            ),
            label=label,
            score=score,
            weight=weight,
        )
        if not (store.pending.pieces or store.waiting):
            raise InputError(NO_SCORES)
        tally, column = store.tally(seen.dtype()), 1
        if provenance.design.is_weighted and tally.rows is None:  # only incomplete rows had weights
            tally = tally.with_unit_weights(store.squares)
        with suppress(InputError):  # which arises only if no scores came as a matrix
            column = self._positive_column(seen)
        return warn_about(Sweep(context_for(tally, provenance, self._incomplete[column])))

    def _to_state(self) -> State:
        state = dict(vars(self))
        state["_origin"] = state.pop("_provenance").to_state()
        return state | {
            "_seen": self._seen.to_state(),
            "_store": self._store.to_state(),
            "_incomplete": [each.to_state() for each in self._incomplete],
        }

    def _from_state(self, state: State) -> State:
        if "_provenance" in state:  # A subclass's own __getstate__ gave the attributes as they are.
            return state
        state = dict(state)
        state["_provenance"] = Provenance.from_state(state.pop("_origin"))
        return state | {
            "_seen": _Seen.from_state(state["_seen"]),
            "_store": Store.from_state(state["_store"]),
            "_incomplete": list(map(Incomplete.from_state, state["_incomplete"])),
        }

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _store=self._store.copy(), _matrices=list(self._matrices))
        twin._incomplete = [Incomplete.from_state(each.to_state()) for each in self._incomplete]
        return twin

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Accumulator):
            return NotImplemented
        ours, theirs = self._settings(), other._settings()
        if differing := [name for name in ours if ours[name] != theirs[name]]:
            raise InputError(
                f"These accumulators differ in {' and '.join(differing)}, so their counts do not "
                "add up. Make both with the same keywords."
            )
        total = copy.copy(self)
        dtype = total._see(other._seen, has_matrix=bool(other._matrices))
        total._store.absorb(other._store, dtype)
        total._keep(other._matrices, dtype)
        for ours_so_far, more in zip(total._incomplete, other._incomplete, strict=True):
            ours_so_far.absorb(more)
        return total

    def __radd__(self, other: Literal[0]) -> Self:
        """Let `sum` work, which starts from 0."""
        return copy.copy(self) if type(other) is int and other == 0 else NotImplemented

    def _settings(self) -> dict[str, object]:
        cap = self._store.cap
        return {
            "pos_label": self._provenance.pos_label,
            "lower_is_positive": self._provenance.lower_is_positive,
            "nan_policy": self._provenance.nan_policy,
            "weight_kind": self._provenance.design.weight_kind,
            "strata": self._provenance.design.strata,
            "ignore_label": set(self._provenance.ignore_label),
            "max_thresholds": cap.size if cap else None,
            "keep_thresholds": {(type(value), value) for value in cap.named} if cap else set(),
        }

    def __str__(self) -> str:
        seen = self._seen
        dropped = f", and {seen.dropped:,} dropped for a missing value" if seen.dropped else ""
        return f"Accumulator of {plural(seen.rows, 'row')}{dropped}"
