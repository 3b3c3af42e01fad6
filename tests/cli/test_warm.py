"""`jitlens warm`: what it compiles ahead of time is what a program then hits."""

import json
import os
import shutil
import signal
import zipfile
from pathlib import Path

import pytest
from compilers import compiler_library
from harness import FAKE, HOSTS, TOOL, TOOLKIT, files_under, read_json_lines, wait_for
from locales import make_locale
from nvrtc_script import HIT, KERNEL, MISS, Nvrtc, build, nvrtc_library
from scripted import use
from sharing import finish, ptx_of

UPGRADED = {"LD_LIBRARY_PATH": f"{FAKE}/upgraded:{HOSTS}"}
WITHOUT_DRIVER = {"fake": False, "env": {"CUDA_VISIBLE_DEVICES": ""}}


def warm(box, *arguments, **options):
    return json.loads(box.tool("warm", "--json", *arguments, **options).stdout)


def counts(result):
    return {name: result[name] for name in ("compiled", "cached", "failed") if result[name]}


def load(node, *images, **options):
    node.fresh_logs()
    node.run(HOSTS / "host", *" ".join(map(use, images)).split(), **options)
    return node.outcomes()


def test_folders_and_wheels_are_warmed_once(node, images):
    needing = [images.fatbin(ptx=[80]), images.fatbin(sass=[80], ptx=[75], factor=4), images.ptx()]
    folder = node.root / "site"
    folder.mkdir()
    for path in [*needing[1:], images.fatbin(sass=[90], ptx=[80], factor=5), images.cubin()]:
        shutil.copy(path, folder)
    shutil.copy(needing[2], folder / "twin.ptx")
    with zipfile.ZipFile(folder / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(needing[0], "a/kernels.fatbin")

    assert warm(node, "--dry-run", folder)["waiting"] == 3
    assert not node.cache.exists()
    assert counts(warm(node, folder)) == {"compiled": 3}
    assert counts(warm(node, folder)) == {"cached": 3}
    assert load(node, *needing) == ["local"] * 3


def test_several_architectures(node, images):
    image = images.fatbin(sass=[86], ptx=[80])
    tasks = warm(node, "--arch", "8.0,SM_86", "--arch=90", image)["tasks"]
    assert sorted(task["arch"] for task in tasks) == ["sm_80", "sm_90"]
    assert load(node, image, env={"FAKE_CUDA_DEVICES": 80}) == ["local"]


@pytest.mark.parametrize("limit", ["--jobs=1", "--memory=1M"])
def test_under_a_limit_the_largest_goes_first_and_alone(node, images, limit):
    paths = [images.ptx(directives=" " * 5000 * size) for size in (2, 9, 4)]
    call_log = node.root / "calls"
    env = {"FAKE_CUDA_GATE": node.gate, "FAKE_CUDA_TRACE": call_log}
    process = node.start(TOOL, "warm", limit, *paths, env=env)
    wait_for(lambda: read_json_lines(call_log))
    assert len(files_under(node.cache / "v1/claims")) == 1
    node.gate.touch()
    finish([process])
    listed = json.loads(node.tool("cache", "list", "--json").stdout)["entries"]
    assert [entry["label"] for entry in listed] == [str(paths[i]) for i in (0, 2, 1)]
    assert "split-compile" not in call_log.read_text()


def test_an_interrupted_run_goes_on(node, images):
    paths = [ptx_of(images, variant) for variant in range(3)]
    warm(node, paths[0])
    process = node.start(TOOL, "warm", *paths, env={"FAKE_CUDA_GATE": node.gate})
    wait_for(lambda: files_under(node.cache / "v1/claims"))
    process.terminate()
    assert "Interrupted with 2 to go" in process.communicate()[0]
    assert process.returncode == -signal.SIGTERM
    assert list(node.temp.glob("jitlens*")) == []
    assert counts(warm(node, *paths)) == {"compiled": 2, "cached": 1}


def test_failures_are_listed_and_the_rest_is_stored(node, images):
    odd = node.root / "a\x1b[2J.ptx"
    shutil.copy(images.invalid_ptx(), odd)
    run = node.tool("warm", odd, images.ptx(isa="9.9"), images.ptx(), "--progress", status=1)
    assert "no_such_instruction" in run.stdout and "PTX 9.9 is too new" in run.stdout
    assert "1 compiled, 0 already cached, 2 failed" in run.stdout
    assert "\x1b" not in run.stdout + run.stderr
    crash = warm(node, images.ptx(factor=9), env={"FAKE_CUDA_COMPILE_SIGNAL": 9}, status=1)
    assert "died" in crash["tasks"][0]["cause"]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--replay", "x"],
        ["--jobs=0", "."],
        ["--memory=lots", "."],
        ["--ptxas=/bin/true", "."],
        ["--nvrtc=/bin/true", "."],
    ],
)
def test_bad_usage(node, arguments):
    assert node.tool("warm", *arguments, status=2).stderr.startswith("jitlens: ")


def test_with_no_driver_ptxas_makes_a_seed_for_compatible_reuse(machine, images):
    builder = machine()
    options = {"fake": False, "env": {"CUDA_HOME": TOOLKIT}}
    if builder.tool("doctor", status=None, **options).stdout.count("no NVIDIA driver") == 0:
        pytest.skip("this machine has a real driver")
    assert "--arch" in builder.tool("warm", ptx_of(images), status=2, **options).stderr
    run = builder.tool("warm", "--arch=90", ptx_of(images), **options)
    assert "JITLENS_REUSE=compatible" in run.stdout
    assert machine(seeds=builder.export(), reuse="compatible").work("ptx") == "seed"


def test_replay_for_a_new_driver_and_a_new_gpu(node, images):
    node.run(HOSTS / "host", *use(images.fatbin(ptx=[80]), before="option 0 32").split())
    for env in (UPGRADED, {"FAKE_CUDA_DEVICES": 86}):
        assert counts(warm(node, "--replay", env=env)) == {"compiled": 1}
        node.fresh_logs()
        script = use(images.fatbin(ptx=[80]), before="option 0 32")
        node.run(HOSTS / "host", *script.split(), env=env)
        assert node.outcomes() == ["local"]
    assert warm(node, "--replay", "--arch=75")["tasks"] == []


@pytest.mark.parametrize("how", ["latest", "name", "folder"])
def test_from_run_does_only_what_it_used(node, how):
    node.work("ptx", 1)
    node.work("ptx", 2)
    node.work("ptx", 1, env={"JITLENS_RUN": "mine"})
    which = {"latest": [], "name": ["mine"], "folder": [node.logs]}[how]
    assert counts(warm(node, "--from-run", *which, env=UPGRADED)) == {"compiled": 1}
    assert [node.work("ptx", n, env=UPGRADED) for n in (1, 2)] == ["local", "miss"]


@pytest.mark.extended(sanitized=True)
def test_nvrtc_programs_replay_with_another_release(box):
    (box.root / "inc").mkdir()
    (box.root / "inc/a.h").write_text("template <int N> __global__ void k(int *p) { *p = N; }\n")

    def steps(folder):
        create, *rest = build(
            '#include "a.h"\n#include "b.h"',
            "-Iinc",
            "-arch=sm_80",
            name=box.temp / folder / "k.cu",
            headers={"b.h": KERNEL},
        )
        return [create, ["add", "k<3>"], *rest]

    old, new = (Nvrtc.of_version(box, major) for major in (12, 13))
    assert old.check(steps("tmpaaaaaaaa")) == [MISS]
    options = {"cwd": box.home, **WITHOUT_DRIVER}
    assert counts(warm(box, "--replay", **options)) == {"cached": 1}
    library = compiler_library("nvrtc", 13)
    assert counts(warm(box, "--replay", "--nvrtc", library, **options)) == {"compiled": 1}
    assert new.check(steps("tmpbbbbbbbb")) == [HIT]

    (box.root / "inc/a.h").unlink()
    assert "a.h" in warm(box, "--replay", status=1, **options)["tasks"][0]["cause"]


@pytest.mark.parametrize("kind", ["ptx", "nvrtc"])
def test_inputs_stay_here_unless_asked_for(machine, kind, tmp_path):
    secretive, builder = machine(keep_inputs="off"), machine(remote=tmp_path / "shared")
    for each in (secretive, builder):
        each.work(kind)
    shared = [*files_under(secretive.cache), *files_under(tmp_path / "shared"), builder.export()]
    assert not any(b"aux:input" in path.read_bytes() for path in shared)
    assert "not kept" in secretive.tool("warm", "--from-run", status=1).stdout

    for options in ([], ["--last-run"]):
        importer = machine()
        importer.tool("cache", "import", builder.export("--with-inputs", *options))
        assert warm(importer, "--replay", "--dry-run", env=UPGRADED)["waiting"] == 1


def test_a_hit_keeps_its_input_from_eviction(node):
    node.work("ptx")
    (record,) = node.finished()
    path = node.cache / "v1" / record["input"][:2] / record["input"]
    os.utime(path, (1, 1))
    node.work("ptx")
    assert path.stat().st_mtime > 1


def test_what_does_not_fit_the_store_is_a_failure(machine, images):
    paths = [ptx_of(images, variant) for variant in range(8)]
    result = warm(machine(max_size="200K"), *paths, status=1)
    assert result["compiled"] and "JITLENS_MAX_SIZE" in str(result["tasks"])


def test_a_second_run_uploads_what_the_first_could_not(machine, images, tmp_path):
    (tmp_path / "shared").touch()
    node = machine(remote=tmp_path / "shared")
    assert "stored only here" in node.tool("warm", ptx_of(images), status=1).stdout
    (tmp_path / "shared").unlink()
    assert counts(warm(node, ptx_of(images))) == {"cached": 1}
    assert (
        machine(remote=tmp_path / "shared", reuse="compatible").work("ptx", env=UPGRADED)
        == "remote"
    )


@pytest.mark.parametrize("kind", ["ptx", "nvrtc"])
def test_a_hit_on_an_imported_entry_records_its_input(machine, kind):
    builder, node = machine(), machine()
    builder.work(kind)
    node.tool("cache", "import", builder.export())
    assert node.work(kind) == "local"
    assert len(warm(node, "--replay", "--dry-run")["tasks"]) == 1


@pytest.mark.extended(sanitized=True)
def test_replay_keeps_each_folders_headers_and_variables(box):
    old, new = (Nvrtc.of_version(box, major) for major in (12, 13))

    def steps(folder, temporary):
        name = f"/scratch/{temporary}/k.cu"
        return [["chdir", box.root / folder], *build('#include "v.h"', "-I.", name=name)]

    for folder in ("a", "b"):
        (box.root / folder).mkdir()
        (box.root / folder / "v.h").write_text(f"__global__ void {folder}() {{}}\n")
        assert old.check(steps(folder, "tmpaaaaaaaa"), env={"TMPDIR": "/scratch"}) == [MISS]
    env = {"CUDA_VISIBLE_DEVICES": "", "NVRTC_APPEND_FLAGS": "-DOTHER"}
    warm(box, "--replay", "--nvrtc", new.library, fake=False, env=env)
    for folder in ("a", "b"):
        assert new.check(steps(folder, "tmpbbbbbbbb"), env={"TMPDIR": "/scratch"}) == [HIT]


@pytest.mark.extended(sanitized=True)
@pytest.mark.parametrize(("before", "after"), [(12, "newer"), ("newer", 13)])
@pytest.mark.parametrize("file_name", ["k.cu", "{digest}.cubin.cu"])
@pytest.mark.parametrize("is_written", [False, True])
def test_replay_stands_in_for_a_temporary_folder(box, before, after, file_name, is_written):
    """NVRTC looks at the file and the folder of a program's name. The headers lie in a .venv."""
    header = box.root / ".venv/include/v.h"
    header.parent.mkdir(parents=True)
    header.write_text(KERNEL)
    source = '#include "v.h"\n'

    def run_in(letter, version):
        name = box.temp / f"tmp{letter * 8}" / file_name.format(digest=letter * 40)
        name.parent.mkdir()
        if is_written:
            name.write_text(source)
        outcomes = Nvrtc.of_version(box, version).check(
            build(source, f"-I{header.parent}", name=name)
        )
        shutil.rmtree(name.parent)
        return outcomes

    assert run_in("a", before) == [MISS]
    replay = ["--replay", "--nvrtc", nvrtc_library(after)]
    assert counts(warm(box, *replay, cwd=box.home, **WITHOUT_DRIVER)) == {"compiled": 1}
    assert run_in("b", after) == [HIT]
    header.write_text(KERNEL.replace("3", "4"))
    assert run_in("c", after) == [MISS]


def test_replay_finds_a_library_that_had_a_relative_path(box):
    (box.root / "lib").symlink_to(nvrtc_library().parent)
    nvrtc = Nvrtc(box, Path("lib", nvrtc_library().name))
    assert nvrtc.check(build()) == [MISS]
    assert counts(warm(box, "--replay", cwd=box.home, **WITHOUT_DRIVER)) == {"cached": 1}


@pytest.mark.parametrize("mode", ["round_down", "locale comma"])
def test_ptx_replays_with_the_number_modes_of_its_program(node, images, mode):
    make_locale(node.root / "comma", ",")
    env = {"LOCPATH": node.root}

    def run(mode, env):
        node.fresh_logs()
        node.run(HOSTS / "host", *f"{mode} {use(images.ptx())}".split(), env=env)
        return node.outcomes()

    assert run(mode, env) == ["miss"]
    env |= UPGRADED
    assert counts(warm(node, "--replay", env=env)) == {"compiled": 1}
    assert [run(mode, env), run("", env)] == [["local"], ["miss"]]


@pytest.mark.extended(sanitized=True)
def test_nvrtc_replays_in_the_locale_of_its_program(box):
    make_locale(box.root / "comma", ",")
    old, new = (Nvrtc.of_version(box, major) for major in (12, 13))
    source = '__global__ void scale(float *x) { asm("mul.f32 %0, %0, 2.5;" : "+f"(*x)); }'
    steps = build(source, "-arch=sm_90")
    in_comma = [["set_locale", "comma"], *steps]
    env = {"LOCPATH": box.root, "CUDA_VISIBLE_DEVICES": ""}
    assert old.check(in_comma, env=env) == [MISS]
    replay = ["--replay", "--nvrtc", new.library]
    assert "locale comma" in warm(box, *replay, status=1, **WITHOUT_DRIVER)["tasks"][0]["cause"]
    assert counts(warm(box, *replay, fake=False, env=env)) == {"compiled": 1}
    assert [new.check(in_comma, env=env), new.check(steps)] == [[HIT], [MISS]]


@pytest.mark.extended(sanitized=True)
def test_an_nvrtc_result_that_is_not_kept_is_a_failure(box):
    assert Nvrtc.of_version(box, 12).check(build(KERNEL, "-arch=sm_90")) == [MISS]
    env = {"CUDA_VISIBLE_DEVICES": "", "JITLENS_MAX_SIZE": "130K"}
    result = warm(box, "--replay", "--nvrtc", nvrtc_library(13), fake=False, env=env, status=1)
    assert "entry_too_large" in result["tasks"][0]["cause"]


def test_a_second_replay_uploads_what_the_first_could_not(machine, tmp_path):
    (tmp_path / "shared").touch()
    node = machine(remote=tmp_path / "shared")
    node.work("nvrtc")
    assert "stored only here" in node.tool("warm", "--replay", status=1, **WITHOUT_DRIVER).stdout
    (tmp_path / "shared").unlink()
    assert counts(warm(node, "--replay", **WITHOUT_DRIVER)) == {"cached": 1}
    assert machine(remote=tmp_path / "shared").work("nvrtc") == "remote"


def test_a_damaged_input_is_told_of_and_kept_anew(node):
    node.work("ptx")
    (record,) = node.finished()
    path = node.cache / "v1" / record["input"][:2] / record["input"]
    path.write_bytes(path.read_bytes()[:-20] + bytes(20))
    assert "damaged" in warm(node, "--replay", status=1)["tasks"][0]["cause"]
    node.work("ptx")
    assert counts(warm(node, "--replay", env=UPGRADED)) == {"compiled": 1}


def test_a_program_that_is_tied_to_its_temporary_folder_replays_once(box):
    name = box.temp / "tmpaaaaaaaa/k.cu"
    name.parent.mkdir()
    assert Nvrtc.of_version(box).check(build(KERNEL, "-lineinfo", name=name)) == [MISS]
    name.parent.rmdir()
    assert counts(warm(box, "--replay", **WITHOUT_DRIVER)) == {"compiled": 1}
    assert counts(warm(box, "--replay", **WITHOUT_DRIVER)) == {"cached": 1}


@pytest.mark.extended(sanitized=True)
@pytest.mark.parametrize("is_relative", [False, True])
def test_replay_when_the_working_folder_is_gone(box, is_relative):
    """The headers lie below the folder that `warm` runs in, to which 13.1 would tie a result."""
    old, new = (Nvrtc.of_version(box, version) for version in (13, "newer"))
    first, second = box.root / "first", box.root / "second"
    for folder in (box.root, first):
        (folder / ".venv").mkdir(parents=True)
        (folder / ".venv/v.h").write_text(KERNEL)
    steps = build('#include "v.h"\n', "-I.venv" if is_relative else f"-I{box.root}/.venv")
    assert old.check([["chdir", first], *steps]) == [MISS]
    first.rename(second)
    replay = ["--replay", "--nvrtc", new.library]
    cwd = second if is_relative else box.root
    assert counts(warm(box, *replay, cwd=cwd, **WITHOUT_DRIVER)) == {"compiled": 1}
    assert new.check([["chdir", second], *steps]) == [HIT]


def test_options_as_people_type_them(node, images):
    env = {"PATH": f"/absent:{TOOLKIT}/bin"}
    result = warm(node, "-j2", "--ptxas", "ptxas", images.ptx(), env=env)
    assert (counts(result), result["needs_compatible_reuse"]) == ({"compiled": 1}, True)


def test_replay_says_when_no_input_was_kept(node, images):
    assert load(node, images.ptx(), env={"JITLENS_KEEP_INPUTS": "off"}) == ["miss"]
    assert "no inputs to replay" in node.tool("warm", "--replay", env=UPGRADED).stdout


@pytest.mark.parametrize(("isa", "remedy"), [("9.9", "a newer ptxas"), ("10.0", "a newer driver")])
def test_no_ptxas_is_offered_for_a_later_major_version(node, isa, remedy):
    path = node.root / "new.ptx"
    path.write_text(f".version {isa}\n.target sm_80\n")
    assert remedy in node.tool("warm", path, status=1).stdout
