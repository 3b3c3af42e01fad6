/* How many threads a compile should use. */
#pragma once

/* How many cores this process can keep busy: its affinity, limited by its cgroups' quotas. */
unsigned cpus_allowed(void);

/* How many of `wanted` more threads this process could start now, with room to spare; at least 1.
 * NVIDIA's compiler hangs if a limit on tasks or address space denies it a thread. */
unsigned cpus_startable_threads(unsigned wanted);
