"""A plain model of the network, for the kernels to be compared with.

Flits are objects in queues, credits are messages and arbiters are the textbook's. It shares only
the wiring and the scenario's settings with the kernels, and is given its packets and coin tosses.
"""

import math
from collections import defaultdict, deque
from fractions import Fraction
from typing import NamedTuple


class Packet(NamedTuple):
    source: int
    traffic_class: int
    created: int
    destination: int
    flits: int


class Flit(NamedTuple):
    packet: Packet
    index: int
    injected: int  # when its head left the source
    hops: int

    @property
    def is_tail(self):
        return self.index == self.packet.flits - 1


class Snapshot(NamedTuple):
    """A network between two cycles. A channel goes by the port that receives its flits.

    Node n has the port `network.ports + n`. Empty queues are left out.
    """

    buffered: dict  # (port, VC): [flit]
    flying: dict  # (port, VC): [(arrival, flit)]
    returning: dict  # (port, VC): [arrival of a credit]
    credits: dict  # port: [the sender's count for each VC]


class RoundRobin:
    def __init__(self):
        self.pointer = 0

    def choose(self, numbers):
        return min(numbers, key=lambda number: (number < self.pointer, number))

    def choose_urgent(self, priorities):
        highest = max(priorities.values())
        return self.choose(n for n, priority in priorities.items() if priority == highest)

    def move_past(self, winner):
        self.pointer = winner + 1


class Allocator:
    """Separable input-first, or one iteration of iSLIP, which ignores priorities."""

    def __init__(self, kind):
        self.islip = kind == "islip"
        self.inputs, self.outputs = defaultdict(RoundRobin), defaultdict(RoundRobin)

    def allocate(self, requests):
        """From {(input, output): priority} to the pairs that are matched."""
        ranks = [(0, self.inputs), (1, self.outputs)]
        if self.islip:
            ranks, requests = ranks[::-1], dict.fromkeys(requests, 0)
        for side, arbiters in ranks:
            rivals = defaultdict(dict)
            for pair, priority in requests.items():
                rivals[pair[side]][pair[1 - side]] = priority
            choice = {own: arbiters[own].choose_urgent(others) for own, others in rivals.items()}
            requests = {p: requests[p] for p in requests if choice[p[side]] == p[1 - side]}
        for source, target in requests:
            self.inputs[source].move_past(target)
            self.outputs[target].move_past(source)
        return list(requests)


class Gate:
    """Passes so many flits a cycle, and saves nothing up while it is idle."""

    def __init__(self, flits_per_cycle):
        self.flit_time = 1 / Fraction(flits_per_cycle).limit_denominator()
        self.busy_until = 0

    def is_open(self, now):
        return self.busy_until < now + 1

    def occupy(self, now):
        self.busy_until = max(self.busy_until, now) + self.flit_time


class Channel:
    """One way of a link: the sender's credits and VCs, the wires, and the receiver's buffers."""

    def __init__(self, link, settings, from_node=False, to_node=False):
        allocation = min(settings.switch_allocation_cycles, 1)
        sending = 1 if from_node else allocation + settings.traversal_cycles
        crediting = (1 if to_node else allocation) + (0 if from_node else settings.credit_cycles)
        self.flit_delay = sending + link.latency_cycles
        self.credit_delay = crediting + link.latency_cycles
        self.is_hop = not (from_node or to_node)
        self.width = math.ceil(link.flits_per_cycle)
        self.entrance, self.exit = Gate(link.flits_per_cycle), Gate(self.width)
        self.depth = link.buffer_flits or settings.buffer_flits
        self.wait_for_tail_credit = settings.wait_for_tail_credit

        self.credits, self.held = [self.depth] * settings.vcs, [False] * settings.vcs
        self.awaits_tail_credit = [False] * settings.vcs
        self.flit_wire, self.credit_wire = deque(), deque()
        self.buffers = [deque() for _ in range(settings.vcs)]
        self.flits_sent = 0

    def free(self, vcs, credits=0):
        taken = self.held, self.awaits_tail_credit
        return [v for v in vcs if not any(t[v] for t in taken) and self.credits[v] >= credits]

    def send(self, vc, flit, now):
        self.credits[vc] -= 1
        self.flits_sent += 1
        self.entrance.occupy(now)
        flit = flit._replace(hops=flit.hops + self.is_hop)
        self.flit_wire.append((now + self.flit_delay, vc, flit))
        if flit.is_tail:
            self.held[vc], self.awaits_tail_credit[vc] = False, self.wait_for_tail_credit

    def take(self, vc, now):
        flit = self.buffers[vc].popleft()
        self.exit.occupy(now)
        self.credit_wire.append((now + self.credit_delay, vc, flit.is_tail))
        return flit

    def deliver(self, now):
        while self.flit_wire and self.flit_wire[0][0] == now:
            _, vc, flit = self.flit_wire.popleft()
            self.buffers[vc].append(flit)
        while self.credit_wire and self.credit_wire[0][0] == now:
            _, vc, for_tail = self.credit_wire.popleft()
            self.credits[vc] += 1
            self.awaits_tail_credit[vc] &= not for_tail


class InputVC:
    def __init__(self, port, number, buffer):
        self.port, self.number, self.buffer = port, number, buffer
        self.out_port = self.out_vc = None
        self.permitted = ()
        self.bids_from = None  # the cycle; None until the front flit has been noticed


class Router:
    def __init__(self, number, settings, inputs, outputs, route):
        """`inputs` and `outputs` are channels by port, counted within the router."""
        self.number, self.settings, self.route = number, settings, route
        self.inputs, self.outputs = inputs, outputs
        self.vcs = [InputVC(p, v, b) for p in inputs for v, b in enumerate(inputs[p].buffers)]
        self.vc_allocator = Allocator(settings.vc_allocator)
        self.switch_allocator = Allocator(settings.switch_allocator)
        self.vc_arbiters = defaultdict(RoundRobin)

    def step(self, now, rounds):
        occupied = [vc for vc in self.vcs if vc.buffer]
        for vc in occupied:
            if vc.bids_from is None:
                vc.bids_from = now + max(self.cycles_to_first_grant(vc) - 1, 0)
                vc.bids_from += self.settings.routing_cycles if vc.out_vc is None else 0

        heads = [vc for vc in occupied if vc.out_vc is None and vc.bids_from <= now]
        for vc in heads:
            vc.out_port, vc.permitted = self.route(self, vc)
        speculating = [
            vc
            for vc in heads
            if self.settings.speculative and self.outputs[vc.out_port].free(vc.permitted, credits=1)
        ]
        self.allocate_vcs(heads, now)

        ready = [vc for vc in occupied if self.can_send(vc) and vc.bids_from <= now]
        for _ in range(rounds):
            self.allocate_switch(ready, speculating, now)
            ready, speculating = [vc for vc in ready if self.can_go_again(vc)], []

    def cycles_to_first_grant(self, vc):
        for_vc = self.settings.vc_allocation_cycles
        for_switch = self.settings.switch_allocation_cycles
        if vc.out_vc is not None:
            return for_switch
        return max(for_vc, for_switch) if self.settings.speculative else for_vc

    def allocate_vcs(self, heads, now):
        settings = self.settings
        asking = {vc.port * settings.vcs + vc.number: vc for vc in heads}
        requests = {
            (index, vc.out_port * settings.vcs + v): 0
            for index, vc in asking.items()
            for v in self.outputs[vc.out_port].free(vc.permitted)
        }
        for index, target in self.vc_allocator.allocate(requests):
            vc = asking[index]
            vc.out_vc = target % settings.vcs
            self.outputs[vc.out_port].held[vc.out_vc] = True
            switch_stage_starts = now + 1 if settings.vc_allocation_cycles else now
            vc.bids_from = switch_stage_starts + max(settings.switch_allocation_cycles - 1, 0)

    def can_send(self, vc):
        return vc.out_vc is not None and self.outputs[vc.out_port].credits[vc.out_vc] > 0

    def can_go_again(self, vc):
        """In the same cycle, which takes a port that is wide in one direction or the other."""
        has_just_sent = vc.bids_from is None
        too_soon = has_just_sent and self.settings.switch_allocation_cycles > 1
        if too_soon or not (vc.buffer and self.can_send(vc)):
            return False
        ports = vc.port, vc.out_port
        return any(side[p].width > 1 for side in (self.inputs, self.outputs) for p in ports)

    def allocate_switch(self, ready, speculating, now):
        bids = defaultdict(dict)
        for priority, vcs in enumerate([speculating, ready]):
            for vc in vcs:
                gates = self.inputs[vc.port].exit, self.outputs[vc.out_port].entrance
                if all(gate.is_open(now) for gate in gates):
                    bids[vc.port, vc.out_port][vc.number] = priority
        by_name = {(vc.port, vc.number): vc for vc in speculating + ready}
        requests = {pair: max(priorities.values()) for pair, priorities in bids.items()}
        for port, out_port in self.switch_allocator.allocate(requests):
            vc = by_name[port, self.vc_arbiters[port].choose_urgent(bids[port, out_port])]
            self.vc_arbiters[port].move_past(vc.number)
            if self.can_send(vc):  # or else a speculative grant is wasted
                flit = self.inputs[port].take(vc.number, now)
                self.outputs[out_port].send(vc.out_vc, flit, now)
                vc.bids_from, vc.out_vc = None, None if flit.is_tail else vc.out_vc


class Source:
    """One class of traffic at one node."""

    def __init__(self, channel):
        self.channel, self.packets, self.flits = channel, deque(), deque()
        self.vc, self.vc_arbiter = None, RoundRobin()

    def send(self, now):
        channel = self.channel
        if not self.flits:
            vcs = channel.free(range(len(channel.credits)), credits=1)
            if not (vcs and self.packets and self.packets[0].created <= now):
                return False
            self.vc = self.vc_arbiter.choose(vcs)
            self.vc_arbiter.move_past(self.vc)
            channel.held[self.vc], packet = True, self.packets.popleft()
            self.flits.extend(Flit(packet, index, now, 0) for index in range(packet.flits))
        if not channel.credits[self.vc]:
            return False
        channel.send(self.vc, self.flits.popleft(), now)
        return True


class Node:
    def __init__(self, injection, ejection, classes):
        self.injection, self.ejection = injection, ejection
        self.sources = deque(Source(injection) for _ in range(classes))
        self.by_class = list(self.sources)
        self.received = []  # (cycle, flit)

    def step(self, now):
        for vc, buffer in enumerate(self.ejection.buffers):
            while buffer:
                self.received.append((now, self.ejection.take(vc, now)))
        while self.injection.entrance.is_open(now) and self.send_one(now):
            pass

    def send_one(self, now):
        for place, source in enumerate(self.sources):
            if source.send(now):
                self.sources.rotate(-place - 1)
                return True
        return False


class ReferenceNetwork:
    def __init__(self, scenario, network, packets, route, now=0):
        """`route(router, input_vc)` gives an output port and the VCs permitted there."""
        self.now, self.channels, self.nodes, self.routers = now, {}, [], []
        settings, peer = scenario.router, network.peer.tolist()
        links = [network.links[link] for link in network.link]
        for port, other in enumerate(peer):
            if other >= 0:
                self.channels[other] = Channel(links[port], settings)
        for node, port in enumerate(network.node_port.tolist()):
            peer[port] = network.ports + node
            injection = self.channels[port] = Channel(links[port], settings, from_node=True)
            ejection = self.channels[peer[port]] = Channel(links[port], settings, to_node=True)
            self.nodes.append(Node(injection, ejection, len(scenario.traffic)))
        for number in range(network.routers):
            first, stop = network.first_port[number : number + 2].tolist()
            wired = [port for port in range(first, stop) if peer[port] >= 0]
            inputs = {port - first: self.channels[port] for port in wired}
            outputs = {port - first: self.channels[peer[port]] for port in wired}
            self.routers.append(Router(number, settings, inputs, outputs, route))
        self.outgoing = [self.channels.get(other) for other in peer]
        self.rounds = max(channel.width for channel in self.channels.values())
        for packet in sorted(packets):
            self.nodes[packet.source].by_class[packet.traffic_class].packets.append(packet)

    def step(self):
        for channel in self.channels.values():
            channel.deliver(self.now)
        for router in self.routers:
            router.step(self.now, self.rounds)
        for node in self.nodes:
            node.step(self.now)
        self.now += 1

    def snapshot(self):
        seen = Snapshot({}, {}, {}, {})
        for port, channel in self.channels.items():
            seen.credits[port] = list(channel.credits)
            for vc, buffer in enumerate(channel.buffers):
                if buffer:
                    seen.buffered[port, vc] = list(buffer)
            for arrival, vc, flit in channel.flit_wire:
                seen.flying.setdefault((port, vc), []).append((arrival, flit))
            for arrival, vc, _ in channel.credit_wire:
                seen.returning.setdefault((port, vc), []).append(arrival)
        return seen
