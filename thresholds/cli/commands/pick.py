from dataclasses import replace
from typing import Any

import click

from thresholds.cli import options
from thresholds.cli.inputs import Inputs
from thresholds.cli.printing import Exit, show, warn
from thresholds.cli.reading import Reading, read_sweep
from thresholds.cli.settings import Settings
from thresholds.core.curve import Curve
from thresholds.core.errors import InfeasibleError, InputError
from thresholds.core.text import printable, wrap
from thresholds.decide.policy import Policy


@click.command("pick", cls=options.Command)
@options.requirements
@options.objective
@options.per_group
@options.goal_flag(
    "--bootstrap", is_flag=True, help="Also show how far the pick moves between samples."
)
@options.inputs()
@options.output_flag("--save", metavar="FILE", help="Save the threshold as a policy file.")
@options.as_json
def command(
    per_group: bool, bootstrap: bool, save: str | None, as_json: bool, **flags: Any
) -> Exit:
    """Pick the best threshold that meets your requirements.

    Exits with 1 when no threshold does.

    \b
    Examples:
      thresholds pick scores.csv --min-precision 90%
      thresholds pick scores.csv --min-precision 90% --confidence 95% --save policy.json
      thresholds pick scores.csv --cost-fp 1 --cost-fn 20 --prevalence 1% --volume 100000
    """
    settings = Settings.of(flags)
    inputs, keywords = settings.inputs, settings.keywords
    grouping = inputs.grouping(per_group)
    if bootstrap and (inputs.by is not None or inputs.classes):
        raise InputError("--bootstrap is for one sweep. Leave it out, or --by and --classes.")
    subject, reading = read_sweep(inputs, [save])
    goal = settings.goal()
    asked = {
        "requirements": goal.limits,
        "objective": goal.objective_name,
        "confidence_level": goal.confidence_level,
        "approximate": inputs.weight_kind == "sampling",
    }
    try:
        picked = subject.pick(**keywords, **grouping)
    except InfeasibleError as error:
        closest = None if error.closest is None else error.closest.to_dict()
        outcome = {"feasible": False, "point": None, "reason": str(error), "closest": closest}
        show(
            as_json,
            lambda: outcome | asked | reading.fields(),
            wrap(f"INFEASIBLE: {error}"),
            reading,
        )
        if save is not None:
            warn(f"Nothing was saved to {printable(save)}.")
        return Exit.FAIL
    spread = subject.bootstrap().pick(**keywords) if bootstrap else None
    if save is not None:
        _policy_of(picked, inputs, reading).save(save)

    def fields() -> dict[str, Any]:
        found = {"point": picked.to_dict()} if isinstance(subject, Curve) else picked.to_dict()
        if spread is not None:
            found["spread"] = spread.to_dict()
        return {"feasible": True} | found | asked | reading.fields()

    if save is not None and not goal.requirements:
        warn("The policy holds no requirement, so `check --policy` will ask for one.")
    saved = save and f"Saved the policy to {printable(save)}."
    show(as_json, fields, picked, spread, reading, saved)
    return Exit.DONE


def _policy_of(picked: Any, inputs: Inputs, reading: Reading) -> Policy:
    """Classes come from several columns, whose names only the command line knows."""
    policy = picked._policy()
    if not inputs.classes:
        return policy
    columns = {"labels": reading.label_columns, "scores": list(reading.columns.scores)}
    return replace(policy, by_class={**policy.by_class, **columns}, pos_label=inputs.pos_label)
