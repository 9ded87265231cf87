"""A scenario for each general variant. `python -m tests.support.variants` compiles them all.

Tests that run side by side would otherwise each compile the same one.
"""

import os
from concurrent.futures import ProcessPoolExecutor

import nocsim as ns
from tests.support.message_runs import quietly

MESSAGES = {"traffic": ns.Incast(bytes=64)}
SETTINGS = {
    "all": {"telemetry": ns.Telemetry(stalls=True)},
    "fabric": MESSAGES | {"routing": ns.Auto(paths="ecmp")},
    "scheduled": {"scheduler": ns.Pifo(rank="stfq")},
    "options": {"router": ns.Router(input_speedup=2)},
    "messages": MESSAGES,
    "bypass": {"router": ns.Router(bypass_hops=4)},
    "bufferless": {"router": ns.Router(queueing="none")},
    "links": {"routing": ns.MinimalAdaptive()},
    "plain": {},
}
"""The slowest first."""


def scenario_for(variant):
    usual = {"topology": ns.Mesh(shape=(2, 2)), "traffic": ns.Uniform(load=0.1)}
    return ns.Scenario(**usual | SETTINGS[variant])


def compile_kernels(variant):
    quietly(scenario_for(variant))
    if variant in ("plain", "links"):
        ns.check(scenario_for(variant))


def compile_vector_kernels():
    os.environ["NOCSIM_KERNELS"] = "all"
    quietly(scenario_for("plain"), engine="vector")
    os.environ["NOCSIM_KERNELS"] = "few"


if __name__ == "__main__":
    os.environ["NOCSIM_KERNELS"] = "few"
    with ProcessPoolExecutor(2) as pool:
        vector = pool.submit(compile_vector_kernels)
        list(pool.map(compile_kernels, SETTINGS))
        vector.result()
