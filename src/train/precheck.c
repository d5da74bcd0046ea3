/* Finding before a long fit what would stop the scoring after it. */
#include "data/columns.h"
#include "data/names.h"
#include "io/inputs.h"
#include "model/labels.h"
#include "train/choose.h"

static bool discard(kr_context *context, void *user, int64_t sample, const double *features,
                    kr_overflow overflow) {
  (void)context, (void)user, (void)sample, (void)features, (void)overflow;
  return true;
}

static bool can_describe(kr_context *context, const kr_representation *representation,
                         const kr_data *data) {
  int64_t count = data->samples.local.count;
  if (!representation->is_atomic)
    return kr_representation_compute(context, representation, data, 0, count, discard, nullptr);
  for (int64_t i = 0; i < count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    kr_representation_check(context, representation, data, &sample, nullptr);
  }
  return kr_agree(context);
}

kr_status kr_check_test_data(kr_context *context, const kr_data *training, const kr_data *test,
                             const kr_options *options) {
  if (!kr_begin(context, &options))
    return context->status;
  for (int64_t i = 0; context->rank == 0 && i < kr_name_count(training->schema.parts); i++)
    if (kr_is_read_by(test->schema.source,
                      kr_name_at(json_array_get(training->schema.parts, (size_t)i), 0)))
      kr_fail(context, KR_ERROR_INPUT,
              "the test set %s is also part of the training set %s; move it, or name the training "
              "files",
              test->schema.source, training->schema.source);
  context->quiet++; /* training will make the same notes */
  kr_settings choice;
  kr_representation representation = {};
  json_t *labels = kr_training_labels(context, training, options);
  json_t *needed = json_copy(labels);
  for (int i = 0; i < options->baselines.count; i++)
    if (kr_column_find(training, options->baselines.names[i]) >= 0)
      json_array_append_new(needed, json_string(options->baselines.names[i]));
  int64_t count = test->samples.local.count, width = (int64_t)json_array_size(needed);
  double *values = kr_allocate(context, count * width, sizeof *values);
  if (kr_agree(context) && kr_first_choice(context, training, options, true, &choice) &&
      kr_representation_fit(context, training, choice.representation, labels, options,
                            &representation) &&
      can_describe(context, &representation, test))
    if ((!kr_is_surface(&representation) && !representation.is_atomic) ||
        kr_forces_find(test) < 0) /* else a sample may lack its energy */
      kr_columns_read(context, test, needed, false, values, width);
  if (options->by && kr_column_find(test, options->by) < 0)
    kr_fail_no_column(context, test, options->by);
  context->quiet--;
  kr_free(values);
  kr_representation_release(&representation);
  json_decref(needed);
  json_decref(labels);
  return context->status;
}
