"""Can probes alone find a slow or congested die-to-die link, as PingPoint does, and at what cost?

An MI300X has eight compute dies on four I/O dies, here in a ring. The eight chase pointers in
the four memories in turn, while a workload reads from them too. A path joins a die and a memory.
"""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import nocsim as ns

THRESHOLD, DETECTIONS = 0.08, 2
"""An alarm takes a score above this in so many windows running."""
WINDOWS = (1, 16)
"""Probes of each path in a window."""
DIES, MEMORIES, MEMORY_CYCLES = np.arange(8), np.arange(8, 12), 50
LINKS = [*((die, 8 + die // 2) for die in range(8)), (8, 9), (9, 11), (10, 11), (8, 10)]
LINK = ns.Link(latency_cycles=10, buffer_flits=64)
PAIRS = [(die, memory, 0.015) for die, memory in product(DIES.tolist(), MEMORIES.tolist())]
READS = ns.Matrix(pairs=PAIRS, packet_flits=1, bursts=ns.Bursts(on_cycles=200, off_cycles=200))
DATA = ns.Reply(to="matrix", service_cycles=MEMORY_CYCLES, outstanding=64)


def chase(rounds: int, flits: int = 2) -> ns.MessageGraph:
    """Its rows go by round, memory, leg (request, lookup, answer) and die."""
    builder, answer = ns.MessageBuilder(), None
    for memory in np.tile(MEMORIES, rounds):
        request = builder.send(DIES, memory, flits=1, after=answer)
        lookup = builder.compute(np.full_like(DIES, memory), MEMORY_CYCLES, after=request)
        answer = builder.send(memory, DIES, flits=flits, after=lookup)
    return builder.build()


def run(
    graph: ns.MessageGraph, fault: str = "", link: int = 0, size: int = 0, **more: Any
) -> ns.Result:
    """A link is slow by `size` cycles, or congested by two flows that fill `size` percent of it."""
    edges = [ns.Edge(routers=ends) for ends in LINKS]
    traffic = [ns.Messages(graph=graph), READS, DATA]
    if fault == "slow":
        slow = LINK.replace(latency_cycles=LINK.latency_cycles + size)
        edges[link] = edges[link].replace(link=slow)
    if fault == "congested":
        for a, b in (LINKS[link], LINKS[link][::-1]):  # from a second node on each die
            traffic += [ns.Flow(name=f"{a}", source=12 + a, destination=12 + b, load=size / 100)]
    package = ns.Graph(edges=edges, link=LINK, nodes=[*range(12)] * 2)
    fixed = {"router": ns.Router(buffer_flits=16), "routing": ns.UpDown()}
    scenario = ns.Scenario(topology=package, traffic=traffic, **fixed, **more)
    return ns.run(scenario, threads=1, progress=False)


def round_trips(result: ns.Result) -> np.ndarray:
    """What the probing software sees, by round and path."""
    ready, done = (x.reshape(-1, 4, 3, 8) for x in (result.messages.ready, result.messages.done))
    return (done[:, :, 2] - ready[:, :, 0]).reshape(len(done), -1)


def routes(result: ns.Result) -> np.ndarray:
    """For each link, a unit vector of how often the probes of each path cross it."""
    hops = result.telemetry.hops
    die, memory = np.sort([hops.source, hops.destination], axis=0)
    path, ends = (memory - 8) * 8 + die, np.sort([hops.router, hops.next_router], axis=0).T
    crossing = [(ends == link).all(axis=1) & (hops.traffic_class == 0) for link in LINKS]
    counts = np.array([np.bincount(path[rows], minlength=len(PAIRS)) for rows in crossing])
    return counts / np.linalg.norm(counts, axis=1, keepdims=True)


def blame(times: np.ndarray, usual: np.ndarray, crossings: np.ndarray, window: int) -> int:
    """On an alarm, the link that best explains the paths' delays by least squares; or else -1."""
    means = times[: DETECTIONS * window].reshape(DETECTIONS, window, -1).mean(axis=1)
    scores = np.max(means / usual, axis=1) - np.median(means / usual, axis=1)
    return np.argmax(crossings @ (means.mean(axis=0) - usual)) if min(scores) > THRESHOLD else -1


def simulate(quick: bool) -> ns.Study:
    study = ns.Study("Finding a bad die-to-die link with probes")
    probes = chase(DETECTIONS * max(WINDOWS))
    calibration = run(probes if quick else chase(128), telemetry=ns.Telemetry(traced_fraction=1))
    usual, crossings = round_trips(calibration).mean(axis=0), routes(calibration)
    cases = [*product(["slow"], (2, 5, 10, 20)), *product(["congested"], (20, 40, 60, 80))]
    for fault, size in [("none", 0), *([("slow", 20), ("congested", 80)] if quick else cases)]:
        links = np.array(
            [0, 5, 8] if quick else [*range(len(LINKS))] * (4 if fault == "none" else 2)
        )
        runs = (run(probes, fault, x, size, seed=100 + seed) for seed, x in enumerate(links))
        times = [round_trips(result) for result in runs]
        for window in WINDOWS:
            blamed = np.array([blame(each, usual, crossings, window) for each in times])
            hits = None if fault == "none" else 100 * np.mean(blamed == links)
            rates = {"alarms_percent": 100 * np.mean(blamed >= 0), "hits_percent": hits}
            study.add("detection", fault=fault, size=size, window=window, runs=len(links), **rates)
    for name, graph in {"latency": probes, "bandwidth": chase(4 if quick else 32, 128)}.items():
        probed = run(graph)
        idle = ns.MessageGraph([0], [-1], delay_cycles=[probed.completion_cycles])
        slowed, alone = (x.classes["reply"].round_trip.mean for x in (probed, run(idle)))
        study.add("overhead", probes=name, read_slowdown_percent=100 * (slowed / alone - 1))
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    labels = {"slow": "Latency added to a link (cycles)", "congested": "Load added to a link (%)"}
    for axes, (fault, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        for place, window in enumerate(WINDOWS):
            rows = study.table("detection", fault=fault, window=window)
            name, colour = f"window of {window}", f"C{place}"
            axes.plot(rows["size"], rows["hits_percent"], f"{colour}o-", label=f"Hits, {name}")
            false = study.table("detection", fault="none", window=window)["alarms_percent"]
            axes.axhline(false[0], color=colour, linestyle=":", label=f"False alarms, {name}")
        axes.set(xlabel=label, ylabel="Share of runs (%)", ylim=(-4, 104), xticks=rows["size"])
    figure.axes[0].legend(loc="center right", title="A window counts probes of each path")


if __name__ == "__main__":
    ns.run_study(simulate, draw)
