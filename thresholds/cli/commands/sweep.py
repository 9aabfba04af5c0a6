"""`thresholds sweep`: a summary of one model or several, or a table of chosen thresholds."""

from collections.abc import Mapping

import click
import numpy as np

from thresholds.api.collection import SweepCollection, stacked_columns
from thresholds.api.summary import summarize_models
from thresholds.api.sweep import Sweep, columns_of
from thresholds.cli import options
from thresholds.cli.inputs import (
    Inputs,
    Subject,
    read_models,
    read_sweep,
    refuse_direction_by_model,
)
from thresholds.cli.outputs import delimiter_for, write_table
from thresholds.cli.printing import show
from thresholds.core.arguments import confidence
from thresholds.core.errors import InputError
from thresholds.core.output import Json, destination, write_text
from thresholds.core.tally import Array
from thresholds.core.text import option
from thresholds.decide.context import Context
from thresholds.decide.fixed_rate import FixedRate
from thresholds.decide.goal import Goal
from thresholds.decide.table import USUAL_METRICS, MetricTable, parse_metrics, parse_objective

Place = float | FixedRate | Goal
Models = Mapping[str, Sweep]


class _Place(click.ParamType):
    """A threshold, a rate to hold such as specificity=90%, or an objective such as youden."""

    name = "t"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> Place:
        name, is_rate, number = str(value).strip().rpartition("=")
        if is_rate:
            rate = options.RATE.convert(number, param, ctx)
            return FixedRate.parse({name.strip().replace("-", "_"): rate})
        if number[:1].isalpha() and number.casefold() not in ("inf", "infinity", "nan"):
            return parse_objective(number.replace("-", "_"))
        return options.THRESHOLD.convert(value, param, ctx)


def _lead_to_at(ctx: click.Context, param: click.Parameter, typed: str | None) -> None:
    if typed is not None and not ctx.resilient_parsing:
        raise InputError(
            "A sweep covers every threshold. To see the metrics at one, write "
            f"{option('at', typed)} in place of --threshold."
        )


@click.command("sweep", cls=options.Command, first="--label --pos-label --score --by --at --output")
@options.goal_flag(
    "--at",
    type=_Place(),
    multiple=True,
    help="Tabulate a threshold (0.5), that for a rate (specificity=90%), or the best by an "
    "objective (youden). Repeat for more.",
)
@click.option("--threshold", hidden=True, expose_value=False, callback=_lead_to_at)
@options.goal_flag(
    "--metrics",
    metavar="NAMES",
    multiple=True,
    help=f"With --at, the metrics to show. By default {','.join(USUAL_METRICS)}. "
    "They may include AUC, or AUC_DeLong for pROC's interval.",
)
@options.goal_flag(
    "--confidence",
    "confidence_level",
    type=options.RATE,
    help="With --at, add intervals at this level, such as 95%.",
)
@options.lower_for_one
@options.inputs()
@options.output("Write the table of --at, or else every threshold, as .csv or .tsv.")
@options.output_flag("--markdown", metavar="FILE", help="Write the table of --at as Markdown.")
@options.as_json
def command(
    at: tuple[Place, ...],
    metrics: tuple[str, ...],
    confidence_level: float | None,
    lower_is_positive_for: Mapping[str, bool],
    output: str | None,
    markdown: str | None,
    as_json: bool,
    **flags: object,
) -> None:
    """Summarise a model and what its thresholds trade.

    FILE is a table of labels and scores: text, Parquet, JSON or Excel; a folder or pattern of
    parts; or - for standard input. Repeat --score to put several models in one table.

    \b
    Examples:
      thresholds sweep scores.csv --label is_spam --score boosting
      thresholds sweep scores.csv --at 0.5 --at youden --confidence 95%
      thresholds sweep scores.csv --by month -o table.csv
      thresholds sweep scores.csv --score a --score b --at youden --metrics AUC,sensitivity,PPV,LR+
    """
    names = [name.strip() for each in metrics for name in each.split(",")] or None
    of_table = {"metrics": names, "confidence_level": confidence_level, "markdown": markdown}
    for keyword, value in of_table.items():
        if value is not None and not at:
            raise InputError(f"{option(keyword)} is for a table of chosen thresholds. Add --at.")
    parse_metrics(names or USUAL_METRICS)  # so that bad flags are refused before a read
    if output is not None:
        delimiter_for(output)
    if confidence_level is not None:
        confidence(confidence_level)
    inputs, outputs = Inputs.take(flags), [output, markdown]
    subject: Subject | Models
    if inputs.has_several_models:
        subject, reading = read_models(inputs, outputs, lower_is_positive_for)
    else:
        refuse_direction_by_model(lower_is_positive_for)
        given = [each for each in at if not isinstance(each, FixedRate | Goal)]
        subject, reading = read_sweep(inputs, outputs, given)
    if not at:
        if output is not None:
            write_table(output, _every_threshold(subject))
        wrote = f"Wrote every threshold to {destination(output)}." if output else None
        summary = subject if isinstance(subject, Subject) else summarize_models(_contexts(subject))
        show(as_json, lambda: reading.fields() | _fields(subject), summary, reading, wrote)
        return
    if isinstance(subject, Subject):
        table = MetricTable.of(subject.context, at, names, confidence_level)
    else:
        table = MetricTable.of_models(_contexts(subject), at, names, confidence_level)
    if output is not None:
        write_table(output, table.columns())
    if markdown is not None:
        write_text(markdown, table.to_markdown())
    written = [f"Wrote the table to {destination(path)}." for path in outputs if path]
    show(
        as_json,
        lambda: reading.fields() | _fields(subject) | table.to_dict(),
        table,
        reading,
        *written,
    )


def _contexts(models: Models) -> dict[str, Context]:
    return {name: model.context for name, model in models.items()}


def _fields(subject: Subject | Models) -> dict[str, Json]:
    if isinstance(subject, Subject):
        return subject.to_dict()
    return {"models": {name: model.to_dict() for name, model in subject.items()}}


def _every_threshold(subject: Subject | Models) -> dict[str, Array]:
    if isinstance(subject, Sweep):
        return columns_of(subject.context)
    if isinstance(subject, SweepCollection):
        return stacked_columns(subject.context)
    tables = [columns_of(model.context) for model in subject.values()]
    return {
        "model": np.repeat(np.array(list(subject), object), list(map(len, subject.values()))),
        **{name: np.concatenate([table[name] for table in tables]) for name in tables[0]},
    }
