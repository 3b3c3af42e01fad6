/* A remote in a shared folder: FOLDER/v1/ab/abcd..., one parcel a file. Files are renamed into
 * place and never changed, so no lock is needed. A dead file server blocks its callers for ever,
 * so each transfer is an errand. */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/thread.h"
#include "common/cache/remote_engine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

struct transfer {
    struct errand errand;
    struct buffer path; /* Of the entry's file. */
    size_t folder_length;
    struct buffer parcel;
    enum reason reason;
};

static void release(struct errand *errand)
{
    struct transfer *transfer = (struct transfer *)errand;
    buffer_release(&transfer->path);
    buffer_release(&transfer->parcel);
    free(transfer);
}

static enum reason failure(void)
{
    if (errno == ENOMEM || errno == EFBIG)
        return errno == ENOMEM ? REASON_OUT_OF_MEMORY : REASON_FILE_SIZE_LIMIT;
    bool is_refusal =
        errno == EACCES || errno == EPERM || errno == EROFS || errno == ENOSPC || errno == EDQUOT;
    return is_refusal ? REASON_REMOTE_REFUSED : REASON_REMOTE_UNREACHABLE;
}

static enum reason read_parcel(struct transfer *transfer, int fd, const struct stat *status)
{
    if (!S_ISREG(status->st_mode) || status->st_size > REMOTE_MAX_PARCEL_BYTES)
        return REASON_REMOTE_CORRUPT;
    size_t size_bytes = (size_t)status->st_size;
    transfer->errand.deadline_ns += size_bytes * REMOTE_NS_PER_BYTE;
    uint8_t *memory = buffer_extend(&transfer->parcel, size_bytes);
    if (!memory)
        return REASON_OUT_OF_MEMORY;
    if (file_read_at(fd, memory, size_bytes, 0))
        return REASON_NONE;
    return errno == ESTALE || errno == ENODATA ? REASON_NOT_CACHED : failure(); /* Replaced. */
}

static void fetch(struct errand *errand)
{
    struct transfer *transfer = (struct transfer *)errand;
    struct stat status = {0};
    int fd = file_open(buffer_string(&transfer->path), O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0 || fstat(fd, &status) != 0)
        transfer->reason = errno == ENOENT || errno == ESTALE ? REASON_NOT_CACHED : failure();
    else
        transfer->reason = read_parcel(transfer, fd, &status);
    file_close_if_same(fd, &status);
}

/* What is new takes the group and the permissions of the remote's own folder, whatever the umask.
 * Not its sticky bit: users replace one another's manifests. Not every filesystem has these. */
static bool make_folders(struct transfer *transfer, struct stat *model)
{
    char *path = (char *)transfer->path.data;
    char *slash = path + transfer->folder_length;
    *slash = '\0';
    bool ok = stat(path, model) == 0 || (file_make_folders(path) && stat(path, model) == 0);
    *slash = '/';
    while (ok && (slash = strchr(slash + 1, '/'))) {
        mode_t mode = model->st_mode & (ACCESSPERMS | S_ISGID);
        *slash = '\0';
        if (mkdir(path, mode) == 0) {
            (void)!chown(path, (uid_t)-1, model->st_gid);
            chmod(path, mode);
        } else {
            ok = errno == EEXIST;
        }
        *slash = '/';
    }
    return ok;
}

static bool write_file(const char *path, const struct stat *model, struct view bytes)
{
    struct stat status = {0};
    int fd = file_open(path, O_WRONLY | O_CREAT | O_EXCL);
    bool ok = fd >= 0 && fstat(fd, &status) == 0;
    if (ok) {
        (void)!fchown(fd, (uid_t)-1, model->st_gid);
        fchmod(fd, model->st_mode & DEFFILEMODE);
    }
    ok = ok && file_write(fd, bytes);
    return file_close_if_same(fd, &status) && ok;
}

static void send_parcel(struct errand *errand)
{
    struct transfer *transfer = (struct transfer *)errand;
    const char *path = buffer_string(&transfer->path);
    uint64_t unique = clock_monotonic_ns();
    (void)!getrandom(&unique, sizeof(unique), GRND_NONBLOCK);
    struct buffer temporary = {0};
    buffer_printf(&temporary, "%s.%llx.tmp", path, (unsigned long long)unique);
    struct stat model;
    errno = ENOMEM;
    if (temporary.failed || !file_size_allowed(transfer->parcel.size) ||
        !make_folders(transfer, &model)) {
        transfer->reason = failure();
    } else if (!write_file(buffer_string(&temporary), &model, buffer_view(&transfer->parcel)) ||
               rename(buffer_string(&temporary), path) != 0) {
        transfer->reason = failure();
        unlink(buffer_string(&temporary));
    }
    buffer_release(&temporary);
}

/* The errand has *parcel meanwhile, and keeps it if it is left behind. */
static enum reason run(const struct config *config, struct digest key,
                       void (*work)(struct errand *), struct buffer *parcel)
{
    struct transfer *transfer = calloc(1, sizeof(*transfer));
    if (!transfer)
        return REASON_OUT_OF_MEMORY;
    transfer->errand.work = work;
    transfer->errand.release = release;
    transfer->folder_length = strlen(config->remote.folder);
    buffer_printf(&transfer->path, "%s/v1/%02x/%s", config->remote.folder, key.bytes[0],
                  digest_to_text(key).text);
    if (transfer->path.failed) {
        release(&transfer->errand);
        return REASON_OUT_OF_MEMORY;
    }
    uint64_t timeout_ns = config->remote_timeout_ns + parcel->size * REMOTE_NS_PER_BYTE;
    transfer->parcel = *parcel;
    *parcel = (struct buffer){0};
    enum reason reason = REASON_REMOTE_TIMEOUT;
    if (errand_run(&transfer->errand, timeout_ns)) {
        reason = transfer->reason;
        *parcel = transfer->parcel;
        transfer->parcel = (struct buffer){0};
    }
    errand_drop(&transfer->errand);
    return reason;
}

static enum reason get(const struct config *config, struct digest key, struct buffer *parcel)
{
    return run(config, key, fetch, parcel);
}

static enum reason put(const struct config *config, struct digest key, struct buffer *parcel)
{
    return run(config, key, send_parcel, parcel);
}

const struct remote_engine remote_folder_engine = {.get = get, .put = put};
