"""Files are traced to their packages, which `--allow` can spare and by which overviews group."""

import json
import re
import shutil
import zipfile

import pytest
from harness import TOOL

SITE = "env/lib/python3.12/site-packages"
GATE = ("inspect", "--arch=90", "--fail-on=no_binary,ptx_jit")


def put(box, path, content):
    path = box.root / path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content.read_bytes())


def pip_install(box, stem, files):
    for name, content in files.items():
        put(box, f"{SITE}/{name}", content)
    rows = [f'"{name}",,\r\n' if "," in name else f"{name},sha256=x,1\r\n" for name in files]
    put(box, f"{SITE}/{stem}.dist-info/RECORD", "".join(rows))


def titles(box, *paths):
    files = json.loads(box.tool("inspect", "--json", "--arch=90", *paths).stdout)["files"]
    return {file["path"].rpartition("/")[2]: file.get("package", {}).get("title") for file in files}


def test_each_installer_names_its_files(box, images):
    code = images.cubin(80)
    pip_install(box, "cupy_cuda13x-14.2.0", {"cupy_backends/a,b.cubin": code})
    pip_install(box, "My_Kernels-1.0.post1", {"nvidia/pip.cubin": code})
    put(box, f"{SITE}/nvidia/stray.cubin", code)
    put(box, "env/lib/conda.cubin", code)
    put(box, "env/conda-meta/lib-magma-2.9.0-h1_0.json", '{"files": ["lib/conda.cubin", 1]}')
    put(box, "env/conda-meta/broken-1-0.json", "{")
    put(box, "env/usr/lib/deb.cubin", code)
    put(box, "env/var/lib/dpkg/status", "Package: libk1\nArchitecture: amd64\nVersion: 5.3-4\n")
    put(box, "env/var/lib/dpkg/info/libk1:amd64.list", "/.\n/lib\n/lib/deb.cubin\n")
    with zipfile.ZipFile(box.root / "env/k_gpu-2.1-py3-none-any.whl", "w") as wheel:
        wheel.write(code, "k/wheel.cubin")
    assert titles(box, "env") == {
        "a,b.cubin": "CuPy 14.2",
        "pip.cubin": "my-kernels 1.0.post1",
        "stray.cubin": None,
        "conda.cubin": "lib-magma 2.9.0",
        "deb.cubin": "libk1 5.3-4",
        "wheel.cubin": "k-gpu 2.1",
    }


@pytest.mark.parametrize(
    ("path", "title", "lists"),
    [
        (f"{SITE}/k/own.cubin", "k 1", {"k-1.dist-info/RECORD"}),
        (f"{SITE}/k/plugin.cubin", "other 2", {"k-1.dist-info/RECORD", "other-2.dist-info/RECORD"}),
        ("env/app/lib/deb.cubin", "libk1 5", {"info/libk1.list"}),
        ("env/home/lib/mine.cubin", None, set()),
    ],
)
def test_one_file_does_not_cost_the_lists_of_all_packages(box, images, path, title, lists):
    code = images.cubin(90)
    pip_install(box, "k-1", {"k/own.cubin": code})
    pip_install(box, "other-2", {"k/plugin.cubin": code})
    put(box, "env/var/lib/dpkg/status", "Package: libk1\nVersion: 5\n")
    put(box, "env/var/lib/dpkg/info/libk1.list", "/app/lib/deb.cubin\n")
    put(box, path, code)
    strace = ("strace", "--successful-only", "-e", "trace=openat", "-o", "calls")
    run = box.run(*strace, TOOL, "inspect", "--json", "--arch=90", path, preload=False)
    assert json.loads(run.stdout)["files"][0].get("package", {}).get("title") == title
    calls = (box.root / "calls").read_text()
    assert set(re.findall(r'/([^/]+/(?:RECORD|[^/]+\.list))"', calls)) == lists


def test_a_file_that_two_packages_list_belongs_to_one_in_any_order(box, images):
    """The nearest metadata wins, and there the package that is named like the file's folder."""
    code = images.cubin(90)
    pip_install(box, "torch-2.11.0", {"torch/t.cubin": code})
    for fork in ("fork-1", "zork-1"):
        pip_install(box, fork, {"torch/t.cubin": code, f"{fork}/f.cubin": code})
    put(box, "env/lib/stray.cubin", code)
    listed = {"files": [f"{SITE.removeprefix('env/')}/torch/t.cubin"]}
    put(box, "env/conda-meta/pytorch-2.5.1-0.json", json.dumps(listed))
    for first in ([], ["env/lib/stray.cubin"], [f"{SITE}/fork-1"], [f"{SITE}/zork-1"]):
        assert titles(box, *first, f"{SITE}/torch")["t.cubin"] == "PyTorch 2.11"


def test_a_link_into_or_out_of_an_environment_keeps_the_package(box, images):
    pip_install(box, "k-1", {"k/in.cubin": images.cubin(80), "k/out.cubin": images.cubin(90)})
    (box.root / "link.cubin").symlink_to(f"{SITE}/k/in.cubin")
    shutil.move(box.root / SITE / "k/out.cubin", box.root / "cached")
    (box.root / SITE / "k/out.cubin").symlink_to(box.root / "cached")
    assert titles(box, "link.cubin", f"{SITE}/k/out.cubin") == {
        "link.cubin": "k 1",
        "out.cubin": "k 1",
    }


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ("cuDNN, mine", 0),
        ("nvidia_cudnn*,PTX-JIT:k.ptx", 0),
        ("no_binary:nvidia/*,mine", 0),
        ("@allowed.txt", 0),
        ("cudnn", 1),
        ("cudnn,no_binary:mine", 1),
        ("cud,mine", 1),
        ("env*", 1),
        ("cudnn,site-*", 1),
        ("env/*", 0),
    ],
)
def test_only_what_is_allowed_is_spared(box, images, rules, status):
    pip_install(box, "nvidia_cudnn_cu13-9.1.0", {"nvidia/probe.cubin": images.cubin(80)})
    pip_install(box, "mine-1", {"mine/k.ptx": images.ptx()})
    put(box, "allowed.txt", "\ufeff# A probe.\r\nno_binary: cudnn\r\n\r\nmine\r\n")
    box.tool(*GATE, "--allow", rules, "env", status=status)


def test_a_rule_that_is_idle_or_malformed_is_named(box, images):
    run = box.tool(*GATE, "--allow=ptx_jit:gone", images.cubin(90))
    assert run.stderr == "jitlens: --allow ptx_jit:gone was not needed\n"
    for rule, message in [
        ("miss:k", "no condition 'miss'"),
        ("ptx_jit:", "names no package"),
        ("@absent", "cannot read absent"),
        ("", "needs a value"),
    ]:
        assert message in box.tool(*GATE, "--allow", rule, images.cubin(90), status=2).stderr


@pytest.fixture
def environment(box, images):
    """20 packages of two files of PTX each, and one of NVIDIA's that fails."""
    for number in range(20):
        files = {f"p{number}/{n}.ptx": images.ptx(factor=2 * number + n) for n in range(2)}
        pip_install(box, f"p{number}-1.0", files)
    pip_install(box, "nvidia_cufft-12.0.1", {"nvidia/old.cubin": images.cubin(80)})
    return "env"


def one_screen(text):
    lines = text.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    return [" ".join(line.split()) for line in lines]


def test_an_environment_is_inspected_on_one_screen(box, images, environment):
    rows = one_screen(box.tool("inspect", "--arch=90", environment).stdout)
    size = f"{images.cubin(80).stat().st_size / 1024:.1f} KiB"
    assert rows[:2] == ["Package Files GPU code sm_90", f"cuFFT 12.0 1 {size} no_binary"]
    assert rows[14].startswith("8 more 16 ")
    assert rows[15].startswith("Total 41 ")
    assert rows[15].endswith(" 40 ptx_jit, 1 no_binary")
    assert "Example no_binary on sm_90 in old.cubin" in rows
    one_screen(box.tool("inspect", "--arch=75,80,90", environment).stdout)
    listing = box.tool("inspect", "--arch=90", "--all", environment).stdout
    assert listing.count(".ptx ") == 40
    assert "only NVIDIA can rebuild it" in listing


def test_a_dry_run_of_an_environment_takes_one_screen(box, environment):
    dry_run = ("warm", "--dry-run", "--arch=90", environment)
    rows = one_screen(box.tool(*dry_run).stdout)
    assert rows[0] == "Package To do PTX Cached Failed"
    assert rows[1].startswith("p10 1.0 2 ")
    assert rows[13].startswith("8 more 16 ")
    assert "40 to compile or check, 0 already cached, 0 failed" in rows
    assert box.tool(*dry_run, "--all").stdout.count("To do ") == 40
