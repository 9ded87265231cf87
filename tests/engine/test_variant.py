"""A run pays only for the features that it uses."""

import pytest

from nocsim.plan import plan
from nocsim.plan.variant import GENERAL, choose_variant
from tests.support.variants import scenario_for


@pytest.mark.parametrize("name", GENERAL)
def test_a_run_takes_the_least_variant_that_serves_it(name):
    planned = plan(scenario_for(name))
    assert choose_variant(planned) == GENERAL[name]
