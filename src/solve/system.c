#include "solve/system.h"

bool kr_subsystem_take(kr_context *context, const kr_system *whole, const int64_t *samples,
                       int64_t count, kr_subsystem *part) {
  kr_system *system = &part->system;
  *part = (kr_subsystem){.system = *whole};
  system->checkpoint = nullptr;
  if (!kr_sharded_select(context, whole->rows.records, samples, count, &part->records) ||
      !kr_rows_of(context, &part->pool, whole->op, &part->records, &system->rows))
    return false;
  int64_t rows = system->rows.count;
  double *ridge = KR_TAKE(context, &part->pool, double, rows);
  double *labels = KR_TAKE(context, &part->pool, double, rows * whole->label_count);
  part->places = KR_TAKE(context, &part->pool, int64_t, rows);
  if (!kr_agree(context))
    return false;
  kr_list_rows(whole->rows, samples, count, part->places);
  kr_take_rows(whole->ridge, whole->rows.count, 1, part->places, rows, ridge);
  kr_take_rows(whole->labels, whole->rows.count, whole->label_count, part->places, rows, labels);
  system->ridge = ridge;
  system->labels = labels;
  return true;
}

void kr_subsystem_release(kr_subsystem *part) {
  kr_sharded_release(&part->records);
  kr_pool_release(&part->pool);
}

void kr_take_rows(const double *vectors, int64_t length, int64_t count, const int64_t *list,
                  int64_t rows, double *compact) {
  for (int64_t v = 0; v < count; v++)
    for (int64_t i = 0; i < rows; i++)
      compact[i + v * rows] = vectors[list[i] + v * length];
}

void kr_put_rows(double *vectors, int64_t length, int64_t count, const int64_t *list, int64_t rows,
                 const double *compact) {
  for (int64_t v = 0; v < count; v++)
    for (int64_t i = 0; i < rows; i++)
      vectors[list[i] + v * length] = compact[i + v * rows];
}
