import pytest

import nocsim as ns
from tests.support.short_runs import scenario


@pytest.fixture(scope="session")
def small():
    return scenario(ns.Mesh(shape=(4, 4)), cycles=1500, warmup=300)


@pytest.fixture(scope="session")
def grid(small):
    """Two curves and an impossible one; a low load, a saturating one and an impossible one."""
    with pytest.warns(ns.NocsimWarning, match="failed"):
        return ns.sweep(small, [0.1, 0.95, 5], seeds=3, vary={"router.vcs": [0, 2, 4]})


@pytest.fixture(scope="session")
def searched(small):
    return ns.sweep(small, workers=2)
