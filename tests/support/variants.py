"""A scenario for each compiled variant. `python -m tests.support.variants` compiles them all.

Tests that run side by side would otherwise each compile the same one.
"""

from concurrent.futures import ProcessPoolExecutor

import nocsim as ns
from tests.support.message_runs import quietly

MESSAGES = {"traffic": ns.Incast(bytes=64)}
SCHEDULED, WATCHED = {"scheduler": ns.Pifo(rank="stfq")}, {"telemetry": ns.Telemetry(stalls=True)}
SETTINGS = {
    "all": MESSAGES | WATCHED,
    "fabric": MESSAGES | {"routing": ns.Auto(paths="ecmp")},
    "scheduled messages": MESSAGES | SCHEDULED,
    "options": MESSAGES | {"router": ns.Router(input_speedup=2)},
    "messages": MESSAGES,
    "monitored": WATCHED,
    "full": {"routing": ns.MinimalAdaptive()},
    "scheduled": SCHEDULED,
    "plain": {},
}
"""The slowest first."""


def scenario_for(variant):
    usual = {"topology": ns.Mesh(shape=(2, 2)), "traffic": ns.Uniform(load=0.1)}
    return ns.Scenario(**usual | SETTINGS[variant])


def compile_kernels(variant):
    quietly(scenario_for(variant))
    if variant in ("plain", "full"):
        ns.check(scenario_for(variant))


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(compile_kernels, SETTINGS))
