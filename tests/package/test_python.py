"""The installed wheel's command, module and Jupyter kernel, and what a build by pip says."""

import json
import re
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest
from harness import SOURCE, TIMEOUT_S, TOOLKIT, toolkit_library
from installations import (
    build_environment,
    from_wheel,
    nvrtc_job,
    package,
    run,
    user_environment,
)
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """LD_PRELOAD cannot hold the space in its path."""
    return from_wheel(tmp_path_factory.mktemp("my venv"))


@pytest.fixture
def python(venv, tmp_path):
    def call(*arguments, **options):
        options = {"env": user_environment(tmp_path), "cwd": tmp_path, **options}
        return run(venv / "bin/python", *arguments, **options)

    return call


def test_the_package_has_the_version_of_the_command_and_its_man_page(venv, python):
    version = python("-c", "from importlib.metadata import version; print(version('jitlens'))")
    assert python("-m", "jitlens", "--version").stdout == f"jitlens {version.stdout}"
    assert package("*.tar.gz").name.startswith(f"jitlens-{version.stdout.strip()}-")
    assert (venv / "share/man/man1/jitlens.1").is_file()


@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}, {"LC_CTYPE": "C.UTF-8"}])
def test_a_program_inherits_nothing_from_python(venv, python, tmp_path, locale):
    native = python("-c", "import jitlens; print(jitlens.command_path())").stdout.strip()
    env = user_environment(tmp_path) | locale | {"JITLENS_RUN": "same"}
    script = 'grep "^Sig[IB]" /proc/self/status; env | sort; printf %s "$1" | od -c; exit 7'
    words = ["run", "-q", "sh", "-c", script, "sh", b"\xff \xc3\xbc"]
    expected = run(native, *words, env=env, status=7).stdout
    assert run(venv / "bin/jitlens", *words, env=env, status=7).stdout == expected
    assert run(venv / "bin/python", "-m", "jitlens", *words, env=env, status=7).stdout == expected


def test_children_miss_and_then_hit_and_each_has_its_report(python, tmp_path):
    script = """
        import json, pathlib, subprocess, sys, jitlens
        runs = [jitlens.environment(cache_dir=pathlib.Path("store"), threads=2) for _ in range(2)]
        for env in runs:
            subprocess.run(sys.argv[1:], env=env, cwd="/", check=True, stdout=subprocess.DEVNULL)
        reports = [*map(jitlens.report, runs), jitlens.report()]
        reports.append(jitlens.report(run=runs[0]["JITLENS_RUN"]))
        print(json.dumps([[event["cache"] for event in each["events"]] for each in reports]))
    """
    done = python("-Werror", "-c", textwrap.dedent(script), *nvrtc_job(tmp_path))
    assert json.loads(done.stdout) == [["miss"], ["hit"], ["hit"], ["miss"]]
    assert (tmp_path / "store").is_dir()


def test_only_a_process_that_started_under_jitlens_is_active(python, venv):
    script = """
        import os, jitlens
        os.environ.update(jitlens.environment())
        print(jitlens.is_active(), jitlens.library_path().samefile(os.environ["LD_PRELOAD"]))
    """
    words = ["-c", textwrap.dedent(script)]
    assert python(*words).stdout == "False True\n"
    assert python("-m", "jitlens", venv / "bin/python", *words).stdout == "True True\n"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("environment(max_size='lots')", "expected a size"),
        ("environment(colour=1)", "unknown option '--colour'"),
        ("environment(snapshot='a')", "only by 'jitlens run'"),
        ("report(jitlens.environment())", "no log belongs to the run"),
    ],
)
def test_a_failure_is_an_error_that_names_its_cause(python, call, cause):
    last_line = python("-c", f"import jitlens; jitlens.{call}", status=1).stderr.splitlines()[-1]
    assert last_line.startswith("jitlens.Error: ") and cause in last_line


def test_the_kernel_helper_names_what_it_lacks(python):
    assert "pip install ipykernel" in python("-m", "jitlens.kernel", status=2).stderr


COMPILE_CELL = """
import ctypes
nvrtc, program = ctypes.CDLL({library!r}), ctypes.c_void_p()
source = b"__global__ void twice(float *x) {{ *x *= 2; }}"
assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"twice.cu", 0, None, None) == 0
assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0
"""
REPORT_CELL = "import jitlens; print(jitlens.report_text())"


def run_notebook(kernels, cells, **options):
    """Starts the kernel as Jupyter does, and gives what the cells print."""
    specs = KernelSpecManager(kernel_dirs=[str(kernels)])
    manager = KernelManager(kernel_name="jitlens", kernel_spec_manager=specs)
    manager.start_kernel(**options)
    client, messages = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(TIMEOUT_S)
        for cell in cells:
            reply = client.execute_interactive(cell, output_hook=messages.append, timeout=TIMEOUT_S)
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    return "".join(each["content"]["text"] for each in messages if each["msg_type"] == "stream")


def test_a_jupyter_kernel_compiles_under_jitlens_and_shows_the_report(python, tmp_path):
    env = user_environment(tmp_path) | {"PYTHONPATH": sysconfig.get_path("purelib")}  # ipykernel
    kernels = tmp_path / ".local/share/jupyter/kernels"
    assert str(kernels) in python("-m", "jitlens.kernel", env=env).stdout
    cells = [COMPILE_CELL.format(library=str(toolkit_library("nvrtc"))), REPORT_CELL]
    for summary in ("0 hits, 1 miss", "1 hit, 0 misses"):
        assert summary in run_notebook(kernels, cells, env=env, cwd=tmp_path)


def refusal_to_build(tmp_path, hidden_folders):
    hide = "-Ccmake.define.CMAKE_IGNORE_PATH=" + ";".join(map(str, hidden_folders))
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, hide]
    return run(*command, SOURCE, env=build_environment(), status=1)


def test_a_source_build_names_the_packages_that_it_lacks(tmp_path):
    multiarch = sysconfig.get_config_var("MULTIARCH")
    hidden = [
        Path(root, end) for root in ("/lib", "/usr/lib", "/usr/include") for end in ("", multiarch)
    ]
    done = refusal_to_build(tmp_path, hidden)
    named = re.search(r"apt install (.*)", done.stdout + done.stderr).group(1).split()
    setup = re.search(r"apt_build=\((.*?)\)", (SOURCE / "scripts/setup").read_text(), re.DOTALL)
    needed = {name for name in setup.group(1).split() if name.endswith("-dev")} - {"libc6-dev"}
    assert set(named) == needed


def test_a_source_build_says_where_to_get_the_headers_of_cuda(tmp_path):
    toolkits = (TOOLKIT, "/usr/local/cuda", "/usr/local", "/usr")
    done = refusal_to_build(tmp_path, [Path(root, "include") for root in toolkits])
    assert "nvidia-cuda-runtime nvidia-cuda-nvrtc" in done.stdout + done.stderr
