"""Drives tests/hosts/nvrtc_worker.py, and reads what jitlens logged of its compiles."""

import json
import subprocess
import sys
import threading

from harness import SOURCE, TIMEOUT_S


class Worker:
    """A process that compiles with any of `libraries`. Preloaded ones share the box's store."""

    def __init__(self, box, libraries, *, preload):
        box.fresh_logs()
        self.logs = box.logs
        self._log_offset = 0
        env = {
            "LD_LIBRARY_PATH": ":".join(str(library.parent) for library in libraries),
            "CUDA_VISIBLE_DEVICES": "",
            "CUDA_CACHE_DISABLE": 1,
        }
        self._process = subprocess.Popen(
            [sys.executable, "-S", SOURCE / "tests/hosts/nvrtc_worker.py"],
            env=box.environment(preload=preload, fake=False, env=env),
            cwd=box.root,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if error:
            self._process.kill()
        self._process.communicate(timeout=TIMEOUT_S)
        assert error or self._process.returncode == 0

    def send(self, request):
        print(json.dumps(request, default=str), file=self._process.stdin, flush=True)

    def receive(self):
        watchdog = threading.Timer(TIMEOUT_S, self._process.kill)
        watchdog.start()
        line = self._process.stdout.readline()
        watchdog.cancel()
        assert line, f"the worker ended with {self._process.wait()}"
        return json.loads(line)

    def compile(self, request):
        self.send(request)
        return self.receive()

    def new_records(self):
        """The finished compiles that the log has gained since the last call."""
        [path] = self.logs.rglob("*.jsonl")
        with path.open("rb") as log:
            log.seek(self._log_offset)
            rows = [json.loads(line) for line in log]
            self._log_offset = log.tell()
        return [row for row in rows if row["kind"] == "compile" and not row.get("pending")]
