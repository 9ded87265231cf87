"""Putting a flit on a link, with go-back-N retry where bits can be corrupted.

The sender draws the errors, so it also knows what the receiver does: it takes flits in order up
to a corrupted one, and discards the rest until the sender has gone back to that one. Only flits
that are taken are signalled. Credits and acknowledgements are never corrupted.
"""

from nocsim_kernels.core.buffer import kind_of, port_of, within_port
from nocsim_kernels.core.flow_control import heeds_pauses
from nocsim_kernels.core.planes import lane_of, row_of
from nocsim_kernels.core.random import BIT_ERROR, draw
from nocsim_kernels.core.shared_pool import use_credits
from nocsim_kernels.core.speedup import crosses_at_next_edge
from nocsim_kernels.link.gate import occupy_output, wire_is_free
from nocsim_kernels.link.signals import send_signal
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, planes_only, retries_only
from nocsim_kernels.state.network import FLITS, NEVER, State


def signal_flit(s: State, output_vc: int, now: int) -> None:
    s.vc[at(output_vc)].credits -= not heeds_pauses(s, output_vc)
    use_credits(s, output_vc, 1)
    port_of(s, output_vc).flits_sent += 1
    if not kept_for_retry(s, output_vc, now):
        occupy_output(s, output_vc, now)
        send_signal(s, FLITS, output_vc, now)


@planes_only(otherwise=signal_flit)
def send_flit(s: State, output_vc: int, now: int) -> None:
    """Spend a credit and send a flit. In the vector engine, a circuit does both for a marked VC."""
    port = output_vc >> s.vc_bits
    row_of(s, port).sending[at(within_port(s, output_vc))] |= 1 << lane_of(s, port)
    s.port[at(port)].flits_sent += 1
    occupy_output(s, output_vc, now)


@retries_only(otherwise=False)
def kept_for_retry(s: State, output_vc: int, now: int) -> bool:
    """Send a flit by way of its link's replay buffer. Return False if the link has none."""
    if not kind_of(s, port_of(s, output_vc)).retries:
        return False
    link = s.retry[at(s.retry_of[at(output_vc >> s.vc_bits)])]
    slot_of(s, link, link.accepted).vc = output_vc
    link.accepted += 1
    if not crosses_at_next_edge(s, output_vc):
        transmit_waiting(s, link, now)
    return True


@kernel
def slot_of(s: State, link: Record, number: int) -> Record:
    return s.replay[at(link.first + number % link.size)]


@kernel
def transmit(s: State, link: Record, now: int) -> None:
    slot = slot_of(s, link, link.sent)
    occupy_output(s, slot.vc, now)
    if link.rewind_at == NEVER:
        if draw(s.seed, link.port, 0, link.transmissions, BIT_ERROR) < link.error_chance:
            link.rewind_at = now + link.round_trip
        else:
            send_signal(s, FLITS, slot.vc, now)
            slot.acknowledged_at = now + link.round_trip
            link.received += 1
    link.sent += 1
    link.begun = max(link.begun, link.sent)
    link.transmissions += 1


@kernel
def transmit_waiting(s: State, link: Record, now: int) -> None:
    stop = min(link.accepted, link.acknowledged + link.window)
    while link.sent < stop and wire_is_free(s, link.port << s.vc_bits, now):
        transmit(s, link, now)


@retries_only()
def replay(s: State, tile: Record, now: int) -> None:
    """Process acknowledgements and error reports, and send what was corrupted or had to queue."""
    for ports in (tile.flits, tile.node_flits):
        for index in range(ports.first_retry, ports.stop_retry):
            link = s.retry[at(index)]
            while (
                link.acknowledged < link.received
                and slot_of(s, link, link.acknowledged).acknowledged_at <= now
            ):
                link.acknowledged += 1
            if link.rewind_at <= now:
                link.sent, link.rewind_at = link.received, NEVER
            transmit_waiting(s, link, now)
