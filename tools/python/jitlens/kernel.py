"""Installs a Jupyter kernel that starts this Python under jitlens."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from jitlens import Error

DEFAULT_NAME = "jitlens"
DEFAULT_DISPLAY_NAME = "Python (jitlens)"


def install(
    name: str = DEFAULT_NAME, display_name: str = DEFAULT_DISPLAY_NAME, prefix: str | None = None
) -> Path:
    """Installs it for this user, or else under `prefix`, and gives its folder.

    It replaces a kernel of the same name. Raises Error if ipykernel is not installed.
    """
    try:
        from ipykernel.kernelspec import write_kernel_spec
        from jupyter_client.kernelspec import KernelSpecManager
    except ImportError as error:
        raise Error(
            f"the kernel needs ipykernel: {sys.executable} -m pip install ipykernel"
        ) from error

    argv = [sys.executable, "-m", "jitlens._kernel_launcher", "-f", "{connection_file}"]
    with tempfile.TemporaryDirectory() as folder:
        spec = write_kernel_spec(Path(folder, "spec"), {"argv": argv, "display_name": display_name})
        return Path(KernelSpecManager().install_kernel_spec(spec, name, not prefix, prefix=prefix))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m jitlens.kernel", description=__doc__)
    parser.add_argument("--name", default=DEFAULT_NAME, help="default: %(default)s")
    parser.add_argument("--display-name", default=DEFAULT_DISPLAY_NAME, help="default: %(default)s")
    parser.add_argument(
        "--sys-prefix",
        dest="prefix",
        action="store_const",
        const=sys.prefix,
        help="install it into this Python environment, and not for this user",
    )
    options = parser.parse_args()
    try:
        folder = install(options.name, options.display_name, options.prefix)
    except (Error, OSError, ValueError) as error:
        parser.exit(2, f"jitlens: {error}\n")
    print(f"Installed the kernel '{options.display_name}' in {folder}")


if __name__ == "__main__":
    main()
