"""The sections that time loads on a GPU. Each sample is a fresh process, and sides alternate."""

import json
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from figures import Figures
from machine import FIXTURES, Side
from plot import Curves

NS_PER_MS = 1e6
# A process lands on a fast or a slow core, and the two differ by more than most targets allow.
ROUNDS = 15
PAIRS = 75
KERNELS = {"sort": "number_items", "math": "iterate"}
BY_SIZE = ("module-1", "module-2", "module-12", "module-60", "sort")
FIXTURE_NAMES = (
    "load",
    "sort.fatbin",
    *(f"{name}.{form}" for name in (*BY_SIZE, "math", "answer") for form in ("ptx", "cubin")),
)


@dataclass
class Sample:
    load_ms: float
    first_load_ms: float
    resident_mb: float
    logged_setup_ms: float


@dataclass
class Case:
    """One way to load an image, after a tiny one of the same kind has taken one-time costs."""

    side: Side
    image: str
    api: str = "module"
    repeats: int = 1

    def sample(self, cache: str | None) -> Sample:
        """Fails unless jitlens, where preloaded, gives `cache` for the image; None allows any."""
        name, form = self.image.split(".")
        first = FIXTURES / ("answer.cubin" if form == "cubin" else "answer.ptx")
        arguments = (first, FIXTURES / self.image, KERNELS.get(name, "first"), str(self.repeats))
        run = self.side.run(FIXTURES / "load", self.api, *arguments)
        if run.returncode != 0:
            raise RuntimeError(run.evidence())
        records = [row for row in run.records() if not row.get("pending")]
        outcomes = [row.get("cache") for row in records if row["kind"] == "load"]
        if self.side.preload and cache and outcomes[-1:] != [cache]:
            raise RuntimeError(f"expected cache={cache}\n{run.evidence()}")
        setup_ns = sum(row["setup_ns"] for row in records if row["kind"] == "driver")
        printed = json.loads(run.stdout)
        return Sample(
            load_ms=median(printed["load_ns"]) / NS_PER_MS,
            first_load_ms=printed["first_ns"] / NS_PER_MS,
            resident_mb=printed["resident_kb"] * 1024 / 1e6,
            logged_setup_ms=setup_ns / NS_PER_MS,
        )


def sample_warm(rounds: int, *cases: Case) -> list[list[Sample]]:
    """Fills the caches, then gives the samples of each case."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda case: case.sample(None), (c for c in cases if not is_sass(c))))
    return sample_rounds(rounds, *cases)


def sample_rounds(rounds: int, *cases: Case) -> list[list[Sample]]:
    by_round = [[c.sample("none" if is_sass(c) else "hit") for c in cases] for _ in range(rounds)]
    return [list(samples) for samples in zip(*by_round, strict=True)]


def is_sass(case: Case) -> bool:
    return case.image.endswith(".cubin")


@contextmanager
def gpu_kept_awake() -> Iterator[None]:
    pipe = subprocess.PIPE
    with subprocess.Popen([FIXTURES / "load", "hold"], stdin=pipe, stdout=pipe) as holder:
        if not (holder.stdout and holder.stdout.readline()):
            raise RuntimeError("could not create a context")
        yield


class Loads:
    """Sections share their caches, so that what one has compiled is warm for the next."""

    def __init__(self, folder: Path, figures: Figures) -> None:
        self.folder = folder
        self.figures = figures
        self.curves: Curves = {}
        self._empty_caches()

    def _empty_caches(self) -> None:
        root = Path(mkdtemp(dir=self.folder))
        self.driver = Side(root / "driver", preload=False)
        self.lens = Side(root / "jitlens", preload=True)

    def _show_ms(self, label: str, samples: list[Sample]) -> float:
        return self.figures.show(label, [sample.load_ms for sample in samples], "ms")

    def cold(self) -> None:
        """sort.cu's PTX as a module, with empty caches"""
        driver, lens = [], []
        for _ in range(3):
            self._empty_caches()
            driver.append(Case(self.driver, "sort.ptx").sample("miss"))
            lens.append(Case(self.lens, "sort.ptx").sample("miss"))
        ratio = self._show_ms("driver", driver) / self._show_ms("jitlens", lens)
        self.figures.at_least("speed-up", ratio, 3, "x")

    def _warm(self, image: str, api: str, most_over_limit: float) -> None:
        driver, lens, limit = sample_warm(
            ROUNDS,
            Case(self.driver, image, api),
            Case(self.lens, image, api),
            Case(self.driver, "sort.cubin", api),
        )
        driver_ms, lens_ms = self._show_ms("driver's cache", driver), self._show_ms("jitlens", lens)
        limit_ms = self._show_ms("bare cubin, the limit", limit)
        self.figures.at_least("speed-up", driver_ms / lens_ms, 2.5, "x")
        self.figures.at_most("over the limit", lens_ms / limit_ms, most_over_limit, "x")

    def warm_module(self) -> None:
        """sort.cu's PTX as a module, with warm caches"""
        self._warm("sort.ptx", "module", 1.5)

    def warm_library(self) -> None:
        """sort.cu as a fatbin library, with warm caches"""
        self._warm("sort.fatbin", "library", 1.25)

    def sizes(self) -> None:
        """PTX of five sizes as modules, cold and warm"""
        self._empty_caches()
        for name in BY_SIZE:
            size_kb = (FIXTURES / f"{name}.ptx").stat().st_size / 1000
            print(f"  {size_kb:.0f} kB")
            cases = [Case(side, f"{name}.ptx") for side in (self.driver, self.lens)]
            cold = [[case.sample("miss")] for case in cases]
            warm = sample_rounds(ROUNDS, *cases, Case(self.driver, f"{name}.cubin"))
            labels = (
                "driver, cold",
                "jitlens, cold",
                "driver, warm",
                "jitlens, warm",
                "bare cubin",
            )
            for label, samples in zip(labels, cold + warm, strict=True):
                self.curves.setdefault(label, {})[size_kb] = self._show_ms(label, samples)
            ratio = self.curves["driver, warm"][size_kb] / self.curves["jitlens, warm"][size_kb]
            self.figures.at_least("speed-up, warm", ratio, 1, "x")

    def setup(self) -> None:
        """one-time set-up, in processes that start with a tiny cubin or a tiny PTX hit"""
        bare, sass, hit = sample_warm(
            5,
            Case(self.driver, "math.cubin"),
            Case(self.lens, "math.cubin"),
            Case(self.lens, "math.ptx"),
        )
        show = self.figures.show
        show("no jitlens: first load", [s.first_load_ms for s in bare], "ms")
        bare_mb = show("no jitlens: resident", [s.resident_mb for s in bare], "MB")
        cubin_first_ms = median(s.first_load_ms for s in sass)
        for label, samples in (("cubin", sass), ("PTX hit", hit)):
            first_ms = show(f"{label}: first load", [s.first_load_ms for s in samples], "ms")
            setup_ms = show(f"{label}: logged set-up", [s.logged_setup_ms for s in samples], "ms")
            resident_mb = show(f"{label}: resident", [s.resident_mb for s in samples], "MB")
            if setup_ms == 0:
                raise RuntimeError("the log has no setup_ns")
            # The log's figure ends before the store is opened, which only a hit pays for.
            setup_ms += max(0, first_ms - cubin_first_ms)
            self.figures.at_most(f"{label}: set-up time", setup_ms, 2, "ms")
            self.figures.at_most(f"{label}: set-up memory", resident_mb - bare_mb, 5, "MB")

    def _extra_us(self, image: str, repeats: int) -> float:
        """By pairs of neighbours in time: the difference is smaller than the machine's drift."""
        cases = [Case(side, image, repeats=repeats) for side in (self.driver, self.lens)]
        driver, lens = sample_warm(PAIRS, *cases)
        self._show_ms("driver", driver)
        self._show_ms("jitlens", lens)
        extras = [(b.load_ms - a.load_ms) * 1000 for a, b in zip(driver, lens, strict=True)]
        return self.figures.show("by pair", extras, "us")

    def sass(self) -> None:
        """math.cu's cubin, the median of 200 loads in each process"""
        self.figures.at_most("extra for each load", self._extra_us("math.cubin", 200), 30, "us")

    def small_hit(self) -> None:
        """math.cu's PTX as a module, with warm caches"""
        self.figures.at_most("extra", self._extra_us("math.ptx", 1), 100, "us")
