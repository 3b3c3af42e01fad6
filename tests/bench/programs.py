"""The sections that time whole programs on a GPU."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path
from tempfile import mkdtemp

from figures import Figures
from machine import FIXTURES, PYTHON, TOOL, Run, Side, has_module
from one_core import share_core

FIXTURE_NAMES = ("sort", "modules")


def require(run: Run) -> Run:
    if run.returncode != 0:
        raise RuntimeError(run.evidence())
    return run


def require_only(run: Run, cache: str) -> None:
    if {event["cache"] for event in run.events("load")} != {cache}:
        raise RuntimeError(f"expected cache={cache}\n{run.evidence()}")


def timed_fixture(side: Side, name: str) -> tuple[float, Run]:
    start_s = time.monotonic()
    run = require(side.run_fixture(name))
    return time.monotonic() - start_s, run


def start_eight(side: Side) -> tuple[float, float]:
    """The seconds until all have ended, and their CPU seconds."""
    before = os.times()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: require(side.run_fixture("sort")), range(8)))
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


TORCH_FIGURES = (("start", "ms"), ("start, CPU", "ms"), ("launch, CPU", "us"))


def start_torch(side: Side) -> tuple[float, ...]:
    start_ns = time.monotonic_ns()
    run = require(side.run(PYTHON, Path(__file__).with_name("torch_start.py")))
    ready_ns, cpu_ns, launch_ns = map(float, run.stdout.split())
    return (ready_ns - start_ns) / 1e6, cpu_ns / 1e6, launch_ns / 1e3


class Programs:
    def __init__(self, folder: Path, figures: Figures) -> None:
        self.folder = folder
        self.figures = figures

    def _side(self, *, preload: bool) -> Side:
        return Side(Path(mkdtemp(dir=self.folder)), preload=preload)

    def herd(self) -> None:
        """eight ranks of sort.cu that start together, with empty caches"""
        driver_s, driver_cpu_s = start_eight(self._side(preload=False))
        lens_s, lens_cpu_s = start_eight(self._side(preload=True))
        show = self.figures.show
        ratio = show("driver", [driver_s], "s") / show("jitlens", [lens_s], "s")
        self.figures.at_least("speed-up", ratio, 1, "x")
        share = show("jitlens, CPU", [lens_cpu_s], "s") / show("driver, CPU", [driver_cpu_s], "s")
        self.figures.at_most("share of the driver's CPU time", share, 0.25, "x")

    def beside_nvidia(self) -> None:
        """the first run of sort.cu with an empty store, beside NVIDIA's warm cache"""
        driver = self._side(preload=False)
        timed_fixture(driver, "sort")
        pairs = []
        for _ in range(9):
            lens = self._side(preload=True)
            lens.driver_cache = driver.driver_cache
            driver_s, _ = timed_fixture(driver, "sort")
            lens_s, run = timed_fixture(lens, "sort")
            require_only(run, "hit")
            pairs.append((driver_s, lens_s))
        self.figures.show("driver", [driver_s for driver_s, _ in pairs], "s")
        ratio = self.figures.show("by pair", [lens_s / driver_s for driver_s, lens_s in pairs], "x")
        self.figures.at_most("jitlens against the driver", ratio, 1.1, "x")

    def _warm_and_run(self, expected: str) -> float:
        side = self._side(preload=True)
        start_s = time.monotonic()
        require(side.run(TOOL, "warm", "--no-deps", FIXTURES / "modules", env={"LD_PRELOAD": ""}))
        run = require(side.run_fixture("modules"))
        elapsed_s = time.monotonic() - start_s
        require_only(run, "hit")
        if run.stdout != expected:
            raise RuntimeError(run.evidence())
        return elapsed_s

    def modules(self) -> None:
        """a program of 50 PTX-only modules: warm and its first run"""
        driver = self._side(preload=False)
        cold_s, run = timed_fixture(driver, "modules")
        show = self.figures.show
        show("driver, first run", [cold_s], "s")
        show("driver, second run", [timed_fixture(driver, "modules")[0]], "s")
        lens_s = show("warm and first run", [self._warm_and_run(run.stdout) for _ in range(3)], "s")
        self.figures.at_least("speed-up", cold_s / lens_s, 10, "x")

    def torch_start(self) -> None:
        """PyTorch up to its first kernel, all SASS, and the launches after it"""
        if not has_module("torch"):
            print("  skipped: it needs PyTorch")
            return
        cores = sorted(os.sched_getaffinity(0))[::2]
        start_torch(self._side(preload=False))  # Fills the page cache.
        with ThreadPoolExecutor(len(cores)) as pool:
            pairs = [
                pair for turn in (1, -1, 1) for pair in pool.map(self._pair, cores, repeat(turn))
            ]
        for index, (name, unit) in enumerate(TORCH_FIGURES):
            self.figures.show(f"{name}, plain", [plain[index] for plain, _ in pairs], unit)
            extras = [(lens[index] / plain[index] - 1) * 100 for plain, lens in pairs]
            self.figures.at_most(
                f"{name}, extra", self.figures.show("by pair", extras, "%"), 1, "%"
            )

    def _pair(self, core: int, turn: int) -> list[tuple[float, ...]]:
        """Both sides take turns on one core. Apart, their times vary by ten times the target."""
        sides = [self._side(preload=False), self._side(preload=True)]
        return share_core(core, start_torch, sides[::turn])[::turn]
