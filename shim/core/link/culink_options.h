/* The CUjit_option lists of the driver's linker. */
#pragma once

#include "shim/core/jit_options.h"

enum {
    CULINK_MAX_OPTIONS = 32
};

/* Appends each option's name and number, 32 bits each. REASON_UNKNOWN_OPTION for one that points
 * at an input, and for an output unless `may_have_outputs`. */
enum reason culink_options_pack(const struct jit_options *options, bool may_have_outputs,
                                struct buffer *packed);

/* Appends "NAME=number" and a NUL for each packed option that is no output. */
void culink_options_spell(struct view packed, struct buffer *words);

/* Fills two arrays of CULINK_MAX_OPTIONS, and gives the count. */
unsigned culink_options_unpack(struct view packed, CUjit_option *names, void **values);

/* The caller's memory that the driver writes during each call of a link. Any may be NULL. */
struct culink_outputs {
    struct culink_log {
        char *text;
        uint32_t capacity;
        void **size_slot;
        bool is_leftover; /* The text is from before the link, and is not saved. */
        char marked_byte;
    } logs[2];
    void **time_slot;
};

/* Call before the driver has seen the options. */
struct culink_outputs culink_outputs_find(const struct jit_options *options);

/* Appends the logs and their sizes as they stand, in a form that the second function puts back. */
void culink_logs_save(const struct culink_outputs *outputs, struct buffer *saved);
void culink_logs_restore(struct culink_outputs *outputs, struct view saved);

/* Call once the link exists. */
void culink_logs_note_leftovers(struct culink_outputs *outputs);

/* These surround a real call, to learn whether it replaces a leftover text. A comparison would not
 * tell, since a reused buffer can hold the very text that the driver writes. */
void culink_logs_mark(struct culink_outputs *outputs);
void culink_logs_unmark(struct culink_outputs *outputs);
