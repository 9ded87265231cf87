"""Finding rows that wait for each other."""

import numpy as np

from nocsim.workload.graphs.columns import Column


def find_circle(pairs: Column, rows: int) -> list[int]:
    """Rows of which each is paired with the next, and the last with the first; or none."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    matrix = csr_array((np.ones(len(pairs), np.bool_), tuple(pairs.T)), shape=(rows, rows))
    part = connected_components(matrix, connection="strong")[1]
    inner = pairs[part[pairs[:, 0]] == part[pairs[:, 1]]]
    if not len(inner):
        return []
    following, path = dict(inner[part[inner[:, 0]] == part[inner.min()]].tolist()), dict[int, int]()
    row = int(inner.min())
    while row not in path:
        path[row], row = len(path), following[row]
    return list(path)[path[row] :]
