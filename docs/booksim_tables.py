"""Write the tables of docs/booksim.md from the importer's own: `python docs/booksim_tables.py`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from nocsim.io.booksim.keys import KEYS, Ignored, Mapped, Unsupported
from nocsim.io.booksim.router import ALLOCATORS, PRIORITIES
from nocsim.io.booksim.routing import FUNCTIONS
from nocsim.io.booksim.traffic import PATTERNS

PAGE = Path(__file__).with_name("booksim.md")
Row = tuple[str, ...]
TOPOLOGIES = {
    "cmesh": "concentrated_mesh",
    "fattree": "fat_tree",
    "fly": "butterfly",
    "flatfly": "flattened_butterfly",
    "dragonflynew": "dragonfly",
    "anynet": "graph",
}
"""Those whose `kind` is not BookSim's name."""


def code(*names: object) -> str:
    return ", ".join(f"`{name}`" for name in names)


def with_code(text: str) -> str:
    return re.sub(r"\w+(?:[._]\w+)+", r"`\g<0>`", text)


def grouped(rows: Iterable[tuple[str, Row]]) -> Iterator[Row]:
    """Names of which the same is said share a row."""
    names: dict[Row, list[str]] = {}
    for name, rest in rows:
        names.setdefault(rest, []).append(name)
    return ((code(*each), *rest) for rest, each in names.items())


def routings() -> Iterator[Row]:
    yield "`topology`", "`topology.kind`", "`routing_function`", "`routing`", "Fewest VCs"
    for topology, functions in FUNCTIONS.items():
        described = (
            (name, (code(_call(function.routing())), str(function.least_vcs)))
            for name, function in functions.items()
        )
        for row in grouped(described):
            yield code(topology), code(TOPOLOGIES.get(topology, topology)), *row


def _call(routing: object) -> str:
    changed = {k: v for k, v in vars(routing).items() if v != getattr(type(routing)(), k)}
    return f"{type(routing).__name__}({', '.join(f'{k}={v!r}' for k, v in changed.items())})"


def values() -> Iterator[Row]:
    yield "Key", "Value", "In nocsim"
    tables: dict[str, Mapping[str, str]] = {
        code("traffic"): PATTERNS,
        code("vc_allocator", "sw_allocator"): ALLOCATORS,
        code("priority"): PRIORITIES,
    }
    for key, table in tables.items():
        yield key, code(*(name for name in table if table[name] == name)), "The same names"
        renamed = ((name, (code(ours),)) for name, ours in table.items() if ours != name)
        yield from ((key, *row) for row in grouped(renamed))


def mapped() -> Iterator[Row]:
    yield "Key", "Default", "Sets"
    yield from grouped(
        (name, (code(key.default) if key.default else "", _target(key.target)))
        for name, key in KEYS.items()
        if isinstance(key, Mapped)
    )


def _target(text: str) -> str:
    return code(text) if text.isidentifier() else with_code(text)


def ignored() -> Iterator[Row]:
    yield "Key", "Ignored because"
    yield from grouped(
        (name, (with_code(key.reason),)) for name, key in KEYS.items() if isinstance(key, Ignored)
    )


def unsupported() -> Iterator[Row]:
    yield "Key", "Accepted value", "Not supported", "Matters only with"
    yield from grouped(
        (
            name,
            (
                code(key.default),
                with_code(key.feature),
                (key.only_with and code(key.only_with)) or "",
            ),
        )
        for name, key in KEYS.items()
        if isinstance(key, Unsupported)
    )


TABLES: dict[str, Callable[[], Iterator[Row]]] = {
    each.__name__: each for each in (routings, values, mapped, ignored, unsupported)
}


def table(marker: re.Match[str]) -> str:
    header, *rows = (f"| {' | '.join(row)} |" for row in TABLES[marker[1]]())
    rule = "|---" * (header.count("|") - 1) + "|"
    return "\n".join([f"<!-- generated: {marker[1]} -->", "", header, rule, *rows, ""])


def page() -> str:
    """The page, with the table after each marker made anew."""
    text = PAGE.read_text(encoding="utf-8")
    return re.sub(r"<!-- generated: (\w+) -->\n(?:\n(?:\|.*\n)+)?", table, text)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
