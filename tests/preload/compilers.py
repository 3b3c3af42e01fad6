"""Finds NVRTC and nvJitLink of each major version: the toolkit's, or what scripts/setup adds."""

import pytest
from harness import SOURCE, TOOLKIT

MAJORS = (12, 13)


def compiler_library(name, major):
    """The file for "nvrtc" or "nvJitLink". Skips the test if that version is not installed."""
    file_name = f"lib{name}.so.{major}"
    found = [
        *TOOLKIT.glob(f"lib*/{file_name}"),
        *SOURCE.glob(f".deps/compilers/{major}/{file_name}"),
    ]
    if not found:
        pytest.skip(f"needs {file_name}, which `scripts/setup test` installs")
    return found[0]
