/* Finds images among other bytes. A magic number is only a lead: the image must parse. */
#include "common/base/text.h"
#include "tools/scan/amd_image.h"
#include "tools/scan/scanner.h"

#include <elf.h>

#define CONTAINER_START UINT64_C(0x00100001BA55ED50) /* Magic, version and header size. */
#define LOW_BITS UINT64_C(0x0101010101010101)
#define GZIP_START 0x00088B1FU /* Magic, deflate, and no reserved flag. */
#define GZIP_MASK 0xE0FFFFFFU

enum {
    CONTAINER_HEADER_BYTES = 16,
    ENTRY_VERSION = 0x101,
    PTX_HEADER_MAX_BYTES = 1024, /* From .version to the end of .target. */
    STRIDE_BYTES = 16 << 20,     /* Between two reports of progress. */
    PREFETCH_BYTES = 2048,
    MAX_DAMAGED = 20,
    MAX_BROKEN = 1000 /* Each may cost a walk over a large table. */
};

typedef uint8_t lanes __attribute__((vector_size(16)));

struct search {
    const struct scan_source *source;
    struct view bytes; /* The source, up to the end of the range. */
    bool only_containers;
    size_t settled;     /* No image starts before this. */
    size_t damaged_end; /* What lies before this is the inside of a damaged container. */
    unsigned damaged_count, broken_count;
};

static struct view rest_from(const struct search *search, size_t position)
{
    return view_of(search->bytes.data + position, search->bytes.size - position);
}

static lanes load_lanes(const uint8_t *bytes)
{
    lanes loaded;
    memcpy(&loaded, bytes, sizeof(loaded));
    return loaded;
}

/* Marks where a lead may start in these 16 bytes, by two of its characters. Reads 19. */
static lanes possible_leads(const uint8_t *block)
{
    lanes first = load_lanes(block), second = load_lanes(block + 1), fourth = load_lanes(block + 3);
    return (lanes)(((first == 0x50) & (fourth == 0xBA)) | ((first == 0x7F) & (fourth == 'F')) |
                   ((first == '.') & (fourth == 'r')) | ((first == '_') & (fourth == 'L')) |
                   ((first == 'C') & (fourth == 'B')) | ((first == 0x1F) & (second == 0x8B)));
}

/* A container, an ELF file, ".version", a gzip stream, or a bundle of AMD's. */
static bool is_lead(struct view rest)
{
    uint64_t word = view_integer(rest, 0, 8);
    return word == CONTAINER_START || memcmp(&word, ELFMAG, SELFMAG) == 0 ||
           memcmp(&word, ".version", 8) == 0 || (word & GZIP_MASK) == GZIP_START ||
           ((memcmp(&word, "__CL", 4) == 0 || memcmp(&word, "CCOB", 4) == 0) &&
            amd_image_is_bundle(rest));
}

/* The first of 16 positions that is marked and is a lead; else SIZE_MAX. */
static size_t marked_lead(const struct search *search, size_t position, const uint64_t marks[2])
{
    for (size_t half = 0; half < 2; half++) {
        for (uint64_t bits = marks[half] & LOW_BITS; bits; bits &= bits - 1) {
            size_t at = position + half * 8 + (size_t)__builtin_ctzll(bits) / 8;
            if (is_lead(rest_from(search, at)))
                return at;
        }
    }
    return SIZE_MAX;
}

/* The position of the next lead before `limit`, or one at or after `limit`. */
static size_t next_lead(const struct search *search, size_t position, size_t limit)
{
    const uint8_t *data = search->bytes.data;
    for (; position + sizeof(lanes) + 3 <= limit; position += sizeof(lanes)) {
        __builtin_prefetch(data + position + PREFETCH_BYTES);
        lanes possible = possible_leads(data + position);
        uint64_t marks[2];
        memcpy(marks, &possible, sizeof(marks));
        size_t lead = marks[0] | marks[1] ? marked_lead(search, position, marks) : SIZE_MAX;
        if (lead != SIZE_MAX)
            return lead;
    }
    while (position < limit && !is_lead(rest_from(search, position)))
        position++;
    return position;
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
    scanner_add(search->source, image, position);
    return search->settled;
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
    report_damage(search, position, fits ? "a fatbin with a corrupt entry" : "a truncated fatbin");
    search->damaged_end = position + (fits ? CONTAINER_HEADER_BYTES + claimed_bytes : rest.size);
    return position + 1;
}

static void count_broken(struct search *search, size_t position)
{
    if (++search->broken_count == MAX_BROKEN)
        scanner_damage(search->source, position, "too many broken images; later ones are skipped");
}

static size_t take_cubin(struct search *search, size_t position)
{
    struct image image;
    if (search->broken_count == MAX_BROKEN)
        return position + 1;
    enum reason failure = image_parse(&image, rest_from(search, position));
    if (!failure)
        return accept_image(search, &image, position);
    if (failure == REASON_CORRUPT_IMAGE)
        count_broken(search, position);
    return position + 1;
}

/* Compilers hold the magic as a string, so only in a bundles' section is a failure damage. */
static size_t take_bundle(struct search *search, size_t position)
{
    struct image image;
    if (search->broken_count == MAX_BROKEN)
        return position + 1;
    check_gap(search, position);
    enum reason failure = amd_image_parse_bundle(&image, rest_from(search, position));
    if (!failure)
        return accept_image(search, &image, position);
    if (search->only_containers) {
        report_damage(search, position,
                      failure == REASON_UNKNOWN_IMAGE
                          ? "a bundle for other devices, or compressed in a way that is not read"
                          : "a truncated or corrupt bundle");
        search->damaged_end = search->bytes.size;
    } else {
        count_broken(search, position);
    }
    return position + 1;
}

static size_t take_gzip(struct search *search, size_t position)
{
    size_t size = gzip_image_take(search->source, position, search->bytes.size);
    return size ? (search->settled = position + size) : position + 1;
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

/* Finds the start of the PTX whose .version is at `version`. Its comments come before that, and
 * unrelated text may lie right before them. */
static bool find_ptx_start(const struct search *search, size_t version, size_t *start)
{
    const uint8_t *data = search->bytes.data;
    size_t text = version;
    while (text > search->settled && (data[text - 1] >= ' ' || text_is_space(data[text - 1])))
        text--;
    *start = is_ptx_header(search, text, version) ? text : comments_start(data, text, version);
    return is_ptx_header(search, *start, version);
}

/* PTX ends no later than at a NUL or at the next module. */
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
    text.size = ptx_end(text);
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
    if (amd_image_is_bundle(rest))
        return take_bundle(search, position);
    if (search->only_containers || position < search->damaged_end)
        return position + 1;
    if (rest.data[0] == 0x1F)
        return take_gzip(search, position);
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
