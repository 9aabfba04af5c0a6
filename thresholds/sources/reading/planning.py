"""Give each role its column: the one that the request names, or else the one that is chosen."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, combinations

from thresholds.core.errors import InputError
from thresholds.core.text import listing, option
from thresholds.inputs.class_columns import without_affixes
from thresholds.inputs.groups import one_or_all
from thresholds.sources import vocabulary
from thresholds.sources.formats.opening import Field, Kind, Source, amount_field
from thresholds.sources.reading import choosing
from thresholds.sources.reading.loading import label_coding, load
from thresholds.sources.request import ColumnName, ColumnRoles, Request
from thresholds.sources.workspace import Workspace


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
        self.ids: list[Field] = []
        self.predicted: list[Field] = []  # one for each score, if they are confidences
        self.classes: tuple | None = None

    @property
    def multilabel(self) -> bool:
        return len(self.labels) > 1

    def fields(self, source: Source) -> list[Field]:
        fields = [*self.labels, *self.scores.values(), self.weight, *self.by, self.cluster]
        fields += [self.value, *self.ids, *self.predicted, *chain(*self.copies)]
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
    named = _named_scores(models, request.scores)
    scores = [field for fields in named for field in fields]
    plan.scores = {field.alias: field for field in scores}
    _plan_labels(plan, [truth] if truth else models, request)
    if plan.multilabel:
        scores = _multilabel_scores(plan, models[0], named)
    elif request.classes:
        scores = _class_scores(plan, models[0], named, request, space)
    else:
        wanted = [(fields[0].source, fields) for fields in named] or [(s, []) for s in models]
        scores = [_score(plan, source, fields, request, space) for source, fields in wanted]
    plan.scores = _model_names(scores)
    for score in scores:
        choosing.check_list_order(score, plan.labels)
    if request.same_order:  # Any ids must then bear the order out.
        for name in filter(vocabulary.is_id, models[0].columns):
            sources = [source for source in plan.sources if name in source.columns]
            plan.first_of([Field(s, s.columns.index(name), "text") for s in sources])
    if truth:
        _note_unused_labels(plan, models, space)
    _check_roles(plan)
    return plan


def _score(
    plan: Plan, source: Source, named: list[Field], request: Request, space: Workspace
) -> Field:
    among = [field.column for field in named]
    choice = choosing.ScoreChoice(
        source, plan.taken(source) - {*among}, plan.labels[0], request, among
    )
    return Field(source, choice.choose(space.note), "number")


def _check_roles(plan: Plan) -> None:
    roles = {"the label": plan.labels, "the predicted class": plan.predicted}
    roles["a score"] = list(plan.scores.values())
    for (role, fields), (other_role, others) in combinations(roles.items(), 2):
        places = {(other.source, other.column) for other in others}
        if both := [field.name for field in fields if (field.source, field.column) in places]:
            raise InputError(f"The column {listing(both[:1])} is both {role} and {other_role}.")
    if 0 < len(plan.predicted) < len(plan.scores):
        raise InputError(
            f"{option('predicted_class')} goes with one score in each file. "
            "Give each model a file of its own."
        )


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
        likely = [s for s in sources if choosing.label_candidates(s, plan.taken(s), request)]
        columns = {s: choosing.choose_label(s, plan.taken(s), request) for s in likely or sources}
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
    families = choosing.class_families(source, plan.taken(source), among, classes)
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
        if families := choosing.class_families(source, plan.taken(source), among, classes):
            break
    family = _only_family(source, families, classes)
    columns = {name: column for column, name in family.items()}
    return [Field(source, columns[name], "number") for name in classes]
