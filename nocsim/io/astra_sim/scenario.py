"""A scenario from ASTRA-sim's files, in any order."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nocsim.base.errors import InputError
from nocsim.files.documents import parse_json, parse_yaml
from nocsim.files.text import TextFile, located, opened
from nocsim.io.astra_sim.files import GROUPS, MEMORY, NETWORK, SYSTEM, is_workload, role_of
from nocsim.io.astra_sim.network import PACKET_FLITS, hardware, read_network
from nocsim.io.astra_sim.system import read_remote_memory, read_system
from nocsim.io.document import Document
from nocsim.scenario import Scenario
from nocsim.workload.traces.chakra.files import rank_files
from nocsim.workload.traces.chakra.groups import read_comm_groups

MOST_JSON_CHARACTERS = 2**24
_USAGE = "name them as in NETWORK.yml SYSTEM.json WORKLOAD_PREFIX"


def read_astra_sim(first: TextFile, further: Sequence[str]) -> Scenario:
    files, workloads = _Files(first), [name for name in further if is_workload(name)]
    for name in further:
        if name not in workloads:
            with opened(name) as file:
                files.add(file)
    with files.document(NETWORK) as network:
        axes = read_network(network)
    npus = math.prod(shape := [axis.dimension.length for axis in axes])
    with files.document(SYSTEM) as system:
        trace = read_system(system, shape, files.notes)
        endpoint_ns = system.real("endpoint-delay", 0, 1e9, 10)
    if MEMORY in files.by_role:
        with files.document(MEMORY) as memory:
            trace |= read_remote_memory(memory, npus)
    if GROUPS in files.by_role:
        with files.text(GROUPS) as file:
            trace["comm_groups"] = read_comm_groups(file)
    trace |= {"kind": "trace", "file": _workload(workloads, npus), "packet_flits": PACKET_FLITS}
    return Scenario.from_dict(hardware(axes, endpoint_ns) | {"traffic": [trace]})


class _Files:
    """The files by what they hold. Messages start with the first one's name already."""

    def __init__(self, first: TextFile) -> None:
        self._first, self.by_role, self.notes = first, dict[str, TextFile](), list[str]()
        self.add(first)

    def add(self, file: TextFile) -> None:
        if len(file.text) > MOST_JSON_CHARACTERS:
            raise InputError(f"it has over {MOST_JSON_CHARACTERS:,} characters, which is the limit")
        if (other := self.by_role.setdefault(role := role_of(file), file)) is not file:
            raise InputError(f"it is a {role} file, and so is {other.path}; give one of them")

    @contextmanager
    def text(self, role: str) -> Iterator[TextFile]:
        if role not in self.by_role:
            raise InputError(f"ASTRA-sim's {role} file is missing; {_USAGE}")
        file = self.by_role[role]
        name = "" if file is self._first else f"{file.path}: "
        try:
            yield file
        except InputError as error:
            raise InputError(f"{name}{error}") from None
        self._first.notes.extend(name + note for note in self.notes)
        self.notes.clear()

    @contextmanager
    def document(self, role: str) -> Iterator[Document]:
        with self.text(role) as file:
            yield (document := Document((parse_yaml if role == NETWORK else parse_json)(file.text)))
            self.notes += document.leftovers()


def _workload(names: list[str], npus: int) -> str:
    if len(names) != 1:
        problem = (
            f"{names[0]} and {names[1]} are both workloads" if names else "there is no workload"
        )
        raise InputError(f"{problem}; give one Chakra trace, whose files are PREFIX.0.et and so on")
    with located(names[0]):
        if (ranks := len(rank_files(Path(names[0])))) != npus:
            raise InputError(
                f"it has {ranks:,} ranks, but the network has {npus:,} NPUs; make them agree"
            )
    return names[0]
