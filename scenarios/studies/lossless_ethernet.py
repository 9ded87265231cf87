"""How do credits, PFC, DCQCN and HPCC cope with incast and micro-bursts, and what does adaptive
routing gain over ECMP?"""

from itertools import product

import numpy as np
from matplotlib.figure import Figure

import nocsim as ns

FLIT_BYTES = 256
CYCLES_PER_US = 12_500 / FLIT_BYTES  # a flit a cycle is 100 Gb/s
POOL_FLITS = 2**24 // FLIT_BYTES
PAUSED = ns.Link.preset("ethernet_100g")
CREDITED = PAUSED.replace(pfc=None, buffer_flits=128)
SCHEMES = {
    "credits": (CREDITED, None),
    "PFC": (PAUSED, None),
    "DCQCN": (PAUSED, ns.Dcqcn()),
    "HPCC": (PAUSED, ns.Hpcc()),
}
NODES, PER_LEAF = 32, 8
SENDERS = tuple(range(16, 32))
BURST_BYTES, BURST_PERIOD_US = 64_000, 200


def run(link: ns.Link, traffic: list[ns.Traffic], paths: str = "ecmp", seed: int = 1) -> ns.Result:
    leaves = NODES // PER_LEAF
    scenario = ns.Scenario(
        seed=seed,
        clock_ghz=CYCLES_PER_US / 1000,
        flit_bytes=FLIT_BYTES,
        topology=ns.LeafSpine(leaves=leaves, nodes_per_leaf=PER_LEAF, link=link, node_link=link),
        router=ns.Router(queueing="shared", vcs=2, pool_flits=POOL_FLITS if link.pfc else 0),
        routing=ns.Auto(paths=paths),
        traffic=traffic,
    )
    return ns.run(scenario, threads=1, progress=False)


def bystanders(cycles: int) -> ns.Messages:
    """Small messages from an idle leaf to the neighbours of the incast's destination."""
    cycle = np.arange(0, cycles, 100)
    neighbour = 1 + np.arange(len(cycle)) % (PER_LEAF - 1)
    graph = ns.MessageGraph(PER_LEAF + neighbour, neighbour, bytes=1024, cycle=cycle)
    return ns.Messages(graph=graph)


def simulate(quick: bool) -> ns.Study:
    study, size = ns.Study("Lossless Ethernet at 100 Gb/s"), 1_200_000 if quick else 8_000_000
    period, rounds = round(BURST_PERIOD_US * CYCLES_PER_US), 2 if quick else 20
    workloads = {
        "incast": ns.Incast(senders=SENDERS, bytes=size),
        "bursts": ns.Incast(
            senders=SENDERS, bytes=BURST_BYTES, rounds=rounds, period_cycles=period
        ),
    }
    for (workload, incast), (scheme, (link, pacing)) in product(workloads.items(), SCHEMES.items()):
        least = len(SENDERS) * incast.bytes // FLIT_BYTES
        others = bystanders(max(least, incast.rounds * (incast.period_cycles or 0)))
        result = run(link, [incast.replace(pacing=pacing), others])
        rows = result.messages
        times = (rows.done - rows.ready) / CYCLES_PER_US
        study.add(
            "congestion",
            workload=workload,
            scheme=scheme,
            slowest_us=times[rows.traffic_class == 0].max(),
            line_rate_us=least / CYCLES_PER_US,
            peak_queue_bytes=result.congestion.queue_max_flits * FLIT_BYTES,
            mean_queue_bytes=result.congestion.queue_mean_flits * FLIT_BYTES,
            pauses=result.congestion.pauses,
            lost_packets=result.packets.lost,
            bystander_p99_us=np.percentile(times[rows.traffic_class == 1], 99),
        )

    nodes, flits = np.arange(NODES), 1024 if quick else 4096
    shift = ns.MessageGraph(nodes, (nodes + PER_LEAF) % NODES, flits=flits)
    for paths, order in product(("ecmp", "spray", "adaptive"), ("any order", "go-back-N")):
        recovery = ns.GoBackN() if order == "go-back-N" else None
        flows = ns.Messages(graph=shift, packet_flits=16, recovery=recovery)
        results = [run(PAUSED, [flows], paths, seed) for seed in range(1 if quick else 5)]
        study.add(
            "routing",
            paths=paths,
            receiver=order,
            line_rate_percent=np.mean([100 * flits / x.completion_cycles for x in results]),
            resent_packets=np.mean([x.congestion.packets_resent for x in results]),
        )
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    queues, tails, rates = figure.subplots(1, 3)
    for axes, table, by, names, key, label in (
        (queues, "congestion", "workload", "scheme", "peak_queue_bytes", "Longest queue (bytes)"),
        (tails, "congestion", "workload", "scheme", "bystander_p99_us", "Bystanders' p99 (µs)"),
        (rates, "routing", "receiver", "paths", "line_rate_percent", "Slowest flow (% of link)"),
    ):
        for side, (name, rows) in enumerate(study.groups(table, by).items()):
            places, colour = np.arange(len(rows[key])), f"C{side + 2 * (axes is rates)}"
            axes.bar(places + 0.4 * side - 0.2, rows[key], 0.4, label=name, color=colour)
            axes.set_xticks(places, rows[names])
        axes.set(ylabel=label, yscale="linear" if axes is rates else "log")
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    queues.set_ylim(1e4)
    tails.set_ylim(1)


if __name__ == "__main__":
    ns.run_study(simulate, draw)
