"""Choose a Spark DataFrame's columns as those of a file are chosen, and give them plain types."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from thresholds.core.errors import InputError, warn
from thresholds.core.text import listing
from thresholds.sources import cells, vocabulary
from thresholds.sources.formats.opening import Field, Source
from thresholds.sources.formats.parts import sample_size
from thresholds.sources.reading import choosing
from thresholds.sources.request import ColumnRoles, Request

NAME = "The table"
_FLOATS = types.FloatType, types.DoubleType


@dataclass(frozen=True)
class Plain:
    """A frame with the columns `label`, `weight` and `group`, and `score` or `pair`.

    A missing value is null, never NaN. `pair` is an array of the two classes' probabilities.
    """

    frame: DataFrame
    chosen: ColumnRoles
    is_ml_vector: bool

    @property
    def has_pair(self) -> bool:
        return "pair" in self.frame.columns


class _Table(Source):
    """A DataFrame, with the members of its structs as further columns."""

    def __init__(self, given: DataFrame) -> None:
        super().__init__(NAME, NAME, list(given.columns), [])
        # By position, since Spark reads dots and backticks in a name as syntax.
        frame = given.toDF(*(f"c{i}" for i in range(len(given.columns))))
        columns = [frame[name] for name in frame.columns]
        for place, own in enumerate(frame.schema):
            for suffix, member in _members(columns[place], own.dataType):
                self.members.setdefault(place, []).append(len(columns))
                self.headings.append(self.headings[place] + suffix)
                columns.append(member.alias(f"c{len(columns)}"))
        self.frame = frame.select(*columns)

    @cached_property
    def sample(self) -> list[list[str]]:
        texts = [
            sql.coalesce(self.frame[field.name].cast("string"), sql.lit(""))
            if isinstance(field.dataType, types.AtomicType)
            else sql.lit("")
            for field in self.frame.schema
        ]
        rows = self.frame.select(*texts).take(sample_size(len(texts)))
        if not rows:
            raise InputError(f"{NAME} has no rows.")
        return [list(column) for column in zip(*rows, strict=True)]


def _members(column: Column, kind: types.DataType) -> Iterator[tuple[str, Column]]:
    if isinstance(kind, types.StructType):
        # Names that differ only in case would be ambiguous to Spark.
        numbered = [types.StructField(f"m{i}", each.dataType) for i, each in enumerate(kind)]
        column = column.cast(types.StructType(numbered))
        for name, field in zip(kind.names, numbered, strict=True):
            inner = list(_members(column[field.name], field.dataType))
            for suffix, member in inner or [("", column[field.name])]:
                yield f".{name}{suffix}", member


def plain_columns(given: DataFrame, request: Request) -> Plain:
    source = _Table(given)
    frame = source.frame
    kinds = [field.dataType for field in frame.schema]
    places = _choose(source, kinds, request)
    names = {role: source.columns[place] for role, place in places.items()}

    def column(role: str) -> tuple[Column, types.DataType, str]:
        return frame[places[role]], kinds[places[role]], names[role]

    kind = kinds[places["score"]]
    read, alias = (_pair, "pair") if _is_pair(kind) else (_number, "score")
    weight = _number(*column("weight")) if "weight" in names else sql.lit(1)
    selected = [
        _label(*column("label")).alias("label"),
        read(*column("score")).alias(alias),
        weight.cast("double").alias("weight"),
        (_group(*column("by")) if "by" in names else sql.lit(None).cast("string")).alias("group"),
    ]
    chosen = ColumnRoles(names["label"], (names["score"],), names.get("weight"), names.get("by"))
    return Plain(frame.select(*selected), chosen, _is_vector(kind))


def _choose(source: Source, kinds: list[types.DataType], request: Request) -> dict[str, int]:
    assert not isinstance(request.label, tuple)  # Spark has no sweep by class.
    if len(request.groupings) > 1:
        raise InputError("In Spark, by takes one column. Join several into one with concat_ws.")
    wanted = {
        "label": request.label,
        "score": request.scores[0] if request.scores else None,
        "weight": request.weight,
        "by": next(iter(request.groupings), None),
    }
    places = {role: source.require(name) for role, name in wanted.items() if name is not None}
    probability = source.find("probability")
    if probability is not None and _is_vector(kinds[probability]):
        places.setdefault("score", probability)  # What a Spark ML classifier writes.
    if "label" not in places:
        places["label"] = choosing.choose_label(source, set(places.values()), request)
    if (score := places.get("score")) is None or not _is_pair(kinds[score]):
        among = [] if score is None else source.members.get(score, [score])
        label, taken = Field(source, places["label"], "label"), {*places.values()} - {*among}
        places["score"] = choosing.ScoreChoice(source, taken, label, request, among).choose(warn)
    lists = {i: name for i, name in enumerate(source.columns) if _is_pair(kinds[i])}
    scores = lists.pop(places["score"], None)
    if scores and (order := next(filter(vocabulary.lists_classes, lists.values()), None)):
        raise InputError(choosing.ordered_by(source, order, scores))
    if places["label"] == places["score"]:
        name = source.columns[places["label"]]
        raise InputError(f"The column {listing([name])} is both the label and a score.")
    return places


def _is_pair(kind: types.DataType) -> bool:
    return _is_vector(kind) or isinstance(kind, types.ArrayType)


def _is_vector(kind: types.DataType) -> bool:
    return type(kind).__name__ == "VectorUDT"


def _without_nan(column: Column, kind: types.DataType) -> Column:
    return sql.when(~sql.isnan(column), column) if isinstance(kind, _FLOATS) else column


def _number(column: Column, kind: types.DataType, name: str) -> Column:
    if isinstance(kind, types.BooleanType):
        return column.cast("tinyint")
    if isinstance(kind, types.DecimalType | types.NullType):
        return column.cast("double")
    if not isinstance(kind, types.NumericType):
        is_plain = isinstance(kind, types.AtomicType)
        raise InputError(
            f"{NAME}: the column {listing([name])} holds {kind.simpleString()} values. "
            + ("Cast it to double." if is_plain else "Select the number in it as a column.")
        )
    return _without_nan(column, kind)


def _pair(column: Column, kind: types.DataType, name: str) -> Column:
    if isinstance(kind, types.ArrayType):
        # Each keeps its type: a float of 0.7, once widened, is less than 0.7.
        return sql.transform(column, lambda each: _number(each, kind.elementType, name))
    from pyspark.ml.functions import vector_to_array

    return sql.when(column.isNotNull(), vector_to_array(column))


def _label(column: Column, kind: types.DataType, name: str) -> Column:
    if not isinstance(kind, types.AtomicType | types.NullType):
        raise InputError(
            f"{NAME}: the column {listing([name])} holds lists or records. Give one value per row."
        )
    if isinstance(kind, (types.BooleanType, types.IntegralType, *_FLOATS)):
        return _without_nan(column, kind)
    return column.cast("string")


def _group(column: Column, kind: types.DataType, name: str) -> Column:
    text = sql.btrim(_label(column, kind, name).cast("string"), sql.lit(cells.SPACES))
    return sql.when(text != "", text)
