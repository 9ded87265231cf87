"""Routing by a user's own table."""

import operator
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_VCS, require_memory
from nocsim.routing.base import Routes, Routing, require_vcs, vc_range
from nocsim.routing.paths import in_chunks, path_ends
from nocsim.topology import Faults, Topology
from nocsim.topology.network import Integers, Network
from nocsim_kernels.routing.relations.table import PORT_BITS, from_table

Row = Annotated[tuple[Annotated[int, Field(ge=0, lt=2**31)], ...], Field(min_length=3)]
HOLE = -1


class Table(Routing):
    """A table of the next router for each router and destination. It may deadlock."""

    kind: Literal["table"] = "table"
    rows: tuple[Row, ...]
    """Each is `[router, destination, next]`, all routers, and then any VCs to keep to.

    Only rows that some packet can reach are needed. Parallel links share the destinations out.
    """

    @classmethod
    def from_function(cls, topology: Topology, function: Callable[[int, int], Any]) -> Self:
        """Build a table by calling `function(router, destination)` for every two routers.

        It gives the next router, or `(next, vcs)`, or None where no packet should come. The
        scenario keeps the answers and not the function, so its result file holds no code.
        """
        routers = topology.size().routers
        require_memory(250 * routers**2, f"a routing table for {routers:,} routers")
        routers = Faults().apply(topology, 0).routers  # without a wafer's spares
        pairs = ((r, goal) for r in range(routers) for goal in range(routers) if r != goal)
        answers = ((pair, function(*pair)) for pair in pairs)
        return cls(rows=tuple(_row(pair, answer) for pair, answer in answers if answer is not None))

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        self.require_choice_of_routes(topology, network)
        routers = network.routers
        require_memory(6 * routers**2, f"a routing table for {routers:,} routers")
        hops = np.array([row[:3] for row in self.rows], np.int64).reshape(-1, 3)
        self._require_each_once(hops, routers)
        router, goal, following = hops.T
        port = _ports(network, router, goal, following)
        vc_sets = self._vc_sets(vcs)

        next_router = np.full((routers, routers), HOLE, np.int32)
        next_router[goal, router] = np.where(port == HOLE, HOLE, following)
        most_hops = self._longest_route(topology, network, next_router)
        table = np.zeros((routers, routers), np.uint16)
        vc_set = np.array([vc_sets[row[3:]] for row in self.rows], np.int64)
        table[goal, router] = vc_set << PORT_BITS | port.clip(0)
        masks = tuple(sum(1 << vc for vc in set(each)) for each in list(vc_sets)[1:])
        all_vcs = vc_range(0, vcs)
        return Routes(
            from_table, most_hops, all_vcs, table=table.ravel(), vc_sets=masks, safe=False
        )

    def _require_each_once(self, hops: Integers, routers: int) -> None:
        if (beyond := (hops >= routers).any(axis=1)).any():
            raise InputError(
                f"routing.rows has {hops[beyond][0].tolist()}, "
                f"but the routers are 0 to {routers - 1}"
            )
        pairs, counts = np.unique(hops[:, 0] * routers + hops[:, 1], return_counts=True)
        if (counts > 1).any():
            router, goal = divmod(pairs[counts.argmax()], routers)
            raise InputError(
                f"routing.rows has {counts.max()} rows for router {router} and destination {goal}; "
                "keep one"
            )

    def _vc_sets(self, vcs: int) -> dict[tuple[int, ...], int]:
        sets = list(dict.fromkeys([(), *(row[3:] for row in self.rows)]))
        if (last := max(vc for each in sets for vc in each or [0])) >= MAX_VCS:
            raise InputError(f"routing.rows names VC {last}, but VCs are 0 to {MAX_VCS - 1}")
        require_vcs(vcs, last + 1, f"routing.rows, which names VC {last},")
        if len(sets) > (most := 1 << 16 - PORT_BITS):
            raise InputError(f"routing.rows has {len(sets)} lists of VCs, but the limit is {most}")
        return {each: index for index, each in enumerate(sets)}

    def _longest_route(self, topology: Topology, network: Network, next_router: Integers) -> int:
        """Follow the route between every two nodes, and refuse one that does not arrive."""
        ends, everyone = (
            np.unique(network.node_router[network.live_nodes]),
            np.arange(network.routers),
        )
        most_hops = 0
        for goals in in_chunks(ends, network.routers):
            stops = (next_router[goals] == HOLE) | (everyone == goals[:, None])
            end, hops = path_ends(np.where(stops, everyone, next_router[goals]))
            for row, start in np.argwhere(end[:, ends] != goals[:, None])[:1]:
                raise self._lost(topology, next_router, end[row, ends[start]], goals[row])
            most_hops = max(most_hops, int(hops[:, ends].max()))
        return most_hops

    def _lost(
        self, topology: Topology, next_router: Integers, router: int, goal: int
    ) -> InputError:
        def name(router: int) -> str:
            called = topology.router_name(router)
            return called if called == str(router) else f"{router} {called}"

        place = f"at router {name(router)} for destination {name(goal)}"
        if next_router[goal, router] != HOLE:
            loop = [router]
            while (following := next_router[goal, loop[-1]]) != router:
                loop.append(following)
            way = " -> ".join(map(str, [*loop[:12], *["..."] * (len(loop) > 12), router]))
            return InputError(
                f"the routing table has a loop {place}: {way}; mend one of those rows"
            )
        for row in self.rows:
            if row[:2] == (router, goal):
                return InputError(
                    f"the routing table sends packets {place} to router {name(row[2])}, "
                    "but no live link goes there; name a neighbour"
                )
        return InputError(
            f"the routing table has a hole {place}; add the row [{router}, {goal}, next]"
        )


def _row(pair: tuple[int, int], answer: Any) -> tuple[int, ...]:
    try:
        following, vcs = answer if isinstance(answer, tuple) else (answer, ())
        numbers = [following, *(vcs if isinstance(vcs, Iterable) else [vcs])]
        if min(row := (*pair, *map(operator.index, numbers))) >= 0:
            return row
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"the routing function gave {answer!r} at router {pair[0]} for destination {pair[1]}; "
        "return the next router, or (next, vcs)"
    )


def _ports(network: Network, router: Integers, goal: Integers, following: Integers) -> Integers:
    """The port, within each router, to the following one; or HOLE."""
    ports, start, end = network.channels()
    pairs = start.astype(np.int64) * network.routers + end
    order, wanted = np.argsort(pairs, kind="stable"), router * network.routers + following
    first, stop = (np.searchsorted(pairs[order], wanted, side) for side in ("left", "right"))
    chosen = np.append(ports[order], 0)[first + goal % np.maximum(stop - first, 1)]
    return np.where(stop > first, chosen - network.first_port[router], HOLE)
