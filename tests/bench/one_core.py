"""Runs the sides of a comparison at once on one core, so that a change of its speed meets all."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from machine import Side

Result = TypeVar("Result")


def share_core(core: int, measure: Callable[[Side], Result], sides: Iterable[Side]) -> list[Result]:
    with ThreadPoolExecutor(initializer=os.sched_setaffinity, initargs=(0, {core})) as pool:
        return list(pool.map(measure, sides))
