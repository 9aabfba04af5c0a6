"""All that a label plan remembers, and its file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from thresholds.core.errors import InputError
from thresholds.core.output import Json, PathLike, jsonable
from thresholds.core.text import count, listing, plural
from thresholds.decide import json_files as files
from thresholds.decide.labelling.pool import Pool, pool_of
from thresholds.decide.labelling.rounds import Progress, Round, Terms
from thresholds.inputs.origin import Origin

FILE = files.JsonFormat("label plan", 1, "Restore it from a copy.")
IdsOf = Callable[[Sequence[int]], Sequence[str | None]]


@dataclass(frozen=True)
class PlanState:
    """`ids` are those of the rows that it asked for. `carry` names a round file's other columns."""

    progress: Progress
    origin: Origin
    ids: Mapping[int, str] = field(default_factory=dict)
    id_columns: Sequence[str] = ()
    carry: Sequence[str] = ()

    @property
    def asked(self) -> list[int]:
        return [row for each in self.progress.rounds for row in each.rows]

    def with_labels(self, labels: dict[int, bool], ids_of: IdsOf | None) -> Self:
        found = replace(self, progress=self.progress.with_labels(labels))
        if ids_of is None:
            return found
        ids = dict(zip(found.asked, ids_of(found.asked), strict=True))
        if moved := [row for row, known in self.ids.items() if ids[row] != known]:
            raise _other_pool(
                f"where it had the id {listing([self.ids[moved[0]]])}, there is now "
                f"{listing([ids[moved[0]]])}"
            )
        return replace(found, ids={row: each for row, each in ids.items() if each is not None})

    def to_json(self) -> Json:
        progress, origin = self.progress, self.origin

        def entry(row: int) -> Json:
            return {"row": row, "id": self.ids.get(row), "label": progress.labels.get(row)}

        rounds = [asdict(each) | {"rows": list(map(entry, each.rows))} for each in progress.rounds]
        return jsonable(
            {
                "format": FILE.name,
                "format_version": FILE.version,
                **asdict(progress.terms),
                **{name: getattr(origin, name) for name in _OF_ORIGIN},
                "score_column": origin.score,
                "id_columns": self.id_columns,
                "carry": self.carry,
                "n_rows": len(progress.pool.scores),
                "fingerprint": progress.pool.fingerprint,
                "rounds": rounds,
            }
        )


@dataclass(frozen=True)
class SavedPlan:
    """A plan's file, checked as far as it can be without the scores."""

    terms: Terms
    origin: Origin
    rounds: list[Round]
    labels: dict[int, bool]
    ids: dict[int, str]
    id_columns: list[str]
    carry: list[str]
    n_rows: int
    fingerprint: str

    @classmethod
    def read(cls, path: PathLike) -> "SavedPlan":
        return FILE.read(path, _parse)

    def resume(self, scores: ArrayLike, ids_of: IdsOf | None) -> PlanState:
        pool = pool_of(scores, self.origin)
        if len(pool.scores) != self.n_rows:
            raise _other_pool(
                f"it had {plural(self.n_rows, 'row')}, and this has {count(len(pool.scores))}"
            )
        has_same_scores = pool.fingerprint == self.fingerprint
        if not (has_same_scores and all(_fits(each, pool) for each in self.rounds)):
            raise _other_pool("the scores, or their order, have changed")
        progress = Progress(self.terms, pool, self.rounds, self.labels)
        state = PlanState(progress, self.origin, self.ids, self.id_columns, self.carry)
        return state.with_labels({}, ids_of)


def _fits(drawn: Round, pool: Pool) -> bool:
    """Whether a round could have been drawn from this pool."""
    reach = len(pool) if drawn.reach is None else drawn.reach
    ends = pool.reach_of(np.array(drawn.rows, np.int64))
    return (
        reach <= len(pool) and pool.reach_within(np.array([reach])) == reach and all(ends <= reach)
    )


def _other_pool(sign: str) -> InputError:
    return InputError(
        f"This is not the pool that the plan was made for: {sign}. Give the same rows in the same "
        "order, or start a new plan."
    )


def _is_count(value: Json) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _is_start(value: Json) -> bool:
    return (
        isinstance(value, list)
        and len(value) == 2
        and _is_count(value[0])
        and files.is_number(value[1])
        and value[1] > 0
    )


def _is_bool(value: Json) -> bool:
    return isinstance(value, bool)


_OF_ORIGIN: dict[str, files.Test] = {
    "pos_label": files.optional(files.is_label),
    "lower_is_positive": _is_bool,
    "nan_policy": files.is_text,
}
_OF_TERMS: dict[str, files.Test] = {
    "budget": _is_count,
    "min_precision": files.is_number,
    "confidence_level": files.is_number,
    "threshold": files.optional(files.is_threshold),
    "seed": _is_count,
}
_FIELDS: dict[str, files.Test] = {
    **_OF_TERMS,
    **_OF_ORIGIN,
    "score_column": files.optional(files.is_text),
    "id_columns": files.is_list_of_text,
    "carry": files.is_list_of_text,
    "n_rows": _is_count,
    "fingerprint": files.is_text,
    "rounds": lambda value: isinstance(value, list) and len(value) > 0,
}
_OF_ROUND: dict[str, files.Test] = {
    "rows": lambda value: isinstance(value, list),
    "reach": files.optional(lambda value: _is_count(value) and value > 0),
    "starts": lambda value: isinstance(value, list) and all(map(_is_start, value)),
}
_OF_ROW: dict[str, files.Test] = {
    "row": _is_count,
    "id": files.optional(files.is_text),
    "label": files.optional(_is_bool),
}


def _parse(content: Json) -> SavedPlan:
    files.check_keys(content, _FIELDS, others=("format", "format_version"))
    given = {key: content[key] for key in _OF_TERMS}
    terms = Terms.parse(**given | {"threshold": files.decode_threshold(given["threshold"])})
    origin = Origin.parse(**{key: content[key] for key in _OF_ORIGIN}, weighted=False)
    rounds: list[Round] = []
    entries: list[Json] = []
    for each in content["rounds"]:
        files.check_keys(each, _OF_ROUND)
        if any(entry["label"] is None for entry in entries):
            raise ValueError("a round that is over lacks a label")
        for entry in each["rows"]:
            files.check_keys(entry, _OF_ROW)
        entries += each["rows"]
        starts = [(start, share) for start, share in each["starts"]]
        rounds.append(Round([entry["row"] for entry in each["rows"]], each["reach"], starts))
    _check_rounds(rounds, terms, content["n_rows"])
    labels, ids = (
        {entry["row"]: entry[key] for entry in entries if entry[key] is not None}
        for key in ("label", "id")
    )
    others = (content[key] for key in ("id_columns", "carry", "n_rows", "fingerprint"))
    return SavedPlan(
        terms, replace(origin, score=content["score_column"]), rounds, labels, ids, *others
    )


def _check_rounds(rounds: list[Round], terms: Terms, n_rows: int) -> None:
    rows = [row for each in rounds for row in each.rows]
    if len(set(rows)) < len(rows) or len(rows) > terms.budget or max(rows, default=0) >= n_rows:
        raise ValueError("its rows repeat, or do not fit the budget or the pool")
    with_evidence = rounds if terms.threshold is not None else [r for r in rounds[-1:] if r.reach]
    are_in_place = [each for each in rounds if each.reach or each.starts] == with_evidence
    start_within_reach = all(
        each.starts and max(each.starts)[0] <= (each.reach or 0) for each in with_evidence
    )
    risk_spent = sum(share for each in rounds for _, share in each.starts)
    if not (are_in_place and start_within_reach and risk_spent <= 1 + 1e-9):
        raise ValueError("its rounds' reaches and starts do not fit together")
