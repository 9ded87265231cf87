"""Running the scripts of studies."""

import runpy
import sys
from pathlib import Path
from unittest.mock import patch

import nocsim as ns

FOLDER = Path(__file__).parents[2] / "scenarios" / "studies"


def quick(name, out, *arguments):
    """Run a script as a user would, and return what it stored."""
    with patch.object(sys, "argv", [name, "--out", str(out), "--quick", *map(str, arguments)]):
        runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")
    assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    return ns.load(out / f"{name}.h5")
