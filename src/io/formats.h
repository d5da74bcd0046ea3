/* The reader of each format. All are collective, fill data that kr_data_start made, and leave any
 * failure in the context. They stop at `limit` samples. */
#pragma once

#include "data/data.h"
#include "io/store.h"

typedef struct {
  const char *file;
  const char *part; /* the group or the array to read, or NULL */
  int64_t limit;
  const kr_options *options;
  bool holds_labels; /* and so no features */
} kr_request;

void kr_read_text(kr_context *context, int64_t limit, kr_data *data);
/* These two return whether the positions are already in angstrom. */
bool kr_read_numpy(kr_context *context, kr_request request, bool is_archive, kr_data *data);
bool kr_read_user_store(kr_context *context, kr_store *store, kr_request request, kr_data *data);
/* The positions that this gives are already in angstrom. */
void kr_read_feature_store(kr_context *context, kr_store *store, int64_t limit, kr_data *data);

/* Whether a path ends in one of the extensions, in any letter case. The list ends with NULL. */
bool kr_has_extension(const char *path, const char *const *extensions);

/* Rows to move at a time, so that a buffer of them stays small. */
static inline int64_t kr_slab_rows(int64_t values_in_a_row) {
  enum { SLAB_VALUES = 1 << 20 };
  return 1 + SLAB_VALUES / (values_in_a_row + 1);
}

enum { KR_BEST_COMPRESSION = 1100 }; /* beyond what deflate can reach */
