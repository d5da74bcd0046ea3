/* `select`: the next samples to label. */
#include "study/select.h"
#include "base/choice.h"
#include "model/predict.h"
#include "tune/choose.h"

static const char *const methods[] = {"farthest", "variance"};
enum { DEFAULT_COUNT = 10 };

static bool write_selection(kr_context *context, const kr_data *pool, kr_selection selection,
                            const char *score, const char *path) {
  kr_data *chosen = nullptr;
  double *indices = kr_allocate(context, selection.count, sizeof *indices);
  for (int64_t i = 0; indices && i < selection.count; i++)
    indices[i] = (double)selection.indices[i];
  kr_extra extras[] = {{"index", 1, indices}, {score, 1, selection.scores}};
  bool ok =
      kr_data_select(context, pool, selection.indices, selection.count, &chosen) &&
      kr_write_results(context, chosen, &(kr_results){.extra_count = 2, .extras = extras}, path);
  kr_data_destroy(&chosen);
  kr_free(indices);
  return ok;
}

static bool check_request(kr_context *context, const kr_model *model, const kr_data *pool,
                          bool by_variance, int64_t count) {
  if (count < 1 || count > pool->samples.total)
    return kr_fail(context, KR_ERROR_ARGUMENT, "cannot select %ld of the %ld samples in %s",
                   (long)count, (long)pool->samples.total, pool->schema.source);
  if (by_variance && !model)
    return kr_fail(context, KR_ERROR_ARGUMENT, "--method variance needs a --model");
  if (by_variance && count > KR_MOST_BY_VARIANCE)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "--method variance selects at most %d at a time; label those and train again",
                   KR_MOST_BY_VARIANCE);
  return !model || kr_check_length_unit(context, model, pool);
}

kr_status kr_select(kr_context *context, const kr_model *model, const kr_data *pool,
                    const kr_options *options, const char *path) {
  kr_spec parsed, *spec = &parsed;
  if (!kr_begin_job(context, options, spec))
    return context->status;
  int by_variance =
      spec->options.method ? KR_CHOOSE(context, "method", spec->options.method, methods) : 0;
  int64_t count =
      spec->options.count ? spec->options.count : kr_min(DEFAULT_COUNT, pool->samples.total);
  if (by_variance < 0 ||
      (model && !kr_leaves_features_to_model(context, &spec->options, spec->options.kernel)) ||
      !check_request(context, model, pool, by_variance, count) ||
      (path && !kr_check_results_path(context, pool, path)))
    return context->status;
  kr_pool memory = {};
  kr_model *own = nullptr;
  kr_selection selection = {count, KR_TAKE(context, &memory, int64_t, count),
                            KR_TAKE(context, &memory, double, count)};
  const char *score = by_variance ? "variance" : "distance";
  if (kr_agree(context) && (model || kr_describe_pool(context, pool, spec, &own)) &&
      (by_variance
           ? kr_select_uncertain(context, model, pool, spec, selection)
           : kr_select_farthest(context, model ? model : own, model != nullptr, pool, selection)) &&
      (!path || write_selection(context, pool, selection, score, path))) {
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
      json_array_append_new(list, json_pack("{sI so?}", "index", (json_int_t)selection.indices[i],
                                            score, json_real(selection.scores[i])));
    kr_report_all(context, json_pack("{sI ss so}", "samples", (json_int_t)pool->samples.total,
                                     "method", methods[by_variance], "selected", list));
  }
  kr_model_destroy(&own);
  kr_pool_release(&memory);
  return context->status;
}
