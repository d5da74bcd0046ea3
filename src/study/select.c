#include "study/select.h"

#include "base/comm.h"
#include "kernel/features.h"
#include "kernel/product.h"
#include "linalg/dense.h"
#include "model/local_solves.h"
#include "neighbors/nearest.h"
#include "study/variance.h"

#include <math.h>
#include <string.h>

enum {
  BATCH = 256,
  BATCH_FOR_EACH_CHOICE = 8,
  FEWEST_SHORTLISTED = 2000,
  MOST_KNOWN_ROWS = 8000,
  SLAB = 256
};

/* The first of equals. */
static int64_t largest_at(const double *values, int64_t count) {
  int64_t best = 0;
  for (int64_t i = 1; i < count; i++)
    best = values[i] > values[best] ? i : best;
  return best;
}

/* Sorts by falling score, the same on every rank. */
static void rank_scores(const kr_context *context, double *scores, int64_t count, double *work,
                        int64_t *order) {
  kr_broadcast(context, scores, (size_t)count * sizeof *scores, 0);
  for (int64_t i = 0; i < count; i++)
    work[i] = -scores[i];
  kr_order_by_key(order, count, work);
}

/* Scores only fall, so the best of a batch is the best of all while it is above `bound`, the best
 * score outside. Returns how many are chosen by then. */
static int64_t choose_from_batch(const int64_t *batch, int64_t size, const double *distances,
                                 double bound, double *scores, kr_selection selection,
                                 int64_t chosen) {
  double own[BATCH] = {};
  for (int64_t i = 0; i < size; i++)
    own[i] = scores[batch[i]];
  for (int64_t best = 0; chosen < selection.count && own[best] >= fmax(bound, 0);
       best = largest_at(own, size)) {
    selection.indices[chosen] = batch[best];
    selection.scores[chosen++] = own[best];
    scores[batch[best]] = own[best] = -1;
    for (int64_t i = 0; i < size; i++)
      own[i] = fmin(own[i], distances[i + best * size]);
  }
  return chosen;
}

bool kr_select_farthest(kr_context *context, const kr_model *model, bool avoids_model,
                        const kr_data *pool, kr_selection selection) {
  int64_t total = pool->samples.total,
          size = kr_min(kr_min(BATCH, BATCH_FOR_EACH_CHOICE * selection.count), total);
  kr_pool memory = {};
  kr_sharded records = {};
  double *scores = KR_TAKE(context, &memory, double, total),
         *work = KR_TAKE(context, &memory, double, total);
  double *distances = KR_TAKE(context, &memory, double, size *size);
  int64_t *order = KR_TAKE(context, &memory, int64_t, total);
  kr_operator *op = kr_model_distances(context, model);
  for (int64_t i = 0; scores && i < total; i++)
    scores[i] = INFINITY;
  bool ok = op && kr_encode(context, model, pool, &records) &&
            (!avoids_model ||
             kr_least_distances(context, op, &records, kr_value_rows(&model->records), scores));
  if (ok) { /* one side of a tile must come from the samples that its operator was made for */
    kr_kernel kernel = op->kernel;
    kr_free(op);
    ok = (op = kr_features_operator(context, kernel, model->encoder.maps, &records)) != nullptr;
  }
  for (int64_t chosen = 0; ok && chosen < selection.count;) {
    kr_progress(context, "selecting", (double)chosen / (double)selection.count);
    rank_scores(context, scores, total, work, order);
    kr_rows batch = kr_rows_select(kr_value_rows(&records), order, size);
    int64_t before = chosen;
    if ((ok = kr_kernel_block(context, op, batch, batch, distances)))
      chosen = choose_from_batch(order, size, distances, size < total ? scores[order[size]] : 0,
                                 scores, selection, chosen);
    ok = ok && kr_least_distances(
                   context, op, &records,
                   kr_rows_select(batch, selection.indices + before, chosen - before), work);
    for (int64_t i = 0; ok && i < total; i++)
      scores[i] = fmin(scores[i], work[i]);
  }
  kr_progress(context, "selecting", 1);
  kr_free(op);
  kr_sharded_release(&records);
  kr_pool_release(&memory);
  return ok;
}

/* Where the whole factor is not at hand: that of the values of the samples nearest to the
 * shortlist. */
static bool factor_nearest(kr_context *context, kr_pool *memory, kr_uncertainty *self,
                           kr_rows shortlist) {
  const kr_model *model = self->model;
  kr_rows all = kr_value_rows(model->rows.records);
  int64_t each = kr_min(kr_min(KR_LOCAL_NEIGHBORS, all.count),
                        kr_max(1, MOST_KNOWN_ROWS / shortlist.count)),
          count = 0;
  int64_t first = kr_share_start(shortlist.count, context->rank, context->ranks);
  int64_t own = kr_share_start(shortlist.count, context->rank + 1, context->ranks) - first;
  int64_t *places = KR_TAKE(context, memory, int64_t, own *each),
          *known = KR_TAKE(context, memory, int64_t, all.count);
  double *distances = KR_TAKE(context, memory, double, own *each),
         *ridge = KR_TAKE(context, memory, double, all.count);
  if (!kr_agree(context) ||
      !kr_nearest_samples(context, model->op,
                          kr_rows_select(shortlist, shortlist.list + first, own), all, each, places,
                          distances))
    return false;
  for (int64_t i = 0; i < own * each; i++)
    ridge[places[i]] = model->ridge[kr_first_row(model->rows, places[i])] + 1e-12;
  kr_maximize(context, ridge, all.count);
  for (int64_t i = 0; i < all.count; i++)
    if (ridge[i] > 0)
      known[count++] = i;
  self->system =
      (kr_system){.op = model->op, .rows = kr_rows_select(all, known, count), .ridge = ridge};
  self->job.rows = count;
  return kr_inverse_factor(context, &self->system, known, &self->job, &self->inverse) &&
         kr_inverse_check(context, &self->inverse, self->system);
}

static bool find_covariances(kr_context *context, kr_pool *memory, const kr_uncertainty *self,
                             kr_rows shortlist, double *covariances) {
  const kr_system *system = &self->system;
  int64_t size = shortlist.count;
  double *columns = KR_TAKE(context, memory, double, system->rows.count *SLAB);
  double *explained = KR_TAKE(context, memory, double, size *SLAB);
  kr_operator *among = system->op->has_unit_diagonal
                           ? kr_features_operator(context, system->op->kernel,
                                                  self->model->encoder.maps, shortlist.records)
                           : nullptr;
  bool ok = kr_agree(context) &&
            kr_kernel_block(context, among ? among : system->op, shortlist, shortlist, covariances);
  kr_free(among);
  for (int64_t first = 0; ok && first < size; first += SLAB) {
    int64_t count = kr_min(SLAB, size - first);
    ok = kr_kernel_block(context, system->op, system->rows,
                         kr_rows_select(shortlist, shortlist.list + first, count), columns) &&
         kr_inverse_apply(context, &self->inverse, columns, count) &&
         kr_product(context, system->op, shortlist, system->rows, columns, count, explained,
                    nullptr);
    for (int64_t i = 0; ok && i < size * count; i++)
      covariances[first * size + i] -= explained[i];
  }
  return ok;
}

/* A pivoted Cholesky factorisation. `factor` has room for one column more than are chosen. */
static void choose_pivots(kr_rows shortlist, const double *covariances, double noise,
                          double *factor, kr_selection selection) {
  int64_t size = shortlist.count;
  double *variances = factor + selection.count * size;
  for (int64_t i = 0; i < size; i++)
    variances[i] = covariances[i * (size + 1)];
  for (int64_t step = 0; step < selection.count; step++) {
    int64_t best = largest_at(variances, size);
    selection.indices[step] = shortlist.list[best];
    selection.scores[step] = fmax(variances[best], 0);
    double *column =
        memcpy(factor + step * size, covariances + best * size, (size_t)size * sizeof *factor);
    kr_gemm("NT", size, 1, step, -1, factor, size, factor + best, size, 1, column, size);
    for (int64_t i = 0; i < size; i++) {
      column[i] = selection.scores[step] > 0 ? column[i] / sqrt(selection.scores[step] + noise) : 0;
      variances[i] -= column[i] * column[i];
    }
    variances[best] = -INFINITY;
  }
}

bool kr_select_uncertain(kr_context *context, const kr_model *model, const kr_data *pool,
                         const kr_spec *spec, kr_selection selection) {
  int64_t total = pool->samples.total,
          size = kr_min(total, kr_max(FEWEST_SHORTLISTED, 4 * selection.count));
  kr_pool memory = {};
  kr_sharded queries = {};
  kr_uncertainty self = {};
  double *variances = KR_TAKE(context, &memory, double, 2 * total);
  double *covariances = KR_TAKE(context, &memory, double, size *(size + selection.count + 1));
  int64_t *order = KR_TAKE(context, &memory, int64_t, total);
  bool ok = kr_agree(context) && kr_model_queries(context, model, pool, &queries) &&
            kr_uncertainty_start(context, model, spec, &self) &&
            kr_find_variances(context, &self, kr_value_rows(&queries), variances);
  if (ok)
    rank_scores(context, variances, total, variances + total, order);
  kr_rows shortlist = kr_rows_select(kr_value_rows(&queries), order, size);
  ok = ok && (self.exact || factor_nearest(context, &memory, &self, shortlist)) &&
       find_covariances(context, &memory, &self, shortlist, covariances);
  if (ok) {
    choose_pivots(shortlist, covariances, kr_typical_ridge(model), covariances + size * size,
                  selection);
    kr_broadcast(context, selection.indices, (size_t)selection.count * sizeof(int64_t), 0);
    kr_report(context, "variance", json_string(self.exact ? "exact" : "local"));
  }
  kr_uncertainty_release(&self);
  kr_sharded_release(&queries);
  kr_pool_release(&memory);
  return ok;
}
