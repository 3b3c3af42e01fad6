"""Real servers on loopback for the remotes of jitlens-net: nginx, SeaweedFS and Redis with TLS.

Each has `port`, `process`, and `settings`, which gives the variables that make it the remote.
Every secret holds SECRET, so that a test can search for all of them at once.
"""

import json
import os
import re
import shutil
import socket
import subprocess
from base64 import b64encode
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import SOURCE, wait_for
from servers import Redis, reserved_port

SECRET = "hunter2"
WEED = SOURCE / ".deps/seaweedfs/bin/weed"


class Authority:
    """A private CA, whose certificate is the file `path`."""

    def __init__(self, folder, name):
        self.folder = folder
        self.path, self.key = self._make(name)

    def _make(self, name, *options):
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        files = ["-out", certificate, "-keyout", key]
        subprocess.run(
            [*command.split(), "-subj", f"/CN={name}", *files, *options],
            check=True,
            capture_output=True,
        )
        return certificate, key

    def issue(self, name, hosts="IP:127.0.0.1,DNS:localhost"):
        """A server's certificate and key."""
        signer = ["-CA", self.path, "-CAkey", self.key]
        return self._make(name, *signer, "-addext", f"subjectAltName={hosts}")


class Server:
    def __init__(self, folder):
        self.folder = folder
        self._cleanup = ExitStack()

    def _reserve_port(self):
        return self._cleanup.enter_context(reserved_port())

    def _start(self, *command):
        log = self._cleanup.enter_context((self.folder / "output").open("w"))
        self.process = subprocess.Popen(
            [str(word) for word in command], cwd=self.folder, stdout=log, stderr=log, env={}
        )
        self._cleanup.callback(self.process.wait)
        self._cleanup.callback(self.process.kill)

    def _wait_for(self, condition):
        wait_for(lambda: self.process.poll() is not None or condition())
        assert self.process.poll() is None, (self.folder / "output").read_text()

    def stop(self):
        self._cleanup.close()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


NGINX_CONFIG = """
daemon off; master_process off; pid pid; events {{}}
http {{
    log_format requests escape=none '$request_method $request_uri $status $http_authorization';
    access_log requests requests;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} ssl; listen 127.0.0.1:{plain_port};
        ssl_certificate {certificate}; ssl_certificate_key {key};
        root files; dav_methods PUT; create_full_put_path on; client_max_body_size 512m;
        location /cache/ {{ if ($http_authorization != "Bearer {secret}") {{ return 401; }} }}
        location /basic/ {{ auth_basic cache; auth_basic_user_file users; }}
        {locations}
    }}
}}
"""


class Nginx(Server):
    """/cache takes a token, and /basic a password. Other paths are open to all."""

    def __init__(self, folder, identity, locations=""):
        super().__init__(folder)
        self.port, self.plain_port = self._reserve_port(), self._reserve_port()
        self.files = folder / "files"
        self.files.mkdir(parents=True)
        (folder / "users").write_text(f"builder:{{PLAIN}}{SECRET}@/\n")
        names = {"certificate": identity[0], "key": identity[1], "locations": locations}
        config = NGINX_CONFIG.format(
            port=self.port, plain_port=self.plain_port, secret=SECRET, **names
        )
        (folder / "nginx.conf").write_text(config)
        nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
        self._start(nginx, "-p", folder, "-c", "nginx.conf", "-g", "error_log stderr;")
        self._wait_for((folder / "pid").exists)

    def settings(self, port=None, secret=SECRET, host="127.0.0.1"):
        url = f"https://{host}:{port or self.port}/cache"
        return {"JITLENS_REMOTE": url, "JITLENS_REMOTE_TOKEN": secret}

    def requests(self):
        """Each one's method, path, status and Authorization header."""
        marker = socket.create_connection(("127.0.0.1", self.plain_port))
        with marker:  # nginx has one thread, so it has logged the others when it answers this.
            marker.sendall(b"HEAD / HTTP/1.0\r\n\r\n")
            marker.recv(1)
        lines = (self.folder / "requests").read_text().splitlines()
        return [line.split(" ", 3) for line in lines if line.startswith(("GET", "PUT"))]


class TlsRedis(Redis):
    def __init__(self, folder, identity):
        folder.mkdir()
        with reserved_port() as port:
            tls = ["--tls-port", str(port), "--tls-auth-clients", "no", "--requirepass", SECRET]
            files = ["--tls-cert-file", identity[0], "--tls-key-file", identity[1]]
            super().__init__(folder, *tls, *files)
        self.plain_port, self.port = self.port, port

    def settings(self, port=None, secret=SECRET, host="127.0.0.1"):
        return {"JITLENS_REMOTE": f"rediss://:{secret}@{host}:{port or self.port}/2"}

    def ask(self, *words):
        return super().ask("--no-auth-warning", "-a", SECRET, *words)


def policy(**statement):
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]}


class SeaweedFs(Server):
    """Has the bucket "cache". The key WRITER may do anything, and READER may only read."""

    ROLE = "arn:aws:iam::role/job"

    def __init__(self, folder, identity):
        if not WEED.exists():
            pytest.skip("needs SeaweedFS, which `scripts/setup test` installs with micromamba")
        super().__init__(folder)
        folder.mkdir()
        self._write_users()
        self.port = self._reserve_port()
        options = {"s3.port.https": self.port}
        for part in "master", "volume", "filer", "s3":
            options[f"{part}.port"] = self._reserve_port()
            port = options[f"{part}.port.grpc"] = self._reserve_port()
            leftover = Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock")  # No option moves it.
            self._cleanup.callback(leftover.unlink, missing_ok=True)
        self.plain_port = options["s3.port"]
        options |= {"s3.cert.file": identity[0], "s3.key.file": identity[1]}
        fixed = """
            server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
            -master.peers=none -master.volumeSizeLimitMB=500 -volume.max=100 -volume.minFreeSpace=0
            -s3 -s3.port.iceberg=0 -s3.config=users.json -s3.iam.config=roles.json
            -filer.localSocket=filer -s3.localSocket=s3
        """
        self._start(WEED, *fixed.split(), *(f"-{name}={value}" for name, value in options.items()))
        self._wait_for(lambda: is_listening(self.port) and is_listening(self.plain_port))
        self._wait_for(lambda: self.ask("/cache", "-XPUT").returncode == 0)
        for _ in range(2):  # A new server holds up its second write for 15 s.
            self._wait_for(lambda: self.ask("/cache/ready", "-XPUT", "-dyes").returncode == 0)

    def _write_users(self):
        users = [
            {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": may}
            for key, may in [("WRITER", ["Admin"]), ("READER", ["Read", "List"])]
        ]
        trust = policy(Principal="*", Action=["sts:AssumeRole"])
        role = {"roleName": "job", "roleArn": self.ROLE, "trustPolicy": trust}
        lifetimes = {"tokenDuration": "1h", "maxSessionLength": "1h"}
        roles = {
            "sts": {"issuer": "tests", "signingKey": b64encode(bytes(32)).decode(), **lifetimes},
            "policy": {"defaultEffect": "Deny"},
            "roles": [{**role, "attachedPolicies": ["all"]}],
            "policies": [{"name": "all", "document": policy(Action=["s3:*"], Resource=["*"])}],
        }
        (self.folder / "users.json").write_text(json.dumps({"identities": users}))
        (self.folder / "roles.json").write_text(json.dumps(roles))

    def ask(self, path, *options, service="s3"):
        login = ["--aws-sigv4", f"aws:amz:us-east-1:{service}", "-u", f"WRITER:{SECRET}"]
        if service == "s3":
            login += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        url = f"http://127.0.0.1:{self.plain_port}{path}"
        command = ["curl", "-qfs", "--noproxy", "*", *login, *options, url]
        return subprocess.run(command, capture_output=True, check=False)

    def temporary_credentials(self):
        form = f"Action=AssumeRole&Version=2011-06-15&RoleArn={self.ROLE}&RoleSessionName=tests"
        answer = self.ask("/", "-d", form, service="sts").stdout.decode()
        tags = {
            "AWS_ACCESS_KEY_ID": "AccessKeyId",
            "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
            "AWS_SESSION_TOKEN": "SessionToken",
        }
        return {name: re.search(f"<{tag}>(.*?)<", answer)[1] for name, tag in tags.items()}

    def settings(self, port=None, secret=SECRET, host="127.0.0.1"):
        return s3_settings(f"https://{host}:{port or self.port}", secret)


def s3_settings(endpoint, secret=SECRET):
    """Every test of s3:// starts from these, so that no request can go to the default endpoint.

    Each test has its own prefix, since they share a server.
    """
    test = re.sub(r"\W", "_", os.environ["PYTEST_CURRENT_TEST"])
    return {
        "JITLENS_REMOTE": f"s3://cache/{test}",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "WRITER",
        "AWS_SECRET_ACCESS_KEY": secret,
    }
