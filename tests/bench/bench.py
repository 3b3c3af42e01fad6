"""Measures jitlens beside its peers. Ends with 1 if a target is missed or a section fails."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import compiles
import fresh
import inspection
import loads
import machine
import nvcc_hit
import plot
import programs
import report_scale
import snapshot_scale
import workloads
from figures import Figures

Section = Callable[[], None]
WITHOUT_FIXTURES = {
    "fresh",
    "nvcc",
    "startup",
    "inspect",
    "report-scale",
    "store-scale",
    "snapshot-scale",
}


class Host:
    """The sections that need no GPU."""

    def __init__(self, folder: Path, figures: Figures) -> None:
        self.folder = folder
        self.side = machine.Side(folder / "host", preload=False)
        self.figures = figures

    def startup(self) -> None:
        """a process that uses no GPU, from start to exit"""
        machine.build_fixtures("spawn")
        run = self.side.run(machine.FIXTURES / "spawn", machine.SHIM, "true", "400")
        if run.returncode != 0 or run.stderr:
            raise RuntimeError(run.evidence())
        times_ms = [int(word) / loads.NS_PER_MS for word in run.stdout.split()]
        plain_ms = self.figures.show("plain", times_ms[0::2], "ms")
        preloaded_ms = self.figures.show("preloaded", times_ms[1::2], "ms")
        self.figures.at_most("extra", preloaded_ms - plain_ms, 0.3, "ms")

    def inspect(self) -> None:
        """the entries of two large libraries, listed"""
        inspection.measure_all(self.figures)

    def store_scale(self) -> None:
        """a look-up among 200 entries and among 200,000; runs only when named"""
        run = self.side.run(machine.BUILD / "tests/bench_store", self.folder, "200", "200000")
        if run.returncode != 0:
            raise RuntimeError(run.evidence())
        times_ms = [int(word) / loads.NS_PER_MS for word in run.stdout.split()]
        for first, name in ((0, "store"), (2, "seed")):
            small_ms = self.figures.show(f"{name} of 200", times_ms[first::4], "ms")
            large_ms = self.figures.show(f"{name} of 200,000", times_ms[first + 1 :: 4], "ms")
            self.figures.at_most("extra", large_ms - small_ms, 0.1, "ms")

    def report_scale(self) -> None:
        """the report on a million events; runs only when named"""
        report_scale.measure_all(self.folder, self.figures)

    def snapshot_scale(self) -> None:
        """a snapshot of 20,000 files and 1 GB; runs only when named"""
        snapshot_scale.measure_all(self.folder, self.figures)


def by_name(*sections: Section) -> dict[str, Section]:
    return {section.__name__.replace("_", "-"): section for section in sections}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_fresh_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("options of fresh")
    group.add_argument(
        "--jobs",
        type=lambda text: text.split(","),
        default=fresh.JOBS,
        metavar="LIST",
        help=f"default: {','.join(fresh.JOBS)}",
    )
    group.add_argument("--samples", type=positive, default=3, metavar="N", help="default: 3")
    group.add_argument(
        "--side-by-side", type=positive, default=1, metavar="N", help="runs at once; default: 1"
    )


def choose(sections: dict[str, Section]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        usage="%(prog)s [--no-build] [OPTION...] [SECTION...]",
        description=__doc__,
        epilog="sections:\n" + "\n".join(f"  {n:<15}{s.__doc__}" for n, s in sections.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "names", nargs="*", metavar="SECTION", help="default: all but fresh and *-scale"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw sizes, with matplotlib")
    add_fresh_options(parser)
    arguments = parser.parse_intermixed_args()
    for job in set(arguments.jobs) - set(fresh.JOBS):
        parser.error(f"no job '{job}'; there are: {', '.join(fresh.JOBS)}")
    for name in arguments.names:
        if name not in sections:
            parser.error(f"no section '{name}'; there are: {', '.join(sections)}")
    usual = [name for name in sections if name != "fresh" and not name.endswith("-scale")]
    arguments.names = arguments.names or usual
    return arguments


def run_section(name: str, section: Section) -> bool:
    print(f"{name}: {section.__doc__}")
    try:
        section()
    except (RuntimeError, subprocess.SubprocessError) as error:
        print(f"  FAILED: {error}")
        return False
    return True


def main(folder: Path) -> int:
    figures = Figures()
    gpu = loads.Loads(folder, figures)
    on_gpu = by_name(
        gpu.cold, gpu.warm_module, gpu.warm_library, gpu.setup, gpu.sass, gpu.small_hit, gpu.sizes
    )
    rtc = compiles.Compiles(folder, figures)
    host = Host(folder, figures)
    whole = programs.Programs(folder, figures)
    on_gpu |= by_name(rtc.cupy, rtc.torch, whole.herd, whole.modules, whole.torch_start)
    on_gpu |= by_name(whole.beside_nvidia, workloads.Workloads(folder, figures).cudnn)
    containers = fresh.Fresh(folder, figures)
    on_gpu |= by_name(containers.fresh)
    sections = on_gpu | by_name(
        rtc.rtc_hit,
        rtc.rtc_seed_hit,
        rtc.rtc_miss,
        rtc.rtc_small_hit,
        nvcc_hit.Nvcc(folder, figures).nvcc,
        host.startup,
        host.inspect,
        host.report_scale,
        host.store_scale,
        host.snapshot_scale,
    )
    arguments = choose(sections)
    names, plot_path = arguments.names, arguments.plot
    containers.options = fresh.Options(arguments.jobs, arguments.samples, arguments.side_by_side)

    device = machine.gpu()
    print(f"{device[0] if device else 'No GPU'}, {len(os.sched_getaffinity(0))} cores")
    start_s = time.monotonic()
    failed = 0
    with ExitStack() as stack:
        if device and set(names) - WITHOUT_FIXTURES:
            machine.build_fixtures(*loads.FIXTURE_NAMES, *programs.FIXTURE_NAMES)
            stack.enter_context(loads.gpu_kept_awake())
        for name in names:
            if name in on_gpu and not device:
                print(f"{name}: skipped, it needs a GPU")
            else:
                failed += not run_section(name, sections[name])
    if device and plot_path and gpu.curves:
        plot.draw(gpu.curves, f"{device[0]}, {len(os.sched_getaffinity(0))} cores", plot_path)
    elapsed_s = time.monotonic() - start_s
    print(f"{figures.missed} targets missed, {failed} sections failed, in {elapsed_s:.0f} s")
    return 1 if figures.missed or failed else 0


if __name__ == "__main__":
    with TemporaryDirectory(prefix="jitlens-bench-") as temporary:
        sys.exit(main(Path(temporary)))
