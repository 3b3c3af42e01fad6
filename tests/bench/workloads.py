"""The sections that time public frameworks on a GPU, by the jobs in tests/fixtures/workloads."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp

from figures import Figures
from machine import PYTHON, SOURCE, TOOL, Run, Side, has_module
from programs import require

FOLDER = SOURCE / "tests/fixtures/workloads"
ROUNDS = 3

# How many times faster than cold a job must be: in its first run, and from a seed alone.
CUDNN_TARGETS = {"decode": (2, 4), "llama": (None, 5), "sdpa": (None, 15)}


def run_job(side: Side, job: str, **env: str | Path) -> Run:
    return require(side.run(PYTHON, FOLDER / f"job_{job}.py", env=env))


def work_s(run: Run) -> float:
    return float(re.findall(r"^work_s=(.*)", run.stderr, re.MULTILINE)[-1])


def require_same_results(runs: list[Run]) -> None:
    for run in runs:
        if run.stdout != runs[0].stdout:
            raise RuntimeError(f"expected {runs[0].stdout}\n{run.evidence()}")


class Workloads:
    def __init__(self, folder: Path, figures: Figures) -> None:
        self.folder = folder
        self.figures = figures

    def _side(self, *, preload: bool) -> Side:
        return Side(Path(mkdtemp(dir=self.folder)), preload=preload)

    def _without_jitlens(self, job: str) -> list[Run]:
        """Cold, and then with NVIDIA's cache warm."""
        side = self._side(preload=False)
        return [run_job(side, job), run_job(side, job)]

    def _with_jitlens(self, job: str) -> list[Run]:
        """The first run, and then one in an empty home with only a seed."""
        side = self._side(preload=True)
        first = run_job(side, job)
        seed = side.root / "job.seed"
        require(side.run(TOOL, "cache", "export", seed))
        return [first, run_job(self._side(preload=True), job, JITLENS_SEEDS=seed)]

    def _cudnn_round(self, job: str) -> list[float]:
        with ThreadPoolExecutor() as pool:
            plain = pool.submit(self._without_jitlens, job)
            runs = [*self._with_jitlens(job), *plain.result()]
        require_same_results(runs)
        return [work_s(run) for run in runs]

    def cudnn(self) -> None:
        """transformers and attention on cuDNN, in seconds of work after the imports"""
        if not has_module("transformers"):
            print("  skipped: it needs PyTorch and transformers")
            return
        with ThreadPoolExecutor() as pool:
            rounds = [list(pool.map(self._cudnn_round, CUDNN_TARGETS)) for _ in range(ROUNDS)]
        for (job, targets), *samples in zip(CUDNN_TARGETS.items(), *rounds, strict=True):
            labels = ("first run", "from a seed", "plain, cold", "plain, warm")
            first_s, seeded_s, cold_s, warm_s = (
                self.figures.show(f"{job}: {label}", times, "s")
                for label, *times in zip(labels, *samples, strict=True)
            )
            if targets[0]:
                self.figures.at_least("first run against cold", cold_s / first_s, targets[0], "x")
            self.figures.at_least("seed against cold", cold_s / seeded_s, targets[1], "x")
            self.figures.at_least("seed against warm", warm_s / seeded_s, 1, "x")
