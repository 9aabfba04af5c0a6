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


@click.command(
    "check",
    cls=options.Command,
    first="--policy --label --score --threshold --min-precision --confidence",
)
@options.fixed_threshold
@options.requirements
@options.per_group
@options.inputs()
@options.ci_files
@options.as_json
def command(
    per_group: bool, junit: str | None, markdown: str | None, as_json: bool, **flags: object
) -> Exit:
    """Check that a threshold meets your requirements.

    Without a threshold, it checks the model at its best.
    Exits with 0 on a pass, 1 on a failure, and 3 when the data cannot tell.

    \b
    Examples:
      thresholds check scores.csv --min-precision 90%
      thresholds check scores.csv --threshold 0.62 --min-precision 90% --confidence 95%
      thresholds check next_month.csv --policy policy.json --junit gate.xml
      thresholds check scores.csv --by lang --min-precision en=95% --min-precision de=90%
    """
    settings = Settings.of(flags, limits_by_group=True)
    require_requirements(settings.goal())
    grouping = settings.inputs.grouping(per_group)
    subject, reading = read_sweep(settings.inputs, [junit, markdown], settings.named_thresholds)
    verdict = settings.check(subject, grouping)
    warnings = settings.reuse_warnings(subject)
    reused = {"picked_on_this_data": bool(warnings)}
    if junit is not None or markdown is not None:
        details = f"{verdict}\n{reading}"
        dropped = overall_or_classes(subject.context)[0].provenance.dropped
        reason = " ".join([verdict.reason, *warnings, *dropped.warnings()])
        result = GateResult("check", verdict.status, reason, _cases(verdict), details)
        result.write(junit, markdown, reading)
    show(as_json, lambda: verdict.to_dict() | reused | reading.fields(), verdict, reading)
    return EXIT_BY_STATUS[verdict.status]


def _cases(verdict: Verdict | GroupVerdict) -> list[Case]:
    """Make a case of each requirement, or of each group or class."""
    if isinstance(verdict, Verdict):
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
