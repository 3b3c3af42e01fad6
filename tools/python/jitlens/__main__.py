"""`python -m jitlens`, and the `jitlens` that pip installs: this process becomes the command."""

import sys
from typing import NoReturn

from jitlens import command_path
from jitlens._launch import become, environment_at_start


def main() -> NoReturn:
    become([str(command_path()), *sys.argv[1:]], environment_at_start())


if __name__ == "__main__":
    main()
