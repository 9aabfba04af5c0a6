"""What programs may rely on. A release may add lines to the snapshot, and never lose one.

To record additions: `python -m tests.test_public_surface`.
"""

import contextlib
import inspect
import io
import json
import tempfile
from pathlib import Path

import click
import pytest

import thresholds as th
from thresholds.api.example import EXAMPLE_FILE
from thresholds.cli import app

SNAPSHOT = Path(__file__).with_name("public_surface.txt")
FLOOR = "--score boosting --min-precision 90%"
JSON_RUNS = {
    "sweep": "sweep --score boosting",
    "sweep --at": "sweep --score boosting --at 0.5 --confidence 95%",
    "sweep --by": "sweep --score boosting --by capitals",
    "sweep --classes": "sweep --classes --label label --score logistic --score boosting",
    "pick": f"pick {FLOOR} --cost-fp 1 --cost-fn 5 --bootstrap",
    "pick (infeasible)": f"pick {FLOOR} --min-recall 1",
    "pick --by": f"pick {FLOOR} --by capitals",
    "check": f"check {FLOOR}",
    "check --by": f"check {FLOOR} --by capitals",
    "compare": f"compare {FLOOR} --score logistic --n-resamples 200",
    "plot": f"plot {FLOOR} --kind confusion",
    "plot --at": "plot --score boosting --kind pr --at 0.3 --at 0.5",
    "report": f"report {FLOOR}",
    "pick --value": f"pick {FLOOR} --value logistic --save policy.json",
    "sweep --value": "sweep --score boosting --value logistic",
    "compare --policy": "compare --policy policy.json --score boosting --score logistic",
    "apply": "apply --policy policy.json -o decisions.csv",
    "label": f"label {FLOOR} --plan plan.json --budget 400",
}


def public_objects():
    """The exported names, and the types that are reached only through them."""
    spam = th.load_example()
    s = th.sweep(spam["label"], spam["boosting"])
    groups = th.sweep_groups(spam["label"], spam["boosting"], spam["capitals"])
    models = {name: spam[name] for name in ("boosting", "logistic")}
    c, resampled = (
        th.compare(spam["label"], models, min_precision=0.9, n_resamples=200),
        s.bootstrap(20),
    )
    reached = {
        "Sweep.plot": s.plot,
        "SweepCollection.plot": groups.plot,
        "Comparison.plot": c.plot,
        "Verdict.evidence[]": s.check(min_recall=1).evidence[0],
        "Bootstrap.pick()": resampled.pick(),
        "Bootstrap.band()": resampled.band("recall"),
        **{
            f"Comparison.{name}()": getattr(c, name)(*models)
            for name in ("auc_test", "crossings", "difference", "flips")
        },
    }
    exported = {name: getattr(th, name) for name in th.__all__ if name != "__version__"}
    return exported | {name: type(value) for name, value in reached.items()}


def members(cls):
    """Public attributes that this package defines, and not a base class from elsewhere."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("thresholds")]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    return sorted(
        name for name in names if not name.startswith("_") and not name.endswith("_request")
    )


def signature_lines(name, function):
    yield name
    parameters = (p for p in inspect.signature(function).parameters.values() if p.name != "self")
    for position, each in enumerate(parameters):
        place = position if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.description
        default = "" if each.default is each.empty else f"={each.default!r}"
        yield f"{name}({place}: {each.name}{default})"


def python_lines():
    for name, value in public_objects().items():
        is_made_by_users = name in ("Accumulator", "ThresholdClassifier") or inspect.isfunction(
            value
        )
        yield from signature_lines(name, value) if is_made_by_users else [name]
        for member in members(value) if inspect.isclass(value) else []:
            attribute, full = getattr(value, member, None), f"{name}.{member}"
            yield from signature_lines(full, attribute) if inspect.isfunction(attribute) else [full]


def flag_lines():
    for name in app.COMMANDS:
        for param in app.application.get_command(None, name).params:
            if isinstance(param, click.Option):
                yield from (f"$ {name} {flag}" for flag in param.opts + param.secondary_opts)


def key_paths(value, path):
    if isinstance(value, list) and value:
        yield from key_paths(value[0], f"{path}[]")
    for key, item in value.items() if isinstance(value, dict) else []:
        step = "*" if path.endswith((".groups", ".models", ".classes")) else key
        yield f"{path}.{step}"
        if key not in ("point", "points", "closest") or path == "json pick: ":
            yield from key_paths(item, f"{path}.{step}")


def json_lines():
    for name, line in JSON_RUNS.items():
        with contextlib.redirect_stdout(io.StringIO()) as out:
            app.main([*line.split(), str(EXAMPLE_FILE), "--json"])
        yield from key_paths(json.loads(out.getvalue()), f"json {name}: ")


def surface():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return {*python_lines(), *flag_lines(), *json_lines()}


def test_the_surface_matches_its_snapshot():
    recorded, found = set(SNAPSHOT.read_text().splitlines()), surface()
    assert sorted(recorded - found) == [], "released names must keep working"
    assert sorted(found - recorded) == [], "new names are kept for good: record them if you mean it"


@pytest.mark.parametrize("kind", ["docstring", "example"])
def test_public_names_are_documented(kind):
    wanted = {"docstring": " ", "example": ">>>"}[kind]
    named = {name: getattr(th, name) for name in th.__all__ if name != "__version__"}
    if kind == "docstring":
        for name, value in public_objects().items():
            for member in members(value) if inspect.isclass(value) else []:
                attribute = getattr(value, member, None)
                if inspect.isfunction(attribute) or isinstance(attribute, property):
                    named[f"{name}.{member}"] = attribute
    assert [name for name, value in named.items() if wanted not in (value.__doc__ or "")] == []


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(surface())))
