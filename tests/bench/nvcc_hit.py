"""The section `nvcc`: a small CUB kernel through jitlens, ccache and sccache."""

import os
import shutil
import time
from collections import defaultdict
from pathlib import Path

from figures import Figures
from machine import PROGRAMS, SOURCE, Side, toolkit
from one_core import share_core
from programs import require

PEERS = SOURCE / ".deps/peers/bin"
ROUNDS = 5
HITS_IN_A_ROUND = 5
MS_PER_S = 1000


def command(mode: str) -> list[str | Path]:
    return [toolkit() / "bin/nvcc", mode, "-arch=sm_90", PROGRAMS / "block_sort.cu", "-o", "out"]


def forget_results(lens: Side, mode: str) -> None:
    """Leaves a store that knows the compilers, as it does after its first miss."""
    shutil.rmtree(lens.store, ignore_errors=True)
    require(lens.run(toolkit() / "bin/nvcc", mode, PROGRAMS / "answer.cu"))


def cpu_s(side: Side, mode: str) -> float:
    run = side.run("bash", "-c", 'TIMEFORMAT="%U %S"; time "$@"', "-", *command(mode))
    require(run)
    return sum(map(float, run.stderr.split()[-2:]))


class Nvcc:
    def __init__(self, folder: Path, figures: Figures) -> None:
        self.folder = folder
        self.figures = figures

    def _time_ms(self, side: Side, mode: str, *launcher: Path) -> float:
        (side.root / "out").unlink(missing_ok=True)
        start_s = time.perf_counter()
        run = side.run(*launcher, *command(mode), env={"SCCACHE_SERVER_UDS": self.folder / "uds"})
        elapsed_s = time.perf_counter() - start_s
        require(run)
        return elapsed_s * MS_PER_S

    def _sample(self, mode: str, peers: list[str]) -> dict[str, list[float]]:
        """The first miss in a store also hashes the compilers, so it is timed apart."""
        plain = Side(self.folder / f"plain{mode}", preload=False)
        lens = Side(self.folder / f"lens{mode}", preload=True)
        times_ms = defaultdict(list)
        for peer in peers:
            self._time_ms(plain, mode, PEERS / peer)
        for _ in range(ROUNDS):
            shutil.rmtree(lens.store, ignore_errors=True)
            times_ms["jitlens, a first miss"].append(self._time_ms(lens, mode))
            forget_results(lens, mode)
            times_ms["nvcc"].append(self._time_ms(plain, mode))
            times_ms["jitlens, a miss"].append(self._time_ms(lens, mode))
            if "sccache" in peers:
                times_ms["sccache"].append(self._time_ms(plain, mode, PEERS / "sccache"))
            for _ in range(HITS_IN_A_ROUND):
                times_ms["jitlens"].append(self._time_ms(lens, mode))
                if "ccache" in peers:
                    times_ms["ccache"].append(self._time_ms(plain, mode, PEERS / "ccache"))
        if "sccache" in peers:
            plain.run(
                PEERS / "sccache", "--stop-server", env={"SCCACHE_SERVER_UDS": self.folder / "uds"}
            )
        return times_ms

    def _extra_cpu_percent(self, mode: str, number: int) -> float:
        """nvcc and a miss take turns on one core, so that a change of its speed meets both."""
        sides = [Side(self.folder / f"pair{mode}{number}{on}", preload=on) for on in (False, True)]
        forget_results(sides[1], mode)
        core = min(os.sched_getaffinity(0))
        plain_s, lens_s = share_core(core, lambda side: cpu_s(side, mode), sides)
        return (lens_s / plain_s - 1) * 100

    def nvcc(self) -> None:
        """nvcc on CUB, and a hit of jitlens, of ccache and of sccache"""
        if not PEERS.exists():
            print("  ccache and sccache: skipped, `scripts/setup test` installs them")
        # ccache does not cache -cubin.
        for mode, peers in (("-cubin", ["sccache"]), ("-c", ["sccache", "ccache"])):
            times_ms = self._sample(mode, peers if PEERS.exists() else [])
            median_ms = {
                label: self.figures.show(f"{mode}: {label}", samples, "ms")
                for label, samples in times_ms.items()
            }
            for peer, target in (("nvcc", 100), ("sccache", 20), ("ccache", 1)):
                if peer in median_ms:
                    speed_up = median_ms[peer] / median_ms["jitlens"]
                    self.figures.at_least(f"a hit against {peer}", speed_up, target, "x")
            # Wall times vary by far more than the target allows.
            extras = [self._extra_cpu_percent(mode, number) for number in range(ROUNDS)]
            extra = self.figures.show("pairs that share a core", extras, "%")
            self.figures.at_most("extra CPU time of a miss", extra, 5, "%")
