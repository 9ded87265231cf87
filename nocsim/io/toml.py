"""Scenarios as TOML, whose tables and keys are those of the models."""

import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError
from nocsim.files.documents import parse_toml
from nocsim.files.text import TextFile, clipped, located
from nocsim.hooks.reference import functions_renamed
from nocsim.io.flow_sizes import read_flow_sizes
from nocsim.io.graph import read_graph_fields
from nocsim.io.routing_table import read_rows
from nocsim.io.traffic_matrix import read_pairs
from nocsim.scenario import Scenario

# In a BookSim config `topology` is one word, and the only table is [config].
_SCENARIO_TABLE = re.compile(
    r"^[ \t]*(\[+[ \t]*(topology|traffic|router|routing|run)\b|topology[ \t]*(\.|=[ \t]*\{))",
    re.MULTILINE,
)
_TALL_LIST_OF_NUMBERS = re.compile(r"\[\n((?: *[-+.\de]+,\n)+) *\]")


def looks_like_toml(file: TextFile) -> bool:
    return bool(_SCENARIO_TABLE.search(file.text))


def read_toml(file: TextFile) -> Scenario:
    fields = parse_toml(file.text)
    if "\ufffd" in file.text and "\ufffd" in repr(fields):
        raise InputError("a key or value has letters in an unknown encoding; save it as UTF-8")
    fields = {key: _inlined(x, key, file.path.parent) for key, x in fields.items()}
    folder = file.path.parent.resolve()
    with functions_renamed(lambda name: str(folder / name)):
        return Scenario.from_dict(fields)


def to_toml(scenario: Scenario) -> str:
    """Write every setting of a scenario as TOML, which reads back equal with no other file."""
    import tomli_w

    # tomli-w gives each number in a list a line of its own.
    return _TALL_LIST_OF_NUMBERS.sub(_on_few_lines, tomli_w.dumps(scenario.to_dict()))


def _on_few_lines(tall_list: re.Match[str]) -> str:
    numbers = " ".join(tall_list[1].split())
    if len(numbers) <= 72:
        return f"[{numbers.removesuffix(',')}]"
    lines = textwrap.fill(numbers, 100, initial_indent="    ", subsequent_indent="    ")
    return f"[\n{lines}\n]"


def _inlined(value: Any, key: str, folder: Path) -> Any:
    """Replace the `file` of every table at or below `key` by what that file lists."""
    if isinstance(value, list):
        return [_inlined(item, f"{key}[{i}]", folder) for i, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    settings, kind = dict(value), (re.split(r"\W", key)[0], str(value.get("kind")))
    path = settings.pop("file", None)
    if kind == ("traffic", "trace") and path and isinstance(path, str):
        return value | {"file": folder / path}  # it stays there, as it may be large
    if kind == ("topology", "anynet") and path is None:
        raise InputError(f"{key}.file is missing; add the path of the anynet file")
    if kind not in _READERS or path is None:
        return {name: _inlined(item, f"{key}.{name}", folder) for name, item in value.items()}
    if not isinstance(path, str):
        raise InputError(f"{key}.file = {clipped(repr(path))}, but it should be a path in quotes")
    with located(f"{key}.file"):
        listed = _READERS[kind](folder / path, settings)
    if twice := sorted(listed.keys() & settings.keys() - {"kind"}):
        raise InputError(f"{key}.{twice[0]} is also given by {key}.file; remove one of them")
    return settings | listed


def _graph(path: Path, settings: dict[str, Any]) -> dict[str, Any]:
    return read_graph_fields(path, settings) | {"kind": "graph"}


_READERS: dict[tuple[str, str], Callable[[Path, dict[str, Any]], dict[str, Any]]] = {
    ("topology", "anynet"): _graph,
    ("topology", "graph"): _graph,
    ("routing", "table"): lambda path, _: {"rows": read_rows(path)},
    ("traffic", "matrix"): lambda path, _: {"pairs": read_pairs(path)},
    ("traffic", "poisson_flows"): lambda path, _: {"sizes": read_flow_sizes(path)},
}
"""By a part of the scenario and a kind: the keys that a table's file gives, beside its own."""
