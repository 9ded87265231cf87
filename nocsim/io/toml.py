"""Scenarios as TOML, whose tables and keys are those of the models."""

import re
import textwrap
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError
from nocsim.files.text import TextFile, clipped, located
from nocsim.hooks.reference import functions_renamed
from nocsim.io.flow_sizes import read_flow_sizes
from nocsim.io.graph import read_wiring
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
    fields = _parse(file.text)
    if "topology" in fields:
        fields["topology"] = _with_graphs_inline(fields["topology"], "topology", file)
    if isinstance(routing := fields.get("routing"), dict) and routing.get("kind") == "table":
        fields["routing"] = _inline(routing, "routing", "rows", read_rows, file)
    if isinstance(traffic := fields.get("traffic"), list | dict):
        classes = enumerate(traffic if isinstance(traffic, list) else [traffic])
        fields["traffic"] = [_with_traffic_files(x, f"traffic[{i}]", file) for i, x in classes]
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


def _parse(text: str) -> dict[str, Any]:
    try:
        fields = tomllib.loads(text)
    except RecursionError:
        raise InputError("its brackets nest too deeply; check that they close") from None
    except ValueError as error:
        raise InputError(_syntax_error(str(error), text)) from None
    if "\ufffd" in repr(fields):
        raise InputError("a key or value has letters in an unknown encoding; save it as UTF-8")
    return fields


def _syntax_error(message: str, text: str) -> str:
    lines = text.rstrip().split("\n")
    place = re.search(r"\(at line (\d+)", message)
    number = min(int(place[1]), len(lines)) if place else len(lines)
    reason = message.split(" (at ")[0]
    return (
        f"line {number}: '{clipped(lines[number - 1])}' is not valid TOML ({reason}); "
        'write each key once, as key = value, with words in "quotes"'
    )


def _with_graphs_inline(value: Any, key: str, file: TextFile) -> Any:
    """Replace the `file` of every graph at or below `key` by what that file lists."""
    if isinstance(value, list):
        return [_with_graphs_inline(item, f"{key}[{i}]", file) for i, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if value.get("kind") == "anynet" or (value.get("kind") == "graph" and "file" in value):
        return _graph_from_file(value, key, file)
    return {name: _with_graphs_inline(item, f"{key}.{name}", file) for name, item in value.items()}


def _graph_from_file(table: dict[str, Any], key: str, file: TextFile) -> dict[str, Any]:
    settings = dict(table, kind="graph")
    name = settings.pop("file", None)
    if name is None:
        raise InputError(f"{key}.file is missing; add the path of the anynet file")
    if not isinstance(name, str):
        raise InputError(f"{key}.file = {clipped(repr(name))}, but it should be a path in quotes")
    with located(f"{key}.file"):
        wiring = read_wiring(file.path.parent / name)
    listed = wiring.graph_fields(settings.get("link"), settings.get("node_link"))
    if twice := sorted(listed.keys() & settings.keys()):
        raise InputError(f"{key}.{twice[0]} is also given by {key}.file; remove one of them")
    return settings | listed


def _with_traffic_files(table: Any, name: str, file: TextFile) -> Any:
    """A trace stays in its file, as it may be large."""
    match table:
        case {"kind": "trace", "file": str(path)} if path:
            return table | {"file": file.path.parent / path}
        case {"kind": "matrix"}:
            return _inline(table, name, "pairs", read_pairs, file)
        case {"kind": "poisson_flows"}:
            return _inline(table, name, "sizes", read_flow_sizes, file)
    return table


def _inline(
    table: dict[str, Any], name: str, key: str, read: Callable[[Path], Any], file: TextFile
) -> dict[str, Any]:
    """Replace the table's `file` by a key that holds what the file lists."""
    if "file" not in table:
        return table
    settings = dict(table)
    if key in table or not isinstance(path := settings.pop("file"), str):
        raise InputError(
            f"{name}.file should be a path in quotes, and stand instead of {name}.{key}"
        )
    with located(f"{name}.file"):
        return settings | {key: read(file.path.parent / path)}
