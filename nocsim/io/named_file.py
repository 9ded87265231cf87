"""Finding a file that another tool's configuration names."""

import os
from pathlib import Path

from nocsim.files.text import TextFile, clipped
from nocsim.io.document import Document


def named_file(config: Document, key: str, naming: TextFile) -> Path:
    """The file under `key`. Its tool counts from the folder that it runs in, which no file records.

    That is taken to be the configuration's folder, one of the two above it, or the working folder.
    Failing those, it is a file of that name beside the configuration.
    """
    name, folder = Path(config.text(key).replace("\\", "/")), naming.path.parent
    places = [each / name for each in (folder, folder / "..", folder / "../..", Path())]
    found = dict.fromkeys(os.path.relpath(x.resolve()) for x in places if os.path.isfile(x))  # noqa: PTH113
    if len(found) > 1:
        raise config.refusal(key, f"that could be {' or '.join(found)}; give its full path")
    if found:
        return Path(*found)
    if not os.path.isfile(beside := folder / name.name):  # noqa: PTH113 (it takes any text)
        raise config.refusal(
            key,
            "there is no such file from this one's folder, the two above it or the working "
            "folder; mend the path, or put the file beside this one",
        )
    naming.notes.append(f"{key} = {clipped(str(name))} is not there, so {beside} is read for it")
    return beside
