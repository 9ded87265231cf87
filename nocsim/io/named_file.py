"""Finding a file that another tool's configuration names."""

from pathlib import Path

from nocsim.base.errors import InputError
from nocsim.files.text import TextFile, clipped, plain_failures
from nocsim.io.document import Document


def named_file(config: Document, key: str, naming: TextFile) -> Path:
    """The file under `key`. Its tool counts from the folder that it runs in, which no file records.

    That is taken to be the configuration's folder, the one above it, or the working folder.
    """
    name, folder = config.text(key), naming.path.parent
    places = folder / name, folder / ".." / name, Path(name)
    with plain_failures():
        found = {each.resolve(): each for each in places if each.is_file()}
    if not found:
        raise config.refusal(key, f"there is no such file; add the argument {key}=PATH")
    if len(found) > 1:
        raise InputError(
            f"{key} = {clipped(name)} could be {' or '.join(map(str, found))}; "
            f"add the argument {key}=PATH, with the full path"
        )
    return found.popitem()[1]
