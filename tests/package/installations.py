"""The ways to install jitlens. Each fills a folder, and gives the one that holds bin/jitlens."""

import os
import shutil
import subprocess
import sys

from harness import HOSTS, SOURCE, TOOLKIT, toolkit_library

DIST = SOURCE / "build-package/dist"


def run(*argv, status=0, **options):
    done = subprocess.run(argv, capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, f"{argv}\n{done.stdout}\n{done.stderr}"
    return done


def package(pattern):
    (path,) = DIST.glob(pattern)
    return path


def user_environment(home):
    """With the real NVRTC, and no driver."""
    libraries = toolkit_library("nvrtc").parent
    return {"HOME": str(home), "PATH": os.environ["PATH"], "LD_LIBRARY_PATH": str(libraries)}


def nvrtc_job(folder):
    """A copy of a program that compiles one kernel, with its arguments."""
    source = 'extern "C" __global__ void twice(float *x) { *x *= 2; }'
    return [shutil.copy(HOSTS / "nvrtc_host", folder), "linked", source]


def build_environment():
    """For pip, which needs this machine's index."""
    launcher = {"CMAKE_C_COMPILER_LAUNCHER": "ccache"} if shutil.which("ccache") else {}
    return os.environ | launcher | {"CUDA_HOME": str(TOOLKIT)}


def from_tarball(folder):
    run("tar", "-xf", package("*.tar.gz"), "--strip-components=1", cwd=folder)
    return folder


def from_deb(folder):
    run("dpkg-deb", "-x", package("*.deb"), folder)
    return folder / "usr"


def from_wheel(folder):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-index", package("*.whl"))
    return folder


def from_target(folder):
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", folder, package("*.whl"))
    return folder


def from_pipx(folder):
    places = {"HOME": "pipx", "BIN_DIR": "bin", "MAN_DIR": "man", "COMPLETION_DIR": "completions"}
    env = os.environ | {f"PIPX_{name}": str(folder / place) for name, place in places.items()}
    run(sys.executable, "-m", "pipx", "install", package("*.whl"), env=env)
    return folder


def from_git(folder):
    """The only build from source in these tests. It builds what is committed."""
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", f"git+{SOURCE.as_uri()}", env=build_environment())
    return folder


INSTALLERS = [from_git, from_tarball, from_deb, from_wheel, from_target, from_pipx]
