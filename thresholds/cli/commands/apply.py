from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import click

from thresholds.applying.columns import PolicyColumns
from thresholds.applying.copying import Copy, output_encoding
from thresholds.applying.deciding import Applier, Decisions
from thresholds.applying.drift import FlaggedShare
from thresholds.cli import options
from thresholds.cli.outputs import check_outputs, delimiter_unless_parquet
from thresholds.cli.printing import Exit, printed_notes, show, warn
from thresholds.core.errors import InputError, TooLargeError
from thresholds.core.output import Json, destination, whole_file
from thresholds.core.text import listing, percent, plural, stated_percent, table
from thresholds.decide.policy import Policy, load_policy
from thresholds.inputs.groups import one_or_all, shown_name
from thresholds.labelling.tables import open_unlabelled
from thresholds.sources.request import Request
from thresholds.sources.workspace import Workspace, progress

_DECISION_COLUMN = "flagged"
_column_flag = options.section("Columns (the policy's when left out)")


@click.command("apply", cls=options.Command, first="--policy --output --only-flagged")
@click.argument("file", type=options.PATH)
@options.goal_flag(
    "--policy", "policy_path", metavar="FILE", required=True, help="A file saved by pick or label."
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
    "--decision-column", metavar="NAME", help=f"The new column. By default {_DECISION_COLUMN}."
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
    flagged is far from what it was when the policy was picked.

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
    policy = load_policy(policy_path)
    added = [] if output is None else _new_headings(policy, decision_column)
    with Workspace() as space, printed_notes(space.notes), _within_memory():
        request = Request(scores=score, by=one_or_all(by), is_copied=True, **flags)
        source, request = open_unlabelled(file, request, space)
        check_outputs([output], [*source.paths, file, policy_path])
        columns = PolicyColumns.find(policy, source, request)
        copy = None
        if output is not None:
            encoding = output_encoding(source, request.encoding, is_text=delimiter is not None)
            copy = Copy(source, added, delimiter, space)
        decisions = Applier(policy, columns, request.decimal, space).decide()
        if output is not None and copy is not None:
            _write(output, encoding, copy, decisions, only_flagged)
    result = _Result(policy, decisions)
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
    }
    fields["guarded_cells"] = copy and copy.n_guarded
    read = f"Read {source.name}: {columns}."
    show(as_json, lambda: result.fields() | fields, result, policy, read, written)
    return Exit.DONE


@contextmanager
def _within_memory() -> Iterator[None]:
    """The usual remedy, a coarse sweep, is not one that this command has."""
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
    name = _DECISION_COLUMN if name is None else name.strip()
    if not name:
        raise InputError("--decision-column is empty. Give a name.")
    return [f"{name}_{each}" for each in policy.by_class["classes"]] if policy.by_class else [name]


def _write(output: str, encoding: str, copy: Copy, found: Decisions, only_flagged: bool) -> None:
    """A draft comes first, so that even standard output gets all the rows or none."""
    try:
        with progress(f"Writing {destination(output)}"):
            draft = copy.draft(found.table, found.aliases, only_flagged=only_flagged)
            with whole_file(output) as stream:
                copy.send(draft, stream, encoding)
    except UnicodeEncodeError as error:
        raise InputError(
            f"The output has the input's encoding, {encoding}, which has no "
            f"{listing([error.object[error.start]])}. Save the input as UTF-8."
        ) from None


@dataclass(frozen=True)
class _Result:
    """How much was flagged, beside what the policy expects. By class, both pool the classes."""

    policy: Policy
    found: Decisions

    @cached_property
    def share(self) -> FlaggedShare:
        flags = self.found.flagged_by_score
        return FlaggedShare.of(sum(flags), len(flags) * self.found.n_rows - sum(flags))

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
            "expected_flagged_rate": self.expected and self.expected.rate,
            "drift": self.has_drifted,
        } | ({"classes": classes} if classes else {})

    def _comparison(self) -> str:
        now = percent(self.share.rate) + " for the average class" * bool(self.by_class)
        if self.expected is None:
            return f"{now}; the policy does not hold the share when it was picked"
        then, prevalence = percent(self.expected.rate), self.policy.prevalence
        if prevalence is not None:
            return f"{now}, against {then} expected at {stated_percent(prevalence)} prevalence"
        return f"{now}, against {then}{' by weight' * self.policy.weighted} when it was picked"

    def drift_warning(self) -> str:
        weights = " Rows are not weighted here, which may be the cause." * self.policy.weighted
        return (
            f"The policy flags {self._comparison()}. The scores or the population may have "
            f"changed.{weights} Label some rows, and run `thresholds check` on them."
        )

    def __str__(self) -> str:
        found = self.found
        if not found.n_rows:
            return "There are no rows to flag."
        rows = f"{found.n_flagged:,} of {plural(found.n_rows, 'row')}"
        lines = [f"Flagged {rows}{' for some class' * bool(self.by_class)}: {self._comparison()}."]
        if self.by_class:
            each = [
                [shown_name(name), f"{n:,}", percent(n / found.n_rows)]
                for name, n in self.by_class.items()
            ]
            lines.append(table([["class", "flagged", "share"], *each], indent="  "))
        if found.n_unscored:
            lines.append(f"Left unflagged for want of a score: {plural(found.n_unscored, 'row')}.")
        return "\n".join(lines)
