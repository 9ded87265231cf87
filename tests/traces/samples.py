"""Small files in the binary formats, written without the readers' help."""

import struct


def netrace(packets, regions=None):
    """A packet is (cycle, id, type, source, destination, waiters); a region (cycles, packets)."""
    records = [
        struct.pack(f"<QIIBBBBB{len(waiters)}I", cycle, id, 0, *ends, 0, len(waiters), *waiters)
        for cycle, id, *ends, waiters in packets
    ]
    regions, notes = regions or [(100, len(packets))], b"notes\0"
    counts = (100, len(packets), len(notes), len(regions))
    data, first = struct.pack("<If30sBxQQII8x", 0x484A5455, 1, b"test", 64, *counts) + notes, 0
    for cycles, count in regions:
        data += struct.pack("<QQQ", len(b"".join(records[:first])), cycles, count)
        first += count
    return data + b"".join(records)


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _sized(data):
    return _varint(len(data)) + data


def _field(number, value):
    if isinstance(value, bytes):
        return _varint(number << 3 | 2) + _sized(value)
    return _varint(number << 3) + _varint(int(value))


def node(id, kind, after=(), microseconds=0, control=(), name=b"", inputs=b"", **attributes):
    kinds = {
        "metadata": 1,
        "load": 2,
        "store": 3,
        "compute": 4,
        "send": 5,
        "receive": 6,
        "collective": 7,
    }
    data = _field(1, id) + _field(3, kinds.get(kind, kind)) + _field(7, microseconds)
    data += _field(2, name) + _field(8, _field(1, inputs))
    data += _field(4, b"".join(map(_varint, control))) + _field(5, b"".join(map(_varint, after)))
    for key, value in attributes.items():
        number = {int: 9, bool: 27, list: 28, bytes: 29}[type(value)]
        value = _field(1, bytes(value)) if isinstance(value, list) else value
        data += _field(10, _field(1, key.encode()) + _field(number, value))
    return _sized(data)


def chakra(nodes):
    return _sized(_field(1, b"0.0.4")) + b"".join(nodes)
