"""Give each role its column: the one that the request names, or else one that is beyond doubt.

Only the labels and the scores are ever chosen, by their names and a sample of their values. Where
two columns could fill a role, the user is asked.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, combinations, pairwise

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.tally import Array
from thresholds.core.text import listing, on_command_line, option, printable, table
from thresholds.inputs.class_columns import families, is_complete, stem_of, without_affixes
from thresholds.inputs.groups import one_or_all
from thresholds.inputs.labels import split_labels
from thresholds.inputs.positive_class import ClassColumns, TwoClasses, looks_like_confidence
from thresholds.inputs.spelling import KNOWN_PAIRS, known_pair, label_key
from thresholds.sources import cells, vocabulary
from thresholds.sources.formats.opening import Field, Kind, Source, amount_field
from thresholds.sources.reading.dates import time_field
from thresholds.sources.reading.loading import label_coding, load
from thresholds.sources.request import ColumnName, ColumnRoles, Request
from thresholds.sources.workspace import Workspace

_FEW_VALUES = 10  # the most that a column of labels is taken to have
_SHOWN = 12  # the most choices that an error lists


class Plan:
    """The field for each role."""

    def __init__(self, sources: list[Source]) -> None:
        self.sources = sources
        self.labels: list[Field] = []
        # Pairs of a column and its copy in another source, which must agree with it.
        self.copies: list[tuple[Field, Field]] = []
        self.is_label_named = False
        self.scores: dict[str, Field] = {}
        self.weight: Field | None = None
        self.by: list[Field] = []
        self.cluster: Field | None = None
        self.value: Field | None = None
        self.time: Field | None = None
        self.ids: list[Field] = []
        self.predicted: list[Field] = []  # one for each score, if they are confidences
        self.classes: tuple | None = None

    @property
    def multilabel(self) -> bool:
        return len(self.labels) > 1

    def fields(self, source: Source) -> list[Field]:
        fields = [*self.labels, *self.scores.values(), self.weight, *self.by, self.cluster]
        fields += [self.value, self.time, *self.ids, *self.predicted, *chain(*self.copies)]
        return [field for field in fields if field and field.source is source]

    def first_of(self, fields: Sequence[Field]) -> Field:
        """Return the first of several sources' fields, and record that the others must agree."""
        self.copies += [(fields[0], copy) for copy in fields[1:]]
        return fields[0]

    def taken(self, source: Source) -> set[int]:
        return {field.column for field in self.fields(source)}

    def chosen(self) -> ColumnRoles:
        labels = tuple(field.name for field in self.labels)
        return ColumnRoles(
            label=labels if self.multilabel else labels[0],
            scores=tuple(self.scores),
            weight=self.weight.name if self.weight else None,
            by=one_or_all([field.name for field in self.by]),
            cluster=self.cluster.name if self.cluster else None,
            value=self.value.name if self.value else None,
            classes=self.classes,
            score_columns=tuple(field.name for field in self.scores.values()),
            label_source=self.sources.index(self.labels[0].source),
            predicted_class=self.predicted[0].name if self.predicted else None,
            label_in_doubt=not (self.is_label_named or vocabulary.is_certain_truth(labels[0]))
            and any(map(vocabulary.is_prediction, self.labels[0].source.headings)),
        )


def make_plan(
    models: list[Source], truth: Source | None, request: Request, space: Workspace
) -> Plan:
    """Find what the request names first, so that the rest is chosen among what remains."""
    if request.selective and len(models) > 1:
        raise InputError(
            f"{option('selective')} is for one model, since each is right on different rows. "
            "Give one file at a time."
        )
    plan = Plan([*models, truth] if truth else models)
    plan.ids = [Field(s, s.require(name), "text") for s in plan.sources for name in request.ids]
    if request.predicted_class is not None:
        plan.predicted = [Field(s, s.require(request.predicted_class), "label") for s in models]
    if request.weight is not None:
        found = _all(plan.sources, request.weight, "number")
        plan.weight = plan.first_of([field for field in found if field.name == found[0].name])
    plan.by = [_all(plan.sources, name, "text")[0] for name in request.groupings]
    if len({field.name for field in plan.by}) < len(plan.by):
        raise InputError(f"A column is given more than once with {option('by')}.")
    if request.cluster is not None:
        advice = (
            f" Name the ids with {option('cluster')}, or give {option('cluster', False)} if these "
            "rows are independent."
        )
        plan.cluster = _all(plan.sources, request.cluster, "text", advice)[0]
    if request.value is not None:
        found = _all(plan.sources, request.value, "number")
        plan.value = plan.first_of([amount_field(each.source, each.column) for each in found])
    if request.time is not None:
        when = _all(plan.sources, request.time, "time")[0]
        plan.time = time_field(when.source, when.column, request.time_format)
    named = _named_scores(models, request.scores)
    scores = [field for fields in named for field in fields]
    plan.scores = {field.alias: field for field in scores}
    _plan_labels(plan, [truth] if truth else models, request)
    if not (request.selective or plan.multilabel or len(models) > 1 or len(named) > 1):
        _offer_selective(plan, models[0], [field.column for field in scores], request)
    if plan.multilabel:
        scores = _multilabel_scores(plan, models[0], named)
    elif request.classes:
        scores = _class_scores(plan, models[0], named, request, space)
    else:
        wanted = [(fields[0].source, fields) for fields in named] or [(s, []) for s in models]
        scores = []
        for source, fields in wanted:
            among = [field.column for field in fields]
            taken = plan.taken(source) - set(among)
            column = _ScoreChoice(source, taken, plan.labels[0], request, among).choose(space.note)
            scores.append(Field(source, column, "number"))
    plan.scores = _model_names(scores)
    for score in scores:
        check_list_order(score, plan.labels)
    if request.same_order:  # Any ids must then bear the order out.
        for name in filter(vocabulary.is_id, models[0].columns):
            sources = [source for source in plan.sources if name in source.columns]
            plan.first_of([Field(s, s.columns.index(name), "text") for s in sources])
    if truth:
        _note_unused_labels(plan, models, space)
    _check_roles(plan)
    if 0 < len(plan.predicted) < len(plan.scores) and not request.selective:
        raise InputError(
            f"{option('predicted_class')} goes with one score in each file. "
            "Give each model a file of its own."
        )
    return plan


def _offer_selective(plan: Plan, source: Source, scores: list[int], request: Request) -> None:
    """Ask, where several classes have a column of predictions and no score of their own."""
    label, taken = plan.labels[0], plan.taken(source)
    columns = [field.column for field in plan.predicted]
    if not columns:
        names = enumerate(source.headings)
        columns = [i for i, name in names if i not in taken and _may_name_a_prediction(name)]
    if not columns:
        return
    truth = Profile(label.source, label.column, request)
    profiles = (Profile(source, column, request) for column in columns)
    found = [each for each in profiles if len(each.labels & truth.labels - cells.MAYBE_MISSING) > 2]
    if not found or (
        not plan.predicted and _class_families(source, taken - {*scores}, (), truth.written)
    ):
        return
    settings: dict[str, object] = {} if plan.predicted else {"predicted_class": found[0].spelling}
    settings["selective"] = True
    remedy = (" " if on_command_line() else ", ").join(option(*item) for item in settings.items())
    conflicts = {"classes": request.classes, "pos_label": request.pos_label is not None}
    conflicts["value"] = request.value is not None
    if left_out := [option(keyword) for keyword, is_given in conflicts.items() if is_given]:
        remedy += f" in place of {' and '.join(left_out)}"
    raise ColumnDoubt(
        f"{source.name}: {listing([found[0].name])} predicts one of several classes: "
        f"{listing(truth.written)}. To find how confident a prediction must be to be accepted, "
        f"give {remedy}.",
        settings if len(found) == 1 and not left_out else None,
    )


def _check_roles(plan: Plan) -> None:
    roles = {"the label": plan.labels, "the predicted class": plan.predicted}
    roles["a score"] = list(plan.scores.values())
    for (role, fields), (other_role, others) in combinations(roles.items(), 2):
        places = {(other.source, other.column) for other in others}
        if both := [field.name for field in fields if (field.source, field.column) in places]:
            raise InputError(f"The column {listing(both[:1])} is both {role} and {other_role}.")


def _all(sources: list[Source], wanted: ColumnName, kind: Kind, advice: str = "") -> list[Field]:
    """Return the column in each source that has it. One of them must."""
    found = [Field(s, c, kind) for s in sources if (c := s.find(wanted)) is not None]
    if not found:
        sources[0].require(wanted, advice)
    return found


def _named_scores(models: list[Source], names: tuple[ColumnName, ...]) -> list[list[Field]]:
    """Find each name's column in each source, or its members if it is a list or record."""
    named: list[list[Field]] = []
    for name in names:
        found = [[Field(s, c, "number") for c in _members(s, name)] for s in models]
        if not any(found):
            models[0].require(name)
        named += filter(None, found)
    for source in models:
        columns = [field.name for fields in named for field in fields if field.source is source]
        if names and not columns:
            source.require(names[0], f" Repeat {option('score')} to name each file's own.")
        if repeated := [name for name, count in Counter(columns).items() if count > 1]:
            raise InputError(f"The score {listing(repeated)} is given more than once.")
    return named


def _members(source: Source, name: ColumnName) -> list[int]:
    if (column := source.find(name)) is not None:
        return source.members.get(column, [column])
    return [i for i, heading in enumerate(source.headings) if heading.startswith(f"{name}.")]


def _model_names(scores: list[Field]) -> dict[str, Field]:
    """Key the scores by the shortest kind of name that tells all the models apart."""
    for template in ("{column}", "{stem}", "{stem}:{column}", "{path}", "{path}:{column}"):
        names = [
            template.format(column=field.name, stem=field.source.stem, path=field.source.name)
            for field in scores
        ]
        if len(set(names)) == len(names):
            return dict(zip(names, scores, strict=True))
    raise InputError(f"{scores[0].source.name} is given more than once.")


def _plan_labels(plan: Plan, sources: list[Source], request: Request) -> None:
    if request.label is not None:
        names = request.label if isinstance(request.label, tuple) else (request.label,)
        hint = f" If the labels are in another file, give {option('labels')} and {option('id')}."
        found = [_all(sources, n, "label", hint if request.labels is None else "") for n in names]
    else:
        likely = [s for s in sources if _label_candidates(s, plan.taken(s), request)]
        columns = {s: _choose_label(s, plan.taken(s), request) for s in likely or sources}
        found = [[Field(source, column, "label") for source, column in columns.items()]]
    plan.labels = [plan.first_of(fields) for fields in found]
    plan.is_label_named = request.label is not None
    if len({field.name for field in plan.labels}) < len(plan.labels):
        raise InputError(f"A column is given more than once with {option('label')}.")


def _note_unused_labels(plan: Plan, models: list[Source], space: Workspace) -> None:
    label = plan.labels[0]
    for source in models:
        if label.name in source.headings and label.name not in plan.scores:
            space.note(
                f"The labels come from {label.source.name}; "
                f"the column {listing([label.name])} of {source.name} is not used."
            )


def _only_family(source: Source, families: list[dict], classes: Sequence) -> dict:
    if len(families) == 1:
        return families[0]
    firsts = [source.columns[next(iter(family))] for family in families]
    problem = (
        f"several sets of columns, starting with {listing(firsts)}, are"
        if families
        else "no set of columns is"
    )
    raise InputError(
        f"{source.name}: {problem} named after the classes {listing(classes)}. "
        f"Give {option('score')} once for each class, in that order. "
        f"The columns are {listing(source.columns, 20)}."
    )


def _class_scores(
    plan: Plan, source: Source, named: list[list[Field]], request: Request, space: Workspace
) -> list[Field]:
    label, scores = plan.labels[0], [field for fields in named for field in fields]
    seen = label_coding(load([label], None, space), [label], many=True).values
    classes = [each for each in seen if not request.provenance.ignores(each)]
    among = [field.column for field in scores]
    families = _class_families(source, plan.taken(source), among, classes)
    if len(named) > 1 or len(scores) == 1:  # one by one, so their order is the user's own
        if len(families) == 1 and len(families[0]) == len(scores):
            plan.classes = tuple(families[0][field.column] for field in scores)
        return scores
    family = _only_family(source, families, classes)
    plan.classes = tuple(family.values())
    return [Field(source, column, "number") for column in family]


def _multilabel_scores(plan: Plan, source: Source, named: list[list[Field]]) -> list[Field]:
    """Return a score for each label column, in the same order."""
    names, scores = [field.name for field in plan.labels], [f for fields in named for f in fields]
    if len(named) > 1 or len(scores) == 1:
        if len(scores) != len(names):
            raise InputError(
                f"There are {len(names)} label columns and {len(scores)} of scores. "
                f"Give {option('score')} once for each label, in the same order."
            )
        return scores
    among = [field.column for field in scores]
    for classes in (names, without_affixes(names)):  # gold.hate goes with scores.hate
        if families := _class_families(source, plan.taken(source), among, classes):
            break
    family = _only_family(source, families, classes)
    columns = {name: column for column, name in family.items()}
    return [Field(source, columns[name], "number") for name in classes]


class ColumnDoubt(InputError):
    """A column is in doubt. `settings` has the options that settle it, if only one answer fits."""

    def __init__(self, message: str, settings: dict[str, object] | None = None) -> None:
        super().__init__(message)
        self.settings = settings or {}


class Profile:
    """What a sample of one column looks like."""

    def __init__(self, source: Source, index: int, request: Request) -> None:
        self.index, self.name, self.cells = index, source.headings[index], source.sample[index]
        self.distinct = list(dict.fromkeys(self.cells))
        self._source, self._ignores = source, request.provenance.ignores

    @property
    def spelling(self) -> str:
        """The way to name it in an option: its heading, or else its position."""
        source, position = self._source, str(self.index + 1)
        for name in (self.name, position, source.columns[self.index]):
            is_usable = name and name == printable(name) and source.headings.count(name) < 2
            if is_usable and source.find(name) == self.index:
                return name
        return position

    @cached_property
    def written(self) -> list[object]:
        """The distinct labels as the table spells them, or enough to show that they are many."""
        present = [cell for cell in self.distinct[:60] if not cells.is_missing(cell)]
        return [each for each in cells.merge_labels(present, True)[1] if not self._ignores(each)]

    @cached_property
    def labels(self) -> set[str]:
        return set(map(label_key, self.written))

    @cached_property
    def values(self) -> Array:
        return np.array([cells.number(cell) for cell in self.cells], float)

    def sides(self, flags: Sequence[bool] | None) -> Array | None:
        """Return each cell as 1, 0 or NaN, given whether each `written` label is positive."""
        if flags is None or len(flags) > 2 or len(self.distinct) > 2 * _FEW_VALUES:
            return None
        sides = dict(zip(map(label_key, self.written), flags, strict=True))
        return np.array([sides.get(label_key(cells.label_value(c))) for c in self.cells], float)

    @cached_property
    def numbers(self) -> list[float]:
        """The distinct numbers; none if the column is mostly words."""
        some = self.distinct[:: len(self.distinct) // 100 + 1]
        numbers = [number for number in map(cells.number, some) if number is not None]
        words = sum(map(cells.is_word, some)) if len(numbers) < len(some) else 0
        return numbers if len(numbers) >= words else []

    def holds(self, pair: Collection[str]) -> bool:
        """Return whether it has these labels, and at most one stray beside them, such as a draw."""
        return len(self.labels) <= 3 and self.labels.issuperset(pair)

    @property
    def has_yes_and_no(self) -> bool:
        return any(map(self.holds, KNOWN_PAIRS))

    @property
    def could_be_labels(self) -> bool:
        """Whether it could hold the true labels, with any number of strays among them."""
        repeats, is_score = len(self.distinct) < len(self.cells), vocabulary.is_score(self.name)
        if len(self.labels) > _FEW_VALUES:
            return repeats and not (is_score or self.has_fractions)
        return not self.has_fractions or (repeats and not is_score)

    @property
    def has_fractions(self) -> bool:
        return any(math.isfinite(number) and not number.is_integer() for number in self.numbers)

    @property
    def is_binary(self) -> bool:
        return len(self.labels) <= 2 and not self.has_fractions

    @property
    def is_probability(self) -> bool:
        return self.has_fractions and all(0 <= number <= 1 for number in self.numbers)

    @property
    def is_row_number(self) -> bool:
        if self.has_fractions or len(self.distinct) < len(self.cells) or len(self.cells) < 3:
            return False
        return all(a < b for a, b in pairwise(self.numbers))


def _profiles(source: Source, taken: Collection[int], request: Request) -> list[Profile]:
    return [Profile(source, i, request) for i in range(len(source.columns)) if i not in taken]


def _in_lists(source: Source) -> set[int]:
    return {column for members in source.members.values() for column in members}


def _label_candidates(source: Source, taken: Collection[int], request: Request) -> list[Profile]:
    """Return the columns that could hold the true labels, likeliest first."""
    columns = [
        column
        for column in _profiles(source, {*taken, *_in_lists(source)}, request)
        if not vocabulary.is_prediction(column.name)
        and (vocabulary.is_truth(column.name) or not vocabulary.is_id(column.name))
    ]
    limit = math.inf if request.has_many_labels else _FEW_VALUES
    named = [c for c in columns if vocabulary.is_truth(c.name) and len(c.labels) <= limit]
    named.sort(key=lambda column: not vocabulary.is_certain_truth(column.name))
    if len(named) == 1 and vocabulary.is_certain_truth(named[0].name):
        return named
    if named and len(source.columns) == 2:
        return named  # The other column can only be the scores.
    if not named:
        return _unnamed_candidates(source, columns, request)
    others = [c for c in columns if c not in named and c.could_be_labels]
    if not any(vocabulary.is_only_truth(column.name) for column in named):
        return named + others
    # Beside a whole name, such as `label`, only a column with the same kind of labels is a rival.
    own = named[0].labels
    if request.has_many_labels:
        return named + [c for c in others if len(c.labels & own) > 1 and not c.has_fractions]
    # The numbers 0, 1 and 2 are a count or a code, rather than labels with a stray.
    others = [c for c in others if len(c.labels) == 2 or not all(map(str.isdecimal, c.labels))]
    return named + [c for c in others if c.has_yes_and_no or (len(own) == 2 and c.holds(own))]


def _unnamed_candidates(source: Source, columns: list[Profile], request: Request) -> list[Profile]:
    """Return the candidates for the labels by their values alone."""
    discrete = [c for c in columns if not c.has_fractions]
    if request.has_many_labels:
        return [c for c in discrete if len(c.labels) > 1 and len(c.distinct) < len(c.cells)]
    pairs = [c for c in discrete if len(c.labels) == 2]
    if request.pos_label is not None:
        pairs = [c for c in pairs if label_key(request.pos_label) in c.labels] or pairs
    elif request.labels is not None and not any(source.headings):  # ids, and then the labels
        pairs = [c for c in pairs if c.has_yes_and_no] or pairs
    if pairs:
        pairs.sort(key=lambda column: not column.has_yes_and_no)
        triples = [c for c in columns if len(c.labels) == 3]
        return pairs + [c for c in triples if c.has_yes_and_no or c.holds(pairs[0].labels)]
    # Beside the scores alone, a column with one class or a stray third label is still the label.
    is_alone = len(discrete) == 1 and (len(source.columns) == 2 or request.labels is not None)
    return discrete if is_alone and len(discrete[0].labels) <= _FEW_VALUES else []


def _choose_label(source: Source, taken: Collection[int], request: Request) -> int:
    candidates = _label_candidates(source, taken, request)
    if len(candidates) == 1:
        return candidates[0].index
    problem = _problem(source, "the true labels", candidates)
    if not candidates:
        problem += f" If they are in another file, give {option('labels')} and {option('id')}."
        if request.time is None:
            problem += " If every row is normal, add a column of zeros."
        else:
            problem += " If no row has one, add an empty column and name it."
    shown = candidates or [c for c in _profiles(source, taken, request) if not c.has_fractions]
    raise _doubt(source, problem, [(option("label", c.spelling), c) for c in shown])


@dataclass
class _ScoreChoice:
    """The column of one source that scores the positive class."""

    source: Source
    taken: Collection[int]
    label: Field
    request: Request
    among: Sequence[int] = ()  # the column that the request names, or the members of such a list

    @cached_property
    def columns(self) -> dict[int, Profile]:
        return {c.index: c for c in _profiles(self.source, self.taken, self.request)}

    @cached_property
    def truth(self) -> Profile:
        return Profile(self.label.source, self.label.column, self.request)

    def _two_classes(self) -> TwoClasses:
        labels = self.truth.written
        return TwoClasses(labels, split_labels(labels, self.request.pos_label, self.truth.name)[1])

    @cached_property
    def classes(self) -> TwoClasses | None:
        """The classes, unless reading the rows will ask which is positive, or refuse a third."""
        if self.request.selective:  # The score is then of no one class.
            return None
        try:
            return self._two_classes()
        except InputError:
            return None

    @cached_property
    def sets(self) -> list[ClassColumns]:
        """The sets of columns that have one for each class."""
        # In one-hot labels, a 1 in `y.0` stands for the class 0.
        if self.classes is None or vocabulary.words(self.truth.name)[-1:] == ["0"]:
            return []
        columns = self.columns
        names = {index: column.name for index, column in columns.items()}
        # Without fractions, smoker_no and smoker_yes are a feature in one-hot form.
        return self.classes.column_sets(
            names, lambda i: columns[i].has_fractions, lambda i: columns[i].values
        )

    @property
    def needs_sample(self) -> bool:
        """Whether any name gives cause to look at the values, which is slow in Spark."""
        names = {i: name for i, name in enumerate(self.source.headings) if i not in self.taken}
        return bool(
            len(self.among) != 1
            or any(map(_may_name_a_prediction, names.values()))
            or TwoClasses([], self.request.pos_label or 1).families(names)
        )

    def choose(self, warn: Callable[[str], None]) -> int:
        if not self.needs_sample:
            return self.among[0]
        score = self.columns[self.among[0]] if len(self.among) == 1 else self._only_candidate()
        if confidences := self._confidences(score):
            predicted = next(iter(confidences))
            warn(self._confidence_remark(score, predicted, confidences[predicted]))
        if remedy := self._remedy_for_other_class(score):
            remark = (
                f"{self.source.name}: {listing([score.name])} is named for another class than the "
                f"positive one. Use {remedy}"
            )
            if len(self.among) != 1:
                raise ColumnDoubt(
                    f"{remark}, or keep it as it is with {option('score', score.spelling)}."
                )
            warn(f"{remark}.")
        return score.index

    def _only_candidate(self) -> Profile:
        has_positive_class = not self.request.selective
        if has_positive_class and len(self.truth.labels) > 2 and self.request.pos_label is None:
            self._offer_classes()
        columns = [self.columns[i] for i in self.among or self.columns]
        named, others = self._candidates(columns)
        chosen = None
        if len(named) == 1 and not any(c.is_probability or named[0].is_binary for c in others):
            chosen = named[0]
        elif not named and len(others) == 1 and (others[0].has_fractions or len(columns) == 1):
            chosen = others[0]
        if chosen and not self._confidences(chosen):
            return chosen
        if has_positive_class and len(self.truth.labels) == 2:
            self._two_classes()  # Which class is positive is the first thing to ask.
        others.sort(key=lambda column: not column.is_probability)
        raise self._doubt([chosen] if chosen else named + others, columns)

    def _candidates(self, columns: list[Profile]) -> tuple[list[Profile], list[Profile]]:
        """Return the columns whose names say that they are scores, and the others that might be."""
        wanted, needless = self._from_sets(columns)
        named, others = [], []
        for c in columns:
            is_score = vocabulary.is_score(c.name)
            if c.index in needless or vocabulary.is_id(c.name):
                continue
            if not (c.numbers or (is_score and not c.labels)):
                continue
            is_soft_prediction = vocabulary.is_prediction(c.name) and c.has_fractions
            if is_score or is_soft_prediction or c.index in wanted:
                named.append(c)
            elif not (c.is_binary or c.is_row_number or vocabulary.is_other_measure(c.name)):
                others.append(c)
        # A list, such as an embedding, puts no plain column in doubt.
        listed = _in_lists(self.source) - set(self.among)
        plain = [c for c in named if c.index not in listed]
        return plain or named, [c for c in others if c.index not in listed]

    def _from_sets(self, columns: list[Profile]) -> tuple[set[int], set[int]]:
        """Return the columns with the flagged class's probability, and those that repeat them."""
        present = {column.index for column in columns}
        sets = [each for each in self.sets if each.are_probabilities and each.positive in present]
        wanted = {each.flagged(self.request.lower_is_positive) for each in sets}
        needless = {column for each in self.sets for column in each.columns} if sets else set()
        for each in sets:
            largest = np.max([self.columns[i].values for i in each.columns], axis=0)
            is_largest = partial(np.allclose, largest, atol=0.005, equal_nan=True)
            needless |= {c.index for c in columns if c.has_fractions and is_largest(c.values)}
        return wanted, needless - wanted

    def _offer_classes(self) -> None:
        labels = self.truth.written
        if found := _class_families(self.source, self.taken, self.among, labels):
            settings = {"label": self.truth.spelling} if self.request.label is None else {}
            raise ColumnDoubt(
                f"{self.source.name} has a column of scores for each of the classes "
                f"{listing(labels)}. Judge each against the rest with "
                f"{'thresholds sweep --classes' if on_command_line() else 'sweep_classes'}.",
                {**settings, "classes": True} if len(found) == 1 else None,
            )

    def _confidences(self, score: Profile) -> dict[Profile, bool]:
        """Map each column of predictions whose confidence this may be to whether it surely is."""
        is_settled = self.request.predicted_class or self.request.lower_is_positive
        if is_settled or not self.classes or any(score.index in s.columns for s in self.sets):
            return {}
        found, truth, score_words = {}, None, set(vocabulary.words(score.name))
        if self.label.source is self.source:
            truth = self.truth.sides(self.classes.predictions(self.truth.written))
        for column in self.columns.values():
            if column is score or len(column.labels) > 2:
                continue
            sides = named_sides = column.sides(self.classes.predictions(column.written))
            is_pair = len(column.labels) == 2 and _may_name_a_prediction(column.name)
            if sides is None and truth is not None and is_pair:  # such as SAFE beside 0 and 1
                sides = column.sides([False, True])
                if sides is not None and np.nansum(sides * (truth - np.nanmean(truth))) <= 0:
                    sides = 1 - sides
            if sides is None:
                continue
            is_worded = column.labels <= self.truth.labels and not known_pair(column.labels)
            is_named = is_worded or _may_name_a_prediction(column.name)
            is_own = is_named and vocabulary.qualifiers(column.name) <= score_words
            is_sure = looks_like_confidence(
                score.values, sides, truth, is_named=is_named, is_own=is_own
            )
            if is_sure is not None:
                found[column] = is_sure and named_sides is not None
        return found

    def _confidence_remark(self, score: Profile, predicted: Profile, is_sure: bool) -> str:
        return (
            f"{self.source.name}: {listing([score.name])} {'looks like' if is_sure else 'may be'} "
            f"confidence in the class that {listing([predicted.name])} predicts, since it is high "
            "for both classes. If so, get the probability of the positive class with "
            f"{option('predicted_class', predicted.spelling)}. To accept the confident "
            f"predictions of either class, add {option('selective', True)} too."
        )

    def _remedy_for_other_class(self, score: Profile) -> str | None:
        """Return the option that puts it right, if a score is named for a negative class."""
        if self.classes is None or self.request.lower_is_positive:
            return None
        for each in self.sets:
            is_other = score.index in each.columns and score.index != each.positive
            if is_other and (each.are_probabilities or not each.are_numbered):
                return option("score", self.columns[each.positive].spelling)
        stem = "_".join(w for w in vocabulary.words(score.name) if not vocabulary.is_score(w))
        is_other = stem in self.truth.labels and not (stem.isdecimal() or self.classes.side(stem))
        return option("lower_is_positive", True) if is_other else None

    def _doubt(self, candidates: list[Profile], columns: list[Profile]) -> ColumnDoubt:
        choices, problem = [], _problem(self.source, "the scores", candidates)
        for score in candidates[:_SHOWN]:
            named, confidences = option("score", score.spelling), self._confidences(score)
            joint = " " if on_command_line() else ", "
            for column in confidences:
                choices.append((named + joint + option("predicted_class", column.spelling), score))
            if not any(confidences.values()):
                choices.append((named, score))
            elif len(candidates) == len(confidences) == 1:
                [column] = confidences
                settings = {} if self.among else {"score": score.spelling}
                remark = self._confidence_remark(score, column, True)
                return ColumnDoubt(remark, {**settings, "predicted_class": column.spelling})
        if odd := [each for each in self.sets if not each.are_probabilities]:
            names = listing([self.columns[i].name for i in odd[0].columns])
            problem += (
                f" {names} do not sum to 1. If they are the two classes' logits, the score is "
                "their difference, so save that or the probability in a column."
            )
        rest = candidates[_SHOWN:] if candidates else columns
        choices += [(option("score", c.spelling), c) for c in rest]
        return _doubt(self.source, problem, choices)


def check_list_order(score: Field, labels: list[Field]) -> None:
    """Refuse a list's item that may stand for another class in each row, as in zero-shot output."""
    source = score.source
    if not source.is_item(score.column):
        return
    own = {name.rpartition(".")[0] for name in (score.name, *(label.name for label in labels))}
    for column, name in enumerate(source.headings):
        name = name.rpartition(".")[0] if source.is_item(column) else name
        if name in own or not vocabulary.lists_classes(name):
            continue
        if source.is_item(column) or re.match(r"\[[^{]*$", max(source.sample[column])):
            raise order_error(source, name, score.name.rpartition(".")[0])


def order_error(source: Source, classes: str, scores: str) -> InputError:
    return InputError(
        f"{source.name}: the list {listing([classes])} gives the classes in each row's own order, "
        f"so a position in {listing([scores])} may be the score of any of them. Save each class's "
        "score in a column of its own."
    )


def _may_name_a_prediction(name: str) -> bool:
    return vocabulary.is_prediction(name) or vocabulary.is_truth(name)


def _problem(source: Source, role: str, candidates: list[Profile]) -> str:
    doubt = "cannot be sure which column holds" if candidates else "no column looks like"
    return f"{source.name}: {doubt} {role}."


def _doubt(source: Source, problem: str, choices: list[tuple[str, Profile]]) -> ColumnDoubt:
    if not choices:
        return ColumnDoubt(f"{problem} It has only {listing(source.columns)}.")
    rows = [
        [choice, ", ".join(printable(cell, 24) or "''" for cell in column.distinct[:4])]
        for choice, column in choices[:_SHOWN]
    ]
    if len(choices) > _SHOWN:
        rows.append([f"and {len(choices) - _SHOWN:,} more", ""])
    return ColumnDoubt(f"{problem} Name one of these:\n{table(rows, left=(0, 1), indent='  ')}")


def _class_families(
    source: Source, taken: Collection[int], among: Sequence[int], classes: Sequence
) -> list[dict]:
    """Return each family of columns that is named for all the classes, as `cat` or `prob_cat`.

    A family maps columns to classes. A column with the family's prefix stands for a class even
    when no row has it.
    """
    free = among or [c.index for c in _profiles(source, taken, Request()) if c.numbers]
    names = {column: source.headings[column] for column in free}
    known = set(map(label_key, classes))
    complete = []
    for affixes, family in families(names, classes, label_key).items():
        if not is_complete(family, classes):
            continue
        for column, name in names.items():
            stem = stem_of(name, affixes)
            if stem is None or column in family or label_key(stem) in known:
                continue
            # One letter in common is enough for a number only: p3 beside p2, but not price.
            shortest = 1 if stem.isdigit() else 2
            if len("".join(affixes)) >= shortest:
                family[column] = cells.label_value(stem)
        complete.append(dict(sorted(family.items())))
    return [family for i, family in enumerate(complete) if family not in complete[:i]]
