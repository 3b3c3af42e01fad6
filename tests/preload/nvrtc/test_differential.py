"""A project changes at random, and each compile under jitlens must equal the real NVRTC's.

$JITLENS_TEST_STEPS sets the number of compiles in the long walk, and $JITLENS_TEST_SEED the
sequence.
"""

import json
import os
from collections import Counter, deque
from itertools import islice
from random import Random

import pytest
from compilers import TOOLKIT_MAJOR
from differential.changes import CHANGES, name_in_new_folder
from differential.client import Worker
from differential.world import DEBUG_OPTIONS, IR_OPTIONS, PARTS_THAT_NAME_THE_FILE, World
from nvrtc_script import VERSIONS, nvrtc_library

SHORT_STEPS = 60
LONG_STEPS = int(os.environ.get("JITLENS_TEST_STEPS", "200"))
SEED = os.environ.get("JITLENS_TEST_SEED", "1")
FRESH_PROCESS_SHARE = 0.1


class Comparison:
    """Compiles the world both ways, and judges the replies."""

    def __init__(self, box, library, reference, resident):
        self.box = box
        self.library = library
        self.reference = reference
        self.resident = resident
        self.history = deque(maxlen=12)
        self.tally = Counter()

    def _compile_preloaded(self, request, in_fresh_process):
        if not in_fresh_process:
            return self.resident.compile(request), self.resident.new_records()
        with Worker(self.box, [self.library], preload=True) as worker:
            return worker.compile(request), worker.new_records()

    def step(self, label, request, *, must_hit, in_fresh_process=False):
        """Returns whether the program compiled."""
        request = {"library": self.library, **request}
        self.reference.send(request)
        reply, [record] = self._compile_preloaded(request, in_fresh_process)
        expected = self.reference.receive()
        outcome = record.get("reason") or record["cache"]
        self.tally[outcome] += 1
        self.tally["required hits"] += must_hit
        self.history.append(f"{label}: {outcome} {record.get('miss', '')}")

        assert reply == expected, self._account(request)
        compiled = expected["compile"] == 0
        allowed = ["hit"] if must_hit else ["hit", "miss"] if compiled else ["compile_failed"]
        assert outcome in allowed, self._account(request)
        return compiled

    def _account(self, request):
        lines = [f"seed {SEED}; the last steps:", *self.history]
        return "\n".join([*lines, json.dumps(request, default=str, indent=1)])


def walk(world, comparison):
    """Makes steps without end, and yields after each."""
    number = 0
    compiled = False
    while True:
        change = world.random.choice(CHANGES)
        compiled_before = compiled
        for is_as_before in change(world):
            number += 1
            compiled = comparison.step(
                f"{number} {change.__name__}",
                world.request(),
                must_hit=is_as_before and compiled_before,
                in_fresh_process=world.random.random() < FRESH_PROCESS_SHARE,
            )
            yield


@pytest.fixture(params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture
def world(box, version):
    return World(box.root / "project", Random(f"{SEED} {version}"))


@pytest.fixture
def comparison(box, version):
    library = nvrtc_library(version)
    with (
        Worker(box, [library], preload=False) as reference,
        Worker(box, [library], preload=True) as resident,
    ):
        yield Comparison(box, library, reference, resident)


def check_walk(world, comparison, steps):
    for _ in islice(walk(world, comparison), steps):
        pass

    tally = comparison.tally
    print(f"{comparison.library}, seed {SEED}, {steps} steps: {dict(tally)}")
    assert tally["hit"] >= steps * 0.25, tally
    assert tally["miss"] >= steps * 0.25, tally
    assert tally["required hits"] >= steps * 0.1, tally
    assert tally["compile_failed"] <= steps * 0.25, tally


@pytest.mark.parametrize("version", [TOOLKIT_MAJOR])
def test_a_short_walk_gives_the_real_outputs(world, comparison):
    check_walk(world, comparison, SHORT_STEPS)


@pytest.mark.extended
def test_a_long_walk_gives_the_real_outputs(world, comparison):
    check_walk(world, comparison, LONG_STEPS)
    assert comparison.tally["compile_failed"] > 0


@pytest.mark.extended
@pytest.mark.parametrize("option", [None, *DEBUG_OPTIONS, *IR_OPTIONS], ids=str)
def test_each_use_of_a_temporary_folder_gives_the_real_outputs(world, comparison, option):
    """The walk meets these pairs only now and then."""
    world.options = [option] if option else []
    world.memory_headers = {}
    for part in ["arithmetic", *PARTS_THAT_NAME_THE_FILE]:
        world.parts = {part}
        for is_repeat in (False, True):
            world.name = name_in_new_folder(world, 8)
            must_hit = is_repeat and part == "arithmetic" and not option
            assert comparison.step(part, world.request(), must_hit=must_hit)
