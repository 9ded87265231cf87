"""The vector engine's step: one cycle of a tile, block by block."""

from nocsim_kernels.link.gate import occupy_output, wire_is_free
from nocsim_kernels.router.vector.buffers import carry, receive
from nocsim_kernels.router.vector.events import list_events
from nocsim_kernels.router.vector.heads import allocate_vcs, forward_headers
from nocsim_kernels.router.vector.nodes import (
    deliver,
    receive_at_nodes,
    send_from_nodes,
    serve_nodes,
)
from nocsim_kernels.router.vector.switch import cross_switch, send_nothing
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import trailing_zeros, without_first
from nocsim_kernels.runtime.circuit import Fields, Planes, circuit
from nocsim_kernels.runtime.jit import at, gates_only, kernel, signed
from nocsim_kernels.runtime.machine import prefetch
from nocsim_kernels.runtime.view import with_stack
from nocsim_kernels.state.network import CREDITS, FLITS, State
from nocsim_kernels.state.planes import LANES


@kernel
def step_blocks(s: State, tile: Record, now: int) -> None:
    for number in range(tile.first_block, tile.stop_block):
        block, first_row = s.planes.block[at(number)], number * s.planes.rows
        first_signal = signals_at(s, block, now)
        if number + 1 < tile.stop_block:
            prefetch_block(s, number + 1, now)
        carry_signals(s, block, now)
        step_routers(s, first_row, first_signal, now)
        step_nodes(s, block, first_row, first_signal, now)


@kernel
def radix(s: State) -> int:
    return len(s.planes.row[0].toward)


@kernel
def signals_at(s: State, ring: Record, cycle: int) -> int:
    return signed(ring.first_signal + (cycle & ring.cycle_mask) * s.planes.rows)


@kernel
def prefetch_block(s: State, number: int, now: int) -> None:
    """Begin to fetch what the circuits will read. Only a large network has several in a tile."""
    p, block = s.planes, s.planes.block[at(number)]
    for row in range(number * p.rows, (number + 1) * p.rows):
        prefetch_whole(p.row[at(row)])
    for index in range(block.first_bundle, block.stop_bundle):
        bundle = p.bundle[at(index)]
        prefetch(p.signal, signals_at(s, bundle, now - bundle.delay[FLITS]))
        prefetch(p.signal, signals_at(s, bundle, now - bundle.delay[CREDITS]))
        prefetch(p.bundle, index + block.stop_bundle - block.first_bundle)
    for node in range(block.first_node_port, block.stop_node_port, 8):
        prefetch(s.due, node - len(s.port) + len(s.endpoint))


@circuit
def prefetch_whole(record: Fields) -> None:
    record.prefetch()


@kernel
def carry_signals(s: State, block: Record, now: int) -> None:
    p = s.planes
    for index in range(block.first_bundle, block.stop_bundle):
        bundle = p.bundle[at(index)]
        flits = p.signal[at(signals_at(s, bundle, now - bundle.delay[FLITS]))]
        credits = p.signal[at(signals_at(s, bundle, now - bundle.delay[CREDITS]))]
        carry(p.arriving[at(bundle.receiver)], flits, credits, bundle.rotation, bundle.lanes)


@kernel
def step_routers(s: State, first_row: int, first_signal: int, now: int) -> None:
    p = s.planes
    ports, signals = p.row[at(first_row)], p.signal[at(first_signal)]
    if receive(ports, p.arriving[0], p.marked[0], p.crosspoints, p.has_one_length):
        allocate_vcs(with_stack(s), list_events(s, radix(s)), first_row, now)
        if p.outputs_first:
            cross_switch(ports, signals, p.marked[0], p.crosspoints, True, s.gated)
        else:
            cross_switch(ports, signals, p.marked[0], p.crosspoints, None, s.gated)
        forward_headers(s, list_events(s, radix(s)), first_row)
    else:
        send_nothing(ports, signals)
    pace_slow_links(s, first_row, first_signal, now)


@circuit
def sent_slowly(port: Fields, signal: Fields) -> Planes:
    sent: Planes = signal.flits.any() & port.slow
    return sent


@gates_only()
def pace_slow_links(s: State, first_row: int, first_signal: int, now: int) -> None:
    """Work the gates of the slow links, and mark those that are busy in the next cycle."""
    for row in range(radix(s)):
        ports = s.planes.row[at(first_row + row)]
        sent = sent_slowly(ports, s.planes.signal[at(first_signal + row)])
        lanes, busy = sent | ports.busy[0], 0
        while lanes:
            lane, lanes = trailing_zeros(lanes), without_first(lanes)
            vc = signed(s.planes.port_at[at((first_row + row) * LANES + lane)]) << s.vc_bits
            if sent >> lane & 1:
                occupy_output(s, vc, now)
            busy |= (not wire_is_free(s, vc, now + 1)) << lane
        ports.busy[0] = busy


@kernel
def step_nodes(s: State, block: Record, first_row: int, first_signal: int, now: int) -> None:
    p = s.planes
    for row in range(radix(s), p.rows):
        nodes, signals = p.row[at(first_row + row)], p.signal[at(first_signal + row)]
        receive_at_nodes(nodes, p.arriving[at(row)], signals, p.marked[0])
        deliver(s, first_row + row, now)
    serve_nodes(s, block, first_row + radix(s), first_row + p.rows, now)
    for row in range(radix(s), p.rows):
        nodes, signals = p.row[at(first_row + row)], p.signal[at(first_signal + row)]
        s.tally[0].flits_injected += send_from_nodes(nodes, signals)
