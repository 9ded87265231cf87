"""A design's routers and links: a router for each chiplet, and then those on the interposer."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_LATENCY_CYCLES, MAX_PORTS, MAX_ROUTERS
from nocsim.files.text import clipped
from nocsim.io.document import Document
from nocsim.io.rapidchiplet.design import Design, as_list, as_table
from nocsim.io.rapidchiplet.formula import cycles_by_length
from nocsim.topology import Graph

MOST_MM = 1e6
_LENGTHS: dict[str, Callable[[complex], float]] = {
    "manhattan": lambda step: abs(step.real) + abs(step.imag),
    "euclidean": lambda step: math.sqrt(step.real**2 + step.imag**2),
}


class Phy(NamedTuple):
    position: complex
    """In mm, as x + iy."""
    bump_mm2: float


class Site(NamedTuple):
    """A chiplet, or else a router on the interposer, which has no units and no PHYs."""

    centre: complex
    router_cycles: float
    units: int = 0
    relays: bool = True
    phy_cycles: float = 0
    phys: tuple[Phy, ...] = ()


class Packaging(NamedTuple):
    length: Callable[[complex], float]
    cycles: Callable[[float], int]
    bump_pitch: float
    non_data_wires: float
    router_cycles: float


class Wire(NamedTuple):
    cycles: int
    bits: float
    """In a cycle, each way. Nothing limits a link between two routers on the interposer."""


@dataclass
class Layout:
    chiplets: list[Site]
    interposer: list[Site]
    wires: dict[tuple[int, int], Wire]

    @cached_property
    def sites(self) -> list[Site]:
        return self.chiplets + self.interposer

    @cached_property
    def first_nodes(self) -> list[int]:
        return [0, *accumulate(each.units for each in self.chiplets)]

    @cached_property
    def flit_bits(self) -> float | None:
        """A flit is as wide as the widest link that has a PHY."""
        return max((x.bits for x in self.wires.values() if x.bits < math.inf), default=None)

    def router(self, kind: object, number: object) -> int:
        """The router of one of RapidChiplet's pairs, such as ("chiplet", 3)."""
        first, sites = (
            (0, self.chiplets) if kind == "chiplet" else (len(self.chiplets), self.interposer)
        )
        if kind in ("chiplet", "irouter") and isinstance(number, int) and 0 <= number < len(sites):
            return first + number
        raise InputError(
            f"the placement has no {clipped(f'{kind} {number}')}; name one that it has"
        )

    def name(self, router: int) -> str:
        beyond = router - len(self.chiplets)
        return f"chiplet {router}" if beyond < 0 else f"irouter {beyond}"

    def graph(self) -> Graph:
        def link(wire: Wire) -> dict[str, Any]:
            width = min(wire.bits / (self.flit_bits or 1), 1)
            return {"latency_cycles": wire.cycles, "flits_per_cycle": width}

        return Graph.from_dict(
            {
                "edges": [{"routers": ends, "link": link(x)} for ends, x in self.wires.items()],
                "nodes": [x for x, site in enumerate(self.chiplets) for _ in range(site.units)],
                "names": [self.name(router) for router in range(len(self.sites))],
                "positions": [(site.centre.real, site.centre.imag) for site in self.sites],
            }
        )


def read_layout(design: Design) -> Layout:
    with design.part("packaging") as content, design.table(content, "packaging") as table:
        packaging = _packaging(table)
    with design.part("technologies") as content:
        phy_cycles = {}
        for name, each in as_table(content).items():
            with design.table(each, clipped(name)) as table:
                phy_cycles[name] = table.real("phy_latency", 0, MAX_LATENCY_CYCLES)
    with design.part("chiplets") as content:
        kinds = {}
        for name, each in as_table(content).items():
            with design.table(each, clipped(name)) as table:
                kinds[name] = _chiplet(design, table, phy_cycles)
    with design.part("placement") as content, design.table(content, "placement") as table:
        layout = _placed(design, table, kinds, packaging)
    with design.part("topology") as content:
        for number, each in enumerate(as_list(content)):
            with design.table(each, f"link {number}") as table:
                _add_wire(design, table, layout, packaging)
    return layout


def _packaging(table: Document) -> Packaging:
    if table.choice("link_latency_type", {"constant": False, "function": True}):
        cycles = cycles_by_length(table.text("link_latency"))
    else:
        cycles = cycles_by_length(f"lambda x : {table.real('link_latency', 0, MAX_LATENCY_CYCLES)}")
    return Packaging(
        table.choice("link_routing", _LENGTHS),
        cycles,
        table.real("bump_pitch", 1e-6, MOST_MM),
        table.real("non_data_wires", 0, 2**30),
        table.real("latency_irouter", 0, MAX_LATENCY_CYCLES, default=0),
    )


def _point(table: Document) -> complex:
    return complex(*(table.real(key, -MOST_MM, MOST_MM) for key in "xy"))


def _point_at(design: Design, table: Document, key: str) -> complex:
    with design.table(table.value(key), key) as point:
        return _point(point)


def _named(table: Document, key: str, known: Mapping[str, Any]) -> Any:
    if table.text(key) not in known:
        raise table.refusal(key, f"there is no such one; choose from {clipped(', '.join(known))}")
    return known[table.text(key)]


def _chiplet(design: Design, table: Document, phy_cycles: Mapping[str, float]) -> Site:
    """A kind of chiplet, with its lower left corner at the origin."""
    size = _point_at(design, table, "dimensions")
    data_mm2 = size.real * size.imag * (1 - table.real("fraction_power_bumps", 0, 1))
    phys = []
    for number, each in enumerate(as_list(table.value("phys"))):
        with design.table(each, f"PHY {number}") as phy:
            phys.append(Phy(_point(phy), data_mm2 * phy.real("fraction_bump_area", 0, 1)))
    return Site(
        centre=size / 2,
        router_cycles=table.real("internal_latency", 0, MAX_LATENCY_CYCLES),
        units=table.integer("unit_count", 1, MAX_PORTS),
        relays=table.choice("relay", {"true": True, "false": False, "1": True, "0": False}),
        phy_cycles=_named(table, "technology", phy_cycles),
        phys=tuple(phys[:MAX_PORTS]),
    )


def _placed(
    design: Design, table: Document, kinds: Mapping[str, Site], packaging: Packaging
) -> Layout:
    layout = Layout([], [], {})
    for number, each in enumerate(as_list(table.value("chiplets"))):
        with design.table(each, f"chiplet {number}") as own:
            kind, turn = _named(own, "name", kinds), own.integer("rotation", -360, 360)
            if turn % 90:
                raise own.refusal("rotation", "it should be a multiple of 90")
            layout.chiplets.append(_moved(kind, _point_at(design, own, "position"), turn // 90))
    for number, each in enumerate(as_list(table.value("interposer_routers", []))):
        with design.table(each, f"irouter {number}") as own:
            centre = _point_at(design, own, "position")
            layout.interposer.append(Site(centre, packaging.router_cycles))
    if not 0 < (units := layout.first_nodes[-1]) <= MAX_ROUTERS:
        raise InputError(f"its chiplets have {units:,} units; give 1 to {MAX_ROUTERS:,}")
    return layout


def _moved(kind: Site, corner: complex, quarter_turns: int) -> Site:
    """Turn it anticlockwise, and then put its lower left corner in place."""
    half = complex(kind.centre.imag, kind.centre.real) if quarter_turns % 2 else kind.centre

    def placed(point: complex) -> complex:
        turned = half + (point - kind.centre) * 1j ** (quarter_turns % 4)
        return corner + (turned if quarter_turns else point)

    phys = tuple(phy._replace(position=placed(phy.position)) for phy in kind.phys)
    return kind._replace(centre=corner + half, phys=phys)


def _add_wire(design: Design, table: Document, layout: Layout, packaging: Packaging) -> None:
    (one, start), (other, end) = (_end(design, table, key, layout) for key in ("ep1", "ep2"))
    if one == other:
        raise InputError(f"it joins {layout.name(one)} to itself; remove it")
    if (ends := (min(one, other), max(one, other))) in layout.wires:
        design.note("links between the same two routers count as the last one, as in RapidChiplet")
    length = packaging.length(start.position - end.position)
    phy_cycles = layout.sites[one].phy_cycles + layout.sites[other].phy_cycles
    cycles = packaging.cycles(length) + math.ceil(phy_cycles)
    if not 1 <= cycles <= MAX_LATENCY_CYCLES:
        raise InputError(
            f"with its PHYs it takes {cycles:.6g} cycles, but a link takes 1 to "
            f"{MAX_LATENCY_CYCLES:,}; change link_latency"
        )
    bumps = min(start.bump_mm2, end.bump_mm2) * (1 / packaging.bump_pitch) ** 2
    wires = bumps if bumps == math.inf else math.floor(bumps - packaging.non_data_wires)
    if wires <= 0:
        raise InputError("its bumps leave no wire for data; lower bump_pitch or non_data_wires")
    layout.wires[ends] = Wire(cycles, wires / 2)


def _end(design: Design, link: Document, key: str, layout: Layout) -> tuple[int, Phy]:
    with design.table(link.value(key), key) as table:
        router = layout.router(table.text("type").lower(), table.integer("outer_id", 0, 2**31))
        site = layout.sites[router]
        inner = table.integer("inner_id", 0, len(site.phys) - 1 if site.units else 2**31)
    return router, site.phys[inner] if site.units else Phy(site.centre, math.inf)
