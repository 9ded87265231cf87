"""The kernels' random packets and coin tosses, drawn without running the network."""

import numpy as np

from nocsim_kernels.core.random import BIT_ERROR, ROUTE, WAYPOINT, draw
from nocsim_kernels.nic.source import MADE, advance, choose_destination, packet_length
from nocsim_kernels.runtime.jit import entry_point
from nocsim_kernels.runtime.view import View
from nocsim_kernels.state.network import NEVER
from tests.support.reference_router import Packet


@entry_point
def _draw(seed, node, traffic_class, cycle, purpose):
    return draw(seed, node, traffic_class, cycle, purpose)


@entry_point
def _replay(s, cursors, stop, rows):
    """Move each source's cursor to `stop` or beyond. Count the packets, and list those that fit."""
    count = 0
    for endpoint in range(len(s.endpoint)):
        node, first = s.endpoint[endpoint].node, s.endpoint[endpoint].first_source
        for index in range(first, first + s.endpoint[endpoint].sources):
            source, cursor = s.source[index], cursors[index * 2 + MADE]
            while cursor.cycle < stop:
                if s.process[source.process].start <= cursor.cycle < cursor.burst_end:
                    if count < len(rows):
                        rows[count, 0], rows[count, 1] = node, source.traffic_class
                        rows[count, 2] = cursor.cycle
                        rows[count, 3] = choose_destination(s, source, node, cursor.cycle)
                        rows[count, 4] = packet_length(s, source, node, cursor.cycle)
                    count += 1
                advance(s, source, cursor, node)
    return count


def packet_table(sim, cycles):
    """[packets, the fields of a Packet]: all that the next `cycles` will create, by source."""
    state, stop = sim.state, sim.now + cycles
    count = _replay(View(state), state.cursor.copy(), stop, np.zeros((0, 5), np.int64))
    rows = np.zeros((count, 5), np.int64)
    _replay(View(state), state.cursor.copy(), stop, rows)
    return rows


def packets(sim, cycles):
    return [Packet(*row) for row in packet_table(sim, cycles).tolist()]


class Dice:
    """What the kernels draw, apart from their packets."""

    def __init__(self, sim):
        self.seed, network = sim.plan.seed, sim.plan.network
        nodes = sim.plan.ports.nodes.tolist()
        self.port = {network.ports + n: network.ports + place for place, n in enumerate(nodes)}

    def toss(self, packet, router, options):
        return options[self._for_packet(packet, router, ROUTE) % len(options)]

    def waypoint(self, packet, nodes):
        return nodes[self._for_packet(packet, 0, WAYPOINT) % len(nodes)]

    def corrupts(self, port, transmission, chance):
        port = self.port.get(port, port)
        return _draw(self.seed, port, 0, transmission, BIT_ERROR) < chance * 2**63

    def _for_packet(self, packet, place, purpose):
        stamp = place << 32 | packet.created % 2**32
        return _draw(self.seed, packet.source, packet.traffic_class, stamp, purpose)


def start_late(sim, cycle):
    """Move a new simulator, its sources and its measured window on to `cycle`."""
    cursor = sim.state.cursor
    for field in ("cycle", "burst_end"):
        cursor[field][cursor[field] != NEVER] += cycle
    # The cursors now stand just before `cycle`, where only cycle -1 is known to hold no packet.
    _replay(View(sim.state), cursor, cycle, np.zeros((0, 5), np.int64))
    sim.change(window_start=sim.state.window_start + cycle)
    sim.now = cycle
