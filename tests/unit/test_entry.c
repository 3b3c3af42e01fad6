#include "common/base/array.h"
#include "common/base/file.h"
#include "common/cache/entry/entry_format.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct digest KEY = {{1, 2, 3}};

static struct entry small_entry(void)
{
    struct entry entry = {.kind = "ptx", .compiler = "ptxas 13", .compile_ns = 42};
    entry_add_part(&entry, "cubin", view_of("a\0b", 3));
    entry_add_part(&entry, "log", (struct view){0});
    return entry;
}

static bool reads(struct view file, struct digest key)
{
    struct view prefix = view_of_string("prefix");
    int fd = memfd_create("entry", 0);
    ck_assert(file_write(fd, prefix) && file_write(fd, file));
    struct entry entry;
    ck_assert_int_eq(entry_read(&entry, key, fd, prefix.size, file.size + 1), REASON_CORRUPT_ENTRY);
    bool ok = entry_read(&entry, key, fd, prefix.size, file.size) == REASON_NONE;
    ck_assert(ok ? view_equal(entry.memory, file) : !entry.memory.data);
    entry_release(&entry);
    close(fd);
    return ok;
}

/* From memory, and from a file alike. */
static bool decodes(struct view file, struct digest key)
{
    struct entry entry;
    uint8_t *memory = entry_allocate(&entry, file.size);
    ck_assert_ptr_nonnull(memory);
    memcpy(memory, file.data, file.size);
    bool ok = entry_decode(&entry, key);
    ck_assert(reads(file, key) == ok);
    entry_release(&entry);
    return ok;
}

START_TEST(copy_keeps_texts_and_tells_empty_from_absent)
{
    struct entry original = small_entry();
    struct entry copy;
    ck_assert(entry_copy(&copy, &original));
    ck_assert_str_eq(copy.kind, "ptx");
    ck_assert_str_eq(copy.compiler, "ptxas 13");
    ck_assert_str_eq(copy.label, "");
    ck_assert_uint_eq(copy.compile_ns, 42);
    ck_assert(view_equal(entry_part(&copy, "cubin"), view_of("a\0b", 3)));
    ck_assert(entry_part(&copy, "log").data && entry_part(&copy, "log").size == 0);
    ck_assert_ptr_null(entry_part(&copy, "other").data);
    entry_release(&copy);
    entry_release(&original);
}
END_TEST

/* Each side of every change in how memory is obtained. */
static const size_t SIZES[] = {1, 130000, 132000, 1048000, 1049000, 2097000, 2098000, 3200000};

START_TEST(large_parts_are_aligned_terminated_and_checked)
{
    size_t size = SIZES[_i];
    uint8_t *bytes = malloc(size);
    memset(bytes, 'x', size);
    struct entry original = small_entry();
    entry_add_part(&original, "large", view_of(bytes, size));
    struct entry copy;
    ck_assert(entry_copy(&copy, &original));
    ck_assert_uint_eq(copy.part_count, 3);
    for (size_t i = 0; i < copy.part_count; i++) {
        struct view part = copy.parts[i].bytes;
        ck_assert(view_equal(part, original.parts[i].bytes));
        ck_assert_uint_eq((uintptr_t)part.data % ENTRY_PART_ALIGNMENT, 0);
        ck_assert_uint_eq(part.data[part.size], 0);
    }
    ck_assert(decodes(copy.memory, (struct digest){0}));
    ((uint8_t *)copy.parts[2].bytes.data)[size - 1] ^= 1;
    ck_assert(!decodes(copy.memory, (struct digest){0}));
    entry_release(&copy);
    free(bytes);
}
END_TEST

START_TEST(every_flip_every_cut_and_another_key_are_refused)
{
    struct entry original = small_entry();
    struct entry encoded;
    ck_assert(entry_encode(&encoded, &original, KEY));
    uint8_t *file = (uint8_t *)encoded.memory.data;
    for (size_t bit = 0; bit < encoded.memory.size * 8; bit++) {
        file[bit / 8] ^= (uint8_t)(1 << bit % 8);
        ck_assert(!decodes(encoded.memory, KEY));
        file[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    for (size_t size = 1; size < encoded.memory.size; size++)
        ck_assert(!decodes(view_of(file, size), KEY));
    ck_assert(!decodes(encoded.memory, (struct digest){{9}}));
    ck_assert(decodes(encoded.memory, KEY));
    entry_release(&encoded);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, copy_keeps_texts_and_tells_empty_from_absent);
    tcase_add_loop_test(tests, large_parts_are_aligned_terminated_and_checked, 0,
                        ARRAY_COUNT(SIZES));
    tcase_add_test(tests, every_flip_every_cut_and_another_key_are_refused);
}
