#include "common/remote/net_client.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/host/folders.h"
#include "common/host/headroom.h"
#include "common/host/object.h"
#include "common/host/subprocess.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HEADROOM_THREADS = 8 /* As for a timed call. A request takes a thread and two processes. */
};

/* This file is linked into lib/jitlens/libjitlens-engine.so and into bin/jitlens. */
static char *find_program(void)
{
    static const char *const places[] = {"jitlens-net", "../lib/jitlens/jitlens-net"};
    struct mapped_file self;
    if (!mapped_file_at((uintptr_t)find_program, &self))
        return NULL;
    char *found = NULL;
    for (size_t i = 0; !found && i < ARRAY_COUNT(places); i++) {
        struct buffer path = {0};
        buffer_add(&path, view_of(self.path, (size_t)(basename(self.path) - self.path)));
        buffer_add_string(&path, places[i]);
        if (!path.failed && access(buffer_string(&path), X_OK) == 0)
            found = strdup(buffer_string(&path));
        buffer_release(&path);
    }
    free(self.path);
    return found;
}

/* Threads race, and one result is kept. */
static char *program_path(void)
{
    static char *_Atomic kept;
    char *none = NULL;
    char *found = kept ? NULL : find_program();
    if (found && !atomic_compare_exchange_strong(&kept, &none, found))
        free(found);
    return kept;
}

/* jitlens-net has no environment and another working folder, so the choice is made here. */
static bool choose_ca(const char *preferred, char **path)
{
    const char *const named[] = {preferred, secure_getenv("SSL_CERT_FILE"),
                                 secure_getenv("SSL_CERT_DIR")};
    for (size_t i = 0; i < ARRAY_COUNT(named); i++)
        if (named[i] && *named[i])
            return (*path = folders_absolute(view_of_string(named[i]))) != NULL;
    return true;
}

static enum reason take_verdict(const struct remote_request *request, struct net_answer *answer)
{
    struct net_verdict verdict;
    size_t size = answer->bytes.size - sizeof(verdict);
    memcpy(&verdict, answer->bytes.data + size, sizeof(verdict));
    buffer_truncate(&answer->bytes, size);
    answer->http_status = verdict.http_status;
    return remote_explain(request, reason_from_name(verdict.reason),
                          view_of_string(verdict.detail));
}

static enum reason run(const struct remote_request *request, struct view message,
                       struct net_answer *answer)
{
    char *const argv[] = {program_path(), NULL};
    if (!argv[0])
        return remote_explain(request, REASON_REMOTE_NO_CLIENT, view_of_string("it is missing"));
    if (!file_size_allowed(message.size + sizeof(struct net_verdict)))
        return REASON_FILE_SIZE_LIMIT;
    if (headroom_threads(HEADROOM_THREADS) < HEADROOM_THREADS)
        return REASON_REMOTE_TIMEOUT;
    struct buffer errors = {0};
    uint64_t start_ns = clock_monotonic_ns();
    enum reason reason;
    if (subprocess_run(argv, message, &answer->bytes, &errors) &&
        answer->bytes.size >= sizeof(struct net_verdict))
        reason = take_verdict(request, answer);
    else if (answer->bytes.failed)
        reason = REASON_OUT_OF_MEMORY;
    else if (!errors.size && clock_monotonic_ns() - start_ns >= request->timeout_ns)
        reason = REASON_REMOTE_TIMEOUT; /* Its timer killed it: see net/transfer.c. */
    else
        reason = remote_explain(request, REASON_REMOTE_NO_CLIENT, text_trim(buffer_view(&errors)));
    buffer_release(&errors);
    return reason;
}

enum reason net_client_ask(const struct remote_request *request, struct net_request task,
                           struct net_answer *answer)
{
    *answer = (struct net_answer){0};
    char *ca = NULL;
    if (!choose_ca(request->ca ? request->ca : task.ca, &ca))
        return remote_explain(request, REASON_REMOTE_CERTIFICATE,
                              view_of_string("the CA's path is not valid"));
    task.ca = ca;
    task.timeout_ns = request->timeout_ns;
    struct buffer message = {0};
    net_message_pack(&task, &message);
    enum reason reason =
        message.failed ? REASON_OUT_OF_MEMORY : run(request, buffer_view(&message), answer);
    buffer_release(&message);
    free(ca);
    return reason;
}
