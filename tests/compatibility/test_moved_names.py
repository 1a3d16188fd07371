"""Names that have moved are still found where the first release had them."""

from importlib import import_module

import pytest


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [("checks.marker", "documents.marker", "new_marker")],
)
def test_the_released_path_gives_the_same_function(old, new, name):
    released, current = (getattr(import_module(f"e2e_verification.{each}"), name) for each in (old, new))

    assert released is current
