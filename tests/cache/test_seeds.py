"""Seeds carry results to another machine, and never a wrong one."""

import json
import os
import random
import shutil

import pytest
from harness import SANITIZERS, TOOLKIT, files_under
from sharing import KINDS, command_of


@pytest.fixture
def seed(machine):
    """Of one PTX job."""
    builder = machine()
    builder.work("ptx")
    return builder.export()


def key_file(folder, name):
    path = folder / name
    path.write_text(f"{name} is a secret of enough length\n")
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_seed_serves_another_machine(machine, kind):
    builder = machine()
    assert builder.work(kind) == "miss"
    for seed in builder.export(), builder.export("--last-run"):
        reader, importer = machine(seeds=seed, mode="readonly"), machine()
        os.utime(reader.header, (1, 1))
        importer.tool("cache", "import", seed)
        assert (reader.work(kind), importer.work(kind)) == ("seed", "local")
        assert reader.seen == importer.seen == builder.seen
        assert not reader.cache.exists()


@pytest.mark.parametrize("kind", KINDS)
def test_readonly_mode_names_the_fault_of_a_seed(machine, kind):
    reader = machine(seeds="absent.seed", mode="readonly")
    reader.work(kind)
    assert "a seed is missing" in reader.tool("report").stdout


def test_export_of_a_run_holds_only_what_it_used(machine, seed):
    builder = machine(seeds=seed, run="this")
    builder.work("ptx", 2)
    assert builder.work("ptx", 1) == "seed"
    builder.run(*command_of("ptx", builder.images, 3))
    builder.run(*command_of("ptx", builder.images, 4), env={"JITLENS_RUN": "other"})
    for options, wanted in [
        (["--run", "this"], {1, 3}),
        (["--last-run"], {4}),
        (["--logs", builder.logs], {1, 3, 4}),
        ([], {2, 3, 4}),
    ]:
        reader = machine(seeds=builder.export(*options), mode="readonly")
        assert {n for n in range(1, 5) if reader.work("ptx", n) == "seed"} == wanted


def test_export_says_what_the_store_has_lost(machine):
    builder = machine()
    builder.work("ptx")
    builder.tool("cache", "clear")
    assert "lacks 1 of" in builder.tool("cache", "export", "s", "--last-run", status=1).stderr


def test_export_holds_nothing_of_this_machines_files_or_misses(machine):
    builder = machine()
    settled = TOOLKIT / "include/library_types.h"  # A new file gets no stamp.
    builder.header.write_text(f'#include "{settled}"\n#define VALUE 1\n')
    builder.work("nvrtc")
    content = builder.export().read_bytes()
    stored = [path.read_bytes() for path in files_under(builder.cache)]
    (stamped,) = [each for each in stored if each[:8] == b"JITLENSE" and b"aux:manifest" in each]
    _, *exported = content.split(b"JITLENSE")
    assert len(exported) == 2
    (manifest,) = [each for each in exported if b"aux:manifest" in each]
    assert int.from_bytes(manifest[24:32], "little") < len(stamped)  # The size in its head.
    assert builder.export().read_bytes() == content


def test_other_header_misses_and_hides_no_variant(machine):
    builder = machine()
    builder.work("nvrtc")
    seed = builder.export()
    reader, importer = machine(seeds=seed), machine()
    for each in reader, importer:
        each.header.write_text("#define VALUE 2\n")
        assert each.work("nvrtc") == "miss"
        assert each.seen != builder.seen
        each.header.write_text("#define VALUE 1\n")
    importer.tool("cache", "import", seed)
    assert (reader.work("nvrtc"), importer.work("nvrtc")) == ("seed", "local")
    assert reader.seen == importer.seen == builder.seen
    importer.header.write_text("#define VALUE 2\n")
    assert importer.work("nvrtc") == "local"


def test_lists_and_folders_of_seeds(machine, seed, tmp_path):
    folder = tmp_path / "my seeds"
    folder.mkdir()
    (folder / "README").write_text("not a seed")
    os.mkfifo(folder / "pipe")
    shutil.copy(machine().export(), folder / "a-empty")
    shutil.copy(seed, folder / "b")
    (tmp_path / "link").symlink_to(folder)
    assert machine(seeds=f"/absent: ../link ::{folder}/README\r").work("ptx") == "seed"
    assert machine(seeds=folder).work("ptx", 2) == "miss"
    assert machine(seeds="/absent").work("ptx") == "seed_unreadable"
    for path in folder / "README", folder / "pipe", tmp_path / "machine-0/home":
        assert machine(seeds=path).work("ptx") == "not_a_seed"


@pytest.mark.skipif(bool(SANITIZERS), reason="the plain build covers it")
def test_seed_is_read_with_no_lock_and_no_write(machine, seed):
    reader = machine(seeds=seed)
    syscalls = reader.root / "calls"
    reader.run("strace", "-fy", "-o", syscalls, *command_of("ptx", reader.images))
    assert reader.outcomes() == ["seed"]
    lines = [line for line in syscalls.read_text().splitlines() if str(seed) in line]
    calls = {line.split()[1].split("(")[0] for line in lines}
    assert "pread64" in calls
    assert calls <= {"openat", "fstat", "newfstatat", "pread64", "close"}
    assert all("O_RDONLY" in line for line in lines if "openat" in line)


def test_damage_is_never_served_or_imported(machine, seed):
    reader = machine(seeds=seed)
    reader.work("ptx")
    good, content, chance = reader.seen, seed.read_bytes(), random.Random(5)
    tail = range(len(content) - 136, len(content))
    places = [0, 8, *chance.sample(range(16, tail[0] - 32), 4), *tail[::11]]
    damaged = [content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :] for at in places]
    outcomes = set()
    for bad in [*damaged, content[:-1], content[:20], b""]:
        seed.write_bytes(bad)
        shutil.rmtree(reader.cache, ignore_errors=True)
        assert str(seed) in reader.tool("cache", "import", seed, status=2).stderr
        outcomes.add(reader.work("ptx"))
        assert reader.seen == good
    assert {"not_a_seed", "seed_version", "corrupt_seed"} <= outcomes


def test_import_keeps_the_intact_entries(machine):
    builder, importer = machine(), machine()
    builder.work("ptx", 1), builder.work("ptx", 2)
    seed = builder.export()
    content = bytearray(seed.read_bytes())
    content[500] ^= 1
    seed.write_bytes(content)
    run = importer.tool("cache", "import", seed, status=2)
    assert run.stdout.startswith("Imported 1 entry")
    assert "refused 1 of the 4 entries" in run.stderr
    assert "1 already in" in importer.tool("cache", "import", seed, status=2).stdout
    assert sorted(importer.work("ptx", n) for n in (1, 2)) == ["local", "miss"]


def test_key_file_decides_whose_seeds_are_served(machine, seed, tmp_path):
    ours, theirs = key_file(tmp_path, "ours"), key_file(tmp_path, "theirs")
    builder = machine(key_file=ours)
    builder.work("ptx")
    signed = builder.export()
    assert b"secret" not in signed.read_bytes()
    ours.write_text("\ufeff" + ours.read_text().strip() + "\r\n")
    (tmp_path / "short").write_text("short")
    for path, key, outcome in [
        (signed, ours, "seed"),
        (signed, None, "seed"),
        (signed, theirs, "mac_mismatch"),
        (seed, ours, "mac_mismatch"),
        (signed, tmp_path / "short", "key_file_unusable"),
        (signed, "/" + "long/" * 1000, "key_file_unusable"),
    ]:
        assert machine(seeds=path, key_file=key).work("ptx") == outcome
        importer = machine(key_file=key)
        run = importer.tool("cache", "import", path, status=0 if outcome == "seed" else 2)
        stats = json.loads(importer.tool("cache", "stats", "--json").stdout)
        assert stats["entries"] == (outcome == "seed")
        assert outcome == "seed" or outcome in run.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export"], "needs the name of a file"),
        (["export", "kept", "b"], "unexpected argument 'b'"),
        (["export", "kept", "--al"], "unknown option"),
        (["export", "kept", "--run"], "--run needs a value"),
        (["export", "kept", "--run", "x", "--logs", "home"], "no log of the run 'x'"),
        (["export", "absent/seed"], "No such file"),
        (["export", "/dev/full"], "No space left"),
        (["import"], "needs the name of a seed"),
        (["import", "absent"], "No such file"),
        (["import", "kept"], "not a seed"),
    ],
)
def test_bad_usage_names_its_cause_and_loses_nothing(box, arguments, message):
    (box.root / "kept").write_text("earlier")
    assert message in box.tool("cache", *arguments, status=2).stderr
    assert (box.root / "kept").read_text() == "earlier"


def test_an_export_that_lacks_entries_does_not_replace_a_seed(machine):
    first = machine()
    first.work("ptx")
    seed = first.export()
    whole = seed.read_bytes()
    second = machine()
    assert "nothing to export" in second.tool("cache", "export", seed, status=2).stderr
    assert second.work("ptx", env={"JITLENS_SEEDS": seed}) == "seed"
    assert "was kept" in second.tool("cache", "export", "--last-run", seed, status=1).stderr
    assert seed.read_bytes() == whole
    second.tool("cache", "export", "--force", seed)
    assert len(seed.read_bytes()) < len(whole)
