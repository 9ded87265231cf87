"""A damaged file gives a result or one line. NOCSIM_FUZZ_ROUNDS makes the search longer."""

import bz2
import gzip
import os
import random
import re
import shutil
from pathlib import Path

import pytest

import nocsim as ns
from nocsim.io.booksim.keys import KEYS, Mapped
from nocsim.workload.traces import read_trace, write_trace
from tests.traces.samples import chakra, netrace, node

ROUNDS = int(os.environ.get("NOCSIM_FUZZ_ROUNDS", "150"))
CASES = Path(__file__).parents[2] / "bench/cases"
NUMBERS = [*b"0 -1 0.5 1e9 1e400 nan 65536 2147483648 9223372036854775808".split(), b"9" * 5000]
CSV = b"cycle,source,destination,flits,id,after\n0,0,1,4,1,\n9,1,2 3,8,2,1\n5,2,0,1,3,1 2\n"
WORDY_CSV = b'Title\nsrc;dst;bytes;delay;id;after_sent;note\n0;1;64;;a;;"x;y"\n1;;;3,0;b;a;\n'
NETRACE = netrace([(0, 0, 1, 3, 4, [1]), (20, 1, 2, 4, 3, [2, 9]), (55, 2, 6, 3, 9, [])])
VALUES = [
    *["-1", "0", "0", "1", "1", "1", "2", "2", "3", "4", "16", "33", "4294967296"],
    *["0.0", "0.5", "1.0", "1.001", "1.7", "8.0", "1e-300", "nan", "x"],
    *["{}", "{0,1}", "{1,0}", "{{1,8}}", "{{0,0}}", "{{},{2}}"],
]
WORDS = {
    "sim_type": "batch throughput gpgpusim",
    "priority": "class age network_age hop_count",
    "buffer_policy": "shared",
    "injection_process": "on_off",
    "traffic": "transpose tornado randperm hotspot(1) {uniform,bitcomp}",
    "vc_allocator": "islip(2) select(64) wavefront max_size(2) separable_output_first(matrix)",
    "sw_allocator": "islip(2) select(0) wavefront max_size separable_input_first",
    "use_read_write": "1",
    "subnets": "2",
    "classes": "2",
}
"""Values of BookSim's keys that turn its features on."""

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.base.errors.NocsimWarning")


def flip_a_byte(data, chance):
    place = chance.randrange(len(data))
    byte = chance.choice([data[place] ^ 1 << chance.randrange(8), 0, 255, *b'\n",;'])
    return data[:place] + bytes([byte]) + data[place + 1 :]


def cut(data, chance):
    start = chance.randrange(len(data))
    return data[:start] + data[chance.choice([len(data), start + chance.randrange(12)]) :]


def shuffle_lines(data, chance):
    lines = data.splitlines(keepends=True)
    return b"".join(chance.sample(lines + chance.sample(lines, 1), len(lines)))


def swap_tokens(data, chance):
    tokens = re.split(rb"([\w.]+)", data)
    a, b = (chance.randrange(len(tokens)) for _ in "ab")
    tokens[a], tokens[b] = tokens[b], tokens[a]
    return b"".join(tokens)


def change_a_number(data, chance):
    start, end = chance.choice([m.span() for m in re.finditer(rb"[\d.]+", data)] or [(0, 0)])
    return data[:start] + chance.choice(NUMBERS) + data[end:]


def fuzz(read, path, seeds):
    for seed in seeds:
        path.write_bytes(seed)
        read(path)
    for number in range(ROUNDS):
        chance = random.Random(number)
        data = chance.choice(seeds)
        for _ in range(chance.randint(1, 3)):
            damage = chance.choice([flip_a_byte, cut, shuffle_lines, swap_tokens, change_a_number])
            data = data and damage(data, chance)
        path.write_bytes(data)
        assert len(complaint(read, path).splitlines()) <= 1, f"round {number}"


def complaint(read, path):
    try:
        read(path)
    except ns.InputError as error:
        return str(error)
    return ""


READERS = {
    "csv": (read_trace, [CSV, WORDY_CSV, CSV.replace(b"2 3", b"2").replace(b",", b" ")]),
    "compressed": (read_trace, [gzip.compress(CSV, mtime=0), bz2.compress(NETRACE)]),
    "netrace": (read_trace, [NETRACE]),
    "netrace region": (lambda path: read_trace(path, region=0), [NETRACE]),
    "noxim": (ns.read_pairs, [b"% src dst pir\n0 1\n1 2 0.1 0.2\n1 0 0.9 0.1 5 10 20\n"]),
    "matrix": (
        ns.read_pairs,
        [b"src,dst,load\n0,1,0.1\n1,0,0.2\n", b",0,1\n0,0,0.1\n1,0.2,0\n"],
    ),
    "square": (
        lambda path: ns.read_pairs(path, "square"),
        [b"0 .1\n.2 0\n", b"A\nn0,n1\n,.1\n,\n", b"n0,0,.1\nn1,.2,0\n", b"0 1\n0 0 1\n1 1 0\n"],
    ),
    "edges": (ns.read_graph, [b"# a b latency\n0 1 2\n1 2\n", b"id,u,v,latency_ns\nx,0,1,2\n"]),
    "flow sizes": (ns.read_flow_sizes, [b"Sizes\nbytes;%\n0;0\n10;7,5\n20;100\n"]),
    "anynet": (ns.read_graph, [b"router 0 node 0 router 1 3\nrouter 1 node 1 node 2 router 0 3\n"]),
}


@pytest.mark.parametrize("name", READERS)
def test_a_file(tmp_path, name):
    read, seeds = READERS[name]
    fuzz(read, tmp_path / "file", seeds)


def test_hdf5(tmp_path):
    (tmp_path / "t.csv").write_bytes(WORDY_CSV)
    write_trace(read_trace(tmp_path / "t.csv"), path := tmp_path / "t.h5")
    fuzz(read_trace, path, [path.read_bytes()])


def test_chakra(tmp_path):
    pytest.importorskip("google.protobuf")
    both = [
        node(2, "collective", [1], comm_type=0, comm_size=4096, pg_name=b"1"),
        node(3, "compute", [2], microseconds=300, is_cpu_op=False),
        node(4, "compute", control=[1], microseconds=5),
    ]
    (tmp_path / "t.1.et").write_bytes(chakra([node(1, "receive", comm_src=0), *both]))
    sender = chakra([node(1, "send", comm_dst=1, comm_size=64), *both])
    fuzz(read_trace, tmp_path / "t.0.et", [sender])


def test_booksim_configs(tmp_path):
    shutil.copy(CASES / "chiplet2x2.net", tmp_path)
    seeds = [case.read_bytes() for case in sorted(CASES.glob("*.cfg"))]
    fuzz(ns.read_scenario, tmp_path / "case.cfg", seeds)


def test_booksim_values_are_refused_or_checked():
    cases = sorted(CASES.glob("*.cfg"))
    keys = [name for name, key in KEYS.items() if isinstance(key, Mapped)]

    def check(arguments):
        scenario = ns.read_scenario(*arguments)
        if scenario.topology.size().ports <= 500:
            ns.check(scenario)

    for number in range(ROUNDS):
        chance = random.Random(number)
        features = chance.sample(list(WORDS), chance.randint(0, 3))
        arguments = [
            chance.choice(cases),
            *(f"{key}={chance.choice(WORDS[key].split())}" for key in features),
            *(
                f"{key}={chance.choice(VALUES)}"
                for key in chance.sample(keys, chance.randint(0, 2))
            ),
        ]
        assert len(complaint(check, arguments).splitlines()) <= 1, f"round {number}"
