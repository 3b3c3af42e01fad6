"""Help, suggestions, warnings, the man page, completion, and an installed tree."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from harness import BUILD, HOSTS, SANITIZERS, SOURCE, TOOL, build_setting
from scripted import use

COMMANDS = ["run", "config", "cache", "report", "inspect", "extract", "warm", "diff", "doctor"]


@pytest.mark.parametrize("command", COMMANDS)
def test_examples_use_options_that_the_help_explains(box, command):
    explanation, examples = box.tool(command, "--help").stdout.split("Examples:\n")
    assert examples.startswith(f"  jitlens {command}")
    assert all(option in explanation for option in re.findall(r"--[a-z-]+", examples))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("reprot", "report"), ("Inspect", "inspect"), ("warn", "warm"), ("cache stat", "stats")],
)
def test_a_mistyped_command_gets_a_suggestion(box, typed, meant):
    assert f"did you mean '{meant}'?" in box.tool(*typed.split(), status=2).stderr


def test_a_far_word_gets_none(box):
    assert "did you mean" not in box.tool("frobnicate", status=2).stderr


def test_a_mistyped_variable_is_named_once(box, images):
    env = {"JITLENS_CACHEDIR": "secret", "JITLENS_mode": "off", "JITLENS_OF_SOMEONE_ELSE": 1}
    run = box.tool("run", "-q", HOSTS / "host", *use(images.cubin()).split(), env=env)
    assert run.stderr.splitlines() == [
        "jitlens: JITLENS_CACHEDIR is no setting; did you mean JITLENS_CACHE_DIR?",
        "jitlens: JITLENS_mode is no setting; did you mean JITLENS_MODE?",
    ]


def test_run_warns_of_a_static_program_and_still_runs_it(box):
    build = [build_setting("CMAKE_C_COMPILER"), "-static", "-xc", "-", "-o", box.root / "alone"]
    subprocess.run(build, input=b"int main(void) { return 7; }", check=True)
    run = box.tool("run", "-q", "alone", env={"PATH": f"/none:{box.root}"}, status=7)
    assert "linked statically" in run.stderr
    assert box.tool("run", "-q", "true").stderr == ""


def test_run_warns_of_a_set_user_id_program(box):
    program = shutil.copy(shutil.which("true"), box.root)
    if os.geteuid() != 0:
        pytest.skip("only root can give a file to another user")
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4755)
    assert "set-user-ID" in box.tool("run", "-q", program).stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Moved after its installation."""
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "second place")


@pytest.mark.skipif(bool(SANITIZERS), reason="tests the files of a release")
def test_an_installed_tree_can_be_moved(box, images, installed):
    script = f"repeat 2 [ {use(images.ptx())} ]".split()
    run = box.run(installed / "bin/jitlens", "run", HOSTS / "host", *script, preload=False)
    assert "1 hit, 1 miss" in run.stderr

    page = installed / "share/man/man1/jitlens.1"
    man = box.run("man", "--warnings", "-l", page, preload=False, env={"MANWIDTH": 120})
    assert man.stderr == ""
    assert all(word in man.stdout for word in ["jitlens warm --replay", "JITLENS_MAX_SIZE"])


COMPLETIONS = [
    ("rep", "report"),
    ("cache ver", "verify"),
    ("warm --repl", "--replay"),
    ("run --max-s", "--max-size"),
]


@pytest.mark.parametrize(("typed", "completed"), COMPLETIONS)
def test_bash_completes(box, typed, completed):
    script = (
        f"source {shlex.quote(str(SOURCE))}/tools/cli/shell/jitlens.bash;"
        f"COMP_WORDS=(jitlens {typed});"
        f'COMP_CWORD={len(typed.split())}; _jitlens "$0"; printf "%s\\n" "${{COMPREPLY[@]}}"'
    )
    assert set(box.run("bash", "-c", script, TOOL, preload=False).stdout.split()) == {completed}


@pytest.mark.skipif(bool(SANITIZERS) or not shutil.which("zsh"), reason="needs a plain zsh")
@pytest.mark.parametrize(("typed", "completed"), COMPLETIONS)
def test_zsh_completes(box, typed, completed):
    """Types into a real shell, and has it echo the completed line."""
    (box.home / ".zshrc").write_text("fpath=($SHELL_FILES $fpath); autoload compinit; compinit -u")
    script = (
        f"zmodload zsh/zpty; zpty z zsh -di; zpty -w z $'jitlens {typed}\\t\\C-aecho got$? ';"
        "zpty -r z line '*got0 jitlens*\n'; print -r -- $line"
    )
    env = {"PATH": f"{TOOL.parent}:{os.environ['PATH']}", "SHELL_FILES": SOURCE / "tools/cli/shell"}
    run = box.run("zsh", "-f", "-c", script, preload=False, env={**env, "TERM": "xterm"})
    assert run.stdout.split()[-1] == completed
