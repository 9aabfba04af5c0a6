"""`thresholds label`: a label plan, with its rounds as files."""

import re
from dataclasses import asdict, replace
from typing import NamedTuple

import click
import numpy as np

from thresholds.cli import options
from thresholds.cli.outputs import check_outputs, delimiter_for, table_text
from thresholds.cli.printing import EXIT_BY_STATUS, Exit, printed_notes, show, warn
from thresholds.core.errors import InfeasibleError, InputError
from thresholds.core.output import (
    STANDARD_OUTPUT,
    Json,
    PathLike,
    destination,
    expanded,
    locked,
    write_text,
)
from thresholds.core.text import listing, option, plural, printable, wrap
from thresholds.decide.point import OperatingPoint, as_saved
from thresholds.inputs.provenance import NanPolicy, Provenance
from thresholds.labelling.plan import LabelPlan, label_columns, seed_from
from thresholds.labelling.pool import pool_of
from thresholds.labelling.rounds import Terms, start
from thresholds.labelling.state import PlanState, SavedPlan, new_labels
from thresholds.labelling.tables import LABEL_COLUMN, ROUND_COLUMN, Answers, PoolTable, read_round
from thresholds.plotting.saving import image_format, save_figure
from thresholds.sources.request import Request, StoredName
from thresholds.sources.workspace import Workspace

_flag = options.section("A new plan (remembered afterwards)")


@click.command(
    "label", cls=options.Command, first="--plan --id --budget --min-precision --output --labels"
)
@click.argument("file", type=options.PATH)
@options.goal_flag(
    "--plan", "plan_path", metavar="FILE", required=True, help="The plan. It is made if it is new."
)
@options.goal_flag("--labels", metavar="FILE", help="A round's file, with labels filled in.")
@_flag("--budget", type=int, metavar="N", help="The most labels to ask for.")
@_flag("--min-precision", "--min-ppv", type=options.RATE, help="The precision to show.")
@_flag("--confidence", "confidence_level", type=options.RATE, help="The level. By default 95%.")
@_flag("--threshold", type=options.THRESHOLD, help="Audit this threshold instead of searching.")
@_flag("--score", metavar="COL", help="Column of the model's scores.")
@_flag(
    "--id",
    metavar="COL",
    multiple=True,
    help="Column that identifies a row. Left out, rows are numbered.",
)
@_flag("--carry", metavar="COL", multiple=True, help="Show labellers this column. Repeat for more.")
@_flag("--pos-label", metavar="VALUE", help="The positive label, if it is not yes, true or 1.")
@_flag("--lower-is-positive", is_flag=True, help="Flag when score <= threshold.")
@_flag("--keep-unscored", is_flag=True, help="Count rows with no score as never flagged.")
@_flag("--seed", type=int, metavar="N", help="Seed for the draws. By default 0.")
@options.file_format
@options.output("Write the rows that wait for a label, as .csv or .tsv.")
@options.output_flag(
    "--save", metavar="FILE", help="Once finished, save the threshold as a policy."
)
@options.output_flag("--export", metavar="FILE", help="Write every label so far, with its id.")
@options.output_flag("--plot", metavar="FILE", help="Draw the labels and the bound on precision.")
@options.as_json
def command(
    file: str,
    plan_path: str,
    labels: str | None,
    output: str | None,
    save: str | None,
    export: str | None,
    plot: str | None,
    as_json: bool,
    **flags: Json,
) -> Exit:
    """Choose a few rows to label, and certify a threshold.

    FILE holds the scores. Fill in each round's `label` column with yes or no, and give it back.
    Exits with 0 when it has written a round. Otherwise it exits as pick does, or as check does
    in an audit, and with 3 while labels are lacking.

    \b
    Examples:
      thresholds label scores.csv --plan plan.json --budget 1000 --min-precision 95% -o round1.csv
      thresholds label scores.csv --plan plan.json --labels round1.csv -o round2.csv
      thresholds label scores.csv --plan plan.json --labels round2.csv -o round3.csv
      thresholds label scores.csv --plan plan.json --labels round3.csv --save policy.json
    """
    for path in filter(None, (output, export)):
        delimiter_for(path)
    if plot is not None:
        image_format(plot)
    if plan_path == STANDARD_OUTPUT:
        raise InputError("--plan must be a file, because the next round reads it again.")
    file_format = {name: flags.pop(name) for name in options.FILE_FORMAT}
    # From reading the plan to writing it, so that a second run starts from this one's labels.
    with locked(plan_path) as existing, Workspace() as space, printed_notes(space.notes):
        saved = SavedPlan.read(plan_path) if existing else None
        flags = _merge_flags(flags, saved, plan_path, has_labels=labels is not None)
        scores = () if flags["score"] is None else (flags["score"],)
        request = Request(scores=scores, id=flags["id"], **file_format)
        table = PoolTable(file, request, flags["carry"], space)
        inputs: list[PathLike] = [*table.paths, file, *filter(None, [labels])]
        check_outputs([plan_path, output, save, export, plot], inputs)
        state = _start(table, flags) if saved is None else saved.resume(table.scores, table.ids)
        provenance = replace(state.provenance, pos_label=flags["pos_label"])
        state = replace(
            state, provenance=provenance, id_columns=table.id_names, carry=table.carried_names
        )
        changes = _Changes([], [])
        if labels is not None:
            answers = read_round(labels, table.id_heading, state.ids, space)
            state, changes = _record(state, table, answers)
        _write_files(state, table, plan_path, output, export)
    plan, waiting = LabelPlan(state, None), state.progress.waiting
    written = []
    if output and waiting:
        written.append(
            f"Wrote {plural(len(waiting), 'row')} to {destination(output)}. Fill in its label "
            "column, and give it back with --labels."
        )
    elif waiting:
        written.append("Add -o FILE to write the rows that wait for a label.")
    if export is not None:
        written.append(f"Wrote every label to {destination(export)}. They are no random sample.")
    if plot is not None:
        save_figure(plan.plot, plot)
        written.append(f"Wrote {destination(plot)}.")
    status, result, fields, point = _outcome(plan, state)
    if save is not None and point is not None:
        point.save(save)
        if result is point:
            result = as_saved(point)
        written.append(f"Saved the policy to {destination(save)}.")
    elif save is not None:
        yet = " yet" if waiting else ""
        warn(f"Nothing was saved to {destination(save)}, as no threshold is certified{yet}.")
    fields = _progress_fields(state) | {"corrected": changes.corrected} | fields
    show(as_json, lambda: fields, result, *changes.sentences(table.id_heading), plan, *written)
    return Exit.DONE if output and waiting else status


def _merge_flags(
    flags: dict[str, Json], saved: SavedPlan | None, path: str, *, has_labels: bool
) -> dict[str, Json]:
    """Merge the flags with what a saved plan remembers.

    The columns can be named anew, and so can the positive label until a label is recorded.
    """
    given = {
        name: value
        for name, value in flags.items()
        if value is not False and value not in (None, ())
    }
    if saved is None:
        if has_labels or not {"budget", "min_precision"} <= given.keys():
            raise InputError(
                f"There is no plan {printable(path)}. Check the path, or start one with --budget "
                "and --min-precision, and without --labels."
            )
        return flags | {"confidence_level": 0.95, "seed": 0} | given
    provenance = saved.provenance
    fixed = asdict(saved.terms) | {
        "lower_is_positive": provenance.lower_is_positive,
        "keep_unscored": provenance.nan_policy == "unflagged",
    }
    if saved.labels:
        fixed["pos_label"] = None if provenance.pos_label is None else str(provenance.pos_label)
    for name, value in given.items():
        if name in fixed and fixed[name] != (seed_from(value) if name == "seed" else value):
            raise InputError(
                f"{printable(path)} was made with another {option(name)}, which cannot change. "
                "Leave the flag out, or name a new file for a new plan."
            )
    remembered = {
        "score": None if provenance.score is None else StoredName(provenance.score),
        "id": tuple(map(StoredName, saved.id_columns)),
        "carry": tuple(map(StoredName, saved.carry)),
        "pos_label": provenance.pos_label,
    }
    return remembered | given


def _start(table: PoolTable, flags: dict[str, Json]) -> PlanState:
    nan_policy: NanPolicy = "unflagged" if flags["keep_unscored"] else "raise"
    provenance = Provenance(
        flags["pos_label"], flags["lower_is_positive"], nan_policy, score=table.score_name
    )
    aims = {
        name: flags[name] for name in ("budget", "min_precision", "confidence_level", "threshold")
    }
    terms = Terms.parse(**aims, seed=seed_from(flags["seed"]))
    progress = start(terms, pool_of(table.scores, provenance, table.locate))
    return PlanState(progress, provenance).with_labels({}, table.ids)


class _Changes(NamedTuple):
    """The labels that a file added, and the ids of the rows whose labels it corrected."""

    added: list[bool]
    corrected: list[str]

    def sentences(self, id_heading: str) -> list[str]:
        said = []
        if self.added:
            said.append(
                f"Recorded {plural(len(self.added), 'label')}, of which {sum(self.added):,} "
                "positive."
            )
        if self.corrected:
            said.append(
                f"Corrected {plural(len(self.corrected), 'label')}: {printable(id_heading)} "
                f"{listing(self.corrected)}."
            )
        return said


def _record(state: PlanState, table: PoolTable, answers: Answers) -> tuple[PlanState, _Changes]:
    def describe(row: int) -> str:
        return f"{printable(table.id_heading)} {listing([state.ids[row]])}"

    pos_label = 1 if answers.is_export else state.provenance.pos_label
    found = new_labels(state.progress, answers.rows, answers.labels, pos_label, describe)
    if not found:
        warn("The file holds no label that the plan does not have already.")
    known = state.progress.labels
    changes = _Changes(
        added=[label for row, label in found.items() if row not in known],
        corrected=[state.ids[row] for row in found if row in known],
    )
    return state.with_labels(found, table.ids), changes


def _write_files(
    state: PlanState, table: PoolTable, plan_path: str, output: str | None, export: str | None
) -> None:
    """Write the plan, its round and its export, or none of them if one would lose a label."""
    texts = {}
    if output and state.progress.waiting:
        texts[output] = _round_text(output, table, state.progress.waiting)
    if export:
        texts[export] = table_text(export, _exported(state, table.id_heading))
    for path, text in texts.items():
        _check_nothing_lost(path, text)
    state.write(plan_path)
    for path, text in texts.items():
        write_text(path, text)


def _round_text(path: str, table: PoolTable, rows: list[int]) -> str:
    ids = table.ids(rows)
    columns = {table.id_heading: ids, **table.carried(rows), LABEL_COLUMN: [""] * len(rows)}
    text = table_text(path, {name: np.array(cells, object) for name, cells in columns.items()})
    if any(re.fullmatch(r"\d{12,}", key) for key in ids):
        warn("A spreadsheet rounds ids as long as these. Import their column as text.")
    # Without this mark Excel garbles accents, and takes a first cell of ID for another format.
    if not text.isascii() or text.startswith("ID"):
        return "\ufeff" + text
    return text


def _check_nothing_lost(path: str, text: str) -> None:
    """Let a file be replaced only by one that has every line of it, as a later export does."""
    target = expanded(path)
    if path == STANDARD_OUTPUT or not target.is_file():
        return
    if set(target.read_bytes().splitlines()) - set(text.encode().splitlines()):
        raise InputError(
            f"{printable(path)} exists, and may hold labels. Name a new file. Nothing was recorded."
        )


def _exported(state: PlanState, id_heading: str) -> dict[str, np.ndarray]:
    columns = label_columns(state)
    return {
        id_heading: columns["id"],
        LABEL_COLUMN: columns["label"].astype(int),
        ROUND_COLUMN: columns["round"],
    }


def _outcome(
    plan: LabelPlan, state: PlanState
) -> tuple[Exit, object, dict[str, Json], OperatingPoint | None]:
    """Return the exit status, the result as text and as fields, and the point if certified."""
    progress = state.progress
    if progress.terms.threshold is not None and progress.finished_rounds:
        verdict = plan.check()
        point = verdict.point if verdict else None
        return EXIT_BY_STATUS[verdict.status], verdict, verdict.to_dict(), point
    if progress.waiting:
        return Exit.INCONCLUSIVE, None, {"point": None}, None
    try:
        point = plan.pick()
    except InfeasibleError as error:
        fields = {
            "feasible": False,
            "point": None,
            "reason": str(error),
            "closest": error.closest.to_dict(),
        }
        return Exit.FAIL, wrap(f"INFEASIBLE: {error}"), fields, None
    return Exit.DONE, point, {"feasible": True, "point": point.to_dict()}, point


def _progress_fields(state: PlanState) -> dict[str, Json]:
    progress, terms = state.progress, state.progress.terms
    return {
        "finished": not progress.waiting,
        "round": len(progress.rounds),
        "budget": terms.budget,
        "labelled": len(progress.labels),
        "waiting": len(progress.waiting),
        "requirements": {"min_precision": terms.min_precision},
        "confidence_level": terms.confidence_level,
        "columns": {"score": state.provenance.score, "id": state.id_columns},
    }
