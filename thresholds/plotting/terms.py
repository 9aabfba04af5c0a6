"""Reword a plot for a paper on a diagnostic test, or for accepting confident predictions."""

import re
from typing import Literal

from thresholds.core.text import capitalised

Terms = Literal["clinical"] | None  # what a user can ask for
Vocabulary = Terms | Literal["selective"]

# A paper reports these in place of the error rates, even where an axis shows an error rate.
CLINICAL_COMPLEMENTS = {"fpr": "specificity", "fnr": "recall"}
# Where several phrases fit, the longest is taken.
_CLINICAL = {
    "average precision": "average precision",
    "precision": "PPV",
    "precision (share of flagged that are positive)": "positive predictive value (PPV)",
    "recall": "sensitivity",
    "recall (share of positives caught)": "sensitivity",
    "fpr": "1 \N{MINUS SIGN} specificity",
    "false positive rate": "1 \N{MINUS SIGN} specificity",
    "false positive rate (share of negatives flagged)": "1 \N{MINUS SIGN} specificity",
    "miss rate": "1 \N{MINUS SIGN} sensitivity",
    "miss rate (share of positives missed)": "1 \N{MINUS SIGN} sensitivity",
    "npv": "NPV",
    "ROC AUC": "AUC",
    "positives": "cases",
    "negatives": "controls",
    "caught (TP)": "true positives",
    "missed (FN)": "false negatives",
    "false alarms (FP)": "false positives",
    "rightly left alone (TN)": "true negatives",
    "false alarm": "false positive",
    "miss": "false negative",
    "misses against false alarms": "false negatives against false positives",
    "flag": "positive if",
    "flag when": "positive if",
    "flags": "positive if",
    "flags nothing": "gives no positive test",
    "flagged": "test positive",
    "not flagged": "test negative",
    "share flagged": "share testing positive",
    "share of all items flagged": "share testing positive",
    "flag nothing": "treat none",
    "flag everything": "treat all",
    "flag by score": "treat by risk",
    "true positives per 100 items": "true positives per 100 patients",
    "predicted probability": "predicted risk",
    "share that are positive": "observed risk",
}
_SELECTIVE = {
    "recall (share of positives caught)": "recall (share of right ones accepted)",
    "false positive rate": "false positive rate",
    "false positive rate (share of negatives flagged)": "share of wrong ones accepted",
    "positive": "right",
    "negative": "wrong",
    "positives": "right predictions",
    "negatives": "wrong predictions",
    "true positives": "true positives",
    "caught (TP)": "right, accepted",
    "missed (FN)": "right, held back",
    "false alarms (FP)": "wrong, accepted",
    "rightly left alone (TN)": "wrong, held back",
    "flag": "accept",
    "flags": "accepts",
    "flagged": "accepted",
    "not flagged": "held back",
    "share flagged": "coverage",
    "share of all items flagged": "coverage",
}


def in_terms(terms: Vocabulary, text: str) -> str:
    """Reword some of our own text. Add the user's names afterwards, as one may be "recall"."""
    if terms is None:
        return text
    table = _CLINICAL if terms == "clinical" else _SELECTIVE
    phrases = table | {capitalised(ours): capitalised(new) for ours, new in table.items()}
    any_phrase = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{any_phrase})(?!\w)", lambda found: phrases[found[0]], text)
