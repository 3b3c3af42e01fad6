"""The remote tier: a shared folder, and a real Redis on loopback."""

import os
import shutil
import signal
import time

import pytest
from compiler_programs import KERNEL, needs_cicc
from harness import HOSTS, files_under
from scripted import use
from servers import Redis, answering, delayed, listener, network_mount, reserved_port
from sharing import KINDS, assert_compiled_once, command_of, finish, ptx_of


@pytest.fixture
def start_redis(tmp_path):
    started = []

    def start(*options):
        started.append(Redis(tmp_path, *options))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def redis(start_redis):
    return start_redis()


@pytest.fixture(params=["folder", "redis"])
def url(request, tmp_path):
    if request.param == "folder":
        return f"file://{tmp_path}/shared%20folder"
    return request.getfixturevalue("redis").url


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_reaches_another_machine_and_stays_there(machine, url, kind):
    first, second = machine(remote=url), machine(remote=url)
    assert (first.work(kind), second.work(kind)) == ("miss", "remote")
    assert first.seen == second.seen
    assert second.work(kind, env={"JITLENS_REMOTE": "None"}) == "local"


def test_each_machines_headers_get_their_own_result(machine, url):
    nodes = [machine(remote=url) for _ in range(4)]
    for node in nodes[1::2]:
        node.header.write_text("#define VALUE 2\n")
    assert [node.work("nvrtc") for node in nodes] == ["miss", "miss", "remote", "remote"]
    assert nodes[0].seen == nodes[2].seen != nodes[1].seen == nodes[3].seen


def test_a_readonly_remote_is_only_read(machine, url):
    reader = machine(remote=url, remote_readonly="Yes")
    assert [reader.work("ptx"), machine(remote=url).work("ptx")] == ["miss", "miss"]
    assert machine(remote=url, remote_readonly="on").work("ptx") == "remote"
    frozen = machine(remote=url, mode="readonly")
    assert (frozen.work("ptx"), frozen.cache.exists()) == ("remote", False)


def test_only_entries_signed_with_the_key_are_taken(machine, url, tmp_path):
    key = tmp_path / "key"
    key.write_text("a secret of enough length")
    machine(remote=url).work("ptx")
    assert machine(remote=url, key_file=key).work("ptx") == "mac_mismatch"
    assert machine(remote=url, key_file=key).work("ptx") == "remote"
    assert machine(remote=url, key_file=tmp_path / "none").work("ptx", 2) == "key_file_unusable"
    assert machine(remote=url).work("ptx", 2) == "miss"


def test_folder_entries_take_its_permissions_and_damage_is_replaced(machine, tmp_path):
    folder = tmp_path / "shared"
    folder.mkdir()
    folder.chmod(0o1775)
    machine(remote=folder).work("ptx", umask=0o077)
    assert {path.stat().st_mode & 0o777 for path in folder.rglob("*")} == {0o775, 0o664}
    for path in files_under(folder):
        path.write_bytes(path.read_bytes()[:-200])
    assert [machine(remote=folder).work("ptx") for _ in range(2)] == ["remote_corrupt", "remote"]


def test_a_frozen_file_server_is_left_alone(machine, tmp_path):
    with network_mount(tmp_path) as (mount, server):
        assert [machine(remote=mount).work("ptx") for _ in range(2)] == ["miss", "remote"]
        server.send_signal(signal.SIGSTOP)
        assert machine(remote=mount, remote_timeout="100ms").work("ptx") == "remote_timeout"


@pytest.mark.parametrize("count", [4, pytest.param(16, marks=pytest.mark.extended)])
@pytest.mark.parametrize("kind", KINDS)
def test_a_cold_fleet_compiles_once(machine, redis, kind, count):
    nodes = [machine(remote=redis.url, remote_timeout="60s") for _ in range(count)]
    command = command_of(kind, nodes[0].images)
    assert len(set(finish([node.start(*command) for node in nodes]))) == 1
    outcomes = [outcome for node in nodes for outcome in node.outcomes()]
    assert len(outcomes) == count
    assert_compiled_once(kind, outcomes, "remote")


def test_a_lease_is_renewed_while_its_holder_lives(machine, redis):
    first, second = (machine(remote=redis.url, claim_timeout="3s") for _ in range(2))
    processes = [first.start_holder(), second.start_waiter()]
    time.sleep(4.5)
    first.gate.touch()
    finish(processes)
    assert first.outcomes() + second.outcomes() == ["miss", "remote"]


@pytest.mark.parametrize("successor", ["same machine", "another"])
def test_a_killed_holders_lease_passes_on(machine, redis, successor):
    is_same = successor == "same machine"
    node = machine(remote=redis.url, claim_timeout="1h")
    holder = node.start_holder()
    holder.kill()
    holder.communicate()
    assert (node if is_same else machine(remote=redis.url, claim_timeout="300ms")).work(
        "ptx"
    ) == "miss"


def test_entries_expire_and_a_hit_extends_them(machine, redis):
    machine(remote=redis.url, remote_expiry="1h").work("ptx")
    node = machine(remote=redis.url, remote_expiry="2 days")
    node.work("ptx")
    name = f"jitlens:v1:{node.finished()[0]['key']}"
    assert 86400 < int(redis.ask("ttl", name)[0]) <= 2 * 86400
    node.work("ptx", 2, env={"JITLENS_REMOTE_EXPIRY": "never"})
    assert redis.ask("ttl", f"jitlens:v1:{node.finished()[0]['key']}") == ["-1"]


def test_password_works_and_shows_nowhere(machine, start_redis):
    port = start_redis("--requirepass", "hunter2@/:x").port
    for credentials, outcome in [
        ("", "remote_password"),
        (":hunter2@", "remote_password"),
        (":hunter2%40%2F%3Ax@", "miss"),
        ("default:hunter2@/:x@", "remote"),
    ]:
        node = machine(remote=f"REDIS://{credentials}localhost:{port}/3")
        assert node.work("ptx") == outcome
        shown = [node.tool(*words).stdout for words in (["config"], ["config", "--json"])]
        shown += [str(node.report()), str(node.records())]
        assert "hunter2" not in "".join(shown)
    bad = "redis://:hunter2@host:port"
    complaints = [
        node.tool("config", env={"JITLENS_REMOTE": bad}).stderr,
        node.tool("run", "--remote", bad, "true", status=2).stderr,
    ]
    assert all("redis://" in each and "hunter2" not in each for each in complaints)


def test_a_full_redis_is_still_read(machine, redis):
    machine(remote=redis.url).work("ptx")
    redis.ask("config", "set", "maxmemory", 1)
    node = machine(remote=redis.url)
    script = f"{use(ptx_of(node.images, 2))} {use(ptx_of(node.images, 1))}"
    node.run(HOSTS / "host", *script.split())
    assert node.outcomes() == ["remote_refused", "remote"]


@pytest.mark.parametrize("kind", KINDS)
def test_redis_absent_or_frozen_changes_nothing(machine, redis, kind):
    plain = machine()
    plain.work(kind)
    frozen = machine(remote=redis.url, remote_timeout="100ms")
    redis.process.send_signal(signal.SIGSTOP)
    with reserved_port() as port:
        absent = machine(remote=f"redis://127.0.0.1:{port}")
        assert (absent.work(kind), frozen.work(kind)) == ("remote_unreachable", "remote_timeout")
    assert absent.seen == frozen.seen == plain.seen
    assert frozen.work(kind) == "local"


def test_redis_killed_amid_a_compile_frees_the_waiters(machine, redis):
    first, second = (machine(remote=redis.url, claim_timeout="1h") for _ in range(2))
    holder, waiter = first.start_holder(), second.start_waiter()
    redis.process.kill()
    redis.process.wait()
    finish([waiter])
    first.gate.touch()
    finish([holder])
    assert first.outcomes() + second.outcomes() == ["remote_unreachable"] * 2


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "remote_garbled"),
        (b"*2147483647\r\n", "remote_garbled"),
        (b":1\r\n", "remote_garbled"),
        (b"$-1\r\n*2147483647\r\n", "remote_garbled"),
        (b"$99999999999999999999\r\n", "remote_garbled"),
        (b"$1000\r\ncut", "remote_unreachable"),
        (b"", "remote_unreachable"),
    ],
)
def test_after_a_wrong_answer_the_remote_is_left_alone(machine, answer, reason):
    with answering(answer) as (url, connections):
        node = machine(remote=url)
        script = f"{use(node.images.ptx(factor=1))} {use(node.images.ptx(factor=2))}"
        node.run(HOSTS / "host", *script.split())
        assert (node.outcomes(), len(connections)) == ([reason] * 2, 1)


def test_another_keys_entry_is_not_served(machine, redis):
    first = machine(remote=redis.url)
    names = []
    for variant in (1, 2):
        first.work("ptx", variant)
        names.append(f"jitlens:v1:{first.finished()[0]['key']}")
    redis.ask("rename", *names)
    second = machine(remote=redis.url)
    assert second.work("ptx", 2) == "remote_corrupt"
    assert second.seen == first.seen


def test_a_host_that_closes_the_connection_keeps_its_files(machine):
    with listener() as silent:
        node = machine(remote=f"redis://127.0.0.1:{silent.getsockname()[1]}", remote_timeout="1h")
        go, precious = node.root / "go", node.root / "precious"
        precious.write_text("precious")
        script = f"thread 256 [ {use(ptx_of(node.images))} ] await {go} close_from 3"
        script += f" occupy {precious} join show_descriptors"
        process = node.start(HOSTS / "host", *script.split())
        with silent.accept()[0] as connection:
            connection.recv(4096)
            go.touch()
            (output,) = finish([process])
    assert output.count(" at offset 0") == 16
    assert node.outcomes() == ["remote_unreachable"]


def test_a_hiccup_costs_neither_the_lease_nor_the_result(machine, redis):
    node = machine(remote=redis.url, remote_timeout="2s", claim_timeout="1h")
    holder = node.start_holder()
    redis.process.send_signal(signal.SIGSTOP)
    time.sleep(3.3)  # A renewal starts within a second, and times out.
    redis.process.send_signal(signal.SIGCONT)
    time.sleep(2.5)
    node.gate.touch()
    finish([holder])
    assert machine(remote=redis.url).work("ptx") == "remote"


def load_each(node, *variants):
    node.fresh_logs()
    script = " ".join(use(ptx_of(node.images, variant)) for variant in variants)
    node.run(HOSTS / "host", *script.split())
    return node.outcomes()


def test_a_user_without_a_password_logs_in(machine, redis):
    redis.ask("acl", "setuser", "builder", "on", "nopass", "~*", "+@all")
    redis.ask("acl", "setuser", "default", "off")
    url = f"redis://builder:@127.0.0.1:{redis.port}"
    assert [machine(remote=url).work("ptx") for _ in range(2)] == ["miss", "remote"]


def test_nothing_is_written_to_another_database(machine, redis):
    assert load_each(machine(remote=f"{redis.url}/999"), 1, 2) == ["remote_refused"] * 2
    assert redis.ask("dbsize") == ["0"]


def test_a_slow_remote_is_dropped_and_reported(machine, redis):
    with delayed(redis, 0.4) as (address, _):
        node = machine(remote=f"redis://{address}", remote_timeout="60s")
        assert load_each(node, 1, 2, 3) == ["miss", "remote_slow", "remote_slow"]
        assert "a request took" in node.tool("doctor").stdout
    first, *later = node.finished()
    assert 1e9 < first["remote_ns"] < first["elapsed_ns"]
    assert all("remote_ns" not in event for event in later)
    assert node.report()["summary"]["remote_ns"] == first["remote_ns"]
    text = " ".join(node.tool("report").stdout.split())
    for told in "s on the remote", "cost more time than it saved", "JITLENS_REMOTE=none":
        assert told in text
    assert machine(remote=redis.url).work("ptx", 1) == "remote"


def compile_each(builder, remote, *numbers, run):
    """The records of one run, in which nvcc compiles a kernel for each number."""
    env = {"JITLENS_REMOTE": remote, "JITLENS_REMOTE_TIMEOUT": "60s", "JITLENS_RUN": run}
    sources = [builder.write(f"k{n}.cu", KERNEL.replace("1", str(n))) for n in numbers]
    return [builder.run(*builder.nvcc("-cubin"), source, env=env).records for source in sources]


@needs_cicc
def test_the_compilers_of_a_run_drop_a_slow_remote_together(builder, redis):
    with delayed(redis, 0.5) as (address, _):
        (*steps, nvcc), later = compile_each(builder, f"redis://{address}", 1, 2, run="first")
        [other_run] = compile_each(builder, f"redis://{address}", 3, run="second")
    assert [(row["reason"], "remote_ns" in row) for row in later] == [("remote_slow", False)] * 3
    assert other_run[-1]["remote_ns"] > 0
    steps_remote_ns = sum(step.get("remote_ns", 0) for step in steps)
    assert steps_remote_ns > 1e9
    assert nvcc["compile_ns"] < nvcc["elapsed_ns"] - nvcc["remote_ns"] - steps_remote_ns


@needs_cicc
def test_only_the_first_compiler_of_a_run_tries_a_broken_remote(builder):
    with reserved_port() as port:
        first, later = compile_each(builder, f"redis://127.0.0.1:{port}", 1, 2, run="only")
    assert [row["reason"] for row in first + later] == ["remote_unreachable"] * 6
    assert ["remote_ns" in row for row in first + later] == [False, False, True] + [False] * 3


def test_a_slow_remote_that_saves_more_is_kept(machine, redis):
    builder = machine(remote=redis.url)
    holder = builder.start_holder()
    time.sleep(5)
    builder.gate.touch()
    finish([holder])
    with delayed(redis, 0.25) as (address, _):
        node = machine(remote=f"redis://{address}", remote_timeout="60s")
        assert load_each(node, 1, 2, 3) == ["remote", "miss", "miss"]
    assert "slow_remote" not in [finding["id"] for finding in node.report()["findings"]]


@pytest.mark.parametrize(("kind", "for_miss", "for_hit"), [("ptx", 7, 2), ("nvrtc", 6, 2)])
def test_requests_are_few_and_carry_their_login(machine, start_redis, kind, for_miss, for_hit):
    """A miss takes one fewer where its compile is quick."""
    with delayed(start_redis("--requirepass", "p"), 0.3) as (address, requests):
        settings = {"remote": f"redis://:p@{address}/2", "remote_timeout": "60s"}
        for outcome, count in ("miss", for_miss), ("remote", for_hit):
            requests.clear()
            assert machine(**settings).work(kind) == outcome
            assert 1 < len(requests) <= 1 + count  # The first login goes alone.


def test_a_link_counts_the_requests_of_all_its_calls(machine, redis):
    with delayed(redis, 0.05) as (address, requests):
        node = machine(remote=f"redis://{address}", remote_readonly="on", remote_timeout="60s")
        node.work("link")
    assert node.finished()[0]["remote_ns"] >= len(requests) * 0.05e9 > 0.1e9


def test_a_key_of_the_wrong_type_costs_that_key_alone_and_is_healed(machine, redis):
    builder = machine(remote=redis.url)
    load_each(builder, 1, 2)
    key = builder.finished()[0]["key"]
    for name in f"jitlens:v1:{key}", f"jitlens:v1:lease:{key}":
        redis.ask("del", name)
        redis.ask("lpush", name, "x")
    for readonly in "on", "off":
        node = machine(remote=redis.url, remote_readonly=readonly)
        assert load_each(node, 1, 2) == ["remote_corrupt", "remote"]
    assert redis.ask("type", f"jitlens:v1:lease:{key}") != ["list"]
    assert load_each(machine(remote=redis.url), 1, 2) == ["remote", "remote"]


def put_folder(path):
    path.mkdir()
    (path / "precious").touch()


def put_file_for_its_folder(path):
    shutil.rmtree(path.parent)
    path.parent.touch()


@pytest.mark.parametrize(
    "spoil", [put_folder, put_file_for_its_folder, os.mkfifo, lambda path: path.symlink_to(path)]
)
def test_a_bad_file_costs_that_key_alone_and_is_healed(machine, tmp_path, spoil):
    folder = tmp_path / "shared"
    builder = machine(remote=folder)
    load_each(builder, 1, 2, 3)
    key, *others = (event["key"] for event in builder.finished())
    other = next(n for n, each in enumerate(others, 2) if each[:2] != key[:2])
    (folder / "v1" / key[:2] / key).unlink()
    spoil(folder / "v1" / key[:2] / key)
    precious = len(list(folder.rglob("precious")))
    for readonly in "on", "off":
        node = machine(remote=folder, remote_readonly=readonly)
        assert load_each(node, 1, other) == ["remote_corrupt", "remote"]
    assert machine(remote=folder).work("ptx", 1) == "remote"
    assert len(list(folder.rglob("precious"))) == precious


def test_an_unreadable_file_costs_that_key_alone_and_is_healed(machine, tmp_path):
    builder, node = (machine(remote=tmp_path / "shared") for _ in range(2))
    load_each(builder, 1, 2)
    next(tmp_path.glob(f"shared/v1/*/{builder.finished()[0]['key']}")).chmod(0)
    no_override = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    script = f"{use(ptx_of(node.images, 1))} {use(ptx_of(node.images, 2))}"
    node.run(*no_override, HOSTS / "host", *script.split())
    assert node.outcomes() == ["remote_refused", "remote"]
    assert all(path.stat().st_mode & 0o400 for path in files_under(tmp_path / "shared"))
