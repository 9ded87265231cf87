"""How far do two tiers of switches reach as a Balanced Sparse Tree, and at what cost beside a Clos?
How long do collectives take on each, when jobs are placed by group and when they are not?"""

from itertools import product

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import nocsim as ns

RADIX, ORDER = 64, 3  # for the count of parts; collectives run on smaller switches
GBYTES_PER_S, CYCLE_NS, LINK_NS, SWITCH_NS = 50, 25, 100, 250
LINK = ns.Link(gbytes_per_s=GBYTES_PER_S, latency_ns=LINK_NS)
SWITCH = ns.Router(
    queueing="shared", vcs=1, buffer_flits=64, traversal_cycles=SWITCH_NS // CYCLE_NS - 3
)
PART_BYTES = (2_500, 40_000)  # a buffer has one part for each rank
COLLECTIVES = {"ring all-reduce": "all_reduce", "all-to-all": "all_to_all"}


def fabrics(radix: int, order: int) -> dict[str, ns.BalancedSparseTree | ns.Clos]:
    """A sparse tree, and a Clos of full bandwidth with a pod for each of its groups."""
    tree = ns.BalancedSparseTree(radix=radix, order=order, link=LINK, node_link=LINK)
    pods = {"pods": tree.groups, "leaves_per_pod": tree.leaves_per_group}
    clos = ns.Clos(**pods, nodes_per_leaf=radix // 2, link=LINK, node_link=LINK)
    return {"sparse tree": tree, "three-tier Clos": clos}


def placements(groups: NDArray[np.int64]) -> dict[str, NDArray[np.int64]]:
    """Each has a row of nodes for each job, and fills the machine."""
    alternating = groups.copy()
    alternating[:, 1::2] = np.roll(groups[:, 1::2], 1, axis=0)
    scattered = np.random.default_rng(0).permutation(groups.size).reshape(groups.shape)
    return {"by group": groups, "scattered": scattered, "two groups": alternating}


def time_us(fabric: ns.Topology, jobs: NDArray[np.int64], graph: ns.MessageGraph) -> float:
    builder = ns.MessageBuilder()
    for nodes in jobs:
        builder.include(graph, nodes)
    scenario = ns.Scenario(
        topology=fabric,
        router=SWITCH,
        routing=ns.Auto(paths="adaptive"),
        traffic=ns.Messages(graph=builder.build(), packet_flits=2),
        clock_ghz=1 / CYCLE_NS,
        flit_bytes=GBYTES_PER_S * CYCLE_NS,
    )
    return ns.run(scenario, threads=1, progress=False).completion_cycles * CYCLE_NS / 1e3


def simulate(quick: bool) -> ns.Study:
    study = ns.Study("The Balanced Sparse Tree against a Clos")
    leaf_spine = ns.LeafSpine(leaves=RADIX, nodes_per_leaf=RADIX // 2)
    for name, fabric in {"leaf-spine": leaf_spine, **fabrics(RADIX, ORDER)}.items():
        parts = ns.inventory(fabric)
        study.add(
            "parts",
            fabric=name,
            nodes=parts.nodes,
            diameter=parts.diameter,
            ports_per_node=parts.switch_ports / parts.nodes,
            transceivers_per_node=parts.transceivers / parts.nodes,
            node_dollars=parts.cost_per_node,
        )
    tree, clos = (fabrics(6, 2) if quick else fabrics(16, 3)).values()
    groups = tree.node_groups()
    ranks = groups.shape[1]
    for part, (name, operation) in product(PART_BYTES, COLLECTIVES.items()):
        graph = ns.collective(operation, ranks=ranks, bytes=ranks * part)
        for placement, jobs in placements(groups).items():
            tree_us, clos_us = time_us(tree, jobs, graph), time_us(clos, jobs, graph)
            study.add(
                "collectives",
                bytes=ranks * part,
                collective=name,
                placement=placement,
                tree_us=tree_us,
                clos_us=clos_us,
                ratio=tree_us / clos_us,
            )
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    cost, *times = figure.subplots(1, 1 + len(PART_BYTES))
    parts = study.table("parts")
    names = [name.replace(" ", "\n") for name in parts["fabric"]]
    bars = cost.bar(names, parts["node_dollars"], color="grey")
    cost.bar_label(bars, [f"{nodes:,} nodes" for nodes in parts["nodes"]], fontsize=8)
    cost.margins(y=0.1)
    cost.set(title=f"Switches of {RADIX} ports", ylabel="Dollars a node, at illustrative prices")
    for axes, size in zip(times, study.groups("collectives", "bytes"), strict=True):
        for shift, name in zip((-0.2, 0.2), COLLECTIVES, strict=True):
            rows = study.table("collectives", bytes=size, collective=name)
            places = np.arange(len(rows["ratio"]))
            bars = axes.bar(places + shift, rows["ratio"], 0.4, label=name)
            axes.bar_label(bars, fmt="%.2f", fontsize=8)
        axes.set_xticks(places, rows["placement"])
        axes.set(title=f"Collectives of {size / 1e3:,g} kB", xlabel="Placement of each job")
        axes.set(ylabel="Time on the tree over that on the Clos")
        axes.set_ylim(0, 1.2 * study.table("collectives")["ratio"].max())
    times[0].legend(loc="upper left")


if __name__ == "__main__":
    ns.run_study(simulate, draw)
