"""A user's own arbiter."""

import pytest

import nocsim as ns
from tests.hooks.examples import BUSY, oldest_first

CONTEST = ns.Scenario(
    topology=ns.FatTree(arity=4, levels=1),
    traffic=[
        ns.Flow(source=node, destination=3, load=1, packet_flits=8, weight=2**node)
        for node in range(3)
    ],
    scheduler=ns.RoundRobin(),
    router=ns.Router(buffer_flits=16, vcs=8),
)
pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")


def far_apart(request, now, state):
    return (request.created << 40) - 2**60


@pytest.mark.parametrize("function", [oldest_first, far_apart])
@pytest.mark.parametrize("router", [{}, {"speculative": True}, {"switch_allocator": "wavefront"}])
def test_oldest_first_gives_the_digest_of_the_built_in(function, router):
    own, built_in, plain = (
        ns.run(BUSY.replace(router=ns.Router(**router, **keys))).digest
        for keys in ({"arbiter": function}, {"priority": "age"}, {})
    )
    assert own == built_in != plain


def test_equal_ranks_take_turns():
    level = BUSY.replace(router=ns.Router(arbiter=lambda request, now, state: 7))
    assert ns.run(level).digest == ns.run(BUSY).digest


def by_weight(request, now, state, counters):
    """The input that has been served least for its weight wins."""
    if request.granted:
        state[request.in_port] += int(1024 / request.weight)
        counters.flits += not request.for_vc
    return state[request.in_port]


def test_an_arbiter_that_counts_its_grants_shares_a_link_by_weight():
    result = ns.run(CONTEST.with_settings({"router.arbiter": by_weight}))
    assert [7 * flow.share for flow in result.flows] == pytest.approx([1, 2, 4], rel=0.02)
    assert result.counters["flits"] == result.flit_hops


def test_threads_change_nothing():
    scenario = BUSY.replace(topology=ns.Mesh(shape=(6, 6)), router=ns.Router(arbiter=by_weight))
    assert ns.run(scenario, threads=1).digest == ns.run(scenario, threads=3).digest


def test_it_sees_where_a_packet_comes_from_and_goes():
    def looking(request, now, state, counters):
        is_from_node, is_to_node = request.in_port == 4, request.out_port == 4
        counters.wrong += is_from_node != (request.router == request.source)
        counters.wrong += is_to_node != (request.router == request.destination)
        counters.wrong += not request.created <= request.injected < request.arrived <= now + 1
        counters.wrong += not 1 <= request.flits_left <= request.flits == 4
        return 0

    assert ns.run(BUSY.replace(router=ns.Router(arbiter=looking))).counters["wrong"] == 0


@pytest.mark.parametrize(
    "other", [{"priority": "age"}, {"switch_allocator": "islip"}, {"queueing": "output"}]
)
def test_it_is_refused_where_it_would_not_be_heeded(other):
    with pytest.raises(ns.InputError, match="arbiter"):
        ns.run(BUSY.replace(router=ns.Router(arbiter=oldest_first, **other)))
