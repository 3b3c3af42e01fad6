"""Finds NVIDIA's compilers: the toolkit's, and the further versions that scripts/setup adds."""

import pytest
from harness import SOURCE, TOOLKIT

MAJORS = (12, 13)
TOOLKIT_MAJOR = 12 if any(TOOLKIT.glob("lib*/libnvrtc.so.12")) else 13

# Parameters for a test. The quick run has only the toolkit's version.
EACH_MAJOR = [
    pytest.param(major, marks=[] if major == TOOLKIT_MAJOR else pytest.mark.extended)
    for major in MAJORS
]


def compiler_library(name, major=TOOLKIT_MAJOR):
    """The file for "nvrtc" or "nvJitLink". Skips the test if that version is not installed."""
    file_name = f"lib{name}.so.{major}"
    found = [
        *TOOLKIT.glob(f"lib*/{file_name}"),
        *SOURCE.glob(f".deps/compilers/{major}/{file_name}"),
    ]
    if not found:
        pytest.skip(f"needs {file_name}, which `scripts/setup test` installs")
    return found[0]
