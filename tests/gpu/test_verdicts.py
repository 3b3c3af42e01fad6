"""The report says what the driver did with each image."""

import pytest
from checks import assert_same_output, assert_worked

OUTCOMES = {
    "sass": ("sass", "result=42\n"),
    "ptx": ("ptx_jit", "result=42\n"),
    "neither": ("no_binary", "cudaErrorNoKernelImageForDevice\n"),
}


@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
@pytest.mark.parametrize("cudart", ["static", "shared"])
@pytest.mark.parametrize("code", OUTCOMES)
def test_verdict_matches_the_build(plain, lens, code, cudart, loading):
    program = f"answer-{code}-{cudart}"
    verdict, output = OUTCOMES[code]
    reference = plain.run_fixture(program, env={"CUDA_MODULE_LOADING": loading})
    assert reference.stdout == output, reference.evidence()

    run = lens.run_fixture(program, env={"CUDA_MODULE_LOADING": loading})
    assert_same_output(run, reference)
    notices = [line for line in run.stderr.splitlines(True) if line.startswith("jitlens: ")]
    assert len(notices) == (verdict == "no_binary"), run.evidence()
    assert run.stderr.replace("".join(notices), "") == reference.stderr
    assert {load["verdict"] for load in run.events("load", program)} == {verdict}, run.evidence()


def test_observe_mode_tells_a_compile_from_the_drivers_cache(lens):
    for expected in ("compiled", "cached"):
        run = lens.run_fixture("math", env={"JITLENS_MODE": "observe"})
        assert_worked(run)
        seen = [(load["verdict"], load.get("driver_jit")) for load in run.events("load", "math")]
        assert seen == [("ptx_jit", expected)], run.evidence()
