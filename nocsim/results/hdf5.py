"""A result as an HDF5 group, with a unit on every dataset."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_args, get_type_hints

import h5py
import numpy as np

from nocsim.messages import MessageGraph
from nocsim.messages.graph import graph_columns
from nocsim.results.hdf5_files import read_column, write_column
from nocsim.results.observations import Observations
from nocsim.results.tables import Tables, columns_of
from nocsim.scenario import Scenario
from nocsim.scheduling.rank import without_code

GRAPH_UNITS = {
    **{"source": "rank", "destination": "rank", "flits": "flits", "bytes": "bytes"},
    **{"delay_cycles": "cycles", "cycle": "cycles", "copy": "boolean"},
    **{"after": "row", "after_sent": "row", "ids": "label"},
}


def write(
    group: h5py.Group,
    scenario: Scenario,
    summary: Mapping[str, Any],
    tables: Tables,
    telemetry: Observations,
) -> None:
    write_scenario(group, scenario)
    group.attrs["summary"] = json.dumps(summary, allow_nan=False)
    for name, values, attributes in columns_of(tables):
        write_column(group, name, values).attrs.update(attributes)
    for name, values, attributes in columns_of(telemetry):
        write_column(group, f"telemetry/{name}", values, streamed=True).attrs.update(attributes)
    names = group.create_dataset("classes/name", data=list(scenario.class_names))
    names.attrs.update(unit="text", description="the name of each class")


def write_scenario(group: h5py.Group, scenario: Scenario) -> None:
    """Graphs of messages go beside it, once for the whole file."""
    graphs: dict[str, MessageGraph] = {}
    group.attrs["scenario"] = scenario.as_json(graphs)
    for digest in graphs.keys() - set(group.file.get("graphs", ())):
        for name, values in graph_columns(graphs[digest]).items():
            values = np.char.encode(values) if values.dtype.kind == "U" else values
            write_column(group.file, f"graphs/{digest}/{name}", values).attrs["unit"] = GRAPH_UNITS[
                name
            ]


def read_scenario(group: h5py.Group) -> Scenario:
    fields = json.loads(group.attrs["scenario"])
    for traffic in fields["traffic"]:
        if traffic["kind"] == "messages":
            columns = {k: read_column(v) for k, v in group.file["graphs"][traffic["graph"]].items()}
            traffic["graph"] = {
                name: np.char.decode(each) if each.dtype.kind == "S" else each
                for name, each in columns.items()
            }
    return Scenario.from_dict(without_code(fields))


def read(group: h5py.Group) -> tuple[Scenario, dict[str, Any], Tables, Observations]:
    def table(kind: Any, path: str) -> Any:
        return kind(**{each.name: read_column(group[path][each.name]) for each in fields(kind)})

    tables = {name: table(kind, name) for name, kind in get_type_hints(Tables).items()}
    telemetry = {
        name: table(get_args(kind)[0], f"telemetry/{name}")
        for name, kind in get_type_hints(Observations).items()
        if f"telemetry/{name}" in group
    }
    summary = dict(json.loads(group.attrs["summary"]))
    return read_scenario(group), summary, Tables(**tables), Observations(**telemetry)
