"""GraphML files, with the defaults, nested graphs and mixed directions that networkx loses."""

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_GRAPHML_CHARACTERS, MAX_NESTING
from nocsim.files.text import TextFile, clipped, require_size
from nocsim.topology.labelled_graph import LabelledEdge, LabelledGraph

MOST_DEFAULTS = 2**22
"""The defaults of keys, each counted for every vertex or edge that takes it."""

_PIECE = 2**20
"""The parser reads all that it is fed, even after a refusal."""
_START = re.compile(r"\s*(?=<).*?<(\w+:)?graphml\b", re.DOTALL)
_DIRECTED = {"directed": True, "true": True, "1": True}
_DIRECTED |= {"undirected": False, "false": False, "0": False}


def looks_like_graphml(file: TextFile) -> bool:
    return file.path.suffix.lower() == ".graphml" or bool(_START.match(file.text[:4096]))


def read_graphml(file: TextFile) -> LabelledGraph:
    root = _parse(file)
    if root.tag != "graphml" or len(graphs := root.findall("graph")) != 1:
        raise InputError("it should have one <graph> in a <graphml>; keep one to a file")
    for tag in ("hyperedge", "locator"):
        if next(root.iter(tag), None) is not None:
            raise InputError(f"it has a <{tag}>, which is not supported; write plain edges")
    reader = _Reader(root, LabelledGraph(file.notes.append))
    reader.add(graphs[0], directed=False)
    return reader.finished()


class _ShallowTree(TreeBuilder):
    """Builds elements without their namespaces, and stops as soon as they nest too deep."""

    depth = 0

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise InputError(f"it nests over {MAX_NESTING} deep, which is the limit")
        return super().start(tag.rpartition("}")[2], attrs)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag.rpartition("}")[2])


def _parse(file: TextFile) -> Element:
    require_size(file, MAX_GRAPHML_CHARACTERS, "GraphML")
    if declaration := re.search("<!(ENTITY|ATTLIST)", file.text):
        raise InputError(f"it has an {declaration[0]}>, which can expand without end; remove it")
    parser = XMLParser(target=_ShallowTree())
    try:
        for start in range(0, len(file.text), _PIECE):
            parser.feed(file.text[start : start + _PIECE])
        root: Element = parser.close()
    except ParseError as error:
        line, reason = error.position[0], str(error).partition(":")[0]
        raise InputError(f"line {line}: it is not valid XML ({reason}); mend it") from None
    return root


class _Reader:
    def __init__(self, root: Element, graph: LabelledGraph) -> None:
        self.graph = graph
        self.groups: set[str] = set()
        self.names = {
            key.get("id", ""): key.get("attr.name") or key.get("yfiles.type") or key.get("id", "")
            for key in root.findall("key")
        }
        self.defaults = {tag: self._defaults(root, tag) for tag in ("node", "edge", "graph")}
        taken = sum(len(own) * len(list(root.iter(tag))) for tag, own in self.defaults.items())
        if taken > MOST_DEFAULTS:
            raise InputError(f"its defaults make over {MOST_DEFAULTS:,} values, which is the limit")
        self._list_attributes(root)
        if any(True for _ in root.iter("port")):
            graph.others["ports"] = None

    def add(self, element: Element, directed: bool) -> None:
        """Add a <graph>, and those within it."""
        directed = _direction(element, "edgedefault", directed)
        self._list_attributes(element)
        for part in element:
            if part.tag == "node":
                self._add_vertex(part)
            elif part.tag == "edge":
                ends = _required(part, "source"), _required(part, "target")
                own = _direction(part, "directed", directed)
                self.graph.edges.append(LabelledEdge(*ends, own, self._attributes(part)))
            for inner in part.findall("graph"):
                self.add(inner, directed)

    def finished(self) -> LabelledGraph:
        """A <node> that holds a graph is only a box around it, so no edge may end there."""
        for end in (end for edge in self.graph.edges for end in edge[:2]):
            if end not in self.graph.vertices:
                what = "a group of vertices" if end in self.groups else "not declared"
                raise InputError(f"an edge ends at {clipped(str(end))}, which is {what}; move it")
        return self.graph

    def _add_vertex(self, element: Element) -> None:
        if (label := _required(element, "id")) in self.graph.vertices or label in self.groups:
            raise InputError(f"two vertices have the id {clipped(label)}; give each its own")
        if element.find("graph") is None:
            self.graph.vertices[label] = self._attributes(element)
        else:
            self.groups.add(label)
            self.graph.others["groups, though not the vertices in them"] = None

    def _defaults(self, root: Element, tag: str) -> dict[str, str]:
        return {
            self.names[key.get("id", "")]: default
            for key in root.findall("key")
            if key.get("for", "all") in (tag, "all") and (default := key.findtext("default"))
        }

    def _attributes(self, element: Element) -> Mapping[str, str]:
        found = dict(self.defaults.get(element.tag, ()))
        for data in element.findall("data"):
            if (key := _required(data, "key")) not in self.names:
                raise InputError(f"a <data> has the key {clipped(key)}; declare it with a <key>")
            found[self.names[key]] = (data.text or "").strip()
        return found

    def _list_attributes(self, element: Element) -> None:
        self.graph.others |= dict.fromkeys(f"the graph's {x}" for x in self._attributes(element))


def _required(element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise InputError(f"a <{element.tag}> has no {name}; add it")
    return value


def _direction(element: Element, name: str, default: bool) -> bool:
    if (value := element.get(name)) is None:
        return default
    if value.lower() not in _DIRECTED:
        choices = "true or false" if name == "directed" else "directed or undirected"
        raise InputError(f"{name} = {clipped(value)}, but it should be {choices}")
    return _DIRECTED[value.lower()]
