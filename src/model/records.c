#include "model/records.h"
#include "base/sort.h"
#include "kernel/features.h"

bool kr_order_records(kr_context *context, const kr_model *model, kr_sharded *records,
                      int64_t *ids) {
  if (model->structures.total) { /* structures keep the order of the data */
    for (int64_t i = 0; i < records->total; i++)
      ids[i] = i;
    return true;
  }
  kr_sharded sorted = {};
  double *keys = kr_allocate(context, records->total, sizeof *keys);
  bool ok = kr_agree(context);
  if (ok) {
    for (int64_t i = 0; i < records->local.count; i++)
      keys[records->first + i] =
          kr_features_sort_key(kr_record(&records->local, i), kr_record_length(&records->local, i));
    kr_sum(context, keys, records->total);
    kr_order_by_key(ids, records->total, keys);
  }
  ok = ok && kr_sharded_select(context, records, ids, records->total, &sorted);
  kr_sharded_release(records);
  *records = sorted;
  kr_free(keys);
  return ok;
}

bool kr_model_set_kernel(kr_context *context, kr_model *model, kr_kernel kernel) {
  double rate = kr_kernel_rate(kernel);
  if (!(rate > 1e-150 && rate < 1e150))
    return kr_fail(context, KR_ERROR_ARGUMENT, "a sigma of %g is out of range", kernel.sigma);
  kr_free(model->op);
  model->kernel = kernel;
  /* A distance is between whole samples. */
  const kr_sharded *records = model->structures.total && !kr_is_distance(kernel.function->radial)
                                  ? &model->structures
                                  : &model->records;
  model->op = kr_kind_of(model)->make_operator(context, model, records);
  return kr_agree(context) && (model->rows.records == records ||
                               kr_rows_of(context, &model->pool, model->op, records, &model->rows));
}

kr_rows kr_distinct_samples(kr_context *context, kr_pool *pool, const kr_model *model) {
  kr_rows all = kr_value_rows(&model->records);
  if (!model->form->has_centers)
    return all;
  int64_t *order = KR_TAKE(context, pool, int64_t, all.count), count = 0;
  double *keys = KR_TAKE(context, pool, double, all.count);
  if (!kr_agree(context))
    return (kr_rows){};
  for (int64_t i = 0; i < all.count; i++)
    keys[i] = (double)model->ids[i];
  kr_order_by_key(order, all.count, keys);
  for (int64_t i = 0; i < all.count; i++)
    if (!count || keys[order[i]] != keys[order[count - 1]])
      order[count++] = order[i];
  kr_sort_indices(order, count);
  return kr_rows_select(all, order, count);
}
