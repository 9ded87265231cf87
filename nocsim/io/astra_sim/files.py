"""Telling ASTRA-sim's files apart, each by its own keys."""

import os
import re
from pathlib import Path

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_YAML_CHARACTERS
from nocsim.files.inputs import PathLike
from nocsim.files.text import TextFile, located
from nocsim.workload.traces.chakra import looks_like_chakra

NETWORK, SYSTEM, GROUPS, MEMORY = "network", "system", "comm_group", "remote memory"
_SYSTEM_KEYS = "-implementation(-custom)?|scheduling-policy|preferred-dataset-splits|local-mem-bw"
_MARKS = {
    NETWORK: r"""\bnpus_count["']?\s*:""",
    SYSTEM: rf'({_SYSTEM_KEYS})"\s*:',
    MEMORY: r'"memory-type"\s*:',
    "ns-3": r'"logical-dims"\s*:',
    "first version's": r'"topologies-per-dim"\s*:',
    GROUPS: r'\A(\s|(//|#).*)*+\{\s*("\d+"\s*:|"[^"]*"\s*:\s*\[\s*\d|\}\s*\Z)',
}


def is_workload(path: PathLike) -> bool:
    """Whether an argument names a Chakra trace."""
    if os.path.isdir(path):  # noqa: PTH112 (it takes any text without an error)
        return any(Path(path).glob("*.et*"))
    with located(os.fspath(path)):
        return os.path.isdir(Path(path).parent) and looks_like_chakra(Path(path))  # noqa: PTH112


def looks_like_astra_sim(file: TextFile) -> bool:
    return _marked(file) is not None


def role_of(file: TextFile) -> str:
    if (role := _marked(file)) is None:
        raise InputError(
            "it is none of ASTRA-sim's files: a network has npus_count, a system "
            "all-reduce-implementation, a remote memory memory-type, and groups list ranks"
        )
    if role not in (NETWORK, SYSTEM, GROUPS, MEMORY):
        raise InputError(
            f"it is a network for ASTRA-sim's {role} back end; give the analytical one's YAML, "
            "with topology, npus_count, bandwidth and latency"
        )
    return role


def _marked(file: TextFile) -> str | None:
    start = file.text[:MAX_YAML_CHARACTERS]
    return next((role for role, mark in _MARKS.items() if re.search(mark, start, re.I)), None)
