"""Finds cubins inside files and compares their sections."""

import re
import struct
from collections import defaultdict

SHT_NOBITS = 8

# The sections that make up a function, by the start of their names.
ASPECTS = {
    "code": ".text.",
    "attributes": ".nv.info",
    "constants": ".nv.constant",
    "shared sizes": ".nv.shared.",
}


def _sections(elf):
    """Maps each section's name to its bytes, or to its size if it has none in the file."""
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    entry_size, count, names_index = struct.unpack_from("<3H", elf, 0x3A)
    headers = [struct.unpack_from("<II16xQQ", elf, table + i * entry_size) for i in range(count)]
    names = headers[names_index][2]
    sections = {}
    for name_offset, kind, offset, size in headers:
        start = names + name_offset
        name = elf[start : elf.index(b"\0", start)].decode()
        sections[name] = size if kind == SHT_NOBITS else elf[offset : offset + size]
    return sections


def cubins_under(folder):
    """The sections of each cubin that lies whole in some file of the folder."""
    found = []
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        content = path.read_bytes()
        for magic in re.finditer(rb"\x7fELF\x02\x01", content):
            try:
                found.append(_sections(content[magic.start() :]))
            except (struct.error, ValueError, IndexError):
                continue  # The magic number, but not a whole cubin.
    return found


def functions(cubins):
    return {name for cubin in cubins for name in cubin if name.startswith(ASPECTS["code"])}


def compare(reference, served, prefix):
    """Gives how many section names start with `prefix`, and those whose contents differ."""

    def contents(cubins):
        by_name = defaultdict(set)  # Modules may share a name.
        for cubin in cubins:
            for name, content in cubin.items():
                if name.startswith(prefix):
                    by_name[name].add(content)
        return by_name

    expected, actual = contents(reference), contents(served)
    names = sorted(expected.keys() | actual.keys())
    return len(names), [
        f"{name[:80]}: sizes {_sizes(expected[name])} expected, {_sizes(actual[name])} served"
        for name in names
        if expected[name] != actual[name]
    ]


def _sizes(contents):
    return [content if isinstance(content, int) else len(content) for content in contents]
