"""Header-exact keys, through the real NVRTC. Every compile is compared with one without jitlens."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from harness import SOURCE, build_setting, files_under
from nvrtc_script import VERSIONS, nvrtc_library

JOBS = SOURCE / "tests/hosts/nvrtc_jobs.py"
KERNEL = '\nextern "C" __global__ void k(int *out) { *out = VALUE; }\n'
SETTLING_S = 3.1


def job(prelude='#include "value.h"', *options, name="k.cu"):
    return {"source": prelude + KERNEL, "name": name, "options": ["-Ifirst", "-Iinc", *options]}


def resolves_paths(library):
    """Whether it is NVRTC 13.1 or later, by the name of the builtins beside it."""
    builtins = next(library.parent.glob("libnvrtc-builtins.so.*.*"))
    return [int(number) for number in builtins.name.split(".")[-2:]] >= [13, 1]


class Project:
    def __init__(self, box, library):
        self.box = box
        self.library = library
        self.resolves_paths = resolves_paths(library)
        self.header = self.write("inc/value.h", "#define VALUE 1\n")

    def write(self, name, text):
        path = self.box.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def events(self, *jobs, env=None, launcher=(), **options):
        # A sanitizer's dlopen wrapper loses the RUNPATH by which NVRTC finds its builtins.
        options["env"] = {"LD_LIBRARY_PATH": self.library.parent, **(env or {})}
        command = [*launcher, sys.executable, "-S", JOBS, self.library, *map(json.dumps, jobs)]
        real = json.loads(self.box.run(*command, preload=False, fake=False, **options).stdout)
        assert [result["status"] for result in real] == [0] * len(jobs), real
        self.box.fresh_logs()
        run = self.box.run(*command, fake=False, **options)
        assert json.loads(run.stdout) == real
        return run.events("compile")

    def outcome(self, work=None, **options):
        (event,) = self.events(work or job(), **options)
        return event["cache"]


@pytest.fixture(params=VERSIONS)
def project(request, box):
    return Project(box, nvrtc_library(request.param))


def test_content_decides(project):
    assert project.outcome() == "miss"
    project.write("inc/unused.h", "#error never read\n")
    project.header.unlink()
    project.write("inc/value.h", "#define VALUE 1\n")
    assert project.outcome() == "hit"
    project.write("inc/value.h", "#define VALUE 2\n")
    assert project.outcome() == "miss"
    project.write("inc/value.h", "#define VALUE 1\n")
    assert project.outcome() == "hit"


def test_settled_header_is_trusted_by_stat_until_edited(project):
    def opens_header():
        calls = project.box.root / "calls"
        strace = ["strace", "-f", "-e", "trace=open,openat", "-o", calls]
        command = [*strace, sys.executable, "-S", JOBS, project.library, json.dumps(job())]
        project.box.run(*command, fake=False, env={"LD_LIBRARY_PATH": project.library.parent})
        return 'inc/value.h"' in calls.read_text()

    if not shutil.which("strace"):
        pytest.skip("needs strace")
    assert project.outcome() == "miss"
    os.utime(project.header)
    time.sleep(SETTLING_S)
    stored = [path.read_bytes() for path in files_under(project.box.cache)]
    assert project.outcome(env={"JITLENS_MODE": "readonly"}) == "hit"
    assert [path.read_bytes() for path in files_under(project.box.cache)] == stored
    assert opens_header()
    assert not opens_header()

    before = project.header.stat()
    project.write("inc/value.h", "#define VALUE 2\n")
    os.utime(project.header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.outcome() == "miss"


@pytest.mark.parametrize("shadow", ["value.h", "first/value.h"])
def test_shadowing_header_misses(project, shadow):
    assert project.outcome() == "miss"
    path = project.write(shadow, "#define VALUE 2\n")
    assert project.outcome() == "miss"
    path.unlink()
    assert project.outcome() == "hit"


def test_folder_in_a_headers_place(project):
    folder = project.box.root / "first/value.h"
    folder.mkdir(parents=True)
    assert [project.outcome(), project.outcome()] == ["miss", "hit"]
    folder.rmdir()
    folder.write_text("#define VALUE 2\n")
    assert project.outcome() == "miss"


@pytest.fixture
def as_user():
    """Starts a command to which permissions apply."""
    if os.geteuid():
        return []
    launcher = ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override,-dac_read_search"]
    if not shutil.which("setpriv") or subprocess.run([*launcher, "true"], check=False).returncode:
        pytest.skip("needs setpriv")
    return launcher


def test_closed_folder_counts_as_empty(project, as_user):
    shadow = project.write("first/value.h", "#define VALUE 2\n")
    shadow.parent.chmod(0)
    closed = [project.outcome(launcher=as_user) for _ in range(2)]
    shadow.parent.chmod(0o700)
    assert [*closed, project.outcome(launcher=as_user)] == ["miss", "hit", "miss"]


def test_header_that_cannot_be_read_is_not_stored(project, as_user):
    project.write("first/value.h", "#define VALUE 2\n").chmod(0)
    (event,) = project.events(job(), launcher=as_user)
    assert event["reason"] == "special_file"


def test_has_include_sees_an_empty_file(project):
    work = job("#if __has_include(<flag.h>)\n#define VALUE 1\n#else\n#define VALUE 2\n#endif")
    assert project.outcome(work) == "miss"
    project.write("inc/flag.h", "")
    assert [project.outcome(work), project.outcome(work)] == ["miss", "hit"]


def test_pragma_once_sees_through_links(project):
    text = "#pragma once\n+ 1\n"
    original = project.write("inc/a.h", text)
    other = original.with_name("b.h")
    other.symlink_to("a.h")
    work = job('const int VALUE = 0\n#include "a.h"\n#include "b.h"\n;')
    assert project.outcome(work) == "miss"
    other.unlink()
    other.write_text(text)
    assert project.outcome(work) == "miss"
    other.unlink()
    os.link(original, other)
    assert project.outcome(work) == "hit"


def test_relative_paths_follow_the_working_folder(project):
    assert project.outcome() == "miss"
    project.write("same/inc/value.h", "#define VALUE 1\n")
    project.write("other/inc/value.h", "#define VALUE 2\n")
    in_copy = "miss" if project.resolves_paths else "hit"
    assert project.outcome(cwd=project.box.root / "same") == in_copy
    assert project.outcome(cwd=project.box.root / "other") == "miss"
    assert project.outcome() == "hit"


def test_header_in_another_working_folder_shadows(project):
    def outcome(folder):
        return project.outcome(work, cwd=project.box.root / folder)

    work = job('#include "value.h"', f"-I{project.header.parent}")
    project.write("empty/unused.h", "")
    project.write("other/first/value.h", "#define VALUE 2\n")
    assert [outcome("home"), outcome("empty"), outcome("other")] == ["miss", "hit", "miss"]


@pytest.mark.extended(sanitized=True)
def test_miss_names_the_working_folder(box):
    project = Project(box, nvrtc_library("newer"))
    project.write("other/inc/value.h", "#define VALUE 2\n")
    project.events(job())
    project.write("inc/value.h", "#define VALUE 3\n")
    (event,) = project.events(job(), cwd=box.root / "other")
    assert event["miss"] == {"cause": "other", "detail": "working folder"}


def test_relative_path_into_a_temporary_folder_does_not_move(project):
    fixed = project.write("tmp/tmpaaaaaaaa/inc/value.h", "#define VALUE 5\n")
    project.write("tmp/tmpbbbbbbbb/inc/value.h", "#define VALUE 5\n")

    def outcome(folder):
        name = str(project.box.temp / folder / "k.cu")
        return project.outcome(job(name=name), cwd=fixed.parent.parent)

    assert outcome("tmpaaaaaaaa") == "miss"
    fixed.write_text("#define VALUE 6\n")
    assert outcome("tmpbbbbbbbb") == "miss"


def test_debug_builds_depend_on_mtimes(project):
    work = job('#include "value.h"', "-lineinfo")
    assert [project.outcome(work), project.outcome(work)] == ["miss", "hit"]
    os.utime(project.header, (1000, 1000))
    assert project.outcome(work) == "miss"


def test_header_beside_a_program_in_a_temporary_folder(project):
    def outcome(folder, value):
        project.write(f"tmp/{folder}/value.h", f"#define VALUE {value}\n")
        source = project.write(f"tmp/{folder}/k.cu", job()["source"])
        return project.outcome(job(name=str(source)))

    assert outcome("tmpaaaaaaaa", 5) == "miss"
    assert outcome("tmpbbbbbbbb", 5) == "hit"
    assert outcome("tmpcccccccc", 6) == "miss"


def test_fixed_path_into_a_temporary_folder_does_not_move(project):
    fixed = project.write("tmp/tmpaaaaaaaa/fixed.h", "#define VALUE 5\n")
    decoy = project.write("tmp/tmpbbbbbbbb/fixed.h", "#define VALUE 5\n")
    project.write("inc/value.h", "#include <tmpaaaaaaaa/fixed.h>\n")

    def outcome(beside):
        name = str(beside.with_name("k.cu"))
        return project.outcome(job('#include "value.h"', f"-I{project.box.temp}", name=name))

    assert outcome(fixed) == "miss"
    fixed.write_text("#define VALUE 6\n")
    assert outcome(decoy) == "miss"


@pytest.mark.parametrize(("include", "option"), [("src/fixed.h", "-I{top}"), ("fixed.h", "-Isrc")])
def test_fixed_path_into_a_folder_with_a_short_name_does_not_move(project, include, option):
    fixed = project.write("tmp/one/src/fixed.h", "#define VALUE 5\n")
    decoy = project.write("tmp/two/src/fixed.h", "#define VALUE 5\n")
    top = fixed.parent.parent

    def outcome(beside):
        name = str(beside.with_name("k.cu"))
        work = job(f"#include <{include}>", option.format(top=top), name=name)
        return project.outcome(work, cwd=top)

    assert outcome(fixed) == "miss"
    fixed.write_text("#define VALUE 6\n")
    assert outcome(decoy) == "miss"


def test_name_that_is_too_long_for_a_file_hits(project):
    work = job(name="kernel<" + "int, " * 60 + "int>")
    assert [project.outcome(work), project.outcome(work)] == ["miss", "hit"]


def test_flags_from_the_environment_count(project):
    work = job("#ifndef VALUE\n#define VALUE 1\n#endif")
    assert project.outcome(work) == "miss"
    assert project.outcome(work, env={"NVRTC_APPEND_FLAGS": "-DVALUE=2"}) != "hit"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("#define VALUE sizeof(__DATE__)\n", "uses_clock"),
        ("#define VALUE sizeof(__TI\\\nME__)\n", "uses_clock"),
        ('#if __has_include("/dev/null")\n#endif\n#define VALUE 1\n', "special_file"),
    ],
)
def test_what_no_key_covers_is_not_stored(project, text, reason):
    project.write("inc/value.h", text)
    for _ in range(2):
        (event,) = project.events(job())
        assert event["cache"] != "hit"
        assert event["reason"] == reason


STAND_IN = """#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
void *read_elsewhere(void *path) { return fopen(path, "r"); }
int nvrtcVersion(int *major, int *minor) { *major = 99; *minor = 0; return 0; }
int nvrtcCreateProgram(void **program) { *program = program; return 0; }
int nvrtcCompileProgram(void) { pthread_t thread; ACTION; return 0; }
#define OUTPUT(name) int nvrtcGet##name(void *program, char *out) { return *out = 0; } \\
    int nvrtcGet##name##Size(void *program, size_t *size) { *size = 1; return 0; }
OUTPUT(PTX) OUTPUT(CUBIN) OUTPUT(LTOIR) OUTPUT(OptiXIR) OUTPUT(ProgramLog)
"""


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        ('fopen("inc/value.h", "r")', None),
        ('fopen("made", "w")', "writes_files"),
        ('mkdir("made", 0700)', "writes_files"),
        ('opendir("inc")', "untraced_access"),
        (
            'pthread_create(&thread, 0, read_elsewhere, "inc/value.h"); pthread_join(thread, 0)',
            "untraced_access",
        ),
    ],
)
def test_compiler_that_uses_files_in_other_ways_is_not_stored(box, action, reason):
    """No released NVRTC does these things, so a few lines stand for a later one."""
    library = box.root / "libnvrtc.so.99"
    flags = ["-shared", "-fPIC", "-Wl,--build-id", f"-DACTION={action}"]
    command = [build_setting("CMAKE_C_COMPILER"), *flags, "-xc", "-", "-o", library]
    subprocess.run(command, input=STAND_IN, text=True, check=True)
    shutil.copy(library, box.root / "libnvrtc-builtins.so.99.0")
    project = Project(box, library)
    events = project.events(job()) + project.events(job())
    expected = [("bypass", reason)] * 2 if reason else [("miss", None), ("hit", None)]
    assert [(event["cache"], event.get("reason")) for event in events] == expected


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["-Xcudafe=--trace_includes"], "compiler_printed"),
        (["-Xnvvm=-Xopt", "-Xnvvm=-debug-pass=Arguments"], "lasting_option"),
    ],
)
def test_what_the_compiler_prints_is_printed_each_time(project, options, reason):
    box = project.box
    work = job('#include "value.h"', *options)
    command = [sys.executable, "-S", JOBS, project.library, json.dumps(work)]
    env = {"LD_LIBRARY_PATH": project.library.parent}
    real = box.run(*command, env=env, fake=False, preload=False)
    assert real.stderr
    for _ in range(2):
        run = box.run(*command, env=env, fake=False)
        assert (run.stdout, run.stderr) == (real.stdout, real.stderr)
    assert [event["reason"] for event in box.events("compile")] == [reason] * 2


def test_makes_job_server_keeps_the_hit(project):
    """NVRTC reads MAKEFLAGS from 13.1 on, as it makes a cubin."""
    cubin = job('#include "value.h"', "-arch=sm_90")
    for fifo, outcome in (("a", "miss"), ("b", "hit")):
        flags = f"-j2 --jobserver-auth=fifo:{project.box.root / fifo}"
        assert project.outcome(cubin, env={"MAKEFLAGS": flags}) == outcome


def test_comment_about_the_clock_still_hits(project):
    project.write("inc/value.h", "// No __DATE__ or __TIME__ here.\n#define VALUE 1\n")
    assert [project.outcome(), project.outcome()] == ["miss", "hit"]


def test_threads_keep_their_dependencies_apart(project):
    def outcomes():
        return sorted(event["cache"] for event in project.events(*jobs))

    jobs = [job(f'#include "v{i}.h"') for i in range(6)]
    for i in range(6):
        project.write(f"inc/v{i}.h", f"#define VALUE {i}\n" + "// padding\n" * 20000)
    assert outcomes() == ["miss"] * 6
    project.write("inc/v3.h", "#define VALUE 9\n")
    assert outcomes() == ["hit"] * 5 + ["miss"]
