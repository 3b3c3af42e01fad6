"""Many forks and many loads. JITLENS_TEST_CAMPAIGN=full runs the long counts; -s shows figures."""

import os
import re
import subprocess
from collections import Counter

import pytest
from harness import HOSTS, SANITIZERS, TIMEOUT_S
from scripted import MODULE, fields

pytestmark = pytest.mark.skipif(
    bool(SANITIZERS), reason="the sanitizers' allocator keeps freed memory, and is unsafe in a fork"
)

IS_FULL = os.environ.get("JITLENS_TEST_CAMPAIGN") == "full"
FORKS, LOADS = (10_000, 20_000) if IS_FULL else (300, 300)

# A child that needs the loader's locks and those of exit, and dies if it hangs.
FORK = "fork [ alarm 20 open_and_close libresolv.so.2 ]"
LOAD = f"load {MODULE} unload"
THREADS_PER_BLOCK = 1
OUTCOMES = {
    "miss": ("miss", None),
    "bypass": ("bypass", "unknown_option"),
    "failure": ("none", "no_matching_entry"),
}


@pytest.fixture
def work(host, images):
    """For each kind of load, the script that prepares it and the one to repeat."""
    bypass = f"context 0 embedded option {THREADS_PER_BLOCK} 128"
    host.run(f"{bypass} {LOAD}")  # Else the stand-in's own dlopen would meet a fork.
    return {
        "miss": ("context 0", f"unique {LOAD}"),
        "bypass": (bypass, LOAD),
        "failure": (f"context 0 image {images.cubin(80)}", LOAD),
    }


def run(box, script, **env):
    box.fresh_logs()
    return subprocess.check_output(
        [HOSTS / "host_linked", *script.split()],
        env=box.environment(env={"JITLENS_NOTICES": "off", **env}),
        cwd=box.root,
        text=True,
        timeout=TIMEOUT_S * (30 if IS_FULL else 1),
    )


def child_statuses(output):
    return Counter(re.findall(r"child status (\d+)", output))


def outcomes(box):
    return Counter(fields(box.events("load"), "cache", "reason"))


def test_forks_beside_misses_bypasses_and_failures(box, work):
    threads = " ".join(
        f"thread 512 [ {start} {each} touch {kind} until done [ {each} ] ] await {kind}"
        for kind, (start, each) in work.items()
    )
    output = run(box, f"{threads} repeat {FORKS} [ {FORK} ] touch done join")
    seen = outcomes(box)
    print(f"{FORKS} forks beside {dict(seen)}")
    assert child_statuses(output) == {"0": FORKS}
    assert set(seen) == set(OUTCOMES.values())


def test_forks_while_the_engine_and_the_compiler_are_first_opened(box, images):
    child = f"fork [ alarm 20 open_and_close libresolv.so.2 context 0 {LOAD} ]"
    forks = f"thread 512 [ image {images.cubin()} {child} until done [ {child} ] ]"
    script = f"{forks} {forks} context 0 unique {LOAD} touch done join"
    output = run(box, script, LD_AUDIT=HOSTS / "libslow_loader.so")
    assert set(child_statuses(output)) == {"0"}


def test_loads_go_on_while_many_threads_fork(box, work):
    start, each = work["failure"]
    forks = " ".join(
        f"thread 512 [ fork [ ] touch {name} until done [ fork [ ] ] ] await {name}"
        for name in "abcdefgh"
    )
    output = run(box, f"{forks} {start} repeat 10 [ {each} ] touch done join")
    assert set(child_statuses(output)) == {"0"}
    assert outcomes(box) == {OUTCOMES["failure"]: 10}


def test_a_fork_handler_of_the_host_may_wait_for_a_load(box, work):
    start, each = work["failure"]
    thread = f"thread 512 [ until done [ locked [ {each} ] show_errno ] ]"
    output = run(box, f"lock_at_fork {start} {each} {thread} repeat 50 [ {FORK} ] touch done join")
    assert child_statuses(output) == {"0": 50}


@pytest.mark.parametrize(
    "kind", [pytest.param("miss", marks=pytest.mark.extended), "bypass", "failure"]
)
def test_resident_size_stays_flat(box, work, kind):
    start, each = work[kind]
    fifth = f"repeat {LOADS // 5} [ {each} ] show_file /proc/self/smaps_rollup"
    output = run(box, f"{start} repeat 5 [ {fifth} ]")
    sizes_kib = [int(size) for size in re.findall(r"^Anonymous: +(\d+)", output, re.MULTILINE)]
    resident = re.findall(r"^Rss: +(\d+)", output, re.MULTILINE)
    print(f"{LOADS} of {kind}, KiB at each fifth: resident {resident}, anonymous {sizes_kib}")
    assert outcomes(box) == {OUTCOMES[kind]: LOADS}
    assert sizes_kib[-1] - sizes_kib[0] < 256
