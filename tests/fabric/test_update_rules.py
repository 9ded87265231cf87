"""Each scheme's rule, step by step, against the published equations in floating point."""

from types import SimpleNamespace

import numba
import numpy as np
import pytest

import nocsim as ns
from nocsim.engine.state.transport import Units, rules
from nocsim.plan import plan
from nocsim_kernels.core.clock import CYCLE
from nocsim_kernels.nic.congestion import dcqcn, hpcc, strides
from nocsim_kernels.state import transport as layout
from nocsim_kernels.state.fabric import ONE
from nocsim_kernels.state.network import NEVER, PORT_KIND

LINE_RATE = 12.5
"""In GB/s. A cycle is a nanosecond, and a node sends a flit in eight."""
marking_chance = numba.njit(dcqcn.marking_chance)


def one(kind):
    return np.zeros(1, kind)[0]


def settings(pacing):
    topology = ns.Mesh(shape=(2,), node_link=ns.Link(gbytes_per_s=LINE_RATE))
    units = Units(plan(ns.Scenario(topology=topology, traffic=ns.Uniform(load=0), flit_bytes=100)))
    own = one(layout.TRANSPORT_CLASS)
    for key, value in rules(pacing, units).items():
        own[key] = value
    return own


def new_flow():
    flow = one(layout.FLOW)
    flow["rate"] = flow["target_rate"] = ONE // 8
    flow["level"], flow["alpha_at"], flow["increase_at"] = ONE, NEVER, NEVER
    return flow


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
    receipt, header, notices = one(layout.RECEIPT), one(layout.FABRIC_HEADER), []
    for us in range(300):
        header["signals"] = layout.CONGESTED * (us in (10, 20, 30, 200))
        notices += [us] * gives_notice(own, receipt, header, 1000 * us)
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
    cut, timers, count = map(numba.njit, (dcqcn.cut_rate, dcqcn.run_timers, dcqcn.count_flits))
    own, flow, model = settings(ns.Dcqcn(increase_bytes=50_000)), new_flow(), PublishedDcqcn()
    now, hyper_steps = 0, 0
    for quiet_us, flits in [(0, 0), (50, 0), (70, 0), (400, 0), (200, 20), (3000, 10), (10, 0)] * 3:
        cut(own, flow, now)
        model.notice()
        for us in range(1, quiet_us + 1):
            now += 1000
            timers(own, flow, ONE // 8, now)
            model.alpha *= 1 if us % 55 else 255 / 256
            if us % 55 == 0:
                model.rise(timer=1)
            count(own, flow, ONE // 8, flits)
            if flits and us * flits % 500 == 0:
                model.rise(count=1)
            hyper_steps += min(model.timer, model.count) > 5
            assert gbytes_per_s(flow["rate"]) == pytest.approx(model.rate, rel=1e-3)
            assert flow["level"] / ONE == pytest.approx(model.alpha, rel=1e-3)
    assert hyper_steps


def test_hpcc():
    read, round_trip, speeds = numba.njit(hpcc.read_stamps), 4000, np.array([1 / 8, 1 / 2])
    own, flow = settings(ns.Hpcc(round_trip_ns=round_trip)), new_flow()
    kinds, header = np.zeros(2, PORT_KIND), one(layout.FABRIC_HEADER)
    kinds["output_time"], header["stamps"], header["hop_kind"][:2] = CYCLE / speeds, 2, [0, 1]
    header["hop_cycle"], header["hop_flits"] = 2**32 - 50_000, 2**32 - 999
    read(own, flow, header, kinds, ONE // 8)

    random, queue = np.random.default_rng(1), np.zeros(2)
    model = SimpleNamespace(use=1, rate=LINE_RATE, stage=0, commit_after=0, most_stages=0)
    for step in range(1, 1500):
        busy = step // 250 % 2 == 0
        cycles = random.integers(200, 900, 2)
        flits = (cycles * speeds * random.uniform(0.9 if busy else 0.6, 1, 2)).astype(int)
        before, queue = queue, random.integers(60 * busy + 1, size=2)
        header["hop_cycle"][:2] += cycles.astype(np.uint32)
        header["hop_flits"][:2] += flits.astype(np.uint32)
        header["hop_queue"][:2], header["sequence"], flow["sent"] = queue, 4 * step, 4 * step + 30
        read(own, flow, header, kinds, ONE // 8)

        uses = flits / cycles / speeds + np.minimum(queue, before) / (speeds * round_trip)
        weight = min(cycles[uses.argmax()], round_trip) / round_trip
        model.use = (1 - weight) * model.use + weight * uses.max()
        scales = model.use >= 0.95 or model.stage >= 5
        rate = min((model.rate * 0.95 / model.use if scales else model.rate) + 0.005, LINE_RATE)
        if 4 * step > model.commit_after:
            model.rate, model.commit_after = rate, 4 * step + 30
            model.stage = 0 if scales else model.stage + 1
            model.most_stages = max(model.most_stages, model.stage)
        assert flow["level"] / ONE == pytest.approx(model.use, rel=1e-4)
        assert gbytes_per_s(flow["rate"]) == pytest.approx(rate, rel=2e-3)
    assert model.most_stages == 5


def test_credit_guided():
    sample, begin = map(numba.njit, (strides.follow_credits, strides.begin_phase))
    own, pace = settings(ns.CreditGuided()), one(layout.PACE)
    pace["stride_time"], pace["credits"] = CYCLE, ONE

    def phase(*sixteenths):
        delays = []
        for credits in sixteenths:
            sample(own, pace, credits * ONE // 16)
            delays.append(pace["delay_cycles"])
        begin(own, pace)
        assert pace["delay_cycles"] == 0
        return delays, pace["stride_time"] / CYCLE

    assert phase(16, 14, 11, 11, 4, 4, 3, 0, 0, 0) == ([0, 0, 1, 1, 3, 3, 7, 15, 31, 32], 2)
    assert phase(0, 0, 12, 13, 16, 15, 15, 16) == ([1, 3, 3, 2, 1, 1, 0, 0], 3)
    assert [phase(0, *[16] * 40)[1], phase(16)[1], phase(16)[1], phase(16)[1]] == [3, 2, 1, 1]
