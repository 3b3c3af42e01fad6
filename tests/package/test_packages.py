"""Each package, installed outside the checkout, does the main job. Run scripts/package first."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
DIST = SOURCE / "build-package/dist"
TESTS = SOURCE / "build/tests"
PTX = SOURCE / "tests/fixtures/formats/v1/scale.ptx"
OLD_GLIBC = SOURCE / ".deps/portable/x86_64-conda-linux-gnu/sysroot/lib64"


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{argv}\n{done.stdout}\n{done.stderr}"
    return done


def package(pattern):
    (path,) = DIST.glob(pattern)
    return path


def from_tarball(folder):
    run("tar", "-xf", package("*.tar.gz"), "--strip-components=1", cwd=folder)
    return folder


def from_deb(folder):
    run("dpkg-deb", "-x", package("*.deb"), folder)
    return folder / "usr"


def from_wheel(folder):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-index", package("*.whl"))
    return folder


def from_git(folder):
    cache = (SOURCE / "build/CMakeCache.txt").read_text()
    toolkit = re.search(r"^JITLENS_CUDA_ROOT:PATH=(.*)", cache, re.MULTILINE).group(1)
    run("git", "clone", SOURCE.as_uri(), folder / "source")
    options = ["-GNinja", "-DJITLENS_TESTS=OFF", f"-DJITLENS_CUDA_ROOT={toolkit}"]
    run("cmake", "-S", folder / "source", "-B", folder / "build", *options)
    run("cmake", "--build", folder / "build")
    run("cmake", "--install", folder / "build", "--prefix", folder / "prefix")
    return folder / "prefix"


@pytest.mark.parametrize("install", [from_tarball, from_deb, from_wheel, from_git])
def test_a_miss_and_then_a_hit(tmp_path, install):
    (tmp_path / "place").mkdir()
    tool = install(tmp_path / "place") / "bin/jitlens"
    env = {"HOME": tmp_path, "PATH": os.environ["PATH"], "LD_LIBRARY_PATH": TESTS / "fake"}
    program = [TESTS / "hosts/host", "context", "0", "image", PTX, "load", "cuModuleLoadData"]
    assert "0 hits, 1 miss" in run(tool, "run", *program, env=env, cwd=tmp_path).stderr
    assert "1 hit, 0 misses" in run(tool, "run", *program, env=env, cwd=tmp_path).stderr
    assert "ptx_jit" in run(tool, "inspect", "--arch=90", PTX, env={"HOME": tmp_path}).stdout


def test_it_loads_with_glibc_2_28_and_nothing_else(tmp_path):
    tree = from_tarball(tmp_path)
    # That loader reads no cache, so only the package's and the old system's libraries are found.
    loader = [OLD_GLIBC / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", OLD_GLIBC]
    env = {"HOME": tmp_path, "LD_BIND_NOW": "1", "LD_PRELOAD": tree / "lib/libjitlens.so"}
    done = run(*loader, tree / "bin/jitlens", "inspect", "--arch=90", PTX, env=env)
    assert ("ptx_jit" in done.stdout, done.stderr) == (True, "")


def test_nothing_of_nvidias_is_shipped_and_licences_are(tmp_path):
    tree = from_tarball(tmp_path)
    assert not [path for path in tree.rglob("lib*") if re.match("lib(cu|nv)", path.name)]
    licences = " ".join(path.name for path in (tree / "share/doc/jitlens/licences").iterdir())
    assert all(name in licences for name in ("lmdb", "elfutils", "unwind", "sodium", "cjson"))
