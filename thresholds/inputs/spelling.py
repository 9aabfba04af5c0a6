"""When two labels are one, and which words mean yes and no: for arrays, tables and label plans.

The names of groups are not labels, and stay as they are written: see `names`.
"""

import re
from collections.abc import Iterable

# Of any width. Around a label or a name, they are no part of it.
SPACES = " \t\r\n\u00a0\u2009\u202f\u200b\u3000\ufeff"

# Each pair is the keys of (no, yes). False and true have the keys of 0 and 1.
KNOWN_PAIRS = (
    ("0", "1"),
    ("-1", "1"),
    ("no", "yes"),
    ("n", "y"),
    ("f", "t"),
    ("negative", "positive"),
    ("neg", "pos"),
)

_MEANINGS = {key: key == pair[1] for pair in KNOWN_PAIRS for key in pair}
_BOOLEANS = {"true": True, "false": False}
_WHOLE = re.compile(r"([+-]?[0-9]{1,30})(?:\.0+)?")
_DECIMAL = re.compile(r"[+-]?[0-9]{1,30}(?:\.[0-9]+)?(?:e[+-]?[0-9]{1,2})?")
_WORD_BREAK = re.compile(r"(?<=\w)[\s_-](?=\w)")


def label_value(text: str) -> bool | int | float | str:
    """Return the boolean or the number that a text spells, or else the text, stripped."""
    text = text.strip(SPACES).strip()
    lowered = text.lower()
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if _DECIMAL.fullmatch(lowered):
        number = float(text)
        return int(number) if number.is_integer() else number
    return _BOOLEANS.get(lowered, text)


def label_key(label: object) -> str:
    """Return the text that all spellings of one label share.

    "Not spam " and "not_spam" are one label, and so are 1, "1.0", "01", True and "TRUE".
    """
    value = label_value(str(label))
    if isinstance(value, str):
        return _WORD_BREAK.sub("_", value.casefold())
    return str(int(value) if isinstance(value, bool) else value)


def meaning(label: object) -> bool | None:
    """Return True for a word for yes, False for a word for no, and None for any other label."""
    return _MEANINGS.get(label_key(label))


def known_pair(labels: Iterable[object]) -> tuple[str, str] | None:
    """Return the keys of no and yes, if one pair holds every label. -1 beside 0 is in none."""
    keys = set(map(label_key, labels))
    return next((pair for pair in KNOWN_PAIRS if keys <= set(pair)), None)
