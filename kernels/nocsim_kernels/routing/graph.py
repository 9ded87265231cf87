"""Routing on trees and on any graph."""

from nocsim_kernels.routing.detours import is_closer
from nocsim_kernels.routing.options import FRESH, offer, ports_of
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, full_only, kernel, signed
from nocsim_kernels.state.routing import Routing

PORT_BITS = 9
"""An entry of a routing table is a port within the router, below an index into `vc_sets`."""


@kernel
def row(r: Routing, goal: int, router: int) -> int:
    return goal * (len(r.router) - 1) + router


@kernel
def fat_tree(r: Routing, router: int, destination: int) -> int:
    level, place = divmod(router, r.axis[len(r.axis) - 1].stride)
    axis, first_port = r.axis[at(level)], r.router[at(router)].first_port
    subtree, down_port = divmod(destination // axis.stride, axis.length)
    if subtree == place // axis.stride:
        return offer(r, 0, first_port + down_port, r.lower_vcs)
    for up in range(axis.length):
        offer(r, up, first_port + axis.length + up, r.lower_vcs)
    return signed(axis.length)


@kernel
def from_table(r: Routing, router: int, goal: int) -> int:
    vc_set, port = divmod(signed(r.table[at(row(r, goal, router))]), 1 << PORT_BITS)
    return offer(r, 0, r.router[at(router)].first_port + port, r.vc_sets[at(vc_set)])


@kernel
def is_below(r: Routing, router: int, other: int) -> bool:
    return bool(r.label[at(router)].rank > r.label[at(other)].rank)


@full_only(otherwise=0)
def up_down(r: Routing, router: int, goal: int, in_port: int) -> int:
    """All the shortest ways that never go up after going down.

    `table` is [goal, router, 2]: the hops left while still free to climb, and once descending.
    """
    descending = in_port != FRESH and is_below(r, router, r.neighbour[at(in_port)])
    hops, count = r.table[at(2 * row(r, goal, router) + descending)], 0
    for port in ports_of(r, router):
        other = r.neighbour[at(port)]
        if other >= 0:
            down = is_below(r, other, router)
            if down >= descending and r.table[at(2 * row(r, goal, other) + down)] < hops:
                count = offer(r, count, port, r.lower_vcs)
    return count


@full_only(otherwise=0)
def up_down_tree(r: Routing, router: int, goal: Record) -> int:
    """Without a table: down into a subtree that holds the goal, or else up, closer if it can."""
    place, count, best = r.label[at(goal.router)].first, 0, 1
    for port in ports_of(r, router):
        other = r.neighbour[at(port)]
        if other >= 0:
            if is_below(r, other, router):
                merit = 3 * (r.label[at(other)].first <= place < r.label[at(other)].stop)
            else:
                merit = 1 + is_closer(r, other, router, goal.address)
            if merit >= best:
                count = offer(r, count * (merit == best), port, r.lower_vcs)
                best = merit
    return count


@kernel
def nearer_ports(r: Routing, router: int, goal: int) -> int:
    hops, count = r.distance[at(row(r, goal, router))], 0
    for port in ports_of(r, router):
        other = r.neighbour[at(port)]
        if other >= 0 and r.distance[at(row(r, goal, other))] < hops:
            count = offer(r, count, port, r.adaptive_vcs)
    return count
