"""What the two libraries add to a host's name space, and what they bring with them."""

import re
import subprocess

import pytest
from harness import ENGINE, SANITIZERS, SHIM, SOURCE


def output_of(*command):
    return subprocess.check_output(command, text=True, env={"PATH": "/usr/bin:/bin"})


@pytest.mark.parametrize("library", [SHIM, ENGINE], ids=lambda path: path.stem)
def test_exports_equal_the_list(library):
    symbols = map(str.split, output_of("nm", "-D", "--defined-only", library).splitlines())
    exported = {name for _, kind, name in symbols if kind != "A"}
    lists = (SOURCE / "tests/preload/host/exports").glob(f"{library.stem}.*txt")
    assert exported == {name for path in lists for name in path.read_text().split()}


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer adds its runtime")
@pytest.mark.parametrize("library", [SHIM, ENGINE], ids=["preload", "engine"])
def test_library_needs_only_what_every_system_has(library):
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "-d", library))
    assert "libc.so.6" in needed
    # These are parts of glibc, which merged the last two into libc.so.6 in 2.34.
    glibc = ("libc.so.", "ld-linux", "libdl.so.", "libpthread.so.")
    assert [name for name in needed if not name.startswith(glibc)] == []


def test_engine_has_no_search_path():
    assert re.findall(r"PATH\).*\[(.*)\]", output_of("readelf", "-d", ENGINE)) == []
