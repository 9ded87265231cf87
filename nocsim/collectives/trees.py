"""Trees over the ranks, down which data is copied and up which it is summed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nocsim.collectives.schedule import Call
from nocsim.messages.builder import NOTHING
from nocsim.messages.columns import Column


class Tree(NamedTuple):
    """The edges of one tree or several, in the order of a broadcast: each after the one above."""

    parent: Column
    child: Column

    def above(self, ranks: int) -> Column:
        """For each edge, the one that leads to its parent, or NOTHING where that is a root."""
        leading_to = np.full(ranks, NOTHING)
        leading_to[self.child] = np.arange(len(self.child))
        return leading_to[self.parent]


Layout = Callable[[Call], Tree]


def star(call: Call) -> Tree:
    others = np.arange(1, call.ranks)
    return _from_root(Tree(np.zeros_like(others), others), call)


def chain(call: Call) -> Tree:
    others = np.arange(1, call.ranks)
    return _from_root(Tree(others - 1, others), call)


def binomial(call: Call) -> Tree:
    return _from_root(binomial_groups(call.ranks, call.ranks), call)


def binomial_groups(ranks: int, group_ranks: int) -> Tree:
    """A tree under the first rank of each group. The child with the most below it comes first."""
    place = np.arange(ranks) % group_ranks
    reach = place & -place
    child = np.argsort(-reach, kind="stable")[: np.count_nonzero(reach)]
    return Tree(child - reach[child], child)


def comb(call: Call) -> Tree:
    """Chains that lead away from the root: along its column, and from there along every row."""
    width = call.shape[0]
    y, x = np.divmod(np.arange(call.ranks), width)
    across, down = x - call.root % width, y - call.root // width
    child = np.lexsort((abs(down), abs(across)))[1:]
    stride = np.where(across, np.sign(across), np.sign(down) * width)
    return Tree(child - stride[child], child)


def _from_root(tree: Tree, call: Call) -> Tree:
    return Tree((tree.parent + call.root) % call.ranks, (tree.child + call.root) % call.ranks)
