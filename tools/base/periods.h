/* Stretches of time, in which what ran in parallel counts once. A zeroed set is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct periods {
    struct time_span {
        uint64_t start_ns, end_ns;
    } * items;
    size_t count;
    uint64_t unplaced_ns; /* Of the stretches whose start is unknown. */
};

/* A `start_us` of 0 is unknown: such a stretch overlaps no other. */
void periods_add(struct periods *periods, uint64_t start_us, uint64_t length_ns);

/* The time that the stretches cover, with each pause of up to `pause_ns` between two of them. */
uint64_t periods_length_ns(struct periods *periods, uint64_t pause_ns);

void periods_release(struct periods *periods);
