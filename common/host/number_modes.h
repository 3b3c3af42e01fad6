/* A thread's floating-point modes and locale, which change how compilers read constants. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it is the state that a process starts with. */
struct number_modes {
    uint64_t floating_point; /* The rounding mode and the treatment of denormals. */
    const char *locale;      /* The name of LC_NUMERIC; NULL where the decimal point is ".". */
};

/* `locale` lasts as long as the thread's locale does. */
struct number_modes number_modes_of_thread(void);

/* For the tool alone, as it sets the locale of the process. False, with no change, if that locale
 * is not installed. */
bool number_modes_adopt(struct number_modes modes);
