"""Every way to the driver is seen, and the dynamic linker works as before for all else."""

import pytest
from harness import FAKE, toolkit_library
from scripted import HIT, LIBRARY, LOADERS, MISS, MODULE, SASS, fields, outcomes, use

DYNAMIC_ROUTES = ["handle", "development_link", "default", "proc", "proc_v2", "proc_per_thread"]
OLD_DRIVER = {"LD_LIBRARY_PATH": FAKE / "old", "FAKE_CUDA_VERSION": 11080}


def every_loader(images):
    return " ".join(use(images.fatbin(ptx=[80]), loader) for loader in LOADERS)


def require_every_loader_served(run):
    assert fields(run.events("load"), "api") == LOADERS
    assert outcomes(run) == [MISS] + [HIT] * (len(LOADERS) - 1)
    assert fields(run.records("lookup"), "kernel") == ["scale"] * len(LOADERS)


@pytest.mark.parametrize("route", DYNAMIC_ROUTES)
def test_driver_found_at_run_time_is_seen(host, images, route):
    require_every_loader_served(host.unnoticed(f"route {route} {every_loader(images)}"))


@pytest.mark.parametrize("route", ["linked", "default", "proc_v2"])
@pytest.mark.parametrize("program", ["host_linked", "host_with_library"])
def test_linked_driver_is_seen(host, images, program, route):
    run = host.unnoticed(f"route {route} {every_loader(images)}", program=program)
    require_every_loader_served(run)


@pytest.mark.parametrize("route", ["linked", "default", "handle"])
def test_driver_of_a_local_plugin_is_seen(host, images, route):
    require_every_loader_served(host.unnoticed(f"plugin [ route {route} {every_loader(images)} ]"))


def test_handles_pass_between_routes(host, images):
    script = f"context 0 image {images.ptx()} route proc_v2 load {LIBRARY} "
    run = host.unnoticed(
        script + "route linked kernel scale route handle unload", program="host_linked"
    )
    assert fields(run.records("lookup"), "kernel") == ["scale"]


def test_next_and_default_follow_the_caller(host):
    # Only the plug-in's own scope holds script_main; after the plug-in comes the driver.
    lookups = "symbol default script_main symbol next script_main symbol next cuDeviceGet"
    lines = host.unnoticed(
        f"{lookups} plugin [ {lookups} ] symbol next fopen64"
    ).stdout.splitlines()
    assert [line.split()[2] for line in lines[:6]] == [
        *["nothing,"] * 3,
        *["libhost_plugin.so,", "nothing,", "libcuda.so.1,"],
    ]


@pytest.mark.parametrize("scope", ["default", "next", "libm.so.6"])
@pytest.mark.parametrize(
    "name",
    ["cuModuleLoadData", "cuGetProcAddress_v2", "nvrtcCompileProgram", "__cudaRegisterFatBinary"],
)
def test_absent_library_stays_absent(host, scope, name):
    assert f"{name} in nothing" in host.unnoticed(f"symbol {scope} {name}").stdout


@pytest.mark.parametrize("scope", ["libcuda.so.1", "default"])
@pytest.mark.parametrize("name", ["cuLibraryLoadData", "cuGetProcAddress_v2"])
def test_symbol_that_an_old_driver_lacks_gets_no_wrapper(host, scope, name):
    run = host.unnoticed(f"route default init symbol {scope} {name}", env=OLD_DRIVER)
    assert f"{name} in nothing" in run.stdout


def test_old_driver_is_observed_and_compiles_for_itself(host, images):
    run = host.unnoticed(use(images.ptx(isa="7.8")), env=OLD_DRIVER)
    assert outcomes(run) == [("ptx_jit", "bypass", "compiler_unavailable")]


@pytest.mark.parametrize(
    ("name", "version", "found_in"),
    [
        ("cuLibraryLoadData", 11080, "nothing"),
        ("cuNoSuchFunction", 12000, "nothing"),
        ("cuModuleLoadData", 99999, "nothing"),
        ("cuDeviceGet", 12000, "libcuda.so.1"),
        ("cuModuleLoadData", 99000, "libcuda.so.1"),
    ],
    ids=["too_early", "unknown", "beyond_the_driver", "not_hooked", "unknown_signature"],
)
def test_proc_address_keeps_the_drivers_answer(host, name, version, found_in):
    run = host.unnoticed(f"proc {name} {version}", env={"FAKE_CUDA_VERSION": 99000})
    assert f"{name} in {found_in}," in run.stdout


def test_finding_a_hooked_symbol_leaves_no_dlerror(host):
    nvrtc = toolkit_library("nvrtc")
    script = f"fail_dlopen symbol libcuda.so.1 {MODULE} symbol {nvrtc} nvrtcCompileProgram"
    assert host.run(script).stdout.count(", no error") == 2


def around_each_call(images, before, after):
    """Covers the first call of all, a miss, a hit and a failure."""
    script = ["context 0"]
    for image in images.cubin(), images.ptx(), images.ptx(), images.cubin(80):
        script.append(f"image {image}")
        for call in f"load {LIBRARY}", "kernel scale", "unload":
            script += [before, call, after]
    return " ".join(script)


def test_errno_is_kept(host, images):
    run = host.unnoticed(
        around_each_call(images, "set_errno 77", "show_errno"), program="host_linked"
    )
    assert run.stdout.count("errno 77") == 12
    assert outcomes(run)[:3] == [SASS, MISS, HIT]


def test_no_dlerror_is_left_behind(host, images):
    run = host.unnoticed(around_each_call(images, "", "show_dlerror"), program="host_linked")
    assert run.stdout.count("dlerror none") == 12


def test_pending_dlerror_is_kept(host, images):
    script = around_each_call(images, "fail_dlopen", "show_dlerror")
    host.plain(script, program="host_linked")  # The driver's own compile would clear the error.
    run = host.unnoticed(script, program="host_linked")
    assert run.stdout.count("dlerror libabsent.so") == 12
