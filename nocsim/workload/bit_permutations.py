"""Permutations of the bits of a node's number."""

import math
from typing import Literal

import numpy as np

from nocsim.base.errors import InputError
from nocsim.topology.network import Integers, Network
from nocsim.workload.base import Permutation


def _address_bits(kind: str, nodes: int) -> int:
    if nodes & (nodes - 1):
        raise InputError(
            f"kind = {kind!r} needs a number of nodes that is a power of two, "
            f"but there are {nodes}; try random_permutation"
        )
    return nodes.bit_length() - 1


class Transpose(Permutation):
    """Swap the two halves of the node's number: on a square mesh, (x, y) sends to (y, x)."""

    kind: Literal["transpose"] = "transpose"

    def partners(self, nodes: Integers, network: Network) -> Integers:
        side = math.isqrt(network.nodes)
        if side * side != network.nodes:
            raise InputError(
                f"kind = 'transpose' needs a square number of nodes, "
                f"but there are {network.nodes}; try random_permutation"
            )
        return nodes % side * side + nodes // side


class BitComplement(Permutation):
    """Node i of N sends to N − 1 − i: every bit inverted, or every coordinate mirrored."""

    kind: Literal["bit_complement"] = "bit_complement"

    def partners(self, nodes: Integers, network: Network) -> Integers:
        return network.nodes - 1 - nodes


class BitReversal(Permutation):
    """Reverse the bits of the node's number."""

    kind: Literal["bit_reversal"] = "bit_reversal"

    def partners(self, nodes: Integers, network: Network) -> Integers:
        partners = np.zeros_like(nodes)
        for bit in range(_address_bits(self.kind, network.nodes)):
            partners = partners << 1 | nodes >> bit & 1
        return partners


class Shuffle(Permutation):
    """Rotate the bits of the node's number left by one."""

    kind: Literal["shuffle"] = "shuffle"

    def partners(self, nodes: Integers, network: Network) -> Integers:
        bits = _address_bits(self.kind, network.nodes)
        return (nodes << 1 | nodes << 1 >> bits) & (network.nodes - 1)
