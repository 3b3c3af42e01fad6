/* The C half of the dlsym hook; entry.S has the other. */
#pragma once

typedef void *dlsym_function(void *handle, const char *symbol);

/* What dlsym returns, or NULL to leave the call to dlsym_next. */
void *dlsym_intercept(void *handle, const char *symbol, const void *caller);

/* The C library's own, past every interposer. */
dlsym_function *dlsym_of_libc(void);
