import pytest

from bench.tenstorrent import MEASURED, entries, fitted_overhead


@pytest.mark.parametrize("chip", MEASURED)
def test_writes_on_a_tenstorrent_chip_are_within_a_tenth_of_the_measured(chip):
    assert max(abs(entry.error) for entry in entries(chip, fitted_overhead(chip))) < 0.1
