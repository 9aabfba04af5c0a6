"""`thresholds compare`: which model wins, and whether one is worse than the baseline."""

import click
import numpy as np

from thresholds.cli import options
from thresholds.cli.ci_files import Case, GateResult
from thresholds.cli.inputs import Inputs, read_comparison
from thresholds.cli.outputs import delimiter_for, write_table
from thresholds.cli.printing import EXIT_BY_STATUS, Exit, show, warn
from thresholds.comparing.comparison import Comparison, flipped_rows
from thresholds.comparing.deployed import require_one_threshold
from thresholds.core.errors import InputError
from thresholds.core.output import destination
from thresholds.core.tally import Array
from thresholds.core.text import listing
from thresholds.decide.policy import load_policy
from thresholds.plotting.saving import image_format, save_plot
from thresholds.sources.reading.reader import Columns


@click.command(
    "compare",
    cls=options.Command,
    first="--label --pos-label --score --min-precision --baseline --policy",
)
@options.policy
@options.requirements
@options.objective
@options.goal_flag("--baseline", metavar="NAME", help="Fail if a model is worse than this one.")
@options.lower_for_one
@options.goal_flag(
    "--n-resamples", type=int, metavar="N", help="Number of resamples. By default 2,000."
)
@options.goal_flag("--rng", type=int, default=0, metavar="SEED", help="Seed for the resamples.")
@options.inputs(one_model=False)
@options.output("Also draw the models' curves, in any format of matplotlib's.")
@options.output_flag(
    "--terms", metavar="TERMS", help="clinical: the picture says sensitivity, specificity and PPV."
)
@options.output_flag(
    "--flips", metavar="FILE", help="Write the rows whose decision changes, as CSV."
)
@options.ci_files
@options.as_json
def command(
    output: str | None,
    terms: str | None,
    flips: str | None,
    junit: str | None,
    markdown: str | None,
    as_json: bool,
    **flags: object,
) -> Exit:
    """Compare models at the operating point.

    Repeat --score for each model, or give one FILE for each and --id to match their rows. Exits
    with 1 when no model meets the requirements, or when one is shown to be worse than --baseline;
    and with 3 when the rows cannot tell. Here --maximize can also be roc_auc. With --policy, every
    model is judged at the deployed threshold, and not at its own pick.

    \b
    Examples:
      thresholds compare scores.csv --score old --score new --min-precision 90%
      thresholds compare scores.csv --score old --score new --policy policy.json --flips flips.csv
      thresholds compare old.csv new.csv --id id --baseline old --markdown summary.md
      thresholds compare scores.csv --score a --score p --maximize roc_auc --lower-is-positive-for p
    """
    inputs = Inputs.take(flags)
    if inputs.policy is not None:
        flags["policy"] = policy = load_policy(inputs.policy)
        require_one_threshold(policy)
        if flags["lower_is_positive_for"]:
            raise InputError(
                "The policy sets every model's direction. Leave out --lower-is-positive-for."
            )
        inputs = inputs.under(policy)
        # The models are then named for their files, which the policy knows nothing of.
        if (
            len(inputs.files) > 1
            and len(set(inputs.request.scores)) <= 1
            and flags["baseline"] is None
        ):
            raise InputError(
                "The policy does not tell which file has the deployed model's scores. Name it "
                "with --baseline, as in --baseline old for old.csv."
            )
    if not inputs.has_several_models:
        raise InputError(
            "A comparison needs two models or more. Repeat --score for each, "
            "or give a file for each and --id."
        )
    if output is not None:
        image_format(output)
    elif terms is not None:
        raise InputError("--terms words the picture. Add -o FILE, or leave it out.")
    if flips is not None:
        delimiter_for(flips)
    outputs = [output, flips, junit, markdown]
    comparison, reading, columns = read_comparison(inputs, outputs, flags, uses_ids=bool(flips))
    if flips is not None:
        write_table(flips, _flipped(comparison, columns))
    if output is not None:
        save_plot(comparison, "overview", output, terms=terms)
    if junit is not None or markdown is not None:
        details = f"{comparison}\n{reading}"
        GateResult(
            "compare", comparison.status, repr(comparison), _cases(comparison), details
        ).write(junit, markdown, reading)
    wrote = [f"Wrote {destination(path)}." for path in (output, flips) if path]
    show(as_json, lambda: comparison.to_dict() | reading.fields(), comparison, reading, *wrote)
    return EXIT_BY_STATUS[comparison.status]


def _flipped(comparison: Comparison, columns: Columns) -> dict[str, Array]:
    """List, for each reported pair, the changes on going to the model that is named first."""
    ranking, tables = comparison.context, []
    if unpicked := [name for name, point in comparison.points.items() if point is None]:
        warn(f"--flips has no rows for {listing(unpicked)}: an infeasible model has no pick.")
    for new, old in ranking.reported_pairs:
        found = flipped_rows(ranking, old, new)
        rows = found.pop("row")
        table = {"row": rows + 1} if columns.ids is None else {"id": columns.ids[rows]}
        for side, name in (("from", old), ("to", new)):
            table[f"{side}_model"] = np.full(len(rows), name, object)
            table[f"{side}_score"] = columns.scores[name][rows]
        amounts = {"weight": columns.weights, "value": columns.values}
        tables.append(table | found | {k: v[rows] for k, v in amounts.items() if v is not None})
    return {name: np.ma.concatenate([table[name] for table in tables]) for name in tables[0]}


def _cases(comparison: Comparison) -> list[Case]:
    """A model fails only where it fails the gate, so that the cases agree with the exit status."""
    ranking = comparison.context
    return [
        Case(name, ranking.status_of(name), finding)
        for name, finding in comparison.findings.items()
    ]
