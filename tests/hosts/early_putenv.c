/* Changes the environment from an initialiser: $EARLY_PUTENV is NAME=VALUE, or NAME to remove one.
 * Preloaded after jitlens, it runs before it, as the libraries of a program do. */
#include <stdlib.h>

__attribute__((constructor)) static void change_environment(void)
{
    char *setting = getenv("EARLY_PUTENV");
    if (setting)
        putenv(setting);
}
