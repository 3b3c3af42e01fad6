"""The settings, as `jitlens config` shows them, and the frame of the tool."""

import json
import os
import signal

import pytest

UNSET = {"JITLENS_CACHE_DIR": None, "JITLENS_LOG_DIR": None}
PRIVATE = f"jitlens-{os.geteuid()}"


def load(box, **env):
    run = box.tool("config", "--json", env={**UNSET, **env})
    return {row["name"]: row for row in json.loads(run.stdout)["settings"]}, run.stderr


def folders(box, **env):
    rows, stderr = load(box, **env)
    assert stderr == ""
    return rows["JITLENS_CACHE_DIR"]["value"], rows["JITLENS_LOG_DIR"]["value"]


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("JITLENS_MODE", "\ufeff Observe\r\n", "observe"),
        ("JITLENS_MODE", '"READ-ONLY"\r', "readonly"),
        ("JITLENS_THREADS", " '12' ", "12"),
        ("JITLENS_THREADS", "Auto", "auto"),
        ("JITLENS_CACHE_DIR", "~/my cache/", "{root}/home/my cache"),
        ("JITLENS_LOG_DIR", "./a//b\r", "{root}/a/b"),
        ("JITLENS_RUN", 'a "b" \udcff', 'a "b" \ufffd'),
    ],
)
def test_values_work_as_people_type_them(box, name, typed, value):
    rows, stderr = load(box, **{name: typed})
    assert rows[name]["value"] == value.format(root=box.root)
    assert (rows[name]["origin"], stderr) == ("environment", "")


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("JITLENS_MODE", "fast\n\x1b[2J"),
        ("JITLENS_THREADS", "-1"),
        ("JITLENS_THREADS", "4294967297"),
        pytest.param("JITLENS_CACHE_DIR", "x" * 5000, id="long-folder"),
        pytest.param("JITLENS_RUN", "x" * 201, id="long-run"),
    ],
)
def test_bad_value_gets_one_line_and_the_default(box, name, typed):
    rows, stderr = load(box, **{name: typed})
    assert rows[name] == {**load(box)[0][name], "rejected": True}
    assert stderr.startswith(f"jitlens: {name} is ")
    assert stderr[:-1].isprintable() and len(stderr) < 250


@pytest.mark.parametrize("typed", ["", " \r", '""'])
def test_empty_value_is_unset(box, typed):
    assert load(box, JITLENS_MODE=typed, JITLENS_LOG_DIR=typed) == load(box)


def test_default_folders_follow_xdg_and_are_not_created(box):
    in_home = (f"{box.home}/.cache/jitlens", f"{box.home}/.local/state/jitlens/logs")
    assert folders(box) == in_home
    assert folders(box, XDG_CACHE_HOME="relative", XDG_STATE_HOME="") == in_home
    assert folders(box, XDG_CACHE_HOME=box.home / "c", XDG_STATE_HOME=box.home / "s") == (
        f"{box.home}/c/jitlens",
        f"{box.home}/s/jitlens/logs",
    )
    assert [*box.home.iterdir(), *box.temp.iterdir()] == []


@pytest.mark.parametrize("home", [None, "missing", "file"])
def test_without_a_usable_home_folders_are_private(box, home):
    (box.root / "file").touch()
    private = box.temp / PRIVATE
    assert folders(box, HOME=home and box.root / home) == (f"{private}/cache", f"{private}/logs")
    assert private.stat().st_mode & 0o777 == 0o700


def test_text_shows_value_and_origin_safely(box):
    lines = box.tool("config", env={"JITLENS_RUN": "a\x1bb"}).stdout.splitlines()
    rows = [line.split() for line in lines]
    assert ["JITLENS_MODE", "default", "cache"] in rows
    assert ["JITLENS_RUN", "environment", r"a\x1bb"] in rows


def test_help_and_version(box):
    assert "\n  config " in box.tool("--help").stdout
    assert box.tool("help", "config").stdout == box.tool("config", "--help").stdout
    assert box.tool("help", "config").stdout.startswith("Usage: jitlens config [")
    assert box.tool("--version").stdout.startswith("jitlens 0.")


@pytest.mark.parametrize("arguments", [["no\x1b"], ["help", "no\x1b"], ["config", "no\x1b"]])
def test_bad_usage_names_the_word(box, arguments):
    run = box.tool(*arguments, status=2)
    assert r"'no\x1b'" in run.stderr and run.stdout == ""


def test_failed_output_is_an_error(box):
    with open("/dev/full", "w") as full:
        assert "No space left" in box.tool("config", stdout=full, status=2).stderr


@pytest.mark.parametrize(("default_action", "status"), [(True, -signal.SIGPIPE), (False, 0)])
def test_closed_pipe_is_quiet(box, default_action, status):
    reader, writer = os.pipe()
    os.close(reader)
    run = box.tool("config", stdout=writer, restore_signals=default_action, status=status)
    os.close(writer)
    assert run.stderr == ""
