"""Life in someone else's process: start, exit, threads, forks, descriptors and limits."""

import signal
from collections import Counter
from itertools import groupby
from pathlib import Path

import pytest
from harness import ENGINE, HOSTS, SANITIZERS, files_under, read_json_lines
from mounts import on_small_disk
from scripted import HIT, LIBRARY, MISS, MODULE, SASS, bypass, fields, machine_code, outcomes, use

NO_BINARY = ("no_binary", "none", "no_matching_entry")


@pytest.fixture
def workload(images):
    """A miss, a hit, SASS and a failure."""
    files = images.fatbin(ptx=[80]), images.fatbin(ptx=[80]), images.cubin(), images.cubin(80)
    return " ".join(
        use(image, loader) for image, loader in zip(files, [MODULE, LIBRARY] * 2, strict=True)
    )


OUTCOMES = [MISS, HIT, SASS, NO_BINARY]


def test_process_without_gpu_work_leaves_no_trace(host, box):
    run = host.run("symbol default puts show_descriptors show_file /proc/self/maps")
    assert "libjitlens.so" in run.stdout
    assert ENGINE.name not in run.stdout
    assert "descriptor " not in run.stdout
    assert run.stderr == ""
    assert sorted(box.root.rglob("*")) == [box.home, box.temp]


def test_shell_with_default_folders_writes_nothing(box):
    env = {"JITLENS_CACHE_DIR": None, "JITLENS_LOG_DIR": None, "JITLENS_MODE": "nonsense"}
    run = box.run("sh", "-c", "echo hello | cat", env=env)
    assert (run.stdout, run.stderr) == ("hello\n", "")
    assert sorted(box.root.rglob("*")) == [box.home, box.temp]


def test_no_descriptor_is_held_between_calls(host, workload):
    assert outcomes(host.unnoticed(f"{workload} show_descriptors")) == OUTCOMES


@pytest.mark.parametrize("moment", ["HOST_CONSTRUCTOR", "HOST_DESTRUCTOR"])
@pytest.mark.parametrize("route", ["linked", "proc_v2"])
def test_loads_outside_main_are_served(host, workload, moment, route):
    env = {moment: f"route {route} {workload}"}
    assert outcomes(host.unnoticed("", program="host_with_library", env=env)) == OUTCOMES


def test_destructor_loads_after_earlier_use(host, workload):
    run = host.unnoticed(workload, program="host_with_library", env={"HOST_DESTRUCTOR": workload})
    assert outcomes(run) == [*OUTCOMES, HIT, *OUTCOMES[1:]]


def test_exit_handler_older_than_the_first_load_is_served(host, workload):
    run = host.unnoticed(f"at_exit [ {workload} ] {workload}")
    assert outcomes(run) == [*OUTCOMES, HIT, *OUTCOMES[1:]]


def test_other_threads_start_no_compile_of_ours_once_exit_has_begun(host, images):
    late = f"thread 512 [ {use(images.ptx(factor=5))} ] join"
    run = host.unnoticed(f"at_exit [ {late} {use(images.ptx(factor=6))} ] {use(images.ptx())}")
    assert outcomes(run) == [MISS, bypass("process_exiting"), MISS]


def test_served_library_is_usable_at_exit(host, images):
    script = f"context 0 image {images.ptx()} preserve load {LIBRARY}"
    run = host.unnoticed(f"{script} at_exit [ kernel scale unload ]")
    assert run.stdout.endswith("cuLibraryUnload 0\n")


def test_threads_race_to_the_first_load(host, images):
    work = f"repeat 5 [ {use(images.ptx(), LIBRARY, 'preserve')} {use(images.cubin())} ]"
    run = host.run(f"repeat 8 [ thread 512 [ {work} ] ] join")
    assert run.stdout.split()[1::2] == ["0"] * 240
    loads = run.events("load")
    assert Counter(fields(loads, "verdict")) == {"ptx_jit": 40, "sass": 40}
    assert set(fields(loads, "cache")) == {"miss", "hit", "none"}
    assert len({load["tid"] for load in run.records("load")}) == 8
    assert len(run.records("process")) == len(run.records("driver")) == 1


@pytest.mark.skipif(bool(SANITIZERS), reason="sanitizers enlarge stack frames")
def test_small_thread_stack_suffices(host, images, workload):
    rest = f"{images.relocatable()} load {LIBRARY} {use(images.invalid_ptx())}"
    run = host.unnoticed(f"thread 64 [ {workload} {rest} ] join")
    assert outcomes(run)[:5] == [*OUTCOMES, MISS]


def test_pending_cancellation_waits_for_the_hosts_own_point(host, workload):
    script = f"thread 512 [ request_cancel {workload} test_cancel ] join {workload}"
    run = host.unnoticed(script, program="host_linked")
    assert "cuLibraryUnload 0\ncleanup ran\nthread cancelled\n" in run.stdout
    assert outcomes(run) == [*OUTCOMES, HIT, *OUTCOMES[1:]]


def test_thread_exit_unwinds_after_a_stack_was_taken(host, workload):
    run = host.unnoticed(f"thread 512 [ {workload} exit_thread ] join")
    assert run.stdout.endswith("cleanup ran\n")
    assert run.records("lookup")[-1]["stack"]


def test_stack_reaches_from_the_call_to_the_start_of_the_program(host, images):
    (load,) = host.run(f"plugin [ {use(images.cubin(80))} ]").records("load")
    objects = [Path(frame["object"]).name for frame in load["stack"]]
    assert [name for name, _ in groupby(objects) if "san.so" not in name] == [
        *["libhost_plugin.so", "host"],
        *["libc.so.6", "host"],
    ]


def test_stack_ends_at_a_return_address_that_leads_nowhere(host, images):
    (load,) = host.unnoticed(f"without_caller [ {use(images.cubin(80))} ]").records("load")
    assert load["stack"][-1] == {"address": 16}


@pytest.mark.parametrize("name", ["mdb_env_open", "ZSTD_decompress"])
def test_dependencies_stay_out_of_the_global_scope(host, workload, name):
    run = host.unnoticed(f"{workload} symbol default {name} symbol default _Unwind_Resume")
    assert f"{name} in nothing" in run.stdout


def test_forked_child_has_a_log_of_its_own(host, images):
    load = use(images.ptx())
    run = host.unnoticed(f"{load} fork [ {load} ] {load}")
    logs = [read_json_lines(path) for path in run.logs.rglob("*.jsonl")]
    parent, child = sorted(logs, key=len, reverse=True)
    assert fields(child, "kind")[:3] == ["process", "driver", "load"]
    assert child[0]["ppid"] == parent[0]["pid"]
    assert Counter(outcomes(run)) == {MISS: 1, HIT: 2}


def test_forked_child_without_gpu_work_writes_no_log(host, images):
    run = host.unnoticed(f"{use(images.cubin())} fork [ show_descriptors ]")
    assert len(run.records("process")) == 1


def test_forked_child_uses_and_unloads_an_inherited_library(host, images):
    finish = "kernel scale unload"
    run = host.unnoticed(
        f"init image {images.ptx()} preserve load {LIBRARY} fork [ {finish} ] {finish}"
    )
    assert "child status 0" in run.stdout
    assert outcomes(run) == [MISS]


@pytest.mark.skipif(bool(SANITIZERS), reason="the sanitizers' allocator is not safe across fork")
def test_fork_amid_loading_threads_does_not_hang(host, images):
    load = f"load {LIBRARY} kernel scale unload"
    threads = f"repeat 2 [ thread 512 [ repeat 300 [ {load} ] ] ]"
    script = f"context 0 image {images.ptx()} {load} {threads} repeat 20 [ fork [ {load} ] ] join"
    assert host.run(script, program="host_linked").stdout.count("child status 0\n") == 20


def test_exec_keeps_both_logs_and_leaks_no_descriptor(host, workload):
    run = host.unnoticed(f"{workload} exec [ show_descriptors {workload} ]")
    assert len(run.records("process")) == 2
    assert outcomes(run) == [*OUTCOMES, HIT, *OUTCOMES[1:]]


def test_log_survives_kill(host, workload):
    assert outcomes(host.run(f"{workload} raise 9", status=-signal.SIGKILL)) == OUTCOMES


def test_kill_within_a_compile_shows_the_load_and_blocks_nobody(host, images):
    script = use(images.ptx())
    killed = host.run(script, env={"FAKE_CUDA_COMPILE_SIGNAL": 9}, status=-signal.SIGKILL)
    assert fields(killed.records("load"), "pending") == [True]
    assert len(killed.events("load")) == 1
    assert outcomes(host.unnoticed(script)) == [MISS]


def test_closed_standard_descriptors_stay_closed(host, workload):
    run = host.run(f"close_from 0 {workload} require_closed")
    assert outcomes(run) == OUTCOMES


def test_host_that_closes_all_descriptors_keeps_its_files(host, box, images, workload):
    own_file = box.root / "own-file"
    own_file.write_text("the host's data")
    again = f"{use(images.ptx(factor=5))} {workload}"
    run = host.unnoticed(f"{workload} close_from 3 occupy {own_file} {again} show_descriptors")
    assert own_file.read_text() == "the host's data"
    assert run.stdout.count("at offset 0\n") == 16
    assert outcomes(run) == [*OUTCOMES, MISS, HIT, *OUTCOMES[1:]]


@pytest.mark.parametrize("limit_bytes", [5000, 10000])
def test_file_size_limit_ends_the_log_with_a_whole_record(host, workload, limit_bytes):
    run = host.unnoticed(f"limit_file_size {limit_bytes} repeat 3 [ {workload} ]")
    assert fields(run.records(), "kind")[-1:] == ["truncated"]
    assert outcomes(run)[0] == bypass("file_size_limit")


@pytest.mark.parametrize("limit_bytes", [0, 100])
def test_file_size_limit_below_one_record_leaves_no_file(host, workload, limit_bytes):
    run = host.unnoticed(f"limit_file_size {limit_bytes} {workload}")
    assert run.logs.is_dir()
    assert files_under(run.logs) == []


def test_load_without_a_free_descriptor_is_logged_at_exit(host, images):
    starved = f"image {images.cubin(80)} limit_descriptors 0 load {MODULE} limit_descriptors 64"
    run = host.run(f"{use(images.cubin())} {starved}", env={"FAKE_CUDA_TRACE": None})
    assert outcomes(run) == [SASS, NO_BINARY]


@pytest.fixture
def unwritable(box):
    """A folder that not even root can make."""
    (box.root / "a-file").touch()
    return box.root / "a-file/folder"


def test_unwritable_store_leaves_the_compile_to_the_driver(host, images, unwritable):
    run = host.unnoticed(use(images.ptx()), env={"JITLENS_CACHE_DIR": unwritable})
    assert outcomes(run) == [bypass("store_unwritable")]
    assert fields(run.calls("compile"), "via") == ["entry_point"]


def test_unwritable_log_folder_still_caches(host, images, unwritable):
    env = {"JITLENS_LOG_DIR": unwritable}
    assert len(host.unnoticed(use(images.ptx()), env=env).calls("compile")) == 1
    assert host.unnoticed(use(images.ptx()), env=env).calls("compile") == []


@pytest.mark.parametrize("size_kib", [4, 16, 40])
def test_full_disk_changes_nothing(host, box, images, size_kib):
    disk = box.root / "disk"
    script = " ".join(use(images.ptx(factor=factor), LIBRARY) for factor in [*range(8)] * 2)
    env = {"JITLENS_CACHE_DIR": disk / "cache", "JITLENS_LOG_DIR": disk / "logs"}
    run = box.run(
        *on_small_disk(box, f"size={size_kib}k"), HOSTS / "host", *script.split(), env=env
    )
    plain = host.plain(script)
    assert (run.stdout, run.stderr) == (plain.stdout, plain.stderr)
    assert machine_code(run) == machine_code(plain)


@pytest.fixture
def large_load(images):
    """Its cubin has a megabyte."""
    return use(images.ptx(body=".visible .global .b8 table[1000000] = {1};\n"))


def require_left_to_the_driver(run, reason):
    """Of three loads, only the first is compiled in vain."""
    assert outcomes(run) == [("ptx_jit", "miss", reason), bypass(reason), bypass(reason)]
    assert fields(run.events("load"), "driver_jit") == [None, "compiled", "cached"]


@pytest.mark.parametrize(
    ("reason", "limit", "env"),
    [
        ("entry_too_large", "", {"JITLENS_MAX_SIZE": "500K"}),
        ("file_size_limit", "limit_file_size 500000", {}),
    ],
)
def test_result_over_a_limit_is_left_to_the_driver_until_it_fits(
    host, large_load, reason, limit, env
):
    require_left_to_the_driver(host.run(f"{limit} repeat 3 [ {large_load} ]", env=env), reason)
    with_room = host.run(f"repeat 2 [ {large_load} ]")
    assert fields(with_room.events("load"), "tier") == ["nvidia", "local"]


def test_result_larger_than_the_free_space_is_left_to_the_driver(box, large_load):
    script = f"repeat 3 [ {large_load} ]".split()
    env = {"JITLENS_CACHE_DIR": box.root / "disk/cache"}
    run = box.run(*on_small_disk(box, "size=800k"), HOSTS / "host", *script, env=env)
    require_left_to_the_driver(run, "store_full")


def test_relative_folders_survive_a_change_of_directory(host, box, images):
    env = {"JITLENS_CACHE_DIR": "store", "JITLENS_LOG_DIR": "events"}
    host.unnoticed(f"{use(images.ptx())} chdir tmp {use(images.ptx())}", env=env)
    assert fields(box.events("load", box.root / "events"), "cache") == ["miss", "hit"]
    assert list(box.temp.iterdir()) == []


@pytest.mark.parametrize("name", ["JITLENS_MODE", "JITLENS_THREADS"])
def test_bad_setting_warns_once_and_takes_the_default(host, workload, name):
    run = host.run(workload, env={name: "nonsense", "JITLENS_NOTICES": "off"})
    (warning,) = run.stderr.splitlines()
    assert name in warning
    assert outcomes(run) == OUTCOMES
