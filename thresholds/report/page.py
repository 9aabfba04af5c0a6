"""Put the report together: one HTML file that needs nothing else."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from html import escape
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from thresholds.comparing import text
from thresholds.comparing.ranking import Ranking
from thresholds.core.errors import InputError
from thresholds.core.metrics import METRICS, Share
from thresholds.core.output import Json, PathLike
from thresholds.core.text import count, decimal, percent, printable, stated_percent
from thresholds.core.version import __version__
from thresholds.decide.context import Context, Projection
from thresholds.decide.goal import Goal
from thresholds.plotting import style
from thresholds.report import wording
from thresholds.report.charts import FRAME, HEIGHT, WIDTH, Chart, draw_charts
from thresholds.report.model import Model
from thresholds.report.stops import (
    END,
    OUTCOMES,
    STEP,
    at_confidence,
    odds_power,
    with_floor,
)
from thresholds.report.view import Opening, View

MOST_MODELS = 50
_MOST_SEARCHES = 16_000  # of a model or a group at a floor: every usual floor for 300 groups
_MODELS_WITH_FLOORS = 20  # each floor's pick takes a stop, and more models lack the room
_PAGE_BYTES = 1_000_000
_SHARED_BYTES = 110_000  # the template, script and style, with room to spare
_MODEL_BYTES = 6_000  # a model's own markup and fixed data, as a rule
_OPENING_SHARE = 4  # the room of the opening model, against each other one's


def check_page_name(path: PathLike) -> None:
    """Refuse a name that promises some other format."""
    name = Path(path)
    if name.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"The report is an HTML page, so it cannot be written as {printable(name.name)}. "
            f"Name it {printable(name.stem)}.html. For a PDF, print the page from a browser."
        )


def render(models: Sequence[Model], goal: Goal, ranking: Ranking | None = None) -> str:
    """Write the page, which opens on the first of the `models`. Several come with their `ranking`.

    It gives up stops, groups and at last models, until it is under a megabyte.
    """
    goal = goal.on(models[0].context)
    n_floors = _MOST_SEARCHES // sum(len(model.groups or ()) or 1 for model in models)
    rival_floors = n_floors if len(models) <= _MODELS_WITH_FLOORS else 0
    openings = [
        Opening.of(model, goal, rival_floors if place else n_floors)
        for place, model in enumerate(models)
    ]
    drawn = [model.context for model in models[: len(style.PALETTE)]]
    charts = draw_charts(drawn, goal, openings[0].point)
    all_room = _PAGE_BYTES - _SHARED_BYTES - sum(len(each.markup) for each in charts.values())
    room = all_room
    while True:
        share = max(room - len(models) * _MODEL_BYTES, 0) // (len(models) - 1 + _OPENING_SHARE)
        views = [
            View.of(model, goal, opening, charts["roc"], share * (1 if place else _OPENING_SHARE))
            for place, (model, opening) in enumerate(zip(models, openings, strict=False))
        ]
        page = _fill(views, goal, charts, ranking)
        if (excess := len(page.encode()) - _PAGE_BYTES) < 0:
            return page
        # Long names, or verdicts that flicker from stop to stop, took more than is usual.
        room -= excess + _PAGE_BYTES // 10
        if not share:
            assert len(models) > 1
            models, room = models[: len(models) // 2], all_room


def _fill(views: list[View], goal: Goal, charts: dict[str, Chart], ranking: Ranking | None) -> str:
    context = views[0].model.context
    data = _settings(goal, context) | {
        "frames": {"tradeoff": FRAME} | {kind: chart.frame for kind, chart in charts.items()},
        "views": [view.data() for view in views],
    }
    return _template().render(
        data=data,
        goal=goal,
        views=views,
        first=views[0],
        show=views[0].text,
        real=context.unprojected.counts_at(0),
        allows_inference=context.design.allows_inference,
        rates=wording.shown_rates(goal),
        charts={kind: Markup(chart.markup) for kind, chart in charts.items()},
        provenance=context.provenance,
        classes=wording.class_words(context.provenance),
        other_limits=with_floor(goal, None).requirements,
        ranking=ranking,
        comparison=None if ranking is None else style.with_signs(text.reason(ranking)),
    )


def _settings(goal: Goal, context: Context) -> dict[str, Json]:
    """Gather what the script knows of the goal, the metric table and the wording."""
    per_alarm, per_miss = goal.costs or (None, None)
    projection = context.projection or Projection()
    objective: dict[str, Json] = {}
    if goal.costs:
        objective = {"cost_fp": per_alarm, "cost_fn": per_miss}
    elif isinstance(goal.maximize, str):
        objective = {"maximize": goal.maximize}
    return {
        "objective": list(objective.items()),
        "words": {
            **wording.class_words(context.provenance),
            "level": goal.level,
            "risk": stated_percent(at_confidence(goal).alpha or 0),
            "orValue": ", or the word value" if goal.has_value else "",
        },
        "wholeRows": wording.WHOLE_ROWS,
        "mostNamed": wording.MOST_NAMED,
        "settings": {
            "floor": goal.limits.get("min_precision"),
            "prevalence": projection.prevalence,
            "volume": projection.volume,
            "alarm": per_alarm,
            "miss": per_miss,
            "confident": goal.alpha is not None,
        },
        "hasValue": goal.has_value,
        "level": at_confidence(goal).confidence_level,
        "requirements": [
            {
                "name": each.keyword,
                "metric": each.metric.name,
                "isFloor": each.is_floor,
                "isRate": each.is_rate,
                "limit": each.limit,
                "claims": wording.claims(each, context.provenance),
                "bound": style.with_signs(each.bound),
            }
            # The first is the floor on precision. The script puts the reader's in place of 100%.
            for each in with_floor(goal, 1).requirements
        ],
        "shares": {
            name: {
                "hits": share.hits,
                "of": share.of.cells,
                "noun": share.of.noun,
                "power": odds_power(metric),
            }
            for name, metric in METRICS.items()
            if isinstance(share := metric.formula, Share)
        },
        "rates": [metric.name for metric in wording.shown_rates(goal)],
        "logOdds": {"step": STEP, "end": END},
        "outcomes": OUTCOMES,
        "findings": {kind: each._asdict() for kind, each in wording.FINDINGS.items()},
        "phrases": wording.PHRASES,
    }


def _model_rows(ranking: Ranking) -> tuple[dict[str, str], list[dict[str, Json]]]:
    """Tabulate each model at its pick or its closest point, with the deciding columns first."""
    goal, rows = ranking.goal, []
    headings = {"cost": "total cost"} if goal.costs else {}
    is_asked = goal.requirements or goal.maximize
    metrics = [METRICS[goal.objective]] if is_asked and goal.objective in METRICS else []
    metrics += goal.shown_metrics(with_objective=False)
    areas = {"average_precision": "average precision", "roc_auc": "ROC AUC"}
    if not is_asked and not goal.costs:
        headings |= areas
    headings |= {metric.name: metric.label for metric in metrics}
    headings |= {"threshold": "threshold", "fn": "missed", "fp": "false alarms"} | areas
    for name in ranking.order:
        model = ranking.models[name]
        point, threshold = model.point, wording.threshold_text(model.point.short_threshold)
        shortfall = "" if model.is_feasible else text.why_infeasible(ranking, name)
        row: dict[str, Json] = {
            "name": wording.whole_name(name),
            "shortfall": style.with_signs(shortfall),
            "is_winner": name == ranking.winner,
            "threshold": wording.say("noThreshold")
            if not point.flagged
            else threshold.replace("inf", "∞"),
        }
        if goal.costs:
            row["cost"] = count(goal.cost(point))
        row |= {each.name: each.show(each.of(point), goal.limit_on(each)) for each in metrics}
        row |= {area: decimal(model.areas[area], 3) for area in areas}
        rows.append(wording.counts_text(point, goal, model.context) | row)
    return headings, rows


def _whole_flags(sentence: str) -> Markup:
    """Escape a sentence, and keep lines from breaking inside its flags."""
    return Markup(re.sub(r"--[a-z-]+", r'<span class="flag">\g<0></span>', escape(sentence)))


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("thresholds.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["whole_flags"] = _whole_flags
    environment.tests["nan"] = math.isnan
    environment.globals.update(
        version=__version__,
        n_colors=len(style.PALETTE),
        size=(WIDTH, HEIGHT),
        count=count,
        percent=percent,
        wording=wording,
        metrics=METRICS,
        model_rows=_model_rows,
    )
    return environment.get_template("page.html.jinja")


@dataclass(frozen=True)
class Embedded:
    """A page that a notebook shows in a frame of its own, where its script runs unaided."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Threshold report" sandbox="allow-scripts" allow="clipboard-write" '
            f'style="width: 100%; height: 900px; border: 0" srcdoc="{escape(self.html)}"></iframe>'
        )

    def __repr__(self) -> str:
        return "A threshold report, which shows in a notebook. Elsewhere, use report(path)."
