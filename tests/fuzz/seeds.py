"""Writes a fuzz target's seeds into FOLDER/seeds and its dictionary to FOLDER/dictionary.

Usage: seeds.py TARGET FOLDER [BUILD_IMAGE]
BUILD_IMAGE is the program built from build_image.c. The target "log" does not need it.
"""

import bz2
import gzip
import json
import lzma
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "fixtures"

sys.path.insert(0, str(HERE.parent / "harness"))
from packing import tarred, windows_library, zipped  # noqa: E402

Seeds = Iterator[bytes]


def built_image(case: str) -> bytes:
    return subprocess.check_output([sys.argv[3], case])


def real_images() -> Seeds:
    return (path.read_bytes() for path in sorted(FIXTURES.glob("images/*.*")))


def image_seeds() -> Seeds:
    yield from real_images()
    rows = (FIXTURES / "selection_sm_90.tsv").read_text().splitlines()[1:]
    yield from map(built_image, sorted({row.split("\t")[1] for row in rows})[::8])


def host_files(image: bytes, section: str, folder: Path) -> Seeds:
    """`image` in an object, a shared library, static libraries and wheels."""

    def make(output: str, command: str) -> bytes:
        subprocess.run(command.split(), cwd=folder, check=True)
        return (folder / output).read_bytes()

    (folder / "image").write_bytes(image)
    (folder / "k.s").write_text(f'.section {section},"a"\n' + '.balign 8\n.incbin "image"\n' * 2)
    long_name = "a_name_too_long_for_its_header.o"
    link = "ld -shared -s -z max-page-size=16 -z noseparate-code -z noexecstack -z norelro"
    make("libneeded.so", f"{link} -o libneeded.so -b binary image")
    yield make("k.o", "as -o k.o k.s")
    make(long_name, f"as -o {long_name} k.s")
    library = make("k.so", f"{link} -o k.so k.o -soname k.so -rpath $ORIGIN/.. -L. -lneeded")
    archive = make("k.a", f"ar rcD k.a k.o {long_name}")
    yield from (library, archive, make("thin.a", "ar rcDT thin.a k.o"))
    yield zipped({"pkg/k.so": library, "pkg/RECORD": b"text"}, zipfile.ZIP_STORED)
    yield zipped({"pkg/k.so": library, "../k.a": archive}, zipfile.ZIP_DEFLATED)
    yield zipped({"k.fatbin": image}, zipfile.ZIP_STORED, zip64=True)
    yield zipped({"inner.whl": zipped({"k.fatbin": image}, zipfile.ZIP_STORED)}, zipfile.ZIP_STORED)


def bundle_seeds() -> Seeds:
    return (path.read_bytes() for path in sorted(FIXTURES.glob("amd/*.h*")))


def packed_files(image: bytes) -> Seeds:
    layer = tarred({"usr/lib/k.fatbin": image, "n" * 120: b"text"})
    yield from (layer, tarred({"blobs/1": gzip.compress(layer)}), zipped({"pkg.tar": layer}))
    for compress in (gzip.compress, bz2.compress, lzma.compress):
        yield from (compress(image), compress(layer))


def host_file_seeds() -> Seeds:
    yield from real_images()
    yield from bundle_seeds()
    small, ptx = built_image("sm_80+compute_90"), (FIXTURES / "images/store.ptx").read_bytes()
    yield from packed_files(small)
    yield windows_library(small, built_image("sm_80"))
    for image, section in [
        (built_image("sm_80+compute_90a+lto_90"), ".nv_fatbin"),
        ((FIXTURES / "images/12.6-lz4.fatbin").read_bytes(), "__nv_relfatbin"),
        ((FIXTURES / "images/13.0-zstd.fatbin").read_bytes(), ".rodata"),
        ((FIXTURES / "images/13.0-plain.fatbin").read_bytes(), ".nv_fatbin"),
        ((FIXTURES / "amd/compressed-3.hipfb").read_bytes(), ".hip_fatbin"),
        (gzip.compress(ptx) + ptx + b"/src/main.rs {}", ".rodata"),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            yield from host_files(image, section, Path(folder))


ODD_VALUES: list[object] = [
    None,
    -1,
    2**64 - 2048,
    "",
    "</script>\x1b[2J\u009b",
    [1],
    [{}],
    {"a": []},
]


def variants(value: object) -> Iterator[object]:
    """`value` with each part in turn left out or replaced. Changing bytes seldom changes a type."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        for name, member in value.items():
            yield {key: kept for key, kept in value.items() if key != name}
            yield from ({**value, name: variant} for variant in variants(member))
    elif isinstance(value, list) and value:
        yield from ([variant, *value[1:]] for variant in variants(value[0]))


def log_seeds() -> Seeds:
    """Each paragraph of logs.txt is a log. The first also starts all the others."""
    heading, *logs = [text.splitlines() for text in (HERE / "logs.txt").read_text().split("\n\n")]
    yield "\n".join(heading + [line for log in logs for line in log] + [""]).encode()
    for number, log in enumerate(logs):
        lines = heading + log
        yield "\n".join([*lines, ""]).encode()
        for at in range(len(heading) if number else 0, len(lines)):
            for variant in variants(json.loads(lines[at])):
                changed = json.dumps(variant, separators=(",", ":"))
                yield "\n".join([*lines[:at], changed, *lines[at + 1 :], ""]).encode()


def log_dictionary() -> str:
    """Every name that the manual gives to a field or a value, and JSON's own words."""
    pages = [HERE.parents[1] / "docs" / f"{page}.md" for page in ("log", "misses", "reasons")]
    names = {name for page in pages for name in re.findall(r"`(\w+)`", page.read_text())}
    words = [f'"{name}"' for name in sorted(names)]
    words += ["true", "null", "1e308", "209", "222", "716", "\\u0000", "\\ud800", "\\u001b", "<!--"]
    return "".join(f"{json.dumps(word)}\n" for word in words)


def fixed_dictionary(*names: str) -> str:
    return "".join((HERE / f"{name}.dict").read_text() for name in names)


def main() -> None:
    seeds, dictionary = {
        "image": (image_seeds, fixed_dictionary("image")),
        "host_file": (host_file_seeds, fixed_dictionary("image", "host_file", "bundle")),
        "bundle": (bundle_seeds, fixed_dictionary("bundle")),
        "log": (log_seeds, log_dictionary()),
    }[sys.argv[1]]
    folder = Path(sys.argv[2])
    (folder / "seeds").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / "seeds" / str(number)).write_bytes(seed)
    (folder / "dictionary").write_text(dictionary)


if __name__ == "__main__":
    main()
