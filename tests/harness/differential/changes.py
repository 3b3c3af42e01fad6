"""What can happen to a World between compiles.

A change is a generator, and a compile follows each yield. It yields True where the cache must take
the world for the one from before the change, and so must hit if that one compiled.
"""

import os
import shutil

from differential import world as choices

CHANGES = []


def change(weight):
    def register(function):
        CHANGES.extend([function] * weight)
        return function

    return register


def program_folder(world):
    return world.cwd / os.path.dirname(world.name or "")


def places(world):
    """The paths at which a header may shadow another."""
    folders = [world.root / name for name in ("first", "second", "left", "right", "base/sub")]
    folders += [world.cwd, world.cwd / "relative", program_folder(world)]
    return [folder / name for folder in folders for name in choices.HEADERS]


def shadowing_headers(world):
    return [path for path in places(world) if os.path.lexists(path)]


def some_header(world):
    needed = [world.root / name for name in ("base/a.h", "base/b.h", "base/sub/c.h", "link/d.h")]
    return world.random.choice([p for p in needed + shadowing_headers(world) if p.is_file()])


def keep_times(path, status):
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def write_unseen(path, text):
    """Keeps the inode, the size and the mtime."""
    status = path.stat()
    path.write_text(text)
    keep_times(path, status)


def replace_by_rename(path, text):
    status = path.stat()
    new = path.with_suffix(".new")
    new.write_text(text)
    keep_times(new, status)
    new.replace(path)


def clear(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)


@change(8)
def nothing(world):
    yield True


@change(2)
def edit_header(world):
    path = some_header(world)
    path.write_text(world.header_text(path.name))
    yield False


@change(3)
def edit_keeping_size_and_mtime(world):
    path = some_header(world)
    for _ in range(world.random.randint(1, 2)):
        write_unseen(path, world.header_text(path.name))
        yield False


@change(2)
def edit_and_switch_back(world):
    path = some_header(world)
    text = path.read_text()
    write_unseen(path, world.header_text(path.name))
    yield False
    write_unseen(path, text)
    yield True


@change(2)
def replace_header(world):
    path = some_header(world)
    replace_by_rename(path, world.header_text(path.name))
    yield False


@change(2)
def touch_header(world):
    time_s = world.random.choice([10**9, 10**9 + 1, 4 * 10**9, None])
    os.utime(some_header(world), time_s and (time_s, time_s))
    yield not world.has_any(choices.DEBUG_OPTIONS)


@change(2)
def reinstall_header(world):
    path = some_header(world).resolve()
    replace_by_rename(path, path.read_text())
    yield True


@change(4)
def shadow_header(world):
    path = world.random.choice(places(world))
    clear(path)
    path.write_text(world.header_text(path.name))
    yield False


@change(1)
def shadow_by_symlink(world):
    """Its target comes and goes."""
    path = world.random.choice(places(world))
    target = world.root / "targets" / path.name
    clear(path)
    clear(target)
    path.symlink_to(target)
    yield False
    target.write_text(world.header_text(path.name))
    yield False


@change(1)
def shadow_by_folder(world):
    path = world.random.choice(places(world))
    if not os.path.lexists(path):
        path.mkdir(parents=True)
        yield False
        path.rmdir()
        yield False


@change(4)
def remove_shadow(world):
    if paths := shadowing_headers(world):
        world.random.choice(paths).unlink()
        yield False


@change(2)
def move_folder(world):
    """A folder appears, vanishes or trades places with another."""
    folder = world.random.choice([world.root / "first", world.cwd / "relative"])
    parked, spare = world.root / "parked", world.root / "spare"
    for old, new in [(folder, spare), (parked, folder), (spare, parked)]:
        if old.exists():
            old.rename(new)
    yield False


@change(2)
def retarget_folder_link(world):
    link = world.root / "link"
    target = "right" if os.readlink(link) == "left" else "left"
    link.unlink()
    link.symlink_to(target)
    yield False


@change(3)
def relink_alias(world):
    """Its text stays, but #pragma once may now take it for another file."""
    once, alias = world.root / "base/once.h", world.root / "base/alias.h"
    alias.unlink()
    world.random.choice([os.symlink, os.link, shutil.copy2])(once, alias)
    yield False


@change(2)
def edit_source(world):
    world.number = 3 - world.number
    yield False


@change(3)
def choose_source_parts(world):
    world.parts = {name for name in choices.COMMON_PARTS if world.random.random() < 0.6}
    if world.random.random() < 0.5:
        world.parts.add(world.random.choice(list(choices.PARTS_THAT_NAME_THE_FILE)))
    yield False


@change(1)
def break_source(world):
    world.extra_text = world.random.choice(["#error stop", '#include "absent.h"', "int = ;"])
    yield False
    yield False
    world.extra_text = ""
    yield True


@change(1)
def break_header(world):
    path = some_header(world)
    text = path.read_text()
    write_unseen(path, "#error stop".ljust(len(text) - 1) + "\n")
    yield False
    write_unseen(path, text)
    yield True


@change(1)
def bad_option_or_expression(world):
    items, item = world.random.choice(
        [(world.options, ("-std", "c++1")), (world.expressions, "undeclared")]
    )
    items.append(item)
    yield False
    items.remove(item)
    yield True


@change(2)
def change_memory_headers(world):
    name = world.random.choice(["memory.h", "memory.h", "a.h", "b.h", "optional.h"])
    world.memory_headers = {
        key: world.header_text(key) for key in dict.fromkeys([name, "memory.h"])
    }
    yield False


@change(2)
def choose_expressions(world):
    world.expressions = world.random.choices(choices.EXPRESSIONS, k=world.random.randint(0, 3))
    yield False


@change(1)
def choose_target(world):
    world.target = world.random.choice(choices.TARGETS)
    yield False


@change(3)
def choose_options(world):
    world.options = world.random.sample(choices.PLAIN_OPTIONS, world.random.randint(0, 3))
    if world.random.random() < 0.5:
        world.options.append(world.random.choice(choices.DEBUG_OPTIONS + choices.IR_OPTIONS))
    yield False


@change(1)
def reorder_options(world):
    world.random.shuffle(world.options)
    world.random.shuffle(world.searched)
    yield False


@change(2)
def respell_options(world):
    world.long_spellings = {name for name in choices.SPELLINGS if world.random.random() < 0.5}
    yield True


@change(1)
def choose_search_path(world):
    world.searched = world.random.sample(choices.SEARCHED, world.random.randint(1, 4))
    yield False


def name_in_new_folder(world, length):
    """The folder may not exist: CuPy removes it before the compile."""
    folder = world.root / "temp" / "".join(world.random.choices("abcdefgh", k=length))
    if world.random.random() < 0.7:
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder / "program.cu")


@change(2)
def choose_name(world):
    names = [None, "", "program.cu", "other.cu", "relative/program.cu", "./program.cu"]
    world.name = world.random.choice([*names, name_in_new_folder(world, 9)])
    yield False


@change(3)
def move_to_temporary_folders(world):
    """Half of the moves take the folder's headers along."""
    for length in world.random.choice([(8, 8), (8, 8, 8), (8, 9)]):
        old_folder = program_folder(world)
        world.name = name_in_new_folder(world, length)
        if old_folder.parent.name == "temp" and old_folder.exists() and world.random.random() < 0.5:
            shutil.copytree(old_folder, program_folder(world), symlinks=True, dirs_exist_ok=True)
        yield False


@change(3)
def work_beside_another_header(world):
    """Only the working folder tells which header a relative path finds."""
    world.parts.add("angled")
    world.searched = ["relative", *(name for name in world.searched if name != "relative")]
    for folder in world.random.sample(choices.WORKING_FOLDERS, 2):
        world.cwd = world.root / folder
        clear(world.cwd / "relative/b.h")
        if world.random.random() < 0.7:
            world.write(world.cwd / "relative/b.h", world.header_text("b.h"))
        yield False


@change(2)
def choose_working_folder(world):
    world.cwd = world.root / world.random.choice(choices.WORKING_FOLDERS)
    yield False
