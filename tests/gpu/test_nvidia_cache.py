"""What the real driver has cached is taken from its cache, and is not compiled again."""

import pytest
from checks import assert_same_output, assert_served, assert_worked


@pytest.mark.parametrize("program", ["math", "options", "app-managed"])
def test_a_first_run_takes_the_drivers_result(plain, lens, program):
    reference = plain.run_fixture(program)
    assert_worked(reference)
    lens.driver_cache = plain.driver_cache
    for tier in ("nvidia", "local"):
        run = lens.run_fixture(program)
        assert_same_output(run, reference)
        assert {load["tier"] for load in assert_served(run, program, "hit")} == {tier}
