#include "shim/programs/identity.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/elf_file.h"
#include "common/base/file.h"
#include "common/cache/entry/key.h"
#include "common/cache/note.h"
#include "common/deps/dependency.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

/* nvlink holds the mark of ptxas too. */
static const struct compiler *const compilers[] = {&nvcc_compiler,     &nvlink_compiler,
                                                   &tileiras_compiler, &ptxas_compiler,
                                                   &cicc_compiler,     &clang_compiler};

struct stored_identity {
    struct digest content;
    char compiler[16];
    char version[16];
};

/* From "Cuda compilation tools, release 13.0, V13.0.88". */
static void find_version(struct view content, struct stored_identity *identity)
{
    static const char mark[] = "Cuda compilation tools, release 1";
    char line[sizeof(mark) + 32] = "";
    const uint8_t *at = memmem(content.data, content.size, mark, strlen(mark));
    if (at)
        memcpy(line, at, MIN(sizeof(line) - 1, content.size - (size_t)(at - content.data)));
    sscanf(line, "%*[^V]V%15[0-9.]", identity->version);
}

static bool has_build_id(struct view content)
{
    struct elf_file file;
    return elf_file_in_memory(&file, content) &&
           elf_file_find_name(&file, ".note.gnu.build-id", &(Elf64_Shdr){0});
}

/* NVIDIA's programs have no build-id, which nearly every application has. So a file that has one
 * must also be named as the compiler is. */
static const struct compiler *find_compiler(struct view content, const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(compilers); i++)
        if (strstr(name, compilers[i]->name) &&
            view_contains(content, view_of_string(compilers[i]->mark)))
            return compilers[i];
    for (size_t i = 0; i < ARRAY_COUNT(compilers) && !has_build_id(content); i++)
        if (view_contains(content, view_of_string(compilers[i]->mark)))
            return compilers[i];
    return NULL;
}

/* The file is mapped, since copying 75 MB would take several times as long as hashing them. */
static struct stored_identity examine(int fd, const char *path, size_t size_bytes)
{
    struct stored_identity identity = {0};
    void *mapped = mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    char *real = realpath(path, NULL);
    if (mapped != MAP_FAILED && real) {
        struct view content = view_of(mapped, size_bytes);
        const struct compiler *compiler = find_compiler(content, basename(real));
        identity.content = digest_of(content);
        if (compiler) {
            snprintf(identity.compiler, sizeof(identity.compiler), "%s", compiler->name);
            find_version(content, &identity);
        }
    }
    if (mapped != MAP_FAILED)
        munmap(mapped, size_bytes);
    free(real);
    return identity;
}

/* False where the stamp cannot stand for the file. */
static bool make_note_key(const struct dependency *file, struct stamp_scope *scope,
                          struct digest *digest)
{
    struct digest stamp = file_stamp_digest(&file->stamp, scope);
    struct key key;
    key_init(&key, "program identity 1");
    key_add_string(&key, "jitlens", JITLENS_VERSION); /* A later one may know more compilers. */
    key_add(&key, "stamp", digest_view(&stamp));
    return key_finish(&key, digest) && !stamp_digest_is_blank(stamp);
}

static bool recall(struct store *store, struct digest key, struct stored_identity *identity)
{
    struct entry holder;
    struct view note = note_read(store, key, &holder);
    bool found = note.size == sizeof(*identity);
    if (found)
        memcpy(identity, note.data, note.size);
    entry_release(&holder);
    return found;
}

static struct stored_identity recall_or_examine(struct store *store, const char *path)
{
    static struct stamp_scope scope;
    struct stored_identity identity = {0};
    struct stat status;
    struct digest key;
    int fd = file_open(path, O_RDONLY | O_NONBLOCK);
    struct dependency file = dependency_of_status(&status, fstat(fd, &status) ? errno : 0);
    bool has_key = file.kind == DEPENDENCY_FILE && make_note_key(&file, &scope, &key);
    if (file.kind == DEPENDENCY_FILE && !(has_key && recall(store, key, &identity))) {
        bool is_settled = file_stamp_settle(fd, &file.stamp, clock_read_ns(CLOCK_REALTIME));
        identity = examine(fd, path, file.stamp.size_bytes);
        if (has_key && is_settled && !stamp_digest_is_blank(identity.content))
            note_write(store, key, "program", view_of(&identity, sizeof(identity)));
    }
    file_close(fd);
    return identity;
}

struct identity identity_of(struct store *store, const char *path)
{
    struct stored_identity stored = recall_or_examine(store, path);
    struct identity identity = {.content = stored.content};
    memcpy(identity.version, stored.version, sizeof(identity.version) - 1);
    for (size_t i = 0; i < ARRAY_COUNT(compilers); i++)
        if (strncmp(stored.compiler, compilers[i]->name, sizeof(stored.compiler)) == 0)
            identity.compiler = compilers[i];
    return identity;
}
