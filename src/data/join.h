/* One data set from several parts, whose columns and arrays are matched by name. */
#pragma once

#include "data/data.h"

enum { KR_MOST_PARTS_OF_DATA = 1 << 20 };

/* Starts as `{}`, with `whole` from kr_data_start. */
typedef struct {
  kr_data *whole;
  int64_t total;
  kr_ragged records;
  double *indices; /* in the whole, of those records */
  json_t *array_lookup, *text_lookup;
} kr_joiner;

/* Collective, as are all. Adds finished data, and destroys them; NULL stands for a failure. */
bool kr_join_part(kr_context *context, kr_joiner *self, kr_data **part);

/* Deals the samples evenly, in order, for kr_data_finish with positions in angstrom. Call it also
 * after a failure. */
void kr_join_end(kr_context *context, kr_joiner *self);
