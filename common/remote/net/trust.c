/* The libraries' own defaults are paths of the system that built them, so they are never used. */
#include "common/remote/net/trust.h"

#include "common/base/array.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_FOLDER "/etc/ssl/certs"

/* From a folder with hashed names, OpenSSL reads only the certificate that it needs. It parses all
 * of a bundle, which takes longer than most requests. */
static struct trust find_in_system(void)
{
    static const char *const bundles[] = {SYSTEM_FOLDER "/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"};
    glob_t hashed;
    if (glob(SYSTEM_FOLDER "/*.0", GLOB_NOSORT, NULL, &hashed) == 0)
        globfree(&hashed);
    else
        for (size_t i = 0; i < ARRAY_COUNT(bundles); i++)
            if (access(bundles[i], R_OK) == 0)
                return (struct trust){.file = bundles[i]};
    return (struct trust){.folder = SYSTEM_FOLDER};
}

struct trust trust_find(const char *named)
{
    struct stat status;
    if (!named)
        return find_in_system();
    bool is_folder = stat(named, &status) == 0 && S_ISDIR(status.st_mode);
    return is_folder ? (struct trust){.folder = named} : (struct trust){.file = named};
}
