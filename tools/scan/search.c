/* Finds images among other bytes. A magic number is only a lead: the image must parse. */
#include "common/base/text.h"
#include "tools/scan/scanner.h"

#include <elf.h>

#define CONTAINER_START UINT64_C(0x00100001BA55ED50) /* Magic, version and header size. */

enum {
    CONTAINER_HEADER_BYTES = 16,
    ENTRY_VERSION = 0x101,
    PTX_HEADER_MAX_BYTES = 1024, /* From .version to the end of .target. */
    STRIDE_BYTES = 16 << 20,     /* Between two reports of progress. */
    MAX_DAMAGED = 20,
    MAX_BROKEN_CUBINS = 1000 /* Each may cost a walk over a large table. */
};

typedef uint8_t lanes __attribute__((vector_size(16)));

struct search {
    const struct scan_source *source;
    struct view bytes; /* The source, up to the end of the range. */
    bool only_containers;
    size_t settled;     /* No image starts before this. */
    size_t damaged_end; /* What lies before this is the inside of a damaged container. */
    unsigned damaged_count, broken_cubin_count;
};

static struct view rest_from(const struct search *search, size_t position)
{
    return view_of(search->bytes.data + position, search->bytes.size - position);
}

/* Whether a container, an ELF file or ".version" may start in these 16 bytes. Reads 19. */
static bool block_has_lead(const uint8_t *block)
{
    lanes first, fourth;
    memcpy(&first, block, sizeof(first));
    memcpy(&fourth, block + 3, sizeof(fourth));
    lanes leads = (lanes)(((first == 0x50) & (fourth == 0xBA)) |
                          ((first == 0x7F) & (fourth == 'F')) | ((first == '.') & (fourth == 'r')));
    uint64_t halves[2];
    memcpy(halves, &leads, sizeof(halves));
    return halves[0] | halves[1];
}

static bool is_lead(struct view rest)
{
    uint64_t word = view_integer(rest, 0, 8);
    return word == CONTAINER_START || memcmp(&word, ELFMAG, SELFMAG) == 0 ||
           memcmp(&word, ".version", 8) == 0;
}

/* The position of the next lead before `limit`, or one at or after `limit`. */
static size_t next_lead(const struct search *search, size_t position, size_t limit)
{
    for (; position < limit; position += sizeof(lanes)) {
        if (search->bytes.size - position >= sizeof(lanes) + 3 &&
            !block_has_lead(search->bytes.data + position))
            continue;
        for (size_t i = position; i < position + sizeof(lanes) && i < limit; i++) {
            if (is_lead(rest_from(search, i)))
                return i;
        }
    }
    return limit;
}

static void report_damage(struct search *search, size_t position, const char *cause)
{
    scanner_damage(search->source, position, cause);
    if (++search->damaged_count == MAX_DAMAGED)
        scanner_damage(search->source, position, "too much damage; the section's rest is skipped");
}

/* Containers follow each other with nothing but padding between them. */
static void check_gap(struct search *search, size_t end)
{
    size_t position = search->settled > search->damaged_end ? search->settled : search->damaged_end;
    while (search->only_containers && position < end) {
        if (search->bytes.data[position++]) {
            report_damage(search, position - 1, "a truncated or corrupt fatbin header");
            return;
        }
    }
}

static size_t accept_image(struct search *search, struct image *image, size_t position)
{
    search->settled = position + image->bytes.size;
    search->damaged_end = 0;
    return scanner_add(search->source, image, position) ? search->settled : search->bytes.size;
}

/* Each take_ function gives the position at which the search goes on. */
static size_t take_container(struct search *search, size_t position)
{
    struct view rest = rest_from(search, position);
    if (!search->only_containers &&
        view_integer(rest, CONTAINER_HEADER_BYTES + 2, 2) != ENTRY_VERSION)
        return position + 1;
    check_gap(search, position);
    struct image image;
    enum reason failure = image_parse(&image, rest);
    if (!failure)
        return accept_image(search, &image, position);

    uint64_t claimed_bytes = view_integer(rest, 8, 8);
    struct view entries;
    bool fits = view_slice(rest, CONTAINER_HEADER_BYTES, claimed_bytes, &entries);
    report_damage(search, position,
                  failure == REASON_OUT_OF_MEMORY ? "memory ran out"
                  : fits                          ? "a fatbin with a corrupt entry"
                                                  : "a truncated fatbin");
    search->damaged_end = position + (fits ? CONTAINER_HEADER_BYTES + claimed_bytes : rest.size);
    return position + 1;
}

static size_t take_cubin(struct search *search, size_t position)
{
    struct image image;
    if (search->broken_cubin_count == MAX_BROKEN_CUBINS)
        return position + 1;
    enum reason failure = image_parse(&image, rest_from(search, position));
    if (!failure)
        return accept_image(search, &image, position);
    if (failure == REASON_CORRUPT_IMAGE && ++search->broken_cubin_count == MAX_BROKEN_CUBINS)
        scanner_damage(search->source, position, "too many broken cubins; later ones are skipped");
    return position + 1;
}

static bool is_ptx_header(const struct search *search, size_t start, size_t version)
{
    size_t end = version + PTX_HEADER_MAX_BYTES;
    if (end > search->bytes.size)
        end = search->bytes.size;
    struct image header;
    bool is_ptx =
        image_parse(&header, view_of(search->bytes.data + start, end - start)) == REASON_NONE;
    image_release(&header);
    return is_ptx;
}

/* The start of the line comments that lead up to `version`, no earlier than `floor`. */
static size_t comments_start(const uint8_t *data, size_t floor, size_t version)
{
    size_t start = version;
    for (size_t end = version; end > floor && text_is_space(data[end - 1]);) {
        while (end > floor && text_is_space(data[end - 1]))
            end--;
        const uint8_t *newline = memrchr(data + floor, '\n', end - floor);
        size_t line = newline ? (size_t)(newline + 1 - data) : floor;
        const uint8_t *comment = memmem(data + line, end - line, "//", 2);
        if (!comment)
            break;
        start = end = (size_t)(comment - data);
    }
    return start;
}

/* Where PTX starts whose .version is at `version`: comments come first, and other text may abut. */
static bool find_ptx_start(const struct search *search, size_t version, size_t *start)
{
    const uint8_t *data = search->bytes.data;
    size_t text = version;
    while (text > search->settled && (data[text - 1] >= ' ' || text_is_space(data[text - 1])))
        text--;
    *start = is_ptx_header(search, text, version) ? text : comments_start(data, text, version);
    return is_ptx_header(search, *start, version);
}

/* At a NUL or at the next module: the strings of Rust and Go follow each other without a NUL. */
static size_t find_ptx_end(const struct search *search, size_t version)
{
    const uint8_t *data = search->bytes.data;
    size_t position = version + 1;
    for (; position < search->bytes.size && data[position]; position++) {
        if (data[position] == '.' && is_lead(rest_from(search, position)) &&
            is_ptx_header(search, position, position))
            return comments_start(data, version + 1, position);
    }
    return position;
}

static size_t take_ptx(struct search *search, size_t position)
{
    size_t start;
    if (!find_ptx_start(search, position, &start))
        return search->settled = position + 1;
    size_t end = find_ptx_end(search, position);
    struct view text = view_of(search->bytes.data + start, end - start);
    struct image image;
    /* Code generators keep bare headers, to which they add code at run time. */
    if (view_contains(text, view_of_string("}")) &&
        (view_contains(text, view_of_string(".entry")) ||
         view_contains(text, view_of_string(".func"))) &&
        image_parse(&image, text) == REASON_NONE)
        return accept_image(search, &image, start);
    return search->settled = end;
}

static size_t take_lead(struct search *search, size_t position)
{
    struct view rest = rest_from(search, position);
    if (view_integer(rest, 0, 8) == CONTAINER_START)
        return take_container(search, position);
    if (search->only_containers || position < search->damaged_end)
        return position + 1;
    return rest.data[0] == '.' ? take_ptx(search, position) : take_cubin(search, position);
}

void search_range(const struct scan_source *source, size_t start, size_t end, bool only_containers)
{
    struct search search = {.source = source,
                            .bytes = view_of(source->bytes.data, end),
                            .only_containers = only_containers,
                            .settled = start};
    size_t position = start;
    while (position < end && search.damaged_count < MAX_DAMAGED) {
        size_t stride_start = position;
        size_t limit = end - position > STRIDE_BYTES ? position + STRIDE_BYTES : end;
        while (search.damaged_count < MAX_DAMAGED && position < limit) {
            position = next_lead(&search, position, limit);
            if (position < limit)
                position = take_lead(&search, position);
        }
        scanner_advance(source->scanner, source->file->path, position - stride_start);
    }
    if (search.damaged_count < MAX_DAMAGED)
        check_gap(&search, end);
}
