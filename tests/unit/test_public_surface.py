"""A program that was written against a release keeps working in every later one."""

from pathlib import Path

import pytest

from tests.surface import public_surface

RECORDED = sorted((Path(__file__).parents[1] / "released").glob("*/surface.txt"))


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.parent.name)
def test_all_that_a_release_offered_is_still_there(path):
    released = path.read_text("utf-8").splitlines()

    assert {fact.split()[0] for fact in released} >= {"python", "command", "config", "route"}
    assert sorted(set(released) - set(public_surface())) == []
