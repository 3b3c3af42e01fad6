"""Archives and Windows libraries for tests and for fuzzing. Each function gives bytes."""

import io
import struct
import tarfile
import zipfile


def zipped(
    members: dict[str, bytes], method: int = zipfile.ZIP_DEFLATED, zip64: bool = False
) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members.items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(content)
    return out.getvalue()


def tarred(members: dict[str, bytes]) -> bytes:
    """With the end mark, but no further padding."""
    out = b""
    for name, content in members.items():
        header = tarfile.TarInfo(name)
        header.size = len(content)
        out += header.tobuf() + content + bytes(-len(content) % 512)
    return out + bytes(1024)


def windows_library(link_inputs: bytes, link_result: bytes) -> bytes:
    """The sections of a DLL that was built with -rdc=true."""
    base = 0x180000000
    wrapper = struct.pack("<IIQQ", 0x466243B1, 2, base + 0x2000, 0)
    sections = {b"__nv_rel": link_inputs, b".nv_fatb": link_result, b".nvFatBi": wrapper}
    head = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I4sHH12xHH", 0x40, b"PE", 0x8664, 3, 32, 0)
    head += struct.pack("<H22xQ", 0x20B, base)
    body = b""
    for number, (name, content) in enumerate(sections.items(), 1):
        place = (len(content), number << 12, len(content), 512 + len(body))
        head += struct.pack("<8s4I16x", name, *place)
        body += content
    return head.ljust(512, b"\0") + body
