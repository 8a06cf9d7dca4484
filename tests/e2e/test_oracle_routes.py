"""Oracle's API: no route goes untested."""

from importlib import import_module
from pathlib import Path

import pytest

from oracle import covers, routes


def test_each_route_has_a_test_of_its_success_and_of_its_errors():
    modules = [import_module(path.stem) for path in Path(__file__).parent.glob("test_oracle_*.py")]
    tests = [test for each in modules for name, test in vars(each).items() if name[:5] == "test_"]
    assert {route for test in tests for route in getattr(test, "covers", ())} == routes()


def test_a_test_that_sees_only_one_of_the_two_does_not_cover_a_route(oracle):
    for accept in ("*/*", "image/png"):
        with pytest.raises(AssertionError, match="GET /usage needs a success and an error"):
            covers("GET /usage")(oracle.get)("/usage", headers={"Accept": accept})
