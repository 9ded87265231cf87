"""A node's heaps of open flows, against a plain search and against turns taken in order."""

import numpy as np
import pytest

import nocsim as ns
from nocsim_kernels.nic.transport.heaps import least_key, move, top_of
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import NEVER
from nocsim_kernels.state.transport import ENTRY
from tests.support.fabrics import messages, run, star


def test_the_top_of_a_heap_is_the_first_of_its_least_keys():
    random, places, heaps = np.random.default_rng(1), 40, (40, 41)
    entry, filed = np.zeros(42, ENTRY).view(np.recarray), {}
    entry["parent"] = entry["left"] = NONE
    for _ in range(1000):
        place, heap = int(random.integers(places)), int(random.choice(heaps))
        filed[place] = heap, int(random.choice([*range(8), NEVER]))
        move(entry, place, *filed[place])
        for each in heaps:
            held = [(key, x) for x, (own, key) in filed.items() if own == each and key != NEVER]
            assert (least_key(entry, each), top_of(entry, each)) == min(held, default=(NEVER, NONE))


@pytest.mark.parametrize(
    "transport",
    [{"pacing": ns.Window(flits=8)}, {"recovery": ns.GoBackN()}, {"recovery": ns.Selective()}],
)
def test_thousands_of_open_messages_take_turns_and_fill_the_link(transport):
    count = 3000
    traffic = messages(np.zeros(count, int), 1, 8, packet_flits=4, **transport)
    result = run(star(2), traffic, endpoint=ns.Endpoint(engines=count))
    assert result.messages.sent.min() >= 4 * count, "every first packet goes before any second"
    assert result.completion_cycles == pytest.approx(8 * count, abs=30)
    assert result.congestion.packets_resent == 0
