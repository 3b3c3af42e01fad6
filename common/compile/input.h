/* What a result was compiled from, kept so that `jitlens warm --replay` can compile it again.
 *
 * An input is an entry with one part, named "ptx" or "nvrtc": a zstd frame of a u32 version and the
 * fields that input.c lists. It may hold secret source, so it never goes to the remote. */
#pragma once

#include "common/cache/local/store.h"
#include "common/compile/nvrtc_request.h"
#include "common/compile/ptx_job.h"
#include "common/host/number_modes.h"

#define INPUT_KIND STORE_AUX_PREFIX "input"

/* What was on disk at an NVRTC program's name, if that is absolute. These numbers are stored. */
enum name_on_disk {
    NAME_NOT_ON_DISK = 0,
    NAME_IN_FOLDER = 1, /* The folder was there, but not the file. */
    NAME_OF_FILE = 2
};

struct nvrtc_input {
    struct nvrtc_request request;
    char *library;                  /* The path of the NVRTC that compiled it. */
    char *working_folder;           /* Or NULL. */
    struct nvrtc_strings variables; /* From nvrtc_variables_list. */
    enum name_on_disk on_disk;      /* input_of_nvrtc ignores this, and looks on disk. */
};

/* These build the entry *made, for the caller to release. It takes its compiler and label from
 * `result`, and records the calling thread's number modes. False when memory runs out. */
bool input_of_ptx(const struct ptx_job *job, const struct entry *result, struct entry *made);
bool input_of_nvrtc(const struct nvrtc_input *input, const struct entry *result,
                    struct entry *made);

/* An input as input_read unpacks it. It points into itself, so it must not move. */
struct input {
    bool is_nvrtc;
    struct number_modes modes;
    struct nvrtc_input nvrtc;
    struct ptx_job ptx; /* Without a compiler. */
    struct image_entry ptx_entry;
    struct buffer fields;
};

/* False if the entry is not an input, or has a later format. Release *input either way. */
bool input_read(struct input *input, const struct entry *entry);
void input_release(struct input *input);
