"""`compare`: a winner that is not truly the best, or a regression of a model that is no worse.

A model's true merit is that of its best threshold in the population, worked out from its ROC curve.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from string import ascii_lowercase

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

import thresholds as th
from benchmarks.claim_cases import Case

TIE = 5e-4  # true merits are known to within this


@dataclass(frozen=True)
class Normal:
    """Negatives score N(0, 1), and positives N(apart, spread), floored to a `grid` if given."""

    apart: float
    spread: float = 1.0
    grid: tuple[float, ...] | None = None

    def scores(self, y, noise):
        scores = np.where(y, self.apart + self.spread * noise, noise)
        return scores if self.grid is None else np.searchsorted(self.grid, scores)

    def roc(self):
        inner = np.linspace(-8, 12, 40_001) if self.grid is None else self.grid
        thresholds = np.r_[-np.inf, inner, np.inf][::-1]
        return ndtr((self.apart - thresholds) / self.spread), ndtr(-thresholds)


@dataclass(frozen=True)
class Corners:
    """A ROC curve that is straight between some corners. If `tied`, a side is a single score."""

    recalls: list[float]
    fprs: list[float]
    tied: bool = False

    def scores(self, y, noise):
        sides = np.arange(len(self.recalls) + 2)
        along = [
            np.interp(ndtr(-noise), [0, *each, 1], sides) for each in (self.recalls, self.fprs)
        ]
        return -(np.floor if self.tied else np.asarray)(np.where(y, *along))

    def roc(self):
        sides = np.arange(len(self.recalls) + 2)
        along = sides if self.tied else np.linspace(0, sides[-1], 10_000 * sides[-1] + 1)
        return [np.interp(along, sides, [0, *each, 1]) for each in (self.recalls, self.fprs)]


def yes_or_no(recall, fpr):
    return Corners([recall], [fpr], tied=True)


def fpr_at(recall, precision, prevalence):
    return recall * prevalence / (1 - prevalence) * (1 - precision) / precision


@dataclass(frozen=True)
class Rivals:
    """Models on one population. One that is a function is made from the population's first model.

    `weigh` gives each row's sampling weight, from the labels and the first model's scores.
    """

    n_rows: int
    prevalence: float
    given: list
    keywords: dict = field(default_factory=dict)
    correlation: float = 0.5
    weigh: Callable | None = None
    splits: int | None = 199  # None for the default

    def merits(self, model):
        """The true merit at each threshold, and minus infinity where a requirement is missed."""
        asked, (recall, fpr) = self.keywords, model.roc()
        share = asked.get("prevalence", self.prevalence)
        tp, fp, fn = share * recall, (1 - share) * fpr, share * (1 - recall)
        with np.errstate(invalid="ignore"):
            precision, npv = tp / (tp + fp), 1 - fn / (1 - tp - fp)
        if not asked.keys() - {"prevalence"}:
            return np.array([np.nansum(np.diff(recall) * precision[1:])])
        if "cost_fp" in asked:
            merits = -asked["cost_fp"] * fp - asked["cost_fn"] * fn
        elif asked.get("maximize") == "f1":
            merits = 2 * tp / (2 * tp + fp + fn)
        elif "maximize" in asked:
            merits = asked["maximize"](Rates(precision, recall))
        else:
            merits = (
                precision if "min_recall" in asked else 1 - fpr if "min_npv" in asked else recall
            )
        missed = (
            (precision < asked.get("min_precision", 0))
            | (recall < asked.get("min_recall", 0))
            | (npv < asked.get("min_npv", 0))
            | (fpr > asked.get("max_fpr", 1))
            | ((tp + fp) * self.n_rows > asked.get("max_flagged", np.inf))
        )
        return np.where(missed | np.isnan(merits), -np.inf, merits)

    @cached_property
    def models(self):
        return {
            name: model(self) if callable(model) else model
            for name, model in zip(ascii_lowercase, self.given, strict=False)
        }

    @cached_property
    def truth(self):
        return {name: self.merits(model).max() for name, model in self.models.items()}

    def draw(self, rng):
        """Labels, each model's scores, and the keywords for their weights."""
        y, shared = rng.random(self.n_rows) < self.prevalence, rng.normal(size=self.n_rows)
        mix = np.sqrt([self.correlation, 1 - self.correlation])
        scores = {
            name: model.scores(y, mix[0] * shared + mix[1] * rng.normal(size=self.n_rows))
            for name, model in self.models.items()
        }
        if self.weigh is None:
            return y, scores, {}
        weights = self.weigh(y, scores["a"])
        kept = rng.random(self.n_rows) < 1 / weights
        weighting = {"sample_weight": weights[kept], "weight_kind": "sampling"}
        return y[kept], {name: each[kept] for name, each in scores.items()}, weighting

    def is_better(self, first, second):
        return self.truth[first] > self.truth[second] + TIE

    def trial(self, rng):
        return self.judge(*self.draw(rng), rng)

    def judge(self, y, scores, weighting, rng):
        keywords = self.keywords | weighting
        c = th.compare(y, scores, baseline="a", n_resamples=self.splits, rng=rng, **keywords)
        best = [a for a in scores if all(self.is_better(a, b) for b in scores if b != a)]
        regressed = [name for name, has in c.regressed.items() if has]
        wrong = c.winner not in (None, *best) or not all(self.is_better("a", b) for b in regressed)
        return wrong, c.winner in best if best else np.nan


@dataclass(frozen=True)
class Rates:
    """What the objective functions below read of a sweep."""

    precision: np.ndarray
    recall: np.ndarray


def f2(s):
    with np.errstate(invalid="ignore"):
        return 5 * s.precision * s.recall / (4 * s.precision + s.recall)


def recall_above_a_cliff(s):
    return np.where(s.precision >= 0.9, s.recall, 0)


def at_its_best(rivals, corrected=0.0):
    """The first model's best threshold as a yes or no, with a share of each class put right."""
    first = rivals.given[0]
    recall, fpr = (rates[rivals.merits(first).argmax()] for rates in first.roc())
    return yes_or_no(recall + corrected, fpr - corrected)


def rounded(rivals):
    """The first model floored to a grid of 0.25 that holds its best threshold."""
    first = rivals.given[0]
    best = np.linspace(12, -8, 40_001)[rivals.merits(first).argmax() - 1]
    return Normal(first.apart, grid=tuple(best + 0.25 * np.arange(-30, 30)))


def as_good(family, low=-3.0, high=12.0):
    """The member of a family of models that has the first model's merit."""

    def model(rivals):
        target = rivals.merits(rivals.given[0]).max()
        gap = lambda x: max(rivals.merits(family(x)).max(), -9) - target  # noqa: E731
        return family(brentq(gap, low, high))

    return model


def one_negative_in_20(y, _):
    return np.where(y, 1.0, 20.0)


def one_low_score_in_30(_, scores):
    return np.where(scores > 1.5, 1.0, 30.0)


def fails(rivals, rng):
    y, scores, _ = rivals.draw(rng)
    return th.compare(y, scores, **rivals.keywords).status == "fail", np.nan


def holding_a_top_negative(rivals, rng):
    """A trial on a sample in which the first model's highest score is that of a negative."""
    while True:
        y, scores, weighting = rivals.draw(rng)
        if not y[scores["a"].argmax()]:
            return rivals.judge(y, scores, weighting, rng)


def alerts(rng):
    """Every alert of a first model is labelled, and one in 200 of the other rows."""
    y = rng.random(60_000) < 0.01
    old, other = rng.normal(size=(2, len(y)))
    scores = {
        "old": old + 4 * y,
        "equal": 0.8 * old + 0.6 * other + 4 * y,
        "noise": other + 0.5 * y,
    }
    weights = np.where(scores["old"] >= 2.5, 1, 200)
    kept = rng.random(len(y)) < 1 / weights
    weighting = {"sample_weight": weights[kept], "weight_kind": "sampling"}
    return y[kept], {name: each[kept] for name, each in scores.items()}, weighting


def sites(n_sites, rng):
    """The topped model has the old one's ROC AUC, but 5% of its negatives score highest."""
    y = rng.random(400 * n_sites) < 0.3
    old, other = rng.normal(size=(2, len(y)))
    scores = {
        "old": old + 2.2 * y,
        "equal": 0.8 * old + 0.6 * other + 2.2 * y,
        "topped": np.where(~y & (rng.random(len(y)) < 0.05), 10, other + 3.5 * y),
    }
    return y, scores, {"cluster": np.arange(len(y)) % n_sites}


def passes(population, worse, quick=0, **keywords):
    """A PASS of a much worse model is wrong. The power is how often an equal model passes."""
    name, draw = population

    def trial(rng):
        y, scores, design = draw(rng)
        options = {"baseline": "old", "n_resamples": 399, **design, **keywords}
        return tuple(
            th.compare(y, {"old": scores["old"], "new": scores[new]}, **options).passed
            for new in (worse, "equal")
        )

    by = keywords.get("maximize") or ", ".join(keywords) or "average precision"
    return Case("PASS", f"{name}; a {worse} model; {by}", trial, samples=300, quick=quick)


def some_sites(n_sites):
    return f"400 rows a site, {n_sites} in all", partial(sites, n_sites)


ALERTS = "Every alert, and 1 in 200 of the rest", alerts
FLOOR, RECALL, F1 = {"min_precision": 0.9}, {"min_recall": 0.9}, {"maximize": "f1"}
COSTS, F2, CLIFF = (
    {"cost_fp": 1, "cost_fn": 1},
    {"maximize": f2},
    {"maximize": recall_above_a_cliff},
)
WEAK, GOOD, BETTER = Normal(1), Normal(2.5), Normal(3)
GAP = [BETTER, GOOD]
NOISIER = as_good(lambda apart: Normal(apart, spread=3))
FLAT_UNDER = Corners([0.8], [fpr_at(0.8, 0.899, 0.5)])
TOPPED = 1000, 0.3, [Corners([0, 0.95, 0.97], [0.004, 0.02, 0.1]), as_good(Normal)]
SELDOM_TOPPED = 1000, 0.3, [Corners([0, 0.95, 0.97], [0.002, 0.004, 0.1]), as_good(Normal)], {}, 0.9


def case(population, *rivals, samples=500, quick=0, least_power=0.0, **how):
    trial = Rivals(*rivals, **how).trial
    return Case("Wins, regressed", population, trial, "{:.0%}", samples, quick, least_power)


CASES = [
    case(
        "3 and 2.5 apart, 1,000 rows, floor",
        1000,
        0.3,
        GAP,
        FLOOR,
        samples=1000,
        quick=40,
        least_power=0.7,
    ),
    case("The same by costs", 1000, 0.3, GAP, COSTS, samples=300),
    case("The same by F1", 1000, 0.3, GAP, F1, samples=300),
    case("The same by a function, F2", 1000, 0.3, GAP, F2, samples=200),
    case("The same by average precision", 1000, 0.3, GAP, samples=300),
    case("The same at recall 90%", 1000, 0.3, GAP, RECALL, samples=300),
    case("The same at FPR 2%", 1000, 0.3, GAP, {"max_fpr": 0.02}, samples=300),
    case(
        "2.6 and 2.5 apart, correlation 0.99, 5,000 rows, floor",
        5000,
        0.3,
        [Normal(2.6), GOOD],
        FLOOR,
        0.99,
        samples=200,
    ),
    case("3.5 and 2 apart, 200 rows, floor", 200, 0.3, [Normal(3.5), Normal(2)], FLOOR),
    case("3 and 2 apart, 100 rows, average precision", 100, 0.3, [BETTER, Normal(2)]),
    case(
        "3.5 and 3 apart, 1 negative in 20 labelled, floor",
        20_000,
        0.1,
        [Normal(3.5), BETTER],
        FLOOR,
        weigh=one_negative_in_20,
        samples=200,
    ),
    case(
        "A rounded copy, 2,000 rows, costs",
        2000,
        0.5,
        [WEAK, rounded],
        COSTS,
        1,
        samples=300,
        quick=20,
    ),
    case(
        "A copy cut at its best, 0.2% corrected, costs",
        2000,
        0.5,
        [WEAK, lambda r: at_its_best(r, 0.002)],
        COSTS,
        1,
        samples=300,
    ),
    case(
        "A rounded copy, 2,000 rows, a function, F2", 2000, 0.3, [WEAK, rounded], F2, 1, samples=200
    ),
    case(
        "A rounded copy, 20,000 rows, floor",
        20_000,
        0.3,
        [GOOD, rounded],
        FLOOR,
        1,
        samples=600,
        quick=12,
    ),
    case(
        "A rounded copy, 1 negative in 20 labelled, F1",
        10_000,
        0.05,
        [GOOD, rounded],
        F1,
        1,
        weigh=one_negative_in_20,
        samples=300,
    ),
    case(
        "An equal yes-or-no model, 600 rows, costs", 600, 0.3, [Normal(1.2), at_its_best], COSTS, 0
    ),
    case("An equal yes-or-no model, 20 positives, F1", 1000, 0.02, [BETTER, at_its_best], F1, 0),
    case("An equal yes-or-no model right at the floor", 2000, 0.3, [GOOD, at_its_best], FLOOR, 0),
    case(
        "The same, with the floor as a cliff in a function",
        1000,
        0.3,
        [GOOD, at_its_best],
        CLIFF,
        0,
        samples=200,
    ),
    case(
        "An equal yes-or-no model well above that cliff",
        1000,
        0.3,
        [GOOD, as_good(lambda r: yes_or_no(r, 0.002), 0.1, 0.99)],
        CLIFF,
        0,
        samples=200,
    ),
    case(
        "An equal yes-or-no model right at NPV 97%",
        1000,
        0.3,
        [GOOD, at_its_best],
        {"min_npv": 0.97},
        0,
    ),
    case(
        "An equal yes-or-no model right at 200 flagged",
        1000,
        0.3,
        [GOOD, at_its_best],
        {"max_flagged": 200},
        0,
    ),
    case(
        "An equal yes-or-no model, low scores sampled, F1",
        6000,
        0.05,
        [GOOD, at_its_best],
        F1,
        weigh=one_low_score_in_30,
    ),
    case(
        "An equal yes-or-no model, 20 positives, average precision",
        500,
        0.04,
        [Normal(1.5, grid=(1,)), as_good(Normal)],
        {},
        0.9,
        quick=60,
    ),
    case(
        "A narrow best beside a long plateau, against yes or no, costs",
        300,
        0.5,
        [Corners([0.3, 0.3, 0.9], [0, 0.04, 0.64]), at_its_best],
        COSTS,
        0,
    ),
    case(
        "A plateau of equal costs, against yes or no",
        600,
        0.5,
        [Corners([0.2, 0.8], [0, 0.6]), yes_or_no(0.2, 0)],
        COSTS,
        0,
    ),
    case(
        "Flat at 89.9%, against 10% recall at 100%, floor",
        2000,
        0.5,
        [FLAT_UNDER, Corners([0.1], [0])],
        FLOOR,
        samples=300,
        quick=20,
    ),
    case(
        "25 rows at 89.9%, against a weak model, floor",
        1000,
        0.1,
        [yes_or_no(0.25, fpr_at(0.25, 0.899, 0.1)), Normal(0)],
        FLOOR,
    ),
    case(
        "An equal model that is flat at 90.01%, floor",
        2000,
        0.3,
        [Corners([0.76], [fpr_at(0.76, 0.9001, 0.3)]), as_good(Normal)],
        FLOOR,
    ),
    case(
        "Flat at 89.9%, 1 negative in 20 labelled, floor",
        2000,
        0.5,
        [FLAT_UNDER, Corners([0.1], [0])],
        FLOOR,
        weigh=one_negative_in_20,
        samples=300,
    ),
    case(
        "Rare misses that cost 100, against many false alarms",
        1000,
        0.02,
        [yes_or_no(0.9, 0.05), as_good(lambda fpr: yes_or_no(1, fpr), 0.01, 0.9)],
        {"cost_fp": 1, "cost_fn": 100},
    ),
    case("2 equal, 1,000 rows, floor", 1000, 0.3, [GOOD] * 2, FLOOR),
    case("2 equal, 0.5% positive, floor", 10_000, 0.005, [Normal(4.5)] * 2, FLOOR),
    case("2 equal, often infeasible, floor", 1000, 0.3, [Normal(1.2)] * 2, FLOOR, samples=300),
    case(
        "5 equal, with many thresholds, few or one, F1",
        500,
        0.3,
        [GOOD, *[rounded, at_its_best] * 2],
        F1,
        0.9,
        samples=300,
    ),
    case("2 equal, 1,000 rows, F1", 1000, 0.3, [GOOD] * 2, F1),
    case("2 equal, 100 rows, average precision", 100, 0.3, [Normal(2)] * 2),
    case(
        "2 equal, heavy ties, floor",
        1000,
        0.3,
        [Normal(2.5, grid=tuple(np.arange(-3.5, 6)))] * 2,
        FLOOR,
    ),
    case("5 equal, 500 rows, F1", 500, 0.3, [GOOD] * 5, F1, samples=300),
    *(
        case(f"20 models, default splits: {how}", 700, 0.25, *rivals, samples=300, splits=None)
        for how, *rivals in [
            ("19 equal yes-or-no rivals, costs", [Normal(1.6), *[at_its_best] * 19], COSTS, 0),
            ("equal, with unequal noise, F1", [Normal(2), *[Normal(2), NOISIER] * 9, rounded], F1),
            ("2 equal leaders and 18 weak, F1", [*[Normal(2.4)] * 2, *[Normal(1.5)] * 18], F1),
            ("3.2 apart against 2.4, F1", [Normal(3.2), *[Normal(2.4)] * 19], F1),
        ]
    ),
    Case(
        "FAIL",
        "2 feasible models, 150 rows, 3 apart, a certified floor",
        partial(fails, Rivals(150, 0.3, [BETTER] * 2, FLOOR | {"confidence_level": 0.95})),
        quick=30,
    ),
    case("Crossing curves, unequal noise, floor", 1000, 0.3, [GOOD, NOISIER], FLOOR),
    case("The same by costs, 400 rows", 400, 0.3, [GOOD, NOISIER], COSTS),
    case("The same by average precision, 10 positives", 1000, 0.01, [GOOD, NOISIER]),
    case(
        "The same projected from 50% to 2%, F1",
        600,
        0.5,
        [GOOD, NOISIER],
        F1 | {"prevalence": 0.02},
    ),
    case(
        "Rare false alarms, projected to 1%, average precision",
        1000,
        0.5,
        [yes_or_no(0.8, 0.004), as_good(lambda r: yes_or_no(r, 0), 0.1, 0.9)],
        {"prevalence": 0.01},
    ),
    case("3 negatives in 1,000 rows outscore all else, average precision", *TOPPED, samples=1000),
    Case(
        "Wins, regressed",
        "The same with half as many, in samples that hold one or more",
        partial(holding_a_top_negative, Rivals(*SELDOM_TOPPED)),
        samples=500,
    ),
    case("The same in all samples, of which a quarter hold none", *SELDOM_TOPPED),
    passes(ALERTS, "noise", min_precision=0.8, quick=5),
    passes(ALERTS, "noise"),
    passes(ALERTS, "noise", maximize="roc_auc"),
    passes(some_sites(1), "topped", max_fpr=0.02),
    passes(some_sites(5), "topped", max_fpr=0.02, quick=5),
    passes(some_sites(30), "topped", max_fpr=0.02),
]
