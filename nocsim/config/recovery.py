"""Recovery: how a message's lost packets are noticed and sent again."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field

from nocsim.base.model import Component, Integer


class Recovery(Component):
    """How the source of a message learns of its lost packets. Without a `kind`, it is selective."""

    ack_flits: Integer | None = Field(default=None, ge=1, le=2**30)
    """The source asks for an acknowledgement after so many flits of a message, and whenever it has
    to stop. Default: 128 times the length of an acknowledgement."""

    @classmethod
    def _class_for(cls, fields: Mapping[str, Any]) -> type[Self]:
        return super()._class_for({"kind": "selective", **fields})


class Selective(Recovery):
    """A destination takes a message's packets in any order, and only lost ones are sent again."""

    kind: Literal["selective"] = "selective"
    timeout_cycles: Integer | None = Field(default=None, ge=1, le=2**32)
    """Without news for this long, the source resends one packet, and then waits twice as long.
    Default: twice the longest round trip that the node has lately measured."""
    reorder_cycles: Integer | None = Field(default=None, ge=0, le=2**30)
    """A packet may be overtaken by this much, or by twice as much as its destination has lately
    seen, before it counts as lost. Default: a quarter of the longest round trip."""


class GoBackN(Recovery):
    """A destination takes a message's packets only in order, and the source resends from a gap."""

    kind: Literal["go_back_n"] = "go_back_n"
    timeout_cycles: Integer | None = Field(default=None, ge=1, le=2**32)
    """Without news for this long, the source goes back by itself, and then waits twice as long.
    Default: 64 of the longest round trips."""
