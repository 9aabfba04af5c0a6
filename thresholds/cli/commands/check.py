import click

from thresholds.api.diagnostics import overall_or_classes
from thresholds.cli import options
from thresholds.cli.ci_files import Case, GateResult
from thresholds.cli.inputs import read_sweep
from thresholds.cli.printing import EXIT_BY_STATUS, Exit, show
from thresholds.cli.settings import Settings
from thresholds.decide.evidence import requirement_of
from thresholds.decide.group_verdict import GroupVerdict
from thresholds.decide.verdict import Verdict, require_requirements
from thresholds.inputs.spelling import group_key
from thresholds.triaging.zone import ZoneVerdict

_WAYS_ON = (
    "A healthy model is often inconclusive, as a policy sits near its limits. To fail only on "
    "proof, add --allow-inconclusive; to keep checking a log, use `thresholds monitor`."
)


@click.command(
    "check",
    cls=options.Command,
    first="--policy --label --pos-label --score --threshold --min-precision --confidence "
    "--allow-inconclusive",
)
@options.fixed_threshold
@options.requirements
@options.per_group
@options.goal_flag(
    "--allow-inconclusive", is_flag=True, help="Exit with 0 unless a failure is shown."
)
@options.inputs()
@options.ci_files
@options.as_json
def command(
    per_group: bool,
    allow_inconclusive: bool,
    junit: str | None,
    markdown: str | None,
    as_json: bool,
    **flags: object,
) -> Exit:
    """Check that a threshold meets your requirements.

    Without a threshold, it checks the model at its best.
    Exits with 0 on a pass, 1 on a failure, and 3 when the data cannot tell.

    \b
    Examples:
      thresholds check next_month.csv --policy policy.json --allow-inconclusive --junit gate.xml
      thresholds check scores.csv --threshold 0.62 --min-precision 90% --confidence 95%
      thresholds check scores.csv --min-precision 90%
      thresholds check scores.csv --by lang --min-precision en=95% --min-precision de=90%
    """
    settings = Settings.of(flags, limits_by_group=True, takes_zone=True)
    require_requirements(settings.goal(), None if settings.policy else settings.threshold)
    grouping = settings.inputs.grouping(per_group)
    subject, reading = read_sweep(settings.inputs, [junit, markdown], settings.named_thresholds)
    verdict: Verdict | GroupVerdict | ZoneVerdict
    if settings.zone is None:
        verdict = settings.check(subject, grouping)
    else:
        verdict = settings.zone.check(subject, **settings.keywords)  # type: ignore[arg-type]
    warnings = settings.reuse_warnings(subject)
    reused = {"picked_on_this_data": bool(warnings)}
    is_allowed = allow_inconclusive and verdict.status == "inconclusive"
    if junit is not None or markdown is not None:
        details = f"{verdict}\n{reading}"
        dropped = overall_or_classes(subject.context)[0].provenance.dropped
        reason = " ".join([verdict.reason, *warnings, *dropped.warnings()])
        result = GateResult("check", verdict.status, reason, _cases(verdict), details, is_allowed)
        result.write(junit, markdown, reading)
    remark = None
    if is_allowed:
        remark = "No failure is shown, so --allow-inconclusive lets this through."
    elif verdict.status == "inconclusive" and settings.policy and verdict.confidence_level:
        remark = _WAYS_ON
    show(as_json, lambda: verdict.to_dict() | reused | reading.fields(), verdict, remark, reading)
    return Exit.DONE if is_allowed else EXIT_BY_STATUS[verdict.status]


def _cases(verdict: Verdict | GroupVerdict | ZoneVerdict) -> list[Case]:
    """Make a case of each requirement, or of each group or class."""
    if not isinstance(verdict, GroupVerdict):
        return [
            Case(str(requirement_of(each)), each.status, str(each)) for each in verdict.evidence
        ]
    return [
        Case(group_key(name), own.status, "; ".join(map(str, own.evidence)))
        for name, own in verdict.verdicts.items()
    ] + [
        Case(group_key(name), "inconclusive", "Every row has a missing value.")
        for name in verdict.context.split.unjudged
    ]
