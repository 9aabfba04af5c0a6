"""What the text of one cell means. The patterns suit both Python and DuckDB."""

import math
import re
from collections.abc import Iterable

from thresholds.inputs import spelling
from thresholds.sources.workspace import literal

SPACES = spelling.SPACES

MISSING = frozenset(
    {"", "na", "n/a", "<na>", "nan", "-nan", "null", "(null)", "\\n", "?", "."}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#spill!", "#calc!"}
)
# Missing among numbers, but a label may well be "none" or "-".
MAYBE_MISSING = frozenset({"none", "nil", "missing", "undefined", "-", "--", "\u2013", "\u2014"})

# Spaces, and the quotes or ="..." that keep a spreadsheet from touching a cell.
PADDING = SPACES + "'\"="
# A typeset minus and the full-width characters of East Asian keyboards, and what they stand for.
PLAIN = "-0123456789.%-"
MINUS = "\u2212"
FANCY = MINUS + "".join(chr(ord(plain) + 0xFEE0) for plain in PLAIN[1:])

_TAIL = r"(?:e[+-]?[0-9]+|[ \xa0" + "\u202f" + r"]?%)?"
_GAP = r" '\xa0" + "\u2009\u202f\u2019"


def _number_pattern(point: str, thousands: str) -> str:
    gap = f"[{thousands}{_GAP}]"
    lakhs = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}|" if thousands == "," else ""  # 1,23,456
    whole = rf"(?:[0-9]+|{lakhs}[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+){_TAIL}"


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
SEPARATORS = {".": f"[,{_GAP}]", ",": f"[.{_GAP}]"}
# [0.93], tensor(0.93, device='cuda:0'), np.float32(0.93). Not (0.93), an accountant's minus.
WRAPPED = (
    r"^(?:(?:tensor|array|decimal|tf\.tensor|(?:np|numpy)\.\w+)\(\[*|\[+) *['\x22]?"
    r"([^ ,'\x22\[\]()]+)['\x22]? *\]*(?:(?: *, *\w+=.*)?\))?$"
)

_NUMBER = {mark: re.compile(pattern) for mark, pattern in NUMBER.items()}
_WRAPPED = re.compile(WRAPPED)
_UNFANCY = str.maketrans(FANCY, PLAIN)


def _bare(cell: str) -> str:
    text = cell.strip(PADDING).lower().translate(_UNFANCY)
    wrapped = _WRAPPED.match(text)
    return wrapped[1] if wrapped else text


def is_missing(cell: str) -> bool:
    text = _bare(cell)
    return text in MISSING or text in MAYBE_MISSING


def number(cell: str) -> float | None:
    """Return the number that a cell seems to hold. Whole columns are parsed in SQL instead."""
    text = _bare(cell)
    if text.lstrip("+-") in ("inf", "infinity"):
        return -math.inf if text.startswith("-") else math.inf
    for mark, pattern in _NUMBER.items():
        if pattern.fullmatch(text):
            digits = re.sub(SEPARATORS[mark], "", text).replace(",", ".")
            return float(digits.replace("%", "e-2"))
    return None


def is_word(cell: str) -> bool:
    return number(cell) is None and not is_missing(cell)


def label_value(cell: str) -> bool | int | float | str | None:
    """Return the label in a cell without what its writer put around it, or None for none."""
    text = _bare(cell)
    if text in MISSING or re.fullmatch(r"\d+:\?", text):  # Weka writes 1:? for no label.
        return None
    if not isinstance(value := spelling.label_value(text), str):
        return value
    if (written := number(text)) is not None:  # in another notation, such as 1,0
        return int(written) if written.is_integer() else written
    word = cell.strip(SPACES)
    is_quoted = len(word) > 2 and word[0] == word[-1] and word[0] in "'\""
    return word[1:-1].strip(SPACES) if is_quoted else word


def merge_labels(cells: Iterable[str], many: bool) -> tuple[list[int], list[object]]:
    """Return each cell's code, -1 for missing, and the label that each code stands for.

    "None" and "-" are labels only beside other words: one other, or any number if `many`.
    """
    read = [label_value(cell) for cell in cells]
    keys = ["" if value is None else spelling.label_key(value) for value in read]
    # In reverse, so that a label keeps its first spelling.
    labels = {k: v for k, v in zip(keys[::-1], read[::-1], strict=True) if v is not None}
    sure = {key: value for key, value in labels.items() if key not in MAYBE_MISSING}
    if not any(isinstance(value, str) for value in sure.values()) or (len(sure) >= 2 and not many):
        labels = sure
    if not all(isinstance(value, bool) for value in labels.values()):
        labels = {k: int(v) if isinstance(v, bool) else v for k, v in labels.items()}
    order = sorted(labels, key=lambda key: (isinstance(labels[key], str), labels[key]))
    codes = {key: code for code, key in enumerate(order)}
    return [codes.get(key, -1) for key in keys], [labels[key] for key in order]


# A spreadsheet would run a cell that starts with one of these.
_STARTS = "=+-@\t\r\n"
_NEGATIVE_NUMBER = f"(?i)-(?:{NUMBER['.']}|{NUMBER[',']}|inf|infinity)"


def defused(cell: object, mark: str = "'") -> object:
    """Mark a cell as text, if it starts like a formula and is no negative number."""
    if not isinstance(cell, str) or not cell.startswith(tuple(_STARTS)):
        return cell
    return cell if re.fullmatch(_NEGATIVE_NUMBER, cell) else mark + cell


def defused_sql(text: str, mark: str) -> str:
    starts = " OR ".join(f"starts_with({text}, {literal(each)})" for each in _STARTS)
    is_number = f"regexp_full_match({text}, {literal(_NEGATIVE_NUMBER)})"
    return (
        f"CASE WHEN ({starts}) AND NOT {is_number} THEN {literal(mark)} || {text} ELSE {text} END"
    )
