"""cuDNN's opaque programs are served, and each served cubin is that of a real compile."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from checks import assert_worked, require_modules
from machine import FIXTURES, PROGRAMS, PYTHON, SHIM, Side

pytestmark = pytest.mark.slow

PARTS = 6


def sweep_part(side, part, *order):
    """The process, and the cubins that cuDNN received in it."""
    witnessed = side.root / f"witnessed-{part}{''.join(order)}"
    witnessed.mkdir()
    preloads = [FIXTURES / "cubin-witness.so", *([SHIM] if side.preload else [])]
    env = {"LD_PRELOAD": ":".join(map(str, preloads)), "WITNESS_DIR": witnessed}
    run = side.run(PYTHON, PROGRAMS / "cudnn_sweep.py", str(part), str(PARTS), *order, env=env)
    assert_worked(run)
    return run, Counter(path.read_bytes() for path in witnessed.iterdir())


def test_every_served_cubin_is_that_of_a_real_compile(plain, lens, tmp_path):
    """The hits come in another order and from another working folder than the compiles did."""
    require_modules("torch")
    elsewhere = Side(tmp_path / "another folder", preload=True)
    elsewhere.store = lens.store

    def on_lens(part):
        return sweep_part(lens, part), sweep_part(elsewhere, part, "reversed")

    with ThreadPoolExecutor(2 * PARTS) as pool:
        real = pool.map(lambda part: sweep_part(plain, part)[1], range(PARTS))
        runs = pool.map(on_lens, range(PARTS))

    hits = []
    for expected, ((_, first_cubins), (second, second_cubins)) in zip(real, runs, strict=True):
        is_same = first_cubins == expected == second_cubins  # Too large for pytest to explain.
        assert is_same, second.evidence()
        hits += second.events("compile")
        assert {event["cache"] for event in hits} == {"hit"}, second.evidence()

    programs = {event["key"]: event["name"] for event in hits}
    kinds = Counter("attention" if "sdpa" in name else "other" for name in programs.values())
    print(f"{len(hits)} compiles of {len(programs)} programs: {dict(kinds)}")
    assert len(hits) >= 500
    assert len(programs) >= 50
    assert len(kinds) == 2
