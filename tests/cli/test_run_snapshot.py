"""`jitlens run` with JITLENS_SNAPSHOT, and what the report says of it."""

import os
import pty
import pwd
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import FAKE, TIMEOUT_S, TOOL, wait_for
from servers import listener, network_mount
from sharing import command_of
from snapshots import TRITON, children_of, content_of, fill, listed, restore, save

KERNEL = f"$HOME/{TRITON}/key/kernel"
COMPILE = f'mkdir -p "$(dirname {KERNEL})" && echo code >{KERNEL}'
JOB = ["sh", "-c", f"cat {KERNEL} 2>/dev/null || {{ {COMPILE}; echo cold; }}"]


@pytest.fixture
def node(machine):
    return machine(snapshot="job")


def totals(box):
    return {row["action"]: row for row in box.report()["summary"]["snapshots"]}


def start_server(node):
    server = node.start(TOOL, "run", "sh", "-c", f"{COMPILE} && touch ready && exec sleep 600")
    wait_for((node.root / "ready").exists)
    return server


def keeper_of(tool):
    (keeper,) = [
        pid for pid in children_of(tool) if Path(f"/proc/{pid}/comm").read_text() == "jitlens\n"
    ]
    return keeper


def test_the_second_container_starts_warm(node, machine):
    first = node.tool("run", *JOB)
    assert first.stdout == "cold\n"
    assert "Restored  job for sm_90: nothing in " in first.stderr
    assert "(no_snapshot)" in first.stderr
    assert "Saved     job for sm_90: 1 file, 5 B to the store in " in first.stderr
    assert node.report()["findings"] == []

    fresh = machine(seeds=node.export("--last-run"))
    second = fresh.tool("run", "--snapshot", "job", *JOB)
    assert second.stdout == "code\n"
    assert "Restored  job for sm_90: 1 file, 5 B from the seed in " in second.stderr
    assert "Saved     job for sm_90: nothing new in " in second.stderr
    restored = totals(fresh)["restore"]
    assert restored["caches"] == [{"name": "triton", "files": 1, "bytes": 5}]
    assert restored["elapsed_ns"] > restored["arch_ns"] > 0


def test_the_keeper_is_no_process_of_the_report(node):
    run = node.tool("run", *command_of("ptx", node.images))
    report = node.report()
    assert (report["summary"]["processes"], len(report["processes"])) == (1, 1)
    pid = report["processes"][0]["pid"]
    assert "Filtered" not in node.tool("report", "--pid", pid).stdout
    assert "\nRestored " in run.stderr and "\nSaved " in run.stderr


@pytest.mark.parametrize(
    "env",
    [
        {"JITLENS_SNAPSHOT": None},
        {"JITLENS_SNAPSHOT": "None"},
        {"JITLENS_MODE": "observe"},
        {"JITLENS_MODE": "off"},
    ],
    ids=str,
)
def test_it_is_opt_in(node, env):
    fill(node.home / TRITON, {"a": ""})
    assert "JAX_" not in node.tool("run", "env", env=env).stdout
    assert listed(node) == []


def test_readonly_mode_restores_and_does_not_save(node):
    node.tool("run", *JOB)
    shutil.rmtree(node.home / TRITON)
    fill(node.home / TRITON, {"new": ""})
    readonly = {"JITLENS_MODE": "readonly"}
    assert node.tool("run", *JOB, env=readonly).stdout == "code\n"
    assert "readonly" in node.tool("snapshot", "save", env=readonly, status=2).stderr
    assert listed(node)[0]["files"] == 1


def test_jax_and_numba_get_a_folder_unless_the_user_chose(node):
    def variables(**env):
        lines = node.tool("run", "env", env=env).stdout.splitlines()
        return dict(line.split("=") for line in lines if line.startswith(("JAX_", "NUMBA_")))

    assert variables(JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES="all") == {
        "JAX_COMPILATION_CACHE_DIR": f"{node.home}/.cache/jax",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES": "all",
        "NUMBA_CACHE_DIR": f"{node.home}/.cache/numba",
    }
    chosen = {"JAX_COMPILATION_CACHE_DIR": "", "NUMBA_CACHE_DIR": "own"}
    assert variables(**chosen) == chosen


def test_without_home_the_caches_lie_in_the_accounts_home(node):
    home = Path(pwd.getpwuid(os.getuid()).pw_dir)
    if not os.access(home, os.W_OK):
        pytest.skip("this account has no writable home")
    env = {"HOME": None, "JITLENS_MODE": "readonly"}
    assert node.tool("run", "printenv", "NUMBA_CACHE_DIR", env=env).stdout == (
        f"{home / '.cache/numba'}\n"
    )


def test_a_restore_by_hand_names_the_variable_that_jax_needs(node):
    folder = fill(node.home / ".cache/jax", {"a-cache": ""})
    save(node)
    shutil.rmtree(folder)
    assert f"set JAX_COMPILATION_CACHE_DIR to {folder}\n" in node.tool("snapshot", "restore").stdout


@pytest.mark.parametrize("name", [[], ["none"], [" "], ["x" * 201]], ids=lambda name: str(name)[:8])
def test_a_snapshot_needs_a_name(box, name):
    assert "name" in box.tool("snapshot", "save", *name, status=2).stderr


def test_a_name_is_only_text(node):
    name = "../a/\x1b[2J"
    env = {"JITLENS_SNAPSHOT": name}
    assert "../a/\\x1b[2J for sm_90" in node.tool("run", *JOB, env=env).stderr
    assert "\x1b" not in node.tool("snapshot", "list").stdout
    assert listed(node)[0]["name"] == name


def test_a_program_that_fails_is_saved_and_keeps_its_exit_code(node):
    node.tool("run", "sh", "-c", f"{COMPILE}; exit 7", status=7)
    assert totals(node)["save"]["files"] == 1


def test_it_saves_after_sigterm_to_every_process(node):
    server = start_server(node)
    os.kill(keeper_of(server), signal.SIGTERM)
    server.terminate()
    assert server.wait() == -signal.SIGTERM
    assert listed(node)[0]["files"] == 1


def test_a_server_is_saved_once_it_is_quiet_and_nothing_outlives_it(node):
    server = start_server(node)
    wait_for(lambda: node.records("snapshot")[1:])
    assert server.poll() is None
    server.kill()
    server.communicate()  # The pipe ends only when the keeper is gone too.
    shutil.rmtree(node.home / TRITON)
    restore(node)
    assert content_of(node.home / TRITON) == {"key/kernel": b"code\n"}


def test_the_program_outlives_the_keeper(node):
    server = start_server(node)
    os.kill(keeper_of(server), signal.SIGKILL)
    server.send_signal(signal.SIGUSR1)
    assert server.wait() == -signal.SIGUSR1
    assert totals(node)["save"]["reason"] == "snapshot_interrupted"


def test_a_run_ends_though_no_signal_can_be_queued(node):
    node.run("prlimit", "--sigpending=0", TOOL, "run", *JOB, preload=False)
    assert totals(node)["save"]["files"] == 1


def test_the_keeper_holds_no_pipe_of_the_programs(node):
    program = "exec >&-; until test -e gate; do sleep 0.01; done"
    script = f'"$0" run -q sh -c "{program}" | (cat; touch gate)'
    node.run("sh", "-c", script, TOOL, preload=False)


@pytest.mark.parametrize(
    "prefix", [[], ["unshare", "-Ucp", "--kill-child"]], ids=["plain", "pid 1"]
)
def test_sigterm_during_the_restore_keeps_the_program_from_starting(node, prefix):
    if node.run(*prefix, "true", preload=False, status=None).returncode:
        pytest.skip("needs a PID namespace")
    with listener() as frozen:
        frozen.settimeout(TIMEOUT_S)
        env = {"JITLENS_REMOTE": f"redis://127.0.0.1:{frozen.getsockname()[1]}"}
        process = node.start(*prefix, TOOL, "run", "echo", "started", env=env)
        with frozen.accept()[0]:
            os.kill(children_of(process)[0] if prefix else process.pid, signal.SIGTERM)
            assert process.communicate()[0] == ""
    assert process.returncode == (128 + signal.SIGTERM if prefix else -signal.SIGTERM)


def test_the_first_ctrl_c_ends_the_program_and_the_second_the_save(node):
    terminal, device = pty.openpty()
    with listener() as remote:
        remote.settimeout(TIMEOUT_S)
        env = {"JITLENS_REMOTE": f"redis://127.0.0.1:{remote.getsockname()[1]}"}
        command = [
            "setsid",
            "--ctty",
            TOOL,
            "run",
            "-q",
            "sh",
            "-c",
            "echo started; exec sleep 600",
        ]
        process = subprocess.Popen(
            command,
            env=node.environment(preload=False, env=env),
            stdin=device,
            stdout=subprocess.PIPE,
        )
        node.started.append(process)
        with remote.accept()[0] as restoring:
            restoring.recv(4096)
            restoring.sendall(b"$-1\r\n" * 2)
            assert process.stdout.readline() == b"started\n"
        os.write(terminal, b"\x03")
        with remote.accept()[0]:
            os.write(terminal, b"\x03")
            assert process.wait() == -signal.SIGINT
    os.close(terminal)
    os.close(device)
    assert totals(node)["save"]["reason"] == "snapshot_interrupted"


FAULTS = {
    "unknown_arch": {"LD_LIBRARY_PATH": FAKE / "nvml"},
    "seed_unreadable": {"JITLENS_SEEDS": "missing", "JITLENS_CACHE_DIR": "empty"},
    "folder_unwritable": {"TRITON_CACHE_DIR": "/dev/null/triton"},
}


@pytest.mark.parametrize("reason", FAULTS)
def test_a_job_runs_cold_and_the_report_says_why(node, reason):
    node.tool("run", *JOB)
    shutil.rmtree(node.home / TRITON)
    node.fresh_logs()
    run = node.tool("run", *JOB, env=FAULTS[reason])
    assert run.stdout == "cold\n"
    assert f"({reason})" in run.stderr
    (finding,) = node.report()["findings"]
    assert finding["title"] == "The snapshot job was not restored in full"
    assert reason in finding["evidence"][0] and finding["remedy"]


def test_a_job_runs_and_ends_though_the_shared_folder_is_frozen(node):
    with network_mount(node.root) as (mount, server):
        server.send_signal(signal.SIGSTOP)
        env = {"JITLENS_REMOTE": mount, "JITLENS_REMOTE_TIMEOUT": "100ms"}
        assert node.tool("run", *JOB, env=env).stdout == "cold\n"
    saved = totals(node)["save"]
    assert (saved["files"], saved["reason"]) == (1, "remote_timeout")


def test_a_store_that_cannot_be_written_is_reported(node):
    node.tool("run", *JOB, env={"JITLENS_CACHE_DIR": "/dev/null/store"})
    assert totals(node)["save"]["reason"] == "store_unwritable"
