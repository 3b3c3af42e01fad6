/* The C library's own dlsym, which neither our hook nor another interposer sees. */
#pragma once

typedef void *dlsym_function(void *handle, const char *symbol);

/* Never instrumented, since a sanitizer calls dlsym before it has set itself up. */
dlsym_function *dlsym_of_libc(void);
