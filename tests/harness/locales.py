"""Locales that a process finds through $LOCPATH."""

import subprocess


def make_locale(path, decimal_point):
    """Needs none of the machine's locale sources."""
    code = ord(decimal_point)
    charmap = path.with_suffix(".map")
    charmap.write_text(f"CHARMAP\n<U{code:04X}> \\x{code:02x}\nEND CHARMAP\n")
    numbers = f'decimal_point "<U{code:04X}>"\nthousands_sep ""\ngrouping -1\n'
    source = f"LC_NUMERIC\n{numbers}END LC_NUMERIC\n"
    # Its status warns of the categories that are missing.
    command = ["localedef", "--force", "--quiet", "-f", charmap, path]
    subprocess.run(command, input=source, text=True, check=False)
