"""What every routing provides."""

from abc import abstractmethod
from dataclasses import dataclass, field

import numpy as np

from nocsim.errors import InputError
from nocsim.model import Component
from nocsim.topology import Topology
from nocsim.topology.network import Grid, Integers, Network


def _nothing() -> Integers:
    return np.zeros(0, np.uint16)


def vc_range(first: int, stop: int) -> int:
    """The mask of the VCs from `first` up to `stop`."""
    return (1 << stop) - (1 << first)


@dataclass(frozen=True, eq=False)
class Routes:
    """The parameters of one of the kernels' routing algorithms. Sets of VCs are bit masks."""

    algorithm: int
    most_hops: int
    """The length of the longest route in an empty network."""
    lower_vcs: int
    """The first class of VCs, or the only one."""
    upper_vcs: int = 0
    """The second class: across a dateline, or for YX."""
    adaptive_vcs: int = 0
    """VCs on which a packet may take any minimal port. The two classes are then its escape."""
    axes: tuple[int, ...] = ()
    """The lengths of a grid's dimensions, or the arity of each level of a tree."""
    wraps: bool = False
    table: Integers = field(default_factory=_nothing)
    """[destination router, router], flattened: the port to take, counted within the router."""
    safe: bool = True
    """Whether the algorithm is free of deadlock by its construction."""


class Routing(Component):
    """How packets choose their ports and virtual channels."""

    @abstractmethod
    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        """Work out the kernels' parameters, or raise an InputError."""

    def unsuited(self, topology: Topology, needed: str) -> InputError:
        return InputError(
            f"routing.kind = {self.kind!r} needs {needed}, but the topology is a {topology.kind}; "
            "use 'auto'"
        )

    def require_grid(self, topology: Topology, network: Network) -> Grid:
        if network.grid is None:
            raise self.unsuited(topology, "a mesh or a torus")
        return network.grid


def require_vcs(vcs: int, needed: int, what: str) -> None:
    if vcs < needed:
        raise InputError(f"router.vcs = {vcs}, but {what} needs {needed}")


def grid_diameter(grid: Grid) -> int:
    return sum(length // 2 if grid.wraps else length - 1 for length in grid.shape)
