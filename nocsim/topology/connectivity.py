"""Finding the parts of a network that has come apart."""

import numpy as np

from nocsim.base.errors import InputError
from nocsim.topology.base import Topology
from nocsim.topology.blueprint import Blueprint
from nocsim.topology.network import Flags, Integers

NAMED = 4


def parts(blueprint: Blueprint) -> tuple[Integers, Integers]:
    """The part of each router, and the live routers in each part."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    linked = np.ones(len(blueprint.edges), np.bool_)
    matrix = csr_array((linked, tuple(blueprint.edges.T)), shape=(blueprint.routers,) * 2)
    count, part = connected_components(matrix, directed=False)
    return part, np.bincount(part[blueprint.alive], minlength=count)


def largest_part(blueprint: Blueprint) -> Flags:
    part, sizes = parts(blueprint)
    return np.asarray(part == sizes.argmax())


def require_connected(topology: Topology, blueprint: Blueprint) -> None:
    if not blueprint.alive[blueprint.node_routers].any():
        raise InputError("faults: they leave no node alive; remove some")
    part, sizes = parts(blueprint)
    if (count := np.count_nonzero(sizes)) == 1:
        return

    def describe(index: int) -> str:
        names = [topology.router_name(router) for router in np.flatnonzero(part == index)[:NAMED]]
        more = f" and {sizes[index] - NAMED:,} more" if sizes[index] > NAMED else ""
        return f"[{', '.join(names)}{more}]"

    largest = np.argsort(-sizes, kind="stable")[: min(count, NAMED)]
    raise InputError(
        f"the network is not connected: it falls into {count:,} parts, "
        f"{'among them' if count > NAMED else 'with the routers'} "
        f"{' and '.join(map(describe, largest))}; link them, or list all but one in faults.routers"
    )
