"""The `triage` command finds a review zone."""

from dataclasses import replace

import click

from thresholds.cli import options
from thresholds.cli.inputs import read_sweep
from thresholds.cli.printing import Exit, show, warn
from thresholds.cli.settings import Settings
from thresholds.core.errors import InfeasibleError
from thresholds.core.output import destination
from thresholds.core.text import wrap
from thresholds.decide.point import as_saved
from thresholds.plotting.saving import image_format, save_figure
from thresholds.triaging.choosing import triage
from thresholds.triaging.ends import split

_NO_GROUPS = "A review zone is one pair of thresholds. Run it on each {}'s rows alone."


@click.command(
    "triage",
    cls=options.Command,
    first="--score --min-precision --min-recall --min-npv --confidence --max-review-rate --save",
    refused={
        "--by": _NO_GROUPS.format("group"),
        "--classes": _NO_GROUPS.format("class"),
        "--value --rank-by-value": "A review zone counts rows, not amounts.",
        "--min-flagged": "It binds neither end of a zone.",
    },
)
@options.requirements
@options.goal_flag(
    "--max-review-rate", type=options.RATE, help="Largest share of rows that may be reviewed."
)
@options.inputs()
@options.output_flag("--save", metavar="FILE", help="Save the zone, for --policy.")
@options.output("Draw the zones in this image, such as zones.png.")
@options.as_json
def command(
    max_review_rate: float | None,
    save: str | None,
    output: str | None,
    as_json: bool,
    **flags: object,
) -> Exit:
    """Flag above one threshold, clear below another, and review the fewest rows.

    Precision and the false positive rate bind what is flagged. Recall and NPV bind what is
    cleared. Exits with 1 when the zone would be over --max-review-rate.

    \b
    Examples:
      thresholds triage scores.csv --min-precision 95% --min-recall 98%
      thresholds triage scores.csv --min-precision 95% --min-npv 99.5% --confidence 95% -o zones.png
    """
    settings = Settings.of(flags)
    split(settings.goal())  # so that bad flags are refused before a read
    if output is not None:
        image_format(output)
    inputs = settings.inputs
    if inputs.request.nan_policy == "raise":  # A row without a score goes to review.
        inputs = replace(inputs, request=replace(inputs.request, nan_policy="unflagged"))
    subject, reading = read_sweep(inputs, [save, output])
    try:
        zone = triage(subject, max_review_rate=max_review_rate, **settings.keywords)  # type: ignore[arg-type]
    except InfeasibleError as error:
        reason, closest = str(error), error.closest
        outcome = {"feasible": False, "reason": reason, "closest": closest.to_dict()}
        show(
            as_json,
            lambda: outcome | reading.fields(),
            wrap(f"INFEASIBLE: {reason}"),
            closest,
            reading,
        )
        for path in filter(None, [save, output]):
            warn(f"Nothing was saved to {destination(path)}.")
        return Exit.FAIL
    if save is not None:
        zone = replace(zone, strict=as_saved(zone.strict), loose=as_saved(zone.loose))
    written = []
    if output is not None:
        save_figure(zone.plot, output)
        written.append(f"Wrote {destination(output)}.")
    if save is not None:
        zone.save(save)
        written.append(f"Saved the zone to {destination(save)}.")
    show(
        as_json,
        lambda: {"feasible": True} | zone.to_dict() | reading.fields(),
        zone,
        reading,
        *written,
    )
    return Exit.DONE
