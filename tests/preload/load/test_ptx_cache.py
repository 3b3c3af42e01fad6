"""PTX is served from the store, and what is served is what the driver would have made."""

import os
import re

import pytest
from harness import FAKE, SANITIZERS, files_under
from locales import make_locale
from scripted import (
    HIT,
    LIBRARY,
    LOADERS,
    MISS,
    MODULE,
    SASS,
    bypass,
    fields,
    machine_code,
    outcomes,
    use,
)

both_families = pytest.mark.parametrize("loader", [MODULE, LIBRARY])

# CUjit_option
MAX_REGISTERS, THREADS_PER_BLOCK, OPTIMIZATION_LEVEL, TARGET = 0, 1, 7, 9
DEBUG_INFO, LOG_VERBOSE, LINE_INFO, CACHE_MODE, GLOBAL_SYMBOL_COUNT = 11, 12, 13, 14, 19
POSITION_INDEPENDENT, MIN_BLOCKS, MAX_THREADS, LOADER_THREADS = 30, 31, 32, 35


@pytest.mark.parametrize("loader", LOADERS)
def test_miss_then_hit_give_the_drivers_code(host, images, loader):
    script = use(images.fatbin(sass=[80], ptx=[80]), loader)
    cold, warm = host.unnoticed(script), host.unnoticed(script)
    assert (outcomes(cold), outcomes(warm)) == ([MISS], [HIT])
    assert (fields(cold.calls("compile"), "via"), warm.calls("compile")) == (["api"], [])
    for run in cold, warm:
        assert fields(run.calls("load"), "format", "misalignment") == [("cubin", 0)]
    made, served = cold.records("load")[-1], warm.records("load")[-1]
    assert (served["key"], served["compile_ns"]) == (made["key"], made["compile_ns"])


@pytest.mark.parametrize(
    "flag", ["--compress=false", "--compress-all", "--cmdline=--fmad false -O2 "]
)
def test_entry_is_compiled_as_it_was_packed(host, images, flag):
    assert outcomes(host.unnoticed(use(images.fatbin(ptx=[80], flags=[flag])))) == [MISS]


def test_ptx_for_one_architecture_keeps_its_suffix(host, images):
    assert outcomes(host.unnoticed(use(images.ptx("90a")))) == [MISS]


def test_ptx_may_start_with_blank_space(host, images):
    image = images.file(b"\n \t// A comment\n" + images.ptx().read_bytes())
    assert outcomes(host.unnoticed(use(image))) == [MISS]


def test_sass_reaches_the_driver_untouched(host, images):
    run = host.unnoticed(use(images.fatbin(sass=[90], ptx=[80]), LIBRARY, "wrap preserve"))
    assert fields(run.calls("load"), "format", "preserved") == [("wrapper", True)]


def test_key_ignores_other_entries_wrappers_and_log_buffers(host, images):
    loads = [
        use(images.fatbin(ptx=[80])),
        use(images.fatbin(sass=[75, 80], ptx=[75, 80])),
        use(images.fatbin(ptx=[80]), LIBRARY, "wrap"),
        use(images.fatbin(ptx=[80]), before="outputs 200"),
    ]
    assert outcomes(host.unnoticed(" ".join(loads))) == [MISS, HIT, HIT, HIT]


def test_thread_count_reaches_the_compiler_but_not_the_key(host, images):
    filler = "".join(f".visible .entry k{n}() {{ ret; }} // {'x' * 20000}\n" for n in range(40))
    script = use(images.ptx(body=filler))
    (compiled,) = host.unnoticed(script, env={"JITLENS_THREADS": 3}).calls("compile")
    assert re.search(r"-split-compile[= ]3\b", compiled["options"])
    assert outcomes(host.run(script, env={"JITLENS_THREADS": 2})) == [HIT]


def test_compile_stays_within_the_affinity_mask(host, images):
    one_core = {min(os.sched_getaffinity(0))}
    run = host.run(use(images.ptx()), preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert run.records("load")[-1]["threads"] == 1


def test_key_covers_the_source_and_the_entrys_options(host, images):
    files = [
        images.fatbin(ptx=[80]),
        images.fatbin(ptx=[80], factor=5),
        images.fatbin(ptx=[80], flags=["--cmdline=--fmad false "]),
    ]
    run = host.unnoticed(" ".join(map(use, files)))
    assert outcomes(run) == [MISS] * 3
    assert len(set(machine_code(run))) == 3


@pytest.mark.parametrize(
    ("option", "value", "flag"),
    [
        (MAX_REGISTERS, 32, r"-maxrregcount[= ]32"),
        (OPTIMIZATION_LEVEL, 0, r"(-O|--opt-level[= ])0"),
        (DEBUG_INFO, 1, r"-g\b|--device-debug"),
        (LINE_INFO, 1, r"-lineinfo|--generate-line-info"),
        (CACHE_MODE, 1, r"-dlcm[= ]cg"),
        (CACHE_MODE, 2, r"-dlcm[= ]ca"),
        (POSITION_INDEPENDENT, 1, r"--position-independent-code[= ]true"),
        (MIN_BLOCKS, 2, r"--minnctapersm[= ]2"),
        (MAX_THREADS, 128, r"--maxntid[= ]128"),
    ],
)
def test_code_option_reaches_the_compiler_and_the_key(host, images, option, value, flag):
    optioned = use(images.ptx(), before=f"option {option} {value}")
    run = host.unnoticed(f"{use(images.ptx())} {optioned} load {MODULE}")
    assert outcomes(run) == [MISS, MISS, HIT]
    assert re.search(flag, run.calls("compile")[1]["options"])


def test_first_of_a_repeated_option_wins(host, images):
    options = f"option {OPTIMIZATION_LEVEL} 0 option {OPTIMIZATION_LEVEL} 3"
    first_alone = use(images.ptx(), before=f"option {OPTIMIZATION_LEVEL} 0")
    repeated = host.unnoticed(use(images.ptx(), before=options))
    assert outcomes(repeated) == [MISS]
    assert re.findall(r"-O\d", repeated.calls("compile")[0]["options"]) == ["-O0"]
    assert outcomes(host.unnoticed(first_alone)) == [HIT]


def test_key_covers_the_target(host, images):
    script = f"{use(images.ptx())} context 1 load {MODULE} context 2 load {MODULE}"
    run = host.unnoticed(script, env={"FAKE_CUDA_DEVICES": "90,86,90"})
    assert outcomes(run) == [MISS, MISS, HIT]


def test_key_covers_the_compilers_build(host, images):
    upgraded = {"LD_LIBRARY_PATH": FAKE / "upgraded"}
    runs = [host.run(use(images.ptx()), env=env) for env in ({}, upgraded, {}, upgraded)]
    assert [outcomes(run) for run in runs] == [[MISS], [MISS], [HIT], [HIT]]


@both_families
def test_unknown_option_is_a_bypass(host, images, loader):
    optioned = use(images.ptx(), loader, f"option {GLOBAL_SYMBOL_COUNT} 1")
    run = host.unnoticed(f"{use(images.ptx())} {optioned}")
    assert outcomes(run) == [MISS, bypass("unknown_option")]
    assert fields(run.calls("load"), "format", "options")[-1] == ("ptx", 1)


@pytest.mark.parametrize(
    ("options", "result"),
    [
        ("option 99 1", 1),
        (f"option {LOADER_THREADS} 4", 1),
        (f"option {MAX_REGISTERS} 0", 1),
        (f"option {TARGET} 80", 300),
        (f"option {MAX_REGISTERS} 32 null_values", 1),
    ],
)
def test_options_that_the_driver_rejects_still_fail(host, images, options, result):
    run = host.unnoticed(f"{use(images.ptx())} {use(images.ptx(), before=options)}")
    assert run.stdout.endswith(f"{MODULE} {result}\n")


@both_families
def test_the_loaders_thread_count_is_not_in_the_key(host, images, loader):
    optioned = use(images.ptx(), loader, f"option {LOADER_THREADS} 4")
    run = host.unnoticed(f"{use(images.ptx())} {optioned}", env={"FAKE_CUDA_VERSION": 13010})
    assert outcomes(run) == [MISS, HIT]


def test_library_option_without_values_is_served(host, images):
    run = host.unnoticed(use(images.ptx(), LIBRARY, "preserve null_values"))
    assert outcomes(run) == [MISS]


@pytest.mark.parametrize("log_bytes", [0, 20, 500])
@pytest.mark.parametrize("source", ["quiet", "warning", "error"])
@both_families
def test_outputs_are_the_drivers_cold_and_warm(host, images, loader, source, log_bytes):
    image = {
        "quiet": images.ptx(),
        "warning": images.ptx(directives=".minnctapersm 2"),
        "error": images.invalid_ptx(),
    }[source]
    script = f"context 0 image {image} outputs {log_bytes} load {loader} show_outputs"
    assert "wall time positive" in host.unnoticed(script).stdout
    assert outcomes(host.unnoticed(script))[0][1] == ("bypass" if source == "error" else "hit")


@pytest.mark.parametrize(
    ("option", "cold", "warm"),
    [
        (f"{THREADS_PER_BLOCK} 512", bypass("unknown_option"), bypass("unknown_option")),
        (f"{LOG_VERBOSE} 1", MISS, HIT),
    ],
)
def test_option_with_an_output_of_its_own_is_answered(host, images, option, cold, warm):
    script = f"context 0 image {images.ptx()} option {option} outputs 20 load {MODULE} show_outputs"
    assert [outcomes(host.unnoticed(script)) for _ in range(2)] == [[cold], [warm]]


def test_library_without_a_context_is_served_and_none_is_made(host, images):
    script = f"init image {images.ptx()} load {LIBRARY} kernel scale"
    runs = [host.unnoticed(script, env={"FAKE_CUDA_DEVICES": "86,86"}) for _ in range(2)]
    assert [outcomes(run) for run in runs] == [[MISS], [HIT]]
    assert [run.calls("context") for run in runs] == [[], []]


def test_module_without_a_context_fails_as_ever(host, images):
    run = host.unnoticed(f"init image {images.ptx()} load {MODULE}")
    assert run.stdout.endswith(f"{MODULE} 201\n")
    assert run.calls("compile") == run.calls("context") == []


def test_mixed_devices_bypass_libraries_but_not_modules(host, images):
    script = f"{use(images.ptx(), MODULE)} {use(images.ptx(), LIBRARY)}"
    run = host.unnoticed(script, env={"FAKE_CUDA_DEVICES": "90,80"})
    assert outcomes(run) == [MISS, bypass("mixed_devices")]


def test_relocatable_code_is_linked_once_and_keyed_on_every_input(host, images):
    def load(duration):
        return f"{images.relocatable(duration)} preserve load {LIBRARY} kernel caller unload"

    run = host.unnoticed(f"context 0 {load(1)} {load(1)} {load(2)}")
    assert outcomes(run) == [MISS, HIT, MISS]
    assert len(run.calls("link")) == len(set(machine_code(run))) == 2
    assert run.records("load")[-1]["format"] == "relocatable"


def test_link_without_a_context_is_a_bypass(host, images):
    run = host.unnoticed(f"init {images.relocatable()} load {LIBRARY} kernel caller")
    assert outcomes(run) == [bypass("no_context")]
    assert run.calls("context") == []


def test_off_mode_records_and_stores_nothing(host, box, images):
    run = host.unnoticed(use(images.ptx()), env={"JITLENS_MODE": "off"})
    assert fields(run.calls("load"), "format") == ["ptx"]
    assert not run.logs.exists()
    assert not box.cache.exists()


def test_observe_mode_serves_nothing(host, images):
    host.run(use(images.ptx()))
    run = host.unnoticed(use(images.ptx()), env={"JITLENS_MODE": " Observe\r"})
    assert outcomes(run) == [bypass("observe_mode")]
    assert fields(run.calls("load"), "format") == ["ptx"]


def test_readonly_mode_serves_hits_and_leaves_misses_to_the_driver(host, box, images):
    host.run(use(images.ptx()))
    stored = files_under(box.cache)
    script = f"{use(images.ptx())} {use(images.ptx(factor=5))}"
    run = host.unnoticed(script, env={"JITLENS_MODE": "readonly"})
    assert outcomes(run) == [HIT, bypass("readonly_mode")]
    assert fields(run.calls("compile"), "via") == ["entry_point"]
    assert files_under(box.cache) == stored


def test_disabling_the_drivers_cache_leaves_ours_on(host, images):
    run = host.unnoticed(f"repeat 2 [ {use(images.ptx())} ]", env={"CUDA_CACHE_DISABLE": 1})
    assert outcomes(run) == [MISS, HIT]


@pytest.mark.parametrize("loader", LOADERS)
def test_refused_cubin_falls_back_to_the_original(host, images, loader):
    run = host.unnoticed(use(images.fatbin(ptx=[80]), loader), env={"FAKE_CUDA_CUBIN_RESULT": 209})
    assert outcomes(run) == [bypass("cubin_refused")]
    assert fields(run.calls("load"), "api", "format")[-1] == (loader, "fatbin")


def test_refused_cubin_leaves_the_log_buffers_to_the_original(host, images):
    image = images.ptx(directives=".minnctapersm 2")
    script = f"context 0 image {image} outputs 500 load {MODULE} show_outputs"
    assert "warning" in host.unnoticed(script, env={"FAKE_CUDA_CUBIN_RESULT": 209}).stdout


def test_failing_compiler_api_falls_back_to_the_driver(host, images):
    run = host.unnoticed(use(images.ptx()), env={"FAKE_CUDA_API_FAILS": 1})
    assert outcomes(run) == [bypass("compile_failed")]


def test_damaged_store_is_never_served(host, box, images):
    script = use(images.ptx())
    host.run(script)
    for path in files_under(box.cache):
        content = path.read_bytes()
        path.write_bytes(content.replace(b".text.scale", b".text.stale"))
    assert fields(host.unnoticed(script).events("load"), "cache") == ["miss"]
    assert outcomes(host.unnoticed(script)) == [HIT]


def test_served_code_outlives_the_callers_image_and_other_loads(host, images):
    other = f"thread 512 [ repeat 3 [ {use(images.ptx(factor=5), LIBRARY)} ] ] join"
    script = (
        f"context 0 image {images.ptx()} load {LIBRARY} discard_image {other} kernel scale unload"
    )
    assert outcomes(host.unnoticed(script))[0] == MISS


def test_preserved_cubin_stays_intact_until_unload(host, images):
    load = f"image {images.ptx()} preserve load {LIBRARY}"
    others = f"{use(images.ptx(), LIBRARY)} {use(images.ptx(factor=5), LIBRARY)}"
    script = f"context 0 {load} thread 512 [ {others} ] join kernel scale function unload"
    assert [outcomes(host.unnoticed(script))[0] for _ in range(2)] == [MISS, HIT]


@pytest.mark.skipif(bool(SANITIZERS), reason="the sanitizers' allocator holds freed memory back")
@both_families
def test_served_buffers_are_freed_at_unload(host, images, loader):
    image = images.ptx(body=".visible .global .b8 table[1000000] = {1};\n")
    rounds = f"repeat 30 [ load {loader} unload ] show_file /proc/self/status"
    run = host.run(f"context 0 image {image} preserve {rounds} {rounds}")
    before_kib, after_kib = map(int, re.findall(r"VmSize:\s*(\d+)", run.stdout))
    assert outcomes(run).count(HIT) == 59
    assert after_kib - before_kib < 5000


def test_rounding_mode_is_in_the_key(host, images):
    script = use(images.fatbin(ptx=[80]))
    runs = [host.run(f"{mode} {script}") for mode in ("round_down", "", "round_down")]
    assert [outcomes(run) for run in runs] == [[MISS], [MISS], [HIT]]


@pytest.mark.parametrize("needs_link", [False, True])
def test_decimal_point_is_in_the_key(host, box, images, needs_link):
    """NVIDIA's compiler reads the constant 2.5 as 2 where the locale has a decimal comma."""
    make_locale(box.root / "comma", ",")
    make_locale(box.root / "point", ".")
    image = images.relocatable() if needs_link else f"image {images.ptx()}"
    loads = (f"locale {name} load {LIBRARY}" for name in ("comma", "C", "comma", "point"))
    run = host.run(f"context 0 {image} {' '.join(loads)}", env={"LOCPATH": box.root})
    assert outcomes(run) == [MISS, MISS, HIT, HIT]


def test_file_that_claims_to_be_preserved_is_left_to_the_driver(host, images):
    run = host.unnoticed(use(images.fatbin(ptx=[80]), "cuLibraryLoadFromFile", "preserve"))
    assert fields(run.records("load")[-1:], "cache", "reason") == [("bypass", "unknown_option")]


@pytest.mark.parametrize(("entries", "outcome"), [({"ptx": [80]}, MISS), ({"sass": [90]}, SASS)])
def test_large_file_is_judged_like_a_small_one(host, box, images, entries, outcome):
    large = box.root / "large.fatbin"
    large.write_bytes(images.fatbin(**entries).read_bytes() + bytes(1 << 20))
    assert outcomes(host.unnoticed(use(large, "cuModuleLoad"))) == [outcome]


@pytest.mark.parametrize("name", ["CUDA_DEVCODE_PATH", "FINALIZER_USE_LEGACY_ELF_BUILDER"])
def test_variable_that_alters_the_compiler_is_left_to_the_driver(host, images, name):
    host.run(use(images.ptx()))
    run = host.unnoticed(use(images.ptx()), env={name: 1})
    assert fields(run.events("load"), "cache", "reason") == [("bypass", "driver_switch")]
