/* How much of this machine `jitlens warm` may use. */
#pragma once

#include "tools/commands/warm/pool.h"

/* Fills what is 0: all the cores allowed, and three quarters of the free memory, within the
 * cgroup's limit. If fewer cores were asked for, binds this process to that many. */
void limits_complete(struct pool_limits *limits);
