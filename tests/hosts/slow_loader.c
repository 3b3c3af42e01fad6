/* For LD_AUDIT: draws out the opening of the engine and of the driver's compiler. */
#include <link.h>
#include <string.h>
#include <unistd.h>

__attribute__((visibility("default"))) unsigned la_version(unsigned version)
{
    return version;
}

// NOLINTBEGIN(readability-non-const-parameter): link.h declares it
__attribute__((visibility("default"))) unsigned la_objopen(struct link_map *map, Lmid_t space,
                                                           uintptr_t *cookie)
// NOLINTEND(readability-non-const-parameter)
{
    (void)space, (void)cookie;
    if (strstr(map->l_name, "-engine") || strstr(map->l_name, "ptxjitcompiler"))
        usleep(100 * 1000);
    return 0;
}
