"""What the log says of each load."""

import re
import shutil

import pytest
from harness import FAKE, HOSTS
from scripted import LIBRARY, LOADERS, MISS, MODULE, SASS, fields, outcomes, use

OBSERVE = {"JITLENS_MODE": "observe"}
both_families = pytest.mark.parametrize("loader", [MODULE, LIBRARY])


def failures(run):
    return fields(run.events("load"), "verdict", "reason")


@pytest.mark.parametrize("loader", LOADERS)
def test_each_loader_gets_each_verdict(host, images, loader):
    files = [
        images.fatbin(sass=[80, 90], ptx=[80]),
        images.fatbin(sass=[80], ptx=[80]),
        images.fatbin(sass=[75, 80]),
        images.fatbin(ptx=[80], isa="9.9"),
        images.invalid_ptx(),
    ]
    run = host.unnoticed(" ".join(use(image, loader) for image in files))
    assert failures(run) == [
        ("sass", None),
        ("ptx_jit", None),
        ("no_binary", "no_matching_entry"),
        ("jit_failed", "ptx_too_new"),
        ("jit_failed", "invalid_ptx"),
    ]


def test_load_names_its_entries_choice_and_device(host, images):
    script = use(images.fatbin(sass=[75, 80], ptx=[80]), before="wrap context 1")
    run = host.unnoticed(script, env={"FAKE_CUDA_DEVICES": "90,86"})
    (load,) = run.records("load")
    arches = fields(load["entries"], "arch")
    assert sorted(arches) == ["compute_80", "sm_75", "sm_80"]
    assert arches[load["chosen"]] == "sm_80"
    assert fields([load], "format", "device", "device_index", "result") == [
        ("fatbin", "sm_86", 1, 0)
    ]
    assert load["elapsed_ns"] > 0


def test_driver_and_its_switches_are_recorded(host, images):
    env = {
        "FAKE_CUDA_DEVICES": "90,80",
        "FAKE_CUDA_DEVICE_NAME": 'A "quoted" GPU',
        "FAKE_CUDA_VERSION": 12080,
        "CUDA_CACHE_DISABLE": 1,
    }
    (driver,) = host.run(use(images.cubin()), env=env).records("driver")
    assert driver["version"] == 12080
    assert (FAKE / "libcuda.so.1").samefile(driver["path"])
    assert driver["devices"] == [
        {"name": 'A "quoted" GPU', "arch": sm} for sm in ("sm_90", "sm_80")
    ]
    assert driver["environment"] == {"CUDA_CACHE_DISABLE": "1"}


@pytest.mark.parametrize("source", ["embedded", "image {file}"])
def test_owner_holds_the_image_or_else_made_the_call(host, images, source):
    load = f"context 0 {source.format(file=images.cubin())} load {MODULE}"
    named = fields(host.unnoticed(f"{load} plugin [ {load} ]").events("load"), "owner")
    assert named == [str(HOSTS / "host"), str(HOSTS / "libhost_plugin.so")]


def owners(run):
    return fields(run.records("load"), "owner")


def test_owner_found_by_a_relative_path_survives_a_change_of_directory(host, box, images):
    (box.root / "my plugins").mkdir()
    plugin = shutil.copy(HOSTS / "libhost_plugin.so", box.root / "my plugins")
    script = f"plugin [ chdir tmp {use(images.cubin())} ]"
    assert owners(host.run(script, env={"LD_LIBRARY_PATH": f"my plugins:{FAKE}"})) == [plugin]


def test_owner_is_named_after_its_file_was_deleted(box, images):
    program = shutil.copy(HOSTS / "host", box.root)
    script = 'exec 3<"$0"; rm "$0"; exec /proc/self/fd/3 "$@"'
    assert owners(box.run("sh", "-c", script, program, *use(images.cubin()).split())) == [program]


def test_owner_is_the_program_that_the_loader_was_told_to_run(box, images):
    loader = re.search(rb"/lib[\w/]*/ld-linux[\w.-]+", (HOSTS / "host").read_bytes()).group()
    run = box.run(loader, HOSTS / "host", *use(images.cubin()).split())
    assert owners(run) == [str(HOSTS / "host")]


@both_families
def test_each_kernel_is_recorded_once_and_a_wrong_name_is_no_verdict(host, images, loader):
    lookups = "kernel scale kernel idle kernel scale kernel misspelt"
    run = host.unnoticed(f"context 0 image {images.cubin()} load {loader} {lookups}")
    expected = [("scale", 0), ("idle", 0), ("misspelt", 500)]
    assert fields(run.records("lookup"), "kernel", "result") == expected
    assert outcomes(run) == [SASS]


def test_deferred_error_comes_with_its_kernel(host, images):
    run = host.unnoticed(use(images.fatbin(sass=[80]), LIBRARY, "wrap preserve"))
    (load,) = run.records("load")
    assert (load["result"], load["deferred"]) == (0, True)
    assert fields(run.records("lookup"), "load", "kernel", "result") == [(load["id"], "scale", 209)]


@pytest.mark.parametrize("lookup", ["kernel scale", "module", "global counter", "managed counter"])
def test_any_lookup_can_bring_the_deferred_error(host, images, lookup):
    script = f"context 0 image {images.cubin()} load {LIBRARY} {lookup}"
    run = host.unnoticed(script, env={"FAKE_CUDA_RESULT": 209})
    assert fields(run.events("load"), "verdict") == ["no_binary"]


def test_kernel_asked_of_a_librarys_module_belongs_to_the_library(host, images):
    run = host.unnoticed(f"context 0 image {images.ptx()} load {LIBRARY} module kernel scale")
    named = [lookup for lookup in run.records("lookup") if "kernel" in lookup]
    assert fields(named, "load", "kernel") == [(run.records("load")[-1]["id"], "scale")]


def test_reused_handle_belongs_to_the_new_load(host, images):
    run = host.unnoticed(f"repeat 4 [ {use(images.cubin())} ]")
    assert fields(run.records("lookup"), "load") == fields(run.records("load"), "id")


@pytest.mark.parametrize(
    ("switch", "verdict"),
    [({"FAKE_CUDA_RESULT": 209}, "no_binary"), ({"FAKE_CUDA_PREFER_PTX": 1}, "ptx_jit")],
    ids=["refuses", "compiles"],
)
@both_families
def test_drivers_answer_beats_the_prediction(host, images, loader, switch, verdict):
    run = host.unnoticed(use(images.fatbin(sass=[90], ptx=[80]), loader), env=switch)
    assert run.records("load")[-1]["predicted"] == "sass"
    assert fields(run.events("load"), "verdict") == [verdict]


def test_drivers_own_failure_is_not_blamed_on_the_image(host, images):
    run = host.unnoticed(use(images.cubin()), env={"FAKE_CUDA_RESULT": 2})
    assert fields(run.events("load"), "reason") == ["driver_error"]


@both_families
def test_driver_compile_is_told_from_its_cache_hit(host, images, loader):
    script = use(images.ptx(), loader)
    first = host.unnoticed(f"{script} {script}", env=OBSERVE)
    assert fields(first.events("load"), "driver_jit") == ["compiled", "cached"]
    second = host.unnoticed(script, env=OBSERVE)
    assert fields(second.events("load"), "driver_jit") == ["cached"]


def test_driver_compile_within_a_lookup_is_seen(host, images):
    run = host.unnoticed(use(images.ptx(), LIBRARY), env={**OBSERVE, "FAKE_CUDA_LAZY": 1})
    assert fields(run.records("lookup"), "driver_jit") == ["compiled"]


def test_a_compile_before_the_first_lookup_may_be_the_librarys(host, images):
    load = f"context 0 image {images.ptx()} load {LIBRARY}"
    env = {**OBSERVE, "FAKE_CUDA_LAZY": 1}
    host.run(f"{load} kernel scale", env=env)
    for between, seen in [("", "cached"), (use(images.ptx(factor=5)), "unknown")]:
        run = host.run(f"{load} thread 512 [ {between} ] join kernel scale", env=env)
        assert run.events("load")[0]["driver_jit"] == seen


@pytest.mark.parametrize("switch", ["CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"])
def test_forced_jit_ignores_sass_in_fatbins(host, images, switch):
    files = images.fatbin(sass=[90], ptx=[80]), images.fatbin(sass=[90]), images.cubin()
    run = host.unnoticed(" ".join(map(use, files)), env={switch: 1})
    assert fields(run.events("load"), "verdict") == ["ptx_jit", "no_binary", "sass"]


@pytest.mark.parametrize(
    ("value", "on"), [(" 1", True), ("1x", True), ("2", False), ("true", False)]
)
def test_switch_is_read_as_the_driver_reads_it(host, images, value, on):
    run = host.unnoticed(use(images.fatbin(sass=[90], ptx=[80])), env={"CUDA_FORCE_PTX_JIT": value})
    assert outcomes(run) == [MISS if on else SASS]


@pytest.mark.parametrize("switch", ["CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"])
@both_families
def test_disabled_jit_is_not_served_from_a_warm_cache(host, images, loader, switch):
    script = use(images.ptx(), loader)
    assert outcomes(host.run(script)) == [MISS]
    assert failures(host.unnoticed(script, env={switch: 1})) == [("jit_failed", "jit_disabled")]


@pytest.mark.parametrize("loader", LOADERS)
def test_bad_images_get_the_drivers_answer(host, images, loader):
    garbage = images.file(b"\x01\x02 no image at all" * 8)
    run = host.unnoticed(f"context 0 load {loader} {use(garbage, loader)}")
    nothing, unknown = failures(run)
    assert nothing in [("unknown", "null_image"), ("unknown", "unreadable_file")]
    assert unknown == ("unknown", "unknown_image")


@pytest.mark.parametrize("loader", ["cuModuleLoad", "cuLibraryLoadFromFile"])
@pytest.mark.parametrize("path", ["absent", "."])
def test_unreadable_file_gets_the_drivers_answer(host, loader, path):
    run = host.unnoticed(f"context 0 path {path} load {loader}")
    assert failures(run) == [("unknown", "unreadable_file")]


@both_families
def test_load_before_init_fails_as_ever_and_spoils_nothing(host, images, loader):
    run = host.unnoticed(f"image {images.ptx()} load {loader} {use(images.ptx(), loader)}")
    assert run.stdout.startswith(f"{loader} 3\n")
    assert outcomes(run)[1:] == [MISS]


def test_machine_without_a_gpu_fails_as_ever(host, images):
    run = host.unnoticed(f"init image {images.ptx()} load {LIBRARY}", env={"FAKE_CUDA_DEVICES": ""})
    assert run.stdout == f"cuInit 100\n{LIBRARY} 3\n"


def test_compiles_and_failures_have_a_stack_that_starts_in_the_caller(host, images):
    files = images.ptx(), images.cubin(80), images.cubin()
    run = host.run(f"plugin [ {' '.join(map(use, files))} {use(images.cubin(80), LIBRARY)} ]")
    compiled, failed, sass, _ = [load for load in run.records("load") if not load.get("pending")]
    for record in compiled, failed, run.records("lookup")[-1]:
        objects = fields(record["stack"], "object")
        assert objects[0] == str(HOSTS / "libhost_plugin.so")
        assert str(HOSTS / "host") in objects
    assert "stack" not in sass
