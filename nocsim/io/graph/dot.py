"""Graphviz's DOT files. pydot parses them, and the statements get Graphviz's meaning here.

networkx's own reader loses subgraphs and defaults, and takes a port for another vertex.
"""

import re
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_DOT_CHARACTERS
from nocsim.files.text import TextFile, clipped, require_size
from nocsim.topology.labelled_graph import LabelledEdge, LabelledGraph

MOST_NESTED = 8
MOST_VALUES = 2**19
"""Vertices, edges and their attributes, as defaults and {a b} -- {c d} multiply them."""

_COMMENT = r"(?://|\#)[^\n]*+ | /\*.*?(?:\*/|\Z)"
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_START = re.compile(
    rf"(?:\s|{_COMMENT})*+ (strict\s+)? (di)?graph\b \s*+ ({_STRING}|[\w.]*+) \s*+ \{{",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_TOKEN = re.compile(rf"{_COMMENT} | {_STRING} | -> | -- | [<>{{}}]", re.VERBOSE | re.DOTALL)
_PRODUCT = re.compile(r"\{([\w\s]*+)\} \s*+ -[->] \s*+ (?=\{([\w\s]*+)\})", re.VERBOSE)
_ANGLE = re.compile("[<>]")
_NAME = re.compile(rf"{_STRING}|<.*>|[^:]*", re.DOTALL)

Table = Mapping[str, Any]
"""A graph, vertex or edge as pydot keeps it."""


def looks_like_dot(file: TextFile) -> bool:
    return file.path.suffix.lower() in (".dot", ".gv") or bool(_START.match(file.text[:65536]))


def read_dot(file: TextFile) -> LabelledGraph:
    parsed = _parse(file)
    graph = LabelledGraph(file.notes.append)
    reader = _Reader(graph)
    reader.add(parsed, _Scope())
    edges = _edges(reader.statements, parsed["type"] == "digraph", parsed["strict"])
    graph.edges = list(map(_as_drawn, edges))
    return graph


def _parse(file: TextFile) -> Table:
    require_size(file, MAX_DOT_CHARACTERS, "DOT")
    _require_little_nesting(file.text)
    products = _PRODUCT.findall(file.text)  # the plainest are counted before pydot, which is slow
    _require_few(sum(len(set(a.split())) * len(set(b.split())) for a, b in products))
    with warnings.catch_warnings(action="ignore"):  # pydot uses pyparsing's older names
        from pydot.dot_parser import GraphParser
    from pyparsing import ParseBaseException

    try:
        graphs = GraphParser.parser.parse_string(file.text, parse_all=True)
    except ParseBaseException as error:
        raise InputError(
            f"line {error.lineno}: pydot cannot read the statement at "
            f"'{clipped(file.text[error.loc : error.loc + 80].partition(chr(10))[0])}'; "
            "mend it, or have Graphviz rewrite the file with dot -Tcanon"
        ) from None
    except TypeError as error:
        raise InputError(f"pydot cannot read an attribute ({error}); rename it") from None
    if len(graphs) > 1:
        raise InputError(f"it has {len(graphs)} graphs; keep one to a file")
    kind = graphs[0].get_type()
    for place, sign in _marks(file.text, "--" if kind == "digraph" else "->"):
        line = file.text.count("\n", 0, place) + 1
        raise InputError(f"line {line}: a {kind} cannot have {sign}; for one edge, set its dir")
    return dict(graphs[0].obj_dict)


def _require_little_nesting(text: str) -> None:
    """pydot parses a subgraph twice, so its time doubles with each level of them."""
    depth = work = last = 0
    for place, brace in _marks(text, "{", "}"):
        work += (place - last) << max(depth - 1, 0)
        depth, last = depth + (1 if brace == "{" else -1), place
        if depth > MOST_NESTED:
            raise InputError(f"it nests over {MOST_NESTED} deep, which is the limit for DOT")
    if work + ((len(text) - last) << max(depth - 1, 0)) > MAX_DOT_CHARACTERS:
        raise InputError(
            f"it has over {MAX_DOT_CHARACTERS:,} characters, the limit for DOT, as those in a "
            "subgraph count twice for each level; use GraphML"
        )


def _require_few(values: int) -> None:
    if values > MOST_VALUES:
        raise InputError(
            f"it makes over {MOST_VALUES:,} vertices, edges and attributes, the limit for DOT"
        )


def _marks(text: str, *wanted: str) -> Iterator[tuple[int, str]]:
    """Braces or edges' signs outside comments, strings and <HTML>, with where they end."""
    place = angles = 0
    while token := (_ANGLE if angles else _TOKEN).search(text, place):
        place, angles = token.end(), max(angles + (token[0] == "<") - (token[0] == ">"), 0)
        if token[0] in wanted:
            yield place, token[0]


@dataclass
class _Scope:
    """A graph or a subgraph. A later subgraph of the same name continues it."""

    parent: "_Scope | None" = None
    own: dict[str, dict[str, str]] = field(default_factory=lambda: {"node": {}, "edge": {}})
    members: dict[str, None] = field(default_factory=dict)
    subgraphs: dict[str, "_Scope"] = field(default_factory=dict)

    def defaults(self, kind: str) -> dict[str, str]:
        return (self.parent.defaults(kind) if self.parent else {}) | self.own[kind]


class _Statement(NamedTuple):
    """An edge from each start to each end."""

    starts: list[str]
    ends: list[str]
    key: str | None
    attributes: dict[str, str]
    with_defaults: dict[str, str]


@dataclass
class _Reader:
    graph: LabelledGraph
    statements: list[_Statement] = field(default_factory=list)
    """They become edges once all are counted, so that too many are refused before any is made."""
    ends: dict[int, list[str]] = field(default_factory=dict)
    """The vertices of each subgraph that ends an edge, by its id(), as two edges may share it."""
    values: int = 0

    def add(self, table: Table, scope: _Scope) -> None:
        self._list(table["attributes"])
        kinds = ("nodes", "edges", "subgraphs")
        parts = [part for kind in kinds for alike in table[kind].values() for part in alike]
        for part in sorted(parts, key=lambda part: part["sequence"]):
            attributes = _attributes(part)
            if part["type"] == "edge":
                starts, ends = (self._end(each, scope) for each in part["points"])
                self._add_edges(starts, ends, attributes, scope)
            elif part["type"] != "node":
                self._subgraph(part, scope)
            elif (keyword := part["name"].lower()) == "graph":
                self._list(attributes)
            elif keyword in scope.own:
                scope.own[keyword] |= attributes
            else:
                label = self._vertex(part["name"], scope)
                self.graph.vertices[label] = {**self.graph.vertices[label], **attributes}

    def _count(self, values: int) -> None:
        self.values += values
        _require_few(self.values)

    def _list(self, attributes: Table) -> None:
        self.graph.others |= dict.fromkeys(f"the graph's {_text(key)}" for key in attributes)

    def _subgraph(self, table: Table, scope: _Scope) -> list[str]:
        inner = _Scope(scope)
        if name := _text(table["name"]):
            inner = scope.subgraphs.setdefault(name, inner)
            self.graph.others["subgraphs, though not the vertices and edges in them"] = None
        self.add(table, inner)
        scope.members |= inner.members
        return list(inner.members)

    def _end(self, end: str | Table, scope: _Scope) -> list[str]:
        if isinstance(end, str):
            return [self._vertex(end, scope)]
        if id(end) not in self.ends:
            self.ends[id(end)] = self._subgraph(end, scope)
        return self.ends[id(end)]

    def _vertex(self, written: str, scope: _Scope) -> str:
        """Defaults hold for the vertices that are first named after them."""
        name = _NAME.findall(written)[0]
        if name != written:
            self.graph.others["ports"] = None
        if "\ufffd" in (label := _text(name)):
            raise InputError("a vertex has letters in an unknown encoding; save it as UTF-8")
        if label not in self.graph.vertices:
            self.graph.vertices[label] = scope.defaults("node")
            self._count(1 + len(self.graph.vertices[label]))
        scope.members[label] = None
        return label

    def _add_edges(
        self, starts: list[str], ends: list[str], attributes: dict[str, str], scope: _Scope
    ) -> None:
        key = attributes.pop("key", None)
        with_defaults = scope.defaults("edge") | attributes
        self._count(len(starts) * len(ends) * (1 + len(with_defaults)))
        self.statements.append(_Statement(starts, ends, key, attributes, with_defaults))


def _edges(statements: list[_Statement], directed: bool, strict: bool) -> Iterable[LabelledEdge]:
    """Two statements are of one edge if they have the same ends, and unless strict one `key`."""
    edges = dict[Hashable, LabelledEdge]()
    for starts, ends, key, own, with_defaults in statements:
        for start, end in product(starts, ends):
            pair = (start, end) if directed else frozenset((start, end))
            identity = pair if strict else (pair, key or len(edges))
            if earlier := edges.get(identity):
                edges[identity] = earlier._replace(attributes={**earlier.attributes, **own})
            else:
                edges[identity] = LabelledEdge(start, end, directed, with_defaults)
    return edges.values()


def _attributes(table: Table) -> dict[str, str]:
    """pydot reads x=1e3 as x=1, and an attribute e3 with no value."""
    if bare := [key for key, value in table["attributes"].items() if value is None]:
        raise InputError(
            f"the attribute {clipped(bare[0])} has no value; "
            "give it one, or if it ends a value, put that in quotes"
        )
    return {_text(key): _text(value) for key, value in table["attributes"].items()}


def _text(written: str) -> str:
    if written.startswith('"'):
        return written[1:-1].replace('\\"', '"')
    return written[1:-1] if written.startswith("<") else written


def _as_drawn(edge: LabelledEdge) -> LabelledEdge:
    """An edge goes the way that its arrows point, and both ways if it has none."""
    attributes = dict(edge.attributes)
    match attributes.pop("dir", ""):
        case "":
            return edge._replace(attributes=attributes)
        case "forward":
            return LabelledEdge(edge.start, edge.end, True, attributes)
        case "back":
            return LabelledEdge(edge.end, edge.start, True, attributes)
        case "both" | "none":
            return LabelledEdge(edge.start, edge.end, False, attributes)
        case other:
            raise InputError(f"dir = {clipped(other)}; choose from forward, back, both, none")
