"""What the kernels compile to. Each test needs a compilation of its own."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import nocsim as ns
from nocsim.engine.simulator import Simulator
from nocsim.plan import plan
from nocsim_kernels.cpu import PROGRESS_WORDS, run_tiles
from nocsim_kernels.router import step

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sim():
    return Simulator(plan(ns.Scenario(topology=ns.Mesh(shape=(2, 2)), traffic=ns.Uniform(load=1))))


@pytest.fixture(scope="module")
def llvm(sim):
    """The CPU driver with everything that it calls. Code from the disk cache has no LLVM."""
    options = {key: value for key, value in run_tiles.targetoptions.items() if key != "nopython"}
    fresh = numba.njit(**options)(run_tiles.py_func)
    fresh(sim.state, sim.tiles[0], np.zeros((1, PROGRESS_WORDS), np.int64), 0, 0, 0)
    (text,) = fresh.inspect_llvm().values()
    assert "llvm.cttz" in text, "the router step is missing"
    return text


def test_the_step_counts_no_references(llvm):
    assert "NRT_incref" not in llvm


def test_the_step_has_no_floats(llvm):
    instructions = r"\b(?:f(?:add|sub|mul|div|rem|neg|cmp|pext|ptrunc)|[su]itofp|fpto[su]i)\b.*"
    assert re.findall(instructions, llvm) == []


def test_the_step_compiles_for_a_gpu(sim, monkeypatch):
    if not importlib.util.find_spec("numba_cuda"):
        assert os.environ.get("CI") != "true", "numba-cuda should be installed in CI"
        pytest.skip("needs numba-cuda")
    from numba import cuda

    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)

    def step_tile(s, now):
        step(s, s.tile[cuda.grid(1)], now)

    ptx, _ = cuda.compile_ptx(step_tile, (numba.typeof(sim.state), numba.int64), cc=(9, 0))
    assert ".target sm_90" in ptx
    assert re.search(r"^\s*st\.", ptx, re.MULTILINE), "the step was optimised away"
    assert re.findall(r"^\s*(?:atom|red)\..*", ptx, re.MULTILINE) == []


def test_no_index_is_out_of_bounds():
    """Single-threaded tests only, since a thread that raised would leave the others waiting."""
    here = Path(__file__).parent
    tests = [
        here / "test_conservation.py",
        here / "test_closed_forms.py",
        f"{here / 'test_determinism.py'}::test_routers_can_be_stepped_in_any_order",
    ]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *tests],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
