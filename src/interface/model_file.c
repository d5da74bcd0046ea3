#include "interface/model_file.h"

#include "io/formats.h"

#include <string.h>

bool kr_move_records(kr_context *context, kr_store *store, const char *name,
                     const kr_sharded *records, int64_t width, bool writing) {
  const kr_ragged *local = &records->local;
  int64_t step = kr_slab_rows(width), most = kr_largest(context, local->count);
  double *slab = kr_allocate(context, kr_min(step, most) * width, sizeof *slab);
  bool ok = kr_agree(context);
  for (int64_t done = 0; ok && done < most; done += step) {
    int64_t count = kr_max(0, kr_min(step, local->count - done));
    int64_t first = records->first + kr_min(done, local->count);
    if (!writing)
      ok = kr_store_read_rows(context, store, name, KR_FLOAT64, first, count, slab);
    for (int64_t i = 0; ok && i < count; i++) {
      double *row = slab + i * width, *record = kr_record(local, done + i);
      int64_t length = kr_record_length(local, done + i);
      memcpy(writing ? row : record, writing ? record : row, (size_t)length * sizeof *row);
      if (writing)
        memset(row + length, 0, (size_t)(width - length) * sizeof *row);
    }
    if (writing)
      ok = kr_store_write_rows(context, store, name, first, count, slab);
  }
  kr_free(slab);
  return ok;
}

bool kr_write_records(kr_context *context, kr_store *store, const kr_sharded *records) {
  int64_t count = records->local.count, width = 1;
  int64_t *lengths = kr_allocate(context, count, sizeof *lengths);
  for (int64_t i = 0; lengths && i < count; i++)
    width = kr_max(width, lengths[i] = kr_record_length(&records->local, i));
  width = kr_largest(context, width);
  bool ok = kr_agree(context) &&
            kr_store_define(context, store, "lengths", KR_INT64, records->total, 0) &&
            kr_store_write_rows(context, store, "lengths", records->first, count, lengths) &&
            kr_store_define(context, store, "records", KR_FLOAT64, records->total, width) &&
            kr_move_records(context, store, "records", records, width, true);
  kr_free(lengths);
  return ok;
}

bool kr_require(kr_model_reader self, bool condition, const char *name) {
  if (!condition)
    kr_fail(self.context, KR_ERROR_INPUT, "%s is damaged: its '%s' is not that of a model",
            self.path, name);
  return kr_agree(self.context);
}

void *kr_read_array(kr_model_reader self, kr_pool *pool, const char *name, kr_element_type type,
                    int64_t rows, int64_t columns) {
  if (!kr_store_has_shape(self.context, self.store, name, rows, columns))
    return nullptr;
  int64_t count = rows * kr_max(columns, 1);
  void *values = KR_TAKE(self.context, pool, double, count);
  return kr_agree(self.context) &&
                 kr_store_read_rows(self.context, self.store, name, type, 0, rows, values) &&
                 kr_require(self, type != KR_FLOAT64 || kr_all_finite(values, count), name)
             ? values
             : nullptr;
}

bool kr_read_records(kr_model_reader self, int64_t features, kr_sharded *records) {
  kr_context *context = self.context;
  int64_t total, width;
  if (!kr_store_shape(context, self.store, "records", &total, &width) ||
      !kr_require(self, total > 0 && width > 0 && width <= features, "records") ||
      !kr_store_has_shape(self.context, self.store, "lengths", total, 0))
    return false;
  int64_t first = kr_share_start(total, context->rank, context->ranks);
  int64_t count = kr_share_start(total, context->rank + 1, context->ranks) - first;
  int64_t *lengths = kr_allocate(context, count, sizeof *lengths);
  bool fit = true, ok = kr_agree(context) && kr_store_read_rows(context, self.store, "lengths",
                                                                KR_INT64, first, count, lengths);
  for (int64_t i = 0; ok && i < count; i++)
    fit &= lengths[i] >= 0 && lengths[i] <= width;
  ok = ok && kr_require(self, fit, "lengths");
  if (ok)
    kr_ragged_shape(context, &records->local, count, lengths);
  kr_free(lengths);
  return ok && kr_sharded_join(context, records) &&
         kr_move_records(context, self.store, "records", records, width, false) &&
         kr_require(self, kr_all_finite(records->local.values, records->local.offsets[count]),
                    "records");
}
