"""`jitlens run` stands in for the program that it starts."""

import fcntl
import os
import pty
import select
import shutil
import signal
import subprocess
import sys

import pytest
from harness import HOSTS, SHIM, TIMEOUT_S, TOOL, sanitizer_runtimes, toolkit_program
from scripted import use


def shell(box, script, *options, **more):
    return box.tool("run", *options, "--", "sh", "-c", script, **more)


def start(box, *program):
    """A running `jitlens run`, once its program has printed a line."""
    process = subprocess.Popen(
        [TOOL, "run", "-q", *program], env=box.environment(preload=False), stdout=subprocess.PIPE
    )
    process.stdout.readline()
    return process


def install(prefix):
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(TOOL, prefix / "bin")
    return prefix / "bin/jitlens"


def test_environment_prints_what_a_program_would_get(box):
    printed = box.tool("run", "--environment", "--max-size", "2G", env={"TWO_LINES": "a\nb"}).stdout
    variables = dict(line.split("=", 1) for line in printed.split("\0")[:-1])
    assert str(SHIM) in variables["LD_PRELOAD"]
    assert (variables["TWO_LINES"], variables["JITLENS_MAX_SIZE"]) == ("a\nb", "2G")
    assert variables["JITLENS_RUN"]
    assert box.tool("report", "--runs", "--json").stdout.count("start_us") == 0
    assert "runs no program" in box.tool("run", "--environment", "true", status=2).stderr


def test_streams_arguments_and_exit_code_pass_through(box):
    script = 'cat; printf "[%s]" "$@"; echo problem >&2; exit 7'
    run = box.tool("run", "-q", "sh", "-c", script, "sh", "--help", "", input="in", status=7)
    assert (run.stdout, run.stderr) == ("in[--help][]", "problem\n")


def test_summary_goes_to_stderr(box):
    run = shell(box, "echo out")
    assert run.stdout == "out\n" and "jitlens" in run.stderr
    assert shell(box, "true", "--mode=off").stderr == ""


def test_unwritable_log_folder_is_named(box):
    (box.root / "file").touch()
    assert "nothing was recorded" in shell(box, "exit 3", "--log-dir", "file/x", status=3).stderr


def test_closed_stderr_pipe_keeps_the_exit_code(box):
    reader, writer = os.pipe()
    os.close(reader)
    assert shell(box, "exit 5", stderr=writer, status=None).returncode == 5
    os.close(writer)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGPIPE])
def test_dies_of_the_same_signal(box, number):
    assert shell(box, f"kill -{int(number)} $$", status=None).returncode == -number


@pytest.mark.parametrize(("program", "status"), [("absent", 127), ("./absent", 127), ("./a", 126)])
def test_program_that_cannot_start(box, program, status):
    (box.root / "a").touch()
    lines = box.tool("run", program, status=status).stderr.splitlines()
    assert len(lines) == 1 and f"cannot run '{program}'" in lines[0]


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_signals_reach_the_program(box, name):
    script = f"""import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIG{name}])
print(flush=True)
sys.exit(42 if signal.sigtimedwait([signal.SIG{name}], {TIMEOUT_S}) else 1)"""
    with start(box, sys.executable, "-c", script) as process:
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.wait(TIMEOUT_S) == 42


def test_terminal_interrupt_is_not_passed_on_again(box):
    """The program leaves the terminal's group, so any SIGINT that it gets came from jitlens."""
    script = f"""import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
os.setpgid(0, 0)
os.write(1, b"!")
sys.exit(signal.sigtimedwait([signal.SIGINT, signal.SIGTERM], {TIMEOUT_S}).si_signo)"""
    environment = box.environment(preload=False)
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(TOOL, [TOOL, "run", "-q", sys.executable, "-c", script], environment)
    assert os.read(terminal, 1) == b"!"
    os.write(terminal, b"\x03")
    assert os.read(terminal, 1) == b"^"
    os.kill(pid, signal.SIGTERM)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == signal.SIGTERM
    os.close(terminal)


def test_killing_jitlens_kills_the_program(box):
    with start(box, "sh", "-c", f"echo; exec sleep {2 * TIMEOUT_S}") as process:
        process.kill()
        assert process.communicate(timeout=TIMEOUT_S)[0] == b""


def test_pipes_end_when_the_program_closes_them(box):
    reader, writer = os.pipe()
    script = f"import os; os.close(1); os.close({writer}); os.read(0, 1)"
    command = [TOOL, "run", "-q", sys.executable, "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [writer]}
    with subprocess.Popen(command, env=box.environment(preload=False), **pipes) as process:
        os.close(writer)
        for end in reader, process.stdout:
            assert select.select([end], [], [], TIMEOUT_S)[0]
    os.close(reader)
    assert process.returncode == 0


def test_record_lock_of_a_launcher_lasts_while_the_program_runs(box):
    launcher = (
        "import fcntl, os, sys; fd = os.open('lock', os.O_RDWR | os.O_CREAT);"
        "os.set_inheritable(fd, True); fcntl.lockf(fd, fcntl.LOCK_EX);"
        "os.dup2(1, 99); os.execv(sys.argv[1], sys.argv[1:])"
    )
    program = [sys.executable, "-c", "import os; os.close(1); os.close(99); os.read(0, 1)"]
    command = [sys.executable, "-c", launcher, TOOL, "run", "-q", *program]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": box.root}
    with subprocess.Popen(command, env=box.environment(preload=False), **options) as process:
        # The pipe ends once jitlens has closed 99, which comes after the lock's descriptor.
        assert select.select([process.stdout], [], [], TIMEOUT_S)[0]
        with (box.root / "lock").open("w") as lock, pytest.raises(BlockingIOError):
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_signal_state_is_inherited(box):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    program = ["grep", "^Sig[BI]", "/proc/self/status"]
    direct = box.run(*program, preload=False, preexec_fn=prepare)
    assert box.tool("run", *program, preexec_fn=prepare).stdout == direct.stdout


def test_existing_preload_stays_first_and_ours_appears_once(box):
    others = [*sanitizer_runtimes(), "libm.so.6"]
    env = {"LD_PRELOAD": " ".join([*others, str(SHIM), "libdl.so.2"])}
    listed = shell(box, "echo $LD_PRELOAD", env=env).stdout.strip()
    assert listed.split(":") == [*others, "libdl.so.2", str(SHIM)]


def test_each_run_has_a_name_of_its_own_unless_one_is_given(box):
    names = {shell(box, "echo $JITLENS_RUN").stdout.strip() for _ in range(2)}
    assert len(names - {""}) == 2
    assert shell(box, "echo $JITLENS_RUN", env={"JITLENS_RUN": "job 7"}).stdout == "job 7\n"


def test_descendants_get_absolute_folders_and_no_second_warning(box):
    env = {"JITLENS_THREADS": "many"}
    run = shell(box, f"cd home; '{TOOL}' config", "-q", "--cache-dir", "store", env=env)
    assert f" {box.root}/store\n" in run.stdout
    assert len(run.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no program"),
        (["--"], "no program"),
        (["--mode"], "needs a value"),
        (["--fast", "echo"], "unknown option '--fast'"),
        (["--mode=fast", "echo"], "--mode is 'fast'"),
    ],
)
def test_bad_usage_starts_nothing(box, arguments, cause):
    run = box.tool("run", *arguments, status=2)
    assert cause in run.stderr and run.stdout == ""


@pytest.mark.parametrize("name", ["plain", "my tools", "a:b", "$LIB"])
def test_library_is_found_beside_a_moved_tool(box, name):
    (box.root / "link").symlink_to(install(box.root / name))
    shutil.copytree(SHIM.parent, box.root / name / "lib")
    for _ in range(2):
        run = box.run(box.root / "link", "run", "-q", "cat", "/proc/self/maps", preload=False)
        assert f"{box.root / name}/lib/libjitlens.so" in run.stdout and run.stderr == ""


def test_missing_library_is_named(box):
    run = box.run(install(box.root / "alone"), "run", "echo", preload=False, status=2)
    assert f"{box.root}/alone/lib/libjitlens.so" in run.stderr and run.stdout == ""


def test_only_the_default_log_folder_is_pruned(box):
    folder = box.home / ".local/state/jitlens/logs"
    folder.mkdir(parents=True)
    for number in range(1005):
        (folder / f"jitlens-{10000 + number}-1.jsonl").touch()
    shell(box, "true", "-q", "--log-dir", folder)
    assert len(os.listdir(folder)) == 1005 + 1  # The run has a log of its own.
    shell(box, "true", "-q", env={"JITLENS_LOG_DIR": None})
    assert len(os.listdir(folder)) == 1000 + 1
    assert min(os.listdir(folder)) == "jitlens-10006-1.jsonl"


def test_fail_on_does_not_pass_a_run_that_left_no_log(box):
    assert "no log to check" in box.tool("run", "--fail-on", "ptx_jit", "true", status=2).stderr


@pytest.mark.parametrize("word", ["--fail-on=ptx_jit", "--"])
def test_a_forgotten_value_is_not_taken_from_the_next_option(box, word):
    assert (
        "--snapshot needs a value" in box.tool("run", "--snapshot", word, "true", status=2).stderr
    )


def test_a_script_with_crlf_is_not_called_missing(box):
    script = box.root / "job.sh"
    script.write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    script.chmod(0o755)
    assert "CRLF" in box.tool("run", script, status=127).stderr


def test_a_compilers_log_does_not_pass_a_check_of_loads(box, images):
    command = [toolkit_program("ptxas"), "-arch=sm_90", images.ptx(), "-o", "k.cubin"]
    assert "no log to check" in box.tool("run", "--fail-on=ptx_jit", *command, status=2).stderr
    box.tool("run", "--fail-on=miss", *command)


@pytest.mark.parametrize("size", [0, 50])
def test_a_log_that_lost_its_heading_fails_the_check(box, images, size):
    loads = [f"{HOSTS}/host {use(image)}" for image in (images.fatbin(sass=[90]), images.ptx())]
    box.tool("run", "--log-dir=kept", "sh", "-c", ";".join(loads))
    (log,) = [path for path in (box.root / "kept").iterdir() if "ptx_jit" in path.read_text()]
    written = log.stat()
    os.truncate(log, size)
    os.utime(log, ns=(written.st_atime_ns, written.st_mtime_ns))
    report = box.tool("report", "--log-dir=kept", "--fail-on=ptx_jit", status=2)
    assert log.name in report.stderr
