#include "tests/hosts/script.h"

void *linked_find(const char *name)
{
    (void)name;
    return NULL;
}
