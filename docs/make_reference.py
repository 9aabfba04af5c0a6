"""Write api.md from the public docstrings: `python -m docs.make_reference`."""

import inspect
import re
from functools import cached_property
from pathlib import Path

from docstring_parser import DocstringParam, DocstringRaises, DocstringReturns, numpydoc

import thresholds as th
from thresholds.comparing.pairs import AucTest, Crossings, Difference, Flips
from thresholds.comparing.plots import ComparisonPlots
from thresholds.core.metrics import Confusion, Metric
from thresholds.decide.bootstrap import Band, PickSpread
from thresholds.decide.evidence import Evidence
from thresholds.plotting.accessor import Plots
from thresholds.plotting.collection import CollectionPlots

PAGE = Path(__file__).with_name("api.md")
LEAD = """# API reference

This page is made from the docstrings by `python -m docs.make_reference`. Examples take
`import thresholds as th` as read.
"""
RETURNED = (Plots, CollectionPlots, ComparisonPlots, Evidence, PickSpread, Band)
RETURNED += (Difference, AucTest, Crossings, Flips)
MADE_BY_USERS = ("Accumulator", "ThresholdClassifier")


def documented():
    """Each exported function and class, then the types that they return."""
    exported = [getattr(th, name) for name in th.__all__ if name != "__version__"]
    return [*sorted(exported, key=lambda each: (inspect.isclass(each), each.__name__)), *RETURNED]


def members(cls):
    """The public methods and computed attributes that this package gives a class."""
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith("thresholds")]
    kinds = (property, cached_property, Metric)
    return {
        name: member
        for base in ours
        if base is cls or base is not Confusion
        for name in vars(base)
        if not name.startswith("_") and name != "context" and not name.endswith("_request")
        if inspect.isfunction(member := getattr(cls, name, None)) or isinstance(member, kinds)
    }


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"```python\n{name}{inspect.Signature(bare)}\n```"


def one_line(text):
    return " ".join(re.sub(r"\[(\d)\]_", r"[\1]", text or "").split())


def body(thing):
    doc = numpydoc.parse(inspect.getdoc(thing))
    yield from filter(None, [doc.short_description, doc.long_description])
    items = []
    for each in doc.meta:
        if isinstance(each, DocstringParam):
            kind = f" ({each.type_name})" if each.type_name not in (None, "optional") else ""
            items.append(f"- `{each.arg_name}`{kind}: {one_line(each.description)}")
        elif isinstance(each, DocstringReturns | DocstringRaises):
            verb = each.args[0].capitalize()
            items.append(f"- **{verb}** `{each.type_name}`: {one_line(each.description)}")
    if items:
        yield "\n".join(items)
    for each in doc.meta:
        if each.args[0] == "notes":
            yield re.sub(r"\[(\d)\]_", r"[\1]", each.description)
        elif each.args[0] == "references":
            yield from map(one_line, each.description.split(".. ")[1:])
    if examples := inspect.getdoc(thing).partition("Examples\n--------\n")[2]:
        yield f"```python\n{examples}\n```"


def member_sections(cls, prefix):
    found = members(cls)
    methods = {name: each for name, each in found.items() if inspect.isfunction(each)}
    attributes = [
        f"| `{name}` | {one_line(inspect.getdoc(each))} |"
        for name, each in found.items()
        if name not in methods
    ]
    if attributes:
        yield "\n".join(["| Attribute | Holds |", "|---|---|", *attributes])
    for name, method in methods.items():
        yield from (f"### {prefix}{name}", call(name, method), *body(method))


def reference():
    things = documented()
    links = ", ".join(f"[{each.__name__}]" for each in things)
    parts, anchors = [], {}
    for each in things:
        name = each.__name__
        heading = f"class {name}" if inspect.isclass(each) else name
        anchors[name] = heading.lower().replace(" ", "-")
        parts.append(f"## {heading}")
        if inspect.isfunction(each) or name in MADE_BY_USERS:
            parts.append(call(f"th.{name}", each))
        parts += body(each)
        if inspect.isclass(each):
            parts += member_sections(each, f"{name}.")
    parts += ["## Metrics", "Each is an array on a `Sweep`, and a number on an `OperatingPoint`."]
    parts += member_sections(Confusion, "")
    links = re.sub(r"\[(\w+)\]", lambda name: f"{name[0]}(#{anchors[name[1]]})", links)
    return "\n\n".join([LEAD.rstrip(), f"{links}, and the [metrics](#metrics).", *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
