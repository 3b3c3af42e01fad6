#include "tools/snapshot/caches.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/host/folders.h"
#include "tools/base/names.h"
#include "tools/snapshot/triton_group.h"

#include <fnmatch.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* What a default folder is relative to. */
enum base {
    BASE_HOME,
    BASE_XDG_CACHE, /* $XDG_CACHE_HOME, or ~/.cache. */
    BASE_USER_TEMP  /* Python's temporary folder. The user's name is appended to the default. */
};

struct known_cache {
    const char *name;
    const char *variable; /* Names the folder itself. Or NULL. */
    enum base base;
    const char *below_base;
    const char *base_variable; /* Replaces the base. Or NULL. */
    const char *left_out;
    bool needs_variable;   /* Without it the framework keeps no cache, or none in one place. */
    bool variable_is_list; /* The first of its folders is the one that is written. */
    bool expands_tilde;
};

/* docs/snapshots.md names the releases that these rows were checked against. */
static const struct known_cache known_caches[] = {
    {"triton", "TRITON_CACHE_DIR", BASE_HOME, ".triton/cache", .base_variable = "TRITON_HOME"},
    {"inductor", "TORCHINDUCTOR_CACHE_DIR", BASE_USER_TEMP, "torchinductor_", .left_out = "locks"},
    {"jax", "JAX_COMPILATION_CACHE_DIR", BASE_XDG_CACHE, "jax", .left_out = "tmp",
     .needs_variable = true},
    {"torch_extensions", "TORCH_EXTENSIONS_DIR", BASE_XDG_CACHE, "torch_extensions",
     .left_out = ""},
    {"flashinfer", NULL, BASE_HOME, ".cache/flashinfer",
     .base_variable = "FLASHINFER_WORKSPACE_BASE", .left_out = "tmp flashinfer_jit.log"},
    {"deep_gemm", "DG_JIT_CACHE_DIR", BASE_HOME, ".deep_gemm", .left_out = "tmp"},
    {"tilelang", "TILELANG_CACHE_DIR", BASE_HOME, ".tilelang/cache", .left_out = "tmp .staging",
     .variable_is_list = true},
    {"warp", "WARP_CACHE_PATH", BASE_XDG_CACHE, "warp", .left_out = "*_p[0-9]*_t[0-9]*"},
    {"numba", "NUMBA_CACHE_DIR", BASE_XDG_CACHE, "numba", .needs_variable = true},
    {"cupy", "CUPY_CACHE_DIR", BASE_HOME, ".cupy/kernel_cache", .left_out = "tmp????????"},
    {"vllm", "VLLM_CACHE_ROOT", BASE_XDG_CACHE, "vllm",
     .left_out = "tmp locks assets gpu_p2p_access_cache_*", .expands_tilde = true},
    {"nvidia", "CUDA_CACHE_PATH", BASE_HOME, ".nv/ComputeCache", .left_out = ""},
};

static const char ALWAYS_LEFT_OUT[] = "lock *.lock .lockfile .ninja_lock *.tmp *.tmp.* tmp.pid_* "
                                      "tmp.*-*-*-*-* *.part *.partial .nfs*";

/* NULL if the variable is unset or empty. */
static const char *value_of(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;
    return value && *value ? value : NULL;
}

/* As Python's os.path.expanduser. A service often has no HOME. NULL if there is no home. */
static const char *home_folder(void)
{
    const char *home = getenv("HOME");
    const struct passwd *account = home ? NULL : getpwuid(getuid());
    return account ? name_of(account->pw_dir) : home;
}

/* The name of the absolute path, with a leading "~" expanded; or NULL. */
static const char *make_absolute(const char *path)
{
    bool is_in_home = path[0] == '~' && (!path[1] || path[1] == '/');
    if (is_in_home && !home_folder())
        return NULL;
    struct buffer whole = {0};
    buffer_printf(&whole, "%s%s", is_in_home ? home_folder() : "", path + is_in_home);
    char *absolute = folders_absolute(buffer_view(&whole));
    const char *name = name_of(absolute);
    free(absolute);
    buffer_release(&whole);
    return name;
}

/* As Python's tempfile.gettempdir. */
static const char *temp_folder(void)
{
    const char *candidates[] = {value_of("TMPDIR"), value_of("TEMP"), value_of("TMP"), "/tmp",
                                "/var/tmp"};
    for (size_t i = 0; i < ARRAY_COUNT(candidates); i++)
        if (candidates[i] && access(candidates[i], W_OK | X_OK) == 0)
            return candidates[i];
    return ".";
}

/* As Python's getpass.getuser, with the characters that Inductor replaces. */
static void add_user_name(struct buffer *path)
{
    static const char *const variables[] = {"LOGNAME", "USER", "LNAME", "USERNAME"};
    const char *user = NULL;
    for (size_t i = 0; !user && i < ARRAY_COUNT(variables); i++)
        user = value_of(variables[i]);
    const struct passwd *account = user ? NULL : getpwuid(getuid());
    if (account)
        user = account->pw_name;
    if (!user)
        buffer_printf(path, "uid_%u", (unsigned)getuid());
    for (; user && *user; user++)
        buffer_printf(path, "%c", strchr("\\/:*?\"<>|", *user) ? '_' : *user);
}

static void add_default(struct buffer *path, const struct known_cache *known)
{
    const char *base = value_of(known->base_variable);
    if (!base && known->base == BASE_XDG_CACHE)
        base = name_or(value_of("XDG_CACHE_HOME"), "~/.cache");
    if (!base)
        base = known->base == BASE_HOME ? "~" : temp_folder();
    buffer_printf(path, "%s/%s", base, known->below_base);
    if (known->base == BASE_USER_TEMP)
        add_user_name(path);
}

/* NULL if the cache is in no local folder. */
static const char *locate(const struct known_cache *known)
{
    const char *chosen = value_of(known->variable);
    struct buffer path = {0};
    if (!chosen)
        add_default(&path, known);
    else if (!strstr(chosen, "://"))
        buffer_printf(&path, "%s%.*s", *chosen == '~' && !known->expands_tilde ? "./" : "",
                      (int)strcspn(chosen, known->variable_is_list ? ":" : ""), chosen);
    const char *name = path.size ? make_absolute(buffer_string(&path)) : NULL;
    buffer_release(&path);
    return name;
}

/* `other` may be NULL, and neither need exist. */
static bool is_same_folder(const char *path, const char *other)
{
    struct stat status;
    struct stat other_status;
    return other && (strcmp(path, other) == 0 ||
                     (stat(path, &status) == 0 && stat(other, &other_status) == 0 &&
                      file_is_same(&status, &other_status)));
}

/* Saving such a folder could send the user's private files to a remote, or would save what the
 * last save wrote. */
static bool is_too_wide(const char *path, const struct config *config)
{
    const char *wide[] = {"/",           "/tmp",        "/var/tmp",     "/dev/shm",
                          temp_folder(), home_folder(), config->log_dir};
    for (size_t i = 0; i < ARRAY_COUNT(wide); i++)
        if (is_same_folder(path, wide[i]))
            return true;
    return caches_is_remote(path, config);
}

/* Whether the home lies below it, or it is ~/.cache, where other programs keep tokens. Only
 * JITLENS_SNAPSHOT_DIRS, which is meant for snapshots, may name such a folder. */
static bool holds_other_programs_files(const char *path)
{
    char *home = home_folder() ? realpath(home_folder(), NULL) : NULL;
    bool holds = is_same_folder(path, make_absolute("~/.cache")) ||
                 is_same_folder(path, value_of("XDG_CACHE_HOME"));
    for (char *slash; !holds && home && (slash = strrchr(home, '/'));) {
        *slash = '\0';
        holds = is_same_folder(path, home);
    }
    free(home);
    return holds;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* A folder of the user's is known by the shortest end of its path that no other of them has, so it
 * may lie elsewhere on another machine. */
static const char *name_own_folder(const char *path, const struct cache_folder *all, size_t count)
{
    const char *end = strrchr(path, '/');
    for (size_t i = 0; i < count; i++)
        while (all[i].path != path && end > path && ends_with(all[i].path, end))
            end = memrchr(path, '/', (size_t)(end - path));
    struct buffer name = {0};
    buffer_printf(&name, "%s/", end + 1);
    return name_from_buffer(&name);
}

static void add_own_folders(struct cache_folders *folders, const char *list)
{
    size_t first = folders->count;
    for (struct view rest = view_of_string(list), item; text_next_field(&rest, ':', &item);) {
        while (item.size > 1 && item.data[item.size - 1] == '/')
            item.size--;
        struct buffer path = {0};
        buffer_add(&path, item);
        ARRAY_PUSH(folders->items, folders->count)->path = name_from_buffer(&path);
    }
    for (size_t i = first; i < folders->count; i++)
        folders->items[i].cache =
            name_own_folder(folders->items[i].path, folders->items + first, folders->count - first);
}

struct cache_folders caches_find(const struct config *config)
{
    struct cache_folders folders = {0};
    for (size_t i = 0; i < ARRAY_COUNT(known_caches); i++) {
        const struct known_cache *known = &known_caches[i];
        const char *path = locate(known);
        if (path)
            *ARRAY_PUSH(folders.items, folders.count) = (struct cache_folder){
                name_of(known->name), path, known->left_out, holds_other_programs_files(path)};
    }
    add_own_folders(&folders, config->snapshot_dirs);
    for (size_t i = 0; i < folders.count; i++)
        folders.items[i].is_too_wide |= is_too_wide(folders.items[i].path, config);
    return folders;
}

bool caches_is_remote(const char *path, const struct config *config)
{
    return config->remote.path && !config->remote.host && strcmp(path, config->remote.path) == 0;
}

void caches_turn_on(void)
{
    bool had_jax = getenv("JAX_COMPILATION_CACHE_DIR");
    for (size_t i = 0; i < ARRAY_COUNT(known_caches); i++) {
        const struct known_cache *known = &known_caches[i];
        const char *path = known->needs_variable ? locate(known) : NULL;
        if (path && folders_is_writable(path))
            setenv(known->variable, path, 0);
    }
    if (had_jax || !getenv("JAX_COMPILATION_CACHE_DIR"))
        return;
    /* By default JAX keeps no compile of under a second, and a job has hundreds of those. */
    setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0", 0);
    /* XLA's caches lie in JAX's folder, and would put its path into every key. */
    setenv("JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none", 0);
}

const char *caches_missing_variable(const char *cache)
{
    for (size_t i = 0; i < ARRAY_COUNT(known_caches); i++) {
        const struct known_cache *known = &known_caches[i];
        if (known->needs_variable && strcmp(known->name, cache) == 0 && !value_of(known->variable))
            return known->variable;
    }
    return NULL;
}

static bool matches_any(const char *patterns, const char *name)
{
    for (struct view rest = view_of_string(patterns), word; text_next_word(&rest, &word);) {
        char pattern[NAME_MAX] = {0};
        memcpy(pattern, word.data, word.size);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    }
    return false;
}

bool caches_leave_out(const struct cache_folder *folder, const char *name)
{
    return matches_any(ALWAYS_LEFT_OUT, name) || matches_any(folder->left_out, name);
}

bool caches_binds_folder(const char *name)
{
    return strcmp(name, ".ninja_log") == 0 || ends_with(name, ".nbi");
}

bool caches_is_listing(const char *name)
{
    return caches_binds_folder(name) || triton_group_is_named(name);
}
