"""`compare`: check its arguments, and sweep each model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from thresholds.analysis.binary import origin_of, sweep_rows
from thresholds.analysis.comparison import Comparison
from thresholds.core.arguments import choice, confidence, whole_number
from thresholds.core.curve import Origin
from thresholds.core.errors import InputError
from thresholds.core.inputs.arrays import column_name
from thresholds.core.inputs.rows import NanPolicy, Rows, WeightKind, prepare_rows
from thresholds.core.inputs.score_matrix import named_columns
from thresholds.core.kernel import counting
from thresholds.core.text import listing, on_command_line, option, stated_percent
from thresholds.decide.evidence import USUAL_CONFIDENCE
from thresholds.decide.goal import Goal, Objective
from thresholds.decide.models.contest import Contest
from thresholds.decide.models.paired_bootstrap import Entrant, fewest_resamples
from thresholds.decide.models.standing import standing
from thresholds.stats.paired import Truth
from thresholds.stats.resampling import generator
from thresholds.stats.sample import require_weight_kind

_USUAL_RESAMPLES = 2000
_RESAMPLES_IN_A_TAIL = 10


def compare(
    y_true: Any,
    scores: Any,
    *,
    baseline: str | None = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    lower_is_positive: bool = False,
    nan_policy: NanPolicy = "raise",
    weight_kind: WeightKind | None = None,
    maximize: Objective | None = None,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    confidence_level: float | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    max_fpr: float | None = None,
    min_flagged: float | None = None,
    max_flagged: float | None = None,
    prevalence: float | None = None,
    volume: float | None = None,
    n_resamples: int | None = None,
    rng: Any = 0,
) -> Comparison:
    """Compare models on the same rows, each at its own pick.

    Each is judged by the objective of `Sweep.pick`, such as recall at a precision floor, or by
    average precision if no requirement or objective is given. A winner is named only when a
    paired bootstrap, which picks again in each resample, separates it from every other model.

    Args:
        y_true: The true labels.
        scores: A dict or frame with each model's scores under its name.
        baseline: The model to beat. `passed` is False if another is shown to be worse.
        confidence_level: The level of the bootstrap and the intervals, 0.95 if left out. Given
            with a rate requirement, it also certifies each model's pick.
        prevalence, volume: Production conditions, as in `Sweep.project`.
        n_resamples: 2,000 if left out, or more where many models or a high level need them.
        rng: A seed or a NumPy Generator.

    The other keywords are those of `sweep` and `Sweep.pick`.

    >>> spam = th.load_example()
    >>> models = {name: spam[name] for name in ("boosting", "logistic", "naive_bayes")}
    >>> c = th.compare(spam["label"], models, min_precision=0.9)
    >>> c.winner, c.points["logistic"].recall, c.points["naive_bayes"]
    ('boosting', 0.908..., None)
    """
    named = named_columns(scores)
    if named is None or not all(isinstance(name, str) for name in named):
        raise InputError(
            "scores must give each model's scores under a name that is text, "
            "as in {'old': a, 'new': b}."
        )
    _require_two(list(named))
    rows = prepare_rows(
        y_true,
        named,
        pos_label=pos_label,
        sample_weight=sample_weight,
        nan_policy=nan_policy,
        weight_kind=weight_kind,
    )
    return compare_rows(
        rows,
        origin_of(rows, lower_is_positive, column_name(y_true), None, column_name(sample_weight)),
        baseline=baseline,
        maximize=maximize,
        cost_fp=cost_fp,
        cost_fn=cost_fn,
        confidence_level=confidence_level,
        min_precision=min_precision,
        min_recall=min_recall,
        max_fpr=max_fpr,
        min_flagged=min_flagged,
        max_flagged=max_flagged,
        prevalence=prevalence,
        volume=volume,
        n_resamples=n_resamples,
        rng=rng,
    )


def compare_rows(
    rows: Rows,
    origin: Origin,
    *,
    baseline: str | None = None,
    confidence_level: float | None = None,
    prevalence: float | None = None,
    volume: float | None = None,
    n_resamples: int | None = None,
    rng: Any = 0,
    **pick_keywords: Any,
) -> Comparison:
    """Compare every model among valid rows. Each one's name takes the place of `origin.score`."""
    names = list(rows.scores)
    _require_two(names)
    if baseline is not None:
        choice("baseline", baseline, names)
    level = USUAL_CONFIDENCE if confidence_level is None else confidence(confidence_level)
    goal = Goal.parse(**pick_keywords)
    if goal.rate_limits and confidence_level is not None:
        goal = replace(goal, confidence_level=level)
    n_resamples = _enough_resamples(n_resamples, level, len(names))
    seed = int(generator(rng).integers(2**63))
    require_weight_kind(rows.weights is None or rows.weight_kind is not None, "A comparison")

    entrants = {}
    for name, scores in rows.scores.items():
        sweep = sweep_rows(rows, name, replace(origin, score=name))
        if prevalence is not None or volume is not None:
            sweep = sweep.project(prevalence, volume)
        places = counting.rank(scores, lower_is_positive=origin.lower_is_positive)[1]
        entrants[name] = Entrant(sweep, places)
    standings = {name: standing(each.curve, goal) for name, each in entrants.items()}
    truth = _truth(rows)
    return Comparison(Contest(truth, entrants, standings, goal, baseline, level, n_resamples, seed))


def _truth(rows: Rows) -> Truth:
    """Copies, since the caller's arrays may change while the comparison lives."""
    weights = None if rows.weights is None else rows.weights.copy()
    squares = weights**2 if weights is not None and rows.weight_kind == "sampling" else weights
    return Truth(rows.positive.copy(), weights, squares)


def _require_two(names: Sequence[str]) -> None:
    if len(names) < 2:
        remedy = "Repeat --score for each." if on_command_line() else "Add another to scores."
        found = f"only {listing(names)}" if names else "none"
        raise InputError(f"A comparison needs two models or more, but has {found}. {remedy}")


def _enough_resamples(n_resamples: int | None, level: float, n_models: int) -> int:
    tail = Contest.tail(level, n_models)
    if n_resamples is None:
        return max(_USUAL_RESAMPLES, math.ceil(round(_RESAMPLES_IN_A_TAIL / tail, 6)))
    if whole_number("n_resamples", n_resamples, at_least=2) < fewest_resamples(tail):
        raise InputError(
            f"{n_resamples:,} resamples cannot separate {n_models} models at "
            f"{stated_percent(level)} confidence. Raise {option('n_resamples')} to "
            f"{fewest_resamples(tail):,} at the very least, or leave it out."
        )
    return int(n_resamples)
