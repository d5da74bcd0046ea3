/* `matrix`: the kernel matrix, written to a file or checked. */
#include "base/comm.h"
#include "io/store.h"
#include "io/write.h"
#include "kernel/sweep.h"
#include "study/definite.h"
#include "tune/choose.h"

typedef struct {
  const int64_t *ids;
  int64_t order;
  double *rows; /* of the file: a tile's columns, since K is symmetric */
} matrix_slab;

static void scatter_tile(void *user, const kr_tile *tile) {
  const matrix_slab *slab = user;
  kr_tile_fill(tile, tile->buffer, tile->rows.count);
  for (int64_t j = 0; j < tile->columns.count; j++)
    for (int64_t i = 0; i < tile->rows.count; i++)
      slab->rows[(tile->columns.first + j) * slab->order + slab->ids[tile->rows.first + i]] =
          tile->buffer[i + j * tile->rows.count];
}

/* Each rank computes and writes whole rows, a slab at a time. */
static bool write_matrix_rows(kr_context *context, const kr_model *model, kr_store *store) {
  enum { SLAB = 1 << 23, TILE = 128 };
  int64_t order = model->records.total;
  int64_t step = kr_min(kr_round_up(SLAB / order + 1, TILE), kr_divide_up(order, context->ranks));
  kr_pool pool = {};
  matrix_slab slab = {model->ids, order, KR_TAKE(context, &pool, double, step *order)};
  int64_t *places = KR_TAKE(context, &pool, int64_t, order);
  bool ok =
      kr_agree(context) && kr_store_define(context, store, "matrix", KR_FLOAT64, order, order);
  for (int64_t i = 0; ok && i < order; i++)
    places[model->ids[i]] = i;
  for (int64_t done = 0; ok && done < order; done += step * context->ranks) {
    kr_progress(context, "writing the matrix", (double)done / (double)order);
    int64_t first = kr_min(order, done + step * context->rank), count = kr_min(step, order - first);
    kr_rows all = kr_value_rows(model->rows.records);
    kr_sweep sweep = {.op = model->op,
                      .rows = all,
                      .columns = kr_rows_select(all, places + first, count),
                      .grid = kr_grid_make(1, 0, 1, TILE),
                      .buffered = true,
                      .visit = scatter_tile,
                      .user = &slab};
    ok = kr_sweep_run(context, &sweep) &&
         kr_store_write_rows(context, store, "matrix", first, count, slab.rows);
  }
  kr_progress(context, "writing the matrix", 1);
  kr_pool_release(&pool);
  return ok;
}

static bool prepare_matrix(kr_context *context, const kr_data *data, const kr_spec *spec,
                           kr_model **model) {
  kr_settings choice;
  if (!kr_first_choice(context, data, spec, false, &choice))
    return false;
  kr_kernel kernel = choice.kernel;
  if (spec->options.distances && kernel.function->metric == KR_PRECOMPUTED)
    return kr_fail(context, KR_ERROR_ARGUMENT, "a precomputed kernel gives no distances");
  if (spec->options.distances)
    kernel =
        kr_distance_kernel(spec->options.kernel ? kernel.function->metric : KR_SQUARED_EUCLIDEAN);
  choice.kernel.sigma = 1;
  if (spec->options.distances)
    choice.kernel = kernel;
  kr_spec plain = *spec;
  if (spec->options.distances) {
    plain.skips_symmetry = true;
    plain.symmetry_file = nullptr;
  }
  json_t *labels = kr_labels_to_leave_out(context, data, spec);
  bool ok = labels && kr_model_prepare(context, data, &plain, labels, choice, model, nullptr) &&
            (kernel.sigma != 0 || kr_typical_distance(context, *model, &kernel.sigma)) &&
            kr_model_set_kernel(context, *model, kernel);
  json_decref(labels);
  if (ok)
    kr_report_all(context,
                  json_pack("{sI ss ss so*}", "samples", (json_int_t)data->samples.total,
                            "representation", (*model)->encoder.representation.name,
                            spec->options.distances ? "distance" : "kernel", kernel.function->name,
                            "sigma", spec->options.distances ? nullptr : json_real(kernel.sigma)));
  return ok;
}

kr_status kr_write_matrix(kr_context *context, const kr_data *data, const kr_options *options,
                          const char *path) {
  kr_spec parsed, *spec = &parsed;
  if (!kr_begin_job(context, options, spec))
    return context->status;
  kr_model *model = nullptr;
  kr_store *store = nullptr;
  if (prepare_matrix(context, data, spec, &model) && model) {
    if (kr_store_create(context, path, "matrix", KR_MATRIX_FORMAT, &store) &&
        kr_store_write_json(context, store, "description", context->report) &&
        write_matrix_rows(context, model, store))
      kr_store_commit(context, store);
  }
  kr_store_close(store);
  kr_model_destroy(&model);
  return context->status;
}

kr_status kr_check_matrix(kr_context *context, const kr_data *data, const kr_options *options) {
  kr_spec parsed, *spec = &parsed;
  if (!kr_begin_job(context, options, spec))
    return context->status;
  kr_model *model = nullptr;
  if (spec->options.distances)
    kr_fail(context, KR_ERROR_ARGUMENT, "--check is for a kernel matrix, not for --distances");
  else if (prepare_matrix(context, data, spec, &model) &&
           kr_check_symmetry(context, model, data->schema.source, spec->options.limit != 0))
    kr_report_spectrum(context, model, spec);
  kr_model_destroy(&model);
  return context->status;
}
