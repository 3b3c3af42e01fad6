"""NVRTC's cache and the PTX cache work together on a real driver."""

from checks import assert_same_output, assert_served, assert_worked


def test_ptx_of_a_virtual_target_hits_at_compile_and_at_load(plain, lens):
    reference = plain.run_fixture("rtc-launch")
    assert_worked(reference)
    for cache in ("miss", "hit"):
        run = lens.run_fixture("rtc-launch")
        assert_same_output(run, reference)
        assert [event["cache"] for event in run.events("compile")] == [cache], run.evidence()
        assert len(assert_served(run, "rtc-launch", cache)) == 1, run.evidence()
