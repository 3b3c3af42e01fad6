"""Programs cannot tell code that jitlens serves from the driver's own."""

import pytest
from checks import assert_same_output, assert_served, assert_worked

RESULTS = {
    "app": "result=54321\n",
    "app-managed": "result=54321\nmanaged=4001\n",
    "app-rdc": "result=54321\n",
    "cdp": "result=42\n",
    "linked": "result=42\n",
    "options": "result=0\nregisters=32 ",
}


@pytest.mark.parametrize(
    ("program", "loading"),
    [*((program, "LAZY") for program in RESULTS), ("app", "EAGER"), ("app-managed", "EAGER")],
)
def test_same_output_on_a_miss_and_on_a_hit(plain, lens, program, loading):
    env = {"CUDA_MODULE_LOADING": loading}
    reference = plain.run_fixture(program, env=env)
    assert RESULTS[program] in reference.stdout, reference.evidence()
    for cache in ("miss", "hit"):
        run = lens.run_fixture(program, env=env)
        assert_same_output(run, reference)
        assert run.stderr == reference.stderr
        assert_served(run, program, cache)


def test_relocatable_code_runs_when_loaded_before_any_context(plain, lens):
    env = {"CUDA_MODULE_LOADING": "EAGER"}
    reference = plain.run_fixture("linked", env=env)
    assert_worked(reference)
    run = lens.run_fixture("linked", env=env)
    assert_same_output(run, reference)
    assert "ptx_jit" in {load["verdict"] for load in run.events("load", "linked")}, run.evidence()
