"""A container's quotas, which its cgroup states, count for more than the host's size."""

import builtins
import io
import os
import sys

import pytest

import nocsim as ns
from nocsim.base import limits
from nocsim.base.limits import machine_bytes
from nocsim.engine.state.tiles import useful_threads

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="cgroups are Linux's")

CGROUP = "/sys/fs/cgroup/"


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    """A host of 64 cores, with a folder that stands in for the cgroup's."""

    def redirected(function):
        def call(path, *arguments, **options):
            if str(path).startswith(CGROUP):
                path = tmp_path / str(path).removeprefix(CGROUP)
            return function(path, *arguments, **options)

        return call

    for module, name in ((builtins, "open"), (io, "open"), (os.path, "exists")):
        monkeypatch.setattr(module, name, redirected(getattr(module, name)))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "300000 100000"}, 3),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": ""}, 64),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
    ],
)
def test_threads_keep_to_the_cpu_quota(cgroup, files, threads):
    network = ns.Mesh(shape=(130, 130)).build()
    cgroup(files)
    assert useful_threads(network) == threads


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_memory_keeps_to_the_cap(cgroup, monkeypatch, name):
    cgroup({name: "123456789\n"})
    monkeypatch.setattr(limits, "_fixed_caps", limits._fixed_caps.__wrapped__)
    assert machine_bytes() == 123_456_789
