"""Sharing out each link's VCs among the stages that use it."""

import numpy as np

from nocsim.routing.base import Routes, StagedTable, vc_list, vc_range
from nocsim.routing.link_ratings import Reals
from nocsim.topology.network import Integers, Network
from nocsim_kernels.routing.relations.staged import staged

DESTINATION_GROUPS = 8
"""A power of two."""


def share_out(loads: Reals, vcs: int, least_for_first: int = 1) -> Integers:
    """[link, stage]: a VC for each stage with a load, and each further one to the most crowded.

    Before that, a link's first layer gets up to `least_for_first`.
    """
    shares = (loads > 0).astype(int)
    first = shares.argmax(axis=1)
    for _ in range(vcs):
        left = np.flatnonzero(shares.sum(axis=1) < vcs)
        crowded = (loads[left] / np.maximum(shares[left], 1)).argmax(axis=1)
        is_short = shares[left, first[left]] < least_for_first
        shares[left, np.where(is_short, first[left], crowded)] += 1
    return shares


def layered_routes(
    network: Network, table: Integers, loads: Reals, first: Integers, vcs: int, most_hops: int
) -> Routes:
    """Any VCs beyond `vcs` repeat their pattern. `first` is as in `Links`.

    Where later layers borrow, the first has half of the VCs, as it can borrow none.
    """
    parallel, vc = np.zeros(network.ports, np.uint8), np.arange(network.most_vcs)
    parallel[network.channels()[0]] = np.bincount(first, minlength=len(first))
    apart, lending = (
        StagedTable(table, *_vcs_of_stages(network, share_out(loads, vcs, least)[first]), parallel)
        for least in (1, vcs // 2)
    )
    return Routes(
        relation=staged,
        most_hops=most_hops,
        lower_vcs=vc_range(0, network.most_vcs),
        vc_sets=tuple(int((1 << vc[each::vcs]).sum()) for each in range(vcs)),
        stages=apart,
        lending_stages=lending,
        layers=int(np.count_nonzero(loads, axis=1).max(initial=1)),
        yields=True,
    )


def spread_out(table: StagedTable, vcs: int) -> StagedTable:
    """Give each packet one of its layer's VCs, so that fewer wait behind one that is blocked.

    The first is for last hops, which wait for no further link. The destinations share the others.
    """
    masks, kind = np.unique(table.stage_vcs[..., 0], return_inverse=True)
    lanes = np.zeros((len(masks), DESTINATION_GROUPS, 2), np.uint32)
    for mask, row in zip(masks.tolist(), lanes, strict=True):
        if own := [1 << vc for vc in vc_list(mask & vc_range(0, vcs))]:
            row[:, 0], row[:, 1] = np.resize(own[1:] or own, len(row)), own[0]
    return table._replace(stage_vcs=lanes.reshape(len(masks), -1)[kind])


def _vcs_of_stages(network: Network, shares: Integers) -> tuple[Integers, Integers]:
    """`stage_of_vc` and `stage_vcs`."""
    ports, vc = network.channels()[0], np.arange(network.most_vcs)
    # A switch sends its lowest VC first, and that had best be for the packets that are furthest on.
    place = (~vc if network.has_shared_buffers else vc) % shares[0].sum()
    stage = (shares.cumsum(axis=1)[:, None] <= place[:, None]).sum(axis=2)
    stage_of_vc = np.zeros((network.ports, len(vc)), np.uint8)
    stage_of_vc[network.peer[ports]] = stage
    stage_vcs = np.zeros((network.ports, shares.shape[1], 2), np.uint32)
    for each in reversed(range(shares.shape[1])):
        used = shares[:, each] > 0
        stage_vcs[ports[used], : each + 1, 0] = ((stage[used] == each) @ (1 << vc))[:, None]
        stage_vcs[ports, each, 1] = (stage >= each) @ (1 << vc)
    if network.has_shared_buffers:
        stage_vcs[..., 1] = stage_vcs[..., 0]  # a priority must keep to its own lane
    return stage_of_vc, stage_vcs
