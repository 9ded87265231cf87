"""Links between dies against their closed forms."""

import pytest

import nocsim as ns
from tests.support.short_runs import (
    HEAD_WAIT,
    ROUTER_CYCLES,
    flow,
    lone_latency,
    round_trip,
    run,
    scenario,
    two_dies,
)

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")
DEEP = ns.Router(buffer_flits=256)
WIDE = ns.Link(flits_per_cycle=4)


def usual_latency(topology, flits=4, destination=1, **more):
    traffic = flow(flits / 2000, flits, destination=destination)
    return run(topology, traffic, cycles=40_000, **more).latency.p50


def throughput(link, cycles=20_000, router=DEEP, flits=16, **more):
    package = two_dies(link, node_link=WIDE)
    return run(package, flow(4, flits), cycles, 2000, router=router, **more).accepted_load


def error_rate(flit_chance, bits=256):
    return 1 - (1 - flit_chance) ** (1 / bits)


@pytest.mark.parametrize("cycles", [1, 2, 10, 37, 200])
def test_a_packet_pays_the_latency_of_the_link_between_dies_once(cycles):
    link = ns.Link(latency_cycles=cycles)
    package = ns.Package(die=ns.Mesh(shape=(2, 2)), grid=(2, 1), link=link)
    assert usual_latency(package, destination=3) == lone_latency([1, cycles, 1])


@pytest.mark.parametrize("flits", [1, 4, 16])
@pytest.mark.parametrize("width", [0.5, 0.3, 0.25, 0.125])
def test_a_narrow_link_stretches_a_packet(width, flits):
    """The tail then gains on the head, while that is routed on the far die."""
    stretch = max(int((flits - 1) / width + 1e-9) - HEAD_WAIT, flits - 1)
    package = two_dies(ns.Link(latency_cycles=10, flits_per_cycle=width))
    assert usual_latency(package, flits, router=DEEP) == lone_latency([10], flits=1) + stretch


@pytest.mark.parametrize("width", [0.01, 0.1, 1 / 3, 0.5, 0.7, 0.95, 1, 1.5, 2.25])
def test_a_link_carries_its_bandwidth(width):
    link = ns.Link(latency_cycles=10, flits_per_cycle=width)
    assert throughput(link) == pytest.approx(width, abs=2e-4)


@pytest.mark.parametrize(
    ("cycles", "vcs", "depth"), [(10, 1, 8), (10, 2, 4), (50, 4, 8), (5, 1, 1)]
)
def test_credits_allow_the_buffers_to_be_filled_once_a_round_trip(cycles, vcs, depth):
    """Packets are long, since a head keeps its slot for longer."""
    link = ns.Link(latency_cycles=cycles, buffer_flits=depth)
    router = ns.Router(vcs=vcs, buffer_flits=256)
    carried = throughput(link, router=router, flits=256)
    assert carried == pytest.approx(vcs * depth / round_trip(cycles), rel=0.01)


def noisy(width, cycles, chance, window=None):
    rate = error_rate(chance)
    return ns.Link(
        latency_cycles=cycles, flits_per_cycle=width, bit_error_rate=rate, replay_flits=window
    )


@pytest.mark.parametrize("p", [0.001, 0.02, 0.2])
@pytest.mark.parametrize(
    ("width", "cycles"), [(1, 1), (1, 10), (1, 40), (0.25, 10), (0.3, 10), (2, 10)]
)
def test_goodput_is_that_of_go_back_n(width, cycles, p):
    n = 2 * cycles * width
    expected = width * (1 - p) / (1 + (n - 1) * p)
    assert throughput(noisy(width, cycles, p), 300_000) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("p", [0.001, 0.02, 0.2])
@pytest.mark.parametrize(
    ("width", "cycles", "w"), [(1, 10, 1), (1, 10, 5), (0.5, 20, 8), (2, 10, 16)]
)
def test_goodput_with_a_small_replay_buffer(width, cycles, w, p):
    """Between two errors come good flits: whole windows of a round trip each, and the rest.

    The textbook's W (1 - p) / N (1 - p + W p) is lower, as it lets an error spoil a whole window.
    """
    good, windows = (1 - p) / p, (1 - p) ** w / (1 - (1 - p) ** w)
    expected = good / ((windows + 1) * 2 * cycles + (good - w * windows) / width)
    assert throughput(noisy(width, cycles, p, w), 300_000) == pytest.approx(expected, rel=0.03)


def test_an_error_costs_whole_flit_times():
    """The round trip is 4.2 of them."""
    five, four = (0.3 * 0.8 / (1 + (n - 1) * 0.2) for n in (5, 4))
    assert five < throughput(noisy(0.3, 7, 0.2), 100_000) < four


@pytest.mark.parametrize(
    "link", [noisy(1, 10, 0.02), noisy(1, 10, 0.2, 5), noisy(2, 10, 0.02, 16), noisy(4, 1, 0.1)]
)
def test_check_knows_the_goodput(link):
    found = ns.check(scenario(two_dies(link, node_link=WIDE), flow(0.01), router=DEEP))
    assert 0.96 < throughput(link, 300_000) / found.throughput_bound < 1.015


def test_a_small_replay_buffer_limits_a_link_without_errors_and_is_warned_of():
    link = ns.Link(latency_cycles=10, replay_flits=5)
    assert throughput(link) == pytest.approx(5 / 20, rel=0.002)
    [warning] = ns.check(scenario(two_dies(link), router=DEEP)).warnings
    assert "needs replay_flits = 20" in warning
    assert run(two_dies(link), flow(1), router=DEEP).limit.startswith("replay buffer: die(0,0)")


def test_the_result_names_bit_errors_as_the_limit():
    link = ns.Link(latency_cycles=10, bit_error_rate=error_rate(0.05))
    assert run(two_dies(link), flow(1), router=DEEP).limit.startswith("bit errors: die(0,0)")


@pytest.mark.parametrize("ghz", [1, 2])
def test_a_physical_link_takes_the_same_time_at_any_clock(ghz):
    link = ns.Link(latency_ns=8, gbytes_per_s=16)
    in_routers = lone_latency([0], flits=1)
    assert (usual_latency(two_dies(link), flits=1, clock_ghz=ghz) - in_routers) / ghz == 8
    assert throughput(link, clock_ghz=ghz) * 32 * ghz == pytest.approx(16, rel=0.001)


def test_nanoseconds_round_up_to_whole_cycles():
    cycles = [ns.Link(latency_ns=t).wire(None, 10, 32).latency_cycles for t in (0.01, 0.3, 0.31)]
    assert cycles == [1, 3, 4]


@pytest.mark.parametrize("period", [2, 3, 1.5, 1.25])
def test_a_slow_die_does_everything_in_its_own_cycles(period):
    """A packet first waits for an edge, and an edge for the next of the scenario's cycles."""
    mesh = ns.Mesh(shape=(3,), clock_ghz=3 / period)
    alone = run(mesh, flow(0.002, destination=2), cycles=100_000, clock_ghz=3).network_latency
    assert alone.p50 == pytest.approx(period * lone_latency([1, 1]), abs=0.99)
    busy = run(mesh, flow(1, 16, destination=2), clock_ghz=3, router=DEEP)
    assert busy.accepted_load == pytest.approx(1 / period, abs=0.001)


def test_a_slow_die_holds_back_a_fast_one():
    dies = [ns.Mesh(shape=(1,)), ns.Mesh(shape=(1,), clock_ghz=0.25)]
    package = ns.Package(dies=dies, grid=(2,))
    assert run(package, flow(1, 16), router=DEEP).accepted_load == pytest.approx(0.25, abs=0.001)
    on_the_fast_die, on_the_slow_die = 2 + ROUTER_CYCLES + 1, 4 * (ROUTER_CYCLES + 1)
    latency = run(package, flow(0.001, 1), cycles=400_000).latency
    assert latency.mean == pytest.approx(on_the_fast_die + 1.5 + on_the_slow_die, abs=0.3)


def test_a_die_may_not_be_faster_than_the_scenario():
    with pytest.raises(ns.InputError, match=r"clock_ghz = 2, but .* raise it to 2"):
        run(two_dies(ns.Link(), clock_ghz=2))


def test_framing_takes_its_share_of_the_bandwidth():
    link = ns.Link(flits_per_cycle=0.5, framing_overhead=0.2)
    assert throughput(link) == pytest.approx(0.4, abs=2e-4)


def test_energy_is_that_of_the_bits_the_flits_and_the_time():
    link = ns.Link(pj_per_bit=0.5, framing_overhead=0.2)
    router = ns.Router(pj_per_flit=3, idle_mw=10)
    result = run(two_dies(link), flow(0.2), cycles=20_000, router=router, clock_ghz=2)
    flits, nanoseconds = result.accepted_load * 20_000, 10_000
    links, routers = flits * 256 / 0.8 * 0.5, 2 * (flits * 3 + 10 * nanoseconds)
    energy = result.energy
    assert (energy.links_pj, energy.routers_pj) == pytest.approx((links, routers), rel=0.003)
    assert energy.pj_per_bit == pytest.approx((links + routers) / (flits * 256), rel=0.003)


def test_flits_that_are_sent_again_cost_energy_again():
    """The link is never idle, whatever gets through."""
    link = ns.Link(latency_cycles=10, pj_per_bit=1, bit_error_rate=error_rate(0.05))
    result = run(two_dies(link), flow(2, 16), cycles=5000, router=DEEP)
    assert result.energy.links_pj == pytest.approx(5000 * 256, rel=0.001)


@pytest.mark.parametrize(("name", "lanes"), [("ucie_standard", 16), ("ucie_advanced", 64)])
def test_a_ucie_module_carries_64_bytes_in_68_at_32_gigabits_a_lane(name, lanes):
    link, units = ns.Link.preset(name), {"clock_ghz": 2, "flit_bytes": 64}
    assert throughput(link, **units) * 64 * 2 == pytest.approx(lanes * 4 * 64 / 68, rel=0.001)
    assert usual_latency(two_dies(link), flits=1, **units) == lone_latency([2 * 2], flits=1)


def test_a_preset_can_be_changed_in_either_unit():
    link = ns.Link.preset("ucie_standard", latency_cycles=7, gbytes_per_s=8)
    assert (link.latency_cycles, link.latency_ns, link.gbytes_per_s) == (7, None, 8)


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ({"preset": "ucie_standart"}, "did you mean ucie_standard"),
        ({"latency_cycles": 2, "latency_ns": 2}, "keep one"),
        ({"flits_per_cycle": 2, "gbytes_per_s": 2}, "keep one"),
        ({"latency_ns": 1e6}, "latency_ns = 1e.06 comes to 1,000,000 cycles"),
        ({"gbytes_per_s": 1e9}, "gbytes_per_s = 1e.09 comes to"),
        ({"bit_error_rate": 0.1}, "corrupts 100.0% of flits"),
    ],
)
def test_a_link_that_makes_no_sense_is_refused(link, message):
    with pytest.raises(ns.InputError, match=message):
        run(two_dies(link))
