"""netrace: the packets of a cache protocol, each with the later ones that wait for it."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES, MAX_MESSAGES
from nocsim.files.spool import in_pieces
from nocsim.workload.graphs.columns import Column, extent
from nocsim.workload.graphs.graph import MessageGraph
from nocsim.workload.graphs.long_columns import joined, joined_tables
from nocsim.workload.traces.columns import require_nodes
from nocsim.workload.traces.ids import IdIndex, as_pairs, places_in_runs, unless_row_numbers
from nocsim.workload.traces.stream import unpacked

NETRACE_SIGNATURE = b"UTJH"
CHUNK_BYTES = 2**22
_HEADER = struct.Struct("<4sf30sBxQQII8x")
_REGION = struct.Struct("<QQQ")
_PACKET = np.dtype(
    [("cycle", "<u8"), ("id", "<u4"), ("address", "<u4")]
    + [(name, "u1") for name in ("type", "source", "destination", "node_types", "waiters")]
)
_ID = np.dtype("<u4")
_MOST_HEADER_BYTES = 2**24
_BYTES_OF_TYPE = np.zeros(256, np.int8)
_BYTES_OF_TYPE[[1, 5, 13, 14, 15, 25, 27, 28, 29]] = 8
_BYTES_OF_TYPE[[2, 3, 4, 6, 16, 30]] = 72


def read_netrace(
    path: Path, nodes: int | None, dependencies: bool, region: int | None
) -> MessageGraph:
    with unpacked(path) as stream:
        packets, first_cycle = _read_header(stream, region)
        columns = joined_tables(_read_packets(stream, packets, to_the_end=region is None))
    ids, waiters, awaited = (columns.pop(key) for key in ("id", "waiter ids", "awaited rows"))
    require_nodes(columns["source"], columns["destination"], nodes, lambda at: f"packet {ids[at]}")
    if start := min(first_cycle, extent(columns["cycle"])[0]):
        columns["cycle"] = joined(each - start for each in in_pieces(columns["cycle"]))
    if dependencies:
        columns["after"] = _waits(ids, waiters, awaited)
    return MessageGraph(**columns, ids=unless_row_numbers(ids))


def _read_header(stream: BinaryIO, region: int | None) -> tuple[int, int]:
    """Go to the first packet that is wanted. Return how many are, and the cycle they start from."""
    fields = _HEADER.unpack(_header_bytes(stream, _HEADER.size))
    signature, version, _, _, _, packets, notes_bytes, region_count = fields
    if signature != NETRACE_SIGNATURE:
        raise InputError("it does not start as netrace does; check the file and the format")
    if version != 1:
        raise InputError(f"it has netrace version {version:g}, but only 1 is known")
    _header_bytes(stream, notes_bytes)
    regions = list(_REGION.iter_unpack(_header_bytes(stream, region_count * _REGION.size)))
    if region is None:
        return packets, 0
    if not 0 <= region < len(regions):
        raise InputError(f"region = {region}, but it has {len(regions)}, which count from 0")
    offset, _, packets = regions[region]
    stream.seek(min(offset, 2**40), 1)
    return packets, sum(cycles for _, cycles, _ in regions[:region])


def _header_bytes(stream: BinaryIO, size: int) -> bytes:
    if len(data := stream.read(min(size, _MOST_HEADER_BYTES))) < size:
        raise InputError("its netrace header is damaged or cut short; copy the file again")
    return data


def _read_packets(stream: BinaryIO, promised: int, to_the_end: bool) -> Iterator[dict[str, Column]]:
    if promised > MAX_MESSAGES:
        raise InputError(f"it declares {promised:,} packets, but the limit is {MAX_MESSAGES:,}")
    rest, count = b"", 0
    while (to_the_end or count < promised) and (more := stream.read(CHUNK_BYTES)):
        data = rest + more
        bounds = _bounds(data)[: None if to_the_end else promised - count + 1]
        yield _columns(data, np.array(bounds[:-1], np.int64), count)
        rest, count = data[bounds[-1] :], count + len(bounds) - 1
    if count < promised or (rest and to_the_end):
        raise InputError(
            f"it is cut short after {count:,} packets, where its header promises {promised:,}; "
            "copy the file again"
        )
    if not count:
        raise InputError("it has no packets; choose another file or region")


def _bounds(data: bytes) -> list[int]:
    """Where each whole packet starts, and where the last one ends."""
    bounds, end, size, fixed = [0], 0, len(data), _PACKET.itemsize
    while (end := end + fixed) <= size and (end := end + 4 * data[end - 1]) <= size:
        bounds.append(end)
    return bounds


def _columns(data: bytes, starts: Column, first_row: int) -> dict[str, Column]:
    packets = _records_at(data, starts, _PACKET)
    counts, sizes = packets["waiters"].astype(np.int64), _BYTES_OF_TYPE[packets["type"]]
    for key, wrong in (("type", sizes == 0), ("cycle", packets["cycle"] > MAX_CYCLES)):
        if wrong.any():
            packet = packets[wrong.argmax()]
            raise InputError(
                f"packet {packet['id']}: {key} = {packet[key]} is not valid; copy the file again"
            )
    listed = (starts + _PACKET.itemsize).repeat(counts) + _ID.itemsize * places_in_runs(counts)
    return {key: packets[key] for key in ("cycle", "id", "source", "destination")} | {
        "bytes": sizes,
        "waiter ids": _records_at(data, listed, _ID),
        "awaited rows": first_row + np.arange(len(starts)).repeat(counts),
    }


def _records_at(data: bytes, starts: Column, record: np.dtype[np.generic]) -> Column:
    at_every_byte = np.ndarray(max(0, len(data) - record.itemsize + 1), record, data, strides=1)
    records: Column = at_every_byte[starts]
    return records


def _waits(ids: Column, waiter_ids: Column, awaited: Column) -> Column:
    """A waiter may lie beyond the end of the file or the region."""
    index = IdIndex(ids)
    if both := index.repeated():
        raise InputError(f"two packets have the id {ids[both[0]]}; copy the file again")
    waiters = index.find(waiter_ids, awaited)
    return as_pairs(waiters.rows, waiters.beside)
