"""Random traffic at a rate for each pair of nodes."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_serializer, model_validator

from nocsim.base.limits import MAX_CYCLES
from nocsim.base.model import Index, Integer, Model, Real, mistake
from nocsim.topology.network import Network
from nocsim.workload.base import Pattern, RandomTraffic, require_node
from nocsim_kernels.core.random import DRAW_BITS
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state.messages import SHARE
from nocsim_kernels.state.network import NEVER

NOXIM_RATE = 0.01


class Pair(Model):
    """A row of a traffic matrix. With only a load, `[source, destination, load]` will do."""

    source: Index
    """The node that sends."""
    destination: Index
    """The node that receives."""
    load: Real | None = Field(default=None, ge=0, le=1e9)
    """Flits a cycle."""
    packets_per_cycle: Real | None = Field(default=None, ge=0, le=1e9)
    """Instead of `load`. With neither, it is 0.01, as in Noxim."""
    after_send_packets_per_cycle: Real | None = Field(default=None, ge=0, le=1e9)
    """The rate in the cycle after its source has created a packet. Default: as in any other."""
    on_cycle: Integer | None = Field(default=None, ge=0, le=MAX_CYCLES)
    """It sends only after this cycle of each period."""
    off_cycle: Integer | None = Field(default=None, ge=1, le=MAX_CYCLES)
    """It sends only before this cycle of each period."""
    period_cycles: Integer | None = Field(default=None, ge=1, le=MAX_CYCLES)
    """Default: the whole run is one period."""

    @model_validator(mode="after")
    def _one_rate(self) -> Self:
        if self.load is not None and self.packets_per_cycle is not None:
            raise ValueError("load and packets_per_cycle say the same thing; keep one of them")
        return self

    def chance(self, packet_flits: float) -> float:
        """The probability of a packet in a cycle."""
        if self.load is not None:
            return self.load / packet_flits
        return NOXIM_RATE if self.packets_per_cycle is None else self.packets_per_cycle


def _row_as_pair(value: Any) -> Any:
    if not isinstance(value, list | tuple | np.ndarray):
        return value
    if len(value) != 3:
        raise ValueError("it should be [source, destination, load]")
    return dict(zip(("source", "destination", "load"), value, strict=True))


class Matrix(RandomTraffic):
    """Random traffic in which each pair of nodes has a rate of its own.

    Instead of `pairs`, give `loads`, a square table of flits a cycle with a row for each source;
    or in TOML, the `file` of such a table, of rows `source,destination,load`, or of a Noxim table.
    """

    kind: Literal["matrix"] = "matrix"
    load: Real = Field(default=0.0, ge=0)
    """Scales all pairs alike, to this mean for each source. Default: as they are."""
    pairs: tuple[Annotated[Pair, BeforeValidator(_row_as_pair)], ...] = Field(min_length=1)
    """Who sends to whom, and how much."""

    @classmethod
    def _expand(cls, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        if "loads" not in fields or "pairs" in fields:
            return fields
        own = dict(fields)
        try:
            loads = np.asarray(own.pop("loads"), float)
            rows = np.column_stack([*np.nonzero(loads), loads[loads != 0]]).reshape(-1, 3)
        except (TypeError, ValueError):
            loads = np.zeros(0)
        if loads.ndim != 2 or len(loads) != len(loads.T) or not loads.any():
            raise mistake("loads", "should be a square table of numbers, not all 0")
        return own | {"pairs": rows.tolist()}

    @field_serializer("pairs")
    def _plain_pairs_as_rows(self, pairs: tuple[Pair, ...]) -> list[Any]:
        rows = (pair.to_dict() for pair in pairs)
        return [list(row.values()) if len(row) == 3 and "load" in row else row for row in rows]

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if "load" not in self.model_fields_set:
            vars(self)["load"] = self._own_load

    @model_validator(mode="after")
    def _load_can_be_reached(self) -> Self:
        """A source that asks for too much is held to a packet a cycle, with a warning."""
        if not self._own_load:
            raise ValueError("every pair has a rate of 0; give some a load")
        return self

    @cached_property
    def _chances(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """Each pair's probability of a packet: in any cycle, and in that after a send."""
        usual = tuple(pair.chance(self.mean_flits) for pair in self.pairs)
        later = zip((pair.after_send_packets_per_cycle for pair in self.pairs), usual, strict=True)
        return usual, tuple(same if own is None else own for own, same in later)

    @property
    def _own_load(self) -> float:
        return sum(self._chances[0]) * self.mean_flits / len({pair.source for pair in self.pairs})

    @property
    def packet_chance(self) -> float:
        asked = np.bincount([pair.source for pair in self.pairs], self._chances[0])
        return float(super().packet_chance * self.mean_flits * asked.max() / self._own_load)

    def warnings(self) -> tuple[str, ...]:
        complaint = f"a source asks for {self.packet_chance:.3g} packets a cycle, and creates 1"
        return (complaint,) * (self.packet_chance > 1 + 1e-9)

    def pattern(self, network: Network, random: np.random.Generator) -> Pattern:
        for place, pair in enumerate(self.pairs):
            require_node(network, f"pairs[{place}].source", pair.source)
            require_node(network, f"pairs[{place}].destination", pair.destination)
        chances = np.array(self._chances)
        highest = chances.max(axis=0)
        sources, destinations = np.array([(x.source, x.destination) for x in self.pairs]).T
        rates = highest * self.mean_flits / self._own_load
        return Pattern(sources, destinations, True, rates=rates, shares=self._shares(chances))

    def _shares(self, chances: Array) -> Array | None:
        shares = np.zeros(len(self.pairs), SHARE)
        made = np.divide(chances, chances.max(axis=0), np.ones_like(chances), where=chances.any(0))
        shares["chance"], shares["chance_after_send"] = made * 2**DRAW_BITS
        shares["on"] = [-1 if x.on_cycle is None else x.on_cycle for x in self.pairs]
        shares["off"] = [pair.off_cycle or NEVER for pair in self.pairs]
        shares["period"] = [pair.period_cycles or NEVER for pair in self.pairs]
        always = (made == 1).all() and (shares["on"] < 0).all() and (shares["off"] == NEVER).all()
        return None if always else shares
