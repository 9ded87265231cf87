"""How much faster is a job whose GPU loads from the host over its neighbours' PCIe links too, and
what does that cost the neighbours? After TurboBus."""

from itertools import product

import numpy as np
from matplotlib.figure import Figure

import nocsim as ns

GPUS, BORROWED = 8, 4
PCIE = ns.Link.preset("pcie5_x16", buffer_flits=16)
NVLINK = ns.Link.preset("nvlink", gbytes_per_s=450, buffer_flits=32)
CHUNK_BYTES = 2**18
CLOCK_GHZ, FLIT_BYTES = 0.125, 4096

# Node g is a GPU, and node GPUS + g the host's end of its PCIe link. Router GPUS is the switch.
SERVER = ns.Graph(
    edges=[(gpu, GPUS) for gpu in range(GPUS)],
    nodes=[*range(GPUS)] * 2,
    link=NVLINK,
    node_link=ns.Link(buffer_flits=16),
    node_links=dict.fromkeys(range(GPUS, 2 * GPUS), PCIE),
)


def job(chunks: int, links: int, compute_cycles: int = 0) -> ns.Messages:
    """GPU 0 loads chunks over so many links in turn, and then computes."""
    builder, via = ns.MessageBuilder(), np.arange(chunks) % links
    loaded = builder.send(GPUS + via, via, bytes=CHUNK_BYTES)
    relayed = builder.send(via[via > 0], 0, bytes=CHUNK_BYTES, after=loaded[via > 0])
    builder.compute(0, compute_cycles, after=[loaded, relayed])
    return ns.Messages(name="job", graph=builder.build(), priority=1)


def own_loads(cycles: np.ndarray) -> ns.Messages:
    """Each lender loads a chunk for itself in each of these cycles."""
    lender, cycle = (x.ravel() for x in np.meshgrid(1 + np.arange(BORROWED), cycles.astype(int)))
    graph = ns.MessageGraph(GPUS + lender, lender, bytes=CHUNK_BYTES, cycle=cycle)
    return ns.Messages(name="own", graph=graph)


def run(*traffic: ns.Messages, owner_first: bool = False) -> ns.Result:
    scenario = ns.Scenario(
        clock_ghz=CLOCK_GHZ,
        flit_bytes=FLIT_BYTES,
        topology=SERVER,
        scheduler=ns.Pifo(rank="priority") if owner_first else ns.RoundRobin(),
        traffic=traffic,
    )
    return ns.run(scenario, threads=1, progress=False)


def simulate(quick: bool) -> ns.Study:
    study, chunks = ns.Study("Host transfers over borrowed PCIe links"), 40 if quick else 280
    transfer = run(job(chunks, 1)).completion_cycles
    for share, links in product((0.5, 0.9, 1.0), (1, 4, 5) if quick else range(1, GPUS + 1)):
        compute = round(transfer * (1 / share - 1))
        speed_up = (transfer + compute) / run(job(chunks, links, compute)).completion_cycles
        ideal = 1 / (1 - share + share / links)
        study.add("speed_up", transfer_share=share, links=links, simulated=speed_up, ideal=ideal)

    uses = (0.1, 0.4) if quick else (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
    undisturbed = run(own_loads(np.zeros(1))).completion_cycles
    for sharing, use in product(("in turns", "owner first"), uses):
        own = own_loads(np.arange(0, transfer, transfer / chunks / use))
        result = run(own, job(chunks, 1 + BORROWED), owner_first=sharing == "owner first")
        rows, end = result.messages, result.classes["job"].completion.cycles
        meanwhile = (rows.traffic_class == 0) & (rows.ready < end)
        study.add(
            "lenders",
            sharing=sharing,
            own_use_percent=100 * use,
            lender_slowdown=np.mean((rows.done - rows.ready)[meanwhile]) / undisturbed,
            transfer_speed_up=transfer / end,
        )
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    left, middle, right = figure.subplots(1, 3)
    for share, rows in study.groups("speed_up", "transfer_share").items():
        (line,) = left.plot(rows["links"], rows["simulated"], "o-", label=f"{share:.0%} transfer")
        left.plot(rows["links"], rows["ideal"], ":", color=line.get_color())
    left.set(xlabel="PCIe links, its own included", ylabel="Speed-up of the job")
    left.legend(title="Dotted: ideal")
    for number, (sharing, rows) in enumerate(study.groups("lenders", "sharing").items(), 3):
        for axes, key in (middle, "lender_slowdown"), (right, "transfer_speed_up"):
            axes.plot(rows["own_use_percent"], rows[key], f"C{number}o-", label=sharing)
            axes.set(xlabel="Lenders' own use of their links (%)")
            axes.legend()
    middle.set(ylabel="Slowdown of the lenders' loads")
    right.set(ylabel=f"Speed-up of the transfer, {BORROWED} lenders")


if __name__ == "__main__":
    ns.run_study(simulate, draw)
