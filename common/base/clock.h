/* Reading the clocks, and sleeping. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_ns_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return clock_ns_of(now);
}

/* For durations and deadlines. */
static inline uint64_t clock_monotonic_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

/* Microseconds since 1970. Nanoseconds would not fit the doubles that JSON readers use. */
static inline uint64_t clock_unix_us(void)
{
    return clock_read_ns(CLOCK_REALTIME) / 1000;
}

/* A signal may end the sleep early. */
static inline void clock_sleep_ns(uint64_t pause_ns)
{
    nanosleep(&(struct timespec){(time_t)(pause_ns / NS_PER_S), (long)(pause_ns % NS_PER_S)}, NULL);
}
