"""Router options: which a scenario has, and what they cannot be combined with."""

from nocsim.base.errors import InputError
from nocsim.config.router import ARBITRATION, OPTIONS, SPEEDUPS, USUAL_ALLOCATORS, Router
from nocsim.plan.ports import Ports
from nocsim.plan.scheduling import Scheduling
from nocsim.topology.network import Network

ALLOCATORS = ("vc_allocator", "switch_allocator")


def router_options(network: Network) -> Router | None:
    """The settings of any router, if some option is on."""
    routers = (each.settings for each in network.router_classes)
    # A shared-buffer switch does its own switching.
    first, *others = (
        x.replace(switching="wormhole") if x.queueing == "shared" else x for x in routers
    )
    unusual = [
        k for k in ALLOCATORS for x in (first, *others) if getattr(x, k) not in USUAL_ALLOCATORS
    ]
    for key in (*OPTIONS, *unusual):
        if any(getattr(each, key) != getattr(first, key) for each in others):
            raise InputError(f"router.{key} differs between dies; set it for the whole scenario")
    return first if unusual or first.changed(OPTIONS) else None


def require_options_to_fit(
    options: Router, ports: Ports, scheduling: Scheduling, longest_packet: int, multicast: bool
) -> None:
    wired = ports.wired
    arbitration = options.changed(ARBITRATION) or [
        x for x in ALLOCATORS if getattr(options, x) not in USUAL_ALLOCATORS
    ]
    if arbitration and any("routers" in each.at for each in scheduling.schedulers):
        raise InputError(
            f"router.{arbitration[0]} is for arbiters, whose place a scheduler takes; remove one "
            "of them, or set scheduler.at = ['sources']"
        )
    if speedups := options.changed(SPEEDUPS):
        for clash, what in (
            (any(port.out.retries for port in wired), "links that retry"),
            (any(port.own.period != 1 for port in wired), "dies on slower clocks"),
            (multicast, "multicast"),
        ):
            if clash:
                raise InputError(f"router.{speedups[0]} cannot be combined with {what}; remove one")
    depth = min(port.own_depth for port in wired)
    if options.switching != "wormhole" and depth < longest_packet:
        raise InputError(
            f"router.switching = {options.switching!r} moves whole packets, but some buffers hold "
            f"{depth} flits; it needs buffer_flits = {longest_packet}"
        )
