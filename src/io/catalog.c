/* Listing arrays, and reading them into samples. */
#include "io/catalog.h"

#include "base/comm.h"
#include "base/memory.h"
#include "data/names.h"
#include "data/record.h"
#include "data/schema.h"
#include "io/formats.h"

#include <stdlib.h>

bool kr_catalog_add(kr_context *context, const kr_schema *schema, kr_catalog *catalog,
                    const kr_entry *entry) {
  if (catalog->count == KR_MAX_ARRAYS)
    return kr_fail_in(context, schema, 0,
                      "there are more than %d arrays; stack the samples in a few", KR_MAX_ARRAYS);
  kr_entry *entries =
      realloc(catalog->entries, (size_t)kr_round_up(catalog->count + 1, 1024) * sizeof *entries);
  catalog->entries = entries ? entries : catalog->entries;
  char *path = entries ? strdup(entry->path) : nullptr;
  if (!path)
    return kr_fail(context, KR_ERROR_MEMORY, "out of memory for the list of arrays");
  entries[catalog->count] = *entry;
  entries[catalog->count++].path = path;
  return true;
}

static void remember(json_t **texts, const char *path, const char *text) {
  *texts = *texts ? *texts : json_object();
  json_object_set_new(*texts, path, kr_json_text(text, strlen(text)));
}

void kr_catalog_add_text(kr_catalog *catalog, const char *path, const char *text) {
  if (text)
    remember(&catalog->texts, path, text);
}

void kr_catalog_skip(kr_catalog *catalog, const char *path, const char *reason) {
  remember(&catalog->skipped, path, reason);
}

void kr_catalog_release(kr_catalog *catalog) {
  for (int64_t i = 0; i < catalog->count; i++)
    free(catalog->entries[i].path);
  free(catalog->entries);
  json_decref(catalog->texts);
  json_decref(catalog->skipped);
}

int64_t kr_entry_size(const kr_entry *entry, int first_dimension) {
  double size = 1;
  for (int i = first_dimension; i < entry->dimensions; i++)
    size *= (double)entry->shape[i];
  return (int64_t)fmin(size, 0x1p53);
}

/* Some rows of every array in use. */
typedef struct {
  const kr_catalog *catalog;
  kr_use *uses;
  double **rows;
  int64_t most_atoms; /* of a padded structure */
  double *columns, *arrays;
} slab;

/* Zeros pad the atomic numbers, unless an array gives the count. */
static bool count_atoms(kr_context *context, const kr_data *data, const double *count, int64_t most,
                        kr_sample *sample) {
  if (count && !kr_is_whole(*count, 1, (double)most))
    return kr_fail_at(context, data, sample, "N gives %g atoms, but the positions hold 1 to %lld",
                      *count, (long long)most);
  sample->atom_count = count ? (int64_t)*count : most;
  while (!count && sample->atom_count && sample->numbers[sample->atom_count - 1] == 0)
    sample->atom_count--;
  return true;
}

static const double *row_of(const slab *self, int64_t entry, int64_t row) {
  return self->rows[entry] + (self->uses[entry].is_shared ? 0 : row * self->uses[entry].width);
}

static bool append_row(kr_context *context, const slab *self, int64_t row, int64_t place,
                       kr_data *data) {
  const double *part[KR_COLUMNS] = {};
  for (int64_t i = 0; i < self->catalog->count; i++)
    if (self->uses[i].role < KR_COLUMNS)
      part[self->uses[i].role] = row_of(self, i, row);
  kr_sample sample = {.place = place,
                      .numbers = part[KR_NUMBERS],
                      .positions = part[KR_POSITIONS],
                      .features = part[KR_FEATURES],
                      .columns = self->columns,
                      .arrays = self->arrays};
  if (sample.numbers &&
      !count_atoms(context, data, part[KR_ATOM_COUNTS], self->most_atoms, &sample))
    return false;
  const double *pbc = part[KR_PBC];
  if (pbc && !part[KR_CELL] && (pbc[0] != 0 || pbc[1] != 0 || pbc[2] != 0))
    return kr_fail_at(context, data, &sample,
                      "pbc says that it is periodic, but there is no array `cell`; add one");
  sample.cell = part[KR_CELL];
  sample.periodic =
      pbc ? (pbc[0] != 0) | (pbc[1] != 0) << 1 | (pbc[2] != 0) << 2 : kr_spanned_axes(sample.cell);
  for (int64_t i = 0, array = 0; i < self->catalog->count; i++) {
    const kr_use *use = self->uses + i;
    for (int64_t j = 0; use->role == KR_COLUMNS && j < use->width; j++)
      self->columns[sample.column_count++] = kr_number_cell(row_of(self, i, row)[j]);
    if (use->role == KR_ARRAY || use->role == KR_ATOM_ARRAY) {
      int64_t length = use->role == KR_ARRAY
                           ? use->width
                           : use->width / kr_max(self->most_atoms, 1) * sample.atom_count;
      double *target = self->arrays + sample.array_length;
      target[0] = (double)array++;
      target[1] = (double)length;
      memcpy(target + 2, row_of(self, i, row), (size_t)length * sizeof *target);
      sample.array_length += 2 + length;
    }
  }
  return kr_data_append(context, data, &sample);
}

static bool read_slab(kr_context *context, const slab *self, int64_t first, int64_t count) {
  const kr_catalog *catalog = self->catalog;
  for (int64_t i = 0; i < catalog->count; i++) {
    const kr_use *use = self->uses + i;
    if (use->role != KR_UNUSED &&
        !catalog->read(context, catalog->file, use->entry, use->is_shared ? 0 : first,
                       use->is_shared ? use->entry->shape[0] : count, self->rows[i]))
      return false;
  }
  return true;
}

static void read_share(kr_context *context, slab *self, int64_t total, kr_pool *pool,
                       kr_data *data) {
  int64_t first = kr_share_start(total, context->rank, context->ranks), width = 0;
  int64_t mine = kr_share_start(total, context->rank + 1, context->ranks) - first;
  int64_t most = kr_largest(context, mine);
  for (int64_t i = 0; i < self->catalog->count; i++) {
    width += self->uses[i].role == KR_UNUSED ? 0 : self->uses[i].width + 2;
    if (self->uses[i].role == KR_NUMBERS)
      self->most_atoms = self->uses[i].width;
  }
  int64_t step = self->catalog->can_seek ? kr_min(most, kr_slab_rows(width)) : most;
  for (int64_t i = 0; i < self->catalog->count; i++)
    if (self->uses[i].role != KR_UNUSED)
      self->rows[i] =
          KR_TAKE(context, pool, double, self->uses[i].width *(self->uses[i].is_shared ? 1 : step));
  self->columns = KR_TAKE(context, pool, double, kr_name_count(data->schema.columns));
  self->arrays = KR_TAKE(context, pool, double, width);
  kr_records_reserve(context, &data->samples.local,
                     (int64_t)fmin((double)mine * (double)(KR_RECORD_HEADER + width), 0x1p62));
  for (int64_t done = 0; done < most && kr_agree(context); done += step) {
    int64_t count = kr_max(0, kr_min(step, mine - done));
    bool ok = read_slab(context, self, first + done, count);
    for (int64_t row = 0; ok && row < count; row++)
      ok = append_row(context, self, row, first + done + row + 1, data);
  }
}

void kr_catalog_read(kr_context *context, const kr_catalog *catalog, int64_t limit, kr_data *data) {
  kr_pool pool = {};
  slab self = {.catalog = catalog,
               .uses = KR_TAKE(context, &pool, kr_use, catalog->count),
               .rows = KR_TAKE(context, &pool, double *, catalog->count)};
  int64_t total =
      context->status ? -1 : kr_catalog_interpret(context, catalog, self.uses, &data->schema);
  if (kr_agree(context) && total > 0)
    read_share(context, &self, kr_min(total, limit), &pool, data);
  kr_pool_release(&pool);
}
