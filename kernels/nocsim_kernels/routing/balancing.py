"""Filling the table of a staged routing, so that uniform traffic loads the links evenly.

An arc is a link in one stage. The arcs are listed in an order that every route follows, so one pass
backwards finds the cheapest routes to a node, and one pass forwards finds their loads. A pass
serves a batch of nodes, each in a lane of a vector. These kernels run on the CPU only.
"""

from typing import Any, NamedTuple

from nocsim_kernels.routing.relations.staged import NO_PORT
from nocsim_kernels.runtime.arrays import Array, Record, aligned_zeros, record
from nocsim_kernels.runtime.jit import at, entry_point, kernel
from nocsim_kernels.runtime.lanes import read, total, where, write

ARC = record(
    start="i4",
    end="i4",
    link="i4",
    port="i4",  # within the router at its start
    cycles="f8",
    cost="f8",  # when nothing else uses it
    load="f8",  # in pairs of nodes
    weight="f8",  # the inverse of the load at which its VCs count as full
)
LINK = record(load="f8", weight="f8")
SUMS = record(cycles="f8", lost="i8", most_hops="i8")
"""Of the routes to one node from its part. `lost` counts the nodes that have none."""
NO_WAY = 1e18


class Balancing(NamedTuple):
    arc: Array
    first_arc: Array  # by stage, and then the end
    link: Array
    node_router: Array
    nodes: Array  # by router: how many live nodes it has
    part: Array  # by router: those of one part can reach each other
    die: Array  # by router
    hurries_on_die: bool  # on the destination's die, time counts before cost
    toll: float  # the cost of a full link, for each unit of its weight
    port: Array  # [destination node, stage, router]
    sums: Array  # by node
    way: Array  # by router: the best so far
    flow: Array  # by router
    goal: Array  # one record: each lane's number, from 1, and the die on which time counts first


def scratch(routers: int, lanes: int) -> dict[str, Any]:
    """The fields of `Balancing` that have a lane for each node of a batch."""
    reals = "f8", (lanes,)
    goal = aligned_zeros(1, record(number=reals, home=reals))
    goal["number"] = range(1, lanes + 1)
    return {
        "way": aligned_zeros(routers, record(cost=reals, cycles=reals, hops=reals, port=reals)),
        "flow": aligned_zeros(routers, record(senders=reals, port=reals)),
        "goal": goal,
    }


@kernel
def crowding(channel: Record) -> float:
    """What more load adds to the ninth power of a channel's use, which the busiest dominate."""
    use = channel.load * channel.weight
    use *= use
    use *= use
    return float(min(use * use, 1e3) * channel.weight)


@kernel
def try_arc(b: Balancing, arc: Record) -> None:
    """Have the routes from an arc's start take it, in the lanes where that is better."""
    own, onward = b.way[at(arc.start)], b.way[at(arc.end)]
    cost, cycles = read(onward.cost) + arc.cost, read(onward.cycles) + arc.cycles
    sooner = where(read(b.goal[0].home) == b.die[at(arc.start)], read(own.cycles) - cycles, 0)
    hurries = sooner * sooner > 1e-12
    if not total(where(where(hurries, sooner, read(own.cost) - cost) > 0, 1, 0)):
        return  # most arcs lose even without their toll
    cost = cost + b.toll * (crowding(b.link[at(arc.link)]) + crowding(arc))
    wins = where(hurries, sooner, read(own.cost) - cost) > 0
    write(own.cost, where(wins, cost, read(own.cost)))
    write(own.cycles, where(wins, cycles, read(own.cycles)))
    write(own.hops, where(wins, read(onward.hops) + 1, read(own.hops)))
    write(own.port, where(wins, arc.port, read(own.port)))


@kernel
def choose_ports(b: Balancing, batch: Array) -> None:
    for way in b.way:
        write(way.cost, NO_WAY)
        write(way.cycles, NO_WAY)
        write(way.hops, 0)
        write(way.port, NO_PORT)
    for lane, node in enumerate(batch):
        goal = b.node_router[at(node)]
        b.way[at(goal)].cost[at(lane)] = b.way[at(goal)].cycles[at(lane)] = 0
        b.goal[0].home[at(lane)] = b.die[at(goal)] if b.hurries_on_die else -1
    for stage in range(len(b.first_arc) - 2, -1, -1):
        for index in range(b.first_arc[at(stage + 1)] - 1, b.first_arc[at(stage)] - 1, -1):
            try_arc(b, b.arc[at(index)])
        for router, way in enumerate(b.way):
            for lane, node in enumerate(batch):
                b.port[at(node), at(stage), at(router)] = way.port[at(lane)]


@kernel
def add_load(b: Balancing, batch: Array, sign: int) -> None:
    """Add or remove the load of the routes to some nodes. Those that cannot reach one have none."""
    is_idle = read(b.goal[0].number) > len(batch)
    for router, flow in enumerate(b.flow):
        write(flow.senders, where(is_idle, 0, sign * b.nodes[at(router)]))
    for stage in range(len(b.first_arc) - 1):
        for router, flow in enumerate(b.flow):
            for lane, node in enumerate(batch):
                flow.port[at(lane)] = b.port[at(node), at(stage), at(router)]
        for index in range(b.first_arc[at(stage)], b.first_arc[at(stage + 1)]):
            arc = b.arc[at(index)]
            own, onward = b.flow[at(arc.start)], b.flow[at(arc.end)]
            senders = where(read(own.port) == arc.port, read(own.senders), 0)
            load = total(senders)
            if load != 0:
                write(own.senders, read(own.senders) - senders)
                write(onward.senders, read(onward.senders) + senders)
                arc.load += load
                b.link[at(arc.link)].load += load


@kernel
def sum_up(b: Balancing, node: int, lane: int) -> None:
    sums, part = b.sums[at(node)], b.part[at(b.node_router[at(node)])]
    sums.cycles = sums.lost = sums.most_hops = 0
    for router, way in enumerate(b.way):
        senders = b.nodes[at(router)] * (b.part[at(router)] == part)
        if way.cost[at(lane)] >= NO_WAY:
            sums.lost += senders
        elif senders:
            sums.cycles += senders * way.cycles[at(lane)]
            sums.most_hops = max(sums.most_hops, int(way.hops[at(lane)]))


@entry_point
def reroute(b: Balancing, nodes: Array, lanes: int) -> None:
    """Choose the routes to these nodes anew, so many at a time."""
    for first in range(0, len(nodes), lanes):
        batch = nodes[first : first + lanes]
        add_load(b, batch, -1)
        choose_ports(b, batch)
        add_load(b, batch, 1)
        for lane, node in enumerate(batch):
            sum_up(b, node, lane)
