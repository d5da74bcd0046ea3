#include "model/approximate.h"

#include "base/comm.h"
#include "base/random.h"
#include "model/local.h"
#include "solve/nystrom.h"

#include <math.h>
#include <string.h>

/* What centres are chosen from: samples or, for a sum over atoms, atoms. */
typedef struct {
  kr_spread records;
  int64_t *samples; /* that each comes from */
} candidates;

/* A whole record of kernel/structure.h with one atom, whose point is that of an atom among others.
 */
static void append_environment(kr_context *context, const kr_basis *basis, int kind,
                               const double *point, kr_ragged *records) {
  double *record = kr_ragged_append(context, records, kr_bare_length(1) + basis->widths[kind]);
  if (!record)
    return;
  kr_sample atom = {.atom_count = 1,
                    .numbers = &(double){basis->settings.numbers[kind]},
                    .positions = (double[3]){0}};
  kr_structure_write(&basis->settings, &atom, true, false, false, record);
  memcpy(record + kr_bare_length(1), point, (size_t)basis->widths[kind] * sizeof *point);
}

/* `self->samples` are at first ascending places among `atom_starts`, where a structure's atoms may
 * come several times. */
static bool take_environments(kr_context *context, const kr_model *model,
                              const int64_t *atom_starts, int64_t count, candidates *self) {
  const kr_basis *basis = &model->encoder.basis;
  const kr_spread *structures = &model->geometry;
  for (int64_t i = 0; i < count; i++) {
    int64_t sample = kr_interval_of(atom_starts, structures->total, self->samples[i]),
            atom = self->samples[i] - atom_starts[sample];
    self->samples[i] = sample;
    if (sample < structures->first || sample >= structures->first + structures->local.count)
      continue;
    kr_structure structure =
        kr_structure_view(kr_record(&structures->local, sample - structures->first));
    atom %= structure.sample.atom_count;
    for (int64_t before = 0; before < atom; before++)
      structure.points += basis->widths[(int)structure.kinds[before]];
    append_environment(context, basis, (int)structure.kinds[atom], structure.points,
                       &self->records.local);
  }
  return kr_spread_join(context, &self->records);
}

static bool favor_rare_elements(kr_context *context, kr_pool *pool, const kr_spread *structures,
                                int64_t *atom_starts) {
  double *all = KR_TAKE(context, pool, double, structures->total);
  const int64_t *weights = kr_draw_weights(context, pool, structures);
  if (!weights || !all)
    return false;
  for (int64_t i = 0, at = structures->first; i < structures->local.count; i++, at++)
    all[at] = (double)(weights[i] * (atom_starts[at + 1] - atom_starts[at]));
  kr_sum(context, all, structures->total);
  for (int64_t i = 0; i < structures->total; i++)
    atom_starts[i + 1] = atom_starts[i] + (int64_t)all[i];
  return true;
}

static bool list_candidates(kr_context *context, kr_pool *pool, const kr_model *model,
                            const kr_data *data, int64_t most, uint64_t seed, candidates *self) {
  int64_t *atom_starts = kr_is_atomic(model) ? kr_data_atom_starts(context, pool, data) : nullptr;
  if (atom_starts && atom_starts[data->samples.total] > most &&
      !favor_rare_elements(context, pool, &model->geometry, atom_starts))
    return false;
  int64_t total = atom_starts ? atom_starts[data->samples.total] : data->samples.total,
          count = kr_min(most, total);
  self->samples = KR_TAKE(context, pool, int64_t, count);
  if (!kr_agree(context))
    return false;
  kr_stratified_sample(seed, total, count, self->samples);
  return atom_starts
             ? take_environments(context, model, atom_starts, count, self)
             : kr_spread_select(context, model->rows.records, self->samples, count, &self->records);
}

/* An atom has no label of its own, and beside forces the energies tell too little. */
static bool find_guide(kr_context *context, kr_pool *pool, const kr_model *model,
                       const kr_targets *targets, const candidates *all, kr_guide *guide) {
  int64_t count = all->records.total, labels = kr_model_label_count(model);
  if (kr_is_atomic(model) || kr_fits_slopes(model))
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
                         kr_spread *centers) {
  int64_t count = centers->total, *ids = KR_TAKE(context, &model->pool, int64_t, count);
  double *ridge = KR_TAKE(context, &model->pool, double, count);
  kr_spread records = {};
  bool ok =
      kr_agree(context) && kr_spread_select(context, &model->records, samples, count, &records);
  for (int64_t i = 0; ok && i < count; i++)
    ids[i] = model->ids[samples[i]];
  kr_spread_release(&model->records);
  kr_spread_release(&model->geometry);
  model->records = records;
  if (kr_is_atomic(model)) {
    model->geometry = *centers;
    *centers = (kr_spread){};
  }
  model->ids = ids;
  model->ridge = ridge;
  model->rows = (kr_rows){};
  model->fits_energy = true;
  model->fits_forces = model->fits_virial = false;
  return ok && kr_model_set_kernel(context, model, model->kernel);
}

bool kr_fit_nystrom(kr_context *context, kr_model *model, const kr_data *data,
                    const kr_targets *targets, const kr_system *system, const kr_job *job,
                    int64_t sketch, kr_outcome *outcome) {
  kr_pool pool = {};
  candidates all = {};
  kr_spread centers = {};
  kr_guide guide = {};
  int64_t count = job->centers, *chosen = KR_TAKE(context, &pool, int64_t, count);
  bool ok = list_candidates(context, &pool, model, data, KR_CANDIDATES_FOR_A_CENTER * count,
                            system->seed, &all) &&
            find_guide(context, &pool, model, targets, &all, &guide) &&
            kr_choose_centers(context, model->op, &all.records, &guide, job->pivoting, system->seed,
                              &count, chosen) &&
            kr_spread_select(context, &all.records, chosen, count, &centers);
  for (int64_t i = 0; ok && i < count; i++)
    chosen[i] = all.samples[chosen[i]];
  double *x = KR_TAKE(context, &model->pool, double, count * system->label_count);
  ok = kr_agree(context) &&
       kr_solve_nystrom(context, system, kr_value_rows(&centers), sketch, x, outcome) &&
       kr_fit_offset(context, model, data, targets, kr_value_rows(&centers), x);
  if (ok)
    model->coefficients = x;
  ok = ok && keep_centers(context, model, chosen, &centers) &&
       kr_model_finish(context, model, data, targets);
  kr_spread_release(&centers);
  kr_spread_release(&all.records);
  kr_pool_release(&pool);
  return ok;
}

bool kr_tune_or_drop_graph(kr_context *context, const kr_spread *queries, int64_t count,
                           double recall, kr_search *search, double *measured) {
  double reached = kr_tune_search(context, *search, queries, count, recall);
  if (isnan(reached) && !context->status)
    kr_note(context, "searching exactly, since the graph does not reach a recall of %g", recall);
  search->graph = isnan(reached) ? nullptr : search->graph;
  *measured = isnan(reached) ? 1 : reached;
  return search->graph != nullptr;
}

bool kr_link_records(kr_context *context, const kr_model *model, const kr_spread *queries,
                     int64_t count, double recall, uint64_t seed, kr_search *search,
                     double *measured) {
  *measured = 1;
  if (model->encoder.maps.count > 1) {
    kr_note(context,
            "searching exactly, since a graph knows no symmetry; --symmetry none allows one");
    return true;
  }
  kr_graph *graph = search->graph =
      kr_graph_build(context, &model->records, model->encoder.metric, seed);
  if (graph && !kr_tune_or_drop_graph(context, queries, count, recall, search, measured))
    kr_graph_destroy(graph);
  return context->status == KR_OK;
}

/* The solves come only with the predictions, so some are made now to see that they succeed. */
static bool try_some(kr_context *context, const kr_model *model) {
  enum { SAMPLES = 32 };
  int64_t count = kr_min(SAMPLES, model->records.total), samples[SAMPLES];
  double *values = kr_allocate(context, count * kr_model_label_count(model), sizeof *values);
  kr_stratified_sample(0, model->records.total, count, samples);
  bool ok =
      kr_agree(context) && (count < 2 || kr_validate_locally(context, model, samples, count,
                                                             (kr_local_results){.values = values}));
  kr_free(values);
  return ok;
}

bool kr_fit_local(kr_context *context, kr_model *model, const kr_system *system, int64_t neighbors,
                  bool with_graph, double recall, double *measured) {
  memcpy(model->coefficients, system->labels,
         (size_t)(system->rows.count * system->label_count) * sizeof(double));
  model->neighbors = kr_min(neighbors, model->records.total);
  *measured = 1;
  kr_free(model->distances); /* of an attempt with a smaller lambda */
  kr_graph_destroy(model->graph);
  model->distances = kr_model_distances(context, model);
  kr_search search = {model->distances, kr_value_rows(&model->records), nullptr};
  bool ok = model->distances &&
            (!with_graph || kr_link_records(context, model, &model->records, model->neighbors,
                                            recall, system->seed, &search, measured));
  model->graph = search.graph;
  return ok && try_some(context, model);
}

kr_rows kr_distinct_samples(kr_context *context, kr_pool *pool, const kr_model *model) {
  kr_rows all = kr_value_rows(&model->records);
  if (model->approximation != KR_NYSTROM || !kr_is_atomic(model))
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
