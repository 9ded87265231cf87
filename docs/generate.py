"""Writes docs/scenarios.md from the scenario's models: `python docs/generate.py`."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from nocsim import MessageGraph, RandomTraffic, Scenario, Workload
from nocsim.base.model import Component, Model

PAGE = Path(__file__).with_name("scenarios.md")
INTRODUCTION = """\
# Scenario reference

<!-- Written by docs/generate.py. Edit the models' docstrings, and run it again. -->

Each heading is a Python class in `nocsim`, and its arguments are the keys of a TOML table. Where a
table can hold one of several classes, `kind` picks it. Units are in the names. An unknown key is
refused.

Files have shorthands: a link's [`preset`](presets.md), and the `file` of a
[graph](topologies.md#graphs-from-files),
a [routing table](routing.md#your-own-routing), a
[traffic matrix](workloads.md#traffic-matrices)
or the sizes of [flows](collectives.md#poisson-flows).
Paths are relative to the scenario file."""
SCALARS = {
    int: "integer",
    float: "number",
    bool: "boolean",
    str: "string",
    MessageGraph: "[graph](workloads.md#graphs-of-messages)",
}
GROUPS = (RandomTraffic, Workload)
"""Kinds that share further keys."""
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def link_to(model: type[Model]) -> str:
    return f"[{model.__name__}](#{model.__name__.lower()})"


def is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Model)


def models_in(annotation: Any) -> Iterator[type[Model]]:
    if is_model(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def type_name(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None:
        return link_to(annotation) if is_model(annotation) else SCALARS[annotation]
    if origin is Annotated:
        return type_name(arguments[0])
    if origin is Literal:
        return " or ".join(f"`{json.dumps(each)}`" for each in arguments)
    names = ["…" if each is ... else type_name(each) for each in arguments if each is not NoneType]
    if origin is tuple:
        return f"[{', '.join(names)}]"
    if origin is dict:
        return f"table of {names[1]} by {names[0]}"
    return " or ".join(names)


def bounds(field: FieldInfo) -> Iterator[str]:
    for constraint in field.metadata:
        for name, sign in BOUNDS.items():
            if (value := getattr(constraint, name, None)) is not None:
                yield f"{sign} {value:,}" if isinstance(value, int) else f"{sign} {value:g}"


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, Component):
        return link_to(type(value))
    return "" if value is None or isinstance(value, Model) else f"`{json.dumps(value)}`"


def meaning(model: type[Model], key: str) -> str:
    """The string under a key. Pydantic could read these, but would do so at every import."""
    owner = next(x for x in model.__mro__ if key in inspect.get_annotations(x))
    (definition,) = ast.parse(inspect.getsource(owner)).body
    for field, following in pairwise(definition.body):
        if (
            isinstance(field, ast.AnnAssign)
            and field.target.id == key
            and isinstance(following, ast.Expr)
        ):
            return re.sub(r"\s+", " ", following.value.value)
    return ""


def row(model: type[Model], key: str) -> str:
    field = model.model_fields[key]
    kind = ", ".join([type_name(field.annotation), *bounds(field)])
    return f"| `{key}` | {kind} | {default(field)} | {meaning(model, key)} |"


def section(model: type[Model], family: type[Model] | None = None) -> Iterator[str]:
    """A member of a family lists only the keys that it adds."""
    yield f"{'###' if family else '##'} {model.__name__}"
    kind = model.model_fields.get("kind")
    if family and not kind.is_required():
        group = (
            "" if family in Component.__subclasses__() else f", with the keys of {link_to(family)}"
        )
        yield f'`kind = "{kind.default}"`{group}'
    yield re.sub(r"(?<=\w)\*", r"\\*", inspect.cleandoc(model.__doc__ or ""))  # as in up*/down*
    if members(model):
        yield f"Its kinds are {', '.join(map(link_to, members(model)))}."
    shared = family.model_fields if family else ["kind"]
    own = [key for key in model.model_fields if key not in shared or differs(model, family, key)]
    if rows := [row(model, key) for key in own if key != "kind"]:
        if members(model):
            yield "Every kind takes these keys:"
        yield "\n".join(["| Key | Type | Default | Meaning |", "|---|---|---|---|", *rows])


def differs(model: type[Model], family: type[Model] | None, key: str) -> bool:
    return family is not None and meaning(model, key) != meaning(family, key)


def members(model: Any) -> list[type[Model]]:
    """The package's own kinds of a family or group. A program may have added others."""
    kinds = model.kinds if Component in model.__bases__ or model in GROUPS else {}
    own = (kinds[kind] for kind in sorted(kinds) if kinds[kind].__module__.startswith("nocsim."))
    return [each for each in own if issubclass(each, model)]


def page() -> str:
    parts, models = [INTRODUCTION], [Scenario]
    for model in models:  # it grows as fields name further models
        groups = [each for each in GROUPS if issubclass(each, model)]
        for each in (model, *groups, *members(model)):
            each.model_rebuild()
            group = next((x for x in groups if issubclass(each, x) and x is not each), model)
            parts += section(each, family=None if each is model else group)
            for field in each.model_fields.values():
                models += [new for new in models_in(field.annotation) if new not in models]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
