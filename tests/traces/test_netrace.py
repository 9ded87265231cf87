import bz2

import pytest

from nocsim.workload.graphs import MessageGraph
from nocsim.workload.traces import netrace as reader
from nocsim.workload.traces import read_trace
from tests.traces.samples import netrace

PACKETS = [(0, 0, 1, 3, 4, [1, 2]), (20, 1, 2, 4, 3, [2, 99]), (55, 2, 6, 3, 9, [])]
DATA = netrace(PACKETS, regions=[(15, 1), (85, 2)])
COLUMNS = {"source": [3, 4, 3], "destination": [4, 3, 9], "bytes": [8, 72, 72]}


@pytest.mark.parametrize("chunk_bytes", [7, 1000])
@pytest.mark.parametrize("pack", [bytes, bz2.compress])
def test_a_packet_lists_those_that_wait_for_it(write, monkeypatch, pack, chunk_bytes):
    monkeypatch.setattr(reader, "CHUNK_BYTES", chunk_bytes)
    path, graph = write("t", pack(DATA)), COLUMNS | {"cycle": [0, 20, 55]}
    assert read_trace(path) == MessageGraph(**graph, after=[(1, 0), (2, 0), (2, 1)])
    assert read_trace(path, dependencies=False) == MessageGraph(**graph)


def test_a_region_counts_cycles_from_its_own_start(write):
    path = write("t", bz2.compress(DATA))
    assert read_trace(path, region=0) == MessageGraph(3, 4, bytes=8)
    assert read_trace(path, region=1) == MessageGraph(
        [4, 3], [3, 9], bytes=72, cycle=[5, 40], after=[(1, 0)], ids=[1, 2]
    )


@pytest.mark.parametrize(
    ("data", "options", "complaint"),
    [
        (DATA[:50], {}, "header is damaged or cut short"),
        (DATA[:-21], {}, "cut short after 2 packets"),
        (DATA, {"region": 2}, "region = 2, but it has 2"),
        (DATA, {"nodes": 9}, "packet 2: destination = 9"),
        (netrace([(0, 5, 7, 0, 1, [])]), {}, "packet 5: type = 7"),
    ],
)
def test_mistakes_are_named(write, refusal, data, options, complaint):
    assert complaint in refusal(lambda path: read_trace(path, **options), write("t", data))


@pytest.mark.parametrize(("name", "packets"), [("shrtex", 12), ("example", 175)])
def test_the_samples_of_netrace_load(shared, name, packets):
    assert len(read_trace(shared / f"data/netrace/{name}.tra.bz2")) == packets
