/* `represent`: the features, written to a file. */
#include "io/write.h"
#include "model/representation.h"
#include "tune/choose.h"

typedef struct {
  const kr_representation *representation;
  const kr_data *data;
} feature_slab;

static bool fill_slab(kr_context *context, void *user, int64_t first, int64_t count,
                      double *features) {
  const feature_slab *slab = user;
  return slab->representation->kind->describe(context, slab->representation, slab->data, first,
                                              count, features);
}

kr_status kr_write_features(kr_context *context, const kr_data *data, const kr_options *options,
                            const char *path) {
  kr_spec parsed, *spec = &parsed;
  if (!kr_begin_job(context, options, spec))
    return context->status;
  kr_settings choice;
  kr_representation representation = {};
  feature_slab slab = {.representation = &representation, .data = data};
  json_t *labels = kr_labels_to_leave_out(context, data, spec), *description = nullptr;
  if (labels && kr_first_choice(context, data, spec, false, &choice) &&
      kr_representation_fit(context, data, choice.representation, labels, spec, &representation))
    description = kr_representation_to_json(&representation);
  if (description &&
      kr_write_feature_file(context, data, description, representation.width,
                            representation.pooling != KR_WHOLE_SAMPLE, fill_slab, &slab, path))
    kr_report_all(context, json_pack("{sI ss sI}", "samples", (json_int_t)data->samples.total,
                                     "representation", representation.name, "features",
                                     (json_int_t)representation.width));
  json_decref(description);
  json_decref(labels);
  kr_representation_release(&representation);
  return context->status;
}
