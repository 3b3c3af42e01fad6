/* Parsing text as people type it, and printing it safely. Nothing here depends on the locale. */
#pragma once

#include "common/base/buffer.h"

bool text_is_space(uint8_t character);
uint8_t text_lower(uint8_t character);

static inline bool text_is_digit(uint8_t character)
{
    return character >= '0' && character <= '9';
}

/* ASCII letters only. */
static inline bool text_is_letter(uint8_t character)
{
    return (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
}

static inline bool text_is_word_character(uint8_t character)
{
    return text_is_letter(character) || text_is_digit(character) || character == '_';
}

/* Without a leading byte-order mark and without blank space at either end. */
struct view text_trim(struct view text);

/* Whether `text`, trimmed, is the ASCII `word` in any letter case. */
bool text_is_word(struct view text, const char *word);

/* Whether it is "none" or "off". */
bool text_means_none(struct view text);

/* Takes the next blank-separated word off *rest. False when there is none. */
bool text_next_word(struct view *rest, struct view *word);

/* Takes the text up to `separator`, or to the end, off *rest. False when *rest is empty. */
bool text_next_field(struct view *rest, char separator, struct view *field);

/* Decimal digits and nothing else, without overflow. */
bool text_parse_u64(struct view text, uint64_t *value);

/* A number, which may have decimals, and a unit in any letter case: B, or K, M, G or T with or
 * without B or iB, in powers of 1024. A bare number is bytes; 1 to 1023 are refused. */
bool text_parse_size(struct view text, uint64_t *size_bytes);

/* A number and a unit: ns, us, ms, s, min, h, d or w. A number without a unit is multiplied by
 * `bare_ns`, or is refused if `bare_ns` is 0. */
bool text_parse_duration(struct view text, uint64_t bare_ns, uint64_t *duration_ns);

/* Writes two lower-case digits for each byte, and a NUL. */
void text_write_hex(char *out, struct view bytes);

/* The length of the well-formed UTF-8 character that starts `text`, or 0. */
size_t text_utf8_length(struct view text);

/* Adds `text` so that a terminal shows it and obeys none of it: control characters and
 * malformed bytes become \xNN. */
void text_add_printable(struct buffer *out, struct view text);
