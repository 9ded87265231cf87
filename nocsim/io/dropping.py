"""The keys of another tool's file that the user asks to leave out, with `--drop`."""

from collections.abc import Collection, Iterable

from nocsim.base.errors import InputError
from nocsim.files.text import TextFile, clipped


def keys_to_drop(drop: str | Iterable[str]) -> Collection[str]:
    """Each key once, in lower case and in the order given."""
    lists = [drop] if isinstance(drop, str) else drop
    return dict.fromkeys(key.strip().lower() for each in lists for key in each.split(","))


def note_dropped(file: TextFile, drop: Collection[str], keys: Collection[str]) -> None:
    """List what is dropped from a file with these keys, and refuse to drop what is not there."""
    if absent := [clipped(key) or "an empty key" for key in drop if key not in keys]:
        raise InputError(f"--drop names {', '.join(absent)}, which it does not set; take that out")
    if drop:
        file.notes.append(f"dropped, so the answer may not be the other tool's: {', '.join(drop)}")


def require_no_drop(drop: Collection[str]) -> None:
    if drop:
        raise InputError(
            "--drop is for a BookSim config or a RapidChiplet design, but this is neither; "
            "leave it out"
        )
