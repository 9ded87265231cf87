"""Do timestamps at the endpoints show that an all-gather's channels are unequal, and what does
work stealing win back? After FabricPerf."""

from collections import defaultdict, deque
from itertools import product

import numpy as np
from matplotlib.figure import Figure

import nocsim as ns

GPUS, CHANNELS = 8, 4
FASTEST_GBYTES_PER_S = 50
FLIT_BYTES, CHUNK_FLITS = 512, 64
CHUNKS_UNDER_WAY = 2
CLOCK_GHZ = FASTEST_GBYTES_PER_S / FLIT_BYTES


def fabric(rates: np.ndarray) -> ns.Scenario:
    """One switch, with a node for each channel of each GPU."""
    links = [ns.Link.preset("nvlink", gbytes_per_s=x, buffer_flits=32) for x in rates] * GPUS
    switch = ns.Graph(edges=[], nodes=[0] * len(links), node_links=dict(enumerate(links)))
    host = ns.Host(packet_flits=8)
    return ns.Scenario(topology=switch, traffic=host, clock_ghz=CLOCK_GHZ, flit_bytes=FLIT_BYTES)


def all_gather(rates: np.ndarray, chunks: int, steals: bool) -> list[ns.Arrival]:
    """Each channel passes its `chunks` round the ring. A chunk is the hops that it has left."""
    queues = [[deque([GPUS - 1] * chunks) for _ in rates] for _ in range(GPUS)]
    under_way = np.zeros(GPUS * CHANNELS, int)
    arrivals: list[ns.Arrival] = []
    with ns.Simulation(fabric(rates), threads=1) as simulation:
        while len(arrivals) < GPUS * CHANNELS * chunks * (GPUS - 1):
            for node in np.flatnonzero(under_way < CHUNKS_UNDER_WAY):
                gpu, channel = divmod(node, CHANNELS)
                queue = queues[gpu][channel]
                if steals and not queue:
                    queue = max(queues[gpu], key=len)
                if queue:
                    onward = (node + CHANNELS) % len(under_way)
                    simulation.inject(node, onward, CHUNK_FLITS, tag=queue.popleft())
                    under_way[node] += 1
            for arrival in simulation.step(4):
                arrivals.append(arrival)
                under_way[arrival.source] -= 1
                gpu, channel = divmod(arrival.destination, CHANNELS)
                if arrival.tag > 1:
                    queues[gpu][channel].append(arrival.tag - 1)
    return arrivals


def seen(arrivals: list[ns.Arrival], channel: int) -> tuple[float, int]:
    """From timestamps alone: a channel's GB/s while it has work, and the cycle in which it ends."""
    last: dict[int, int] = defaultdict(int)
    times = []
    for arrival in arrivals:
        if arrival.source % CHANNELS == channel:
            times.append(arrival.cycle - max(arrival.created, last[arrival.source]))
            last[arrival.source] = arrival.cycle
    return CHUNK_FLITS * FLIT_BYTES * CLOCK_GHZ / np.median(times), max(last.values())


def simulate(quick: bool) -> ns.Study:
    study, chunks = ns.Study("Unequal channels in a ring all-gather"), 8 if quick else 32
    received_bytes = (GPUS - 1) * CHANNELS * chunks * CHUNK_FLITS * FLIT_BYTES
    slowest_rates = (50, 25) if quick else (50, 45, 40, 35, 30, 25, 20, 15)
    for slowest, policy in product(slowest_rates, ("static", "stealing")):
        rates = np.linspace(FASTEST_GBYTES_PER_S, slowest, CHANNELS)
        arrivals = all_gather(rates, chunks, steals=policy == "stealing")
        estimates, ends = zip(*(seen(arrivals, x) for x in range(CHANNELS)), strict=True)
        study.add(
            "all_gather",
            policy=policy,
            slowest_gbytes_per_s=slowest,
            bus_gbytes_per_s=received_bytes * CLOCK_GHZ / max(ends),
            formula_gbytes_per_s=rates.sum() if policy == "stealing" else CHANNELS * slowest,
            imbalance_percent=100 * (1 - min(ends) / max(ends)),
        )
        if policy == "static":
            for rate, estimate in zip(rates, estimates, strict=True):
                study.add("channels", planted_gbytes_per_s=rate, seen_gbytes_per_s=estimate)
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    left, middle, right = figure.subplots(1, 3)
    channels = study.table("channels")
    left.plot(channels["planted_gbytes_per_s"], channels["seen_gbytes_per_s"], "C2o")
    left.axline((FASTEST_GBYTES_PER_S,) * 2, slope=1, color="0.5", linestyle=":")
    left.set(xlabel="A channel's planted rate (GB/s)", ylabel="Rate seen in timestamps (GB/s)")
    for policy, rows in study.groups("all_gather", "policy").items():
        slowest = rows["slowest_gbytes_per_s"]
        middle.plot(slowest, rows["imbalance_percent"], "o-", label=policy)
        (line,) = right.plot(slowest, rows["bus_gbytes_per_s"], "o-", label=policy)
        right.plot(slowest, rows["formula_gbytes_per_s"], ":", color=line.get_color())
    middle.set(xlabel="Slowest channel (GB/s)", ylabel="First to last channel's end (% of time)")
    right.set(xlabel="Slowest channel (GB/s)", ylabel="Bus bandwidth (GB/s)")
    middle.legend()
    right.legend(title="Dotted: bounds")


if __name__ == "__main__":
    ns.run_study(simulate, draw)
