/* Redirects an import of its own, and tells whether a call and a stored pointer followed. */
#include "shim/watch/got.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pid_t (*volatile stored)(void) = getpgrp;

static pid_t replacement(void)
{
    return -7;
}

static void *choose(const char *symbol, void *context)
{
    (void)context;
    return strcmp(symbol, "getppid") == 0 || strcmp(symbol, "getpgrp") == 0 ? (void *)replacement
                                                                            : NULL;
}

int main(void)
{
    struct object object;
    if (!object_find((const void *)choose, &object) || !got_redirect(&object, choose, NULL))
        return 1;
    printf("call %d, pointer %d\n", getppid() == -7, stored() == -7);
    return 0;
}
