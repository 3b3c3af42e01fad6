"""The section `fresh`: how soon the jobs in tests/fixtures/workloads end in a new container.

Each job runs cold twice, without jitlens and with it. The first run leaves the warm caches, and
the second the seed. Then warm and fresh runs take turns. All times are wall times of the whole
command, imports and restoring included.
"""

import math
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from figures import Figures
from machine import PYTHON, TOOL, Record, Run, Side
from programs import require
from workloads import FOLDER

JOBS = [
    "ext",
    "compile",
    "decode",
    "jax",
    "cupy",
    "triton",
    "llama",
    "sdpa",
    "numba",
]  # Long first.
# Their tuners pick kernels by timing, and those round differently.
TUNED_JOBS = {"compile", "jax", "triton"}
# Its build files hold paths.
IMMOVABLE_JOBS = {"ext"}
NS_PER_S = 1e9


@dataclass
class Options:
    jobs: Sequence[str] = tuple(JOBS)
    samples: int = 3
    side_by_side: int = 1


def results_of(run: Run) -> list[float]:
    lines = run.stdout.splitlines()
    return [float(line.removeprefix("result=")) for line in lines if line.startswith("result=")]


def seconds_of(records: list[Record], field: str = "elapsed_ns") -> float:
    return float(sum(record[field] for record in records) / NS_PER_S)


def snapshot_records(run: Run, action: str) -> list[Record]:
    return [row for row in run.records() if row["kind"] == "snapshot" and row["action"] == action]


class Job:
    def __init__(self, name: str, folder: Path, scripts: Path) -> None:
        self.name = name
        self.script = scripts / f"job_{name}.py"
        self.plain = Side(folder / name / "plain", preload=False)
        self.lens = Side(folder / name / "lens", preload=False)
        self.seed = folder / name / "job.seed"
        self.runs: dict[str, list[Run]] = defaultdict(list)
        self.times_s: dict[str, list[float]] = defaultdict(list)
        self.first_ends_us: dict[str, int] = {}
        self.failure = ""

    def _time(self, label: str, side: Side, *prefix: str | Path, **env: str | Path) -> None:
        env["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        start_s = time.perf_counter()
        run = side.run(*prefix, PYTHON, self.script, env=env)
        self.times_s[label].append(time.perf_counter() - start_s)
        self.first_ends_us.setdefault(label, time.time_ns() // 1000)
        self.runs[label].append(require(run))

    def run_plain(self, label: str) -> None:
        """JAX and Numba get the caches that jitlens would turn on, so that they are warm too."""
        home = self.plain.root / "home"
        self._time(
            label,
            self.plain,
            NUMBA_CACHE_DIR=home / "numba",
            JAX_COMPILATION_CACHE_DIR=home / "jax",
            JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0",
        )

    def run_in_new_container(self, label: str, place: str = "", **env: str | Path) -> None:
        """With an empty home, temporary folder and store. `place` changes the paths of the two."""
        home, temp = self.lens.root / f"home{place}", self.lens.root / f"tmp{place}"
        for folder in (*self.lens.root.glob("home*"), *self.lens.root.glob("tmp*")):
            shutil.rmtree(folder)
        home.mkdir()
        temp.mkdir()
        env |= {
            "HOME": home,
            "TMPDIR": temp,
            "CUDA_CACHE_PATH": home / ".nv/ComputeCache",
            "JITLENS_CACHE_DIR": home / ".cache/jitlens",
        }
        self._time(label, self.lens, TOOL, "run", "--snapshot", self.name, **env)

    def make_seed(self) -> None:
        self.run_in_new_container("first")
        logs = self.runs["first"][0].logs
        store = {"JITLENS_CACHE_DIR": self.lens.root / "home/.cache/jitlens"}
        require(self.lens.run(TOOL, "cache", "export", "--logs", logs, self.seed, env=store))

    def sample(self, count: int) -> None:
        for _ in range(count):
            self.run_plain("warm")
            self.run_in_new_container("fresh", JITLENS_SEEDS=self.seed)
            if self.name not in IMMOVABLE_JOBS:
                self.run_in_new_container("moved", "-elsewhere", JITLENS_SEEDS=self.seed)

    def attempt(self, step: Callable[[], None]) -> None:
        """One job's failure must not cost the figures of the others."""
        try:
            if not self.failure:
                step()
        except (RuntimeError, subprocess.SubprocessError) as error:
            self.failure = str(error)

    def largest_difference(self) -> float:
        """Of any result of any run from that of the cold run without jitlens, as a fraction."""
        expected = results_of(self.runs["cold"][0])
        found = [results_of(run) for runs in self.runs.values() for run in runs]
        if not expected or any(len(results) != len(expected) for results in found):
            return math.inf
        pairs = [pair for results in found for pair in zip(results, expected, strict=True)]
        gaps = [abs(a - b) / max(abs(a), abs(b)) for a, b in pairs if a != b]
        return max((math.inf if math.isnan(gap) else gap for gap in gaps), default=0)

    def summary_s(self, label: str) -> float:
        """From the end of the first such run's last save until the command had ended."""
        last = snapshot_records(self.runs[label][0], "save")[-1]
        return float(self.first_ends_us[label] - last["start_us"]) / 1e6 - seconds_of([last])

    def saving_percent(self) -> float:
        """As logged, since two cold runs differ by more. Saves in the background count too."""
        first = self.runs["first"][0]
        records = snapshot_records(first, "restore") + snapshot_records(first, "save")
        return 100 * seconds_of(records) / self.times_s["cold"][0]


class Fresh:
    def __init__(self, folder: Path, figures: Figures) -> None:
        self.folder = folder / "fresh"
        self.figures = figures
        self.options = Options()

    def _show_snapshots(self, job: Job, label: str) -> None:
        """What the first such run restored and saved. After a restore, a save tells of misses."""
        for action in ("restore", "save"):
            for row in snapshot_records(job.runs[label][0], action):
                caches = ", ".join(f"{c['name']} {c['files']}" for c in row["caches"]) or "no"
                print(
                    f"    {action}: {caches} files, {row['bytes'] / 1e6:.1f} MB, "
                    f"in {seconds_of([row]):.3f} s, of which the GPU's architecture "
                    f"{seconds_of([row], 'arch_ns'):.3f} s {row.get('reason', '')}"
                )
        if snapshot_records(job.runs[label][0], "save"):
            print(f"    then the summary of the run, in {job.summary_s(label):.3f} s")

    def _show_finding(self, job: Job, label: str) -> None:
        """A first run's finding should name its largest cost, and a fresh run should lack that."""
        for finding in job.runs[label][0].report()["findings"][:1]:
            cost_s = (finding.get("cost_ns") or 0) / NS_PER_S
            print(f"    first finding, {cost_s:.1f} s: {finding['title']}")
            print(f"      {finding['remedy'][0]}")

    def _judge(self, job: Job) -> None:
        show = self.figures.show
        show(f"{job.name}: cold", job.times_s["cold"], "s")
        show(f"{job.name}: cold, with jitlens", job.times_s["first"], "s")
        self._show_snapshots(job, "first")
        self._show_finding(job, "first")
        self.figures.at_most("saving against cold", job.saving_percent(), 3, "%")
        warm_s = show(f"{job.name}: warm", job.times_s["warm"], "s")
        for label in [label for label in ("fresh", "moved") if label in job.runs]:
            time_s = show(f"{job.name}: {label}", job.times_s[label], "s")
            self._show_snapshots(job, label)
            self._show_finding(job, label)
            self.figures.at_most(f"{label} against warm", time_s / warm_s, 1.15, "x")
        allowed_ppm = 10_000 if job.name in TUNED_JOBS else 1
        self.figures.at_most(
            "results differ by", job.largest_difference() * 1e6, allowed_ppm, "ppm "
        )

    def _print_table(self, jobs: list[Job]) -> None:
        print("\n| Job | Cold | Warm | Fresh | Moved | Saving |\n|---|---|---|---|---|---|")
        for job in jobs:
            times = [job.times_s.get(label) for label in ("cold", "warm", "fresh", "moved")]
            cells = " | ".join(f"{median(samples):.1f} s" if samples else "" for samples in times)
            print(f"| `{job.name}` | {cells} | {job.saving_percent():.1f}% |")

    def fresh(self) -> None:
        """whole jobs, warm and in an empty home with only a seed; runs only when named"""
        scripts = shutil.copytree(FOLDER, self.folder / "scripts")
        jobs = [Job(name, self.folder, scripts) for name in JOBS if name in self.options.jobs]
        with ThreadPoolExecutor(self.options.side_by_side) as pool:
            steps = [
                (job, step)
                for job in jobs
                for step in (partial(job.run_plain, "cold"), job.make_seed)
            ]
            list(pool.map(lambda pair: pair[0].attempt(pair[1]), steps))
            # The samples start only now, so that no cold compile runs beside them.
            sampling = [
                pool.submit(job.attempt, partial(job.sample, self.options.samples)) for job in jobs
            ]
            for job, future in zip(jobs, sampling, strict=True):
                future.result()
                if job.failure:
                    print(f"  {job.name} failed: {job.failure}")
                else:
                    self._judge(job)
        self._print_table([job for job in jobs if not job.failure])
        if failed := [job.name for job in jobs if job.failure]:
            raise RuntimeError(f"these jobs did not run: {', '.join(failed)}")
