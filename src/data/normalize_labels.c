#include "data/normalize.h"

#include "base/comm.h"
#include "data/columns.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"

#include <stdio.h>

static json_t *name_columns(const kr_options *options, const kr_data *data,
                            const kr_schema *labels) {
  int64_t count = kr_name_count(labels->columns);
  const char *first = kr_name_at(labels->columns, 0);
  if (!kr_is_one_of(first, (const char *[]){"column1", count == 1 ? "y" : nullptr, nullptr}))
    return json_incref(labels->columns);
  json_t *names = json_array(),
         *evident = data->schema.is_table ? kr_labels_by_name(data) : kr_evident_labels(data);
  const char *lone = options->labels.count == 1    ? options->labels.names[0]
                     : kr_name_count(evident) == 1 ? kr_name_at(evident, 0)
                     : kr_forces_find(data) >= 0   ? "energy"
                                                   : "y";
  for (int64_t j = 0; j < count; j++)
    json_array_append_new(names, count > 1 ? json_sprintf("y[%ld]", (long)j)
                                           : kr_json_text(lone, strlen(lone)));
  json_decref(evident);
  return names;
}

/* The column of the data for each of the labels'. */
static int64_t *add_columns(kr_context *context, const kr_options *options, kr_pool *pool,
                            kr_data *data, const kr_schema *labels) {
  json_t *names = name_columns(options, data, labels);
  int64_t *places = KR_TAKE(context, pool, int64_t, kr_name_count(names));
  for (int64_t j = 0; places && j < kr_name_count(names); j++) {
    const char *name = kr_name_at(names, j);
    if (json_object_get(data->schema.lookup, name))
      kr_warn(context, "'%s' of %s gives way to that of %s", name, data->schema.source,
              labels->source);
    places[j] = kr_schema_column(context, &data->schema, name, strlen(name));
  }
  json_decref(data->schema.attached);
  data->schema.attached = names;
  return places;
}

bool kr_attach_labels(kr_context *context, const kr_options *options, kr_data **data,
                      const kr_data *labels) {
  kr_data *self = *data;
  kr_schema *schema = &self->schema;
  int64_t texts = kr_name_count(schema->texts);
  kr_pool pool = {};
  kr_ragged records = {};
  /* Equal totals are dealt alike. */
  if (labels->samples.total != self->samples.total || labels->schema.has_structures ||
      !kr_name_count(labels->schema.columns))
    kr_fail_in(
        context, &labels->schema, 0,
        "this has %ld %s, and %s has %ld samples; a label file has a row for each, in their order",
        (long)labels->samples.total, labels->schema.has_structures ? "structures" : "rows",
        schema->source, (long)self->samples.total);
  kr_schema_state_energy_unit(context, schema, 0, labels->schema.energy_unit);
  int64_t *places = context->status ? nullptr
                                    : add_columns(context, options, &pool, self, &labels->schema),
          width = kr_name_count(schema->columns);
  double *cells = KR_TAKE(context, &pool, double, width);
  json_array_extend(schema->texts, labels->schema.texts);
  for (int64_t i = 0; places && !context->status && i < self->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(self, i), row = kr_data_sample(labels, i);
    for (int64_t j = 0; j < width; j++)
      cells[j] = kr_sample_cell(&sample, j);
    for (int64_t j = 0; j < kr_name_count(labels->schema.columns); j++) {
      double cell = kr_sample_cell(&row, j);
      cells[places[j]] = kr_cell_text(cell) >= 0 ? kr_text_cell(texts + kr_cell_text(cell)) : cell;
    }
    sample.columns = cells;
    sample.column_count = width;
    kr_sample_append(context, &records, &sample, schema->feature_count);
  }
  kr_ragged_release(&self->samples.local);
  self->samples.local = records;
  schema->length_in_angstrom = schema->assumes_angstrom ? 0 : schema->length_in_angstrom;
  kr_pool_release(&pool);
  return kr_data_finish(context, data, true);
}

bool kr_skip_missing(kr_context *context, const kr_options *options, kr_data **data) {
  kr_data *all = *data;
  const kr_sharded *samples = &all->samples;
  kr_pool pool = {};
  context->quiet++;
  json_t *labels = kr_label_names(context, all, &options->labels);
  context->quiet--;
  double *lacking = KR_TAKE(context, &pool, double, samples->total);
  int64_t *order = KR_TAKE(context, &pool, int64_t, samples->total), kept = 0;
  bool ok = kr_agree(context);
  for (int64_t j = 0; ok && j < kr_name_count(labels); j++)
    for (int64_t i = 0, column = kr_column_find(all, kr_name_at(labels, j));
         i < samples->local.count; i++) {
      kr_sample sample = kr_data_sample(all, i);
      double cell = kr_sample_cell(&sample, column);
      lacking[samples->first + i] += !isfinite(cell) && kr_cell_text(cell) < 0;
    }
  if (ok)
    kr_sum(context, lacking, samples->total);
  for (int64_t i = 0; ok && i < samples->total; i++)
    if (lacking[i] == 0)
      order[kept++] = i;
  if (ok && !kept)
    kr_fail_in(context, &all->schema, 0, "no sample has all of the labels %s",
               kr_format_names(labels).text);
  else if (ok)
    kr_warn(context, "%s: skipping %ld samples without a label, which sample numbers do not count",
            all->schema.source, (long)(samples->total - kept));
  *data = nullptr;
  ok = !context->status && kr_data_select(context, all, order, kept, data);
  json_decref(labels);
  kr_data_destroy(&all);
  kr_pool_release(&pool);
  return ok;
}

bool kr_keep_only(kr_context *context, const char *rule, kr_data **data) {
  kr_data *all = *data;
  int64_t total = all->samples.total, kept = 0;
  int64_t *order = kr_allocate(context, total, sizeof *order);
  bool *marks = kr_allocate(context, total, sizeof *marks);
  bool ok = kr_agree(context) && kr_mark_group(context, all, rule, marks);
  for (int64_t i = 0; ok && i < total; i++)
    if (marks[i])
      order[kept++] = i;
  *data = nullptr;
  ok = ok && kr_data_select(context, all, order, kept, data);
  kr_data_destroy(&all);
  kr_free(marks);
  kr_free(order);
  return ok;
}
