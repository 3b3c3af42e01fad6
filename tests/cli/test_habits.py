"""What people type who know ccache: short forms, zeroing, `config get` and `set`, and folders."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import HOSTS
from scripted import use


def stats(box, *options):
    return json.loads(box.tool("cache", "stats", "--json", *options).stdout)


@pytest.fixture
def job(images):
    """A command line that gives one miss and one hit."""
    return [HOSTS / "host", *f"repeat 2 [ {use(images.ptx())} ]".split()]


@pytest.fixture
def conf(box):
    return box.home / ".config/jitlens/jitlens.conf"


def write(conf, content):
    conf.parent.mkdir(parents=True)
    conf.write_bytes(content)


def test_a_path_is_run_with_its_own_arguments(box, job):
    assert "1 hit, 1 miss" in box.tool(*job).stderr
    script = ["-c", 'echo "$1"; exit 7', "sh", "--help"]
    assert box.tool("/bin/sh", *script, status=7).stdout == "--help\n"


def test_short_forms_show_zero_and_clear(box, job):
    box.tool(*job)
    shown = box.tool("cache", "stats").stdout
    assert "Hits        1" in shown
    assert [box.tool(word).stdout for word in ("stats", "-s", "--show-stats")] == [shown] * 3

    box.tool("-z", env={"JITLENS_MODE": "readonly"}, status=2)
    assert stats(box)["hits"] == 1
    box.tool("-z")
    assert [stats(box)[name] for name in ("hits", "misses", "saved_ns", "entries")] == [0, 0, 0, 1]
    assert "2 hits, 0 misses" in box.tool(*job).stderr
    assert stats(box)["hits"] == 2

    assert box.tool("clear").stdout.startswith("Removed 1 entry")
    assert stats(box)["entries"] == 0


def test_zeroing_a_missing_store_makes_none(box):
    box.tool("cache", "zero")
    assert not box.cache.exists()


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("trim", "did you mean 'cache trim'?"),
        ("restore", "did you mean 'snapshot restore'?"),
        ("stat", "did you mean 'stats'?"),
        ("python", "'jitlens run python'"),
        ("-x", "see 'jitlens --help'\n"),
    ],
)
def test_another_word_gets_the_right_command(box, typed, advice):
    assert advice in box.tool(typed, status=2).stderr


@pytest.mark.parametrize(
    ("typed", "meant"), [("DISABLE", "MODE=off"), ("DIR", "CACHE_DIR"), ("dir", "CACHE_DIR")]
)
def test_a_variable_of_ccache_gets_a_suggestion(box, typed, meant):
    run = box.tool("stats", env={f"JITLENS_{typed}": 1})
    assert run.stderr == f"jitlens: JITLENS_{typed} is no setting; did you mean JITLENS_{meant}?\n"


def test_the_reasons_in_the_statistics_have_a_heading(box, job):
    assert "Reasons" not in box.tool("stats").stdout
    box.tool(*job, env={"JITLENS_MAX_SIZE": "64K"})
    ((name, count),) = stats(box)["reasons"].items()
    heading, row = box.tool("stats").stdout.splitlines()[-2:]
    assert heading.startswith("Reasons for bypasses")
    assert (row.split()[0], row.split()[-1]) == (str(count), f"({name})")


def test_the_folders_are_options_of_each_command_that_uses_them(box, job):
    store, logs = ["--cache-dir", "a store"], ["--log-dir=some logs"]
    for _ in range(2):
        box.tool(*store, *logs, *job)
    assert stats(box, *store)["hits"] == 3
    for words in (["cache", *store, "list"], [*store, "cache", "list"], ["cache", "list", *store]):
        assert len(json.loads(box.tool(*words, "--json").stdout)["entries"]) == 1
    assert len(json.loads(box.tool("report", "--json", *logs).stdout)["processes"]) == 1
    box.tool("diff", *logs)
    box.tool("snapshot", "list", *store)
    assert "1 entry" in box.tool("cache", "export", "--last-run", "x.seed", *store, *logs).stdout
    assert "1 already cached" in box.tool("warm", "--from-run", *store, *logs).stdout
    for command in ("doctor", "config"):
        shown = box.tool(command, *store, *logs).stdout
        assert f"{box.root}/a store" in shown and f"{box.root}/some logs" in shown
    assert not box.cache.exists() and not box.logs.exists()
    assert "unknown option" in box.tool("inspect", *store, job[0], status=2).stderr


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        (["config", "set", "Max-Size", " 20 GiB "], "JITLENS_MAX_SIZE", "20G"),
        (["-o", "mode=observe"], "mode", "observe"),
        (["-M", "5G"], "max_size", "5G"),
        (["config", "set", "snapshot", "it's #1"], "snapshot", "it's #1"),
        (["config", "set", "seeds", "a:/b"], "seeds", "{root}/a:/b"),
        (["config", "set", "seeds", "$HOME/a"], "seeds", "{root}/home/a"),
        (["config", "set", "seeds", "none"], "seeds", ""),
        (
            ["config", "set", "remote", "redis://:$x@localhost:1"],
            "remote",
            "redis://***@localhost:1",
        ),
    ],
)
def test_what_is_set_is_got_from_any_folder(box, conf, words, name, value):
    assert str(conf) in box.tool(*words).stdout
    got = box.tool("config", "get", name, cwd="/")
    assert (got.stdout, got.stderr) == (value.format(root=box.root) + "\n", "")
    assert stat.S_IMODE(conf.stat().st_mode) == 0o600


def test_set_changes_one_value_and_keeps_the_rest(box, conf):
    text = "\ufeff# mine\r\nmax_size = 1G\r\nexport JITLENS_MAX_SIZE='2G' # why\r\nthreads = 3"
    write(conf, text.encode())
    box.tool("config", "set", "max_size", "7G")
    run = box.tool("config", "set", "mode", "off", env={"JITLENS_MODE": "cache"})
    assert "overrides the file" in run.stderr
    assert conf.read_bytes().decode() == text.replace("'2G'", "7G") + "\nmode = off\n"


def test_commands_that_set_at_once_all_take_effect(box, conf):
    values = {"threads": "3", "max_size": "7G", "mode": "off", "snapshot": "a", "notices": "off"}
    for _ in range(10):
        conf.unlink(missing_ok=True)
        with ThreadPoolExecutor(len(values)) as pool:
            list(pool.map(lambda pair: box.tool("config", "set", *pair), values.items()))
        assert dict(line.split(" = ") for line in conf.read_text().splitlines()) == values


def test_a_token_makes_the_file_private(box, conf):
    write(conf, b"threads = 3\n")
    conf.chmod(0o644)
    assert "hush" not in box.tool("config", "set", "remote_token", "hush").stdout
    assert stat.S_IMODE(conf.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["max_size", "lots"], "expected a size"),
        (["maxsize", "1G"], "did you mean MAX_SIZE?"),
        (["max_size"], "expected a value"),
        (["key_file", ""], "empty"),
        (["check", "tensormap"], "environment"),
        (["seeds", "$UNSET/a"], "variables that are set"),
        (["snapshot", "a\nmode = off"], "cannot hold"),
        ([], "expected the name"),
    ],
)
def test_a_bad_setting_changes_nothing(box, conf, words, cause):
    write(conf, b"threads = 3\n")
    assert cause in box.tool("config", "set", *words, status=2).stderr
    assert conf.read_bytes() == b"threads = 3\n"


def test_set_refuses_without_a_usable_file(box, conf):
    words = ["config", "set", "threads", "2"]
    assert "HOME" in box.tool(*words, env={"HOME": None}, status=2).stderr
    content = "threads = 3".encode("utf-16")
    write(conf, content)
    assert "not UTF-8" in box.tool(*words, status=2).stderr
    assert conf.read_bytes() == content


@pytest.mark.parametrize(
    ("content", "status", "seen"),
    [
        (b"threads = 3\n", "ok", ""),
        (b"\nmax_size = lots\n", "warning", ":2: JITLENS_MAX_SIZE is 'lots'"),
        (b"maxsize = 1G\n", "warning", ":1: no such setting"),
        (b"\0", "warning", ": ignored"),
    ],
)
def test_doctor_shows_the_file_of_settings(box, conf, content, status, seen):
    write(conf, content)
    checks = json.loads(box.tool("doctor", "--json").stdout)["checks"]
    (check,) = [check for check in checks if check["name"] == "settings"]
    assert check["status"] == status
    assert check["seen"].startswith(f"{conf}{seen}")


def test_warm_says_how_to_warm_nvrtc(box, images):
    advice = "jitlens run PROGRAM"
    for path in (HOSTS / "nvrtc_host", HOSTS / "nvrtc_later_host"):
        assert advice in box.tool("warm", path).stdout
    assert advice not in box.tool("warm", images.ptx()).stdout
    assert json.loads(box.tool("warm", "--json", HOSTS / "nvrtc_host").stdout)["tasks"] == []


def test_a_short_form_takes_an_attached_value(box):
    box.tool("-M5G")
    box.tool("--set-config=mode=observe")
    assert [box.tool(word).stdout for word in ("-kmax_size", "--get-config=mode")] == [
        "5G\n",
        "observe\n",
    ]


def test_paths_may_have_commas_between_them(box):
    env = {"JITLENS_SNAPSHOT_DIRS": "/a,/b,c, ~/d:/e"}
    paths = box.tool("config", "get", "snapshot_dirs", env=env).stdout
    assert paths == f"/a:/b,c:{box.home}/d:/e\n"
