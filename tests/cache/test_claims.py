"""One compile for each key, among threads, processes and PID namespaces."""

import os
import signal
import subprocess
import time

import pytest
from harness import SANITIZERS, files_under, wait_for
from scripted import use
from sharing import KINDS, assert_compiled_once, command_of, finish, ptx_of

HANG = f"hang_on {signal.SIGUSR1.value}"


@pytest.mark.parametrize("count", [8, pytest.param(64, marks=pytest.mark.extended)])
@pytest.mark.parametrize("kind", KINDS)
def test_a_herd_compiles_once(node, kind, count):
    command = command_of(kind, node.images)
    outputs = finish([node.start(*command) for _ in range(count)])
    assert_compiled_once(kind, node.outcomes(), "local")
    assert len(node.outcomes()) == count
    assert len(set(outputs)) == 1
    assert files_under(node.cache / "v1/claims") == []


def test_pid_namespaces_compile_once(node):
    isolate = ["unshare", "--user", "--map-current-user", "--pid", "--fork"]
    if SANITIZERS or subprocess.call([*isolate, "true"], stderr=subprocess.DEVNULL):
        pytest.skip("needs PID namespaces, and no sanitizer's threads")
    holder = node.start_holder(prefix=isolate)
    waiter = node.start_waiter(prefix=isolate)
    node.gate.touch()
    finish([holder, waiter])
    assert sorted(node.outcomes()) == ["local", "miss"]
    assert {row["pid"] for row in node.records("process")} == {1}


def test_other_keys_do_not_wait_and_share_the_cores(node):
    holder = node.start_holder()
    node.run(*command_of("ptx", node.images, 2))
    cores = len(os.sched_getaffinity(0))
    (other,) = node.finished()
    node.gate.touch()
    finish([holder])
    (first,) = [row for row in node.finished() if row != other]
    assert "waited_ns" not in other
    assert other["threads"] == min((cores + 1) // 2, first["threads"])


def test_a_killed_holder_frees_the_key(machine):
    node = machine(claim_timeout="1h")
    holder = node.start_holder()
    waiters = [node.start_waiter() for _ in range(3)]
    holder.kill()
    holder.communicate()
    finish(waiters)
    assert sorted(node.outcomes()) == ["local", "local", "miss"]


def test_a_child_forked_amid_a_compile_does_not_keep_the_key(machine):
    node = machine(claim_timeout="1h")
    forked, release = node.root / "forked", node.root / "release"
    child = f"fork [ touch {forked} await {release} ]"
    holder = node.start_holder(beside=f"await {node.root}/go {child}")
    (node.root / "go").touch()
    wait_for(forked.exists)
    holder.kill()
    holder.wait()
    assert node.work("ptx") == "miss"
    release.touch()
    holder.communicate()


def test_a_host_that_closes_the_claim_keeps_its_files(node):
    precious, done = node.root / "precious", node.root / "done"
    precious.write_text("precious")
    beside = f"await {node.root}/go close_from 3 occupy {precious} touch {done}"
    holder = node.start_holder(beside=beside, after="show_descriptors")
    (node.root / "go").touch()
    wait_for(done.exists)
    node.gate.touch()
    (output,) = finish([holder])
    assert output.count(" at offset 0") == 16
    assert (precious.read_text(), node.outcomes()) == ("precious", ["miss"])


def test_a_slow_holder_is_waited_for(machine):
    node = machine(claim_timeout="1s")
    processes = [node.start_holder(), node.start_waiter()]
    time.sleep(2.5)
    node.gate.touch()
    finish(processes)
    assert sorted(node.outcomes()) == ["local", "miss"]


def test_a_silent_holder_is_not(machine):
    node = machine(claim_timeout="200ms")
    holder = node.start_holder()
    os.kill(holder.pid, signal.SIGSTOP)
    assert node.work("ptx") == "holder_silent"
    os.kill(holder.pid, signal.SIGCONT)
    node.gate.touch()
    finish([holder])
    assert node.work("ptx") == "local"


@pytest.mark.parametrize("beside", ["", "until never [ ]"], ids=["idle host", "busy host"])
def test_nor_is_one_whose_compile_hangs(machine, beside):
    node = machine(claim_timeout="200ms")
    node.start_holder(before=HANG, beside=beside, FAKE_CUDA_COMPILE_SIGNAL=signal.SIGUSR1.value)
    assert node.work("ptx") == "holder_silent"


def test_a_holder_whose_work_is_on_other_threads_is_waited_for(machine):
    node = machine(claim_timeout="1s")
    busy = {"beside": "until never [ ]", "FAKE_CUDA_COMPILE_SIGNAL": signal.SIGUSR1.value}
    node.start_holder(before=HANG, **busy)
    waiter = node.start_waiter()
    with pytest.raises(subprocess.TimeoutExpired):
        waiter.wait(3)


def test_a_store_deleted_amid_a_compile_comes_back(node):
    holder, waiter = node.start_holder(), node.start_waiter()
    node.cache.rename(node.root / "gone")
    finish([waiter])
    node.gate.touch()
    finish([holder])
    assert node.work("ptx") == "local"


def test_a_job_that_was_suspended_still_compiles_once(machine):
    node = machine(claim_timeout="2s")
    processes = [node.start_holder(), node.start_waiter()]
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    time.sleep(2.5)
    for process in reversed(processes):
        process.send_signal(signal.SIGCONT)
        time.sleep(0.05)
    node.gate.touch()
    finish(processes)
    assert sorted(node.outcomes()) == ["local", "miss"]


def test_a_constructor_does_not_wait_with_the_lock_that_the_holder_needs(machine):
    node = machine(claim_timeout="1h")
    beside = f"await {node.root}/go plugin [ ]"
    holder = node.start_holder(beside=beside, HOST_CONSTRUCTOR=use(ptx_of(node.images)))
    (node.root / "go").touch()
    wait_for(lambda: node.holder_call_log.read_text().count('"compile"') == 2)
    node.gate.touch()
    finish([holder])
