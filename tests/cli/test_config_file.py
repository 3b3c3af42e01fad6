"""Files of settings, under the environment."""

import json
import os

import pytest
from sharing import command_of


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


@pytest.fixture
def unsigned(machine, tmp_path):
    """A seed and a remote that hold the "ptx" job, with no signature."""
    builder = machine(remote=tmp_path / "remote")
    builder.work("ptx")
    return {"seeds": builder.export(), "remote": tmp_path / "remote"}


def require_nothing_unsigned(node, cause):
    assert node.work("ptx") == "key_file_unusable"
    told = [node.seen[1].splitlines()[-1], node.tool("doctor").stdout]
    node.tool("cache", "clear")
    told.append(node.tool("run", *command_of("ptx", node.images)).stderr)
    assert node.outcomes() == ["key_file_unusable"] * 2
    alone = {"JITLENS_SEEDS": None, "JITLENS_REMOTE": None}
    for action in ["import", node.settings["JITLENS_SEEDS"]], ["export", "new.seed"]:
        told.append(node.tool("cache", *action, env=alone, status=2).stderr.splitlines()[-1])
    assert [text for text in told if cause not in text] == []


@pytest.mark.parametrize(
    "line",
    [
        "keyfile = /k",
        "Key File = /k",
        "kye_file = /k",
        "JITLENS_KY_FILE=/k",
        "signing-secret = /k",
        "key_file /k",
        "kye_file: /k",
        "key_file",
        "key_file =",
        'key_file = "" # later',
        "key_file = ${NOT_SET}",
        "key_file = relative",
        "export JITLENS_RUN=a JITLENS_KEY_FILE=/k",
        "keyfile = /k\nkey_file = none",
    ],
)
def test_a_mistake_in_a_file_lets_nothing_unsigned_through(machine, unsigned, line):
    node = machine(**unsigned)
    path = write(node.home / ".config", f"threads = 1\n{line}")
    require_nothing_unsigned(node, f"{path}:2: ")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("JITLENS_KEYFILE", "/k"),
        ("JITLENS_KYE_FILE", "/k"),
        ("JITLENS_KEY", "/k"),
        ("JITLESN_KEY_FILE", "/k"),
        ("jitlens_key_file", "/k"),
        ("JITLENS_KEY_FILE", ""),
        ("JITLENS_KEY_FILE", '""\r'),
    ],
)
def test_a_mistake_in_the_environment_lets_nothing_unsigned_through(machine, unsigned, name, value):
    node = machine(**unsigned)
    write(node.home / ".config", "key_file = none")
    node.settings[name] = value
    require_nothing_unsigned(node, name)


def test_a_link_to_a_lost_file_lets_nothing_unsigned_through(machine, unsigned):
    node = machine(**unsigned)
    path = write(node.home / ".config", "")
    path.unlink()
    path.symlink_to("unmounted")
    require_nothing_unsigned(node, f"{path}: ")


@pytest.mark.parametrize(
    ("content", "env", "key_file"),
    [
        ("max_siez = 1G\n[cache]\n# keyfile = /k\nseeds = /keys/a=b", {}, ""),
        ("", {"KEY_FILE": "/k", "JITLENS_LOG_FILE": "/l"}, ""),
        ("", {"JITLENS_VALKEY_SERVICE_HOST": "h", "CI_JITLENS_CACHE_KEY": "1"}, ""),
        ("", {"JITLENS_CACHE_KEY": "1", "JITLENS_KEY_FILE": "none"}, ""),
        ("keyfile = /j", {"JITLENS_KEY_FILE": "none"}, ""),
        ("keyfile = /j\nkey_file = /k", {}, "/k"),
        ("key_file = /k", {"JITLENS_KEY_FILE": ""}, "/k"),
        ("key_file = /k", {"XDG_CONFIG_HOME": "relative"}, "/k"),
    ],
)
def test_what_leaves_no_doubt_of_the_key_file(box, content, env, key_file):
    write(box.home / ".config", content)
    assert load(box, **env)[0]["KEY_FILE"]["value"] == key_file
