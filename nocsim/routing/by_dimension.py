"""Dimension order where each dimension has a wiring of its own, as a table."""

import numpy as np

from nocsim.base.limits import require_memory
from nocsim.routing.base import Routes, require_vcs, vc_range
from nocsim.routing.paths import in_chunks
from nocsim.topology import Dimension, MultiDimensional
from nocsim.topology.blueprint import cells
from nocsim.topology.network import Integers, Network
from nocsim_kernels.routing.relations.table import PORT_BITS, from_table

MOST_ROUTERS = 2**14
"""For which the default routing is this table."""
_LOWER, _UPPER = 1 << PORT_BITS, 2 << PORT_BITS


def by_dimension(topology: MultiDimensional, network: Network, vcs: int, backwards: bool) -> Routes:
    routers, place = network.routers, cells(topology.shape)
    nodes, axes = len(place), list(enumerate(topology.dimensions))
    if datelines := any(map(_has_dateline, topology.dimensions)):
        require_vcs(vcs, 2, "dimension-order routing on a ring")
    require_memory(2 * routers**2, f"a routing table for {routers:,} routers")
    ports, start, _ = network.channels()
    port_to = network.matrix(1 + ports - network.first_port[start]).tocsr()
    table = np.zeros((routers, routers), np.uint16)
    for axis, dimension in axes if backwards else axes[::-1]:  # the first is written last
        rows, switches = topology.rows(axis), topology.switches(axis)
        for goals in in_chunks(np.arange(dimension.length), nodes):
            following, vc_sets = _steps(dimension, rows, switches, goals)
            here = np.broadcast_to(rows, following.shape)
            port = np.asarray(port_to[here.ravel(), following.ravel()]).reshape(here.shape) - 1
            for goal, entries in zip(goals, port.astype(np.int64) | vc_sets, strict=True):
                others = np.arange(dimension.length) != goal
                table[np.ix_(rows[:, goal], rows[:, others].ravel())] = entries[:, others].ravel()
        for switch, row in zip(switches, rows, strict=False):
            down = port_to[[switch]].toarray()[0, row] - 1
            table[:nodes, switch] = down[place[:, axis]]
    lower = (vcs + 1) // 2
    return Routes(
        from_table,
        sum(map(_diameter, topology.dimensions)),
        vc_range(0, vcs),
        table=table.ravel(),
        vc_sets=(vc_range(0, lower), vc_range(lower, vcs)) * datelines,
    )


def _steps(
    dimension: Dimension, rows: Integers, switches: Integers, goals: Integers
) -> tuple[Integers, Integers]:
    """[goals, rows, places]: the next router towards a place in the row, and the set of VCs.

    A ring goes the shorter way, or else up, on the lower VCs until it has wrapped round.
    """
    length, here, goal = dimension.length, np.arange(dimension.length), goals[:, None]
    shape, anywhere = (len(goals), *rows.shape), np.zeros(1, np.int64)
    if dimension.wiring == "switch":
        return np.broadcast_to(switches[:, None], shape), anywhere
    if not _has_dateline(dimension):
        return np.broadcast_to(rows.T[goals, :, None], shape), anywhere
    up = 2 * ((goal - here) % length) <= length
    following = rows[:, (here + np.where(up, 1, -1)) % length].swapaxes(0, 1)
    return following, np.where(up == (here > goal), _LOWER, _UPPER)[:, None]


def _has_dateline(dimension: Dimension) -> bool:
    return dimension.wiring == "ring" and dimension.length > 3


def _diameter(dimension: Dimension) -> int:
    return {"ring": dimension.length // 2, "switch": 2, "fully_connected": 1}[dimension.wiring]
