"""Fixtures of the process tests. $JITLENS_BUILD names the build folder; the default is build/."""

import pytest
from compiler_programs import Builder
from harness import Sandbox
from images import CALLER, Images
from scripted import Host
from sharing import Machine


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture
def host(box):
    return Host(box)


@pytest.fixture
def builder(box):
    return Builder(box)


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    return Images(tmp_path_factory.mktemp("images"))


@pytest.fixture
def machine(tmp_path, images):
    """Makes a new Machine, with these settings, at each call."""
    made = []

    def make(**settings):
        made.append(Machine(tmp_path / f"machine-{len(made)}", images, **settings))
        return made[-1]

    yield make
    for process in (process for each in made for process in each.started):
        process.kill()


@pytest.fixture
def node(machine):
    return machine()


@pytest.fixture
def caller(images):
    return ["add", "ptx", images.ptx(body=CALLER)]
