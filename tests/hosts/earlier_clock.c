/* A preload that sets the calendar back by $DAYS_AGO days. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    const char *days = getenv("DAYS_AGO");
    if (result == 0 && clock == CLOCK_REALTIME && days)
        time->tv_sec -= strtol(days, NULL, 10) * 86400;
    return result;
}
