/* AddressSanitizer ends a program in which another library is loaded ahead of it, lest that one
 * replace malloc. We replace nothing that it needs. A program's own defaults, and ASAN_OPTIONS,
 * come before these. */

const char *__asan_default_options(void);

__attribute__((visibility("default"), no_sanitize("address", "thread", "undefined"))) const char *
__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
