#include "io/store_ragged.h"

#include "base/comm.h"
#include "data/record.h"

#include <stdio.h>

typedef struct {
  char ends[64], records[64];
} dataset_names;

static dataset_names names_in(const char *group) {
  dataset_names names;
  snprintf(names.ends, sizeof names.ends, "%s/ends", group);
  snprintf(names.records, sizeof names.records, "%s/records", group);
  return names;
}

bool kr_store_write_ragged(kr_context *context, kr_store *store, const char *group,
                           const kr_sharded *layout, const kr_ragged *records) {
  dataset_names names = names_in(group);
  kr_pool pool = {};
  int64_t *starts = KR_TAKE(context, &pool, int64_t, context->ranks + 1);
  int64_t *ends = KR_TAKE(context, &pool, int64_t, records->count);
  int64_t length = records->count ? records->offsets[records->count] : 0;
  bool ok = kr_agree(context);
  if (ok) {
    kr_starts(context, length, starts);
    for (int64_t i = 0; i < records->count; i++)
      ends[i] = starts[context->rank] + records->offsets[i + 1];
  }
  ok = ok && kr_store_define(context, store, names.ends, KR_INT64, layout->total, 0) &&
       kr_store_write_rows(context, store, names.ends, layout->first, records->count, ends) &&
       kr_store_define(context, store, names.records, KR_FLOAT64, starts[context->ranks], 0) &&
       kr_store_write_rows(context, store, names.records, starts[context->rank], length,
                           records->values);
  kr_pool_release(&pool);
  return ok;
}

bool kr_store_read_ragged(kr_context *context, kr_store *store, const char *group, int64_t first,
                          int64_t count, kr_ragged *records, bool *is_sound) {
  dataset_names names = names_in(group);
  int64_t length, columns, before = first > 0;
  int64_t *offsets = records->offsets = kr_allocate(context, count + 1, sizeof *offsets);
  if (!kr_agree(context) || !kr_store_shape(context, store, names.records, &length, &columns) ||
      !kr_store_read_rows(context, store, names.ends, KR_INT64, first - before, count + before,
                          offsets + 1 - before))
    return false;
  int64_t start = offsets[0];
  bool ascend = !columns && start >= 0 && offsets[count] <= length;
  for (int64_t i = 0; i < count; i++)
    ascend &= offsets[i] <= offsets[i + 1];
  if (kr_largest(context, !ascend)) {
    *is_sound = false;
    return true;
  }
  for (int64_t i = 0; i <= count; i++)
    offsets[i] -= start;
  kr_records_reserve(context, records, offsets[count]);
  if (!kr_store_read_rows(context, store, names.records, KR_FLOAT64, start, offsets[count],
                          records->values))
    return false;
  records->count = count;
  return true;
}
