"""From a network, its routes and its traffic to the kernels' state arrays."""

import math
from typing import Any

import numpy as np

from nocsim.engine.links import Links, link_state
from nocsim.engine.plan import Plan
from nocsim.engine.ports import Ports
from nocsim.engine.sources import source_state
from nocsim.engine.tiles import lay_tiles
from nocsim.routing.base import Routes, vc_range
from nocsim.topology.network import Integers, Network
from nocsim_kernels import layout
from nocsim_kernels.layout import State
from nocsim_kernels.sink import BUCKETS


def vc_bits(vcs: int) -> int:
    return (vcs - 1).bit_length()


def build_states(plan: Plan, links: Links, tile_bounds: Integers, threads: int) -> list[State]:
    """One for each thread."""
    scenario, network, patterns, ports = plan.scenario, plan.network, plan.patterns, plan.ports
    vcs, random = scenario.router.vcs, np.random.default_rng([scenario.seed, len(patterns)])
    tile = lay_tiles(network, ports, links, tile_bounds, vcs)
    shared = {
        **source_state(scenario.traffic, patterns, ports.nodes, random),
        **_route_state(network, plan.routes),
        **link_state(ports, links),
        **_buffer_state(network, ports, links, vcs),
        "window_start": scenario.run.warmup_cycles,
        "window_cycles": scenario.run.measure_cycles,
        "tile": tile,
        "waiting": np.zeros(network.ports * vcs + len(tile), np.int32),
        "switching": np.zeros(network.ports * vcs + len(tile), np.int32),
    }
    tile_ports = int(np.diff(network.first_port[tile_bounds]).max())
    return [
        State(**shared, **_thread_state(tile_ports, vcs, shared["rounds"], len(patterns)))
        for _ in range(threads)
    ]


def _buffer_state(network: Network, ports: Ports, links: Links, vcs: int) -> dict[str, Any]:
    bits, kinds = vc_bits(vcs), ports.kinds.copy()
    kinds["by_lane"] = links.by_lane
    port = np.zeros(len(ports.peer), layout.PORT)
    port["peer"], port["kind"], port["free_vcs"] = ports.peer, ports.kind, vc_range(0, vcs)
    port["router"][: network.ports] = network.router_of
    slots = (kinds["header_slots"].astype(np.uint32) * vcs)[ports.kind]
    port["first_header"][1:] = np.cumsum(slots[:-1], dtype=np.uint32)

    # Every arbiter's turn starts at the first port or VC that it can see.
    first_port = network.first_port.astype(np.uint16)[port["router"]]
    port["in_turn"] = port["out_turn"] = first_port
    port["vc_turn"] = np.arange(len(port), dtype=np.uint32) << bits
    vc = np.zeros((len(port), 1 << bits), layout.VC)
    vc["in_turn"] = vc["out_turn"] = first_port[:, None] << bits
    vc["credits"][:, :vcs] = kinds["peer_depth"][ports.kind, None]
    return {
        "vc": vc.ravel(),
        "port": port,
        "port_kind": kinds,
        "header": np.zeros(slots.sum(), layout.HEADER),
        "vc_bits": bits,
        "speculative": bool(kinds["speculative"].any()),
    }


def _route_state(network: Network, routes: Routes) -> dict[str, Any]:
    bits = [(length - 1).bit_length() for length in routes.axes]
    axis = np.zeros(len(bits), layout.AXIS)
    for d, length in enumerate(routes.axes):
        axis[d] = length, math.prod(routes.axes[:d]), sum(bits[:d]), (1 << bits[d]) - 1

    router = np.zeros(network.routers, layout.ROUTER)
    router["first_port"] = network.first_port[:-1]
    if network.grid and routes.axes:
        coordinates = network.grid.coordinates(np.arange(network.routers))
        router["address"] = sum(x << axis["shift"][d] for d, x in enumerate(coordinates))
    node = np.zeros(network.nodes, layout.NODE)
    node["port"], node["router"] = network.node_port, network.router_of[network.node_port]
    node["address"] = router["address"][node["router"]]
    return {
        "router": router,
        "node": node,
        "axis": axis,
        "axis_of_bit": np.repeat(np.arange(len(bits)), bits),
        "table": routes.table,
        "algorithm": routes.algorithm,
        "wraps": routes.wraps,
        "lower_vcs": routes.lower_vcs,
        "upper_vcs": routes.upper_vcs,
        "adaptive_vcs": routes.adaptive_vcs,
    }


def _thread_state(tile_ports: int, vcs: int, rounds: int, classes: int) -> dict[str, Any]:
    entries = tile_ports * max(vcs, rounds) + 1
    arbiters = 2 << (tile_ports << vc_bits(vcs)).bit_length()
    return {
        "arrivals": np.zeros(entries, np.int32),
        "heads": np.zeros(entries, np.int32),
        "tails": np.zeros(entries, np.int32),
        "contenders": np.zeros(2 * entries, np.int32),
        "bid": np.zeros(entries * vcs, layout.BID),
        "best": np.full(arbiters, layout.NEVER),
        "tally": np.zeros(classes, layout.TALLY),
        "histogram": np.zeros((classes, 2, BUCKETS), np.int64),
    }
