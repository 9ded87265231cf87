"""Short runs with telemetry, made once, for tests of what shows them."""

from functools import cache

import nocsim as ns

NAME = "_$x^$ <script>alert(1)</script> & ü"
EVERYTHING = ns.Telemetry(
    stalls=True,
    window_cycles=50,
    link_windows=True,
    matrix=True,
    packets=True,
    traced_fraction=0.05,
)


def run(topology, traffic=None, cycles=1000, **more):
    scenario = ns.Scenario(
        topology=topology,
        traffic=traffic or ns.Uniform(load=0.05),
        run=ns.Run(warmup_cycles=200, measure_cycles=cycles),
        **more,
    )
    return ns.run(scenario, threads=1, progress=False)


@cache
def package():
    """Two dies with a dead router and a dead link, and a class with an awkward name."""
    return run(
        ns.Package(die=ns.Mesh(shape=(3, 3)), grid=(2, 1)),
        [ns.Uniform(load=0.05), ns.Flow(name=NAME, source=0, destination=17, load=0.3)],
        faults=ns.Faults(routers=[12], links=[(4, 5)]),
        telemetry=EVERYTHING,
    )


@cache
def mesh(load=0.1):
    """Without telemetry."""
    return run(ns.Mesh(shape=(4, 4)), ns.Uniform(load=load))
