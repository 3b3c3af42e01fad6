"""Each package, installed outside the checkout, does the main job. Run scripts/package first."""

import re
import tarfile
from pathlib import Path

import pytest
from harness import FAKE, HOSTS, SOURCE
from installations import INSTALLERS, from_tarball, nvrtc_job, run, user_environment
from tls_servers import Authority, Nginx, SeaweedFs, TlsRedis

PTX = SOURCE / "tests/fixtures/formats/v1/scale.ptx"
OLD_GLIBC = SOURCE / ".deps/portable/x86_64-conda-linux-gnu/sysroot/lib64"


@pytest.fixture
def remote(tmp_path):
    """The variables for a remote over HTTPS."""
    authority = Authority(tmp_path, "authority")
    nginx = Nginx(tmp_path / "nginx", authority.issue("server"))
    yield nginx.settings() | {"JITLENS_REMOTE_CA": authority.path, "JITLENS_REMOTE_TIMEOUT": "20s"}
    nginx.stop()


@pytest.mark.parametrize("install", INSTALLERS)
def test_a_miss_and_then_a_hit(tmp_path, install, remote):
    (tmp_path / "place").mkdir()
    tool = install(tmp_path / "place") / "bin/jitlens"
    # An installation by --target is found through PYTHONPATH. The others ignore it.
    env = user_environment(tmp_path) | {"PYTHONPATH": tmp_path / "place"}
    for summary in ("0 hits, 1 miss", "1 hit, 0 misses"):
        assert summary in run(tool, "run", *nvrtc_job(tmp_path), env=env, cwd=tmp_path).stderr

    env |= {"LD_LIBRARY_PATH": FAKE}
    program = [HOSTS / "host", "context", "0", "image", PTX, "load", "cuModuleLoadData"]
    elsewhere = env | {"JITLENS_CACHE_DIR": tmp_path / "other"}
    for variables, summary in [
        (env | remote, "0 hits, 1 miss"),
        (env, "1 hit, 0 misses"),
        (elsewhere | remote, "1 hit, 0 misses"),
    ]:
        assert summary in run(tool, "run", *program, env=variables, cwd=tmp_path).stderr
    assert "ptx_jit" in run(tool, "inspect", "--arch=90", PTX, env=env).stdout


@pytest.mark.parametrize("kind", [SeaweedFs, TlsRedis])
def test_the_bundled_libraries_reach_a_server(tmp_path, kind):
    """Their versions are not those of the other tests, and libcurl's signing has changed often."""
    tool = from_tarball(tmp_path) / "bin/jitlens"
    authority = Authority(tmp_path, "authority")
    server = kind(tmp_path / "server", authority.issue("server"))
    env = {"HOME": tmp_path, "LD_LIBRARY_PATH": FAKE, **server.settings()}
    env |= {"JITLENS_REMOTE_CA": authority.path, "JITLENS_REMOTE_TIMEOUT": "20s"}
    try:
        if kind is SeaweedFs:
            env |= {"JITLENS_REMOTE": "s3://cache/a b+ü%41", **server.temporary_credentials()}
        assert "read and written" in run(tool, "doctor", env=env).stdout
    finally:
        server.stop()


def test_it_loads_with_glibc_2_28_and_nothing_else(tmp_path):
    tree = from_tarball(tmp_path)
    # That loader reads no cache, so only the package's and the old system's libraries are found.
    loader = [OLD_GLIBC / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", OLD_GLIBC]
    env = {"HOME": tmp_path, "LD_BIND_NOW": "1", "LD_PRELOAD": tree / "lib/libjitlens.so"}
    done = run(*loader, tree / "bin/jitlens", "inspect", "--arch=90", PTX, env=env)
    assert ("ptx_jit" in done.stdout, done.stderr) == (True, "")
    libraries = run(*loader, "--list", tree / "lib/jitlens/jitlens-net", env={}).stdout
    folders = {Path(path).resolve().parent for path in re.findall(r"=> (\S+)", libraries)}
    assert folders == {tree / "lib/jitlens", OLD_GLIBC.resolve()}


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz"])
def test_it_reads_archives_with_no_other_program(tmp_path, compression):
    with tarfile.open(tmp_path / "k", f"w:{compression}") as archive:
        archive.add(PTX, "k.ptx")
    tool = from_tarball(tmp_path) / "bin/jitlens"
    assert "ptx_jit" in run(tool, "inspect", "--arch=90", tmp_path / "k", env={"PATH": ""}).stdout


def test_nothing_of_nvidias_is_shipped_and_licences_are(tmp_path):
    tree = from_tarball(tmp_path)
    assert not [path for path in tree.rglob("lib*") if re.match("lib(cu(?!rl)|nv)", path.name)]
    licences = " ".join(path.name for path in (tree / "share/doc/jitlens/licences").iterdir())
    assert all(
        name in licences
        for name in (
            "lmdb",
            "elfutils",
            "sodium",
            "cjson",
            "libarchive",
            "nettle",
            "curl",
            "openssl",
        )
    )
