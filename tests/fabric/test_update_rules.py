"""Each scheme's rule, step by step, against the published equations in floating point."""

import itertools
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import nocsim as ns
from nocsim.config.pacing import Units
from nocsim_kernels.core.clock import CYCLE
from nocsim_kernels.nic.congestion import credit_guided, dcqcn, hpcc, mellanox_dcqcn
from nocsim_kernels.state import transport as layout
from nocsim_kernels.state.congestion import EVENT
from nocsim_kernels.state.fabric import ONE

LINE_RATE = 12.5
"""In GB/s. A cycle is a nanosecond, and a node sends a flit in eight."""
UNITS = Units(clock_ghz=1, flit_bytes=100, fastest_rate=ONE // 8, round_trip_cycles=20)
marking_chance = numba.njit(dcqcn.marking_chance)


def one(kind, **fields):
    made = np.zeros(1, kind)[0]
    for key in fields.keys() & set(kind.names):
        made[key] = fields[key]
    return made


def settings(pacing, kind=layout.TRANSPORT_CLASS):
    return one(kind, **pacing.constants(UNITS))


def chance_of_a_mark(pacing, kbytes, **link):
    marking = pacing.marking(UNITS, ns.Link(**link).wire(None, 1, 100))
    return marking_chance(np.array([marking], layout.MARKING)[0], kbytes * 10) / ONE


def new_flow(scheme, pacing, **first):
    """A flow that has started, and a function that tells its scheme of an event."""
    flow, own = one(scheme.FLOW, line_rate=ONE // 8), settings(pacing, scheme.CONSTANTS)
    react = numba.njit(scheme.react)

    def report(**event):
        react(one(EVENT, **event), flow, own)

    report(start=True, **first)
    return flow, report


def gbytes_per_s(rate):
    return rate / ONE * 100


@pytest.mark.parametrize(
    ("kbytes", "chance"), [(0, 0), (400, 0), (700, 0.05), (1600, 0.2), (1601, 1), (9000, 1)]
)
def test_marking_rises_in_a_line_and_then_jumps(kbytes, chance):
    """By default the thresholds go with the port's own speed, and otherwise they are as given."""
    given = ns.Dcqcn(mark_from_bytes=400_000)
    for pacing, speed, scale in ((ns.Dcqcn(), 12.5, 1), (ns.Dcqcn(), 25, 2), (given, 2.5, 1)):
        found = chance_of_a_mark(pacing, kbytes * scale, gbytes_per_s=speed)
        assert found == pytest.approx(chance, abs=1e-6)


def test_a_port_marks_by_the_row_of_its_speed_before_framing():
    row = ns.SpeedMarking(gbytes_per_s=25, mark_from_bytes=300_000, mark_chance=0.8)
    pacing = ns.Dcqcn(mark_from_bytes=500_000, mark_by_speed=[row])
    listed = chance_of_a_mark(pacing, 750, gbytes_per_s=25, framing_overhead=0.5)
    assert listed == pytest.approx(0.8 * 450 / 900, abs=1e-6)
    other = chance_of_a_mark(pacing, 750, gbytes_per_s=12.5)
    assert other == pytest.approx(0.2 * 250 / 1500, abs=1e-6)
    with pytest.raises(ns.InputError, match="25 GB/s twice"):
        ns.Dcqcn(mark_by_speed=[row, row])


@pytest.mark.parametrize("clamps", [False, True])
def test_mellanox_s_dcqcn_follows_a_model_that_steps_by_the_microsecond(clamps):
    pacing = ns.MellanoxDcqcn(gain=1 / 16, increase_ns=10_000, clamps_target=clamps, window_ns=8000)
    flow, report = new_flow(mellanox_dcqcn, pacing)
    marks = {0, *np.flatnonzero(np.random.default_rng(1).random(600) < 0.03).tolist(), 1, 2, 5}
    rate, target, alpha, stage, rise_at = LINE_RATE, LINE_RATE, 1, 0, None
    for us in range(700):
        if us:
            alpha += ((us > 1 and us - 1 in marks) - alpha) / 16
        if us == rise_at:
            target = min(target + (0, 0.0025, 0.025)[min(stage, 2)], LINE_RATE)
            rate, stage, rise_at = (rate + target) / 2, stage + 1, us + 10
        if us % 4 == 0 and marks & set(range(us - 4, us)):
            target = rate if clamps or stage else target
            rate, stage, rise_at = max(rate * (1 - alpha / 2), 0.0125), 0, us + 10
        if us in marks or us % 7 == 0:
            report(now=1000 * us, marked=us in marks)
            assert gbytes_per_s(flow["rate"]) == pytest.approx(rate, rel=2e-3)
            assert flow["window"] == pytest.approx(rate * 80, rel=2e-3, abs=1)


def test_a_mark_that_comes_too_soon_is_noticed_later():
    gives_notice, own = numba.njit(dcqcn.gives_notice), settings(ns.Dcqcn())
    receiver, header, notices = one(layout.RECEIVER), one(layout.FABRIC_HEADER), []
    for us in range(300):
        header["signals"] = layout.CONGESTED * (us in (10, 20, 30, 200))
        notices += [us] * gives_notice(own, receiver, header, 1000 * us)
    assert notices == [10, 60, 200]


class PublishedDcqcn:
    """Equations 1 to 4 and figure 7 of the paper, with QCN's step of hyper increase."""

    def __init__(self):
        self.rate = self.target = LINE_RATE
        self.alpha, self.timer, self.count = 1, 0, 0

    def notice(self):
        self.target, self.rate = self.rate, max(self.rate * (1 - self.alpha / 2), 0.0125)
        self.alpha, self.timer, self.count = self.alpha * 255 / 256 + 1 / 256, 0, 0

    def rise(self, timer=0, count=0):
        self.timer, self.count = self.timer + timer, self.count + count
        if max(self.timer, self.count) < 5:
            pass
        elif min(self.timer, self.count) > 5:
            self.target += 0.025 * (min(self.timer, self.count) - 5)
        else:
            self.target += 0.005
        self.target = min(self.target, LINE_RATE)
        self.rate = (self.rate + self.target) / 2


def test_dcqcn():
    flow, report = new_flow(dcqcn, ns.Dcqcn(increase_bytes=50_000))
    model = PublishedDcqcn()
    now, hyper_steps = 0, 0
    for quiet_us, flits in [(0, 0), (50, 0), (70, 0), (400, 0), (200, 20), (3000, 10), (10, 0)] * 3:
        report(now=now, ack=True, marked=True)
        model.notice()
        for us in range(1, quiet_us + 1):
            now += 1000
            report(now=now, sent=flits)
            model.alpha *= 1 if us % 55 else 255 / 256
            if us % 55 == 0:
                model.rise(timer=1)
            if flits and us * flits % 500 == 0:
                model.rise(count=1)
            hyper_steps += min(model.timer, model.count) > 5
            assert gbytes_per_s(flow["rate"]) == pytest.approx(model.rate, rel=1e-3)
            assert flow["alpha"] / ONE == pytest.approx(model.alpha, rel=1e-3)
    assert hyper_steps


def test_hpcc():
    round_trip, speeds = 4000, np.array([1 / 8, 1 / 2])
    flow, report = new_flow(hpcc, ns.Hpcc(round_trip_ns=round_trip))
    clocks, counts = np.full(2, 2**32 - 50_000), np.full(2, 2**32 - 999)

    def acknowledge(queue, **event):
        hops = {"hop_cycle": clocks, "hop_flits": counts, "hop_queue": queue}
        hops = {key: np.resize(x % 2**32, 5) for key, x in hops.items()}
        report(ack=True, stamps=2, hop_time=np.resize(CYCLE / speeds, 5), **hops, **event)

    acknowledge(np.zeros(2))
    random, queue = np.random.default_rng(1), np.zeros(2)
    model = SimpleNamespace(use=1, rate=LINE_RATE, stage=0, commit_after=0, most_stages=0)
    for step in range(1, 1500):
        busy = step // 250 % 2 == 0
        cycles = random.integers(200, 900, 2)
        flits = (cycles * speeds * random.uniform(0.9 if busy else 0.6, 1, 2)).astype(int)
        before, queue = queue, random.integers(60 * busy + 1, size=2)
        clocks += cycles
        counts += flits
        acknowledge(queue, sequence=4 * step, next_sequence=4 * step + 30)

        uses = flits / cycles / speeds + np.minimum(queue, before) / (speeds * round_trip)
        weight = min(cycles[uses.argmax()], round_trip) / round_trip
        model.use = (1 - weight) * model.use + weight * uses.max()
        scales = model.use >= 0.95 or model.stage >= 5
        rate = min((model.rate * 0.95 / model.use if scales else model.rate) + 0.005, LINE_RATE)
        if 4 * step > model.commit_after:
            model.rate, model.commit_after = rate, 4 * step + 30
            model.stage = 0 if scales else model.stage + 1
            model.most_stages = max(model.most_stages, model.stage)
        assert flow["use"] / ONE == pytest.approx(model.use, rel=1e-4)
        assert gbytes_per_s(flow["rate"]) == pytest.approx(rate, rel=2e-3)
    assert model.most_stages == 5


def test_credit_guided():
    flow, report = new_flow(credit_guided, ns.CreditGuided(), credits=16, buffer_flits=16)
    clock = itertools.count(8, 8)

    def phase(*sixteenths):
        """The delay after each sample, and the stride after a pause."""
        delays, base = [], flow["stride"] // CYCLE
        for credits in sixteenths:
            report(now=next(clock), timer=True, credits=credits, buffer_flits=16)
            delays.append(flow["stride"] // CYCLE - base)
        after_pause = next(itertools.islice(clock, 9, None))
        report(now=after_pause, timer=True, credits=16, buffer_flits=16)
        return delays, flow["stride"] / CYCLE

    assert phase(16, 14, 11, 11, 4, 4, 3, 0, 0, 0) == ([0, 0, 1, 1, 3, 3, 7, 15, 31, 32], 2)
    assert phase(0, 0, 12, 13, 16, 15, 15, 16) == ([1, 3, 3, 2, 1, 1, 0, 0], 3)
    assert [phase(0, *[16] * 40)[1], phase(16)[1], phase(16)[1], phase(16)[1]] == [3, 2, 1, 1]
