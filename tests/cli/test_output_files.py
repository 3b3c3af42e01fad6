"""A command's output never destroys a file of the user's."""

import os
import resource
import subprocess

import pytest
from harness import TOOL

COMMANDS = {"seed": "cache export --last-run", "page": "report --html", "trace": "report --trace"}
USERS_FILES = {
    "train.py": b"print('JITLENSS')\n",
    "k.ptx": b".version 8.0\n",
    "index.html": b"<!doctype html>\n<title>Mine</title>\n",
    "profile.json": b'{"traceEvents":[]}',
    "blank": b"\n",
}


@pytest.fixture(params=COMMANDS)
def write(request, node):
    """Runs one of the commands, on the path that it is given."""
    node.work("ptx")
    words = COMMANDS[request.param].split()

    def run(*arguments, **options):
        return node.tool(*words, *arguments, **options)

    run("expected")
    run.kind, run.words = request.param, words
    run.expected = (node.root / "expected").read_bytes()
    return run


def test_another_kind_of_file_is_replaced_only_by_force(node, write):
    files = {**USERS_FILES, "log": next(node.logs.iterdir()).read_bytes()}
    for kind in COMMANDS.keys() - {write.kind}:
        node.tool(*COMMANDS[kind].split(), kind)
        files[kind] = (node.root / kind).read_bytes()
    for name, content in files.items():
        path, link = node.root / name, node.root / f"{name}.link"
        path.write_bytes(content)
        link.symlink_to(path)
        for each in path, link:
            assert "--force replaces it" in write(each, status=2).stderr
        assert path.read_bytes() == content
        write(link, "--force")
        assert path.read_bytes() == write.expected


def test_its_own_kind_and_an_empty_file_are_replaced(node, write):
    path = node.root / "out"
    for content in b"", write.expected + b"more":
        path.write_bytes(content)
        write(path)
        assert path.read_bytes() == write.expected


def test_a_failed_write_loses_nothing(node, write):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    path = node.root / "home/out"
    path.write_text("mine")
    before = set(node.home.iterdir())
    assert "File too large" in write(path, "--force", preexec_fn=limit, status=2).stderr
    assert (path.read_text(), set(node.home.iterdir())) == ("mine", before)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_standard_output_gets_the_output_alone(node, write, name):
    environment = node.environment(preload=False)
    assert subprocess.check_output([TOOL, *write.words, name], env=environment) == write.expected
    path = node.root / "appended"
    path.write_text("mine")
    with path.open("a") as appended:
        write(name, stdout=appended)
    assert path.read_bytes() == b"mine" + write.expected


def test_a_named_pipe_is_written(node, write):
    pipe, copy = node.root / "pipe", node.root / "copy"
    os.mkfifo(pipe)
    with subprocess.Popen(["cp", pipe, copy]):
        write(pipe)
    assert copy.read_bytes() == write.expected
