"""What each rank program is for."""

import pytest

import nocsim as ns
from tests.support.short_runs import lone_latency

either_router = pytest.mark.parametrize("queueing", ["input", "output"])


def scenario(shape, traffic, rank, queueing="input", cycles=10_000, warmup=1000, **more):
    return ns.Scenario(
        topology=ns.Mesh(shape=shape),
        router=ns.Router(buffer_flits=16, queueing=queueing),
        scheduler=ns.Pifo(rank=rank) if isinstance(rank, str) else rank,
        traffic=traffic,
        run=ns.Run(warmup_cycles=warmup, measure_cycles=cycles),
        **more,
    )


def run(*arguments, **more):
    return ns.run(scenario(*arguments, **more))


@either_router
@pytest.mark.parametrize("rank", ["fifo", "stfq", ns.RoundRobin()])
def test_a_lone_packet_takes_no_longer_for_being_scheduled(rank, queueing):
    lone = scenario((4, 4), ns.Flow(source=0, destination=15, load=0.005), rank, queueing)
    assert ns.run(lone).latency.p50 == lone_latency([1] * 6) == ns.check(lone).zero_load_latency


@either_router
def test_a_top_class_with_its_own_vc_hardly_feels_an_overload(queueing):
    urgent = ns.Uniform(name="urgent", load=0.02, reserved_vcs=1)
    alone, beside = (
        run((8, 8), [urgent, ns.Uniform(load=load, priority=1)], "priority", queueing, 3000)
        for load in (0, 1)
    )
    assert beside.classes["uniform"].saturated
    assert beside.classes["urgent"].latency.p99 <= 1.5 * alone.classes["urgent"].latency.p99


def test_priority_at_a_source_matches_the_preemptive_queue_of_theory():
    """With one-flit packets the top class never waits, and work is conserved for the other.

    Two Bernoulli arrivals of chance p keep p² / (1 − 2p) packets waiting on average.
    """
    traffic = [
        ns.Flow(source=1, destination=node, load=0.4, packet_flits=1, priority=node)
        for node in (0, 2)
    ]
    top, other = run((3, 1), traffic, "priority", "output", cycles=100_000).classes.values()
    lone = lone_latency([1], flits=1)
    assert top.latency.max == lone
    assert other.latency.mean - lone == pytest.approx(0.4**2 / 0.2 / 0.4, rel=0.1)


@either_router
def test_shortest_first_lowers_the_mean_latency(queueing):
    traffic = [ns.Uniform(load=0.1, packet_flits=2), ns.Uniform(load=0.4, packet_flits=32)]
    fifo, srpt = (run((4, 4), traffic, rank, queueing).latency for rank in ("fifo", "srpt"))
    assert srpt.mean < 0.8 * fifo.mean


@either_router
def test_ranks_by_deadline_miss_fewer(queueing):
    traffic = [
        ns.Uniform(name="tight", load=0.15, deadline_cycles=50),
        ns.Uniform(name="loose", load=0.5, deadline_cycles=500),
    ]

    def missed(rank):
        classes = run((4, 4), traffic, rank, queueing, 5000).classes.values()
        return sum(each.missed_deadlines for each in classes)

    assert max(missed("edf"), missed("lstf")) < missed("fifo") / 2


@pytest.mark.parametrize(("spare", "late"), [(0, False), (-1, True)])
def test_a_packet_is_late_only_after_its_deadline(spare, late):
    deadline = lone_latency([1], flits=1) + spare
    flow = ns.Flow(source=0, destination=1, load=0.1, packet_flits=1, deadline_cycles=deadline)
    result = run((2, 1), flow, "edf", "output")
    assert result.classes["flow"].missed_deadlines == late * result.latency.packets
    assert result.flows[0].missed_deadlines == late * result.latency.packets


@either_router
@pytest.mark.parametrize("routing", [ns.DimensionOrder(), ns.WestFirst()], ids=lambda x: x.kind)
@pytest.mark.parametrize("rank", ["oldest_first", "lstf"])
def test_ranks_that_remember_earlier_waits_undo_the_unfairness_of_a_line(rank, routing, queueing):
    traffic = [ns.Flow(source=node, destination=4, load=0.5, slack_cycles=99) for node in range(4)]
    assert run((5, 1), traffic, rank, queueing, routing=routing).jain_index > 0.99


@either_router
def test_less_slack_goes_first(queueing):
    traffic = [
        ns.Flow(source=source, destination=1, load=0.45, slack_cycles=slack)
        for source, slack in ((0, 0), (2, 1000))
    ]
    by_priority = [each.replace(priority=each.slack_cycles) for each in traffic]
    lstf, strict = (
        [flow.latency.mean for flow in run((3, 1), by_priority, rank, queueing).flows]
        for rank in ("lstf", "priority")
    )
    assert lstf == pytest.approx(strict, rel=0.03)
    assert lstf[0] < 0.8 * lstf[1]


@either_router
@pytest.mark.parametrize("at", ["sources", "routers"])
@pytest.mark.parametrize(("rate", "burst"), [(0.1, 0), (0.1, 200), (0.37, 40)])
def test_a_token_bucket_passes_its_burst_and_then_its_rate(rate, burst, at, queueing):
    shaper, cycles = ns.Shaper(flits_per_cycle=rate, burst_flits=burst), 3200
    flow = ns.Flow(source=0, destination=0, load=4, shaper=shaper)
    scheduler = ns.Pifo(rank="token_bucket", at=[at])
    series = run((1, 1), flow, scheduler, queueing, cycles, warmup=0).tables.series
    seen = (series.cycle <= cycles) & (series.cycle >= 300)
    allowed, sent = burst + rate * series.cycle[seen], series.delivered[seen, 0]
    assert (sent <= allowed).all()
    assert (sent >= allowed - 4 - rate * lone_latency([]) - 1).all()


def test_a_shaped_packet_pays_only_for_the_port_that_it_takes():
    shaped = ns.Transpose(load=1, shaper=ns.Shaper(flits_per_cycle=0.1))
    traffic = [shaped, ns.Uniform(load=0.3)]
    result = run((4, 4), traffic, "token_bucket", routing=ns.MinimalAdaptive())
    assert result.classes["transpose"].accepted_flits_per_cycle == pytest.approx(16 * 0.1, rel=0.05)


def test_a_shaped_class_does_not_hold_up_the_others_at_its_node():
    shaped = ns.Flow(source=0, destination=1, load=1, shaper=ns.Shaper(flits_per_cycle=0.2))
    traffic = [shaped, ns.Flow(source=0, destination=1, load=1)]
    result = run((2, 1), traffic, ns.Pifo(rank="token_bucket", at=["sources"]))
    rates = [each.accepted_flits_per_cycle for each in result.flows]
    assert rates == pytest.approx([0.2, 0.8], rel=0.01)
