import shlex
from dataclasses import replace

import click

from thresholds.api.diagnostics import overall_or_classes
from thresholds.api.sweep import Sweep
from thresholds.cli import options
from thresholds.cli.inputs import Inputs, Reading, Subject, read_sweep
from thresholds.cli.printing import Exit, show, warn
from thresholds.cli.settings import Settings
from thresholds.core.errors import InputError
from thresholds.core.output import Json, destination
from thresholds.core.text import printable, wrap
from thresholds.decide.goal import Goal
from thresholds.decide.group_pick import GroupPick, group_policy_of, objective_of
from thresholds.decide.point import OperatingPoint, as_saved, policy_of
from thresholds.decide.policy import Policy
from thresholds.decide.search import Shortfall


@click.command(
    "pick",
    cls=options.Command,
    first="--label --pos-label --score --min-precision --min-recall --max-fpr --confidence --save",
)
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
    per_group: bool, bootstrap: bool, save: str | None, as_json: bool, **flags: object
) -> Exit:
    """Pick the best threshold that meets your requirements.

    Exits with 1 when no threshold does.

    \b
    Examples:
      thresholds pick scores.csv --min-precision 90%
      thresholds pick scores.csv --min-precision 90% --confidence 95% --save policy.json
      thresholds pick scores.csv --cost-fp 1 --cost-fn 20 --prevalence 1% --volume 100000
      thresholds pick scores.csv --classes --min-precision hate=80% --min-precision spam=95%
    """
    settings = Settings.of(flags, limits_by_group=True)
    inputs, keywords = settings.inputs, settings.keywords
    grouping = inputs.grouping(per_group)
    if bootstrap and (inputs.request.by is not None or inputs.request.classes):
        raise InputError("--bootstrap is for one sweep. Leave it out, or --by and --classes.")
    subject, reading = read_sweep(inputs, [save])
    data = overall_or_classes(subject.context)[0].data
    goal = settings.goal().for_provenance(data.provenance)
    asked = {
        "requirements": goal.limits,
        "objective": goal.objective,
        "confidence_level": goal.confidence_level,
        "dropped": data.provenance.dropped.to_dict(),
        "approximate": data.design.is_approximate,
    }
    picked = settings.search(subject, grouping)
    if isinstance(picked, Shortfall):
        reason, closest = picked.message(), picked.closest.to_dict()
        triage = _triage_command(subject, goal)
        ways = None if triage is None else f"Two thresholds can, with review between:\n  {triage}"
        outcome = {"feasible": False, "point": None, "reason": reason, "closest": closest}
        show(
            as_json,
            lambda: outcome | {"triage_command": triage} | asked | reading.fields(),
            wrap(f"INFEASIBLE: {reason}"),
            ways,
            reading,
        )
        if save is not None:
            warn(f"Nothing was saved to {destination(save)}.")
        return Exit.FAIL
    printed, spread = picked if save is None else _as_saved(picked), None
    if bootstrap and isinstance(subject, Sweep) and isinstance(printed, OperatingPoint):
        spread = replace(subject.bootstrap().pick(**keywords), point=printed)
    if save is not None:
        _policy_to_save(picked, inputs, reading).save(save)

    def fields() -> dict[str, Json]:
        if isinstance(picked, GroupPick):
            return picked.to_dict() | asked | {"objective": objective_of(picked)}
        moves = {} if spread is None else {"spread": spread.to_dict()}
        return {"point": picked.to_dict()} | moves | asked

    if save is not None and not goal.requirements:
        warn("The policy holds no requirement, so `check --policy` will ask for one.")
    saved = f"Saved the policy to {destination(save)}." if save else None
    lines = printed, spread, reading, saved
    show(as_json, lambda: {"feasible": True} | fields() | reading.fields(), *lines)
    return Exit.DONE


def _triage_command(subject: Subject, goal: Goal) -> str | None:
    """Write the command for a review zone, if the requirements only pull apart."""
    from thresholds.cli.commands.triage import command as triage
    from thresholds.triaging.choosing import zone_meets

    if not (isinstance(subject, Sweep) and zone_meets(subject, goal)):
        return None
    # A service that reads the policy's file could not read a zone saved in its place.
    words = options.typed_for(triage, without=["--save"])
    return printable(shlex.join(["thresholds", "triage", *words]), limit=2000)


def _as_saved(picked: OperatingPoint | GroupPick) -> OperatingPoint | GroupPick:
    if isinstance(picked, OperatingPoint):
        return as_saved(picked)
    points = {name: as_saved(point) for name, point in picked.points.items()}
    return replace(picked, point=picked.point and as_saved(picked.point), points=points)


def _policy_to_save(picked: OperatingPoint | GroupPick, inputs: Inputs, reading: Reading) -> Policy:
    """Classes come from several columns, whose names only the command line knows."""
    policy = group_policy_of(picked) if isinstance(picked, GroupPick) else policy_of(picked)
    if policy.by_class is None:
        return policy
    columns = {"labels": reading.label_columns, "scores": list(reading.columns.scores)}
    return replace(
        policy, by_class={**policy.by_class, **columns}, pos_label=inputs.request.pos_label
    )
