"""The `monitor` command watches a log for a requirement that has broken."""

from dataclasses import replace

import click

from thresholds.cli import options
from thresholds.cli.ci_files import Case, GateResult
from thresholds.cli.inputs import Inputs, Reading
from thresholds.cli.printing import EXIT_BY_STATUS, Exit, show
from thresholds.cli.settings import load_rule
from thresholds.core.errors import InputError
from thresholds.core.output import destination
from thresholds.core.text import listing, option
from thresholds.monitoring.log import Log, Terms, watch_log
from thresholds.monitoring.periods import UNITS
from thresholds.monitoring.result import findings
from thresholds.plotting.saving import image_format, save_figure
from thresholds.sources.reading.reader import Table
from thresholds.sources.request import Request

_time_flag = options.section("Time")


@click.command(
    "monitor",
    cls=options.Command,
    first="--policy --time --every --since --threshold --min-precision --output",
    refused={
        "--weight --weight-kind --strata --cluster": "A monitor takes independent rows of equal "
        "weight: label a simple random sample.",
        "--by --classes": "Monitor each group's or class's rows alone.",
        "--value --rank-by-value": "A monitor counts rows, not amounts.",
        "--prevalence --volume": "The log is production itself.",
        "--max-thresholds": "A monitor counts at one threshold.",
        "--min-flagged": "A monitor cannot tell a quiet period from a partial one.",
    },
)
@options.fixed_threshold
@options.requirements
@_time_flag("--time", metavar="COL", required=True, help="Column of dates, times or whole numbers.")
@_time_flag(
    "--every", metavar="UNIT", help=f"{', '.join(UNITS)}, or so many numbers. By default day."
)
@_time_flag("--since", metavar="TIME", help="Start a new watch here, such as 2026-03-01.")
@_time_flag("--until", metavar="TIME", help="Leave out rows from here on, whose labels are due.")
@_time_flag("--time-format", metavar="FORMAT", help="How times are spelled, such as %d/%m/%Y.")
@options.inputs()
@options.output("Draw the chart in this image, such as chart.png.")
@options.ci_files
@options.as_json
def command(
    every: str | None,
    since: str | None,
    until: str | None,
    threshold: float | None,
    confidence_level: float | None,
    output: str | None,
    junit: str | None,
    markdown: str | None,
    as_json: bool,
    **flags: object,
) -> Exit:
    """Watch a log, and raise an alarm once a requirement is shown to be broken.

    Run it as often as you like: while the requirements hold, the chance of ever getting an alarm is
    at most 5%. Only some rows need labels. --max-flagged is for each period.
    Exits with 1 on an alarm, and 3 when no requirement can be judged.

    \b
    Examples:
      thresholds monitor log.csv --policy policy.json --time date
      thresholds monitor log.csv --threshold 0.6 --min-precision 90% --time date -o chart.png
      thresholds monitor log.csv --policy policy.json --time date --every week --since 2026-03-01
    """
    inputs = Inputs.take(flags)
    rule = None if inputs.policy is None else load_rule(inputs.policy)
    terms = Terms.of(rule, threshold, confidence_level, flags)
    if terms.policy is not None:
        columns = {role: name for role, name in terms.policy.columns.items() if role != "value"}
        inputs = inputs.under(replace(terms.policy, columns=columns, prevalence=None, volume=None))
    if inputs.has_several_models:
        raise InputError(
            "A monitor takes one log and one --score. For a log in parts, give their folder, or "
            "a pattern in quotes such as 'logs/*.csv'."
        )
    if output is not None:
        image_format(output)
    length = int(every) if every is not None and every.isdecimal() else every
    with inputs.open([output, junit, markdown]) as table:
        log = _read_log(table, inputs.request)
        try:
            result = watch_log(log, terms, length, since, until)
        except InputError as error:
            raise InputError(f"{table.name}: {error}") from None
    reading = Reading(table.name, table.chosen, result.pos_label, result.n_dropped, inputs)
    if output is not None:
        save_figure(result.plot, output)
    cases = [Case(*each) for each in findings(result)]
    gate = GateResult("monitor", result.status, result.reason, cases, f"{result}\n{reading}")
    gate.write(junit, markdown, reading)
    written = None if output is None else f"Wrote {destination(output)}."
    show(as_json, lambda: result.to_dict() | reading.fields(), result, reading, written)
    return EXIT_BY_STATUS[result.status]


def _read_log(table: Table, request: Request) -> Log:
    if not request.no_cluster and (ids := table.repeated_ids):
        raise InputError(
            f"The ids in {listing([ids])} repeat, and a monitor takes rows as independent. If they "
            f"are, add {option('cluster', False)}. If not, keep one row of each id in each period."
        )
    columns = table.read()
    assert columns.times is not None  # --time is required.
    [scores] = columns.scores.values()
    provenance = request.provenance_for(table.chosen, columns.pos_label)
    return Log(provenance, columns.labels, scores, columns.times, str(request.time), columns.locate)
