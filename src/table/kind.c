/* The kind of model whose features are given: the columns of a table, a matrix, or the rows of a
 * precomputed kernel. */
#include "data/columns.h"
#include "table/rows.h"

static const char *name_at(int index) {
  return index ? nullptr : "features";
}

/* A table's features are its columns, but for the labels and others that the options name. */
static bool fit(kr_context *context, const kr_data *data, const json_t *labels, const kr_spec *spec,
                kr_representation *self) {
  if (!data->schema.feature_count && !data->schema.has_structures)
    self->columns = kr_feature_names(context, data, labels, &spec->options);
  self->width =
      self->columns ? (int64_t)json_array_size(self->columns) : data->schema.feature_count;
  return true;
}

static bool from_json(kr_context *, json_t *json, kr_representation *self) {
  self->columns = json_incref(json_object_get(json, "columns"));
  for (size_t i = 0; i < json_array_size(self->columns); i++)
    if (!json_is_string(json_array_get(self->columns, i)))
      return false;
  return !self->columns || self->width == (int64_t)json_array_size(self->columns);
}

static bool read_features(kr_context *context, const kr_representation *self, const kr_data *data,
                          int64_t first, int64_t count, kr_feature_sink sink, void *user) {
  const json_t *stored = json_object_get(data->schema.representation, "columns");
  if (data->schema.feature_count == self->width &&
      (!self->columns || !stored || json_equal(self->columns, stored)))
    return kr_stored_rows(context, self, data, first, count, sink, user);
  if (self->columns && !data->schema.feature_count) {
    kr_data slab = *data;
    slab.samples.first += first;
    slab.samples.local.offsets = count ? data->samples.local.offsets + first : nullptr;
    slab.samples.local.count = count;
    double *table = kr_allocate(context, count * self->width, sizeof *table);
    if (kr_agree(context) &&
        kr_columns_read(context, &slab, self->columns, false, table, self->width))
      for (int64_t i = 0; i < count && !context->status; i++)
        sink(context, user, first + i, table + i * self->width, (kr_overflow){});
    kr_free(table);
  } else if (data->schema.feature_count == self->width) {
    kr_fail(context, KR_ERROR_INPUT,
            "the features in %s come from other columns than the model's, or in another order; "
            "give the table itself",
            data->schema.source);
  } else {
    kr_fail(context, KR_ERROR_INPUT,
            "the model needs a matrix of %ld features, as in an npz or HDF5 file, and %s has %ld "
            "in that form",
            (long)self->width, data->schema.source, (long)data->schema.feature_count);
  }
  return kr_agree(context);
}

const kr_kind kr_table_kind = {.name_at = name_at,
                               .fit = fit,
                               .from_json = from_json,
                               .describe = kr_describe_rows,
                               .compute_rows = read_features,
                               .encode_training = kr_encode_training_rows,
                               .copy_encoder = kr_mute_features,
                               .encode = kr_encode_rows,
                               .make_operator = kr_rows_operator,
                               .write = kr_write_rows,
                               .read = kr_read_rows};
