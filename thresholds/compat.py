"""Open the pickles of earlier releases.

The first release pickled its objects as they stood, under the paths of their modules. Its internal
classes now serve only to carry their fields, which are rearranged here into version 1 of the plain
state. This module uses only public names, so it needs no change when the package does.
"""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

VERSION = 1
VERSION_KEY = "_state_version"

Fields = dict[str, Any]

# The modules that are gone. Old pickles also name classes in modules that remain, which must stay
# where they are: in `core.binning`, `core.coarse`, `core.tally`, `decide`, `stats` and `estimator`.
_OLD_PATHS = {
    "analysis": [],
    "analysis.accumulator": ["Accumulator", "_Seen"],
    "analysis.binary": ["Sweep"],
    "core.curve": ["Origin", "Projection"],
    "core.inputs": [],
    "core.inputs.batch": ["Rules"],
}
_OLD_SUMS = ("positive_rows", "negative_rows", "tp", "fp", "tp_squares", "fp_squares")


def restore_old_paths() -> None:
    """Let pickle find each name in a module that is gone."""
    for path, names in _OLD_PATHS.items():
        module = sys.modules.setdefault(f"thresholds.{path}", ModuleType(f"thresholds.{path}"))
        vars(module)["__getattr__"] = partial(_old_class, names)


def _old_class(names: list[str], name: str) -> object:
    if name not in names:
        raise AttributeError(name)
    if name == "Accumulator":
        return import_module("thresholds").Accumulator
    return _old_sweep if name == "Sweep" else SimpleNamespace


def _old_sweep(tally: object, origin: object, projection: object) -> object:
    sweep = object.__new__(import_module("thresholds").Sweep)
    sweep.__setstate__(_sweep(vars(tally), vars(origin), projection))
    return sweep


def upgrade(state: Fields) -> Fields:
    """Bring a state of this version or an earlier one to this version."""
    state = dict(state)
    if state.pop(VERSION_KEY, None) is None:
        if "_rules" in state:
            return _accumulator(state)
        if "_fingerprint" in state:
            return _point(state)
    return state


def _fields(old: object) -> Fields | None:
    return None if old is None else vars(old)


def _origin(old: Fields, weighted: bool) -> Fields:
    kept = ("pos_label", "lower_is_positive", "nan_policy", "n_dropped", "label", "score", "weight")
    design = {"weight_kind": old["weight_kind"], "weighted": weighted}
    return {name: old[name] for name in kept} | {"design": design, "dropped": {}}


def _sweep(tally: Fields, origin: Fields, projection: object) -> Fields:
    return {
        "tally": tally | {"positive_rows": origin["positive_rows"]},
        "origin": _origin(origin, weighted=tally["rows"] is not None),
        "projection": _fields(projection),
        "left_out": [None, None],
    }


def _point(old: Fields) -> Fields:
    origin, sample, goal = old["_origin"].__dict__, old["_sample"].__dict__, old["_goal"]
    weighted = origin["weight_kind"] is not None or not old["_has_row_counts"]
    is_by_rows = origin["positive_rows"] is None
    positives = sample["tp"].total + sample["fn"].total
    if goal is not None:
        goal = dict(vars(goal))
        goal["requirements"] = {vars(each)["name"]: each.limit for each in goal["requirements"]}
    data = {
        "origin": _origin(origin, weighted),
        "projection": _fields(old["_projection"]),
        "is_coarse": origin["is_coarse"],
        "n_rows": old["_n_rows"],
        "positive_rows": int(positives) if is_by_rows else origin["positive_rows"],
        "n_samples": old["n_positives"] + old["n_negatives"],
        "score_type": old["_score_type"].name,
        "fingerprint": old["_fingerprint"],
    }
    cells = {cell: vars(sample[cell]) for cell in ("tp", "fp", "fn", "tn")}
    has_set_prevalence = getattr(old["_projection"], "prevalence", None) is not None
    context = {
        "data": data,
        "sample": sample | cells | {"has_set_prevalence": has_set_prevalence},
        "rows_flagged": old["_rows_flagged"],
        "completed": [],
        "goal": goal,
    }
    return {name: old[name] for name in old if not name.startswith("_")} | {"_context": context}


def _accumulator(old: Fields) -> Fields:
    rules, store, seen = (vars(old.pop(name)) for name in ("_rules", "_store", "_seen"))
    del old["_dtype"], old["_has_both_classes"]
    unread = {"n_dropped": 0, "label": None, "score": None, "weight": None}
    pieces = [
        vars(bins) | {"sums": dict(zip(_OLD_SUMS, bins.sums, strict=False))}
        for bins in store["pile"].pieces
    ]
    return old | {
        "_origin": _origin(rules | store | unread, weighted=True),
        "_seen": seen | {"dtypes": [dtype.name for dtype in seen["dtypes"]]},
        "_incomplete": [{"unscored": [], "unlabelled": [], "level": -1}] * 2,
        "_store": {
            "cap": _fields(store["cap"]),
            "lower_is_positive": store["lower_is_positive"],
            "squares": store["squares"],
            "level": store["level"],
            "pieces": pieces,
            "waiting": store["waiting"],
        },
    }
