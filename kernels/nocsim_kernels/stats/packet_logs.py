"""Packet and hop logs, written as a head leaves each port and as a tail arrives."""

from nocsim_kernels.core.buffer import port_of, within_port
from nocsim_kernels.core.clock import age, in_window
from nocsim_kernels.core.random import TRACE, draw_for_packet
from nocsim_kernels.core.terminals import plane_start
from nocsim_kernels.routing.interface import ports_of
from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import (
    at,
    egress_queued_only,
    kernel,
    monitor_only,
    only_with,
    signed,
    transport_only,
)
from nocsim_kernels.runtime.machine import add
from nocsim_kernels.state.monitor import HOPS, PACKETS
from nocsim_kernels.state.network import WAITING, State


@kernel
def next_entry(s: State, log: Array, which: int) -> Record:
    """The next entry of a log, which is a ring that Python reads before it wraps."""
    return log[at(add(s.monitor.logged, which, 1) % len(log))]


@transport_only(otherwise=0)
def place_in_flow(s: State, header: Record) -> int:
    """A number that tells apart the packets of a hashed flow, which all have the same entropy."""
    is_hashed = s.transport.traffic_class[at(header.traffic_class)].hashes_flows
    return signed(header.injected) & 0x7FFFFFFF if is_hashed else 0


@kernel
def is_traced(s: State, header: Record) -> bool:
    chance, place = s.monitor.trace_chance, place_in_flow(s, header)
    return bool(chance and draw_for_packet(s.routing, header, TRACE, place) >> 1 < chance)


@kernel
def new_hop(s: State, header: Record, port: int, now: int) -> Record:
    entry = next_entry(s, s.monitor.hop_log, HOPS)
    entry.cycle, entry.created, entry.port = now, now - age(header.created, now), port
    entry.source, entry.destination = header.source, header.destination
    entry.traffic_class = header.traffic_class
    entry.vc = entry.waiting_flits = entry.link_flits = 0
    return entry


@egress_queued_only(otherwise=0)
def flits_in_queue(s: State, port: int) -> int:
    return signed(s.egress.queue[at(port)].flits) if s.egress_queued else 0


@kernel
def flits_wanting(s: State, port: int, plane_start: int) -> int:
    """The flits that wait for an output: in its queue, and in input VCs' front packets."""
    flits = flits_in_queue(s, port)
    for other in ports_of(s.routing, s.port[at(port)].router):
        for vc in range(plane_start + other << s.vc_bits, plane_start + other + 1 << s.vc_bits):
            holder = s.vc[at(vc)]
            if holder.stage >= WAITING and holder.target >> s.vc_bits == port:
                flits += min(signed(holder.flits), signed(holder.flits_left))
    return flits


@only_with("watches_ports")
def note_departure(s: State, output_vc: int, header: Record, now: int) -> None:
    port = output_vc >> s.vc_bits
    from_node = port >= len(s.port) - len(s.endpoint)
    if from_node and len(s.monitor.port) and in_window(s, now):
        s.monitor.port[at(port)].source_queue += age(header.created, now)
    if is_traced(s, header):
        entry = new_hop(s, header, port, now)
        entry.vc = within_port(s, output_vc)
        if not from_node:
            entry.waiting_flits = flits_wanting(s, port, plane_start(s, header))
            entry.link_flits = port_of(s, output_vc).flits_sent


@monitor_only()
def note_arrival(s: State, header: Record, now: int) -> None:
    w, created = s.monitor, now - age(header.created, now)
    add(w.latency_sum, header.traffic_class, now - created)
    if len(w.matrix_packets) and in_window(s, created):
        row, column = at(header.source // w.nodes_per_row), header.destination // w.nodes_per_row
        add(w.matrix_packets[row], column, 1)
        add(w.matrix_flits[row], column, signed(header.flits))
        add(w.matrix_latency[row], column, now - created)
    if len(w.packet_log):
        entry = next_entry(s, w.packet_log, PACKETS)
        entry.created, entry.injected = created, now - age(header.injected, now)
        entry.arrived, entry.source, entry.destination = now, header.source, header.destination
        entry.traffic_class = header.traffic_class
        entry.hops, entry.flits = header.hops, header.flits
    if is_traced(s, header):
        new_hop(s, header, -1, now)
