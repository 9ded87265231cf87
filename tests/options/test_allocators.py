"""The matchings, against their definitions and against SciPy's."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

import nocsim as ns
from nocsim.engine.backends.cpu import Simulator
from nocsim.plan import plan
from nocsim_kernels.router.allocators.matching import match
from nocsim_kernels.router.allocators.switch_allocator import bid_for_switch
from nocsim_kernels.runtime.jit import entry_point
from nocsim_kernels.state.network import NEVER

PORTS, VCS = 8, 8


@entry_point
def _allocate(s, vcs):
    for index in range(len(vcs)):
        bid_for_switch(s, s.bid[index], vcs[index], False)
    return match(s, len(vcs), False)


def matcher(**router):
    """Input i asks for output o by its VC o."""
    crossbar = ns.FatTree(arity=PORTS, levels=1)
    scenario = ns.Scenario(
        topology=crossbar, router=ns.Router(vcs=VCS, **router), traffic=ns.Uniform(load=0)
    )
    (view,) = Simulator(plan(scenario)).views
    view.state.vc["target"][: PORTS * VCS] = np.tile(np.arange(PORTS) * VCS, PORTS)

    def allocate(requests, random):
        winners = _allocate(view, random.permutation(np.flatnonzero(requests)))
        assert (view.state.best == NEVER).all()
        return sorted(divmod(int(vc), VCS) for vc in view.state.bid["vc"][:winners])

    return allocate


def requests_and_matchings(**router):
    allocate, random = matcher(**router), np.random.default_rng(0)
    for density in np.linspace(0.05, 0.7, 300):
        requests = random.random((PORTS, PORTS)) < density
        pairs = allocate(requests, random)
        assert allocate(requests, random) == pairs, "the order of the bids matters"
        assert all(requests[pair] for pair in pairs)
        assert len({i for i, _ in pairs}) == len({o for _, o in pairs}) == len(pairs)
        yield requests, pairs


def test_a_wavefront_takes_the_diagonals_in_turn():
    for requests, pairs in requests_and_matchings(switch_allocator="wavefront"):
        expected = []
        for i, o in sorted(np.argwhere(requests).tolist(), key=lambda pair: sum(pair) % PORTS):
            if all(i != other[0] and o != other[1] for other in expected):
                expected.append((i, o))
        assert pairs == sorted(expected)


def test_a_maximum_matching_is_as_large_as_any():
    for requests, pairs in requests_and_matchings(switch_allocator="maximum"):
        assert len(pairs) == (maximum_bipartite_matching(csr_array(requests)) >= 0).sum()


@pytest.mark.parametrize("allocator", ["separable_input_first", "separable_output_first", "islip"])
@pytest.mark.parametrize("iterations", [2, 8])
def test_each_iteration_matches_the_first_choices_of_those_left(allocator, iterations):
    for requests, pairs in requests_and_matchings(
        switch_allocator=allocator, switch_iterations=iterations
    ):
        flipped = allocator != "separable_input_first"
        left, expected = (requests.T if flipped else requests).copy(), []
        for _ in range(iterations):
            choices = {
                int(left[row].argmax()): row for row in reversed(range(PORTS)) if left[row].any()
            }
            for column, row in choices.items():
                expected.append((column, row) if flipped else (row, column))
                left[row], left[:, column] = False, False
        assert pairs == sorted(expected)
