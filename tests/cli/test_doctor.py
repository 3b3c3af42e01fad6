"""`jitlens doctor`, on the stand-in driver and without one."""

import json
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, FAKE, HOSTS, files_under, toolkit_program


def examine(box, status=0, **options):
    checks = json.loads(box.tool("doctor", "--json", status=status, **options).stdout)["checks"]
    return {check["name"]: check for check in checks}


def test_healthy_machine_is_left_as_it_was(box):
    checks = examine(box)
    assert "sm_90" in checks["gpus"]["seen"]
    assert "compiled and then served" in checks["preload"]["seen"]
    assert {checks[name]["status"] for name in ("driver", "compiler", "logs", "preload")} == {"ok"}
    assert not box.cache.exists()
    assert files_under(box.temp) == []
    assert "ok      preload" in box.tool("doctor").stdout


@pytest.mark.parametrize(
    ("env", "name", "status", "seen"),
    [
        ({"FAKE_CUDA_DEVICES": "90,80"}, "gpus", "warning", "sm_80"),
        ({"CUDA_FORCE_PTX_JIT": 1}, "switches", "warning", "CUDA_FORCE_PTX_JIT=1"),
        ({"CUDA_CACHE_DISABLE": 1}, "driver_cache", "warning", "disabled"),
        ({"CUDA_CACHE_PATH": "/dev/null/x"}, "driver_cache", "warning", "cannot be written"),
        ({"LD_LIBRARY_PATH": FAKE / "old"}, "compiler", "warning", "cannot be called"),
        ({"LD_LIBRARY_PATH": FAKE / "old"}, "preload", "warning", "compiler_unavailable"),
        ({"JITLENS_CACHE_DIR": "/dev/null/x"}, "store", "failed", "cannot be written"),
        ({"JITLENS_MAX_SIZE": "64K"}, "store", "failed", "no result fits"),
        ({"JITLENS_LOG_DIR": "/dev/null/x"}, "logs", "failed", "cannot be written"),
        ({"CUDA_DEVCODE_PATH": "/x"}, "preload", "warning", "CUDA_DEVCODE_PATH=/x"),
        ({"JITLENS_KEY_FILE": "/absent"}, "key_file", "warning", "cannot be read"),
        ({"JITLENS_SEEDS": "/absent"}, "seeds", "warning", "/absent (a seed is missing"),
        ({"JITLENS_REMOTE": "/absent"}, "remote", "warning", "cannot be reached"),
        ({"JITLENS_PTXAS": "/absent"}, "ptxas", "warning", "no ptxas"),
        (
            {"JITLENS_PTXAS": toolkit_program("ptxas"), "FAKE_CUDA_VERSION": 11080},
            "ptxas",
            "warning",
            "later major version",
        ),
        ({"FAKE_CUDA_RESULT": 200}, "preload", "failed", "refused"),
    ],
)
def test_fault_is_named_with_a_remedy(box, env, name, status, seen):
    check = examine(box, status=int(status == "failed"), env=env)[name]
    assert (check["status"], seen in check["seen"]) == (status, True), check
    assert check["remedy"]


def test_sound_sharing_is_ok_and_a_foreign_seed_is_not(machine, tmp_path):
    builder = machine(remote=tmp_path / "shared")
    builder.work("ptx")
    ptxas = toolkit_program("ptxas")
    node = machine(seeds=builder.export(), remote=tmp_path / "shared", ptxas=ptxas)
    checks = examine(node)
    assert {checks[name]["status"] for name in ("seeds", "remote", "ptxas")} == {"ok"}

    (tmp_path / "key").write_text("a secret of enough length")
    checks = examine(node, env={"JITLENS_KEY_FILE": tmp_path / "key"})
    assert (checks["key_file"]["status"], checks["seeds"]["status"]) == ("ok", "warning")


def test_other_preloads_are_listed(box):
    other = next(HOSTS.glob("*plugin*.so"))
    preloads = ":".join(
        filter(None, [box.environment(preload=False).get("LD_PRELOAD"), str(other)])
    )
    assert str(other) in examine(box, env={"LD_PRELOAD": preloads})["other_preloads"]["seen"]


def test_mistyped_preload_fails(box):
    runtimes = box.environment(preload=False).get("LD_PRELOAD", "")
    env = {"LD_PRELOAD": f"{runtimes} /absent/libjitlens.so"}
    check = examine(box, status=1, env=env)["other_preloads"]
    assert "/absent/libjitlens.so (cannot be read)" in check["seen"]


def has_driver():
    probe = "import ctypes; ctypes.CDLL('libcuda.so.1')"
    return subprocess.call([sys.executable, "-c", probe], stderr=subprocess.DEVNULL) == 0


@pytest.mark.skipif(has_driver(), reason="this machine has a driver")
def test_without_a_driver(box):
    checks = examine(box, fake=False)
    assert checks["driver"]["status"] == "warning"
    assert "no GPU" in checks["preload"]["seen"]


def test_incomplete_installation_fails(box):
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, box.root / "copy" / folder)
    (box.root / "copy/lib/jitlens/libjitlens-engine.so").unlink()
    run = box.run(box.root / "copy/bin/jitlens", "doctor", preload=False, status=1)
    assert "libjitlens-engine.so could not be loaded" in run.stdout
