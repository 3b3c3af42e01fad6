/* The deadline is a timer whose signal kills the process. That ends any wait, be it for a name
 * server, a handshake or a CA's file on a dead file server. */
#include "common/remote/net/transfer.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/remote/backend.h"

#include <errno.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static uint64_t deadline_ns;
static uint64_t delivered_bytes;

static void postpone_deadline(uint64_t delay_ns)
{
    deadline_ns += delay_ns;
    uint64_t now_ns = clock_monotonic_ns();
    uint64_t left_us = (deadline_ns > now_ns ? deadline_ns - now_ns : 0) / 1000 + 1;
    struct timeval left = {(time_t)(left_us / 1000000), (suseconds_t)(left_us % 1000000)};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = left}, NULL);
}

/* The process inherits a mask that blocks every signal, and the host may ignore SIGALRM. */
void transfer_begin(uint64_t timeout_ns)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGALRM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    deadline_ns = clock_monotonic_ns();
    postpone_deadline(timeout_ns);
}

void transfer_count_sent(size_t size_bytes)
{
    postpone_deadline(size_bytes * REMOTE_NS_PER_BYTE);
}

enum reason transfer_deliver(struct view bytes)
{
    delivered_bytes += bytes.size;
    if (delivered_bytes > REMOTE_MAX_ANSWER_BYTES)
        return REASON_REMOTE_GARBLED;
    postpone_deadline(bytes.size * REMOTE_NS_PER_BYTE);
    if (file_write(STDOUT_FILENO, bytes))
        return REASON_NONE;
    return errno == EFBIG ? REASON_FILE_SIZE_LIMIT : REASON_OUT_OF_MEMORY;
}
