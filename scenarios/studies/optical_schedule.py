"""When should a collective stop to switch its optical circuits? Harvest's dynamic programme,
against never and always, for a reduce-scatter whose step t sends to the rank 2^t further on."""

from functools import cache
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

import nocsim as ns

GBYTES_PER_S, HOP_US, STEP_US, SWITCH_US = 100, 0.5, 0.5, 10.0
CYCLES_PER_US, ROUTER_CYCLES = 40, 4
FLIT_BYTES = GBYTES_PER_S * 1000 // CYCLES_PER_US
WINDOW = ns.Window(flits=128)  # covers one hop and back; unpaced, a ring of many hops jams
NODE_LINK = ns.Link(flits_per_cycle=2)  # so that acknowledgements take none of the data's room
FIXED_BYTES = 1_280_000  # while the switching time varies

Schedule = tuple[int, ...]
"""The steps that get circuits of their own. Those of step 0 are ready at the start."""


def harvest(steps: int, size: int, switch_us: float) -> dict[str, tuple[float, Schedule]]:
    """Each policy's schedule, after its time by the model."""

    def interval_us(first: int, end: int) -> float:
        """On the first step's circuits, step t takes 2^(t − first) hops, and so many share each."""
        one_hop = [size / 2 ** (t + 1) / GBYTES_PER_S / 1e3 + HOP_US for t in range(first, end)]
        return switch_us * (first > 0) + sum(STEP_US + 2**k * us for k, us in enumerate(one_hop))

    best: dict[int, tuple[float, Schedule]] = {steps: (0.0, ())}
    for first in reversed(range(steps)):
        best[first] = min(
            (interval_us(first, end) + us, (first, *rest)) for end, (us, rest) in best.items()
        )
    return {
        "never": (interval_us(0, steps), (0,)),
        "always": (sum(interval_us(t, t + 1) for t in range(steps)), tuple(range(steps))),
        "planned": best[0],
    }


def circuits(ranks: int, step: int) -> list[tuple[int, ...]]:
    return sorted({tuple(sorted((u, (u + 2**step) % ranks))) for u in range(ranks)})


@cache
def simulated_us(steps: int, size: int, switch_us: float, schedule: Schedule) -> float:
    """Circuits switch at a given cycle, so each run finds it for the next, which goes further."""
    ranks = np.arange(count := 2**steps)
    link = ns.Link(latency_cycles=round(HOP_US * CYCLES_PER_US) - ROUTER_CYCLES)
    builder, changes, now = ns.MessageBuilder(), [], 0
    ready = builder.compute(ranks)
    for first, end in pairwise((*schedule, steps)):
        dead = round(switch_us * CYCLES_PER_US) * (first > 0)
        changes.append(
            ns.Reconfiguration(start_cycle=now, links=circuits(count, first), dead_cycles=dead)
        )
        for t in range(first, end):
            sources, part = np.roll(ranks, 2**t), size // 2 ** (t + 1)
            sent = builder.send(sources, ranks, bytes=part, cycle=now, after=ready[sources])
            ready = builder.compute(ranks, round(STEP_US * CYCLES_PER_US), after=sent)
        edges = [pair for change in changes for pair in change.links]
        scenario = ns.Scenario(
            topology=ns.Graph(edges=edges, link=link, node_link=NODE_LINK),
            router=ns.Router(buffer_flits=2 * WINDOW.flits),
            traffic=ns.Messages(graph=builder.build(), pacing=WINDOW),
            changes=changes,
            clock_ghz=CYCLES_PER_US / 1000,
            flit_bytes=FLIT_BYTES,
        )
        now = ns.run(scenario, threads=1, progress=False).completion_cycles
    return now / CYCLES_PER_US


def simulate(quick: bool) -> ns.Study:
    steps = 4 if quick else 6
    study = ns.Study(f"Harvest: a reduce-scatter of {2**steps} ranks on optical circuits")
    sizes = (160_000, 10_240_000) if quick else (160_000, 640_000, 2_560_000, 10_240_000)
    delays = (0.1, 100.0) if quick else (0.1, 1.0, 10.0, 100.0, 1000.0)
    sweeps = {
        "by_size": [(x, SWITCH_US) for x in sizes],
        "by_delay": [(FIXED_BYTES, x) for x in delays],
    }
    for table, points in sweeps.items():
        for size, switch_us in points:
            for policy, (model_us, schedule) in harvest(steps, size, switch_us).items():
                study.add(
                    table,
                    bytes=size,
                    switch_us=switch_us,
                    policy=policy,
                    switches_before=" ".join(map(str, schedule[1:])) or "none",
                    time_us=simulated_us(steps, size, switch_us, schedule),
                    model_us=model_us,
                )
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    for axes, table, x in (left, "by_size", "bytes"), (right, "by_delay", "switch_us"):
        for (policy, rows), mark in zip(study.groups(table, "policy").items(), "s^o", strict=True):
            (line,) = axes.loglog(
                rows[x], rows["time_us"], f"{mark}-", fillstyle="none", label=policy
            )
            axes.loglog(rows[x], rows["model_us"], ":", color=line.get_color())
        axes.set(ylabel="Reduce-scatter (µs)")
    left.set(xlabel=f"Buffer (bytes), switching in {SWITCH_US:g} µs")
    right.set(xlabel=f"Switching time (µs), for {FIXED_BYTES / 1e6:g} MB")
    right.legend(title="Dotted: the model")


if __name__ == "__main__":
    ns.run_study(simulate, draw)
