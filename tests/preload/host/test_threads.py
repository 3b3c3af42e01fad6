"""Many threads in the cache at once. scripts/test --all also runs these under ThreadSanitizer."""

from collections import Counter

import pytest
from harness import HOSTS
from scripted import LIBRARY, use
from servers import Redis
from sharing import ptx_of


def run_threads(node, variants):
    """Each thread loads every variant, in an order of its own.

    One load comes first and alone. ThreadSanitizer takes a concurrent dlopen for a race, and to
    look at that it needs the loader's lock itself.
    """
    turns = [variants[i % len(variants) :] + variants[: i % len(variants)] for i in range(12)]
    scripts = (" ".join(use(ptx_of(node.images, n), LIBRARY) for n in turn) for turn in turns)
    script = " ".join(f"thread 512 [ {each} ]" for each in scripts)
    script = f"{use(ptx_of(node.images, 99), LIBRARY)} {script}"
    run = node.run(HOSTS / "host", *script.split(), "join")
    assert run.stderr == ""
    return run


@pytest.fixture(params=["none", "folder", "redis"])
def remote(request, tmp_path):
    server = Redis(tmp_path) if request.param == "redis" else None
    yield server.url if server else {"folder": tmp_path / "shared"}.get(request.param)
    if server:
        server.stop()


def test_each_key_is_compiled_once(machine, remote):
    node = machine(remote=remote, remote_timeout="60s", claim_timeout="8s")
    assert len(run_threads(node, [1, 2, 3]).calls("compile")) == 4
    assert Counter(row["cache"] for row in node.finished()) == {"miss": 4, "hit": 33}


def test_eviction_beside_hits(machine):
    node = machine(max_size="200K")
    run = run_threads(node, list(range(6)))
    assert len({row["digest"] for row in run.calls("code")}) == 7
    assert len(run.calls("compile")) > 7
