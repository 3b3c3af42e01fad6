"""The sections that time NVRTC. Each sample is a fresh process, and sides alternate."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

import machine
from figures import Figures
from loads import NS_PER_MS
from machine import PROGRAMS, Run, Side
from one_core import share_core


def require_compiles(run: Run, cache: str | None) -> None:
    """Fails unless the run worked and, where `cache` is given, every compile had that outcome."""
    rows = [row for row in run.records() if row["kind"] == "compile" and not row.get("pending")]
    if run.returncode != 0 or (cache and {row.get("cache") for row in rows} != {cache}):
        raise RuntimeError(f"expected status 0 and cache={cache}\n{run.evidence()}")


class Program:
    """A source of the fixtures, whose cubins must be the same in every run on either side."""

    def __init__(self, name: str, variants: int = 1) -> None:
        machine.build_fixtures("compile")
        device = machine.gpu()
        include = machine.toolkit() / "include"
        options = [f"-arch=sm_{device[1] if device else 90}", f"-I{include}", f"-I{include}/cccl"]
        self.arguments = [str(PROGRAMS / name), str(variants), *options]
        self.checksums: set[tuple[str, ...]] = set()

    def times_ms(
        self, side: Side, cache: str, *, of_cpu: bool = False, env: dict[str, str] | None = None
    ) -> list[float]:
        run = side.run_fixture("compile", *self.arguments, env=env)
        require_compiles(run, cache if side.preload else None)
        words = run.stdout.split()
        self.checksums.add(tuple(words[2::3]))
        if len(self.checksums) > 1:
            raise RuntimeError(f"the cubins differ between runs\n{run.evidence()}")
        return [int(word) / NS_PER_MS for word in words[1 if of_cpu else 0 :: 3]]

    def first_runs_ms(self, sides: list[Side]) -> list[float]:
        """Compiles on sides with empty caches, side by side, so that all meet the same load."""
        with ThreadPoolExecutor(max(2, len(os.sched_getaffinity(0)) // 4 * 2)) as pool:
            return list(pool.map(lambda side: self.times_ms(side, "miss")[0], sides))

    def extra_cpu_percent(self, sides: list[Side], core: int) -> float:
        """Two first runs take turns on one core, so that a change of its speed meets both."""
        plain, lens = share_core(core, lambda side: self.times_ms(side, "miss", of_cpu=True), sides)
        return (lens[0] / plain[0] - 1) * 100


def time_job(name: str, side: Side, home: Path, cache: str | None) -> tuple[float, Run]:
    start_s = time.monotonic()
    run = side.run_job(name, env={"HOME": home})
    elapsed_s = time.monotonic() - start_s
    require_compiles(run, cache)
    return elapsed_s, run


class Compiles:
    def __init__(self, folder: Path, figures: Figures) -> None:
        self.folder = folder
        self.figures = figures

    def _new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    def _new_sides(self) -> list[Side]:
        return [Side(self._new_folder(), preload=preload) for preload in (False, True)]

    def rtc_hit(self) -> None:
        """block_sort.cu as a process's first program, so one-time set-up counts; warm caches"""
        program = Program("block_sort.cu")
        plain, lens = sides = self._new_sides()
        program.first_runs_ms(sides)
        compiles, hits = [], []
        for _ in range(3):
            compiles += program.times_ms(plain, "hit")
            hits += program.times_ms(lens, "hit") + program.times_ms(lens, "hit")
        label = "NVRTC, its cache warm" if machine.gpu() else "NVRTC"
        ratio = self.figures.show(label, compiles, "ms") / self.figures.show("jitlens", hits, "ms")
        self.figures.at_least("speed-up", ratio, 100, "x")

    def rtc_seed_hit(self) -> None:
        """four variants of block_sort.cu from a seed, whose headers are checked by content"""
        program = Program("block_sort.cu", variants=4)
        maker, user = (Side(self._new_folder(), preload=True) for _ in range(2))
        program.times_ms(maker, "miss")
        seed = maker.root / "programs.seed"
        require_compiles(maker.run(machine.TOOL, "cache", "export", seed), None)
        env = {"JITLENS_SEEDS": str(seed), "JITLENS_MODE": "readonly"}
        runs = [program.times_ms(user, "hit", env=env) for _ in range(5)]
        self.figures.show("first program", [times[0] for times in runs], "ms")
        self.figures.show("later programs", [each for times in runs for each in times[1:]], "ms")

    def rtc_miss(self) -> None:
        """block_sort.cu with empty caches; one-time set-up and making the store count"""
        program = Program("block_sort.cu")
        times_ms = program.first_runs_ms([side for _ in range(4) for side in self._new_sides()])
        self.figures.show("NVRTC, wall time", times_ms[0::2], "ms")
        self.figures.show("jitlens, wall time", times_ms[1::2], "ms")
        # Wall times vary by far more than the target allows.
        cores = sorted(os.sched_getaffinity(0))
        pairs = [self._new_sides() for _ in range(6)]
        with ThreadPoolExecutor(len(cores)) as pool:
            extras = list(pool.map(program.extra_cpu_percent, pairs, cycle(cores)))
        extra = self.figures.show("pairs that share a core", extras, "%")
        self.figures.at_most("extra CPU time", extra, 3, "%")

    def rtc_small_hit(self) -> None:
        """20 different kernels with no headers; the first one takes the one-time set-up"""
        program = Program("headerless.cu", variants=20)
        plain, lens = sides = self._new_sides()
        program.first_runs_ms(sides)
        self.figures.show("NVRTC, later kernels", program.times_ms(plain, "hit")[1:], "ms")
        runs = [program.times_ms(lens, "hit") for _ in range(3)]
        self.figures.show("jitlens, first kernel", [times[0] for times in runs], "ms")
        later = [time_ms for times in runs for time_ms in times[1:]]
        self.figures.show("jitlens, later kernels", later, "ms")
        self.figures.at_most("a hit", median(later), 0.5, "ms")

    def cupy(self) -> None:
        """a whole CuPy job: an empty home and a warm store, beside CuPy's own warm cache"""
        self._job("cupy")

    def torch(self) -> None:
        """the same for a PyTorch job"""
        self._job("torch")

    def _job(self, name: str) -> None:
        if not machine.has_module(name):
            print(f"  skipped, {machine.PYTHON} has no module {name}")
            return
        plain, lens = self._new_sides()
        warm_home = self._new_folder()
        cold_s, cold = time_job(name, lens, warm_home, None)  # Fills its cache and the store.
        own, served = [], []
        for _ in range(3):
            own.append(time_job(name, plain, warm_home, None))
            served.append(time_job(name, lens, self._new_folder(), "hit"))
        for _, run in own + served:
            if run.stdout != cold.stdout:
                raise RuntimeError(f"the first run gave:\n{cold.stdout}\n{run.evidence()}")
        self.figures.show("empty caches", [cold_s], "s")
        own_s = self.figures.show("its own cache", [time_s for time_s, _ in own], "s")
        label = f"jitlens, {len(served[0][1].events('compile'))} hits"
        served_s = self.figures.show(label, [time_s for time_s, _ in served], "s")
        self.figures.at_most("ratio", served_s / own_s, 1.5, "x")
