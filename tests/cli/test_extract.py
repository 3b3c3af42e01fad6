"""`jitlens extract` gives back what went into a fatbin, and touches nothing else."""

import os
import resource
import shutil
import zipfile

import pytest
from harness import files_under

CUBIN, PTX = "k.fatbin.1.sm_90.cubin", "k.fatbin.1.sm_80.ptx"


@pytest.fixture
def fatbin(box, images):
    return shutil.copy(images.fatbin(sass=[90], ptx=[80]), box.root / "k.fatbin")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("flags", [("--compress=false",), ("--compress-all",)])
def test_entries_come_out_as_they_went_in(box, images, flags):
    shutil.copy(images.fatbin(sass=[90], ptx=[80], flags=flags), box.root / "k.fatbin")
    run = box.tool("extract", "k.fatbin", "-o", "new/out", fake=False)
    assert run.stdout.startswith("Extracted 1 cubin and 1 PTX file, ")
    out = box.root / "new/out"
    assert names(out) == [PTX, CUBIN]
    assert (out / CUBIN).read_bytes() == images.cubin(90).read_bytes()
    assert (out / PTX).read_text().split() == images.ptx(80).read_text().split()


def test_filters_keep_the_numbers(box, images):
    shutil.copy(images.fatbin(sass=[80, 90], ptx=[90]), box.root / "k")
    box.tool("extract", "k", "--output=out", "--arch", "9.0", "--kind", "CUBIN")
    assert names(box.root / "out") == ["k.2.sm_90.cubin"]


def test_names_cannot_leave_the_folder_or_collide(box, fatbin):
    with zipfile.ZipFile(box.root / "p.whl", "w") as wheel:
        for name in ("../../up", "/root/up", "a/..", "a/-x $(y)\x1b", "a/" + "n" * 300):
            wheel.writestr(name, fatbin.read_bytes())
    before = files_under(box.root)
    box.tool("extract", "p.whl", "--kind=ptx", "-o", "a/b/out")
    stems = ["up", "up~2", "_.", "_x___y__", "n" * 160]
    made = {box.root / f"a/b/out/{stem}.1.sm_80.ptx" for stem in stems}
    assert set(files_under(box.root)) == {*before, *made}


def test_other_content_is_kept_unless_forced_and_links_are_not_followed(box, images, fatbin):
    out, outside = box.root / "out", box.root / "outside"
    out.mkdir()
    outside.write_text("mine")
    (out / CUBIN).symlink_to(outside)
    assert "--force replaces it" in box.tool("extract", fatbin, "-o", out, status=2).stderr
    assert names(out) == [PTX, CUBIN]
    box.tool("extract", fatbin, "-o", out, "--force")
    assert (out / CUBIN).read_bytes() == images.cubin(90).read_bytes()
    assert outside.read_text() == "mine"

    edited = (out / PTX).read_text().replace("scale", "mine_")
    (out / PTX).write_text(edited)
    box.tool("extract", fatbin, "-o", out, status=2)
    assert (out / PTX).read_text() == edited


@pytest.mark.usefixtures("fatbin")
def test_a_folder_inside_the_input_is_not_extracted_again(box):
    for _ in range(2):
        box.tool("extract", ".", "-o", "out")
        assert names(box.root / "out") == [PTX, CUBIN]


def test_a_corrupt_entry_is_located_and_the_rest_written(box, images):
    content = images.fatbin(sass=[90], ptx=[80], flags=("--compress-all",)).read_bytes()
    offset = content.index(b"\x28\xb5\x2f\xfd")
    (box.root / "k").write_bytes(content[:offset] + b"oops" + content[offset + 4 :])
    run = box.tool("extract", "k", "-o", "out", status=2)
    assert f"k: at offset {offset}: an entry that is corrupt" in run.stderr
    assert len(names(box.root / "out")) == 1


def test_a_failed_write_leaves_no_part(box, fatbin):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    run = box.tool("extract", fatbin, "-o", "out", preexec_fn=limit, status=2)
    assert f"out/{CUBIN}: File too large" in run.stderr
    assert names(box.root / "out") == [PTX]


def test_the_folder_must_be_named_and_be_one(box, fatbin):
    assert "-o DIR" in box.tool("extract", fatbin, status=2).stderr
    assert "Not a directory" in box.tool("extract", fatbin, "-o", fatbin, status=2).stderr


def test_an_empty_file_is_replaced_and_a_pipe_is_not_opened(box, images, fatbin):
    out = box.root / "out"
    out.mkdir()
    (out / CUBIN).touch()
    os.mkfifo(out / PTX)
    assert f"{PTX}: it exists" in box.tool("extract", fatbin, "-o", out, status=2).stderr
    assert (out / CUBIN).read_bytes() == images.cubin(90).read_bytes()
    assert (out / PTX).is_fifo()


def test_many_inputs_of_one_name_are_numbered_in_turn(box, images):
    with zipfile.ZipFile(box.root / "p.whl", "w") as wheel:
        for name in [*(f"{number}/k" for number in range(2000)), "a/k~2"]:
            wheel.write(images.cubin(90), name)
    box.tool("extract", "p.whl", "-o", "out")
    stems = ["k", "k_2", *(f"k~{number}" for number in range(2, 2001))]
    assert names(box.root / "out") == sorted(f"{stem}.1.sm_90.cubin" for stem in stems)
