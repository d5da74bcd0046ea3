/* Records of any length in a store: GROUP/records has them one after another, and GROUP/ends where
 * each ends. Collective. */
#pragma once

#include "data/sharded.h"
#include "io/store.h"

/* `records` are this rank's, dealt as `layout`'s are. */
bool kr_store_write_ragged(kr_context *context, kr_store *store, const char *group,
                           const kr_sharded *layout, const kr_ragged *records);

/* The records first up to first + count. If the ends make no sense, there are none, and `*is_sound`
 * becomes false. */
bool kr_store_read_ragged(kr_context *context, kr_store *store, const char *group, int64_t first,
                          int64_t count, kr_ragged *records, bool *is_sound);
