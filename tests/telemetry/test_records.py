"""Windows, the matrix, and records of packets and hops, each against the others."""

import json
from itertools import pairwise

import h5py
import numpy as np
import pytest

import nocsim as ns
from nocsim.engine.state import monitor
from nocsim.results import hdf5_files
from nocsim.results.tables import columns_of
from tests.support.random_scenarios import random_faulty_scenario, random_scenario
from tests.support.short_runs import ROUTER_CYCLES, flow, scenario

ALL = ns.Telemetry(
    stalls=True, window_cycles=37, link_windows=True, matrix=True, packets=True, traced_fraction=0.3
)
TRAFFIC = [ns.Uniform(load=0.2), ns.Transpose(load=0.1, packet_flits=1)]
MESH = scenario(ns.Mesh(shape=(4, 4)), TRAFFIC, telemetry=ALL)
pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")


def recorded(result):
    return {name: values.tolist() for name, values, _ in columns_of(result.telemetry)}


@pytest.fixture(scope="module")
def result():
    return ns.run(MESH)


@pytest.mark.parametrize("make", [random_scenario, random_faulty_scenario])
@pytest.mark.parametrize("seed", range(3000, 3012))
def test_watching_changes_no_figure_and_threads_no_record(make, seed, monkeypatch):
    plain = make(seed).replace(run=ns.Run(warmup_cycles=50, measure_cycles=200, drain=False))
    watched = ns.run(plain.replace(telemetry=ALL), threads=1)
    assert watched.digest == ns.run(plain).digest
    monkeypatch.setattr(monitor, "LOG_ENTRIES", 1)
    assert recorded(ns.run(plain.replace(telemetry=ALL), threads=3)) == recorded(watched)


def test_what_is_off_is_none():
    assert recorded(ns.run(MESH.replace(telemetry=ns.Telemetry()))) == {}
    only = ns.run(MESH.replace(telemetry=ns.Telemetry(matrix=True)))
    assert {name.partition("/")[0] for name in recorded(only)} == {"matrix"}
    assert only.stalls is None


def test_the_packets_give_the_statistics(result):
    packets, (start, stop) = result.telemetry.packets, result.window
    assert len(packets.arrived) == result.packets.delivered
    assert packets.flits.sum() == result.flits.delivered
    measured = (start <= packets.created) & (packets.created < stop)
    latency = (packets.arrived - packets.created)[measured]
    assert (latency.mean(), latency.max()) == (result.latency.mean, result.latency.max)
    assert (packets.arrived - packets.injected)[measured].mean() == result.network_latency.mean
    steps = np.subtract(np.divmod(packets.source, 4), np.divmod(packets.destination, 4))
    assert (packets.hops == abs(steps).sum(axis=0)).all()


@pytest.mark.parametrize("rows", [1024, 6])
def test_the_packets_give_the_matrix(rows):
    result = ns.run(MESH.with_settings({"telemetry.matrix_rows": rows}))
    packets, matrix, (start, stop) = (
        result.telemetry.packets,
        result.telemetry.matrix,
        result.window,
    )
    assert matrix.packets.shape == (min(rows, 16),) * 2
    measured = (start <= packets.created) & (packets.created < stop)
    places = np.array([packets.source, packets.destination]) // matrix.nodes_per_row
    for counts, each in (
        (matrix.packets, 1),
        (matrix.flits, packets.flits),
        (matrix.latency_sum, packets.arrived - packets.created),
    ):
        expected = np.zeros_like(counts)
        np.add.at(expected, tuple(places), each * measured)
        assert (counts == expected).all()


def test_the_packets_give_the_windows(result):
    packets, windows = result.telemetry.packets, result.telemetry.windows
    assert windows.start.tolist() == list(range(0, result.cycles, 37))
    assert windows.cycles.sum() == result.cycles
    expected = np.zeros((2, *windows.packets.shape), int)
    np.add.at(expected[0], (packets.arrived // 37, packets.traffic_class), 1)
    latency = packets.arrived - packets.created
    np.add.at(expected[1], (packets.arrived // 37, packets.traffic_class), latency)
    assert (expected == [windows.packets, windows.latency_sum]).all()
    assert (windows.link_flits.sum(axis=0) == result.tables.links.flits).all()
    assert (windows.created.sum(axis=0) == result.tables.series.created[-1]).all()


def test_windows_show_a_burst_that_the_mean_hides():
    bursty = flow(0.01, flits=1).replace(bursts=ns.Bursts(on_cycles=20, off_cycles=1980))
    line = scenario(ns.Mesh(shape=(2,)), bursty, 50_000, telemetry=ns.Telemetry(window_cycles=5))
    created = ns.run(line).telemetry.windows.created
    assert created.max() == 5
    assert (created == 0).mean() > 0.95


def test_the_share_of_traced_packets_is_as_asked(result):
    traced = (result.telemetry.hops.router == -2).sum()
    assert traced / result.packets.delivered == pytest.approx(0.3, abs=0.02)


LONE = scenario(
    ns.Mesh(shape=(2, 2), link=ns.Link(latency_cycles=3, buffer_flits=16)),
    flow(1e-4, destination=3).replace(name="<b>"),
    cycles=200_000,
    clock_ghz=2,
    telemetry=ns.Telemetry(traced_fraction=1),
)


def test_a_lone_packet_keeps_its_timetable():
    hops = ns.run(LONE).telemetry.hops
    assert hops.router[:5].tolist() == [-1, 0, 1, 3, -2]
    assert hops.next_router[:5].tolist() == [0, 1, 3, -2, -2]
    on_link = ROUTER_CYCLES + 3
    assert np.diff([hops.created[0], *hops.cycle[:5]]).tolist() == [0, 4, on_link, on_link, 3 + 3]
    assert hops.link_flits[[1, 6, 11]].tolist() == [1, 5, 9]
    assert hops.waiting_flits[1] == 2


def test_the_trace_has_gapless_slices_that_add_up_to_the_latency(tmp_path):
    result = ns.run(LONE)
    result.save_perfetto(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert events[0]["args"] == {"name": "<b>"}
    slices = [event for event in events if event["ph"] == "X"]
    assert len({event["tid"] for event in slices}) == result.packets.delivered
    first = [event for event in slices if event["tid"] == slices[0]["tid"]]
    assert [event["name"] for event in first[2:5]] == ["(0,0)", "(0,0) -> (1,0)", "(1,0)"]
    for event, following in pairwise(first):
        assert following["ts"] == pytest.approx(event["ts"] + event["dur"])
    nanoseconds = sum(event["args"]["duration_ns"] for event in first)
    assert nanoseconds == pytest.approx(result.latency.max / 2)


def test_a_trace_needs_traced_packets(tmp_path):
    with pytest.raises(ns.InputError, match=r"telemetry\.traced_fraction"):
        ns.run(LONE.replace(telemetry=ns.Telemetry())).save_perfetto(tmp_path / "trace.json")


@pytest.mark.parametrize("mapped", [False, True])
def test_the_file_keeps_it_all(result, tmp_path, monkeypatch, mapped):
    if mapped:
        monkeypatch.setattr(hdf5_files, "MAP_FROM_BYTES", 100)
        monkeypatch.setattr("nocsim.files.spool.MAP_FROM_BYTES", 100)
        monkeypatch.setattr("nocsim.files.spool.PIECE_BYTES", 1000)
    result.save(tmp_path / "run.h5")
    loaded = ns.load(tmp_path / "run.h5")
    assert isinstance(loaded.telemetry.packets.arrived, np.memmap) == mapped
    loaded.save(tmp_path / "run.h5")
    assert recorded(ns.load(tmp_path / "run.h5")) == recorded(loaded) == recorded(result)
    with h5py.File(tmp_path / "run.h5") as file:
        assert file["telemetry/packets/arrived"].attrs["unit"] == "cycles"


@pytest.mark.parametrize("settings", [{"link_windows": True}, {"matrix_rows": 5}])
def test_a_detail_without_its_subject_is_refused(settings):
    with pytest.raises(ns.InputError, match="set that too"):
        ns.Telemetry(**settings)
