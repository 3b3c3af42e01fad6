"""What Jupyter starts: this process becomes an IPython kernel under jitlens.

`jitlens run` would stand between Jupyter and the kernel. The kernel would then get each interrupt
twice, and would not notice when Jupyter ends.
"""

import sys

from jitlens import environment
from jitlens._launch import become, environment_at_start

if __name__ == "__main__":
    kernel = [sys.executable, "-m", "ipykernel_launcher", *sys.argv[1:]]
    become(kernel, environment(environment_at_start()))
