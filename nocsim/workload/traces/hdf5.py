"""Traces as HDF5: a dataset for each column, or one compound dataset."""

import io
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_MESSAGES
from nocsim.files.hdf5 import reading
from nocsim.files.spool import ROWS_AT_ONCE, pieces
from nocsim.files.text import clipped
from nocsim.workload.graphs.columns import Column, whole_numbers
from nocsim.workload.graphs.graph import MessageGraph, graph_columns, row_name
from nocsim.workload.graphs.long_columns import joined
from nocsim.workload.traces.columns import RANGES, WAITS, column_key, find_columns, require_nodes
from nocsim.workload.traces.ids import IdIndex, as_pairs, unless_row_numbers

LABEL = "label"
"""Like `id` it names the rows, but it leaves the pairs as row numbers."""
MOST_PACKING = 2000
"""The most by which a column may be compressed. Deflate reaches 1,032."""
MOST_UNSTORED_BYTES = 2**24
_PACKING = {"compression": 1, "shuffle": True}
_UNITS = {"cycle": "cycles", "flits": "flits", "bytes": "bytes", "delay_cycles": "cycles"}

# A dataset, and the field of it if it is a compound one.
Source = tuple[Any, str | None]


def read_hdf5(path: Path, nodes: int | None, dependencies: bool, notes: list[str]) -> MessageGraph:
    try:
        with reading(path) as file:
            columns = _read_columns(_find_table(file), notes)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        cause = clipped(str(error))
        raise InputError(f"it is not whole HDF5 ({cause}); copy the file again") from None
    waits = {key: columns.pop(key) for key in WAITS if key in columns}
    waits, ids = waits if dependencies else {}, columns.pop(LABEL, None)
    if "id" in columns:
        ids = columns.pop("id")
        waits, ids = _by_row(waits, ids, columns.get("copy")), unless_row_numbers(ids)
    graph = MessageGraph(**columns, **waits, ids=ids)
    require_nodes(graph.source, graph.destination, nodes, partial(row_name, graph))
    return graph


def as_hdf5(graph: MessageGraph) -> memoryview:
    """A graph as an HDF5 file, made in memory since HDF5 does not recover from a failed write.

    From version 1.10 all its structures have checksums. Damage to an older one can hang HDF5.
    """
    with h5py.File(content := io.BytesIO(), "w", libver=("v110", "v110")) as file:
        for key, column in ({"flits": graph.flits} | graph_columns(graph)).items():
            values = np.char.encode(column) if column.dtype.kind == "U" else column
            name = LABEL if key == "ids" else key
            dataset = file.create_dataset(name, data=values, **_PACKING)
            dataset.attrs["unit"] = _UNITS.get(key, "1")
    return content.getbuffer()


def _find_table(file: Any) -> dict[str, Source]:
    groups: dict[str, dict[str, Source]] = {}

    def gather(path: str, group: Any) -> None:
        """By the names in each group, as a column may be a link to a dataset elsewhere."""
        for name in group if isinstance(group, h5py.Group) else ():
            item = group[name] if column_key(str(name)) else group.get(name)
            if isinstance(item, h5py.Dataset):
                fields = {field: (item, field) for field in item.dtype.names or ()}
                groups.setdefault(path, {}).update(fields or {str(name): (item, None)})

    gather("", file)
    file.visititems(gather)
    tables = [name for name, group in groups.items() if "source" in map(column_key, group)]
    if not tables:
        raise InputError("it has no column source; store cycle, source, destination and flits")
    if len(tables) > 1:
        raise InputError(f"it has traces in /{tables[0]} and in /{tables[1]}; keep one in a file")
    if len({item.name for item, field in groups[tables[0]].values() if field}) > 1:
        raise InputError(f"it has several compound datasets in /{tables[0]}; keep one there")
    return groups[tables[0]]


def _read_columns(table: dict[str, Source], notes: list[str]) -> dict[str, Column]:
    names = list(table)
    sources = {key: table[names[place]] for key, place in find_columns(names, notes).items()}
    if LABEL in table and "id" not in sources:
        sources[LABEL] = table[LABEL]
    rows = sources["source"][0].shape
    if not rows or len(rows) > 1 or not 0 < rows[0] <= MAX_MESSAGES:
        raise InputError(f"source has the shape {rows}, but should list 1 to {MAX_MESSAGES:,} rows")
    for key, (dataset, _) in sources.items():
        if (shape := dataset.shape) != rows and key not in WAITS:
            raise InputError(f"{key} has the shape {shape}, but source has {rows}; make them equal")
        if key in WAITS and (shape is None or (all(shape) and shape[1:] != (2,))):
            raise InputError(f"{key} has the shape {shape}, but it should be pairs: [n, 2]")
    datasets = {dataset for dataset, _ in sources.values()}
    stored = sum(each.id.get_storage_size() for each in datasets)
    if (declared := sum(x.nbytes for x in datasets)) > MOST_UNSTORED_BYTES + MOST_PACKING * stored:
        raise InputError(
            f"it declares {declared:,} bytes of rows, but stores {stored:,}; write it again"
        )
    return {key: _read(key, *source) for key, source in sources.items()}


def _read(key: str, dataset: Any, field: str | None) -> Column:
    if not dataset.size:
        return np.zeros((0, 2), np.int32)
    runs = pieces(len(dataset), max(ROWS_AT_ONCE, (dataset.chunks or [0])[0]))
    parts = (_piece(key, dataset, field, rows).ravel() for rows in runs)
    return joined(parts).reshape(dataset.shape)


def _piece(key: str, dataset: Any, field: str | None, rows: slice) -> Column:
    values = np.asarray((dataset.fields(field) if field else dataset)[rows])
    if values.ndim != dataset.ndim:
        raise InputError(f"{key} has a list in each row; give each row one value")
    if key in RANGES or not h5py.check_string_dtype(values.dtype):
        return whole_numbers(key, values)
    texts = [text.decode(errors="replace") for text in values.reshape(-1).tolist()]
    return np.array(texts, np.str_).reshape(values.shape)


def _by_row(waits: dict[str, Column], ids: Column, copy: Column | None) -> dict[str, Column]:
    index, by_row = IdIndex(ids, copy), {}
    if both := index.repeated():
        raise InputError(
            f"rows {both[0]} and {both[1]} both have id = {clipped(str(ids[both[0]]))}; "
            "give each row its own"
        )
    for key, pairs in waits.items():
        if pairs.size and (pairs.dtype.kind == "U") != (ids.dtype.kind == "U"):
            raise InputError(f"only one of id and {key} is text; store both in the same way")
        waiters = index.find(pairs[:, 0], pairs[:, 1])
        awaited = index.find(waiters.beside, waiters.rows, every_copy=key == "after")
        if missing := [*waiters.unknown[:1], *awaited.unknown[:1]]:
            raise InputError(
                f"{key} has {clipped(str(missing[0]))}, but no row has that id; correct it"
            )
        by_row[key] = as_pairs(awaited.beside, awaited.rows)
    return by_row
