/* The CUjit_option lists of the driver's linker. */
#pragma once

#include "shim/driver/jit_options.h"

enum {
    CULINK_MAX_OPTIONS = 32
};

/* Appends each option's name and value, 32 bits each. Returns REASON_UNKNOWN_OPTION for an option
 * that points to more input, and for an output option unless `may_have_outputs`. */
enum reason culink_options_pack(const struct jit_options *options, bool may_have_outputs,
                                struct buffer *packed);

/* Appends "NAME=number" and a NUL for each packed option that is no output. */
void culink_options_spell(struct view packed, struct buffer *words);

/* Fills two arrays of CULINK_MAX_OPTIONS, and returns the count. */
unsigned culink_options_unpack(struct view packed, CUjit_option *names, void **values);

/* The caller's memory that the driver writes during each call of a link. Any may be NULL. */
struct culink_outputs {
    struct culink_log {
        char *text;
        uint32_t capacity;
        void **size_slot;
        bool is_leftover; /* The buffer holds text from before the link, which is not saved. */
        char marked_byte;
    } logs[2];
    void **time_slot;
};

/* Call before the driver sees the options, since it overwrites the buffers' sizes. */
struct culink_outputs culink_outputs_find(const struct jit_options *options);

/* Appends the logs and their sizes to `saved`, from which culink_logs_restore puts them back. */
void culink_logs_save(const struct culink_outputs *outputs, struct buffer *saved);
void culink_logs_restore(struct culink_outputs *outputs, struct view saved);

/* Call after the real cuLinkCreate: sets `is_leftover` for each buffer that is not empty. */
void culink_logs_note_leftovers(struct culink_outputs *outputs);

/* Call these around a real call, to learn whether it overwrites leftover text. They change its
 * first byte and back, because a reused buffer may already hold the text that the driver writes. */
void culink_logs_mark(struct culink_outputs *outputs);
void culink_logs_unmark(struct culink_outputs *outputs);
