"""Filesystems that only one command sees. Each function gives the words to put before it."""

import pytest

UNSHARE = ["unshare", "--map-root-user", "--mount"]


def after_mounting(box, script):
    """Runs the shell `script` first. Skips the test if this machine does not allow that."""
    trial = box.run(*UNSHARE, "sh", "-c", script, preload=False, status=None)
    if trial.returncode:
        pytest.skip(f"needs a private mount: {trial.stderr.strip()}")
    return [*UNSHARE, "sh", "-c", f'{script} && exec "$@"', "sh"]


def on_small_disk(box, options):
    """The folder `disk` is a tmpfs with these mount options, such as size=16k."""
    (box.root / "disk").mkdir()
    return after_mounting(box, f"mount -t tmpfs -o mode=700,{options} tmpfs disk")
