"""What people type first, and errors that lead from there to the right call."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

from thresholds.core.errors import InputError
from thresholds.core.text import listing, suggestion

Public = TypeVar("Public", bound=Callable[..., Any])

# Our names, each with those that other tools have for it and that spelling alone would not find.
_KNOWN_AS = {
    "roc_auc": "auc auroc roc area roc_auc_score c_statistic",
    "roc_auc_interval": "ci auc_ci auc_interval confidence_interval",
    "interval": "ci conf_int confint confidence_interval",
    "average_precision": "ap pr_auc auc_pr aupr auprc",
    "equal_error_rate": "eer",
    "pick": "best best_threshold optimal optimal_threshold optimize tune find_threshold",
    "at": "confusion confusion_matrix metrics evaluate",
    "to_frame": "df to_pandas to_polars to_df to_csv roc_curve precision_recall_curve",
    "threshold": "cutoff cut_off",
    "thresholds": "cutoffs at",
    "confidence_level": "confidence conf conf_level level ci alpha",
    "maximize": "metric objective optimize scoring",
    "y_true": "y label labels truth target",
    "y_score": "score scores y_pred y_prob y_proba probabilities",
    "sample_weight": "weight weights",
    "weight": "sample_weight",
    "value": "amount amounts money",
    "pos_label": "positive positive_class",
    "lower_is_positive": "direction reverse greater_is_better",
    "groups": "by",
    "by": "group groups",
    "rng": "seed random_state",
    "n_resamples": "n_boot n_bootstraps",
}
_FOR_A_TABLE = {
    "sweep": 'th.sweep_table(table, label="...", score="...")',
    "sweep_groups": 'th.sweep_table(table, label="...", score="...", by="...")',
    "sweep_classes": 'th.sweep_classes(frame["label"], frame[["cat", "dog"]])',
    "compare": 'th.compare(frame["label"], frame[["old", "new"]])',
    "Accumulator.update": 'update(frame["label"], frame["score"])',
}


def hint(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice that was meant, with a leading space; or nothing."""
    choices, folded = list(choices), word.casefold()
    meant = [f"min_{folded}", f"max_{folded}"]
    meant += [ours for ours, others in _KNOWN_AS.items() if folded in others.split()]
    found = [each for each in meant if each in choices]
    return f" Did you mean {listing(found[:1])}?" if found else suggestion(word, choices)


def guided(public: Public) -> Public:
    """Make a public function, or a class's methods and attributes, explain a wrong use."""
    if not isinstance(public, type):
        return cast(Public, _guided_function(public))
    for name, member in list(vars(public).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(public, name, _guided_function(member))
    setattr(public, "__getattr__", _no_attribute)  # noqa: B010 (unseen by type checkers)
    return public


def _no_attribute(owner: object, name: str) -> object:
    if name.startswith("_") or hasattr(type(owner), name):  # a protocol, or a property that failed
        return object.__getattribute__(owner, name)
    near = hint(name, (each for each in dir(owner) if not each.startswith("_")))
    # With `name` set, Python adds no second suggestion.
    raise AttributeError(f"{type(owner).__name__} has no attribute {name!r}.{near}", name=name)


def _guided_function(function: Callable[..., Any]) -> Callable[..., Any]:
    signature, name = inspect.signature(function), function.__qualname__
    own = [each for each in signature.parameters.values() if each.name != "self"]
    n_self, for_a_table = len(signature.parameters) - len(own), _FOR_A_TABLE.get(name)
    not_a_table = (
        f"{name}() takes the labels and the scores themselves, as arrays or columns. "
        f"For a table, call {for_a_table}."
    )

    @wraps(function)
    def checked(*arguments: object, **keywords: object) -> object:
        given = arguments[n_self:]
        has_table = for_a_table and any(map(_is_table, [*given[:1], keywords.get("data")]))
        names_columns = has_table and any(isinstance(each, str) for each in given[1:])
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            if names_columns or (has_table and len(given) < 2):
                raise TypeError(not_a_table) from None
            raise TypeError(f"{name}(){_misfit(own, keywords, error)}") from None
        if names_columns:
            raise InputError(not_a_table)
        return function(*arguments, **keywords)

    return checked


def _misfit(own: list[inspect.Parameter], keywords: Iterable[str], error: TypeError) -> str:
    names = [each.name for each in own]
    shown = [each.name + "=" * (each.kind is each.KEYWORD_ONLY) for each in own]
    takes = f" It takes {', '.join(shown) or 'no argument'}."
    for keyword in (keyword for keyword in keywords if keyword not in names):
        if keyword in ("by", "groups") and "y_score" in names and "groups" not in names:
            takes = " For groups, call th.sweep_groups(y, score, groups)."
        return f" got an unexpected keyword argument {keyword!r}.{hint(keyword, names) or takes}"
    return f": {error}.{takes}"


def _is_table(value: object) -> bool:
    return isinstance(value, str | os.PathLike | Mapping) or hasattr(type(value), "columns")
