"""Data for the tests of the page, and a page of every kind."""

import json
import re
from html import unescape

import numpy as np
import pandas as pd

import thresholds as th

LONG = "Europe, Middle East and Africa / enterprise accounts / renewals / tier "
FLOOR = "--min-precision 70%"
SURE = f"{FLOOR} --confidence 95%"
WEIGHTS = "--weight w --weight-kind sampling"

POLICY = (
    "thresholds pick customers.csv --label rated --ignore-label 9 --score sureness "
    "--predicted-class guess --cluster customer --prevalence 40% --min-precision 60% "
    "--confidence 90%"
)

# The flags of `thresholds report`.
KINDS = {
    "plain": f"--score good {FLOOR} --id id",
    "no requirement": "--score good",
    "confident": f"--score good {FLOOR} --confidence 90%",
    "several limits": f"--score good {SURE} --min-recall 50% --min-npv 75% --max-flagged 250",
    "no floor": "--score good --max-fpr 20% --max-flagged-rate 45% --confidence 95%",
    "out of reach": "--score weak --min-precision 97% --min-recall 50% --confidence 95%",
    "projected": "--score good --min-precision 20% --prevalence 3% --volume 100000",
    "grades": f"--score grade {SURE} --threshold 4",
    "lower": f"--score distance --lower-is-positive {FLOOR}",
    "reversed": f"--score distance {FLOOR}",
    "unstated weights": f"--score good {FLOOR} --weight w",
    "frequencies": f"--score good {SURE} --weight times --weight-kind frequency",
    "sampled": f"--score good --min-precision 50% --confidence 95% {WEIGHTS}",
    "sampled at random": f"--score good {SURE} --weight times --weight-kind sampling",
    "strata": f"--score good --min-precision 50% --confidence 95% {WEIGHTS} --strata 0.4 "
    "--strata 0.8",
    "empty stratum": f"--score grade --min-precision 50% --confidence 95% {WEIGHTS} --strata 2.2 "
    "--strata 2.8 --strata 4",
    "sampled groups": f"--score good --min-recall 50% --confidence 95% {WEIGHTS} --by region",
    "clusters": f"--score good {SURE} --min-recall 40% --cluster customer",
    "no clusters": f"--score good {SURE} --no-cluster",
    "repeated ids": f"--score good {FLOOR}",
    "few clusters": f"--score good {SURE} --cluster region",
    "clustered groups": f"--score good {FLOOR} --cluster customer --by region",
    "unscored": f"--score gappy {FLOOR} --keep-unscored",
    "dropped scores": "--score gappy --min-recall 60% --drop-missing",
    "dropped labels": f"--score good --label reviewed {FLOOR} --drop-missing",
    "dropped in groups": "--score gappy --min-recall 60% --drop-missing --by region",
    "emptied group": f"--score partial {FLOOR} --threshold 0.7 --drop-missing --by region",
    "groups": f"--score good {FLOOR} --by region",
    "groups and no requirement": "--score good --by region",
    "confident groups": f"--score good {SURE} --min-recall 30% --by region",
    "more groups than fit": "--score good --max-fpr 60% --by shop",
    "models": f"--score weak --score good --score grade {FLOOR} --by region --id id",
    "models with gaps": f"--score gappy --score good {FLOOR} --drop-missing",
    "costs": "--score weak --score good --cost-fp 149.99 --cost-fn 20",
    "value": f"--score good {FLOOR} --value amount --by region --volume 5000",
    "ranked by value": "--score sureness --score good --value amount --rank-by-value "
    "--cost-fp 9 --cost-fn value",
    "predicted class": f"--score sureness --predicted-class guess {FLOOR} "
    "--label rated --ignore-label 9",
    "selective": f"--score sureness --predicted-class guess --selective {SURE}",
    "crossed groups": f"--score good {FLOOR} --by region --by visit",
    "labels by id": f"--score good {FLOOR} --labels shuffled.csv --label truth "
    "--id shop --id visit",
    "labels in order": f"--score good {FLOOR} --labels ordered.csv --label truth --same-order",
    "given": f"--score good {SURE} --threshold 0.7 --cost-fp 1 --cost-fn 3",
    "certified for F1": f"--score good {SURE} --maximize f1",
    "policy": "--policy policy.json",
    "coarse": f"--score good {SURE} --max-thresholds 60",
}


def report_command(kind):
    """The command for a kind, or for some flags. Only customers.csv has ids that repeat."""
    flags = KINDS.get(kind, kind)
    has_ids = "cluster" in flags or kind in ("policy", "repeated ids")
    label = "" if "--label" in flags or "--policy" in flags else "--label label"
    return f"thresholds report {'customers.csv' if has_ids else 'rows.csv'} {flags} {label}"


def rows(seed=0, n=700):
    rng = np.random.default_rng(seed)
    customer = rng.integers(90, size=n)
    label = rng.random(n) < rng.uniform(0.1, 0.6, 90)[customer]
    logit = rng.normal(size=n) + 2 * label + rng.normal(size=90)[customer] / 2 - 1
    good = (1 / (1 + np.exp(-logit))).round(4)
    region = np.array([f"{LONG}1", f"{LONG}2", "US"])[rng.integers(3, size=n)]
    return pd.DataFrame(
        {
            "id": [f"{LONG}{row}" for row in range(n)],
            "label": label.astype(int),
            "reviewed": np.where((good > 0.6) | (rng.random(n) < 0.8), label, np.nan),
            "good": good,
            "weak": (logit + 2 * rng.normal(size=n)).round(3),
            "grade": np.ceil(5 * good),
            "distance": (1 - good).round(4) / 1000,
            "gappy": np.where(label & (rng.random(n) < 0.2), np.nan, good),
            "partial": np.where(region == "US", np.nan, good),
            "w": np.where(good < 0.4, 6.5, np.where(good < 0.8, 2.2, 1)),
            "guess": (good >= 0.5).astype(int),
            "sureness": np.maximum(good, 1 - good).round(4),
            "rated": np.where(np.arange(n) % 9, label, 9),
            "times": rng.integers(1, 4, n),
            "customer": customer,
            "region": region,
            "shop": np.arange(n) % 220,
            "visit": np.arange(n) // 220,
            "amount": rng.lognormal(3, 2, n).round(2),
        }
    )


def three_groups():
    """At a threshold of 1 each is right on 52 of 60: only together do they prove 80%."""
    labels = ([1] * 52 + [0] * 68) * 3
    scores = ([1] * 60 + [0] * 60) * 3
    return th.sweep_groups(labels, scores, ["a"] * 120 + ["b"] * 120 + ["c"] * 120)


def data_of(html):
    return json.loads(re.search(r'id="data">(.*?)</script>', html).group(1))


def words_of(html):
    body = re.sub(r"<(script|style)\b.*?</\1>|<[^>]+>", "", html, flags=re.DOTALL)
    return " ".join(unescape(body).split())


def verdict_of(html):
    return words_of(html[html.index('<div id="verdict">') : html.index("</header>")])
