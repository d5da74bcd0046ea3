#include "data/record.h"

#include "base/memory.h"

enum { PLACE, ATOM_COUNT, FLAGS, COLUMN_COUNT };
enum { PERIODIC_FLAGS = 7, HAS_CELL = 8 };

static double *put(double *target, const double *values, int64_t count) {
  if (count)
    memcpy(target, values, (size_t)count * sizeof *values);
  return target + count;
}

static int64_t geometry_length(int64_t atom_count, bool has_cell) {
  return 4 * atom_count + (has_cell ? 9 : 0);
}

int kr_spanned_axes(const double *cell) {
  int axes = 0;
  for (int i = 0; cell && i < 9; i++)
    axes |= (cell[i] != 0) << i / 3;
  return axes;
}

bool kr_sample_append(kr_context *context, kr_ragged *records, const kr_sample *sample,
                      int64_t feature_count) {
  bool has_cell = sample->cell && (sample->periodic || kr_spanned_axes(sample->cell));
  double *record =
      kr_ragged_append(context, records,
                       KR_RECORD_HEADER + geometry_length(sample->atom_count, has_cell) +
                           feature_count + sample->column_count + sample->array_length);
  if (!record)
    return false;
  record[PLACE] = (double)sample->place;
  record[ATOM_COUNT] = (double)sample->atom_count;
  record[FLAGS] = has_cell ? HAS_CELL | sample->periodic : 0;
  record[COLUMN_COUNT] = (double)sample->column_count;
  record = put(record + KR_RECORD_HEADER, sample->numbers, sample->atom_count);
  record = put(record, sample->positions, 3 * sample->atom_count);
  record = put(record, sample->cell, has_cell ? 9 : 0);
  record = put(record, sample->features, feature_count);
  record = put(record, sample->columns, sample->column_count);
  put(record, sample->arrays, sample->array_length);
  return true;
}

kr_sample kr_sample_view(const kr_ragged *records, int64_t index, int64_t feature_count) {
  const double *record = kr_record(records, index);
  int flags = (int)record[FLAGS];
  kr_sample sample = {.place = (int64_t)record[PLACE],
                      .atom_count = (int64_t)record[ATOM_COUNT],
                      .numbers = record + KR_RECORD_HEADER,
                      .periodic = flags & PERIODIC_FLAGS,
                      .column_count = (int64_t)record[COLUMN_COUNT]};
  sample.positions = sample.numbers + sample.atom_count;
  sample.cell = flags & HAS_CELL ? sample.positions + 3 * sample.atom_count : nullptr;
  sample.features = sample.numbers + geometry_length(sample.atom_count, sample.cell);
  sample.columns = sample.features + feature_count;
  sample.arrays = sample.columns + sample.column_count;
  sample.array_length = kr_record(records, index + 1) - sample.arrays;
  return sample;
}

bool kr_records_reserve(kr_context *context, kr_ragged *records, int64_t length) {
  records->values = kr_grow(context, records->values, length, sizeof(double));
  return records->values != nullptr;
}

bool kr_sharded_fetch_run(kr_context *context, const kr_sharded *sharded, int64_t first,
                          int64_t count, kr_ragged *fetched) {
  int64_t *wanted = kr_allocate(context, count, sizeof *wanted);
  for (int64_t i = 0; wanted && i < count; i++)
    wanted[i] = first + i;
  bool ok = kr_agree(context) && kr_sharded_fetch(context, sharded, wanted, count, fetched);
  kr_free(wanted);
  return ok;
}

void kr_record_scale(kr_ragged *records, int64_t index, double factor) {
  double *record = kr_record(records, index);
  kr_sample sample = kr_sample_view(records, index, 0);
  for (int64_t i = sample.positions - record; i < sample.features - record; i++)
    record[i] *= factor;
}

bool kr_record_is_sound(const kr_schema *schema, const kr_ragged *records, int64_t index) {
  const double *record = kr_record(records, index);
  int64_t length = kr_record_length(records, index);
  if (length < KR_RECORD_HEADER || !kr_is_whole(record[PLACE], 0, 0x1p53) ||
      !kr_is_whole(record[ATOM_COUNT], 0, schema->has_structures ? KR_MAX_ATOMS : 0) ||
      !kr_is_whole(record[FLAGS], 0, HAS_CELL | PERIODIC_FLAGS) ||
      !kr_is_whole(record[COLUMN_COUNT], 0, (double)json_array_size(schema->columns)) ||
      KR_RECORD_HEADER + geometry_length((int64_t)record[ATOM_COUNT], record[FLAGS] >= HAS_CELL) +
              (int64_t)record[COLUMN_COUNT] >
          length)
    return false;
  kr_sample sample = kr_sample_view(records, index, 0);
  for (int64_t i = 0; i < sample.column_count + sample.array_length; i++) /* these follow those */
    if (kr_cell_text(sample.columns[i]) >= (int64_t)json_array_size(schema->texts))
      return false;
  for (int64_t at = 0; at < sample.array_length; at += 2 + (int64_t)sample.arrays[at + 1])
    if (at + 2 > sample.array_length ||
        !kr_is_whole(sample.arrays[at], 0, (double)json_array_size(schema->arrays) - 1) ||
        !kr_is_whole(sample.arrays[at + 1], 0, (double)(sample.array_length - at - 2)))
      return false;
  return true;
}

int64_t kr_first_nonfinite(const double *values, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    if (!isfinite(values[i]))
      return i;
  return -1;
}
