"""Threads, and libraries of both versions, compile in one process without meeting."""

import fcntl
import signal
import time
from contextlib import contextmanager
from itertools import product

import pytest
from compilers import MAJORS, compiler_library
from differential.client import Worker
from harness import TIMEOUT_S

pytestmark = pytest.mark.extended(sanitized=True)


def write_header(box, name, part, value):
    (box.root / f"{name}_{part}.h").write_text(f"#define {part.upper()} {value}\n")


def make_program(box, library, name):
    """A request that reads two headers of its own."""
    source = ""
    for part in ("early", "late"):
        write_header(box, name, part, 1)
        source += f'#include "{name}_{part}.h"\n'
    source += "__global__ void fill(int *out) { *out = EARLY * 100 + LATE; }"
    return {"library": library, "name": name, "source": source, "options": [f"-I{box.root}"]}


def compile_together(worker, requests):
    for request in requests:
        worker.send(request)
    replies = [worker.receive() for _ in requests]
    assert {reply["compile"] for reply in replies} == {0}
    return {reply["name"]: reply for reply in replies}


def outcomes(worker):
    return {record["name"]: record["cache"] for record in worker.new_records()}


@contextmanager
def stalled_at(path, worker, request):
    """Keeps the request's thread within its `open` of the file, by a lease."""
    with path.open() as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # Ignored, unlike SIGIO.
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except OSError as error:
            pytest.skip(f"needs file leases: {error}")
        worker.send(request)
        deadline_s = time.monotonic() + TIMEOUT_S
        while fcntl.fcntl(file, fcntl.F_GETLEASE) == fcntl.F_WRLCK:
            assert time.monotonic() < deadline_s, f"{path} was never opened"
            time.sleep(0.01)
        yield


@pytest.mark.parametrize("majors", [MAJORS, MAJORS[::-1]], ids=str)
def test_stalled_compile_neither_delays_others_nor_takes_their_headers(box, majors):
    """NVRTC lets one thread at a time read headers, so only the other version can pass a miss."""
    library, other_library = libraries = [compiler_library("nvrtc", major) for major in majors]
    stalled, queued, stored = (
        make_program(box, library, n) for n in ("stalled", "queued", "stored")
    )
    passing = make_program(box, other_library, "passing")
    requests = [stalled, queued, stored, passing]
    with Worker(box, libraries, preload=True) as worker:
        first = worker.compile(stored)
        with stalled_at(box.root / "stalled_late.h", worker, stalled):
            worker.send(queued)
            assert worker.compile(stored) == first
            assert worker.compile(passing)["name"] == "passing"
            assert outcomes(worker) == {"stored": "hit", "passing": "miss"}
        assert [worker.receive()["compile"] for _ in range(2)] == [0, 0]
        assert outcomes(worker) == {"stalled": "miss", "queued": "miss"}

        names = [request["name"] for request in requests]
        for edited, part in product(names, ("early", "late")):
            write_header(box, edited, part, 2)
            compile_together(worker, requests)
            assert outcomes(worker) == {n: "miss" if n == edited else "hit" for n in names}


def test_threads_of_both_versions_keep_their_own_dependencies(box):
    libraries = [compiler_library("nvrtc", major) for major in MAJORS]
    names = [f"program{number}" for number in range(8)]
    requests = [make_program(box, libraries[i % 2], name) for i, name in enumerate(names)]
    with (
        Worker(box, libraries, preload=False) as reference,
        Worker(box, libraries, preload=True) as worker,
    ):
        for value, edited in enumerate([names, names[:4], names[2:6], names[1::2], []]):
            for name in edited:
                write_header(box, name, "late", value)
            assert compile_together(worker, requests) == compile_together(reference, requests)
            assert outcomes(worker) == {n: "miss" if n in edited else "hit" for n in names}


def test_versions_in_one_process_share_no_results(box):
    libraries = [compiler_library("nvrtc", major) for major in MAJORS]
    requests = [make_program(box, library, "same") for library in libraries]
    with Worker(box, libraries, preload=False) as reference:
        expected = [reference.compile(request) for request in requests]
    assert expected[0] != expected[1]
    with Worker(box, libraries, preload=True) as worker:
        assert [worker.compile(request) for request in requests * 2] == expected * 2
        records = worker.new_records()
    assert [record["cache"] for record in records] == ["miss", "miss", "hit", "hit"]
    assert [r["compiler"].split(".")[0] for r in records] == [f"nvrtc {m}" for m in MAJORS * 2]
