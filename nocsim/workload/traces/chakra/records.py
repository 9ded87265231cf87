"""The protobuf records in one rank's file, within limits of size."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from nocsim.base.errors import InputError
from nocsim.files.text import plain_failures
from nocsim.workload.traces.chakra.schema import message_classes
from nocsim.workload.traces.stream import unpacked

MOST_FILE_BYTES = 2**30
MOST_UNPACKED_BYTES = 2**28
"""Of a compressed file, whose size shows only as it is read."""
MOST_METADATA_BYTES = 2**26
"""A converter may put all of its input there."""
MOST_NODE_BYTES = 2**22


def node_records(path: Path) -> Iterator[Any]:
    classes = message_classes()
    from google.protobuf.message import DecodeError

    with plain_failures():
        size = path.stat().st_size
    _require_at_most(size, MOST_FILE_BYTES, "it has")
    start, kind, longest = 0, classes["Metadata"], MOST_METADATA_BYTES
    with unpacked(path) as stream:
        try:
            while not start or stream.peek(1):  # type: ignore[attr-defined]
                if not (varint := _length(stream)):
                    raise DecodeError
                length, prefix = varint
                _require_at_most(length, longest, f"the record at byte {start:,} declares")
                if start > max(size, MOST_UNPACKED_BYTES):
                    raise InputError(
                        f"it unpacks to over {MOST_UNPACKED_BYTES:,} bytes, the limit for a "
                        "compressed file; unpack it first"
                    )
                if len(data := stream.read(length)) < length:
                    raise DecodeError
                record = kind.FromString(data)
                if start:
                    yield record
                start, kind, longest = start + prefix + length, classes["Node"], MOST_NODE_BYTES
        except DecodeError:
            raise InputError(
                f"the record at byte {start:,} is cut short or is not Chakra's; copy the file again"
            ) from None


def _length(stream: BinaryIO) -> tuple[int, int] | None:
    """The varint before a record, and its own bytes. Protobuf's reader would trust any length."""
    length = 0
    for place in range(10):
        if not (byte := stream.read(1)):
            break
        length |= (byte[0] & 127) << 7 * place
        if byte[0] < 128:
            return length, place + 1
    return None


def _require_at_most(size: int, most: int, subject: str) -> None:
    if size > most:
        raise InputError(
            f"{subject} {size:,} bytes, but the limit is {most:,}; check that it is a Chakra trace"
        )
