"""The arrays behind router options."""

from typing import get_args

import numpy as np

from nocsim.config.router import SPEEDUPS, Allocator, Router, Switching
from nocsim.engine.state.memory import allocate
from nocsim.plan import Plan
from nocsim.plan.ports import vc_bits
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state import options as layout


def build_options(plan: Plan, bids: int, arbiters: int) -> layout.Options:
    router, network, ports = plan.options or Router(), plan.network, len(plan.ports.peer)
    bits, ways = vc_bits(network.most_vcs), max(router.input_speedup, router.output_speedup)
    pace = np.zeros(network.ports if router.changed(SPEEDUPS) else 0, layout.PACE)
    pace["credits_step"] = -1
    return layout.Options(
        speed=round(router.internal_speedup * layout.STEPS),
        input_ways=router.input_speedup,
        output_ways=router.output_speedup,
        ways=ways,
        way=_ways(plan, ways, bits),
        pace=pace,
        holds=router.hold_switch,
        vc_allocator=get_args(Allocator).index(router.vc_allocator),
        switch_allocator=get_args(Allocator).index(router.switch_allocator),
        vc_iterations=router.vc_iterations,
        switch_iterations=router.switch_iterations,
        switching=get_args(Switching).index(router.switching),
        shared_flits=router.shared_flits,
        in_use=np.zeros(ports << bits if router.shared_flits else 0, np.int32),
        pool_in_use=np.zeros(ports if router.shared_flits else 0, np.int32),
        moment=np.zeros(1, layout.MOMENT),
        standing=np.zeros(bids, np.int8),
        partner=np.zeros(arbiters, np.int32),
        trail=np.zeros(arbiters, np.int32),
    )


def _ways(plan: Plan, ways: int, bits: int) -> Array:
    network = plan.network
    way = allocate((network.ports, ways), layout.WAY)
    way["first_port"] = network.first_port[network.router_of, None]
    way["radix"] = np.diff(network.first_port)[network.router_of, None]
    way["in_turn"] = way["out_turn"] = way["first_port"] * ways
    way["vc_turn"] = np.arange(network.ports)[:, None] << bits
    way["input_held_until"] = way["output_held_until"] = -1
    return way.ravel()
