"""Process groups: the ranks that a collective, a send or a receive is among."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.files.documents import parse_json
from nocsim.files.text import TextFile, clipped, located, opened
from nocsim.workload.traces.chakra.nodes import COMMUNICATION, Node, Nodes
from nocsim.workload.traces.chakra.settings import ChakraSettings

Members = Mapping[str, Sequence[int]]


class Group(NamedTuple):
    name: str
    ranks: Sequence[int]
    """In the order of its rings."""
    axes: tuple[int, ...] | None
    """The dimensions of the grid of ranks that it fills, if it is known by those."""


def read_comm_groups(file: TextFile) -> dict[str, tuple[int, ...]]:
    """ASTRA-sim's and STAGE's JSON, with a list of ranks under the name of each group."""
    if not isinstance(groups := parse_json(file.text), dict):
        raise InputError('it should list the ranks of each group, as in {"1": [0, 1]}')
    for name, ranks in groups.items():
        if not _is_list_of_ranks(ranks) or not ranks:
            raise InputError(
                f"group {clipped(name)} is {clipped(json.dumps(ranks))}, "
                "but it should be a list of whole numbers, as in [0, 1]"
            )
    return {name: tuple(ranks) for name, ranks in groups.items()}


def _is_list_of_ranks(value: object) -> bool:
    return isinstance(value, list) and all(type(x) is int and 0 <= x < 2**31 for x in value)


class Groups:
    """A group is as the user lists it, as the trace declares it, or the ranks that name it."""

    def __init__(self, nodes: Nodes, files: list[Path], settings: ChakraSettings) -> None:
        self.ranks = len(files)
        self._shape = settings.phases.shape if settings.phases else None
        if self._shape and math.prod(self._shape) != self.ranks:
            raise InputError(
                f"it has {self.ranks:,} ranks, but phases.shape = {list(self._shape)} holds "
                f"{math.prod(self._shape):,}; make them agree"
            )
        naming = defaultdict[str, dict[int, Node]](dict)
        for node in nodes.listed:
            if node.type in COMMUNICATION:
                naming[node.group].setdefault(node.rank, node)
        listed = _listed(settings.comm_groups, files[0], nodes.notes)
        if listed and listed.keys().isdisjoint(naming):
            nodes.notes.append("comm_groups has no effect, as no node names one of them in pg_name")
        known = {**self._declared(nodes), **listed, "": range(self.ranks)}
        self._named, self._rows = dict[str, Group](), dict[tuple[object, ...], Group]()
        for name, callers in naming.items():
            if listed and name not in known and name != "0":
                where = next(iter(callers.values()))
                raise InputError(f"{where} is in group {clipped(name)}; add it to comm_groups")
            self._named[name] = self._checked(name, known.get(name, sorted(callers)), callers)

    def of(self, node: Node) -> Group:
        """Unless it names a group, `involved_dim` may keep a node to some dimensions."""
        involved = getattr(node.attributes.get("involved_dim"), "values", ())
        if node.group not in ("", "0") or all(involved):
            return self._named[node.group]
        if not self._shape:
            raise InputError(
                f"{node} leaves out a dimension in involved_dim; give the dimensions in "
                "phases.shape, or name its group in pg_name"
            )
        axes = tuple(x for x in range(len(self._shape)) if x >= len(involved) or involved[x])
        place = np.unravel_index(node.rank, self._shape, order="F")
        where = [None if axis in axes else int(x) for axis, x in enumerate(place)]
        if (key := tuple(where)) not in self._rows:
            grid = np.arange(self.ranks).reshape(self._shape, order="F")
            ranks = grid[tuple(slice(None) if x is None else x for x in where)].ravel(order="F")
            self._rows[key] = Group(f"row {where}", ranks.tolist(), axes or None)
        return self._rows[key]

    def _checked(self, name: str, ranks: Sequence[int], callers: dict[int, Node]) -> Group:
        called = f"group {clipped(name)}"
        if len(set(ranks)) < len(ranks) or max(ranks, default=0) >= self.ranks:
            raise InputError(
                f"{called} is {clipped(str(list(ranks)))}, but it should name ranks from 0 to "
                f"{self.ranks - 1}, once each"
            )
        if strangers := callers.keys() - set(ranks):
            raise InputError(f"{callers[min(strangers)]} is in {called}; add its rank to that")
        if self._shape and len(ranks) == self.ranks:
            return Group(name, range(self.ranks), tuple(range(len(self._shape))))
        return Group(name, ranks, None)

    def _declared(self, nodes: Nodes) -> Members:
        """PyTorch's input is a list with one string of JSON. No ranks stand for all."""
        groups = dict[str, Sequence[int]]()
        for text, node in nodes.declarations.items():
            with located(f"{node} declares process groups"):
                entries = parse_json(text[2:-2].decode(errors="replace"))
                for entry in entries if isinstance(entries, list) else [None]:
                    if not isinstance(entry, dict) or not _is_list_of_ranks(entry.get("ranks")):
                        raise InputError("each should have a pg_name and a list of ranks")
                    ranks = entry["ranks"] or range(self.ranks)
                    groups[str(entry.get("pg_name"))] = [x for x in ranks if x < self.ranks]
                    size = entry.get("group_size")
                    if max(ranks) >= self.ranks or (type(size) is int and size > self.ranks):
                        nodes.notes.append("its groups have ranks with no file, which take no part")
        return groups


def _listed(groups: str | Members | None, first_file: Path, notes: list[str]) -> Members:
    if isinstance(groups, str):
        with located("comm_groups"), opened(first_file.parent / groups) as file:
            return read_comm_groups(file)
    prefix = first_file.name.removesuffix(".gz").rsplit(".", 2)[0]
    for name in (f"{prefix}.json", "comm_group.json") if groups is None else ():
        if (first_file.parent / name).is_file():
            notes.append(f'{name} is not read; if it lists groups, give comm_groups = "{name}"')
    return groups or {}
