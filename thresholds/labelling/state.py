"""What a label plan remembers: its state, its file, and the labels as people write them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import ArrayLike

from thresholds.core.errors import InputError
from thresholds.core.output import Json, PathLike, jsonable
from thresholds.core.text import count, listing, option, plural, printable
from thresholds.decide.json_files import PLAN_FILE, decode_threshold, read_json, write_json
from thresholds.inputs.arrays import is_missing
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import NanPolicy, Provenance
from thresholds.inputs.spelling import known_pair, label_key, meaning
from thresholds.labelling.pool import Pool, pool_of
from thresholds.labelling.rounds import Progress, Round, Terms

IdsOf = Callable[[Sequence[int]], Sequence[str | None]]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_NOTHING_RECORDED = "Nothing was recorded."
_CLASS_CODE = re.compile(r"\d+$|(^|_).$")  # the end of a label such as LABEL_0 or class_a


class _Row(Struct, forbid_unknown_fields=True):
    row: Count
    id: str | None
    label: bool | None


class _Round(Struct, forbid_unknown_fields=True):
    rows: list[_Row]
    reach: Annotated[int, Meta(gt=0, le=2**63 - 1)] | None
    starts: list[tuple[Count, Annotated[float, Meta(gt=0)]]]


class _File(Struct, forbid_unknown_fields=True):
    """Format 1, as docs/labelling.md describes it."""

    format: str
    format_version: int
    budget: Count
    min_precision: float
    confidence_level: float
    threshold: int | float | Literal["inf", "-inf"] | None
    seed: Count
    pos_label: str | bool | int | float | None
    lower_is_positive: bool
    nan_policy: NanPolicy
    score_column: str | None
    id_columns: list[str]
    carry: list[str]
    n_rows: Count
    fingerprint: str
    rounds: Annotated[list[_Round], Meta(min_length=1)]


@dataclass(frozen=True)
class PlanState:
    """A plan's progress, and how its pool and its labels are read.

    `ids` are those of the rows that it asked for. `carry` names a round file's other columns.
    """

    progress: Progress
    provenance: Provenance
    ids: Mapping[int, str] = field(default_factory=dict)
    id_columns: Sequence[str] = ()
    carry: Sequence[str] = ()

    @property
    def asked(self) -> list[int]:
        return [row for each in self.progress.rounds for row in each.rows]

    def with_labels(self, labels: dict[int, bool], ids_of: IdsOf | None) -> Self:
        """Add labels, look up the ids of any new round, and check the ids that are known."""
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

    def write(self, path: PathLike) -> None:
        """Write the file. The caller holds its lock, from before it last read the file."""
        progress, provenance = self.progress, self.provenance

        def entry(row: int) -> _Row:
            return _Row(row, self.ids.get(row), progress.labels.get(row))

        content = _File(
            format=PLAN_FILE.name,
            format_version=PLAN_FILE.version,
            **jsonable(asdict(progress.terms)),
            pos_label=jsonable(provenance.pos_label),
            lower_is_positive=provenance.lower_is_positive,
            nan_policy=provenance.nan_policy,
            score_column=jsonable(provenance.score),
            id_columns=list(self.id_columns),
            carry=list(self.carry),
            n_rows=len(progress.pool.scores),
            fingerprint=progress.pool.fingerprint,
            rounds=[_Round(list(map(entry, r.rows)), r.reach, r.starts) for r in progress.rounds],
        )
        write_json(path, msgspec.to_builtins(content))

    def check_keeps_labels(self, path: PathLike, last_seen: Mapping[int, bool]) -> None:
        """Refuse to replace a file that has labels which this plan lacks.

        `last_seen` are the labels that the file had when this plan last read or wrote it.
        Where the file still has those, a difference is this plan's own correction.
        """
        saved, progress = SavedPlan.read(path), self.progress
        is_earlier_state = (
            saved.fingerprint == progress.pool.fingerprint
            and saved.rounds == progress.rounds[: len(saved.rounds)]
        )
        keeps_labels = all(
            row in progress.labels and label in (progress.labels[row], last_seen.get(row))
            for row, label in saved.labels.items()
        )
        if saved.labels and not (is_earlier_state and keeps_labels):
            raise InputError(
                f"{printable(path)} holds labels from another run, which saving would lose. "
                "Open it with load_plan and record your labels there, or save under another name."
            )


@dataclass(frozen=True)
class SavedPlan:
    """A plan's file, checked as far as it can be without the scores."""

    terms: Terms
    provenance: Provenance
    rounds: list[Round]
    labels: dict[int, bool]
    ids: dict[int, str]
    id_columns: list[str]
    carry: list[str]
    n_rows: int
    fingerprint: str

    @classmethod
    def read(cls, path: PathLike) -> "SavedPlan":
        return read_json(path, {PLAN_FILE: _parse})

    def resume(self, scores: ArrayLike, ids_of: IdsOf | None) -> PlanState:
        """Go on with the plan, if these are the scores and ids that it was made for."""
        pool = pool_of(scores, self.provenance)
        if len(pool.scores) != self.n_rows:
            raise _other_pool(
                f"it had {plural(self.n_rows, 'row')}, and this has {count(len(pool.scores))}"
            )
        has_same_scores = pool.fingerprint == self.fingerprint
        if not (has_same_scores and all(_fits(each, pool) for each in self.rounds)):
            raise _other_pool("the scores, or their order, have changed")
        progress = Progress(self.terms, pool, self.rounds, self.labels)
        state = PlanState(progress, self.provenance, self.ids, self.id_columns, self.carry)
        return state.with_labels({}, ids_of)


def _fits(drawn: Round, pool: Pool) -> bool:
    """Whether a round could have been drawn from this pool."""
    reach = len(pool) if drawn.reach is None else drawn.reach
    ends = pool.reach_of(np.array(drawn.rows, np.int64))
    splits_no_tie = pool.reach_within(np.array([reach]))[0] == reach
    return reach <= len(pool) and splits_no_tie and all(ends <= reach)


def _other_pool(sign: str) -> InputError:
    return InputError(
        f"This is not the pool that the plan was made for: {sign}. Give the same rows in the same "
        "order, or start a new plan."
    )


def _parse(content: Json) -> SavedPlan:
    file = msgspec.convert(content, _File)
    threshold = decode_threshold(file.threshold)
    terms = Terms.parse(
        file.budget, file.min_precision, file.confidence_level, threshold, file.seed
    )
    rounds = [Round([entry.row for entry in r.rows], r.reach, r.starts) for r in file.rounds]
    _check_rounds(rounds, terms, file.n_rows)
    if any(entry.label is None for each in file.rounds[:-1] for entry in each.rows):
        raise ValueError("a round that is over lacks a label")
    entries = [entry for each in file.rounds for entry in each.rows]
    return SavedPlan(
        terms,
        Provenance(
            file.pos_label, file.lower_is_positive, file.nan_policy, score=file.score_column
        ),
        rounds,
        labels={entry.row: entry.label for entry in entries if entry.label is not None},
        ids={entry.row: entry.id for entry in entries if entry.id is not None},
        id_columns=file.id_columns,
        carry=file.carry,
        n_rows=file.n_rows,
        fingerprint=file.fingerprint,
    )


def _check_rounds(rounds: list[Round], terms: Terms, n_rows: int) -> None:
    """Refuse rounds that no plan would have drawn, since the guarantee rests on them."""
    rows = [row for each in rounds for row in each.rows]
    if len(set(rows)) < len(rows) or len(rows) > terms.budget or max(rows, default=0) >= n_rows:
        raise ValueError("its rows repeat, or do not fit the budget or the pool")
    with_evidence = rounds
    if terms.threshold is None:  # Only the last round of a search can be tested.
        with_evidence = [each for each in rounds[-1:] if each.reach]
    are_in_place = [each for each in rounds if each.reach or each.starts] == with_evidence
    start_within_reach = all(
        each.starts and max(each.starts)[0] <= (each.reach or 0) for each in with_evidence
    )
    risk_spent = sum(share for each in rounds for _, share in each.starts)
    if not (are_in_place and start_within_reach and risk_spent <= 1 + 1e-9):
        raise ValueError("its rounds' reaches and starts do not fit together")


def new_labels(
    progress: Progress,
    rows: Sequence[int],
    labels: Sequence[Label],
    pos_label: Label,
    describe: Callable[[int], str],
) -> dict[int, bool]:
    """Return whether each row with a new or corrected label is positive.

    An empty label is skipped. `describe` names a row in an error.
    """
    asked = {row for each in progress.rounds for row in each.rows}
    if strangers := [row for row in rows if row not in asked]:
        raise InputError(
            f"The plan did not ask for {count(len(strangers))} of these rows, "
            f"such as {describe(strangers[0])}. Give the rows of next_rows(). {_NOTHING_RECORDED}"
        )
    given = [
        (row, label)
        for row, label in zip(rows, labels, strict=True)
        if not is_missing(label) and str(label).strip()
    ]
    first_seen = {label: describe(row) for row, label in reversed(given)}
    meanings = _meanings(first_seen, pos_label, has_labels=bool(progress.labels))
    found: dict[int, bool] = {}
    open_rows = progress.open_rows
    for row, label in given:
        if row not in open_rows and progress.labels[row] != meanings[label]:
            earlier = "positive" if progress.labels[row] else "negative"
            raise InputError(
                f"The plan has {describe(row)} as {earlier}, and now it is {listing([label])}. "
                "A label cannot change once its round is complete, since the plan has acted on "
                f"it. Leave this one empty, or start a new plan. {_NOTHING_RECORDED}"
            )
        if found.setdefault(row, meanings[label]) != meanings[label]:
            raise InputError(
                f"There are two different labels for {describe(row)}. Keep one. {_NOTHING_RECORDED}"
            )
    return {row: label for row, label in found.items() if label != progress.labels.get(row)}


def _meanings(
    first_seen: dict[Label, str], pos_label: Label, has_labels: bool
) -> dict[Label, bool]:
    """Return whether each word means a positive. `first_seen` names a row that has it."""
    wanted = label_key(True if pos_label is None else pos_label)
    # As a positive label, t or f may as well stand for "treated" or "female".
    if meaning(wanted) is not None and wanted not in ("t", "f"):
        known = [label for label in first_seen if meaning(label) is not None]
        meanings = {label: meaning(label) == meaning(wanted) for label in known}
        advice = "Write yes or no, 1 or 0"
        if not has_labels:
            advice += f", or name the plan's positive label with {option('pos_label')}"
    else:
        keys = {label: label_key(label) for label in first_seen}
        negative = _negative_word(set(keys.values()), wanted)
        meanings = {
            label: key == wanted for label, key in keys.items() if key in (wanted, negative)
        }
        advice = (
            f"Write {listing([pos_label])} for a positive, and one other word for every negative, "
            "such as 'no'"
        )
    if unclear := [label for label in first_seen if label not in meanings]:
        places = [f"{listing([label])} ({first_seen[label]})" for label in unclear[:3]]
        raise InputError(
            f"Cannot tell what is meant by {', '.join(places)}. {advice}. Leave a label empty to "
            f"be asked for it again. {_NOTHING_RECORDED}"
        )
    return meanings


def _negative_word(words: set[str], positive: str) -> str | None:
    """Return the word for the negatives, or None if the words other than `positive` are unclear."""
    others = words - {positive}
    if len(others) != 1:
        return None
    (other,) = others
    if meaning(other) and known_pair([positive, other]) is None:
        return None  # It is a word for yes.
    if positive not in words and _looks_mistyped(other, positive):
        return None
    return other


def _looks_mistyped(word: str, meant: str) -> bool:
    """Whether one letter was added, dropped, changed or moved, other than in a class's code."""
    if meaning(word) is not None or _CLASS_CODE.sub("", word) == _CLASS_CODE.sub("", meant):
        return False

    def less_one_letter(text: str) -> set[str]:
        return {text[:at] + text[at + 1 :] for at in range(len(text))}

    return not ({word} | less_one_letter(word)).isdisjoint({meant} | less_one_letter(meant))
