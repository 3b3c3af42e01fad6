#include "common/host/number_modes.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>

#ifdef __x86_64__
enum {
    X87_MODES = 0x0F00,
    X87_AT_START = 0x0300,
    SSE_MODES = 0xE040
};

static uint16_t x87_control(void)
{
    uint16_t control = 0;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    return control;
}

static uint64_t get_floating_point(void)
{
    return (uint64_t)((x87_control() ^ X87_AT_START) & X87_MODES) << 32 |
           (__builtin_ia32_stmxcsr() & SSE_MODES);
}

static void set_floating_point(uint64_t modes)
{
    uint64_t changes = modes ^ get_floating_point();
    uint16_t control = (uint16_t)(x87_control() ^ (changes >> 32 & X87_MODES));
    __asm__ volatile("fldcw %0" : : "m"(control));
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() ^ (unsigned)(changes & SSE_MODES));
}
#else
enum {
    FPCR_MODES = 0x07C80000
};

static uint64_t fpcr(void)
{
    uint64_t control = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}

static uint64_t get_floating_point(void)
{
    return fpcr() & FPCR_MODES;
}

static void set_floating_point(uint64_t modes)
{
    uint64_t control = (fpcr() & ~(uint64_t)FPCR_MODES) | (modes & FPCR_MODES);
    __asm__ volatile("msr fpcr, %0" : : "r"(control));
}
#endif

struct number_modes number_modes_of_thread(void)
{
    bool has_point = strcmp(nl_langinfo(RADIXCHAR), ".") == 0;
    return (struct number_modes){get_floating_point(),
                                 has_point ? NULL : nl_langinfo(_NL_LOCALE_NAME(LC_NUMERIC))};
}

bool number_modes_adopt(struct number_modes modes)
{
    if (!setlocale(LC_NUMERIC, modes.locale ? modes.locale : "C"))
        return false;
    set_floating_point(modes.floating_point);
    return true;
}
