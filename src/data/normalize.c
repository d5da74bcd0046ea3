#include "data/normalize.h"

#include "data/columns.h"
#include "data/findings.h"

static bool examine_labels(kr_context *context, const kr_options *options, kr_data *data) {
  json_t *labels = kr_likely_labels(context, data, options);
  data->schema.findings.trusts_all = options->as_given;
  bool ok = kr_agree(context) && kr_find_weight_keys(context, options, labels, data) &&
            (options->as_given || (kr_find_outliers(context, labels, data) &&
                                   kr_find_row_number(context, options, labels, data))) &&
            kr_find_extensive(context, labels, data);
  json_decref(labels);
  return ok;
}

bool kr_normalize(kr_context *context, const kr_options *options, kr_data **data) {
  bool ok = (!options->only || kr_keep_only(context, options->only, data)) &&
            (options->skip_forces || kr_find_label(context, options, *data)) &&
            (!options->skip_missing || kr_skip_missing(context, options, data)) &&
            (options->as_given || kr_unwrap_molecules(context, *data)) &&
            (options->skip_forces || (kr_normalize_forces(context, options, *data) &&
                                      examine_labels(context, options, *data)));
  if (ok)
    kr_note_doubtful_lengths(context, *data);
  else
    kr_data_destroy(data);
  return ok;
}
