#include "common/cache/key.h"

#include <langinfo.h>

/* A longer value enters as its digest, which saves copying it. */
enum {
    LONGEST_COPIED_VALUE = 128
};

/* Compilers convert constants with the calling thread's rounding mode and treatment of denormals.
 * 0 is the state that a process starts with. */
static uint64_t floating_point_state(void)
{
#ifdef __x86_64__
    uint16_t x87 = 0;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (uint64_t)((x87 ^ 0x0300U) & 0x0F00U) << 32 | (__builtin_ia32_stmxcsr() & 0xE040U);
#else
    uint64_t control = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control & 0x07C80000U;
#endif
}

/* They read PTX constants with strtod: under a decimal comma, 2.5 becomes 2. */
static void add_decimal_point(struct key *key)
{
    const char *decimal_point = nl_langinfo(RADIXCHAR);
    if (strcmp(decimal_point, ".") != 0)
        key_add_string(key, "decimal point", decimal_point);
}

void key_init(struct key *key, const char *scheme)
{
    *key = (struct key){0};
    key_add_string(key, "scheme", scheme);
    key_add_number(key, "floating point", floating_point_state());
    add_decimal_point(key);
}

void key_add(struct key *key, const char *tag, struct view value)
{
    buffer_add_sized(&key->fields, view_of_string(tag));
    buffer_add_u64(&key->fields, value.size);
    if (value.size <= LONGEST_COPIED_VALUE) {
        buffer_add(&key->fields, value);
        return;
    }
    struct digest digest = digest_of(value);
    buffer_add(&key->fields, digest_view(&digest));
}

void key_add_number(struct key *key, const char *tag, uint64_t value)
{
    key_add(key, tag, view_of(&value, sizeof(value)));
}

void key_add_string(struct key *key, const char *tag, const char *value)
{
    key_add(key, tag, view_of(value, value ? strlen(value) + 1 : 0));
}

bool key_finish(struct key *key, struct digest *digest)
{
    bool ok = !key->fields.failed;
    *digest = digest_of(buffer_view(&key->fields));
    buffer_release(&key->fields);
    return ok;
}
