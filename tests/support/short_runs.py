"""Scenarios in few words, and what the default router comes to."""

import nocsim as ns

HEAD_WAIT = 2
"""Routing and VC allocation, which only a head goes through."""
ROUTER_CYCLES = 4


def lone_latency(link_cycles, flits=4):
    """Over links of these latencies: a cycle in the source, two node links, and the routers."""
    return 3 + ROUTER_CYCLES * (len(link_cycles) + 1) + sum(link_cycles) + flits - 1


def round_trip(link_cycles):
    """Of a credit: the switch's two stages and the wire, and then one stage and the wire back."""
    return 2 * link_cycles + 3


def scenario(topology, traffic=None, cycles=2000, warmup=500, **more):
    run = ns.Run(warmup_cycles=warmup, measure_cycles=cycles)
    return ns.Scenario(topology=topology, traffic=traffic or ns.Uniform(load=0.05), run=run, **more)


def run(*arguments, **more):
    return ns.run(scenario(*arguments, **more), progress=False)


def two_dies(link, **die):
    """Of one router each."""
    return ns.Package(die=ns.Mesh(shape=(1, 1), **die), grid=(2, 1), link=link)


def flow(load, flits=4, source=0, destination=1):
    return ns.Flow(source=source, destination=destination, load=load, packet_flits=flits)
