"""The tests of this folder need a real GPU, and a build in $JITLENS_BUILD (default: build/)."""

from itertools import chain, zip_longest

import pytest

pytest.register_assert_rewrite("checks")

import machine  # noqa: E402


def pytest_collection_modifyitems(items):
    """Starts the slow tests first, one to a worker: xdist deals tests out in pairs."""
    slow = [item for item in items if item.get_closest_marker("slow")]
    quick = [item for item in items if item not in slow]
    items[:] = [item for item in chain.from_iterable(zip_longest(slow, quick)) if item]


@pytest.fixture(scope="session", autouse=True)
def _gpu_and_fixtures():
    if not machine.gpu():
        pytest.skip("needs an NVIDIA GPU, and nvidia-smi finds none")
    assert machine.SHIM.exists(), "run scripts/build first"
    machine.build_fixtures()


@pytest.fixture
def newer_toolkit(plain):
    """Skips unless the driver refuses the fixture that a newer toolkit built."""
    if not (machine.FIXTURES / "answer-newer").exists():
        pytest.skip("needs the newer toolkit that scripts/setup test installs")
    if plain.run_fixture("answer-newer").returncode == 0:
        pytest.skip("this driver accepts the PTX of the newer toolkit")
    return machine.SOURCE / ".deps/newer"


@pytest.fixture
def plain(tmp_path):
    """Runs programs without jitlens."""
    return machine.Side(tmp_path / "plain", preload=False)


@pytest.fixture
def lens(tmp_path):
    """Runs programs with jitlens."""
    return machine.Side(tmp_path / "lens", preload=True)
