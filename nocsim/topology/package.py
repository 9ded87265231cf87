"""Dies in a package."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, SerializeAsAny, model_validator

from nocsim.config.link import Link
from nocsim.topology.base import Size, Topology
from nocsim.topology.blueprint import Blueprint, cells, side_by_side
from nocsim.topology.butterfly import Butterfly
from nocsim.topology.die_links import FACE, Slots
from nocsim.topology.mesh import Length, Torus, coordinates_name, floor_plan
from nocsim.topology.network import Grid, Integers
from nocsim.topology.wafer import Wafer

Die = SerializeAsAny[Topology]
GAP = 2.0
"""Between the routers of neighbouring dies on the floor plan."""


class Package(Topology):
    """Dies of any topology on a grid, linked to their neighbours, an I/O die or an interposer.

    Routers and nodes are numbered row by row over the whole package. A die that is not a grid
    counts as one place in its row, and an I/O die or an interposer comes last.
    """

    kind: Literal["package"] = "package"
    die: Die | None = None
    """The die in every place. It may be a package itself."""
    dies: tuple[Die, ...] | None = None
    """Instead of `die`: one for each place, x fastest."""
    grid: Annotated[tuple[Length, ...], Field(min_length=1, max_length=3)]
    """Dies along x and y, and then in each stack."""
    links_per_edge: Length | None = None
    """Links to each neighbour, evenly spaced. Default: one for every router on the edge."""
    vertical_link: Link | None = None
    """The links between the dies of a stack. Default: `link`."""
    io_die: Die | None = None
    """A die between the left and right halves of the grid. The dies link only to it."""
    interposer: Die | None = None
    """Routers without nodes under the grid. The dies link only to it."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        places, stacked = math.prod(self.grid), math.prod(self.grid[FACE:]) > 1
        if (self.die is None) == (self.dies is None):
            raise ValueError("give either die, for every place, or dies, with one for each")
        if self.dies is not None and len(self.dies) != places:
            raise ValueError(f"{len(self.dies)} dies for a grid of {places}; give one each")
        if self.io_die and self.interposer:
            raise ValueError("give io_die or interposer, not both; a package can be a die")
        if self._hub and stacked:
            raise ValueError("stacks on an io_die or interposer are packages; give one as the die")
        if self.vertical_link and not stacked:
            raise ValueError("vertical_link needs stacked dies, as in grid = [1, 1, 2]")
        for part in (*self._dies, self._hub):
            require_composable(part, "die")
        return self

    @property
    def _dies(self) -> tuple[Topology, ...]:
        return (self.die,) if self.die else self.dies or ()

    @property
    def _hub(self) -> Topology | None:
        return self.io_die or self.interposer

    def size(self) -> Size:
        copies = math.prod(self.grid) if self.die else 1
        sizes = [[copies * count for count in die.size()] for die in self._dies]
        if self._hub:
            routers, ports, nodes = self._hub.size()
            sizes.append([routers, ports, nodes if self.io_die else 0])
        return Size(*(sum(size[column] for size in sizes) for column in range(3)))

    def idle_settings(self) -> tuple[str, ...]:
        linked = self._hub or math.prod(self.grid) > 1
        all_vertical = self.vertical_link and math.prod(self.grid[:FACE]) == 1
        idle = []
        if self.link != Link() and (all_vertical or not linked):
            idle.append("link has no effect, as no dies lie side by side")
        if self.links_per_edge and not linked:
            idle.append("links_per_edge has no effect on a package of one die")
        if getattr(self.interposer, "node_link", Link()) != Link():
            idle.append("interposer.node_link has no effect, as an interposer has no nodes")
        parts = {"die": self.die, "io_die": self.io_die, "interposer": self.interposer}
        parts |= {f"dies[{place}]": die for place, die in enumerate(self.dies or ())}
        inner = (f"{key}.{x}" for key, part in parts.items() if part for x in part.idle_settings())
        return (*idle, *inner)

    def draw(self) -> Blueprint:
        slots, placed = self._placed()
        if self._hub:
            attach = slots.to_io_die if self.io_die else slots.to_interposer
            linked = placed.with_edges(attach(self._hub.blueprint()), self.link)
        else:
            linked = placed
            for dimension in range(len(self.grid)):
                link = self.vertical_link if dimension == FACE else None
                linked = linked.with_edges(slots.between_neighbours(dimension), link or self.link)
        order = _row_by_row(slots, placed, np.arange(placed.routers))
        package = linked.renumbered(order, _row_by_row(slots, placed, placed.node_routers))
        meshes = all(die.grid and not die.grid.wraps for die in slots.dies)
        box = package.box if meshes and _are_steps(package) else None
        package = package.made_of("on_die", "on_die", switch=False)
        return replace(package, grid=Grid(box) if box else None)

    def _placed(self) -> tuple[Slots, Blueprint]:
        """All the dies, unlinked, each in its cells and its position."""
        slots = Slots(self.grid, [die.blueprint() for die in self._dies], self.links_per_edge)
        parts = [(die, len(slots.die) // len(slots.dies)) for die in slots.dies]
        if self._hub:
            hub = self._hub.blueprint()
            nodes = slice(None) if self.io_die else slice(0)
            hub = replace(
                hub, node_routers=hub.node_routers[nodes], node_links=hub.node_links[nodes]
            )
            parts.append((replace(hub, border=np.zeros_like(hub.border)), 1))
        whole, on_dies = side_by_side(parts), slots.first[-1]

        cell = np.pad(whole.cell, [(0, 0), (0, max(len(self.grid) - whole.cell.shape[1], 0))])
        for dimension, place in enumerate(cells(self.grid).T):
            lengths = np.maximum.reduceat(cell[:on_dies, dimension], slots.first[:-1]) + 1
            widest = np.zeros(self.grid[dimension], np.int32)
            np.maximum.at(widest, place, lengths)
            cell[:on_dies, dimension] += np.repeat((widest.cumsum() - widest)[place], slots.routers)
        return slots, replace(whole, cell=cell, position=self._positions(slots, whole.position))

    def _positions(self, slots: Slots, position: NDArray[Any]) -> NDArray[Any]:
        """An I/O die is drawn in the middle, and an interposer to the right."""
        dies, hub = np.split(position.copy(), [slots.first[-1]])
        pitch = dies.max(axis=0) + GAP
        dies += np.repeat(floor_plan(self.grid, pitch), slots.routers, axis=0)
        if len(hub):
            left = np.repeat(slots.on_the_left, slots.routers) | bool(self.interposer)
            dies[~left, 0] += hub[:, 0].max() + GAP
            hub += [dies[left, 0].max() + GAP, (dies[:, 1].max() - hub[:, 1].max()) / 2]
        joined = np.concatenate([dies, hub])
        return np.asarray(joined - joined.min(axis=0))

    @cached_property
    def _origins(self) -> "_Origins":
        slots, placed = self._placed()
        order = _row_by_row(slots, placed, np.arange(placed.routers))
        slot = np.searchsorted(slots.first, order, side="right") - 1
        return _Origins(slot, order - slots.first[slot])

    def router_name(self, router: int) -> str:
        slot, local = int(self._origins.slot[router]), int(self._origins.local[router])
        if self._hub and slot == math.prod(self.grid):
            return f"{'io' if self.io_die else 'interposer'}:{self._hub.router_name(local)}"
        die = self._dies[slot % len(self._dies)]
        return f"die{coordinates_name(slot, self.grid)}:{die.router_name(local)}"


@dataclass(frozen=True, eq=False)
class _Origins:
    """Each router's slot and number on its die. Bare arrays would break the model's `==`."""

    slot: Integers
    local: Integers


def _row_by_row(slots: Slots, placed: Blueprint, routers: Integers) -> Integers:
    """The order of these routers by their cells, with those of the hub last."""
    return np.lexsort((*placed.cell[routers].T, routers >= slots.first[-1]))


def _are_steps(package: Blueprint) -> bool:
    """Whether every edge goes one cell up one dimension, as in a mesh."""
    lower, upper = package.edges.T
    distance = sum(abs(coordinate[upper] - coordinate[lower]) for coordinate in package.cell.T)
    return bool(np.all(distance == 1))


def require_composable(part: Topology | None, role: str) -> None:
    """Refuse a topology that cannot be a "die" or a "domain" of a larger one."""
    if isinstance(part, Torus) and part.one_way:
        raise ValueError(f"a one-way torus cannot be a {role}; remove one_way")
    if isinstance(part, Butterfly) and part.stages > 1:
        raise ValueError(f"a butterfly's one-way links cannot be a {role}'s; use a fat_tree")
    if isinstance(part, Wafer) and part.spare_rows:
        raise ValueError(f"a wafer with spare_rows cannot be a {role}; remove them")
