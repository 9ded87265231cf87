"""How many healthy GPUs do faults strand on InfiniteHBD's K-hop ring, in NVL-72 racks and in TPUv4
cubes? What does each cost, and does an all-reduce slow down once the ring skips a dead node?"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import nocsim as ns

SERVERS, DAYS, FAULTS, SHARE_DOWN = 400, 349, 584, 0.0231  # the published trace, of 8-GPU servers
INHERITED = 0.5021  # the chance that a server's fault takes down a given half of it
NODES, GPUS_PER_NODE, TP = 720, 4, 32
UNITS = {"clock_ghz": 0.2, "flit_bytes": 4000}  # a flit a cycle is 800 GB/s
FAST, SLOW = ns.Link(gbytes_per_s=800, latency_ns=50, buffer_flits=32), ns.Link(gbytes_per_s=50)
RING = ns.KHopRing(routers=NODES, reach=2, nodes_per_router=GPUS_PER_NODE, link=FAST)
PUBLISHED = {"K-hop ring": 0.53, "NVL-72": 10.04, "TPUv4 blocks": 7.56, "TPUv4 cubes": 7.56}
"""The percentage of GPUs that are stranded at TP-32. We try two rules for TPUv4."""
# A link's price is the published dollars a GPU over its links a GPU. Last, dollars a GB/s.
COSTS = {
    "K-hop ring": (RING, 2627 / 0.5, 3.28),
    "NVL-72": (ns.SwitchedDomain(accelerators=72, planes=18, link=SLOW), 9563 / 18, 10.63),
    "TPUv4": (ns.Cubes(grid=(4, 4, 4), link=SLOW, optical_link=SLOW), 1567 / 3, 5.22),
}


def outages(trace: Path | None) -> NDArray[np.float64]:
    """Rows of a server, and the days on which its fault starts and ends."""
    if trace is None:
        random = np.random.default_rng(0)
        start = random.uniform(0, DAYS, FAULTS)
        end = start + random.exponential(SHARE_DOWN * SERVERS * DAYS / FAULTS, FAULTS)
        return np.column_stack([random.integers(SERVERS, size=FAULTS), start, end.clip(max=DAYS)])
    rows = np.array(ns.read_outages(trace))
    if (named := int(rows[:, 0].max()) + 1) > SERVERS:
        raise ns.InputError(f"{trace}: it names {named} servers of {SERVERS}; raise SERVERS")
    if not (rows[:, 2] > rows[:, 1]).any():
        raise ns.InputError(f"{trace}: none of its faults lasts any time; check event_time")
    return rows


def replay(faults: NDArray[np.float64], seed: int, moments: int) -> NDArray[np.bool_]:
    """[moments, nodes]: which are down. Nodes are halves of servers, in a random order."""
    random = np.random.default_rng(seed)
    days = (np.arange(moments) + random.random()) / moments * faults[:, 2].max()
    down = np.zeros((moments, SERVERS, 2), np.bool_)
    for server, start, end in faults:
        down[(start <= days) & (days < end), int(server)] |= random.random(2) < INHERITED
    return down.reshape(moments, -1)[:, random.choice(2 * SERVERS, NODES, replace=False)]


def stranded_percent(down: NDArray[np.bool_]) -> list[float]:
    """By design: the healthy GPUs that are left over once each domain is filled with jobs."""
    healthy = np.repeat(~down, GPUS_PER_NODE)
    ring = np.array([len(part) for part in ns.islands(RING, np.flatnonzero(down))])
    fixed = [healthy.reshape(-1, gpus).sum(axis=1) for gpus in (72, TP, 64)]
    return [100 * (domains % TP).sum() / len(healthy) for domains in (ring, *fixed)]


def all_reduce_us(reach: int, dead: list[int], size: int, jobs: int) -> float:
    """Jobs fill a ring with one node to spare. Each runs out along its nodes, and loops back."""
    ring = RING.replace(routers=jobs * TP // GPUS_PER_NODE + 1, reach=reach)
    builder, graph = ns.MessageBuilder(), ns.collective("all_reduce", ranks=TP, bytes=size)
    for job in ns.islands(ring, dead)[0][: jobs * TP].reshape(jobs, -1, 2, GPUS_PER_NODE // 2):
        builder.include(graph, np.append(job[:, 0], job[::-1, 1]))
    scenario = ns.Scenario(
        topology=ring,
        faults=ns.Faults(routers=dead),
        router=ns.Router(buffer_flits=16),
        traffic=ns.Messages(graph=builder.build()),
        **UNITS,
    )
    return ns.run(scenario, threads=1, progress=False).completion_cycles / scenario.clock_ghz / 1e3


def simulate(quick: bool, trace: Path | None) -> ns.Study:
    study = ns.Study(f"InfiniteHBD, with {'traced' if trace else 'random'} faults and TP-{TP} jobs")
    faults, (seeds, moments) = outages(trace), (5, 30) if quick else (20, DAYS)
    means = [np.mean([*map(stranded_percent, replay(faults, x, moments))], 0) for x in range(seeds)]
    for (design, published), ours in zip(PUBLISHED.items(), np.transpose(means), strict=True):
        study.add(
            "stranded",
            design=design,
            ours_percent=ours.mean(),
            sd_percent=ours.std(ddof=1),
            published_percent=published,
        )
    for design, (topology, link, published) in COSTS.items():
        prices = ns.Prices(
            copper_link=link, optical_link=link, switch_port=0, transceiver=0, circuit_port=0
        )
        parts = ns.inventory(
            ns.Scenario(topology=topology, traffic=ns.Uniform(load=0.1), **UNITS), prices
        )
        study.add(
            "cost",
            design=design,
            gpu_gbytes_per_s=parts.node_gbytes_per_s,
            ours_dollars=parts.cost_per_node_per_gbytes_per_s,
            published_dollars=published,
        )
    for reach, dead in (2, []), (2, [3]), (1, [3]):
        for size in (
            (2_048_000, 8_192_000) if quick else (512_000, 2_048_000, 8_192_000, 32_768_000)
        ):
            study.add(
                "all_reduce",
                ring=f"K = {reach}, {len(dead)} dead",
                bytes=size,
                time_us=all_reduce_us(reach, dead, size, jobs=2 if quick else 4),
                bound_us=2 * size * (TP - 1) / TP / FAST.gbytes_per_s / 1e3,
            )
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    waste, cost, time = figure.subplots(1, 3, width_ratios=(4, 3, 4))
    for axes, table, unit in (waste, "stranded", "percent"), (cost, "cost", "dollars"):
        rows = study.table(table)
        places = np.arange(len(rows["design"]))
        for shift, whose in (-0.2, "ours"), (0.2, "published"):
            bars = axes.bar(places + shift, rows[f"{whose}_{unit}"], 0.4, label=whose)
            axes.bar_label(bars, fmt="%.2f", fontsize=8, rotation=90, padding=2)
        axes.set_xticks(places, [name.replace(" ", "\n") for name in rows["design"]])
        axes.margins(y=0.2)
    waste.set(ylabel="Stranded GPUs (%)")
    waste.legend()
    cost.set(ylabel="Dollars a GPU for each GB/s")
    for (ring, rows), style in zip(
        study.groups("all_reduce", "ring").items(), ("o-", "x--", "s-"), strict=True
    ):
        time.loglog(rows["bytes"] / 1e6, rows["time_us"], style, label=ring)
    time.loglog(rows["bytes"] / 1e6, rows["bound_us"], ":", color="grey", label="bandwidth bound")
    time.set(xlabel="Buffer (MB)", ylabel="All-reduce (µs)")
    time.legend()


if __name__ == "__main__":
    ns.run_study(simulate, draw, trace="a log of faults in JSON; default: random ones at its rate")
