"""Files of settings, under the environment."""

import json
import os

import pytest


def write(folder, content):
    path = folder / "jitlens/jitlens.conf"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def load(box, **env):
    run = box.tool("config", "--json", env={"JITLENS_CACHE_DIR": None, **env})
    rows = json.loads(run.stdout)["settings"]
    return {row["name"].removeprefix("JITLENS_"): row for row in rows}, run.stderr


def test_environment_beats_user_beats_site(box):
    site = write(box.root / "site", "mode = off\nthreads = 1\nmax_size = 1G\nseeds = /a")
    user = write(box.home / ".config", "mode = observe\nthreads = 9\nthreads = 2")
    rows, stderr = load(
        box, XDG_CONFIG_DIRS=f"/none:{box.root}/site", JITLENS_MODE="cache", JITLENS_SEEDS="none"
    )
    names = ["MODE", "THREADS", "MAX_SIZE", "SEEDS"]
    assert [(rows[n]["value"], rows[n]["origin"], rows[n].get("file")) for n in names] == [
        ("cache", "environment", None),
        ("2", "file", str(user)),
        ("1G", "file", str(site)),
        ("", "environment", None),
    ]
    assert stderr == ""


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_file_works_as_people_type_it(box, line_end):
    lines = [
        "\ufeff# a comment",
        "",
        "  Max-Size\u00a0=\u00a01.5 GiB   # why",
        'export JITLENS_CACHE_DIR="/scratch/${USER} #1/$UID"',
        "remote\t=\tredis://:a#b@[::1]:7000/2",
    ]
    write(box.home / "xdg", line_end.join(lines))
    rows, stderr = load(box, XDG_CONFIG_HOME=box.home / "xdg", USER="me")
    assert [rows[name]["value"] for name in ("MAX_SIZE", "CACHE_DIR", "REMOTE")] == [
        "1536M",
        f"/scratch/me #1/{os.geteuid()}",
        "redis://***@[::1]:7000/2",
    ]
    assert stderr == ""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("max_size = big", "JITLENS_MAX_SIZE is 'big'"),
        ("max_size = 20", "expected a size"),
        ("remote_expiry = 30", "expected a time"),
        ("max_siez = 1G", "no such setting"),
        ("redis://:hunter2@host", "expected NAME = VALUE"),
        ("remote = redis://:hunter2@", "JITLENS_REMOTE is not valid"),
        ("seeds = /a:relative", "absolute paths"),
        ("cache_dir = /$NOT_SET/x", "variables that are set"),
        ("check = tensormap", "only be set in the environment"),
    ],
)
def test_a_bad_line_is_named_and_the_rest_counts(box, line, cause):
    path = write(box.home / ".config", f"mode = observe\n{line}\nthreads = 3\n")
    rows, stderr = load(box)
    assert stderr.startswith(f"jitlens: {path}:2: ") and stderr.count("\n") == 1
    assert cause in stderr and "hunter2" not in stderr
    assert [name for name, row in rows.items() if row["origin"] == "file"] == ["MODE", "THREADS"]


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        (b"threads = 3", 0o666, "anyone can write"),
        ("threads = 3".encode("utf-16"), 0o600, "not UTF-8"),
        (b"threads = 3" + b"\n" * 70000, 0o600, "over 64 KiB"),
    ],
    ids=["open", "utf-16", "huge"],
)
def test_a_file_that_cannot_be_used_is_ignored(box, content, mode, cause):
    write(box.home / ".config", content).chmod(mode)
    rows, stderr = load(box)
    assert cause in stderr and rows["THREADS"]["origin"] == "default"
    assert rows["KEY_FILE"]["value"] == "/dev/null"


def test_the_preload_reads_it_and_a_bad_key_file_shuts_sharing(machine, tmp_path):
    first, second, third = machine(), machine(), machine()
    for node in (first, second):
        write(node.home / ".config", "remote = file://$HOME/../../remote")
    write(third.home / ".config", f"remote = {tmp_path}/remote\nkey_file = $NOT_SET/key")
    assert [node.work("ptx") for node in (first, second, third)] == [
        "miss",
        "remote",
        "key_file_unusable",
    ]
