"""The Balanced Sparse Tree, as we interpret it: two tiers wired as a projective plane."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nocsim.base.limits import MAX_PORTS
from nocsim.base.model import Integer, mistake
from nocsim.topology.base import Size
from nocsim.topology.blueprint import Blueprint, cells
from nocsim.topology.network import Integers
from nocsim.topology.switched import Fabric, Ports, all_pairs


class BalancedSparseTree(Fabric):
    """Groups of leaves and blocks of spines, such that every two groups share exactly one block.

    Leaves are numbered group by group, and then spines block by block.
    """

    kind: Literal["balanced_sparse_tree"] = "balanced_sparse_tree"
    radix: Ports
    """Ports of every switch, a multiple of 2(q + 1). Half of a leaf's are for nodes."""
    order: Integer = Field(ge=2, lt=MAX_PORTS // 2)
    """A prime q. There are q² + q + 1 groups, each linked to q + 1 of as many blocks."""

    @model_validator(mode="after")
    def _plane_exists(self) -> Self:
        if any(self.order % divisor == 0 for divisor in range(2, self.order)):
            raise mistake("order", f"= {self.order}, but it should be a prime, such as 2, 3 or 5")
        if self.radix % (step := 2 * (self.order + 1)):
            needed = f"order = {self.order} needs a multiple of {step}"
            raise mistake("radix", f"= {self.radix}, but {needed}; change either")
        return self

    @property
    def groups(self) -> int:
        return self.order**2 + self.order + 1

    @property
    def leaves_per_group(self) -> int:
        return self.radix // (self.order + 1)

    def rows(self) -> dict[str, int]:
        leaves = self.groups * self.leaves_per_group
        return {"leaf": leaves, "spine": leaves // 2}

    def size(self) -> Size:
        return self._size(self.rows()["spine"] * self.radix)

    def draw(self) -> Blueprint:
        tier = self.tiers().tier
        leaves, spines = (np.flatnonzero(tier == each).reshape(self.groups, -1) for each in (0, 1))
        group, block = _incidence(self.order).T
        return self._cabled(all_pairs(leaves[group], spines[block]))

    @property
    def node_shape(self) -> tuple[int, ...]:
        return self.radix // 2, self.leaves_per_group, self.groups


def _incidence(order: int) -> Integers:
    """[pairs, 2]: each point of the projective plane, with each line through it.

    Both are the triples whose first nonzero entry is 1, and meet where their dot product is 0.
    """
    pairs = cells((order, order))[:, ::-1]
    triples = np.concatenate(
        [
            [[0, 0, 1]],
            np.insert(pairs[:order] + np.array([1, 0]), 0, 0, 1),
            np.insert(pairs, 0, 1, 1),
        ]
    )
    lines = np.concatenate([np.flatnonzero(triples @ point % order == 0) for point in triples])
    return np.column_stack([np.arange(len(triples)).repeat(order + 1), lines])
