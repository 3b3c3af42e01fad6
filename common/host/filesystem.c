#include "common/host/filesystem.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

enum {
    TYPE_FUSE = 0x65735546,
    MAX_MOUNT_TABLE_BYTES = 16 << 20
};

enum medium {
    DISK,
    MEMORY,
    NETWORK /* Shared with other machines, or with a virtual machine's host. */
};

static const struct {
    uint32_t type;
    enum medium medium;
    char name[12];
} kinds[] = {
    {0x0000ef53, DISK, "ext4"},        {0x58465342, DISK, "xfs"},
    {0x9123683e, DISK, "btrfs"},       {0x2fc12fc1, DISK, "zfs"},
    {0xf2f52010, DISK, "f2fs"},        {0xca451a4e, DISK, "bcachefs"},
    {0x794c7630, DISK, "overlay"},     {0x73717368, DISK, "squashfs"},
    {0xe0f5e1e2, DISK, "erofs"},       {0x0000f15f, DISK, "ecryptfs"},
    {0x00004d44, DISK, "vfat"},        {0x2011bab0, DISK, "exfat"},
    {0x7366746e, DISK, "ntfs"},        {0x01021994, MEMORY, "tmpfs"},
    {0x858458f6, MEMORY, "ramfs"},     {0x00009fa0, MEMORY, "proc"},
    {0x00006969, NETWORK, "nfs"},      {0x0bd00bd0, NETWORK, "lustre"},
    {0x47504653, NETWORK, "gpfs"},     {0x19830326, NETWORK, "beegfs"},
    {0xff534d42, NETWORK, "cifs"},     {0xfe534d42, NETWORK, "smb2"},
    {0x0000517b, NETWORK, "smb"},      {0x00c36400, NETWORK, "ceph"},
    {0xaad7aaea, NETWORK, "panfs"},    {0x01021997, NETWORK, "9p"},
    {0x5346414f, NETWORK, "afs"},      {0x6b414653, NETWORK, "afs"},
    {0x01161970, NETWORK, "gfs2"},     {0x7461636f, NETWORK, "ocfs2"},
    {0x20030528, NETWORK, "orangefs"}, {0x18031977, NETWORK, "wekafs"},
    {0x73757245, NETWORK, "coda"},     {0xbeefdead, NETWORK, "stornext"},
    {0x786f4256, NETWORK, "vboxsf"},   {0xbacbacbc, NETWORK, "vmhgfs"},
};

static bool fuse_is_local(const char *mount_type)
{
    static const char local[][24] = {
        "fuseblk",        "fuse.fuse-overlayfs", "fuse.squashfuse", "fuse.squashfuse_ll",
        "fuse.fuse2fs",   "fuse.bindfs",         "fuse.mergerfs",   "fuse.unionfs",
        "fuse.gocryptfs", "fuse.encfs",          "fuse.lxcfs",      "fuse.shfs"};
    for (size_t i = 0; i < ARRAY_COUNT(local); i++)
        if (strcmp(mount_type, local[i]) == 0)
            return true;
    return false;
}

/* `type` is statfs's f_type. `mount_type` is the mount table's name for a FUSE filesystem. */
static struct filesystem classify(uint32_t type, const char *mount_type)
{
    struct filesystem filesystem = {0};
    if (type == TYPE_FUSE) {
        const char *name = *mount_type ? mount_type : "fuse";
        snprintf(filesystem.name, sizeof(filesystem.name), "%s", name);
        filesystem.is_network = !fuse_is_local(name);
        return filesystem;
    }
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++) {
        if (kinds[i].type == type) {
            memcpy(filesystem.name, kinds[i].name, sizeof(kinds[i].name));
            filesystem.is_network = kinds[i].medium == NETWORK;
            filesystem.is_memory = kinds[i].medium == MEMORY;
            return filesystem;
        }
    }
    snprintf(filesystem.name, sizeof(filesystem.name), "%#x", type);
    return filesystem;
}

/* A line of the mount table reads "ID PARENT MAJOR:MINOR ... - TYPE SOURCE OPTIONS". */
static bool line_mount_type(struct view line, const char *device, struct view *type)
{
    struct view word;
    for (int i = 0; i < 3; i++)
        if (!text_next_word(&line, &word))
            return false;
    if (!text_is_word(word, device))
        return false;
    while (text_next_word(&line, &word))
        if (text_is_word(word, "-"))
            return text_next_word(&line, type);
    return false;
}

static void add_mount_type(const char *path, struct buffer *out)
{
    struct stat status;
    struct buffer table = {0};
    if (stat(path, &status) == 0 &&
        file_read("/proc/self/mountinfo", MAX_MOUNT_TABLE_BYTES, &table)) {
        char device[24];
        snprintf(device, sizeof(device), "%u:%u", major(status.st_dev), minor(status.st_dev));
        struct view rest = buffer_view(&table), line, type;
        while (!out->size && text_next_field(&rest, '\n', &line))
            if (line_mount_type(line, device, &type))
                text_add_printable(out, type);
    }
    buffer_release(&table);
}

/* Shortens `path`, which is not empty, until it names something. */
static bool statfs_nearest(char *path, struct statfs *status)
{
    while (statfs(path, status) != 0) {
        bool may_have_ancestor = errno == ENOENT || errno == ENOTDIR || errno == EACCES;
        if (!may_have_ancestor || strcmp(path, "/") == 0 || strcmp(path, ".") == 0)
            return false;
        char *slash = strrchr(path, '/');
        if (slash)
            slash[slash == path] = '\0';
        else
            memcpy(path, ".", 2);
    }
    return true;
}

bool filesystem_of(const char *path, struct filesystem *filesystem)
{
    int saved_errno = errno;
    char *nearest = *path ? strdup(path) : NULL;
    struct statfs status;
    bool found = nearest && statfs_nearest(nearest, &status);
    if (found) {
        struct buffer mount_type = {0};
        if (status.f_type == TYPE_FUSE)
            add_mount_type(nearest, &mount_type);
        *filesystem = classify((uint32_t)status.f_type, buffer_string(&mount_type));
        filesystem->free_bytes = (uint64_t)status.f_bavail * (uint64_t)status.f_frsize;
        buffer_release(&mount_type);
    }
    free(nearest);
    errno = saved_errno;
    return found;
}
