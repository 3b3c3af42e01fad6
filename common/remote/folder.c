/* A remote in a shared folder, with each value in a file FOLDER/v1/ab/abcd... Files are renamed
 * into place and never changed, so no lock is needed. A dead file server blocks its callers for
 * ever, so each transfer is a timed call. */
#include "common/base/file.h"
#include "common/host/thread.h"
#include "common/remote/backend.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct transfer {
    struct timed_call call;
    struct buffer path; /* Of the entry's file. */
    size_t folder_length;
    struct buffer value;
    enum reason reason;
};

static void release(struct timed_call *call)
{
    struct transfer *transfer = (struct transfer *)call;
    buffer_release(&transfer->path);
    buffer_release(&transfer->value);
    free(transfer);
}

/* The reason for errno. If the remote's root still answers, only this one file is at fault. */
static enum reason failure(struct transfer *transfer)
{
    if (errno == ENOMEM || errno == EFBIG)
        return errno == ENOMEM ? REASON_OUT_OF_MEMORY : REASON_FILE_SIZE_LIMIT;
    if (errno == EACCES || errno == EPERM || errno == EROFS || errno == ENOSPC || errno == EDQUOT)
        return REASON_REMOTE_REFUSED;
    if (errno == EMFILE || errno == ENFILE)
        return REASON_REMOTE_UNREACHABLE;
    struct stat status;
    transfer->path.data[transfer->folder_length] = '\0';
    bool answers = stat(buffer_string(&transfer->path), &status) == 0 && S_ISDIR(status.st_mode);
    transfer->path.data[transfer->folder_length] = '/';
    return answers ? REASON_REMOTE_CORRUPT : REASON_REMOTE_UNREACHABLE;
}

static enum reason read_value(struct transfer *transfer, int fd, const struct stat *status)
{
    if (!S_ISREG(status->st_mode) || status->st_size > REMOTE_MAX_VALUE_BYTES)
        return REASON_REMOTE_CORRUPT;
    size_t size_bytes = (size_t)status->st_size;
    transfer->call.deadline_ns += size_bytes * REMOTE_NS_PER_BYTE;
    uint8_t *memory = buffer_extend(&transfer->value, size_bytes);
    if (!memory)
        return REASON_OUT_OF_MEMORY;
    if (file_read_at(fd, memory, size_bytes, 0))
        return REASON_NONE;
    bool was_replaced = errno == ESTALE || errno == ENODATA;
    return was_replaced ? REASON_NOT_CACHED : failure(transfer);
}

static void fetch(struct timed_call *call)
{
    struct transfer *transfer = (struct transfer *)call;
    struct stat status = {0};
    int fd = file_open(buffer_string(&transfer->path), O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0 || fstat(fd, &status) != 0)
        transfer->reason =
            errno == ENOENT || errno == ESTALE ? REASON_NOT_CACHED : failure(transfer);
    else
        transfer->reason = read_value(transfer, fd, &status);
    file_close_if_same(fd, &status);
}

static struct buffer unique_name(const char *path, const char *suffix)
{

    struct buffer name = {0};
    buffer_printf(&name, "%s.%llx.%s", path, (unsigned long long)file_unique_number(), suffix);
    return name;
}

/* Moves a folder out of a file's place, or the reverse. It may be a user's, so it is kept. */
static bool set_aside(const char *path)
{
    struct buffer aside = unique_name(path, "damaged");
    bool is_gone = !aside.failed && (rename(path, buffer_string(&aside)) == 0 || errno == ENOENT);
    buffer_release(&aside);
    return is_gone;
}

/* Makes a folder where a file has its name. False, with EEXIST, if a folder is there. */
static bool replace_by_folder(const char *path, mode_t mode)
{
    struct stat status;
    bool is_other = stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
    errno = EEXIST;
    return is_other && set_aside(path) && mkdir(path, mode) == 0;
}

/* New folders take the group and permissions of the remote's root, whatever the umask, if the
 * filesystem has them. They omit its sticky bit, since users replace one another's manifests. */
static bool make_folders(struct transfer *transfer, struct stat *root)
{
    char *path = (char *)transfer->path.data;
    char *slash = path + transfer->folder_length;
    *slash = '\0';
    bool ok = stat(path, root) == 0 || (file_make_folders(path) && stat(path, root) == 0);
    *slash = '/';
    while (ok && (slash = strchr(slash + 1, '/'))) {
        mode_t mode = root->st_mode & (ACCESSPERMS | S_ISGID);
        *slash = '\0';
        if (mkdir(path, mode) == 0 || (errno == EEXIST && replace_by_folder(path, mode))) {
            (void)!chown(path, (uid_t)-1, root->st_gid);
            chmod(path, mode);
        } else {
            ok = errno == EEXIST;
        }
        *slash = '/';
    }
    return ok;
}

static bool write_file(const char *path, const struct stat *root, struct view bytes)
{
    struct stat status = {0};
    int fd = file_open(path, O_WRONLY | O_CREAT | O_EXCL);
    bool ok = fd >= 0 && fstat(fd, &status) == 0;
    if (ok) {
        (void)!fchown(fd, (uid_t)-1, root->st_gid);
        fchmod(fd, root->st_mode & DEFFILEMODE);
    }
    ok = ok && file_write(fd, bytes);
    return file_close_if_same(fd, &status) && ok;
}

static bool put_in_place(const char *temporary, const char *path)
{
    return rename(temporary, path) == 0 ||
           (errno == EISDIR && set_aside(path) && rename(temporary, path) == 0);
}

static void store(struct timed_call *call)
{
    struct transfer *transfer = (struct transfer *)call;
    const char *path = buffer_string(&transfer->path);
    struct buffer temporary = unique_name(path, "tmp");
    struct stat root;
    errno = ENOMEM;
    if (temporary.failed || !file_size_allowed(transfer->value.size) ||
        !make_folders(transfer, &root)) {
        transfer->reason = failure(transfer);
    } else if (!write_file(buffer_string(&temporary), &root, buffer_view(&transfer->value)) ||
               !put_in_place(buffer_string(&temporary), path)) {
        transfer->reason = failure(transfer);
        unlink(buffer_string(&temporary));
    }
    buffer_release(&temporary);
}

/* The transfer owns *value while it runs, and keeps it if the call is abandoned. */
static enum reason run(const struct remote_request *request, void (*work)(struct timed_call *),
                       struct buffer *value)
{
    struct transfer *transfer = calloc(1, sizeof(*transfer));
    if (!transfer)
        return REASON_OUT_OF_MEMORY;
    transfer->call.work = work;
    transfer->call.release = release;
    transfer->folder_length = strlen(request->address->path);
    buffer_printf(&transfer->path, "%s/v1/%02x/%s", request->address->path, request->key.bytes[0],
                  digest_to_text(request->key).text);
    if (transfer->path.failed) {
        release(&transfer->call);
        return REASON_OUT_OF_MEMORY;
    }
    uint64_t timeout_ns = request->timeout_ns + value->size * REMOTE_NS_PER_BYTE;
    transfer->value = *value;
    *value = (struct buffer){0};
    enum reason reason = REASON_REMOTE_TIMEOUT;
    if (timed_call_run(&transfer->call, timeout_ns)) {
        reason = transfer->reason;
        *value = transfer->value;
        transfer->value = (struct buffer){0};
    }
    timed_call_drop(&transfer->call);
    return reason;
}

static enum reason get(const struct remote_request *request, struct buffer *value)
{
    return run(request, fetch, value);
}

static enum reason put(const struct remote_request *request, struct buffer *value)
{
    return run(request, store, value);
}

/* To a get, a missing folder looks like a missing entry. */
static const char *advise(const struct remote_address *address)
{
    return access(address->path, F_OK) == 0 ? NULL : "Make or mount that folder.";
}

const struct remote_backend remote_folder_backend = {.get = get, .put = put, .advise = advise};
