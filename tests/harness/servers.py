"""Servers of the tests' own: Redis and one that talks nonsense on loopback, and a FUSE mount."""

import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest
from harness import wait_for


def listener():
    return socket.create_server(("127.0.0.1", 0))


@contextmanager
def reserved_port():
    """A port that refuses connections, and that the kernel gives to no other test meanwhile.

    A server that sets SO_REUSEADDR, as Redis does, may listen on it.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Redis:
    def __init__(self, folder, *options):
        self._cleanup = ExitStack()
        self.port = self._cleanup.enter_context(reserved_port())
        self.url = f"redis://127.0.0.1:{self.port}"
        self.socket = folder / f"{self.port}.sock"
        self.process = subprocess.Popen(
            [
                *f"redis-server --bind 127.0.0.1 --port {self.port} --appendonly no".split(),
                *("--save", "", "--dir", folder, "--unixsocket", self.socket.name, *options),
            ],
            stdout=subprocess.DEVNULL,
        )
        wait_for(self.socket.exists)

    def ask(self, *words):
        command = ["redis-cli", "-s", self.socket.name, *map(str, words)]
        return subprocess.check_output(command, text=True, cwd=self.socket.parent).split()

    def stop(self):
        self.process.kill()
        self.process.wait()
        self._cleanup.close()


@contextmanager
def answering(answer):
    """The URL of a server that gives `answer` to any request, and the list of its connections."""
    connections = []

    def serve():
        with suppress(OSError):
            while True:
                connections.append(server.accept()[0])
                connections[-1].recv(4096)
                connections[-1].sendall(answer)
                connections[-1].shutdown(socket.SHUT_WR)

    with listener() as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"redis://127.0.0.1:{server.getsockname()[1]}", connections
        server.shutdown(socket.SHUT_RDWR)
    for connection in connections:
        connection.close()


@contextmanager
def proxied(port, on_request, on_answer):
    """The port of a proxy, which calls these with each piece before it passes that on.

    One that raises OSError cuts the connection.
    """

    def relay(source, sink, before):
        with suppress(OSError):
            while data := source.recv(1 << 20):
                before(data)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def connect(client):
        with client, socket.create_connection(("127.0.0.1", port)) as upstream:
            asking = threading.Thread(target=relay, args=(client, upstream, on_request))
            asking.start()
            relay(upstream, client, on_answer)
            asking.join()

    def serve():
        with suppress(OSError):
            while True:
                threading.Thread(target=connect, args=server.accept()[:1], daemon=True).start()

    with listener() as server:
        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1]
        server.shutdown(socket.SHUT_RDWR)


@contextmanager
def delayed(redis, delay_s):
    """HOST:PORT of a proxy that holds each answer back, and the list of what it was asked."""
    requests = []
    with proxied(redis.port, requests.append, lambda _: time.sleep(delay_s)) as port:
        yield f"127.0.0.1:{port}", requests


@contextmanager
def network_mount(folder):
    """A real FUSE mount that calls itself sshfs. Gives its path and its server."""
    mount, backing = folder / "mount", folder / "backing"
    mount.mkdir()
    backing.mkdir()
    if not shutil.which("bindfs"):
        pytest.skip("needs bindfs")
    options = "subtype=sshfs,entry_timeout=0,attr_timeout=0"
    server = subprocess.Popen(["bindfs", "-f", "--no-allow-other", "-o", options, backing, mount])
    wait_for(lambda: server.poll() is not None or os.path.ismount(mount))
    if server.returncode is not None:
        pytest.skip("this user may not mount FUSE")
    try:
        yield mount, server
    finally:
        server.terminate()
        server.send_signal(signal.SIGCONT)
        server.wait()
