/* The form `local`: it keeps the labels, and fits each prediction to the query's nearest samples.
 */
#include "base/random.h"
#include "model/graph_search.h"
#include "model/local_solves.h"

#include <string.h>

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

static bool fit(kr_context *context, const kr_fitting *in) {
  kr_model *model = in->model;
  const kr_system *system = in->system;
  memcpy(model->coefficients, system->labels,
         (size_t)(system->rows.count * system->label_count) * sizeof(double));
  model->neighbors = kr_min(in->job->asked.neighbors, model->records.total);
  in->outcome->recall = 1;
  kr_free(model->distances); /* of an attempt with a smaller lambda */
  kr_graph_destroy(model->graph);
  model->distances = kr_model_distances(context, model);
  kr_search search = {model->distances, kr_value_rows(&model->records), nullptr};
  bool ok = model->distances &&
            (!in->strategy->has_graph ||
             kr_link_records(context, model, &model->records, model->neighbors,
                             in->job->asked.recall, system->seed, &search, &in->outcome->recall));
  model->graph = search.graph;
  return ok && try_some(context, model);
}

static bool sum_kernels(kr_context *context, const kr_model *model, const kr_kernel_sums *sums) {
  return kr_predict_locally(context, model, sums->data,
                            (kr_local_results){sums->values, sums->variances, nullptr});
}

static bool leave_out(kr_context *context, const kr_model *model, const int64_t *samples,
                      int64_t count, double *values, double *variances) {
  return kr_validate_locally(context, model, samples, count,
                             (kr_local_results){values, variances, nullptr});
}

static bool coefficients_at(kr_context *context, const kr_model *model, const kr_data *sample,
                            double *coefficients) {
  return kr_predict_locally(context, model, sample,
                            (kr_local_results){.coefficients = coefficients});
}

static bool read_search(kr_model_reader reader, const json_t *description, kr_model *model) {
  model->neighbors = json_integer_value(json_object_get(description, "neighbors"));
  return kr_require(reader, model->neighbors > 0 && model->neighbors <= KR_MOST_NEAREST,
                    "description") &&
         (!json_is_true(json_object_get(description, "graph")) ||
          kr_require(reader,
                     (model->graph = kr_graph_read(reader.context, reader.store, &model->records,
                                                   model->encoder.metric)),
                     "graph")) &&
         kr_require(reader, (model->distances = kr_model_distances(reader.context, model)),
                    "records");
}

static void summarize(const kr_model *model, json_t *summary) {
  json_object_update_new(summary, json_pack("{sI ss}", "neighbors", (json_int_t)model->neighbors,
                                            "method", model->graph ? "graph" : "exact"));
}

const kr_form kr_local_form = {
    .approximation = "local",
    .lacks_forces = "the solver local jumps wherever its neighbours change; nystrom is smooth",
    .fit = fit,
    .sum_kernels = sum_kernels,
    .leave_out = leave_out,
    .coefficients_at = coefficients_at,
    .read = read_search,
    .summarize = summarize};
