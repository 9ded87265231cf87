"""Laying ranks out in two dimensions."""

import math


def grid_for(ranks: int, network_shape: tuple[int, ...] | None = None) -> tuple[int, int]:
    """The network's own rows, if the ranks fill whole ones. Otherwise the squarest grid."""
    if network_shape and ranks % network_shape[0] == 0:
        return network_shape[0], ranks // network_shape[0]
    height = max(side for side in range(1, math.isqrt(ranks) + 1) if ranks % side == 0)
    return ranks // height, height
