#include "common/cache/claim_file.h"

#include "common/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/random.h>
#include <unistd.h>

static const char FOLDER[] = "claims";
static const uint64_t abandoned_after_ns = 3600 * NS_PER_S;

struct content {
    struct digest token;
    cpu_set_t cpus;
};

/* A forked child closes its copies, or a killed parent's lock would last as long as the child. */
static pthread_mutex_t open_claims_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct claim_file *open_claims;

static void lock_list(void)
{
    pthread_mutex_lock(&open_claims_mutex);
}

static void unlock_list(void)
{
    pthread_mutex_unlock(&open_claims_mutex);
}

static void close_in_child(void)
{
    for (; open_claims; open_claims = open_claims->next) {
        file_close_if_same(open_claims->file.fd, &open_claims->file.status);
        open_claims->file = (struct disk_file){.fd = -1};
    }
    unlock_list();
}

static void watch_forks(void)
{
    pthread_atfork(lock_list, unlock_list, close_in_child);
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

/* The descriptor is open for as long as a compile, in which the host may close and reuse it. */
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

static void introduce_holder(struct claim_file *claim)
{
    struct content content = {0};
    if (!file_read_at(claim->file.fd, &content, sizeof(content), 0)) {
        uint64_t now_ns = clock_monotonic_ns();
        content.token = digest_of(view_of(&now_ns, sizeof(now_ns)));
        (void)!getrandom(&content.token, sizeof(content.token), GRND_NONBLOCK);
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
    introduce_holder(claim);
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

static uint64_t count_files(const char *root,
                            bool (*counts)(const char *path, const struct disk_file *file))
{
    uint64_t count = 0;
    struct buffer folder_path = disk_path(root, FOLDER);
    DIR *folder = folder_path.failed ? NULL : disk_open_folder(buffer_string(&folder_path));
    for (struct dirent *item; folder && (item = readdir(folder));) {
        struct digest key;
        struct disk_file file = {.fd = -1};
        struct buffer path = disk_path(buffer_string(&folder_path), item->d_name);
        if (digest_from_text(view_of_string(item->d_name), &key) && !path.failed &&
            !disk_open(&file, buffer_string(&path), O_RDONLY))
            count += counts(buffer_string(&path), &file);
        disk_close(&file);
        buffer_release(&path);
    }
    if (folder)
        closedir(folder);
    buffer_release(&folder_path);
    return count;
}

static bool has_holder(const struct disk_file *file)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(file->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool is_rival(const char *path, const struct disk_file *file)
{
    (void)path;
    struct content theirs;
    cpu_set_t shared;
    if (!has_holder(file))
        return false;
    if (!file_read_at(file->fd, &theirs, sizeof(theirs), 0) ||
        sched_getaffinity(0, sizeof(shared), &shared) != 0)
        return true;
    CPU_AND(&shared, &shared, &theirs.cpus);
    return CPU_COUNT(&shared) > 0;
}

unsigned claim_file_count_rivals(const char *root)
{
    return (unsigned)count_files(root, is_rival);
}

static bool remove_if_abandoned(const char *path, const struct disk_file *file)
{
    return silence_ns(&file->status) > abandoned_after_ns && !has_holder(file) && unlink(path) == 0;
}

uint64_t claim_file_sweep(const char *root)
{
    return count_files(root, remove_if_abandoned);
}
