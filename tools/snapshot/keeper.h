/* Keeps a snapshot around a program's run: restores it first, and saves it whenever the caches have
 * gone quiet, and at the end. The keeper is a process of its own, so nothing that befalls it
 * reaches the program. What it did goes to the log of the run. */
#pragma once

#include "common/config/config.h"

#include <sys/types.h>

struct keeper {
    struct config config; /* Borrows what it points to. */
    pid_t pid;            /* 0 if there is no keeper. */
};

/* Returns once the snapshot is restored, and at once if the settings ask for none. It sets the
 * variables that the frameworks need, so call it before the program starts. */
void keeper_start(struct keeper *keeper, const struct config *config, char *run);

/* Call it after child_run. Waits for the last save, unless the user presses Ctrl-C. */
void keeper_finish(struct keeper *keeper);
