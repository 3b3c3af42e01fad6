/* The cache as a handler sees it: the mode's rules, with the outcome noted in the event. */
#pragma once

#include "common/cache/claim.h"
#include "shim/core/event.h"

/* False in observe mode; the event is then a bypass. Ask before spending time on a key. */
bool cache_is_on(struct event *event);

/* True for a hit; *entry is then the caller's to release. */
bool cache_find(struct event *event, struct digest key, struct entry *entry);

/* For an entry that was found in another way. */
void cache_note_hit(struct event *event, struct digest key, const struct entry *entry,
                    enum tier tier);

/* After a look-up in vain: whether to compile and keep the result. If not, the event is a bypass,
 * and the work goes to the real library so that NVIDIA's cache fills. */
bool cache_wants_result(struct event *event);

/* Ahead of a compile: takes `claim`, whose key is set, and so waits for whoever compiles the same.
 * Then look again. Release it once the result is stored. */
void cache_claim(struct event *event, struct claim *claim);

/* Stores what a miss made. A failure is noted, and the result is still good to use. */
void cache_keep(struct event *event, struct digest key, const struct entry *entry);

/* Local bookkeeping, such as the notes on misses, counts as no hit, miss or result.
 * Observe mode neither reads nor writes them, and readonly mode only reads. */

/* The stored bytes, with NULL data if there are none. They last until the caller releases
 * *holder, which is safe either way. */
struct view cache_aux_get(struct digest key, struct entry *holder);

/* Adds or replaces. `kind` is a short word, such as "manifest". */
enum reason cache_aux_put(struct digest key, const char *kind, struct view bytes);
