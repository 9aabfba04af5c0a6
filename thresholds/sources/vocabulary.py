"""What columns' names suggest. A name is weak evidence, so values are always checked too."""

import re
from collections.abc import Iterable


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CERTAIN_TRUTH = _any_of("true truth groundtruth gt actual actuals gold ytrue observed obs")
_TRUTH = _CERTAIN_TRUTH | _any_of("label labels target targets class outcome result y response")
_PREDICTION = _any_of(
    "pred preds predict predicted prediction predictions ypred yhat hat assigned decision "
    "flagged guess estimate output"
)
_SCORE = _any_of(
    "score scores yscore p prob probs proba probas probability probabilities yprob logit logits "
    "confidence conf risk likelihood margin propensity pvalue"
)
_ID = _any_of("id ids uuid index idx row rownum rowid instance key unnamed")
_OTHER = _any_of("weight weights amount price age time timestamp date year fold loss threshold")


def words(name: str) -> list[str]:
    """Split a name: y_true, yTrue and "Y true" are the same two words. RAC1P has no word "p"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return re.findall(r"[^\W\d_]+|\d+(?:[a-z](?![^\W\d_]))?", spaced)


def squeezed(name: str) -> str:
    """Return a name without its case and spacing."""
    return "".join(words(name)) or name


def _has(name: str, vocabulary: frozenset[str]) -> bool:
    parts = words(name)
    return not vocabulary.isdisjoint([*parts, "".join(parts)])


def is_prediction(name: str) -> bool:
    return _has(name, _PREDICTION)


def is_truth(name: str) -> bool:
    return _has(name, _TRUTH) and not _has(name, _PREDICTION | _SCORE)


def is_only_truth(name: str) -> bool:
    """Return whether the whole name says so. `true_nli` and `label_v2` may be anyone's."""
    parts = set(words(name)) - {"ground"}
    return bool(parts) and parts <= _TRUTH


def is_certain_truth(name: str) -> bool:
    """Return whether a name is never that of a prediction, as `label` or `class` may be."""
    return is_only_truth(name) and _has(name, _CERTAIN_TRUTH)


def qualifiers(name: str) -> set[str]:
    """Return the words that say whose prediction a column holds: `old` in `old_predicted_label`."""
    return set(words(name)) - _PREDICTION - _TRUTH


def lists_classes(name: str) -> bool:
    return _has(name, _any_of("labels classes categories names")) and not is_score(name)


def is_score(name: str) -> bool:
    return _has(name, _SCORE)


def is_id(name: str) -> bool:
    return _has(name, _ID) and not is_score(name)


def is_other_measure(name: str) -> bool:
    return _has(name, _OTHER) and not is_score(name)


def count_known(names: Iterable[str]) -> int:
    """Count the cells that read as the names of usual columns."""
    known = (_TRUTH | _PREDICTION | _SCORE | _ID) - {"true"}
    return sum(len(name) < 40 and len(words(name)) <= 3 and _has(name, known) for name in names)
