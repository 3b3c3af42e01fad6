#include "common/cache/local/claim_file.h"

#include "common/base/clock.h"
#include "common/host/fork.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

static const char FOLDER[] = "claims";
static const uint64_t abandoned_after_ns = 3600 * NS_PER_S;

struct content {
    struct digest token;
    cpu_set_t cpus;
};

/* A forked child closes these descriptors, or it would keep the lock of a parent that is killed. */
static pthread_mutex_t open_claims_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct claim_file *open_claims;

static void lock_list(void)
{
    fork_hold();
    pthread_mutex_lock(&open_claims_mutex);
}

static void unlock_list(void)
{
    pthread_mutex_unlock(&open_claims_mutex);
    fork_allow();
}

static void close_in_child(void)
{
    for (; open_claims; open_claims = open_claims->next) {
        file_close_if_same(open_claims->file.fd, &open_claims->file.status);
        open_claims->file = (struct disk_file){.fd = -1};
    }
    pthread_mutex_init(&open_claims_mutex, NULL);
}

static void watch_forks(void)
{
    fork_call_in_child(close_in_child);
}

bool claim_file_open(struct claim_file *claim, const char *root, struct digest key, bool may_create)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    *claim = (struct claim_file){.path = disk_path(root, FOLDER), .file.fd = -1};
    if (may_create && !claim->path.failed)
        mkdir(buffer_string(&claim->path), 0700);
    buffer_printf(&claim->path, "/%s", digest_to_text(key).text);
    lock_list();
    bool ok = !claim->path.failed && !disk_open(&claim->file, buffer_string(&claim->path),
                                                O_RDWR | (may_create ? O_CREAT : 0));
    claim->next = open_claims;
    open_claims = claim;
    unlock_list();
    return ok;
}

static bool is_still_named(const struct claim_file *claim)
{
    struct stat named;
    return lstat(buffer_string(&claim->path), &named) == 0 &&
           file_is_same(&named, &claim->file.status);
}

/* The descriptor stays open during a compile, so the host may have closed and reused it. */
static bool is_still_open(const struct claim_file *claim, struct stat *status)
{
    return fstat(claim->file.fd, status) == 0 && file_is_same(status, &claim->file.status);
}

void claim_file_close(struct claim_file *claim)
{
    if (claim->is_held && claim->file.fd >= 0 && is_still_named(claim))
        unlink(buffer_string(&claim->path));
    lock_list();
    struct claim_file **link = &open_claims;
    while (*link && *link != claim)
        link = &(*link)->next;
    if (*link)
        *link = claim->next;
    file_close_if_same(claim->file.fd, &claim->file.status);
    unlock_list();
    buffer_release(&claim->path);
    *claim = (struct claim_file){.file.fd = -1};
}

static void write_holder(struct claim_file *claim)
{
    struct content content = {0};
    if (!file_read_at(claim->file.fd, &content, sizeof(content), 0)) {
        uint64_t unique[] = {file_unique_number(), file_unique_number()};
        content.token = digest_of(view_of(unique, sizeof(unique)));
    }
    sched_getaffinity(0, sizeof(content.cpus), &content.cpus);
    claim->token = content.token;
    if (file_size_allowed(sizeof(content)))
        disk_write_at(&claim->file, view_of(&content, sizeof(content)), 0);
}

static uint64_t silence_ns(const struct stat *status)
{
    uint64_t now_us = clock_unix_us();
    uint64_t last_us = disk_modified_us(status);
    return (now_us > last_us ? now_us - last_us : last_us - now_us) * 1000;
}

enum claim_file_state claim_file_try(struct claim_file *claim, uint64_t silence_limit_ns)
{
    struct stat status;
    if (!is_still_open(claim, &status))
        return CLAIM_FILE_UNAVAILABLE;
    bool is_locked = fcntl(claim->file.fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
    if (!is_locked && errno != EAGAIN && errno != EACCES)
        return CLAIM_FILE_UNAVAILABLE;
    if (!is_still_named(claim))
        return CLAIM_FILE_FINISHED;
    if (!is_locked)
        return silence_ns(&status) > silence_limit_ns ? CLAIM_FILE_SILENT : CLAIM_FILE_BUSY;
    claim->is_held = true;
    write_holder(claim);
    return CLAIM_FILE_HELD;
}

bool claim_file_is_held_by_this_process(const struct claim_file *claim)
{
    lock_list();
    const struct claim_file *other = open_claims;
    while (other && !(other->is_held && file_is_same(&other->file.status, &claim->file.status)))
        other = other->next;
    unlock_list();
    return other != NULL;
}

void claim_file_show_life(const struct claim_file *claim)
{
    utimensat(AT_FDCWD, buffer_string(&claim->path), NULL, AT_SYMLINK_NOFOLLOW);
}

/* False for a file that is no claim. Close *file either way. */
static bool open_listed(const char *path, struct disk_file *file)
{
    struct digest key;
    *file = (struct disk_file){.fd = -1};
    return digest_from_text(view_of_string(basename(path)), &key) &&
           !disk_open(file, path, O_RDONLY);
}

static bool has_holder(const struct disk_file *file)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(file->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool shares_a_core(const struct disk_file *file)
{
    struct content theirs;
    cpu_set_t shared;
    if (!file_read_at(file->fd, &theirs, sizeof(theirs), 0) ||
        sched_getaffinity(0, sizeof(shared), &shared) != 0)
        return true;
    CPU_AND(&shared, &shared, &theirs.cpus);
    return CPU_COUNT(&shared) > 0;
}

static uint64_t count_if_rival(const char *path)
{
    struct disk_file file;
    bool is_rival = open_listed(path, &file) && has_holder(&file) && shares_a_core(&file);
    disk_close(&file);
    return is_rival;
}

unsigned claim_file_count_rivals(const char *root)
{
    return (unsigned)disk_sum_over(root, FOLDER, count_if_rival);
}

static uint64_t remove_if_abandoned(const char *path)
{
    struct disk_file file;
    bool removed = open_listed(path, &file) && silence_ns(&file.status) > abandoned_after_ns &&
                   !has_holder(&file) && unlink(path) == 0;
    disk_close(&file);
    return removed;
}

uint64_t claim_file_sweep(const char *root)
{
    return disk_sum_over(root, FOLDER, remove_if_abandoned);
}
