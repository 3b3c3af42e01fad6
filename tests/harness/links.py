"""Runs scripts of link calls through tests/fixtures/programs/links.py."""

import json
import sys

from harness import SOURCE
from images import HELPER


class Linker:
    def __init__(self, box, api, library):
        self.box = box
        self.command = [sys.executable, "-S", SOURCE / "tests/fixtures/programs/links.py"]
        self.command += [api, library]
        self.kind = "compile" if api == "nvvm" else "link"
        self.fake = api == "driver"

    def run(self, script, **options):
        self.box.fresh_logs()
        text = json.dumps(script, default=str)
        return self.box.run(*self.command, text, fake=self.fake, **options)

    def outcomes(self, run):
        """Of each event, its reason if it has one, or else what the cache did."""
        return [event.get("reason") or event["cache"] for event in run.events(self.kind)]

    def check(self, script, *outcomes, env=None):
        """Runs the script once for each outcome, which may be a list, and requires all that the
        program sees to be as without jitlens. Gives the last run."""
        reference = self.run(script, preload=False, env=env)
        for outcome in outcomes:
            run = self.run(script, env=env)
            assert (run.stdout, run.stderr) == (reference.stdout, reference.stderr)
            assert self.outcomes(run) == (outcome if isinstance(outcome, list) else [outcome])
        return run


def answers(run, method):
    """What the calls of one method gave."""
    return [row[1] for row in map(json.loads, run.stdout.splitlines()) if row[0] == method]


def helper(images, duration=1):
    return ["add", "ptx", images.ptx(body=HELPER.format(duration=duration))]
