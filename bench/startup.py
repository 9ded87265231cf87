"""The first compile, and a tiny run after it: `python -m bench.startup`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

TINY_RUN = ("-m", "nocsim", "run", "mesh", "--warmup", "0", "--cycles", "100")
IMPORTS = ("-c", "import numba, h5py")


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:

        def seconds(arguments: tuple[str, ...]) -> float:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], env=environment, check=True, capture_output=True
            )
            return time.perf_counter() - began

        print(f"first run, with its compile: {seconds(TINY_RUN):.1f} s")
        pairs = [(seconds(TINY_RUN), seconds(IMPORTS)) for _ in range(7)]
    run, imports = (statistics.median(each) for each in zip(*pairs, strict=True))
    print(f"later runs: {run:.2f} s, {run / imports:.1f}× the {imports:.2f} s of {IMPORTS[1]!r}")


if __name__ == "__main__":
    main()
