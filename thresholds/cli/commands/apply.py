"""The `apply` command flags the rows of a file with a saved policy."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import click

from thresholds.applying.copying import Copy
from thresholds.applying.deciding import Applier, PolicyColumns
from thresholds.applying.result import Applied, AppliedZone
from thresholds.cli import options
from thresholds.cli.outputs import check_outputs, delimiter_unless_parquet
from thresholds.cli.printing import Exit, printed_notes, show, warn
from thresholds.cli.settings import load_rule
from thresholds.core.errors import InputError, TooLargeError
from thresholds.core.output import Json, destination
from thresholds.core.text import listing, plural
from thresholds.decide.policy import Policy
from thresholds.inputs.groups import one_or_all
from thresholds.sources.reading.reader import open_unlabelled
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace, progress
from thresholds.triaging.zone import flagged_and_cleared, joined

_DECISION_COLUMN = "flagged"
_column_flag = options.section("Columns (the policy's when left out)")


@click.command("apply", cls=options.Command, first="--policy --output --only-flagged")
@click.argument("file", type=options.PATH)
@options.goal_flag(
    "--policy",
    "policy_path",
    metavar="FILE",
    required=True,
    help="A file from pick, label or triage.",
)
@_column_flag(
    "--score",
    metavar="COL",
    multiple=True,
    help="Column of scores. Repeat it for each class, in their order.",
)
@_column_flag("--by", metavar="COL", multiple=True, help="Column of groups. Repeat it if crossed.")
@_column_flag("--value", metavar="COL", help="Column of amounts, if the policy ranks by value.")
@_column_flag(
    "--predicted-class",
    metavar="COL",
    help="Column of predicted classes, if the score is the confidence in that class.",
)
@options.file_format
@options.output("Write the rows and their decisions, as .csv, .tsv or .parquet.")
@options.output_flag("--only-flagged", is_flag=True, help="Write only the flagged rows.")
@options.output_flag(
    "--decision-column",
    metavar="NAME",
    help=f"The new column. By default {_DECISION_COLUMN}, or accepted for a selective policy.",
)
@options.as_json
def command(
    file: str,
    policy_path: str,
    score: tuple[str, ...],
    by: tuple[str, ...],
    output: str | None,
    only_flagged: bool,
    decision_column: str | None,
    as_json: bool,
    **flags: Json,
) -> Exit:
    """Flag the rows of a file with a saved policy. It needs no labels.

    Writes the rows as they were, with a column of decisions, and warns if the share that is
    flagged is far from what it was when the policy was picked. With a review zone, the column
    "action" says flag, review or clear.

    \b
    Examples:
      thresholds apply today.csv --policy policy.json -o decisions.csv
      thresholds apply 'parts/*.parquet' --policy policy.json --only-flagged -o review.parquet
      thresholds apply today.csv --policy policy.json --json
    """
    if output is None and (only_flagged or decision_column is not None):
        flag = "--only-flagged" if only_flagged else "--decision-column"
        raise InputError(f"{flag} is for the file of decisions. Name one with -o.")
    delimiter = None if output is None else delimiter_unless_parquet(output)
    rule = load_rule(policy_path)
    if isinstance(rule, Policy):
        policy, ends = rule, None
    else:
        policy, ends = joined(rule), partial(flagged_and_cleared, rule)
        if output is not None and decision_column is None:
            decision_column = "action"
    added = [] if output is None else _new_headings(policy, decision_column)
    with Workspace() as space, printed_notes(space.notes), _within_memory():
        request = Request(scores=score, by=one_or_all(by), **flags)
        request = replace(request, is_copied=True, needs_every_column=output is not None)
        source, request = open_unlabelled(file, request, space)
        check_outputs([output], [*source.paths, file, policy_path])
        columns = PolicyColumns.find(policy, source, request)
        copy = None if output is None else Copy(source, added, delimiter, request)
        decisions = Applier(policy, columns, request.decimal, space, ends).decide()
        if output is not None and copy is not None:
            with progress(f"Writing {destination(output)}"):
                copy.write(output, decisions, only_flagged=only_flagged)
    result: Applied | AppliedZone
    if isinstance(rule, Policy):
        result = Applied(rule, decisions)
    else:
        result = AppliedZone(*rule.policies, decisions)
    if result.has_drifted:
        warn(result.drift_warning())
    written = "Add -o FILE to write the decisions."
    if output is not None:
        n_records = decisions.n_rows + decisions.n_fillers
        rows = plural(decisions.n_flagged if only_flagged else n_records, "row")
        written = f"Wrote {rows} to {destination(output)}, with decisions in {listing(added)}."
    fields: dict[str, Json] = {
        "output": output,
        "decision_columns": added,
        "columns": columns.fields(),
        "guarded_cells": None if copy is None else copy.n_guarded,
    }
    read = f"Read {source.name}: {columns}."
    show(as_json, lambda: result.fields() | fields, result, rule, read, written)
    return Exit.DONE


@contextmanager
def _within_memory() -> Iterator[None]:
    """Reword a lack of memory, whose usual remedy, a coarse sweep, this command lacks."""
    try:
        yield
    except TooLargeError:
        raise
    except MemoryError:
        raise TooLargeError(
            "The rows are too long for the memory that is free. "
            "Save the table without its longest column."
        ) from None


def _new_headings(policy: Policy, name: str | None) -> list[str]:
    usual = "accepted" if policy.selective else _DECISION_COLUMN
    name = usual if name is None else name.strip()
    if not name:
        raise InputError("--decision-column is empty. Give a name.")
    return [f"{name}_{each}" for each in policy.by_class["classes"]] if policy.by_class else [name]
