"""Finding the file of each rank."""

import re
from pathlib import Path

from nocsim.base.errors import InputError
from nocsim.files.text import plain_failures

_NAME = re.compile(r"(?P<prefix>.*)\.(?P<rank>[0-9]+)\.et(\.gz)?")


def looks_like_chakra(path: Path) -> bool:
    """Whether a path names a Chakra trace. Its content has no signature, so this goes by names."""
    with plain_failures():
        if path.is_dir() or path.name.endswith((".et", ".et.gz")):
            return True
        return not path.exists() and path.name in _traces_in(path.parent)


def rank_files(path: Path) -> list[Path]:
    """The file of each rank, from a prefix, any one of the files, or a folder with one trace."""
    with plain_failures():
        folder, traces, prefix = path.parent, _traces_in(path.parent), path.name
        if path.is_dir() and prefix not in traces:
            folder, traces = path, _traces_in(path)
            prefix = min(traces, default="PREFIX")
        elif match := _NAME.fullmatch(path.name):
            path.stat()
            prefix, traces = match["prefix"], {match["prefix"]: traces[match["prefix"]]}
        else:
            traces = {prefix: traces[prefix]} if prefix in traces else {}
    if not traces:
        raise InputError(
            "there is no Chakra trace here, in files PREFIX.0.et, PREFIX.1.et and so on; "
            "name a trace's file, or its prefix"
        )
    if len(traces) > 1:
        raise InputError(f"it holds the traces {', '.join(sorted(traces))}; add one to the path")
    files = traces[prefix]
    if absent := set(range(len(files))) - files.keys():
        raise InputError(f"{prefix}.{min(absent)}.et is missing; give each rank from 0 a file")
    return [folder / files[rank] for rank in range(len(files))]


def _traces_in(folder: Path) -> dict[str, dict[int, str]]:
    """The name of each rank's file, by prefix. A plain file is taken before its gzipped twin."""
    traces: dict[str, dict[int, str]] = {}
    for file in folder.iterdir():
        if match := _NAME.fullmatch(file.name):
            names, rank = traces.setdefault(match["prefix"], {}), int(match["rank"])
            names[rank] = min(file.name, names.get(rank, file.name))
    return traces
