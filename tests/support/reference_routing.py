"""The reference model's routing, worked out from coordinates and wiring."""

import heapq
from functools import cache


class ReferenceRouting:
    """Called with a router and an input VC, it gives a port and the VCs permitted there.

    `toss(packet, question)` is a random number that stays the same all along the packet's way.
    """

    def __init__(self, scenario, network, toss):
        self.topology, self.network, self.toss = scenario.topology, network, toss
        self.vcs = range(scenario.router.vcs)
        self.wraps = self.topology.kind == "torus"
        usual = "nearest_common_ancestor" if self.topology.kind == "fat_tree" else "dimension_order"
        kind = scenario.routing.kind
        self.algorithm = getattr(self, usual if kind == "auto" else kind)
        self.first_hops = cache(self.dijkstra)

    def __call__(self, router, vc):
        packet = vc.buffer[0].packet
        port = int(self.network.node_port[packet.destination])
        there = int(self.network.router_of[port])
        if there == router.number:
            return port - int(self.network.first_port[there]), self.vcs
        return self.algorithm(router, vc, packet, there)

    def minimal_ports(self, here, there, packet):
        """For each dimension left to travel: its port, and whether here is above there."""
        ways = []
        for dimension, length in enumerate(self.topology.shape):
            (here, x), (there, goal) = divmod(here, length), divmod(there, length)
            if x == goal:
                continue
            steps_up, steps_down = (goal - x) % length, (x - goal) % length
            if not self.wraps:
                down = goal < x
            elif steps_up == steps_down:
                down = self.toss(packet, dimension) % 2
            else:
                down = steps_down < steps_up
            ways.append((2 * dimension + down, x > goal))
        return ways

    def dimension_order(self, router, vc, packet, there, vcs=None):
        vcs = vcs or self.vcs
        port, above = self.minimal_ports(router.number, there, packet)[0]
        if not self.wraps:
            return port, vcs
        lower, upper = halves(vcs)
        on_this_ring = vc.port // 2 == port // 2 and vc.number in vcs
        return port, upper if (vc.number in upper if on_this_ring else above) else lower

    def xy_yx(self, router, vc, packet, there):
        ways, (lower, upper) = self.minimal_ports(router.number, there, packet), halves(self.vcs)
        return (ways[-1][0], upper) if self.toss(packet, 0) % 2 else (ways[0][0], lower)

    def minimal_adaptive(self, router, vc, packet, there):
        escape, adaptive = self.vcs[: 1 + self.wraps], self.vcs[1 + self.wraps :]
        if not (router.inputs[vc.port].is_hop and vc.number in escape):
            offers = []
            for port, _ in self.minimal_ports(router.number, there, packet):
                channel = router.outputs[port]
                offers.append((port, channel.free(adaptive, min(packet.flits, channel.depth))))
            port, vcs = max(offers, key=lambda offer: len(offer[1]))
            if vcs:
                return port, vcs
        return self.dimension_order(router, vc, packet, there, escape)

    def nearest_common_ancestor(self, router, vc, packet, there):
        arity = self.topology.arity
        for port, child in self.children(router.number):
            if self.is_above(child, there):
                return port, self.vcs
        level = router.number // self.topology.routers_per_level
        return arity + self.toss(packet, level) % arity, self.vcs

    def children(self, router):
        return [(port, other) for port, other, _ in self.neighbours(router) if other < router]

    def is_above(self, router, leaf):
        return router == leaf or any(self.is_above(c, leaf) for _, c in self.children(router))

    def shortest_path(self, router, vc, packet, there):
        return self.first_hops(router.number)[there], self.vcs

    def dijkstra(self, root):
        """Ties settle the lowest router first, and keep the first predecessor."""
        distance, first_hop, frontier = {root: 0}, {}, [(0, root)]
        while frontier:
            reached, router = heapq.heappop(frontier)
            for port, other, latency in self.neighbours(router):
                if other not in distance or reached + latency < distance[other]:
                    distance[other] = reached + latency
                    first_hop[other] = port if router == root else first_hop[router]
                    heapq.heappush(frontier, (distance[other], other))
        return first_hop

    def neighbours(self, router):
        network = self.network
        for place, port in enumerate(range(*network.first_port[router : router + 2])):
            if network.peer[port] >= 0:
                latency = network.links[network.link[port]].latency_cycles
                yield place, int(network.router_of[network.peer[port]]), latency


def halves(vcs):
    """An odd VC goes to the lower class."""
    middle = (len(vcs) + 1) // 2
    return vcs[:middle], vcs[middle:]
