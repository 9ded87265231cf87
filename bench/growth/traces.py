"""Traces in CSV, HDF5 and netrace."""

import struct
from functools import partial
from pathlib import Path

import numpy as np

import nocsim as ns
from bench.growth.timing import Work, print_growth


def written(name: str, folder: Path, count: int) -> Work:
    """Every second message waits for the one before, and the ids are shuffled."""
    random, rows = np.random.default_rng(0), np.arange(count)
    graph = ns.MessageGraph(
        *random.integers(64, size=(2, count)),
        flits=1 + rows % 4,
        cycle=rows,
        after=rows.reshape(-1, 2)[:, ::-1],
        ids=random.permutation(count),
    )
    ns.write_trace(graph, folder / name)
    return partial(ns.read_trace, folder / name)


def netrace(folder: Path, count: int) -> Work:
    header = struct.pack("<4sf30sBxQQII8x", b"UTJH", 1, b"", 64, count, count, 0, 0)
    packet = struct.Struct("<QIIBBBBBI")
    packets = (packet.pack(x, x, 0, 1, x % 64, x % 61, 0, 1, x + 1) for x in range(count))
    (path := folder / "trace.tra").write_bytes(header + b"".join(packets))
    return partial(ns.read_trace, path)


def measure() -> None:
    print_growth("CSV trace, messages", partial(written, "trace.csv"), 50_000)
    print_growth("HDF5 trace, messages", partial(written, "trace.h5"), 100_000)
    print_growth("netrace, packets", netrace, 100_000)
