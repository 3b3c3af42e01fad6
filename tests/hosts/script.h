/* A CUDA program that does what its arguments say, and prints what it can observe.
 *
 * A command is a word followed by a fixed number of arguments and, for some, a block of commands
 * between "[" and "]". Each table of commands documents its own. */
#pragma once

#include "common/base/buffer.h"

#include <cuda.h>

struct script {
    char **words;
    size_t count;
};

enum {
    HOST_MAX_OPTIONS = 16,
    HOST_LOG_BYTES = 1024
};

/* A thread starts with a copy of its parent's. */
struct host {
    const char *route;
    const char *path;
    const void *image;
    struct buffer image_file;
    CUjit_option option_names[HOST_MAX_OPTIONS];
    uintptr_t option_values[HOST_MAX_OPTIONS];
    unsigned option_count;
    bool preserve;
    bool null_values;
    bool is_library;
    void *handle;
    CUkernel kernel;
};

struct command {
    const char *name;
    size_t argument_count;
    bool takes_block;
    void (*run)(struct host *host, char **arguments, struct script block);
};

/* Defines the `run` of a command. */
#define COMMAND(name)                                           \
    static void name(__attribute__((unused)) struct host *host, \
                     __attribute__((unused)) char **arguments,  \
                     __attribute__((unused)) struct script block)

/* Each ends with a NULL name. */
extern const struct command driver_commands[], process_commands[], symbol_commands[];

void script_run(struct host *host, struct script script);

/* Runs a script from a fresh state. */
__attribute__((visibility("default"))) void script_main(char **words, size_t count);

/* Prints a line with one write. It keeps errno and is no cancellation point. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the process with status 99: the script or the machine is at fault. */
_Noreturn void give_up(const char *what);

unsigned number(const char *word);

/* The driver's function, by the host's route. */
void *route_find(const struct host *host, const char *name);
#define DRIVER(name) ((__typeof__(&(name)))route_find(host, #name))

/* The function as the dynamic linker bound it; NULL in a host that does not link the driver. */
void *linked_find(const char *name);
