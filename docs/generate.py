"""Writes docs/scenarios.md from the scenario's models: `python docs/generate.py`."""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from nocsim import Scenario
from nocsim.model import Component, Model

PAGE = Path(__file__).with_name("scenarios.md")
INTRODUCTION = """\
# Scenario reference

<!-- Written by docs/generate.py. Edit the models' docstrings, and run it again. -->

Each heading is a Python class in `nocsim`, and its arguments are the keys of a TOML table. Where a
table can hold one of several classes, `kind` picks it. Units are in the names. An unknown key is
refused.

Files have three shorthands: a link's [`preset`](presets.md#ucie-links), a graph's
[`file`](topologies.md#graphs-from-files), and a routing table's
[`file`](routing.md#your-own-routing). Paths are relative to the scenario file."""
SCALARS = {int: "integer", float: "number", bool: "boolean", str: "string"}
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


def row(key: str, field: FieldInfo) -> str:
    kind = ", ".join([type_name(field.annotation), *bounds(field)])
    meaning = re.sub(r"\s+", " ", field.description or "")
    return f"| `{key}` | {kind} | {default(field)} | {meaning} |"


def section(model: type[Model], family: type[Model] | None = None) -> Iterator[str]:
    """A member of a family lists only the keys that it adds."""
    yield f"{'###' if family else '##'} {model.__name__}"
    if family:
        yield f'`kind = "{model.model_fields["kind"].default}"`'
    yield re.sub(r"(?<=\w)\*", r"\\*", inspect.cleandoc(model.__doc__ or ""))  # as in up*/down*
    if members(model):
        yield f"Its kinds are {', '.join(map(link_to, members(model)))}."
    shared = family.model_fields if family else ["kind"]
    if rows := [row(key, field) for key, field in model.model_fields.items() if key not in shared]:
        if members(model):
            yield "Every kind takes these keys:"
        yield "\n".join(["| Key | Type | Default | Meaning |", "|---|---|---|---|", *rows])


def members(model: Any) -> list[type[Model]]:
    """The package's own kinds of a family. A program may have added others."""
    kinds = model.kinds if Component in model.__bases__ else {}
    return [kinds[kind] for kind in sorted(kinds) if kinds[kind].__module__.startswith("nocsim.")]


def page() -> str:
    parts, models = [INTRODUCTION], [Scenario]
    for model in models:  # it grows as fields name further models
        for each in (model, *members(model)):
            each.model_rebuild()
            parts += section(each, family=None if each is model else model)
            for field in each.model_fields.values():
                models += [new for new in models_in(field.annotation) if new not in models]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
