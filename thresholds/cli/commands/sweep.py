import click

from thresholds.api.collection import stacked_columns
from thresholds.api.sweep import Sweep, columns_of
from thresholds.cli import options
from thresholds.cli.inputs import Inputs, read_sweep
from thresholds.cli.outputs import delimiter_for, write_table
from thresholds.cli.printing import show
from thresholds.core import text
from thresholds.core.arguments import confidence
from thresholds.core.errors import InputError
from thresholds.core.markdown import document
from thresholds.core.output import destination, write_text
from thresholds.core.text import option
from thresholds.decide.fixed_rate import FixedRate
from thresholds.decide.table import USUAL_METRICS, MetricTable, parse_metrics


class _ThresholdOrRate(click.ParamType):
    name = "t"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> float | FixedRate:
        name, is_rate, number = str(value).rpartition("=")
        if not is_rate:
            return options.THRESHOLD.convert(value, param, ctx)
        return FixedRate.parse(
            {name.strip().replace("-", "_"): options.RATE.convert(number, param, ctx)}
        )


@click.command("sweep", cls=options.Command, first="--label --score --by --at --output")
@options.goal_flag(
    "--at",
    type=_ThresholdOrRate(),
    multiple=True,
    help="Tabulate this threshold, or that for a rate, as in specificity=90%. Repeat for more.",
)
@options.goal_flag(
    "--metrics",
    metavar="NAMES",
    multiple=True,
    help=f"With --at, the metrics to show. By default {','.join(USUAL_METRICS)}.",
)
@options.goal_flag(
    "--confidence",
    "confidence_level",
    type=options.RATE,
    help="With --at, add intervals at this level, such as 95%.",
)
@options.inputs()
@options.output("Write the table of --at, or else every threshold, as .csv or .tsv.")
@options.output_flag("--markdown", metavar="FILE", help="Write the table of --at as Markdown.")
@options.as_json
def command(
    at: tuple[float | FixedRate, ...],
    metrics: tuple[str, ...],
    confidence_level: float | None,
    output: str | None,
    markdown: str | None,
    as_json: bool,
    **flags: object,
) -> None:
    """Summarise a model and what its thresholds trade.

    FILE is a table of labels and scores: text, Parquet, JSON or Excel; a folder or pattern of
    parts; or - for standard input.

    \b
    Examples:
      thresholds sweep scores.csv
      thresholds sweep scores.csv --label is_spam --score boosting -o table.csv
      thresholds sweep scores.csv --by month
      thresholds sweep scores.csv --at 0.3 --at 0.5 --metrics sensitivity,PPV,LR+ --confidence 95%
    """
    names = [name.strip() for each in metrics for name in each.split(",")] or None
    of_table = {"metrics": names, "confidence_level": confidence_level, "markdown": markdown}
    for keyword, value in of_table.items():
        if value is not None and not at:
            raise InputError(f"{option(keyword)} is for a table of chosen thresholds. Add --at.")
    parse_metrics(names)  # so that bad flags are refused before a read
    if output is not None:
        delimiter_for(output)
    if confidence_level is not None:
        confidence(confidence_level)
    given = [each for each in at if not isinstance(each, FixedRate)]
    subject, reading = read_sweep(Inputs.take(flags), [output, markdown], given)
    if not at:
        if output is not None:
            every = (
                columns_of(subject.context)
                if isinstance(subject, Sweep)
                else stacked_columns(subject.context)
            )
            write_table(output, every)
        wrote = f"Wrote every threshold to {destination(output)}." if output else None
        show(as_json, lambda: reading.fields() | subject.to_dict(), subject, reading, wrote)
        return
    table = MetricTable.of(subject.context, at, names, confidence_level)
    if output is not None:
        write_table(output, table.columns())
    if markdown is not None:
        write_text(markdown, document([text.table(table.for_print()), *table.notes()]))
    written = [f"Wrote the table to {destination(path)}." for path in (output, markdown) if path]
    show(
        as_json,
        lambda: reading.fields() | subject.to_dict() | table.to_dict(),
        table,
        reading,
        *written,
    )
