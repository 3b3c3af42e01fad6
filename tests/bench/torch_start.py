"""Prints the clock and the CPU time at which PyTorch has run its first kernel,
and the CPU time of a launch after that."""

import time

import torch

values = torch.ones(8, device="cuda")
values.add_(1)
torch.cuda.synchronize()
print(time.monotonic_ns(), time.process_time_ns())

LAUNCHES = 20_000
start_ns = time.thread_time_ns()
for _ in range(LAUNCHES):
    values.add_(1)
print((time.thread_time_ns() - start_ns) / LAUNCHES)
torch.cuda.synchronize()
