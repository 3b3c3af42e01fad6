/* Lets a program that was built with AddressSanitizer start under the preload. ASan aborts if a
 * library is loaded ahead of it, in case that library replaces malloc, which we do not. A program's
 * own defaults, and ASAN_OPTIONS, override these. */

const char *__asan_default_options(void);

__attribute__((visibility("default"), no_sanitize("address", "thread", "undefined"))) const char *
__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
