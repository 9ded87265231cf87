"""Running the kernels, and reading their state arrays as flits and credits."""

from dataclasses import replace

import numpy as np

from nocsim.engine.backends.cpu import Simulator
from nocsim.plan import plan
from nocsim_kernels.state.network import CREDITS, FLITS, NEVER, TALLY
from nocsim_kernels.state.routing import HOP_BITS
from tests.support.reference_router import Flit, Packet, Snapshot


def simulator(scenario, **options):
    sim = Simulator(plan(scenario), **options)
    sim.compile()
    return sim


def open_simulator(scenario):
    """For `snapshot`: its rings are so long that a header stays until its packet's tail leaves."""
    planned = plan(scenario)
    sim = Simulator(replace(planned, ports=replace(planned.ports, shortest_packet=1)))
    sim.compile()
    return sim


def statistics(sim):
    """Everything that a result is made from, as plain lists."""
    tallies = {field: sim.tally(field).tolist() for field in TALLY.names}
    histogram = sim.histogram()
    return tallies | {
        "histogram": np.column_stack([*histogram.nonzero(), histogram[histogram != 0]]).tolist(),
        "flits_sent": sim.flits_sent().tolist(),
    }


def flits_in_flight(sim):
    return int((sim.tally("flits_injected") - sim.tally("flits_delivered")).sum())


def drain(sim, chunk=500, chunks=2000):
    """Close the sources and run until the packets that have begun are all delivered."""
    sim.close_sources()
    for _ in range(chunks):
        if (sim.tally("packets_injected") == sim.tally("packets_delivered")).all():
            return
        sim.advance(chunk)
    raise AssertionError(f"{flits_in_flight(sim)} flits are stuck at cycle {sim.now}")


def signals(sim):
    """(arrival, FLITS or CREDITS, receiving port, VC) for all that is on a wire, by arrival."""
    s = sim.state
    place = np.flatnonzero(s.mail)
    row, signal, port = np.unravel_index(place, (s.horizon_mask + 1, 2, s.mail_stride))
    found = [[sim.now + (row - sim.now & s.horizon_mask), signal, port, s.mail[place] - 1]]
    if len(s.lane):
        lane_signal = np.where(
            np.arange(len(s.lane)) < s.tile["node_flits"]["stop_lane"][-1], FLITS, CREDITS
        )
        slot = np.flatnonzero(s.lane_slot != NEVER)
        lane = np.searchsorted(s.lane["first"], slot, side="right") - 1
        arrival, vc = np.divmod(s.lane_slot[slot], 32)
        found.append([arrival, lane_signal[lane], s.lane["receiver"][lane], vc])
    return sorted(map(tuple, np.hstack(found).T.tolist()))


def snapshot(sim):
    """The kernels keep counts and headers. Spell those out as the flits that they stand for."""
    s, network, ports = sim.state, sim.plan.network, sim.plan.ports
    name = [*range(network.ports), *(network.ports + ports.nodes).tolist()]
    peer, vc = s.port["peer"].tolist(), s.vc.reshape(len(s.port), -1)
    vcs = [ports.classes[kind].own.settings.vcs for kind in ports.kind.tolist()]
    rows = zip(peer, vc["credits"].tolist(), strict=True)
    credits = {name[port]: row[: vcs[port]] for port, row in rows if port >= 0}
    seen = Snapshot({}, {}, {}, credits)

    arrivals = {(port, v): [] for port, v in np.argwhere(vc["flits"]).tolist()}
    for arrival, signal, port, v in signals(sim):
        if signal == FLITS:
            arrivals.setdefault((port, v), []).append(arrival)
        else:
            seen.returning.setdefault((name[peer[port]], v), []).append(arrival)
    for link in s.retry:
        for number in range(link["received"], link["accepted"]):
            port, v = divmod(int(s.replay["vc"][link["first"] + number % link["size"]]), len(vc[0]))
            arrivals.setdefault((peer[port], v), []).append(None)

    ring_slots = s.port_kind["header_slots"][s.port["kind"]].tolist()
    first_header = s.port["first_header"].tolist()
    buffered, left, front = (vc[field].tolist() for field in ("flits", "flits_left", "front"))
    for (port, v), cycles in arrivals.items():
        first, count = first_header[port] + v * ring_slots[port], buffered[port][v]
        ring = s.header[first : first + ring_slots[port]]
        flits = _flits(ring, front[port][v], left[port][v], count + len(cycles), sim.now)
        if count:
            seen.buffered[name[port], v] = flits[:count]
        if cycles:
            seen.flying[name[port], v] = list(zip(cycles, flits[count:], strict=True))
    return seen


def _flits(ring, front, left, count, now):
    """The first `count` flits of the packets in a ring, of which the front one has `left` to go."""
    flits = []
    for place in range(front, front + len(ring)):
        header = dict(zip(ring.dtype.names, ring[place % len(ring)].item(), strict=True))
        for stamp in ("created", "injected"):
            header[stamp] = now - (now - header[stamp]) % 2**32
        packet = Packet(*(header[field] for field in Packet._fields))
        indices = range(packet.flits)[-left if place == front else 0 :][: count - len(flits)]
        hops = header["hops"] % 2**HOP_BITS  # a stage may lie above them
        flits += [Flit(packet, index, header["injected"], hops) for index in indices]
        if len(flits) == count:
            return flits
    raise AssertionError(f"a ring of {len(ring)} headers is too small for its {count} flits")


def assert_conserved(scenario, cycles=1500):
    """One thread and two agree, and after a drain each flit is counted and each credit is back."""
    one, two = simulator(scenario), simulator(scenario, threads=2, tile_ports=8)
    credits = one.state.vc["credits"].copy()
    with one, two:
        for sim in (one, two):
            sim.advance(cycles)
            sim.close_sources()
            for _ in range(200):
                sim.advance(500 * bool(sim.packets_in_flight()))
            sim.advance(1000)
        assert statistics(one) == statistics(two)
    assert one.tally("flits_delivered").sum() > 0
    assert flits_in_flight(one) == one.tally("flits_lost").sum()
    assert (one.state.vc["credits"] == credits).all()
    assert not one.state.vc["flits"].any()
    assert not signals(one)
    return one
