"""Threads that call NVRTC, for the Python host programs."""

import os
import threading


def join(thread):
    """Also waits for the thread's destructors, since NVRTC's crashes if the process exits first."""
    thread.join()
    while os.path.exists(f"/proc/self/task/{thread.native_id}"):
        os.sched_yield()


def map_at_once(function, items):
    """Calls the function for each item on a thread of its own, and gives the results in order."""
    results = {}

    def work(index):
        results[index] = function(items[index])

    threads = [threading.Thread(target=work, args=[index]) for index in range(len(items))]
    for thread in threads:
        thread.start()
    for thread in threads:
        join(thread)
    return [results[index] for index in range(len(items))]
