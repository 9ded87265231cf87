import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

import nocsim as ns

TOPOLOGIES = [
    ns.Mesh(shape=(1, 1)),
    ns.Mesh(shape=(3, 5, 2)),
    ns.Torus(shape=(2, 1, 5)),
    ns.FatTree(arity=3, levels=3),
    ns.FatTree(arity=7, levels=1),
    ns.Graph(edges=[(0, 1), (1, 2), (1, 2)], nodes=[2, 0, 2]),
]


@pytest.mark.parametrize("topology", TOPOLOGIES, ids=lambda topology: topology.kind)
def test_links_have_two_ends_and_the_size_is_foretold(topology):
    network = topology.build()
    ports, _, _ = network.channels()
    assert (network.peer[network.peer[ports]] == ports).all()
    assert not set(ports) & set(network.node_port)
    assert topology.size() == (network.routers, network.ports, network.nodes)


def test_a_mesh_is_numbered_with_x_fastest():
    mesh = ns.Mesh(shape=(16, 4))
    distance = shortest_path(mesh.build().matrix())
    y, x = np.divmod(np.arange(64), 16)
    assert (distance == abs(x - x[:, None]) + abs(y - y[:, None])).all()
    assert mesh.router_name(17 + 16) == "(1,2)"


def test_a_torus_wraps():
    assert shortest_path(ns.Torus(shape=(5,)).build().matrix())[0].tolist() == [0, 1, 2, 2, 1]


def test_leaves_of_a_fat_tree_meet_at_their_first_common_level():
    distance = shortest_path(ns.FatTree(arity=2, levels=4).build().matrix())
    assert distance[0, :8].tolist() == [0, 2, 4, 4, 6, 6, 6, 6]


def test_a_router_has_at_most_512_ports():
    assert ns.Graph(edges=[(0, 1)], nodes=[0] * 511).build().first_port[1] == 512
    with pytest.raises(ns.InputError, match="router 0 has 513 ports"):
        ns.Graph(edges=[(0, 1)], nodes=[0] * 512).build()


def test_a_network_in_two_parts_is_refused_by_name():
    split = ns.Graph(edges=[(0, 1), (1, 4), (2, 3)])
    with pytest.raises(ns.InputError, match=r"2 parts.*\[0, 1, 4\] and \[2, 3\]"):
        ns.run(ns.Scenario(topology=split, traffic=[ns.Uniform(load=0.1)]))
