/* The form `nystrom`: a model on a few of the samples, its centres, that is fitted to all. */
#include "solve/nystrom.h"
#include "base/comm.h"
#include "base/random.h"
#include "model/exact.h"

static bool list_candidates(kr_context *context, kr_pool *pool, const kr_model *model,
                            const kr_data *data, int64_t most, uint64_t seed,
                            kr_center_candidates *self) {
  if (kr_kind_of(model)->draw_centers)
    return kr_kind_of(model)->draw_centers(context, pool, model, data, most, seed, self);
  int64_t count = kr_min(most, data->samples.total);
  self->samples = KR_TAKE(context, pool, int64_t, count);
  if (!kr_agree(context))
    return false;
  kr_stratified_sample(seed, data->samples.total, count, self->samples);
  return kr_sharded_select(context, model->rows.records, self->samples, count, &self->records);
}

/* The candidates' labels, which guide the choice among them. There are none for a part of a sample,
 * and beside forces the energies tell too little. */
static bool find_guide(kr_context *context, kr_pool *pool, const kr_model *model,
                       const kr_targets *targets, const kr_center_candidates *all,
                       kr_guide *guide) {
  int64_t count = all->records.total, labels = kr_model_label_count(model);
  if (kr_kind_of(model)->draw_centers || kr_fits_gradients(model))
    return true;
  *guide = (kr_guide){labels, KR_TAKE(context, pool, double, count *labels),
                      KR_TAKE(context, pool, double, count)};
  for (int64_t i = 0; guide->labels && guide->weights && i < count; i++) {
    int64_t row = all->samples[i];
    guide->weights[i] = targets->weights[row];
    for (int64_t label = 0; label < labels; label++)
      guide->labels[i + label * count] = targets->values[row + label * model->rows.count];
  }
  return kr_agree(context);
}

/* From then on it is a model of values at its centres. It takes over `centers`. */
static bool keep_centers(kr_context *context, kr_model *model, const int64_t *samples,
                         kr_sharded *centers) {
  int64_t count = centers->total, *ids = KR_TAKE(context, &model->pool, int64_t, count);
  double *ridge = KR_TAKE(context, &model->pool, double, count);
  kr_sharded records = {};
  bool ok =
      kr_agree(context) && kr_sharded_select(context, &model->records, samples, count, &records);
  for (int64_t i = 0; ok && i < count; i++)
    ids[i] = model->ids[samples[i]];
  kr_sharded_release(&model->records);
  kr_sharded_release(&model->structures);
  model->records = records;
  if (kr_kind_of(model)->draw_centers) {
    model->structures = *centers;
    *centers = (kr_sharded){};
  }
  model->ids = ids;
  model->ridge = ridge;
  model->rows = (kr_rows){};
  model->fits_energy = true;
  model->fits_forces = model->fits_virial = false;
  return ok && kr_model_set_kernel(context, model, model->kernel);
}

static bool fit(kr_context *context, const kr_fitting *in) {
  kr_model *model = in->model;
  const kr_system *system = in->system;
  kr_pool pool = {};
  kr_center_candidates all = {};
  kr_sharded centers = {};
  kr_guide guide = {};
  int64_t count = in->job->asked.centers, *chosen = KR_TAKE(context, &pool, int64_t, count);
  bool ok = list_candidates(context, &pool, model, in->data, KR_CANDIDATES_FOR_A_CENTER * count,
                            system->seed, &all) &&
            find_guide(context, &pool, model, in->targets, &all, &guide) &&
            kr_choose_centers(context, model->op, &all.records, &guide, in->job->asked.pivoting,
                              system->seed, &count, chosen) &&
            kr_sharded_select(context, &all.records, chosen, count, &centers);
  for (int64_t i = 0; ok && i < count; i++)
    chosen[i] = all.samples[chosen[i]];
  double *x = KR_TAKE(context, &model->pool, double, count * system->label_count);
  ok = kr_agree(context) &&
       kr_solve_nystrom(context, system, kr_value_rows(&centers), in->strategy->sketch, x,
                        in->outcome) &&
       kr_fit_offset(context, model, in->data, in->targets, kr_value_rows(&centers), x);
  if (ok)
    model->coefficients = x;
  ok = ok && keep_centers(context, model, chosen, &centers) &&
       kr_model_finish(context, model, in->data, in->targets);
  kr_sharded_release(&centers);
  kr_sharded_release(&all.records);
  kr_pool_release(&pool);
  return ok;
}

static void summarize(const kr_model *model, json_t *summary) {
  json_object_set_new(summary, "centers", json_integer(model->records.total));
  json_object_del(summary, "samples"); /* its history has those */
}

const kr_form kr_nystrom_form = {
    .approximation = "nystrom",
    .has_centers = true,
    .lacks_variance = "a model of the solver nystrom keeps no residuals, and so has no variance; "
                      "those of local and the exact solvers do",
    .fit = fit,
    .sum_kernels = kr_sum_all_kernels,
    .summarize = summarize};
