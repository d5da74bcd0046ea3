/* Finding before a long fit what would stop the scoring after it. */
#include "data/columns.h"
#include "data/names.h"
#include "io/inputs.h"
#include "model/labels.h"
#include "model/representation.h"
#include "tune/choose.h"

kr_status kr_check_test_data(kr_context *context, const kr_data *training, const kr_data *test,
                             const kr_options *options) {
  kr_spec parsed, *spec = &parsed;
  if (!kr_begin_job(context, options, spec))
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
  json_t *labels = kr_training_labels(context, training, spec);
  json_t *needed = json_copy(labels);
  for (int i = 0; i < spec->options.baselines.count; i++)
    if (kr_column_find(training, spec->options.baselines.names[i]) >= 0)
      json_array_append_new(needed, json_string(spec->options.baselines.names[i]));
  int64_t count = test->samples.local.count, width = (int64_t)json_array_size(needed);
  double *values = kr_allocate(context, count * width, sizeof *values);
  if (kr_agree(context) && kr_first_choice(context, training, spec, true, &choice) &&
      kr_representation_fit(context, training, choice.representation, labels, spec,
                            &representation) &&
      representation.kind->describe(context, &representation, test, 0, test->samples.local.count,
                                    nullptr))
    if (!representation.is_smooth ||
        kr_forces_find(test) < 0) /* else a sample may lack its energy */
      kr_columns_read(context, test, needed, false, values, width);
  if (spec->options.by && kr_column_find(test, spec->options.by) < 0)
    kr_fail_no_column(context, test, spec->options.by);
  context->quiet--;
  kr_free(values);
  kr_representation_release(&representation);
  json_decref(needed);
  json_decref(labels);
  return context->status;
}
