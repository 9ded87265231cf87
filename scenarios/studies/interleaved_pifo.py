"""How far do interleaved PIFOs stray from one ideal PIFO, and what does that do to flows?

First one node's queue gets two packets for each that it sends, as in the Scale-up PIFO artifact.
Then bursty flows of eight priorities share one output of a switch.
"""

from itertools import product
from typing import Any

from matplotlib.figure import Figure

import nocsim as ns

RANKS = 65_536
QUEUES, RANGES = 4, 16
"""The artifact's defaults."""
PRIORITIES = 8


def banded(packet: Any, now: int, state: Any) -> int:
    """Random ranks from bands that take turns. The class's `priority` is the number of bands."""
    state[0] = max(state[0], 1) * 48_271 % (2**31 - 1)
    width = RANKS // packet.priority
    return packet.created % packet.priority * width + state[0] % width


def rank_error(queues: int, ranges: int, order: str, packets: int) -> dict[str, float]:
    """With one range, the packets are simply spread in turn."""
    shared = {"rank": banded, "at": ["sources"], "queues": queues, "source_packets": packets}
    spread, bands = ns.SpreadPifo(**shared), queues if order == "in step" else 1
    scenario = ns.Scenario(
        topology=ns.Mesh(shape=(2, 1)),
        router=ns.Router(buffer_flits=16),
        scheduler=ns.InterleavedPifo(ranges=ranges, **shared) if ranges > 1 else spread,
        traffic=[ns.Flow(source=0, destination=1, load=2, packet_flits=2, priority=bands)],
        run=ns.Run(warmup_cycles=0, measure_cycles=2 * packets, drain=False),
    )
    error = ns.run(scenario, threads=1, progress=False).rank_error
    return {"mean_packets": error.mean, "p99_packets": error.p99, "max_packets": error.max}


def through_a_switch(scheduler: ns.Scheduler, cycles: int) -> ns.Result:
    shared = {"load": 0.8 / PRIORITIES, "bursts": ns.Bursts(on_cycles=100, off_cycles=400)}
    flows = [
        ns.Flow(name=str(x), source=x, destination=PRIORITIES, priority=x, **shared)
        for x in range(PRIORITIES)
    ]
    scenario = ns.Scenario(
        topology=ns.Butterfly(arity=PRIORITIES + 1, stages=1),
        router=ns.Router(queueing="output", queue_packets=1024, buffer_flits=16),
        scheduler=scheduler.replace(at=["routers"]),
        traffic=flows,
        run=ns.Run(measure_cycles=cycles),
    )
    return ns.run(scenario, threads=1, progress=False)


def simulate(quick: bool) -> ns.Study:
    study = ns.Study("Interleaved PIFOs against plain spreading")
    sizes = [(QUEUES, x) for x in ((1, RANGES, 64) if quick else (1, 2, 4, 8, RANGES, 32, 64))]
    sizes += [] if quick else product((2, 8, 16), (1, RANGES))
    for order in ("independent", "in step"):
        errors = {x: rank_error(*x, order, 1000 if quick else 10_000) for x in sorted(sizes)}
        for (queues, ranges), error in errors.items():
            study.add("errors", order=order, queues=queues, ranges=ranges, **error)
        spread, finest = errors[QUEUES, 1], errors[QUEUES, 64]
        gains = {key.removesuffix("_packets"): spread[key] / finest[key] for key in spread}
        study.add("gain_at_64_ranges", order=order, **gains)
    range_each = {"ranges": PRIORITIES, "max_rank": PRIORITIES - 1}
    schedulers = {
        "FIFO": ns.Pifo(rank="fifo"),
        "spread": ns.SpreadPifo(rank="priority"),
        "interleaved": ns.InterleavedPifo(rank="priority", **range_each),
        "ideal PIFO": ns.Pifo(rank="priority"),
    }
    for name, scheduler in schedulers.items():
        result = through_a_switch(scheduler, 20_000 if quick else 1_000_000)
        for priority, flow in enumerate(result.classes.values()):
            latency = {"mean_cycles": flow.latency.mean, "p99_cycles": flow.latency.p99}
            study.add("flows", scheduler=name, priority=priority, **latency)
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    by_ranges, by_queues, flows = figure.subplots(1, 3)
    for order, dashes in {"independent": "-", "in step": "--"}.items():
        rows = study.table("errors", order=order, queues=QUEUES)
        by_ranges.loglog(rows["ranges"], rows["mean_packets"], f"ko{dashes}", label=order)
        for name, ranges, colour in (("spread", 1, "C1"), ("interleaved", RANGES, "C2")):
            rows = study.table("errors", order=order, ranges=ranges)
            style, label = f"{colour}o{dashes}", f"{name}, {order}"
            by_queues.loglog(rows["queues"], rows["mean_packets"], style, label=label)
    for axes, key in ((by_ranges, "ranges"), (by_queues, "queues")):
        ticks = list(study.groups("errors", key))
        axes.set(ylabel="Mean rank error (packets)", xticks=ticks, xticklabels=ticks)
        axes.minorticks_off()
    by_ranges.set(xlabel=f"Rank ranges (1: spread), with {QUEUES} PIFOs")
    by_queues.set(xlabel=f"PIFOs, with {RANGES} ranges")
    for name, rows in study.groups("flows", "scheduler").items():
        flows.semilogy(rows["priority"], rows["p99_cycles"], "o-", label=name)
    flows.set(xlabel="Flow's priority (0 goes first)", ylabel="p99 latency in a switch (cycles)")
    for axes in figure.axes:
        axes.legend(fontsize="small", handlelength=3)


if __name__ == "__main__":
    ns.run_study(simulate, draw)
