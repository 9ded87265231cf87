"""What stays connected when routers die."""

import numpy as np
import pytest

import nocsim as ns


def islands(topology, dead):
    return [island.tolist() for island in ns.islands(topology, dead)]


def segments(routers, reach, dead):
    """The live routers of a ring, cut wherever the next is out of reach."""
    live = [router for router in range(routers) if router not in dead]
    found = [[]]
    for router, following in zip(live, live[1:] + live[:1], strict=True):
        found[-1].append(router)
        if (following - router) % routers > reach:
            found.append([])
    if len(found) > 1:
        found[0] += found.pop()
    return found


@pytest.mark.parametrize("reach", [1, 2, 3])
def test_k_dead_routers_in_a_row_cut_a_ring(reach):
    ring, counts = ns.KHopRing(routers=30, reach=reach, nodes_per_router=2), set()
    random = np.random.default_rng(reach)
    for count in range(25):
        dead = random.choice(30, count, replace=False)
        expected = [
            [node for node in range(60) if node // 2 in each] for each in segments(30, reach, dead)
        ]
        assert islands(ring, dead) == sorted(expected, key=lambda x: (-len(x), x))
        counts.add(len(expected))
    assert {1, 2, 3} <= counts


def test_domains_outlive_the_scale_out_switch():
    tiers = ns.TwoTiers(domain=ns.SwitchedDomain(accelerators=3), domains=2)
    assert islands(tiers, []) == [[0, 1, 2, 3, 4, 5]]
    assert islands(tiers, {1, 8}) == [[3, 4, 5], [0, 2]]
    assert islands(tiers, range(9)) == []


def test_faults_hit_every_plane_alike():
    assert islands(ns.Planes(plane=ns.Mesh(shape=(4,)), count=2), [1]) == [[2, 3], [0]]


@pytest.mark.parametrize("dead", [[5], [-1], [0.5], [True], np.ones(5, bool), "1", 1])
def test_what_is_not_a_list_of_routers_is_refused(dead):
    with pytest.raises(ns.InputError, match="dead_routers"):
        ns.islands(ns.KHopRing(routers=5), dead)
