"""Every port's constants: what its router and its link make of it."""

import math
from dataclasses import dataclass

import numpy as np

from nocsim.link import Link
from nocsim.router import Router
from nocsim.topology.network import UNWIRED, Integers, Network
from nocsim_kernels.layout import CREDITS, FLITS, PORT_KIND, TIME_BITS, Array

TO_ROUTER, TO_NODE, FROM_NODE, NOWHERE = range(4)


@dataclass(frozen=True, eq=False)
class Ports:
    """The network's ports followed by one for each node, in the order of the nodes' routers."""

    peer: Integers
    kind: Integers
    """[ports]: an index into `kinds`."""
    kinds: Array
    width: Integers
    """[kinds, signal]: the most signals that it sends in a cycle."""
    nodes: Integers
    """The node of each of the last ports."""


def describe_ports(network: Network, router: Router, shortest_packet: int) -> Ports:
    nodes = np.argsort(network.node_port).astype(np.int32)
    hosts = network.node_port[nodes]
    peer = np.concatenate([network.peer, hosts]).astype(np.int32)
    peer[hosts] = network.ports + np.arange(len(nodes))

    role = np.where(peer == UNWIRED, np.int8(NOWHERE), np.int8(TO_ROUTER))
    role[hosts], role[network.ports :] = TO_NODE, FROM_NODE
    link = np.concatenate([network.link, network.link[hosts]])
    sizes = (4, len(network.links), len(network.links))
    traits = np.ravel_multi_index((role, link, np.where(peer == UNWIRED, link, link[peer])), sizes)
    distinct = np.unique(traits)

    kinds, width = np.zeros(len(distinct), PORT_KIND), np.ones((len(distinct), 2), np.int64)
    for index, (its_role, out, back) in enumerate(np.transpose(np.unravel_index(distinct, sizes))):
        if its_role != NOWHERE:
            links = network.links[out], network.links[back]
            width[index] = [math.ceil(each.flits_per_cycle) for each in links]
            _set_link(kinds[index], its_role, router, *links)
            _set_router(kinds[index], router)
            # A head is sent with a credit in hand, so the packets before it fill depth - 1 at most.
            depth = links[1].buffer_flits or router.buffer_flits
            kinds[index]["header_slots"] = 1 + math.ceil((depth - 1) / shortest_packet)
    return Ports(peer, np.searchsorted(distinct, traits).astype(np.int32), kinds, width, nodes)


def _set_link(kind: np.void, role: int, router: Router, out: Link, back: Link) -> None:
    """Flits leave by `out`. Credits are for flits that came by `back`, and take as long."""
    allocation = 1 if role == FROM_NODE else min(router.switch_allocation_cycles, 1)
    traversal = 0 if role == FROM_NODE else router.traversal_cycles
    processing = 0 if role == TO_NODE else router.credit_cycles
    kind["delay"][FLITS] = allocation + traversal + out.latency_cycles
    kind["delay"][CREDITS] = allocation + back.latency_cycles + processing
    kind["peer_depth"] = out.buffer_flits or router.buffer_flits
    kind["hop"] = role == TO_ROUTER
    kind["wide"] = max(out.flits_per_cycle, back.flits_per_cycle) > 1
    kind["output_time"] = math.ceil(2**TIME_BITS / out.flits_per_cycle)
    kind["input_time"] = math.ceil(2**TIME_BITS / math.ceil(back.flits_per_cycle))


def _set_router(kind: np.void, router: Router) -> None:
    """An allocation of several cycles is a wait, and then arbitration in the last of them."""
    vc_cycles, switch_cycles = router.vc_allocation_cycles, router.switch_allocation_cycles
    first_stage = max(vc_cycles, switch_cycles) if router.speculative else vc_cycles
    kind["routed_wait"] = router.routing_cycles + max(first_stage - 1, 0)
    kind["sent_wait"] = max(switch_cycles - 1, 0)
    kind["granted_wait"] = kind["sent_wait"] + (vc_cycles > 0)
    kind["speculative"] = router.speculative
    kind["islip_vcs"] = router.vc_allocator == "islip"
    kind["islip_switch"] = router.switch_allocator == "islip"
    kind["wait_for_tail_credit"] = router.wait_for_tail_credit
