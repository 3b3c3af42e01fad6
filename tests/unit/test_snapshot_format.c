/* An index that no save would write, as a forged or damaged entry could hold it. */
#include "common/base/array.h"
#include "tests/unit/unit.h"
#include "tools/snapshot/format.h"

#include <stdlib.h>
#include <zstd.h>

static const struct snapshot_id ID = {"job", "sm_90"};

static const struct {
    const char *folder, *name, *target;
    uint32_t mode;
    bool is_accepted;
} FILES[] = {
    {"", "a", "", 0644, true},
    {"a/b", "..c", "", 0755, true},
    {"a/b", "link", "../../c/d", 0777, true},
    {"", "link", "./c", 0777, true},
    {"", "..", "", 0644, false},
    {"", "", "", 0644, false},
    {"", "../a", "", 0644, false},
    {"", "/etc/a", "", 0644, false},
    {"..", "a", "", 0644, false},
    {"/etc", "a", "", 0644, false},
    {"a/../..", "a", "", 0644, false},
    {"a//b", "a", "", 0644, false},
    {"a/", "a", "", 0644, false},
    {".jitlens-restore-a", "a", "", 0644, false},
    {"", "link", "/etc", 0777, false},
    {"", "link", "..", 0777, false},
    {"a", "link", "../../b", 0777, false},
    {"a", "link", "b/../c", 0777, false},
    {"", "a", "", 04755, false},
};

START_TEST(no_path_or_link_leads_out)
{
    struct snapshot_file file = {"triton", FILES[_i].folder, FILES[_i].name, FILES[_i].target,
                                 .mode = FILES[_i].mode};
    struct snapshot_index read = {0};
    struct entry entry;
    format_encode_index(&(struct snapshot_index){.files = {&file, 1}}, ID, &entry);
    ck_assert_int_eq(format_decode_index(&entry, &read),
                     FILES[_i].is_accepted ? REASON_NONE : REASON_CORRUPT_SNAPSHOT);
    ck_assert_uint_eq(read.files.count, FILES[_i].is_accepted);
    index_release(&read);
    entry_release(&entry);
}
END_TEST

static enum reason decode(struct view content)
{
    uint8_t compressed[1024];
    struct entry entry = {0};
    struct snapshot_index read = {0};
    entry_add_part(&entry, "zstd",
                   view_of(compressed, ZSTD_compress(compressed, sizeof(compressed), content.data,
                                                     content.size, 1)));
    enum reason reason = format_decode_index(&entry, &read);
    index_settle_files(&read);
    index_place_chunks(&read);
    for (size_t i = 0; i < read.files.count; i++) {
        const struct snapshot_file *file = &read.files.items[i];
        if (!file->size_bytes || !index_has_content(&read, file))
            continue;
        struct chunk_place place = index_place_of(&read, file_chunk(file, 0).id);
        ck_assert_uint_le(place.offset + place.size_bytes, place.pack->size_bytes);
    }
    index_release(&read);
    return reason;
}

START_TEST(a_damaged_index_is_refused_or_stays_within_its_packs)
{
    struct snapshot_file file = {"triton", "a/b", "c", "", .size_bytes = 100};
    struct chunk chunks[] = {{.size_bytes = 7}, file_chunk(&file, 0)};
    struct pack pack = {.chunks = chunks, .chunk_count = ARRAY_COUNT(chunks)};
    struct entry entry;
    uint8_t content[512];
    format_encode_index(&(struct snapshot_index){{&file, 1}, &pack, .pack_count = 1}, ID, &entry);
    size_t size = ZSTD_decompress(content, sizeof(content), entry.parts[0].bytes.data,
                                  entry.parts[0].bytes.size);
    entry_release(&entry);

    ck_assert_int_eq(decode(view_of(content, size)), REASON_NONE);
    for (size_t i = 0; i < size; i++) {
        ck_assert_int_eq(decode(view_of(content, i)), REASON_CORRUPT_SNAPSHOT);
        for (unsigned bit = 0; bit < 8; bit++) {
            content[i] ^= 1U << bit;
            decode(view_of(content, size));
            content[i] ^= 1U << bit;
        }
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, no_path_or_link_leads_out, 0, ARRAY_COUNT(FILES));
    tcase_add_test(tests, a_damaged_index_is_refused_or_stays_within_its_packs);
}
