"""The fields of Chakra's protobuf messages that nocsim reads."""

from functools import cache
from typing import Any

from nocsim.base.errors import InputError

_NUMBERS = ("double", "float", "int32", "int64", "uint32", "uint64", "sint32", "sint64")
_SCALARS = (*_NUMBERS, "fixed32", "fixed64", "sfixed32", "sfixed64", "bool")
_VALUES = {f"{kind}_val": (3 + 2 * place, kind) for place, kind in enumerate(_SCALARS)}
_VALUES |= {"bool_list": (28, "Flags"), "string_val": (29, "bytes")}
# Each field's number and type, with * where it repeats.
_MESSAGES = {
    "Flags": {"values": (1, "bool*")},
    "Attribute": {"name": (1, "bytes"), **_VALUES},
    "Metadata": {"version": (1, "bytes")},
    "Inputs": {"values": (1, "bytes")},
    "Node": {
        "id": (1, "uint64"),
        "name": (2, "bytes"),
        "type": (3, "int32"),
        "ctrl_deps": (4, "uint64*"),
        "data_deps": (5, "uint64*"),
        "duration_micros": (7, "uint64"),
        "inputs": (8, "Inputs"),
        "attr": (10, "Attribute*"),
    },
}


@cache
def message_classes() -> dict[str, Any]:
    try:
        from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    except ImportError:
        raise InputError("Chakra needs protobuf; run pip install 'nocsim[chakra]'") from None
    file = descriptor_pb2.FileDescriptorProto(name="chakra.proto", syntax="proto2")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for key, (number, kind) in fields.items():
            _describe(message.field.add(name=key, number=number), kind)
    return dict(message_factory.GetMessages([file], descriptor_pool.DescriptorPool()))


def _describe(field: Any, kind: str) -> None:
    field.label = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL
    if (kind := kind.rstrip("*")) in _MESSAGES:
        field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
    else:
        field.type = getattr(field, f"TYPE_{kind.upper()}")
