"""Every flag, defined once, so that it means the same on each command."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import click

from thresholds.cli.help import OUTPUT_SECTION, Flag, WithHelp
from thresholds.core.errors import InputError
from thresholds.core.metrics import Metric
from thresholds.core.text import listing
from thresholds.decide.goal import LIMITED, OBJECTIVES
from thresholds.stats.designs import WEIGHT_KINDS

Flags = dict[str, Any]  # a command's values by name, as click hands them over
Handler = Callable[..., object]
Decorator = Callable[[Handler], Handler]
_TYPED = "thresholds.typed"  # the key under which a context keeps the arguments


class Number(click.ParamType):
    """A number, exact if it is whole, or else one special `word`. The library checks its range."""

    def __init__(
        self, name: str, example: str, *, percent: bool = False, word: str | None = None
    ) -> None:
        self.name, self.example, self.percent, self.word = name, example, percent, word

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> Any:
        if value == self.word:
            return value
        typed = str(value).strip()
        try:
            if self.percent and typed.endswith("%"):
                # In decimal, so that 7% is the same number as 0.07.
                number = float(Decimal(typed[:-1]).scaleb(-2))
            else:
                number = float(typed)
                if math.isfinite(number) and typed.lstrip("+-").isdecimal():
                    return int(typed)
        except (ValueError, ArithmeticError):
            number = math.nan
        if math.isnan(number):
            self.fail(f"cannot read {listing([typed])}. Write it like {self.example}.", param, ctx)
        return number


class Limit(click.ParamType):
    """A number, or NAME=number for one group or class."""

    def __init__(self, number: Number) -> None:
        self.name, self.number = number.name, number

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str | None, float | None]:
        name, equals, typed = str(value).rpartition("=")
        if equals and typed.strip().casefold() == "none":
            return name, None
        return name if equals else None, self.number.convert(typed, param, ctx)

    @staticmethod
    def gathered(
        ctx: click.Context, param: click.Parameter, given: Sequence[tuple[str | None, float | None]]
    ) -> object:
        """Gather all the uses of a flag into the value of its keyword."""
        limits, flag = dict(given), param.opts[0]
        if len(limits) < len(given):
            raise click.UsageError(f"{flag} is given more than once for the same rows. Keep one.")
        if None in limits and len(limits) > 1:
            raise click.UsageError(f"Give {flag} one limit for all, or NAME=LIMIT for each.")
        return limits.get(None, limits or None)


RATE = Number("rate", "0.9 or 90%", percent=True)
COUNT = Number("n", "5000 or 1e6")
COST = Number("cost", "2.5, or as the word value for the amount that --value names", word="value")
_BOUNDARY = Number(
    "score", "--strata 0.5 --strata 0.8, or --strata none", percent=True, word="none"
)
THRESHOLD = Number("t", "0.62", percent=True)
PATH = click.Path(readable=False)  # It checks nothing, but lets the shell complete a name.


class Command(WithHelp):
    """A command that refuses a repeated flag, and says why it lacks one that others have."""

    def __init__(self, *, refused: Mapping[str, str] | None = None, **settings: Any) -> None:
        """`refused` has a reason for each few flags, which are left out of the help."""
        super().__init__(**settings)
        reasons = {flag: why for flags, why in (refused or {}).items() for flag in flags.split()}
        self.refused = {p: reasons[p.opts[0]] for p in self.params if p.opts[0] in reasons}
        for param in self.refused:
            vars(param)["hidden"] = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Left alone, click keeps the last value and drops the others without a word.
        *_, given = self.make_parser(ctx).parse_args(list(args))
        ctx.meta[_TYPED] = list(args)
        for param in dict.fromkeys(given):
            if param in self.refused and not ctx.resilient_parsing:
                raise InputError(f"{self.name} takes no {param.opts[0]}. {self.refused[param]}")
            takes_one = isinstance(param, click.Option) and not (param.multiple or param.is_flag)
            if takes_one and given.count(param) > 1 and not ctx.resilient_parsing:
                flag = next(name for name in param.opts if name.startswith("--"))
                raise click.UsageError(f"{flag} is given more than once. Keep one.", ctx)
        return super().parse_args(ctx, args)


def typed_for(other: click.Command, *, without: Sequence[str] = ()) -> list[str]:
    """Repeat the running command's arguments, less the flags that another command lacks."""
    ctx = click.get_current_context()
    own = {name: p for p in ctx.command.params if isinstance(p, click.Option) for name in p.opts}
    known = {name for param in other.params for name in param.opts}.difference(without)
    kept, words = [], iter(ctx.meta[_TYPED])
    for word in words:
        flag, has_value, _ = word.partition("=")
        whole = [word]
        if flag in own and not (has_value or own[flag].is_flag):
            whole.append(next(words))
        if flag in known or flag not in own:
            kept += whole
    return kept


def section(title: str) -> Callable[..., Decorator]:
    def flag(*names: str, help: str, **settings: Any) -> Decorator:
        if settings.get("metavar") in ("FILE", "DIR"):
            settings["type"] = PATH
        return click.option(*names, cls=Flag, section=title, help=help, **settings)

    return flag


def output_files(command: click.Command) -> list[str]:
    """Name the flags that say where a command writes."""
    flags = [param for param in command.params if isinstance(param, Flag)]
    return [
        str(each.name) for each in flags if each.section == OUTPUT_SECTION and each.type is PATH
    ]


def _together(*decorators: Decorator) -> Decorator:
    def apply(function: Handler) -> Handler:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


goal_flag = section("Goal")
output_flag = section(OUTPUT_SECTION)
_production_flag = section("Production conditions")
_column_flag = section("Columns")
_sampling_flag = section("How the rows came about")
_join_flag = section("Several files")
_file_flag = section("File format (worked out when left out)")


def _limit_flag(metric: Metric, side: str) -> Decorator:
    flags = [f"--{side}-{name}".replace("_", "-") for name in (metric.name, *metric.aliases)]
    what = metric.description.removeprefix("The ").partition(":")[0].removesuffix(".")
    return goal_flag(
        *flags,
        f"{side}_{metric.name}",
        type=Limit(RATE if metric.format == "percent" else COUNT),
        multiple=True,
        callback=Limit.gathered,
        help=f"{'Least' if side == 'min' else 'Largest'} {what}.",
    )


requirements = _together(
    *(_limit_flag(metric, side) for metric in LIMITED for side in metric.limits),
    goal_flag(
        "--confidence",
        "confidence_level",
        type=RATE,
        help="Require the rates to hold on new data at this confidence level, such as 95%.",
    ),
)
objective = _together(
    goal_flag(
        "--maximize",
        metavar="METRIC",
        help=f"One of {', '.join(OBJECTIVES)}. By default recall, precision or f1, "
        "following the requirements.",
    ),
    goal_flag(
        "--cost-fp", type=COST, help="Cost of a false alarm. With --cost-fn, minimises cost."
    ),
    goal_flag(
        "--cost-fn", type=COST, help="Cost of a miss. Either cost may be 'value', the row's own."
    ),
)
policy = goal_flag(
    "--policy",
    metavar="FILE",
    help="Take the threshold, columns and requirements from a saved file. Other flags override it.",
)
fixed_threshold = _together(
    goal_flag("--threshold", type=THRESHOLD, help="The threshold to judge, such as 0.62."),
    policy,
)
lower_for_one = goal_flag(
    "--lower-is-positive-for",
    metavar="NAME",
    multiple=True,
    callback=lambda context, flag, names: dict.fromkeys(names, True),
    help="This model alone flags low scores. Repeat it for several.",
)
per_group = goal_flag("--per-group", is_flag=True, help="With --by, a threshold for each group.")
as_json = output_flag("--json", "as_json", is_flag=True, help="Print one JSON object.")
FILE_FORMAT = ("sheet", "delimiter", "decimal", "encoding", "header")
file_format = _together(
    _file_flag("--sheet", metavar="NAME", help="Sheet of an Excel workbook."),
    _file_flag("--delimiter", metavar="CHAR", help="What separates columns."),
    _file_flag("--decimal", metavar="CHAR", help="The decimal mark: point or comma."),
    _file_flag("--encoding", metavar="NAME", help="Text encoding, such as cp1252."),
    _file_flag("--header/--no-header", default=None, help="Whether the columns have names."),
)
ci_files = _together(
    output_flag("--junit", metavar="FILE", help="Also write the result as JUnit XML."),
    output_flag("--markdown", metavar="FILE", help="Also write a summary for a pull request."),
)


def output(help: str, default: str | None = None, metavar: str = "FILE") -> Decorator:
    return output_flag(
        "-o", "--output", metavar=metavar, default=default, show_default=True, help=help
    )


def inputs(*, one_model: bool = True, classes: bool = True) -> Decorator:
    """Add the files and how to read them. `Inputs.take` gathers these flags by their names."""
    by = _column_flag(
        "--by",
        metavar="COL",
        multiple=True,
        help="Give results for each group in this column. Repeat it to cross columns.",
    )
    per_class = _column_flag(
        "--classes",
        is_flag=True,
        help="Multiclass or multilabel scores: judge each class against the rest.",
    )
    bounded = output_flag(
        "--max-thresholds",
        type=int,
        metavar="N",
        help="Keep at most N thresholds, with exact counts at each, in bounded memory.",
    )
    return _together(
        click.argument("files", nargs=-1, required=True, type=PATH, metavar="FILE"),
        _production_flag("--prevalence", type=RATE, help="Share of positives in production."),
        _production_flag("--volume", type=COUNT, help="Number of items in production."),
        _column_flag("--label", metavar="COL", multiple=True, help="Column of true labels."),
        _column_flag("--score", metavar="COL", multiple=True, help="Column of the model's scores."),
        _column_flag(
            "--predicted-class",
            metavar="COL",
            help="Column of predicted classes, if the score is the confidence in that class.",
        ),
        _column_flag(
            "--selective",
            is_flag=True,
            help="Accept confident predictions: a row is positive if --predicted-class is right.",
        ),
        _column_flag("--pos-label", metavar="VALUE", help="The label that counts as positive."),
        _sampling_flag(
            "--ignore-label", metavar="VALUE", multiple=True, help="Leave out rows with this label."
        ),
        _column_flag("--lower-is-positive", is_flag=True, help="Flag when score <= threshold."),
        _column_flag("--value", metavar="COL", help="Column of amounts at stake, such as money."),
        _column_flag("--rank-by-value", is_flag=True, help="Flag on probability times --value."),
        _sampling_flag("--weight", metavar="COL", help="Column of row weights."),
        _sampling_flag(
            "--weight-kind",
            type=click.Choice(WEIGHT_KINDS),
            metavar="KIND",
            help="frequency (a weight of 3 is three rows) or sampling (inverse sampling rates).",
        ),
        _sampling_flag(
            "--strata",
            type=_BOUNDARY,
            multiple=True,
            help="A score at which the sampling rate changes, or none. Repeat it for several.",
        ),
        _sampling_flag(
            "--cluster",
            metavar="COL",
            help="Column of ids whose rows are related, such as a customer's.",
        ),
        _sampling_flag(
            "--no-cluster", is_flag=True, help="The rows are independent, though ids repeat."
        ),
        _sampling_flag(
            "--keep-unscored", is_flag=True, help="Count rows with no score as never flagged."
        ),
        _sampling_flag("--drop-missing", is_flag=True, help="Drop rows with a missing value."),
        *([by, bounded] if one_model else []),
        *([per_class] if one_model and classes else []),
        _join_flag(
            "--labels",
            metavar="FILE",
            help="Take the labels from this file. Needs --id or --same-order.",
        ),
        _join_flag(
            "--id",
            metavar="COL",
            multiple=True,
            help="Column that identifies a row across files. Repeat it for several.",
        ),
        _join_flag("--same-order", is_flag=True, help="Match rows across files by their order."),
        file_format,
    )
