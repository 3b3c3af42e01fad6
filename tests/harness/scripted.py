"""Runs the scriptable host of tests/hosts on the stand-in driver."""

from harness import HOSTS

MODULE_LOADERS = ["cuModuleLoad", "cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary"]
LIBRARY_LOADERS = ["cuLibraryLoadData", "cuLibraryLoadFromFile"]
LOADERS = MODULE_LOADERS + LIBRARY_LOADERS

# One of each family; both take JIT options.
MODULE, LIBRARY = "cuModuleLoadDataEx", "cuLibraryLoadData"


def use(image, loader=MODULE, before=""):
    """The script that loads a file, asks for its kernel and unloads it."""
    return f"context 0 image {image} {before} load {loader} kernel scale unload"


def fields(rows, *names):
    """One field of each row, or a tuple of several. An absent field is None."""
    picked = [tuple(row.get(name) for name in names) for row in rows]
    return [values[0] for values in picked] if len(names) == 1 else picked


def outcomes(run):
    return fields(run.events("load"), "verdict", "cache", "reason")


def machine_code(run):
    """Digests of the code that the stand-in accepted."""
    return [row["digest"] for row in run.calls("code") if row["result"] == 0]


SASS = ("sass", "none", None)
MISS = ("ptx_jit", "miss", None)
HIT = ("ptx_jit", "hit", None)


def bypass(reason):
    return ("ptx_jit", "bypass", reason)


class Host:
    def __init__(self, box):
        self.box = box

    def run(self, script, program="host", **options):
        """Each run has a log folder of its own. The options are those of Sandbox.run."""
        self.box.fresh_logs()
        return self.box.run(HOSTS / program, *script.split(), **options)

    def plain(self, script, env=None, **options):
        """Runs without jitlens, and leaves the driver's cache of the other runs cold."""
        env = {**(env or {}), "CUDA_CACHE_PATH": self.box.root / "plain-driver-cache"}
        return self.run(script, preload=False, env=env, **options)

    def unnoticed(self, script, **options):
        """Runs with jitlens, less its notices, and requires the output and code of a plain run."""
        options["env"] = {"JITLENS_NOTICES": "off", **(options.get("env") or {})}
        plain = self.plain(script, **options)
        run = self.run(script, **options)
        seen, expected = (
            (each.stdout, each.stderr, set(machine_code(each))) for each in (run, plain)
        )
        assert seen == expected, f"\nwith jitlens: {seen}\nwithout:      {expected}"
        return run
