"""nocsim beside a BookSim binary on random configs: `python -m bench.random_configs BOOKSIM`.

Each config is compared at overload, and at 60% of the load that BookSim accepted there.
"""

import argparse
import random
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

import nocsim as ns
from bench import booksim
from bench.agreement import TOLERANCE

WARMUP_CYCLES = 2000
PACKETS = 30_000
NETWORKS = (
    "topology = mesh; k = 4; n = 2; routing_function = dor;",
    "topology = mesh; k = 6; n = 2; routing_function = xy_yx;",
    "topology = mesh; k = 3; n = 3; routing_function = dim_order;",
    "topology = torus; k = 5; n = 2; routing_function = dim_order;",
    "topology = torus; k = 4; n = 2; routing_function = dim_order; use_noc_latency = 0;",
    "topology = fattree; k = 2; n = 4; routing_function = nca;",
    "topology = fattree; k = 5; n = 2; routing_function = nca;",
)
CHOICES: dict[str, tuple[object, ...]] = {
    "num_vcs": (2, 4, 6, 16),
    "vc_buf_size": (1, 3, 5, 8),
    "packet_size": (1, 2, 5, 9),
    "vc_allocator": ("islip", "separable_input_first"),
    "sw_allocator": ("islip", "separable_input_first"),
    "routing_delay": (0, 1),
    "credit_delay": (0, 1, 3),
    "speculative": (0, 1),
    "wait_for_tail_credit": (0, 0, 1),
    "traffic": ("uniform", "uniform", "neighbor", "tornado"),
    "injection_rate_uses_flits": (1,),
}


def compare(binary: Path, config: Path) -> dict[str, float]:
    """The relative error of nocsim in each role."""
    scenario = ns.read_scenario(config)

    def both(load: float, cycles: int, kind: str) -> tuple[str, ns.Result]:
        settings = booksim.fixed_window(WARMUP_CYCLES, cycles)
        settings |= {"injection_rate": f"{load:f}", "sim_type": kind}
        run = ns.Run(warmup_cycles=WARMUP_CYCLES, measure_cycles=cycles)
        ours = ns.run(scenario.with_load(load).replace(run=run))
        return booksim.run(binary, config, settings), ours

    theirs, ours = both(1.0, 2 * WARMUP_CYCLES, "throughput")
    accepted = booksim.figure(theirs, "Accepted flit rate average")
    errors = {"overload": ours.accepted_load / accepted - 1}

    packets_a_cycle = 0.6 * accepted * ours.senders / scenario.traffic[0].packet_flits
    periods = min(1 + int(PACKETS / packets_a_cycle / WARMUP_CYCLES), 30)
    theirs, ours = both(0.6 * accepted, periods * WARMUP_CYCLES, "latency")
    latency = ours.latency.mean if ours.latency else float("inf")
    return errors | {"mid": latency / booksim.figure(theirs, "Packet latency average") - 1}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("booksim", type=Path, help="the path of the binary")
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ns.NocsimWarning)

    draw, errors = random.Random(options.seed), []
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "random.cfg"
        for _ in range(options.count):
            keys = " ".join(f"{key} = {draw.choice(values)};" for key, values in CHOICES.items())
            config.write_text(f"{draw.choice(NETWORKS)} {keys}")
            errors.append(compare(options.booksim, config))
            print(*(f"{role} {x:+.2%}" for role, x in errors[-1].items()), config.read_text())
    outside = 0
    for role in errors[0]:
        sizes = [abs(each[role]) for each in errors]
        outside += sum(size > TOLERANCE[role] for size in sizes)
        print(f"{role}: mean {statistics.mean(sizes):.2%}, worst {max(sizes):.2%}")
    print(f"{outside} comparisons are outside their tolerance")
    return 1 if outside else 0


if __name__ == "__main__":
    sys.exit(main())
