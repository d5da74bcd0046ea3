/* The features file that `represent` writes (docs/input.md), and reading it back. */
#include "base/comm.h"
#include "base/memory.h"
#include "data/columns.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"
#include "io/formats.h"
#include "io/store_ragged.h"
#include "io/write.h"

#include <stdio.h>

enum { MAX_COPIED_COLUMNS = 256 };

static int64_t rows_of(const kr_data *data, bool per_atom, int64_t index) {
  return per_atom ? kr_data_sample(data, index).atom_count : 1;
}

static bool write_features(kr_context *context, kr_store *store, const kr_data *data, int64_t width,
                           bool per_atom, kr_feature_source source, void *user) {
  const char *name = per_atom ? "atom_features" : "features";
  int64_t mine = data->samples.local.count, all_rows = 0, largest = 1;
  for (int64_t i = 0; i < mine; i++) {
    all_rows += rows_of(data, per_atom, i);
    largest = kr_max(largest, rows_of(data, per_atom, i));
  }
  int64_t room = kr_max(largest, kr_min(all_rows, kr_slab_rows(width)));
  kr_pool pool = {};
  int64_t *starts = KR_TAKE(context, &pool, int64_t, context->ranks + 1);
  double *slab = KR_TAKE(context, &pool, double, room *width);
  bool ok = kr_agree(context);
  if (ok)
    kr_starts(context, all_rows, starts);
  ok = ok && kr_store_define(context, store, name, KR_FLOAT64, starts[context->ranks], width);
  for (int64_t end = 0, written = 0; ok && kr_largest(context, mine - end);) {
    int64_t first = end, rows = 0;
    while (end < mine && rows + rows_of(data, per_atom, end) <= room)
      rows += rows_of(data, per_atom, end++);
    ok = source(context, user, first, end - first, slab) &&
         kr_store_write_rows(context, store, name, starts[context->rank] + written, rows, slab);
    written += rows;
    kr_progress(context, "writing features", (double)end / (double)kr_max(mine, 1));
  }
  kr_pool_release(&pool);
  return ok && (!per_atom || kr_write_atom_counts(context, store, data));
}

/* A vector for one name, else a matrix. A cell that holds no number is NaN. */
static bool write_columns(kr_context *context, kr_store *store, const kr_data *data,
                          const json_t *names, const char *dataset) {
  const kr_sharded *samples = &data->samples;
  int64_t width = kr_name_count(names);
  double *values = kr_allocate(context, samples->local.count * width, sizeof *values);
  for (int64_t j = 0; values && j < width; j++)
    for (int64_t i = 0, column = kr_column_find(data, kr_name_at(names, j));
         i < samples->local.count; i++) {
      kr_sample sample = kr_data_sample(data, i);
      values[i * width + j] = kr_number_cell(kr_sample_cell(&sample, column));
    }
  bool ok =
      kr_agree(context) &&
      kr_store_define(context, store, dataset, KR_FLOAT64, samples->total, width > 1 ? width : 0) &&
      kr_store_write_rows(context, store, dataset, samples->first, samples->local.count, values);
  kr_free(values);
  return ok;
}

/* For other programs; we read the records. */
static bool write_copies(kr_context *context, kr_store *store, const kr_data *data) {
  json_t *labels = kr_evident_labels(data), *numeric = kr_columns_of_kind(data, "number");
  bool ok = !kr_name_count(labels) || (write_columns(context, store, data, labels, "labels") &&
                                       kr_store_write_json(context, store, "label_names", labels));
  for (int64_t j = 0; ok && j < kr_min(kr_name_count(numeric), MAX_COPIED_COLUMNS); j++) {
    const char *name = kr_name_at(numeric, j);
    char dataset[256];
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0 ||
        snprintf(dataset, sizeof dataset, "columns/%s", name) >= (int)sizeof dataset)
      continue;
    json_t *names = json_pack("[s]", name);
    ok = write_columns(context, store, data, names, dataset);
    json_decref(names);
  }
  json_decref(numeric);
  json_decref(labels);
  return ok;
}

/* Without any features that the data came with. */
static bool write_records(kr_context *context, kr_store *store, const kr_data *data) {
  kr_ragged stripped = {};
  bool must_strip = data->schema.feature_count > 0;
  for (int64_t i = 0; must_strip && i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    kr_sample_append(context, &stripped, &sample, 0);
  }
  bool ok = kr_store_write_ragged(context, store, "samples", &data->samples,
                                  must_strip ? &stripped : &data->samples.local);
  kr_ragged_release(&stripped);
  return ok;
}

bool kr_write_feature_file(kr_context *context, const kr_data *data, const json_t *representation,
                           int64_t feature_count, bool per_atom, kr_feature_source source,
                           void *user, const char *path) {
  kr_store *store = nullptr;
  json_t *schema = kr_schema_to_json(&data->schema);
  bool ok = kr_store_create(context, path, "features", KR_FEATURES_FORMAT, &store) &&
            kr_store_write_json(context, store, "representation",
                                representation ? representation : json_null()) &&
            kr_store_write_json(context, store, "samples/schema", schema) &&
            (!data->schema.energy_unit ||
             kr_store_write_text(context, store, "energy_unit", data->schema.energy_unit)) &&
            write_copies(context, store, data) && write_records(context, store, data) &&
            write_features(context, store, data, feature_count, per_atom, source, user) &&
            kr_store_commit(context, store);
  kr_store_close(store);
  json_decref(schema);
  return ok;
}

static bool check_sound(kr_context *context, const kr_data *data, bool is_sound) {
  if (!is_sound)
    kr_fail_in(context, &data->schema, 0,
               "the features file is damaged; write it again with `represent`");
  return kr_agree(context);
}

static bool read_schema(kr_context *context, kr_store *store, kr_schema *schema) {
  json_t *description = kr_store_read_json(context, store, "samples/schema");
  if (description &&
      (schema->representation = kr_store_read_json(context, store, "representation"))) {
    kr_schema_from_json(context, schema, description);
    if (json_is_null(schema->representation))
      schema->representation = nullptr;
  }
  json_decref(description);
  return kr_agree(context);
}

/* Collective. The records first up to first + count, checked. */
static bool read_records(kr_context *context, kr_store *store, const kr_data *data, int64_t first,
                         int64_t count, kr_ragged *records) {
  bool is_sound = true;
  if (!kr_store_read_ragged(context, store, "samples", first, count, records, &is_sound))
    return false;
  for (int64_t i = 0; i < records->count; i++)
    is_sound &= kr_record_is_sound(&data->schema, records, i);
  return check_sound(context, data, is_sound);
}

static void join_features(kr_context *context, kr_store *store, const kr_ragged *records,
                          int64_t first, kr_data *data) {
  int64_t width = data->schema.feature_count, most = kr_largest(context, records->count);
  int64_t step = kr_min(most, kr_slab_rows(kr_max(width, 1)));
  double *slab = kr_allocate(context, step * width, sizeof *slab);
  kr_records_reserve(context, &data->samples.local,
                     records->offsets[records->count] + records->count * width);
  for (int64_t done = 0; done < most; done += step) {
    int64_t count = kr_max(0, kr_min(step, records->count - done));
    if (width &&
        !kr_store_read_rows(context, store, "features", KR_FLOAT64, first + done, count, slab))
      break;
    for (int64_t i = 0; i < count && context->status == KR_OK; i++) {
      kr_sample sample = kr_sample_view(records, done + i, 0);
      sample.place = first + done + i + 1;
      sample.features = slab + i * width;
      kr_data_append(context, data, &sample);
    }
  }
  kr_free(slab);
}

void kr_read_feature_store(kr_context *context, kr_store *store, int64_t limit, kr_data *data) {
  int64_t rows, columns;
  if (!read_schema(context, store, &data->schema) ||
      !kr_store_shape(context, store, "samples/ends", &rows, &columns) ||
      !check_sound(context, data, !columns))
    return;
  int64_t described = rows;
  if (!json_object_get(data->schema.representation,
                       "settings") && /* those of atoms are made anew */
      (!kr_store_shape(context, store, "features", &described, &data->schema.feature_count) ||
       !check_sound(context, data, data->schema.feature_count && described == rows)))
    return;
  int64_t total = kr_min(rows, limit), first = kr_share_start(total, context->rank, context->ranks);
  int64_t count = kr_share_start(total, context->rank + 1, context->ranks) - first;
  kr_ragged records = {};
  if (read_records(context, store, data, first, count, &records))
    join_features(context, store, &records, first, data);
  kr_ragged_release(&records);
}
