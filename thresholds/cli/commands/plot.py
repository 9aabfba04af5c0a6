import json
from dataclasses import replace

import click

from thresholds.cli import options
from thresholds.cli.inputs import (
    Inputs,
    read_comparison,
    read_folds,
    read_sweep,
    refuse_direction_by_model,
)
from thresholds.cli.options import Flags
from thresholds.cli.printing import EXIT_BY_STATUS, Exit, show
from thresholds.cli.settings import Mark, Settings, mark
from thresholds.comparing.text import data_notes
from thresholds.core.errors import InputError
from thresholds.core.output import Json
from thresholds.core.text import listing, printable
from thresholds.plotting.saving import (
    KINDS,
    accepts,
    image_format,
    plot_call,
    save_figure,
    save_plot,
)

_NEED_A_POINT = ("overview", "confusion", "groups")
_SWITCHES = ("bands", "log_fpr", "counts", "mean")
_OF_THE_LOOK = ("title", "terms", "marks", "legend", "scale")


@click.command(
    "plot", cls=options.Command, first="--label --pos-label --score --min-precision --kind --output"
)
@options.fixed_threshold
@options.goal_flag(
    "--at",
    type=options.Number("t", "0.62, or mark a pick with --maximize youden", percent=True),
    multiple=True,
    help="Mark this threshold. Repeat it for several.",
)
@options.requirements
@options.objective
@options.lower_for_one
@options.inputs()
@options.output("The image to write, in any format of matplotlib's.  [default: KIND.png]")
@options.output_flag(
    "--kind", default="overview", metavar="KIND", help=f"One of {', '.join(KINDS)}."
)
@options.output_flag("--bands", is_flag=True, help="Add pointwise 95% bootstrap bands.")
@options.output_flag("--log-fpr", is_flag=True, help="Use a logarithmic false-positive axis.")
@options.output_flag(
    "--counts", is_flag=True, help="With --kind scores, draw rows and name the four outcomes."
)
@options.output_flag("--mean", is_flag=True, help="With --by, draw the mean curve and its spread.")
@options.output_flag("--scale", metavar="SCALE", help="The score axis: linear, logit or log.")
@options.output_flag("--title", metavar="TEXT", help='Replace the title; "" leaves it out.')
@options.output_flag(
    "--terms", metavar="TERMS", help="clinical: say sensitivity, specificity and PPV."
)
@options.output_flag("--marks/--no-marks", default=None, help="Mark thresholds along the curves.")
@options.output_flag(
    "--legend", metavar="KIND", help="What follows a curve's name: area, interval or label."
)
@options.output_flag(
    "--curve-kwargs",
    metavar="JSON",
    help='Line properties, such as \'{"linestyle": ":"}\', or a list with those of each curve.',
)
@options.as_json
def command(
    output: str | None, kind: str, at: tuple[float, ...], as_json: bool, **flags: object
) -> Exit:
    """Draw how the threshold trades recall for precision.

    Marks the given threshold, or the pick for the requirements. Repeat --score to overlay models.
    If no threshold meets the requirements, it draws the nearest and exits with 1.

    \b
    Examples:
      thresholds plot scores.csv --min-precision 90% -o overview.png
      thresholds plot scores.csv --kind roc --log-fpr --bands -o roc.svg
      thresholds plot scores.csv --kind scores --counts --at 0.3 --at 0.5 --at 0.7
      thresholds plot scores.csv --kind groups --by month --threshold 0.5
      thresholds plot scores.csv --score a --score b --kind roc --by fold --mean --terms clinical
    """
    look = {name: flags.pop(name) or None for name in _SWITCHES}
    look |= {name: flags.pop(name) for name in _OF_THE_LOOK}
    look["curve_kwargs"] = _parse_curve_kwargs(flags.pop("curve_kwargs"))
    if at:
        if flags["threshold"] is not None or flags["policy"] is not None:
            raise InputError("--at, --threshold and --policy each say what to mark. Give one kind.")
        flags["threshold"] = at[0]
    of_models = {"lower_is_positive_for": flags.pop("lower_is_positive_for")}
    if flags["policy"] is None and Inputs.take(dict(flags)).has_several_models:
        of_models["maximize"] = flags.pop("maximize")  # for them it may be an area
    settings = Settings.of(flags, limits_by_group=True)
    output = f"{kind}.png" if output is None else output
    image_format(output)
    if settings.inputs.has_several_models:
        settings = replace(settings, keywords=settings.keywords | of_models)
        draw = _draw_means if look["mean"] and settings.inputs.request.by else _draw_models
        fields, account, status = draw(settings, kind, output, look)
    else:
        refuse_direction_by_model(of_models["lower_is_positive_for"])
        fields, account, status = _draw_model(settings, kind, output, look, at)
    show(as_json, lambda: {"output": output} | fields, *account, f"Wrote {printable(output)}.")
    return status


Outcome = tuple[dict[str, Json], list[object], Exit]


def _parse_curve_kwargs(typed: object) -> object:
    try:
        return None if typed is None else json.loads(str(typed))
    except ValueError:
        raise InputError(
            f"--curve-kwargs cannot read {listing([typed])}. "
            """Write it as JSON, in quotes: '{"linestyle": ":"}'."""
        ) from None


def _draw_model(
    settings: Settings, kind: str, output: str, look: Flags, at: tuple[float, ...]
) -> Outcome:
    subject, reading = read_sweep(settings.inputs, [output], list(at) or settings.named_thresholds)
    settings.reuse_warnings(subject)
    always = kind in _NEED_A_POINT or bool(look["counts"])
    each = [replace(settings, threshold=threshold) for threshold in at] or [settings]
    marks = [mark(subject, one, always=always) for one in each]
    # The rest of the goal has had its effect on the point, or is in the printed account.
    drawn = {k: v for k, v in settings.keywords.items() if accepts(subject, kind, k)}
    point = [one.point for one in marks] if at else marks[0].point
    save_plot(subject, kind, output, point=point, **drawn, **look)
    fields = (marks[0] if len(marks) == 1 else Mark()).fields()
    if at:
        fields["points"] = [one.fields()["point"] for one in marks]
    account = [line for one in marks for line in one.account]
    return fields | reading.fields(), [*account, reading], marks[0].exit_status


def _draw_models(settings: Settings, kind: str, output: str, look: Flags) -> Outcome:
    if settings.is_fixed or settings.inputs.request.by is not None:
        raise InputError(
            "Several models are each drawn at their own pick, over all the rows. "
            "Leave out --at, --threshold, --policy and --by, or give one --score. To draw them "
            "at a policy's threshold, use `compare --policy -o`. For the mean of each one's "
            "folds, add --mean to --by."
        )
    comparison, reading, _ = read_comparison(settings.inputs, [output], settings.keywords)
    save_plot(comparison, kind, output, **look)
    notes = data_notes(comparison.context.contexts)
    fields = {"feasible": comparison.passed, "status": None, "point": None} | reading.fields()
    return fields, [comparison.reason, *notes, reading], EXIT_BY_STATUS[comparison.status]


def _draw_means(settings: Settings, kind: str, output: str, look: Flags) -> Outcome:
    """Draw the mean curve of each model's groups, such as its folds, under the model's name."""
    from thresholds.plotting.layer import kwargs_of_each  # which loads matplotlib

    asked = dict(settings.keywords)
    lower_for = asked.pop("lower_is_positive_for")
    if settings.is_fixed or any(asked.values()) or settings.inputs.max_thresholds is not None:
        raise InputError(
            "The means of several models are whole curves. Leave out any threshold, policy, "
            "requirement, objective and --max-thresholds, or give one --score."
        )
    models, reading = read_folds(settings.inputs, [output], lower_for)
    pens = kwargs_of_each(look.pop("curve_kwargs"), models)
    calls = [
        plot_call(folds, kind, **look, label=name, curve_kwargs=pens[name])
        for name, folds in models.items()
    ]

    def draw() -> object:
        ax = None
        for call in calls:
            ax = call(ax=ax)
        return ax

    save_figure(draw, output)
    notes = data_notes({name: folds.context.overall for name, folds in models.items()})
    return Mark().fields() | reading.fields(), [*notes, reading], Exit.DONE
