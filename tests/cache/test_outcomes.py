"""The table of outcomes: every kind of compile meets each fault in the same way."""

import pytest
from harness import files_under
from scripted import fields
from sharing import KINDS, command_of, failing_command_of

NEW = ("miss", True, None)
HIT = ("hit", None, None)


def outcome_of(node, command, **env):
    """The event's `cache`, `stored` and `reason`. The program must see what it sees without us."""
    plain_cache = node.root / "plain-driver-cache"
    plain = node.run(*command, preload=False, env={"CUDA_CACHE_PATH": plain_cache}, status=None)
    node.fresh_logs()
    run = node.run(*command, env={"JITLENS_NOTICES": "off", **env}, status=plain.returncode)
    assert (run.stdout, run.stderr) == (plain.stdout, plain.stderr)
    (outcome,) = fields(node.finished(), "cache", "stored", "reason")
    return outcome


def result_file(node):
    (key,) = fields(node.finished(), "key")
    return node.cache / "v1" / key[:2] / key


def damage_result(node):
    result_file(node).write_bytes(b"rubbish")


def let_others_write_result(node):
    result_file(node).chmod(0o660)


def evict_result(node):
    result_file(node).unlink()


def refuse_writes(node):
    """The store passes its checks, but has a file in place of each folder for entries."""
    node.cache = node.root / "blocked"
    (node.cache / "v1").mkdir(mode=0o700, parents=True)
    for shard in range(256):
        (node.cache / f"v1/{shard:02x}").touch()


def block_store(node):
    node.cache = node.root / "a file"
    node.cache.touch()


def empty_store(node):
    node.cache = node.root / "empty"


# What happens after a first run: the change, the settings, and the outcomes of the next two runs.
TABLE = {
    "nothing": (None, {}, HIT, HIT),
    "evicted": (evict_result, {}, NEW, HIT),
    "damaged": (damage_result, {}, ("miss", True, "corrupt_entry"), HIT),
    "unsafe": (let_others_write_result, {}, ("miss", True, "store_unsafe"), HIT),
    "missing seed": (
        empty_store,
        {"JITLENS_SEEDS": "/absent"},
        ("miss", True, "seed_unreadable"),
        HIT,
    ),
    "refused write": (refuse_writes, {}, *[("miss", False, "store_unwritable")] * 2),
    "no store": (block_store, {}, *[("bypass", None, "store_unwritable")] * 2),
    "readonly, warm": (None, {"JITLENS_MODE": "readonly"}, HIT, HIT),
    "readonly, cold": (
        empty_store,
        {"JITLENS_MODE": "readonly"},
        *[("bypass", None, "readonly_mode")] * 2,
    ),
    "observe": (None, {"JITLENS_MODE": "observe"}, *[("bypass", None, "observe_mode")] * 2),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", TABLE)
def test_outcome(node, images, kind, fault):
    change, env, *expected = TABLE[fault]
    command = command_of(kind, images)
    assert outcome_of(node, command) == NEW
    if change:
        change(node)
    assert [outcome_of(node, command, **env) for _ in expected] == expected


@pytest.mark.parametrize("kind", KINDS)
def test_a_failed_compile_is_a_bypass_and_stores_nothing(node, images, kind):
    assert outcome_of(node, failing_command_of(kind, images)) == ("bypass", None, "compile_failed")
    entries = [path for path in files_under(node.cache) if len(path.name) == 32]
    assert len(entries) == (kind == "ptxas")  # Its executable's identity is noted in any case.


def test_a_link_that_repeats_one_step_is_no_hit(node, images):
    command = command_of("link", images)
    outcome_of(node, command)
    first_step = node.finished()[0]["needs"][0]
    (node.cache / "v1" / first_step[:2] / first_step).unlink()
    assert outcome_of(node, command) == NEW
    (event,) = node.finished()
    assert event["compile_ns"] > 0
    assert event["miss"]["cause"] == "evicted"
    assert outcome_of(node, command) == HIT
