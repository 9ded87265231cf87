"""A result as an HDF5 group, with a unit on every dataset."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_args, get_type_hints

import h5py

from nocsim.results.hdf5_files import read_column, write_column
from nocsim.results.observations import Observations
from nocsim.results.tables import Tables, columns_of
from nocsim.scenario import Scenario
from nocsim.scheduling.rank import without_code


def write(
    group: h5py.Group,
    scenario: Scenario,
    summary: Mapping[str, Any],
    tables: Tables,
    telemetry: Observations,
) -> None:
    group.attrs["scenario"] = json.dumps(scenario.to_dict())
    group.attrs["summary"] = json.dumps(summary, allow_nan=False)
    for name, values, attributes in columns_of(tables):
        write_column(group, name, values).attrs.update(attributes)
    for name, values, attributes in columns_of(telemetry):
        write_column(group, f"telemetry/{name}", values, streamed=True).attrs.update(attributes)
    names = group.create_dataset("classes/name", data=list(scenario.class_names))
    names.attrs.update(unit="text", description="the name of each class")


def read_scenario(group: h5py.Group) -> Scenario:
    return Scenario.from_dict(without_code(json.loads(group.attrs["scenario"])))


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
