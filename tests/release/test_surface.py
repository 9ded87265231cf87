"""The promise to programs."""

from tests.release.surface import pinned, surface


def test_nothing_public_is_gone():
    assert sorted(pinned() - set(surface())) == []


def test_nothing_is_public_by_accident():
    assert sorted(set(surface()) - pinned()) == [], "run python -m tests.release.surface"
