"""Saving a graph of messages as a trace."""

from pathlib import Path

from nocsim.base.errors import InputError
from nocsim.files import PathLike, whole_file, write_all
from nocsim.files.text import located
from nocsim.workload.graphs import MessageGraph
from nocsim.workload.traces.csv import write_csv


def write_trace(graph: MessageGraph, path: PathLike) -> None:
    """Write CSV or HDF5, as the suffix says. The file appears whole or not at all."""
    suffix = Path(path).suffix.lower()
    if not len(graph):
        raise InputError(f"{path}: the graph has no rows; add some")
    if suffix in (".h5", ".hdf5"):
        from nocsim.workload.traces.hdf5 import as_hdf5

        with whole_file(path, "trace") as file:
            write_all(file, as_hdf5(graph))
    elif suffix == ".csv":
        with whole_file(path, "trace") as file, located(str(path)):
            write_csv(graph, file)
    else:
        raise InputError(f"{path}: its format is not clear; end the name with .csv or .h5")
