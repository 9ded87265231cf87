"""Lists of edges as SciPy's sparse graphs. SciPy is slow to load, so it is imported on use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def adjacency(edges: NDArray[Any], vertices: int, weights: NDArray[Any] | None = None) -> Any:
    """The matrix of `edges`, which are [edges, 2]. Without weights it is boolean."""
    from scipy.sparse import csr_array

    weights = np.ones(len(edges), np.bool_) if weights is None else weights
    return csr_array((weights, tuple(edges.T)), shape=(vertices, vertices))


def components(edges: NDArray[Any], vertices: int, strong: bool = False) -> NDArray[Any]:
    """The connected component of each vertex. Only `strong` ones heed the edges' directions."""
    from scipy.sparse.csgraph import connected_components

    matrix = adjacency(edges, vertices)
    return np.asarray(connected_components(matrix, directed=strong, connection="strong")[1])
