"""The router step: one cycle of a tile, which is one or more routers and their nodes.

Each stage runs over a list of the tile's VCs that need it, so work follows the flits. A list is
filtered by writing every candidate and advancing past those that stay, since the processor could
not predict a branch there.
"""

from nocsim_kernels.core.buffer import add_credit, front_slot, kind_of, port_of, prefetch_port
from nocsim_kernels.core.flow_control import heeds_pauses, toggle_pause
from nocsim_kernels.core.options import begin_step, steps_in
from nocsim_kernels.link.accounts import charge
from nocsim_kernels.link.losses import discard, set_lost_aside
from nocsim_kernels.link.signals import collect
from nocsim_kernels.link.transmit import replay
from nocsim_kernels.nic.injection import inject
from nocsim_kernels.nic.sink import eject
from nocsim_kernels.router.allocators.priority import note_request
from nocsim_kernels.router.allocators.switch_allocator import (
    allocate_switch,
    ready_flits,
    speculating_heads,
    still_ready,
)
from nocsim_kernels.router.allocators.vc_allocator import allocate_vcs, ready_heads
from nocsim_kernels.router.by_rank import allocate_by_rank, rank_heads
from nocsim_kernels.router.bypass import request_bypass
from nocsim_kernels.router.deflection import deflect
from nocsim_kernels.router.egress_queued.egress import send_from_queues
from nocsim_kernels.router.egress_queued.output_queue import fill_output_queues
from nocsim_kernels.router.egress_queued.paths import take_shortest_queue
from nocsim_kernels.router.egress_queued.shared_buffer import store_in_switches
from nocsim_kernels.router.headroom import overflows
from nocsim_kernels.router.input_queued.crossbar import traverse
from nocsim_kernels.router.multicast import replicate, set_multicasts_aside
from nocsim_kernels.router.route import renew_patience, route
from nocsim_kernels.router.stalls import count_stalls, note_candidates
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, bufferless_only, kernel
from nocsim_kernels.runtime.machine import prefetch
from nocsim_kernels.state.network import GRANTED, IDLE, WAITING, State


@kernel
def step(s: State, tile: Record, now: int) -> None:
    replay(s, tile, now)
    receive_credits(s, tile, now)
    step_routers(s, tile, now)
    eject(s, tile, now)
    inject(s, tile.node_flits.first_port, tile.node_flits.stop_port, now)


@kernel
def run_pipeline(s: State, tile: Record, now: int) -> None:
    route_heads(s, tile, receive_flits(s, tile, now), now)
    for number in range(steps_in(s, now)):  # once, without speed-up
        begin_step(s, now, number)
        route_heads(s, tile, move_flits(s, tile, number == 0, now), now + 1)


@bufferless_only(otherwise=run_pipeline)
def step_routers(s: State, tile: Record, now: int) -> None:
    deflect(s, tile, now)


@kernel
def move_flits(s: State, tile: Record, is_first: bool, now: int) -> int:
    """Allocate and move flits. List in `arrivals` the VCs with uncovered heads, and count them."""
    exposed = replicate(s, tile, now)
    candidates = note_candidates(s, tile, now) if is_first else 0

    ready = ready_heads(s, tile, now)
    speculating = speculating_heads(s, ready)
    ready -= allocate_by_rank(s, tile, ready, now)
    allocate_vcs(s, tile, ready, now)

    exposed = cross_switch(s, tile, speculating, exposed, now)
    if is_first:
        exposed += fill_output_queues(s, tile, exposed, now)
        send_from_queues(s, tile, now)
        exposed += discard(s, tile, exposed, now)
    count_stalls(s, candidates)
    return exposed


@kernel
def receive_credits(s: State, tile: Record, now: int) -> None:
    for inbox in (tile.credits, tile.node_credits):
        for index in range(collect(s, inbox, now)):
            vc = s.arrivals[at(index)]
            if heeds_pauses(s, vc):
                toggle_pause(s, vc, now)
            else:
                add_credit(s, vc)


@kernel
def receive_flits(s: State, tile: Record, now: int) -> int:
    """Buffer what arrives. Leave in `arrivals` the VCs with a head to route, and count them."""
    heads, end, arrived = 0, tile.switching_end, collect(s, tile.flits, now)
    for index in range(arrived - store_in_switches(s, arrived, now)):
        vc = s.arrivals[at(heads)] = s.switching[at(end)] = s.arrivals[at(index)]
        if overflows(s, vc, now):
            continue
        receiver = s.vc[at(vc)]
        was_empty = receiver.flits == 0
        receiver.flits += 1
        charge(s, vc, now)
        heads += was_empty & (receiver.stage == IDLE)
        end += was_empty & (receiver.stage >= GRANTED)
    tile.switching_end = end
    return heads


@kernel
def route_heads(s: State, tile: Record, heads: int, now: int) -> None:
    """Route the first `heads` of `arrivals`. Each then sits out its delay on the waiting list."""
    heads -= set_lost_aside(s, tile, heads)
    heads -= set_multicasts_aside(s, tile, heads)
    end = tile.waiting_end
    for index in range(heads):
        vc = s.waiting[at(end + index)] = s.arrivals[at(index)]
        head, header = s.vc[at(vc)], s.header[at(front_slot(s, vc))]
        head.stage, head.flits_left = WAITING, header.flits
        head.wait = kind_of(s, port_of(s, vc)).routed_wait
        take_shortest_queue(s, vc, header, route(s, vc, header, now))
        note_request(s, vc, header, now)
        prefetch_port(s, head.target)
        prefetch(s.vc, head.target + (1 << s.vc_bits) - 1)
        renew_patience(s, vc)
    rank_heads(s, heads, now)
    tile.waiting_end = end + heads


@kernel
def cross_switch(s: State, tile: Record, speculating: int, exposed: int, now: int) -> int:
    """Allocate the switch and move the winners, once for each flit that a link can take a cycle.

    A VC in which a tail uncovers another head joins the first `exposed` of `arrivals`.
    """
    contenders, rounds_done = ready_flits(s, tile, speculating, now), 0
    while contenders:
        moves = allocate_switch(s, contenders, speculating, now)
        request_bypass(s, tile, moves, now)
        exposed = traverse(s, moves, exposed, now)
        rounds_done += 1
        contenders, speculating = still_ready(s, speculating, contenders, rounds_done), 0

    end = tile.first_entry
    for entry in range(tile.first_entry, tile.switching_end):
        vc = s.switching[at(end)] = s.switching[at(entry)]
        end += (s.vc[at(vc)].flits > 0) & (s.vc[at(vc)].stage >= GRANTED)
    tile.switching_end = end
    return exposed
