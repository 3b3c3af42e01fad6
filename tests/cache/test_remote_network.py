"""The remotes that jitlens-net reaches: nginx, an S3 server and Redis with TLS, all on loopback."""

import json
import shutil
import signal
import subprocess
import time
from base64 import b64encode
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from harness import BUILD, HOSTS, SANITIZERS, files_under, wait_for
from mounts import after_mounting
from scripted import use
from servers import answering, listener, proxied, reserved_port
from sharing import KINDS, command_of, finish, ptx_of
from snapshots import TRITON, content_of, fill, noise, restore, save
from tls_servers import SECRET, Authority, Nginx, SeaweedFs, TlsRedis, s3_settings

needs_s3 = pytest.mark.extended(sanitized=True)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"), "authority")


@pytest.fixture(scope="module")
def identity(authority):
    return authority.issue("server")


@pytest.fixture
def start(tmp_path, identity):
    """Starts a server of this class, until the end of the test."""
    with ExitStack() as cleanup:

        def start_server(kind, identity=identity, **options):
            server = kind(tmp_path / "server", identity, **options)
            cleanup.callback(server.stop)
            return server

        yield start_server


@pytest.fixture(scope="module")
def s3(tmp_path_factory, identity):
    server = SeaweedFs(tmp_path_factory.mktemp("s3") / "server", identity)
    yield server
    server.stop()


@pytest.fixture(params=["https", "rediss", pytest.param("s3", marks=needs_s3)])
def server(request, start):
    if request.param == "s3":
        return request.getfixturevalue("s3")
    return start({"https": Nginx, "rediss": TlsRedis}[request.param])


@pytest.fixture
def client(machine, authority):
    """Makes a machine that trusts the servers' CA, and has these variables."""

    def make(variables, **more):
        node = machine(remote_ca=authority.path)
        node.settings |= variables | more
        return node

    return make


def load_two(node):
    """The outcomes of two different loads in one process."""
    node.fresh_logs()
    script = " ".join(use(ptx_of(node.images, variant)) for variant in (1, 2))
    node.run(HOSTS / "host", *script.split())
    return node.outcomes()


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_reaches_another_machine(client, server, kind):
    first, second = client(server.settings()), client(server.settings(host="localhost"))
    assert (first.work(kind), second.work(kind)) == ("miss", "remote")
    assert first.seen == second.seen


def test_wrong_credentials_are_named_and_no_secret_shows(client, server):
    for secret, outcome in (f"{SECRET}x", "remote_password"), (SECRET, "miss"):
        node = client(server.settings(secret=secret))
        assert node.work("ptx") == outcome
        commands = ["config"], ["config", "--json"], ["doctor"], ["doctor", "--json"], ["report"]
        shown = [node.tool(*words) for words in commands]
        texts = [run.stdout + run.stderr for run in shown] + [str(node.records()), str(node.seen)]
        assert SECRET not in "".join(texts)


def test_a_certificate_of_an_unknown_ca_is_refused(client, server, tmp_path):
    (tmp_path / "junk").write_text("no certificate")
    other = Authority(tmp_path, "other").path
    for ca in None, other, tmp_path / "junk", tmp_path / "absent":
        assert client(server.settings(), JITLENS_REMOTE_CA=ca).work("ptx") == "remote_certificate"


@pytest.mark.parametrize("kind", [Nginx, TlsRedis])
def test_a_certificate_for_another_host_is_refused(client, start, authority, kind):
    server = start(kind, authority.issue("stranger", "DNS:other.invalid,IP:127.0.0.2"))
    for host in "127.0.0.1", "localhost":
        assert client(server.settings(host=host)).work("ptx") == "remote_certificate"


def test_a_ca_is_named_in_any_of_the_usual_ways(client, server, authority, tmp_path):
    (tmp_path / "hashed").mkdir()
    shutil.copy(authority.path, tmp_path / "hashed")
    subprocess.run(["openssl", "rehash", tmp_path / "hashed"], check=True)
    client(server.settings()).work("ptx")
    ways = [
        {"JITLENS_REMOTE_CA": "../hashed", "SSL_CERT_FILE": "/absent"},
        {"SSL_CERT_FILE": "../hashed/authority.pem"},
        {"SSL_CERT_DIR": tmp_path / "hashed"},
    ]
    if isinstance(server, SeaweedFs):
        ways.append({"AWS_CA_BUNDLE": authority.path, "SSL_CERT_FILE": "/absent"})
    for way in ways:
        assert (
            client(server.settings(), **{"JITLENS_REMOTE_CA": None} | way).work("ptx") == "remote"
        )


@pytest.mark.parametrize("layout", ["hashed", "bundle"])
def test_the_systems_certificates_are_the_default(client, server, authority, layout):
    node = client(server.settings(), JITLENS_REMOTE_CA=None)
    (node.root / "certs").mkdir()
    shutil.copy(authority.path, node.root / "certs/ca-certificates.crt")
    if layout == "hashed":
        (node.root / "certs/ca-certificates.crt").rename(node.root / "certs/ours.pem")
        subprocess.run(["openssl", "rehash", node.root / "certs"], check=True)
    with_ours = after_mounting(node, "mount --bind certs /etc/ssl/certs")
    node.run(*with_ours, *command_of("ptx", node.images))
    assert node.outcomes() == ["miss"]


def test_an_absent_or_frozen_server_changes_nothing(machine, client, server):
    plain = machine()
    plain.work("ptx")
    with reserved_port() as port:
        absent = client(server.settings(port))
        assert absent.work("ptx") == "remote_unreachable"
    frozen = client(server.settings(), JITLENS_REMOTE_TIMEOUT="100ms")
    server.process.send_signal(signal.SIGSTOP)
    try:
        outcome = frozen.work(
            "ptx", preexec_fn=lambda: signal.signal(signal.SIGALRM, signal.SIG_IGN)
        )
    finally:
        server.process.send_signal(signal.SIGCONT)
    assert outcome == "remote_timeout"
    assert absent.seen == frozen.seen == plain.seen


def test_tls_never_falls_back_to_plain_text(client, server):
    heard = []
    with proxied(server.plain_port, heard.append, len) as port:
        node = client(server.settings(port), JITLENS_REMOTE_TIMEOUT="1s")
        assert node.work("ptx") in ("remote_garbled", "remote_timeout")  # Redis awaits a line.
    assert [data[:1] for data in heard[:1]] == [b"\x16"]  # A handshake.
    assert SECRET.encode() not in b"".join(heard)


def compile_large(node, size_bytes):
    """The compiler's log is part of an entry, and this one does not compress."""
    text = b64encode(noise(size_bytes)).decode()
    lines = [f'#pragma message("{text[at : at + 4000]}")' for at in range(0, len(text), 4000)]
    node.header.write_text("\n".join(["#define VALUE 1", *lines, ""]))
    return node.work("nvrtc")


def test_a_cut_body_is_not_served(client, server):
    assert compile_large(client(server.settings()), 200_000) == "miss"
    passed = []

    def cut(data):
        passed.append(len(data))
        if sum(passed) > 100_000:
            raise ConnectionError

    with proxied(server.port, len, cut) as port:
        assert compile_large(client(server.settings(port)), 200_000) == "remote_unreachable"
    assert compile_large(client(server.settings()), 200_000) == "remote"


class SlowLine:
    """Passes 16 MB/s, where the time-outs allow for 10."""

    def __init__(self):
        self.passed_bytes = 0
        self.free_at_s = 0

    def __call__(self, data):
        self.passed_bytes += len(data)
        now_s = time.monotonic()  # A busy machine may catch up on half a second.
        self.free_at_s = max(self.free_at_s, now_s - 0.5) + len(data) / 16e6
        time.sleep(max(0, self.free_at_s - now_s))


@pytest.mark.extended
def test_a_large_entry_gets_time_for_its_size(client, server):
    up, down = SlowLine(), SlowLine()
    with proxied(server.port, up, down) as port:
        nodes = [client(server.settings(port), JITLENS_REMOTE_TIMEOUT="1500ms") for _ in range(2)]
        assert [compile_large(node, 15_000_000) for node in nodes] == ["miss", "remote"]
    assert nodes[0].seen == nodes[1].seen
    assert min(up.passed_bytes, down.passed_bytes) > 35e6  # Over 1.5 s on that line.


@pytest.mark.parametrize(
    "size_bytes", [100_000, pytest.param(80_000_000, marks=pytest.mark.extended)]
)
def test_a_snapshot_reaches_another_machine(client, server, size_bytes):
    files = {"kernel.py": b"text", "kernel.so": noise(size_bytes)}
    first, second = client(server.settings()), client(server.settings())
    fill(first.home / TRITON, files)
    assert save(first)["tier"] == "remote"
    restore(second)
    assert content_of(second.home / TRITON) == files


@pytest.mark.parametrize("scheme", ["http", "s3"])
@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("401", "remote_password"),
        ("429", "remote_busy"),
        ("500", "remote_busy"),
        ("503", "remote_busy"),
        ("301 /elsewhere", "remote_redirect"),
        ("307 /elsewhere", "remote_redirect"),
        ("204", "remote_garbled"),
        ("444", "remote_unreachable"),  # nginx closes the connection.
    ],
)
def test_after_a_bad_status_the_remote_is_left_alone(client, start, scheme, answer, reason):
    nginx = start(Nginx, locations=f"location /bad/ {{ return {answer}; }}")
    url = f"http://127.0.0.1:{nginx.plain_port}/bad"
    node = client(s3_settings(url) if scheme == "s3" else {"JITLENS_REMOTE": url})
    assert (load_two(node), len(nginx.requests())) == ([reason] * 2, 1)


@pytest.mark.parametrize("status", [403, 404, 405, 413, 507])
def test_a_server_that_refuses_writes_is_still_read(client, start, status):
    refusing = (
        f"location /ro/ {{ alias files/cache/; if ($request_method = PUT) {{ return {status}; }} }}"
    )
    nginx = start(Nginx, locations=refusing)
    client(nginx.settings()).work("ptx", 2)
    node = client({"JITLENS_REMOTE": f"https://127.0.0.1:{nginx.port}/ro"})
    assert load_two(node) == ["remote_refused", "remote"]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (b"-ERR unknown command\r\n", "remote_garbled"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\ncut", "remote_unreachable"),
        (
            b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\ncut\r\n",
            "remote_unreachable",
        ),
    ],
)
def test_after_a_broken_answer_the_remote_is_left_alone(machine, answer, reason):
    with answering(answer) as (url, connections):
        node = machine(remote=url.replace("redis", "http"))
        assert (load_two(node), len(connections)) == ([reason] * 2, 1)


def test_a_web_server_holds_what_a_shared_folder_does(machine, start):
    nginx = start(Nginx)
    url = f"HTTP://127.0.0.1:{nginx.plain_port}/a%20b//"
    assert machine(remote=url).work("ptx") == "miss"
    statuses = {(method, status) for method, _, status, _ in nginx.requests()}
    assert statuses == {("GET", "404"), ("PUT", "201")}
    assert machine(remote=nginx.files / "a b").work("ptx") == "remote"
    for path in files_under(nginx.files):
        path.write_text("<html>Please log in</html>")
    assert [machine(remote=url).work("ptx") for _ in range(2)] == ["remote_corrupt", "remote"]


def test_a_login_works_as_people_type_it(client, start):
    nginx = start(Nginx)
    assert client(nginx.settings(secret=f' "Bearer {SECRET}"\r\n')).work("ptx") == "miss"
    for password, outcome in (SECRET, "remote_password"), (f"{SECRET}@%2F", "miss"):
        url = f"https://builder:{password}@127.0.0.1:{nginx.port}/basic"
        assert client({"JITLENS_REMOTE": url}).work("ptx") == outcome


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("JITLENS_REMOTE", f"https://127.0.0.1/cache?signature={SECRET}"),
        ("JITLENS_REMOTE", f"https://127.0.0.1/{SECRET}@127.0.0.2"),
        ("JITLENS_REMOTE", f"https://127.0.0.1:0/{SECRET}"),
        ("JITLENS_REMOTE", f"s3://key:{SECRET}@bucket"),
        ("JITLENS_REMOTE", "s3://127.0.0.1:9000/bucket"),
        ("JITLENS_REMOTE", "s3:///prefix"),
        ("JITLENS_REMOTE", "s3://bucket/../other"),
        ("JITLENS_REMOTE_TOKEN", f"{SECRET}\nHost: other"),
    ],
)
def test_a_bad_setting_is_refused_and_not_repeated(box, name, value):
    run = box.tool("config", env={name: value})
    assert f"{name} is not valid, expected" in run.stderr
    assert SECRET not in run.stdout + run.stderr


def test_no_proxy_is_used(client, start):
    nginx = start(Nginx)
    with answering(b"") as (url, connections):
        proxies = dict.fromkeys(["https_proxy", "ALL_PROXY"], url.replace("redis", "http"))
        assert (client(nginx.settings(), **proxies).work("ptx"), connections) == ("miss", [])


def test_a_cold_fleet_compiles_once_over_tls(client, start):
    redis = start(TlsRedis)
    nodes = [client(redis.settings()) for _ in range(4)]
    finish([node.start(*command_of("ptx", node.images)) for node in nodes])
    assert Counter(each for node in nodes for each in node.outcomes()) == {"miss": 1, "remote": 3}


def test_nothing_is_written_to_another_database_over_tls(client, start):
    redis = start(TlsRedis)
    node = client({"JITLENS_REMOTE": redis.settings()["JITLENS_REMOTE"] + "99"})
    assert (load_two(node), redis.ask("dbsize")) == (["remote_refused"] * 2, ["0"])


@needs_s3
def test_temporary_credentials_need_their_token(client, s3):
    temporary = s3.settings() | s3.temporary_credentials()
    assert [client(temporary).work("ptx") for _ in range(2)] == ["miss", "remote"]
    assert client(temporary, AWS_SESSION_TOKEN=None).work("ptx") == "remote_password"


@needs_s3
def test_credentials_come_from_a_profile_and_may_be_replaced(client, s3):
    node = client(s3.settings(), AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    node.settings["AWS_PROFILE"] = "job"
    path = node.home / ".aws/credentials"
    path.parent.mkdir()
    lines = [f"{name.lower()} = {value}" for name, value in s3.temporary_credentials().items()]
    path.write_text(f"[job]\naws_access_key_id=READER\naws_secret_access_key={SECRET}\n")
    holder = node.start_holder()
    path.write_text("\n".join(["[job]", *lines]))
    node.gate.touch()
    finish([holder])
    assert (node.outcomes(), client(s3.settings()).work("ptx")) == (["miss"], "remote")


@needs_s3
def test_a_prefix_is_literal_text(client, s3):
    endpoint = f"http://127.0.0.1:{s3.plain_port}/"
    node = client(s3_settings(endpoint), JITLENS_REMOTE="S3://cache/a b/ü+%41=?/")
    assert node.work("ptx") == "miss"
    key = node.finished()[0]["key"]
    assert s3.ask(f"/cache/a%20b/%C3%BC%2B%2541%3D%3F/v1/{key[:2]}/{key}").returncode == 0


@needs_s3
def test_s3_errors_are_told_apart(client, s3):
    client(s3.settings()).work("ptx", 2)
    no_keys = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
    for changes, outcomes in [
        ({"AWS_ACCESS_KEY_ID": "READER"}, ["remote_refused", "remote"]),
        ({"AWS_ACCESS_KEY_ID": "UNKNOWN"}, ["remote_password"] * 2),
        ({"JITLENS_REMOTE": "s3://absent"}, ["remote_settings"] * 2),
        (no_keys, ["remote_refused"] * 2),
    ]:
        assert load_two(client(s3.settings() | changes)) == outcomes, changes


@pytest.mark.parametrize(
    "changes",
    [
        {"AWS_SECRET_ACCESS_KEY": None},
        {"AWS_SESSION_TOKEN": "a\nHost: other"},
        {"AWS_REGION": "us-east-1/x"},
        {"AWS_PROFILE": "absent"},
    ],
    ids=str,
)
def test_with_bad_aws_settings_nothing_is_sent(client, changes):
    with answering(b"") as (url, connections):
        node = client(s3_settings(url.replace("redis", "http")) | changes)
        assert (node.work("ptx"), connections) == ("remote_settings", [])


def test_the_signature_covers_the_region_and_the_token(client, start):
    nginx = start(Nginx)
    settings = s3_settings(f"https://127.0.0.1:{nginx.port}/open")
    client(settings, AWS_REGION="eu-west-3", AWS_SESSION_TOKEN="token\n").work("ptx")
    signed = "host;x-amz-content-sha256;x-amz-date;x-amz-security-token"
    scope = f"/eu-west-3/s3/aws4_request, SignedHeaders={signed},"
    seen = {(method, scope in header) for method, _, _, header in nginx.requests()}
    assert seen == {("GET", True), ("PUT", True)}


def diagnose(node):
    checks = json.loads(node.tool("doctor", "--json").stdout)["checks"]
    return next(check for check in checks if check["name"] == "remote")


def test_doctor_tries_the_remote_and_names_the_fault(client, server):
    assert "(read and written; " in diagnose(client(server.settings()))["seen"]
    for node, seen, remedy in [
        (client(server.settings(), JITLENS_REMOTE_CA=None), "local issuer", "JITLENS_REMOTE_CA"),
        (client(server.settings(secret="wrong")), "wants other credentials", "REMOTE_TOKEN"),
    ]:
        check = diagnose(node)
        assert check["status"] == "warning"
        assert seen in check["seen"] and remedy in check["remedy"], check


def test_doctor_writes_only_where_a_program_would(client, start):
    locations = """
        location /ro/ { dav_methods off; }
        location /void/ { if ($request_method = PUT) { return 200; } }
    """
    nginx = start(Nginx, locations=locations)
    for readonly in {"JITLENS_REMOTE_READONLY": "on"}, {"JITLENS_MODE": "observe"}:
        assert "(read; " in diagnose(client(nginx.settings() | readonly))["seen"]
    assert [method for method, *_ in nginx.requests()] == ["GET", "GET"]
    for path, step, status in ("ro", "a write", 405), ("void", "reading it back", 404):
        check = diagnose(client({"JITLENS_REMOTE": f"https://127.0.0.1:{nginx.port}/{path}"}))
        assert f"({step} failed: " in check["seen"] and f"HTTP {status})" in check["seen"]


def descendants(pid):
    """Their folders in /proc."""
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parents[folder] = (folder / "stat").read_text().rpartition(")")[2].split()[1]
    children = [folder for folder, parent in parents.items() if parent == str(pid)]
    return children + [each for child in children for each in descendants(child.name)]


def is_running(folder):
    with suppress(OSError):
        return (folder / "stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def test_tls_stays_out_of_the_host_and_ends_with_it(client, server):
    with listener() as silent:
        node = client(server.settings(silent.getsockname()[1]), JITLENS_REMOTE_TIMEOUT="1h")
        host = node.start(*command_of("ptx", node.images))
        with silent.accept()[0]:
            go_between, program = descendants(host.pid)
            assert "libssl" in (program / "maps").read_text()
            maps = Path(f"/proc/{host.pid}/maps").read_text()
            assert [name for name in ("libssl", "libcrypto", "libcurl") if name in maps] == []
            assert (program / "cmdline").read_text() == f"{BUILD}/lib/jitlens/jitlens-net\0"
            assert (program / "environ").read_text() == ""
            host.kill()
            wait_for(lambda: not is_running(go_between) and not is_running(program))


@pytest.mark.parametrize("action", ["count", "ignore"])
def test_the_host_sees_no_child_and_no_descriptor(client, start, action):
    """On a hit, since the stand-in driver compiles in a child of its own."""
    settings = start(Nginx).settings()
    client(settings).work("ptx")
    node = client(settings)
    work = f"{use(ptx_of(node.images))} touch done"
    script = f"on_child {action} thread 64 [ {work} ] reap_until done join show_descriptors"
    assert node.run(HOSTS / "host", *script.split()).stdout.endswith("0 signals, no child\n")
    assert node.outcomes() == ["remote"]


@pytest.mark.skipif(bool(SANITIZERS), reason="the sanitizers' allocator is not safe across fork")
def test_threads_and_a_forked_child_ask_at_once(client, start):
    settings = start(Nginx).settings()
    for expected in "miss", "remote":
        node = client(settings)
        first, forked, *others = (use(ptx_of(node.images, variant)) for variant in range(6))
        threads = " ".join(f"thread 256 [ {load} ]" for load in others)
        node.run(HOSTS / "host", *f"{first} {threads} fork [ {forked} ] join".split())
        assert node.outcomes() == [expected] * 6


def test_a_limit_on_file_size_raises_no_signal(client, start):
    nginx = start(Nginx)
    client(nginx.settings()).work("ptx")
    node = client(nginx.settings())
    for path in files_under(nginx.files):
        path.write_bytes(bytes(200_000))
    node.run(HOSTS / "host", "limit_file_size", 100_000, *use(ptx_of(node.images)).split())
    assert node.outcomes() == ["file_size_limit"]


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer adds its runtime")
def test_a_copied_build_brings_its_libraries(client, start, tmp_path):
    nginx = start(Nginx)
    shutil.copytree(BUILD / "lib", tmp_path / "lib")
    program = tmp_path / "lib/jitlens/jitlens-net"
    lines = subprocess.check_output(["ldd", program], text=True, env={}).splitlines()
    foreign = {
        line.split(".")[0].strip() for line in lines if "=>" in line and str(tmp_path) not in line
    }
    assert foreign <= {"libc", "libm", "libdl", "libpthread", "libresolv", "libgcc_s"}

    def work(settings):
        return client(settings, LD_PRELOAD=tmp_path / "lib/libjitlens.so").work("ptx")

    assert work(nginx.settings()) == "miss"
    (program.parent / "libcurl.so.4").write_text("damaged")
    assert work(nginx.settings()) == "remote_no_client"
    program.unlink()
    assert work(nginx.settings()) == "remote_no_client"
    assert work({"JITLENS_REMOTE": nginx.files / "cache"}) == "remote"
