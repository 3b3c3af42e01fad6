"""In an empty home, the ptxas and nvcc that real frameworks and builds start are served."""

import math
import shutil
from collections import Counter

import pytest
from checks import assert_same_output, assert_worked, on_both, require_modules
from machine import PYTHON, SOURCE, gpu, toolkit

pytestmark = pytest.mark.slow


def program_uses(run):
    """Counts the outermost compiler programs by use of the cache. `nvcc --version` is no event."""
    events = [event for event in run.events("compile") if event["api"] == "exec"]
    return Counter(event["cache"] for event in events if "within" not in event)


def results_of(run):
    return [
        float(line[len("result=") :]) for line in run.stdout.split() if line.startswith("result=")
    ]


@pytest.mark.parametrize(
    ("job", "module", "least_share"),
    [
        ("ext", "torch", 1),
        ("compile", "torch", 1),
        ("triton", "triton", 1),
        ("cupy_nvcc", "cupy", 1),
        ("jax", "jax", 0.9),  # Its tuner picks kernels by timing, and so makes a few new modules.
    ],
)
def test_a_second_run_hits(lens, job, module, least_share):
    require_modules(module)

    def run():
        lens.empty_home()
        script = SOURCE / f"tests/fixtures/workloads/job_{job}.py"
        done = lens.run(PYTHON, script, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
        assert_worked(done)
        return done

    first, second = run(), run()
    uses = program_uses(second)
    print(job, dict(program_uses(first)), dict(uses))
    assert uses["hit"] >= least_share * uses.total() > 0, second.evidence()
    for found, expected in zip(results_of(second), results_of(first), strict=True):
        assert math.isclose(found, expected, rel_tol=1e-2)  # Tuned kernels round differently.


def test_relocatable_objects_build_to_the_same_program(plain, lens):
    if not (shutil.which("cmake") and shutil.which("ninja")):
        pytest.skip("needs cmake and ninja")

    def configure(side):
        options = [
            f"-DCMAKE_CUDA_COMPILER={toolkit()}/bin/nvcc",
            f"-DCMAKE_CUDA_ARCHITECTURES={gpu()[1]}",
        ]
        side.run("cmake", "-GNinja", "-S", SOURCE / "tests/fixtures/rdc", "-B", "build", *options)

    def build_and_run(side):
        side.run("ninja", "-C", "build", "clean")
        build = side.run("ninja", "-C", "build")
        assert build.returncode == 0, build.evidence()
        return build, side.run(side.root / "build/program")

    on_both(configure, plain, lens)
    (_, reference), (cold_build, cold) = on_both(build_and_run, plain, lens)
    warm_build, warm = build_and_run(lens)
    assert reference.stdout == "result=2140\n", reference.evidence()
    assert_same_output(cold, reference)
    assert_same_output(warm, reference)
    assert (program_uses(cold_build)["miss"], program_uses(warm_build)["hit"]) == (2, 2)
