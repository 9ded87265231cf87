"""What every class of random traffic provides."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from nocsim.errors import InputError
from nocsim.limits import MAX_CYCLES, MAX_FLITS
from nocsim.model import Component, Integer, Model, Real
from nocsim.topology.network import Integers, Network


class Bursts(Model):
    """On/off sources: periods of geometric length, with all the load in the on periods."""

    on_cycles: Real = Field(ge=1, le=MAX_CYCLES)
    """Mean length of a burst."""
    off_cycles: Real = Field(ge=1, le=MAX_CYCLES)
    """Mean length of the silence between bursts."""

    @property
    def duty(self) -> float:
        return self.on_cycles / (self.on_cycles + self.off_cycles)


@dataclass(frozen=True, eq=False)
class Pattern:
    """Who sends to whom."""

    sources: Integers
    destinations: Integers
    paired: bool = False
    """If set, sources[i] sends to destinations[i]. Otherwise each packet draws a destination."""
    weights: tuple[float, ...] | None = None
    """The odds of each destination in that draw, where they are not equal."""


class Traffic(Component):
    """A class of packets that its sources create at random, with statistics of its own."""

    name: Annotated[str, Field(min_length=1, pattern=r"^[^\x00-\x1f]*$")] | None = None
    """What results call this class. Default: its kind."""
    load: Real = Field(ge=0)
    """Flits per cycle from each source."""
    packet_flits: Integer = Field(default=4, ge=1, le=MAX_FLITS)
    """Length of every packet."""
    bursts: Bursts | None = None
    """Makes the sources on/off. Default: Bernoulli, the same chance of a packet every cycle."""

    @abstractmethod
    def pattern(self, network: Network, random: np.random.Generator) -> Pattern:
        """Choose sources and destinations, or raise an InputError that starts with the key."""

    @property
    def packet_chance(self) -> float:
        """The chance that a source which is on creates a packet in a cycle."""
        return self.load / self.packet_flits / (self.bursts.duty if self.bursts else 1)

    @model_validator(mode="after")
    def _load_can_be_reached(self) -> Self:
        if self.packet_chance > 1 + 1e-9:
            raise ValueError(
                f"load = {self.load:g} needs over one packet a cycle"
                f"{' during bursts' if self.bursts else ''}; "
                f"the most is {self.load / self.packet_chance:g}"
            )
        return self


class Permutation(Traffic):
    """Traffic in which every node sends to one partner, which may be itself, unless it is dead."""

    @abstractmethod
    def partners(self, nodes: Integers, network: Network) -> Integers:
        """The destination of each of `nodes`."""

    def pattern(self, network: Network, random: np.random.Generator) -> Pattern:
        nodes = network.live_nodes
        partners = self.partners(nodes, network)
        if not (alive := network.alive[network.node_router[partners]]).any():
            raise InputError(f"kind = {self.kind!r} pairs no two live nodes; try another")
        return Pattern(nodes[alive], partners[alive], paired=True)


def require_node(network: Network, key: str, node: int) -> None:
    if node >= network.nodes:
        raise InputError(f"{key} = {node}, but the nodes are 0 to {network.nodes - 1}")
    if not network.alive[network.node_router[node]]:
        raise InputError(f"{key} = {node}, but that node's router is dead; choose another")
