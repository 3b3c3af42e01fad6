"""What released versions stored. tests/cache/test_formats.py describes these fixtures."""

import tarfile

from harness import SOURCE

V1 = SOURCE / "tests/fixtures/formats/v1"
V1_OF_0_2 = SOURCE / "tests/fixtures/formats/v1-of-0.2"


def unpack_store(box, release=V1):
    with tarfile.open(release / "store.tar.gz") as archive:
        for member in archive:
            if member.isfile():
                path = box.cache / member.name
                for folder in reversed(path.relative_to(box.root).parents):
                    (box.root / folder).mkdir(mode=0o700, exist_ok=True)
                path.touch(mode=0o600)
                path.write_bytes(archive.extractfile(member).read())
