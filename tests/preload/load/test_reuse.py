"""Cubins of another compiler: compatible reuse, and the rescue of PTX that is too new."""

import pytest
from harness import FAKE, HOSTS, SOURCE, toolkit_program
from scripted import LOADERS, MODULE, use

UPGRADED = {"LD_LIBRARY_PATH": f"{FAKE}/upgraded:{HOSTS}"}
COMPATIBLE = {"JITLENS_REUSE": " Compatible"}
DRIVER_13_0 = {"FAKE_CUDA_VERSION": 13000}


def reuse(node):
    return [event.get("reuse") for event in node.events("load")]


def finding_ids(node):
    return [finding["id"] for finding in node.report()["findings"]]


def test_exact_is_the_default_and_wins(machine):
    node = machine()
    node.work("ptx")
    assert node.work("ptx", env=UPGRADED | COMPATIBLE) == "local"
    assert reuse(node) == ["compatible"]
    assert "another compiler" in node.tool("report").stdout

    assert node.work("ptx", env=UPGRADED) == "miss"
    assert reuse(node) == ["available"]
    assert "compatible_available" in finding_ids(node)

    assert node.work("ptx", env=UPGRADED | COMPATIBLE) == "local"
    assert reuse(node) == [None]


@pytest.mark.parametrize(
    ("made_by", "outcome"), [(12080, "local"), (13020, "local"), (14000, "miss")]
)
def test_a_later_major_version_is_not_compatible(machine, made_by, outcome):
    node = machine()
    node.work("ptx", env={"FAKE_CUDA_VERSION": made_by})
    assert node.work("ptx", env=UPGRADED | COMPATIBLE | DRIVER_13_0) == outcome


def test_other_options_and_gpus_are_not_compatible(machine, images):
    node = machine(reuse="compatible")
    node.run(HOSTS / "host", *use(images.ptx()).split())
    node.run(HOSTS / "host", *use(images.ptx(), before="option 0 32").split(), env=UPGRADED)
    node.run(HOSTS / "host", *use(images.ptx()).split(), env=UPGRADED | {"FAKE_CUDA_DEVICES": 80})
    assert node.outcomes() == ["miss"] * 3


def test_a_refused_cubin_falls_back(machine):
    node = machine()
    node.work("ptx")
    expected = node.seen
    node.work("ptx", env=UPGRADED | COMPATIBLE | {"FAKE_CUDA_CUBIN_RESULT": 209})
    assert (reuse(node), node.seen[:2]) == (["refused"], expected[:2])
    assert node.work("ptx", env=UPGRADED | COMPATIBLE) == "local"
    assert reuse(node) == [None]


def test_an_unsigned_compatible_seed_is_refused_by_name(machine, tmp_path):
    builder = machine()
    builder.work("ptx")
    (tmp_path / "key").write_text("a secret of enough length")
    node = machine(reuse="compatible", seeds=builder.export(), key_file=tmp_path / "key")
    assert node.work("ptx", env=UPGRADED) == "mac_mismatch"


@pytest.mark.parametrize("way", ["seed", "import", "remote"])
def test_compatible_entries_travel(machine, way, tmp_path):
    builder = machine(remote=tmp_path / "shared")
    builder.work("ptx")
    node = machine(reuse="compatible")
    if way == "import":
        node.tool("cache", "import", builder.export())
    elif way == "seed":
        node.settings["JITLENS_SEEDS"] = builder.export("--last-run")
    else:
        node.settings["JITLENS_REMOTE"] = tmp_path / "shared"
    assert node.work("ptx", env=UPGRADED) == {"import": "local"}.get(way, way)


@pytest.fixture
def newer_ptxas():
    path = SOURCE / ".deps/newer-ptxas/bin/ptxas"
    if not path.exists():
        pytest.skip("needs the newer ptxas that `scripts/setup test` installs")
    return path


def load_too_new(node, script=None, **env):
    node.fresh_logs()
    script = script or use(node.images.ptx(isa="9.1"))
    run = node.run(HOSTS / "host", *script.split(), env=DRIVER_13_0 | env)
    return run, [
        (event["verdict"], event["cache"], event["result"]) for event in run.events("load")
    ]


@pytest.mark.parametrize("loader", [each for each in LOADERS if "FatBinary" not in each])
def test_a_newer_ptxas_rescues_error_222(machine, newer_ptxas, loader):
    node = machine()
    script = use(node.images.ptx(isa="9.1"), loader)
    assert load_too_new(node, script)[1] == [("jit_failed", "none", 222)]
    assert "JITLENS_PTXAS" in node.report()["findings"][0]["remedy"][0]
    for cache in ("miss", "hit"):
        run, loads = load_too_new(node, script, JITLENS_PTXAS=newer_ptxas)
        assert (loads, reuse(node), run.stderr) == ([("ptx_jit", cache, 0)], ["rescued"], "")
        assert "rescued" in finding_ids(node)


def test_a_rescue_needs_no_store(machine, newer_ptxas):
    node = machine(mode="readonly", ptxas=newer_ptxas)
    assert load_too_new(node)[1] == [("ptx_jit", "miss", 0)]
    assert not node.cache.exists()


def test_a_rescue_goes_on_once_exit_has_begun(machine, newer_ptxas):
    node = machine(ptxas=newer_ptxas)
    late = f"thread 512 [ {use(node.images.ptx(isa='9.1'))} ] join"
    loads = load_too_new(node, f"at_exit [ {late} ] {use(node.images.ptx())}")[1]
    assert loads == [("ptx_jit", "miss", 0)] * 2


def test_a_seed_of_a_newer_ptxas_rescues_too(machine, images, newer_ptxas):
    builder = machine(ptxas=newer_ptxas)
    assert "JITLENS_PTXAS" in builder.tool("warm", images.ptx(isa="9.1"), env=DRIVER_13_0).stdout
    node = machine(seeds=builder.export())
    assert load_too_new(node)[1] == [("jit_failed", "none", 222)]
    assert "compatible_available" in finding_ids(node)
    assert load_too_new(node, **COMPATIBLE)[1] == [("ptx_jit", "hit", 0)]


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"JITLENS_PTXAS": "/bin/true"}, "ptxas_unusable"),
        ({"JITLENS_PTXAS": "/missing"}, "ptxas_unusable"),
        ({"JITLENS_PTXAS": toolkit_program("ptxas"), "FAKE_CUDA_VERSION": 11080}, "ptxas_unusable"),
        ({"JITLENS_PTXAS": toolkit_program("ptxas")}, "compile_failed"),
        (COMPATIBLE, "nothing_compatible"),
    ],
)
def test_a_failed_rescue_leaves_the_drivers_error(machine, env, reason):
    node = machine()
    script = use(node.images.ptx(isa="9.99"))
    assert load_too_new(node, script, **env)[1] == [("jit_failed", "bypass", 222)]
    assert node.outcomes() == [reason]


@pytest.mark.parametrize("action", ["count", "ignore"])
def test_the_host_does_not_notice_ptxas(machine, newer_ptxas, action):
    node = machine(ptxas=newer_ptxas)
    done = node.root / "done"
    work = f"{use(node.images.ptx(isa='9.1'), MODULE)} touch {done}"
    script = f"on_child {action} thread 64 [ {work} ] reap_until {done} join show_descriptors"
    run, loads = load_too_new(node, script)
    assert loads == [("ptx_jit", "miss", 0)]
    assert run.stdout.endswith("0 signals, no child\n")
