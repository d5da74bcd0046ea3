#include "study/nested.h"

#include "solve/direct.h"
#include "solve/solve.h"

#include <string.h>

bool kr_nest_start(kr_context *context, kr_nest *self, const int64_t *sizes, int count) {
  const kr_model *parent = self->parent;
  int64_t samples = parent->records.total, largest = 0;
  double separate = 0;
  for (int i = 0; i < count; i++) {
    kr_job part = kr_job_scaled(&self->job, (double)sizes[i] / (double)samples);
    separate += kr_choose_strategy(&part, 0).seconds;
    largest = kr_max(largest, sizes[i]);
  }
  kr_job job = kr_job_scaled(&self->job, (double)largest / (double)samples);
  kr_strategy direct = kr_best_for(&job, KR_CHOLESKY, 0);
  if (count < 2 || job.asked.solver > KR_CHOLESKY || !direct.fits || direct.seconds > separate)
    return true;
  int64_t *places = KR_TAKE(context, &self->pool, int64_t, samples);
  self->rows = KR_TAKE(context, &self->pool, int64_t, parent->rows.count);
  self->row_starts = KR_TAKE(context, &self->pool, int64_t, largest + 1);
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0; i < samples; i++)
    places[parent->ids[i]] = i;
  for (int64_t i = 0; i < largest; i++)
    self->row_starts[i + 1] =
        self->row_starts[i] +
        kr_list_rows(parent->rows, &places[self->order[i]], 1, self->rows + self->row_starts[i]);
  job.rows = self->row_starts[largest];
  kr_system system = {.op = parent->op, .rows = parent->rows, .ridge = parent->ridge};
  self->sizes = sizes;
  self->probes =
      kr_probes_make(context, &self->pool, (uint64_t)self->spec->options.seed, job.rows, count);
  if (!kr_agree(context))
    return false;
  for (int64_t probe = 0; probe < self->probes.count; probe++)
    for (int64_t row = self->row_starts[sizes[probe / KR_PROBES]]; row < job.rows; row++)
      self->probes.vectors[row + probe * job.rows] = 0;
  self->factor = kr_factor_system(context, &system, self->rows,
                                  kr_job_triangle(&job, context->rank), &self->probes);
  return self->factor != nullptr;
}

void kr_nest_release(kr_nest *self) {
  kr_triangle_destroy(self->factor);
  kr_pool_release(&self->pool);
}

/* Lists where the model's rows are in the factor. False if they do not have the factor's ridge,
 * as when a weight depends on the lowest energy. */
static bool locate_rows(const kr_nest *self, const kr_model *model, int64_t *places) {
  bool same = true;
  for (int64_t i = 0; i < model->records.total; i++)
    for (int64_t first = kr_first_row(model->rows, i), row = first;
         row < kr_first_row(model->rows, i + 1); row++) {
      places[row] = self->row_starts[model->ids[i]] + row - first;
      same &= model->ridge[row] == self->parent->ridge[self->rows[places[row]]];
    }
  return same;
}

static bool substitute(kr_context *context, const kr_triangle *factor, const kr_system *system,
                       const int64_t *places, double *x) {
  int64_t order = kr_triangle_shape_of(factor)->order, rows = system->rows.count,
          count = system->label_count;
  double *vectors = kr_allocate(context, order * count, sizeof *vectors);
  bool ok = kr_agree(context);
  if (ok)
    kr_put_rows(vectors, order, count, places, rows, system->labels);
  ok = ok && kr_triangle_solve(context, factor, KR_FORWARD, vectors, count);
  for (int64_t v = 0; ok && v < count; v++)
    memset(vectors + rows + v * order, 0, (size_t)(order - rows) * sizeof *vectors);
  ok = ok && kr_triangle_solve(context, factor, KR_BACKWARD, vectors, count);
  if (ok)
    kr_take_rows(vectors, order, count, places, rows, x);
  kr_free(vectors);
  return ok;
}

static bool check(kr_context *context, const kr_nest *self, const kr_system *system,
                  const int64_t *places, const double *x) {
  int64_t order = kr_triangle_shape_of(self->factor)->order, rows = system->rows.count, set = 0;
  while (self->sizes[set] != system->rows.records->total)
    set++;
  kr_pool pool = {};
  kr_probes own = kr_probes_make(context, &pool, 0, rows, 1);
  if ((own.taken = kr_agree(context))) {
    kr_take_rows(self->probes.vectors + set * KR_PROBES * order, order, KR_PROBES, places, rows,
                 own.vectors);
    kr_take_rows(self->probes.images + set * KR_PROBES * order, order, KR_PROBES, places, rows,
                 own.images);
  }
  bool ok = own.taken && kr_check_solution(context, system, &own, x, &(double){});
  kr_pool_release(&pool);
  return ok;
}

static bool solve(kr_context *context, const kr_nest *self, bool may_share, kr_model *model,
                  kr_targets *targets) {
  kr_system system =
      kr_model_system(model, targets, self->lambda, (uint64_t)self->spec->options.seed);
  int64_t *places = KR_TAKE(context, &targets->pool, int64_t, model->rows.count);
  kr_job job = self->job;
  job.resident += self->factor ? kr_triangle_bytes(*kr_triangle_shape_of(self->factor)) : 0;
  return kr_agree(context) &&
         (self->factor && may_share && locate_rows(self, model, places)
              ? substitute(context, self->factor, &system, places, model->coefficients) &&
                    check(context, self, &system, places, model->coefficients)
              : kr_plan_and_solve(context, &system, &job, model->coefficients));
}

bool kr_nest_fit(kr_context *context, const kr_nest *self, int64_t size, const bool *muted,
                 kr_model **model) {
  kr_data *subset = nullptr;
  kr_targets targets = {};
  context->quiet++; /* its notes have been made for the parent */
  bool ok = kr_data_select(context, self->data, self->order, size, &subset) &&
            kr_model_derive(context, self->parent, subset, self->spec, muted, model, &targets);
  context->quiet--;
  ok = ok && solve(context, self, !muted, *model, &targets) &&
       kr_model_finish(context, *model, subset, &targets);
  kr_data_destroy(&subset);
  for (int64_t i = 0; ok && i < size; i++)
    (*model)->ids[i] = self->order[(*model)->ids[i]];
  kr_pool_release(&targets.pool);
  return ok;
}
