"""When two labels or two names are one: for arrays, tables, policies and label plans.

There are two rules. Two labels need only be told from each other, so `label_key` ignores case,
spacing and the way a number is written. The names of groups and classes may be many and close,
such as "007" and "7", so `group_key` ignores only what a library changes in passing them on.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from unicodedata import normalize

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing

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

NO_GROUP = "(no group)"  # the key of the rows that have none
CROSS = " / "  # between the parts of a name from several columns

_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
_LONG_FRACTION = re.compile(r"-?\d{1,8}\.\d{5,}(?:e-\d\d)?")
_MOMENT = re.compile(
    r"(\d{4}-\d\d-\d\d)[T ](\d\d)(:\d\d)?(:\d\d)?(?:(\.\d*[1-9])0*|\.0+)?(?:Z|\+00(?::?00)?)?"
)
_BOOLEAN_NAMES = {"true": "True", "false": "False"}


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


def group_key(name: object) -> str:
    """Write a name as text, the same from any source. Stored policies hold these keys.

    "7.0" is 7, and a date at midnight is the date. "007" and "1.10" stay as they are, since no
    library writes a number that way.
    """
    if name is None:
        return NO_GROUP
    text = str(int(name) if isinstance(name, float) and name.is_integer() else name)
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    if moment := _MOMENT.fullmatch(text):
        day, hour, minute, second, fraction = moment.groups("")
        time = f" {hour}{minute or ':00'}{second or ':00'}{fraction}"
        return day + time.removesuffix(" 00:00:00")
    return _BOOLEAN_NAMES.get(text, text)


def match_keys(names: Iterable[Hashable], keys: Iterable[str]) -> dict[Hashable, str]:
    """Find each name's key among these, if it has one.

    Failing its own, a name takes the only key that another source could have made of it: one
    without stray spaces, or the same moment in another zone.
    """
    exact = set(keys)
    alike = defaultdict(list)
    for key in exact:
        alike[_sourceless(key)].append(key)
    found = {}
    for name in names:
        key = group_key(name)
        matches = [key] if key in exact else alike[_sourceless(key)]
        if len(matches) == 1:
            found[name] = matches[0]
    return found


def _sourceless(key: str) -> str:
    """Strip a key of what its source may have added: spaces, a time zone, or extra digits."""
    if CROSS in key:
        return CROSS.join(map(_sourceless, key.split(CROSS)))
    text = key.strip(SPACES).replace("\xa0", " ")
    if _MOMENT.match(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            text = str(moment.astimezone(UTC) if moment.tzinfo else moment)
    if _LONG_FRACTION.fullmatch(text) and float(np.float32(text)) == float(text):
        text = str(np.float32(text))  # Python widens a float32 0.1 to 0.10000000149011612.
    return _BOOLEAN_NAMES.get(text.lower()) or group_key(text or None)


def require_distinct_keys(names: Iterable[object], kinds: str) -> None:
    """Refuse two names that a policy or a table could not tell apart."""
    seen: dict[str, object] = {}
    for name in names:
        if (key := group_key(name)) in seen:
            raise InputError(
                f"The {kinds} {listing([seen[key], name])} differ but are written alike, as "
                f"{listing([key])}. Spell them one way if they are the same, or rename one."
            )
        seen[key] = name


def look_alikes(names: Iterable[str]) -> list[str]:
    """Return the first two names that differ only in case, in width or in an accent's encoding."""
    seen: dict[str, str] = {}
    for name in names:
        if (twin := seen.setdefault(normalize("NFKC", name).casefold(), name)) != name:
            return [twin, name]
    return []
