from dataclasses import replace

import click

from thresholds.api.diagnostics import diagnose
from thresholds.api.sweep import Sweep
from thresholds.cli import options
from thresholds.cli.commands import check
from thresholds.cli.inputs import (
    Inputs,
    Subject,
    check_guessed_labels,
    columns_alone,
    comparison_of,
    reading_of,
    sweep_alone,
    sweep_of,
    whole,
)
from thresholds.cli.printing import EXIT_BY_STATUS, Exit, noted_warnings, show, warn
from thresholds.cli.settings import Mark, Settings, mark
from thresholds.core.errors import InputError
from thresholds.core.output import destination, write_text
from thresholds.core.text import wrap
from thresholds.decide.search import Shortfall
from thresholds.report.model import Model, PolicyFile, ScoredRows
from thresholds.sources.reading.reader import Columns
from thresholds.sources.request import ColumnRoles
from thresholds.sources.tables import rows_of

_SET_ON_THE_PAGE = ("prevalence", "volume", "policy")
_OWN_PICKS = (
    "The given threshold applies to the first model alone, and the models are compared at their "
    "own picks. To judge them all at a deployed threshold, use `thresholds compare --policy`."
)


@click.command("report", cls=options.Command, first="--label --score --min-precision --output")
@options.fixed_threshold
@options.requirements
@options.objective
@options.inputs(classes=False)
@options.output("The page to write.", default="report.html")
@options.as_json
def command(output: str, as_json: bool, **flags: object) -> Exit:
    """Write one offline page on which anyone can drag the threshold.

    It opens at the given threshold, or at the pick for the requirements, which with --by suits
    every group. If no threshold meets them, it exits with 1. Repeat --score to compare models: the
    page opens on the winner, and the exit status is that of `compare`. With --id the page lists
    the worst mistakes, and without it the page holds no rows.

    \b
    Examples:
      thresholds report scores.csv --min-precision 90% --prevalence 1% --volume 100000
      thresholds report scores.csv --policy policy.json --by country --id order_id
    """
    from thresholds.report.page import MOST_MODELS, check_page_name, render
    from thresholds.report.wording import models_in_groups

    settings = Settings.of(flags)
    inputs = settings.inputs
    check_page_name(output)
    if inputs.request.classes:
        raise InputError("The report is for two classes. Use `thresholds plot` with this policy.")
    if settings.is_fixed and settings.threshold is None:
        raise InputError(
            "The report shows one threshold, but this policy has one for each group. "
            "Give --threshold and --by instead, or use `thresholds plot --kind groups`."
        )
    with noted_warnings() as doubts, inputs.open([output], uses_ids=True) as table:
        columns = table.read() if inputs.has_several_models or inputs.request.id else None
        if not inputs.has_several_models:
            subjects = {table.chosen.scores[0]: sweep_of(table, inputs, settings.named_thresholds)}
    doubts += table.notes
    comparison = None
    if columns is not None and inputs.has_several_models:
        if settings.is_fixed:
            doubts.append(_OWN_PICKS)
            warn(_OWN_PICKS)
        comparison = comparison_of(rows_of(columns, inputs.request), inputs, settings.keywords)
        order = list(comparison.context.order)
        if settings.is_fixed:  # A threshold that is given belongs to the first model.
            order.insert(0, table.chosen.scores[0])
        names = list(dict.fromkeys(order))[:MOST_MODELS]
        subjects = {name: sweep_alone(columns, name, inputs) for name in names}
        check_guessed_labels(table, [each.context for each in subjects.values()])
    models = [
        _model(name, subject, table.chosen, columns, settings, doubts)
        for name, subject in subjects.items()
    ]
    outcome = None if comparison is None else comparison.reason
    marks = {}
    if comparison is not None and inputs.request.by is not None and not settings.is_fixed:
        # The best over all the rows may fail a group. Open on one that can be signed.
        marks = {each.name: _mark(subjects[each.name], settings) for each in models}
        models.sort(key=lambda each: not marks[each.name].feasible)
        if settings.goal().requirements:
            passing = [each.name for each in models if marks[each.name].feasible]
            outcome = wrap(f"{outcome} {models_in_groups(passing)}")
    first = subjects[models[0].name]
    marked = marks.get(models[0].name) or _mark(first, settings)
    reading = reading_of(table, inputs, first)
    ranking = None if comparison is None else comparison.context
    write_text(output, render(models, settings.goal(), ranking))
    result = {"output": output} | marked.fields() | reading.fields()
    wrote = f"Wrote {destination(output)}."
    show(as_json, lambda: result, outcome, *marked.account, reading, wrote)
    if comparison is None or (marks and not marked.feasible):
        return marked.exit_status
    return EXIT_BY_STATUS[comparison.status]


def _mark(subject: Subject, settings: Settings) -> Mark:
    """Say where the page opens. Unlike a plot, it does so at the pick that suits every group."""
    from thresholds.report.view import overall_point, with_working_remedy

    if settings.is_fixed:
        return mark(subject, settings, always=True)
    found = settings.search(subject, per_group=False)
    if isinstance(found, Shortfall):
        return Mark(None, [wrap(f"INFEASIBLE: {with_working_remedy(found.message())}")], False)
    return Mark(overall_point(found), [found], feasible=True)


def _model(
    name: str,
    subject: Subject,
    chosen: ColumnRoles,
    columns: Columns | None,
    settings: Settings,
    doubts: list[str],
) -> Model:
    inputs, place, sweep = settings.inputs, chosen.scores.index(name), whole(subject)
    assert sweep is not None
    groups = None if isinstance(subject, Sweep) else subject.context
    command = ["thresholds", "check", *_reading_flags(inputs, chosen, place)]
    warnings = [*doubts, *diagnose(sweep.context)]
    model = Model(name, sweep.context, groups=groups, command=command, warnings=warnings)
    if columns is not None and columns.ids is not None:
        rows = rows_of(columns_alone(columns, name), inputs.request)
        unscored = next(iter(rows.unscored.values()), None)
        ids = rows.keep(columns.ids)
        listed = ScoredRows(ids, rows.positive, rows.score, rows.values, unscored)
        model = replace(model, rows=listed)
    if place > 0:
        return model
    if reuse := settings.reuse_warnings(subject):
        assert inputs.policy is not None and settings.policy is not None
        reused = PolicyFile(inputs.policy, settings.policy)
        model = replace(model, warnings=[*reuse, *warnings], reused=reused)
    return replace(model, threshold=settings.threshold)


def _reading_flags(inputs: Inputs, chosen: ColumnRoles, place: int) -> list[str]:
    """Return the arguments that make `check` read one of the models as it was read here."""
    source = place if len(inputs.files) > 1 else 0
    given = inputs.as_flags()
    given.update(label=chosen.label, score=chosen.score_columns[place])
    if inputs.request.labels is None and chosen.label_source != source:
        given["labels"] = inputs.files[chosen.label_source]
    if given["labels"] is None:  # with one file, `check` has no rows to match
        given.update(id=None, same_order=None)
    words = [inputs.files[source]]
    for flag in check.command.params:
        value = given.get(flag.name or "")
        if not isinstance(flag, click.Option) or flag.name in _SET_ON_THE_PAGE or value is None:
            continue
        if flag.is_flag:
            words += flag.opts[:1] if value else flag.secondary_opts[:1]
        else:
            for each in value if isinstance(value, tuple | list) else [value]:
                words += [flag.opts[0], str(each)]
    return words
