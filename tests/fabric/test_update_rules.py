"""Each scheme's rule, step by step, against the published equations in floating point."""

import itertools
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import nocsim as ns
from nocsim.config.pacing import Units
from nocsim_kernels.core.clock import CYCLE
from nocsim_kernels.nic.congestion import credit_guided, dcqcn, hpcc
from nocsim_kernels.state import transport as layout
from nocsim_kernels.state.congestion import EVENT
from nocsim_kernels.state.fabric import ONE

LINE_RATE = 12.5
"""In GB/s. A cycle is a nanosecond, and a node sends a flit in eight."""
marking_chance = numba.njit(dcqcn.marking_chance)


def one(kind, **fields):
    made = np.zeros(1, kind)[0]
    for key in fields.keys() & set(kind.names):
        made[key] = fields[key]
    return made


def settings(pacing, kind=layout.TRANSPORT_CLASS):
    units = Units(clock_ghz=1, flit_bytes=100, fastest_rate=ONE // 8, round_trip_cycles=20)
    return one(kind, **pacing.constants(units))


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
    default, given = settings(ns.Dcqcn()), settings(ns.Dcqcn(mark_from_bytes=400_000))
    for own, flit_cycles, flits in ((default, 8, 10), (default, 40, 2), (given, 40, 10)):
        found = marking_chance(own, flit_cycles * CYCLE, kbytes * flits)
        assert found / ONE == pytest.approx(chance, abs=1e-6)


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
