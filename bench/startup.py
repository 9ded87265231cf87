"""First runs with their compile, and runs after it: `python -m bench.startup [EXAMPLE ...]`."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nocsim.io.examples import example_files

TINY_RUN = ("-m", "nocsim", "run", "mesh", "--warmup", "0", "--cycles", "100")
IMPORTS = ("-c", "import numba, h5py")
XY = """
def xy(packet, router, offer):
    here, there = router.id, packet.destination_router
    if here % 8 != there % 8:
        offer.hop(here + (1 if there % 8 > here % 8 else -1))
    else:
        offer.hop(here + (8 if there > here else -8), range({vcs}))
"""


def seconds(cache: str, *arguments: str) -> float:
    environment, began = os.environ | {"NUMBA_CACHE_DIR": cache}, time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, env=environment, cwd=cache, check=True, capture_output=True)
    return time.perf_counter() - began


def readme_example() -> str:
    """Its first block of Python, up to the first printed result."""
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    return str(re.findall(r"(?s)```python\n(.*?print\(result\))", readme)[0])


def main() -> None:
    first_runs = {"README": ["-c", readme_example()]}
    first_runs |= {name: ["-m", "nocsim", "run", name] for name in example_files()}
    for name in sys.argv[1:] or first_runs:
        with tempfile.TemporaryDirectory() as cache:
            print(f"first run of {name}: {seconds(cache, *first_runs[name]):.1f} s", flush=True)
    if sys.argv[1:]:
        return
    with tempfile.TemporaryDirectory() as cache:
        for vcs, when in ((4, "first run"), (3, "after an edit")):
            Path(cache, "mine.py").write_text(XY.format(vcs=vcs), encoding="utf-8")
            took = seconds(cache, "-m", "nocsim", "run", "mesh", "--set", "routing=mine.py:xy")
            print(f"a routing function, {when}: {took:.1f} s")
        seconds(cache, *TINY_RUN)
        pairs = [(seconds(cache, *TINY_RUN), seconds(cache, *IMPORTS)) for _ in range(7)]
    run, imports = (statistics.median(each) for each in zip(*pairs, strict=True))
    print(f"later runs: {run:.2f} s, {run / imports:.1f}× the {imports:.2f} s of {IMPORTS[1]!r}")


if __name__ == "__main__":
    main()
