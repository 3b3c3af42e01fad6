/* Which certificates a server's own must lead to. */
#pragma once

/* One of the two is set, as OpenSSL takes them. */
struct trust {
    const char *file, *folder;
};

/* `named` is the user's file or folder, or NULL for the system's. */
struct trust trust_find(const char *named);
