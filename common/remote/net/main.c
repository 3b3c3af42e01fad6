/* jitlens-net makes one request to a remote over HTTP or TLS, and ends. ../net_client.h says why it
 * is a program of its own, and ../net_message.h what it reads and writes. */
#include "common/base/file.h"
#include "common/remote/net/tasks.h"
#include "common/remote/net/transfer.h"

#include <openssl/ssl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static bool read_request(struct net_request *request)
{
    off_t size = lseek(STDIN_FILENO, 0, SEEK_END);
    void *data =
        size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0) : MAP_FAILED;
    return data != MAP_FAILED && net_message_unpack(view_of(data, (size_t)size), request);
}

/* Part of an answer is of no use, and may have left no room for the verdict. */
static bool write_verdict(enum reason reason, struct net_verdict *verdict)
{
    if (reason) {
        snprintf(verdict->reason, sizeof(verdict->reason), "%s", reason_name(reason));
        if (ftruncate(STDOUT_FILENO, 0) != 0 || lseek(STDOUT_FILENO, 0, SEEK_SET) != 0)
            return false;
    }
    return file_write(STDOUT_FILENO, view_of(verdict, sizeof(*verdict)));
}

int main(void)
{
    struct net_request request;
    if (!read_request(&request)) {
        fputs("jitlens-net takes requests only from the jitlens that it was built with\n", stderr);
        return 2;
    }
    transfer_begin(request.timeout_ns);
    /* A bundled OpenSSL would look for its settings under a path of the machine that built it. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
    struct net_verdict verdict = {0};
    enum reason reason = request.task == NET_REDIS_TLS ? task_redis(&request, &verdict)
                                                       : task_http(&request, &verdict);
    /* The host is waiting, so the libraries get no time to clean up. */
    _exit(write_verdict(reason, &verdict) ? 0 : 1);
}
