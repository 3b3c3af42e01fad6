"""A PTX load that misses says what differs from the nearest earlier one, and no more than is so."""

import json
import re
import subprocess

import pytest
from harness import FAKE, build_setting, files_under
from scripted import HIT, MISS, bypass, fields, outcomes, use

MAX_REGISTERS, OPTIMIZATION_LEVEL = 0, 7
NEVER_SEEN = ("never_seen", None)

LOADER = """
int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuModuleLoadData(void **, const void *);
int main(void)
{
    static const char *const images[] = {IMAGES};
    void *context, *module;
    int result = cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context);
    for (unsigned i = 0; i < sizeof(images) / sizeof(*images); i++)
        result |= cuModuleLoadData(&module, images[i]);
    return result;
}
"""


def causes(run):
    misses = fields(run.events("load"), "miss")
    return [miss and (miss["cause"], miss.get("detail")) for miss in misses]


def registers(image, count):
    return use(image, before=f"option {MAX_REGISTERS} {count}")


def build_and_run(box, *images):
    """Runs a program, always of one name, that holds these images."""
    literals = ", ".join(json.dumps(image.read_text()) for image in images)
    command = [build_setting("CMAKE_C_COMPILER"), "-Wl,--build-id,--allow-shlib-undefined"]
    command += ["-xc", "-", "-xnone", FAKE / "libcuda.so.1", "-o", box.root / "app"]
    subprocess.run(command, input=LOADER.replace("IMAGES", literals), text=True, check=True)
    box.fresh_logs()
    return box.run(box.root / "app")


def test_first_load_is_never_seen_and_a_hit_says_nothing(host, images):
    run = host.unnoticed(f"{use(images.ptx())} {use(images.ptx())}")
    assert (outcomes(run), causes(run)) == ([MISS, HIT], [NEVER_SEEN, None])


def test_unrelated_images_on_the_heap_are_never_seen(host, images):
    run = host.run(f"{use(images.ptx())} {use(images.ptx(factor=5))}")
    assert causes(run) == [NEVER_SEEN] * 2


def test_option_is_named(host, images):
    host.run(registers(images.ptx(), 32))
    [(cause, detail)] = causes(host.run(registers(images.ptx(), 40)))
    assert cause == "option"
    assert re.fullmatch(r"--maxrregcount.40 added; --maxrregcount.32 removed", detail)


def test_nearest_request_wins_over_the_latest(host, images):
    host.run(use(images.ptx()))
    host.run(registers(images.ptx(), 32))
    [(_, detail)] = causes(host.run(use(images.ptx(), before=f"option {OPTIMIZATION_LEVEL} 1")))
    assert re.fullmatch(r"[^;]*1 added", detail)


def test_target_is_named(host, images):
    host.run(use(images.ptx()))
    run = host.run(use(images.ptx()), env={"FAKE_CUDA_DEVICES": "86"})
    assert causes(run) == [("target", "sm_90 -> sm_86")]


def test_compiler_is_named(host, images):
    host.run(use(images.ptx()))
    [(cause, detail)] = causes(
        host.run(use(images.ptx()), env={"LD_LIBRARY_PATH": FAKE / "upgraded"})
    )
    assert cause == "compiler"
    assert re.fullmatch(r"libnvidia-ptxjitcompiler\S+ -> .+", detail)


def test_edited_file_is_a_changed_source_and_another_file_is_not(host, box, images):
    first, second = box.root / "a.ptx", box.root / "b.ptx"
    first.write_bytes(images.ptx().read_bytes())
    host.run(use(first, "cuModuleLoad"))
    first.write_bytes(images.ptx(factor=5).read_bytes())
    second.write_bytes(images.ptx(factor=7).read_bytes())
    run = host.run(f"{use(first, 'cuModuleLoad')} {use(second, 'cuModuleLoad')}")
    assert causes(run) == [("source", f"{first} changed"), NEVER_SEEN]


def test_files_name_is_no_cause(host, box, images):
    copy = box.root / "copy.ptx"
    copy.write_bytes(images.ptx().read_bytes())
    host.run(use(images.ptx(), "cuModuleLoad"))
    run = host.run(use(copy, "cuModuleLoad"), env={"FAKE_CUDA_DEVICES": "86"})
    assert causes(run) == [("target", "sm_90 -> sm_86")]


def test_rebuilt_program_is_a_changed_source(box, images):
    other = images.ptx(body=".visible .entry other() { ret; }\n")
    assert causes(build_and_run(box, images.ptx())) == [NEVER_SEEN]
    changed, added = causes(build_and_run(box, images.ptx(factor=5), other))
    assert (changed[0], added) == ("source", NEVER_SEEN)
    assert re.fullmatch(r"the PTX in app with (scale|idle) changed", changed[1])


def test_images_of_one_build_are_unrelated_though_their_kernels_share_names(box, images):
    assert causes(build_and_run(box, images.ptx(), images.ptx(factor=5))) == [NEVER_SEEN] * 2


def result_file(box, run):
    [path] = box.cache.rglob(run.events("load")[0]["key"])
    return path


def test_result_that_is_gone_was_evicted(host, box, images):
    result_file(box, host.run(use(images.ptx()))).unlink()
    assert causes(host.run(use(images.ptx()))) == [("evicted", None)]


def test_damaged_result_is_not_called_evicted(host, box, images):
    result_file(box, host.run(use(images.ptx()))).write_bytes(b"rubbish")
    assert causes(host.run(use(images.ptx()))) == [("other", "the stored entry was damaged")]


def test_failed_compile_is_not_remembered(host, images):
    host.run(use(images.ptx()), env={"FAKE_CUDA_API_FAILS": 1, "CUDA_CACHE_DISABLE": 1})
    assert causes(host.run(use(images.ptx()))) == [NEVER_SEEN]


def test_threads_that_miss_together_do_not_claim_an_eviction(host, images):
    run = host.run(" ".join([f"thread 512 [ {use(images.ptx())} ]"] * 4) + " join")
    assert NEVER_SEEN in causes(run)
    assert set(causes(run)) <= {NEVER_SEEN, ("concurrent", None), None}


def test_readonly_mode_explains_and_writes_nothing(host, box, images):
    host.run(use(images.ptx()))
    before = {path: path.read_bytes() for path in files_under(box.cache)}
    run = host.run(use(images.ptx()), env={"JITLENS_MODE": "readonly", "FAKE_CUDA_DEVICES": "86"})
    assert (outcomes(run), causes(run)) == (
        [bypass("readonly_mode")],
        [("target", "sm_90 -> sm_86")],
    )
    assert {path: path.read_bytes() for path in files_under(box.cache)} == before


def test_source_digest_follows_the_source_alone(host, images):
    loads = [use(images.ptx()), use(images.ptx(factor=5)), registers(images.ptx(), 32)]
    first, other, again = fields(host.run(" ".join(loads)).events("load"), "source")
    assert first == again != other
    assert re.fullmatch("[0-9a-f]{16}", first)


@pytest.mark.parametrize("loader", ["cuModuleLoadData", "cuModuleLoad"])
def test_notes_are_no_results(host, box, images, loader):
    host.run(use(images.ptx(), loader))
    stats = json.loads(box.tool("cache", "stats", "--json").stdout)
    assert (stats["entries"], stats["hits"], stats["misses"]) == (1, 0, 1)
    assert fields(stats["kinds"], "kind", "bytes") == [("ptx", stats["bytes"])]
    assert stats["bookkeeping"]["entries"] > 0
    assert re.fullmatch(r"Removed 1 entry, .* of bookkeeping\n", box.tool("cache", "clear").stdout)
    assert causes(host.run(use(images.ptx(), loader))) == [NEVER_SEEN]
