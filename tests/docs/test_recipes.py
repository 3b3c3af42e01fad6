"""The guide's recipes for snapshots, as the page has them, with scripts in place of the jobs."""

import os
import re
import signal

import pytest
from harness import SOURCE, TOOL, wait_for
from servers import Redis
from snapshots import children_of, fill

FOLDERS = [".cache/vllm/torch_compile_cache", ".cache/flashinfer/0.7", ".triton/cache/key"]
# It says how many of the caches it found warm, and as a server it then stays.
JOB = f"""#!/bin/sh
cd; found=$(cat {" ".join(f"{folder}/kernel" for folder in FOLDERS)} 2>/dev/null | wc -l)
for folder in {" ".join(FOLDERS)}; do
    mkdir -p $folder; test -e $folder/kernel || echo code >$folder/kernel
done
echo "found $found"
test "$1" = -m || exec sleep 600
"""
COLD, WARM = "found 0\n", f"found {len(FOLDERS)}\n"


def recipe(heading):
    section = (SOURCE / "docs/guide.md").read_text().split(f"## {heading}\n")[1]
    return re.search(r"```\w+\n(.*?)```", section, re.DOTALL).group(1)


@pytest.fixture
def path(tmp_path):
    programs = fill(tmp_path / "bin", {"python": JOB, "vllm": JOB})
    for program in programs.iterdir():
        program.chmod(0o755)
    return {"PATH": f"{programs}:{TOOL.parent}:{os.environ['PATH']}"}


def test_kubernetes(machine, path, tmp_path):
    isolate = ["unshare", "--user", "--map-current-user", "--pid", "--kill-child"]
    if machine().run(*isolate, "true", preload=False, status=None).returncode:
        pytest.skip("needs a PID namespace")
    text = recipe("Kubernetes")
    command = re.search(r"command: \[(.*)\]", text).group(1).split(", ")
    env = dict(re.findall(r'\{name: (JITLENS_\w+), value: "?(.*?)"?\}', text))
    redis = Redis(tmp_path)
    env["JITLENS_REMOTE"] = env["JITLENS_REMOTE"].replace("redis://jitlens-cache:6379", redis.url)
    env["JITLENS_KEY_FILE"] = fill(tmp_path, {"key": "a" * 32}) / "key"
    assert env["JITLENS_REMOTE"] == redis.url
    try:
        for expected in (COLD, WARM):
            pod = machine().start(*isolate, *command, env={**env, **path})
            assert pod.stdout.readline() == expected
            os.kill(children_of(pod)[0], signal.SIGTERM)
            assert pod.wait() == 128 + signal.SIGTERM
    finally:
        redis.stop()


def test_a_ci_job(machine, path, tmp_path):
    for expected in (COLD, WARM, WARM):
        run = machine().run("sh", "-ec", recipe("A CI job"), preload=False, env=path, cwd=tmp_path)
        assert run.stdout.startswith(expected)


def test_a_vllm_server(machine, path, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    script = recipe("A vLLM server").replace("/shared/jitlens", str(shared))
    script = script.replace("jitlens run", "exec jitlens run")
    first = machine()
    assert first.start("sh", "-ec", script, env=path).stdout.readline() == COLD
    wait_for(lambda: any(row.get("tier") == "remote" for row in first.records("snapshot")))
    assert machine().start("sh", "-ec", script, env=path).stdout.readline() == WARM
