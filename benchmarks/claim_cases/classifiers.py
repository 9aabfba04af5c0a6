"""A certified `ThresholdClassifier` is wrong if its `predict` misses a requirement on new rows.

Each population is a fixed table in which every row's chance of being positive is known. Samples
are drawn from it with replacement, so the true rates of a fitted classifier are exact sums.

The power is the mean true recall, or specificity under a recall floor. No answer counts as 0, and
is not wrong.
"""

from functools import cache

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import thresholds as th
from benchmarks.claim_cases import Case
from benchmarks.populations import seeded

TABLE_ROWS = 20_000


def with_chances(features):
    a, b, c = features.T[:3]
    return features, expit(3 * a + 2 * b + a * c - 1.5)


@cache
def numbers():
    return with_chances(seeded("numbers").normal(size=(TABLE_ROWS, 4)))


@cache
def yes_or_no():
    """Sixteen distinct rows, so that a small change of score moves many rows at once."""
    return with_chances(np.sign(numbers()[0]))


@cache
def texts():
    """Counts of twelve words from a vocabulary of 2,000, whose frequencies follow Zipf's law."""
    rng, frequency = seeded("texts"), 1 / np.arange(10, 2010)
    words = rng.choice(2000, TABLE_ROWS * 12, p=frequency / frequency.sum())
    counts = sparse.csr_matrix((np.ones(len(words)), (np.arange(len(words)) // 12, words)))
    tone = counts @ rng.normal(0, 1.5, 2000)
    return counts, expit(tone - np.quantile(tone, 0.65))


def at_random(rng, features, chance, n_rows):
    """Return the rows of a sample, their labels and their weights."""
    rows = rng.integers(TABLE_ROWS, size=n_rows)
    return rows, rng.random(n_rows) < chance[rows], None


def sorted_by_chance(rng, features, chance, n_rows):
    rows, labels, _ = at_random(rng, features, chance, n_rows)
    order = np.argsort(chance[rows])
    return rows[order], labels[order], None


def as_counts(rng, features, chance, n_rows):
    """Each distinct row and label once, with how often it was drawn."""
    rows, labels, _ = at_random(rng, features, chance, n_rows)
    pairs = np.column_stack([features[rows], labels])
    _, first, counts = np.unique(pairs, axis=0, return_index=True, return_counts=True)
    return rows[first], labels[first], counts


def certified(name, model, keyword, limit, *, table=numbers, n_rows=3000, draw=at_random, **quick):
    kept = "specificity" if keyword == "min_recall" else "recall"

    def trial(rng):
        features, chance = table()
        rows, labels, counts = draw(rng, features, chance, n_rows)
        classifier = th.ThresholdClassifier(
            model,
            confidence_level=0.95,
            weight_kind=None if counts is None else "frequency",
            **{keyword: limit},
        )
        try:
            flagged = classifier.fit(features[rows], labels, counts).predict(features)
        except th.InfeasibleError:
            return False, 0.0
        true = {
            "precision": chance[flagged].mean() if flagged.any() else 1.0,
            "recall": chance[flagged].sum() / chance.sum(),
            "specificity": (1 - chance[~flagged]).sum() / (1 - chance).sum(),
        }
        return true[keyword.removeprefix("min_")] < limit, true[kept]

    population = f"{name}, {n_rows:,} rows"
    return Case(f"`{keyword}={limit}`", population, trial, kept + " {:.2f}", 400, **quick)


LOGISTIC = LogisticRegression()
SHRUNKEN = LinearSVC(C=1e-4)  # Its scores grow with the number of training rows.
TF_IDF = make_pipeline(TfidfTransformer(), LogisticRegression())
BOOSTING = HistGradientBoostingClassifier(learning_rate=0.3, max_iter=12, max_depth=3)
FOREST = RandomForestClassifier(10, random_state=0)
NEIGHBOURS = KNeighborsClassifier()
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
ONE_PASS = SGDClassifier(max_iter=1, tol=None, random_state=0)  # No two fits have the same scale.

CASES = [
    certified("Logistic regression", LOGISTIC, "min_recall", 0.95),
    certified("Logistic regression", LOGISTIC, "min_precision", 0.9),
    certified("Logistic regression", LOGISTIC, "min_precision", 0.9, n_rows=600),
    certified("Shrunken SVM", SHRUNKEN, "min_recall", 0.95, n_rows=6000, quick=60, least_power=0.6),
    certified("Shrunken SVM", SHRUNKEN, "min_precision", 0.9, n_rows=6000),
    certified("TF-IDF", TF_IDF, "min_recall", 0.95, table=texts, n_rows=5000),
    certified("TF-IDF", TF_IDF, "min_precision", 0.8, table=texts, n_rows=5000),
    certified("Boosting", BOOSTING, "min_recall", 0.95),
    certified("Boosting", BOOSTING, "min_precision", 0.9),
    certified("Random forest", FOREST, "min_recall", 0.9),
    certified("Random forest", FOREST, "min_recall", 0.5),
    certified("Random forest", FOREST, "min_precision", 0.8),
    certified("Nearest neighbours", NEIGHBOURS, "min_recall", 0.9),
    certified("Nearest neighbours", NEIGHBOURS, "min_precision", 0.8),
    certified("Shallow tree", TREE, "min_specificity", 0.8, quick=60, least_power=0.7),
    certified("One pass of SGD", ONE_PASS, "min_recall", 0.9),
    certified(
        "Yes/no features", LOGISTIC, "min_recall", 0.5, table=yes_or_no, quick=60, least_power=0.95
    ),
    certified(
        "Yes/no features as counts", LOGISTIC, "min_recall", 0.9, table=yes_or_no, draw=as_counts
    ),
    certified("Sorted table", LOGISTIC, "min_recall", 0.9, draw=sorted_by_chance),
]
