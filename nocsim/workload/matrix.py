"""Random traffic at a rate for each pair of nodes."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, FieldSerializationInfo, field_serializer, model_validator

from nocsim.base.model import Real, mistake
from nocsim.topology.network import Network
from nocsim.workload.base import Pattern, RandomTraffic, require_node
from nocsim.workload.pairs import PairList
from nocsim_kernels.core.random import DRAW_BITS
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state.messages import SHARE
from nocsim_kernels.state.network import NEVER

NOXIM_RATE = 0.01


class Matrix(RandomTraffic):
    """Random traffic in which each pair of nodes has a rate of its own.

    Instead of `pairs`, give `loads`, a square table of flits a cycle with a row for each source;
    or in TOML or `with_settings`, the [`file`](formats.md#traffic-matrices) of a table, and perhaps
    its `format`.
    """

    kind: Literal["matrix"] = "matrix"
    load: Real = Field(default=0.0, ge=0)
    """Scales all pairs alike, to this mean for each source. Default: as they are."""
    pairs: PairList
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
        return own | {"pairs": rows}

    @field_serializer("pairs")
    def _written_in_files(self, pairs: PairList, info: FieldSerializationInfo) -> Any:
        return pairs.written() if info.mode_is_json() else pairs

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

    @property
    def _chances(self) -> Array:
        """Each pair's probability of a packet in a cycle, other than in that after a send."""
        loads = self.pairs.column("load")
        packets = self.pairs.column("packets_per_cycle", NOXIM_RATE)
        return np.where(np.isnan(loads), packets, loads / self.mean_flits)

    @cached_property
    def _own_load(self) -> float:
        sources = int(self.pairs.senders.max()) + 1
        return float(sum(self._chances.tolist()) * self.mean_flits / sources)

    @property
    def packet_chance(self) -> float:
        asked = np.bincount(self.pairs.senders, self._chances)
        return float(super().packet_chance * self.mean_flits * asked.max() / self._own_load)

    def warnings(self) -> tuple[str, ...]:
        chance = self.packet_chance
        complaint = f"a source asks for {chance:.3g} packets a cycle, and creates 1"
        return (complaint,) * (chance > 1 + 1e-9)

    def pattern(self, network: Network, random: np.random.Generator) -> Pattern:
        keys = ("source", "destination")
        ends = np.column_stack([self.pairs.column(key) for key in keys]).astype(np.int64)
        is_live = np.append(network.alive[network.node_router], False)
        for place, end in np.argwhere(~is_live[ends.clip(max=network.nodes)])[:1]:
            require_node(network, f"pairs[{place}].{keys[end]}", ends[place, end])
        usual = self._chances
        chances = np.array([usual, self.pairs.column("after_send_packets_per_cycle", usual)])
        rates = chances.max(axis=0) * self.mean_flits / self._own_load
        return Pattern(ends[:, 0], ends[:, 1], True, rates=rates, shares=self._shares(chances))

    def _shares(self, chances: Array) -> Array | None:
        made = np.divide(chances, chances.max(axis=0), np.ones_like(chances), where=chances.any(0))
        on, off = self.pairs.column("on_cycle", -1), self.pairs.column("off_cycle", 0)
        if (made == 1).all() and (on < 0).all() and not off.any():
            return None
        shares = np.zeros(len(self.pairs), SHARE)
        shares["chance"], shares["chance_after_send"] = made * 2**DRAW_BITS
        shares["on"], shares["off"] = on, off
        shares["period"] = self.pairs.column("period_cycles", 0)
        for key in ("off", "period"):
            shares[key][shares[key] == 0] = NEVER
        return shares
