"""Recovery: how a message's lost packets are noticed and sent again."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field

from nocsim.base.model import Component, Integer


class Recovery(Component):
    """How the source of a message learns of its lost packets. Without a `kind`, it is selective."""

    ack_flits: Integer | None = Field(default=None, ge=1, le=2**30)
    """The flits of a message after which the source asks for an acknowledgement, as when it has
    to stop. Default: 128 times the length of an acknowledgement."""

    @classmethod
    def _class_for(cls, fields: Mapping[str, Any]) -> type[Self]:
        return super()._class_for({"kind": "selective", **fields})


class Selective(Recovery):
    """Selective recovery: packets are accepted in any order, and only lost ones are resent."""

    kind: Literal["selective"] = "selective"
    timeout_cycles: Integer | None = Field(default=None, ge=1, le=2**32)
    """The time without feedback after which the source resends one packet. It then doubles.
    Default: twice the longest round trip that the node has lately measured."""
    reorder_cycles: Integer | None = Field(default=None, ge=0, le=2**30)
    """The time by which a packet may be overtaken before it counts as lost, or twice what its
    destination has lately seen, if that is more. Default: a quarter of the longest round trip."""


class GoBackN(Recovery):
    """Go-back-N recovery: packets are accepted only in order, and the source resends from a gap."""

    kind: Literal["go_back_n"] = "go_back_n"
    timeout_cycles: Integer | None = Field(default=None, ge=1, le=2**32)
    """The time without feedback after which the source goes back by itself. It then doubles.
    Default: 64 of the longest round trips."""
